#include "heap/roots.h"

#include "heap/threads.h"
#include "heap/types.h"
#include "regions/regions.h"

#include <stdlib.h>

static struct hrt_table roots = {&hrt_descriptor.roots, sizeof(struct decode_root), 0};
static size_t first_unused; /* no record before this one is unused */

static bool add_record(struct decode_root record) {
    struct decode_root *records = hrt_table_records(&roots);
    while (first_unused < hrt_table_count(&roots) && records[first_unused].slots.word != 0) {
        first_unused++;
    }
    if (first_unused == hrt_table_count(&roots)) {
        return hrt_table_append(&roots, &record);
    }
    uintptr_t slots = record.slots.word;
    record.slots.word = 0;
    records[first_unused] = record;
    hrt_publish(&records[first_unused].slots, slots);
    return true;
}

bool hrt_root_register(const struct hrt_root_spec *spec) {
    char *name = strdup(spec->name);
    struct decode_root record = {.slots = {(uintptr_t)spec->slots},
                                 .name = {(uintptr_t)name},
                                 .count = {spec->count},
                                 .end = {(uintptr_t)spec->end},
                                 .scheme = spec->scheme.index};
    hrt_lock();
    bool added = name && spec->slots && hrt_descriptor.magic != 0 && add_record(record);
    hrt_unlock();
    if (!added) {
        free(name);
    }
    return added;
}

bool hrt_root_add(const char *name, void *variable) {
    struct hrt_root_spec spec = {.name = name, .slots = variable, .count = 1};
    return hrt_root_register(&spec);
}

static void remove_record(struct decode_root *record) {
    hrt_publish(&record->slots, 0);
    free(hrt_cell_pointer(record->name));
    record->name.word = 0;
}

bool hrt_root_remove(void *slots) {
    hrt_lock();
    struct decode_root *records = hrt_table_records(&roots);
    size_t count = hrt_table_count(&roots);
    size_t end = slots ? count : 0;
    while (end > 0 && records[end - 1].slots.word != (uintptr_t)slots) {
        end--;
    }
    if (end > 0) {
        remove_record(&records[end - 1]);
        first_unused = hrt_min(first_unused, end - 1);
        while (count > 0 && records[count - 1].slots.word == 0) {
            hrt_publish(&roots.shared->count, --count);
        }
    }
    hrt_unlock();
    return end > 0;
}

void hrt_roots_free(void) {
    struct decode_root *records = hrt_table_records(&roots);
    for (size_t index = 0; index < hrt_table_count(&roots); index++) {
        remove_record(&records[index]);
    }
    hrt_table_free(&roots);
    first_unused = 0;
}

static void visit_named(struct hrt_root_visitor *visitor, const struct decode_root *root) {
    hrt_word *slot = hrt_cell_pointer(root->slots);
    const hrt_word *end_pointer = hrt_cell_pointer(root->end);
    const hrt_word *end = end_pointer ? (const hrt_word *)*end_pointer : slot + root->count.word;
    for (; slot < end; slot++) {
        visitor->slot(slot, hrt_schemes[root->scheme]);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): hrt_locals_each_run sets the signature */
static void visit_locals(void *context, char *start, char *end) {
    struct hrt_root_visitor *visitor = context;
    for (char *object = start; object < end;) {
        uintptr_t first = *(hrt_word *)object;
        if (first == UINTPTR_MAX / UINT8_MAX * DECODE_FREED_BYTE) {
            object += DECODE_GRANULE;
            continue;
        }
        if (decode_header_tag(first) != DECODE_TAG_PADDING) {
            visitor->local(object);
        }
        object += hrt_size_of(object);
    }
}

static void visit_stacks(struct hrt_root_visitor *visitor, struct hrt_mutator *mutator) {
    hrt_handle entry = hrt_cell_pointer(mutator->shared.shadow_base);
    for (; entry < hrt_shadow_mark(mutator); entry++) {
        visitor->slot(&entry->value.word, hrt_shadow_scheme(entry));
    }
    hrt_locals_each_run(&mutator->locals, visit_locals, visitor);
}

static void visit_remembered(struct hrt_root_visitor *visitor, const struct hrt_table *set) {
    enum {
        LOOKAHEAD = 16
    };
    const struct decode_remembered *entries = hrt_table_records(set);
    size_t count = hrt_table_count(set);
    for (size_t index = 0; index < count; index++) {
        __builtin_prefetch(hrt_cell_pointer(entries[hrt_min(index + LOOKAHEAD, count - 1)].slot));
        visitor->slot(hrt_cell_pointer(entries[index].slot), hrt_schemes[entries[index].scheme]);
    }
}

void hrt_roots_visit(struct hrt_root_visitor *visitor, bool remembered) {
    const struct decode_root *records = hrt_table_records(&roots);
    for (size_t index = 0; index < hrt_table_count(&roots); index++) {
        if (records[index].slots.word != 0) {
            visit_named(visitor, &records[index]);
        }
    }
    for (struct hrt_thread *thread = hrt_first_thread(); thread; thread = hrt_next_thread(thread)) {
        if (thread->mutator.shared.state.word != DECODE_MUTATOR_DETACHED) {
            visit_stacks(visitor, &thread->mutator);
        }
        if (remembered) {
            visit_remembered(visitor, &thread->remembered);
        }
    }
}
