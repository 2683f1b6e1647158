/*
 * Finds units by their symbols. The runtime's own tables would do for those that are linked in, but
 * they give no names, and OCaml 5 keeps no record of a plugin's data.
 */
#include "units.h"

#include <support/text.h>

static const char data_begin[] = "data_begin";

bool ocaml_unit_symbol(const struct ocaml_runtime *runtime, const struct ocaml_unit *unit,
                       const char *part, struct dump_symbol *out) {
    char name[1024];
    size_t length = part ? strlen(unit->symbol) - strlen(data_begin) : unit->stem_length;
    part = part ? part : "";
    if (length + strlen(part) >= sizeof name) {
        return false;
    }
    memcpy(mempcpy(name, unit->symbol, length), part, strlen(part) + 1);
    return dump_symbol_find_in(runtime->dump, unit->module, name, out);
}

static heap_addr address_of(const struct ocaml_runtime *runtime, const struct ocaml_unit *unit,
                            const char *part) {
    struct dump_symbol symbol;
    return ocaml_unit_symbol(runtime, unit, part, &symbol) ? symbol.address : heap_addr_of(0);
}

static struct heap_range range_between(heap_addr start, heap_addr end) {
    return (struct heap_range){start, end.raw > start.raw ? end.raw - start.raw : 0};
}

static void add_unit(struct ocaml_runtime *runtime, const struct dump_symbol *begin) {
    size_t length = strlen(begin->name) - strlen(data_begin);
    /* The separator has been "__", "." and "$". */
    size_t separator_length = begin->name[length - 1] == '_' ? 2 : 1;
    struct ocaml_unit unit = {
        .symbol = begin->name,
        .stem_length = length - separator_length,
        .module = begin->module,
    };
    unit.code = range_between(address_of(runtime, &unit, "code_begin"),
                              address_of(runtime, &unit, "code_end"));
    unit.data = range_between(begin->address, address_of(runtime, &unit, "data_end"));
    unit.frame_table = address_of(runtime, &unit, "frametable");
    unit.block = address_of(runtime, &unit, NULL);
    unit.globals = address_of(runtime, &unit, "gc_roots");
    if (unit.frame_table.raw != 0) {
        ocaml_push(runtime, &runtime->units, unit);
    }
}

static bool begins_unit(const char *name) {
    size_t length = strlen(name);
    return text_starts_with(name, "caml") && length >= strlen("camlA.") + strlen(data_begin) &&
           strcmp(name + length - strlen(data_begin), data_begin) == 0;
}

static int compare_units(const void *left, const void *right) {
    const struct ocaml_unit *a = left;
    const struct ocaml_unit *b = right;
    int order = COMPARE(a->code.start.raw, b->code.start.raw);
    return order != 0 ? order : COMPARE(a->code.size, b->code.size);
}

void ocaml_find_units(struct ocaml_runtime *runtime, const struct dump_module *module) {
    size_t known = runtime->units.count;
    size_t cursor = 0;
    struct dump_symbol symbol;
    while (dump_symbol_next(runtime->dump, module, &cursor, &symbol)) {
        if (begins_unit(symbol.name)) {
            add_unit(runtime, &symbol);
        }
    }
    if (runtime->units.count > known) {
        vector_sort(&runtime->units, compare_units);
    }
}

static int compare_with_code(const void *key, const void *element) {
    const heap_addr *address = key;
    const struct ocaml_unit *unit = element;
    if (heap_range_contains(unit->code, *address)) {
        return 0;
    }
    return address->raw < unit->code.start.raw ? -1 : 1;
}

struct ocaml_unit *ocaml_unit_with_code(const struct ocaml_runtime *runtime, heap_addr address) {
    return bsearch(&address, runtime->units.items, runtime->units.count, sizeof(struct ocaml_unit),
                   compare_with_code);
}

const struct ocaml_unit *ocaml_unit_named(const struct ocaml_runtime *runtime, const char *stem) {
    for (size_t i = 0; i < runtime->units.count; i++) {
        const struct ocaml_unit *unit = &runtime->units.items[i];
        if (unit->stem_length == strlen(stem) &&
            strncmp(unit->symbol, stem, unit->stem_length) == 0) {
            return unit;
        }
    }
    return NULL;
}

bool ocaml_may_be_in_lost_unit(const struct ocaml_runtime *runtime, heap_addr address) {
    const struct dump_module *module = dump_module_at(runtime->dump, address);
    return module && dump_module_names(runtime->dump, module) == DUMP_NAMES_NONE;
}
