/*
 * Lowers syntax trees to bytecode. `region e` becomes a beginregion, then e with an endregion on
 * each way out: after a value, before a tail call, and before the body of an exclave.
 */
#include "code.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

struct variable {
    const char *name;
    int index; /* of its slot or its place in the closure */
    const struct variable *outer;
};

/* Where an expression stands. */
struct context {
    const struct variable *variables;
    int regions; /* how many end with it */
    bool tail;   /* its value is the function's */
};

struct compiler {
    struct program *program;
    struct function *function;
    int capacity;
    int depth; /* slots in use */
    int nesting;
    const struct variable *captured; /* newest first */
    const struct compiler *enclosing;
    const struct variable *enclosing_variables;
};

static const char *const operation_symbols[] = {"+",  "-",  "*", "/",  "%", "^",
                                                "==", "!=", "<", "<=", ">", ">="};

static void compile_node(struct compiler *compiler, const struct node *node,
                         struct context context);

/* `growth` is the change in the number of slots. Returns the instruction's index. */
static int emit(struct compiler *compiler, const struct node *source, enum opcode opcode,
                int operand, int growth) {
    struct function *function = compiler->function;
    if (function->length == compiler->capacity) {
        size_t size = (size_t)function->length * sizeof *function->code;
        function->code = memcpy(allocate(2 * size), function->code, size);
        compiler->capacity *= 2;
    }
    struct instruction instruction = {.opcode = opcode, .operand = operand, .source = source};
    if (opcode == OP_BEGIN_REGION || opcode == OP_END_REGION || opcode == OP_TRY) {
        instruction.site = hrt_site_at(function->name, source->at.file, source->at.line);
    }
    function->code[function->length] = instruction;
    compiler->depth += growth;
    if (compiler->depth >= function->frame_size) {
        function->frame_size = compiler->depth + 1; /* one to spare, for the machine */
    }
    return function->length++;
}

static void jump_here(struct compiler *compiler, int jump) {
    compiler->function->code[jump].operand = compiler->function->length;
}

static const struct variable *bind(const struct variable *outer, const char *name, int index) {
    struct variable *variable = allocate(sizeof *variable);
    *variable = (struct variable){name, index, outer};
    return variable;
}

static const struct variable *find(const struct variable *variable, const char *name) {
    while (variable && strcmp(variable->name, name) != 0) {
        variable = variable->outer;
    }
    return variable;
}

static int find_global(const struct program *program, const char *name) {
    int index = program->global_count - 1;
    while (index >= 0 && strcmp(program->global_names[index], name) != 0) {
        index--;
    }
    return index;
}

static bool is_bound_outside(const struct compiler *compiler, const char *name) {
    return compiler->enclosing && (find(compiler->enclosing_variables, name) ||
                                   is_bound_outside(compiler->enclosing, name));
}

static void compile_variable(struct compiler *compiler, const struct node *source, const char *name,
                             const struct variable *variables) {
    if (find(variables, name)) {
        emit(compiler, source, OP_SLOT, find(variables, name)->index, 1);
    } else if (is_bound_outside(compiler, name)) {
        const struct variable *last = compiler->captured;
        if (!find(last, name)) {
            compiler->captured = bind(last, name, last ? last->index + 1 : 0);
        }
        emit(compiler, source, OP_CAPTURED, find(compiler->captured, name)->index, 1);
    } else if (find_global(compiler->program, name) >= 0) {
        emit(compiler, source, OP_GLOBAL, find_global(compiler->program, name), 1);
    } else {
        fail_at(source->at, "%s is not defined", name);
    }
}

/* Pushes the value of `node` and of those listed after it. Returns how many. */
static int push_all(struct compiler *compiler, const struct node *node, struct context context) {
    int count = 0;
    for (; node; node = node->next, count++) {
        compile_node(compiler, node, (struct context){.variables = context.variables});
    }
    return count;
}

static struct compiler start_function(struct program *program, const char *name,
                                      struct position at) {
    struct function **link = &program->functions;
    while (*link) {
        link = &(*link)->next;
    }
    *link = allocate(sizeof **link);
    **link = (struct function){.name = name, .at = at};
    (*link)->code = allocate(FIRST_CAPACITY * sizeof(struct instruction));
    return (struct compiler){
        .program = program, .function = *link, .capacity = FIRST_CAPACITY, .depth = 1};
}

static void compile_function(struct compiler *compiler, const struct node *node,
                             struct context context) {
    struct compiler inner = start_function(compiler->program, node->text, node->at);
    inner.nesting = compiler->nesting;
    inner.enclosing = compiler;
    inner.enclosing_variables = context.variables;
    struct context body = {.variables = bind(NULL, node->text, 0), .tail = true};
    for (const struct node *parameter = node->first; parameter; parameter = parameter->next) {
        body.variables = bind(body.variables, parameter->text, inner.depth++);
        inner.function->arity++;
    }
    compile_node(&inner, node->second, body);

    int count = 0;
    for (const struct variable *each = inner.captured; each; each = each->outer, count++) {
        compile_variable(compiler, node, each->name, context.variables);
    }
    int closure = emit(compiler, node, OP_CLOSURE, count, 1 - count);
    compiler->function->code[closure].function = inner.function;
}

static void compile_operator(struct compiler *compiler, const struct node *node,
                             struct context context) {
    push_all(compiler, node->first, context);
    push_all(compiler, node->second, context);
    if (strcmp(node->text, "::") == 0) {
        emit(compiler, node, OP_CONS, 0, -1);
        return;
    }
    int operation = 0;
    while (strcmp(operation_symbols[operation], node->text) != 0) {
        operation++;
    }
    emit(compiler, node, OP_OPERATOR, operation, -1);
}

/* An expression with no control flow of its own. */
static void compile_value(struct compiler *compiler, const struct node *node,
                          struct context context) {
    if (node->kind == NODE_NUMBER || node->kind == NODE_STRING) {
        emit(compiler, node, OP_CONSTANT, compiler->program->constant_count++, 1);
    } else if (node->kind == NODE_VARIABLE) {
        compile_variable(compiler, node, node->text, context.variables);
    } else if (node->kind == NODE_FUNCTION) {
        compile_function(compiler, node, context);
    } else if (node->kind == NODE_OPERATOR) {
        compile_operator(compiler, node, context);
    } else if (node->kind == NODE_LIST) {
        int count = push_all(compiler, node->first, context);
        for (emit(compiler, node, OP_NIL, 0, 1); count > 0; count--) {
            emit(compiler, node, OP_CONS, 0, -1);
        }
    } else {
        static const enum opcode opcodes[] = {[NODE_RECORD] = OP_RECORD,
                                              [NODE_CALL] = OP_CALL,
                                              [NODE_GET] = OP_GET,
                                              [NODE_SET] = OP_SET};
        int count = push_all(compiler, node->first, context);
        count += push_all(compiler, node->second, context);
        emit(compiler, node, opcodes[node->kind], count - (node->kind == NODE_CALL), 1 - count);
    }
}

/* `kept` values on top of the stack are still needed afterwards. */
static void end_regions(struct compiler *compiler, const struct node *node, int count, int kept) {
    for (; count > 0; count--) {
        emit(compiler, node, OP_END_REGION, kept, 0);
    }
}

/* The way out of a context, for the value on top of the stack. */
static void leave(struct compiler *compiler, const struct node *node, struct context context) {
    end_regions(compiler, node, context.regions, 1);
    if (context.tail) {
        emit(compiler, node, OP_RETURN, 0, 0);
    }
}

/* Compiles `body` with the `count` values on top of the stack named by the list at `names`. */
static void compile_scope(struct compiler *compiler, const struct node *names, int count,
                          const struct node *body, struct context context) {
    for (int slot = compiler->depth - count; slot < compiler->depth; slot++, names = names->next) {
        context.variables = bind(context.variables, names->text, slot);
    }
    compile_node(compiler, body, context);
    if (!context.tail) {
        emit(compiler, body, OP_SLIDE, count, 0);
    }
    compiler->depth -= count;
}

/* Ends the first of two branches and starts the second, which `test` jumps to. */
static int start_other_branch(struct compiler *compiler, const struct node *node, int test,
                              struct context context) {
    int skip = context.tail ? -1 : emit(compiler, node, OP_JUMP, 0, 0);
    compiler->depth--;
    jump_here(compiler, test);
    return skip;
}

static void compile_branches(struct compiler *compiler, const struct node *node,
                             struct context context) {
    int skip;
    if (node->kind == NODE_IF) {
        push_all(compiler, node->first, context);
        int test = emit(compiler, node, OP_JUMP_UNLESS, 0, -1);
        compile_node(compiler, node->second, context);
        skip = start_other_branch(compiler, node, test, context);
        compile_node(compiler, node->third, context);
    } else if (node->kind == NODE_MATCH) {
        push_all(compiler, node->first, context);
        int test = emit(compiler, node, OP_MATCH, 0, 1);
        compile_scope(compiler, node->third->first, 2, node->third->second, context);
        skip = start_other_branch(compiler, node, test, context);
        compile_node(compiler, node->second, context);
    } else {
        int test = emit(compiler, node, OP_TRY, 0, 0);
        push_all(compiler, node->first, context);
        emit(compiler, node, OP_END_TRY, 0, 0);
        leave(compiler, node, context);
        skip = start_other_branch(compiler, node, test, context);
        compiler->depth++;
        compile_scope(compiler, node, 1, node->second, context);
    }
    if (skip >= 0) {
        jump_here(compiler, skip);
    }
}

static void compile_node(struct compiler *compiler, const struct node *node,
                         struct context context) {
    if (++compiler->nesting > MAX_NESTING) {
        fail_at(node->at, "expressions are nested too deeply");
    }
    if (node->kind == NODE_REGION) {
        context.regions++;
        emit(compiler, node, OP_BEGIN_REGION, 0, 0);
        compile_node(compiler, node->first, context);
    } else if (node->kind == NODE_EXCLAVE) {
        if (context.regions == 0) {
            fail_at(node->at, "exclave must be the last thing that a region does");
        }
        context.regions--;
        end_regions(compiler, node, 1, 0);
        compile_node(compiler, node->first, context);
    } else if (node->kind == NODE_CALL && context.tail) {
        int arguments = push_all(compiler, node->first, context) - 1;
        end_regions(compiler, node, context.regions, 1 + arguments);
        emit(compiler, node, OP_TAIL_CALL, arguments, -arguments);
    } else if (node->kind == NODE_LET) {
        push_all(compiler, node->first, context);
        compile_scope(compiler, node, 1, node->second, context);
    } else if (node->kind == NODE_IF || node->kind == NODE_MATCH || node->kind == NODE_TRY) {
        compile_branches(compiler, node, context);
    } else {
        compile_value(compiler, node, context);
        leave(compiler, node, context);
    }
    compiler->nesting--;
}

static void declare_globals(struct program *program, const struct node *definitions,
                            const char *const *builtin_names) {
    size_t count = 0;
    while (builtin_names[count]) {
        count++;
    }
    program->global_count = (int)count;
    for (const struct node *each = definitions; each; each = each->next) {
        count++;
    }
    program->global_names = allocate(count * sizeof(char *));
    memcpy(program->global_names, builtin_names, (size_t)program->global_count * sizeof(char *));
    for (const struct node *each = definitions; each; each = each->next) {
        if (find_global(program, each->text) < 0) {
            program->global_names[program->global_count++] = each->text;
        } else if (strcmp(each->text, "_") != 0) {
            fail_at(each->at, "%s is already defined", each->text);
        }
    }
}

struct program compile(struct syntax syntax, const char *const *builtin_names) {
    static const struct node nil = {.kind = NODE_LIST, .at = {"", 1, 1}};
    struct program program = {.records = syntax.records};
    declare_globals(&program, syntax.definitions, builtin_names);
    struct compiler top = start_function(&program, "toplevel", nil.at);
    top.function->arity = 1;
    top.depth++;
    for (const struct node *each = syntax.definitions; each; each = each->next) {
        push_all(&top, each->first, (struct context){0});
        emit(&top, each, OP_DEFINE, find_global(&program, each->text), -1);
    }
    compile_node(&top, &nil, (struct context){.tail = true});

    for (const struct function *each = program.functions; each; each = each->next) {
        int culprit;
        const char *fault = verify(each, &culprit);
        if (fault) {
            fail_at(each->code[culprit].source->at, "internal error: %s", fault);
        }
    }
    return program;
}
