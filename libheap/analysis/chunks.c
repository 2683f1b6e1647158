#include "chunks.h"

#include <support/parallel.h>

#include <stdatomic.h>

struct job {
    chunk_task *task;
    void *context;
    _Atomic uint64_t next;
};

struct worker {
    struct job *job;
    unsigned lane;
    struct pace pace;
    bool failed;
    struct heap_error error;
};

static void work(void *argument) {
    struct worker *worker = argument;
    struct job *job = worker->job;
    uint64_t total = worker->pace.total;
    uint64_t first;
    while ((first = atomic_fetch_add(&job->next, CHUNK_SIZE)) < total) {
        uint64_t end = total - first < CHUNK_SIZE ? total : first + CHUNK_SIZE;
        if (!job->task(job->context, (struct chunk){first, end, worker->lane}, &worker->error) ||
            !pace_advance(&worker->pace, end - worker->pace.done, &worker->error)) {
            worker->failed = true;
            atomic_store(&job->next, total);
        }
    }
}

bool chunks_run(struct pace pace, chunk_task *task, void *context, struct heap_error *error) {
    struct job job = {.task = task, .context = context};
    struct worker caller = {.job = &job, .lane = 0, .pace = pace};
    struct worker helper = {.job = &job, .lane = 1, .pace = {.total = pace.total}};
    if (pace.total > CHUNK_SIZE) {
        parallel_pair(work, &caller, &helper);
    } else {
        work(&caller);
    }
    if (caller.failed || helper.failed) {
        *error = caller.failed ? caller.error : helper.error;
        return false;
    }
    return true;
}
