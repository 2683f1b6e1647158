/* Named roots, shadow stacks, locals, pins and queued finalizers; ephemerons; external bytes. */
#include "view.h"

#include <dump/debug.h>

#include <inttypes.h>

/* A root's detail[0] is its scheme and, above that, its place among its fellows. */
enum {
    SCHEME_BITS = 8,
    MAX_ROOT_SLOTS = 1 << 26,
};

/* The place of a named root that has just one slot. */
#define ONLY_SLOT (UINT64_MAX >> SCHEME_BITS)

static bool add_root(struct heap *heap, struct root root, unsigned scheme, uint64_t place,
                     struct heap_error *error) {
    root.target = decode_target(hrt_view_of(heap)->types.schemes[scheme], root.raw);
    root.detail[0] = place << SCHEME_BITS | scheme;
    return vector_push(&heap->roots, root) || heap_fail_memory(error);
}

static bool add_named_root(struct heap *heap, const uint8_t *record, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    unsigned word_size = view->machine.word_size;
    heap_addr start = HRT_ADDRESS(view, record, decode_root, slots);
    heap_addr end = HRT_ADDRESS(view, record, decode_root, end);
    uint64_t count = HRT_CELL(view, record, decode_root, count);
    uint32_t scheme = HRT_U32(view, record, decode_root, scheme);
    if (start.raw == 0) {
        return true;
    }
    if (end.raw != 0) {
        uint64_t top;
        if (!dump_read_word(heap->dump, end, &top)) {
            hrt_view_note_missing(view, "root slots");
            return true;
        }
        count = top == 0 ? 0 : (top - start.raw) / word_size;
    }
    if (scheme >= DECODE_MAX_SCHEMES || count > MAX_ROOT_SLOTS - heap->roots.count) {
        return hrt_view_contradict(
            heap, start, error, "a root has %" PRIu64 " slots of scheme %" PRIu32, count, scheme);
    }
    struct hrt_table slots;
    if (!hrt_view_table(heap, "root slots", start, count, word_size, &slots, error)) {
        return false;
    }
    for (uint64_t i = 0; i < slots.count; i++) {
        struct root root = {
            .slot = heap_addr_plus(start, i * word_size),
            .raw = decode_word(view->machine, slots.bytes + i * word_size),
            .detail[1] = HRT_CELL(view, record, decode_root, name),
            .kind = HEAP_ROOT_GLOBAL,
        };
        if (!add_root(heap, root, scheme, count == 1 && end.raw == 0 ? ONLY_SLOT : i, error)) {
            return false;
        }
    }
    return true;
}

static bool add_shadow_stack(struct heap *heap, const struct hrt_mutator_view *mutator,
                             struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (uint64_t i = 0; i < mutator->shadow.count && heap->roots.count < MAX_ROOT_SLOTS; i++) {
        const uint8_t *entry = HRT_RECORD(mutator->shadow, decode_shadow_entry, i);
        uint64_t origin =
            decode_u64(view->machine, entry + offsetof(struct decode_shadow_entry, origin));
        struct root root = {
            .slot = heap_addr_plus(mutator->shadow.address, i * sizeof(struct decode_shadow_entry)),
            .raw = HRT_CELL(view, entry, decode_shadow_entry, value),
            .detail[1] = origin & ((UINT64_C(1) << DECODE_SHADOW_SCHEME_SHIFT) - 1),
            .thread = mutator->thread,
            .kind = HEAP_ROOT_STACK,
        };
        if (!add_root(heap, root, (unsigned)(origin >> DECODE_SHADOW_SCHEME_SHIFT), i, error)) {
            return false;
        }
    }
    return true;
}

/* The collector takes every local for a root, whether or not anything refers to it. */
static bool add_locals(struct heap *heap, const struct hrt_local_run *run,
                       struct heap_error *error) {
    const struct index *index = &heap->index;
    struct index_cursor cursor =
        index_cursor(index, index_count_below(index, run->range.start),
                     index_count_below(index, heap_range_end(run->range)), false);
    struct object_ref locals[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    for (size_t count; (count = index_cursor_next(&cursor, locals, ids)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            struct root root = {
                .raw = locals[i].address.raw,
                .thread = hrt_view_of(heap)->regions.stacks.items[run->stack].thread,
                .kind = HEAP_ROOT_REGION,
            };
            if (!add_root(heap, root, 0, 0, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool add_pins(struct heap *heap, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    for (uint64_t i = 0; i < view->pins.count; i++) {
        const uint8_t *record = HRT_RECORD(view->pins, decode_pin, i);
        struct root root = {
            .slot = heap_addr_plus(view->pins.address, i * sizeof(struct decode_pin)),
            .raw = HRT_CELL(view, record, decode_pin, object),
            .detail[1] = HRT_CELL(view, record, decode_pin, site),
            .kind = HRT_ROOT_PIN,
        };
        if (root.raw == 0) {
            continue;
        }
        if (!vector_push(&view->pinned, heap_addr_of(root.raw))) {
            return heap_fail_memory(error);
        }
        if (!add_root(heap, root, 0, 0, error)) {
            return false;
        }
    }
    vector_sort(&view->pinned, hrt_view_compare_addresses);
    return true;
}

static bool add_queued_finalizers(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (uint64_t i = 0; i < view->finalizing.count; i++) {
        const uint8_t *record = HRT_RECORD(view->finalizing, decode_finalizer, i);
        struct root root = {
            .slot = heap_addr_plus(view->finalizing.address, i * sizeof(struct decode_finalizer)),
            .raw = HRT_CELL(view, record, decode_finalizer, object),
            .kind = HEAP_ROOT_FINALIZER,
        };
        if (!add_root(heap, root, 0, i, error)) {
            return false;
        }
    }
    return true;
}

static bool add_ephemerons(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (size_t i = 0; i < view->ephemerons.count; i++) {
        heap_id object = heap_referent(heap, view->ephemerons.items[i]);
        struct heap_field key;
        struct heap_field data;
        heap_field(heap, object, 0, &key);
        heap_field(heap, object, 1, &data);
        struct ephemeron ephemeron = {
            .object = view->ephemerons.items[i],
            .data = data.target,
            .first_key = heap->ephemeron_keys.count,
            .key_count = key.kind == HEAP_FIELD_REF,
        };
        if ((ephemeron.key_count > 0 && !vector_push(&heap->ephemeron_keys, key.target)) ||
            !vector_push(&heap->ephemerons, ephemeron)) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

static bool note_limits(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    if (!view->missing_table && !view->is_blind) {
        return true;
    }
    heap->info.is_partial = true;
    if (!view->missing_table) {
        return heap_add_note(heap, error,
                             "The runtime's types are damaged, so no object can be decoded.");
    }
    return heap_add_note(heap, error, "The runtime's record of its %s is not in the dump, so %s.",
                         view->missing_table,
                         view->is_blind ? "no object can be decoded" : "every count is a floor");
}

bool hrt_view_find_roots(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    bool ok = true;
    for (uint64_t i = 0; ok && i < view->roots.count; i++) {
        ok = add_named_root(heap, HRT_RECORD(view->roots, decode_root, i), error);
    }
    for (size_t i = 0; ok && i < view->mutators.count; i++) {
        ok = add_shadow_stack(heap, &view->mutators.items[i], error);
    }
    for (size_t i = 0; ok && i < view->regions.runs.count; i++) {
        ok = add_locals(heap, &view->regions.runs.items[i], error);
    }
    return ok && add_pins(heap, error) && add_queued_finalizers(heap, error) &&
           add_ephemerons(heap, error) && note_limits(heap, error);
}

static bool add_externals(struct heap *heap, struct hrt_table finalizers) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (uint64_t i = 0; i < finalizers.count; i++) {
        const uint8_t *record = HRT_RECORD(finalizers, decode_finalizer, i);
        struct external external = {
            .holder = heap_referent(heap, HRT_ADDRESS(view, record, decode_finalizer, object)),
            .buffer = heap->externals.count,
            .bytes = HRT_CELL(view, record, decode_finalizer, external_bytes),
        };
        if (external.holder != HEAP_NO_OBJECT && external.bytes != 0 &&
            !vector_push(&heap->externals, external)) {
            return false;
        }
    }
    return true;
}

bool hrt_view_find_externals(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    return (add_externals(heap, view->finalizers) && add_externals(heap, view->finalizing)) ||
           heap_fail_memory(error);
}

static const char *name_global(struct heap *heap, const struct root *root, uint64_t place,
                               const char *variable) {
    const char *name = hrt_view_name(heap, heap_addr_of(root->detail[1]), "");
    if (name && !*name) {
        return string_pool_intern(&heap->names, *variable ? variable : "unnamed root");
    }
    return !name || place == ONLY_SLOT
               ? name
               : string_pool_format(&heap->names, "%s[%" PRIu64 "]", name, place);
}

static const char *name_root(struct heap *heap, const struct root *root, const char *variable) {
    uint64_t place = root->detail[0] >> SCHEME_BITS;
    const char *where;
    switch (root->kind) {
    case HEAP_ROOT_GLOBAL:
        return name_global(heap, root, place, variable);
    case HEAP_ROOT_STACK:
        return string_pool_format(&heap->names, "stack[%" PRIu64 "]", place);
    case HEAP_ROOT_REGION:
        where = hrt_regions_site_at(heap, root->target);
        return where ? string_pool_format(&heap->names, "region %s", where) : NULL;
    case HRT_ROOT_PIN:
        where = hrt_view_name_caller(heap, heap_addr_of(root->detail[1]));
        return where ? string_pool_format(&heap->names, "pin %s", where) : NULL;
    default:
        return string_pool_format(&heap->names, "finalizer queue[%" PRIu64 "]", place);
    }
}

bool hrt_view_describe_root(struct heap *heap, const struct root *root, struct heap_root *out) {
    unsigned scheme = root->detail[0] & ((1U << SCHEME_BITS) - 1);
    out->value.address = root->slot;
    out->value.raw = root->raw;
    out->value.declared = decode_slot_name(scheme == 0 ? DECODE_SLOT_POINTER : DECODE_SLOT_TAGGED);
    hrt_view_decode_value(hrt_view_of(heap), scheme, &out->value);
    if (root->kind == HEAP_ROOT_GLOBAL &&
        !dump_name_global(heap->dump, root->slot, out->value.name, sizeof out->value.name)) {
        out->value.name[0] = '\0';
    }
    out->name = name_root(heap, root, out->value.name);
    return out->name != NULL;
}

/* An entry of a shadow stack records the top of the frame that pushed it. */
heap_addr hrt_view_frame_of_root(const struct root *root) {
    return heap_addr_of(root->detail[1] - 1);
}
