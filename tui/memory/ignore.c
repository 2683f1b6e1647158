#include "ignore.h"

#include "cli/parse.h"

#include <heap/find.h>

#include <string.h>

/* "cache.buckets[3]" is the field "3" of the holder "cache.buckets". */
struct reference {
    const char *holder;
    const char *field;
};

struct reader {
    struct heap *heap;
    struct string_pool *texts;
    struct heap_error *error;
};

/* Returns false for text that is no reference, with `out->holder` NULL if memory ran out. */
static bool split_last_step(const struct reader *reader, const char *text, struct reference *out) {
    size_t length = strlen(text);
    bool is_index = length > 0 && text[length - 1] == ']';
    const char *mark = strrchr(text, is_index ? '[' : '.');
    *out = (struct reference){.holder = text};
    if (!mark) {
        return false;
    }
    out->field =
        string_pool_format(reader->texts, "%.*s", (int)strlen(mark) - 1 - is_index, mark + 1);
    out->holder =
        out->field ? string_pool_format(reader->texts, "%.*s", (int)(mark - text), text) : NULL;
    return out->holder != NULL;
}

/* Sets `index` to that of the field with this name or number, or to UINT64_MAX. */
static bool find_field(const struct reader *reader, heap_id holder, const char *name,
                       uint64_t *index) {
    struct heap_object description;
    if (!heap_describe(reader->heap, holder, &description, reader->error)) {
        return false;
    }
    struct heap_error not_a_number;
    if (parse_count(name, index, &not_a_number)) {
        *index = *index < description.field_count ? *index : UINT64_MAX;
        return true;
    }
    for (*index = 0; *index < description.field_count; ++*index) {
        struct heap_field field;
        heap_field(reader->heap, holder, *index, &field);
        if (strcmp(field.name, name) == 0) {
            return true;
        }
    }
    *index = UINT64_MAX;
    return true;
}

static bool find_object(const struct reader *reader, const char *text, heap_id *object);

/* A field may itself be called "items[3]", so that reading is tried when the index leads nowhere.
 */
static bool find_reference(const struct reader *reader, const char *text, heap_id *holder,
                           uint64_t *index) {
    struct reference reference;
    *holder = HEAP_NO_OBJECT;
    *index = UINT64_MAX;
    if (!split_last_step(reader, text, &reference)) {
        return reference.holder || heap_fail_memory(reader->error);
    }
    if (!find_object(reader, reference.holder, holder)) {
        return false;
    }
    const char *dot = strrchr(reference.holder, '.');
    if (*holder == HEAP_NO_OBJECT && dot && text[strlen(text) - 1] == ']') {
        reference.field = text + (dot + 1 - reference.holder);
        reference.holder =
            string_pool_format(reader->texts, "%.*s", (int)(dot - reference.holder), text);
        if (!(reference.holder || heap_fail_memory(reader->error)) ||
            !find_object(reader, reference.holder, holder)) {
            return false;
        }
    }
    return *holder == HEAP_NO_OBJECT || find_field(reader, *holder, reference.field, index);
}

/* An address or a root's name, and then any steps. Gives HEAP_NO_OBJECT for anything else. */
static bool find_object(const struct reader *reader, const char *text, heap_id *object) {
    if (parse_object(reader->heap, text, object, reader->error)) {
        return true;
    }
    heap_id holder;
    uint64_t index;
    if (reader->error->code != HEAP_ERROR_ARGUMENT ||
        !find_reference(reader, text, &holder, &index)) {
        return false;
    }
    struct heap_field field = {.object = HEAP_NO_OBJECT};
    if (index != UINT64_MAX) {
        heap_field(reader->heap, holder, index, &field);
    }
    *object = field.object;
    return true;
}

static bool find_root(const struct reader *reader, const char *text, struct heap_ignore *rule) {
    for (size_t i = 0; !rule->root && i < heap_root_count(reader->heap); i++) {
        struct heap_root root;
        if (!heap_root(reader->heap, i, &root, reader->error)) {
            return false;
        }
        rule->root = strcmp(root.name, text) == 0 ? root.name : NULL;
    }
    return true;
}

/* TYPE.FIELD, or .FIELD for any type. */
static bool read_general_rule(const struct reader *reader, const char *text,
                              struct heap_ignore *rule) {
    struct reference reference;
    if (!split_last_step(reader, text, &reference)) {
        return reference.holder || heap_fail_memory(reader->error);
    }
    if (reference.holder[0] == '\0') {
        rule->field = reference.field[0] != '\0' ? reference.field : NULL;
        return true;
    }
    CLEANUP(heap_objects_deinit) struct heap_objects instances = {0};
    struct heap_object example;
    uint64_t index = UINT64_MAX;
    if (!heap_find(reader->heap, &(struct heap_query){.type = reference.holder}, &instances,
                   reader->error) ||
        (instances.count > 0 &&
         (!heap_describe(reader->heap, instances.items[0], &example, reader->error) ||
          !find_field(reader, instances.items[0], reference.field, &index)))) {
        return false;
    }
    if (index != UINT64_MAX && strcasecmp(example.type, reference.holder) == 0) {
        rule->type = example.type;
        rule->field = reference.field;
    }
    return true;
}

static bool read_rule(const struct reader *reader, const char *text, struct heap_ignore *rule) {
    *rule = (struct heap_ignore){.holder = HEAP_NO_OBJECT};
    uint64_t number;
    if (!find_root(reader, text, rule) || rule->root) {
        return rule->root != NULL;
    }
    if (parse_word(text, &number, reader->error)) {
        return parse_object(reader->heap, text, &rule->holder, reader->error);
    }
    heap_id holder;
    if (!find_reference(reader, text, &holder, &number)) {
        return false;
    }
    if (number != UINT64_MAX) {
        rule->holder = holder;
        rule->field = string_pool_format(reader->texts, "%llu", (unsigned long long)number);
        return rule->field || heap_fail_memory(reader->error);
    }
    if (!read_general_rule(reader, text, rule)) {
        return false;
    }
    return rule->field ||
           heap_fail(reader->error, HEAP_ERROR_ARGUMENT,
                     "--ignore \"%s\" names no root and no field; give a root's name, an address, "
                     "OBJECT.FIELD, OBJECT[INDEX], TYPE.FIELD or .FIELD",
                     text);
}

bool ignore_options_parse(struct ignore_options *out, struct heap *heap,
                          const struct invocation *invocation, struct heap_error *error) {
    struct reader reader = {.heap = heap, .texts = &out->texts, .error = error};
    for (size_t i = 0; i < invocation->options.count; i++) {
        if (strcmp(invocation->options.items[i].name, "ignore") != 0) {
            continue;
        }
        struct text_slice slice = parse_trim(invocation->options.items[i].value);
        const char *text = string_pool_format(&out->texts, "%.*s", (int)slice.length, slice.start);
        struct heap_ignore rule;
        if (!(text || heap_fail_memory(error)) || !read_rule(&reader, text, &rule) ||
            !(vector_push(&out->rules, rule) || heap_fail_memory(error))) {
            return false;
        }
    }
    return true;
}

void ignore_options_deinit(struct ignore_options *options) {
    free(options->rules.items);
    string_pool_deinit(&options->texts);
}
