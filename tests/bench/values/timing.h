#ifndef BENCH_VALUES_TIMING_H
#define BENCH_VALUES_TIMING_H

#include <stdlib.h>
#include <time.h>

/* Doubles the repetitions until they take 30 ms of processor time. */
static inline double nanoseconds(void (*operation)(void)) {
    for (long repetitions = 1;; repetitions *= 2) {
        clock_t start = clock();
        for (long index = 0; index < repetitions; index++) {
            operation();
        }
        double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        if (seconds >= 0.03) {
            return seconds * 1e9 / (double)repetitions;
        }
    }
}

#endif
