/* The pages on a target, its roots and one object. Each adds to `page`. */
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "cli/command.h"

/* Warns of whatever limits this view of the heap, such as a dump that was cut short. */
void page_notes(struct page *page, const struct heap *heap);

/* A few lines on what the target is, and then its notes. */
void page_target(struct page *page, const struct heap *heap);

/* The signal, the faulting address and the collector's phase; nothing if there was no signal. */
bool page_crash(struct page *page, struct heap *heap, struct heap_error *error);

bool page_roots(struct page *page, struct heap *heap, struct heap_error *error);

/* Header words and fields. It traces nothing, so it is immediate on any heap. */
bool page_object(struct page *page, struct heap *heap, heap_id object, struct heap_error *error);

/* The keys of a decoded word: address, raw, kind, declared, target, value and a preview. */
json_t *value_field(struct heap *heap, const struct heap_field *field, struct heap_error *error);
enum tone field_tone(const struct heap_field *field);

extern const struct command command_summary;
extern const struct command command_show;
extern const struct command command_roots;

#endif
