/* OCaml's words and block headers. A value points at field 0; the header is the word before. */
#ifndef DECODE_OCAML_H
#define DECODE_OCAML_H

#include <stdbool.h>
#include <stdint.h>

enum decode_ocaml_tag {
    DECODE_OCAML_FORCING = 244,      /* from OCaml 5 */
    DECODE_OCAML_CONTINUATION = 245, /* from OCaml 5 */
    DECODE_OCAML_LAZY = 246,
    DECODE_OCAML_CLOSURE = 247,
    DECODE_OCAML_OBJECT = 248,
    DECODE_OCAML_INFIX = 249,
    DECODE_OCAML_FORWARD = 250,
    DECODE_OCAML_ABSTRACT = 251, /* this tag and those above it are not scanned */
    DECODE_OCAML_STRING = 252,
    DECODE_OCAML_DOUBLE = 253,
    DECODE_OCAML_DOUBLE_ARRAY = 254,
    DECODE_OCAML_CUSTOM = 255,
};

static inline bool decode_ocaml_is_int(uint64_t word) {
    return (word & 1) != 0;
}

static inline int64_t decode_ocaml_int(uint64_t word) {
    return (int64_t)word >> 1;
}

static inline unsigned decode_ocaml_tag(uint64_t header) {
    return header & 0xff;
}

/* From 0 to 3. OCaml 5 rotates the meanings of the first three. */
static inline unsigned decode_ocaml_color(uint64_t header) {
    return (header >> 8) & 3;
}

static inline uint64_t decode_ocaml_wosize(uint64_t header) {
    return header >> 10;
}

static inline bool decode_ocaml_is_scanned(unsigned tag) {
    return tag < DECODE_OCAML_ABSTRACT;
}

/* `info` is a closure's field 1. The arity is negative for a function of a tuple. */
static inline int decode_ocaml_closure_arity(uint64_t info) {
    return (int)((int64_t)info >> 56);
}

/* The index of the first field of the closure's environment. */
static inline uint64_t decode_ocaml_closure_environment(uint64_t info) {
    return info << 8 >> 9;
}

#endif
