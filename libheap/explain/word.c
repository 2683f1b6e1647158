/* The bit fields of a word under each tag scheme. */
#include "fields.h"

#include <support/text.h>

#include <inttypes.h>

static void summarise(struct decode_value value, struct heap_explanation *out) {
    if (value.kind == DECODE_VALUE_REF) {
        explain_summary(out, "reference to 0x%" PRIx64 ", tag %" PRIu64, value.target.raw,
                        value.tag);
    } else if (value.kind == DECODE_VALUE_NULL) {
        explain_summary(out, "null reference, tag %" PRIu64, value.tag);
    } else if (value.kind == DECODE_VALUE_FLOAT) {
        explain_summary(out, "double %s", text_of_real(decode_double(out->word)).text);
    } else if (value.has_tag) {
        explain_summary(out, "immediate %" PRId64 ", tag %" PRIu64, value.integer, value.tag);
    } else {
        explain_summary(out, "immediate %" PRId64, value.integer);
    }
}

static void explain_low_tagged(unsigned top, struct decode_scheme scheme, struct decode_value value,
                               struct heap_explanation *out) {
    if (value.kind == DECODE_VALUE_IMMEDIATE) {
        explain_field(out, "value", top, scheme.tag_bits, "%" PRId64, value.integer);
    } else if (value.kind == DECODE_VALUE_NULL) {
        explain_field(out, "address", top, scheme.tag_bits, "null");
    } else {
        explain_field(out, "address", top, scheme.tag_bits, "0x%" PRIx64, value.target.raw);
    }
    if (scheme.kind == DECODE_SCHEME_DYNTAGGED) {
        explain_field(out, "tag", scheme.tag_bits - 1U, 0, "tag %" PRIu64 " marks %s", value.tag,
                      value.kind == DECODE_VALUE_IMMEDIATE ? "an immediate" : "a reference");
    } else if (scheme.tag_bits > 0) {
        explain_field(out, "tag", scheme.tag_bits - 1U, 0, "every tag is a reference");
    }
}

static void explain_tagref64(struct decode_value value, struct heap_explanation *out) {
    const char *sign = out->word >> 63 ? "negative" : "not negative";
    if (value.kind == DECODE_VALUE_FLOAT) {
        explain_field(out, "sign", 63, 63, "%s", sign);
        explain_field(out, "exponent", 62, 52, "biased by 1023");
        explain_field(out, "fraction", 51, 0, "of the double %s",
                      text_of_real(decode_double(out->word)).text);
    } else if (value.kind == DECODE_VALUE_IMMEDIATE) {
        explain_field(out, "sign", 63, 63, "bit 51 of the value: %s", sign);
        explain_field(out, "exponent", 62, 52, "all ones: a NaN");
        explain_field(out, "value", 51, 1, "bits 50-0 of %" PRId64, value.integer);
        explain_field(out, "kind", 0, 0, "1: an integer");
    } else {
        explain_field(out, "top", 63, 63, "bit 47 of the address");
        explain_field(out, "exponent", 62, 52, "all ones: a NaN");
        explain_field(out, "tag", 51, 47, "bits 5-1 of the tag %" PRIu64, value.tag);
        explain_field(out, "address", 46, 3, "bits 46-3 of 0x%" PRIx64, value.target.raw);
        explain_field(out, "tag0", 2, 2, "bit 0 of the tag");
        explain_field(out, "kind", 1, 0, "10: a reference");
    }
}

static void explain_cakeml(struct decode_value value, struct heap_explanation *out) {
    if (value.kind == DECODE_VALUE_REF) {
        static const char elsewhere[] = "all ones: see the header";
        bool long_block = decode_cakeml_pointer_length(out->word) == DECODE_CAKEML_SEE_HEADER;
        explain_summary(out, "pointer to the heap's base + 0x%" PRIx64, value.target.raw);
        explain_field(out, "offset", 63, 9, "bytes from the heap's base");
        explain_field(out, "tag", 8, 5, "%s",
                      value.tag == DECODE_CAKEML_SEE_HEADER ? elsewhere : "of the constructor");
        explain_field(out, "length", 4, 1, "%s", long_block ? elsewhere : "fields");
        explain_field(out, "kind", 0, 0, "1: a pointer");
    } else if (value.kind == DECODE_VALUE_INVALID) {
        explain_summary(out, "no CakeML value");
        explain_field(out, "rest", 63, 4, "has no meaning");
        explain_field(out, "kind", 3, 0, "a value ends in 1, 00 or 0010");
    } else if (value.has_tag) {
        explain_summary(out, "nullary constructor %" PRIu64, value.tag);
        explain_field(out, "tag", 63, 4, "of the constructor");
        explain_field(out, "kind", 3, 0, "0010: a nullary constructor");
    } else {
        explain_field(out, "value", 63, 2, "%" PRId64, value.integer);
        explain_field(out, "kind", 1, 0, "00: a small integer");
    }
}

bool heap_explain_word(struct decode_machine machine, struct decode_scheme scheme, uint64_t word,
                       struct heap_explanation *out, struct heap_error *error) {
    bool is_cakeml = scheme.kind == DECODE_SCHEME_CAKEML;
    if (is_cakeml ? machine.word_size != 8 : !decode_scheme_is_valid(machine, scheme)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "the scheme does not apply to %d-bit words",
                         machine.word_size * 8);
    }
    if (!explain_narrow(machine, &word, error)) {
        return false;
    }
    struct decode_value value = decode_classify(machine, scheme, word);
    *out = (struct heap_explanation){.word = word};
    summarise(value, out);
    if (is_cakeml) {
        explain_cakeml(value, out);
    } else if (scheme.kind == DECODE_SCHEME_TAGREF64) {
        explain_tagref64(value, out);
    } else {
        explain_low_tagged(machine.word_size * 8U - 1, scheme, value, out);
    }
    return true;
}
