/* From a type's specification to its slots, its header, and what the marker needs. */
#include "heap/types.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WORD = sizeof(hrt_word),
    MAX_ALIGNMENT = 1 << DECODE_MAX_TAG_BITS,
    MAX_FIXED_BYTES = 16 * HRT_MIB,
};

struct builder {
    const struct hrt_type_spec *spec;
    struct hrt_type_info *info;
    struct heap_error *error;
    struct decode_field_record *slots;
    size_t header_bytes; /* that the struct leaves room for; 0 if there is no struct */
    size_t offset;       /* of the next slot */
};

#define refuse(builder, format, ...)                                                               \
    heap_fail((builder)->error, HEAP_ERROR_ARGUMENT, "type %s: " format, (builder)->spec->name,    \
              ##__VA_ARGS__)

static size_t slot_bytes(enum decode_slot_kind kind) {
    return decode_slot_words(decode_host_machine(), kind) * WORD;
}

static bool has_elements(const struct hrt_type_spec *spec) {
    return spec->kind == HRT_ARRAY || spec->kind == HRT_TEXT;
}

/* Takes ownership of `name`. */
static void add_slot(struct builder *builder, const char *name, enum decode_slot_kind kind,
                     hrt_scheme scheme) {
    builder->slots[builder->info->type.field_count++] =
        (struct decode_field_record){.name = {(uintptr_t)name},
                                     .offset = (uint32_t)builder->offset,
                                     .slot = (uint8_t)kind,
                                     .scheme = scheme.index,
                                     .size = (uint8_t)(name ? slot_bytes(kind) : 0)};
    builder->offset += slot_bytes(kind);
}

static void add_unnamed_slots(struct builder *builder, size_t end) {
    while (builder->offset < end) {
        add_slot(builder, NULL, HRT_RAW, (hrt_scheme){0});
    }
}

static bool find_scheme(struct builder *builder, const struct hrt_field *field,
                        hrt_scheme *scheme) {
    const struct decode_scheme *definition = field->scheme ? field->scheme : builder->spec->scheme;
    *scheme = (hrt_scheme){0};
    if (field->kind != HRT_TAGGED) {
        return true;
    }
    if (!definition) {
        return refuse(builder, "field %s is tagged, but neither it nor the type names a scheme",
                      field->name);
    }
    return hrt_scheme_register(*definition, scheme, builder->error);
}

/* The named slots of a field are covered in full, but for the one in which it ends. */
static void record_coverage(struct builder *builder, size_t end) {
    struct decode_field_record *last = &builder->slots[builder->info->type.field_count - 1];
    last->size = (uint8_t)(end - last->offset);
}

static bool add_field(struct builder *builder, const struct hrt_field *field) {
    size_t unit = slot_bytes(field->kind);
    size_t start = builder->header_bytes ? field->offset : builder->offset;
    size_t end = start + (field->size ? field->size : unit);
    bool shares_a_word = field->kind == HRT_RAW && start + WORD > builder->offset;
    if (start < builder->offset && !shares_a_word) {
        return refuse(builder, "field %s is out of order, or overlaps another", field->name);
    }
    if (field->kind != HRT_RAW && (start % WORD != 0 || (end - start) % unit != 0)) {
        return refuse(builder, "field %s has not the size or alignment of a %s slot", field->name,
                      decode_slot_name(field->kind));
    }
    hrt_scheme scheme;
    if (!find_scheme(builder, field, &scheme)) {
        return false;
    }
    add_unnamed_slots(builder, start - start % WORD);
    for (size_t index = 0; builder->offset < end; index++) {
        char *name;
        if (asprintf(&name, end - start > unit ? "%s[%zu]" : "%s", field->name, index) < 0) {
            return heap_fail_memory(builder->error);
        }
        add_slot(builder, name, field->kind, scheme);
    }
    record_coverage(builder, end);
    return true;
}

/* An upper bound on the bytes of the slots, an element included; or 0 if a field is malformed. */
static size_t measure(struct builder *builder) {
    const struct hrt_type_spec *spec = builder->spec;
    uint64_t bytes = builder->header_bytes ? spec->size : 0;
    for (size_t index = 0; index < spec->field_count; index++) {
        const struct hrt_field *field = &spec->fields[index];
        if (!field->name || field->kind > HRT_POINTER || field->size > MAX_FIXED_BYTES ||
            (builder->header_bytes && field->offset + field->size > spec->size)) {
            (void)refuse(builder,
                         "field %zu has no name, no valid kind, or lies outside the struct", index);
            return 0;
        }
        bytes += builder->header_bytes ? 0 : field->size + sizeof(double);
    }
    if (bytes > MAX_FIXED_BYTES) {
        (void)refuse(builder, "its fields take more than %d MiB", MAX_FIXED_BYTES / HRT_MIB);
        return 0;
    }
    return (size_t)bytes + 2 * sizeof(double);
}

static bool add_fields(struct builder *builder) {
    const struct hrt_type_spec *spec = builder->spec;
    size_t bytes = measure(builder);
    if (bytes == 0) {
        return false;
    }
    builder->slots = calloc(bytes / WORD, sizeof *builder->slots);
    builder->info->type.fields = builder->slots;
    if (!builder->slots) {
        return heap_fail_memory(builder->error);
    }
    builder->offset = builder->header_bytes;
    for (size_t index = 0; index < spec->field_count; index++) {
        struct hrt_field field = spec->fields[index];
        if (has_elements(spec) && index + 1 == spec->field_count) {
            field.size = 0;
            if (builder->header_bytes && field.offset < builder->offset) {
                return refuse(builder, "its elements must start on a word of their own");
            }
        }
        if (!add_field(builder, &field)) {
            return false;
        }
    }
    if (builder->header_bytes && !has_elements(spec)) {
        add_unnamed_slots(builder, spec->size);
    }
    return true;
}

static bool check_kind(struct builder *builder) {
    const struct hrt_type_spec *spec = builder->spec;
    size_t weak_count = (spec->kind == HRT_WEAK) + 2U * (spec->kind == HRT_EPHEMERON);
    for (size_t index = 0; index < weak_count; index++) {
        if (index >= builder->info->type.field_count ||
            !decode_slot_is_traced(builder->slots[index].slot)) {
            return refuse(builder, "field %zu must be a pointer or tagged, as it is weak", index);
        }
    }
    if (has_elements(spec) && spec->field_count == 0) {
        return refuse(builder, "an array needs a last field for its elements");
    }
    if (spec->kind > HRT_EPHEMERON || (spec->kind == HRT_CUSTOM) != (spec->ops != NULL)) {
        return refuse(builder, "its kind must be HRT_CUSTOM if and only if it has operations");
    }
    if (spec->alignment > MAX_ALIGNMENT || (spec->alignment & (spec->alignment - 1)) != 0) {
        return refuse(builder, "its alignment must be a power of two up to %d", MAX_ALIGNMENT);
    }
    return true;
}

static bool encode_header(struct builder *builder) {
    struct hrt_type *type = &builder->info->type;
    uint8_t *kinds = malloc(type->field_count + 1);
    if (!kinds) {
        return heap_fail_memory(builder->error);
    }
    for (size_t index = 0; index < type->field_count; index++) {
        kinds[index] = builder->slots[index].slot;
    }
    struct decode_layout layout = {
        .tag = type->id + (type->kind == HRT_CUSTOM ? DECODE_TAG_CUSTOM : 0),
        .kinds = kinds,
        .count = type->field_count,
        .variable_length = has_elements(builder->spec),
        .header_words = (unsigned)(builder->header_bytes / WORD),
    };
    struct decode_encoded encoded;
    bool fits = decode_encode(decode_host_machine(), HRT_CODEC, &layout, &encoded);
    free(kinds);
    if (!fits) {
        bool is_short = builder->header_bytes == sizeof(hrt_header);
        return refuse(
            builder,
            "the header cannot describe its fields: %sput those of the commonest kind last",
            is_short ? "start the struct with hrt_long_header, or " : "");
    }
    for (size_t index = 0; index < encoded.count; index++) {
        type->header[index] = (uintptr_t)encoded.words[index];
    }
    type->header_words = encoded.count;
    type->fixed_words = (size_t)encoded.wosize;
    if (layout.variable_length) {
        type->element_words = slot_bytes(builder->slots[type->field_count - 1].slot) / WORD;
    }
    for (size_t index = 0; !builder->header_bytes && index < type->field_count; index++) {
        builder->slots[index].offset += encoded.count * WORD;
    }
    return true;
}

/* Whether `wider` reads every plain pointer as the plain scheme does. */
static bool covers_plain_pointers(struct decode_scheme wider) {
    return (wider.pattern & 1) && decode_scheme_alignment(wider) <= DECODE_GRANULE;
}

/* Fills in the marker's summary, if the type is simple. */
static void summarize(struct hrt_type_info *info) {
    const struct hrt_type *type = &info->type;
    if ((type->kind != HRT_RECORD && type->kind != HRT_CUSTOM) || type->bytes > DECODE_LINE_BYTES) {
        return;
    }
    struct decode_traced traced =
        decode_traced_of(decode_host_machine(), hrt_header_of(type->header));
    int common = 0;
    bool has_plain = false;
    for (uint64_t word; decode_traced_next(&traced, &word);) {
        int scheme = hrt_scheme_at(info, type->header_words + (size_t)word);
        if (scheme != 0 && common != 0 && scheme != common) {
            return;
        }
        has_plain = has_plain || scheme == 0;
        common = scheme != 0 ? scheme : common;
        info->references |= (uint32_t)((UINT64_C(1) << (type->header_words + word)) >> 1);
    }
    info->scheme = hrt_schemes[common];
    if (info->scheme.kind != DECODE_SCHEME_TAGREF64 &&
        (!has_plain || covers_plain_pointers(info->scheme))) {
        info->simple_bytes = (uint32_t)type->bytes;
    }
}

static bool index_schemes(struct builder *builder) {
    struct hrt_type_info *info = builder->info;
    info->last_word = info->type.header_words + info->type.fixed_words;
    info->word_schemes = malloc((info->last_word + 1) * sizeof *info->word_schemes);
    if (!info->word_schemes) {
        return heap_fail_memory(builder->error);
    }
    for (size_t word = 0; word <= info->last_word; word++) {
        info->word_schemes[word] = HRT_UNTRACED;
    }
    for (size_t index = 0; index < info->type.field_count; index++) {
        const struct decode_field_record *slot = &builder->slots[index];
        if (decode_slot_is_traced(slot->slot)) {
            info->word_schemes[slot->offset / WORD] = slot->scheme;
        }
    }
    return true;
}

static void set_sizes(struct builder *builder) {
    const struct hrt_type_spec *spec = builder->spec;
    struct hrt_type *type = &builder->info->type;
    type->bytes = hrt_object_size(type, 0);
    type->alignment = hrt_max(hrt_max(spec->alignment, hrt_heap.options.alignment), DECODE_GRANULE);
    if (spec->scheme && spec->scheme->tag_bits <= DECODE_MAX_TAG_BITS) {
        type->alignment = hrt_max(type->alignment, (size_t)decode_scheme_alignment(*spec->scheme));
    }
    bool is_inline = type->alignment == DECODE_GRANULE && type->bytes < DECODE_LARGE_BYTES &&
                     type->header_words * WORD <= sizeof(hrt_header);
    type->reach = is_inline ? type->bytes : DECODE_BLOCK_BYTES + 1;
    bool may_be_local = type->kind == HRT_RECORD || has_elements(spec);
    type->local_reach = is_inline && may_be_local ? type->bytes : UINT64_MAX / 2;
}

/* The names are copied because constant strings are missing from cores. */
static bool fill_record(struct builder *builder) {
    const char *tag = builder->spec->struct_name;
    const char *keyword = "struct ";
    tag = tag && strncmp(tag, keyword, strlen(keyword)) == 0 ? tag + strlen(keyword) : tag;
    struct hrt_type *type = &builder->info->type;
    type->name = strdup(builder->spec->name);
    builder->info->record = (struct decode_type_record){
        .name = {(uintptr_t)type->name},
        .struct_name = {(uintptr_t)(tag ? strdup(tag) : NULL)},
        .fields = {(uintptr_t)type->fields},
        .operations = {(uintptr_t)type->ops},
        .field_count = (uint32_t)type->field_count,
        .kind = (uint8_t)type->kind,
        .alignment = (uint8_t)type->alignment,
        .header_words = (uint8_t)type->header_words,
        .header = {{type->header[0]}, {type->header[1]}, {type->header[2]}},
    };
    bool copied = type->name && (!tag || builder->info->record.struct_name.word);
    return copied || heap_fail_memory(builder->error);
}

static bool build(struct builder *builder) {
    const struct hrt_type_spec *spec = builder->spec;
    if (spec->size > 0) {
        builder->header_bytes = spec->field_count > 0 ? spec->fields[0].offset : sizeof(hrt_header);
        /* A double may be aligned beyond a long header. */
        builder->header_bytes = hrt_min(builder->header_bytes, sizeof(hrt_long_header));
        if (builder->header_bytes < sizeof(hrt_header) || builder->header_bytes % WORD != 0) {
            return refuse(builder, "its struct must start with a header and then its first field");
        }
    }
    if (!add_fields(builder) || !check_kind(builder) || !encode_header(builder) ||
        !index_schemes(builder)) {
        return false;
    }
    set_sizes(builder);
    summarize(builder->info);
    return fill_record(builder);
}

struct hrt_type_info *hrt_type_info_create(const struct hrt_type_spec *spec, uint32_t id,
                                           struct heap_error *error) {
    static const struct hrt_field text_fields[] = {HRT_FIELD(struct hrt_text, length, HRT_RAW),
                                                   HRT_ELEMENTS(struct hrt_text, bytes, HRT_RAW)};
    struct hrt_type_spec text = {.name = spec->name,
                                 .kind = HRT_TEXT,
                                 .scheme = spec->scheme,
                                 .alignment = spec->alignment,
                                 HRT_STRUCT(struct hrt_text, text_fields)};
    if (!spec->name) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "a type needs a name");
        return NULL;
    }
    struct hrt_type_info *info = calloc(1, sizeof *info);
    if (!info) {
        heap_fail_memory(error);
        return NULL;
    }
    info->type = (struct hrt_type){
        .kind = spec->kind, .id = id, .ops = spec->ops, .holds_addresses = spec->holds_addresses};
    struct builder builder = {
        .spec = spec->kind == HRT_TEXT ? &text : spec, .info = info, .error = error};
    if (!build(&builder)) {
        hrt_type_info_destroy(info);
        return NULL;
    }
    return info;
}

void hrt_type_info_destroy(struct hrt_type_info *info) {
    for (size_t index = 0; index < info->type.field_count; index++) {
        free(hrt_cell_pointer(info->type.fields[index].name));
    }
    free((void *)(uintptr_t)info->type.fields);
    free(hrt_cell_pointer(info->record.name));
    free(hrt_cell_pointer(info->record.struct_name));
    free(info->word_schemes);
    free(info);
}
