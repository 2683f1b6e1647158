/*
 * The interpreter. Every Sprig function is a runtime closure whose code is `interpret`, so currying
 * and tail calls are the runtime's. An exception is a longjmp followed by hrt_unwind.
 */
#include "machine.h"

#include <setjmp.h>
#include <stdlib.h>
#include <sys/resource.h>

struct machine machine;

struct handler {
    jmp_buf target;
    struct handler *outer;
};

static struct handler *innermost_handler;
static value exception_in_flight; /* needs no root: nothing collects before it is caught */
static int defined_globals;
static uintptr_t native_stack_floor;
static hrt_handle stack_ceiling;

static const struct instruction *execute(struct hrt_call *call, const struct instruction *next);

void raise_value(value exception) {
    if (!innermost_handler) {
        struct position at = machine.source->at;
        fflush(stdout);
        fprintf(stderr, "%s:%d:%d: uncaught exception: ", at.file, at.line, at.column);
        write_value(stderr, exception, 0);
        fputc('\n', stderr);
        exit(EXIT_FAILURE);
    }
    exception_in_flight = exception;
    longjmp(innermost_handler->target, 1);
}

void raise_error(const char *message) {
    void *text = message
                     ? hrt_text_new(machine.mutator, machine.string_type, message, strlen(message))
                     : NULL;
    raise_value(text ? (value)text : machine.out_of_memory);
}

value on_apply_failure(struct hrt_mutator *mutator, enum hrt_apply_failure why) {
    (void)mutator;
    raise_error(why == HRT_APPLY_OUT_OF_MEMORY ? NULL : "expected a function");
}

static void on_region_fault(const struct decode_region_fault *fault, const char *message,
                            void *data) {
    (void)fault;
    (void)data;
    fail_at(machine.source->at, "%s", message);
}

/* Runs a try's body. False if it raised an exception, which is then on top of the stack. */
static bool attempt(struct hrt_call *call, const struct instruction *try,
                    const struct instruction **end) {
    struct handler handler = {.outer = innermost_handler};
    volatile hrt_unwind_point point = hrt_unwind_point_save(machine.mutator);
    innermost_handler = &handler;
    if (setjmp(handler.target) == 0) {
        *end = execute(call, try + 1);
        innermost_handler = handler.outer;
        return true;
    }
    innermost_handler = handler.outer;
    hrt_unwind_at(machine.mutator, point, try->site);
    push(exception_in_flight);
    return false;
}

static enum hrt_mode mode_of(const struct instruction *instruction) {
    return instruction->source->local ? HRT_LOCAL : HRT_HEAP;
}

static value interpret(struct hrt_call *call) {
    const struct function *function = hrt_callee(call)->data;
    if ((uintptr_t)__builtin_frame_address(0) < native_stack_floor ||
        call->frame + function->frame_size > stack_ceiling) {
        raise_error("stack overflow");
    }
    const struct instruction *last = execute(call, function->code);
    return last->opcode == OP_RETURN ? pop()
                                     : hrt_tail_call(call, mode_of(last), (size_t)last->operand);
}

static value new_closure(enum hrt_mode mode, const struct function *function, int captured) {
    struct hrt_function code = {interpret, function, (uint32_t)function->arity, HRT_CURRIED};
    return hrt_closure_new(machine.mutator, &machine.closures, mode, &code, (size_t)captured);
}

static struct cons *to_list(value word) {
    if (word != 0 && !has_type(word, machine.cons_type)) {
        raise_error("expected a list");
    }
    return (struct cons *)word;
}

static void replace(int count, value result) {
    drop(count);
    push(result);
}

/* No slot may be left pointing at a freed local. */
static void end_region(const struct hrt_call *call, const struct instruction *end) {
    struct hrt_mutator *mutator = machine.mutator;
    hrt_handle top = hrt_shadow_mark(mutator);
    for (hrt_handle slot = call->frame; slot < top; slot++) {
        if (is_object(hrt_get_tagged(slot)) && hrt_innermost_region_holds(mutator, hrt_get(slot))) {
            if (slot >= top - end->operand) {
                raise_error("a local would outlive its region, as a result or in a tail call");
            }
            hrt_set_tagged(slot, machine.expired);
        }
    }
    hrt_region_end_at(mutator, hrt_region_innermost(mutator), end->site);
}

/* The instructions that neither jump nor end the function. */
static void step(struct hrt_call *call, const struct instruction *instruction) {
    struct hrt_mutator *mutator = machine.mutator;
    enum hrt_mode mode = mode_of(instruction);
    const struct node *source = instruction->source;
    int operand = instruction->operand;
    switch (instruction->opcode) {
    case OP_CONSTANT:
        push(machine.constants[operand]);
        break;
    case OP_NIL:
        push(0);
        break;
    case OP_SLOT:
        if (hrt_get_tagged(call->frame + operand) == machine.expired) {
            raise_error("this local's region has ended");
        }
        push(hrt_get_tagged(call->frame + operand));
        break;
    case OP_CAPTURED:
        push(hrt_callee(call)->captured[hrt_length(hrt_callee(call)) - 1 - (size_t)operand]);
        break;
    case OP_GLOBAL:
        if (operand >= defined_globals) {
            raise_error("this is used before its definition has run");
        }
        push(machine.globals[operand]);
        break;
    case OP_DEFINE:
        defined_globals += operand == defined_globals;
        machine.globals[operand] = pop();
        break;
    case OP_SLIDE:
        replace(operand + 1, peek(0));
        break;
    case OP_CONS:
        replace(2, allocated(HRT_MAKE_IN(mutator, mode, machine.cons_type, struct cons,
                                         .head = peek(1), .tail = (value)to_list(peek(0)))));
        break;
    case OP_RECORD:
        replace(operand, new_record(mode, machine.record_types[source->record->index]));
        break;
    case OP_CLOSURE:
        push(new_closure(mode, instruction->function, operand));
        break;
    case OP_GET:
        replace(1, get_field(mode, peek(0), source->text));
        break;
    case OP_SET:
        set_field(peek(1), source->text, peek(0));
        replace(2, 0);
        break;
    case OP_OPERATOR:
        replace(2, operate(mode, (enum operation)operand));
        break;
    case OP_CALL:
        push(hrt_apply(mutator, &machine.closures, mode, (size_t)operand));
        break;
    case OP_BEGIN_REGION:
        if (hrt_region_begin_at(mutator, instruction->site).serial == 0) {
            raise_error(NULL);
        }
        break;
    default:
        end_region(call, instruction);
        break;
    }
}

/* Runs from `next` up to a return, a tail call or the end of a try's body, and returns that. */
static const struct instruction *execute(struct hrt_call *call, const struct instruction *next) {
    const struct instruction *code = ((const struct function *)hrt_callee(call)->data)->code;
    for (;; next++) {
        int target = next->operand;
        bool jumps = false;
        machine.source = next->source;
        switch (next->opcode) {
        case OP_RETURN:
        case OP_TAIL_CALL:
        case OP_END_TRY:
            return next;
        case OP_JUMP:
            jumps = true;
            break;
        case OP_JUMP_UNLESS:
            jumps = peek(0) == of_int(0) || peek(0) == 0;
            drop(1);
            break;
        case OP_MATCH: {
            const struct cons *cell = to_list(pop());
            jumps = !cell;
            if (cell) {
                push(cell->head);
                push(cell->tail);
            }
            break;
        }
        case OP_TRY:
            jumps = !attempt(call, next, &next);
            break;
        default:
            step(call, next);
        }
        next = jumps ? code + target - 1 : next;
    }
}

static void set_stack_limits(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    rlim_t native_bytes = limit.rlim_cur < STACK_BYTES ? limit.rlim_cur : STACK_BYTES;
    native_stack_floor = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)native_bytes / 4 * 3;
    /* Half is left for the runtime, which rearranges a call's arguments above its frame. */
    stack_ceiling = hrt_shadow_mark(machine.mutator) + STACK_BYTES / 2 / sizeof *stack_ceiling;
}

void run_program(const struct program *program) {
    set_stack_limits();
    hrt_set_region_fault_hook(on_region_fault, NULL);
    for (; builtin_names[defined_globals]; defined_globals++) {
        struct hrt_function builtin = {.code = builtin_code[defined_globals], .arity = 1};
        machine.globals[defined_globals] =
            hrt_closure_new(machine.mutator, &machine.closures, HRT_HEAP, &builtin, 0);
    }
    push(new_closure(HRT_HEAP, program->functions, 0));
    push(0);
    hrt_apply(machine.mutator, &machine.closures, HRT_HEAP, 1);
}
