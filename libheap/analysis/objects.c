#include "objects.h"

void heap_objects_deinit(struct heap_objects *objects) {
    free(objects->items);
    *objects = (struct heap_objects){0};
}

struct id_range objects_immortal_in(const struct heap *heap, const struct area *area) {
    if (!(heap->immortal_spaces >> area->space & 1)) {
        return (struct id_range){0};
    }
    return (struct id_range){
        .first = index_count_below(&heap->index, area->range.start),
        .end = index_count_below(&heap->index, heap_range_end(area->range)),
    };
}

const char *objects_type_of(struct heap *heap, struct object_ref object) {
    const char *type;
    return heap->backend->name_types(heap, &object, 1, &type) ? type : NULL;
}

bool objects_name_types(struct heap *heap, struct object_batch *batch, struct heap_error *error) {
    return heap->backend->name_types(heap, batch->refs, batch->count, batch->types) ||
           heap_fail_memory(error);
}

bool objects_name_sites(struct heap *heap, struct object_batch *batch, struct heap_error *error) {
    if (!heap->backend->name_sites) {
        memset(batch->sites, 0, batch->count * sizeof *batch->sites);
        return true;
    }
    return heap->backend->name_sites(heap, batch->refs, batch->count, batch->sites) ||
           heap_fail_memory(error);
}

bool objects_is_immortal(const struct heap *heap, heap_addr object) {
    return heap->immortal_spaces != 0 &&
           heap->immortal_spaces >> index_area_at(&heap->index, object)->space & 1;
}

void objects_describe(struct heap *heap, struct object_ref object, struct heap_object *out) {
    *out = (struct heap_object){0};
    heap->backend->describe(heap, object, out);
    out->address = object.address;
}
