#include "syntax.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Longer symbols come before their prefixes. */
static const char *const symbols[] = {
    "let", "in",     "fun",     "if",     "then", "else", "match", "with", "try", "local", "->",
    "<-",  "region", "exclave", "record", "::",   "==",   "!=",    "<=",   ">=",  "&&",    "||",
    "<",   ">",      "=",       "+",      "-",    "*",    "/",     "%",    "^",   "(",     ")",
    "[",   "]",      ",",       ";",      ":",    ".",    "|",     NULL,
};

void fail_at(struct position at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fprintf(stderr, "%s:%d:%d: ", at.file, at.line, at.column);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void *allocate(size_t size) {
    static struct allocation {
        struct allocation *previous;
        max_align_t memory[];
    } *volatile newest; /* so that leak checkers can see that all of it is held on purpose */
    struct allocation *allocation = calloc(1, sizeof *allocation + size);
    if (!allocation) {
        fputs("sprig: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    allocation->previous = newest;
    newest = allocation;
    return allocation->memory;
}

static size_t scan_string(struct token *token, const char *start) {
    size_t length = 1;
    while (start[length] != '"') {
        if (strchr("\r\n", start[length])) {
            fail_at(token->at, "this string has no closing quote");
        }
        if (start[length] == '\\' && !(start[++length] && strchr("n\\\"", start[length]))) {
            fail_at(token->at, "a backslash must come before n, \\ or \"");
        }
        length++;
    }
    char *text = allocate(length);
    token->kind = TOKEN_STRING;
    token->text = text;
    for (size_t i = 1; i < length; i++) {
        bool newline = start[i] == '\\' && start[++i] == 'n';
        *text++ = (char)(newline ? '\n' : start[i]);
    }
    return length + 1;
}

/* Fills in the token at `start`, and returns its length. */
static size_t scan(struct token *token, const char *start) {
    if (*start == '"') {
        return scan_string(token, start);
    }
    bool number = isdigit((unsigned char)*start);
    size_t length = 0;
    while (isalnum((unsigned char)start[length]) || start[length] == (number ? '.' : '_')) {
        length++;
    }
    for (const char *const *symbol = symbols; *symbol; symbol++) {
        size_t size = strlen(*symbol);
        if ((length == 0 || length == size) && strncmp(start, *symbol, size) == 0) {
            token->kind = TOKEN_SYMBOL;
            token->text = *symbol;
            return size;
        }
    }
    if (length == 0 && !isgraph((unsigned char)*start)) {
        fail_at(token->at, "unexpected byte %#x: a program is ASCII, with UTF-8 in its strings",
                (unsigned char)*start);
    }
    if (length == 0) {
        fail_at(token->at, "unexpected '%c'", *start);
    }
    enum token_kind name = isupper((unsigned char)*start) ? TOKEN_RECORD_NAME : TOKEN_NAME;
    token->kind = number ? TOKEN_NUMBER : name;
    token->text = memcpy(allocate(length + 1), start, length);
    return length;
}

const struct token *tokenize(const char *file, const char *source, size_t size) {
    struct token *first = allocate(sizeof *first);
    struct token *token = first;
    struct position at = {file, 1, 1};
    size_t offset = strncmp(source, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (offset < size) {
        size_t length = 1;
        if (source[offset] == '\n' || (source[offset] == '\r' && source[offset + 1] != '\n')) {
            at = (struct position){file, at.line + 1, 0};
        } else if (source[offset] == '#') {
            length = strcspn(source + offset, "\r\n");
        } else if (!isspace((unsigned char)source[offset])) {
            struct token *next = allocate(sizeof *next);
            token->at = at;
            token->next = next;
            length = scan(token, source + offset);
            token = next;
        }
        for (; length > 0; length--) {
            at.column += (source[offset++] & 0xc0) != 0x80; /* UTF-8 characters, not bytes */
        }
    }
    *token = (struct token){TOKEN_END, "the end of the file", at, token};
    return first;
}
