/* Single objects, fields and roots, in full. */
#include "model.h"

uint32_t heap_object_count(const struct heap *heap) {
    return heap->index.object_count;
}

heap_addr heap_object_address(const struct heap *heap, heap_id object) {
    return index_ref(&heap->index, object).address;
}

uint64_t heap_object_bytes(const struct heap *heap, heap_id object) {
    struct object_ref ref = index_ref(&heap->index, object);
    uint64_t bytes;
    heap->backend->measure(heap, &ref, 1, &bytes);
    return bytes;
}

uint64_t heap_locate_indirect(const struct heap *heap, heap_addr *target,
                              const struct extent **extent, enum resolution *resolution) {
    *resolution = heap->backend->resolve(heap, target);
    if (*resolution != RESOLUTION_MOVED) {
        return INDEX_NOWHERE;
    }
    uint64_t position = index_find(&heap->index, *target, extent);
    if (position == INDEX_NOWHERE) {
        *resolution = RESOLUTION_BROKEN;
    }
    return position;
}

heap_id heap_referent(const struct heap *heap, heap_addr target) {
    const struct extent *extent;
    uint64_t position = target.raw == 0 ? INDEX_NOWHERE : heap_locate(heap, &target, &extent);
    return position == INDEX_NOWHERE ? HEAP_NO_OBJECT : index_rank(&heap->index, position);
}

static bool object_covers(struct heap *heap, heap_id object, heap_addr address) {
    if (object >= heap->index.object_count) {
        return false;
    }
    heap_addr start = heap_object_address(heap, object);
    struct heap_range extent = {heap_addr_minus(start, heap->backend->header_offset),
                                heap_object_bytes(heap, object)};
    return start.raw == address.raw || heap_range_contains(extent, address);
}

heap_id heap_object_at(struct heap *heap, heap_addr address) {
    /* An empty object's address is also its neighbour's header, so a start is tried first. */
    heap_id next = index_count_below(&heap->index, address);
    bool starts_here =
        next < heap->index.object_count && heap_object_address(heap, next).raw == address.raw;
    if (!starts_here && object_covers(heap, next - 1, address)) {
        return next - 1;
    }
    return object_covers(heap, next, address) ? next : HEAP_NO_OBJECT;
}

bool heap_describe(struct heap *heap, heap_id object, struct heap_object *out,
                   struct heap_error *error) {
    const struct backend *backend = heap->backend;
    struct object_ref ref = index_ref(&heap->index, object);
    *out = (struct heap_object){0};
    backend->describe(heap, ref, out);
    out->address = ref.address;
    out->space = heap->spaces[index_area_at(&heap->index, ref.address)->space].name;
    if (!backend->name_types(heap, &ref, 1, &out->type) ||
        (backend->name_sites && !backend->name_sites(heap, &ref, 1, &out->site))) {
        return heap_fail_memory(error);
    }
    return true;
}

static void link_field(const struct heap *heap, struct heap_field *field) {
    bool is_reference = field->kind == HEAP_FIELD_REF;
    field->object = is_reference ? heap_referent(heap, field->target) : HEAP_NO_OBJECT;
}

void heap_field(struct heap *heap, heap_id object, uint64_t index, struct heap_field *out) {
    *out = (struct heap_field){0};
    heap->backend->field(heap, index_ref(&heap->index, object), index, out);
    link_field(heap, out);
}

const char *heap_field_kind_name(enum heap_field_kind kind) {
    static const char *const names[] = {
        [HEAP_FIELD_REF] = "ref",
        [HEAP_FIELD_NULL] = "null",
        [HEAP_FIELD_IMMEDIATE] = "immediate",
        [HEAP_FIELD_FLOAT] = "float",
        [HEAP_FIELD_INT64] = "int64",
        [HEAP_FIELD_RAW] = "raw",
    };
    return names[kind];
}

size_t heap_root_count(const struct heap *heap) {
    return heap->roots.count;
}

bool heap_root(struct heap *heap, size_t index, struct heap_root *out, struct heap_error *error) {
    const struct root *root = &heap->roots.items[index];
    *out = (struct heap_root){
        .kind = root->kind,
        .thread = root->thread,
        .is_conservative = root->is_conservative,
    };
    if (!heap->backend->describe_root(heap, root, out)) {
        return heap_fail_memory(error);
    }
    link_field(heap, &out->value);
    return true;
}

const char *heap_root_kind_name(enum heap_root_kind kind) {
    static const char *const names[] = {
        [HEAP_ROOT_GLOBAL] = "global",     [HEAP_ROOT_STACK] = "stack",
        [HEAP_ROOT_REGISTER] = "register", [HEAP_ROOT_C] = "c",
        [HEAP_ROOT_REGION] = "region",     [HEAP_ROOT_FINALIZER] = "finalizer",
        [HEAP_ROOT_RUNTIME] = "runtime",   [HEAP_ROOT_STATIC] = "static",
    };
    return names[kind];
}
