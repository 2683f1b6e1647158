#include "pasted.h"

#include "cli/parse.h"

#include <support/text.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const char separators[] = " \t\r\v\f;{}[]\"'`";

struct reader {
    word_list *words;
    int base; /* 2 or 8 after a command that asked gdb for /t or /o; otherwise 0 */
};

/* Byte-order marks and no-break spaces come with text from files and web pages. */
static void blank_invisibles(char *line) {
    static const char *const invisibles[] = {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b"};
    for (size_t index = 0; index < COUNT_OF(invisibles); index++) {
        for (char *at = line; (at = strstr(at, invisibles[index]));) {
            memset(at, ' ', strlen(invisibles[index]));
        }
    }
}

/* A terminal's log keeps the sequences with which gdb colours addresses. */
static void remove_colors(char *line) {
    char *kept = line;
    while (*line != '\0') {
        size_t length = text_starts_with(line, "\x1b[") ? 2 + strspn(line + 2, "0123456789;") : 0;
        if (length > 0 && line[length] == 'm') {
            line += length + 1;
        } else {
            *kept++ = *line++;
        }
    }
    *kept = '\0';
}

/* Removes `<symbol+8>` and `(type *)`, which may nest and hold colons, blanks and digits. */
static void blank_annotations(char *line) {
    size_t depth = 0;
    char *start = line;
    for (char *at = line; *at != '\0'; at++) {
        if (*at == '<' || *at == '(') {
            start = depth++ == 0 ? at : start;
        } else if ((*at == '>' || *at == ')') && depth > 0 && --depth == 0) {
            memset(start, ' ', (size_t)(at + 1 - start));
        }
    }
}

/* Removes the character or string that gdb prints after a value: `65 'A'`, `0x10 "text"`. */
static void blank_literals(char *line) {
    for (char *at = line; *at != '\0'; at++) {
        if (!isxdigit((unsigned char)at[0]) || at[1] != ' ') {
            continue;
        }
        char *start = at + 1 + strspn(at + 1, " ");
        if (*start != '"' && *start != '\'') {
            continue;
        }
        char *end = start + 1;
        while (*end != '\0' && *end != *start) {
            end += end[0] == '\\' && end[1] != '\0' ? 2 : 1;
        }
        memset(start, ' ', (size_t)(end - start));
    }
}

/* `info registers` prints a name, the value in hex, and the value again. */
static bool is_register_line(const char *line) {
    size_t name = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");
    size_t blanks = strspn(line + name, " ");
    return isalpha((unsigned char)line[0]) && name > strspn(line, "abcdef0123456789") &&
           blanks > 1 && text_starts_with(line + name + blanks, "0x");
}

/* The length of the number such as -1,234,567 that `token` consists of, or 0. */
static size_t grouped_length(const char *token, size_t length) {
    static const char digits[] = "0123456789";
    size_t end = token[0] == '-';
    size_t first_group = strspn(token + end, digits);
    end += first_group;
    while (token[end] == ',' && strspn(token + end + 1, digits) == 3) {
        end += 4;
    }
    bool is_whole = end == length || (end + 1 == length && token[end] == ',');
    return first_group >= 1 && first_group <= 3 && is_whole ? end : 0;
}

/* Leaves only the commas that separate thousands. */
static void blank_commas(char *line) {
    for (line += strspn(line, separators); *line != '\0'; line += strspn(line, separators)) {
        size_t length = strcspn(line, separators);
        for (size_t index = grouped_length(line, length); index < length; index++) {
            if (line[index] == ',') {
                line[index] = ' ';
            }
        }
        line += length;
    }
}

/* gdb marks neither binary nor octal, and other tools pad hex with zeros and leave out 0x. */
static bool read_word(const char *token, int base, uint64_t *word, struct heap_error *error) {
    size_t length = strlen(token);
    if (strspn(token, "01") == length && (length == 32 || length == 64)) {
        base = 2;
    }
    if (base != 0 && length <= (base == 2 ? 64 : 23) &&
        strspn(token, base == 2 ? "01" : "01234567") == length) {
        errno = 0;
        *word = strtoull(token, NULL, base);
        if (errno == 0) {
            return true;
        }
    }
    if (!parse_word(token, word, error)) {
        return false;
    }
    bool is_ambiguous = token[0] == '0' && strspn(token, "0123456789") == length && *word > 7;
    return !is_ambiguous ||
           heap_fail(
               error, HEAP_ERROR_ARGUMENT,
               "\"%s\" could be in any base: put 0x or 0b in front, or drop its leading zeros",
               token);
}

static bool add_word(struct reader *reader, char *token, size_t length, struct heap_error *error) {
    char following = token[length];
    token[length] = '\0';
    uint64_t word;
    bool parsed = read_word(token, reader->base, &word, error);
    token[length] = following;
    return parsed && (vector_push(reader->words, word) || heap_fail_memory(error));
}

/* The base that a command such as `(gdb) x/4gt $sp` asks for, or 0. */
static int base_asked_for(const char *line) {
    char format[16];
    if (sscanf(line, "%*s %*[a-z ]/%15[0-9a-z]", format) != 1) {
        return 0;
    }
    return strchr(format, 't') ? 2 : strchr(format, 'o') ? 8 : 0;
}

/* A command that was typed at a debugger, a comment, or a Markdown fence. */
static bool is_chatter(const char *line) {
    static const char *const prefixes[] = {"(gdb)", "(lldb)", "(rr)", "pwndbg>", "gef", "#", "```"};
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        if (text_starts_with(line, prefixes[index])) {
            return true;
        }
    }
    return false;
}

static bool read_line(struct reader *reader, char *line, struct heap_error *error) {
    remove_colors(line);
    blank_invisibles(line);
    line += strspn(line, " \t");
    static const char pager[] = "--Type <RET> for more, q to quit, c to continue without paging--";
    if (text_starts_with(line, pager)) {
        return true;
    }
    if (strstr(line, "<repeats ")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "gdb left out repeated words; print them with x/gx instead");
    }
    if (is_chatter(line)) {
        reader->base = line[0] == '#' ? reader->base : base_asked_for(line);
        return true;
    }
    char *complaint = strstr(line, "Cannot access memory");
    if (complaint) {
        *complaint = '\0';
    }
    if (text_starts_with(line, "=>")) {
        line += 2;
    }
    blank_annotations(line);
    if (is_register_line(line)) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
        return add_word(reader, line, strcspn(line, separators), error);
    }
    blank_literals(line);
    blank_commas(line);
    for (line += strspn(line, separators); *line != '\0'; line += strspn(line, separators)) {
        size_t length = strcspn(line, separators);
        char *after = line + length + strspn(line + length, " \t");
        char *mark = memchr(line, ':', length);
        mark = mark ? mark : memchr(line, '=', length);
        if (mark) { /* it ends an address, `$1` or a field's name */
            line = mark + 1;
        } else if (*after == ':' || *after == '=') {
            line = after + 1;
        } else if (add_word(reader, line, length, error)) {
            line += length;
        } else {
            return false;
        }
    }
    return true;
}

static bool read_lines(struct reader *reader, char *text, struct heap_error *error) {
    while (text) {
        if (!read_line(reader, strsep(&text, "\r\n"), error)) {
            return false;
        }
    }
    return true;
}

bool pasted_text(const char *text, word_list *words, struct heap_error *error) {
    AUTO_FREE char *copy = strdup(text);
    return copy ? read_lines(&(struct reader){words, 0}, copy, error) : heap_fail_memory(error);
}

bool pasted_stream(FILE *stream, word_list *words, struct heap_error *error) {
    struct reader reader = {words, 0};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    for (size_t number = 1; (length = getline(&line, &capacity, stream)) >= 0; number++) {
        if (strlen(line) != (size_t)length) {
            return heap_fail(error, HEAP_ERROR_FORMAT,
                             "line %zu has a NUL byte: the input is binary or UTF-16, not text",
                             number);
        }
        struct heap_error cause;
        if (!read_lines(&reader, line, &cause)) {
            return heap_fail(error, cause.code, "line %zu: %s", number, cause.message);
        }
    }
    return feof(stream) ||
           heap_fail(error, HEAP_ERROR_SYSTEM, "cannot read the input: %s", strerror(errno));
}
