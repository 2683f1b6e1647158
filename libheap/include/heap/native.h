/* The native side of a target: its threads' stacks, how it crashed, and running it ourselves. */
#ifndef HEAP_NATIVE_H
#define HEAP_NATIVE_H

#include <heap/object.h>

HEAP_API_BEGIN

/* Unknown parts are NULL or 0. */
struct heap_frame {
    heap_addr pc;         /* a return address, unless the thread was interrupted here */
    const char *function; /* as debuggers know it */
    const char *name;     /* as the source has it: Stdlib.List.map for camlStdlib__List.map_334 */
    const char *file;
    uint32_t line;
    bool is_inlined; /* in the next frame, whose pc it shares */
    const char *module;
};

enum heap_holding_kind {
    HEAP_HOLDING_REGION, /* `index` is among heap_regions' */
    HEAP_HOLDING_ROOT,   /* `index` is for heap_root */
};

/* A region that a frame began, or a root that it keeps. */
struct heap_holding {
    size_t frame; /* the thread's frame_count if its frame is unknown */
    enum heap_holding_kind kind;
    size_t index;
};

struct heap_thread {
    pid_t id;
    const struct heap_frame *frames; /* innermost first */
    size_t frame_count;
    bool is_complete;                    /* unwinding reached the thread's start */
    const struct heap_holding *holdings; /* in order of frame */
    size_t holding_count;
};

struct heap_threads {
    const struct heap_thread *items; /* the one that crashed, if any did, is first */
    size_t count;
};

/* The arrays belong to the heap. Fails only for want of memory. */
bool heap_threads(struct heap *heap, struct heap_threads *out, struct heap_error *error);

struct heap_crash {
    int signal; /* 0 if the program did not crash, and then the rest is empty */
    char signal_name[16];
    pid_t thread;
    bool has_address;
    heap_addr address;
    heap_id object;        /* that the address lies in, or HEAP_NO_OBJECT */
    char explanation[400]; /* of the address, or of why there is none; may be "" */
};

/* Fails only for want of memory. */
bool heap_crash(struct heap *heap, struct heap_crash *out, struct heap_error *error);

/*
 * A program started by the caller, whose heap can be opened as it ends. It needs no core file and
 * no permission to attach. Use it from one thread, which has no other children.
 */
struct heap_run;

enum heap_moment {
    HEAP_BEFORE_COLLECTION,
    HEAP_AFTER_COLLECTION,
    HEAP_AT_SHUTDOWN, /* hrt_shutdown is about to destroy the heap */
    HEAP_AT_EXIT,     /* or at a fatal signal; SIGKILL may leave no such moment */
    HEAP_ENDED,       /* there is nothing left to open */
};

/* `every_collection` adds the first two moments, for libhrt. NULL on failure. */
struct heap_run *heap_run_start(const char *const *argv, bool every_collection,
                                struct heap_error *error);
pid_t heap_run_pid(const struct heap_run *run);

/* Lets the program run to its next moment, and keeps it stopped there until the next call. */
bool heap_run_advance(struct heap_run *run, enum heap_moment *moment, struct heap_error *error);

/* As waitpid gives it, from HEAP_AT_EXIT on. */
int heap_run_status(const struct heap_run *run);

/* A copy of the heap at this moment, which outlasts the run. NULL on failure. */
struct heap *heap_run_open(struct heap_run *run, const struct heap_options *options,
                           struct heap_error *error);

/* Saves the program at this moment as heap_save does, even if no heap of it can be opened. */
bool heap_run_save(struct heap_run *run, const char *path, struct heap_error *error);

/* Kills the program if it has not ended. Accepts NULL. */
void heap_run_close(struct heap_run *run);

HEAP_API_END

#endif
