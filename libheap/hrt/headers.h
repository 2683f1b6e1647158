/* Whether memory holds a sound header. Every header must equal its type's, so few words pass. */
#ifndef HRT_VIEW_HEADERS_H
#define HRT_VIEW_HEADERS_H

#include "view.h"

/* NULL, with the object's size in `*size`, or else what is wrong with the header at `bytes`. */
const char *hrt_headers_problem(const struct hrt_view *view, heap_addr address,
                                const uint8_t *bytes, uint64_t *size, uint64_t available);

/* The size of the padding block at `bytes`, or 0 if there is none within `available` bytes. */
uint64_t hrt_headers_padding(const struct hrt_view *view, const uint8_t *bytes, uint64_t available);

/*
 * Whether `address` holds a forwarding header whose copy is an object of the same type, and not
 * just a stray word of that colour. If so, gives the copy and its size.
 */
bool hrt_headers_forwarded(const struct heap *heap, heap_addr address, heap_addr *copy,
                           uint64_t *size);

/* Whether a sound header, with room for its object in the dump, lies at `address`. */
bool hrt_headers_object_at(const struct heap *heap, heap_addr address, uint64_t *size);

#endif
