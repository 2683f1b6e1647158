#include "ignore.h"

#include "cli/parse.h"

#include <heap/find.h>

#include <inttypes.h>
#include <string.h>

struct reader {
    struct heap *heap;
    struct string_pool *texts;
    struct heap_error *error;
};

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

static bool set_field(const struct reader *reader, uint64_t index, struct heap_ignore *rule) {
    rule->field = string_pool_format(reader->texts, "%" PRIu64, index);
    return rule->field || heap_fail_memory(reader->error);
}

/* TYPE.FIELD or TYPE[INDEX]. The rule is left without a type if the heap has no such field. */
static bool read_type_rule(const struct reader *reader, const char *text,
                           struct heap_ignore *rule) {
    const char *step = strrchr(text, strchr(text, '.') ? '.' : '[');
    if (!step) {
        return true;
    }
    AUTO_FREE char *type = strndup(text, (size_t)(step - text));
    CLEANUP(heap_objects_deinit) struct heap_objects instances = {0};
    if (!(type || heap_fail_memory(reader->error)) ||
        !heap_find(reader->heap, &(struct heap_query){.type = type}, &instances, reader->error)) {
        return false;
    }
    struct heap_object example = {.type = ""};
    for (size_t i = 0; i < instances.count && strcasecmp(example.type, type) != 0; i++) {
        if (!heap_describe(reader->heap, instances.items[i], &example, reader->error)) {
            return false;
        }
    }
    if (strcasecmp(example.type, type) != 0) {
        return true;
    }
    size_t length;
    uint64_t index = 0;
    rule->type = example.type;
    return parse_field(reader->heap, heap_object_at(reader->heap, example.address), step, &length,
                       &index, reader->error) &&
           set_field(reader, index, rule);
}

static bool read_rule(const struct reader *reader, const char *text, struct heap_ignore *rule) {
    *rule = (struct heap_ignore){.holder = HEAP_NO_OBJECT};
    if (!find_root(reader, text, rule) || rule->root) {
        return rule->root != NULL;
    }
    if (text[0] == '.' && text[1] != '\0') {
        rule->field = text + 1;
        return true;
    }
    struct path_end end;
    struct heap_error no_path;
    if (parse_path(reader->heap, text, &end, &no_path)) {
        rule->holder = end.holder == HEAP_NO_OBJECT ? end.object : end.holder;
        return end.holder == HEAP_NO_OBJECT || set_field(reader, end.field, rule);
    }
    return read_type_rule(reader, text, rule) &&
           (rule->type ||
            heap_fail(reader->error, no_path.code,
                      "--ignore takes a root, an address, a path, TYPE.FIELD or .FIELD: %s",
                      no_path.message));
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
