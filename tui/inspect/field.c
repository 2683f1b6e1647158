/* A decoded word as a row, for fields and roots alike. */
#include "inspect.h"

#include "page/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static json_t *plain_value(const struct heap_field *field) {
    switch (field->kind) {
    case HEAP_FIELD_IMMEDIATE:
    case HEAP_FIELD_INT64:
        return json_integer(field->integer);
    case HEAP_FIELD_FLOAT:
        return value_real(field->real);
    default:
        return json_null();
    }
}

static json_t *preview_reference(struct heap *heap, const struct heap_field *field,
                                 struct heap_error *error) {
    struct heap_object target = {.type = field->meaning[0] ? field->meaning : "no object here"};
    if (field->object != HEAP_NO_OBJECT && !heap_describe(heap, field->object, &target, error)) {
        return NULL;
    }
    /* A closure's type already names its function. */
    if (strstr(target.type, target.preview) && !target.is_text) {
        target.preview[0] = '\0';
    }
    char preview[HEAP_NAME_SIZE + 2 * HEAP_PREVIEW_SIZE];
    (void)snprintf(preview, sizeof preview, "%s%s%s%s", field->is_weak ? "weak " : "", target.type,
                   target.preview[0] ? " " : "", target.preview);
    return value_or_fail(value_text(preview), error);
}

static json_t *preview(struct heap *heap, const struct heap_field *field,
                       struct heap_error *error) {
    if (field->kind == HEAP_FIELD_REF) {
        return preview_reference(heap, field, error);
    }
    if (field->meaning[0]) {
        return value_or_fail(value_text(field->meaning), error);
    }
    if (field->kind == HEAP_FIELD_RAW) {
        return value_or_fail(json_sprintf("%" PRIu64, field->raw), error);
    }
    return value_or_fail(plain_value(field), error);
}

json_t *value_field(struct heap *heap, const struct heap_field *field, struct heap_error *error) {
    json_t *shown = preview(heap, field, error);
    if (!shown) {
        return NULL;
    }
    bool is_reference = field->kind == HEAP_FIELD_REF;
    /* clang-format off */
    json_t *values = json_pack("{sososssososososo}",
                               "address", value_address(field->address),
                               "raw", value_word(field->raw),
                               "kind", heap_field_kind_name(field->kind),
                               "declared", value_text(field->declared),
                               "tag", field->scheme ? json_integer(field->tag) : json_null(),
                               "target", is_reference ? value_address(field->target) : json_null(),
                               "value", plain_value(field),
                               "preview", shown);
    /* clang-format on */
    return value_or_fail(values, error);
}

enum tone field_tone(const struct heap_field *field) {
    if (field->kind == HEAP_FIELD_REF && field->object == HEAP_NO_OBJECT && !field->meaning[0]) {
        return TONE_WARNING;
    }
    return field->kind == HEAP_FIELD_NULL ? TONE_DIM : TONE_PLAIN;
}
