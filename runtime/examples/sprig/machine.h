/*
 * Sprig's values and interpreter. A value is a word tagged as in OCaml: an odd one is an integer,
 * zero is [], and any other is the address of an object.
 */
#ifndef SPRIG_MACHINE_H
#define SPRIG_MACHINE_H

#include "code.h"

#include <hrt/hrt.h>

#include <stdio.h>

typedef uintptr_t value;

enum {
    STACK_BYTES = 64 << 20
};

struct cons {
    hrt_header header;
    value head;
    value tail;
};

struct boxed_float {
    hrt_header header;
    double number;
};

struct machine {
    struct hrt_mutator *mutator;
    struct hrt_closures closures;
    const struct hrt_type *cons_type;
    const struct hrt_type *float_type;
    const struct hrt_type *string_type;
    const struct hrt_type **record_types;
    value *constants;
    value *globals;
    value out_of_memory;       /* an exception made in advance */
    value expired;             /* stands in for a variable whose region has ended */
    const struct node *source; /* of the instruction being executed */
};

extern struct machine machine;

static inline value of_int(intptr_t number) {
    return (value)number << 1 | 1;
}

static inline intptr_t to_int(value word) {
    return (intptr_t)word >> 1;
}

static inline bool is_int(value word) {
    return word & 1;
}

static inline bool is_object(value word) {
    return word != 0 && !is_int(word);
}

static inline bool has_type(value word, const struct hrt_type *type) {
    return is_object(word) && hrt_has_type((const void *)word, type);
}

/* The shadow stack is the machine's stack, so the collector sees every slot. */
static inline void push(value word) {
    hrt_push_value(machine.mutator, &machine.closures, word);
}

static inline value peek(int below_top) {
    return hrt_get_tagged(hrt_shadow_mark(machine.mutator) - 1 - below_top);
}

static inline void drop(int count) {
    hrt_shadow_unwind(machine.mutator, hrt_shadow_mark(machine.mutator) - count);
}

static inline value pop(void) {
    return hrt_pop_tagged(machine.mutator, hrt_shadow_mark(machine.mutator) - 1);
}

/* machine.c */
void run_program(const struct program *program);
hrt_apply_failure_hook on_apply_failure;
_Noreturn void raise_value(value exception);
_Noreturn void raise_error(const char *message); /* NULL means out of memory */

/* values.c. Each raises an exception on failure. Operands on the stack are left there. */
value allocated(void *object);
value new_float(enum hrt_mode mode, double number);
value new_record(enum hrt_mode mode, const struct hrt_type *type);
value get_field(enum hrt_mode mode, value record, const char *name);
void set_field(value record, const char *name, value word);
value operate(enum hrt_mode mode, enum operation operation);
void write_value(FILE *out, value word, int depth);

/* The builtins take one argument each. */
extern const char *const builtin_names[];
extern hrt_code *const builtin_code[];

#endif
