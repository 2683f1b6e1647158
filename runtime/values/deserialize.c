/*
 * Every object is allocated zeroed and filled in through the barrier, with words that have been
 * checked against their schemes. So the heap is valid whenever this collects or gives up.
 */
#include "block.h"
#include "custom.h"
#include "wire.h"
#include "word_stack.h"

#include <hrt/alloc.h>
#include <hrt/barrier.h>
#include <hrt/roots.h>

#include <inttypes.h>
#include <stdlib.h>

/* A list of objects that is a root. The slots past `count` are null. */
struct rooted_list {
    void **items;
    size_t count;
    size_t capacity;
};

struct deserializer {
    struct hrt_mutator *mutator;
    struct hrt_reader reader;
    /* Slots allocated but not yet read. Each needs a byte, which bounds what input can ask for. */
    uint64_t slots_due;
    struct rooted_list pending;
    struct rooted_list labelled;
    struct heap_error *error;
    struct word_stack types; /* by index */
};

static void list_release(struct rooted_list *list) {
    if (list->items) {
        hrt_root_remove(list->items);
        free(list->items);
    }
}

static bool list_append(struct rooted_list *list, void *object) {
    if (list->count == list->capacity) {
        struct rooted_list larger = {.count = list->count, .capacity = 2 * list->capacity + 32};
        larger.items = calloc(larger.capacity, sizeof *larger.items);
        struct hrt_root_spec root = {
            .name = "hrt_deserialize", .slots = larger.items, .count = larger.capacity};
        if (!larger.items || !hrt_root_register(&root)) {
            free(larger.items);
            return false;
        }
        if (list->items) {
            memcpy(larger.items, list->items, list->count * sizeof *list->items);
        }
        list_release(list);
        *list = larger;
    }
    list->items[list->count++] = object;
    return true;
}

#define damaged(deserializer, cause)                                                               \
    heap_fail((deserializer)->error, HEAP_ERROR_FORMAT, "the serialized value is damaged: %s",     \
              (deserializer)->reader.overran ? "it ends too soon" : (cause))

static bool learn_type(struct deserializer *deserializer) {
    struct hrt_reader *reader = &deserializer->reader;
    uint64_t length = hrt_read_number(reader);
    const char *bytes = hrt_read_bytes(reader, length);
    uint64_t signature = hrt_read_number(reader);
    if (reader->overran || memchr(bytes, '\0', (size_t)length)) {
        return damaged(deserializer, "a type's name holds a NUL");
    }
    char *name = strndup(bytes, (size_t)length);
    if (!name || !word_stack_reserve(&deserializer->types, 1)) {
        free(name);
        return heap_fail_memory(deserializer->error);
    }
    const struct hrt_type *type = hrt_type_named(name);
    free(name);
    if (!type) {
        return heap_fail(deserializer->error, HEAP_ERROR_MISSING, "no type is named %.*s",
                         length < 200 ? (int)length : 200, bytes);
    }
    if (plan_of_type(type)->signature != signature) {
        return heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                         "the type %s had other fields where the value was written", type->name);
    }
    *deserializer->types.top++ = (uintptr_t)type;
    return hrt_wire_accepts(type, false, deserializer->error);
}

static bool read_text(struct deserializer *deserializer, const struct hrt_type *type,
                      void **object) {
    uint64_t length = hrt_read_number(&deserializer->reader);
    const char *bytes = hrt_read_bytes(&deserializer->reader, length);
    if (!bytes) {
        return damaged(deserializer, "a text is too long");
    }
    *object = hrt_text_new(deserializer->mutator, type, bytes, (size_t)length);
    return *object || heap_fail_memory(deserializer->error);
}

static bool read_custom(struct deserializer *deserializer, const struct hrt_type *type,
                        void *object) {
    size_t external_bytes = 0;
    bool sound = type->ops->deserialize(object, &deserializer->reader, &external_bytes);
    if (!hrt_custom_adopt(deserializer->mutator, object, sound ? external_bytes : 0)) {
        return heap_fail_memory(deserializer->error);
    }
    return sound || heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                              "the custom type %s refused its serialized data", type->name);
}

static bool read_new_object(struct deserializer *deserializer, uint64_t type_index, void **object) {
    struct word_stack *types = &deserializer->types;
    uint64_t type_count = (uint64_t)(types->top - types->base);
    if (type_index > type_count) {
        return damaged(deserializer, "an object's type is not defined");
    }
    if (type_index == type_count && !learn_type(deserializer)) {
        return false;
    }
    const struct hrt_type *type = (const struct hrt_type *)types->base[type_index];
    if (type->kind == HRT_TEXT) {
        return read_text(deserializer, type, object);
    }
    struct hrt_reader *reader = &deserializer->reader;
    uint64_t length = type->kind == HRT_ARRAY ? hrt_read_number(reader) : 0;
    uint64_t bytes_left = (uint64_t)(reader->end - reader->next);
    deserializer->slots_due += plan_of_type(type)->field_count + length;
    if (length > bytes_left || deserializer->slots_due > bytes_left) {
        return damaged(deserializer, "its objects have more slots than it has bytes");
    }
    *object = type->kind == HRT_ARRAY ? hrt_alloc_array(deserializer->mutator, type, (size_t)length)
                                      : hrt_alloc(deserializer->mutator, type);
    if (!*object || !list_append(&deserializer->pending, *object)) {
        return heap_fail_memory(deserializer->error);
    }
    return type->kind != HRT_CUSTOM || read_custom(deserializer, type, *object);
}

static bool read_referent(struct deserializer *deserializer, enum wire_code code, uint64_t operand,
                          void **object) {
    if (code == WIRE_OBJECT) {
        return read_new_object(deserializer, operand / 2, object) &&
               (operand % 2 == 0 || list_append(&deserializer->labelled, *object) ||
                heap_fail_memory(deserializer->error));
    }
    if (code == WIRE_LABEL && operand < deserializer->labelled.count) {
        *object = deserializer->labelled.items[operand];
        return true;
    }
    *object = NULL;
    return (code == WIRE_OTHER && operand == WIRE_NULL) ||
           damaged(deserializer, "a reference leads nowhere");
}

static bool check_width(struct deserializer *deserializer, int64_t integer, unsigned bytes) {
    unsigned unused_bits = 64 - 8 * bytes;
    return (int64_t)((uint64_t)integer << unused_bits) >> unused_bits == integer ||
           heap_fail(deserializer->error, HEAP_ERROR_UNSUPPORTED,
                     "the serialized integer %" PRId64 " does not fit in %u bits", integer,
                     8 * bytes);
}

/* A safepoint. */
static bool read_word(struct deserializer *deserializer, struct decode_scheme scheme,
                      uintptr_t *word) {
    struct hrt_reader *reader = &deserializer->reader;
    uint64_t number = hrt_read_number(reader);
    enum wire_code code = number % (1 << WIRE_CODE_BITS);
    uint64_t operand = number >> WIRE_CODE_BITS;
    if (code == WIRE_IMMEDIATE || (code == WIRE_OTHER && operand == WIRE_WIDE_IMMEDIATE)) {
        int64_t integer =
            code == WIRE_IMMEDIATE ? wire_unfold_sign(operand) : (int64_t)hrt_read_fixed(reader);
        *word = (uintptr_t)integer;
        if (decode_is_ref(scheme, *word)) {
            return damaged(deserializer, "an immediate has the tag of a reference");
        }
        return check_width(deserializer, integer, sizeof *word);
    }
    const uint8_t *tag_byte = wire_has_tag(scheme) ? hrt_read_bytes(reader, 1) : NULL;
    unsigned tag = tag_byte ? *tag_byte : 0;
    uint64_t null = decode_make_ref(scheme, heap_addr_of(0), tag);
    if (!decode_is_ref(scheme, null) || decode_ref_tag(scheme, null) != tag) {
        return damaged(deserializer, "a reference has a tag that its scheme does not allow");
    }
    void *object;
    if (!read_referent(deserializer, code, operand, &object)) {
        return false;
    }
    if (object && block_of(object).type->alignment < decode_scheme_alignment(scheme)) {
        return heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                         "the type %s is not aligned enough for a tag of %u bits",
                         block_of(object).type->name, scheme.tag_bits);
    }
    *word = (uintptr_t)decode_retarget(scheme, null, heap_addr_of((uintptr_t)object));
    return true;
}

static bool read_slot(struct deserializer *deserializer, hrt_handle holder,
                      const struct decode_field_record *field, size_t offset) {
    deserializer->slots_due--;
    if (field_is_traced(field)) {
        uintptr_t word;
        if (!read_word(deserializer, hrt_schemes[field->scheme], &word)) {
            return false;
        }
        hrt_store(deserializer->mutator, hrt_get(holder), (char *)hrt_get(holder) + offset, word);
        return true;
    }
    int64_t bits = field->slot == DECODE_SLOT_FLOAT ? (int64_t)hrt_read_fixed(&deserializer->reader)
                                                    : hrt_read_integer(&deserializer->reader);
    size_t low_bytes = decode_host_machine().big_endian ? sizeof bits - field->size : 0;
    memcpy((char *)hrt_get(holder) + offset, (const char *)&bits + low_bytes, field->size);
    return check_width(deserializer, bits, field->size);
}

static bool read_slots(struct deserializer *deserializer, hrt_handle holder) {
    struct block block = block_of(hrt_get(holder));
    for (const struct decode_field_record *field = block.fields; field != block.element; field++) {
        if (field_is_structural(block.type, field) &&
            !read_slot(deserializer, holder, field, field->offset)) {
            return false;
        }
    }
    for (size_t index = 0; index < block.length; index++) {
        size_t offset = (size_t)(block_element(&block, index) - block.object);
        if (!read_slot(deserializer, holder, block.element, offset)) {
            return false;
        }
    }
    return true;
}

/* Leaves the value in `result`. */
static bool read_value(struct deserializer *deserializer, struct decode_scheme scheme,
                       hrt_handle result) {
    struct hrt_reader *reader = &deserializer->reader;
    if (hrt_read_number(reader) != hrt_wire_scheme_signature(scheme)) {
        return heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                         "the value was written under another tag scheme");
    }
    uintptr_t word;
    if (!read_word(deserializer, scheme, &word)) {
        return false;
    }
    hrt_set_tagged(result, word);
    hrt_handle holder = hrt_push(deserializer->mutator, NULL);
    struct rooted_list *pending = &deserializer->pending;
    while (pending->count > 0) {
        hrt_set(holder, pending->items[--pending->count]);
        pending->items[pending->count] = NULL;
        if (!read_slots(deserializer, holder)) {
            return false;
        }
    }
    return (!reader->overran && reader->next == reader->end) ||
           damaged(deserializer, "bytes follow the value");
}

/* Checks the magic, the version and the checksum, and leaves `reader` on what they enclose. */
static bool unwrap(struct hrt_reader *reader, const uint8_t *bytes, size_t size,
                   struct heap_error *error) {
    if (size <= WIRE_MAGIC_BYTES || memcmp(bytes, WIRE_MAGIC, WIRE_MAGIC_BYTES) != 0) {
        return heap_fail(error, HEAP_ERROR_FORMAT, "these bytes are not a serialized value");
    }
    if (bytes[WIRE_MAGIC_BYTES] != WIRE_VERSION) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "the value is in version %u of the format, and this library reads %d",
                         bytes[WIRE_MAGIC_BYTES], WIRE_VERSION);
    }
    if (size > WIRE_MAGIC_BYTES + WIRE_CHECKSUM_BYTES) {
        size_t checked = size - WIRE_CHECKSUM_BYTES;
        struct hrt_reader trailer = {bytes + checked, bytes + size, false};
        if (hrt_read_fixed(&trailer) == hrt_wire_checksum(bytes, checked)) {
            *reader = (struct hrt_reader){bytes + WIRE_MAGIC_BYTES + 1, bytes + checked, false};
            return true;
        }
    }
    return heap_fail(error, HEAP_ERROR_FORMAT,
                     "the serialized value is damaged or cut short: its checksum is wrong");
}

bool hrt_deserialize(struct hrt_mutator *mutator, const void *bytes, size_t size, hrt_scheme scheme,
                     uintptr_t *word, struct heap_error *error) {
    struct deserializer deserializer = {.mutator = mutator, .error = error};
    if (!unwrap(&deserializer.reader, bytes, size, error)) {
        return false;
    }
    word_stack_init(&deserializer.types);
    hrt_handle result = hrt_push_tagged(mutator, scheme, 0);
    bool complete = read_value(&deserializer, hrt_schemes[scheme.index], result);
    uintptr_t value = hrt_pop_tagged(mutator, result);
    list_release(&deserializer.pending);
    list_release(&deserializer.labelled);
    word_stack_release(&deserializer.types);
    if (complete) {
        *word = value;
    }
    return complete;
}
