#include "regions/regions.h"

#include <hrt/barrier.h>
#include <hrt/closures.h>

bool hrt_closures_register(struct hrt_closures *closures, struct heap_error *error) {
    static const struct hrt_field closure_fields[] = {
        HRT_FIELD(struct hrt_closure, code, HRT_RAW),
        HRT_FIELD(struct hrt_closure, data, HRT_RAW),
        HRT_FIELD(struct hrt_closure, arity, HRT_RAW),
        HRT_FIELD(struct hrt_closure, kind, HRT_RAW),
        HRT_ELEMENTS(struct hrt_closure, captured, HRT_TAGGED),
    };
    static const struct hrt_field tuple_fields[] = {
        HRT_ELEMENTS(struct hrt_tuple, components, HRT_TAGGED),
    };
    if (!hrt_scheme_register(closures->definition, &closures->scheme, error)) {
        return false;
    }
    if (!decode_is_ref(closures->definition, closures->null) ||
        decode_ref_target(closures->definition, closures->null).raw != 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "%#jx is not a null reference of the scheme",
                         (uintmax_t)closures->null);
    }
    struct hrt_type_spec closure = {.name = "closure",
                                    HRT_STRUCT(struct hrt_closure, closure_fields),
                                    .kind = HRT_ARRAY,
                                    .scheme = &closures->definition,
                                    .holds_addresses = true};
    struct hrt_type_spec partial = closure;
    partial.name = "partial application";
    struct hrt_type_spec tuple = {.name = "tuple",
                                  HRT_STRUCT(struct hrt_tuple, tuple_fields),
                                  .kind = HRT_ARRAY,
                                  .scheme = &closures->definition};
    closures->closure_type = hrt_type_register(&closure, error);
    closures->partial_type = closures->closure_type ? hrt_type_register(&partial, error) : NULL;
    closures->tuple_type = closures->partial_type ? hrt_type_register(&tuple, error) : NULL;
    return closures->tuple_type != NULL;
}

/* A call whose frame is the `entries` newest of the shadow stack. */
static struct hrt_call call_on(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                               size_t entries) {
    return (struct hrt_call){
        .mutator = mutator, .closures = closures, .frame = hrt_shadow_mark(mutator) - entries};
}

static size_t entry_count(const struct hrt_call *call) {
    return (size_t)(hrt_shadow_mark(call->mutator) - call->frame);
}

static void push(const struct hrt_call *call, uintptr_t value) {
    hrt_push_value(call->mutator, call->closures, value);
}

static uintptr_t finish(const struct hrt_call *call, uintptr_t result) {
    hrt_shadow_unwind(call->mutator, call->frame);
    return result;
}

static uintptr_t fail(const struct hrt_call *call, enum hrt_apply_failure why) {
    const struct hrt_closures *closures = call->closures;
    hrt_shadow_unwind(call->mutator, call->frame);
    return closures->on_failure ? closures->on_failure(call->mutator, why) : closures->null;
}

/* The object that an entry refers to, if it is of this type. */
static void *object_at(const struct hrt_call *call, size_t index, const struct hrt_type *type) {
    uintptr_t value = hrt_get_tagged(call->frame + index);
    void *object = (void *)(uintptr_t)decode_target(call->closures->definition, value).raw;
    return object && hrt_has_type(object, type) ? object : NULL;
}

/* Moves the frame's entries into `slots`, which belong to `object`, and returns that as a value. */
static uintptr_t capture(const struct hrt_call *call, void *object, uintptr_t *slots) {
    for (size_t i = 0; i < entry_count(call); i++) {
        hrt_store(call->mutator, object, &slots[i], hrt_get_tagged(call->frame + i));
    }
    heap_addr address = heap_addr_of((uintptr_t)object);
    const struct hrt_closures *closures = call->closures;
    return finish(call, (uintptr_t)decode_retarget(closures->definition, closures->null, address));
}

static uintptr_t close_over(const struct hrt_call *call, enum hrt_mode mode,
                            const struct hrt_type *type, const struct hrt_function *function) {
    struct hrt_closure *closure = hrt_alloc_array_in(call->mutator, mode, type, entry_count(call));
    if (!closure) {
        return fail(call, HRT_APPLY_OUT_OF_MEMORY);
    }
    closure->code = function->code;
    closure->data = function->data;
    closure->arity = function->arity;
    closure->kind = function->kind;
    return capture(call, closure, closure->captured);
}

uintptr_t hrt_closure_new(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                          enum hrt_mode mode, const struct hrt_function *function, size_t count) {
    struct hrt_call call = call_on(mutator, closures, count);
    return close_over(&call, mode, closures->closure_type, function);
}

uintptr_t hrt_tuple_new(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                        enum hrt_mode mode, size_t count) {
    struct hrt_call call = call_on(mutator, closures, count);
    struct hrt_tuple *tuple = hrt_alloc_array_in(mutator, mode, closures->tuple_type, count);
    return tuple ? capture(&call, tuple, tuple->components) : fail(&call, HRT_APPLY_OUT_OF_MEMORY);
}

/* Replaces the entry at `index` with `count` values, keeping those above it. */
static void splice(const struct hrt_call *call, size_t index, const uintptr_t *values,
                   size_t count) {
    size_t entries = entry_count(call);
    for (size_t i = 1; i < count; i++) {
        push(call, call->closures->null);
    }
    for (size_t i = entries - 1; i > index; i--) {
        hrt_set_tagged(call->frame + i + count - 1, hrt_get_tagged(call->frame + i));
    }
    for (size_t i = 0; i < count; i++) {
        hrt_set_tagged(call->frame + index + i, values[i]);
    }
}

/* Makes the newest `count` entries the whole frame. */
static void keep_newest(const struct hrt_call *call, size_t count) {
    hrt_handle kept = hrt_shadow_mark(call->mutator) - count;
    hrt_shadow_unwind(call->mutator, call->frame);
    for (size_t i = 0; i < count; i++) {
        push(call, hrt_get_tagged(kept + i));
    }
}

uintptr_t hrt_tail_call(struct hrt_call *call, enum hrt_mode mode, size_t count) {
    keep_newest(call, count + 1);
    call->pending_count = count + 1;
    call->pending_mode = mode;
    return call->closures->null;
}

/* Applies the function to its first `count` arguments, and leaves the result in their place. */
static void apply_first(const struct hrt_call *call, enum hrt_mode mode, size_t count) {
    size_t entries = entry_count(call);
    for (size_t i = 0; i <= count; i++) {
        push(call, hrt_get_tagged(call->frame + i));
        hrt_set_tagged(call->frame + i, call->closures->null);
    }
    hrt_set_tagged(call->frame + count, hrt_apply(call->mutator, call->closures, mode, count));
    keep_newest(call, entries - count);
}

/* What code hands on, as its result or to a tail call, must have outlived the code's regions. */
static __attribute__((noinline)) void check_survivors(const struct hrt_call *call,
                                                      uintptr_t result) {
    for (size_t i = 0; i <= call->pending_count; i++) {
        uintptr_t value = i < call->pending_count ? hrt_get_tagged(call->frame + i) : result;
        heap_addr target = decode_target(call->closures->definition, value);
        hrt_regions_check_use(call->mutator, (const void *)(uintptr_t)target.raw);
    }
}

/* Runs a saturated call's code. False if that left a tail call in the frame. */
static bool enter(struct hrt_call *call, enum hrt_mode *mode, uintptr_t *result) {
    call->pending_count = 0;
    *result = hrt_callee(call)->code(call);
    hrt_shadow_unwind(call->mutator, call->frame + call->pending_count);
    if (__builtin_expect(call->mutator->locals.shared.checking != 0, 0)) {
        check_survivors(call, *result);
    }
    if (call->pending_count == 0) {
        return true;
    }
    *mode = call->pending_mode;
    hrt_safepoint(call->mutator); /* a loop that allocates only locals has no other */
    return false;
}

static uintptr_t run(struct hrt_call *call, enum hrt_mode mode) {
    const struct hrt_closures *closures = call->closures;
    while (entry_count(call) > 1) {
        const struct hrt_closure *closure = object_at(call, 0, closures->closure_type);
        if (!closure) {
            const struct hrt_closure *partial = object_at(call, 0, closures->partial_type);
            if (!partial) {
                return fail(call, HRT_APPLY_NOT_A_FUNCTION);
            }
            splice(call, 0, partial->captured, hrt_length(partial));
            continue;
        }
        size_t count = entry_count(call) - 1;
        size_t wanted = closure->kind == HRT_TUPLED ? 1 : closure->arity;
        if (count < wanted) {
            struct hrt_function rest = {.arity = (uint32_t)(wanted - count)};
            return close_over(call, mode, closures->partial_type, &rest);
        }
        if (count > wanted) {
            apply_first(call, mode, wanted);
            continue;
        }
        if (closure->kind == HRT_TUPLED) {
            const struct hrt_tuple *tuple = object_at(call, 1, closures->tuple_type);
            if (!tuple || hrt_length(tuple) != closure->arity) {
                return fail(call, HRT_APPLY_NOT_A_TUPLE);
            }
            splice(call, 1, tuple->components, closure->arity);
        }
        uintptr_t result;
        if (enter(call, &mode, &result)) {
            return result;
        }
    }
    return finish(call, hrt_get_tagged(call->frame));
}

uintptr_t hrt_apply(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                    enum hrt_mode mode, size_t count) {
    struct hrt_call call = call_on(mutator, closures, count + 1);
    return run(&call, mode);
}

uintptr_t hrt_apply_tupled(struct hrt_mutator *mutator, const struct hrt_closures *closures,
                           enum hrt_mode mode, size_t count) {
    struct hrt_call call = call_on(mutator, closures, count + 1);
    const struct hrt_closure *closure = object_at(&call, 0, closures->closure_type);
    if (closure && closure->kind == HRT_TUPLED && closure->arity == count) {
        uintptr_t result;
        return enter(&call, &mode, &result) ? result : run(&call, mode);
    }
    struct hrt_call components = call_on(mutator, closures, count);
    struct hrt_tuple *tuple = hrt_alloc_array_in(mutator, mode, closures->tuple_type, count);
    if (!tuple) {
        return fail(&call, HRT_APPLY_OUT_OF_MEMORY);
    }
    push(&call, capture(&components, tuple, tuple->components));
    return run(&call, mode);
}
