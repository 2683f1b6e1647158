#include "heap/roots.h"

#include "heap/threads.h"
#include "heap/types.h"
#include "regions/regions.h"
#include "values/address_map.h"

#include <stdlib.h>

static struct hrt_table roots = {&hrt_descriptor.roots, sizeof(struct decode_root), 0};
static size_t unused_count;

/* From `slots` to the index of its newest record. It only spares a search, so it may be stale. */
static struct address_map hints;

static void set_hint(uintptr_t slots, size_t index) {
    uintptr_t *known = hrt_address_map_find(&hints, slots);
    if (known) {
        *known = index;
    } else {
        hrt_address_map_add(&hints, slots, index);
    }
}

static void forget_hints(void) {
    free(hints.entries);
    hints = (struct address_map){0};
}

static bool add_record(struct decode_root record) {
    if (!hrt_table_append(&roots, &record)) {
        return false;
    }
    set_hint(record.slots.word, hrt_table_count(&roots) - 1);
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

static struct decode_root *find_record(uintptr_t slots) {
    struct decode_root *records = hrt_table_records(&roots);
    const uintptr_t *hint = hrt_address_map_find(&hints, slots);
    for (size_t end = hint ? *hint + 1 : hrt_table_count(&roots); end > 0; end--) {
        if (records[end - 1].slots.word == slots) {
            return &records[end - 1];
        }
    }
    return NULL;
}

static void remove_record(struct decode_root *record) {
    hrt_publish(&record->slots, 0);
    free(hrt_cell_pointer(record->name));
    unused_count++;
}

/* Keeps their order. An inspector may see a root twice meanwhile, but never misses one. */
static void close_gaps(void) {
    struct decode_root *records = hrt_table_records(&roots);
    size_t kept = 0;
    forget_hints();
    for (size_t index = 0; index < hrt_table_count(&roots); index++) {
        struct decode_root record = records[index];
        uintptr_t slots = record.slots.word;
        if (slots != 0 && kept < index) {
            record.slots.word = 0;
            records[kept] = record;
            hrt_publish(&records[kept].slots, slots);
            hrt_publish(&records[index].slots, 0);
        }
        if (slots != 0) {
            set_hint(slots, kept++);
        }
    }
    hrt_publish(&roots.shared->count, kept);
    unused_count = 0;
}

bool hrt_root_remove(void *slots) {
    hrt_lock();
    struct decode_root *record = slots ? find_record((uintptr_t)slots) : NULL;
    if (record) {
        remove_record(record);
    }
    if (unused_count > hrt_table_count(&roots) / 2) {
        close_gaps();
    }
    hrt_unlock();
    return record != NULL;
}

void hrt_roots_free(void) {
    struct decode_root *records = hrt_table_records(&roots);
    for (size_t index = 0; index < hrt_table_count(&roots); index++) {
        if (records[index].slots.word != 0) {
            remove_record(&records[index]);
        }
    }
    hrt_table_free(&roots);
    forget_hints();
    unused_count = 0;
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
