#include "sample.h"

#include <stdlib.h>

struct sample sample;

static void *need(void *result, const char *cause) {
    if (!result) {
        fprintf(stderr, "%s\n", cause);
        abort();
    }
    return result;
}

static int buffer_compare(const void *left, const void *right) {
    return strcmp(((const struct buffer *)left)->bytes, ((const struct buffer *)right)->bytes);
}

static uint64_t buffer_hash(const void *object) {
    return ((const struct buffer *)object)->size;
}

static void buffer_serialize(const void *object, struct hrt_writer *writer) {
    const struct buffer *buffer = object;
    hrt_write_integer(writer, (int64_t)buffer->size);
    hrt_write_bytes(writer, buffer->bytes, buffer->size);
}

static bool buffer_deserialize(void *object, struct hrt_reader *reader, size_t *external_bytes) {
    struct buffer *buffer = object;
    uint64_t size = (uint64_t)hrt_read_integer(reader);
    const char *bytes = hrt_read_bytes(reader, size);
    if (!bytes || memchr(bytes, '\0', (size_t)size)) {
        return false;
    }
    buffer->size = (size_t)size;
    buffer->bytes = strndup(bytes, buffer->size);
    *external_bytes = buffer->size;
    return buffer->bytes != NULL;
}

static void buffer_finalize(void *object) {
    free(((struct buffer *)object)->bytes);
    sample.buffers_finalized++;
}

static void buffer_print(const void *object, FILE *stream) {
    fprintf(stream, "<%s>", ((const struct buffer *)object)->bytes);
}

static const struct hrt_custom_ops buffer_ops = {
    .compare = buffer_compare,
    .hash = buffer_hash,
    .serialize = buffer_serialize,
    .deserialize = buffer_deserialize,
    .finalize = buffer_finalize,
    .print = buffer_print,
};

struct buffer *sample_buffer(const char *contents) {
    size_t size = strlen(contents);
    struct buffer *buffer = need(hrt_custom_alloc(sample.mutator, sample.buffer, size), "no room");
    buffer->bytes = need(strdup(contents), "no room");
    buffer->size = size;
    return buffer;
}

const struct hrt_type *sample_register(struct hrt_type_spec spec) {
    struct heap_error error;
    return need((void *)hrt_type_register(&spec, &error), error.message);
}

static const struct hrt_field cell_fields[] = {
    HRT_TAGGED_FIELD(struct cell, head, &item_scheme),
    HRT_FIELD(struct cell, tail, HRT_POINTER),
};
static const struct hrt_field mixed_fields[] = {
    HRT_FIELD(struct mixed, next, HRT_POINTER), HRT_TAGGED_FIELD(struct mixed, value, &item_scheme),
    HRT_FIELD(struct mixed, weight, HRT_FLOAT), HRT_FIELD(struct mixed, serial, HRT_INT64),
    HRT_FIELD(struct mixed, count, HRT_RAW),
};
static const struct hrt_field spot_fields[] = {
    HRT_TAGGED_FIELD(struct spot, other, &spot_ref_scheme),
    HRT_TAGGED_FIELD(struct spot, pick, &choice_scheme),
};
static const struct hrt_field vector_fields[] = {HRT_ELEMENTS(struct vector, items, HRT_TAGGED)};
static const struct hrt_field reals_fields[] = {HRT_ELEMENTS(struct reals, reals, HRT_FLOAT)};
static const struct hrt_field buffer_fields[] = {
    HRT_FIELD(struct buffer, bytes, HRT_RAW),
    HRT_FIELD(struct buffer, size, HRT_RAW),
    HRT_FIELD(struct buffer, label, HRT_POINTER),
};

#define REGISTER(member, ...)                                                                      \
    sample.member = sample_register((struct hrt_type_spec){.name = #member, __VA_ARGS__})

void sample_start(const struct hrt_options *options) {
    struct heap_error error;
    sample = (struct sample){.mutator = need(hrt_init(options, &error), error.message)};
    need(hrt_scheme_register(item_scheme, &sample.item_scheme, &error) ? &sample : NULL,
         error.message);
    REGISTER(cell, HRT_STRUCT(struct cell, cell_fields));
    REGISTER(mixed, HRT_STRUCT(struct mixed, mixed_fields));
    REGISTER(spot, HRT_STRUCT(struct spot, spot_fields), .alignment = 64);
    REGISTER(vector, HRT_STRUCT(struct vector, vector_fields), .kind = HRT_ARRAY,
             .scheme = &item_scheme);
    REGISTER(shelf, HRT_STRUCT(struct vector, vector_fields), .kind = HRT_ARRAY,
             .scheme = &choice_scheme, .alignment = 64);
    REGISTER(reals, HRT_STRUCT(struct reals, reals_fields), .kind = HRT_ARRAY);
    REGISTER(text, .kind = HRT_TEXT);
    REGISTER(buffer, HRT_STRUCT(struct buffer, buffer_fields), .kind = HRT_CUSTOM,
             .ops = &buffer_ops);
}
