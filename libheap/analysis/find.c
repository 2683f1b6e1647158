#include "links.h"
#include "objects.h"
#include "pace.h"

#include <dump/threads.h>
#include <heap/find.h>

#include <strings.h>

enum {
    MOST_HEADER_BYTES = 24, /* that lie before an object's address */
    WIDEST_TAG = 64,
};

struct sought_word {
    uint64_t word;
    heap_id object; /* that starts at `word`, or HEAP_NO_OBJECT */
};

static struct sought_word seek_word(const struct heap *heap, uint64_t word) {
    if (dump_info(heap->dump)->machine.word_size == 4 && (int64_t)word == (int32_t)word) {
        word = (uint32_t)word; /* a negative number, as a 32-bit machine holds it */
    }
    heap_id object = heap_referent(heap, heap_addr_of(word));
    bool is_start = object != HEAP_NO_OBJECT && heap_object_address(heap, object).raw == word;
    return (struct sought_word){word, is_start ? object : HEAP_NO_OBJECT};
}

static inline bool may_match(struct sought_word sought, uint64_t word) {
    return word == sought.word ||
           (sought.object != HEAP_NO_OBJECT &&
            links_word_may_refer(word, heap_addr_of(sought.word), WIDEST_TAG));
}

static bool is_reference_at(struct heap *heap, heap_id holder,
                            const struct heap_object *description, heap_addr slot, heap_id object) {
    if (description->field_count == 0) {
        return false;
    }
    struct link_site site = {
        .holder = holder,
        .slot = (slot.raw - description->address.raw) >> heap->index.word_shift,
    };
    struct heap_field field;
    heap_field(heap, holder, links_guess_field(heap, site, description), &field);
    return field.address.raw == slot.raw && field.object == object;
}

static bool find_slot(struct heap *heap, heap_id object, struct sought_word sought,
                      heap_addr *slot) {
    struct decode_machine machine = dump_info(heap->dump)->machine;
    struct object_ref ref = index_ref(&heap->index, object);
    struct heap_object description;
    objects_describe(heap, ref, &description);
    const uint8_t *bytes = ref.bytes - (ref.address.raw - description.extent.start.raw);
    for (uint64_t offset = 0; offset + machine.word_size <= description.extent.size;
         offset += machine.word_size) {
        uint64_t word = decode_word(machine, bytes + offset);
        *slot = heap_addr_plus(description.extent.start, offset);
        if (word == sought.word ||
            (may_match(sought, word) &&
             is_reference_at(heap, object, &description, *slot, sought.object))) {
            return true;
        }
    }
    return false;
}

bool heap_find_slot(struct heap *heap, heap_id object, uint64_t word, heap_addr *slot) {
    return find_slot(heap, object, seek_word(heap, word), slot);
}

struct finder {
    struct heap *heap;
    const struct heap_query *query;
    struct sought_word sought;
    bool takes_part_of_type;
    bool has_seen_type;
};

/* Memory that includes the whole object. A look at it rules most out without describing them. */
static struct dump_span surroundings(const struct extent *extent, struct object_ref object,
                                     uint64_t bytes) {
    uint64_t before = object.address.raw - extent->range.start.raw;
    uint64_t after = extent->range.size - before;
    before = before < MOST_HEADER_BYTES ? before : MOST_HEADER_BYTES;
    return (struct dump_span){object.bytes - before, before + (bytes < after ? bytes : after)};
}

static bool has_word(const struct finder *finder, heap_id object, struct dump_span around) {
    struct decode_machine machine = dump_info(finder->heap->dump)->machine;
    for (uint64_t offset = 0; offset + machine.word_size <= around.size;
         offset += machine.word_size) {
        if (may_match(finder->sought, decode_word(machine, around.bytes + offset))) {
            heap_addr slot;
            return find_slot(finder->heap, object, finder->sought, &slot);
        }
    }
    return false;
}

static bool has_string(const struct finder *finder, struct object_ref object,
                       struct dump_span around) {
    const char *string = finder->query->string;
    if (!memmem(around.bytes, around.size, string, strlen(string))) {
        return false;
    }
    struct heap_object description;
    objects_describe(finder->heap, object, &description);
    return (description.is_text || description.contents.size > 0) &&
           memmem(objects_contents(object, &description), description.contents.size, string,
                  strlen(string));
}

static bool has_type(struct finder *finder, const char *type) {
    bool matches = finder->takes_part_of_type ? strcasestr(type, finder->query->type) != NULL
                                              : strcasecmp(type, finder->query->type) == 0;
    finder->has_seen_type |= matches;
    return matches;
}

static bool matches(struct finder *finder, const struct object_batch *batch, size_t i) {
    const struct heap_query *query = finder->query;
    if ((query->type && !has_type(finder, batch->types[i])) || batch->bytes[i] < query->min_bytes) {
        return false;
    }
    const struct extent *extent =
        index_nearest_extent(&finder->heap->index, batch->refs[i].address);
    struct dump_span around = surroundings(extent, batch->refs[i], batch->bytes[i]);
    return (!query->string || has_string(finder, batch->refs[i], around)) &&
           (!query->has_word || has_word(finder, batch->ids[i], around));
}

static bool collect(struct finder *finder, id_vector *found, id_vector *garbage,
                    struct heap_error *error) {
    struct heap *heap = finder->heap;
    struct pace pace = pace_start(heap, "searching", heap->index.object_count);
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, false);
    struct object_batch batch;
    while (objects_next(&cursor, &batch)) {
        objects_measure(heap, &batch);
        if ((finder->query->type && !objects_name_types(heap, &batch, error)) ||
            !pace_advance(&pace, batch.count, error)) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            if (!matches(finder, &batch, i)) {
                continue;
            }
            id_vector *list = heap_is_reachable(heap, batch.ids[i]) ? found : garbage;
            if (!vector_push(list, batch.ids[i])) {
                return heap_fail_memory(error);
            }
        }
    }
    return true;
}

bool heap_find(struct heap *heap, const struct heap_query *query, struct heap_objects *out,
               struct heap_error *error) {
    *out = (struct heap_objects){0};
    struct finder finder = {.heap = heap, .query = query, .sought = seek_word(heap, query->word)};
    AUTO_FREE id_vector found = {0};
    AUTO_FREE id_vector garbage = {0};
    if (!heap_trace(heap, error) || !collect(&finder, &found, &garbage, error)) {
        return false;
    }
    finder.takes_part_of_type = query->type && !finder.has_seen_type;
    if (finder.takes_part_of_type && !collect(&finder, &found, &garbage, error)) {
        return false;
    }
    for (size_t i = 0; i < garbage.count; i++) {
        if (!vector_push(&found, garbage.items[i])) {
            return heap_fail_memory(error);
        }
    }
    *out = (struct heap_objects){.items = TAKE(found.items), .count = found.count};
    return true;
}

typedef VECTOR(struct heap_sighting) sighting_vector;

/* Nothing says how a native word is tagged, so only the usual tags are allowed for. */
static bool sight(const struct heap *heap, struct sought_word sought, struct heap_sighting sighting,
                  sighting_vector *sightings) {
    bool is_match = sighting.raw == sought.word ||
                    (sought.object != HEAP_NO_OBJECT &&
                     links_word_may_refer(sighting.raw, heap_addr_of(sought.word),
                                          dump_info(heap->dump)->machine.word_size));
    return !is_match || vector_push(sightings, sighting);
}

static bool search_thread(const struct heap *heap, const struct dump_thread *thread,
                          struct sought_word sought, sighting_vector *sightings) {
    for (unsigned number = 0; number < DUMP_REGISTER_LIMIT; number++) {
        struct heap_sighting sighting = {
            .place = "register",
            .name = dump_register_name(heap->dump, number),
            .thread = thread->id,
            .raw = thread->registers.values[number],
        };
        if (sighting.name && dump_register_known(&thread->registers, number) &&
            !sight(heap, sought, sighting, sightings)) {
            return false;
        }
    }
    struct heap_range stack = dump_thread_stack(heap->dump, thread);
    unsigned word_size = dump_info(heap->dump)->machine.word_size;
    for (uint64_t offset = -stack.start.raw % word_size; offset < stack.size; offset += word_size) {
        struct heap_sighting sighting = {
            .place = "stack",
            .thread = thread->id,
            .address = heap_addr_plus(stack.start, offset),
        };
        if (dump_read_word(heap->dump, sighting.address, &sighting.raw) &&
            !sight(heap, sought, sighting, sightings)) {
            return false;
        }
    }
    return true;
}

bool heap_find_outside(struct heap *heap, uint64_t word, struct heap_sightings *out,
                       struct heap_error *error) {
    *out = (struct heap_sightings){0};
    struct sought_word sought = seek_word(heap, word);
    AUTO_FREE sighting_vector sightings = {0};
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct root *root = &heap->roots.items[i];
        struct heap_root described;
        if (root->raw != sought.word && (root->target.raw != sought.word || sought.word == 0)) {
            continue;
        }
        if (!heap_root(heap, i, &described, error)) {
            return false;
        }
        struct heap_sighting sighting = {"root", described.name, root->thread, root->slot,
                                         root->raw};
        if (!vector_push(&sightings, sighting)) {
            return heap_fail_memory(error);
        }
    }
    size_t thread_count;
    const struct dump_thread *threads = dump_threads(heap->dump, &thread_count);
    for (size_t i = 0; i < thread_count; i++) {
        if (!search_thread(heap, &threads[i], sought, &sightings)) {
            return heap_fail_memory(error);
        }
    }
    *out = (struct heap_sightings){.items = TAKE(sightings.items), .count = sightings.count};
    return true;
}

void heap_sightings_deinit(struct heap_sightings *sightings) {
    free(sightings->items);
    *sightings = (struct heap_sightings){0};
}
