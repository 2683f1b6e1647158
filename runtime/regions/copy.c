/*
 * Copies a local structure to the heap, in three passes: list its locals, allocate a blank copy of
 * each, and fill the copies in. Only the second can collect, and locals do not move when it does.
 */
#include <hrt/barrier.h>
#include <hrt/modes.h>
#include <hrt/regions.h>

#include <stdlib.h>

struct copier {
    struct hrt_mutator *mutator;
    void **originals; /* in the order found */
    size_t *places;   /* a hash table of twice `capacity`: 1 + an index in `originals`, or 0 */
    void **copies;
    size_t count;
    size_t capacity;
};

/* Steps through an object's traced slots, in order of address. */
struct slot_walk {
    const struct hrt_type *type;
    size_t count; /* fields, with each element counted */
    size_t next;
    size_t offset;
    struct decode_scheme scheme;
};

static size_t length_of(const void *object) {
    return hrt_type_of(object)->element_words == 0 ? 0 : hrt_length(object);
}

static struct slot_walk slots_of(const void *object) {
    const struct hrt_type *type = hrt_type_of(object);
    struct slot_walk walk = {.type = type, .count = type->field_count};
    if (type->kind == HRT_ARRAY && decode_slot_is_traced(type->fields[walk.count - 1].slot)) {
        walk.count = walk.count - 1 + hrt_length(object);
    }
    return walk;
}

static bool next_slot(struct slot_walk *walk) {
    while (walk->next < walk->count) {
        size_t index = walk->next++;
        size_t declared = index < walk->type->field_count ? index : walk->type->field_count - 1;
        const struct decode_field_record *field = &walk->type->fields[declared];
        if (decode_slot_is_traced(field->slot)) {
            walk->offset = field->offset + (index - declared) * sizeof(hrt_word);
            walk->scheme = hrt_scheme_definition((hrt_scheme){field->scheme});
            return true;
        }
    }
    return false;
}

static uintptr_t word_at(const void *object, size_t offset) {
    return *(const hrt_word *)((const char *)object + offset);
}

/* The local that `word` refers to, or NULL. */
static void *local_target(const struct copier *copier, struct decode_scheme scheme,
                          uintptr_t word) {
    void *target = (void *)(uintptr_t)decode_target(scheme, word).raw;
    return target && hrt_is_local(copier->mutator, target) ? target : NULL;
}

static size_t *place_of(const struct copier *copier, const void *local) {
    size_t mask = 2 * copier->capacity - 1;
    size_t index = (size_t)((uintptr_t)local * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (copier->places[index] != 0 && copier->originals[copier->places[index] - 1] != local) {
        index = (index + 1) & mask;
    }
    return &copier->places[index];
}

static bool grow(struct copier *copier) {
    size_t capacity = copier->capacity == 0 ? 16 : 2 * copier->capacity;
    void **originals = reallocarray(copier->originals, capacity, sizeof *originals);
    if (!originals) {
        return false;
    }
    copier->originals = originals;
    copier->capacity = capacity;
    free(copier->places);
    copier->places = calloc(2 * capacity, sizeof *copier->places);
    for (size_t i = 0; copier->places && i < copier->count; i++) {
        *place_of(copier, originals[i]) = i + 1;
    }
    return copier->places != NULL;
}

static bool note(struct copier *copier, void *local) {
    if (copier->count == copier->capacity && !grow(copier)) {
        return false;
    }
    size_t *place = place_of(copier, local);
    if (*place == 0) {
        copier->originals[copier->count++] = local;
        *place = copier->count;
    }
    return true;
}

static bool list_locals(struct copier *copier, void *first) {
    if (!note(copier, first)) {
        return false;
    }
    for (size_t i = 0; i < copier->count; i++) {
        const void *local = copier->originals[i];
        for (struct slot_walk slot = slots_of(local); next_slot(&slot);) {
            void *target = local_target(copier, slot.scheme, word_at(local, slot.offset));
            if (target && !note(copier, target)) {
                return false;
            }
        }
    }
    return true;
}

static bool allocate_copies(struct copier *copier) {
    copier->copies = calloc(copier->capacity, sizeof *copier->copies);
    struct hrt_root_spec root = {
        .name = "hrt_copy_to_heap", .slots = copier->copies, .count = copier->count};
    if (!copier->copies || !hrt_root_register(&root)) {
        return false;
    }
    bool allocated = true;
    for (size_t i = 0; allocated && i < copier->count; i++) {
        const void *local = copier->originals[i];
        copier->copies[i] = hrt_alloc_array(copier->mutator, hrt_type_of(local), length_of(local));
        allocated = copier->copies[i] != NULL;
    }
    hrt_root_remove(copier->copies);
    return allocated;
}

static void fill_in(const struct copier *copier, char *copy, const char *local) {
    size_t done = hrt_type_of(local)->header_words * sizeof(hrt_word);
    for (struct slot_walk slot = slots_of(local); next_slot(&slot);) {
        uintptr_t word = word_at(local, slot.offset);
        void *target = local_target(copier, slot.scheme, word);
        if (target) {
            uintptr_t address = (uintptr_t)copier->copies[*place_of(copier, target) - 1];
            word = (uintptr_t)decode_retarget(slot.scheme, word, heap_addr_of(address));
        }
        memcpy(copy + done, local + done, slot.offset - done);
        hrt_store(copier->mutator, copy, copy + slot.offset, word);
        done = slot.offset + sizeof(hrt_word);
    }
    memcpy(copy + done, local + done, hrt_size_of(local) - done);
}

void *hrt_copy_to_heap(struct hrt_mutator *mutator, void *object) {
    if (!hrt_is_local(mutator, object)) {
        return object;
    }
    struct copier copier = {.mutator = mutator};
    void *copy = NULL;
    if (list_locals(&copier, object) && allocate_copies(&copier)) {
        for (size_t i = 0; i < copier.count; i++) {
            fill_in(&copier, copier.copies[i], copier.originals[i]);
        }
        copy = copier.copies[0];
    }
    free(copier.originals);
    free(copier.places);
    free(copier.copies);
    return copy;
}
