/* Ephemerons and weak arrays. Only the runtime's lists tell them from other abstract blocks. */
#include "roots.h"

#include "block.h"
#include "variables.h"

static const char what[] = "a list of ephemerons";

static bool is_reference(const struct ocaml_runtime *runtime, uint64_t value) {
    return !decode_ocaml_is_int(value) && value != runtime->no_value.raw;
}

/* A weak array is an ephemeron with no data, and holds nothing. */
static void add_ephemeron(struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    ocaml_put(runtime, &runtime->ephemerons, block->address.raw, 1);
    uint64_t data = ocaml_field(block, OCAML_EPHEMERON_DATA);
    if (!is_reference(runtime, data)) {
        return;
    }
    size_t first_key = heap->ephemeron_keys.count;
    for (uint64_t i = OCAML_EPHEMERON_KEYS; i < block->size; i++) {
        if (is_reference(runtime, ocaml_field(block, i))) {
            ocaml_push(runtime, &heap->ephemeron_keys, heap_addr_of(ocaml_field(block, i)));
        }
    }
    struct ephemeron ephemeron = {block->address, heap_addr_of(data), first_key,
                                  heap->ephemeron_keys.count - first_key};
    ocaml_push(runtime, &heap->ephemerons, ephemeron);
}

static void add_list(struct heap *heap, heap_addr link) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_walk walk = {.what = what};
    while (ocaml_walk_visits(runtime, &walk, link) && !map_find(&runtime->ephemerons, link.raw)) {
        struct ocaml_block block;
        if (!ocaml_block_from(heap, link.raw, &block) || block.tag != DECODE_OCAML_ABSTRACT ||
            block.size < OCAML_EPHEMERON_KEYS) {
            heap_addr target = link;
            ocaml_add_flaw(runtime, link, what,
                           ocaml_resolve(heap, &target) == RESOLUTION_HARMLESS);
            return;
        }
        add_ephemeron(heap, &block);
        link = heap_addr_of(ocaml_field(&block, 0));
    }
}

static bool holds_orphans(const struct ocaml_runtime *runtime, heap_addr candidate) {
    heap_addr first = ocaml_probe(runtime, candidate, 0);
    uint64_t header = ocaml_probe(runtime, heap_addr_minus(first, WORD), 0).raw;
    return decode_ocaml_tag(header) == DECODE_OCAML_ABSTRACT &&
           !dump_module_at(runtime->dump, first);
}

void ocaml_find_ephemerons(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    runtime->no_value = heap_addr_of(ocaml_variable(runtime, "caml_ephe_none"));
    if (!ocaml_is_5(runtime)) {
        add_list(heap, heap_addr_of(ocaml_variable(runtime, "caml_ephe_list_head")));
        return;
    }
    for (size_t i = 0; i < runtime->domains.count; i++) {
        /* Those still to be looked at in this cycle, then those known to be alive. */
        heap_addr state = runtime->domains.items[i].state;
        heap_addr lists = ocaml_member(runtime, state, STATE_EPHEMERONS, what);
        add_list(heap, ocaml_follow(runtime, lists, 0, what));
        add_list(heap, ocaml_follow(runtime, lists, WORD, what));
    }
    heap_addr orphans =
        ocaml_static_variable(runtime, "orph_structs", "caml_orphan_ephemerons", holds_orphans);
    add_list(heap, ocaml_probe(runtime, orphans, 0));
}
