#include "heap/collect.h"

#include "heap/alloc.h"
#include "heap/evacuate.h"
#include "heap/finalizers.h"
#include "heap/large.h"
#include "heap/mark.h"
#include "heap/memory.h"
#include "heap/policy.h"
#include "heap/roots.h"
#include "heap/weak.h"
#include "snapshot/triggers.h"

#include <time.h>

/* Visiting a root costs about as much as tracing so many bytes. */
enum {
    BYTES_PER_ROOT = 16
};

static hrt_event_hook *event_hook;
static void *event_data;

void hrt_set_event_hook(hrt_event_hook *hook, void *data) {
    hrt_lock();
    event_hook = hook;
    event_data = data;
    hrt_unlock();
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * UINT64_C(1000000000) + (uint64_t)now.tv_nsec;
}

static void announce(enum hrt_event_kind kind, enum hrt_collection collection, uint64_t pause_ns) {
    if (hrt_heap.options.trap) {
        hrt_trap(kind == HRT_EVENT_BEFORE_COLLECTION ? DECODE_TRAP_BEFORE_COLLECTION
                                                     : DECODE_TRAP_AFTER_COLLECTION);
    }
    if (event_hook) {
        struct hrt_event event = {kind, collection, pause_ns, hrt_descriptor.finalizing.count.word};
        event_hook(&event, event_data);
    }
}

static struct hrt_cycle end_allocation(void) {
    struct hrt_cycle cycle = {.allocated = hrt_heap.young_large_bytes,
                              .allocated_large = hrt_heap.young_large_bytes};
    hrt_heap.young_large_bytes = 0;
    const struct decode_table *table = &hrt_descriptor.spaces.runs;
    for (struct hrt_thread *thread = hrt_first_thread(); thread; thread = hrt_next_thread(thread)) {
        hrt_alloc_reset(thread);
    }
    const struct decode_run *runs = hrt_cell_pointer(table->address);
    for (size_t index = 0; index < table->count.word; index++) {
        cycle.allocated += runs[index].used;
    }
    return cycle;
}

/* Returns the bytes marked, and in `*roots` the number of root slots. */
static size_t mark(enum hrt_collection kind, size_t *roots) {
    bool major = kind != HRT_MINOR;
    hrt_mark_begin(major, hrt_evacuation_begin(kind));
    if (major) {
        hrt_blocks_clear_lines();
    }
    hrt_pins_mark(major);
    hrt_roots_visit(&(struct hrt_root_visitor){hrt_mark_slot, hrt_mark_fields}, !major);
    hrt_finalizers_mark_queue();
    hrt_weak_resolve();
    hrt_finalizers_queue_dead(major);
    hrt_weak_resolve();
    hrt_finalizers_sweep(major);
    return hrt_mark_end(roots);
}

/* Returns the bytes of the blocks that were empty and now have survivors. */
static size_t sweep(bool major) {
    struct decode_spaces *spaces = &hrt_descriptor.spaces;
    if (major) {
        uintptr_t stale = spaces->starts.word;
        hrt_publish(&spaces->starts, spaces->marks.word);
        hrt_publish(&spaces->marks, stale);
    }
    size_t kept = hrt_blocks_sweep(major);
    hrt_large_sweep(major);
    for (struct hrt_thread *thread = hrt_first_thread(); thread; thread = hrt_next_thread(thread)) {
        hrt_publish(&thread->mutator.shared.remembered.count, 0);
    }
    hrt_publish(&hrt_descriptor.remembered_incomplete, 0);
    return kept;
}

static void give_memory_back(enum hrt_collection kind) {
    size_t goal = kind == HRT_COMPACT ? 0 : hrt_heap.limit;
    hrt_large_release(goal);
    hrt_blocks_release(goal);
    hrt_spaces_trim_mark_stack();
}

static void run_phases(enum hrt_collection kind) {
    struct decode_statistics *statistics = &hrt_descriptor.statistics;
    bool major = kind != HRT_MINOR;
    hrt_publish(&hrt_descriptor.phase, DECODE_PHASE_MARKING);
    hrt_publish(&hrt_descriptor.epoch, hrt_descriptor.epoch.word + 1);
    struct hrt_cycle cycle = end_allocation();
    size_t roots;
    size_t marked = mark(kind, &roots);

    hrt_publish(&hrt_descriptor.phase, DECODE_PHASE_SWEEPING);
    cycle.blocks_kept = sweep(major);
    statistics->minor_collections += !major;
    statistics->major_collections += major;
    statistics->allocated_bytes += cycle.allocated;
    statistics->survivor_bytes = marked + (major ? 0 : statistics->survivor_bytes);
    hrt_heap.small_survivor_bytes =
        (size_t)statistics->survivor_bytes -
        hrt_min(hrt_heap.used_large_bytes, (size_t)statistics->survivor_bytes);
    cycle.marked = marked;
    cycle.root_work = roots * BYTES_PER_ROOT;
    hrt_policy_update(kind, cycle);
    if (major) {
        give_memory_back(kind);
    }
    hrt_publish(&hrt_descriptor.phase, DECODE_PHASE_RUNNING);
}

enum hrt_collection hrt_collect_stopped(enum hrt_collection kind) {
    const struct hrt_options *options = &hrt_heap.options;
    if (kind == HRT_MINOR && (options->no_generations || options->evacuate == HRT_EVACUATE_ALWAYS ||
                              hrt_descriptor.remembered_incomplete.word)) {
        kind = HRT_MAJOR;
    }
    announce(HRT_EVENT_BEFORE_COLLECTION, kind, 0);
    uint64_t start = now_ns();
    run_phases(kind);
    uint64_t pause = now_ns() - start;
    struct decode_statistics *statistics = &hrt_descriptor.statistics;
    statistics->total_pause_ns += pause;
    if (pause > statistics->longest_pause_ns) {
        statistics->longest_pause_ns = pause;
    }
    announce(HRT_EVENT_AFTER_COLLECTION, kind, pause);
    hrt_triggers_after_collection();
    return kind;
}

void hrt_collect(struct hrt_mutator *mutator, enum hrt_collection kind) {
    (void)mutator;
    hrt_lock();
    hrt_world_stop(false);
    if (kind == HRT_COMPACT) {
        hrt_collect_stopped(HRT_MAJOR); /* which blocks are sparse is known only afterwards */
    }
    hrt_collect_stopped(kind);
    hrt_world_resume();
    hrt_unlock();
}
