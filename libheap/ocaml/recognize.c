#include "recognize.h"

#include "units.h"
#include "variables.h"

#include <support/text.h>

#include <ctype.h>
#include <elf.h>
#include <stdio.h>

#define READABLE "heapscope reads native OCaml 4.13, 4.14 and 5.3 on x86-64"

enum {
    PUSH_RBP = 0x55,
    MAX_VERSION_WORDS = 6,
    MAX_SEARCHED_BYTES = 256 << 20,
};

static bool exports(const struct ocaml_runtime *runtime, const char *name) {
    return ocaml_symbol(runtime, name).raw != 0;
}

/* The executable as a rule, but it may be libasmrun_shared.so or a library written in OCaml. */
static const struct dump_module *runtime_module(const struct dump *dump) {
    struct dump_symbol symbol;
    return dump_symbol_find(dump, "caml_alloc_shr", &symbol) ? symbol.module : NULL;
}

/* In two parts, or a program that links libheap would find the name in this very function. */
static bool mentions_runtime_parameters(const struct dump *dump, struct heap_range range) {
    static const char head[] = "OCAMLRUN";
    static const char tail[] = "PARAM";
    char window[4096 + sizeof tail] = {0};
    size_t size = sizeof window - sizeof tail;
    for (uint64_t offset = 0; offset + size <= range.size;
         offset += size - sizeof head - sizeof tail) {
        const char *found = dump_read(dump, heap_addr_plus(range.start, offset), window, size)
                                ? memmem(window, size, head, strlen(head))
                                : NULL;
        if (found && text_starts_with(found + strlen(head), tail)) {
            return true;
        }
    }
    return false;
}

static bool is_nameless_ocaml(const struct dump *dump) {
    const struct dump_module *module = dump_main_module(dump);
    if (!module || dump_module_names(dump, module) != DUMP_NAMES_EXPORTED) {
        return false;
    }
    size_t count;
    const struct dump_segment *segments = dump_segments(dump, &count);
    for (size_t i = 0; i < count; i++) {
        struct heap_range range = segments[i].range;
        if (!segments[i].writable && range.size <= MAX_SEARCHED_BYTES &&
            heap_range_contains(module->range, range.start) &&
            mentions_runtime_parameters(dump, range)) {
            return true;
        }
    }
    return false;
}

static bool parse_version(const char *text, unsigned *series) {
    char *end;
    if (!isdigit((unsigned char)text[0]) || text[1] != '.') {
        return false;
    }
    unsigned long minor = strtoul(text + 2, &end, 10);
    *series = (unsigned)(text[0] - '0') * 100 + (unsigned)minor;
    return minor < 100 && end > text + 2 && end[0] == '.' && isdigit((unsigned char)end[1]);
}

/* Sys.ocaml_version is a static string, if the program links Sys at all. */
static bool read_version(struct ocaml_runtime *runtime) {
    const struct ocaml_unit *unit = ocaml_unit_named(runtime, "camlStdlib__Sys");
    unit = unit ? unit : ocaml_unit_named(runtime, "camlStdlib__sys");
    uint8_t data[4096 + MAX_VERSION_WORDS * WORD] = {0};
    size_t size = !unit ? 0 : unit->data.size < 4096 ? unit->data.size : 4096;
    if (size == 0 || !dump_read(runtime->dump, unit->data.start, data, size)) {
        return false;
    }
    for (size_t offset = 0; offset + WORD < size; offset += WORD) {
        uint64_t header = ocaml_word(data + offset);
        uint64_t words = decode_ocaml_wosize(header);
        if (decode_ocaml_tag(header) == DECODE_OCAML_STRING && words <= MAX_VERSION_WORDS) {
            snprintf(runtime->version, sizeof runtime->version, "%.*s", (int)(words * WORD),
                     (const char *)data + offset + WORD);
            if (parse_version(runtime->version, &runtime->series)) {
                return true;
            }
        }
    }
    return false;
}

/* Each series is told by a symbol that it introduced. */
static void infer_version(struct ocaml_runtime *runtime) {
    static const struct {
        const char *symbol;
        unsigned series;
        const char *version;
    } marks[] = {
        {"caml_atomic_load_field", OCAML_5_3 + 1, "5.4 or later"},
        {"caml_process_pending_actions_res", OCAML_5_3, "5.3"},
        {"caml_compactions_count", OCAML_5_2, "5.2"},
        {"caml_global_heap_state", OCAML_5_0, "5.0 or 5.1"},
        {"caml_ephe_list_pure", OCAML_4_14, "4.14"},
        {"caml_init_policy", OCAML_4_13, "4.13"},
        {"caml_alloc_some", OCAML_4_12, "4.12"},
        {"caml_memprof_stop", OCAML_4_11, "4.11"},
        {"caml_alloc_shr", 0, "4.10 or earlier"},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (exports(runtime, marks[i].symbol)) {
            runtime->series = marks[i].series;
            snprintf(runtime->version, sizeof runtime->version, "%s", marks[i].version);
            return;
        }
    }
}

static bool accept_kind(const struct ocaml_runtime *runtime, struct heap_error *error) {
    const struct dump_info *info = dump_info(runtime->dump);
    if (!exports(runtime, "caml_system__code_begin")) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "this is an OCaml bytecode program; " READABLE ", built with ocamlopt");
    }
    if (info->elf_machine != EM_X86_64 || info->machine.word_size != WORD) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "this OCaml program is for another machine; " READABLE);
    }
    if (exports(runtime, "caml_local_realloc") || exports(runtime, "caml_alloc_local")) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "this is an OxCaml program, whose blocks and stacks differ; " READABLE);
    }
    return true;
}

static bool choose_layout(struct ocaml_runtime *runtime, struct heap_error *error) {
    if (ocaml_layout_built_in(runtime->series, &runtime->layout)) {
        return true;
    }
    if (runtime->series < OCAML_4_11) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "OCaml %s is too old; " READABLE ", and others from 4.11 by their DWARF",
                         runtime->version);
    }
    runtime->is_untested = true;
    const char *lacking = ocaml_layout_from_dwarf(runtime->dump, runtime->series,
                                                  runtime->has_threads, &runtime->layout);
    return !lacking || heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                                 "OCaml %s can be read only by its runtime's DWARF, and this "
                                 "program has none that we can use for struct %s; " READABLE,
                                 runtime->version, lacking);
}

/* Plugins, and the executable of a shared runtime, bring units of their own. */
static void find_all_units(struct ocaml_runtime *runtime) {
    ocaml_find_units(runtime, runtime->module);
    bool may_have_others = runtime->units.count == 0 || exports(runtime, "caml_natdynlink_open");
    for (size_t i = 0; may_have_others && i < dump_module_count(runtime->dump); i++) {
        const struct dump_module *module = dump_module(runtime->dump, i);
        if (module != runtime->module) {
            ocaml_find_units(runtime, module);
        }
    }
}

/* A linker script can hide the symbols of some units. The runtime has a list of them all. */
static void count_units(struct ocaml_runtime *runtime) {
    heap_addr tables = ocaml_symbol(runtime, "caml_frametable");
    /* The glue has a table too, and plugins have none here. */
    uint64_t known = 1;
    for (size_t i = 0; i < runtime->units.count; i++) {
        known += runtime->units.items[i].module == runtime->module;
    }
    uint64_t listed = 0;
    while (listed <= known && ocaml_probe(runtime, tables, listed * WORD).raw != 0) {
        listed++;
    }
    if (listed > known) {
        runtime->has_lost_areas = true;
        ocaml_add_flaw(runtime, tables, "the symbols of some modules", true);
    }
}

static void examine_glue(struct ocaml_runtime *runtime) {
    heap_addr start = ocaml_symbol(runtime, "caml_system__code_begin");
    heap_addr end = ocaml_symbol(runtime, "caml_system__code_end");
    runtime->glue = (struct heap_range){start, end.raw - start.raw};
    uint8_t first_byte;
    runtime->has_frame_pointers =
        dump_read(runtime->dump, ocaml_symbol(runtime, "caml_c_call"), &first_byte, 1) &&
        first_byte == PUSH_RBP;
}

static bool examine(struct ocaml_runtime *runtime, struct heap_error *error) {
    if (!accept_kind(runtime, error)) {
        return false;
    }
    runtime->has_threads = exports(runtime, "caml_thread_self");
    find_all_units(runtime);
    if (runtime->out_of_memory) {
        return heap_fail_memory(error);
    }
    if (runtime->units.count == 0) {
        return heap_fail(error, HEAP_ERROR_MISSING,
                         "this program has the OCaml runtime, but the symbols of its OCaml code "
                         "are gone; pass the unstripped executable with --exe");
    }
    count_units(runtime);
    examine_glue(runtime);
    if (!read_version(runtime)) {
        infer_version(runtime);
    }
    return choose_layout(runtime, error);
}

enum recognition ocaml_recognize(struct heap *heap, struct heap_error *error) {
    const struct dump_module *module = runtime_module(heap->dump);
    if (!module && !is_nameless_ocaml(heap->dump)) {
        return RECOGNITION_NOT_MINE;
    }
    if (!module) {
        heap_error_set(error, HEAP_ERROR_MISSING,
                       "this OCaml program was linked without -Wl,-E and then stripped, so its "
                       "runtime cannot be found; pass the unstripped executable with --exe");
        return RECOGNITION_FAILED;
    }
    struct ocaml_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) {
        heap_fail_memory(error);
        return RECOGNITION_FAILED;
    }
    heap->state = runtime;
    runtime->dump = heap->dump;
    runtime->module = module;
    return examine(runtime, error) ? RECOGNITION_MINE : RECOGNITION_FAILED;
}

/*
 * Wrong offsets break nearly everything, where a fault in the program breaks a few words. The same
 * goes for a change that DWARF does not show, such as other size classes.
 */
bool ocaml_confirm_layout(struct heap *heap, struct heap_error *error) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    uint64_t found = 0;
    uint64_t lost = heap->damage.count;
    for (size_t i = 0; i < heap->roots.count; i++) {
        heap_addr target = heap->roots.items[i].target;
        const struct area *area = index_area_at(&heap->index, target);
        if (target.raw == 0 || (area && area->space == OCAML_STATIC)) {
            continue;
        }
        if (heap_referent(heap, target) != HEAP_NO_OBJECT) {
            found++;
        } else if (heap->backend->resolve(heap, &target) == RESOLUTION_BROKEN) {
            lost++;
        }
    }
    if (lost * 8 < found) {
        return true;
    }
    return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                     "read by its DWARF, this heap of OCaml %s does not hang together (%llu roots "
                     "lead to blocks, against %llu bad roots and headers); " READABLE,
                     runtime->version, (unsigned long long)found, (unsigned long long)lost);
}
