#include "support/random.h"
#include "support/testing.h"

#include <decode/layout.h>
#include <support/cleanup.h>

enum {
    MAX_SLOTS = 6000,
    PREFIX = DECODE_CODEC_PREFIX,
    PAIR = DECODE_CODEC_PAIR,
};

/* A layout is spelt with a letter for each slot, in the order of enum decode_slot_kind. */
static const char letters[] = "trfip";

/* Also checks that the tracers' shortcut finds exactly the iterator's traced slots. */
static const char *spell_slots(struct decode_machine machine, struct decode_header header) {
    static char spelling[MAX_SLOTS + 1];
    size_t length = 0;
    uint64_t word = 0;
    struct decode_traced traced = decode_traced_of(machine, header);
    struct decode_slots slot = decode_slots_of(header);
    while (decode_slots_next(machine, &slot)) {
        require(length < MAX_SLOTS);
        spelling[length++] = letters[slot.kind];
        if (decode_slot_is_traced(slot.kind)) {
            assert_true(decode_traced_next(&traced, &word));
            assert_int_equal(word, slot.word);
        }
    }
    assert_int_equal(slot.word, header.wosize);
    assert_false(decode_traced_next(&traced, &word));
    spelling[length] = '\0';
    return spelling;
}

/* Big-endian bytes, worked out from the layouts in docs/encodings.md and not by the encoder. */
static const struct vector {
    unsigned word_size;
    unsigned codec;
    const char *bytes;
    unsigned words, tag, color, wosize;
    const char *first_slots;
} vectors[] = {
    {4, PREFIX, "\x00\x61\x12\x34", 1, 0x1234, 1, 3, "ttt"},
    {4, PREFIX, "\x00\x46\x00\x07", 1, 7, 2, 2, "rr"},
    {4, PREFIX, "\x00\x00\x00\x01", 1, 1, 0, 0, ""},
    {4, PREFIX, "\x00\x88\x00\x05\x68\x00\x00\x00", 2, 5, 0, 4, "prf"},
    {4, PREFIX, "\x00\x68\x00\x05\xd0\x00\x00\x00", 2, 5, 0, 3, "prp"},
    {4, PREFIX, "\x00\xac\x00\x05\x50\x00\x00\x00", 2, 5, 0, 5, "frf"},
    {4, PREFIX, "\x00\x48\x00\x05\x00\x00\x00\x00", 2, 5, 0, 2, "rr"},
    {4, PREFIX, "\x00\x10\x00\x09\x00\x00\x13\x88", 2, 9, 0, 5000, "tttt"},
    {4, PREFIX, "\x00\x18\x00\x09\x00\x00\x08\x00\xa0\x00\x00\x00", 3, 9, 0, 2048, "rprr"},
    {4, PREFIX, "\x00\x48\xe0\x02\xa0\x00\x00\x00", 2, 0xe002, 0, 2, "rt"},
    {4, PAIR, "\x00\x31\x12\x34", 1, 0x1234, 1, 3, "rrr"},
    {4, PAIR, "\x00\x34\x00\x05\x40\x00\x00\x00", 2, 5, 0, 3, "trt"},
    {4, PAIR, "\x00\x24\x00\x05\x00\x00\x00\x00", 2, 5, 0, 2, "tt"},
    {4, PAIR, "\x00\x38\x00\x05\x40\x00\x00\x00", 2, 5, 0, 3, "rf"},
    {4, PAIR, "\x00\x6e\x00\x05\x1b\x00\x00\x00", 2, 5, 2, 6, "trfi"},
    {4, PAIR, "\x00\x00\x00\x05\x00\x00\x00\x00", 2, 5, 0, 0, ""},
    {4, PAIR, "\x00\x04\x00\x05\x00\x00\x10\x00\x80\x00\x00\x00", 3, 5, 0, 4096, "rttt"},
    {4, PAIR, "\x00\x24\xe0\x02\x40\x00\x00\x00", 2, 0xe002, 0, 2, "rt"},
    {8, PREFIX, "\x00\x00\x00\x00\x00\x81\x00\x03", 1, 3, 1, 2, "tt"},
    {8, PREFIX, "\x00\x00\x00\x04\xe2\x04\x00\x03", 1, 3, 0, 5000, "rrrr"},
    {8, PREFIX, "\x68\x00\x00\x00\x00\xe0\x00\x03", 1, 3, 0, 3, "prf"},
    {8, PREFIX, "\x7f\xff\xff\xff\x00\x34\x00\x03\0\0\0\0\0\0\x01\x00", 2, 3, 0, 256, "ffff"},
    {8, PREFIX, "\0\0\0\0\x00\x88\x00\x03\xa0\0\0\0\0\0\0\0", 2, 3, 0, 2, "rp"},
    {8, PAIR, "\x00\x00\x00\x00\x00\x80\x00\x03", 1, 3, 0, 2, "rr"},
    {8, PAIR, "\x1b\x00\x00\x00\x01\x0c\x00\x03", 1, 3, 0, 4, "trfi"},
    {8, PAIR, "\x80\x00\x00\x00\x00\x14\x00\x03\0\0\0\0\0\0\x01\x00", 2, 3, 0, 256, "rttt"},
    {8, PAIR, "\0\0\0\0\x00\xa4\x00\x03\x40\0\0\0\0\0\0\0", 2, 3, 0, 2, "tr"},
};

static void check_vector(const struct vector *vector, bool big_endian) {
    struct decode_machine machine = {(uint8_t)vector->word_size, big_endian};
    uint8_t bytes[24] = {0};
    size_t size = vector->words * vector->word_size;
    for (size_t index = 0; index < size; index++) {
        bytes[big_endian ? index : index ^ (vector->word_size - 1)] = (uint8_t)vector->bytes[index];
    }
    struct decode_header header;
    assert_false(decode_header_read(machine, vector->codec, bytes, size - 1, &header));
    require(decode_header_read(machine, vector->codec, bytes, size, &header));
    assert_int_equal(header.words, vector->words);
    assert_int_equal(header.tag, vector->tag);
    assert_int_equal(header.color, vector->color);
    assert_int_equal(header.wosize, vector->wosize);
    assert_memory_equal(spell_slots(machine, header), vector->first_slots,
                        strlen(vector->first_slots));
}

static void byte_vectors_decode_in_either_order(void **state) {
    (void)state;
    for (size_t index = 0; index < COUNT_OF(vectors); index++) {
        check_vector(&vectors[index], true);
        check_vector(&vectors[index], false);
    }
}

static struct decode_header decode_words(struct decode_machine machine, enum decode_codec codec,
                                         const uint64_t words[DECODE_MAX_HEADER_WORDS]) {
    uint8_t bytes[24] = {0};
    for (unsigned index = 0; index < DECODE_MAX_HEADER_WORDS * machine.word_size; index++) {
        unsigned place = index % machine.word_size;
        place = machine.big_endian ? machine.word_size - 1 - place : place;
        bytes[index] = (uint8_t)(words[index / machine.word_size] >> (8 * place));
    }
    return decode_header_at(machine, codec, bytes);
}

/* Whether `spelling` describes these kinds, allowing for those that the codec has no name for. */
static void check_description(struct decode_machine machine, enum decode_codec codec,
                              const struct decode_layout *layout, size_t count,
                              const char *spelling) {
    for (size_t index = 0; index < count; index++) {
        enum decode_slot_kind kind =
            layout->kinds[index < layout->count ? index : layout->count - 1];
        if (decode_slot_is_traced(kind)) {
            assert_true(*spelling == 't' || *spelling == 'p');
            spelling++;
        } else if (decode_tag_is_custom(layout->tag) ||
                   (kind == DECODE_SLOT_INT64 && codec == DECODE_CODEC_PREFIX)) {
            assert_memory_equal(spelling, "rr", decode_slot_words(machine, kind));
            spelling += decode_slot_words(machine, kind);
        } else {
            assert_int_equal(*spelling++, letters[kind]);
        }
    }
    assert_int_equal(*spelling, '\0');
}

/* A few kinds mixed at the front, then perhaps a long run of one. */
static struct decode_layout random_layout(uint64_t *seed, uint8_t *kinds, size_t *mixed) {
    uint8_t choices[3];
    for (size_t index = 0; index < COUNT_OF(choices); index++) {
        choices[index] = (uint8_t)random_below(seed, 5);
    }
    *mixed = random_below(seed, random_below(seed, 2) ? 12 : 70);
    size_t count = *mixed + random_below(seed, random_below(seed, 100) ? 40 : 2900);
    uint64_t variety = 1 + random_below(seed, 3);
    for (size_t index = 0; index < count; index++) {
        kinds[index] = choices[index < *mixed ? random_below(seed, variety) : 0];
    }
    uint32_t tag = (uint32_t)random_below(seed, 4096) + (random_below(seed, 8) ? 0 : 0xe000);
    return (struct decode_layout){tag, kinds, count, count > 0 && random_below(seed, 3) == 0,
                                  random_below(seed, 2) ? 0 : (unsigned)random_below(seed, 4)};
}

static void layouts_round_trip_or_are_refused(void **state) {
    (void)state;
    static uint8_t kinds[MAX_SLOTS];
    uint64_t seed = 4;
    unsigned refused = 0;
    for (unsigned round = 0; round < 40000; round++) {
        struct decode_machine machine = {round & 1 ? 4 : 8, (round & 2) != 0};
        enum decode_codec codec = round & 4 ? DECODE_CODEC_PAIR : DECODE_CODEC_PREFIX;
        size_t mixed;
        struct decode_layout layout = random_layout(&seed, kinds, &mixed);
        struct decode_encoded encoded;
        if (!decode_encode(machine, codec, &layout, &encoded)) {
            assert_true(mixed >= 14 || layout.header_words == 1 || layout.header_words == 2);
            refused++;
            continue;
        }
        size_t count = layout.count;
        if (layout.variable_length) {
            size_t elements = random_below(&seed, 100);
            unsigned width = decode_slot_words(machine, kinds[count - 1]);
            decode_resize(machine, codec, &encoded, encoded.wosize + elements * width);
            count += elements - 1;
        }
        struct decode_header header = decode_words(machine, codec, encoded.words);
        assert_int_equal(header.tag, layout.tag);
        assert_int_equal(header.color, 0);
        assert_int_equal(header.words, encoded.count);
        assert_true(layout.header_words == 0 || layout.header_words == encoded.count);
        assert_int_equal(header.wosize, encoded.wosize);
        check_description(machine, codec, &layout, count, spell_slots(machine, header));
    }
    assert_in_range(refused, 1000, 20000);
}

static void common_records_take_one_word_on_64_bits(void **state) {
    (void)state;
    const uint8_t kinds[] = {DECODE_SLOT_POINTER, DECODE_SLOT_RAW, DECODE_SLOT_FLOAT};
    struct decode_layout layout = {.tag = 3, .kinds = kinds, .count = 3};
    struct decode_machine machine = {8, false};
    struct decode_encoded encoded;
    require(decode_encode(machine, DECODE_CODEC_PREFIX, &layout, &encoded));
    assert_int_equal(encoded.count, 1);
    assert_int_equal(encoded.words[0], 0x6800000000e00003);
    require(decode_encode(machine, DECODE_CODEC_PAIR, &layout, &encoded));
    assert_int_equal(encoded.count, 1);
    assert_int_equal(encoded.words[0], 0x1800000000cc0003);
}

static void any_bits_at_all_decode_consistently(void **state) {
    (void)state;
    uint64_t seed = 5;
    for (unsigned round = 0; round < 40000; round++) {
        struct decode_machine machine = {round & 1 ? 4 : 8, false};
        uint64_t words[] = {random_next(&seed), random_next(&seed), random_next(&seed)};
        struct decode_header header = decode_words(machine, round >> 1 & 1, words);
        assert_true(decode_object_size(machine, header) >= DECODE_GRANULE);
        assert_true(decode_object_size(machine, header) >= header.wosize || header.wosize >> 57);
        header.wosize %= 150;
        spell_slots(machine, header);
    }
}

static void padding_is_one_word_that_spans_its_gap(void **state) {
    (void)state;
    for (unsigned round = 0; round < 4 * 512; round++) {
        struct decode_machine machine = {round & 1 ? 4 : 8, true};
        uint64_t bytes = (round / 4 + 1) * DECODE_GRANULE;
        uint64_t words[3] = {decode_padding_header(machine, round >> 1 & 1, bytes)};
        struct decode_header header = decode_words(machine, round >> 1 & 1, words);
        assert_int_equal(header.words, 1);
        assert_int_equal(header.pfcode, DECODE_PF_ALL_RAW);
        assert_int_equal(decode_object_size(machine, header), bytes);
    }
}

static void a_forwarded_object_keeps_its_tag_and_names_its_copy(void **state) {
    (void)state;
    uint64_t copy = 0;
    _Alignas(DECODE_GRANULE) uintptr_t object[2] = {0x00611234};
    assert_false(decode_is_forwarded(object[0]));
    decode_forward(object, &copy);
    assert_true(decode_is_forwarded(object[0]));
    assert_int_equal(decode_header_tag(object[0]), 0x1234);
    assert_int_equal(decode_forwarded_to(decode_host_machine(), object).raw, (uintptr_t)&copy);
    assert_int_equal(
        decode_forwarded_to((struct decode_machine){4, true}, "\x00\x63\x12\x34\x40\x00\x10\x08")
            .raw,
        0x40001008);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_vectors_decode_in_either_order),
        cmocka_unit_test(layouts_round_trip_or_are_refused),
        cmocka_unit_test(common_records_take_one_word_on_64_bits),
        cmocka_unit_test(any_bits_at_all_decode_consistently),
        cmocka_unit_test(padding_is_one_word_that_spans_its_gap),
        cmocka_unit_test(a_forwarded_object_keeps_its_tag_and_names_its_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
