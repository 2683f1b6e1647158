/* Recursive descent. docs/language.md has the grammar. */
#include "syntax.h"

#include <string.h>

struct parser {
    const struct token *token;
    const struct record *records;
    bool local; /* inside `local`, and not inside a function there */
    int nesting;
};

static const struct {
    const char *symbol;
    int precedence;
    bool to_the_right;
} operators[] = {
    {"<-", 1, true}, {"||", 2, true},  {"&&", 3, true}, {"==", 4, false}, {"!=", 4, false},
    {"<", 4, false}, {"<=", 4, false}, {">", 4, false}, {">=", 4, false}, {"::", 5, true},
    {"^", 5, true},  {"+", 6, false},  {"-", 6, false}, {"*", 7, false},  {"/", 7, false},
    {"%", 7, false}, {NULL, 0, false},
};
enum {
    TIGHTEST = 8
};

static struct node *parse_sequence(struct parser *parser);
static struct node *parse_operators(struct parser *parser, int precedence);

static bool sees(const struct parser *parser, const char *symbol) {
    return parser->token->kind == TOKEN_SYMBOL && strcmp(parser->token->text, symbol) == 0;
}

static bool accept(struct parser *parser, const char *symbol) {
    bool found = sees(parser, symbol);
    parser->token = found ? parser->token->next : parser->token;
    return found;
}

static void expect(struct parser *parser, const char *symbol) {
    if (!accept(parser, symbol)) {
        fail_at(parser->token->at, "expected '%s' before %s", symbol, parser->token->text);
    }
}

static const char *take(struct parser *parser, enum token_kind kind, const char *what) {
    const struct token *token = parser->token;
    if (token->kind != kind) {
        fail_at(token->at, "expected %s before %s", what, token->text);
    }
    parser->token = token->next;
    return token->text;
}

static struct node *new_node(const struct parser *parser, enum node_kind kind, struct node *first) {
    struct node *node = allocate(sizeof *node);
    *node = (struct node){
        .kind = kind, .at = parser->token->at, .local = parser->local, .text = "", .first = first};
    return node;
}

static struct node *parse_name(struct parser *parser, enum node_kind kind, struct node *first) {
    struct node *node = new_node(parser, kind, first);
    node->text = take(parser, TOKEN_NAME, "a name");
    return node;
}

/* Reads expressions into `node->first` up to `closing`, and counts them. */
static int parse_elements(struct parser *parser, struct node *node, const char *closing) {
    int count = 0;
    for (struct node **link = &node->first; !accept(parser, closing); link = &(*link)->next) {
        if (count++ > 0 && !accept(parser, ",")) {
            expect(parser, closing);
        }
        *link = parse_operators(parser, 1);
    }
    return count;
}

static const struct record *find_record(const struct parser *parser, const char *name) {
    const struct record *record = parser->records;
    while (record && strcmp(record->name, name) != 0) {
        record = record->next;
    }
    return record;
}

static struct node *parse_atom(struct parser *parser) {
    const struct token *token = parser->token;
    struct node *node = new_node(parser, NODE_LIST, NULL);
    if (accept(parser, "(")) {
        node = parse_sequence(parser);
        expect(parser, ")");
    } else if (accept(parser, "[")) {
        parse_elements(parser, node, "]");
    } else if (token->kind == TOKEN_RECORD_NAME) {
        node->kind = NODE_RECORD;
        node->record = find_record(parser, take(parser, token->kind, ""));
        if (!node->record) {
            fail_at(node->at, "there is no record %s", token->text);
        }
        expect(parser, "(");
        if (parse_elements(parser, node, ")") != node->record->field_count) {
            fail_at(node->at, "%s needs %d fields", token->text, node->record->field_count);
        }
    } else if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) {
        node->kind = token->kind == TOKEN_NUMBER ? NODE_NUMBER : NODE_STRING;
        node->text = take(parser, token->kind, "");
    } else {
        node->kind = NODE_VARIABLE;
        node->text = take(parser, TOKEN_NAME, "an expression");
    }
    while (accept(parser, ".")) {
        node = parse_name(parser, NODE_GET, node);
    }
    return node;
}

static bool sees_atom(const struct parser *parser) {
    enum token_kind kind = parser->token->kind;
    return (kind != TOKEN_END && kind != TOKEN_SYMBOL) || sees(parser, "(") || sees(parser, "[");
}

static struct node *parse_call(struct parser *parser) {
    struct node *call = new_node(parser, NODE_CALL, NULL);
    call->first = parse_atom(parser);
    for (struct node *last = call->first; sees_atom(parser); last = last->next) {
        last->next = parse_atom(parser);
    }
    return call->first->next ? call : call->first;
}

static struct node *parse_function(struct parser *parser, const char *name, const char *arrow) {
    struct node *node = new_node(parser, NODE_FUNCTION, NULL);
    node->text = name;
    for (struct node **link = &node->first; !node->first || parser->token->kind == TOKEN_NAME;
         link = &(*link)->next) {
        *link = parse_name(parser, NODE_VARIABLE, NULL);
    }
    expect(parser, arrow);
    parser->local = false;
    node->second = parse_sequence(parser);
    parser->local = node->local;
    return node;
}

static struct node *parse_binding(struct parser *parser) {
    struct node *node = parse_name(parser, NODE_LET, NULL);
    if (parser->token->kind == TOKEN_NAME) {
        node->first = parse_function(parser, node->text, "=");
    } else {
        expect(parser, "=");
        node->first = parse_sequence(parser);
    }
    return node;
}

static struct node *parse_after(struct parser *parser, const char *symbol) {
    expect(parser, symbol);
    return parse_sequence(parser);
}

static void parse_match(struct parser *parser, struct node *node) {
    node->kind = NODE_MATCH;
    node->first = parse_sequence(parser);
    expect(parser, "with");
    accept(parser, "|");
    expect(parser, "[");
    expect(parser, "]");
    node->second = parse_after(parser, "->");
    expect(parser, "|");
    node->third = new_node(parser, NODE_FUNCTION, parse_name(parser, NODE_VARIABLE, NULL));
    expect(parser, "::");
    node->third->first->next = parse_name(parser, NODE_VARIABLE, NULL);
    node->third->second = parse_after(parser, "->");
}

static struct node *parse_prefixed(struct parser *parser) {
    struct node *node = new_node(parser, NODE_IF, NULL);
    if (accept(parser, "let")) {
        node = parse_binding(parser);
        node->second = parse_after(parser, "in");
    } else if (accept(parser, "fun")) {
        node = parse_function(parser, "fun", "->");
    } else if (accept(parser, "if")) {
        node->first = parse_sequence(parser);
        node->second = parse_after(parser, "then");
        expect(parser, "else");
        node->third = parse_operators(parser, 1);
    } else if (accept(parser, "match")) {
        parse_match(parser, node);
    } else if (accept(parser, "try")) {
        node->kind = NODE_TRY;
        node->first = parse_sequence(parser);
        expect(parser, "with");
        node->text = take(parser, TOKEN_NAME, "a name");
        node->second = parse_after(parser, "->");
    } else if (sees(parser, "region") || sees(parser, "exclave")) {
        node->kind = sees(parser, "region") ? NODE_REGION : NODE_EXCLAVE;
        node->first = parse_after(parser, parser->token->text);
    } else if (accept(parser, "local")) {
        bool was_local = parser->local;
        parser->local = true;
        node = parse_operators(parser, 2);
        parser->local = was_local;
    } else if (accept(parser, "-")) {
        node->kind = NODE_OPERATOR;
        node->text = "*";
        node->first = new_node(parser, NODE_NUMBER, NULL);
        node->first->text = "-1";
        node->second = parse_operators(parser, TIGHTEST);
    } else {
        node = parse_call(parser);
    }
    return node;
}

/* `a && b` is `if a then b else 0`, and `a || b` is `if a then 1 else b`. */
static void expand_logic(const struct parser *parser, struct node *node) {
    bool is_and = strcmp(node->text, "&&") == 0;
    if (is_and || strcmp(node->text, "||") == 0) {
        struct node *decided = new_node(parser, NODE_NUMBER, NULL);
        decided->text = is_and ? "0" : "1";
        node->kind = NODE_IF;
        node->third = is_and ? decided : node->second;
        node->second = is_and ? node->second : decided;
    }
}

/* An expression whose operators bind at least as tightly as `precedence`. */
static struct node *parse_operators(struct parser *parser, int precedence) {
    if (++parser->nesting > MAX_NESTING) {
        fail_at(parser->token->at, "expressions are nested too deeply");
    }
    struct node *left = parse_prefixed(parser);
    for (int i = 0; operators[i].symbol; i++) {
        if (operators[i].precedence < precedence || !sees(parser, operators[i].symbol)) {
            continue;
        }
        if (!sees(parser, "<-")) {
            left = new_node(parser, NODE_OPERATOR, left);
            left->text = operators[i].symbol;
        } else if (left->kind == NODE_GET) {
            left->kind = NODE_SET;
        } else {
            fail_at(parser->token->at, "only a record's field can be assigned");
        }
        expect(parser, operators[i].symbol);
        left->second =
            parse_operators(parser, operators[i].precedence + !operators[i].to_the_right);
        expand_logic(parser, left);
        i = -1;
    }
    parser->nesting--;
    return left;
}

/* `a; b` is `let _ = a in b`. */
static struct node *parse_sequence(struct parser *parser) {
    struct node *whole = parse_operators(parser, 1);
    for (struct node **last = &whole; accept(parser, ";"); last = &(*last)->second) {
        *last = new_node(parser, NODE_LET, *last);
        (*last)->second = parse_operators(parser, 1);
    }
    return whole;
}

static void parse_record(struct parser *parser) {
    struct record *record = allocate(sizeof *record);
    struct position at = parser->token->at;
    record->name = take(parser, TOKEN_RECORD_NAME, "a capitalised name");
    if (find_record(parser, record->name)) {
        fail_at(at, "%s is defined twice", record->name);
    }
    expect(parser, "(");
    do {
        if (record->field_count == MAX_FIELDS) {
            fail_at(parser->token->at, "a record has at most %d fields", MAX_FIELDS);
        }
        int field = record->field_count++;
        record->field_names[field] = take(parser, TOKEN_NAME, "a field's name");
        if (accept(parser, ":")) {
            struct node *type = parse_name(parser, NODE_VARIABLE, NULL);
            if (strcmp(type->text, "int") != 0 && strcmp(type->text, "float") != 0) {
                fail_at(type->at, "an unboxed field is int or float, not %s", type->text);
            }
            record->field_kinds[field] = strcmp(type->text, "int") == 0 ? FIELD_INT : FIELD_FLOAT;
        }
    } while (accept(parser, ","));
    expect(parser, ")");
    record->index = parser->records ? parser->records->index + 1 : 0;
    record->next = parser->records;
    parser->records = record;
}

struct syntax parse(const struct token *tokens) {
    struct parser parser = {.token = tokens};
    struct node *definitions = NULL;
    struct node **link = &definitions;
    while (parser.token->kind != TOKEN_END) {
        if (accept(&parser, "record")) {
            parse_record(&parser);
        } else {
            expect(&parser, "let");
            *link = parse_binding(&parser);
            link = &(*link)->next;
        }
    }
    return (struct syntax){parser.records, definitions};
}
