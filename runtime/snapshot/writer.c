#include "snapshot/writer.h"

#include "heap/memory.h"
#include "heap/threads.h"
#include "snapshot/draft.h"
#include "snapshot/mappings.h"
#include "snapshot/registers.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NOTE_ALIGNMENT = 4,
    CHUNK_BYTES = 2 * HRT_MIB,
    POPULATE_READ = 22, /* MADV_POPULATE_READ, which older headers lack */
};

/* After the first failure, nothing more is written. */
struct writer {
    const struct hrt_snapshot_request *request;
    struct hrt_mappings mappings;
    int file;
    int failure;
    uint64_t offset;
};

static void check(struct writer *writer, bool succeeded) {
    if (!succeeded && writer->failure == 0) {
        writer->failure = errno;
    }
}

static void seek(struct writer *writer, uint64_t offset) {
    writer->offset = offset;
    check(writer, lseek(writer->file, (off_t)offset, SEEK_SET) >= 0);
}

/* By system call, since a sanitizer's write() objects to the memory that it has poisoned. */
static void put(struct writer *writer, const void *bytes, size_t size) {
    for (size_t done = 0; done < size && writer->failure == 0;) {
        long count = syscall(SYS_write, writer->file, (const char *)bytes + done, size - done);
        check(writer, count >= 0);
        done += (size_t)count;
    }
    writer->offset += size;
}

static void align(struct writer *writer, size_t unit) {
    seek(writer, (writer->offset + unit - 1) / unit * unit);
}

static void begin_note(struct writer *writer, const char *owner, uint32_t type, size_t size) {
    ElfW(Nhdr) header = {(uint32_t)strlen(owner) + 1, (uint32_t)size, type};
    put(writer, &header, sizeof header);
    put(writer, owner, header.n_namesz);
    align(writer, NOTE_ALIGNMENT);
}

static void put_note(struct writer *writer, const char *owner, uint32_t type, const void *bytes,
                     size_t size) {
    begin_note(writer, owner, type, size);
    put(writer, bytes, size);
    align(writer, NOTE_ALIGNMENT);
}

static void put_thread(struct writer *writer, pid_t thread, const ucontext_t *context) {
    struct elf_prstatus status;
    memset(&status, 0, sizeof status);
    status.pr_pid = thread;
    status.pr_info.si_signo = writer->request->crash ? writer->request->crash->si_signo : 0;
    status.pr_cursig = (short)status.pr_info.si_signo;
    hrt_registers_from_context(&status, context);
    put_note(writer, "CORE", NT_PRSTATUS, &status, sizeof status);
}

static void put_process(struct writer *writer) {
    struct elf_prpsinfo info;
    memset(&info, 0, sizeof info);
    info.pr_sname = 'R';
    info.pr_pid = writer->request->process;
    size_t size;
    const char *name = hrt_mappings_load(&writer->mappings, "/proc/self/comm", &size);
    if (name) {
        memcpy(info.pr_fname, name, hrt_min(strcspn(name, "\n"), sizeof info.pr_fname - 1));
    }
    const char *arguments = hrt_mappings_load(&writer->mappings, "/proc/self/cmdline", &size);
    for (size_t index = 0; arguments && index + 1 < hrt_min(size, sizeof info.pr_psargs); index++) {
        info.pr_psargs[index] = (char)(arguments[index] ? arguments[index] : ' ');
    }
    put_note(writer, "CORE", NT_PRPSINFO, &info, sizeof info);
}

static void put_files(struct writer *writer) {
    const struct hrt_mapping *first = writer->mappings.entries;
    const struct hrt_mapping *end = first + writer->mappings.count;
    uintptr_t summary[2] = {0, hrt_page_bytes()};
    size_t size = sizeof summary;
    for (const struct hrt_mapping *mapping = first; mapping < end; mapping++) {
        summary[0] += mapping->file != NULL;
        size += mapping->file ? 3 * sizeof(uintptr_t) + strlen(mapping->file) + 1 : 0;
    }
    begin_note(writer, "CORE", NT_FILE, size);
    put(writer, summary, sizeof summary);
    for (const struct hrt_mapping *mapping = first; mapping < end; mapping++) {
        uintptr_t range[3] = {mapping->start, mapping->start + mapping->size,
                              (uintptr_t)(mapping->file_offset / hrt_page_bytes())};
        put(writer, range, mapping->file ? sizeof range : 0);
    }
    for (const struct hrt_mapping *mapping = first; mapping < end; mapping++) {
        put(writer, mapping->file, mapping->file ? strlen(mapping->file) + 1 : 0);
    }
    align(writer, NOTE_ALIGNMENT);
}

static void put_notes(struct writer *writer) {
    const struct hrt_snapshot_request *request = writer->request;
    put_thread(writer, request->thread, request->context);
    put_process(writer);
    if (request->crash) {
        put_note(writer, "CORE", NT_SIGINFO, request->crash, sizeof *request->crash);
    }
    size_t size;
    const char *vector = hrt_mappings_load(&writer->mappings, "/proc/self/auxv", &size);
    if (vector) {
        put_note(writer, "CORE", NT_AUXV, vector, size);
    }
    put_files(writer);
    uint64_t descriptor = (uintptr_t)&hrt_descriptor;
    put_note(writer, DECODE_NOTE_OWNER, DECODE_NOTE_DESCRIPTOR, &descriptor, sizeof descriptor);
    /* After a crash the list of threads may be damaged, and none has saved its registers. */
    const struct hrt_thread *thread = request->crash ? NULL : hrt_first_thread();
    for (; thread; thread = hrt_next_thread(thread)) {
        if (thread->has_context) {
            put_thread(writer, (pid_t)thread->mutator.shared.thread_id.word, &thread->context);
        }
    }
}

__attribute__((no_sanitize("address", "thread"))) static bool is_zero(const char *page,
                                                                      size_t size) {
    const hrt_word *word = (const hrt_word *)page;
    const hrt_word *end = (const hrt_word *)(page + size);
    while (word < end && *word == 0) {
        word++;
    }
    return word == end;
}

/* A guard page, or one past the end of its file, faults although its mapping is readable. */
static bool would_fault(const char *memory, size_t size) {
    return madvise((void *)(uintptr_t)memory, size, POPULATE_READ) != 0 && errno == EFAULT;
}

/* Pages of zeros, and those that cannot be read, become holes in the file. */
static void put_chunk(struct writer *writer, const char *memory, size_t size, bool is_file) {
    uint64_t base = writer->offset;
    size_t page = hrt_page_bytes();
    bool has_faults = would_fault(memory, size);
    for (size_t start = 0; start < size;) {
        size_t end = start;
        /* An older kernel does not say whether a file's pages would fault, so none is touched. */
        while (end < size && !(has_faults && would_fault(memory + end, page)) &&
               (is_file || !is_zero(memory + end, page))) {
            end += page;
        }
        if (end > start) {
            seek(writer, base + start);
            put(writer, memory + start, end - start);
        }
        start = end + page;
    }
    writer->offset = base + size;
}

static void put_memory(struct writer *writer, const struct hrt_mapping *mapping) {
    for (size_t done = 0; done < mapping->saved && writer->failure == 0; done += CHUNK_BYTES) {
        put_chunk(writer, (const char *)mapping->start + done,
                  hrt_min(mapping->saved - done, CHUNK_BYTES), mapping->file != NULL);
    }
}

/* Our own ELF header says which machine and ABI this is. */
static ElfW(Ehdr) core_header(size_t segment_count) {
    extern const ElfW(Ehdr) own_header __asm__("__ehdr_start")
        __attribute__((visibility("hidden")));
    ElfW(Ehdr) header = {.e_type = ET_CORE,
                         .e_machine = own_header.e_machine,
                         .e_version = EV_CURRENT,
                         .e_phoff = sizeof header,
                         .e_flags = own_header.e_flags,
                         .e_ehsize = sizeof header,
                         .e_phentsize = sizeof(ElfW(Phdr)),
                         .e_phnum = (uint16_t)segment_count};
    memcpy(header.e_ident, own_header.e_ident, EI_OSABI);
    return header;
}

static void put_core(struct writer *writer) {
    const struct hrt_mappings *mappings = &writer->mappings;
    ElfW(Ehdr) header = core_header(mappings->count + 1);
    ElfW(Phdr) notes = {.p_type = PT_NOTE, .p_align = NOTE_ALIGNMENT};
    notes.p_offset = sizeof header + header.e_phnum * sizeof notes;
    seek(writer, notes.p_offset);
    put_notes(writer);
    notes.p_filesz = (size_t)(writer->offset - notes.p_offset);

    size_t first_offset = hrt_round_up((size_t)writer->offset, hrt_page_bytes());
    seek(writer, 0);
    put(writer, &header, sizeof header);
    put(writer, &notes, sizeof notes);
    size_t offset = first_offset;
    for (size_t index = 0; index < mappings->count; index++) {
        const struct hrt_mapping *mapping = &mappings->entries[index];
        ElfW(Phdr) segment = {.p_type = PT_LOAD,
                              .p_flags = mapping->flags,
                              .p_offset = offset,
                              .p_vaddr = mapping->start,
                              .p_filesz = mapping->saved,
                              .p_memsz = mapping->size,
                              .p_align = hrt_page_bytes()};
        put(writer, &segment, sizeof segment);
        offset += mapping->saved;
    }
    writer->offset = first_offset;
    for (size_t index = 0; index < mappings->count; index++) {
        put_memory(writer, &mappings->entries[index]);
    }
    check(writer, ftruncate(writer->file, (off_t)writer->offset) == 0);
}

int hrt_snapshot_write(const struct hrt_snapshot_request *request) {
    struct hrt_draft draft;
    int failure = hrt_draft_open(&draft, request->path);
    if (failure != 0) {
        return failure;
    }
    struct writer writer = {.request = request, .file = draft.file};
    writer.failure = hrt_mappings_read(&writer.mappings);
    if (writer.failure == 0) {
        put_core(&writer);
    }
    hrt_mappings_free(&writer.mappings);
    return hrt_draft_close(&draft, writer.failure);
}
