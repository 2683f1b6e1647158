/* Names for code: from symbols, from DWARF lines, and from the frame tables, which survive strip.
 */
#include "names.h"

#include "units.h"

#include <dump/debug.h>
#include <heap/native.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_APPLICATIONS = 256,
    MAX_INLINED = 16,
    MAX_WRAPPER_BYTES = 256,
    LEA = 0x8d,
    LEA_BYTES = 6, /* from its opcode on */
    NEAR_JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
};

static bool ends_in(const char *name, const char *part) {
    const char *last = strrchr(name, '.');
    return last && strcmp(last, part) == 0;
}

static bool is_anonymous(const char *name) {
    return ends_in(name, ".fun") || strstr(name, ".anon_fn"); /* with flambda */
}

static const char *format_location(struct heap *heap, const char *function, const char *qualifier,
                                   const char *file, uint32_t line) {
    if (!file || line == 0) {
        return string_pool_intern(&heap->names, function);
    }
    const char *slash = strrchr(file, '/');
    return string_pool_format(&heap->names, "%s (%s%s:%" PRIu32 ")", function, qualifier,
                              slash ? slash + 1 : file, line);
}

/* The line table gives inlined code the file that it came from, even at a function's start. */
static bool is_source_of(const char *file, const char *function) {
    if (!file) {
        return false;
    }
    const char *slash = strrchr(file, '/');
    const char *base = slash ? slash + 1 : file;
    char module[HEAP_NAME_SIZE];
    snprintf(module, sizeof module, "%.*s.", (int)strcspn(base, "."), base);
    return strcasestr(function, module) != NULL;
}

/* The function that makes closures of `code`, and so takes its address with lea. */
static bool find_maker(const struct ocaml_runtime *runtime, heap_addr code,
                       struct dump_symbol *maker) {
    const struct ocaml_unit *unit = ocaml_unit_with_code(runtime, code);
    struct dump_span span =
        unit ? dump_span(runtime->dump, unit->code.start) : (struct dump_span){0};
    if (!unit || span.size < unit->code.size || unit->code.size < LEA_BYTES) {
        return false;
    }
    const uint8_t *end = span.bytes + unit->code.size - LEA_BYTES;
    for (const uint8_t *lea = span.bytes; (lea = memchr(lea, LEA, (size_t)(end - lea))); lea++) {
        heap_addr next = heap_addr_plus(unit->code.start, (uint64_t)(lea - span.bytes) + LEA_BYTES);
        if (next.raw + (uint64_t)ocaml_signed_32(lea + 2) == code.raw) {
            return dump_symbol_at(runtime->dump, next, maker);
        }
    }
    return false;
}

/* For one that no debug record describes, as when all that it does is a tail call. */
static void name_anonymous(const struct ocaml_runtime *runtime, const struct dump_symbol *symbol,
                           bool has_line, char name[static HEAP_NAME_SIZE]) {
    static const char suffix[] = ".(fun)";
    struct dump_symbol maker;
    char outer[HEAP_NAME_SIZE - sizeof suffix + 1];
    if (find_maker(runtime, symbol->address, &maker)) {
        ocaml_symbol_name(maker.name, outer, sizeof outer);
        if (!is_anonymous(outer) && !ends_in(outer, ".entry")) {
            snprintf(name, HEAP_NAME_SIZE, "%s%s", outer, suffix);
            return;
        }
    }
    /* Only its serial number is left to tell it from the others. */
    if (!has_line) {
        ocaml_numbered_name(symbol->name, name, HEAP_NAME_SIZE);
    }
}

static bool locate_call(const struct ocaml_runtime *runtime, const struct ocaml_descriptor *call,
                        struct ocaml_location *out) {
    if (!ocaml_read_location(runtime, ocaml_debug_record(runtime, call, 0), out) ||
        out->function[0] == '\0') {
        return false;
    }
    /* Top-level code that defines nothing bears only the name of its unit. */
    if (!strchr(out->function, '.')) {
        size_t length = strlen(out->function);
        snprintf(out->function + length, sizeof out->function - length, ".entry");
    }
    ocaml_tidy_scope(out->function);
    return true;
}

static bool locate_first_call(struct ocaml_runtime *runtime, const struct dump_symbol *function,
                              struct ocaml_location *out) {
    struct ocaml_descriptor call = {.return_address = function->address};
    while (ocaml_next_descriptor(runtime, call.return_address, &call) &&
           call.return_address.raw - function->address.raw <= function->size) {
        if (locate_call(runtime, &call, out)) {
            return true;
        }
    }
    return false;
}

/* With the line of `site` if DWARF has it, and otherwise that of the function's first call. */
static const char *name_code(struct heap *heap, heap_addr site, bool is_entry) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct dump_symbol symbol;
    if (!dump_symbol_at(heap->dump, site, &symbol)) {
        return string_pool_intern(&heap->names, "unknown code");
    }
    char name[HEAP_NAME_SIZE];
    ocaml_symbol_name(symbol.name, name, sizeof name);
    struct dump_location lines[MAX_INLINED];
    size_t count = dump_locate(heap->dump, is_entry ? symbol.address : site, lines, MAX_INLINED);
    bool has_line =
        count > 0 && lines[count - 1].line > 0 && is_source_of(lines[count - 1].file, name);

    struct ocaml_location location;
    bool has_record =
        (!has_line || is_anonymous(name)) && locate_first_call(runtime, &symbol, &location);
    if (has_record && is_anonymous(name) && strstr(location.function, "(fun)")) {
        memcpy(name, location.function, sizeof name);
    } else if (ends_in(name, ".fun")) {
        name_anonymous(runtime, &symbol, has_line || has_record, name);
    }
    if (has_line) {
        return format_location(heap, name, "", lines[count - 1].file, lines[count - 1].line);
    }
    return has_record ? format_location(heap, name, "near ", location.file, location.line)
                      : string_pool_intern(&heap->names, name);
}

const char *ocaml_function_name(struct heap *heap, heap_addr code) {
    struct map *cache = &ocaml_of(heap)->names->functions;
    const char *known = ocaml_recall(cache, code.raw);
    return known ? known : ocaml_remember(cache, code.raw, name_code(heap, code, true));
}

static const char *name_frame(struct heap *heap, heap_addr code) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_descriptor descriptor;
    struct ocaml_location location;
    bool is_call = ocaml_find_descriptor(runtime, code, &descriptor);
    if (is_call && locate_call(runtime, &descriptor, &location)) {
        return format_location(heap, location.function, "", location.file, location.line);
    }
    return name_code(heap, heap_addr_minus(code, is_call), false);
}

const char *ocaml_frame_name(struct heap *heap, heap_addr code) {
    struct map *cache = &ocaml_of(heap)->names->frames;
    const char *known = ocaml_recall(cache, code.raw);
    return known ? known : ocaml_remember(cache, code.raw, name_frame(heap, code));
}

bool ocaml_name_native_frame(struct heap *heap, heap_addr site, struct heap_frame *frame) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (!frame->function || !ocaml_unit_with_code(runtime, site)) {
        return true;
    }
    struct ocaml_descriptor call;
    struct ocaml_location location;
    if (ocaml_find_descriptor(runtime, frame->pc, &call) &&
        locate_call(runtime, &call, &location)) {
        frame->file = string_pool_intern(&heap->names, location.file);
        frame->line = location.line;
        frame->name = frame->file ? string_pool_intern(&heap->names, location.function) : NULL;
    } else {
        ocaml_symbol_name(frame->function, location.function, sizeof location.function);
        frame->name = string_pool_intern(&heap->names, location.function);
    }
    return frame->name != NULL;
}

/* One function of a closure. Mutually recursive functions share a block. */
struct entry {
    struct ocaml_block block;
    heap_addr code;
    int arity;
};

static bool read_entry(const struct heap *heap, const struct ocaml_block *block, uint64_t first,
                       struct entry *out) {
    if (block->tag != DECODE_OCAML_CLOSURE || first + 1 >= block->size) {
        return false;
    }
    uint64_t info = ocaml_field(block, first + 1);
    int arity = ocaml_of(heap)->series >= OCAML_4_12 ? decode_ocaml_closure_arity(info)
                                                     : (int)decode_ocaml_int(info);
    /* With several arguments, the first word is a shared routine that collects them. */
    bool has_own_word = arity != 0 && arity != 1 && first + 2 < block->size;
    *out = (struct entry){*block, {ocaml_field(block, has_own_word ? first + 2 : first)}, arity};
    return true;
}

static bool read_last_field(const struct heap *heap, const struct entry *entry, struct entry *out) {
    uint64_t value = ocaml_field(&entry->block, entry->block.size - 1);
    struct ocaml_block block;
    if (!ocaml_block_from(heap, value, &block)) {
        return false;
    }
    uint64_t first = (value - block.address.raw) / WORD;
    return read_entry(heap, &block, first < block.size ? first : 0, out);
}

/* The routines that curry live in the start-up code, with no functions of the program's own. */
static bool is_currying(const struct ocaml_runtime *runtime, heap_addr code) {
    const struct ocaml_unit *unit = ocaml_unit_with_code(runtime, code);
    return unit && unit->symbol[strlen("caml")] == '_';
}

static bool is_anonymous_jump(const struct heap *heap, heap_addr code, heap_addr target) {
    struct dump_symbol symbol;
    uint8_t bytes[MAX_WRAPPER_BYTES];
    char name[HEAP_NAME_SIZE];
    if (!dump_symbol_at(heap->dump, code, &symbol) || symbol.size > sizeof bytes ||
        !dump_read(heap->dump, code, bytes, symbol.size)) {
        return false;
    }
    ocaml_symbol_name(symbol.name, name, sizeof name);
    for (uint64_t i = 0; i + 1 < symbol.size && is_anonymous(name); i++) {
        bool is_near = bytes[i] == NEAR_JUMP && i + 5 <= symbol.size;
        int64_t distance = is_near ? 5 + ocaml_signed_32(bytes + i + 1) : 2 + (int8_t)bytes[i + 1];
        if ((is_near || bytes[i] == SHORT_JUMP) &&
            code.raw + i + (uint64_t)distance == target.raw) {
            return true;
        }
    }
    return false;
}

/*
 * Applying a known function to too few arguments compiles to an anonymous function. It holds the
 * arguments given, then the original, takes the rest, and jumps to the original's code.
 */
static bool wraps(struct heap *heap, const struct entry *entry, const struct entry *inner) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    uint64_t held = entry->block.size - ocaml_first_value(runtime, &entry->block);
    if (held < 2 || entry->arity < 1 || inner->arity != entry->arity + (int64_t)held - 1) {
        return false;
    }
    const uint64_t *known = map_find(&runtime->names->wrappers, entry->code.raw);
    if (known) {
        return *known;
    }
    bool is_wrapper = is_anonymous_jump(heap, entry->code, inner->code);
    ocaml_put(runtime, &runtime->names->wrappers, entry->code.raw, is_wrapper);
    return is_wrapper;
}

struct ocaml_function ocaml_closure_function(struct heap *heap, const struct ocaml_block *closure) {
    struct ocaml_function function = {0};
    struct entry entry;
    if (!read_entry(heap, closure, 0, &entry)) {
        return function;
    }
    for (unsigned i = 0; i < MAX_APPLICATIONS; i++) {
        struct entry inner;
        if (!read_last_field(heap, &entry, &inner)) {
            break;
        }
        if (!is_currying(ocaml_of(heap), entry.code) && !wraps(heap, &entry, &inner)) {
            break;
        }
        function.is_partial = true;
        entry = inner;
    }
    function.code = entry.code;
    return function;
}
