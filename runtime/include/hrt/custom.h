/*
 * Custom blocks: records of a type registered as HRT_CUSTOM, with a table of operations. The
 * collector visits their pointer and tagged fields and no others. The table deals with those
 * others, and hrt/values.h then goes on to the visited fields as it would in any record.
 */
#ifndef HRT_CUSTOM_H
#define HRT_CUSTOM_H

#include <hrt/mutator.h>
#include <hrt/types.h>

#include <stdio.h>

HEAP_API_BEGIN

struct hrt_writer;
struct hrt_reader;

/* Any may be NULL. None may allocate in the heap or reach a safepoint. */
struct hrt_custom_ops {
    int (*compare)(const void *left, const void *right);
    uint64_t (*hash)(const void *object);
    void (*serialize)(const void *object, struct hrt_writer *writer);
    /* Fills in a zeroed block, and says what that holds outside the heap. False on bad data. */
    bool (*deserialize)(void *object, struct hrt_reader *reader, size_t *external_bytes);
    /* Called once for every block, even one never filled in. It must not follow references. */
    void (*finalize)(void *object);
    void (*print)(const void *object, FILE *stream);
};

/*
 * A zeroed block that will hold `external_bytes` outside the heap. Those bring collections forward,
 * and the inspector charges them to it. A safepoint; NULL when memory has run out.
 */
void *hrt_custom_alloc(struct hrt_mutator *mutator, const struct hrt_type *type,
                       size_t external_bytes);

/* For `serialize`. Running out of memory is remembered, and fails the whole call. */
void hrt_write_integer(struct hrt_writer *writer, int64_t integer);
void hrt_write_double(struct hrt_writer *writer, double real);
void hrt_write_bytes(struct hrt_writer *writer, const void *bytes, size_t size);

/* For `deserialize`. Reading past the end gives 0 or NULL, and fails the whole call. */
int64_t hrt_read_integer(struct hrt_reader *reader);
double hrt_read_double(struct hrt_reader *reader);
/* Points into the input, so a size can be checked before anything is allocated for it. */
const void *hrt_read_bytes(struct hrt_reader *reader, uint64_t size);

HEAP_API_END

#endif
