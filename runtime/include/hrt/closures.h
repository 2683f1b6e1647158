/*
 * Closures, and their application in the style of ML: curried or tupled, partial, exact or with
 * arguments to spare, and with proper tail calls. Values are words under one tag scheme, and are
 * passed on the shadow stack.
 *
 *     hrt_push_value(mutator, closures, add);
 *     hrt_push_value(mutator, closures, one);
 *     uintptr_t increment = hrt_apply(mutator, closures, HRT_LOCAL, 1);
 */
#ifndef HRT_CLOSURES_H
#define HRT_CLOSURES_H

#include <hrt/modes.h>
#include <hrt/roots.h>

HEAP_API_BEGIN

enum hrt_apply_failure {
    HRT_APPLY_NOT_A_FUNCTION,
    HRT_APPLY_NOT_A_TUPLE, /* of the length that a tupled function takes */
    HRT_APPLY_OUT_OF_MEMORY,
};

/* It may leave by longjmp. Otherwise its result is that of the call that failed. */
typedef uintptr_t hrt_apply_failure_hook(struct hrt_mutator *mutator, enum hrt_apply_failure why);

/* How one language represents functions. */
struct hrt_closures {
    /* Set these, then call hrt_closures_register. */
    struct decode_scheme definition;
    uintptr_t null; /* a null reference, with the tag that closures and tuples are to bear */
    hrt_apply_failure_hook *on_failure; /* without one, a call that fails gives `null` */

    hrt_scheme scheme;
    const struct hrt_type *closure_type;
    const struct hrt_type *partial_type;
    const struct hrt_type *tuple_type;
};

/* Registers the scheme and the types "closure", "partial application" and "tuple". */
bool hrt_closures_register(struct hrt_closures *closures, struct heap_error *error);

/* A call in progress. */
struct hrt_call {
    struct hrt_mutator *mutator;
    const struct hrt_closures *closures;
    hrt_handle frame; /* the closure, then its arguments */

    /* Set by hrt_tail_call. */
    size_t pending_count;
    enum hrt_mode pending_mode;
};

/*
 * It always gets as many arguments as its arity. What it pushes is popped for it, but only after
 * its HRT_REGION has ended, so it should pop locals of that region itself.
 */
typedef uintptr_t hrt_code(struct hrt_call *call);

enum hrt_function_kind {
    HRT_CURRIED,
    HRT_TUPLED, /* applied to one tuple, whose components its code gets as arguments */
};

struct hrt_function {
    hrt_code *code;
    const void *data; /* for the code's own use; the collector ignores it */
    uint32_t arity;   /* at least 1 */
    enum hrt_function_kind kind;
};

/* A partial application has no code, and captures a closure and then its first arguments. */
struct hrt_closure {
    hrt_long_header header;
    hrt_code *code;
    const void *data;
    uintptr_t arity;
    uintptr_t kind;
    uintptr_t captured[];
};

struct hrt_tuple {
    hrt_long_header header;
    uintptr_t components[];
};

DECODE_INLINE hrt_handle hrt_push_value(struct hrt_mutator *mutator,
                                        const struct hrt_closures *closures, uintptr_t value) {
    return hrt_push_tagged(mutator, closures->scheme, value);
}

/*
 * These four pop their operands from the shadow stack, and are safepoints. `mode` is where they
 * allocate, if they do.
 */

/* Each takes the `count` newest entries, oldest first, as what it holds. */
uintptr_t hrt_closure_new(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                          enum hrt_mode mode, const struct hrt_function *function, size_t count);
uintptr_t hrt_tuple_new(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                        enum hrt_mode mode, size_t count);

/*
 * Applies a function to the `count` arguments pushed after it. Too few make a partial application;
 * those to spare are passed to the result.
 */
uintptr_t hrt_apply(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                    enum hrt_mode mode, size_t count);

/* Applies it to the tuple of them, which is not built if the function would only take it apart. */
uintptr_t hrt_apply_tupled(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                           enum hrt_mode mode, size_t count);

/*
 * For `return hrt_tail_call(...)`, with operands as for hrt_apply. The call is made once the code
 * has returned, and so after any HRT_REGION of its has ended: pass no local of that region.
 */
uintptr_t hrt_tail_call(struct hrt_call *call, enum hrt_mode mode, size_t count);

static inline uintptr_t hrt_argument(const struct hrt_call *call, size_t index) {
    return hrt_get_tagged(call->frame + 1 + index);
}

/* The closure being called. Like any object, it may move at a safepoint. */
static inline struct hrt_closure *hrt_callee(const struct hrt_call *call) {
    heap_addr target = decode_ref_target(call->closures->definition, hrt_get_tagged(call->frame));
    return (struct hrt_closure *)(uintptr_t)target.raw;
}

HEAP_API_END

#endif
