#include "helpers.h"

const char *specimen_path(void) {
    return built_path("tests/dump/specimen");
}

const char *compile_specimen(const char *command) {
    need_program(text("%.*s", (int)strcspn(command, " "), command));
    const char *program = scratch_path("specimen");
    expect_status(0, run("sh", "-c", text("%s -D_GNU_SOURCE -pthread -o \"$0\" \"$1\"", command),
                         program, source_path("tests/dump/specimen.c")));
    return program;
}

struct child start_specimen(const char *program, const char *mode) {
    struct child child = child_start_ready(ARGV(program, mode));
    need_attach(&child);
    return child;
}

void assert_alive(const struct child *child) {
    assert_int_equal(fputc('?', child->input), '?');
    assert_int_equal(fflush(child->input), 0);
    child_await(child, "alive");
}

struct dump *open_core(const char *path, const struct dump_options *options) {
    struct heap_error error;
    struct dump *dump = dump_open_file(path, options, &error);
    if (!dump) {
        fail_with("%s", error.message);
    }
    return dump;
}

struct dump *freeze(const struct child *child) {
    struct heap_error error;
    struct dump *dump = dump_open_process(child->pid, NULL, &error);
    if (!dump || !dump_freeze(dump, NULL, NULL, &error)) {
        fail_with("%s", error.message);
    }
    return dump;
}

const char *save(struct dump *dump) {
    const char *path = scratch_path("capture");
    struct heap_error error;
    if (!dump_save(dump, path, &error)) {
        fail_with("%s", error.message);
    }
    return path;
}

const char *capture_of(const char *program) {
    struct child child = start_specimen(program, NULL);
    AUTO_DUMP *dump = freeze(&child);
    child_stop(&child);
    return save(dump);
}

const char *refusal_of(const char *path, const struct dump_options *options) {
    struct heap_error error;
    assert_null(dump_open_file(path, options, &error));
    assert_null(strchr(error.message, '\n'));
    return text("%s", error.message);
}

heap_addr address_of(const struct dump *dump, const char *symbol) {
    struct dump_symbol found;
    if (!dump_symbol_find(dump, symbol, &found)) {
        fail_with("no symbol %s", symbol);
    }
    return found.address;
}

uint64_t word_at(const struct dump *dump, heap_addr address) {
    uint64_t word;
    require(dump_read_word(dump, address, &word));
    return word;
}

uint64_t value_of(const struct dump *dump, const char *symbol) {
    return word_at(dump, address_of(dump, symbol));
}

void assert_is_specimen(const struct dump *dump) {
    struct decode_machine machine = dump_info(dump)->machine;
    assert_int_equal(value_of(dump, "mark"), SPECIMEN_MARK);

    uint64_t middle = SPECIMEN_DATA_WORDS / 2 * machine.word_size;
    assert_int_equal(word_at(dump, heap_addr_plus(address_of(dump, "untouched_data"), middle)),
                     SPECIMEN_MARK);

    char motto[64];
    require(dump_read_string(dump, address_of(dump, "motto"), motto, sizeof motto));
    assert_string_equal(motto, SPECIMEN_MOTTO);

    struct dump_span dense = dump_span(dump, heap_addr_of(value_of(dump, "dense")));
    require(dense.size >= SPECIMEN_DENSE_BYTES);
    for (uint64_t i = 0; i < SPECIMEN_DENSE_BYTES / machine.word_size; i++) {
        require(decode_word(machine, dense.bytes + i * machine.word_size) == i);
    }
}
