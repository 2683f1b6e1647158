#include "cli.h"

#include "testing.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

static json_t *documents;

__attribute__((destructor)) static void release_documents(void) {
    json_decref(documents);
}

json_t *parse_json(const char *document) {
    json_error_t error;
    json_t *root = json_loads(document, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!root) {
        fail_with("%s in: %.800s", error.text, document);
    }
    if (!documents) {
        documents = json_array();
    }
    json_array_append_new(documents, root);
    return root;
}

json_t *json_at(json_t *root, const char *path) {
    json_t *value = root;
    char *rest = keep(strdup(path));
    while (value && rest) {
        const char *step = strsep(&rest, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_get(value, step);
    }
    if (!value) {
        fail_with("no %s in: %.800s", path, (char *)keep(json_dumps(root, JSON_ENCODE_ANY)));
    }
    return value;
}

const char *string_at(json_t *root, const char *path) {
    const char *value = json_string_value(json_at(root, path));
    if (!value) {
        fail_with("%s is not a string", path);
    }
    return value;
}

int64_t integer_at(json_t *root, const char *path) {
    if (!json_is_integer(json_at(root, path))) {
        fail_with("%s is not an integer", path);
    }
    return json_integer_value(json_at(root, path));
}

uint64_t address_at(json_t *root, const char *path) {
    return strtoull(string_at(root, path), NULL, 16);
}

json_t *row_where(json_t *root, const char *path, const char *key, const char *value) {
    json_t *rows = json_at(root, path);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *found = json_string_value(json_object_get(json_array_get(rows, i), key));
        if (found && strcmp(found, value) == 0) {
            return json_array_get(rows, i);
        }
    }
    fail_with("no %s \"%s\" in: %.800s", key, value, (char *)keep(json_dumps(rows, 0)));
}

void poke_core(const char *core, uint64_t address, uint64_t word) {
    int file = open(core, O_RDWR | O_CLOEXEC);
    Elf64_Ehdr header;
    require(pread(file, &header, sizeof header, 0) == sizeof header);
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        off_t entry = (off_t)(header.e_phoff + i * sizeof segment);
        require(pread(file, &segment, sizeof segment, entry) == sizeof segment);
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
            off_t position = (off_t)(segment.p_offset + address - segment.p_vaddr);
            require(pwrite(file, &word, sizeof word, position) == sizeof word);
            close(file);
            return;
        }
    }
    fail_with("%#lx is not in %s", address, core);
}

size_t length_at(json_t *root, const char *path) {
    return json_array_size(json_at(root, path));
}

void expect_refusal(struct outcome outcome, const char *cause) {
    expect_status(2, outcome);
    assert_string_equal(outcome.out, "");
    assert_contains(outcome.err, cause);
    assert_ptr_equal(strchr(outcome.err, '\n'), outcome.err + strlen(outcome.err) - 1);
}

const char *child_capture(const struct child *child) {
    need_attach(child);
    const char *path = scratch_path("capture.core");
    expect_status(0, heapscope("capture", "--pid", child->pid_text, "-o", path));
    return path;
}

const char *cache_snapshot_of(const char *entries) {
    const char *path = scratch_path("cache.core");
    struct child cache =
        child_start_ready(ARGV(built_path("runtime/examples/leaky-cache"), "--entries", entries,
                               "--idle", "--snapshot", path));
    child_stop(&cache);
    return path;
}
