/* Sprig's source text, tokens and syntax trees. */
#ifndef SPRIG_SYNTAX_H
#define SPRIG_SYNTAX_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_NESTING = 2000,
    MAX_FIELDS = 12,
};

struct position {
    const char *file;
    int line;
    int column;
};

/* Prints "file:line:column: message" and exits. */
_Noreturn void fail_at(struct position at, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Zeroed memory that lasts until exit. */
void *allocate(size_t size);

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_RECORD_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_SYMBOL, /* punctuation or a keyword */
};

struct token {
    enum token_kind kind;
    const char *text;
    struct position at;
    const struct token *next;
};

const struct token *tokenize(const char *file, const char *source, size_t size);

enum field_kind {
    FIELD_VALUE,
    FIELD_INT,
    FIELD_FLOAT,
};

struct record {
    const char *name;
    int index;
    int field_count;
    const char *field_names[MAX_FIELDS];
    enum field_kind field_kinds[MAX_FIELDS];
    const struct record *next;
};

enum node_kind {
    NODE_NUMBER,
    NODE_STRING,
    NODE_VARIABLE,
    NODE_LIST,     /* [first, ...] */
    NODE_RECORD,   /* Name(first, ...) */
    NODE_FUNCTION, /* fun first ... -> second, which calls itself `text` */
    NODE_CALL,     /* the function is first, and the arguments follow it */
    NODE_OPERATOR, /* first `text` second */
    NODE_GET,      /* first.text */
    NODE_SET,      /* first.text <- second */
    NODE_LET,      /* let text = first in second */
    NODE_IF,       /* if first then second else third */
    NODE_MATCH,    /* match first with [] -> second | third, a function of the head and tail */
    NODE_TRY,      /* try first with text -> second */
    NODE_REGION,
    NODE_EXCLAVE,
};

struct node {
    enum node_kind kind;
    struct position at;
    bool local; /* what it allocates goes in the current region */
    const char *text;
    const struct record *record;
    struct node *first;
    struct node *second;
    struct node *third;
    struct node *next; /* in a list of elements, arguments, parameters or definitions */
};

struct syntax {
    const struct record *records; /* the last one declared comes first */
    struct node *definitions;     /* NODE_LET, with no `second` */
};

struct syntax parse(const struct token *tokens);

#endif
