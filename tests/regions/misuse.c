/* misuse SCENARIO OPTIONS SNAPSHOT: gets its regions into some state, and takes a snapshot. */
#include "cells.h"

#include "support/random.h"

#include <pthread.h>
#include <unistd.h>

static struct cell *global;

static hrt_region begin(const char *name) {
    return hrt_region_begin_at(mutator, hrt_site_at(name, "scenario.c", 7));
}

/* Out of line and over, so that no native frame or register is left holding a dead local. */
static __attribute__((noinline)) void litter(size_t count, size_t holding_the_heap) {
    for (size_t i = 0; i < count; i++) {
        new_cell(HRT_LOCAL, i < holding_the_heap ? new_cell(HRT_HEAP, global, 0) : NULL, 0);
    }
}

static void sound(void) {
    begin("outer");
    hrt_push(mutator, new_local_list(3));
    hrt_region ended = begin("ended");
    litter(500, 1);
    hrt_region_end(mutator, ended);
    hrt_push(mutator, new_local_list(1));
    begin("empty");
    begin("inner");
    litter(1000, 5);
    hrt_push(mutator, new_local_list(200));
}

static void outlived(void) {
    hrt_region region = begin("short_lived");
    global = new_local_list(3);
    hrt_region_end_at(mutator, region, hrt_site_at("its_end", "scenario.c", 9));
}

static void outlived_and_reused(void) {
    outlived();
    for (int i = 0; i < 100; i++) {
        hrt_region region = begin("later");
        litter(10, 0);
        hrt_region_end(mutator, region);
    }
    begin("current");
    litter(10, 0);
}

static void into_the_heap(void) {
    begin("request");
    HRT_SET(mutator, global, other, new_local_list(1));
}

static void into_an_older_region(void) {
    begin("older");
    struct cell *holder = new_local_list(1);
    begin("younger");
    HRT_SET(mutator, holder, other, new_local_list(1));
}

static void out_of_order(void) {
    hrt_region outer = begin("outer");
    begin("inner");
    hrt_region_end(mutator, outer);
}

static void twice(void) {
    hrt_region region = begin("once");
    hrt_region_end(mutator, region);
    hrt_region_end(mutator, region);
}

static pthread_barrier_t done;
static hrt_region foreign_region;
static struct cell *foreign_local;

static void *intrude(void *unused) {
    struct heap_error error;
    struct hrt_mutator *self = hrt_attach(&error);
    hrt_region_begin_at(self, hrt_site_at("intruder", "scenario.c", 8));
    HRT_MAKE_IN(self, HRT_LOCAL, cell_type, struct cell, .other = foreign_local);
    hrt_region_end(self, foreign_region);
    hrt_step_aside(self);
    pthread_barrier_wait(&done);
    pause();
    return unused;
}

static void two_threads(void) {
    pthread_t thread;
    pthread_barrier_init(&done, NULL, 2);
    pthread_create(&thread, NULL, intrude, NULL);
    pthread_barrier_wait(&done);
}

static void ended_elsewhere(void) {
    foreign_region = begin("owner");
    two_threads();
}

static void held_elsewhere(void) {
    begin("owner");
    foreign_local = new_local_list(1);
    two_threads();
}

static void growing(void) {
    begin("event_loop");
    litter(50000, 0);
}

static void large_but_in_use(void) {
    begin("builder");
    hrt_push(mutator, new_local_list(50000));
}

static void piling_up(void) {
    for (int i = 0; i < 20000; i++) {
        begin("early_return");
        litter(1, 0);
    }
}

static void damaged(void) {
    sound();
    mutator->locals.regions[1].mark = 8;
}

/* Begins, fills and ends regions of every size for ever, across arenas and collections. */
static void busy(void) {
    uint64_t seed = 1;
    puts("ready");
    fflush(stdout);
    for (;;) {
        hrt_unwind_point point = hrt_unwind_point_save(mutator);
        for (uint64_t depth = random_below(&seed, 100); depth > 0; depth--) {
            begin("level");
            size_t length = random_below(&seed, (uint64_t)1 << random_below(&seed, 15));
            hrt_text_new_in(mutator, HRT_LOCAL, text_type, NULL, length);
            hrt_push(mutator, new_cell(HRT_LOCAL, new_cell(HRT_HEAP, NULL, 0), 0));
            HRT_REGION(mutator, scratch);
            global = hrt_copy_to_heap(mutator, new_local_list(3));
        }
        hrt_unwind(mutator, point);
    }
}

int main(int argc, char **argv) {
    /* clang-format off */
#define SCENARIO(function) {#function, function}
    /* clang-format on */
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(sound),
        SCENARIO(outlived),
        SCENARIO(outlived_and_reused),
        SCENARIO(into_the_heap),
        SCENARIO(into_an_older_region),
        SCENARIO(out_of_order),
        SCENARIO(twice),
        SCENARIO(ended_elsewhere),
        SCENARIO(held_elsewhere),
        SCENARIO(growing),
        SCENARIO(large_but_in_use),
        SCENARIO(piling_up),
        SCENARIO(damaged),
        SCENARIO(busy),
    };
    for (size_t i = 0; argc == 4 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            char options[2 * HRT_MAX_SNAPSHOT_PATH];
            struct heap_error error;
            snprintf(options, sizeof options, "%s, snapshot_path=%s", argv[2], argv[3]);
            start_heap(options);
            hrt_root_add("global", &global);
            global = new_cell(HRT_HEAP, NULL, 0);
            scenarios[i].run();
            _exit(hrt_snapshot(argv[3], &error) ? 0 : 1);
        }
    }
    return 2;
}
