/* Pins, in a hash table with linear probing. */
#include "heap/mark.h"
#include "heap/roots.h"
#include "heap/threads.h"

#include <stdlib.h>

enum {
    MIN_CAPACITY = 16
};

static size_t pinned_count;
static bool has_young_pins;

static struct decode_pin *pins(void) {
    return hrt_cell_pointer(hrt_descriptor.pins.address);
}

static size_t capacity(void) {
    return hrt_descriptor.pins.count.word;
}

/* The object's record, or the unused one where it belongs. */
static struct decode_pin *probe(struct decode_pin *table, size_t size, uintptr_t object) {
    size_t index = hrt_hash_address(object, size);
    while (table[index].object.word != 0 && table[index].object.word != object) {
        index = (index + 1) & (size - 1);
    }
    return &table[index];
}

static void fill(struct decode_pin *unused, struct decode_pin pin) {
    unused->count = pin.count;
    unused->site = pin.site;
    hrt_publish(&unused->object, pin.object.word);
}

static bool resize(size_t size) {
    struct decode_pin *resized = calloc(size, sizeof *resized);
    if (!resized) {
        return false;
    }
    struct decode_pin *old = pins();
    for (size_t index = 0; index < capacity(); index++) {
        if (old[index].object.word != 0) {
            *probe(resized, size, old[index].object.word) = old[index];
        }
    }
    /* The count never reaches beyond the table that goes with it. */
    hrt_publish(&hrt_descriptor.pins.count, hrt_min(size, capacity()));
    hrt_publish(&hrt_descriptor.pins.address, (uintptr_t)resized);
    hrt_publish(&hrt_descriptor.pins.count, size);
    free(old);
    return true;
}

static bool make_room(void) {
    return pinned_count < capacity() / 2 || resize(hrt_max(2 * capacity(), MIN_CAPACITY));
}

bool hrt_pin(void *object) {
    hrt_lock();
    bool pinned = hrt_in_heap(object) && make_room();
    if (pinned) {
        struct decode_pin *pin = probe(pins(), capacity(), (uintptr_t)object);
        if (pin->object.word == 0) {
            uintptr_t site = (uintptr_t)__builtin_return_address(0);
            fill(pin, (struct decode_pin){{(uintptr_t)object}, {1}, {site}});
            pinned_count++;
            has_young_pins = has_young_pins || !hrt_is_old(object);
        } else {
            pin->count.word++;
        }
    }
    hrt_unlock();
    return pinned;
}

/* The records that follow may have probed past this one, so each is placed afresh. */
static void remove_pin(struct decode_pin *pin) {
    hrt_publish(&pin->object, 0);
    pinned_count--;
    size_t mask = capacity() - 1;
    for (size_t index = ((size_t)(pin - pins()) + 1) & mask; pins()[index].object.word != 0;
         index = (index + 1) & mask) {
        struct decode_pin *home = probe(pins(), capacity(), pins()[index].object.word);
        if (home != &pins()[index]) {
            fill(home, pins()[index]);
            hrt_publish(&pins()[index].object, 0);
        }
    }
}

bool hrt_unpin(void *object) {
    hrt_lock();
    struct decode_pin *pin = pinned_count ? probe(pins(), capacity(), (uintptr_t)object) : NULL;
    bool was_pinned = pin && pin->object.word != 0;
    if (was_pinned && pin->count.word == 1) {
        remove_pin(pin);
    } else if (was_pinned) {
        pin->count.word--;
    }
    hrt_unlock();
    return was_pinned;
}

void hrt_pins_visit(void (*visit)(void *object)) {
    for (size_t index = 0; index < capacity(); index++) {
        if (pins()[index].object.word != 0) {
            visit(hrt_cell_pointer(pins()[index].object));
        }
    }
}

void hrt_pins_mark(bool major) {
    size_t size = capacity();
    while (size > MIN_CAPACITY && pinned_count < size / 8) {
        size /= 2;
    }
    if (size < capacity()) {
        resize(size);
    }
    if (major || has_young_pins) {
        hrt_pins_visit(hrt_mark_pinned);
    }
    has_young_pins = false;
}

void hrt_pins_free(void) {
    free(pins());
    hrt_descriptor.pins = (struct decode_table){{0}, {0}};
    pinned_count = 0;
}
