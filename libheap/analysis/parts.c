#include "parts.h"

struct parts parts_start(struct heap *heap, const struct dominators *tree) {
    return (struct parts){
        .heap = heap, .tree = tree, .pace = pace_start(heap, "examining suspects", 0)};
}

void parts_deinit(struct parts *parts) {
    free(parts->kinds.items);
    map_deinit(&parts->by_name);
}

/* NULL when out of memory. */
static struct heap_part *kind_of(struct parts *parts, struct object_ref object, const char *type) {
    struct heap_part kind = {.type = type};
    if (objects_is_closure(type)) {
        struct heap_object closure;
        objects_describe(parts->heap, object, &closure);
        if (closure.preview[0] != '\0') {
            kind.code = string_pool_intern(&parts->heap->names, closure.preview);
            if (!kind.code) {
                return NULL;
            }
        }
    }
    uint64_t *number = map_insert(&parts->by_name, (uintptr_t)(kind.code ? kind.code : type));
    if (number && *number == 0 && vector_push(&parts->kinds, kind)) {
        *number = parts->kinds.count;
    }
    return number && *number != 0 ? &parts->kinds.items[*number - 1] : NULL;
}

bool parts_add(struct parts *parts, uint32_t first, uint32_t end, struct heap_error *error) {
    struct object_batch batch;
    for (uint32_t place = first; place < end; place += (uint32_t)batch.count) {
        objects_load(parts->heap, parts->tree->order + place, end - place, &batch);
        if (!objects_name_types(parts->heap, &batch, error) ||
            !pace_advance(&parts->pace, batch.count, error)) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            struct heap_part *kind = kind_of(parts, batch.refs[i], batch.types[i]);
            if (!kind) {
                return heap_fail_memory(error);
            }
            kind->amount.objects++;
            kind->amount.bytes += batch.bytes[i];
            parts->external_bytes += dominators_external(parts->tree, batch.ids[i]);
        }
    }
    return true;
}

static int compare_parts(const void *left_pointer, const void *right_pointer) {
    const struct heap_part *left = left_pointer;
    const struct heap_part *right = right_pointer;
    int order = COMPARE(right->amount.bytes, left->amount.bytes);
    return order != 0 ? order
                      : strcmp(left->code ? left->code : left->type,
                               right->code ? right->code : right->type);
}

void parts_finish(struct parts *parts, struct heap_suspect *suspect) {
    vector_sort(&parts->kinds, compare_parts);
    suspect->external_bytes = parts->external_bytes;
    suspect->accumulated = (struct heap_amount){.bytes = parts->external_bytes};
    size_t closure = SIZE_MAX;
    for (size_t i = 0; i < parts->kinds.count; i++) {
        const struct heap_part *kind = &parts->kinds.items[i];
        suspect->accumulated.objects += kind->amount.objects;
        suspect->accumulated.bytes += kind->amount.bytes;
        if (i < HEAP_MAX_PARTS) {
            suspect->parts[suspect->part_count++] = *kind;
        }
        if (kind->code && (closure == SIZE_MAX ||
                           kind->amount.objects > parts->kinds.items[closure].amount.objects)) {
            closure = i;
        }
    }
    /* A closure is small beside what it captures, but it names the code at fault. */
    if (closure != SIZE_MAX && closure >= HEAP_MAX_PARTS) {
        suspect->parts[HEAP_MAX_PARTS - 1] = parts->kinds.items[closure];
    }
}
