/* Opening a process, ours or another, without stopping it. */
#include "process.h"

#include "elf/module.h"
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

void dump_process_release(struct process *process) {
    if (!process) {
        return;
    }
    for (size_t i = 0; i < process->mirrors.count; i++) {
        munmap(process->mirrors.items[i].bytes, process->mirrors.items[i].range.size);
    }
    cleanup_close(&process->memory);
    free(process->auxiliary.items);
    free(process->runs.items);
    free(process->mirrors.items);
    free(process->states.items);
    free(process);
}

bool dump_process_read(const struct process *process, heap_addr address, void *out, size_t size) {
    return process && process->memory >= 0 &&
           dump_read_fully(process->memory, out, size, address.raw);
}

bool dump_process_use_mappings(struct dump *dump, const mapping_list *mappings) {
    dump->segments.count = 0;
    dump->file_mappings.count = 0;
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        struct dump_segment segment = {
            .range = mapping->range,
            .writable = mapping->writable,
            .executable = mapping->executable,
            .path = mapping->path[0] == '/' ? mapping->path : NULL,
        };
        struct file_mapping file = {mapping->range, mapping->offset, mapping->path};
        if (!vector_push(&dump->segments, segment) ||
            (segment.path && !mapping->shared && !vector_push(&dump->file_mappings, file))) {
            return false;
        }
    }
    return true;
}

static bool read_register_set(pid_t id, uintptr_t type, struct register_set *set) {
    struct iovec buffer = {set->words, sizeof set->words};
    bool done = ptrace(PTRACE_GETREGSET, id, type, &buffer) == 0;
    set->size = done ? buffer.iov_len : 0;
    return done;
}

bool dump_process_read_threads(struct dump *dump, const id_list *ids, struct heap_error *error) {
    struct process *process = dump->process;
    dump->threads.count = 0;
    process->states.count = 0;
    for (size_t i = 0; i < ids->count; i++) {
        struct thread_state state = {0};
        if (!read_register_set(ids->items[i], NT_PRSTATUS, &state.general)) {
            continue; /* it was killed */
        }
        read_register_set(ids->items[i], NT_FPREGSET, &state.floating);
        struct dump_span general = {(const uint8_t *)state.general.words, state.general.size};
        /* As in a kernel core, and as the runtime in the process knows it. */
        pid_t id = process->is_contained ? dump_proc_inner_id(ids->items[i]) : ids->items[i];
        if (dump->threads.count == 0) {
            process->reader = ids->items[i];
        }
        if (!vector_push(&process->states, state) || !dump_add_thread(dump, id, general)) {
            return heap_fail_memory(error);
        }
        struct register_set tls;
        if (dump->info.elf_machine == EM_AARCH64 &&
            read_register_set(ids->items[i], NT_ARM_TLS, &tls)) {
            dump->threads.items[dump->threads.count - 1].thread_pointer.raw = tls.words[0];
        }
    }
    return dump->threads.count > 0 ||
           heap_fail(error, HEAP_ERROR_SYSTEM, "process %d has ended", dump->info.pid);
}

static bool choose_reader(struct dump *dump, struct heap_error *error) {
    AUTO_FREE id_list ids = {0};
    if (!dump_proc_threads(dump->info.pid, &ids)) {
        return dump_fail_attach(dump->info.pid, error);
    }
    for (size_t i = 0; i < ids.count; i++) {
        if (!dump_proc_has_ended(ids.items[i])) {
            dump->process->reader = ids.items[i];
            dump->process->is_contained = dump_proc_inner_id(ids.items[i]) != ids.items[i];
            return true;
        }
    }
    return heap_fail(error, HEAP_ERROR_SYSTEM, "process %d has ended (it is a zombie)",
                     dump->info.pid);
}

static bool read_machine(struct dump *dump, struct heap_error *error) {
    char path[PATH_MAX];
    dump_format_path(path, "/proc/%d/exe", dump->process->reader);
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT && !dump_proc_has_ended(dump->process->reader)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "process %d is a kernel thread",
                         dump->info.pid);
    }
    uint8_t header[sizeof(Elf64_Ehdr)];
    struct elf_image image;
    if (descriptor < 0 || !dump_read_fully(descriptor, header, sizeof header, 0)) {
        return dump_fail_attach(dump->info.pid, error);
    }
    if (!dump_elf_parse((struct dump_span){header, sizeof header}, &image)) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED, "process %d is not an ELF program",
                         dump->info.pid);
    }
    dump->info.machine = image.machine;
    dump->info.elf_machine = image.elf_machine;
    return true;
}

static bool read_identity(struct dump *dump, struct heap_error *error) {
    struct process *process = dump->process;
    AUTO_FREE text_buffer command = {0};
    if (!dump_proc_read(process->reader, "auxv", &process->auxiliary) ||
        !dump_proc_read(process->reader, "cmdline", &command)) {
        return dump_fail_attach(dump->info.pid, error);
    }
    dump_read_auxiliary(dump, (struct dump_span){(const uint8_t *)process->auxiliary.items,
                                                 process->auxiliary.count});
    for (size_t i = 0; i + 1 < command.count; i++) {
        if (command.items[i] == '\0') {
            command.items[i] = ' ';
        }
    }
    dump->info.command = dump_keep_string(dump, command.items);
    return dump->info.command || heap_fail_memory(error);
}

static bool open_memory(struct dump *dump, struct heap_error *error) {
    char path[PATH_MAX];
    dump_format_path(path, "/proc/%d/mem", dump->process->reader);
    dump->process->memory = open(path, O_RDONLY | O_CLOEXEC);
    return dump->process->memory >= 0 || dump_fail_attach(dump->info.pid, error);
}

/* Other files may end before their mappings do, and reading there is a bus error. */
static bool is_safe_to_read(const struct mapping *mapping) {
    bool is_file = mapping->path[0] == '/';
    bool is_header = mapping->offset == 0 && mapping->has_pages;
    return mapping->readable && !mapping->excluded &&
           (!is_file || (!mapping->shared && (mapping->has_changes || is_header)));
}

static bool add_own_memory(struct dump *dump, const mapping_list *mappings) {
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        struct saved_range part = {mapping->range,
                                   (const uint8_t *)(uintptr_t)mapping->range.start.raw};
        if (is_safe_to_read(mapping) && !vector_push(&dump->saved, part)) {
            return false;
        }
    }
    dump_order_saved_ranges(dump);
    return true;
}

static bool read_process(struct dump *dump, const struct dump_options *options,
                         struct heap_error *error) {
    bool is_self = dump->info.kind == DUMP_SELF;
    dump->process = calloc(1, sizeof *dump->process);
    if (!dump->process) {
        return heap_fail_memory(error);
    }
    dump->process->memory = -1;
    AUTO_FREE mapping_list mappings = {0};
    if (!choose_reader(dump, error) || !read_machine(dump, error) ||
        !(is_self || open_memory(dump, error)) || !read_identity(dump, error) ||
        !dump_proc_mappings(dump, is_self ? MAPPINGS_DETAILED : MAPPINGS_BRIEF, &mappings, error)) {
        return false;
    }
    if (!dump_process_use_mappings(dump, &mappings) ||
        (is_self && !add_own_memory(dump, &mappings))) {
        return heap_fail_memory(error);
    }
    return dump_modules_find(dump, options, error);
}

static struct dump *open_process(enum dump_kind kind, pid_t pid, const struct dump_options *options,
                                 struct heap_error *error) {
    struct dump *dump = dump_create(kind, options, error);
    if (!dump) {
        return NULL;
    }
    dump->info.pid = pid;
    if (!read_process(dump, options, error)) {
        dump_close(dump);
        return NULL;
    }
    return dump;
}

struct dump *dump_open_process(pid_t pid, const struct dump_options *options,
                               struct heap_error *error) {
    /* top and ps show the IDs of threads too. */
    long leader = dump_proc_status(pid, "Tgid");
    if (leader == getpid()) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "process %d is the inspector itself", pid);
        return NULL;
    }
    return open_process(DUMP_PROCESS, leader > 0 ? (pid_t)leader : pid, options, error);
}

struct dump *dump_open_self(struct heap_error *error) {
    return open_process(DUMP_SELF, getpid(), NULL, error);
}
