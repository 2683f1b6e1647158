/* Objects, fields and blocks as people see them. */
#include "view.h"

#include <decode/value.h>
#include <dump/debug.h>
#include <dump/symbols.h>
#include <support/text.h>

#include <inttypes.h>

enum {
    MAX_INLINED_FRAMES = 8,
    PREVIEW_TEXT_BYTES = 120,
};

/* "function (file.c:line)", or as much of that as is known about `code`. */
static const char *name_location(struct heap *heap, struct dump_location location, heap_addr code) {
    if (location.function && location.file) {
        const char *slash = strrchr(location.file, '/');
        return string_pool_format(&heap->names, "%s (%s:%" PRIu32 ")", location.function,
                                  slash ? slash + 1 : location.file, location.line);
    }
    const struct dump_module *module = dump_module_at(heap->dump, code);
    return string_pool_format(&heap->names, "%s (%#" PRIx64 ")",
                              location.function ? location.function : "unknown function",
                              code.raw - (module ? module->bias : 0));
}

const char *hrt_view_name_caller(struct heap *heap, heap_addr return_address) {
    heap_addr call = heap_addr_minus(return_address, 1);
    struct dump_location frames[MAX_INLINED_FRAMES] = {0};
    size_t count = dump_locate(heap->dump, call, frames, COUNT_OF(frames));
    const struct dump_location *frame = frames;
    while (frame + 1 < frames + count && frame->function &&
           text_starts_with(frame->function, "hrt_")) {
        frame++;
    }
    return name_location(heap, *frame, call);
}

static const char *name_closure(struct heap *heap, heap_addr code) {
    struct dump_location frames[MAX_INLINED_FRAMES] = {0};
    size_t count = dump_locate(heap->dump, code, frames, COUNT_OF(frames));
    const char *function = name_location(heap, frames[count > 0 ? count - 1 : 0], code);
    return function ? string_pool_format(&heap->names, "closure %s", function) : NULL;
}

/* Asks `namer` about each address once. NULL when out of memory. */
static const char *name_once(struct heap *heap, struct map *names, heap_addr code,
                             const char *(*namer)(struct heap *heap, heap_addr code)) {
    uint64_t *name = map_insert(names, code.raw);
    if (name && *name == 0) {
        *name = (uintptr_t)namer(heap, code);
    }
    return name ? (const char *)(uintptr_t)*name : NULL;
}

/* As <hrt/closures.h> registers them. */
static bool is_closure(const struct hrt_type_view *type) {
    return type->kind == DECODE_TYPE_ARRAY && type->slot_count > 0 &&
           type->slots[0].declared == DECODE_SLOT_RAW && strcmp(type->name, "closure") == 0;
}

bool hrt_view_name_types(struct heap *heap, const struct object_ref *objects, size_t count,
                         const char **types) {
    struct hrt_view *view = hrt_view_of(heap);
    for (size_t i = 0; i < count; i++) {
        const struct hrt_type_view *type = hrt_view_type_of(view, objects[i]);
        types[i] = type->name;
        if (is_closure(type)) {
            uint64_t code = decode_word(view->machine, objects[i].bytes + type->slots[0].offset);
            types[i] = name_once(heap, &view->function_names, heap_addr_of(code), name_closure);
            if (!types[i]) {
                return false;
            }
        }
    }
    return true;
}

static uint16_t site_index_of(const struct heap *heap, heap_addr address) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint64_t granule = (address.raw - view->reservation.start.raw) / DECODE_GRANULE;
    uint8_t bytes[sizeof(uint16_t)];
    bool is_known =
        view->site_indexes.raw != 0 && heap_range_contains(view->reservation, address) &&
        dump_read(heap->dump, heap_addr_plus(view->site_indexes, granule * sizeof bytes), bytes,
                  sizeof bytes);
    return is_known ? decode_u16(view->machine, bytes) : 0;
}

bool hrt_view_name_sites(struct heap *heap, const struct object_ref *objects, size_t count,
                         const char **sites) {
    struct hrt_view *view = hrt_view_of(heap);
    for (size_t i = 0; i < count; i++) {
        uint16_t site = site_index_of(heap, objects[i].address);
        sites[i] = NULL;
        if (site == 0 || site >= view->sites.count) {
            continue;
        }
        uint64_t caller =
            decode_word(view->machine, view->sites.bytes + site * sizeof(decode_cell));
        sites[i] = name_once(heap, &view->site_names, heap_addr_of(caller), hrt_view_name_caller);
        if (!sites[i]) {
            return false;
        }
    }
    return true;
}

static struct dump_span text_of(const struct hrt_view *view, struct object_ref object) {
    const struct hrt_type_view *type = hrt_view_type_of(view, object);
    uint64_t length = decode_word(view->machine, object.bytes + type->slots[0].offset);
    uint64_t room = hrt_view_element_count(view, object) * type->element_bytes;
    return (struct dump_span){object.bytes + type->fixed_bytes, length < room ? length : room};
}

void hrt_view_find_texts(const struct heap *heap, const struct object_ref *objects, size_t count,
                         struct dump_span *texts) {
    for (size_t i = 0; i < count; i++) {
        const struct hrt_view *view = hrt_view_of(heap);
        bool is_text = hrt_view_type_of(view, objects[i])->kind == DECODE_TYPE_TEXT;
        texts[i] = is_text ? text_of(view, objects[i]) : (struct dump_span){0};
    }
}

static void describe_text(const struct hrt_view *view, struct object_ref object,
                          struct heap_object *out) {
    struct dump_span contents = text_of(view, object);
    const char *text = (const char *)contents.bytes;
    out->is_text = true;
    out->contents.size = contents.size;
    size_t shown = strnlen(text, out->contents.size < PREVIEW_TEXT_BYTES ? out->contents.size
                                                                         : PREVIEW_TEXT_BYTES);
    snprintf(out->preview, sizeof out->preview, "\"%.*s\"%s", (int)shown, text,
             shown < out->contents.size ? "..." : "");
}

void hrt_view_describe(struct heap *heap, struct object_ref object, struct heap_object *out) {
    static const char *const codecs[][2] = {
        [DECODE_CODEC_PREFIX] = {"prefix32", "prefix64"},
        [DECODE_CODEC_PAIR] = {"pair32", "pair64"},
    };
    const struct hrt_view *view = hrt_view_of(heap);
    const struct hrt_type_view *type = hrt_view_type_of(view, object);
    uint64_t elements = hrt_view_element_count(view, object);
    out->extent.start = object.address;
    hrt_view_measure(heap, &object, 1, &out->extent.size);
    out->header_words = type->header_words;
    out->header_codec = codecs[view->codec][view->machine.word_size == 8];
    out->field_count = type->slot_count + elements;
    out->is_array = type->element_bytes != 0;
    if (type->element_bytes == 0) {
        return;
    }
    if (type->slots[type->slot_count].declared == DECODE_SLOT_RAW) {
        out->contents = (struct heap_range){heap_addr_plus(object.address, type->fixed_bytes),
                                            elements * type->element_bytes};
    }
    if (type->kind == DECODE_TYPE_TEXT) {
        describe_text(view, object, out);
    } else if (!is_closure(type)) {
        snprintf(out->preview, sizeof out->preview, "[%" PRIu64 "]", elements);
    }
}

void hrt_view_decode_value(const struct hrt_view *view, unsigned scheme, struct heap_field *out) {
    static const enum heap_field_kind kinds[] = {
        [DECODE_VALUE_REF] = HEAP_FIELD_REF,
        [DECODE_VALUE_NULL] = HEAP_FIELD_NULL,
        [DECODE_VALUE_IMMEDIATE] = HEAP_FIELD_IMMEDIATE,
        [DECODE_VALUE_FLOAT] = HEAP_FIELD_FLOAT,
        [DECODE_VALUE_INVALID] = HEAP_FIELD_RAW,
    };
    struct decode_value value =
        decode_classify(view->machine, view->types.schemes[scheme], out->raw);
    out->kind = kinds[value.kind];
    out->scheme = view->types.scheme_names[scheme];
    out->tag = (unsigned)value.tag;
    out->target = value.target;
    out->integer = value.integer;
    out->real = value.kind == DECODE_VALUE_FLOAT ? decode_double(out->raw) : 0;
}

static void name_field(struct heap *heap, const struct hrt_type_view *type, uint64_t index,
                       struct heap_field *out) {
    struct hrt_slot_view slot = hrt_types_slot(type, index);
    if (index >= type->slot_count) {
        /* A bare array's elements go by their index alone, which is also their field's. */
        if (type->slot_count > 0) {
            snprintf(out->name, sizeof out->name, "%s[%" PRIu64 "]",
                     slot.name ? slot.name : "items", index - type->slot_count);
        }
    } else if (slot.name) {
        snprintf(out->name, sizeof out->name, "%s", slot.name);
    } else if (type->struct_name) {
        hrt_view_name_member(heap, type, slot.offset, out->name, sizeof out->name);
    }
}

static void explain_raw_word(const struct heap *heap, struct heap_field *out) {
    struct dump_symbol symbol;
    heap_addr address = heap_addr_of(out->raw);
    if (dump_module_at(heap->dump, address) && dump_symbol_at(heap->dump, address, &symbol) &&
        symbol.address.raw == out->raw) {
        snprintf(out->meaning, sizeof out->meaning, "&%s", symbol.name);
    }
}

void hrt_view_field(struct heap *heap, struct object_ref object, uint64_t index,
                    struct heap_field *out) {
    const struct hrt_view *view = hrt_view_of(heap);
    const struct hrt_type_view *type = hrt_view_type_of(view, object);
    struct hrt_slot_view slot = hrt_types_slot(type, index);
    uint64_t offset = hrt_types_offset(type, index);
    const uint8_t *bytes = object.bytes + offset;
    name_field(heap, type, index, out);
    out->address = heap_addr_plus(object.address, offset);
    out->raw = decode_word(view->machine, bytes);
    out->declared = decode_slot_name(slot.declared);
    switch (slot.declared) {
    case DECODE_SLOT_FLOAT:
        out->kind = HEAP_FIELD_FLOAT;
        out->raw = decode_u64(view->machine, bytes);
        out->real = decode_double(out->raw);
        break;
    case DECODE_SLOT_INT64:
        out->kind = HEAP_FIELD_INT64;
        out->raw = decode_u64(view->machine, bytes);
        out->integer = (int64_t)out->raw;
        break;
    case DECODE_SLOT_RAW:
        out->kind = HEAP_FIELD_RAW;
        explain_raw_word(heap, out);
        break;
    default:
        hrt_view_decode_value(view, slot.scheme, out);
        out->is_weak =
            index < type->weak_count && heap_range_contains(view->reservation, object.address);
    }
}
