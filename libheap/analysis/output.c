#include "output.h"

#include <errno.h>

void output_drain(struct output *output) {
    if (output->failure == 0 &&
        fwrite(output->buffer, 1, output->used, output->stream) != output->used) {
        output->failure = errno != 0 ? errno : EIO;
    }
    output->used = 0;
}

/* Several times as fast as printf, which would take most of an export's time. */
static inline void put_digits(struct output *output, uint64_t number, unsigned base) {
    enum {
        MOST_DIGITS = 24
    };
    char digits[2 * MOST_DIGITS] = {0};
    char *first = digits + MOST_DIGITS;
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number != 0);
    /* A copy of a fixed size needs no call. */
    output_bytes(output, first, MOST_DIGITS);
    output->used -= (size_t)(first - digits);
}

void output_number(struct output *output, uint64_t number) {
    put_digits(output, number, 10);
}

void output_numbers(struct output *output, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        put_digits(output, numbers[i], 10);
        output_literal(output, ",");
    }
    output->used--;
}

void output_address(struct output *output, uint64_t address) {
    output_literal(output, "0x");
    put_digits(output, address, 16);
}

/* The length of the well-formed UTF-8 character of several bytes at `text`, or 0. */
static size_t multibyte_length(const uint8_t *text, size_t size) {
    static const uint32_t least_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > size) {
        return 0;
    }
    uint32_t code = text[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_by_length[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

/* What stands for an ASCII character that the format would misread, or NULL. */
static const char *replacement(enum output_dialect dialect, uint8_t character) {
    bool uses_backslashes = dialect == OUTPUT_JSON || dialect == OUTPUT_DOT;
    switch (character) {
    case '"':
        return uses_backslashes ? "\\\"" : dialect == OUTPUT_CSV ? "\"\"" : NULL;
    case '\\':
        return uses_backslashes ? "\\\\" : NULL;
    case '\n':
        return dialect == OUTPUT_CSV ? "\n" : dialect == OUTPUT_DOT ? "\\\\n" : "\\n";
    case ';':
        return dialect == OUTPUT_FOLDED ? "\\x3b" : NULL;
    case '&':
        return dialect == OUTPUT_DOT ? "&amp;" : NULL;
    default:
        return NULL;
    }
}

static void put_byte(struct output *output, enum output_dialect dialect, uint8_t byte) {
    const char *instead = replacement(dialect, byte);
    if (instead) {
        output_literal(output, instead);
    } else if (byte >= ' ' && byte < 0x7f) {
        output_bytes(output, &byte, 1);
    } else {
        if (dialect == OUTPUT_JSON) {
            output_literal(output, byte < 0x80 ? "\\u00" : "\\\\x");
        } else {
            output_literal(output, dialect == OUTPUT_DOT ? "\\\\x" : "\\x");
        }
        put_digits(output, byte / 16, 16);
        put_digits(output, byte % 16, 16);
    }
}

/* How many of the first bytes mean themselves in every dialect, up to a bufferful. */
static size_t plain_length(const uint8_t *text, size_t size) {
    static const bool is_plain[256] = {
        [' ' ... '!'] = true, ['#' ... '%'] = true, ['\'' ... ':'] = true,
        ['<' ... '['] = true, [']' ... '~'] = true,
    };
    size_t length = 0;
    while (length < size && length < OUTPUT_CAPACITY && is_plain[text[length]]) {
        length++;
    }
    return length;
}

void output_escaped(struct output *output, enum output_dialect dialect, const void *text,
                    size_t size) {
    const uint8_t *bytes = text;
    for (size_t at = 0; at < size;) {
        size_t length = (bytes[at] < 0x80 ? plain_length : multibyte_length)(bytes + at, size - at);
        if (length == 0) {
            put_byte(output, dialect, bytes[at++]);
        } else {
            output_bytes(output, bytes + at, length);
            at += length;
        }
    }
}

bool output_is_sound(const struct output *output, struct heap_error *error) {
    return output->failure == 0 ||
           heap_fail(error, HEAP_ERROR_SYSTEM, "cannot write the export: %s",
                     strerror(output->failure));
}

bool output_finish(struct output *output, struct heap_error *error) {
    output_drain(output);
    if (output->failure == 0 && fflush(output->stream) != 0) {
        output->failure = errno;
    }
    return output_is_sound(output, error);
}
