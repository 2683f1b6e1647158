/*
 * Which pages of a process to copy, and from where. The mappings chosen are those of a kernel core.
 * Pages that the process does not have are never asked of it, since that would fault them in.
 */
#include "elf/module.h"
#include "files.h"
#include "process.h"

#include <fcntl.h>

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_GUARD (UINT64_C(1) << 58)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)
#define PAGEMAP_KIND (PAGEMAP_PRESENT | PAGEMAP_SWAPPED | PAGEMAP_GUARD | PAGEMAP_EXCLUSIVE)

/* No heap is one mapping this large, but a sanitizer's shadow is. */
#define SHADOW_BYTES (UINT64_C(1) << 40)

enum {
    PAGEMAP_BATCH = 1024,
    RUN_LIMIT = 4 << 20, /* keeps the two copying threads evenly loaded */
};

struct planner {
    struct dump *dump;
    int pagemap;
    uint64_t page_size;
    struct heap_error *error;
};

static bool add_run(const struct planner *planner, struct page_run run) {
    struct process *process = planner->dump->process;
    if (run.source == PAGES_MISSING) {
        return true;
    }
    struct page_run *last =
        process->runs.count > 0 ? &process->runs.items[process->runs.count - 1] : NULL;
    if (last && last->source == run.source && last->descriptor == run.descriptor &&
        heap_range_end(last->range).raw == run.range.start.raw &&
        last->offset + last->range.size == run.offset &&
        (run.source == PAGES_ZERO || last->range.size < RUN_LIMIT)) {
        last->range.size += run.range.size;
        return true;
    }
    return vector_push(&process->runs, run) || heap_fail_memory(planner->error);
}

static bool is_anonymous(const struct mapping *mapping) {
    return mapping->path[0] != '/' && !mapping->shared;
}

/* What stands for the pages of `mapping` that the process has never touched. */
static struct page_run untouched_pages(const struct dump *dump, const struct mapping *mapping) {
    struct page_run run = {mapping->range, PAGES_ZERO, .offset = mapping->range.start.raw};
    if (is_anonymous(mapping)) {
        return run;
    }
    struct module *module = dump_module_containing(dump, mapping->range.start);
    const struct elf_file *file = module ? dump_module_file(dump, module) : NULL;
    if (mapping->shared || !file || !file->has_code) {
        run.source = PAGES_MISSING;
        return run;
    }
    run.source = PAGES_OF_FILE;
    run.descriptor = file->descriptor;
    run.offset = mapping->offset;
    return run;
}

/* For pages `first` to `end` of the mapping, which are all of the same kind as `entry`. */
static struct page_run run_for_pages(const struct planner *planner,
                                     const struct page_run *untouched, uint64_t first, uint64_t end,
                                     uint64_t entry) {
    struct page_run run = *untouched;
    run.range.start.raw += first * planner->page_size;
    run.range.size = (end - first) * planner->page_size;
    run.offset += first * planner->page_size;
    if (entry & PAGEMAP_GUARD) {
        run.source = PAGES_MISSING;
    } else if (entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) {
        run.source = entry & PAGEMAP_EXCLUSIVE ? PAGES_EXCLUSIVE : PAGES_SHARED;
        run.descriptor = planner->dump->process->memory;
        run.offset = run.range.start.raw;
    }
    return run;
}

static bool plan_pages(const struct planner *planner, const struct mapping *mapping) {
    struct page_run untouched = untouched_pages(planner->dump, mapping);
    if (!mapping->has_pages && untouched.source != PAGES_OF_FILE) {
        return add_run(planner, untouched);
    }
    uint64_t first = mapping->range.start.raw / planner->page_size;
    uint64_t total = mapping->range.size / planner->page_size;
    for (uint64_t done = 0; done < total; done += PAGEMAP_BATCH) {
        uint64_t entries[PAGEMAP_BATCH];
        uint64_t count = dump_min(PAGEMAP_BATCH, total - done);
        /* Some sandboxes have no pagemap. There every page has to be read. */
        bool is_known = dump_read_fully(planner->pagemap, entries, count * sizeof *entries,
                                        (first + done) * sizeof *entries);
        for (uint64_t start = 0, end = 0; start < count; start = end) {
            while (end < count && !(is_known && ((entries[end] ^ entries[start]) & PAGEMAP_KIND))) {
                end++;
            }
            if (!add_run(planner, run_for_pages(planner, &untouched, done + start, done + end,
                                                is_known ? entries[start] : PAGEMAP_PRESENT))) {
                return false;
            }
        }
    }
    return true;
}

static bool plan_mapping(const struct planner *planner, struct mapping mapping) {
    const struct dump *dump = planner->dump;
    if (mapping.range.start.raw == dump->auxiliary.vdso.raw) {
        return add_run(planner, (struct page_run){mapping.range, PAGES_SHARED,
                                                  .descriptor = dump->process->memory,
                                                  .offset = mapping.range.start.raw});
    }
    if (!mapping.readable || mapping.excluded || mapping.range.size >= SHADOW_BYTES) {
        return true;
    }
    const struct module *module = dump_module_containing(dump, mapping.range.start);
    bool is_shared_memory = mapping.shared && strstr(mapping.path, " (deleted)");
    if (is_anonymous(&mapping) || is_shared_memory || mapping.has_changes ||
        (module && mapping.writable)) {
        return plan_pages(planner, &mapping);
    }
    /* A module's first page identifies its file, from which the rest can be had. */
    if (module && module->range.start.raw == mapping.range.start.raw) {
        mapping.range.size = planner->page_size;
        return plan_pages(planner, &mapping);
    }
    return true;
}

bool dump_plan_copy(struct dump *dump, struct heap_error *error) {
    AUTO_FREE mapping_list mappings = {0};
    if (!dump_proc_mappings(dump, MAPPINGS_DETAILED, &mappings, error)) {
        return false;
    }
    if (!dump_process_use_mappings(dump, &mappings)) {
        return heap_fail_memory(error);
    }
    char path[PATH_MAX];
    dump_format_path(path, "/proc/%d/pagemap", dump->process->reader);
    AUTO_CLOSE int pagemap = open(path, O_RDONLY | O_CLOEXEC);
    struct planner planner = {dump, pagemap, (uint64_t)getpagesize(), error};
    dump->process->runs.count = 0;
    for (size_t i = 0; i < mappings.count; i++) {
        if (!plan_mapping(&planner, mappings.items[i])) {
            return false;
        }
    }
    return !dump_ran_out_of_memory(dump) || heap_fail_memory(error);
}
