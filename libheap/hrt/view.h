/* A libhrt heap as its descriptor gives it: the state of the hrt back end. */
#ifndef HRT_VIEW_H
#define HRT_VIEW_H

#include "regions.h"
#include "types.h"

#include "core/model.h"

#include <decode/descriptor.h>
#include <support/bits.h>

#include <stdio.h>

enum hrt_space {
    HRT_SPACE_IMMIX,
    HRT_SPACE_LARGE,
    HRT_SPACE_LOCAL,
    HRT_SPACE_COUNT,
};

#define HRT_ROOT_PIN HEAP_ROOT_RUNTIME
#define HRT_POISON_WORD (UINT64_MAX / 0xff * DECODE_FREED_BYTE)

/* Records in the target's byte order. One that was not saved has none. */
struct hrt_table {
    const uint8_t *bytes;
    uint64_t count;
    heap_addr address;
    bool is_missing;
};

struct hrt_mutator_view {
    pid_t thread;
    enum decode_mutator_state state;
    heap_addr cursor;
    heap_addr run;
    bool cursor_lags;
    struct hrt_table shadow;
    struct hrt_table remembered;
};

/* The objects that lie end to end in the first `used` bytes of `range`. */
struct hrt_run {
    struct heap_range range;
    uint64_t used;
    bool has_open_tail; /* more may follow them, unpublished */
};

/* A header that says its object has moved. */
struct hrt_forwarding {
    heap_addr original;
    heap_addr copy;
};

/* Metadata that contradicts itself. */
struct hrt_contradiction {
    heap_addr address;
    const char *message;
};

struct hrt_view {
    heap_addr descriptor;
    struct decode_machine machine;
    enum decode_codec codec;
    uint32_t options; /* enum decode_option */
    uint64_t phase;   /* enum decode_phase */
    uint64_t epoch;
    bool remembered_incomplete;

    struct heap_range block_space; /* the blocks that were ever used */
    struct heap_range large_space; /* likewise */
    struct heap_range reservation;
    heap_addr starts;
    heap_addr marks;
    heap_addr lines;
    heap_addr site_indexes;
    struct hrt_table blocks;
    struct hrt_table run_records;
    struct hrt_table large;
    struct hrt_table roots;
    struct hrt_table pins;
    struct hrt_table finalizers;
    struct hrt_table finalizing;
    struct hrt_table sites;

    struct hrt_types types;
    struct hrt_regions regions;
    VECTOR(struct hrt_mutator_view) mutators;
    VECTOR(struct hrt_run) runs; /* by address */
    uint64_t *young_lines;       /* a bit for each line of block_space that a run lies on */

    /* Gathered while finding objects. */
    VECTOR(struct hrt_forwarding) forwardings; /* by original */
    VECTOR(heap_addr) ephemerons;
    VECTOR(heap_addr) mismarked_blocks; /* whose line marks are not those of their survivors */
    VECTOR(struct hrt_contradiction) contradictions;
    struct map uncertain_areas; /* by start: they may hold objects that we could not find */
    const char *missing_table;  /* the first that was not saved */
    bool is_blind;              /* too much is lost to find any object */
    bool lacks_mutators;

    bool lacks_memory; /* a name was lost for want of it */
    VECTOR(void *) copies;
    struct map site_names;     /* by return address */
    struct map function_names; /* by code address */
    VECTOR(heap_addr) pinned;  /* sorted */
};

static inline struct hrt_view *hrt_view_of(const struct heap *heap) {
    return heap->state;
}

/* Members of the record of type `struct TYPE` at `bytes`. */
#define HRT_CELL(view, bytes, type, member)                                                        \
    decode_word((view)->machine, (bytes) + offsetof(struct type, member))
#define HRT_ADDRESS(view, bytes, type, member) heap_addr_of(HRT_CELL(view, bytes, type, member))
#define HRT_U32(view, bytes, type, member)                                                         \
    decode_u32((view)->machine, (bytes) + offsetof(struct type, member))
#define HRT_U8(bytes, type, member) ((bytes)[offsetof(struct type, member)])
#define HRT_RECORD(table, type, index) ((table).bytes + (index) * sizeof(struct type))

/* descriptor.c */
enum recognition hrt_view_recognize(struct heap *heap, struct heap_error *error);
bool hrt_view_is_settled(struct dump *dump, void *context);
bool hrt_view_load(struct heap *heap, struct heap_error *error);

/* tables.c. Each fails only for want of memory. */
bool hrt_view_table(struct heap *heap, const char *name, heap_addr address, uint64_t count,
                    size_t record_size, struct hrt_table *table, struct heap_error *error);
/* The same for the `struct decode_table` at `bytes`. */
bool hrt_view_table_at(struct heap *heap, const char *name, const uint8_t *bytes,
                       size_t record_size, struct hrt_table *table, struct heap_error *error);
/* A name from the target, or `fallback` if it has none or that was not saved. */
const char *hrt_view_name(struct heap *heap, heap_addr address, const char *fallback);
bool hrt_view_contradict(struct heap *heap, heap_addr address, struct heap_error *error,
                         const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Part of a side table. False, and zeros, if it was not saved. */
bool hrt_view_side_table(const struct heap *heap, heap_addr address, void *out, size_t size);

static inline void hrt_view_note_missing(struct hrt_view *view, const char *table) {
    view->missing_table = view->missing_table ? view->missing_table : table;
}

/* areas.c */
bool hrt_view_find_areas(struct heap *heap, struct heap_error *error);
/* An enum decode_block_state. `address` must lie in block_space. */
unsigned hrt_view_block_state(const struct hrt_view *view, heap_addr address);
/* The recorded marks of the block at `start`. False if they were not saved. */
bool hrt_view_line_marks(const struct heap *heap, heap_addr start,
                         uint8_t marks[static DECODE_LINES_PER_BLOCK]);

/* objects.c */
bool hrt_view_find_objects(struct heap *heap, struct heap_error *error);
/* Where the object that was at `original` went, or 0. */
heap_addr hrt_view_copy_of(const struct hrt_view *view, heap_addr original);

/* roots.c */
bool hrt_view_find_roots(struct heap *heap, struct heap_error *error);
bool hrt_view_find_externals(struct heap *heap, struct heap_error *error);
bool hrt_view_describe_root(struct heap *heap, const struct root *root, struct heap_root *out);
heap_addr hrt_view_frame_of_root(const struct root *root);

/* scan.c */
void hrt_view_scan(const struct heap *heap, struct scan_batch *batch);
struct heap_range hrt_view_prepare_sift(struct heap *heap);
bool hrt_view_sift(struct sift *sift);
void hrt_view_measure(const struct heap *heap, const struct object_ref *objects, size_t count,
                      uint64_t *bytes);
enum resolution hrt_view_resolve(const struct heap *heap, heap_addr *target);

/* describe.c */
bool hrt_view_name_types(struct heap *heap, const struct object_ref *objects, size_t count,
                         const char **types);
bool hrt_view_name_sites(struct heap *heap, const struct object_ref *objects, size_t count,
                         const char **sites);
/* "function (file.c:line)" for a return address, past the runtime's own inlined functions. */
const char *hrt_view_name_caller(struct heap *heap, heap_addr return_address);
void hrt_view_find_texts(const struct heap *heap, const struct object_ref *objects, size_t count,
                         struct dump_span *texts);
void hrt_view_describe(struct heap *heap, struct object_ref object, struct heap_object *out);
void hrt_view_field(struct heap *heap, struct object_ref object, uint64_t index,
                    struct heap_field *out);
/* Fills in what out->raw means under the scheme with this index. */
void hrt_view_decode_value(const struct hrt_view *view, unsigned scheme, struct heap_field *out);

/* structs.c. Names what lies at `offset` in the type's C struct, if DWARF tells. */
void hrt_view_name_member(struct heap *heap, const struct hrt_type_view *type, uint64_t offset,
                          char *name, size_t size);

/* blocks.c */
void hrt_view_describe_block(struct heap *heap, const struct area *area, struct heap_block *out);

static inline const struct hrt_type_view *hrt_view_type_of(const struct hrt_view *view,
                                                           struct object_ref object) {
    return hrt_types_of(&view->types, decode_word(view->machine, object.bytes));
}

static inline uint64_t hrt_view_element_count(const struct hrt_view *view,
                                              struct object_ref object) {
    const struct hrt_type_view *type = hrt_view_type_of(view, object);
    if (type->element_bytes == 0) {
        return 0;
    }
    if (type->is_short_array) {
        return (hrt_types_short_size(decode_u64(view->machine, object.bytes)) - type->fixed_bytes) /
               sizeof(uint64_t);
    }
    struct decode_header header = decode_header_at(view->machine, view->codec, object.bytes);
    uint64_t bytes = (header.words + header.wosize) * view->machine.word_size;
    return (bytes - type->fixed_bytes) >> __builtin_ctz(type->element_bytes);
}

/* What it takes to tell, without reading its target, that a reference needs no closer look. */
struct hrt_watch {
    struct heap_range blocks;
    const uint64_t *young_lines; /* NULL if there are none */
};

static inline struct hrt_watch hrt_watch_of(const struct hrt_view *view) {
    return (struct hrt_watch){view->block_space, view->runs.count > 0 ? view->young_lines : NULL};
}

/* True for a reference out of the blocks, and for one from an old object to a line of young ones.
 */
static inline bool hrt_is_suspect(struct hrt_watch watch, bool is_old, heap_addr target) {
    uint64_t offset = target.raw - watch.blocks.start.raw;
    if (__builtin_expect(offset >= watch.blocks.size, 0)) {
        return true;
    }
    uint64_t line = offset / DECODE_LINE_BYTES;
    return is_old && watch.young_lines && bits_test(watch.young_lines, line);
}

static inline bool hrt_view_starts_object(const struct heap *heap, heap_addr address) {
    const struct extent *extent;
    return index_find(&heap->index, address, &extent) != INDEX_NOWHERE;
}

static inline int hrt_view_compare_addresses(const void *left, const void *right) {
    return COMPARE(((const heap_addr *)left)->raw, ((const heap_addr *)right)->raw);
}

static inline bool hrt_view_is_old(const struct hrt_view *view, struct object_ref object) {
    return decode_header_color(decode_word(view->machine, object.bytes)) == DECODE_COLOR_OLD;
}

#endif
