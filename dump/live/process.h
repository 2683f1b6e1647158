/* A running process: what /proc says of it, stopping it, and our copy of its memory. */
#ifndef DUMP_LIVE_PROCESS_H
#define DUMP_LIVE_PROCESS_H

#include "internal.h"

#include <signal.h>

typedef VECTOR(char) text_buffer;
typedef VECTOR(pid_t) id_list;

struct mapping {
    struct heap_range range;
    uint64_t offset;
    const char *path; /* as /proc gives it: a file, "[stack]" and the like, or "" */
    bool readable;
    bool writable;
    bool executable;
    bool shared;
    /* The rest is known only with MAPPINGS_DETAILED. */
    bool excluded;    /* MADV_DONTDUMP, or a device's memory */
    bool has_pages;   /* in memory or in swap */
    bool has_changes; /* pages that are the process's own rather than a file's */
};
typedef VECTOR(struct mapping) mapping_list;

/* Where a run of pages is copied from. */
enum page_source {
    PAGES_EXCLUSIVE, /* the process, directly */
    PAGES_SHARED,    /* /proc/PID/mem, since pinning a page would end its copy-on-write sharing */
    PAGES_OF_FILE,   /* the mapped file, since the process never touched them */
    PAGES_ZERO,      /* nowhere: anonymous memory that was never touched */
    PAGES_MISSING,
};

struct page_run {
    struct heap_range range;
    enum page_source source;
    uint8_t *copy;
    int descriptor; /* with `offset`, for PAGES_SHARED and PAGES_OF_FILE */
    uint64_t offset;
};

/* Our memory for a stretch of the target's addresses, laid out as they are. */
struct mirror {
    struct heap_range range;
    uint8_t *bytes;
};

struct register_set {
    size_t size;
    uint64_t words[72];
};

struct thread_state {
    struct register_set general;
    struct register_set floating;
};

struct process {
    pid_t reader;      /* a thread that lives, as the main one may not */
    int memory;        /* /proc/PID/mem; -1 once there is a copy, and for our own process */
    bool is_contained; /* in a PID namespace, where its threads go by other IDs */
    text_buffer auxiliary;
    VECTOR(struct page_run) runs; /* by address */
    VECTOR(struct mirror) mirrors;
    VECTOR(struct thread_state) states; /* of the dump's threads */
};

/* process.c */

/* Accepts NULL. */
void dump_process_release(struct process *process);

/* False if `process` is NULL or is no longer read directly. */
bool dump_process_read(const struct process *process, heap_addr address, void *out, size_t size);

/* Replaces the dump's segments and file mappings. False when out of memory. */
bool dump_process_use_mappings(struct dump *dump, const mapping_list *mappings);

/* Replaces the dump's threads by these, which the calling thread has stopped. */
bool dump_process_read_threads(struct dump *dump, const id_list *ids, struct heap_error *error);

/* proc.c */

/* Reads /proc/ID/NAME. A NUL follows the contents. Fails with errno set. */
bool dump_proc_read(pid_t id, const char *name, text_buffer *text);

/* The first number of a field in /proc/ID/status, or -1. */
long dump_proc_status(pid_t id, const char *field);

/* What the thread's own gettid() gives, which differs if it is in a container. */
pid_t dump_proc_inner_id(pid_t id);

bool dump_proc_has_ended(pid_t id);

/* Fails with errno set. */
bool dump_proc_threads(pid_t pid, id_list *ids);

enum mapping_detail {
    MAPPINGS_BRIEF,
    MAPPINGS_DETAILED, /* makes the kernel walk the page tables */
};

bool dump_proc_mappings(const struct dump *dump, enum mapping_detail detail, mapping_list *mappings,
                        struct heap_error *error);

/* Says why attaching to `pid` failed with errno, and returns false. */
bool dump_fail_attach(pid_t pid, struct heap_error *error);

/* copy.c */

/* Gets memory ready for the copy while the process still runs. */
bool dump_copy_prepare(struct dump *dump, struct heap_error *error);

/* Copies a process that is stopped. From then on the dump reads the copy. */
bool dump_copy(struct dump *dump, struct heap_error *error);

/* plan.c */

/* Replaces the process's runs by those that a copy needs now, with no `copy` assigned yet. */
bool dump_plan_copy(struct dump *dump, struct heap_error *error);

/* freeze.c */

/* To be called at each stop of a traced thread, other than one that stops its whole process. */
void dump_keep_waiting(pid_t thread);

#endif
