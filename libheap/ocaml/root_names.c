/* Names for roots. They hold no addresses, so that dumps can be compared. */
#include "names.h"

#include "roots.h"
#include "variables.h"

#include <dump/debug.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    /* The table behind Callback.register. A cell starts with its value. */
    CALLBACK_BUCKETS = 13,
    CALLBACK_NEXT = 8,
    CALLBACK_NAME = 16,
    MAX_CALLBACKS_IN_BUCKET = 4096,
};

static const char callback_user[] = "caml_named_value";

static bool is_callback_table(const struct ocaml_runtime *runtime, heap_addr candidate) {
    bool has_cell = false;
    for (uint64_t i = 0; i < CALLBACK_BUCKETS; i++) {
        heap_addr cell = ocaml_probe(runtime, candidate, i * WORD);
        if (cell.raw != 0 &&
            (dump_span(runtime->dump, cell).size == 0 || dump_module_at(runtime->dump, cell))) {
            return false;
        }
        /* The mutex that guards the table may lie just before it. */
        if (i > 0 &&
            ocaml_function_uses(runtime, callback_user, heap_addr_plus(candidate, i * WORD))) {
            return false;
        }
        has_cell |= cell.raw != 0;
    }
    return has_cell;
}

static bool find_callbacks(struct heap *heap, struct ocaml_names *names) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    heap_addr table =
        ocaml_static_variable(runtime, "named_value_table", callback_user, is_callback_table);
    for (uint64_t i = 0; i < CALLBACK_BUCKETS && table.raw != 0; i++) {
        heap_addr cell = ocaml_probe(runtime, table, i * WORD);
        char name[HEAP_NAME_SIZE];
        for (unsigned count = 0;
             count < MAX_CALLBACKS_IN_BUCKET && cell.raw != 0 &&
             dump_read_string(heap->dump, heap_addr_plus(cell, CALLBACK_NAME), name, sizeof name);
             count++) {
            const char *text = string_pool_format(&heap->names, "Callback \"%s\"", name);
            if (!ocaml_remember(&names->callbacks, cell.raw, text)) {
                return false;
            }
            cell = ocaml_probe(runtime, cell, CALLBACK_NEXT);
        }
    }
    names->has_callbacks = true;
    return true;
}

static const char *name_c_global(struct heap *heap, struct ocaml_names *names, heap_addr slot) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    for (size_t i = 0; i < runtime->domains.count; i++) {
        const struct ocaml_domain *domain = &runtime->domains.items[i];
        uint64_t offset = slot.raw - domain->state.raw;
        if (offset == runtime->layout.at[STATE_LAST_EXCEPTION]) {
            return string_pool_intern(&heap->names, "last exception");
        }
        if (ocaml_is_5(runtime) && offset == runtime->layout.at[STATE_DOMAIN_STORAGE]) {
            return string_pool_format(&heap->names, "Domain.DLS of domain %u", domain->id);
        }
    }
    if (!names->has_callbacks && !find_callbacks(heap, names)) {
        return NULL;
    }
    const char *callback = ocaml_recall(&names->callbacks, slot.raw);
    char name[HEAP_NAME_SIZE];
    if (callback) {
        return callback;
    }
    bool is_named = dump_name_global(heap->dump, slot, name, sizeof name);
    return string_pool_intern(&heap->names, is_named ? name : "global C root");
}

static struct ocaml_unit *unit_of_global(const struct heap *heap, const struct root *root) {
    return &ocaml_of(heap)->units.items[root->detail[1] >> 32];
}

/* Flambda puts each value that it computes in a block of its own, and names that after it. */
static const char *name_global(struct heap *heap, const struct root *root) {
    const struct ocaml_unit *unit = unit_of_global(heap, root);
    uint32_t field = (uint32_t)root->detail[1];
    heap_addr block = heap_addr_minus(root->slot, (uint64_t)field * WORD);
    char name[HEAP_NAME_SIZE];
    struct dump_symbol symbol;
    if (block.raw == unit->block.raw || !dump_symbol_at(heap->dump, block, &symbol)) {
        ocaml_unit_name(unit, name, sizeof name);
    } else {
        ocaml_symbol_name(symbol.name, name, sizeof name);
        if (field == 0) {
            return string_pool_intern(&heap->names, name);
        }
    }
    return string_pool_format(&heap->names, "%s.(%" PRIu32 ")", name, field);
}

/* Static data needs no name, being small and mostly functions, so most units are never read. */
static void name_variable(struct heap *heap, const struct root *root, struct heap_field *out) {
    struct ocaml_unit *unit = unit_of_global(heap, root);
    if (root->target.raw != 0 && !heap_range_contains(unit->module->range, root->target)) {
        const char *name = ocaml_guess_global(heap, unit, root->slot);
        snprintf(out->name, sizeof out->name, "%s", name ? name : "");
    }
}

static const char *name_register(struct heap *heap, uint64_t detail) {
    const char *frame = ocaml_frame_name(heap, heap_addr_of(detail << 8 >> 8));
    const char *name = dump_register_name(heap->dump, (unsigned)(detail >> 56));
    return frame ? string_pool_format(&heap->names, "%s in %s", name, frame) : NULL;
}

static const char *name_root(struct heap *heap, struct ocaml_names *names,
                             const struct root *root) {
    static const char *const fixed[] = {
        [OCAML_ROOT_HANDLER] = "effect handler",
        [OCAML_ROOT_C_LOCAL] = "local C root",
        [OCAML_ROOT_THREAD] = "thread descriptor",
        [OCAML_ROOT_LAST_EXCEPTION] = "last exception",
        [OCAML_ROOT_FINALISER] = "finaliser",
        [OCAML_ROOT_FINALISED] = "value awaiting its finaliser",
    };
    switch ((enum ocaml_origin)root->detail[0]) {
    case OCAML_ROOT_GLOBAL:
        return name_global(heap, root);
    case OCAML_ROOT_FRAME:
        return ocaml_frame_name(heap, heap_addr_of(root->detail[1]));
    case OCAML_ROOT_REGISTER:
        return name_register(heap, root->detail[1]);
    case OCAML_ROOT_C_GLOBAL:
    case OCAML_ROOT_C_OLD:
        return name_c_global(heap, names, root->slot);
    default:
        return string_pool_intern(&heap->names, fixed[root->detail[0]]);
    }
}

bool ocaml_describe_root(struct heap *heap, const struct root *root, struct heap_root *out) {
    struct ocaml_names *names = ocaml_names_of(heap);
    out->value.address = root->slot;
    ocaml_decode_value(root->raw, &out->value);
    out->name = names ? name_root(heap, names, root) : NULL;
    if (names && root->detail[0] == OCAML_ROOT_GLOBAL) {
        name_variable(heap, root, &out->value);
    }
    return out->name && !ocaml_of(heap)->out_of_memory;
}
