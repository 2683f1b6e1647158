/*
 * Typed tagged references. Each declaration makes a distinct one-word struct, so that giving one
 * where another is wanted, or making one from a pointer to the wrong type, fails to compile:
 *
 *     HRT_DYNTAGGEDREF(value, struct cell, 2, 0x5);
 *
 *     value list = value_ref(cell, 2);
 *     if (value_is_ref(list)) { struct cell *first = value_target(list); ... }
 *
 * Every form declares, for its NAME:
 *
 *     NAME_scheme             for HRT_TAGGED_FIELD and hrt_scheme_register
 *     NAME_ref(target, tag)   `target` may be NULL, and the tag must be that of a reference
 *     NAME_is_ref(word)       true of a null too
 *     NAME_is_null(word)
 *     NAME_target(word)       NULL for a null and for what is no reference
 *     NAME_tag(word)
 *
 * With n tag bits, the referent's type must be registered with an alignment of at least 2^n.
 */
#ifndef HRT_TAGGED_H
#define HRT_TAGGED_H

#include <decode/scheme.h>

#define HRT_ACCESSOR static inline __attribute__((always_inline, unused))

/* C only warns of a mismatched pointer, so a file that declares a reference makes that an error. */
#ifdef __cplusplus
#define HRT_STRICT_POINTERS
#else
#define HRT_STRICT_POINTERS _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declared names. */
#define HRT_REFERENCE_TYPE(name, referent, ...)                                                    \
    HRT_STRICT_POINTERS                                                                            \
    typedef struct {                                                                               \
        uintptr_t word;                                                                            \
    } name;                                                                                        \
    static const struct decode_scheme name##_scheme = __VA_ARGS__;                                 \
    HRT_ACCESSOR bool name##_is_ref(name value) {                                                  \
        return decode_is_ref(name##_scheme, value.word);                                           \
    }                                                                                              \
    HRT_ACCESSOR referent *name##_target(name value) {                                             \
        return (referent *)(uintptr_t)decode_target(name##_scheme, value.word).raw;                \
    }                                                                                              \
    HRT_ACCESSOR bool name##_is_null(name value) {                                                 \
        return name##_is_ref(value) && !name##_target(value);                                      \
    }                                                                                              \
    HRT_ACCESSOR unsigned name##_tag(name value) {                                                 \
        return decode_ref_tag(name##_scheme, value.word);                                          \
    }                                                                                              \
    HRT_ACCESSOR name name##_ref(const referent *target, unsigned tag) {                           \
        heap_addr address = heap_addr_of((uintptr_t)target);                                       \
        name value = {(uintptr_t)decode_make_ref(name##_scheme, address, tag)};                    \
        assert(name##_tag(value) == tag && name##_is_ref(value) &&                                 \
               name##_target(value) == target);                                                    \
        return value;                                                                              \
    }

#define HRT_CHECK_TAG_BITS(bits)                                                                   \
    static_assert((bits) >= 1 && (bits) <= DECODE_MAX_TAG_BITS, "a tag has from 1 to 6 bits")

#define HRT_LOWTAGGEDREF(name, referent, bits)                                                     \
    HRT_REFERENCE_TYPE(name, referent, DECODE_LOWTAGGEDREF(bits))                                  \
    HRT_CHECK_TAG_BITS(bits)

/* Also NAME_immediate(integer, tag), which drops the top `bits` bits, and NAME_integer(word). */
#define HRT_DYNTAGGEDREF(name, referent, bits, pattern)                                            \
    HRT_REFERENCE_TYPE(name, referent, DECODE_DYNTAGGEDREF(bits, pattern))                         \
    HRT_ACCESSOR name name##_immediate(intptr_t integer, unsigned tag) {                           \
        name value = {(uintptr_t)integer << (bits) | tag};                                         \
        assert(name##_tag(value) == tag && !name##_is_ref(value));                                 \
        return value;                                                                              \
    }                                                                                              \
    HRT_ACCESSOR intptr_t name##_integer(name value) {                                             \
        return (intptr_t)value.word >> (bits);                                                     \
    }                                                                                              \
    static_assert(((pattern) & ~DECODE_EVERY_TAG(bits)) == 0, "the pattern is too wide");          \
    HRT_CHECK_TAG_BITS(bits)

/* Also NAME_of_integer, NAME_of_double, NAME_is_integer, NAME_integer and NAME_double. */
#define HRT_TAGREF64(name, referent)                                                               \
    HRT_REFERENCE_TYPE(name, referent, DECODE_TAGREF64)                                            \
    HRT_ACCESSOR name name##_of_integer(int64_t integer) {                                         \
        name value = {decode_tagref64_of_int(integer)};                                            \
        return value;                                                                              \
    }                                                                                              \
    HRT_ACCESSOR name name##_of_double(double real) {                                              \
        name value = {decode_tagref64_of_double(real)};                                            \
        return value;                                                                              \
    }                                                                                              \
    HRT_ACCESSOR bool name##_is_integer(name value) {                                              \
        return decode_tagref64_is_int(value.word);                                                 \
    }                                                                                              \
    HRT_ACCESSOR int64_t name##_integer(name value) {                                              \
        return decode_tagref64_int(value.word);                                                    \
    }                                                                                              \
    HRT_ACCESSOR double name##_double(name value) {                                                \
        return decode_double(value.word);                                                          \
    }                                                                                              \
    static_assert(sizeof(uintptr_t) == 8, "tagref64 needs a 64-bit machine")
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
