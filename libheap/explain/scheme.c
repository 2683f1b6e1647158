/* Tag schemes to and from text. */
#include <heap/explain.h>

#include <support/cleanup.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

static const struct {
    const char *name;
    struct decode_scheme scheme;
} named_schemes[] = {
    {"ref", DECODE_LOWTAGGEDREF(0)},  {"tagref64", DECODE_TAGREF64},
    {"taggedref64", DECODE_TAGREF64}, {"cakeml", DECODE_CAKEML},
    {"ocaml", DECODE_OCAML},
};

static const char padding[] = " \t\r\n'\"`";

struct parser {
    const char *text;
    const char *next;
    struct heap_error *error;
};

/* Points at `parser->next` both by column and by a mark, as a message has only one line. */
__attribute__((format(printf, 2, 3))) static void complain(const struct parser *parser,
                                                           const char *format, ...) {
    enum {
        CONTEXT = 100
    };
    char cause[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t offset = (size_t)(parser->next - parser->text);
    int before = offset < CONTEXT ? (int)offset : CONTEXT;
    heap_error_set(parser->error, HEAP_ERROR_ARGUMENT,
                   "bad scheme at column %zu: %s: %.*s[here]%.*s", offset + 1, cause, before,
                   parser->next - before, CONTEXT, parser->next);
}

#define refuse(parser, ...) (complain(parser, __VA_ARGS__), false)

static void skip_blanks(struct parser *parser) {
    parser->next += strspn(parser->next, " \t");
}

static bool expect(struct parser *parser, char wanted, const char *purpose) {
    skip_blanks(parser);
    if (*parser->next != wanted) {
        return refuse(parser, "expected '%c' %s", wanted, purpose);
    }
    parser->next++;
    skip_blanks(parser);
    return true;
}

static bool accept_name(struct parser *parser, const char *name) {
    size_t length = strlen(name);
    if (strncasecmp(parser->next, name, length) != 0 ||
        isalnum((unsigned char)parser->next[length])) {
        return false;
    }
    parser->next += length;
    return true;
}

/* The referent's type, such as `@node` or `struct<int<8>, double>`, does not change the bits. */
static void skip_type(struct parser *parser) {
    if (!isalpha((unsigned char)*parser->next) && *parser->next != '@' && *parser->next != '_') {
        return;
    }
    size_t depth = 0;
    for (const char *at = parser->next; *at != '\0' && (*at != '>' || depth > 0); at++) {
        if (*at == '<') {
            depth++;
        } else if (*at == '>') {
            depth--;
        } else if (*at == ',' && depth == 0) {
            parser->next = at + 1;
            skip_blanks(parser);
            return;
        }
    }
}

static unsigned digit_value(char digit) {
    int lower = tolower((unsigned char)digit);
    return (unsigned)(isdigit(lower) ? lower - '0' : lower - 'a' + 10);
}

static bool read_number(struct parser *parser, const char *what, uint64_t *number) {
    unsigned base = 10;
    const char *base_name = "decimal";
    if (strncasecmp(parser->next, "0b", 2) == 0 || strncasecmp(parser->next, "0x", 2) == 0) {
        base = tolower((unsigned char)parser->next[1]) == 'b' ? 2 : 16;
        base_name = base == 2 ? "binary" : "hex";
        parser->next += 2;
    } else if (!isdigit((unsigned char)*parser->next)) {
        return refuse(parser, "expected %s", what);
    }
    *number = 0;
    do {
        if (!isalnum((unsigned char)*parser->next) || digit_value(*parser->next) >= base) {
            return refuse(parser, "expected a %s digit", base_name);
        }
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit_value(*parser->next), number)) {
            return refuse(parser, "%s has more than 64 bits", what);
        }
        parser->next += parser->next[1] == '_' ? 2 : 1;
    } while (isalnum((unsigned char)*parser->next));
    return true;
}

static bool read_tag_bits(struct parser *parser, struct decode_scheme *scheme) {
    if (!expect(parser, '<', "and the number of tag bits")) {
        return false;
    }
    skip_type(parser);
    struct parser start = *parser;
    uint64_t bits;
    if (!read_number(parser, "the number of tag bits", &bits)) {
        return false;
    }
    if (bits < 1 || bits > DECODE_MAX_TAG_BITS) {
        return refuse(&start, "the number of tag bits must be from 1 to %d, not %" PRIu64,
                      DECODE_MAX_TAG_BITS, bits);
    }
    scheme->tag_bits = (uint8_t)bits;
    scheme->pattern = DECODE_EVERY_TAG(bits);
    return true;
}

static bool read_pattern(struct parser *parser, struct decode_scheme *scheme) {
    if (!expect(parser, ',', "and a pattern, such as 0b01")) {
        return false;
    }
    struct parser start = *parser;
    if (!read_number(parser, "the pattern", &scheme->pattern)) {
        return false;
    }
    bool looks_binary = start.next + strspn(start.next, "01") == parser->next;
    if (looks_binary && start.next[0] == '0' && scheme->pattern > 1) {
        return refuse(&start, "binary needs 0b in front, and decimal no leading zero");
    }
    if (scheme->pattern > DECODE_EVERY_TAG(scheme->tag_bits)) {
        return refuse(&start, "the pattern is too wide: it has a bit for each of the %u tags%s",
                      1U << scheme->tag_bits, looks_binary ? " (binary needs 0b in front)" : "");
    }
    return true;
}

static bool read_scheme(struct parser *parser, struct decode_scheme *scheme) {
    for (size_t index = 0; index < COUNT_OF(named_schemes); index++) {
        if (accept_name(parser, named_schemes[index].name)) {
            *scheme = named_schemes[index].scheme;
            return true;
        }
    }
    if (accept_name(parser, "lowtaggedref")) {
        *scheme = (struct decode_scheme){.kind = DECODE_SCHEME_LOWTAGGED};
        return read_tag_bits(parser, scheme) && expect(parser, '>', "after the tag bits");
    }
    if (accept_name(parser, "dyntaggedref")) {
        *scheme = (struct decode_scheme){.kind = DECODE_SCHEME_DYNTAGGED};
        return read_tag_bits(parser, scheme) && read_pattern(parser, scheme) &&
               expect(parser, '>', "after the pattern");
    }
    return refuse(parser, "expected dyntaggedref<N,PATTERN>, lowtaggedref<N>, tagref64, ocaml, "
                          "cakeml or ref");
}

bool heap_parse_scheme(const char *text, struct decode_scheme *scheme, struct heap_error *error) {
    struct parser parser = {text, text + strspn(text, padding), error};
    if (!read_scheme(&parser, scheme)) {
        return false;
    }
    parser.next += strspn(parser.next, padding);
    return *parser.next == '\0' || refuse(&parser, "expected nothing more");
}

const char *heap_scheme_name(struct decode_scheme scheme, char name[HEAP_SCHEME_NAME_SIZE]) {
    enum {
        MOST_BITS_IN_BINARY = 4
    };
    if (scheme.kind == DECODE_SCHEME_TAGREF64 || scheme.kind == DECODE_SCHEME_CAKEML) {
        snprintf(name, HEAP_SCHEME_NAME_SIZE,
                 scheme.kind == DECODE_SCHEME_CAKEML ? "cakeml" : "tagref64");
    } else if (scheme.tag_bits == 0) {
        snprintf(name, HEAP_SCHEME_NAME_SIZE, "ref");
    } else if (scheme.kind == DECODE_SCHEME_LOWTAGGED) {
        snprintf(name, HEAP_SCHEME_NAME_SIZE, "lowtaggedref<%u>", scheme.tag_bits);
    } else if (scheme.tag_bits > MOST_BITS_IN_BINARY) {
        snprintf(name, HEAP_SCHEME_NAME_SIZE, "dyntaggedref<%u,0x%" PRIx64 ">", scheme.tag_bits,
                 scheme.pattern);
    } else {
        char digits[(1 << MOST_BITS_IN_BINARY) + 1] = "";
        unsigned count = 1U << scheme.tag_bits;
        for (unsigned index = 0; index < count; index++) {
            digits[index] = scheme.pattern >> (count - 1 - index) & 1 ? '1' : '0';
        }
        snprintf(name, HEAP_SCHEME_NAME_SIZE, "dyntaggedref<%u,0b%s>", scheme.tag_bits, digits);
    }
    return name;
}
