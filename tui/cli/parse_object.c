/* The OBJECT operand: an address or a root's name, and then any steps, as paths are printed. */
#include "parse.h"

#include <support/cleanup.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool ends_step(char next) {
    return next == '\0' || strchr(".[({ ", next);
}

/* The length of `name` if `text` starts with all of it and no more, and otherwise 0. */
static size_t match_name(const char *text, const char *name) {
    size_t length = strlen(name);
    return strncmp(text, name, length) == 0 && ends_step(text[length]) ? length : 0;
}

/* A root answers to its variable too, with or without the "?" that marks a guess. */
static size_t match_root(const char *text, struct heap_root *root) {
    size_t length = match_name(text, root->name);
    if (length == 0) {
        length = match_name(text, root->value.name);
    }
    root->value.name[strcspn(root->value.name, "?")] = '\0';
    return length > 0 ? length : match_name(text, root->value.name);
}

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

/*
 * Names have dots and brackets of their own, so the longest that fits is taken. Stack roots may
 * share one, which is ambiguous only if they hold different objects.
 */
static bool start_at_root(struct heap *heap, const char *text, size_t *length, heap_id *object,
                          struct heap_error *error) {
    heap_id rival = HEAP_NO_OBJECT;
    *object = HEAP_NO_OBJECT;
    *length = 0;
    for (size_t i = 0; i < heap_root_count(heap); i++) {
        struct heap_root root;
        if (!heap_root(heap, i, &root, error)) {
            return false;
        }
        size_t matched = match_root(text, &root);
        heap_id held = root.value.object;
        if (matched > *length || (matched > 0 && matched == *length && *object == HEAP_NO_OBJECT)) {
            *length = matched;
            *object = held;
            rival = HEAP_NO_OBJECT;
        } else if (matched > 0 && matched == *length && held != HEAP_NO_OBJECT && held != *object) {
            rival = held;
        }
    }
    if (*length == 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "\"%s\" is neither an address (hex needs 0x) nor the name of a root; "
                         "`roots` lists them",
                         text);
    }
    if (rival != HEAP_NO_OBJECT) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "several roots are named \"%.*s\"; give an address, such as 0x%" PRIx64
                         " or 0x%" PRIx64,
                         (int)*length, text, heap_object_address(heap, *object).raw,
                         heap_object_address(heap, rival).raw);
    }
    return true;
}

static bool start_path(struct heap *heap, const char *text, size_t *length, heap_id *object,
                       struct heap_error *error) {
    char address[HEAP_NAME_SIZE];
    uint64_t word;
    *length = strcspn(text, ".[");
    (void)snprintf(address, sizeof address, "%.*s", (int)*length, text);
    return parse_word(address, &word, error) ? object_at_word(heap, word, object, error)
                                             : start_at_root(heap, text, length, object, error);
}

/* The length of the field's name at the start of `step`, with its dot, or 0. */
static size_t match_field(struct heap *heap, heap_id holder, uint64_t index, const char *step) {
    struct heap_field field;
    heap_field(heap, holder, index, &field);
    if (field.name[0] == '\0') {
        (void)snprintf(field.name, sizeof field.name, "[%" PRIu64 "]", index);
    }
    size_t dot = step[0] == '.';
    size_t length = match_name(step + dot, field.name);
    return length > 0 ? dot + length : 0;
}

bool parse_field(struct heap *heap, heap_id holder, const char *step, size_t *length,
                 uint64_t *index, struct heap_error *error) {
    struct heap_object object;
    if (!heap_describe(heap, holder, &object, error)) {
        return false;
    }
    char *end;
    uint64_t number = strtoull(step + 1, &end, 10);
    bool is_numbered = end > step + 1 && number < object.field_count;
    end += step[0] == '[' && end[0] == ']';
    /* An array is too long to search, and along a chain the field is the last step's. */
    uint64_t first = is_numbered ? number : *index;
    for (uint64_t i = 0; i < object.field_count; i++) {
        *index = (first + i) % object.field_count;
        *length = match_field(heap, holder, *index, step);
        if (*length > 0) {
            return true;
        }
    }
    *index = number;
    *length = (size_t)(end - step);
    return (is_numbered && ends_step(end[0])) ||
           heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "the %s at 0x%" PRIx64 " has no field %.*s; `show` lists its %" PRIu64,
                     object.type, object.address.raw, (int)strcspn(step + 1, ".[({ ") + 1, step,
                     object.field_count);
}

static bool fail_at_leaf(const struct heap *heap, const char *text, const char *rest,
                         struct heap_error *error) {
    return heap_fail(
        error, HEAP_ERROR_ARGUMENT, "\"%.*s\" holds no object%s", (int)(rest - text), text,
        heap_info(heap).state == HEAP_TORN ? " that is in this dump, which is incomplete" : "");
}

/* Takes the step at `*rest`, as many times as a "{1000}" after it says, and moves past it. */
static bool take_step(struct heap *heap, const char *text, const char **rest, struct path_end *end,
                      struct heap_error *error) {
    const char *step = *rest + strspn(*rest, " ");
    if (!strchr(".[", step[0])) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "cannot follow \"%s\": a step is one .field or [index]", step);
    }
    uint64_t repeats = 1;
    for (uint64_t taken = 0; taken < repeats; taken++) {
        size_t length;
        struct heap_field field;
        if (end->object == HEAP_NO_OBJECT) {
            return taken == 0 ? fail_at_leaf(heap, text, *rest, error)
                              : heap_fail(error, HEAP_ERROR_ARGUMENT,
                                          "the chain in \"%s\" ends after %" PRIu64 " steps", text,
                                          taken - 1);
        }
        end->holder = end->object;
        if (!parse_field(heap, end->holder, step, &length, &end->field, error)) {
            return false;
        }
        heap_field(heap, end->holder, end->field, &field);
        end->object = field.object;
        *rest = step + length;
        if (**rest == '{') {
            char *after;
            repeats = strtoull(*rest + 1, &after, 10);
            *rest = after + (*after == '}');
        }
        if (repeats == 0 || repeats > heap_object_count(heap)) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT,
                             "the count in \"%s\" must be from 1 to the number of objects", step);
        }
    }
    return true;
}

/* In C and in gdb, cache.buckets is cache->buckets. */
static void replace_arrows(char *path) {
    char *out = path;
    for (; *path != '\0'; path++) {
        bool is_arrow = path[0] == '-' && path[1] == '>';
        *out++ = (char)(is_arrow ? '.' : path[0]);
        path += is_arrow;
    }
    *out = '\0';
}

bool parse_path(struct heap *heap, const char *text, struct path_end *end,
                struct heap_error *error) {
    uint64_t word;
    *end = (struct path_end){.holder = HEAP_NO_OBJECT};
    if (parse_word(text, &word, error)) {
        return object_at_word(heap, word, &end->object, error);
    }
    struct text_slice trimmed = parse_trim(text);
    AUTO_FREE char *path = strndup(trimmed.start, trimmed.length);
    if (!path) {
        return heap_fail_memory(error);
    }
    replace_arrows(path);
    size_t length;
    if (!start_path(heap, path, &length, &end->object, error)) {
        return false;
    }
    for (const char *rest = path + length; rest[0] != '\0';) {
        if (!take_step(heap, path, &rest, end, error)) {
            return false;
        }
    }
    return true;
}

bool parse_object(struct heap *heap, const char *text, heap_id *object, struct heap_error *error) {
    struct path_end end;
    if (!parse_path(heap, text, &end, error)) {
        return false;
    }
    *object = end.object;
    struct text_slice path = parse_trim(text);
    return end.object != HEAP_NO_OBJECT ||
           fail_at_leaf(heap, path.start, path.start + path.length, error);
}
