#include "links.h"

#include "core/edges.h"
#include "objects.h"

#include <inttypes.h>

bool links_settle_ephemerons(struct heap *heap, struct heap_error *error) {
    return heap->ephemerons.count == 0 || heap_trace(heap, error);
}

bool links_holds(const struct heap *heap, heap_id holder, const struct heap_field *field) {
    if (field->kind != HEAP_FIELD_REF || field->object == HEAP_NO_OBJECT) {
        return false;
    }
    if (!field->is_weak || heap->ephemeron_edges.count == 0) {
        return !field->is_weak;
    }
    struct edge key = {.from = holder};
    const struct edge *datum =
        bsearch(&key, heap->ephemeron_edges.items, heap->ephemeron_edges.count, sizeof key,
                edge_compare_sources);
    return datum && datum->to == field->object;
}

struct object_words links_words_of(const struct heap *heap, struct object_ref object) {
    uint64_t bytes;
    heap->backend->measure(heap, &object, 1, &bytes);
    return links_words_sized(heap, object, bytes);
}

const char *links_label(struct heap *heap, uint64_t index, const struct heap_field *field) {
    if (field->name[0] == '\0') {
        return string_pool_format(&heap->names, "[%" PRIu64 "]", index);
    }
    return string_pool_format(&heap->names, "%s%s", field->name[0] == '[' ? "" : ".", field->name);
}

uint64_t links_guess_field(struct heap *heap, struct link_site site,
                           const struct heap_object *holder) {
    if (site.slot == LINKS_NO_SLOT || holder->field_count == 0) {
        return 0;
    }
    struct heap_field last;
    heap_field(heap, site.holder, holder->field_count - 1, &last);
    uint64_t last_slot = (last.address.raw - holder->address.raw) >> heap->index.word_shift;
    uint64_t from_end = last_slot - site.slot;
    return from_end < holder->field_count ? holder->field_count - 1 - from_end : 0;
}

bool links_step(struct heap *heap, struct link_site site, const struct ignore_list *ignored,
                struct heap_path_step *out, struct heap_error *error) {
    struct heap_object holder;
    if (!heap_describe(heap, site.holder, &holder, error)) {
        return false;
    }
    *out = (struct heap_path_step){.label = "[?]", .object = site.object, .length = 1};
    uint64_t guess = links_guess_field(heap, site, &holder);
    for (uint64_t i = 0; i < holder.field_count; i++) {
        uint64_t index = (guess + i) % holder.field_count;
        struct heap_field field;
        heap_field(heap, site.holder, index, &field);
        if (field.object == site.object && links_holds(heap, site.holder, &field) &&
            !(ignored && ignore_field(ignored, site.holder, holder.type, index, &field))) {
            out->field = index;
            out->label = links_label(heap, index, &field);
            break;
        }
    }
    return out->label || heap_fail_memory(error);
}

bool heap_step_between(struct heap *heap, heap_id holder, heap_id object,
                       struct heap_path_step *out, struct heap_error *error) {
    struct object_words words = links_words_of(heap, index_ref(&heap->index, holder));
    struct link_site site = {
        .holder = holder,
        .object = object,
        .slot = links_slot_of(words, heap_object_address(heap, object)),
    };
    return links_settle_ephemerons(heap, error) && links_step(heap, site, NULL, out, error);
}
