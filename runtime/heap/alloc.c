#include "heap/alloc.h"

#include "heap/collect.h"
#include "heap/large.h"
#include "heap/lull.h"
#include "heap/poison.h"
#include "heap/policy.h"
#include "heap/types.h"
#include "regions/regions.h"

enum {
    /* The most of an open run that is abandoned to keep a medium object on the inline path. */
    MAX_ABANDONED_BYTES = 2 * DECODE_LINE_BYTES,
    MAX_SHORT_BYTES = 2 * DECODE_LINE_BYTES,
    ZEROING_STEP = 64,
};

struct request {
    const struct hrt_type *type;
    size_t length;
    size_t bytes;
    uint16_t site;
};

static inline size_t object_size(const struct hrt_type *type, size_t length) {
    /* Half of the address space is beyond any heap, and leaves room to round up. */
    size_t max_words = (size_t)decode_max_wosize(decode_host_machine());
    size_t element_words;
    if (__builtin_mul_overflow(length, type->element_words, &element_words) ||
        element_words > hrt_min(max_words, SIZE_MAX / 2 / sizeof(hrt_word)) - type->fixed_words) {
        return 0;
    }
    size_t words = type->header_words + type->fixed_words + element_words;
    return hrt_round_up(words * sizeof(hrt_word), DECODE_GRANULE);
}

size_t hrt_object_size(const struct hrt_type *type, size_t length) {
    return object_size(type, length);
}

static inline void write_header(void *memory, const struct hrt_type *type, size_t length) {
    struct decode_encoded header = {.words = {type->header[0], type->header[1], type->header[2]}};
    if (type->element_words > 0) {
        decode_resize(decode_host_machine(), HRT_CODEC, &header,
                      type->fixed_words + length * type->element_words);
    }
    hrt_word *words = memory;
    words[0] = (uintptr_t)header.words[0];
    if (type->header_words > 1) {
        words[1] = (uintptr_t)header.words[1];
    }
    if (type->header_words > 2) {
        words[2] = (uintptr_t)header.words[2];
    }
}

void hrt_object_init(void *memory, const struct hrt_type *type, size_t length) {
    memset(memory, 0, hrt_object_size(type, length));
    write_header(memory, type, length);
}

void hrt_padding_init(void *memory, size_t bytes) {
    *(hrt_word *)memory = (uintptr_t)decode_padding_header(decode_host_machine(), HRT_CODEC, bytes);
}

static inline size_t extent_at(uintptr_t cursor, const struct request *request) {
    return hrt_round_up(cursor, request->type->alignment) - cursor + request->bytes;
}

/* Builds the object at or just after `cursor`. It is the caller's to publish. */
static inline void *place(uintptr_t cursor, const struct request *request) {
    char *object = (char *)hrt_round_up(cursor, request->type->alignment);
    if (hrt_instrument(instrumented)) {
        hrt_unpoison((void *)cursor, extent_at(cursor, request));
        if (hrt_instrument(options.sites)) {
            *hrt_site_of(object) = request->site;
        }
    }
    if ((uintptr_t)object != cursor) {
        hrt_padding_init((void *)cursor, (uintptr_t)object - cursor);
    }
    __builtin_prefetch(object + request->bytes + HRT_PREFETCH_BYTES, 1);
    memset(object, 0, request->bytes);
    write_header(object, request->type, request->length);
    return object;
}

void hrt_alloc_restore_limit(struct hrt_thread *thread) {
    bool is_slow = hrt_instrument(instrumented) || thread->wants_collection;
    __atomic_store_n(&thread->mutator.shared.limit.word, is_slow ? 0 : thread->run_end,
                     __ATOMIC_RELAXED);
}

static void close_run(struct hrt_thread *thread) {
    struct decode_mutator *shared = &thread->mutator.shared;
    struct decode_run *run = hrt_cell_pointer(shared->run);
    if (run) {
        run->used = (uint32_t)(shared->cursor.word - run->start.word);
        hrt_publish(&shared->run, 0);
    }
}

static void open_next_run(struct hrt_thread *thread) {
    close_run(thread);
    struct decode_run *run = thread->holes.next++;
    hrt_publish(&thread->mutator.shared.cursor, run->start.word);
    hrt_publish(&thread->mutator.shared.run, (uintptr_t)run);
    thread->run_end = run->start.word + run->size;
    hrt_alloc_restore_limit(thread);
    if (thread->holes.next != thread->holes.end) {
        __builtin_prefetch(hrt_cell_pointer(thread->holes.next->start), 1);
    }
}

void hrt_alloc_reset(struct hrt_thread *thread) {
    close_run(thread);
    thread->mutator.shared.cursor.word = 0;
    thread->run_end = 0;
    thread->holes = (struct hrt_runs){NULL, NULL};
    thread->overflow = NULL;
    thread->claimed_bytes = 0;
    thread->wants_collection = false;
    thread->watches_for_lull = false;
    hrt_alloc_restore_limit(thread);
}

static inline void *take_from_open_run(struct hrt_thread *thread, const struct request *request) {
    decode_cell *cursor = &thread->mutator.shared.cursor;
    size_t extent = extent_at(cursor->word, request);
    if (extent > thread->run_end - cursor->word) {
        return NULL;
    }
    void *object = place(cursor->word, request);
    hrt_publish(cursor, cursor->word + extent);
    return object;
}

static void *take_from_holes(struct hrt_thread *thread, const struct request *request) {
    void *object = NULL;
    while (!object && thread->holes.next != thread->holes.end) {
        open_next_run(thread);
        object = take_from_open_run(thread, request);
    }
    return object;
}

static void *take_from_overflow(struct hrt_thread *thread, const struct request *request) {
    struct decode_run *run = thread->overflow;
    if (!run) {
        return NULL;
    }
    uintptr_t cursor = run->start.word + run->used;
    size_t extent = extent_at(cursor, request);
    if (extent > run->size - run->used) {
        return NULL;
    }
    void *object = place(cursor, request);
    __atomic_store_n(&run->used, run->used + (uint32_t)extent, __ATOMIC_RELEASE);
    return object;
}

/* An object of more than a line goes elsewhere rather than pass over holes that others can use. */
static bool belongs_in_overflow(const struct hrt_thread *thread, const struct request *request) {
    if (request->bytes <= DECODE_LINE_BYTES) {
        return false;
    }
    const struct hrt_runs *holes = &thread->holes;
    return thread->run_end - thread->mutator.shared.cursor.word > MAX_ABANDONED_BYTES ||
           (holes->next != holes->end && holes->next->size < request->bytes);
}

/* From what the thread already has, without the lock. */
static inline void *take_from_own_runs(struct hrt_thread *thread, const struct request *request) {
    if (request->bytes >= DECODE_LARGE_BYTES) {
        return NULL;
    }
    void *object = take_from_open_run(thread, request);
    if (object) {
        return object;
    }
    return belongs_in_overflow(thread, request) ? take_from_overflow(thread, request)
                                                : take_from_holes(thread, request);
}

static void *take_large(const struct request *request) {
    void *object = hrt_large_take(request->bytes);
    if (object) {
        write_header(object, request->type, request->length);
        if (hrt_instrument(options.sites)) {
            *hrt_site_of(object) = request->site;
        }
        hrt_large_publish(object, request->bytes);
    }
    return object;
}

/* Claims double within a cycle, so that threads which allocate little do not hoard the heap. */
static bool claim_holes(struct hrt_thread *thread) {
    size_t claimed = hrt_blocks_claim_holes(&thread->holes, thread->claimed_bytes);
    thread->claimed_bytes += claimed;
    return claimed > 0;
}

/* From anywhere in the heap, short of collecting. Needs the lock. */
static void *take_from_heap(struct hrt_thread *thread, const struct request *request) {
    if (request->bytes >= DECODE_LARGE_BYTES) {
        return take_large(request);
    }
    void *object = take_from_own_runs(thread, request);
    while (!object) {
        struct decode_run *whole =
            belongs_in_overflow(thread, request) ? hrt_blocks_claim_whole() : NULL;
        if (whole) {
            thread->overflow = whole;
            return take_from_overflow(thread, request);
        }
        object = take_from_holes(thread, request);
        if (!object && !claim_holes(thread)) {
            return NULL;
        }
        object = object ? object : take_from_own_runs(thread, request);
    }
    return object;
}

/* Tries ever more drastic remedies. No other thread runs, so each failure is conclusive. */
static void *collect_and_take(struct hrt_thread *thread, const struct request *request,
                              enum hrt_collection first) {
    hrt_world_stop(false);
    bool was_minor = hrt_collect_stopped(first) == HRT_MINOR;
    void *object = take_from_heap(thread, request);
    if (!object && was_minor) {
        hrt_collect_stopped(HRT_MAJOR);
        object = take_from_heap(thread, request);
    }
    if (!object) {
        hrt_policy_make_room(request->bytes);
        object = take_from_heap(thread, request);
    }
    bool progress = hrt_heap.options.evacuate != HRT_EVACUATE_NEVER;
    for (size_t blocks = SIZE_MAX; !object && progress; blocks = hrt_heap.used_blocks) {
        hrt_collect_stopped(HRT_COMPACT);
        progress = hrt_heap.used_blocks < blocks;
        hrt_policy_make_room(request->bytes);
        object = take_from_heap(thread, request);
    }
    hrt_world_resume();
    return object;
}

/* Counts an allocation, and says whether the `stress` option wants a collection before it. */
static bool stress_strikes(struct hrt_thread *thread) {
    uint64_t interval = hrt_heap.options.stress;
    if (interval == 0) {
        return false;
    }
    if (thread->stress_countdown == 0) {
        thread->stress_random = thread->stress_random * UINT64_C(6364136223846793005) + 1;
        uint64_t drawn = 1 + (thread->stress_random >> 24) % (2 * interval - 1);
        thread->stress_countdown = hrt_heap.options.seed != 0 ? drawn : interval;
    }
    return --thread->stress_countdown == 0;
}

/* Stress alone would never fill the old generation, and so would never try a major collection. */
static enum hrt_collection stress_collection(void) {
    enum {
        MAJOR_INTERVAL = 4
    };
    return hrt_descriptor.epoch.word % MAJOR_INTERVAL == MAJOR_INTERVAL - 1
               ? HRT_MAJOR
               : hrt_policy_next_collection();
}

static bool finds_lull(struct hrt_thread *thread) {
    if (!thread->watches_for_lull || !hrt_policy_wants_lull() ||
        !hrt_lull_is_likely(&thread->mutator)) {
        return false;
    }
    bool found = hrt_lull_is_certain();
    hrt_policy_report_lull(found);
    return found;
}

static void *take_at_safepoint(struct hrt_thread *thread, const struct request *request,
                               bool stressed) {
    hrt_lock();
    hrt_world_yield();
    bool due =
        stressed || thread->wants_collection || hrt_heap.allowance <= 0 || finds_lull(thread);
    void *object = due ? NULL : take_from_heap(thread, request);
    if (!object) {
        object = collect_and_take(thread, request,
                                  stressed ? stress_collection() : hrt_policy_next_collection());
    }
    thread->watches_for_lull = hrt_policy_wants_lull();
    hrt_unlock();
    return object;
}

/* Whether the request would leave a long run behind, at a time that looks like a lull. */
static inline bool suspects_lull(const struct hrt_thread *thread, const struct request *request) {
    const struct decode_mutator *shared = &thread->mutator.shared;
    const struct decode_run *run = hrt_cell_pointer(shared->run);
    return thread->watches_for_lull && run && run->size >= DECODE_LARGE_BYTES &&
           thread->run_end - shared->cursor.word < hrt_min(request->bytes, MAX_ABANDONED_BYTES) &&
           hrt_lull_is_likely(&thread->mutator);
}

/* NULL if the thread is out of room, or has another reason to visit the collector. */
static inline void *take_undisturbed(struct hrt_thread *thread, const struct request *request) {
    bool is_disturbed = thread->wants_collection ||
                        __atomic_load_n(&thread->mutator.stop_requested, __ATOMIC_RELAXED) ||
                        suspects_lull(thread, request);
    return is_disturbed ? NULL : take_from_own_runs(thread, request);
}

/* Never a safepoint. `stress` counts, and `check_regions` looks at fields, on the slower path. */
static inline void *take_quickly(struct hrt_thread *thread, struct request *request,
                                 const void *site) {
    if (hrt_instrument(instrumented)) {
        const struct hrt_options *options = &hrt_heap.options;
        request->site = options->sites ? hrt_site_index(&thread->sites, site) : 0;
        if (options->stress || options->check_regions) {
            return NULL;
        }
    }
    return request->bytes == 0 ? NULL : take_undisturbed(thread, request);
}

static void *take_slowly(struct hrt_thread *thread, const struct request *request) {
    if (request->bytes == 0 || request->bytes > hrt_heap.max_bytes) {
        hrt_report_out_of_memory(&thread->mutator, request->bytes ? request->bytes : SIZE_MAX);
        return NULL;
    }
    bool stressed = stress_strikes(thread);
    void *object = stressed ? NULL : take_undisturbed(thread, request);
    while (!object) {
        object = take_at_safepoint(thread, request, stressed);
        if (!object && !hrt_report_out_of_memory(&thread->mutator, request->bytes)) {
            break;
        }
    }
    return object;
}

static __attribute__((noinline)) void *
take(struct hrt_mutator *mutator, const struct hrt_type *type, size_t length, const void *site) {
    struct request request = {type, length, object_size(type, length), 0};
    void *object = take_quickly(hrt_thread_of(mutator), &request, site);
    return object ? object : take_slowly(hrt_thread_of(mutator), &request);
}

/* Short objects are zeroed in whole steps, which spares them the branches of memset. */
static inline void zero_with_slack(char *object, size_t bytes) {
    if (bytes > MAX_SHORT_BYTES) {
        __builtin_prefetch(object + bytes + HRT_PREFETCH_BYTES, 1);
        memset(object, 0, bytes);
        return;
    }
    for (size_t offset = 0; offset < bytes; offset += ZEROING_STEP) {
        __builtin_prefetch(object + offset + HRT_PREFETCH_BYTES, 1);
        memset(object + offset, 0, ZEROING_STEP);
        hrt_order_stores(); /* keeps the loop from becoming a call */
    }
}

/* Like the inline paths, this sees every reason to go slowly as a limit of zero. */
void *hrt_alloc_from_site(struct hrt_mutator *mutator, const struct hrt_type *type, size_t length,
                          const void *site) {
    uintptr_t cursor = mutator->shared.cursor.word;
    uintptr_t limit = __atomic_load_n(&mutator->shared.limit.word, __ATOMIC_RELAXED);
    size_t words = type->header_words + type->fixed_words + length * type->element_words;
    size_t bytes = hrt_round_up(words * sizeof(hrt_word), DECODE_GRANULE);
    if ((length | bytes) >= DECODE_LARGE_BYTES || type->alignment != DECODE_GRANULE ||
        cursor + hrt_round_up(bytes, ZEROING_STEP) > limit) {
        return take(mutator, type, length, site);
    }
    zero_with_slack((char *)cursor, bytes);
    write_header((void *)cursor, type, length);
    hrt_publish(&mutator->shared.cursor, cursor + bytes);
    return (void *)cursor;
}

void *hrt_alloc_array(struct hrt_mutator *mutator, const struct hrt_type *type, size_t length) {
    return hrt_alloc_from_site(mutator, type, length, __builtin_return_address(0));
}

/* Keeps the staged references on the shadow stack while allocating, and stages them again. */
static void *take_for_staged(struct hrt_mutator *mutator, const struct request *request) {
    const struct hrt_type *type = request->type;
    hrt_word model[HRT_MAX_MAKE_BYTES / sizeof(hrt_word)];
    memcpy(model, mutator->staging, sizeof model);
    hrt_handle first = hrt_shadow_mark(mutator);
    size_t field_count = type->field_count - (type->element_words > 0);
    for (size_t index = 0; index < field_count; index++) {
        const struct decode_field_record *field = &type->fields[index];
        bool is_traced = decode_slot_is_traced(field->slot);
        hrt_push_tagged(mutator, (hrt_scheme){field->scheme},
                        is_traced ? model[field->offset / sizeof(hrt_word)] : 0);
    }
    char *object = take_slowly(hrt_thread_of(mutator), request);
    for (size_t index = 0; object && index < field_count; index++) {
        const struct decode_field_record *field = &type->fields[index];
        if (decode_slot_is_traced(field->slot)) {
            uintptr_t value = hrt_get_tagged(first + index);
            model[field->offset / sizeof(hrt_word)] = value;
            hrt_store(mutator, object, object + field->offset, value); /* for check_regions */
        }
    }
    hrt_shadow_unwind(mutator, first);
    memcpy(mutator->staging, model, sizeof model);
    return object;
}

void *hrt_make_slow(struct hrt_mutator *mutator, const struct hrt_type *type, size_t size) {
    if (hrt_round_up(size, DECODE_GRANULE) != type->bytes) {
        __builtin_trap(); /* HRT_MAKE was given another type's struct, and would corrupt the heap */
    }
    struct request request = {type, 0, type->bytes, 0};
    char *object = take_quickly(hrt_thread_of(mutator), &request, __builtin_return_address(0));
    object = object ? object : take_for_staged(mutator, &request);
    if (object) {
        size_t header_bytes = type->header_words * sizeof(hrt_word);
        memcpy(object + header_bytes, (char *)mutator->staging + header_bytes, size - header_bytes);
    }
    return object;
}

struct hrt_text *hrt_text_new(struct hrt_mutator *mutator, const struct hrt_type *type,
                              const char *bytes, size_t length) {
    struct hrt_text *text =
        hrt_alloc_from_site(mutator, type, hrt_text_words(length), __builtin_return_address(0));
    if (text) {
        text->length = length;
        if (bytes) {
            memcpy(text->bytes, bytes, length);
        }
    }
    return text;
}
