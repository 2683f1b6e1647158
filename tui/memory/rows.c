#include "rows.h"

#include "page/value.h"

#include <string.h>

enum {
    BRIEF_PREVIEW = 40,
    ESCAPE_LENGTH = 4, /* of a byte, as in "\000" */
};

bool rows_limit(const struct invocation *invocation, const char *option, size_t *limit,
                struct heap_error *error) {
    uint64_t count = *limit;
    if (!invocation_count(invocation, option, &count, error)) {
        return false;
    }
    *limit = count == 0 || count > SIZE_MAX ? SIZE_MAX : (size_t)count;
    return true;
}

json_t *rows_brief_object(struct heap *heap, heap_id object, struct heap_error *error) {
    json_auto_t *values = value_object(heap, object, error);
    const json_t *preview = json_object_get(values, "preview");
    if (json_string_length(preview) > BRIEF_PREVIEW + strlen("...")) {
        const char *text = json_string_value(preview);
        int length = BRIEF_PREVIEW;
        while ((text[length] & 0xc0) == 0x80) {
            length--; /* to the start of a UTF-8 character */
        }
        const char *escape = memrchr(text + length - (ESCAPE_LENGTH - 1), '\\', ESCAPE_LENGTH - 1);
        length = escape ? (int)(escape - text) : length;
        if (!value_extend(values,
                          json_pack("{so}", "preview", json_sprintf("%.*s...", length, text)),
                          error)) {
            return NULL;
        }
    }
    return TAKE(values);
}

json_t *rows_variable(struct heap *heap, const struct heap_path *path, struct heap_error *error) {
    struct heap_root root = {.name = HEAP_STATIC_DATA};
    if (path->count > 0 && path->steps[0].field != HEAP_NO_ROOT &&
        !heap_root(heap, path->steps[0].field, &root, error)) {
        return NULL;
    }
    bool is_news = !strstr(root.name, root.value.name);
    return value_or_fail(value_text(is_news ? root.value.name : NULL), error);
}

bool rows_add_path(json_t *values, struct heap *heap, heap_id object, struct heap_error *error) {
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    json_t *variable =
        heap_path_to(heap, object, &path, error) ? rows_variable(heap, &path, error) : NULL;
    return variable &&
           value_extend(values,
                        json_pack("{so so}", "variable", variable, "path", value_path(&path)),
                        error);
}

json_t *rows_balance(const struct heap_summary *summary) {
    /* clang-format off */
    return json_pack("{so so so so}",
                     "reachable_bytes", value_count(summary->reachable.bytes),
                     "garbage_bytes", value_count(summary->unreachable.bytes),
                     "free_bytes", value_count(summary->free_bytes),
                     "external_bytes", value_count(summary->external_bytes));
    /* clang-format on */
}
