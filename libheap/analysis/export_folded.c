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
    struct owners owners;
    VECTOR(struct frame) frames;
    struct map by_key;  /* from a frame and a name to 1 + the frame that they lead to */
    uint32_t *frame_of; /* by number */
};

static void flames_deinit(struct flames *flames) {
    owners_deinit(&flames->owners);
    free(flames->frames.items);
    map_deinit(&flames->by_key);
    pages_free(flames->frame_of);
}

/* A type under itself, or a pair of types met again, goes back to its earlier frame. */
static uint32_t earlier_frame(const struct frame *frames, uint32_t parent, const char *type) {
    for (uint32_t above = parent; frames[above].parent != NO_FRAME; above = frames[above].parent) {
        if (frames[above].name == type &&
            (above == parent || frames[frames[above].parent].name == frames[parent].name)) {
            return above;
        }
    }
    return frames[parent].depth >= MOST_FRAMES ? parent : NO_FRAME;
}

/* NO_FRAME when out of memory. */
static uint32_t frame_under(struct flames *flames, uint32_t parent, const char *name) {
    uintptr_t key[] = {parent, (uintptr_t)name};
    uint64_t *known = map_insert(&flames->by_key, XXH3_64bits(key, sizeof key));
    if (known && *known == 0 && parent != NO_FRAME) {
        *known = (uint32_t)(earlier_frame(flames->frames.items, parent, name) + 1);
    }
    if (known && *known == 0) {
        uint32_t depth = parent == NO_FRAME ? 1 : flames->frames.items[parent].depth + 1;
        if (vector_push(&flames->frames, (struct frame){name, parent, depth, 0})) {
            *known = flames->frames.count;
        }
    }
    return known ? (uint32_t)*known - 1 : NO_FRAME;
}

static bool add_vertex(struct flames *flames, const struct dominators *tree, uint32_t number,
                       const char *type) {
    uint32_t above = tree->above[number];
    uint32_t parent = flames->frame_of[above];
    if (above == 0) {
        const char *root = owners_name(&flames->owners, tree->nodes[number].vertex);
        parent = frame_under(flames, NO_FRAME, root);
    }
    uint32_t frame = parent == NO_FRAME ? NO_FRAME : frame_under(flames, parent, type);
    if (frame == NO_FRAME) {
        return false;
    }
    uint64_t retained = dominators_retained_at(tree, number);
    flames->frame_of[number] = frame;
    flames->frames.items[frame].bytes += retained;
    flames->frames.items[parent].bytes -= above == 0 ? 0 : retained;
    return true;
}

static void write_stack(struct output *output, const struct frame *frames, uint32_t last) {
    const char *names[MOST_FRAMES];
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
    const struct dominators *tree = export->tree;
    const struct labels *types = labels_of(export->heap, HEAP_GROUP_TYPE, error);
    CLEANUP(flames_deinit) struct flames flames = {0};
    flames.frame_of = pages_allocate(tree->number_count, sizeof *flames.frame_of);
    if (!types || !(flames.frame_of || heap_fail_memory(error)) ||
        !owners_init(&flames.owners, export->heap, error)) {
        return false;
    }
    struct pace pace = pace_start(export->heap, "exporting", tree->number_count);
    for (uint32_t number = 1; number < tree->number_count; number++) {
        const char *type = types->names.items[types->by_number[number]];
        if (!(add_vertex(&flames, tree, number, type) || heap_fail_memory(error)) ||
            !pace_advance(&pace, 1, error)) {
            return false;
        }
    }
    for (uint32_t frame = 0; frame < flames.frames.count; frame++) {
        if (flames.frames.items[frame].bytes > 0) {
            write_stack(&export->output, flames.frames.items, frame);
        }
    }
    return true;
}
