/* Several mutators. Workers abort on a failure, since cmocka can only fail its own thread. */
#include "fixture.h"
#include "model.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4
};

static void insist(bool condition) {
    if (!condition) {
        abort();
    }
}

static struct hrt_mutator *attach(void) {
    struct heap_error error;
    struct hrt_mutator *self = hrt_attach(&error);
    insist(self);
    return self;
}

static pthread_t spawn(void *(*function)(void *), uintptr_t argument) {
    pthread_t thread;
    insist(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static void join(pthread_t thread) {
    hrt_step_aside(mutator);
    pthread_join(thread, NULL);
    hrt_step_back(mutator);
}

static void run_on_threads(void *(*function)(void *)) {
    pthread_t threads[THREADS];
    for (uintptr_t index = 0; index < THREADS; index++) {
        threads[index] = spawn(function, index);
    }
    for (size_t index = 0; index < THREADS; index++) {
        join(threads[index]);
    }
}

/* Attaches again and again, so that threads come and go during collections. */
static void *run_models(void *seed) {
    for (uint64_t life = 0; life < 4; life++) {
        struct hrt_mutator *self = attach();
        struct model *model = model_create(self, (uintptr_t)seed * 100 + life);
        for (int step = 1; step <= 8000; step++) {
            model_step(model);
            if (step % 500 == 0) {
                model_verify(model, false);
            }
        }
        hrt_collect(self, HRT_MAJOR);
        model_verify(model, true);
        model_destroy(model);
        hrt_detach(self);
    }
    return NULL;
}

static void threads_share_a_heap(void **state) {
    start_heap(*state);
    model_register_types();
    run_on_threads(run_models);
    assert_true(collections() > 40);
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, 0);
    assert_heap_valid();
}

static pthread_mutex_t mailbox_lock = PTHREAD_MUTEX_INITIALIZER;
static struct vector *mailbox;

enum {
    CELLS_PER_THREAD = 5000
};

/* It ends without detaching, and what it remembered must outlive it. */
static void *post_cells(void *unused) {
    struct hrt_mutator *self = attach();
    for (int count = 0; count < CELLS_PER_THREAD; count++) {
        hrt_step_aside(self);
        pthread_mutex_lock(&mailbox_lock);
        hrt_step_back(self);
        struct cell *last = mailbox->items[0];
        HRT_SET(self, mailbox, items[0],
                HRT_MAKE(self, cell_type, struct cell, .next = last,
                         .number = last ? last->number + 1 : 0));
        pthread_mutex_unlock(&mailbox_lock);
        insist(hrt_alloc_array(self, vector_type, 20));
    }
    return unused;
}

static void objects_pass_between_threads(void **state) {
    (void)state;
    start_heap("nursery=128K, poison");
    mailbox = new_vector(1);
    assert_true(hrt_root_add("mailbox", &mailbox));
    run_on_threads(post_cells);
    hrt_collect(mutator, HRT_MINOR);
    assert_list(mailbox->items[0], THREADS * CELLS_PER_THREAD);
}

static sem_t started;
static bool finished;

static void *spin_on_safepoints(void *unused) {
    struct hrt_mutator *self = attach();
    hrt_handle held = hrt_push(self, HRT_MAKE(self, cell_type, struct cell, .number = 42));
    const void *before = hrt_get(held);
    sem_post(&started);
    bool moved = false;
    while (!__atomic_load_n(&finished, __ATOMIC_ACQUIRE)) {
        hrt_safepoint(self);
        moved = moved || hrt_get(held) != before;
    }
    insist(moved && ((struct cell *)hrt_get(held))->number == 42);
    hrt_detach(self);
    return unused;
}

static pthread_t start_spinner(void) {
    start_heap("evacuate=always");
    finished = false;
    sem_init(&started, 0, 0);
    pthread_t spinner = spawn(spin_on_safepoints, 0);
    sem_wait(&started);
    return spinner;
}

static void stop_spinner(pthread_t spinner) {
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, sizeof(struct cell));
    __atomic_store_n(&finished, true, __ATOMIC_RELEASE);
    join(spinner);
}

static void a_loop_that_only_polls_lets_others_collect(void **state) {
    (void)state;
    stop_spinner(start_spinner());
}

static void a_forked_child_does_not_wait_for_missing_threads(void **state) {
    (void)state;
    pthread_t spinner = start_spinner();
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        hrt_collect(mutator, HRT_MAJOR);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    stop_spinner(spinner);
}

static void *allocate_then_notice_cancellation(void *unused) {
    struct hrt_mutator *self = attach();
    pthread_cancel(pthread_self());
    for (int count = 0; count < 20000; count++) {
        insist(hrt_alloc(self, cell_type));
    }
    pthread_testcancel();
    abort();
    return unused;
}

static void a_cancelled_thread_does_not_keep_the_lock(void **state) {
    (void)state;
    start_heap("stress=100");
    run_on_threads(allocate_then_notice_cancellation);
    assert_list(new_list(1000), 1000);
}

static pthread_barrier_t everyone;

static void *allocate_in_step(void *unused) {
    struct hrt_mutator *self = attach();
    for (int round = 0; round < 20; round++) {
        insist(hrt_alloc(self, cell_type));
        hrt_step_aside(self);
        pthread_barrier_wait(&everyone);
        hrt_step_back(self);
    }
    return unused;
}

static void threads_that_allocate_little_take_little(void **state) {
    (void)state;
    enum {
        CROWD = 100
    };
    start_heap("heap_size=16M, nursery=8M, shadow_stack=4K, local_limit=1M");
    pthread_t threads[CROWD];
    pthread_barrier_init(&everyone, NULL, CROWD);
    for (size_t index = 0; index < CROWD; index++) {
        threads[index] = spawn(allocate_in_step, 0);
    }
    for (size_t index = 0; index < CROWD; index++) {
        join(threads[index]);
    }
    assert_int_equal(collections(), 0);
}

static bool give_up(struct hrt_mutator *self, size_t bytes, void *count) {
    (void)self;
    (void)bytes;
    __atomic_add_fetch((int *)count, 1, __ATOMIC_RELAXED);
    return false;
}

static void *exhaust_the_heap(void *unused) {
    struct hrt_mutator *self = attach();
    hrt_handle list = hrt_push(self, NULL);
    intptr_t length = 0;
    for (struct cell *cell; (cell = hrt_alloc(self, cell_type)); hrt_set(list, cell)) {
        cell->next = hrt_get(list);
        cell->number = length++;
    }
    for (const struct cell *cell = hrt_get(list); cell; cell = cell->next) {
        insist(cell->number == --length);
    }
    insist(length == 0);
    return unused;
}

static void threads_run_out_of_memory_together(void **state) {
    (void)state;
    start_heap("heap_size=2M");
    int failures = 0;
    hrt_set_out_of_memory_hook(give_up, &failures);
    run_on_threads(exhaust_the_heap);
    assert_int_equal(failures, THREADS);
    assert_heap_valid();
    assert_list(new_list(50000), 50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test_with(threads_share_a_heap, "nursery=256K"),
        heap_test_with(threads_share_a_heap, "heap_size=4M, nursery=256K, evacuate=always"),
        heap_test_with(threads_share_a_heap, "stress=1000, seed=3, sites, poison"),
        heap_test(objects_pass_between_threads),
        heap_test(a_loop_that_only_polls_lets_others_collect),
        heap_test(a_forked_child_does_not_wait_for_missing_threads),
        heap_test(a_cancelled_thread_does_not_keep_the_lock),
        heap_test(threads_that_allocate_little_take_little),
        heap_test(threads_run_out_of_memory_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
