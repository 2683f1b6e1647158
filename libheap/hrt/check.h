/* The rules that only libhrt has, but for those on regions. */
#ifndef HRT_VIEW_CHECK_H
#define HRT_VIEW_CHECK_H

#include "view.h"

#include "check/checker.h"

bool hrt_check_heap(struct heap *heap, struct checker *checker, struct heap_error *error);

/* The remembered sets, and the fields of the holders that the scan flagged. */
bool hrt_check_fields(struct heap *heap, struct checker *checker, struct heap_error *error);

void hrt_check_lines(struct heap *heap, struct checker *checker);
void hrt_check_structs(struct heap *heap, struct checker *checker);

/* Whether no object starts at `target`, and no other finding or missing memory explains that. */
bool hrt_check_is_lost(const struct heap *heap, const struct checker *checker, heap_addr target);

#endif
