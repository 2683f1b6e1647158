/* A libhrt program that ends as its arguments say, for `threads` and `run`. */
#include <hrt/hrt.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

struct cell {
    hrt_header header;
    struct cell *next;
};

extern char hrt_descriptor[];

static struct hrt_mutator *mutator;
static const struct hrt_type *cell_type;
static struct cell *list;

static struct cell *new_cell(void) {
    struct cell *cell = hrt_alloc(mutator, cell_type);
    if (!cell) {
        abort();
    }
    return cell;
}

static OWN_FRAME void touch(uintptr_t address) {
    *(volatile char *)address = 1;
}

static OWN_FRAME void inner_request(uintptr_t address) {
    HRT_REGION(mutator, region);
    hrt_handle first = hrt_push(mutator, new_cell());
    hrt_push(mutator, new_cell());
    touch(address);
    hrt_pop(mutator, first);
}

static OWN_FRAME void outer_request(uintptr_t address) {
    HRT_REGION(mutator, region);
    hrt_handle held = hrt_push(mutator, new_cell());
    inner_request(address);
    hrt_pop(mutator, held);
}

/* Only the last of its calls begins a region. */
static OWN_FRAME int descend(int depth) {
    volatile int kept = depth;
    if (depth > 0) {
        return descend(depth - 1) + kept;
    }
    HRT_REGION(mutator, region);
    touch(0);
    return 0;
}

static OWN_FRAME size_t recurse(size_t depth) {
    volatile size_t kept = depth;
    return depth == SIZE_MAX ? 0 : recurse(depth + 1) + kept;
}

static void *return_at_once(void *unused) {
    return unused;
}

static void *wait_for_ever(void *unused) {
    while (mutator) {
        pause();
    }
    return unused;
}

static void *crash(void *unused) {
    touch(8);
    return unused;
}

static void *run_again(void *program) {
    execl(program, program, "collect", (char *)NULL);
    abort();
}

static void on_thread(void *(*function)(void *), void *argument, bool is_joined) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0 ||
        (is_joined && pthread_join(thread, NULL) != 0)) {
        abort();
    }
}

static void take_step(const char *step, char *program) {
    if (strcmp(step, "corrupt") == 0) {
        list->next = (struct cell *)((char *)list + sizeof(hrt_header));
    } else if (strcmp(step, "repair") == 0) {
        list->next = NULL;
    } else if (strcmp(step, "collect") == 0) {
        hrt_collect(mutator, HRT_MAJOR);
    } else if (strcmp(step, "shutdown") == 0) {
        hrt_shutdown(mutator);
    } else if (strcmp(step, "fail") == 0) {
        exit(7);
    } else if (strcmp(step, "overflow") == 0) {
        recurse(0);
    } else if (strcmp(step, "descend") == 0) {
        descend(3);
    } else if (strcmp(step, "threads") == 0) {
        on_thread(wait_for_ever, NULL, false);
        on_thread(return_at_once, NULL, true);
    } else if (strcmp(step, "crash-thread") == 0) {
        on_thread(crash, NULL, true);
    } else if (strcmp(step, "exec-thread") == 0) {
        on_thread(run_again, program, true);
    } else if (strcmp(step, "wait") == 0) {
        puts("ready");
        fflush(stdout);
        wait_for_ever(NULL);
    } else if (strcmp(step, "smash-descriptor") == 0) {
        memset(hrt_descriptor, 'x', sizeof(uint64_t));
    } else if (strcmp(step, "listen") == 0) {
        puts("ready");
        fflush(stdout);
        while (getchar() == 'c') {
            hrt_collect(mutator, HRT_MAJOR);
        }
    } else if (strcmp(step, "leave-last") == 0) {
        on_thread(return_at_once, NULL, false);
        on_thread(return_at_once, NULL, false);
        syscall(SYS_exit, 0);
    } else if (strcmp(step, "speak") == 0) {
        puts("spoken");
    } else {
        outer_request(strtoull(step, NULL, 16));
    }
}

int main(int argc, char **argv) {
    static const struct hrt_field fields[] = {HRT_FIELD(struct cell, next, HRT_POINTER)};
    struct heap_error error;
    mutator = hrt_init(NULL, &error);
    cell_type = mutator
                    ? hrt_type_register(
                          &(struct hrt_type_spec){"cell", HRT_STRUCT(struct cell, fields)}, &error)
                    : NULL;
    /* Left registered when main returns, as careless programs do. */
    struct cell *of_main[64] = {0};
    if (!cell_type || !hrt_root_add("list", &list) ||
        !hrt_root_register(&(struct hrt_root_spec){"of_main", of_main, .count = 64})) {
        abort();
    }
    list = new_cell();
    for (int i = 1; i < argc; i++) {
        take_step(argv[i], argv[0]);
    }
}
