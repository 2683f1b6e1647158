/* Types that use every kind of slot and scheme, alike on every machine. Needs no test library. */
#ifndef TESTS_VALUES_SAMPLE_H
#define TESTS_VALUES_SAMPLE_H

#include <hrt/hrt.h>

struct spot;

HRT_DYNTAGGEDREF(item, void, 1, 0x1);
HRT_LOWTAGGEDREF(spot_ref, struct spot, 6);
HRT_DYNTAGGEDREF(choice, struct spot, 4, 0x8421);

struct cell {
    hrt_header header;
    item head;
    struct cell *tail;
};

struct mixed {
    hrt_header header;
    void *next;
    item value;
    double weight;
    int64_t serial;
    int32_t count;
    void *cache; /* a C pointer, which no field covers */
};

/* Aligned to 64 bytes, as is a shelf. */
struct spot {
    hrt_header header;
    spot_ref other;
    choice pick;
};

/* Of the types `vector`, and `shelf`, whose elements are choices. */
struct vector {
    hrt_long_header header;
    item items[];
};

struct reals {
    hrt_long_header header;
    double reals[];
};

/* A custom block that owns its bytes. */
struct buffer {
    hrt_header header;
    char *bytes;
    size_t size;
    void *label;
};

struct sample {
    struct hrt_mutator *mutator;
    hrt_scheme item_scheme;
    const struct hrt_type *cell, *mixed, *spot, *vector, *shelf, *reals, *text, *buffer;
    size_t buffers_finalized;
};

extern struct sample sample;

/* Creates the heap and registers the types. All of these abort if they fail. */
void sample_start(const struct hrt_options *options);
const struct hrt_type *sample_register(struct hrt_type_spec spec);
struct buffer *sample_buffer(const char *contents);

#endif
