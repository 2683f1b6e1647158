/* Values for rows. Each is a new reference, or NULL when out of memory, which json_pack passes on.
 */
#ifndef PAGE_VALUE_H
#define PAGE_VALUE_H

#include <heap/heap.h>

#include <jansson.h>

/* Any bytes: what is not UTF-8 becomes \xNN. A NULL string becomes null. */
json_t *value_bytes(const char *bytes, size_t size);
json_t *value_text(const char *text);

json_t *value_count(uint64_t count);
json_t *value_address(heap_addr address);
json_t *value_word(uint64_t word);

/* A number; NaN and the infinities, which JSON lacks, are strings. */
json_t *value_real(double real);

/* `part` as a fraction of `whole`. */
json_t *value_share(uint64_t part, uint64_t whole);

/* Takes over both, and gives `array` back with `item` at its end. */
json_t *value_append(json_t *array, json_t *item);

json_t *value_amount(struct heap_amount amount);
json_t *value_path(const struct heap_path *path);

/* These fill in `error` when they return NULL. */
json_t *value_or_fail(json_t *value, struct heap_error *error);
json_t *value_path_to(struct heap *heap, heap_id object, struct heap_error *error);
/* A row to add to: address, type, bytes and preview. */
json_t *value_object(struct heap *heap, heap_id object, struct heap_error *error);

/* Takes over the object `more`, and merges it into `values`. */
bool value_extend(json_t *values, json_t *more, struct heap_error *error);

#endif
