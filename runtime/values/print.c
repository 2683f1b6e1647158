#include "block.h"

#include <decode/value.h>

#include <inttypes.h>

enum {
    MAX_DEPTH = 32, /* bounds the recursion, whatever the heap's shape */
    MAX_TEXT_BYTES = 200,
};

struct printer {
    FILE *stream;
    size_t fields_left;
    unsigned depth;
};

static void print_word(struct printer *printer, struct decode_scheme scheme, uintptr_t word);

static void print_text(FILE *stream, const struct hrt_text *text) {
    fputc('"', stream);
    for (size_t index = 0; index < text->length && index < MAX_TEXT_BYTES; index++) {
        unsigned char byte = (unsigned char)text->bytes[index];
        bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        fprintf(stream, plain ? "%c" : "\\x%02x", byte);
    }
    fputs(text->length > MAX_TEXT_BYTES ? "\"..." : "\"", stream);
}

static void print_slot(struct printer *printer, const struct decode_field_record *field,
                       const char *slot) {
    if (field_is_traced(field)) {
        print_word(printer, hrt_schemes[field->scheme], slot_word(slot));
    } else if (field->slot == DECODE_SLOT_FLOAT) {
        fprintf(printer->stream, "%.15g", decode_double(slot_bits(slot)));
    } else {
        fprintf(printer->stream, "%" PRId64, slot_integer(field, slot));
    }
}

static void print_slots(struct printer *printer, const struct block *block, const char *separator) {
    size_t field_count = (size_t)(block->element - block->fields);
    for (size_t index = 0; index < field_count + block->length; index++) {
        bool is_field = index < field_count;
        const struct decode_field_record *field = is_field ? &block->fields[index] : block->element;
        if (!field_is_structural(block->type, field)) {
            continue;
        }
        fputs(separator, printer->stream);
        separator = ", ";
        if (printer->fields_left == 0 || printer->depth == MAX_DEPTH) {
            fputs("...", printer->stream);
            return;
        }
        printer->fields_left--;
        if (is_field && field->name.word != 0) {
            fprintf(printer->stream, "%s: ", (const char *)field->name.word);
        }
        print_slot(printer, field,
                   is_field ? block->object + field->offset
                            : block_element(block, index - field_count));
    }
}

static void print_block(struct printer *printer, const void *object) {
    struct block block = block_of(object);
    const struct hrt_type *type = block.type;
    if (type->kind == HRT_TEXT) {
        print_text(printer->stream, object);
        return;
    }
    fprintf(printer->stream, "%s{", type->name);
    bool prints_itself = type->kind == HRT_CUSTOM && type->ops->print;
    if (prints_itself) {
        type->ops->print(object, printer->stream);
    }
    printer->depth++;
    print_slots(printer, &block, prints_itself ? ", " : "");
    printer->depth--;
    fputc('}', printer->stream);
}

static void print_word(struct printer *printer, struct decode_scheme scheme, uintptr_t word) {
    struct decode_value value = decode_classify(decode_host_machine(), scheme, word);
    /* A tag is shown unless it is the only one that a value of this kind can have. */
    uint64_t peers = value.kind == DECODE_VALUE_IMMEDIATE
                         ? DECODE_EVERY_TAG(scheme.tag_bits) & ~scheme.pattern
                         : scheme.pattern;
    if (value.has_tag && __builtin_popcountll(peers) != 1) {
        fprintf(printer->stream, "#%" PRIu64 " ", value.tag);
    }
    if (value.kind == DECODE_VALUE_REF) {
        print_block(printer, (const void *)(uintptr_t)value.target.raw);
    } else if (value.kind == DECODE_VALUE_NULL) {
        fputs("null", printer->stream);
    } else if (value.kind == DECODE_VALUE_FLOAT) {
        fprintf(printer->stream, "%.15g", decode_double(word));
    } else {
        fprintf(printer->stream, "%" PRId64, value.integer);
    }
}

void hrt_print(struct hrt_value value, size_t limit, FILE *stream) {
    struct printer printer = {.stream = stream, .fields_left = limit};
    print_word(&printer, hrt_schemes[value.scheme.index], value.word);
}
