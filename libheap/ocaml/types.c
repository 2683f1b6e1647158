/* A type name for each block. Names do not depend on lengths, so that dumps can be compared. */
#include "names.h"

#include "spaces.h"

#include <support/pages.h>

#include <stdio.h>

/* The top byte of a key in `by_key`. Addresses in user space leave it free. */
enum key_kind {
    KEY_CLOSURE = 1,
    KEY_PARTIAL,
    KEY_CUSTOM,
    KEY_EXTENSION,
    KEY_APPLIED_EXTENSION,
    KEY_CONSTRUCTOR,
};

static uint64_t key_of(enum key_kind kind, uint64_t detail) {
    return (uint64_t)kind << 56 | (detail << 8 >> 8);
}

struct ocaml_names *ocaml_names_of(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (!runtime->names) {
        runtime->names = calloc(1, sizeof *runtime->names);
        if (runtime->names) {
            runtime->names->extent = heap->index.extents.items;
        }
    }
    return runtime->names;
}

void ocaml_names_free(struct ocaml_names *names) {
    if (names) {
        pages_free(names->members);
        map_deinit(&names->by_key);
        map_deinit(&names->functions);
        map_deinit(&names->frames);
        map_deinit(&names->wrappers);
        map_deinit(&names->callbacks);
        map_deinit(&names->globals);
        free(names);
    }
}

const char *ocaml_remember(struct map *cache, uint64_t key, const char *text) {
    uint64_t *entry = text ? map_insert(cache, key) : NULL;
    if (!entry) {
        return NULL;
    }
    *entry = (uintptr_t)text;
    return text;
}

static const char *constant(struct heap *heap, const char **cache, const char *text) {
    if (!*cache) {
        *cache = string_pool_intern(&heap->names, text);
    }
    return *cache;
}

static const char *name_closure(struct heap *heap, const struct ocaml_block *block) {
    struct map *cache = &ocaml_of(heap)->names->by_key;
    struct ocaml_function function = ocaml_closure_function(heap, block);
    uint64_t key = key_of(function.is_partial ? KEY_PARTIAL : KEY_CLOSURE, function.code.raw);
    const char *name = ocaml_recall(cache, key);
    if (name) {
        return name;
    }
    name = ocaml_function_name(heap, function.code);
    const char *suffix = function.is_partial ? ", partially applied" : "";
    return name ? ocaml_remember(cache, key,
                                 string_pool_format(&heap->names, "closure %s%s", name, suffix))
                : NULL;
}

/* Whether the block is the constructor of an exception or an effect; `name` is its string. */
static bool is_extension(const struct heap *heap, const struct ocaml_block *block,
                         struct ocaml_block *name) {
    return block->tag == DECODE_OCAML_OBJECT && block->size == 2 &&
           ocaml_peek(heap, ocaml_field(block, 0), name) && name->tag == DECODE_OCAML_STRING &&
           !ocaml_form_problem(ocaml_of(heap), name);
}

/* With arguments it is a block that starts with its constructor, as a mere tuple could. */
static const char *name_extension(struct heap *heap, const struct ocaml_block *name,
                                  bool is_applied) {
    struct map *cache = &ocaml_of(heap)->names->by_key;
    uint64_t key = key_of(is_applied ? KEY_APPLIED_EXTENSION : KEY_EXTENSION, name->address.raw);
    const char *known = ocaml_recall(cache, key);
    uint64_t length = ocaml_string_length(name);
    return known ? known
                 : ocaml_remember(
                       cache, key,
                       string_pool_format(&heap->names, "exception %.*s%s",
                                          (int)(length < HEAP_NAME_SIZE ? length : HEAP_NAME_SIZE),
                                          (const char *)name->bytes, is_applied ? "?" : ""));
}

/* The unit whose own block this is, or NULL. */
static const struct ocaml_unit *unit_of_module(const struct heap *heap,
                                               const struct ocaml_block *block) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    if (decode_ocaml_color(ocaml_word(block->bytes - WORD)) != OCAML_UNMARKABLE ||
        !dump_module_at(heap->dump, block->address)) {
        return NULL;
    }
    const struct area *area = index_area_at(&heap->index, block->address);
    if (area->space != OCAML_STATIC) {
        return NULL;
    }
    const struct ocaml_unit *unit = &runtime->units.items[ocaml_area_of(area).number];
    return unit->block.raw == block->address.raw ? unit : NULL;
}

static const char *name_record(struct heap *heap, uint64_t size) {
    const char **cache = &ocaml_of(heap)->names->records[size];
    if (size <= 1) {
        return constant(heap, cache, size == 0 ? "empty array" : "ref or option?");
    }
    if (!*cache) {
        *cache = string_pool_format(&heap->names, "record or tuple of %u", (unsigned)size);
    }
    return *cache;
}

static const char *name_tag_zero(struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_names *names = ocaml_of(heap)->names;
    const struct ocaml_unit *unit = unit_of_module(heap, block);
    if (unit) {
        char name[HEAP_NAME_SIZE];
        ocaml_unit_name(unit, name, sizeof name);
        return string_pool_format(&heap->names, "module %s", name);
    }
    enum ocaml_shape shape = ocaml_shape_of(heap, block);
    if (shape != OCAML_SHAPE_NONE) {
        return constant(heap, &names->shapes[shape], ocaml_shape_names[shape].type);
    }
    struct ocaml_block first;
    struct ocaml_block name;
    if (block->size > 1 && ocaml_peek(heap, ocaml_field(block, 0), &first) &&
        is_extension(heap, &first, &name)) {
        return name_extension(heap, &name, true);
    }
    return name_record(heap, block->size);
}

static const char *name_constructor(struct heap *heap, const struct ocaml_block *block) {
    struct map *cache = &ocaml_of(heap)->names->by_key;
    uint64_t key = key_of(KEY_CONSTRUCTOR, block->size << 8 | block->tag);
    const char *known = ocaml_recall(cache, key);
    return known ? known
                 : ocaml_remember(cache, key,
                                  string_pool_format(&heap->names, "constructor #%u of %llu",
                                                     block->tag, (unsigned long long)block->size));
}

static const char *name_custom(struct heap *heap, const struct ocaml_block *block) {
    struct map *cache = &ocaml_of(heap)->names->by_key;
    uint64_t key = key_of(KEY_CUSTOM, block->size > 0 ? ocaml_field(block, 0) : 0);
    const char *known = ocaml_recall(cache, key);
    return known ? known : ocaml_remember(cache, key, ocaml_custom_type(heap, block));
}

static const char *name_abstract(struct heap *heap, const struct ocaml_block *block) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    if (!map_find(&runtime->ephemerons, block->address.raw)) {
        return constant(heap, &runtime->names->tags[block->tag], "abstract");
    }
    bool has_data = ocaml_field(block, OCAML_EPHEMERON_DATA) != runtime->no_value.raw;
    return string_pool_intern(&heap->names, has_data ? "ephemeron" : "weak array");
}

static const char *name_block(struct heap *heap, const struct ocaml_block *block) {
    static const char *const by_tag[256] = {
        [DECODE_OCAML_FORCING] = "lazy, being forced",
        [DECODE_OCAML_CONTINUATION] = "continuation",
        [DECODE_OCAML_LAZY] = "lazy",
        [DECODE_OCAML_OBJECT] = "object",
        [DECODE_OCAML_FORWARD] = "lazy, forced",
        [DECODE_OCAML_STRING] = "string",
        [DECODE_OCAML_DOUBLE] = "float",
        [DECODE_OCAML_DOUBLE_ARRAY] = "float array",
    };
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_block name;
    switch (block->tag) {
    case 0:
        return name_tag_zero(heap, block);
    case DECODE_OCAML_CLOSURE:
        return name_closure(heap, block);
    case DECODE_OCAML_CUSTOM:
        return name_custom(heap, block);
    case DECODE_OCAML_ABSTRACT:
        return name_abstract(heap, block);
    default:
        break;
    }
    if (is_extension(heap, block, &name)) {
        return name_extension(heap, &name, false);
    }
    if (!by_tag[block->tag] || (block->tag < DECODE_OCAML_LAZY && !ocaml_is_5(runtime))) {
        return name_constructor(heap, block);
    }
    return constant(heap, &runtime->names->tags[block->tag], by_tag[block->tag]);
}

bool ocaml_name_types(struct heap *heap, const struct object_ref *objects, size_t count,
                      const char **types) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (!ocaml_names_of(heap)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct ocaml_block block = ocaml_block_of(runtime, objects[i]);
        types[i] = name_block(heap, &block);
        if (!types[i]) {
            return false;
        }
    }
    return !runtime->out_of_memory;
}
