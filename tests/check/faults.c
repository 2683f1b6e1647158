/*
 * faults NAME SNAPSHOT: builds the sample heap, commits one fault, saves a snapshot and prints the
 * address at which the fault should be reported. With no SNAPSHOT, it collects instead.
 */
#include "sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

extern struct decode_descriptor hrt_descriptor;

#define WILD ((void *)(uintptr_t)0x7e57ab10)

static struct node *old_victim(void) {
    return sample_nth(sample.old, 10);
}

static struct node *young_victim(void) {
    return sample_nth(sample.young, 5);
}

static void *store_name(void *value) {
    old_victim()->name = value;
    return old_victim();
}

static void *none(void) {
    return NULL;
}

static void *wild(void) {
    return store_name(WILD);
}

static void *wild_twice(void) {
    sample.young->next = WILD;
    return wild();
}

static void *wild_root(void) {
    sample.young = WILD;
    return &sample.young;
}

static void *wild_in_garbage(void) {
    sample_node(NULL)->next = WILD;
    return NULL;
}

static void *interior(void) {
    return store_name(&sample.old->choice);
}

static void *misaligned(void) {
    return store_name((char *)sample.old + 2);
}

/* The referent lies at an odd multiple of 8, so one bit of its address reads as part of a tag. */
static void *misaligned_for_scheme(void) {
    static const struct decode_scheme wide_tags = DECODE_LOWTAGGEDREF(4);
    static uintptr_t slot;
    for (size_t length = 0; (slot = (uintptr_t)sample_node(NULL)) % 16 == 0; length++) {
        hrt_alloc_array(mutator, list_type, length);
    }
    slot |= 1;
    struct heap_error error;
    struct hrt_root_spec root = {"tagged", &slot, .count = 1};
    hrt_scheme_register(wide_tags, &root.scheme, &error);
    hrt_root_register(&root);
    return &slot;
}

static void *dangling(void) {
    return store_name(freed);
}

static void *dangling_into_free_block(void) {
    struct node *doomed = NULL;
    for (int i = 0; i < 5000; i++) {
        doomed = sample_node(NULL);
    }
    hrt_collect(mutator, HRT_MAJOR);
    return store_name(doomed);
}

static void *dangling_everywhere(void) {
    sample.old->choice = (uintptr_t)freed;
    for (struct node *node = sample.old; node; node = node->next) {
        node->name = freed;
    }
    return sample.table->items[0];
}

static void *traced_float(void) {
    double value = 1.5;
    memcpy(&old_victim()->name, &value, sizeof(void *));
    return old_victim();
}

static void *unfilled(void) {
    for (uintptr_t i = 100; i < 2000; i++) {
        sample.large->items[i] = (char *)WILD + 16 * i;
    }
    return sample.large;
}

static void *overrun(void) {
    struct node *before = sample_nth(sample.young, 4);
    void *victim = before->next;
    memset(before + 1, 'A', 8);
    return victim;
}

static void *pointer_header(void) {
    struct node *victim = old_victim();
    *(hrt_word *)victim = (uintptr_t)sample.table;
    return victim;
}

static void *smashed_run(void) {
    struct node *victim = young_victim();
    memset(victim, 0x5a, 10 * sizeof *victim);
    return victim;
}

static void *swollen_array(void) {
    struct list *list = hrt_alloc_array(mutator, list_type, 2);
    for (unsigned i = 0; i < 3; i++) {
        HRT_SET(mutator, sample.large, items[2 + i], sample_node(NULL));
    }
    HRT_SET(mutator, sample.large, items[1], list);
    struct list *longer = hrt_alloc_array(mutator, list_type, 2 + 3 * sizeof(struct node) / 8);
    memcpy(list, longer, offsetof(struct list, items));
    return list;
}

static void *text_overrun(void) {
    struct hrt_text *name = old_victim()->name;
    name->bytes[name->length] = '!';
    return name;
}

static void *missed_barrier(void) {
    old_victim()->choice = (uintptr_t)sample_node(NULL);
    return old_victim();
}

static void *remembered_stray(void) {
    struct decode_remembered *entry = (void *)mutator->shared.remembered.address.word;
    entry[mutator->shared.remembered.count.word++] =
        (struct decode_remembered){.slot = {(uintptr_t)&old_victim()->weight}};
    return &entry[mutator->shared.remembered.count.word - 1];
}

static void *ephemeron(void) {
    struct hrt_ephemeron *memo = sample.table->items[OLD_NODES + 1];
    memo->value = freed;
    return memo;
}

static void *weak_dangling(void) {
    struct hrt_weak *weak = sample.table->items[OLD_NODES];
    weak->target = freed;
    return weak;
}

static void *untraced(void) {
    young_victim()->handle = (uintptr_t)sample_node(NULL);
    return young_victim();
}

struct point {
    hrt_header header;
    struct node *owner;
    double x;
};

static void *register_point(enum decode_slot_kind owner, enum decode_slot_kind x) {
    const struct hrt_field fields[] = {
        HRT_FIELD(struct point, owner, owner),
        {"x", x, offsetof(struct point, x), sizeof(void *), NULL},
    };
    const struct hrt_type *type =
        sample_register((struct hrt_type_spec){"point", HRT_STRUCT(struct point, fields)});
    struct point *point = hrt_alloc(mutator, type);
    HRT_SET(mutator, sample.large, items[1], point);
    return point;
}

static void *float_in_pfbits(void) {
    return register_point(HRT_POINTER, HRT_POINTER);
}

static void *pointer_not_in_pfbits(void) {
    return register_point(HRT_RAW, HRT_RAW);
}

static uint8_t *line_mark(const void *address) {
    uintptr_t offset = (uintptr_t)address - hrt_descriptor.spaces.base.word;
    return (uint8_t *)hrt_descriptor.spaces.lines.word + offset / DECODE_LINE_BYTES;
}

static void *unmarked_line(void) {
    *line_mark(&sample.table->items[OLD_NODES / 2]) = 0;
    return sample.table;
}

static void *stale_lines(void) {
    char *first =
        (char *)hrt_descriptor.spaces.base.word + DECODE_BLOCK_BYTES - 3 * DECODE_LINE_BYTES;
    memset(line_mark(first), 1, 3);
    return first;
}

static void *forward(struct node *original) {
    struct node *copy = sample_node(original->next);
    decode_forward(original, copy);
    return original;
}

static void *forwarding(void) {
    return forward(young_victim());
}

static void *pin_record(const void *object) {
    struct decode_pin *pin = (void *)hrt_descriptor.pins.address.word;
    while (pin->object.word != (uintptr_t)object) {
        pin++;
    }
    return pin;
}

static void *pin_without_object(void) {
    struct decode_pin *pin = pin_record(sample.old);
    pin->object.word = (uintptr_t)freed;
    return pin;
}

static void *pin_moved(void) {
    hrt_pin(young_victim());
    return pin_record(forwarding());
}

static void *bad_block_state(void) {
    ((struct decode_block *)hrt_descriptor.spaces.blocks.address.word)->state = 99;
    return (void *)hrt_descriptor.spaces.base.word;
}

/* As a collector that was interrupted leaves things. */
static void *marking(void) {
    hrt_descriptor.phase.word = DECODE_PHASE_MARKING;
    unmarked_line();
    forwarding();
    return NULL;
}

static void *wild_while_marking(void) {
    marking();
    return wild();
}

static struct node *local_node(void) {
    return HRT_MAKE_IN(mutator, HRT_LOCAL, node_type, struct node, .choice = 1);
}

static void *region_escape(void) {
    young_victim()->choice = (uintptr_t)local_node();
    return young_victim();
}

static void *region_order(void) {
    struct node *outer = local_node();
    hrt_region_begin(mutator);
    outer->next = local_node();
    return outer;
}

static void *region_dangling(void) {
    HRT_REGION(mutator, region);
    sample.young = local_node();
    return &sample.young;
}

static void *region_end(void) {
    hrt_region region = hrt_region_begin(mutator);
    hrt_region_end(mutator, region);
    hrt_region_end(mutator, region);
    return &mutator->locals.shared;
}

static void *region_stack(void) {
    mutator->locals.regions[0].mark = (uintptr_t)WILD;
    return &mutator->locals.shared;
}

static void *region_unended(void) {
    hrt_region_begin(mutator);
    void *first = local_node();
    for (int i = 0; i < 200000; i++) {
        local_node();
    }
    return first;
}

static void *hostile_name(void) {
    static void *slot = WILD;
    hrt_root_add("\033[2J<b>&\"\xff\xc2\x9b\xef\xbf\xbf", &slot);
    return &slot;
}

#define FAULT(function)                                                                            \
    { #function, function }

static const struct {
    const char *name;
    void *(*commit)(void);
} faults[] = {
    FAULT(none),
    FAULT(wild),
    FAULT(wild_twice),
    FAULT(wild_root),
    FAULT(wild_in_garbage),
    FAULT(interior),
    FAULT(misaligned),
    FAULT(misaligned_for_scheme),
    FAULT(dangling),
    FAULT(dangling_into_free_block),
    FAULT(dangling_everywhere),
    FAULT(traced_float),
    FAULT(unfilled),
    FAULT(overrun),
    FAULT(pointer_header),
    FAULT(smashed_run),
    FAULT(swollen_array),
    FAULT(text_overrun),
    FAULT(missed_barrier),
    FAULT(remembered_stray),
    FAULT(ephemeron),
    FAULT(weak_dangling),
    FAULT(untraced),
    FAULT(float_in_pfbits),
    FAULT(pointer_not_in_pfbits),
    FAULT(unmarked_line),
    FAULT(stale_lines),
    FAULT(forwarding),
    FAULT(pin_without_object),
    FAULT(pin_moved),
    FAULT(bad_block_state),
    FAULT(marking),
    FAULT(wild_while_marking),
    FAULT(region_escape),
    FAULT(region_order),
    FAULT(region_dangling),
    FAULT(region_end),
    FAULT(region_stack),
    FAULT(region_unended),
    FAULT(hostile_name),
};

int main(int argc, char **argv) {
    for (size_t i = 0; argc > 1 && i < sizeof faults / sizeof *faults; i++) {
        if (strcmp(argv[1], faults[i].name) != 0) {
            continue;
        }
        sample_build();
        printf("%#" PRIxPTR "\n", (uintptr_t)faults[i].commit());
        fflush(stdout);
        struct heap_error error;
        if (argc == 2) {
            hrt_collect(mutator, HRT_MAJOR);
        } else if (!hrt_snapshot(argv[2], &error)) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        return 0;
    }
    fputs("usage: faults NAME [SNAPSHOT]\n", stderr);
    return 2;
}
