#include "heap/threads.h"

#include "heap/alloc.h"
#include "heap/memory.h"
#include "regions/regions.h"
#include "snapshot/triggers.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    CACHE_LINE_BYTES = 128,
    REMINDER_NS = 1000 * 1000,
    NS_PER_SECOND = 1000 * 1000 * 1000,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_cond_t resumed;
    pthread_key_t exit_key;
    size_t attached;
    size_t running;
    bool stopping;
    bool save_registers;
    bool stopper_was_running;
    int stopper_cancel_state;
} world = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .stopped = PTHREAD_COND_INITIALIZER,
           .resumed = PTHREAD_COND_INITIALIZER};

static _Thread_local struct hrt_thread *current;
static _Thread_local unsigned lock_depth;
static _Thread_local unsigned stop_depth;

void hrt_lock(void) {
    if (lock_depth++ == 0) {
        pthread_mutex_lock(&world.lock);
    }
}

void hrt_unlock(void) {
    if (--lock_depth == 0) {
        pthread_mutex_unlock(&world.lock);
    }
}

size_t hrt_threads_attached(void) {
    return world.attached;
}

static bool is_running(const struct hrt_thread *thread) {
    return thread && thread->mutator.shared.state.word == DECODE_MUTATOR_RUNNING;
}

struct hrt_mutator *hrt_running_mutator(void) {
    return is_running(current) ? &current->mutator : NULL;
}

static void leave_running(struct hrt_thread *thread, enum decode_mutator_state state) {
    hrt_publish(&thread->mutator.shared.state, state);
    if (--world.running == 0 && world.stopping) {
        pthread_cond_signal(&world.stopped);
    }
}

/* A thread that was cancelled in a wait, or in a hook, would take the lock with it. */
static int defer_cancellation(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static void await_resumption(void) {
    while (world.stopping) {
        int cancel_state = defer_cancellation();
        pthread_cond_wait(&world.resumed, &world.lock);
        pthread_setcancelstate(cancel_state, NULL);
    }
}

static void enter_running(struct hrt_thread *thread) {
    await_resumption();
    world.running++;
    __atomic_store_n(&thread->mutator.stop_requested, 0, __ATOMIC_RELAXED);
    hrt_publish(&thread->mutator.shared.state, DECODE_MUTATOR_RUNNING);
    hrt_alloc_restore_limit(thread);
}

void hrt_world_yield(void) {
    if (!world.stopping || stop_depth > 0) {
        return;
    }
    if (!is_running(current)) {
        await_resumption();
        return;
    }
    if (world.save_registers) {
        getcontext(&current->context);
        current->has_context = true;
    }
    leave_running(current, DECODE_MUTATOR_STOPPED);
    enter_running(current);
    current->has_context = false;
}

static void request_stops(void) {
    for (struct hrt_thread *thread = hrt_first_thread(); thread; thread = hrt_next_thread(thread)) {
        __atomic_store_n(&thread->mutator.stop_requested, 1, __ATOMIC_RELAXED);
        __atomic_store_n(&thread->mutator.shared.limit.word, 0, __ATOMIC_RELAXED);
    }
}

void hrt_world_stop(bool save_registers) {
    hrt_world_yield();
    if (stop_depth++ > 0) {
        return;
    }
    world.stopper_cancel_state = defer_cancellation();
    world.stopper_was_running = is_running(current);
    if (world.stopper_was_running) {
        leave_running(current, DECODE_MUTATOR_STOPPED);
    }
    world.stopping = true;
    world.save_registers = save_registers;
    /* A thread that is opening a run may overwrite its zeroed limit, so the request is repeated. */
    while (world.running > 0) {
        request_stops();
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + REMINDER_NS) / NS_PER_SECOND;
        deadline.tv_nsec = (deadline.tv_nsec + REMINDER_NS) % NS_PER_SECOND;
        pthread_cond_timedwait(&world.stopped, &world.lock, &deadline);
    }
}

void hrt_world_resume(void) {
    if (--stop_depth > 0) {
        return;
    }
    world.stopping = false;
    pthread_cond_broadcast(&world.resumed);
    if (world.stopper_was_running) {
        enter_running(current);
    }
    pthread_setcancelstate(world.stopper_cancel_state, NULL);
}

void hrt_safepoint_slow(struct hrt_mutator *mutator) {
    (void)mutator;
    hrt_lock();
    hrt_world_yield();
    hrt_unlock();
}

void hrt_step_aside(struct hrt_mutator *mutator) {
    hrt_lock();
    if (is_running(hrt_thread_of(mutator))) {
        leave_running(hrt_thread_of(mutator), DECODE_MUTATOR_ASIDE);
    }
    hrt_unlock();
}

void hrt_step_back(struct hrt_mutator *mutator) {
    hrt_lock();
    if (mutator->shared.state.word == DECODE_MUTATOR_ASIDE) {
        enter_running(hrt_thread_of(mutator));
    }
    hrt_unlock();
}

/* A detached record, linked into the list, or NULL. */
static struct hrt_thread *find_or_add_record(void) {
    decode_cell *link = &hrt_descriptor.mutators;
    for (struct hrt_thread *thread = hrt_first_thread(); thread; thread = hrt_next_thread(thread)) {
        if (thread->mutator.shared.state.word == DECODE_MUTATOR_DETACHED) {
            return thread;
        }
        link = &thread->mutator.shared.next;
    }
    struct hrt_thread *thread =
        aligned_alloc(CACHE_LINE_BYTES, hrt_round_up(sizeof *thread, CACHE_LINE_BYTES));
    if (!thread) {
        return NULL;
    }
    memset(thread, 0, sizeof *thread);
    thread->mutator.shared.state.word = DECODE_MUTATOR_DETACHED;
    thread->remembered =
        (struct hrt_table){&thread->mutator.shared.remembered, sizeof(struct decode_remembered), 0};
    thread->stress_random = hrt_heap.options.seed + world.attached;
    hrt_publish(link, (uintptr_t)thread);
    return thread;
}

static void free_shadow_stack(struct hrt_thread *thread) {
    struct decode_mutator *shared = &thread->mutator.shared;
    hrt_publish(&shared->shadow_top, shared->shadow_base.word);
    hrt_memory_free(hrt_cell_pointer(shared->shadow_base), thread->shadow_bytes + hrt_page_bytes());
}

static bool create_stacks(struct hrt_thread *thread) {
    const struct hrt_options *options = &hrt_heap.options;
    struct hrt_mutator *mutator = &thread->mutator;
    thread->shadow_bytes = hrt_round_up(options->shadow_stack, hrt_page_bytes());
    mutator->shared.shadow_base.word =
        (uintptr_t)hrt_memory_reserve(thread->shadow_bytes + hrt_page_bytes());
    mutator->shared.shadow_top = mutator->shared.shadow_base;
    if (!mutator->shared.shadow_base.word ||
        !hrt_memory_commit(hrt_cell_pointer(mutator->shared.shadow_base), thread->shadow_bytes) ||
        !hrt_locals_init(&mutator->locals, options->local_limit, options->check_regions)) {
        free_shadow_stack(thread);
        return false;
    }
    hrt_publish(&mutator->shared.locals, (uintptr_t)&mutator->locals.shared);
    thread->signal_stack = hrt_triggers_add_signal_stack();
    return true;
}

static uintptr_t barrier_mask(void) {
    if (hrt_heap.options.check_regions) {
        return UINTPTR_MAX;
    }
    return hrt_heap.options.no_generations
               ? 0
               : (uintptr_t)decode_header_with_color(0, DECODE_COLOR_OLD);
}

static bool attach_locked(struct heap_error *error) {
    await_resumption();
    if (hrt_descriptor.magic == 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "there is no heap: call hrt_init first");
    }
    struct hrt_thread *thread = find_or_add_record();
    if (!thread || pthread_setspecific(world.exit_key, thread) != 0) {
        return heap_fail_memory(error);
    }
    if (!create_stacks(thread)) {
        pthread_setspecific(world.exit_key, NULL);
        return heap_fail_memory(error);
    }
    thread->mutator.barrier_mask = barrier_mask();
    thread->mutator.shared.thread_id.word = (uintptr_t)gettid();
    world.attached++;
    current = thread;
    enter_running(thread);
    return true;
}

struct hrt_mutator *hrt_attach(struct heap_error *error) {
    if (current) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "this thread is already attached to the heap");
        return NULL;
    }
    hrt_lock();
    bool attached = attach_locked(error);
    hrt_unlock();
    return attached ? &current->mutator : NULL;
}

/* The record keeps its open runs and its remembered set, for the next thread or collection. */
static void retire(struct hrt_thread *thread) {
    if (is_running(thread)) {
        leave_running(thread, DECODE_MUTATOR_DETACHED);
    }
    hrt_publish(&thread->mutator.shared.state, DECODE_MUTATOR_DETACHED);
    hrt_publish(&thread->mutator.shared.locals, 0);
    hrt_locals_deinit(&thread->mutator.locals);
    free_shadow_stack(thread);
    world.attached--;
}

void hrt_detach(struct hrt_mutator *mutator) {
    hrt_lock();
    hrt_triggers_remove_signal_stack(hrt_thread_of(mutator)->signal_stack);
    retire(hrt_thread_of(mutator));
    pthread_setspecific(world.exit_key, NULL);
    current = NULL;
    hrt_unlock();
}

static void detach_at_exit(void *thread) {
    hrt_detach(thread);
}

/* Only the thread that forked exists in the child, which must not wait for the others. */
static void forget_other_threads(void) {
    world.stopping = stop_depth > 0;
    pthread_cond_init(&world.stopped, NULL);
    pthread_cond_init(&world.resumed, NULL);
    for (struct hrt_thread *thread = hrt_first_thread(); thread; thread = hrt_next_thread(thread)) {
        if (thread == current) {
            thread->mutator.shared.thread_id.word = (uintptr_t)gettid();
            thread->mutator.stop_requested = 0;
        } else if (thread->mutator.shared.state.word != DECODE_MUTATOR_DETACHED) {
            hrt_publish(&thread->mutator.shared.state, DECODE_MUTATOR_ASIDE);
        }
    }
    world.running = is_running(current);
    hrt_unlock();
}

bool hrt_threads_init(void) {
    static bool handles_forks;
    handles_forks =
        handles_forks || pthread_atfork(hrt_lock, hrt_unlock, forget_other_threads) == 0;
    return handles_forks && pthread_key_create(&world.exit_key, detach_at_exit) == 0;
}

void hrt_threads_free(void) {
    pthread_key_delete(world.exit_key);
    struct hrt_thread *thread = hrt_first_thread();
    hrt_publish(&hrt_descriptor.mutators, 0);
    while (thread) {
        struct hrt_thread *next = hrt_next_thread(thread);
        if (thread->mutator.shared.state.word != DECODE_MUTATOR_DETACHED) {
            retire(thread);
        }
        hrt_table_free(&thread->remembered);
        free(thread);
        thread = next;
    }
}
