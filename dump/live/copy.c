/*
 * Copying a process into mirrors of its address space. Most of the cost of a copy is faulting in
 * its destination, so that is done first, while the process still runs.
 */
#include "files.h"
#include "process.h"

#include <support/headroom.h>
#include <support/parallel.h>

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/uio.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    HUGE_PAGE = 2 << 20,
    MIRROR_MARGIN = 32 << 20, /* room to grow between the preparation and the copy */
};

static uint8_t *place_in_mirror(struct process *process, struct heap_range range) {
    /* From the newest, since a mirror is added when the older ones do not fit. */
    for (size_t i = process->mirrors.count; i-- > 0;) {
        const struct mirror *mirror = &process->mirrors.items[i];
        if (heap_range_contains(mirror->range, range.start) &&
            heap_range_end(range).raw <= heap_range_end(mirror->range).raw) {
            return mirror->bytes + (range.start.raw - mirror->range.start.raw);
        }
    }
    uint64_t start = range.start.raw - dump_min(range.start.raw, MIRROR_MARGIN);
    uint64_t size = heap_range_end(range).raw - start + MIRROR_MARGIN;
    if (!vector_reserve(&process->mirrors, 1)) {
        return NULL;
    }
    uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        return NULL;
    }
    process->mirrors.items[process->mirrors.count++] = (struct mirror){{{start}, size}, bytes};
    return bytes + (range.start.raw - start);
}

/* Runs that lie close together share a mirror, so that neighbours stay neighbours. */
static bool place_runs(struct process *process) {
    struct page_run *runs = process->runs.items;
    for (size_t first = 0, end; first < process->runs.count; first = end) {
        heap_addr reach = heap_range_end(runs[first].range);
        for (end = first + 1;
             end < process->runs.count && runs[end].range.start.raw - reach.raw < MIRROR_MARGIN;
             end++) {
            reach = heap_range_end(runs[end].range);
        }
        heap_addr start = runs[first].range.start;
        uint8_t *bytes =
            place_in_mirror(process, (struct heap_range){start, reach.raw - start.raw});
        if (!bytes) {
            return false;
        }
        for (size_t i = first; i < end; i++) {
            runs[i].copy = bytes + (runs[i].range.start.raw - start.raw);
        }
    }
    return true;
}

struct shared_work {
    struct process *process;
    void (*handle)(struct shared_work *work, struct page_run *run);
    size_t next;  /* atomic */
    bool is_gone; /* atomic */
};

static void take_runs(void *argument) {
    struct shared_work *work = argument;
    for (size_t index; (index = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED)) <
                       work->process->runs.count;) {
        struct page_run *run = &work->process->runs.items[index];
        if (run->source != PAGES_ZERO) {
            work->handle(work, run);
        }
    }
}

static void fault_in(struct shared_work *work, struct page_run *run) {
    (void)work;
    if (madvise(run->copy, run->range.size, MADV_POPULATE_WRITE) != 0) {
        for (uint64_t offset = 0; offset < run->range.size; offset += DUMP_PAGE) {
            run->copy[offset] = 0;
        }
    }
}

static void copy_run(struct shared_work *work, struct page_run *run) {
    struct iovec ours = {run->copy, run->range.size};
    struct iovec theirs = {(void *)(uintptr_t)run->range.start.raw, run->range.size};
    if (run->source == PAGES_EXCLUSIVE &&
        process_vm_readv(work->process->reader, &ours, 1, &theirs, 1, 0) == (ssize_t)ours.iov_len) {
        return;
    }
    if (dump_read_fully(run->descriptor, run->copy, run->range.size, run->offset)) {
        return;
    }
    /* A file may end within its last page; a process's memory ends only with the process. */
    if (errno != ENODATA) {
        run->source = PAGES_MISSING;
    } else if (run->source != PAGES_OF_FILE) {
        __atomic_store_n(&work->is_gone, true, __ATOMIC_RELAXED);
    }
}

static bool plan_and_place(struct dump *dump, struct heap_error *error) {
    return dump_plan_copy(dump, error) && (place_runs(dump->process) || heap_fail_memory(error));
}

/* If memory ran out, the kernel might kill the target, or the whole container. */
static bool fits_in_memory(const struct dump *dump, struct heap_error *error) {
    uint64_t needed = 0;
    for (size_t i = 0; i < dump->process->runs.count; i++) {
        const struct page_run *run = &dump->process->runs.items[i];
        needed += run->source == PAGES_ZERO ? 0 : run->range.size;
    }
    uint64_t available = headroom_of_process();
    return needed <= available ||
           heap_fail(error, HEAP_ERROR_MEMORY,
                     "a copy of process %d needs %" PRIu64 " MiB, and %" PRIu64 " MiB are free; "
                     "use gcore or a snapshot, which go straight to disk",
                     dump->info.pid, needed >> 20, available >> 20);
}

bool dump_copy_prepare(struct dump *dump, struct heap_error *error) {
    if (!dump_plan_copy(dump, error) || !fits_in_memory(dump, error) ||
        !(place_runs(dump->process) || heap_fail_memory(error))) {
        return false;
    }
    struct process *process = dump->process;
    for (size_t i = 0; i < process->runs.count; i++) {
        const struct page_run *run = &process->runs.items[i];
        if (run->source != PAGES_ZERO && run->range.size >= HUGE_PAGE) {
            madvise(run->copy, run->range.size, MADV_HUGEPAGE);
        }
    }
    struct shared_work work = {.process = process, .handle = fault_in};
    parallel_pair(take_runs, &work, &work);
    return true;
}

static bool is_same_program(const struct process *process, struct heap_error *error) {
    AUTO_FREE text_buffer now = {0};
    if (!dump_proc_read(process->reader, "auxv", &now)) {
        return dump_fail_attach(process->reader, error);
    }
    return (now.count == process->auxiliary.count &&
            memcmp(now.items, process->auxiliary.items, now.count) == 0) ||
           heap_fail(error, HEAP_ERROR_SYSTEM, "process %d ended or started another program",
                     process->reader);
}

bool dump_copy(struct dump *dump, struct heap_error *error) {
    struct process *process = dump->process;
    if (!is_same_program(process, error) || !plan_and_place(dump, error)) {
        return false;
    }
    struct shared_work work = {.process = process, .handle = copy_run};
    parallel_pair(take_runs, &work, &work);
    if (work.is_gone || process->runs.count == 0) {
        return heap_fail(error, HEAP_ERROR_SYSTEM, "process %d was killed while it was being read",
                         dump->info.pid);
    }
    if (!vector_reserve(&dump->saved, process->runs.count)) {
        return heap_fail_memory(error);
    }
    for (size_t i = 0; i < process->runs.count; i++) {
        const struct page_run *run = &process->runs.items[i];
        if (run->source != PAGES_MISSING) {
            dump->saved.items[dump->saved.count++] = (struct saved_range){run->range, run->copy};
        }
    }
    dump_order_saved_ranges(dump);
    close(process->memory);
    process->memory = -1;
    return true;
}
