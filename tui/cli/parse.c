#include "parse.h"

#include <support/cleanup.h>

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    NUMBER_SIZE = 96
};

/* The no-break, narrow and zero-width spaces and the byte order mark count as blanks. */
static const char *const blanks[] = {" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\u200b", "\ufeff"};
static const char *const quotes[] = {"\"", "'", "`", "\u2018", "\u2019", "\u201c", "\u201d"};

static size_t leading(struct text_slice text, const char *const *marks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(marks[i]);
        if (length <= text.length && memcmp(text.start, marks[i], length) == 0) {
            return length;
        }
    }
    return 0;
}

static size_t trailing(struct text_slice text, const char *const *marks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(marks[i]);
        if (length <= text.length &&
            memcmp(text.start + text.length - length, marks[i], length) == 0) {
            return length;
        }
    }
    return 0;
}

static struct text_slice skip(struct text_slice text, size_t length) {
    return (struct text_slice){text.start + length, text.length - length};
}

static struct text_slice without_blanks(struct text_slice text) {
    for (size_t length; (length = leading(text, blanks, COUNT_OF(blanks))) > 0;) {
        text = skip(text, length);
    }
    for (size_t length; (length = trailing(text, blanks, COUNT_OF(blanks))) > 0;) {
        text.length -= length;
    }
    return text;
}

struct text_slice parse_trim(const char *text) {
    struct text_slice trimmed = without_blanks((struct text_slice){text, strlen(text)});
    /* Only in pairs: a prime may end an OCaml name. */
    size_t opening = leading(trimmed, quotes, COUNT_OF(quotes));
    size_t closing = trailing(skip(trimmed, opening), quotes, COUNT_OF(quotes));
    if (opening > 0 && closing > 0) {
        trimmed = skip(trimmed, opening);
        trimmed.length -= closing;
    }
    return without_blanks(trimmed);
}

/* Whether exactly three digits start `text`, as after a separator of thousands. */
static bool starts_with_group(struct text_slice text) {
    size_t digits = 0;
    while (digits < text.length && isdigit((unsigned char)text.start[digits])) {
        digits++;
    }
    return digits == 3;
}

/*
 * Copies a number without its separators, with any blank as a space and a typeset minus as ours.
 * "1,5" keeps its comma, and so is refused rather than read as 15.
 */
static bool copy_number(struct text_slice text, char out[static NUMBER_SIZE]) {
    static const char *const minus[] = {"\u2212"};
    size_t count = 0;
    while (text.length > 0 && count + 1 < NUMBER_SIZE) {
        size_t blank = leading(text, blanks, COUNT_OF(blanks));
        size_t sign = leading(text, minus, COUNT_OF(minus));
        char character = (char)(blank ? ' ' : sign ? '-' : text.start[0]);
        text = skip(text, blank + sign > 0 ? blank + sign : 1);
        bool follows_digit = count > 0 && isxdigit((unsigned char)out[count - 1]);
        if (!follows_digit ||
            !(character == '_' || (character == ',' && starts_with_group(text)))) {
            out[count++] = character;
        }
    }
    out[count] = '\0';
    return text.length == 0;
}

/* From "$1 = (T *) 0x10 <name>" or "0x10:" to "0x10". */
static struct text_slice without_gdb_dressing(struct text_slice text) {
    const char *equals = memchr(text.start, '=', text.length);
    if (equals && text.start[0] == '$') {
        text = without_blanks(skip(text, (size_t)(equals + 1 - text.start)));
    }
    const char *symbol = memchr(text.start, '<', text.length);
    if (symbol) {
        text.length = (size_t)(symbol - text.start);
    }
    const char *cast_end = memrchr(text.start, ')', text.length);
    if (cast_end && text.start[0] == '(') {
        text = skip(text, (size_t)(cast_end + 1 - text.start));
    }
    text = without_blanks(text);
    if (text.length > 0 && strchr(":,;", text.start[text.length - 1])) {
        text.length--;
    }
    return text;
}

static bool read_unsigned(const char *digits, int base, uint64_t *out) {
    const char *allowed = base == 16 ? "0123456789abcdefABCDEF" : base == 10 ? "0123456789" : "01";
    if (digits[0] == '\0' || digits[strspn(digits, allowed)] != '\0') {
        errno = EINVAL;
        return false;
    }
    errno = 0;
    *out = strtoull(digits, NULL, base);
    return errno == 0;
}

bool parse_word(const char *text, uint64_t *word, struct heap_error *error) {
    char number[NUMBER_SIZE];
    errno = EINVAL;
    if (copy_number(without_gdb_dressing(parse_trim(text)), number)) {
        bool is_negative = number[0] == '-';
        const char *digits = number + (is_negative || number[0] == '+');
        int base = strncasecmp(digits, "0x", 2) == 0   ? 16
                   : strncasecmp(digits, "0b", 2) == 0 ? 2
                                                       : 10;
        if (read_unsigned(digits + (base == 10 ? 0 : 2), base, word)) {
            errno = ERANGE;
            if (!is_negative || *word <= UINT64_C(1) << 63) {
                *word = is_negative ? -*word : *word;
                return true;
            }
        }
    }
    if (errno == ERANGE) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "\"%s\" does not fit in 64 bits", text);
    }
    return heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "\"%s\" is not a word: write it in decimal, or in hex after 0x", text);
}

bool parse_count(const char *text, uint64_t *count, struct heap_error *error) {
    char number[NUMBER_SIZE];
    if (!copy_number(parse_trim(text), number) || !read_unsigned(number, 10, count)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "\"%s\" is not a whole number below 2^64",
                         text);
    }
    return true;
}

/* The power of two that a unit stands for, or -1. */
static int unit_shift(const char *unit) {
    static const char prefixes[] = "kmgtp";
    const char *prefix = unit[0] ? strchr(prefixes, tolower((unsigned char)unit[0])) : NULL;
    const char *rest = prefix ? unit + 1 : unit;
    bool is_known = rest[0] == '\0' || strcasecmp(rest, "b") == 0 ||
                    (prefix ? strcasecmp(rest, "ib") == 0 || strcasecmp(rest, "i") == 0
                            : strcasecmp(rest, "bytes") == 0);
    if (!is_known) {
        return -1;
    }
    return prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
}

bool parse_size(const char *text, uint64_t *bytes, struct heap_error *error) {
    char number[NUMBER_SIZE];
    if (copy_number(parse_trim(text), number)) {
        char *unit;
        long double amount = strtold(number, &unit);
        bool is_decimal = unit > number && unit == number + strspn(number, "0123456789.");
        int shift = unit_shift(unit + strspn(unit, " "));
        amount = ldexpl(amount, shift);
        if (is_decimal && shift >= 0 && amount < 0x1p64L &&
            (shift > 0 || amount == floorl(amount))) {
            *bytes = (uint64_t)amount;
            return true;
        }
    }
    return heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "\"%s\" is not a size: write it as 4096, 10M, 10MB or 1.5 GiB", text);
}
