#include <support/parallel.h>

#include <pthread.h>

struct call {
    void (*task)(void *);
    void *argument;
};

static void *run_call(void *argument) {
    const struct call *call = argument;
    call->task(call->argument);
    return NULL;
}

void parallel_pair(void (*task)(void *), void *first, void *second) {
    struct call call = {.task = task, .argument = second};
    pthread_t thread;
    int refused = pthread_create(&thread, NULL, run_call, &call);
    task(first);
    if (refused) {
        task(second);
    } else {
        pthread_join(thread, NULL);
    }
}
