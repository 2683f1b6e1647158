/* Attached threads, the heap's lock, and stopping the world. */
#ifndef HRT_INTERNAL_THREADS_H
#define HRT_INTERNAL_THREADS_H

#include "heap/blocks.h"
#include "heap/sites.h"
#include "heap/table.h"

#include <ucontext.h>

/* Records are reused but never unlinked, so the list can be walked from a signal handler. */
struct hrt_thread {
    struct hrt_mutator mutator;
    uintptr_t run_end;
    struct hrt_runs holes;       /* claimed, and not yet opened */
    struct decode_run *overflow; /* for objects that are too big for the open hole */
    size_t claimed_bytes;        /* since the last collection */
    struct hrt_table remembered;
    bool wants_collection;
    bool watches_for_lull;
    uint64_t stress_countdown;
    uint64_t stress_random;
    struct hrt_site_cache sites;
    size_t shadow_bytes;
    void *signal_stack;
    bool has_context; /* stopped for a snapshot, with its registers in `context` */
    ucontext_t context;
};

static inline struct hrt_thread *hrt_thread_of(struct hrt_mutator *mutator) {
    return (struct hrt_thread *)mutator;
}

static inline struct hrt_thread *hrt_first_thread(void) {
    return hrt_cell_pointer(hrt_descriptor.mutators);
}

static inline struct hrt_thread *hrt_next_thread(const struct hrt_thread *thread) {
    return hrt_cell_pointer(thread->mutator.shared.next);
}

/* This thread's mutator if it is attached and neither stopped nor aside; otherwise NULL. */
struct hrt_mutator *hrt_running_mutator(void);

/* The thread that has stopped the world may take the lock again, as its hooks do. */
void hrt_lock(void);
void hrt_unlock(void);

/* The rest need the lock. */
size_t hrt_threads_attached(void);

/* If another thread is stopping the world, waits until it has finished. */
void hrt_world_yield(void);

/* Returns once no other thread is running. Pairs may nest. */
void hrt_world_stop(bool save_registers);
void hrt_world_resume(void);

bool hrt_threads_init(void);
void hrt_threads_free(void);

#endif
