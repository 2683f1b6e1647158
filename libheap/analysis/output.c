#include "output.h"

#include <errno.h>

static void drain(struct output *output) {
    if (output->failure == 0 &&
        fwrite(output->buffer, 1, output->used, output->stream) != output->used) {
        output->failure = errno != 0 ? errno : EIO;
    }
    output->used = 0;
}

static inline void put(struct output *output, char character) {
    if (output->used == OUTPUT_CAPACITY) {
        drain(output);
    }
    output->buffer[output->used++] = character;
}

void output_literal(struct output *output, const char *text) {
    for (; *text != '\0'; text++) {
        put(output, *text);
    }
}

/* Several times as fast as printf, which would take most of an export's time. */
static inline void put_digits(struct output *output, uint64_t number, unsigned base,
                              size_t fewest) {
    char digits[20];
    size_t count = 0;
    for (; number != 0 || count < fewest; number /= base) {
        digits[count++] = "0123456789abcdef"[number % base];
    }
    while (count > 0) {
        put(output, digits[--count]);
    }
}

void output_number(struct output *output, uint64_t number) {
    put_digits(output, number, 10, 1);
}

void output_address(struct output *output, uint64_t address) {
    output_literal(output, "0x");
    put_digits(output, address, 16, 1);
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
        put(output, (char)byte);
    } else {
        if (dialect == OUTPUT_JSON) {
            output_literal(output, byte < 0x80 ? "\\u00" : "\\\\x");
        } else {
            output_literal(output, dialect == OUTPUT_DOT ? "\\\\x" : "\\x");
        }
        put_digits(output, byte, 16, 2);
    }
}

void output_escaped(struct output *output, enum output_dialect dialect, const void *text,
                    size_t size) {
    const uint8_t *bytes = text;
    for (size_t at = 0; at < size;) {
        size_t length = bytes[at] < 0x80 ? 0 : multibyte_length(bytes + at, size - at);
        if (length == 0) {
            put_byte(output, dialect, bytes[at++]);
        }
        for (; length > 0; length--) {
            put(output, (char)bytes[at++]);
        }
    }
}

bool output_is_sound(const struct output *output, struct heap_error *error) {
    return output->failure == 0 ||
           heap_fail(error, HEAP_ERROR_SYSTEM, "cannot write the export: %s",
                     strerror(output->failure));
}

bool output_finish(struct output *output, struct heap_error *error) {
    drain(output);
    if (output->failure == 0 && fflush(output->stream) != 0) {
        output->failure = errno;
    }
    return output_is_sound(output, error);
}
