/* Custom blocks: boxed integers, Bigarrays and their memory outside the heap, and the rest. */
#include "names.h"

#include "variables.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    IDENTIFIER_SIZE = 64,
    /* The fields of a Bigarray. */
    BIGARRAY_DATA = 1,
    BIGARRAY_RANK = 2,
    BIGARRAY_FLAGS = 3,
    BIGARRAY_PROXY = 4,
    BIGARRAY_DIMENSIONS = 5,
    MAX_RANK = 16,
    /* What the views of one buffer share. */
    PROXY_DATA = 8,
    PROXY_BYTES = 16,
};

static const char bigarray_identifier[] = "_bigarr02";

static const struct {
    const char *name;
    uint64_t bytes;
} elements[] = {
    {"float32", 4},      {"float64", 8},        {"int8_signed", 1}, {"int8_unsigned", 1},
    {"int16_signed", 2}, {"int16_unsigned", 2}, {"int32", 4},       {"int64", 8},
    {"int", 8},          {"nativeint", 8},      {"complex32", 8},   {"complex64", 16},
    {"char", 1},         {"float16", 2},
};

bool ocaml_custom_identifier(const struct ocaml_runtime *runtime, const struct ocaml_block *block,
                             char *identifier, size_t size) {
    return block->size > 0 &&
           dump_read_string(runtime->dump,
                            ocaml_probe(runtime, heap_addr_of(ocaml_field(block, 0)), 0),
                            identifier, size);
}

/* NULL if the identifier is not that of a boxed integer. */
static const char *integer_type(const char *identifier) {
    static const char *const types[][2] = {{"_i", "int32"}, {"_j", "int64"}, {"_n", "nativeint"}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(identifier, types[i][0]) == 0) {
            return types[i][1];
        }
    }
    return NULL;
}

const char *ocaml_custom_type(struct heap *heap, const struct ocaml_block *block) {
    char identifier[IDENTIFIER_SIZE];
    if (!ocaml_custom_identifier(ocaml_of(heap), block, identifier, sizeof identifier)) {
        return string_pool_intern(&heap->names, "custom");
    }
    const char *known =
        strcmp(identifier, bigarray_identifier) == 0 ? "Bigarray" : integer_type(identifier);
    return known ? string_pool_intern(&heap->names, known)
                 : string_pool_format(&heap->names, "custom %s", identifier);
}

struct bigarray {
    const char *element;
    uint64_t rank;
    uint64_t bytes; /* of this view */
};

static bool read_bigarray(const struct ocaml_block *block, struct bigarray *out) {
    if (block->size < BIGARRAY_DIMENSIONS) {
        return false;
    }
    uint64_t kind = ocaml_field(block, BIGARRAY_FLAGS) & 0xff;
    uint64_t rank = ocaml_field(block, BIGARRAY_RANK);
    if (kind >= COUNT_OF(elements) || rank > MAX_RANK || rank > block->size - BIGARRAY_DIMENSIONS) {
        return false;
    }
    *out = (struct bigarray){elements[kind].name, rank, elements[kind].bytes};
    for (uint64_t i = 0; i < rank; i++) {
        uint64_t dimension = ocaml_field(block, BIGARRAY_DIMENSIONS + i);
        if (__builtin_mul_overflow(out->bytes, dimension, &out->bytes)) {
            return false;
        }
    }
    return out->bytes < UINT64_C(1) << 48;
}

/*
 * The proxy of a buffer from malloc may not record its size, and the array that had it
 * whole may be gone. glibc knows, to within its rounding.
 */
static uint64_t shared_bytes(const struct ocaml_runtime *runtime, heap_addr proxy, uint64_t view) {
    uint64_t recorded = ocaml_probe(runtime, proxy, PROXY_BYTES).raw;
    if (recorded >= view && recorded < UINT64_C(1) << 48) {
        return recorded;
    }
    uint64_t allocated = ocaml_malloc_size(runtime, ocaml_probe(runtime, proxy, PROXY_DATA));
    return allocated > view ? allocated : view;
}

/* `holder` is left for the caller. */
static struct external external_of(const struct ocaml_runtime *runtime,
                                   const struct ocaml_block *block, const struct bigarray *array) {
    heap_addr proxy = heap_addr_of(ocaml_field(block, BIGARRAY_PROXY));
    if (proxy.raw == 0) {
        return (struct external){.buffer = ocaml_field(block, BIGARRAY_DATA),
                                 .bytes = array->bytes};
    }
    return (struct external){.buffer = proxy.raw,
                             .bytes = shared_bytes(runtime, proxy, array->bytes)};
}

static void preview_bigarray(const struct ocaml_runtime *runtime, const struct ocaml_block *block,
                             const struct bigarray *array, struct heap_object *out) {
    char dimensions[HEAP_PREVIEW_SIZE / 2] = "1";
    size_t used = 0;
    for (uint64_t i = 0; i < array->rank && used < sizeof dimensions; i++) {
        used += (size_t)snprintf(dimensions + used, sizeof dimensions - used, "%s%" PRIu64,
                                 i > 0 ? " x " : "", ocaml_field(block, BIGARRAY_DIMENSIONS + i));
    }
    snprintf(out->preview, sizeof out->preview, "%s %s, %s %" PRIu64 " bytes outside the heap",
             dimensions, array->element,
             ocaml_field(block, BIGARRAY_PROXY) != 0 ? "sharing" : "with",
             external_of(runtime, block, array).bytes);
}

static int64_t boxed_integer(const char *identifier, const struct ocaml_block *block) {
    uint64_t word = ocaml_field(block, 1);
    return strcmp(identifier, "_i") == 0 ? (int32_t)(uint32_t)word : (int64_t)word;
}

void ocaml_preview_custom(struct heap *heap, const struct ocaml_block *block,
                          struct heap_object *out) {
    char identifier[IDENTIFIER_SIZE];
    struct bigarray array;
    if (!ocaml_custom_identifier(ocaml_of(heap), block, identifier, sizeof identifier)) {
        return;
    }
    if (integer_type(identifier) && block->size > 1) {
        snprintf(out->preview, sizeof out->preview, "%" PRId64, boxed_integer(identifier, block));
    } else if (strcmp(identifier, bigarray_identifier) == 0 && read_bigarray(block, &array)) {
        preview_bigarray(ocaml_of(heap), block, &array, out);
    }
}

void ocaml_custom_field(struct heap *heap, const struct ocaml_block *block, uint64_t index,
                        struct heap_field *out) {
    static const char *const bigarray_fields[] = {"operations", "data",  "num_dims",
                                                  "flags",      "proxy", "dim"};
    char identifier[IDENTIFIER_SIZE] = "";
    ocaml_custom_identifier(ocaml_of(heap), block, identifier, sizeof identifier);
    if (index == 0) {
        snprintf(out->name, sizeof out->name, "operations");
        snprintf(out->meaning, sizeof out->meaning, "%s", identifier);
    } else if (index == 1 && integer_type(identifier)) {
        out->kind = HEAP_FIELD_INT64;
        out->declared = "int64";
        out->integer = boxed_integer(identifier, block);
    } else if (strcmp(identifier, bigarray_identifier) == 0) {
        snprintf(out->name, sizeof out->name, "%s",
                 bigarray_fields[index < BIGARRAY_DIMENSIONS ? index : BIGARRAY_DIMENSIONS]);
    }
}

static bool is_bigarray(struct ocaml_runtime *runtime, const struct ocaml_block *block,
                        struct map *by_operations) {
    const uint64_t *known = map_find(by_operations, ocaml_field(block, 0));
    if (known) {
        return *known;
    }
    char identifier[IDENTIFIER_SIZE];
    bool matches = ocaml_custom_identifier(runtime, block, identifier, sizeof identifier) &&
                   strcmp(identifier, bigarray_identifier) == 0;
    ocaml_put(runtime, by_operations, ocaml_field(block, 0), matches);
    return matches;
}

/* Where a view seems to have the buffer whole, its size is better than what malloc rounded it to.
 */
static void prefer_whole_views(struct heap *heap, const struct map *whole_views) {
    for (size_t i = 0; i < heap->externals.count; i++) {
        struct external *external = &heap->externals.items[i];
        const uint64_t *bytes = map_find(whole_views, external->buffer);
        external->bytes = bytes ? *bytes : external->bytes;
    }
}

bool ocaml_find_externals(struct heap *heap, struct heap_error *error) {
    enum {
        MALLOC_ROUNDING = 4096 + 16
    };
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct map by_operations = {0};
    struct map whole_views = {0};
    for (size_t i = 0; i < runtime->large_customs.count; i++) {
        heap_id holder = heap_referent(heap, runtime->large_customs.items[i]);
        struct ocaml_block block = ocaml_block_as_stored(index_ref(&heap->index, holder));
        struct bigarray array;
        if (!is_bigarray(runtime, &block, &by_operations) || !read_bigarray(&block, &array) ||
            array.bytes + ocaml_field(&block, BIGARRAY_PROXY) == 0) {
            continue;
        }
        struct external external = external_of(runtime, &block, &array);
        external.holder = holder;
        ocaml_push(runtime, &heap->externals, external);
        const uint64_t *largest = map_find(&whole_views, external.buffer);
        heap_addr proxy = heap_addr_of(ocaml_field(&block, BIGARRAY_PROXY));
        if (proxy.raw != 0 && ocaml_probe(runtime, proxy, PROXY_BYTES).raw == 0 &&
            external.bytes - array.bytes < MALLOC_ROUNDING &&
            (!largest || *largest < array.bytes)) {
            ocaml_put(runtime, &whole_views, external.buffer, array.bytes);
        }
    }
    prefer_whole_views(heap, &whole_views);
    map_deinit(&by_operations);
    map_deinit(&whole_views);
    return !runtime->out_of_memory || heap_fail_memory(error);
}
