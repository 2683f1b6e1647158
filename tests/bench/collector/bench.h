/* What all of the collector's benchmarks and their peers share. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    MAX_HEAP_MIB = 1 << 20
};

static inline bool parse_between(const char *text, long least, long most, long *number) {
    char *end;
    *number = strtol(text, &end, 10);
    return end != text && *end == '\0' && *number >= least && *number <= most;
}

static inline __attribute__((noreturn, cold)) void out_of_memory(void) {
    fputs("out of memory\n", stderr);
    exit(1);
}

static inline void *checked(void *allocated) {
    if (!allocated) {
        out_of_memory();
    }
    return allocated;
}

static inline double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

struct pauses {
    unsigned long long count;
    double total_ms;
    double longest_ms;
};

static inline void report(long checksum, struct pauses pauses) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("checksum %ld\n", checksum);
    fprintf(stderr, "collections=%llu paused_ms=%.1f longest_ms=%.2f rss_mib=%.1f\n", pauses.count,
            pauses.total_ms, pauses.longest_ms, (double)usage.ru_maxrss / 1024);
}

#endif
