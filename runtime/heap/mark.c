#include "heap/mark.h"

#include "heap/evacuate.h"
#include "heap/memory.h"
#include "heap/types.h"
#include "heap/weak.h"

enum {
    PREFETCH_QUEUE_SIZE = 16, /* a power of two */
    NEAR_BYTES = 256,
    LOOKAHEAD_BYTES = 1024, /* downwards, since objects mostly refer to older ones */
};

/* Copied into a local variable for the inner loop, since a store to a mark could alias it. */
struct marker {
    uintptr_t base;
    size_t size;
    uint8_t *marks;
    uint8_t *lines;
    void **top;
    size_t marked_bytes;
};

static struct marker shared_marker;
static size_t root_count;

/* A slot whose referent is to be evacuated, and which waits while that memory is on its way. */
struct move {
    hrt_word *slot;
    uintptr_t word;
    void *object;
};

static struct {
    struct move queue[PREFETCH_QUEUE_SIZE];
    size_t head;
    size_t tail;
} moves;

static bool is_evacuating;

void hrt_mark_begin(bool major, bool evacuating) {
    const struct decode_spaces *spaces = &hrt_descriptor.spaces;
    shared_marker = (struct marker){
        .base = spaces->base.word,
        .size = spaces->size.word,
        .marks = hrt_cell_pointer(major ? spaces->marks : spaces->starts),
        .lines = hrt_cell_pointer(spaces->lines),
        .top = hrt_scratch.mark_stack + 1, /* above a NULL */
    };
    root_count = 0;
    is_evacuating = evacuating;
}

size_t hrt_mark_end(size_t *roots) {
    *roots = root_count;
    return shared_marker.marked_bytes;
}

static void *forwarded_to(const void *object) {
    return (void *)(uintptr_t)decode_forwarded_to(decode_host_machine(), object).raw;
}

void *hrt_mark_survivor(void *object) {
    if (!hrt_in_heap(object) || hrt_bit_test(shared_marker.marks, hrt_offset_of(object))) {
        return object;
    }
    return is_evacuating && decode_is_forwarded(*(hrt_word *)object) ? forwarded_to(object) : NULL;
}

DECODE_INLINE void mark_and_push(struct marker *marker, void *object) {
    hrt_bit_set(marker->marks, (uintptr_t)object - marker->base);
    *marker->top++ = object;
}

/* Marks an unmarked object or its `copy`, and tells the ephemerons that await it. */
DECODE_INLINE void reach_carefully(struct marker *marker, void *object, void *copy) {
    if (hrt_weak_has_waiters()) {
        hrt_weak_wake(object);
    }
    mark_and_push(marker, copy ? copy : object);
}

DECODE_INLINE void finish_move(struct marker *marker) {
    struct move move = moves.queue[moves.head++ % PREFETCH_QUEUE_SIZE];
    void *copy = NULL;
    if (decode_is_forwarded(*(hrt_word *)move.object)) {
        copy = forwarded_to(move.object);
    } else if (!hrt_bit_test(marker->marks, (uintptr_t)move.object - marker->base)) {
        copy = hrt_evacuation_copy(move.object);
        hrt_order_stores();
        reach_carefully(marker, move.object, copy);
        if (copy) {
            decode_forward(move.object, copy);
        }
    }
    if (copy) {
        /* Under every scheme, a reference is the address plus bits that it does not use. */
        *move.slot = move.word + ((uintptr_t)copy - (uintptr_t)move.object);
    }
}

DECODE_INLINE void start_move(struct marker *marker, struct move move) {
    __builtin_prefetch(move.object, 1);
    if (moves.tail - moves.head == PREFETCH_QUEUE_SIZE) {
        finish_move(marker);
    }
    moves.queue[moves.tail++ % PREFETCH_QUEUE_SIZE] = move;
}

DECODE_INLINE void visit(struct marker *marker, hrt_word *slot, struct decode_scheme scheme,
                         bool careful) {
    uintptr_t word = *slot;
    void *object = hrt_target(scheme, word);
    size_t offset = (uintptr_t)object - marker->base;
    if (offset >= marker->size || hrt_bit_test(marker->marks, offset)) {
        return;
    }
    if (!careful) {
        mark_and_push(marker, object);
    } else if (is_evacuating && hrt_evacuation_wants(object)) {
        start_move(marker, (struct move){slot, word, object});
    } else {
        reach_carefully(marker, object, NULL);
    }
}

/* Visits the traced words of any object, from payload word `first`. */
DECODE_INLINE void visit_fields(struct marker *marker, hrt_word *object,
                                struct decode_header header, size_t first, bool careful) {
    const struct hrt_type_info *info = hrt_type_info_of(object[0]);
    size_t word = header.words + first;
    for (; word < info->last_word; word++) {
        if (info->word_schemes[word] != HRT_UNTRACED) {
            visit(marker, object + word, hrt_schemes[info->word_schemes[word]], careful);
        }
    }
    if (info->word_schemes[info->last_word] != HRT_UNTRACED) {
        struct decode_scheme scheme = hrt_schemes[info->word_schemes[info->last_word]];
        for (size_t end = header.words + (size_t)header.wosize; word < end; word++) {
            visit(marker, object + word, scheme, careful);
        }
    }
}

DECODE_INLINE void scan_general(struct marker *marker, hrt_word *object,
                                const struct hrt_type_info *info, bool careful) {
    struct decode_header header = hrt_header_of(object);
    size_t bytes = hrt_header_bytes(header);
    marker->marked_bytes += bytes;
    if (bytes < DECODE_LARGE_BYTES) {
        size_t offset = (uintptr_t)object - marker->base;
        size_t line = offset / DECODE_LINE_BYTES;
        size_t last = (offset + bytes - 1) / DECODE_LINE_BYTES;
        marker->lines[line] = 1;
        marker->lines[last] = 1;
        if (last - line > 1) {
            memset(marker->lines + line, 1, last - line);
        }
    }
    bool is_weak = info->type.kind == HRT_WEAK || info->type.kind == HRT_EPHEMERON;
    visit_fields(marker, object, header, is_weak ? hrt_weak_discover(object) : 0, careful);
}

/* Testing each bit, unlike counting zeros, lets a slot be loaded before the type is known. */
DECODE_INLINE void visit_simple(struct marker *marker, hrt_word *object, uint32_t references,
                                struct decode_scheme scheme, bool careful) {
    for (hrt_word *slot = object + 1; references != 0; references >>= 1, slot++) {
        if (references & 1) {
            visit(marker, slot, scheme, careful);
        }
    }
}

DECODE_INLINE void scan(struct marker *marker, hrt_word *object, bool careful) {
    uintptr_t first = object[0];
    const struct hrt_type_info *info = hrt_type_info_of(first);
    if (decode_header_color(first) == DECODE_COLOR_YOUNG) {
        object[0] = first | (uintptr_t)decode_header_with_color(0, DECODE_COLOR_OLD);
    }
    size_t bytes = info->simple_bytes;
    if (__builtin_expect(bytes == 0, 0)) {
        scan_general(marker, object, info, careful);
        return;
    }
    size_t offset = (uintptr_t)object - marker->base;
    marker->lines[offset / DECODE_LINE_BYTES] = 1;
    marker->lines[(offset + bytes - 1) / DECODE_LINE_BYTES] = 1;
    marker->marked_bytes += bytes;
    if (info->scheme.tag_bits == 0) {
        struct decode_scheme plain = DECODE_LOWTAGGEDREF(0);
        visit_simple(marker, object, info->references, plain, careful);
    } else {
        struct decode_scheme tagged =
            DECODE_DYNTAGGEDREF(info->scheme.tag_bits, info->scheme.pattern);
        visit_simple(marker, object, info->references, tagged, careful);
    }
}

/* Objects whose memory is on its way. */
struct prefetch_queue {
    void *objects[PREFETCH_QUEUE_SIZE];
    size_t head;
    size_t tail;
};

/*
 * Depth first while that stays near the `last` object, as it does in whatever was built in order.
 * An object further away waits in the queue for its memory. NULL when nothing is left.
 */
DECODE_INLINE void *next_object(struct marker *marker, struct prefetch_queue *queue,
                                const void *last) {
    for (;;) {
        void *object = marker->top[-1];
        if (__builtin_expect((uintptr_t)object - (uintptr_t)last + NEAR_BYTES < 2 * NEAR_BYTES,
                             1)) {
            marker->top--;
            __builtin_prefetch((char *)object - LOOKAHEAD_BYTES);
            return object;
        }
        if (!object || queue->tail - queue->head == PREFETCH_QUEUE_SIZE) {
            break;
        }
        marker->top--;
        __builtin_prefetch(object);
        queue->objects[queue->tail++ % PREFETCH_QUEUE_SIZE] = object;
    }
    return queue->head == queue->tail ? NULL : queue->objects[queue->head++ % PREFETCH_QUEUE_SIZE];
}

DECODE_INLINE void drain(bool careful) {
    struct marker marker = shared_marker;
    struct prefetch_queue queue;
    queue.head = 0;
    queue.tail = 0;
    for (void *object = (void *)marker.base;;) {
        object = next_object(&marker, &queue, object);
        if (object) {
            scan(&marker, object, careful);
        } else if (careful && moves.head != moves.tail) {
            finish_move(&marker);
            object = (void *)marker.base;
        } else {
            break;
        }
    }
    shared_marker = marker;
}

static __attribute__((noinline)) void drain_plainly(void) {
    drain(false);
}

static __attribute__((noinline)) void drain_carefully(void) {
    drain(true);
}

void hrt_mark_drain(void) {
    if (is_evacuating || hrt_weak_has_waiters()) {
        drain_carefully();
    } else {
        drain_plainly();
    }
}

void hrt_mark_slot(hrt_word *slot, struct decode_scheme scheme) {
    root_count++;
    visit(&shared_marker, slot, scheme, true);
}

void hrt_mark_pinned(void *object) {
    root_count++;
    if (!hrt_bit_test(shared_marker.marks, hrt_offset_of(object))) {
        mark_and_push(&shared_marker, object);
    }
}

void hrt_mark_fields(void *object) {
    struct decode_header header = hrt_header_of(object);
    root_count += (size_t)header.wosize;
    visit_fields(&shared_marker, object, header, 0, true);
}
