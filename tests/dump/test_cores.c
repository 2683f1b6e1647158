/* Core files as they are found: from each writer, cut short, compressed, or not cores at all. */
#include "helpers.h"

#include <elf.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const char *capture(void) {
    static const char *path;
    path = path ?: capture_of(specimen_path());
    return path;
}

static void assert_sound_core(const char *path, pid_t pid, int signal) {
    AUTO_DUMP *dump = open_core(path, NULL);
    const struct dump_info *info = dump_info(dump);
    assert_is_specimen(dump);
    assert_int_equal(info->pid, pid);
    assert_int_equal(info->signal, signal);
    assert_int_equal(info->truncated_bytes, 0);
    assert_false(info->has_fault_address);
    assert_string_equal(basename(info->executable), "specimen");
    assert_string_equal(basename(dump_segment_at(dump, address_of(dump, "main"))->path),
                        "specimen");

    size_t count;
    const struct dump_thread *threads = dump_threads(dump, &count);
    assert_int_equal(count, 3);
    struct dump_symbol per_thread;
    require(dump_symbol_find(dump, "per_thread", &per_thread));
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        heap_addr slot;
        require(dump_thread_local(dump, &threads[i], &per_thread, &slot));
        sum += word_at(dump, slot);
        assert_true(
            heap_range_contains(dump_thread_stack(dump, &threads[i]), threads[i].registers.sp));
    }
    assert_int_equal(sum, SPECIMEN_MARK + 2);
}

static void a_capture_and_a_gcore_file_read_alike(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), NULL);
    AUTO_DUMP *live = freeze(&child);
    assert_sound_core(save(live), child.pid, 0);
    assert_sound_core(child_gcore(&child), child.pid, 0);
    child_stop(&child);
}

static void a_kernel_core_reads_the_same(void **state) {
    (void)state;
    struct child child = child_start_ready(ARGV(specimen_path()));
    pid_t pid = child.pid;
    assert_sound_core(child_crash(&child), pid, SIGABRT);
}

static void a_buffer_reads_the_same(void **state) {
    (void)state;
    size_t size;
    const char *bytes = read_file(capture(), &size);
    struct heap_error error;
    AUTO_DUMP *dump = dump_open_buffer(bytes, size, NULL, &error);
    require(dump);
    assert_is_specimen(dump);
}

static const char *first_bytes_of(const char *path, size_t size) {
    const char *copy = copy_of(path);
    assert_int_equal(truncate(copy, (off_t)size), 0);
    return copy;
}

static size_t size_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

static void what_was_cut_off_is_missing_and_counted(void **state) {
    (void)state;
    size_t size = size_of(capture());
    AUTO_DUMP *dump = open_core(first_bytes_of(capture(), size / 2), NULL);
    assert_int_equal(dump_info(dump)->truncated_bytes, size - size / 2);
    heap_addr dense = heap_addr_of(value_of(dump, "dense"));
    uint64_t word;
    assert_int_equal(word_at(dump, heap_addr_plus(dense, sizeof word)), 1);
    assert_false(dump_read_word(dump, heap_addr_plus(dense, SPECIMEN_DENSE_BYTES - 8), &word));
}

static void a_core_opens_wherever_its_headers_are_cut(void **state) {
    (void)state;
    size_t size;
    const char *bytes = read_file(capture(), &size);
    for (size_t kept = sizeof(Elf64_Ehdr); kept < 12000; kept += 37) {
        AUTO_FREE char *exact = malloc(kept);
        require(exact);
        memcpy(exact, bytes, kept);
        struct heap_error error;
        AUTO_DUMP *dump = dump_open_buffer(exact, kept, NULL, &error);
        require(dump);
        assert_true(dump_info(dump)->truncated_bytes > 0);
    }
}

static void a_cut_gcore_file_still_identifies_its_executable(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), NULL);
    const char *whole = child_gcore(&child);
    child_stop(&child);
    const char *cut = first_bytes_of(whole, size_of(whole) / 2);
    AUTO_DUMP *dump = open_core(cut, &(struct dump_options){.executable = specimen_path()});
    assert_int_equal(value_of(dump, "mark"), SPECIMEN_MARK);
    assert_contains(refusal_of(cut, &(struct dump_options){.executable = "/bin/sh"}), "build ID");
}

static const char *compress(const char *path, const char *tool) {
    need_program(tool);
    const char *packed = scratch_path("core.any");
    expect_status(0, run("sh", "-c", "\"$0\" -1 -c <\"$1\" >\"$2\"", tool, path, packed));
    return packed;
}

static void compressed_cores_read_alike_whole_or_cut(void **state) {
    const char *packed = compress(capture(), *state);
    AUTO_DUMP *whole = open_core(packed, NULL);
    assert_is_specimen(whole);
    assert_int_equal(dump_info(whole)->truncated_bytes, 0);

    AUTO_DUMP *cut = open_core(first_bytes_of(packed, size_of(packed) / 4 * 3), NULL);
    assert_true(dump_info(cut)->truncated_bytes > 0);
    assert_int_equal(value_of(cut, "mark"), SPECIMEN_MARK);
}

static void damaged_compressed_data_is_refused(void **state) {
    (void)state;
    const char *packed = compress(capture(), "zstd");
    size_t size;
    char *bytes = read_file(packed, &size);
    bytes[size / 2] ^= 0x55;
    write_file(packed, bytes, size);
    assert_contains(refusal_of(packed, NULL), "zstd data is damaged");
}

static void unpacking_leaves_no_file(void **state) {
    (void)state;
    const char *packed = compress(capture(), "gzip");
    const char *directory = scratch_path("temporary");
    assert_int_equal(mkdir(directory, 0700), 0);
    const char *previous = text("%s", getenv("TMPDIR") ?: "/tmp");
    setenv("TMPDIR", directory, 1);
    AUTO_DUMP *dump = open_core(packed, NULL);
    assert_int_equal(rmdir(directory), 0);
    assert_is_specimen(dump);
    const char *refusal = refusal_of(packed, NULL);
    setenv("TMPDIR", previous, 1);
    assert_contains(refusal, "TMPDIR");
}

/* A core whose segment N is one word, N, at the address 4096 * (N + 1). */
static const char *core_with_segments(uint32_t count, uint64_t last_size) {
    size_t words = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr);
    size_t size = words + count * sizeof(uint64_t) + sizeof(Elf64_Shdr);
    char *bytes = keep(calloc(1, size));
    Elf64_Ehdr *header = memcpy(bytes, read_file(capture(), NULL), sizeof *header);
    header->e_phoff = sizeof *header;
    header->e_phnum = count < PN_XNUM ? count : PN_XNUM;
    header->e_shoff = size - sizeof(Elf64_Shdr);
    ((Elf64_Shdr *)(bytes + header->e_shoff))->sh_info = count;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t length = i + 1 == count ? last_size : sizeof i;
        ((Elf64_Phdr *)(header + 1))[i] = (Elf64_Phdr){
            PT_LOAD, PF_R, words + i * sizeof i, SPECIMEN_PAGE * (i + 1), 0, length, length, 1};
        memcpy(bytes + words + i * sizeof i, &i, sizeof i);
    }
    const char *path = scratch_path("core");
    write_file(path, bytes, size);
    return path;
}

static void more_than_65535_segments_are_all_read(void **state) {
    (void)state;
    enum {
        COUNT = 70000
    };
    const char *whole = core_with_segments(COUNT, sizeof(uint64_t));
    const char *paths[] = {whole, first_bytes_of(whole, size_of(whole) - sizeof(Elf64_Shdr))};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_DUMP *dump = open_core(paths[i], NULL);
        size_t count;
        dump_segments(dump, &count);
        assert_int_equal(count, COUNT);
        assert_int_equal(word_at(dump, heap_addr_of(SPECIMEN_PAGE * COUNT)), COUNT - 1);
    }
}

static void a_core_too_large_to_unpack_is_refused_with_its_size(void **state) {
    (void)state;
    const char *packed = compress(core_with_segments(1, (UINT64_C(1) << 60) - 120), "gzip");
    assert_contains(refusal_of(packed, NULL), "1152921504606846976 bytes");
}

static bool cancel_halfway(void *context, const char *activity, uint64_t done, uint64_t total) {
    assert_string_equal(activity, "unpacking");
    *(uint64_t *)context = total;
    return done < total / 2;
}

static void unpacking_tells_its_progress_and_can_be_cancelled(void **state) {
    (void)state;
    uint64_t total = 0;
    struct dump_options options = {.progress = cancel_halfway, .progress_context = &total};
    assert_string_equal(refusal_of(compress(capture(), "lz4"), &options), "cancelled");
    assert_int_equal(total, size_of(capture()));
}

static void limits_on_unpacking_are_named(void **state) {
    (void)state;
    const char *packed = compress(capture(), "zstd");
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max}), 0);
    const char *refusal = refusal_of(packed, NULL);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_contains(refusal, "`ulimit -f` allows 1048576");

    expect_status(0, run("sh", "-c", "zstd -1 --long=28 <\"$0\" >\"$1\"", capture(), packed));
    assert_contains(refusal_of(packed, NULL), "zstd -d --long=31");
}

static void a_path_may_hold_a_newline(void **state) {
    (void)state;
    const char *program = scratch_path("two\nlines");
    expect_status(0, run("cp", specimen_path(), program));
    AUTO_DUMP *dump = open_core(capture_of(program), NULL);
    assert_string_equal(dump_info(dump)->executable, program);
}

static const char *file_holding(const char *contents) {
    const char *path = scratch_path("file");
    write_file(path, contents, strlen(contents));
    return path;
}

static void other_files_are_named_for_what_they_are(void **state) {
    (void)state;
    const char *fifo = scratch_path("fifo");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_contains(refusal_of(scratch_path("absent"), NULL), "No such file");
    assert_contains(refusal_of(source_path("tests"), NULL), "a directory");
    assert_contains(refusal_of(fifo, NULL), "a pipe");
    assert_contains(refusal_of(file_holding(""), NULL), "empty");
    assert_contains(refusal_of(file_holding("hello\n"), NULL), "a text file");
    assert_contains(refusal_of(file_holding("\1\2\3"), NULL), "no ELF header");
    assert_contains(refusal_of(file_holding("ProblemType: Crash\n"), NULL), "apport-unpack");
    assert_contains(refusal_of(first_bytes_of(capture(), 30), NULL), "cut short");
    assert_contains(refusal_of(specimen_path(), NULL), "an ELF executable");
    assert_contains(refusal_of(compress(specimen_path(), "gzip"), NULL), "an ELF executable");
}

static void our_own_memory_is_read_in_place(void **state) {
    (void)state;
    uint64_t *word = keep(malloc(sizeof *word));
    *word = SPECIMEN_MARK;
    struct heap_error error;
    AUTO_DUMP *dump = dump_open_self(&error);
    require(dump);
    assert_ptr_equal(dump_span(dump, heap_addr_of((uintptr_t)word)).bytes, word);
    assert_int_equal(address_of(dump, "copy_of").raw, (uintptr_t)copy_of);
    assert_int_equal(dump_span(dump, heap_addr_of(0)).size, 0);
}

#define COMPRESSED_BY(tool)                                                                        \
    {                                                                                              \
        "compressed_by_" tool, compressed_cores_read_alike_whole_or_cut, NULL, NULL, (char[]) {    \
            tool                                                                                   \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_and_a_gcore_file_read_alike),
        cmocka_unit_test(a_kernel_core_reads_the_same),
        cmocka_unit_test(a_buffer_reads_the_same),
        cmocka_unit_test(what_was_cut_off_is_missing_and_counted),
        cmocka_unit_test(a_core_opens_wherever_its_headers_are_cut),
        cmocka_unit_test(a_cut_gcore_file_still_identifies_its_executable),
        COMPRESSED_BY("gzip"),
        COMPRESSED_BY("zstd"),
        COMPRESSED_BY("lz4"),
        COMPRESSED_BY("xz"),
        cmocka_unit_test(damaged_compressed_data_is_refused),
        cmocka_unit_test(unpacking_leaves_no_file),
        cmocka_unit_test(more_than_65535_segments_are_all_read),
        cmocka_unit_test(a_core_too_large_to_unpack_is_refused_with_its_size),
        cmocka_unit_test(unpacking_tells_its_progress_and_can_be_cancelled),
        cmocka_unit_test(limits_on_unpacking_are_named),
        cmocka_unit_test(a_path_may_hold_a_newline),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(our_own_memory_is_read_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
