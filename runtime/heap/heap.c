#include "heap/heap.h"

#include "heap/finalizers.h"
#include "heap/large.h"
#include "heap/machine.h"
#include "heap/memory.h"
#include "heap/poison.h"
#include "heap/policy.h"
#include "heap/roots.h"
#include "heap/threads.h"
#include "heap/types.h"
#include "snapshot/triggers.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum {
    MIN_HEAP_BYTES = 8 * DECODE_BLOCK_BYTES,
    DEFAULT_SHADOW_STACK_BYTES = 8 * HRT_MIB,
    DEFAULT_LOCAL_LIMIT = (sizeof(void *) == 8 ? 1024 : 256) * HRT_MIB,
    DEFAULT_MAX_HEAP_32_BITS = 384 * HRT_MIB,
};

struct hrt_heap hrt_heap;

/* In the data proper, which is where an inspector looks when there are no symbols. */
struct decode_descriptor hrt_descriptor __attribute__((section(".data")));

static hrt_out_of_memory_hook *out_of_memory_hook;
static void *out_of_memory_data;

static bool check_options(const struct hrt_options *options, struct heap_error *error) {
    if (options->heap_size != 0 && options->max_heap != 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "heap_size and max_heap exclude each other");
    }
    size_t size = options->heap_size + options->max_heap;
    if (size != 0 && size < MIN_HEAP_BYTES) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "a heap needs at least %d KiB, not %zu bytes",
                         MIN_HEAP_BYTES / HRT_KIB, size);
    }
    if (options->alignment > 1U << DECODE_MAX_TAG_BITS ||
        (options->alignment & (options->alignment - 1)) != 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "alignment must be a power of two up to 64");
    }
    if (options->shadow_stack > SIZE_MAX / 2 || options->stress > UINT32_MAX) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "shadow_stack or stress is too large");
    }
    return true;
}

static bool take_options(const struct hrt_options *given, struct heap_error *error) {
    struct hrt_options options = given ? *given : (struct hrt_options){0};
    const char *text = options.ignore_environment ? NULL : secure_getenv("HRT_OPTIONS");
    struct heap_error cause;
    if (text && !hrt_options_parse(&options, text, &cause)) {
        return heap_fail(error, cause.code, "HRT_OPTIONS: %s", cause.message);
    }
    options.shadow_stack = options.shadow_stack ? options.shadow_stack : DEFAULT_SHADOW_STACK_BYTES;
    options.local_limit = options.local_limit ? options.local_limit : DEFAULT_LOCAL_LIMIT;
    hrt_heap = (struct hrt_heap){
        .options = options,
        .instrumented = options.sites || options.poison || options.stress || options.check_regions,
    };
    return check_options(&options, error);
}

/* A quarter is left for the side tables and the rest of the program. */
static size_t default_max_heap(void) {
    uint64_t bytes = hrt_machine_memory() / 4 * 3;
    return sizeof(void *) == 4 && bytes > DEFAULT_MAX_HEAP_32_BITS ? DEFAULT_MAX_HEAP_32_BITS
                                                                   : (size_t)bytes;
}

/* With no size given, the heap settles for as much address space as it can get. */
static bool reserve(struct heap_error *error) {
    size_t given = hrt_heap.options.heap_size + hrt_heap.options.max_heap;
    hrt_heap.max_bytes = given ? given : default_max_heap();
    while (!hrt_spaces_reserve(hrt_heap.max_bytes)) {
        if (given || hrt_heap.max_bytes < HRT_COMMIT_BYTES) {
            return heap_fail(error, HEAP_ERROR_MEMORY,
                             "cannot reserve address space for a heap of %zu KiB",
                             hrt_heap.max_bytes / HRT_KIB);
        }
        hrt_heap.max_bytes /= 2;
    }
    return true;
}

static void publish_descriptor(void) {
    const struct hrt_options *options = &hrt_heap.options;
    hrt_descriptor.self = (uintptr_t)&hrt_descriptor;
    hrt_descriptor.version = DECODE_DESCRIPTOR_VERSION;
    hrt_descriptor.size = sizeof hrt_descriptor;
    hrt_descriptor.word_size = decode_host_machine().word_size;
    hrt_descriptor.big_endian = decode_host_machine().big_endian;
    hrt_descriptor.codec = HRT_CODEC;
    hrt_descriptor.options = (options->no_generations ? 0U : DECODE_OPTION_GENERATIONAL) |
                             (options->poison ? DECODE_OPTION_POISON : 0U) |
                             (options->sites ? DECODE_OPTION_SITES : 0U) |
                             (options->stress ? DECODE_OPTION_STRESS : 0U);
    memcpy(hrt_descriptor.runtime_version, HRT_VERSION, sizeof HRT_VERSION);
    hrt_order_stores();
    hrt_descriptor.magic = DECODE_DESCRIPTOR_MAGIC;
}

static void destroy(void) {
    hrt_descriptor.magic = 0;
    hrt_order_stores();
    hrt_triggers_remove();
    hrt_finalizers_free();
    hrt_threads_free();
    hrt_roots_free();
    hrt_pins_free();
    hrt_sites_free();
    hrt_large_free();
    hrt_types_free();
    hrt_unpoison(hrt_block_start(0), hrt_block_count() * DECODE_BLOCK_BYTES);
    hrt_unpoison(hrt_cell_pointer(hrt_descriptor.spaces.large_base),
                 hrt_descriptor.spaces.large_extent.word);
    hrt_spaces_free();
    hrt_set_event_hook(NULL, NULL);
    hrt_set_out_of_memory_hook(NULL, NULL);
    hrt_descriptor = (struct decode_descriptor){0};
    hrt_heap = (struct hrt_heap){0};
}

static struct hrt_mutator *create(const struct hrt_options *options, struct heap_error *error) {
    if (!take_options(options, error) || !(hrt_threads_init() || heap_fail_memory(error))) {
        return NULL;
    }
    struct hrt_mutator *mutator = NULL;
    if (reserve(error) && (hrt_types_init() || heap_fail_memory(error)) &&
        hrt_triggers_install(error)) {
        hrt_blocks_init();
        hrt_policy_init();
        publish_descriptor();
        mutator = hrt_attach(error);
    }
    if (!mutator) {
        destroy();
    } else if (hrt_heap.options.attach) {
        /* This fails where there is no Yama, and then nothing forbids attaching. */
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    }
    return mutator;
}

struct hrt_mutator *hrt_init(const struct hrt_options *options, struct heap_error *error) {
    struct hrt_mutator *mutator = NULL;
    hrt_lock();
    if (hrt_descriptor.magic != 0) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "this process already has a heap");
    } else {
        mutator = create(options, error);
    }
    hrt_unlock();
    return mutator;
}

void hrt_trap(enum decode_trap reason) {
    sigset_t trap;
    sigset_t before;
    sigemptyset(&trap);
    sigaddset(&trap, DECODE_TRAP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &trap, &before);
    pthread_sigqueue(pthread_self(), DECODE_TRAP_SIGNAL, (union sigval){.sival_int = (int)reason});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void hrt_shutdown(struct hrt_mutator *mutator) {
    if (hrt_heap.options.trap_shutdown) {
        hrt_step_aside(mutator);
        hrt_trap(DECODE_TRAP_SHUTDOWN);
    }
    hrt_triggers_at_exit();
    hrt_detach(mutator);
    hrt_lock();
    destroy();
    hrt_unlock();
}

struct hrt_statistics hrt_get_statistics(void) {
    hrt_triggers_reap();
    hrt_lock();
    struct hrt_statistics statistics = {
        hrt_descriptor.statistics, hrt_resident_bytes(), hrt_heap.external_bytes,
        __atomic_load_n(&hrt_heap.failed_snapshots, __ATOMIC_RELAXED)};
    hrt_unlock();
    return statistics;
}

void hrt_set_out_of_memory_hook(hrt_out_of_memory_hook *hook, void *data) {
    hrt_lock();
    out_of_memory_hook = hook;
    out_of_memory_data = data;
    hrt_unlock();
}

bool hrt_report_out_of_memory(struct hrt_mutator *mutator, size_t bytes) {
    hrt_triggers_out_of_memory();
    hrt_lock();
    hrt_out_of_memory_hook *hook = out_of_memory_hook;
    void *data = out_of_memory_data;
    hrt_unlock();
    return hook && hook(mutator, bytes, data);
}
