/* The dominator tree as stacks of a root and then types, with recursion collapsed. */
#include "export.h"
#include "owners.h"

#include <support/pages.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NO_FRAME UINT32_MAX

enum {
    MOST_FRAMES = 32 /* in a stack; whatever lies deeper counts in the last */
};

struct frame {
    const char *name;
    uint32_t parent;
    uint32_t depth;
    uint64_t bytes;
};

struct flames {
    struct export *export;
    struct owners owners;
    VECTOR(struct frame) frames;
    struct map by_key;  /* to 1 + the index */
    uint32_t *frame_of; /* by object */
};

static void flames_deinit(struct flames *flames) {
    owners_deinit(&flames->owners);
    free(flames->frames.items);
    map_deinit(&flames->by_key);
    pages_free(flames->frame_of);
}

/* NO_FRAME when out of memory. */
static uint32_t frame_under(struct flames *flames, uint32_t parent, const char *name) {
    uintptr_t key[] = {parent, (uintptr_t)name};
    uint64_t *number = map_insert(&flames->by_key, XXH3_64bits(key, sizeof key));
    uint32_t depth = parent == NO_FRAME ? 1 : flames->frames.items[parent].depth + 1;
    if (number && *number == 0 &&
        vector_push(&flames->frames, (struct frame){name, parent, depth, 0})) {
        *number = flames->frames.count;
    }
    return number ? (uint32_t)*number - 1 : NO_FRAME;
}

/* A type under itself, or a pair of types met again, goes back to its earlier frame. */
static uint32_t frame_for_type(struct flames *flames, uint32_t parent, const char *type) {
    const struct frame *frames = flames->frames.items;
    for (uint32_t above = parent; frames[above].parent != NO_FRAME; above = frames[above].parent) {
        if (frames[above].name == type &&
            (above == parent || frames[frames[above].parent].name == frames[parent].name)) {
            return above;
        }
    }
    return frames[parent].depth >= MOST_FRAMES ? parent : frame_under(flames, parent, type);
}

static bool add_buffers(struct flames *flames, uint32_t holder, uint64_t bytes) {
    uint32_t frame =
        holder == NO_FRAME ? NO_FRAME : frame_under(flames, holder, "(external buffer)");
    if (frame != NO_FRAME) {
        flames->frames.items[frame].bytes += bytes;
    }
    return frame != NO_FRAME;
}

static bool add_object(struct flames *flames, heap_id object, const char *type, uint64_t bytes) {
    const struct dominators *tree = flames->export->tree;
    heap_id dominator = dominators_parent(tree, object);
    uint32_t parent = dominator != HEAP_NO_OBJECT
                          ? flames->frame_of[dominator]
                          : frame_under(flames, NO_FRAME,
                                        owners_name(&flames->owners, flames->export->heap, object));
    uint32_t frame = parent == NO_FRAME ? NO_FRAME : frame_for_type(flames, parent, type);
    if (frame == NO_FRAME) {
        return false;
    }
    flames->frame_of[object] = frame;
    flames->frames.items[frame].bytes += bytes;
    uint64_t external = dominators_external(tree, object);
    return external == 0 || add_buffers(flames, frame, external);
}

static bool add_objects(struct flames *flames, struct heap_error *error) {
    struct heap *heap = flames->export->heap;
    const struct dominators *tree = dominators_arrange(heap, error);
    if (!tree) {
        return false;
    }
    struct pace pace = pace_start(heap, "exporting", tree->count);
    struct object_batch batch;
    for (size_t place = 0; place < tree->count; place += batch.count) {
        objects_load(heap, tree->order + place, tree->count - place, &batch);
        if (!objects_name_types(heap, &batch, error) || !pace_advance(&pace, batch.count, error)) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            if (!add_object(flames, batch.ids[i], batch.types[i], batch.bytes[i])) {
                return heap_fail_memory(error);
            }
        }
    }
    uint64_t shared = dominators_external(tree, HEAP_NO_OBJECT);
    return shared == 0 ||
           add_buffers(flames, frame_under(flames, NO_FRAME, flames->owners.shared), shared) ||
           heap_fail_memory(error);
}

static void write_stack(struct output *output, const struct frame *frames, uint32_t last) {
    const char *names[MOST_FRAMES + 1];
    size_t depth = 0;
    for (uint32_t frame = last; frame != NO_FRAME; frame = frames[frame].parent) {
        names[depth++] = frames[frame].name;
    }
    while (depth > 0) {
        output_text(output, OUTPUT_FOLDED, names[--depth]);
        output_literal(output, depth > 0 ? ";" : " ");
    }
    output_number(output, frames[last].bytes);
    output_literal(output, "\n");
}

bool export_folded(struct export *export, struct heap_error *error) {
    CLEANUP(flames_deinit) struct flames flames = {.export = export};
    flames.frame_of = pages_allocate(export->heap->index.object_count, sizeof *flames.frame_of);
    if (!(flames.frame_of || heap_fail_memory(error)) ||
        !owners_init(&flames.owners, export->heap, error) || !add_objects(&flames, error)) {
        return false;
    }
    for (uint32_t frame = 0; frame < flames.frames.count; frame++) {
        if (flames.frames.items[frame].bytes > 0) {
            write_stack(&export->output, flames.frames.items, frame);
        }
    }
    return true;
}
