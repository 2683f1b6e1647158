#include <decode/layout.h>

/* One way to describe a layout. */
struct description {
    enum decode_pfcode code;
    unsigned width; /* of the field that holds the pfbits: 0 for none, 32 or 64 */
    uint64_t field; /* its contents, from bit 63 down */
};

/* Each codec's ways of reading pfbits, the quickest to trace first. */
static const enum decode_pfcode prefix_codes[] = {DECODE_PF_ALL_RAW, DECODE_PF_ALL_TAGGED,
                                                  DECODE_PF_RAW_POINTER, DECODE_PF_RAW_FLOAT,
                                                  DECODE_PF_PREFIX};
static const enum decode_pfcode pair_codes[] = {DECODE_PF_ALL_RAW, DECODE_PF_TAGGED_RAW,
                                                DECODE_PF_RAW_FLOAT, DECODE_PF_PAIRS};
static const enum decode_pfcode custom_codes[] = {DECODE_PF_ALL_RAW, DECODE_PF_CUSTOM};

struct encoder {
    struct decode_machine machine;
    enum decode_codec codec;
    const struct decode_layout *layout;
};

static bool has_pfbits(enum decode_pfcode code) {
    return code != DECODE_PF_ALL_RAW && code != DECODE_PF_ALL_TAGGED;
}

static enum decode_slot_kind merge_traced(enum decode_slot_kind kind) {
    return decode_slot_is_traced(kind) ? DECODE_SLOT_TAGGED : kind;
}

/* The kind by which the header knows slot `index`, and in `*copies` how many of them it takes. */
static enum decode_slot_kind described_kind(const struct encoder *encoder, size_t index,
                                            unsigned *copies) {
    enum decode_slot_kind kind = merge_traced(encoder->layout->kinds[index]);
    bool nameless = decode_tag_is_custom(encoder->layout->tag)
                        ? kind != DECODE_SLOT_TAGGED
                        : kind == DECODE_SLOT_INT64 && encoder->codec == DECODE_CODEC_PREFIX;
    *copies = nameless ? decode_slot_words(encoder->machine, kind) : 1;
    return nameless ? DECODE_SLOT_RAW : kind;
}

/* Inverts decode_pfbits_kind by trying each symbol, so that the codes are written down once. */
static bool find_symbol(enum decode_pfcode code, enum decode_slot_kind kind, uint64_t *symbol,
                        unsigned *length) {
    for (uint64_t candidate = 0; candidate < 4; candidate++) {
        *symbol = candidate << 62;
        if (merge_traced(decode_pfbits_kind(code, *symbol, length)) == kind) {
            return true;
        }
    }
    return false;
}

struct pfbit_writer {
    struct description *description;
    unsigned used;
    bool full;
    enum decode_slot_kind last;
};

/* Once the field is full, only more of the last kind can follow. */
static bool append_slot(struct pfbit_writer *writer, enum decode_slot_kind kind) {
    struct description *description = writer->description;
    uint64_t symbol;
    unsigned length;
    if (!find_symbol(description->code, kind, &symbol, &length)) {
        return false;
    }
    if (!writer->full && writer->used < description->width) {
        /* Half of a two-bit symbol is written too: a 0 there would read as one more raw slot. */
        description->field |= (symbol >> writer->used) & decode_first_words(description->width);
    }
    writer->full = writer->full || writer->used + length > description->width;
    if (writer->full) {
        return kind == writer->last;
    }
    writer->used += length;
    writer->last = kind;
    return true;
}

static bool describe(const struct encoder *encoder, struct description *description) {
    const struct decode_layout *layout = encoder->layout;
    struct pfbit_writer writer = {.description = description};
    if (encoder->codec == DECODE_CODEC_PREFIX && description->width > 0) {
        bool nofp =
            description->code == DECODE_PF_RAW_POINTER || description->code == DECODE_PF_CUSTOM;
        description->field = (uint64_t)nofp << 63;
        writer.used = 1;
    }
    for (size_t index = 0; index < layout->count; index++) {
        unsigned copies;
        enum decode_slot_kind kind = described_kind(encoder, index, &copies);
        if (layout->variable_length && index + 1 == layout->count) {
            copies = description->width + 1;
        }
        for (unsigned copy = 0; copy < copies; copy++) {
            if (!append_slot(&writer, kind)) {
                return false;
            }
        }
    }
    return true;
}

static uint64_t flags_of(const struct encoder *encoder, enum decode_pfcode code, bool is_inline,
                         bool has_custom_word, bool has_extension_word) {
    if (encoder->codec == DECODE_CODEC_PREFIX) {
        bool noptr = code == DECODE_PF_ALL_RAW || code == DECODE_PF_RAW_FLOAT;
        return (noptr ? DECODE_PREFIX_NOPTR : 0U) | (has_custom_word ? DECODE_PREFIX_CUST : 0U) |
               (has_extension_word ? DECODE_PREFIX_EXT : 0U) |
               (is_inline ? DECODE_PREFIX64_INLINE : 0U);
    }
    uint64_t mode = code == DECODE_PF_CUSTOM ? DECODE_PF_TAGGED_RAW : code;
    uint64_t flags = mode << DECODE_PAIR_MODE_SHIFT;
    if (encoder->machine.word_size == 8) {
        flags |= (has_custom_word ? DECODE_PAIR64_CUST : 0U) |
                 (has_extension_word ? DECODE_PAIR64_EXT : 0U);
    }
    return flags;
}

static struct decode_encoded assemble(const struct encoder *encoder, struct description description,
                                      uint64_t wosize) {
    unsigned word_bits = encoder->machine.word_size * 8U;
    unsigned size_shift = decode_size_shift(encoder->machine, encoder->codec);
    bool has_custom_word = description.width == word_bits;
    bool is_inline = description.width > 0 && !has_custom_word;
    bool size_is_narrow = is_inline || word_bits == 32;
    bool zero_is_reserved = encoder->codec == DECODE_CODEC_PAIR && word_bits == 32;
    bool size_overflows =
        size_is_narrow && (encoder->layout->variable_length || wosize >> (32 - size_shift) != 0 ||
                           (wosize == 0 && zero_is_reserved));
    bool has_extension_word =
        size_overflows || encoder->layout->header_words > 1U + has_custom_word;

    struct decode_encoded encoded = {.wosize = wosize, .count = 1};
    encoded.words[0] =
        encoder->layout->tag | (is_inline ? description.field : 0) |
        flags_of(encoder, description.code, is_inline, has_custom_word, has_extension_word);
    if (has_extension_word) {
        encoded.words[encoded.count++] = wosize;
    } else {
        encoded.words[0] |= wosize << size_shift;
    }
    if (has_custom_word) {
        encoded.words[encoded.count++] = description.field >> (64 - word_bits);
    }
    return encoded;
}

static bool try_each_code(const struct encoder *encoder, uint64_t wosize,
                          struct decode_encoded *encoded) {
    const enum decode_pfcode *codes = prefix_codes;
    size_t count = sizeof prefix_codes / sizeof *codes;
    if (decode_tag_is_custom(encoder->layout->tag)) {
        codes = custom_codes;
        count = sizeof custom_codes / sizeof *codes;
    } else if (encoder->codec == DECODE_CODEC_PAIR) {
        codes = pair_codes;
        count = sizeof pair_codes / sizeof *codes;
    }
    unsigned wanted = encoder->layout->header_words;
    for (unsigned width = 32; width <= encoder->machine.word_size * 8U; width *= 2) {
        for (size_t index = 0; index < count; index++) {
            struct description description = {codes[index], has_pfbits(codes[index]) ? width : 0,
                                              0};
            if (!describe(encoder, &description)) {
                continue;
            }
            *encoded = assemble(encoder, description, wosize);
            if (wanted == 0 || encoded->count == wanted) {
                return true;
            }
        }
    }
    return false;
}

bool decode_encode(struct decode_machine machine, enum decode_codec codec,
                   const struct decode_layout *layout, struct decode_encoded *encoded) {
    if (layout->tag > DECODE_TAG_MASK || (layout->variable_length && layout->count == 0)) {
        return false;
    }
    uint64_t wosize = 0;
    for (size_t index = 0; index < layout->count - layout->variable_length; index++) {
        wosize += decode_slot_words(machine, layout->kinds[index]);
    }
    struct encoder encoder = {machine, codec, layout};
    return wosize <= decode_max_wosize(machine) && try_each_code(&encoder, wosize, encoded);
}
