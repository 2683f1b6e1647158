/* One block, word by word. */
#include "names.h"

#include "units.h"

#include <support/text.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    PREVIEW_FIELDS = 6,
    BRIEF_STRING = 22, /* so that PREVIEW_FIELDS of them fit */
    BRIEF_DIGITS = 6,
    EXACT_DIGITS = 17,
    SAMPLED_BUCKETS = 64,
};

/* A preview is a C string, so NUL alone cannot be left for the reader to escape. */
static void append_string(struct heap_object *out, const struct ocaml_block *string, size_t limit) {
    uint64_t length = ocaml_string_length(string);
    char text[HEAP_PREVIEW_SIZE];
    size_t used = 0;
    uint64_t shown = 0;
    for (; shown < length && used + strlen("\\x00") <= limit; shown++) {
        if (string->bytes[shown] == 0) {
            used = (size_t)(stpcpy(text + used, "\\x00") - text);
        } else {
            text[used++] = (char)string->bytes[shown];
        }
    }
    text_append(out->preview, "\"%.*s%s\"", (int)used, text, shown < length ? "..." : "");
}

/* With a point, as OCaml writes it, so that it cannot be taken for an integer. */
static void append_float(struct heap_object *out, uint64_t word, int digits) {
    size_t start = strlen(out->preview);
    text_append(out->preview, "%.*g", digits, decode_double(word));
    text_append(out->preview, "%s", strpbrk(out->preview + start, ".en") ? "" : ".");
}

/* A field of the block that is being previewed. Another block with fields is just "_". */
static void append_value(struct heap *heap, struct heap_object *out, uint64_t value) {
    struct ocaml_block block;
    bool is_block =
        ocaml_block_from(heap, value, &block) && !ocaml_form_problem(ocaml_of(heap), &block);
    if (decode_ocaml_is_int(value)) {
        text_append(out->preview, "%" PRId64, decode_ocaml_int(value));
    } else if (is_block && block.tag == DECODE_OCAML_DOUBLE) {
        append_float(out, ocaml_field(&block, 0), BRIEF_DIGITS);
    } else if (is_block && block.tag == DECODE_OCAML_STRING) {
        append_string(out, &block, BRIEF_STRING);
    } else {
        text_append(out->preview, "%s",
                    is_block && block.tag == DECODE_OCAML_CLOSURE ? "<fun>" : "_");
    }
}

static void preview_fields(struct heap *heap, const struct ocaml_block *block,
                           struct heap_object *out) {
    text_append(out->preview, "%s", out->is_array ? "[|" : "(");
    for (uint64_t i = 0; i < block->size && i < PREVIEW_FIELDS; i++) {
        text_append(out->preview, "%s", i == 0 ? "" : out->is_array ? "; " : ", ");
        if (block->tag == DECODE_OCAML_DOUBLE_ARRAY) {
            append_float(out, ocaml_field(block, i), BRIEF_DIGITS);
        } else {
            append_value(heap, out, ocaml_field(block, i));
        }
    }
    text_append(out->preview, "%s%s", block->size > PREVIEW_FIELDS ? " ..." : "",
                out->is_array ? "|]" : ")");
    if (out->is_array) {
        text_append(out->preview, ", length %" PRIu64, block->size);
    }
}

static void preview_list(struct heap *heap, struct ocaml_block cell, struct heap_object *out) {
    text_append(out->preview, "[");
    for (unsigned i = 0; i < PREVIEW_FIELDS; i++) {
        text_append(out->preview, "%s", i == 0 ? "" : "; ");
        append_value(heap, out, ocaml_field(&cell, 0));
        if (!ocaml_peek(heap, ocaml_field(&cell, 1), &cell) || cell.tag != 0 || cell.size != 2) {
            text_append(out->preview, "]");
            return;
        }
    }
    text_append(out->preview, " ...]");
}

/* One binding often tells which of the program's tables this is. */
static void append_binding(struct heap *heap, struct heap_object *out,
                           const struct ocaml_block *node, uint64_t key) {
    text_append(out->preview, ", with ");
    append_value(heap, out, ocaml_field(node, key));
    text_append(out->preview, " -> ");
    append_value(heap, out, ocaml_field(node, key + 1));
}

static void preview_hashtbl(struct heap *heap, const struct ocaml_block *table,
                            struct heap_object *out) {
    text_append(out->preview, "length %" PRId64, decode_ocaml_int(ocaml_field(table, 0)));
    struct ocaml_block buckets;
    struct ocaml_block binding;
    if (!ocaml_peek(heap, ocaml_field(table, 1), &buckets)) {
        return;
    }
    for (uint64_t i = 0; i < buckets.size && i < SAMPLED_BUCKETS; i++) {
        if (ocaml_peek(heap, ocaml_field(&buckets, i), &binding) && binding.size == 3) {
            append_binding(heap, out, &binding, 0);
            return;
        }
    }
}

static void preview_tag_zero(struct heap *heap, const struct ocaml_block *block,
                             struct heap_object *out) {
    enum ocaml_shape shape = ocaml_shape_of(heap, block);
    out->is_array = shape == OCAML_SHAPE_ARRAY || shape == OCAML_SHAPE_BUCKETS;
    switch (shape) {
    case OCAML_SHAPE_LIST:
        preview_list(heap, *block, out);
        break;
    case OCAML_SHAPE_HASHTBL:
        preview_hashtbl(heap, block, out);
        break;
    case OCAML_SHAPE_QUEUE:
        text_append(out->preview, "length %" PRId64, decode_ocaml_int(ocaml_field(block, 0)));
        break;
    case OCAML_SHAPE_BUFFER_4:
    case OCAML_SHAPE_BUFFER_5:
        text_append(out->preview, "length %" PRId64, decode_ocaml_int(ocaml_field(block, 1)));
        break;
    case OCAML_SHAPE_MAP:
        text_append(out->preview, "height %" PRId64,
                    decode_ocaml_int(ocaml_field(block, block->size - 1)));
        append_binding(heap, out, block, 1);
        break;
    case OCAML_SHAPE_SET:
        text_append(out->preview, "height %" PRId64 ", with ",
                    decode_ocaml_int(ocaml_field(block, block->size - 1)));
        append_value(heap, out, ocaml_field(block, 1));
        break;
    default:
        preview_fields(heap, block, out);
    }
}

static void preview(struct heap *heap, const struct ocaml_block *block, struct heap_object *out) {
    const char *function;
    switch (block->tag) {
    case 0:
        preview_tag_zero(heap, block, out);
        break;
    case DECODE_OCAML_STRING:
        append_string(out, block, HEAP_PREVIEW_SIZE - sizeof "\"...\"");
        break;
    case DECODE_OCAML_DOUBLE:
        append_float(out, ocaml_field(block, 0), EXACT_DIGITS);
        break;
    case DECODE_OCAML_CLOSURE:
        function = ocaml_function_name(heap, ocaml_closure_function(heap, block).code);
        text_append(out->preview, "%s", function ? function : "");
        break;
    case DECODE_OCAML_CUSTOM:
        ocaml_preview_custom(heap, block, out);
        break;
    case DECODE_OCAML_CONTINUATION:
    case DECODE_OCAML_ABSTRACT:
    case DECODE_OCAML_OBJECT:
        break;
    default:
        preview_fields(heap, block, out);
    }
}

void ocaml_describe(struct heap *heap, struct object_ref object, struct heap_object *out) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_block block = ocaml_block_of(runtime, object);
    size_t slot_count;
    ocaml_suspended_slots(runtime, &block, &slot_count);
    out->extent =
        (struct heap_range){heap_addr_minus(object.address, WORD), (block.size + 1) * WORD};
    out->header_words = 1;
    out->header_codec = "ocaml";
    out->field_count = block.size + slot_count;
    out->is_array = block.tag == DECODE_OCAML_DOUBLE_ARRAY;
    if (ocaml_form_problem(runtime, &block)) {
        return;
    }
    if (block.tag == DECODE_OCAML_STRING) {
        out->contents = (struct heap_range){object.address, ocaml_string_length(&block)};
        out->is_text = true;
    }
    if (ocaml_names_of(heap)) {
        preview(heap, &block, out);
    }
}

void ocaml_decode_value(uint64_t value, struct heap_field *out) {
    out->raw = value;
    out->declared = "tagged";
    out->scheme = "ocaml";
    out->tag = value & 1;
    if (decode_ocaml_is_int(value)) {
        out->kind = HEAP_FIELD_IMMEDIATE;
        out->integer = decode_ocaml_int(value);
    } else {
        out->kind = value == 0 ? HEAP_FIELD_NULL : HEAP_FIELD_REF;
        out->target = heap_addr_of(value);
    }
}

static void set_text(char text[static HEAP_NAME_SIZE], const char *source) {
    snprintf(text, HEAP_NAME_SIZE, "%s", source ? source : "");
}

/* A word that may be no value is shown as one only if it leads somewhere. */
static void decode_guess(const struct heap *heap, uint64_t value, struct heap_field *out) {
    if (decode_ocaml_is_int(value) || ocaml_is_safe_guess(heap, value)) {
        ocaml_decode_value(value, out);
    } else {
        set_text(out->meaning, "not filled in yet");
    }
}

static void describe_suspended(struct heap *heap, const struct ocaml_slot *slot,
                               struct heap_field *out) {
    out->address = slot->address;
    out->raw = slot->value;
    if (slot->is_conservative) {
        decode_guess(heap, slot->value, out);
    } else {
        ocaml_decode_value(slot->value, out);
    }
    if (ocaml_names_of(heap)) {
        set_text(out->name, slot->code.raw != 0 ? ocaml_frame_name(heap, slot->code) : "handler");
    }
}

static void describe_closure_word(struct heap *heap, struct heap_field *out) {
    if (!decode_ocaml_is_int(out->raw) ||
        ocaml_unit_with_code(ocaml_of(heap), heap_addr_of(out->raw))) {
        set_text(out->name, "code");
        set_text(out->meaning,
                 ocaml_names_of(heap) ? ocaml_function_name(heap, heap_addr_of(out->raw)) : NULL);
    } else if (decode_ocaml_closure_arity(out->raw) == 0) {
        set_text(out->name, "infix header");
    } else {
        set_text(out->name, "info");
        snprintf(out->meaning, sizeof out->meaning, "arity %d, environment from field %" PRIu64,
                 decode_ocaml_closure_arity(out->raw), decode_ocaml_closure_environment(out->raw));
    }
}

static void describe_ephemeron_word(const struct ocaml_runtime *runtime, uint64_t index,
                                    struct heap_field *out) {
    if (index < OCAML_EPHEMERON_DATA) {
        set_text(out->name, "link");
        return;
    }
    if (index == OCAML_EPHEMERON_DATA) {
        set_text(out->name, "data");
    } else {
        snprintf(out->name, sizeof out->name, "key[%" PRIu64 "]", index - OCAML_EPHEMERON_KEYS);
    }
    if (out->raw == runtime->no_value.raw) {
        set_text(out->meaning, "empty");
    } else {
        ocaml_decode_value(out->raw, out);
        out->is_weak = true;
    }
}

static void describe_raw_word(struct heap *heap, const struct ocaml_block *block, uint64_t index,
                              struct heap_field *out) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    if (block->tag == DECODE_OCAML_CLOSURE) {
        describe_closure_word(heap, out);
    } else if (block->tag == DECODE_OCAML_DOUBLE || block->tag == DECODE_OCAML_DOUBLE_ARRAY) {
        out->kind = HEAP_FIELD_FLOAT;
        out->declared = "float";
        out->real = decode_double(out->raw);
    } else if (block->tag == DECODE_OCAML_CUSTOM) {
        ocaml_custom_field(heap, block, index, out);
    } else if (map_find(&runtime->ephemerons, block->address.raw)) {
        describe_ephemeron_word(runtime, index, out);
    }
}

static void name_value_field(struct heap *heap, const struct ocaml_block *block, uint64_t index,
                             struct heap_field *out) {
    if (block->tag == DECODE_OCAML_CLOSURE) {
        snprintf(out->name, sizeof out->name, "env%" PRIu64,
                 index - ocaml_first_value(ocaml_of(heap), block));
    } else if (block->tag == 0 && block->size <= OCAML_MAX_SHAPE_FIELDS && ocaml_names_of(heap)) {
        set_text(out->name, ocaml_shape_names[ocaml_shape_of(heap, block)].fields[index]);
    }
}

void ocaml_describe_field(struct heap *heap, struct object_ref object, uint64_t index,
                          struct heap_field *out) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_block block = ocaml_block_of(runtime, object);
    out->kind = HEAP_FIELD_RAW;
    out->declared = "raw";
    if (index >= block.size) {
        size_t count;
        describe_suspended(
            heap, ocaml_suspended_slots(runtime, &block, &count) + (index - block.size), out);
        return;
    }
    out->address = heap_addr_plus(index == 0 ? block.address : block.rest_address, index * WORD);
    out->raw = ocaml_field(&block, index);
    if (index < ocaml_first_value(runtime, &block)) {
        describe_raw_word(heap, &block, index, out);
        return;
    }
    if (ocaml_may_be_unfilled(runtime, &block, index)) {
        decode_guess(heap, out->raw, out);
    } else {
        ocaml_decode_value(out->raw, out);
    }
    name_value_field(heap, &block, index, out);
}
