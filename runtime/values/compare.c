/*
 * Structural comparison, depth first, on an explicit stack of pairs.
 *
 * A block's slots are compared from last to first. Pairs of referents are pushed, so the first ends
 * up on top. A difference becomes the verdict and empties the stack, all of which comes later in
 * the order; what is pushed after that comes earlier, and may still overrule it.
 *
 * Cycles and sharing are met with union-find over the pairs that were entered. That is too slow to
 * do always, so short bursts of it alternate with long unchecked stretches. Every burst merges
 * classes, of which there are no more than objects, so the whole takes linear time.
 */
#include "address_map.h"
#include "block.h"
#include "word_stack.h"

#include <decode/value.h>

#include <math.h>
#include <stdlib.h>

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

enum {
    PAIR_WORDS = 3,        /* left, right, and the element at which to resume */
    ELEMENTS_AT_ONCE = 32, /* so that long arrays neither fill the stack nor delay a verdict */
    SHORT_TEXT_WORDS = 8,
    PREFETCH_BYTES = 2048,
    MERGES_PER_BURST = 8,
    SHORTEST_STRETCH = 128,
    LONGEST_STRETCH = 8192,
};

struct repeats {
    struct address_map parents; /* an object that is absent represents its class */
    size_t stretch;
    unsigned merges_due;
    size_t bursts;
    /* Meeting either of these again is always checked, which finds a long cycle in a few laps. */
    const char *left_landmark;
    const char *right_landmark;
};

struct comparison {
    int verdict;
    size_t unchecked_left;
    struct repeats repeats;
    struct heap_error *error;
    struct word_stack pending;
};

static uintptr_t representative(const struct address_map *parents, uintptr_t object) {
    uintptr_t *parent;
    while ((parent = hrt_address_map_find(parents, object))) {
        const uintptr_t *grandparent = hrt_address_map_find(parents, *parent);
        if (!grandparent) {
            return *parent;
        }
        *parent = *grandparent;
        object = *parent;
    }
    return object;
}

DECODE_INLINE bool is_landmark(const struct repeats *repeats, const char *left, const char *right) {
    return left == repeats->left_landmark || right == repeats->right_landmark;
}

static void end_burst(struct comparison *comparison, const char *left, const char *right) {
    struct repeats *repeats = &comparison->repeats;
    repeats->merges_due = MERGES_PER_BURST;
    comparison->unchecked_left = repeats->stretch;
    if (repeats->stretch < LONGEST_STRETCH) {
        repeats->stretch += SHORTEST_STRETCH;
    }
    repeats->bursts++;
    if ((repeats->bursts & (repeats->bursts - 1)) == 0) {
        repeats->left_landmark = left;
        repeats->right_landmark = right;
    }
}

enum visit {
    VISIT_NEW,
    VISIT_REPEATED,
    VISIT_FAILED,
};

static enum visit check_pair(struct comparison *comparison, const char *left, const char *right) {
    struct repeats *repeats = &comparison->repeats;
    uintptr_t left_class = representative(&repeats->parents, (uintptr_t)left);
    uintptr_t right_class = representative(&repeats->parents, (uintptr_t)right);
    if (left_class == right_class || is_landmark(repeats, left, right)) {
        repeats->stretch = SHORTEST_STRETCH;
    }
    if (left_class == right_class) {
        return VISIT_REPEATED;
    }
    if (!hrt_address_map_add(&repeats->parents, left_class, right_class)) {
        return VISIT_FAILED;
    }
    if (--repeats->merges_due == 0) {
        end_burst(comparison, left, right);
    }
    return VISIT_NEW;
}

static int order_doubles(uint64_t left_bits, uint64_t right_bits) {
    double left = decode_double(left_bits);
    double right = decode_double(right_bits);
    return isunordered(left, right) ? ORDER(!isnan(left), !isnan(right)) : ORDER(left, right);
}

/* For two words that are not both references to objects under the same tag. */
static int order_words(struct decode_scheme scheme, uintptr_t left_word, uintptr_t right_word) {
    static const int ranks[DECODE_VALUE_INVALID + 1] = {[DECODE_VALUE_IMMEDIATE] = 0,
                                                        [DECODE_VALUE_FLOAT] = 1,
                                                        [DECODE_VALUE_NULL] = 2,
                                                        [DECODE_VALUE_REF] = 3};
    struct decode_value left = decode_classify(decode_host_machine(), scheme, left_word);
    struct decode_value right = decode_classify(decode_host_machine(), scheme, right_word);
    if (left.kind != right.kind) {
        return ORDER(ranks[left.kind], ranks[right.kind]);
    }
    if (left.kind == DECODE_VALUE_FLOAT) {
        return order_doubles(left_word, right_word);
    }
    return left.integer != right.integer ? ORDER(left.integer, right.integer)
                                         : ORDER(left.tag, right.tag);
}

static int order_numbers(const struct hrt_type *type, const struct decode_field_record *field,
                         const char *left, const char *right) {
    if (!field_is_structural(type, field)) {
        return 0;
    }
    if (field->slot == DECODE_SLOT_FLOAT) {
        return order_doubles(slot_bits(left), slot_bits(right));
    }
    return ORDER(slot_integer(field, left), slot_integer(field, right));
}

DECODE_INLINE uintptr_t *push_pair(uintptr_t *top, const char *left, const char *right,
                                   size_t start) {
    top[0] = (uintptr_t)left;
    top[1] = (uintptr_t)right;
    top[2] = start;
    return top + PAIR_WORDS;
}

/* This and the next two return the stack's new top. */
DECODE_INLINE uintptr_t *note_order(struct comparison *comparison, uintptr_t *top, int order) {
    if (order == 0) {
        return top;
    }
    comparison->verdict = order;
    return comparison->pending.base;
}

DECODE_INLINE uintptr_t *compare_words(struct comparison *comparison, uintptr_t *top,
                                       struct decode_scheme scheme, uintptr_t left,
                                       uintptr_t right) {
    const char *left_target = hrt_target(scheme, left);
    const char *right_target = (const char *)(uintptr_t)decode_ref_target(scheme, right).raw;
    if (left_target && right_target &&
        decode_retarget(scheme, left, heap_addr_of((uintptr_t)right_target)) == right) {
        __builtin_prefetch(left_target);
        __builtin_prefetch(right_target);
        return push_pair(top, left_target, right_target, 0);
    }
    return note_order(comparison, top, order_words(scheme, left, right));
}

DECODE_INLINE uintptr_t *compare_slots(struct comparison *comparison, uintptr_t *top,
                                       const struct hrt_type *type,
                                       const struct decode_field_record *field, const char *left,
                                       const char *right) {
    if (slot_word(left) == slot_word(right) &&
        decode_slot_words(decode_host_machine(), field->slot) == 1) {
        return top;
    }
    if (field_is_traced(field)) {
        return compare_words(comparison, top, hrt_schemes[field->scheme], slot_word(left),
                             slot_word(right));
    }
    return note_order(comparison, top, order_numbers(type, field, left, right));
}

DECODE_INLINE uintptr_t *compare_elements(struct comparison *comparison, uintptr_t *top,
                                          const struct block *left, const char *right,
                                          size_t start) {
    size_t end = left->length;
    if (end - start > ELEMENTS_AT_ONCE) {
        end = start + ELEMENTS_AT_ONCE;
        top = push_pair(top, left->object, right, end);
    }
    const char *first = block_element(left, start);
    const char *slot = block_element(left, end);
    if (!field_is_traced(left->element) &&
        memcmp(first, right + (first - left->object), (size_t)(slot - first)) == 0) {
        return top;
    }
    while (slot != first) {
        slot -= left->type->element_words * sizeof(uintptr_t);
        top = compare_slots(comparison, top, left->type, left->element, slot,
                            right + (slot - left->object));
    }
    return top;
}

static int order_texts(const struct hrt_text *left, const struct hrt_text *right) {
    int order = memcmp(left->bytes, right->bytes,
                       left->length < right->length ? left->length : right->length);
    return order != 0 ? ORDER(order, 0) : ORDER(left->length, right->length);
}

/* For short texts, which are not worth a call. False proves nothing. */
DECODE_INLINE bool texts_are_identical(const void *left, const void *right) {
    const hrt_word *left_words = plan_payload(left);
    const hrt_word *right_words = plan_payload(right);
    size_t count = hrt_text_words(left_words[0]);
    if (left_words[0] != right_words[0] || count > SHORT_TEXT_WORDS) {
        return false;
    }
    while (count > 0 && left_words[count] == right_words[count]) {
        count--;
    }
    return count == 0;
}

/* Compares what comes before the slots. False if the blocks cannot be compared. */
static bool order_outlines(const struct hrt_type *type, const void *left, const void *right,
                           int *order, struct heap_error *error) {
    const struct hrt_type *right_type = block_of(right).type;
    if (type != right_type) {
        *order = ORDER(type->id, right_type->id);
    } else if (type->kind == HRT_TEXT) {
        *order = order_texts(left, right);
    } else if (type->kind == HRT_ARRAY) {
        *order = ORDER(hrt_length(left), hrt_length(right));
    } else if (type->kind == HRT_CUSTOM) {
        if (!type->ops->compare) {
            return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                             "the custom type %s has no compare operation", type->name);
        }
        int custom_order = type->ops->compare(left, right);
        *order = ORDER(custom_order, 0);
    }
    return true;
}

static __attribute__((noinline)) bool compare_blocks(struct comparison *comparison,
                                                     const char *left_object, const char *right,
                                                     size_t start) {
    struct word_stack *pending = &comparison->pending;
    struct block left = block_of(left_object);
    if (start == 0 && comparison->unchecked_left > 0 &&
        !is_landmark(&comparison->repeats, left_object, right)) {
        comparison->unchecked_left--;
    } else if (start == 0) {
        enum visit visit = check_pair(comparison, left_object, right);
        if (visit != VISIT_NEW) {
            return visit == VISIT_REPEATED || heap_fail_memory(comparison->error);
        }
    }
    if (left.type->kind != HRT_RECORD || !hrt_has_type(right, left.type)) {
        int order = 0;
        if (start == 0 &&
            !order_outlines(left.type, left_object, right, &order, comparison->error)) {
            return false;
        }
        if (order != 0 || left.type->kind == HRT_TEXT) {
            pending->top = note_order(comparison, pending->top, order);
            return true;
        }
    }
    if (!word_stack_reserve(pending, (left.type->field_count + ELEMENTS_AT_ONCE) * PAIR_WORDS)) {
        return heap_fail_memory(comparison->error);
    }
    uintptr_t *top = pending->top;
    if (left.length > 0) {
        top = compare_elements(comparison, top, &left, right, start);
    }
    for (const struct decode_field_record *field = left.element;
         start == 0 && field != left.fields;) {
        field--;
        top = compare_slots(comparison, top, left.type, field, left_object + field->offset,
                            right + field->offset);
    }
    pending->top = top;
    return true;
}

/*
 * Pushes the referents in which two small records differ, except for the first pair, which replaces
 * `*left` and `*right`. NULL, changing neither, if they differ in any other way.
 */
DECODE_INLINE uintptr_t *descend(const struct hrt_value_plan *plan, size_t count, uintptr_t *top,
                                 const char **left, const char **right) {
    const hrt_word *left_words = plan_payload(*left);
    const hrt_word *right_words = plan_payload(*right);
    const char *next_left = NULL;
    const char *next_right = NULL;
#pragma GCC unroll 3
    for (size_t index = count; index-- > 0;) {
        uintptr_t left_word = left_words[index];
        uintptr_t right_word = right_words[index];
        if (left_word == right_word) {
            continue;
        }
        const struct hrt_plan_word *word = &plan->words[index];
        if (__builtin_expect(!plan_word_points(word, left_word) || right_word <= word->tag_mask ||
                                 ((left_word ^ right_word) & word->tag_mask) != 0,
                             0)) {
            return NULL;
        }
        if (next_left) {
            top = push_pair(top, next_left, next_right, 0);
        }
        next_left = (const char *)(left_word & ~word->tag_mask);
        next_right = (const char *)(right_word & ~word->tag_mask);
    }
    *left = next_left;
    *right = next_right;
    return top;
}

/*
 * The inner loop, which keeps its state in registers. It takes pairs off the stack while they are
 * small records or texts that show no difference, and leaves any other for compare_blocks.
 */
static void skim(struct comparison *comparison) {
    const uintptr_t *base = comparison->pending.base;
    const uintptr_t *limit = comparison->pending.end - (HRT_PLAN_WORDS + 1) * PAIR_WORDS;
    uintptr_t *top = comparison->pending.top;
    size_t unchecked_left = comparison->unchecked_left;
    const char *left = NULL;
    const char *right = NULL;
    struct last_type last = {0};
    for (;; unchecked_left--) {
        if (!left) {
            if (top == base || top[-1] != 0) {
                break;
            }
            top -= PAIR_WORDS;
            left = (const char *)top[0];
            right = (const char *)top[1];
        }
        __builtin_prefetch(left + PREFETCH_BYTES);
        __builtin_prefetch(right + PREFETCH_BYTES);
        const struct hrt_type_info *info = predict_info(&last, left);
        uintptr_t *new_top = NULL;
        if (unchecked_left > 0 && top <= limit && !is_landmark(&comparison->repeats, left, right) &&
            decode_header_tag(slot_word(left) ^ slot_word(right)) == 0) {
            const struct hrt_value_plan *plan = &info->values;
            /* A constant count unrolls, which pays for cells and tree nodes. */
            if (plan->small_words == 2) {
                new_top = descend(plan, 2, top, &left, &right);
            } else if (plan->small_words == 3) {
                new_top = descend(plan, 3, top, &left, &right);
            } else if (plan->small_words > 0) {
                new_top = descend(plan, plan->small_words, top, &left, &right);
            } else if (info->type.kind == HRT_TEXT && texts_are_identical(left, right)) {
                new_top = top;
                left = NULL;
            }
        }
        if (!new_top) {
            top = push_pair(top, left, right, 0);
            break;
        }
        top = new_top;
    }
    comparison->pending.top = top;
    comparison->unchecked_left = unchecked_left;
}

bool hrt_compare(struct hrt_value left, struct hrt_value right, int *order,
                 struct heap_error *error) {
    if (left.scheme.index != right.scheme.index) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "values of different schemes have no order");
    }
    struct comparison comparison; /* not zeroed whole, as most of it is stack */
    comparison.verdict = 0;
    comparison.unchecked_left = LONGEST_STRETCH;
    comparison.repeats =
        (struct repeats){.stretch = LONGEST_STRETCH, .merges_due = MERGES_PER_BURST};
    comparison.error = error;
    struct word_stack *pending = &comparison.pending;
    word_stack_init(pending);
    if (left.word != right.word) {
        pending->top = compare_words(&comparison, pending->top, hrt_schemes[left.scheme.index],
                                     left.word, right.word);
    }
    bool done = true;
    while (done) {
        skim(&comparison);
        if (pending->top == pending->base) {
            break;
        }
        pending->top -= PAIR_WORDS;
        done = compare_blocks(&comparison, (const char *)pending->top[0],
                              (const char *)pending->top[1], pending->top[2]);
    }
    word_stack_release(pending);
    if (comparison.repeats.parents.entries) {
        free(comparison.repeats.parents.entries);
    }
    *order = comparison.verdict;
    return done;
}
