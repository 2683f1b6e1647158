/* Reads the runtime's structures without trusting them. */
#include "runtime.h"

void ocaml_put(struct ocaml_runtime *runtime, struct map *map, uint64_t key, uint64_t value) {
    uint64_t *entry = map_insert(map, key);
    if (entry) {
        *entry = value;
    } else {
        runtime->out_of_memory = true;
    }
}

void ocaml_add_flaw(struct ocaml_runtime *runtime, heap_addr address, const char *what,
                    bool is_missing) {
    for (size_t i = 0; i < runtime->flaw_count; i++) {
        const struct ocaml_flaw *known = &runtime->flaws[i];
        if (strcmp(known->what, what) == 0 && known->is_missing == is_missing) {
            return;
        }
    }
    if (runtime->flaw_count < OCAML_MAX_FLAWS) {
        runtime->flaws[runtime->flaw_count++] = (struct ocaml_flaw){address, what, is_missing};
    }
}

static int compare_with_segment(const void *key, const void *element) {
    const heap_addr *address = key;
    const struct dump_segment *segment = element;
    if (heap_range_contains(segment->range, *address)) {
        return 0;
    }
    return COMPARE(address->raw, segment->range.start.raw);
}

bool ocaml_is_unsaved(const struct ocaml_runtime *runtime, heap_addr address) {
    size_t count;
    const struct dump_segment *segments = dump_segments(runtime->dump, &count);
    if (count == 0 || dump_span(runtime->dump, address).size >= WORD) {
        return false;
    }
    const struct dump_segment *segment =
        bsearch(&address, segments, count, sizeof *segments, compare_with_segment);
    /* A reservation, which is neither writable nor a file's, has nothing in it to miss. */
    return segment && (segment->writable || segment->path);
}

bool ocaml_is_mapped(const struct ocaml_runtime *runtime, heap_addr address) {
    return dump_span(runtime->dump, address).size > 0 || ocaml_is_unsaved(runtime, address);
}

/* The size lies in the word before, with flags in its low bits, and counts two words of overhead.
 */
uint64_t ocaml_malloc_size(const struct ocaml_runtime *runtime, heap_addr allocation) {
    uint64_t recorded;
    if (!dump_read_word(runtime->dump, heap_addr_minus(allocation, WORD), &recorded)) {
        return 0;
    }
    uint64_t size = (recorded & ~UINT64_C(7)) - 2 * WORD;
    bool is_believable = size < UINT64_C(1) << 46 && size % (2 * WORD) == 0 &&
                         ocaml_is_mapped(runtime, heap_addr_plus(allocation, size - WORD));
    return is_believable ? size : 0;
}

uint64_t ocaml_load(struct ocaml_runtime *runtime, heap_addr address, const char *what) {
    uint64_t word;
    if (dump_read_word(runtime->dump, address, &word)) {
        return word;
    }
    ocaml_add_flaw(runtime, address, what, ocaml_is_unsaved(runtime, address));
    return 0;
}

/* Brent's method: the landmark moves up to the walker at each power of two. */
bool ocaml_walk_visits(struct ocaml_runtime *runtime, struct ocaml_walk *walk, heap_addr node) {
    if (node.raw == 0 || runtime->out_of_memory) {
        return false;
    }
    if (node.raw == walk->landmark.raw || node.raw % WORD != 0) {
        ocaml_add_flaw(runtime, node, walk->what, false);
        return false;
    }
    walk->steps++;
    if ((walk->steps & (walk->steps - 1)) == 0) {
        walk->landmark = node;
    }
    return true;
}
