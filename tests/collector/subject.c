/* subject SCENARIO [PATH]: a program for tests to take snapshots and cores of. */
#include "model.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LIST_LENGTH = 1000,
    MAX_LINKS = 4 << 20,
};

struct link {
    hrt_header header;
    struct link *next;
    intptr_t number;
};

static struct hrt_mutator *mutator;
static const struct hrt_type *link_type;
static struct link *list;
static struct heap_error error;
static volatile int answer = 1;

static void insist(bool condition) {
    if (!condition) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static bool extend_list(void) {
    struct link *link = HRT_MAKE(mutator, link_type, struct link, .next = list); /* the site */
    list = link ? link : list;
    return link;
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static __attribute__((noreturn)) void *run_models(void *seed) {
    struct hrt_mutator *self = hrt_attach(&error);
    insist(self);
    for (uint64_t life = 0;; life++) {
        struct model *model = model_create(self, (uintptr_t)seed << 32 | life);
        for (int step = 0; step < 20000; step++) {
            model_step(model);
        }
        hrt_collect(self, life % 2 ? HRT_COMPACT : HRT_MINOR);
        model_destroy(model);
    }
}

/* Builds lists with the cursor in a register, and in regions, while two threads run models. */
static void stay_busy(void) {
    model_register_types();
    for (uintptr_t seed = 1; seed <= 2; seed++) {
        pthread_t thread;
        insist(pthread_create(&thread, NULL, run_models, (void *)seed) == 0);
    }
    say_ready();
    for (;;) {
        HRT_REGION(mutator, region);
        hrt_push(mutator, HRT_MAKE_IN(mutator, HRT_LOCAL, link_type, struct link, .next = list));
        hrt_handle fresh = hrt_push(mutator, NULL);
        hrt_cursor cursor = hrt_cursor_load(mutator);
        for (int count = 0; count < LIST_LENGTH; count++) {
            hrt_set(fresh,
                    HRT_MAKE_AT(mutator, &cursor, link_type, struct link, .next = hrt_get(fresh)));
        }
        hrt_cursor_save(mutator, cursor);
        HRT_SET(mutator, list, next, (struct link *)hrt_get(fresh));
        hrt_shadow_unwind(mutator, fresh - 1);
        for (int wait = 0; wait < 100 * LIST_LENGTH; wait++) {
            hrt_safepoint(mutator);
        }
    }
}

static __attribute__((noreturn)) void *poll_for_ever(void *attached) {
    struct hrt_mutator *self = hrt_attach(&error);
    pthread_barrier_wait(attached);
    for (;;) {
        hrt_safepoint(self);
        usleep(100);
    }
}

static void take_snapshot(const char *path) {
    static const char reversed[] = "spmud morf terces";
    char *secret = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(secret, 4096, MADV_DONTDUMP);
    for (size_t index = 0; index < strlen(reversed); index++) {
        ((volatile char *)secret)[index] = reversed[strlen(reversed) - 1 - index];
    }
    static pthread_barrier_t attached;
    pthread_barrier_init(&attached, NULL, 2);
    pthread_t thread;
    insist(pthread_create(&thread, NULL, poll_for_ever, &attached) == 0);
    pthread_barrier_wait(&attached);
    insist(hrt_snapshot(path, &error));
    puts("written");
}

/* A limit on the size of files fails a write just as a full disk does. */
static void fill_the_disk(const char *path) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){65536, 65536});
    insist(!hrt_snapshot(path, &error));
    hrt_collect(mutator, HRT_MAJOR);
    hrt_collect(mutator, HRT_MAJOR);
    while (hrt_get_statistics().failed_snapshots < 2) {
        usleep(1000);
    }
    puts(error.message);
}

/* Memory that the kernel lists as readable, and is not: a guard page, and an empty file's pages. */
static void map_unreadable_pages(const char *path) {
    enum {
        GUARD_INSTALL = 102 /* since Linux 6.13; glibc guards the stacks of threads with it */
    };
    size_t page = (size_t)getpagesize();
    int file = memfd_create("empty", 0);
    int mode = PROT_READ | PROT_WRITE;
    char *guarded = mmap(NULL, 3 * page, mode, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    insist(guarded != MAP_FAILED && mmap(NULL, page, mode, MAP_PRIVATE, file, 0) != MAP_FAILED);
    madvise(guarded + page, page, GUARD_INSTALL);
    struct link **beyond = (struct link **)(guarded + 2 * page);
    *beyond = list;
    insist(hrt_root_add("beyond", beyond) && hrt_root_remove(&list) && hrt_snapshot(path, &error));
}

/* Kills a writer that has its file open, and has too much to write to be near the end. */
static void kill_the_writer(const char *path) {
    enum {
        BALLAST_BYTES = 64 << 20
    };
    char *volatile ballast = malloc(BALLAST_BYTES);
    memset(ballast, 1, BALLAST_BYTES);
    struct hrt_snapshot_writer writer;
    do {
        unlink(path);
        insist(hrt_snapshot_start(path, &writer, &error));
        usleep(2000);
        kill(writer.process, SIGKILL);
    } while (hrt_snapshot_finish(writer, &error) || access(path, F_OK) == 0);
    free(ballast);
    puts(error.message);
}

static int recurse(int depth) {
    volatile int frame[64] = {depth};
    return depth < 0 ? 0 : recurse(depth + answer) + frame[0];
}

static void use_after_free(void) {
    const struct link *stale = list;
    list = NULL;
    hrt_collect(mutator, HRT_MAJOR);
    extend_list();
    printf("%#lx\n", (unsigned long)stale->number);
}

static void act(const char *scenario, const char *path) {
    if (strcmp(scenario, "snapshot") == 0) {
        take_snapshot(path);
    } else if (strcmp(scenario, "full-disk") == 0) {
        fill_the_disk(path);
    } else if (strcmp(scenario, "unreadable") == 0) {
        map_unreadable_pages(path);
    } else if (strcmp(scenario, "kill-writer") == 0) {
        kill_the_writer(path);
    } else if (strcmp(scenario, "busy") == 0) {
        stay_busy();
    } else if (strcmp(scenario, "idle") == 0) {
        say_ready();
        getchar();
    } else if (strcmp(scenario, "exhaust") == 0) {
        for (int count = 0; count < MAX_LINKS && extend_list(); count++) {
        }
        extend_list();
    } else if (strcmp(scenario, "corrupt") == 0) {
        memset(list->next, 0x41, sizeof(hrt_header));
        hrt_collect(mutator, HRT_MAJOR);
    } else if (strcmp(scenario, "recurse") == 0) {
        answer = recurse(0);
    } else if (strcmp(scenario, "abort") == 0) {
        abort();
    } else if (strcmp(scenario, "own-memory") == 0) {
        for (struct link *link = list; link; link = link->next) {
            link->number = (intptr_t)malloc(1);
        }
    } else if (strcmp(scenario, "use-after-free") == 0) {
        use_after_free();
    }
}

int main(int argc, char **argv) {
    static const struct hrt_field fields[] = {HRT_FIELD(struct link, next, HRT_POINTER),
                                              HRT_FIELD(struct link, number, HRT_RAW)};
    struct hrt_type_spec spec = {.name = "link", HRT_STRUCT(struct link, fields)};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    mutator = hrt_init(&(struct hrt_options){.attach = true, .no_huge_pages = true}, &error);
    link_type = mutator ? hrt_type_register(&spec, &error) : NULL;
    insist(argc >= 2 && link_type && hrt_root_add("list", &list));
    for (int count = 0; count < LIST_LENGTH; count++) {
        insist(extend_list());
    }
    answer = 42;
    act(argv[1], argv[2]);
    return 0;
}
