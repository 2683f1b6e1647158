/* Starting a program with the settings that make its heap readable at the end. */
#include "core/model.h"

#include <decode/descriptor.h>
#include <dump/child.h>
#include <dump/threads.h>
#include <heap/native.h>

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

struct heap_run {
    struct dump_child *child;
    struct dump_child_event event;
};

struct environment {
    VECTOR(char *) entries;
    size_t own_count; /* of entries at the start, which we made */
};

static void environment_deinit(struct environment *environment) {
    for (size_t i = 0; i < environment->own_count; i++) {
        free(environment->entries.items[i]);
    }
    free(environment->entries.items);
}

/* Adds to the variable's present value. */
static bool extend(struct environment *environment, const char *name, const char *separator,
                   const char *addition) {
    const char *value = getenv(name) ?: "";
    char *entry;
    if (!vector_reserve(&environment->entries, 1) ||
        asprintf(&entry, "%s=%s%s%s", name, value, *value ? separator : "", addition) < 0) {
        return false;
    }
    environment->entries.items[environment->entries.count++] = entry;
    environment->own_count++;
    return true;
}

static bool is_replaced(const struct environment *environment, const char *entry) {
    for (size_t i = 0; i < environment->own_count; i++) {
        const char *own = environment->entries.items[i];
        if (strncmp(entry, own, strcspn(own, "=") + 1) == 0) {
            return true;
        }
    }
    return false;
}

static bool environment_init(struct environment *environment, bool every_collection) {
    const char *traps = every_collection ? "trap_shutdown,trap" : "trap_shutdown";
    /* LeakSanitizer traces the program itself, and fails it if another tracer is there. */
    bool fits = extend(environment, "HRT_OPTIONS", ",", traps) &&
                extend(environment, "LSAN_OPTIONS", ":", "detect_leaks=0");
    /* With `c`, OCaml frees its heap before it exits. */
    const char *ocaml = getenv("OCAMLRUNPARAM") ? "OCAMLRUNPARAM" : "CAMLRUNPARAM";
    if (strchr(getenv(ocaml) ?: "", 'c')) {
        fits = fits && extend(environment, ocaml, ",", "c=0");
    }
    for (char **entry = environ; fits && *entry; entry++) {
        fits = is_replaced(environment, *entry) || vector_push(&environment->entries, *entry);
    }
    return fits && vector_push(&environment->entries, NULL);
}

struct heap_run *heap_run_start(const char *const *argv, bool every_collection,
                                struct heap_error *error) {
    CLEANUP(environment_deinit) struct environment environment = {0};
    AUTO_FREE struct heap_run *run = calloc(1, sizeof *run);
    if (!run || !environment_init(&environment, every_collection)) {
        heap_fail_memory(error);
        return NULL;
    }
    struct dump_traps traps = {DECODE_TRAP_SIGNAL, DECODE_TRAP_BEFORE_COLLECTION,
                               DECODE_TRAP_SHUTDOWN};
    run->child = dump_child_start(argv, environment.entries.items, traps, error);
    return run->child ? TAKE(run) : NULL;
}

pid_t heap_run_pid(const struct heap_run *run) {
    return dump_child_pid(run->child);
}

static enum heap_moment moment_of(const struct dump_child_event *event) {
    if (event->state != DUMP_CHILD_TRAPPED) {
        return event->state == DUMP_CHILD_ENDING ? HEAP_AT_EXIT : HEAP_ENDED;
    }
    if (event->trap == DECODE_TRAP_SHUTDOWN) {
        return HEAP_AT_SHUTDOWN;
    }
    return event->trap == DECODE_TRAP_BEFORE_COLLECTION ? HEAP_BEFORE_COLLECTION
                                                        : HEAP_AFTER_COLLECTION;
}

bool heap_run_advance(struct heap_run *run, enum heap_moment *moment, struct heap_error *error) {
    if (!dump_child_run(run->child, &run->event, error)) {
        return false;
    }
    *moment = moment_of(&run->event);
    return true;
}

int heap_run_status(const struct heap_run *run) {
    return run->event.status;
}

static const struct dump_segment *stack_segment(const struct dump *dump) {
    size_t count;
    return dump_segment_at(dump, dump_threads(dump, &count)[0].registers.sp);
}

static bool has_left_main(const struct dump *dump) {
    enum {
        EXIT_DEPTH_LIMIT = 64
    };
    size_t count;
    struct dump_frame frame = dump_frame_innermost(dump_threads(dump, &count));
    for (int depth = 0; depth < EXIT_DEPTH_LIMIT; depth++) {
        struct dump_symbol symbol;
        if (dump_symbol_at(dump, dump_frame_site(&frame), &symbol) &&
            strcmp(symbol.name, "main") == 0) {
            return false;
        }
        if (dump_unwind(dump, &frame) != DUMP_UNWOUND) {
            return true;
        }
    }
    return false;
}

/* Once main returns, the exit handlers overwrite whatever roots it kept among its variables. */
static void excuse_roots_of_main(struct heap *heap) {
    const struct dump_segment *stack = stack_segment(heap->dump);
    if (!stack || !has_left_main(heap->dump)) {
        return;
    }
    for (size_t i = 0; i < heap->roots.count; i++) {
        struct root *root = &heap->roots.items[i];
        root->is_conservative |= heap_range_contains(stack->range, root->slot);
    }
}

struct heap *heap_run_open(struct heap_run *run, const struct heap_options *options,
                           struct heap_error *error) {
    struct heap *heap = heap_open_dump(dump_child_copy(run->child, error), options, error);
    if (heap && run->event.state == DUMP_CHILD_ENDING && WIFEXITED(run->event.status)) {
        excuse_roots_of_main(heap);
    }
    return heap;
}

bool heap_run_save(struct heap_run *run, const char *path, struct heap_error *error) {
    struct dump *dump = dump_child_copy(run->child, error);
    bool is_saved = dump && dump_save(dump, path, error);
    dump_close(dump);
    return is_saved;
}

void heap_run_close(struct heap_run *run) {
    if (run) {
        dump_child_close(run->child);
        free(run);
    }
}
