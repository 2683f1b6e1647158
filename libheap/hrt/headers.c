#include "headers.h"

#include <decode/layout.h>

static bool extra_words_match(const struct hrt_view *view, const struct hrt_type_view *type,
                              const uint8_t *bytes) {
    bool size_varies = type->element_bytes != 0 &&
                       decode_has_extension_word(view->machine, view->codec, type->header[0]);
    for (unsigned i = size_varies ? 2 : 1; i < type->header_words; i++) {
        if (decode_word(view->machine, bytes + i * view->machine.word_size) != type->header[i]) {
            return false;
        }
    }
    return true;
}

const char *hrt_headers_problem(const struct hrt_view *view, heap_addr address,
                                const uint8_t *bytes, uint64_t *size, uint64_t available) {
    const char *overruns = "its size runs into the next object or past the end of its space";
    if (available < DECODE_GRANULE) {
        return overruns;
    }
    uint64_t first = decode_word(view->machine, bytes);
    const struct hrt_type_view *type = hrt_types_of(&view->types, first);
    if (!type->name) {
        return "its tag is that of no type";
    }
    if (type->fixed_bytes > available) {
        return overruns;
    }
    if ((first & type->first_mask) != type->header[0] || !extra_words_match(view, type, bytes)) {
        return "its size or pfbits are not those of the type that its tag names";
    }
    if (decode_header_color(first) > DECODE_COLOR_OLD) {
        return "its color is not in use";
    }
    if ((address.raw & (type->alignment - 1U)) != 0) {
        return "the type that its tag names needs more alignment";
    }
    *size = type->fixed_bytes;
    if (type->element_bytes == 0) {
        return NULL;
    }
    struct decode_header header = decode_header_at(view->machine, view->codec, bytes);
    *size = decode_object_size(view->machine, header);
    if (*size > available) {
        return overruns;
    }
    uint64_t used = (header.words + header.wosize) * view->machine.word_size;
    bool is_whole =
        used >= type->fixed_bytes && ((used - type->fixed_bytes) & (type->element_bytes - 1)) == 0;
    return is_whole ? NULL : "its size is no whole number of elements";
}

uint64_t hrt_headers_padding(const struct hrt_view *view, const uint8_t *bytes,
                             uint64_t available) {
    struct decode_header header;
    if (!decode_header_read(view->machine, view->codec, bytes, available, &header) ||
        header.tag != DECODE_TAG_PADDING) {
        return 0;
    }
    uint64_t size = decode_object_size(view->machine, header);
    bool is_sound =
        size <= available && decode_word(view->machine, bytes) ==
                                 decode_padding_header(view->machine, view->codec, size);
    return is_sound ? size : 0;
}

bool hrt_headers_object_at(const struct heap *heap, heap_addr address, uint64_t *size) {
    struct dump_span span = dump_span(heap->dump, address);
    return address.raw % DECODE_GRANULE == 0 &&
           !hrt_headers_problem(hrt_view_of(heap), address, span.bytes, size, span.size);
}

bool hrt_headers_forwarded(const struct heap *heap, heap_addr address, heap_addr *copy,
                           uint64_t *size) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint8_t bytes[DECODE_GRANULE];
    if (!dump_read(heap->dump, address, bytes, sizeof bytes)) {
        return false;
    }
    uint64_t first = decode_word(view->machine, bytes);
    uint64_t copy_first;
    *copy = decode_forwarded_to(view->machine, bytes);
    return decode_is_forwarded(first) && heap_range_contains(view->block_space, *copy) &&
           dump_read_word(heap->dump, *copy, &copy_first) &&
           decode_header_tag(copy_first) == decode_header_tag(first) &&
           hrt_headers_object_at(heap, *copy, size);
}
