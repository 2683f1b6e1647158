#include "heap/types.h"

#include "heap/threads.h"

struct hrt_type_info *hrt_type_infos[DECODE_TAG_MASK + 1];
struct decode_scheme hrt_schemes[DECODE_MAX_SCHEMES];

static struct hrt_table records = {&hrt_descriptor.types, sizeof(struct decode_type_record), 0};

bool hrt_types_init(void) {
    hrt_schemes[0] = (struct decode_scheme)DECODE_LOWTAGGEDREF(0);
    hrt_descriptor.schemes = (struct decode_table){{(uintptr_t)hrt_schemes}, {1}};
    struct decode_type_record none = {0};
    return hrt_table_append(&records, &none);
}

void hrt_types_free(void) {
    for (size_t id = 1; id < hrt_table_count(&records); id++) {
        struct hrt_type_info *info = hrt_type_infos[id];
        hrt_type_infos[id] = NULL;
        hrt_type_infos[decode_header_tag(info->type.header[0])] = NULL;
        hrt_type_info_destroy(info);
    }
    hrt_table_free(&records);
}

static bool need_heap(struct heap_error *error) {
    return hrt_descriptor.magic != 0 ||
           heap_fail(error, HEAP_ERROR_ARGUMENT, "there is no heap: call hrt_init first");
}

static bool find_or_add_scheme(struct decode_scheme definition, hrt_scheme *scheme,
                               struct heap_error *error) {
    size_t count = hrt_descriptor.schemes.count.word;
    size_t index = 0;
    while (index < count && !decode_scheme_equal(hrt_schemes[index], definition)) {
        index++;
    }
    if (index == DECODE_MAX_SCHEMES) {
        return heap_fail(error, HEAP_ERROR_MEMORY, "a heap can have at most %d tag schemes",
                         DECODE_MAX_SCHEMES);
    }
    if (index == count) {
        hrt_schemes[index] = definition;
        hrt_publish(&hrt_descriptor.schemes.count, count + 1);
    }
    scheme->index = (uint8_t)index;
    return true;
}

bool hrt_scheme_register(struct decode_scheme definition, hrt_scheme *scheme,
                         struct heap_error *error) {
    if (!decode_scheme_is_valid(decode_host_machine(), definition)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "the tag scheme is malformed, or does not fit this machine's words");
    }
    hrt_lock();
    bool registered = need_heap(error) && find_or_add_scheme(definition, scheme, error);
    hrt_unlock();
    return registered;
}

static struct hrt_type_info *add_type(const struct hrt_type_spec *spec, struct heap_error *error) {
    size_t id = hrt_table_count(&records);
    size_t limit = spec->kind == HRT_CUSTOM ? DECODE_CUSTOM_TAG_COUNT : HRT_MAX_TYPES;
    if (id >= limit) {
        heap_error_set(error, HEAP_ERROR_MEMORY, "a type of this kind must be among the first %zu",
                       limit - 1);
        return NULL;
    }
    if (!hrt_table_reserve(&records, id + 1)) {
        heap_fail_memory(error);
        return NULL;
    }
    struct hrt_type_info *info = hrt_type_info_create(spec, (uint32_t)id, error);
    if (info) {
        info->values = hrt_value_plan_of(&info->type);
        uint32_t tag = decode_header_tag(info->type.header[0]);
        __atomic_store_n(&hrt_type_infos[tag], info, __ATOMIC_RELEASE);
        __atomic_store_n(&hrt_type_infos[id], info, __ATOMIC_RELEASE);
        hrt_table_append(&records, &info->record);
    }
    return info;
}

const struct hrt_type *hrt_type_register(const struct hrt_type_spec *spec,
                                         struct heap_error *error) {
    hrt_lock();
    const struct hrt_type_info *info = need_heap(error) ? add_type(spec, error) : NULL;
    hrt_unlock();
    return info ? &info->type : NULL;
}

const struct hrt_type *hrt_weak_type_register(const char *name, struct heap_error *error) {
    static const struct hrt_field fields[] = {HRT_FIELD(struct hrt_weak, target, HRT_POINTER)};
    struct hrt_type_spec spec = {
        .name = name, .kind = HRT_WEAK, HRT_STRUCT(struct hrt_weak, fields)};
    return hrt_type_register(&spec, error);
}

const struct hrt_type *hrt_ephemeron_type_register(const char *name, struct heap_error *error) {
    static const struct hrt_field fields[] = {HRT_FIELD(struct hrt_ephemeron, key, HRT_POINTER),
                                              HRT_FIELD(struct hrt_ephemeron, value, HRT_POINTER)};
    struct hrt_type_spec spec = {
        .name = name, .kind = HRT_EPHEMERON, HRT_STRUCT(struct hrt_ephemeron, fields)};
    return hrt_type_register(&spec, error);
}

const struct hrt_type *hrt_type_numbered(uint32_t id) {
    const struct hrt_type_info *info =
        id < HRT_MAX_TYPES ? __atomic_load_n(&hrt_type_infos[id], __ATOMIC_ACQUIRE) : NULL;
    return info ? &info->type : NULL;
}

const struct hrt_type *hrt_type_named(const char *name) {
    const struct hrt_type *type = hrt_type_numbered(1);
    while (type && strcmp(type->name, name) != 0) {
        type = hrt_type_numbered(type->id + 1);
    }
    return type;
}

const struct hrt_type *hrt_type_of(const void *object) {
    return &hrt_type_info_of(*(const hrt_word *)object)->type;
}

size_t hrt_size_of(const void *object) {
    return hrt_header_bytes(hrt_header_of(object));
}

size_t hrt_length(const void *array) {
    const struct hrt_type *type = hrt_type_of(array);
    size_t words = (size_t)hrt_header_of(array).wosize - type->fixed_words;
    return type->element_words > 1 ? words / 2 : words;
}
