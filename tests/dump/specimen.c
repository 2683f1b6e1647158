/* A program with known memory and known stacks, and no heap. Its argument picks what it does. */
#include "specimen.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline
#define NO_TAIL_CALL __asm__ volatile("")

typedef uintptr_t tagged;

typedef struct queue {
    struct queue *head;
    double weight;
    tagged slots[2][3];
    struct {
        void (*callback)(void);
        unsigned low : 3;
        unsigned high : 5;
    };
    union {
        long number;
        char *name;
    } either;
} queue_alias;

struct server {
    long id;
    queue_alias queues[4];
} server;

uintptr_t mark = SPECIMEN_MARK;
const char motto[] = SPECIMEN_MOTTO;
uintptr_t untouched_data[SPECIMEN_DATA_WORDS] = {[SPECIMEN_DATA_WORDS / 2] = SPECIMEN_MARK};
uintptr_t *sparse;
uintptr_t *dense;
uintptr_t *reservation;
volatile uintptr_t counters[2]; /* the second follows the first */
volatile uintptr_t signals_taken;
_Thread_local uintptr_t per_thread = 1;
_Alignas(64) _Thread_local char aligned_per_thread;

static pthread_barrier_t all_started;

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

static OWN_FRAME void wait_for_ever(void) {
    pthread_barrier_wait(&all_started);
    while (mark) {
        pause();
    }
}

static INLINED void inner_inlined(void) {
    call_from_header(wait_for_ever); /* line: inner */
    NO_TAIL_CALL;
}

static INLINED void outer_inlined(void) {
    inner_inlined(); /* line: outer */
    NO_TAIL_CALL;
}

static void *inlining_thread(void *unused) {
    per_thread = SPECIMEN_MARK;
    outer_inlined(); /* line: thread */
    return unused;
}

static void waiting_handler(int signal) {
    (void)signal;
    wait_for_ever();
    NO_TAIL_CALL;
}

static void *signalled_thread(void *unused) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = waiting_handler}, NULL);
    raise(SIGUSR1);
    return unused;
}

static void *epoll_thread(void *unused) {
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    _exit(errno == EINTR ? 10 : 11);
    return unused;
}

static void *sigwait_thread(void *unused) {
    sigset_t none;
    sigemptyset(&none);
    sigtimedwait(&none, NULL, &(struct timespec){.tv_sec = 3600});
    _exit(12);
    return unused;
}

static void *sleeping_thread(void *unused) {
    sleep(3600);
    _exit(13);
    return unused;
}

static void *brief_thread(void *unused) {
    return unused;
}

static void *spawning_thread(void *unused) {
    while (mark) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, brief_thread, NULL) == 0) {
            pthread_join(thread, NULL);
        }
    }
    return unused;
}

static int compare_numbers(const void *left, const void *right) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    counters[0]++;
    counters[1]++;
    return memcmp(left, right, sizeof(int));
}

/* Always somewhere else: in itself, the C library, a linkage table or the vDSO. */
static void *busy_thread(void *unused) {
    static int numbers[64];
    while (mark) {
        qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare_numbers);
    }
    return unused;
}

static void count_signal(int signal) {
    (void)signal;
    signals_taken++;
}

static void start(void *(*function)(void *)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL) != 0) {
        abort();
    }
}

static uintptr_t *map(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        abort();
    }
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static void fill_memory(void) {
    reservation = map(SPECIMEN_SPARSE_BYTES);
    reservation[0] = SPECIMEN_MARK;
    madvise(reservation, SPECIMEN_SPARSE_BYTES, MADV_DONTDUMP);
    sparse = map(SPECIMEN_SPARSE_BYTES);
    sparse[0] = sparse[SPECIMEN_SPARSE_BYTES / sizeof *sparse - 1] = SPECIMEN_MARK;
}

static void fill_dense_memory(void) {
    dense = map(SPECIMEN_DENSE_BYTES);
    for (uintptr_t i = 0; i < SPECIMEN_DENSE_BYTES / sizeof *dense; i++) {
        dense[i] = i;
    }
}

/* The twin shares our pages until either writes, and dies with us. */
static void fork_twin(void) {
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
}

static OWN_FRAME void call_null(void) {
    server.queues[0].callback();
    NO_TAIL_CALL;
}

static void start_stacks(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_setattr_default_np(&small);
    pthread_barrier_init(&all_started, NULL, 3);
    start(inlining_thread);
    start(signalled_thread);
    pthread_barrier_wait(&all_started);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGRTMIN, count_signal);
    fill_dense_memory();
    start_stacks();
    if (strcmp(mode, "sparse") == 0) {
        fill_memory();
        fork_twin();
    } else if (strcmp(mode, "blocked") == 0) {
        start(epoll_thread);
        start(sigwait_thread);
        start(sleeping_thread);
    } else if (strcmp(mode, "busy") == 0) {
        start(busy_thread);
    } else if (strcmp(mode, "spawning") == 0) {
        start(spawning_thread);
    }
    say("ready");
    for (int request; (request = getchar()) != EOF;) {
        if (request == 'n') {
            call_null();
        } else if (request == 'x') {
            pthread_exit(NULL);
        }
        say("alive");
    }
}
