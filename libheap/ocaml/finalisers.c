/* Gc.finalise. A function is a root from the start; its value only once it is due to be run. */
#include "roots.h"

#include "variables.h"

enum {
    /* A table of finalisers. */
    TABLE_OLD_COUNT = 8,
    TABLE_COUNT = 16,
    TABLE_CAPACITY = 24,
    TABLE_BYTES = 32,
    /* A batch of those that are due. */
    BATCH_COUNT = 8,
    BATCH_ENTRIES = 16,
    ENTRY_BYTES = 24,
    ORPHANED_FINALISERS = 8,
};

static const char what[] = "a table of finalisers";

static bool is_table(const struct ocaml_runtime *runtime, heap_addr table) {
    uint64_t capacity = ocaml_probe(runtime, table, TABLE_CAPACITY).raw;
    uint64_t count = ocaml_probe(runtime, table, TABLE_COUNT).raw;
    return ocaml_probe(runtime, table, TABLE_OLD_COUNT).raw <= count && count <= capacity &&
           (capacity == 0) == (ocaml_probe(runtime, table, 0).raw == 0);
}

static void add_entries(struct heap *heap, heap_addr entries, uint64_t count, bool are_due) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (dump_span(runtime->dump, entries).size / ENTRY_BYTES < count) {
        ocaml_add_flaw(runtime, entries, what, ocaml_is_unsaved(runtime, entries));
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        heap_addr entry = heap_addr_plus(entries, i * ENTRY_BYTES);
        ocaml_add_root(heap, entry, (struct ocaml_root_source){.origin = OCAML_ROOT_FINALISER});
        if (are_due) {
            ocaml_add_root(heap, heap_addr_plus(entry, WORD),
                           (struct ocaml_root_source){.origin = OCAML_ROOT_FINALISED});
        }
    }
}

static void add_table(struct heap *heap, heap_addr table) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (table.raw == 0 || !is_table(runtime, table)) {
        ocaml_add_flaw(runtime, table, what, table.raw == 0);
        return;
    }
    add_entries(heap, ocaml_follow(runtime, table, 0, what),
                ocaml_follow(runtime, table, TABLE_COUNT, what).raw, false);
}

static void add_batches(struct heap *heap, heap_addr batch) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_walk walk = {.what = what};
    for (; ocaml_walk_visits(runtime, &walk, batch);
         batch = ocaml_follow(runtime, batch, 0, what)) {
        uint32_t count = (uint32_t)ocaml_follow(runtime, batch, BATCH_COUNT, what).raw;
        add_entries(heap, heap_addr_plus(batch, BATCH_ENTRIES), count, true);
    }
}

static heap_addr first_table(const struct ocaml_runtime *runtime) {
    return ocaml_static_variable(runtime, "finalisable_first", "caml_final_register", is_table);
}

static heap_addr last_table(const struct ocaml_runtime *runtime) {
    return ocaml_static_variable(runtime, "finalisable_last",
                                 "caml_final_register_called_without_value", is_table);
}

/* The function that scans these roots refers to the two tables, and to this. */
static bool is_pending_list(const struct ocaml_runtime *runtime, heap_addr candidate) {
    return candidate.raw - first_table(runtime).raw >= TABLE_BYTES &&
           candidate.raw - last_table(runtime).raw >= TABLE_BYTES &&
           dump_span(runtime->dump, ocaml_probe(runtime, candidate, 0)).size > 0;
}

static void find_finalisers_4(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    add_table(heap, first_table(runtime));
    add_table(heap, last_table(runtime));
    heap_addr pending =
        ocaml_static_variable(runtime, "to_do_hd", "caml_final_do_roots", is_pending_list);
    add_batches(heap, ocaml_probe(runtime, pending, 0));
}

static void add_domain_finalisers(struct heap *heap, heap_addr finalisers) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    add_table(heap, finalisers);
    add_table(heap, ocaml_member_at(runtime, finalisers, FINALISERS_LAST));
    add_batches(heap, ocaml_member(runtime, finalisers, FINALISERS_PENDING, what));
}

static bool holds_orphans(const struct ocaml_runtime *runtime, heap_addr candidate) {
    heap_addr first = ocaml_probe(runtime, candidate, 0);
    return dump_span(runtime->dump, first).size > 0 && is_table(runtime, first) &&
           is_table(runtime, ocaml_member_at(runtime, first, FINALISERS_LAST)) &&
           !dump_module_at(runtime->dump, first);
}

static void find_finalisers_5(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    for (size_t i = 0; i < runtime->domains.count; i++) {
        heap_addr state = runtime->domains.items[i].state;
        add_domain_finalisers(heap, ocaml_member(runtime, state, STATE_FINALISERS, what));
    }
    /* Those of domains that have ended wait in a list until another domain adopts them. */
    heap_addr orphans = ocaml_symbol(runtime, "orph_structs");
    heap_addr list = orphans.raw != 0
                         ? heap_addr_plus(orphans, ORPHANED_FINALISERS)
                         : ocaml_static_variable(runtime, "orph_structs", "caml_orphan_finalisers",
                                                 holds_orphans);
    struct ocaml_walk walk = {.what = what};
    heap_addr finalisers = ocaml_probe(runtime, list, 0);
    while (ocaml_walk_visits(runtime, &walk, finalisers)) {
        add_domain_finalisers(heap, finalisers);
        finalisers = ocaml_member(runtime, finalisers, FINALISERS_NEXT, what);
    }
}

void ocaml_find_finalisers(struct heap *heap) {
    if (ocaml_is_5(ocaml_of(heap))) {
        find_finalisers_5(heap);
    } else {
        find_finalisers_4(heap);
    }
}
