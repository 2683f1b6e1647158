/*
 * test_mutations COUNT: overwrites one word of a reachable header or reference at a time, until
 * COUNT changes that certainly break an invariant have been reported at the right object. Other
 * changes may leave a sound heap; if they do not, the same goes for them.
 */
#include "cores.h"
#include "screening.h"

#include "support/random.h"

#include <decode/header.h>

#include <inttypes.h>

enum outcome_wanted {
    MUST_REPORT,
    MUST_STAY_CLEAN,
    MAY_BE_VALID, /* the new word may make another sound heap */
};

struct mutation {
    const char *name;
    heap_addr object;
    heap_addr slot;
    uint64_t word;
    uint64_t original;
    bool is_header;
    enum outcome_wanted wanted;
};

struct subject {
    struct heap *sound; /* maps the core, and so is used only between mutations */
    bool is_hrt;
    uint64_t random;
};

static unsigned wanted_count;

static struct heap *open_checked(const char *core) {
    struct heap_error error;
    struct heap *heap = heap_open_file(core, NULL, &error);
    if (!heap || !heap_check(heap, &error)) {
        fail_with("%s", error.message);
    }
    return heap;
}

static uint64_t pick(struct subject *subject, uint64_t limit) {
    return random_below(&subject->random, limit);
}

static heap_id pick_object(struct subject *subject, struct heap_object *object) {
    struct heap_error error;
    for (;;) {
        heap_id id = (heap_id)pick(subject, heap_object_count(subject->sound));
        require(heap_describe(subject->sound, id, object, &error));
        if (heap_is_reachable(subject->sound, id) && strcmp(object->space, "static") != 0) {
            return id;
        }
    }
}

static uint64_t pick_free_address(struct subject *subject) {
    const struct index *index = &subject->sound->index;
    for (;;) {
        const struct area *area = &index->areas.items[pick(subject, index->areas.count)];
        heap_addr address =
            heap_addr_plus(area->range.start, pick(subject, area->range.size) & ~7U);
        if (!(subject->sound->immortal_spaces >> area->space & 1) &&
            heap_object_at(subject->sound, address) == HEAP_NO_OBJECT) {
            return address.raw;
        }
    }
}

static struct mutation mutate_header(struct subject *subject) {
    struct heap_object object;
    struct heap_object other;
    pick_object(subject, &object);
    pick_object(subject, &other);
    uint64_t header;
    require(heap_read_word(subject->sound, object.extent.start, &header));
    unsigned color_shift = subject->is_hrt ? DECODE_COLOR_SHIFT : 8;
    unsigned bit = (unsigned)pick(subject, 64);
    /* A libhrt record has one right header. Otherwise only a size past the whole heap is sure. */
    bool flip_breaks = bit >= 48 || (subject->is_hrt && !object.is_array && bit >= 16);
    const struct mutation choices[] = {
        {"a random header", .word = random_next(&subject->random) | UINT64_C(1) << 60},
        {"a pointer for a header", .word = other.address.raw},
        {"text for a header", .word = UINT64_C(0x6e75727265766f20)},
        {"a zeroed header", .word = 0},
        {"a flipped header bit", .word = header ^ UINT64_C(1) << bit,
         .wanted = flip_breaks ? MUST_REPORT : MAY_BE_VALID},
        {"another color", .word = header ^ (1 + pick(subject, 3)) << color_shift,
         .wanted = subject->is_hrt ? MUST_REPORT : MAY_BE_VALID},
    };
    struct mutation mutation = choices[pick(subject, COUNT_OF(choices))];
    mutation.object = object.address;
    mutation.slot = object.extent.start;
    mutation.is_header = true;
    return mutation;
}

static struct mutation mutate_reference(struct subject *subject) {
    struct heap_object holder;
    struct heap_object other;
    struct heap_field field = {0};
    do {
        heap_id id = pick_object(subject, &holder);
        if (holder.field_count > 0) {
            heap_field(subject->sound, id, pick(subject, holder.field_count), &field);
        }
    } while (holder.field_count == 0 || field.kind != HEAP_FIELD_REF || field.is_weak);
    do {
        pick_object(subject, &other);
    } while (other.extent.size < 32);
    const struct mutation choices[] = {
        {"a wild pointer", .word = UINT64_C(0x100000000000) + 8 * pick(subject, 1 << 30)},
        {"an interior pointer", .word = other.address.raw + 16},
        {"a misaligned pointer", .word = other.address.raw + 2 + 2 * pick(subject, 3)},
        {"a dangling pointer", .word = pick_free_address(subject)},
        {"a double", .word = UINT64_C(0x3ff8000000000000)},
        {"another object", .word = other.address.raw, .wanted = MAY_BE_VALID},
        {"an empty value", .word = subject->is_hrt ? 0 : 1,
         .wanted = subject->is_hrt ? MUST_STAY_CLEAN : MAY_BE_VALID},
    };
    struct mutation mutation = choices[pick(subject, COUNT_OF(choices))];
    mutation.object = holder.address;
    mutation.slot = field.address;
    return mutation;
}

/* A header with another size can pass for sound, and is then seen in what lies after it. */
static bool blames(const struct heap_finding *finding, const struct mutation *mutation) {
    uint64_t object = mutation->object.raw;
    if (!mutation->is_header) {
        return finding->address.raw == object && finding->slot.raw == mutation->slot.raw;
    }
    return finding->address.raw == object || finding->word == object ||
           (mutation->wanted == MAY_BE_VALID &&
            (finding->previous.raw == object ||
             strstr(finding->message, text("%#" PRIx64, object))));
}

static bool is_judged_rightly(const struct heap_check *check, const struct mutation *mutation) {
    bool is_right = check->finding_count == 0
                        ? mutation->wanted != MUST_REPORT && check->verdict == HEAP_CLEAN
                        : mutation->wanted != MUST_STAY_CLEAN && check->finding_count <= 5 &&
                              blames(&check->findings[0], mutation);
    if (!is_right) {
        print_error("%s, %#" PRIx64 " for %#" PRIx64 " at %#" PRIx64 " in %#" PRIx64
                    ", gave %zu findings: %s\n",
                    mutation->name, mutation->word, mutation->original, mutation->slot.raw,
                    mutation->object.raw, check->finding_count,
                    check->finding_count ? check->findings[0].message : "");
    }
    return is_right;
}

/* Returns how many were missed or blamed on the wrong object, giving up after a screenful. */
static unsigned mutate(const char *core, unsigned count) {
    struct subject subject = {.random = 20270104};
    subject.sound = open_checked(core);
    subject.is_hrt = strcmp(heap_info(subject.sound).runtime, "hrt") == 0;
    struct heap_error error;
    assert_int_equal(heap_check(subject.sound, &error)->verdict, HEAP_CLEAN);
    assert_int_equal(heap_check(subject.sound, &error)->finding_count, 0);
    require(heap_trace(subject.sound, &error));
    unsigned wrong = 0;
    for (unsigned reported = 0; reported < count && wrong < 10;) {
        struct mutation mutation =
            pick(&subject, 2) ? mutate_header(&subject) : mutate_reference(&subject);
        require(heap_read_word(subject.sound, mutation.slot, &mutation.original));
        poke_core(core, mutation.slot.raw, mutation.word);
        struct heap *heap = open_checked(core);
        wrong += !is_judged_rightly(heap_check(heap, &error), &mutation);
        assert_true(tracing_agrees(heap));
        heap_close(heap);
        poke_core(core, mutation.slot.raw, mutation.original);
        reported += mutation.wanted == MUST_REPORT;
    }
    heap_close(subject.sound);
    return wrong;
}

static void libhrt_corruptions_are_found(void **state) {
    (void)state;
    assert_int_equal(mutate(faulty_snapshot("none").core, wanted_count), 0);
}

/* Large enough for two threads to find its objects and screen them, and with tagged references. */
static void corruptions_of_a_service_are_found(void **state) {
    (void)state;
    const char *service = built_path("runtime/examples/leaky-cache");
    struct child child = child_start_ready(ARGV(service, "--entries", "40000", "--idle"));
    assert_int_equal(mutate(captured(&child), wanted_count / 10), 0);
}

static void ocaml_corruptions_are_found(void **state) {
    (void)state;
    unsigned wrong = 0;
    FOR_EACH_OCAML(compiler) {
        print_message("OCaml %s\n", compiler->version);
        wrong += mutate(ocaml_graph_core(compiler), wanted_count);
    }
    assert_int_equal(wrong, 0);
}

int main(int argc, char **argv) {
    wanted_count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1000;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libhrt_corruptions_are_found),
        cmocka_unit_test(corruptions_of_a_service_are_found),
        cmocka_unit_test(ocaml_corruptions_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
