/* The OBJECT operand. */
#include "parse.h"

#include <inttypes.h>
#include <string.h>

static bool object_at_word(struct heap *heap, uint64_t word, heap_id *object,
                           struct heap_error *error) {
    *object = heap_object_at(heap, heap_addr_of(word));
    if (*object == HEAP_NO_OBJECT) {
        uint8_t byte;
        bool is_saved = heap_read(heap, heap_addr_of(word), &byte, 1);
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "no object at 0x%" PRIx64 ": %s", word,
                         is_saved ? "that memory is free, or is not the heap's"
                                  : "that address is not mapped, or was not saved");
    }
    return true;
}

/* Stack roots may share a name. That is ambiguous only if they hold different objects. */
static bool object_under_root(struct heap *heap, struct text_slice name, heap_id *object,
                              struct heap_error *error) {
    int length = (int)name.length;
    bool exists = false;
    *object = HEAP_NO_OBJECT;
    for (size_t i = 0; i < heap_root_count(heap); i++) {
        struct heap_root root;
        if (!heap_root(heap, i, &root, error)) {
            return false;
        }
        if (strncmp(root.name, name.start, name.length) != 0 || root.name[name.length] != '\0') {
            continue;
        }
        exists = true;
        heap_id held = root.value.object;
        if (held != HEAP_NO_OBJECT && *object != HEAP_NO_OBJECT && held != *object) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT,
                             "several roots are named \"%s\"; give an address, such as 0x%" PRIx64
                             " or 0x%" PRIx64,
                             root.name, heap_object_address(heap, *object).raw,
                             heap_object_address(heap, held).raw);
        }
        *object = held == HEAP_NO_OBJECT ? *object : held;
    }
    if (!exists) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "\"%.*s\" is neither an address (hex needs 0x) nor the name of a root; "
                         "`roots` lists them",
                         length, name.start);
    }
    if (*object == HEAP_NO_OBJECT) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "the root \"%.*s\" holds no object; `roots` shows its value", length,
                         name.start);
    }
    return true;
}

bool parse_object(struct heap *heap, const char *text, heap_id *object, struct heap_error *error) {
    uint64_t word;
    if (parse_word(text, &word, error)) {
        return object_at_word(heap, word, object, error);
    }
    return object_under_root(heap, parse_trim(text), object, error);
}
