/* What the bits of a word or a header mean. Needs no target, and allocates nothing. */
#ifndef HEAP_EXPLAIN_H
#define HEAP_EXPLAIN_H

#include <decode/error.h>
#include <decode/slots.h>
#include <decode/value.h>

HEAP_API_BEGIN

enum {
    HEAP_SCHEME_NAME_SIZE = 48,
    HEAP_MEANING_SIZE = 160,
    HEAP_MAX_BIT_FIELDS = 10,
    HEAP_MAX_SLOT_RUNS = 66,
    HEAP_MAX_READINGS = 12,
};

/*
 * Reads `lowtaggedref<N>`, `dyntaggedref<N,PATTERN>` (either may name a type first), `ref`,
 * `tagref64`, `ocaml` or `cakeml`. The error gives the column of the mistake.
 */
bool heap_parse_scheme(const char *text, struct decode_scheme *scheme, struct heap_error *error);

/* Writes a name that heap_parse_scheme reads back, and returns `name`. */
const char *heap_scheme_name(struct decode_scheme scheme, char name[HEAP_SCHEME_NAME_SIZE]);

struct heap_bit_field {
    const char *name; /* static */
    unsigned high;
    unsigned low;
    uint64_t value;
    char meaning[HEAP_MEANING_SIZE];
};

/* The fields run from the top bit down, and cover the word. */
struct heap_explanation {
    uint64_t word;
    char summary[HEAP_MEANING_SIZE];
    struct heap_bit_field fields[HEAP_MAX_BIT_FIELDS];
    unsigned field_count;
};

/* Fails if the scheme or the word is too wide for the machine. A negative word may be 64-bit. */
bool heap_explain_word(struct decode_machine machine, struct decode_scheme scheme, uint64_t word,
                       struct heap_explanation *out, struct heap_error *error);

struct heap_slot_run {
    enum decode_slot_kind kind;
    uint64_t count;
};

struct heap_header_explanation {
    struct decode_machine machine;
    uint32_t tag;
    int color; /* -1 where the format has none */
    uint64_t wosize;
    struct heap_slot_run runs[HEAP_MAX_SLOT_RUNS];
    unsigned run_count;
    struct heap_explanation words[DECODE_MAX_HEADER_WORDS];
    unsigned word_count;
};

/*
 * Explains the header that starts `words`; any words after it are its payload. `format` is
 * prefix32, prefix64, pair32, pair64, ocaml or cakeml. Fails if it is none of those, if a word is
 * too wide, or if a word that the header calls for is missing.
 */
bool heap_explain_header(const char *format, const uint64_t *words, size_t count,
                         struct heap_header_explanation *out, struct heap_error *error);

struct heap_reading {
    const char *kind;    /* "integer", "pointer", "header", "double", "text" or "poison" */
    unsigned likelihood; /* from 1 to 100: a rank, not a probability */
    char meaning[HEAP_MEANING_SIZE];
};

struct heap_readings {
    uint64_t word;
    struct heap_reading items[HEAP_MAX_READINGS];
    unsigned count;
};

/* Every reading that fits a word of unknown type, likeliest first. Fails if it is too wide. */
bool heap_guess_word(struct decode_machine machine, uint64_t word, struct heap_readings *out,
                     struct heap_error *error);

HEAP_API_END

#endif
