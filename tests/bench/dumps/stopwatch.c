/*
 * stopwatch MIB THREADS: fills a heap, starts idle threads, and answers each line of input with the
 * longest time, in microseconds, for which it has been unable to run since the line before.
 */
#include <hrt/hrt.h>

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct cell {
    hrt_header header;
    struct cell *next;
    uintptr_t payload[6];
};

static struct cell *list;

static long now_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool fill_heap(size_t bytes) {
    static const struct hrt_field fields[] = {HRT_FIELD(struct cell, next, HRT_POINTER)};
    struct hrt_type_spec spec = {"cell", HRT_STRUCT(struct cell, fields)};
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_init(&(struct hrt_options){.attach = true}, &error);
    const struct hrt_type *type = mutator ? hrt_type_register(&spec, &error) : NULL;
    if (!type || !hrt_root_add("list", &list)) {
        return false;
    }
    for (size_t i = 0; i < bytes / sizeof *list; i++) {
        list = HRT_MAKE(mutator, type, struct cell, .next = list, .payload = {i});
        if (!list) {
            return false;
        }
    }
    hrt_step_aside(mutator);
    return true;
}

static void *idle(void *unused) {
    pause();
    return unused;
}

static bool start_threads(size_t count) {
    pthread_t thread;
    while (count > 0 && pthread_create(&thread, NULL, idle, NULL) == 0) {
        count--;
    }
    return count == 0;
}

int main(int argc, char **argv) {
    if (argc != 3 || !fill_heap(strtoul(argv[1], NULL, 10) << 20) ||
        !start_threads(strtoul(argv[2], NULL, 10))) {
        return 2;
    }
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    long longest = 0;
    for (long last = now_microseconds();;) {
        int ready = ppoll(&input, 1, &(struct timespec){.tv_nsec = 100000}, NULL);
        long now = now_microseconds();
        longest = now - last > longest ? now - last : longest;
        last = now;
        if (ready > 0) {
            char line[16];
            if (read(STDIN_FILENO, line, sizeof line) <= 0) {
                return 0;
            }
            dprintf(STDOUT_FILENO, "%ld\n", longest);
            longest = 0;
        }
    }
}
