/*
 * Sprig's bytecode, for a stack machine. A frame's slots hold the closure, the arguments and then
 * variables and temporaries. Jumps only go forward: every loop is a tail call.
 */
#ifndef SPRIG_CODE_H
#define SPRIG_CODE_H

#include "syntax.h"

#include <hrt/regions.h>

enum opcode {
    OP_CONSTANT,
    OP_NIL,
    OP_SLOT,
    OP_CAPTURED,
    OP_GLOBAL,
    OP_DEFINE, /* pops into a global */
    OP_SLIDE,  /* drops `operand` slots from under the top one */
    OP_CONS,
    OP_RECORD,
    OP_CLOSURE,
    OP_GET,
    OP_SET,
    OP_OPERATOR, /* `operand` is an enum operation */
    OP_JUMP,
    OP_JUMP_UNLESS,
    OP_MATCH, /* replaces a list with its head and tail, or pops [] and jumps */
    OP_CALL,
    OP_TAIL_CALL,
    OP_RETURN,
    OP_BEGIN_REGION,
    OP_END_REGION, /* the top `operand` slots are to outlive the region */
    OP_TRY,        /* `operand` is the handler, which starts with the exception pushed */
    OP_END_TRY,
};

enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    CONCATENATE,
    EQUAL,
    NOT_EQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
};

struct instruction {
    enum opcode opcode;
    int operand;
    const struct node *source;       /* gives its position, its allocation mode and any name */
    const struct function *function; /* for OP_CLOSURE, whose operand counts what it captures */
    hrt_site site;                   /* for what begins or ends regions: heapscope shows it */
};

struct function {
    const char *name;
    struct position at;
    int arity;
    int frame_size;
    int length;
    struct instruction *code;
    struct function *next;
};

struct program {
    struct function *functions; /* the first one evaluates the definitions */
    const struct record *records;
    int constant_count;
    int global_count;
    const char **global_names;
};

/* The first globals are `builtin_names`, a list that ends with NULL. */
struct program compile(struct syntax syntax, const char *const *builtin_names);

/*
 * Proves that on every path regions and handlers nest properly, and that none is open at a return
 * or a tail call. Returns NULL, or what is wrong with the instruction at `*culprit`.
 */
const char *verify(const struct function *function, int *culprit);

void print_code(const struct program *program);

#endif
