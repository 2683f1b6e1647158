/* Checks and prints bytecode. */
#include "code.h"

#include <stdio.h>

/*
 * What is open before an instruction is named by the innermost beginregion or try, whose own entry
 * names the next one out. Since jumps go forward, one pass sees every path.
 */
enum {
    NOTHING_OPEN = -1,
    NOT_REACHED = -2,
};

static bool arrive(int *open, int target, int innermost) {
    if (open[target] == NOT_REACHED) {
        open[target] = innermost;
    }
    return open[target] == innermost;
}

static const char *verify_step(const struct function *function, int *open, int index) {
    enum opcode opcode = function->code[index].opcode;
    int target = function->code[index].operand;
    int innermost = open[index];
    if (opcode == OP_RETURN || opcode == OP_TAIL_CALL) {
        return innermost == NOTHING_OPEN ? NULL : "control leaves with a region or handler open";
    }
    if (opcode == OP_JUMP || opcode == OP_JUMP_UNLESS || opcode == OP_MATCH || opcode == OP_TRY) {
        if (target <= index || target >= function->length) {
            return "a jump does not go forward within its function";
        }
        if (!arrive(open, target, innermost)) {
            return "paths meet with different regions open";
        }
    }
    if (opcode == OP_BEGIN_REGION || opcode == OP_TRY) {
        innermost = index;
    } else if (opcode == OP_END_REGION || opcode == OP_END_TRY) {
        enum opcode opener = opcode == OP_END_REGION ? OP_BEGIN_REGION : OP_TRY;
        if (innermost == NOTHING_OPEN || function->code[innermost].opcode != opener) {
            return "an end does not match the innermost begin";
        }
        innermost = open[innermost];
    }
    if (index + 1 == function->length) {
        return "control runs off the end of the function";
    }
    bool agrees = opcode == OP_JUMP || arrive(open, index + 1, innermost);
    return agrees ? NULL : "paths meet with different regions open";
}

const char *verify(const struct function *function, int *culprit) {
    int *open = allocate((size_t)function->length * sizeof *open);
    for (int i = 0; i < function->length; i++) {
        open[i] = i == 0 ? NOTHING_OPEN : NOT_REACHED;
    }
    for (int i = 0; i < function->length; i++) {
        const char *fault = open[i] == NOT_REACHED ? NULL : verify_step(function, open, i);
        if (fault) {
            *culprit = i;
            return fault;
        }
    }
    return NULL;
}

static const struct {
    const char *name;
    bool allocates;
    bool has_operand;
} opcodes[] = {
    [OP_CONSTANT] = {"constant", false, true},
    [OP_NIL] = {"nil", false, false},
    [OP_SLOT] = {"slot", false, true},
    [OP_CAPTURED] = {"captured", false, true},
    [OP_GLOBAL] = {"global", false, true},
    [OP_DEFINE] = {"define", false, true},
    [OP_SLIDE] = {"slide", false, true},
    [OP_CONS] = {"alloc", true, false},
    [OP_RECORD] = {"alloc", true, false},
    [OP_CLOSURE] = {"alloc", true, false},
    [OP_GET] = {"get", true, false},
    [OP_SET] = {"set", false, false},
    [OP_OPERATOR] = {"operator", true, false},
    [OP_JUMP] = {"jump", false, true},
    [OP_JUMP_UNLESS] = {"jumpunless", false, true},
    [OP_MATCH] = {"match", false, true},
    [OP_CALL] = {"call", true, true},
    [OP_TAIL_CALL] = {"tailcall", true, true},
    [OP_RETURN] = {"return", false, false},
    [OP_BEGIN_REGION] = {"beginregion", false, false},
    [OP_END_REGION] = {"endregion", false, true},
    [OP_TRY] = {"try", false, true},
    [OP_END_TRY] = {"endtry", false, false},
};

static void print_instruction(const struct instruction *instruction) {
    enum opcode opcode = instruction->opcode;
    const struct node *source = instruction->source;
    printf("%s%s", opcodes[opcode].name,
           opcodes[opcode].allocates && source->local ? "_local" : "");
    if (opcodes[opcode].has_operand) {
        printf(" %d", instruction->operand);
    }
    if (opcode == OP_CONS) {
        printf(" cons");
    } else if (opcode == OP_RECORD) {
        printf(" %s", source->record->name);
    } else if (opcode == OP_CLOSURE) {
        printf(" closure %s", source->text);
    } else if (opcode == OP_GET || opcode == OP_SET || opcode == OP_OPERATOR ||
               opcode == OP_DEFINE ||
               (opcode <= OP_GLOBAL &&
                (source->kind == NODE_VARIABLE || source->kind == NODE_NUMBER))) {
        printf(opcodes[opcode].has_operand ? " (%s)" : " %s", source->text);
    }
    putchar('\n');
}

void print_code(const struct program *program) {
    for (const struct function *each = program->functions; each; each = each->next) {
        printf("%s/%d, line %d:\n", each->name, each->arity, each->at.line);
        for (int i = 0; i < each->length; i++) {
            printf("%5d  ", i);
            print_instruction(&each->code[i]);
        }
    }
}
