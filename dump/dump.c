#include "elf/module.h"
#include "internal.h"
#include "live/process.h"

#include <signal.h>
#include <sys/mman.h>

struct dump *dump_create(enum dump_kind kind, const struct dump_options *options,
                         struct heap_error *error) {
    AUTO_FREE struct dump *dump = calloc(1, sizeof *dump);
    AUTO_FREE struct dump_cache *cache = calloc(1, sizeof *cache);
    if (!dump || !cache) {
        heap_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&cache->lock, NULL);
    dump->cache = TAKE(cache);
    dump->info.kind = kind;
    dump->info.command = "";
    if (options && options->sysroot) {
        dump->sysroot = dump_keep_string(dump, options->sysroot);
    }
    return TAKE(dump);
}

void dump_close(struct dump *dump) {
    if (!dump) {
        return;
    }
    dump_modules_release(dump);
    dump_process_release(dump->process);
    if (dump->mapped_file) {
        munmap(dump->mapped_file, dump->mapped_size);
    }
    if (dump->expanded) {
        munmap(dump->expanded, dump->expanded_size);
    }
    free(dump->segments.items);
    free(dump->saved.items);
    free(dump->file_mappings.items);
    free(dump->notes.items);
    free(dump->threads.items);
    string_pool_deinit(&dump->cache->strings);
    pthread_mutex_destroy(&dump->cache->lock);
    free(dump->cache);
    free(dump);
}

const struct dump_info *dump_info(const struct dump *dump) {
    return &dump->info;
}

bool dump_ran_out_of_memory(const struct dump *dump) {
    return dump->cache->out_of_memory;
}

const char *dump_keep_string(const struct dump *dump, const char *text) {
    const char *kept = string_pool_intern(&dump->cache->strings, text);
    if (!kept) {
        dump_note_no_memory(dump);
    }
    return kept;
}

struct dump_span dump_note(const struct dump *dump, const char *owner, uint32_t type) {
    for (size_t i = 0; i < dump->notes.count; i++) {
        if (dump_elf_note_is(&dump->notes.items[i], owner, type)) {
            return dump->notes.items[i].contents;
        }
    }
    return (struct dump_span){0};
}

void dump_read_auxiliary(struct dump *dump, struct dump_span vector) {
    struct elf_cursor cursor = {.machine = dump->info.machine, .rest = vector};
    while (true) {
        uint64_t type = elf_take_word(&cursor);
        heap_addr value = heap_addr_of(elf_take_word(&cursor));
        switch (type) {
        case AT_NULL:
            return;
        case AT_ENTRY:
            dump->auxiliary.entry = value;
            break;
        case AT_PHDR:
            dump->auxiliary.program_headers = value;
            break;
        case AT_EXECFN:
            dump->auxiliary.executable_name = value;
            break;
        case AT_SYSINFO_EHDR:
            dump->auxiliary.vdso = value;
            break;
        default:
            break;
        }
    }
}

void dump_set_signal_details(struct dump *dump, int code, uint64_t address) {
    struct dump_info *info = &dump->info;
    int signal = info->signal;
    bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
    info->signal_code = code;
    /* A signal that was sent has no address, and neither has a general protection fault. */
    info->has_fault_address = is_fault && code > 0 && code != SI_KERNEL;
    info->fault_address = heap_addr_of(info->has_fault_address ? address : 0);
}
