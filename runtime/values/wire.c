#include "wire.h"

#include "block.h"
#include "digest.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 512
};

uint32_t hrt_wire_scheme_signature(struct decode_scheme scheme) {
    uint64_t state = digest_step(digest_step(0, scheme.kind), scheme.tag_bits);
    return (uint32_t)digest_step(state, scheme.pattern);
}

uint32_t hrt_wire_type_signature(const struct hrt_type *type) {
    uint64_t state = digest_step(0, type->kind);
    for (size_t index = 0; type->kind != HRT_TEXT && index < type->field_count; index++) {
        const struct decode_field_record *field = &type->fields[index];
        if (field_is_traced(field)) {
            uint64_t scheme = hrt_wire_scheme_signature(hrt_schemes[field->scheme]);
            state = digest_step(state, scheme << 8 | 0xff);
        } else if (field_is_structural(type, field)) {
            state = digest_step(state, field->slot);
        }
    }
    return (uint32_t)state;
}

bool hrt_wire_accepts(const struct hrt_type *type, bool writing, struct heap_error *error) {
    if (type->holds_addresses) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "the type %s holds addresses, which cannot leave their process",
                         type->name);
    }
    const struct hrt_custom_ops *ops = type->ops;
    if (type->kind == HRT_CUSTOM && (writing ? !ops->serialize : !ops->deserialize)) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED, "the custom type %s has no %s operation",
                         type->name, writing ? "serialize" : "deserialize");
    }
    if (writing && !plan_of_type(type)->owns_name) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "two types are named %s, so a reader could not tell which is meant",
                         type->name);
    }
    return true;
}

uint64_t hrt_wire_checksum(const uint8_t *bytes, size_t size) {
    const struct decode_machine little_endian = {8, false};
    /* Four chains, as each step must wait for the one before. */
    uint64_t lanes[] = {1, 2, 3, 4};
    uint64_t state = size;
    for (; size >= sizeof lanes; size -= sizeof lanes) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < 4; lane++, bytes += 8) {
            lanes[lane] = digest_step(lanes[lane], decode_u64(little_endian, bytes));
        }
    }
    uint8_t rest[sizeof lanes] = {0};
    memcpy(rest, bytes, size);
#pragma GCC unroll 4
    for (size_t lane = 0; lane < 4; lane++) {
        state = digest_step(state,
                            digest_step(lanes[lane], decode_u64(little_endian, rest + 8 * lane)));
    }
    return state;
}

bool hrt_writer_grow(struct hrt_writer *writer, size_t extra) {
    size_t used = (size_t)(writer->next - writer->start);
    bool possible = !writer->out_of_memory && extra < (size_t)PTRDIFF_MAX - used;
    size_t capacity = used + extra + used / 2 + FIRST_CAPACITY;
    uint8_t *start = possible ? realloc(writer->start, capacity) : NULL;
    if (!start) {
        writer->out_of_memory = true;
        return false;
    }
    *writer = (struct hrt_writer){start, start + used, start + capacity, false};
    return true;
}

void hrt_write_integer(struct hrt_writer *writer, int64_t integer) {
    if (writer_reserve(writer, WIRE_MAX_NUMBER_BYTES)) {
        writer->next = wire_put_number(writer->next, wire_fold_sign(integer));
    }
}

void hrt_write_double(struct hrt_writer *writer, double real) {
    if (writer_reserve(writer, sizeof real)) {
        writer->next = wire_put_fixed(writer->next, slot_bits((const char *)&real));
    }
}

void hrt_write_bytes(struct hrt_writer *writer, const void *bytes, size_t size) {
    if (size > 0 && writer_reserve(writer, size)) {
        writer->next = mempcpy(writer->next, bytes, size);
    }
}

static void overrun(struct hrt_reader *reader) {
    reader->overran = true;
    reader->next = reader->end;
}

const void *hrt_read_bytes(struct hrt_reader *reader, uint64_t size) {
    if (reader->overran || size > (uint64_t)(reader->end - reader->next)) {
        overrun(reader);
        return NULL;
    }
    const uint8_t *bytes = reader->next;
    reader->next += size;
    return bytes;
}

uint64_t hrt_read_number(struct hrt_reader *reader) {
    const uint8_t *next = reader->next;
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && next != reader->end; shift += 7) {
        uint8_t byte = *next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            reader->next = next;
            return number;
        }
    }
    overrun(reader);
    return 0;
}

uint64_t hrt_read_fixed(struct hrt_reader *reader) {
    const void *bytes = hrt_read_bytes(reader, sizeof(uint64_t));
    return bytes ? decode_u64((struct decode_machine){8, false}, bytes) : 0;
}

int64_t hrt_read_integer(struct hrt_reader *reader) {
    return wire_unfold_sign(hrt_read_number(reader));
}

double hrt_read_double(struct hrt_reader *reader) {
    return decode_double(hrt_read_fixed(reader));
}
