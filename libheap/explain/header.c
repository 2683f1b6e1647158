/* The bit fields of a header in each format, and the slots that it describes. */
#include "fields.h"

#include <decode/ocaml.h>
#include <support/cleanup.h>
#include <support/text.h>

#include <inttypes.h>
#include <strings.h>

static const char *const pfcode_legends[] = {
    [DECODE_PF_ALL_RAW] = "unused: every slot is raw",
    [DECODE_PF_TAGGED_RAW] = "from the top: 0 tagged, 1 raw",
    [DECODE_PF_RAW_FLOAT] = "from the top: 0 raw, 1 float",
    [DECODE_PF_PAIRS] = "from the top: 00 tagged, 01 raw, 10 float, 11 int64",
    [DECODE_PF_ALL_TAGGED] = "unused: every slot is tagged",
    [DECODE_PF_RAW_POINTER] = "from the top: 0 raw, 1 pointer",
    [DECODE_PF_PREFIX] = "from the top: 0 raw, 10 float, 11 pointer",
    [DECODE_PF_CUSTOM] = "from the top: 1 if the collector visits the field",
};

static const char *const pair_modes[] = {
    "00: all raw, no pfbits",
    "01: tagged and raw words",
    "10: no pointers, some slots of double size",
    "11: tagged, raw, float and int64 slots",
};

static void add_slots(struct heap_header_explanation *out, enum decode_slot_kind kind,
                      uint64_t count) {
    if (out->run_count > 0 && out->runs[out->run_count - 1].kind == kind) {
        out->runs[out->run_count - 1].count += count;
    } else if (count > 0) {
        assert(out->run_count < HEAP_MAX_SLOT_RUNS);
        out->runs[out->run_count++] = (struct heap_slot_run){kind, count};
    }
}

/* Past the pfbits every slot is alike, so the rest is counted rather than walked. */
static void list_slots(struct decode_header header, struct heap_header_explanation *out) {
    struct decode_slots slot = decode_slots_of(header);
    for (unsigned index = 0; decode_slots_next(out->machine, &slot); index++) {
        if (index >= header.pfbit_count) {
            uint64_t words_left = header.wosize - slot.word;
            add_slots(out, slot.kind, words_left / slot.words);
            add_slots(out, DECODE_SLOT_RAW, words_left % slot.words);
            return;
        }
        add_slots(out, slot.kind, 1);
    }
}

static void explain_size(struct heap_explanation *word, unsigned high, unsigned low,
                         uint64_t wosize) {
    explain_field(word, "wosize", high, low, "%" PRIu64 " payload word%s", wosize,
                  text_plural(wosize));
}

static void explain_flag(struct heap_explanation *word, const char *name, unsigned flag,
                         const char *if_set, const char *if_clear) {
    unsigned bit = (unsigned)__builtin_ctz(flag);
    explain_field(word, name, bit, bit, "%s", word->word & flag ? if_set : if_clear);
}

static void explain_pfbits(struct heap_explanation *word, enum decode_codec codec, unsigned high,
                           unsigned low, const char *legend) {
    if (codec == DECODE_CODEC_PREFIX) {
        explain_field(word, "nofp", high, high, "%s",
                      word->word >> high & 1 ? "no floats" : "may hold floats");
        high--;
    }
    /* Binary, as that is how they are read, and only as far as the last 1. */
    char digits[64 + 1] = "0";
    uint64_t bits = word->word >> low << low << (63 - high);
    for (unsigned count = 0; bits != 0; bits <<= 1) {
        digits[count++] = bits >> 63 ? '1' : '0';
    }
    bool ends_in_zeros = strlen(digits) < high - low + 1;
    explain_field(word, "pfbits", high, low, "%s%s %s", digits, ends_in_zeros ? "0..." : "",
                  legend);
}

static void explain_flags(struct decode_machine machine, enum decode_codec codec,
                          struct heap_explanation *word) {
    static const char extended[] = "an extension word holds the size";
    static const char customised[] = "a custom word holds pfbits";
    if (codec == DECODE_CODEC_PREFIX) {
        if (machine.word_size == 8) {
            explain_flag(word, "inl", DECODE_PREFIX64_INLINE, "the top half holds pfbits",
                         "no pfbits in this word");
        }
        explain_flag(word, "ext", DECODE_PREFIX_EXT, extended, "no extension word");
        explain_flag(word, "cust", DECODE_PREFIX_CUST, customised, "no custom word");
        explain_flag(word, "noptr", DECODE_PREFIX_NOPTR, "no pointers", "may hold pointers");
        return;
    }
    if (machine.word_size == 8) {
        explain_flag(word, "cust", DECODE_PAIR64_CUST, customised, "no custom word");
        explain_flag(word, "ext", DECODE_PAIR64_EXT, extended, "no extension word");
    }
    explain_field(word, "mode", DECODE_PAIR_MODE_SHIFT + 1, DECODE_PAIR_MODE_SHIFT, "%s",
                  pair_modes[decode_pair_mode(word->word)]);
}

static void explain_color_and_tag(struct heap_explanation *word) {
    uint32_t tag = decode_header_tag(word->word);
    explain_field(word, "color", DECODE_COLOR_SHIFT + 1, DECODE_COLOR_SHIFT, "%s",
                  decode_is_forwarded(word->word) ? "in libhrt, forwarded" : "the collector's");
    explain_field(word, "tag", DECODE_COLOR_SHIFT - 1, 0, "%stype %" PRIu32,
                  decode_tag_is_custom(tag) ? "a custom block of " : "", decode_tag_type(tag));
}

static void explain_first_word(struct decode_machine machine, enum decode_codec codec,
                               struct decode_header header, struct heap_explanation *word) {
    unsigned top = machine.word_size * 8U - 1;
    unsigned size_shift = decode_size_shift(machine, codec);
    explain_summary(word, "header: tag %" PRIu32 ", color %u, %" PRIu64 " payload word%s",
                    header.tag, header.color, header.wosize, text_plural(header.wosize));
    if (decode_has_inline_pfbits(machine, codec, word->word)) {
        explain_pfbits(word, codec, top, 32,
                       decode_has_custom_word(machine, codec, word->word)
                           ? "unused: see the custom word"
                           : pfcode_legends[header.pfcode]);
        top = 31;
    }
    if (decode_has_extension_word(machine, codec, word->word)) {
        explain_field(word, "wosize", top, size_shift, "see the extension word");
    } else {
        explain_size(word, top, size_shift, header.wosize);
    }
    explain_flags(machine, codec, word);
    explain_color_and_tag(word);
}

/* On 64 bits the address of the copy has replaced the size and the pfbits. */
static bool explain_forwarded(uint64_t first, struct heap_header_explanation *out) {
    struct heap_explanation *word = &out->words[0];
    uint64_t copy = decode_forwarded_to(out->machine, &first).raw;
    out->tag = decode_header_tag(first);
    out->color = DECODE_COLOR_FORWARDED;
    explain_summary(word, "header of an object that has moved to 0x%" PRIx64, copy);
    explain_field(word, "copy", 63, DECODE_FORWARD_SHIFT, "0x%" PRIx64 ", divided by %d", copy,
                  DECODE_GRANULE);
    explain_color_and_tag(word);
    return true;
}

/* Puts the header's own words in `out` and, as they lie in memory, in `memory`. */
static bool gather_words(enum decode_codec codec, const uint64_t *words, size_t count,
                         uint8_t *memory, struct heap_header_explanation *out,
                         struct heap_error *error) {
    struct decode_machine machine = out->machine;
    for (unsigned index = 0; index < out->word_count; index++) {
        if (index == count) {
            bool extension =
                index == 1 && decode_has_extension_word(machine, codec, out->words[0].word);
            return heap_fail(error, HEAP_ERROR_ARGUMENT,
                             "the header 0x%" PRIx64 " calls for %s word: give %u words in all",
                             out->words[0].word, extension ? "an extension" : "a custom",
                             out->word_count);
        }
        uint64_t word = words[index];
        if (!explain_narrow(machine, &word, error)) {
            return false;
        }
        uint32_t half = (uint32_t)word;
        memcpy(memory + index * machine.word_size,
               machine.word_size == 4 ? (const void *)&half : &word, machine.word_size);
        out->words[index].word = word;
        out->word_count = decode_header_words(machine, codec, out->words[0].word);
    }
    return true;
}

static bool explain_codec(enum decode_codec codec, const uint64_t *words, size_t count,
                          struct heap_header_explanation *out, struct heap_error *error) {
    struct decode_machine machine = out->machine;
    if (machine.word_size == 8 && decode_is_forwarded(words[0])) {
        return explain_forwarded(words[0], out);
    }
    uint8_t memory[DECODE_MAX_HEADER_WORDS * sizeof(uint64_t)] = {0};
    if (!gather_words(codec, words, count, memory, out, error)) {
        return false;
    }
    struct decode_header header = decode_header_at(machine, codec, memory);
    out->tag = header.tag;
    out->color = header.color;
    out->wosize = header.wosize;
    list_slots(header, out);

    unsigned top = machine.word_size * 8U - 1;
    struct heap_explanation *word = out->words;
    explain_first_word(machine, codec, header, word);
    if (decode_has_extension_word(machine, codec, out->words[0].word)) {
        explain_summary(++word, "extension word");
        explain_size(word, top, 0, header.wosize);
    }
    if (decode_has_custom_word(machine, codec, out->words[0].word)) {
        explain_summary(++word, "custom word");
        explain_pfbits(word, codec, top, 0, pfcode_legends[header.pfcode]);
    }
    return true;
}

static bool explain_prefix(const uint64_t *words, size_t count, struct heap_header_explanation *out,
                           struct heap_error *error) {
    return explain_codec(DECODE_CODEC_PREFIX, words, count, out, error);
}

static bool explain_pair(const uint64_t *words, size_t count, struct heap_header_explanation *out,
                         struct heap_error *error) {
    return explain_codec(DECODE_CODEC_PAIR, words, count, out, error);
}

static const char *ocaml_tag_name(uint32_t tag) {
    static const char *const names[] = {
        "a lazy value being forced, in OCaml 5",
        "a continuation, in OCaml 5",
        "a lazy value",
        "a closure",
        "an object or an exception",
        "a function within a closure",
        "a forced lazy value",
        "abstract data",
        "a string",
        "a float",
        "a float array",
        "a custom block",
    };
    return tag < DECODE_OCAML_FORCING ? "a record, tuple, array or constructor"
                                      : names[tag - DECODE_OCAML_FORCING];
}

static void list_ocaml_slots(const uint64_t *words, size_t count,
                             struct heap_header_explanation *out) {
    enum {
        CLOSURE_INFO = 2, /* counting the header */
        UNARY_ENVIRONMENT = 2,
    };
    if (out->tag == DECODE_OCAML_CLOSURE) {
        uint64_t code = count > CLOSURE_INFO ? decode_ocaml_closure_environment(words[CLOSURE_INFO])
                                             : UNARY_ENVIRONMENT;
        code = code < out->wosize ? code : out->wosize;
        add_slots(out, DECODE_SLOT_RAW, code);
        add_slots(out, DECODE_SLOT_TAGGED, out->wosize - code);
    } else if (out->tag == DECODE_OCAML_DOUBLE || out->tag == DECODE_OCAML_DOUBLE_ARRAY) {
        add_slots(out, DECODE_SLOT_FLOAT, out->wosize);
    } else if (out->tag != DECODE_OCAML_INFIX) {
        add_slots(out, decode_ocaml_is_scanned(out->tag) ? DECODE_SLOT_TAGGED : DECODE_SLOT_RAW,
                  out->wosize);
    }
}

static bool explain_ocaml(const uint64_t *words, size_t count, struct heap_header_explanation *out,
                          struct heap_error *error) {
    static const char *const colors[] = {
        "white in OCaml 4; OCaml 5 rotates 0, 1 and 2",
        "gray in OCaml 4; OCaml 5 rotates 0, 1 and 2",
        "blue (free) in OCaml 4; OCaml 5 rotates 0, 1 and 2",
        "black in OCaml 4; not markable (static) in OCaml 5",
    };
    (void)error;
    struct heap_explanation *word = &out->words[0];
    out->tag = decode_ocaml_tag(words[0]);
    out->color = (int)decode_ocaml_color(words[0]);
    out->wosize = decode_ocaml_wosize(words[0]);
    list_ocaml_slots(words, count, out);
    explain_summary(word, "header of %s: tag %" PRIu32 ", color %d, %" PRIu64 " word%s",
                    ocaml_tag_name(out->tag), out->tag, out->color, out->wosize,
                    text_plural(out->wosize));
    if (out->tag == DECODE_OCAML_INFIX) {
        explain_field(word, "wosize", 63, 10, "words back to the enclosing closure");
    } else {
        explain_size(word, 63, 10, out->wosize);
    }
    explain_field(word, "color", 9, 8, "%s", colors[out->color]);
    explain_field(word, "tag", 7, 0, "%s%s", ocaml_tag_name(out->tag),
                  out->tag == DECODE_OCAML_CLOSURE ? "; field 1 says where its values start" : "");
    return true;
}

static bool explain_cakeml(const uint64_t *words, size_t count, struct heap_header_explanation *out,
                           struct heap_error *error) {
    (void)count;
    if (!decode_cakeml_is_header(words[0])) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "0x%" PRIx64 " is no CakeML header: its two low bits are not both set",
                         words[0]);
    }
    struct heap_explanation *word = &out->words[0];
    bool is_raw = decode_cakeml_is_pointer_free(words[0]);
    out->tag = decode_cakeml_header_tag(words[0]);
    out->color = -1;
    out->wosize = decode_cakeml_length(words[0]);
    add_slots(out, is_raw ? DECODE_SLOT_RAW : DECODE_SLOT_TAGGED, out->wosize);
    explain_summary(word, "header: tag %" PRIu32 ", %" PRIu64 " payload word%s", out->tag,
                    out->wosize, text_plural(out->wosize));
    explain_size(word, 63, 32, out->wosize);
    explain_field(word, "tag", 31, 4, "of the constructor, if the block is one");
    explain_field(word, "kind", 3, 2, "%s", is_raw ? "bit 2 is set: no pointers" : "holds values");
    explain_field(word, "mark", 1, 0, "11: a header");
    return true;
}

static const struct {
    const char *name;
    uint8_t word_size;
    bool (*explain)(const uint64_t *words, size_t count, struct heap_header_explanation *out,
                    struct heap_error *error);
} formats[] = {
    {"prefix32", 4, explain_prefix}, {"prefix64", 8, explain_prefix}, {"pair32", 4, explain_pair},
    {"pair64", 8, explain_pair},     {"ocaml", 8, explain_ocaml},     {"cakeml", 8, explain_cakeml},
};

bool heap_explain_header(const char *format, const uint64_t *words, size_t count,
                         struct heap_header_explanation *out, struct heap_error *error) {
    if (count == 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "a header needs at least one word");
    }
    for (size_t index = 0; index < COUNT_OF(formats); index++) {
        if (strcasecmp(format, formats[index].name) == 0) {
            *out = (struct heap_header_explanation){
                .machine = {formats[index].word_size, decode_host_machine().big_endian},
                .words = {{.word = words[0]}},
                .word_count = 1,
            };
            return formats[index].explain(words, count, out, error);
        }
    }
    return heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "no header format is called \"%.100s\": there are prefix32, prefix64, pair32, "
                     "pair64, ocaml and cakeml",
                     format);
}
