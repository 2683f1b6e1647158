/* Guesses at a word whose type nobody knows. */
#include "fields.h"

#include <decode/descriptor.h>
#include <decode/ocaml.h>
#include <support/cleanup.h>
#include <support/text.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum likelihood {
    POSSIBLE = 10,
    DOUBTFUL = 30,
    PLAUSIBLE = 50,
    LIKELY = 70,
    VERY_LIKELY = 80,
    ALMOST_CERTAIN = 90,
    CERTAIN = 100,
};

enum {
    SMALL_INTEGER = 1 << 16, /* also the lowest address that Linux maps */
    PLAUSIBLE_WOSIZE = 1 << 20,
    PLAUSIBLE_TYPES = 4096,
};

/* Keeps the list in order; among equals the earlier reading stays ahead. */
__attribute__((format(printf, 4, 5))) static void
add(struct heap_readings *out, const char *kind, unsigned likelihood, const char *format, ...) {
    assert(out->count < HEAP_MAX_READINGS);
    struct heap_reading *place = &out->items[out->count++];
    for (; place > out->items && place[-1].likelihood < likelihood; place--) {
        place[0] = place[-1];
    }
    place->kind = kind;
    place->likelihood = likelihood;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place->meaning, sizeof place->meaning, format, arguments);
    va_end(arguments);
}

static void guess_poison(uint64_t word, struct heap_readings *out) {
    static const struct {
        uint32_t pattern;
        const char *source;
    } fills[] = {
        {DECODE_FREED_BYTE * 0x01010101U, "memory that libhrt freed"},
        {0xdeadbeef, "a common marker of freed or unset memory"},
        {0xbaadf00d, "a common marker of unset memory"},
        {0xfeeefeee, "memory that Windows' HeapFree freed"},
        {0xcccccccc, "an unset stack slot under MSVC, or int3 padding between functions"},
        {0xcdcdcdcd, "unset memory from a debugging malloc"},
        {0xdddddddd, "memory that a debugging malloc freed"},
        {0xbebebebe, "unset memory from AddressSanitizer's malloc"},
        {0xa5a5a5a5, "unset memory from jemalloc"},
        {0x5a5a5a5a, "memory that jemalloc freed"},
        {0x6b6b6b6b, "memory that Linux's slab allocator freed"},
        {0xaaaaaaaa, "an unset variable under clang's -ftrivial-auto-var-init=pattern"},
        {0xfefefefe, "an unset variable under gcc's -ftrivial-auto-var-init=pattern"},
    };
    for (size_t index = 0; index < COUNT_OF(fills); index++) {
        uint64_t pattern = fills[index].pattern;
        if (word == pattern || word == (pattern << 32 | pattern)) {
            add(out, "poison", CERTAIN, "%s", fills[index].source);
        }
    }
    if ((word & UINT64_C(0xff00ffffff00ffff)) == UINT64_C(0xd700d7d7d700d6d7)) {
        add(out, "poison", CERTAIN, "freed or unset memory in OCaml's debug runtime");
    }
}

static void guess_integer(struct decode_machine machine, uint64_t word, struct heap_readings *out) {
    int64_t value = decode_signed(machine, word);
    unsigned likelihood = POSSIBLE;
    if (value > -SMALL_INTEGER && value < SMALL_INTEGER) {
        likelihood = LIKELY;
    } else if (value >= INT32_MIN && value <= UINT32_MAX) {
        likelihood = PLAUSIBLE;
    }
    if (value < 0) {
        add(out, "integer", likelihood, "%" PRId64 ", or %" PRIu64 " unsigned", value, word);
    } else {
        add(out, "integer", likelihood, "%" PRId64, value);
    }
    if (decode_ocaml_is_int(word)) {
        add(out, "integer", likelihood, "%" PRId64 ", tagged with a low 1 as in OCaml",
            decode_ocaml_int((uint64_t)value));
    }
    if (decode_tagref64_is_int(word) && likelihood == POSSIBLE) {
        add(out, "integer", LIKELY, "%" PRId64 ", boxed in a NaN as in tagref64",
            decode_tagref64_int(word));
    }
}

static void guess_pointer(struct decode_machine machine, uint64_t word, struct heap_readings *out) {
    uint64_t low_bits = word % machine.word_size;
    /* Where Linux puts executables, libraries, mappings and stacks. */
    bool usual = word >> (machine.word_size == 8 ? 46 : 27) != 0;
    if (word == 0) {
        add(out, "pointer", LIKELY, "null");
    } else if (word >= SMALL_INTEGER && word >> 48 == 0 && low_bits == 0) {
        add(out, "pointer", usual ? VERY_LIKELY : PLAUSIBLE, "to 0x%" PRIx64, word);
    } else if (word >= SMALL_INTEGER && word >> 48 == 0) {
        add(out, "pointer", usual ? LIKELY : DOUBTFUL,
            "to 0x%" PRIx64 " with the tag %" PRIu64 ", or to bytes or code", word - low_bits,
            low_bits);
    } else if (decode_tagref64_is_ref(word) && word >> 32 != UINT32_MAX) {
        add(out, "pointer", LIKELY, "to 0x%" PRIx64 " with the tag %u, boxed as in tagref64",
            decode_tagref64_target(word).raw, decode_tagref64_tag(word));
    }
}

/* Takes only headers that an encoder could have written: no pfbits past the last slot. */
static void guess_codec(struct decode_machine machine, enum decode_codec codec, uint64_t word,
                        struct heap_readings *out) {
    const char *name = codec == DECODE_CODEC_PAIR ? "pair" : "prefix";
    uint32_t type = decode_tag_type(decode_header_tag(word));
    bool has_pfbits = decode_has_inline_pfbits(machine, codec, word);
    uint64_t wosize = (has_pfbits ? (uint32_t)word : word) >> decode_size_shift(machine, codec);
    bool stray_pfbits = has_pfbits && wosize < 16 && word >> 32 << (33 + 2 * wosize) != 0;
    if (type == 0 || type >= PLAUSIBLE_TYPES || decode_is_forwarded(word) || stray_pfbits ||
        wosize == 0 || wosize >= PLAUSIBLE_WOSIZE ||
        decode_has_extension_word(machine, codec, word)) {
        return;
    }
    add(out, "header", has_pfbits && word >> 48 != 0 ? VERY_LIKELY : DOUBTFUL,
        "%s%d: type %" PRIu32 ", %" PRIu64 " payload word%s", name, machine.word_size * 8, type,
        wosize, text_plural(wosize));
}

static void guess_header(struct decode_machine machine, uint64_t word, struct heap_readings *out) {
    uint64_t wosize = decode_ocaml_wosize(word);
    unsigned tag = decode_ocaml_tag(word);
    if (wosize > 0 && wosize < PLAUSIBLE_WOSIZE) {
        bool usual = wosize < 64 && (tag == 0 || tag >= DECODE_OCAML_CLOSURE);
        add(out, "header", usual ? VERY_LIKELY : DOUBTFUL,
            "ocaml: tag %u, color %u, %" PRIu64 " word%s", tag, decode_ocaml_color(word), wosize,
            text_plural(wosize));
    }
    guess_codec(machine, DECODE_CODEC_PREFIX, word, out);
    guess_codec(machine, DECODE_CODEC_PAIR, word, out);
    uint64_t length = decode_cakeml_length(word);
    if (decode_cakeml_is_header(word) && length > 0 && length < PLAUSIBLE_WOSIZE &&
        decode_cakeml_header_tag(word) < PLAUSIBLE_TYPES) {
        add(out, "header", PLAUSIBLE, "cakeml: tag %" PRIu32 ", %" PRIu64 " payload word%s",
            decode_cakeml_header_tag(word), length, text_plural(length));
    }
}

static void guess_double(uint64_t word, struct heap_readings *out) {
    double magnitude = __builtin_fabs(decode_double(word));
    bool is_round = (uint32_t)word == 0;
    unsigned likelihood = 0;
    if (magnitude > 1e-30 && magnitude < 1e30) {
        likelihood = is_round ? ALMOST_CERTAIN : VERY_LIKELY;
    } else if (__builtin_isnormal(magnitude)) {
        likelihood = POSSIBLE;
    } else if (word == 0) {
        likelihood = DOUBTFUL;
    } else if (word << 13 == 0 && word >> 52 != 0) { /* -0, an infinity or the default NaN */
        likelihood = VERY_LIKELY;
    }
    if (likelihood > 0) {
        add(out, "double", likelihood, "%s", text_of_real(decode_double(word)).text);
    }
}

/* Printable bytes in the order of memory, then padding: zeros, or OCaml's count in the last. */
static void guess_text(struct decode_machine machine, uint64_t word, struct heap_readings *out) {
    char bytes[sizeof word] = "";
    for (unsigned index = 0; index < machine.word_size; index++) {
        unsigned place = machine.big_endian ? machine.word_size - 1 - index : index;
        bytes[index] = (char)(word >> (8 * place));
    }
    int length = 0;
    while (length < machine.word_size &&
           ((bytes[length] >= ' ' && bytes[length] <= '~') || bytes[length] == '\n')) {
        length++;
    }
    int last = machine.word_size - 1;
    for (int index = length; index <= last; index++) {
        if (bytes[index] != 0 && (index != last || bytes[index] != last - length)) {
            return;
        }
    }
    if (length >= 2) {
        /* Six printable bytes can be an address, such as 0x555555554040. */
        unsigned likelihood = length > 6 ? ALMOST_CERTAIN : LIKELY;
        add(out, "text", length < 4 ? DOUBTFUL : likelihood, "\"%.*s\"", length, bytes);
    }
}

bool heap_guess_word(struct decode_machine machine, uint64_t word, struct heap_readings *out,
                     struct heap_error *error) {
    if (!explain_narrow(machine, &word, error)) {
        return false;
    }
    out->word = word;
    out->count = 0;
    guess_poison(word, out);
    guess_integer(machine, word, out);
    guess_text(machine, word, out);
    guess_pointer(machine, word, out);
    if (machine.word_size == 8) {
        guess_double(word, out);
    }
    guess_header(machine, word, out);
    return true;
}
