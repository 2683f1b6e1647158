#include "parts.h"

#include "objects.h"

static bool outranks(const struct heap_part *left, const struct heap_part *right) {
    return left->amount.bytes != right->amount.bytes ? left->amount.bytes > right->amount.bytes
                                                     : strcmp(left->type, right->type) < 0;
}

static void rank(struct heap_suspect *suspect, struct heap_part part) {
    size_t place = suspect->part_count;
    suspect->part_count += suspect->part_count < HEAP_MAX_PARTS;
    for (; place > 0 && outranks(&part, &suspect->parts[place - 1]); place--) {
        if (place < HEAP_MAX_PARTS) {
            suspect->parts[place] = suspect->parts[place - 1];
        }
    }
    if (place < HEAP_MAX_PARTS) {
        suspect->parts[place] = part;
    }
}

void parts_describe(struct heap_suspect *suspect, const struct heap_amount *amounts,
                    const struct labels *types) {
    enum {
        RARE_DIVISOR = 100
    };
    struct heap_part closure = {0};
    suspect->external_bytes = amounts[LABEL_NONE].bytes;
    suspect->accumulated = (struct heap_amount){.bytes = suspect->external_bytes};
    for (size_t label = LABEL_NONE + 1; label < types->names.count; label++) {
        struct heap_part part = {types->names.items[label], amounts[label]};
        if (part.amount.objects == 0) {
            continue;
        }
        heap_amount_add(&suspect->accumulated, part.amount);
        rank(suspect, part);
        if (objects_is_closure(part.type) && part.amount.objects > closure.amount.objects) {
            closure = part;
        }
    }
    /* A closure is small beside what it captures, but it names the code at fault. */
    struct heap_part *last = &suspect->parts[HEAP_MAX_PARTS - 1];
    if (closure.amount.objects > suspect->accumulated.objects / RARE_DIVISOR && last->type &&
        outranks(last, &closure)) {
        *last = closure;
    }
}
