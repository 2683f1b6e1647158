/* Module globals and global C roots, and the order of all roots. */
#include "roots.h"

#include "block.h"
#include "recognize.h"
#include "units.h"
#include "variables.h"

enum {
    SKIP_CELL_NEXT = 16
};

static enum heap_root_kind kind_of(enum ocaml_origin origin) {
    static const enum heap_root_kind kinds[] = {
        [OCAML_ROOT_GLOBAL] = HEAP_ROOT_GLOBAL,
        [OCAML_ROOT_FRAME] = HEAP_ROOT_STACK,
        [OCAML_ROOT_HANDLER] = HEAP_ROOT_STACK,
        [OCAML_ROOT_REGISTER] = HEAP_ROOT_REGISTER,
        [OCAML_ROOT_C_LOCAL] = HEAP_ROOT_C,
        [OCAML_ROOT_C_GLOBAL] = HEAP_ROOT_C,
        [OCAML_ROOT_C_OLD] = HEAP_ROOT_C,
        [OCAML_ROOT_THREAD] = HEAP_ROOT_RUNTIME,
        [OCAML_ROOT_LAST_EXCEPTION] = HEAP_ROOT_RUNTIME,
        [OCAML_ROOT_FINALISER] = HEAP_ROOT_FINALIZER,
        [OCAML_ROOT_FINALISED] = HEAP_ROOT_FINALIZER,
    };
    return kinds[origin];
}

void ocaml_add_root_value(struct heap *heap, heap_addr slot, uint64_t value, bool is_guess,
                          struct ocaml_root_source source) {
    if (is_guess && !ocaml_is_safe_guess(heap, value)) {
        return;
    }
    struct root root = {
        .slot = slot,
        .target = heap_addr_of(decode_ocaml_is_int(value) ? 0 : value),
        .raw = value,
        .detail = {source.origin, source.detail},
        .thread = source.thread,
        .kind = kind_of(source.origin),
        .is_conservative = is_guess,
    };
    ocaml_push(ocaml_of(heap), &heap->roots, root);
}

bool ocaml_add_root(struct heap *heap, heap_addr slot, struct ocaml_root_source source) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    uint64_t value;
    if (!dump_read_word(runtime->dump, slot, &value)) {
        ocaml_add_flaw(runtime, slot, "a root", ocaml_is_unsaved(runtime, slot));
        return false;
    }
    ocaml_add_root_value(heap, slot, value, false, source);
    return !runtime->out_of_memory;
}

/* Flambda gives a unit many blocks. */
static void add_unit_globals(struct heap *heap, uint64_t number) {
    static const char what[] = "a module's list of globals";
    struct ocaml_runtime *runtime = ocaml_of(heap);
    const struct ocaml_unit *unit = &runtime->units.items[number];
    uint64_t words_left = unit->data.size / WORD;
    for (heap_addr entry = unit->globals; entry.raw != 0; entry = heap_addr_plus(entry, WORD)) {
        uint64_t value = ocaml_load(runtime, entry, what);
        struct ocaml_block block;
        if (value == 0) {
            return;
        }
        if (!ocaml_block_from(heap, value, &block) || block.size >= words_left) {
            ocaml_add_flaw(runtime, entry, what, ocaml_is_unsaved(runtime, heap_addr_of(value)));
            return;
        }
        words_left -= block.size + 1;
        for (uint64_t i = 0; i < block.size; i++) {
            struct ocaml_root_source source = {OCAML_ROOT_GLOBAL, number << 32 | i, 0};
            ocaml_add_root_value(heap, heap_addr_plus(block.address, i * WORD),
                                 ocaml_field(&block, i), false, source);
        }
    }
}

/* Each cell has a plugin's array of globals, then a link. */
static bool holds_plugins(const struct ocaml_runtime *runtime, heap_addr candidate) {
    heap_addr cell = ocaml_probe(runtime, candidate, 0);
    return !dump_module_at(runtime->dump, cell) &&
           dump_module_at(runtime->dump, ocaml_probe(runtime, cell, 0));
}

/* Units come from symbols, so a plugin whose file is gone would otherwise go unnoticed. */
static void look_for_lost_plugins(struct ocaml_runtime *runtime) {
    const char *user = ocaml_symbol(runtime, "caml_register_dyn_globals").raw != 0
                           ? "caml_register_dyn_globals"
                           : "caml_register_dyn_global";
    heap_addr list = ocaml_static_variable(runtime, "caml_dyn_globals", user, holds_plugins);
    struct ocaml_walk walk = {.what = "the list of plugins"};
    for (heap_addr cell = ocaml_probe(runtime, list, 0); ocaml_walk_visits(runtime, &walk, cell);
         cell = ocaml_probe(runtime, cell, WORD)) {
        if (ocaml_may_be_in_lost_unit(runtime, ocaml_probe(runtime, cell, 0))) {
            ocaml_add_flaw(runtime, cell, "a plugin's file", true);
        }
    }
}

static void add_c_globals(struct heap *heap, const char *list, enum ocaml_origin origin) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_walk walk = {.what = "a list of global C roots"};
    heap_addr cell = heap_addr_of(ocaml_variable(runtime, list));
    while (ocaml_walk_visits(runtime, &walk, cell)) {
        ocaml_add_root(heap, ocaml_follow(runtime, cell, 0, walk.what),
                       (struct ocaml_root_source){.origin = origin});
        cell = ocaml_follow(runtime, cell, SKIP_CELL_NEXT, walk.what);
    }
}

/* The threads library sets the hook too, and then keeps any earlier one to itself. */
static bool note_unknown_roots(struct heap *heap, struct heap_error *error) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    heap_addr hook = ocaml_probe(runtime, ocaml_symbol(runtime, "caml_scan_roots_hook"), 0);
    struct dump_symbol symbol;
    bool is_named = dump_symbol_at(runtime->dump, hook, &symbol) && symbol.address.raw == hook.raw;
    bool is_threads =
        runtime->has_threads && (!is_named || strcmp(symbol.name, "caml_thread_scan_roots") == 0);
    return hook.raw == 0 || is_threads ||
           heap_add_note(heap, error,
                         "C code (%s) keeps roots of its own through caml_scan_roots_hook; what "
                         "only they hold is counted as garbage.",
                         is_named ? symbol.name : "with no symbol");
}

static bool note_flaws(struct heap *heap, struct heap_error *error) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    for (size_t i = 0; i < runtime->flaw_count; i++) {
        const struct ocaml_flaw *flaw = &runtime->flaws[i];
        heap->info.is_partial = true;
        if (!heap_add_note(heap, error, "Counts may be low, since %s %s.", flaw->what,
                           flaw->is_missing ? "could not be found" : "could not be followed")) {
            return false;
        }
    }
    return true;
}

bool ocaml_find_roots(struct heap *heap, struct heap_error *error) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    /* The linker puts the main module first and the standard library last, as paths want them. */
    for (size_t i = 0; i < runtime->units.count; i++) {
        add_unit_globals(heap, i);
    }
    look_for_lost_plugins(runtime);
    add_c_globals(heap, "caml_global_roots", OCAML_ROOT_C_GLOBAL);
    add_c_globals(heap, "caml_global_roots_young", OCAML_ROOT_C_GLOBAL);
    add_c_globals(heap, "caml_global_roots_old", OCAML_ROOT_C_OLD);
    ocaml_find_thread_roots(heap);
    ocaml_find_finalisers(heap);
    ocaml_find_ephemerons(heap);
    if (runtime->out_of_memory) {
        return heap_fail_memory(error);
    }
    return (!runtime->is_untested || ocaml_confirm_layout(heap, error)) &&
           note_unknown_roots(heap, error) && note_flaws(heap, error);
}
