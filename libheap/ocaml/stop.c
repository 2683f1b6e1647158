/*
 * What the program was doing when it stopped. OCaml code keeps the allocation and stack pointers in
 * registers, and C code may be anywhere between allocating a block and filling it in.
 */
#include "domains.h"

#include "units.h"

#include <support/text.h>

#include <signal.h>

enum {
    MAX_C_FRAMES = 256,
    MAX_WORDS_IN_HAND = 512,
    SYSCALL_BYTES = 2,
};

/* The C code at the top of a thread's stack. */
struct c_frames {
    struct dump_frame below; /* the first frame that is OCaml code or glue, if there is one */
    bool reaches_ocaml;
    bool is_foreign; /* the whole stack has nothing to do with OCaml */
    bool is_collecting;
    bool is_compacting;
    bool is_promoting;   /* in OCaml 5, where only the stack shows a minor collection */
    bool is_at_barrier;  /* waiting for other domains */
    bool is_rearranging; /* so that even a system call may come with something half done */
    bool is_aborting;
};

static bool starts_with_any(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++) {
        if (text_starts_with(name, *prefixes)) {
            return true;
        }
    }
    return false;
}

static const char *function_of(const struct ocaml_runtime *runtime,
                               const struct dump_frame *frame) {
    struct dump_symbol symbol;
    return dump_symbol_at(runtime->dump, dump_frame_site(frame), &symbol) ? symbol.name : "";
}

/* The instruction leaves its own end in rcx. To restart a call, the kernel backs pc up over it. */
static bool is_in_system_call(const struct dump_thread *thread) {
    uint64_t distance = thread->registers.values[DUMP_X86_64_RCX] - thread->registers.pc.raw;
    return distance == 0 || distance == SYSCALL_BYTES;
}

static bool is_ocaml_or_glue(const struct ocaml_runtime *runtime, const struct dump_frame *frame) {
    heap_addr site = dump_frame_site(frame);
    return heap_range_contains(runtime->glue, site) || ocaml_unit_with_code(runtime, site);
}

static struct c_frames unwind_c_frames(const struct ocaml_runtime *runtime,
                                       const struct dump_thread *thread) {
    static const char *const collector[] = {
        "caml_empty_minor_heap",
        "caml_oldify",
        "caml_major_collection",
        "caml_finish_",
        "caml_compact",
        "caml_sweep",
        "caml_gc_dispatch",
        "sweep_slice",
        "mark_slice",
        "caml_poll_gc_work",
        "pool_sweep",
        "caml_try_run_on_all_domains",
        "caml_handle_incoming_interrupts",
        "caml_opportunistic_major",
        NULL,
    };
    static const char *const barriers[] = {"caml_plat_latch_wait", "caml_plat_barrier_wait", NULL};
    static const char *const rearranging[] = {
        "caml_alloc_shr",
        "caml_shared_try_alloc",
        "caml_stat_",
        "caml_mem_",
        "caml_try_realloc_stack",
        "caml_alloc_stack",
        "caml_free_stack",
        "caml_teardown_",
        "caml_shutdown",
        "caml_orphan_",
        "domain_create",
        "domain_terminate",
        NULL,
    };
    static const char *const aborting[] = {"abort", "raise", "gsignal", "__GI_abort", NULL};
    struct c_frames frames = {.below = dump_frame_innermost(thread)};
    bool is_in_runtime = false;
    for (unsigned depth = 0; depth < MAX_C_FRAMES; depth++) {
        if (is_ocaml_or_glue(runtime, &frames.below)) {
            frames.reaches_ocaml = true;
            break;
        }
        const char *function = function_of(runtime, &frames.below);
        is_in_runtime |= text_starts_with(function, "caml_");
        frames.is_collecting |= starts_with_any(function, collector);
        frames.is_compacting |= strcmp(function, "caml_compact_heap") == 0;
        frames.is_promoting |= strcmp(function, "caml_empty_minor_heap_promote") == 0;
        frames.is_at_barrier |= starts_with_any(function, barriers);
        frames.is_rearranging |= starts_with_any(function, rearranging);
        frames.is_aborting |= starts_with_any(function, aborting);
        enum dump_unwind_result result = dump_unwind(runtime->dump, &frames.below);
        if (result != DUMP_UNWOUND) {
            frames.is_foreign = result == DUMP_UNWIND_OUTERMOST && !is_in_runtime;
            break;
        }
    }
    return frames;
}

/* OCaml code and the glue keep their domain in r14, and C code preserves it. */
static struct ocaml_domain *domain_of(const struct ocaml_runtime *runtime,
                                      const struct dump_thread *thread,
                                      const struct c_frames *frames) {
    uint64_t state = frames->reaches_ocaml ? frames->below.registers.values[DUMP_X86_64_R14]
                                           : ocaml_state_of_thread(runtime, thread).raw;
    return ocaml_domain_with_state(runtime, heap_addr_of(state));
}

static bool is_running_ocaml(const struct ocaml_runtime *runtime,
                             const struct dump_thread *thread) {
    return ocaml_unit_with_code(runtime, thread->registers.pc) != NULL;
}

/*
 * Domains work on the heap together only once all have stopped. So while one runs OCaml code, any
 * at a barrier have not begun, or have finished and are yet to wake.
 */
static bool has_running_domain(const struct ocaml_runtime *runtime) {
    size_t count;
    const struct dump_thread *threads = dump_threads(runtime->dump, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_running_ocaml(runtime, &threads[i])) {
            return true;
        }
    }
    return false;
}

/* Whether `frame` called C in the way that saves its state, as opposed to [@@noalloc]. */
static bool has_saved_state(struct ocaml_runtime *runtime, const struct dump_frame *frame) {
    static const char *const saving[] = {"caml_c_call", "caml_call_gc", "caml_call_realloc", NULL};
    if (!frame->is_caller) {
        return false;
    }
    if (heap_range_contains(runtime->glue, dump_frame_site(frame))) {
        return !ocaml_is_5(runtime) || starts_with_any(function_of(runtime, frame), saving);
    }
    /* OCaml 4's caml_c_call jumps to the function, and so leaves no frame. */
    struct ocaml_descriptor descriptor;
    return !ocaml_is_5(runtime) && ocaml_find_descriptor(runtime, frame->registers.pc, &descriptor);
}

static void adopt_registers(struct ocaml_domain *domain, const struct dump_thread *thread,
                            const struct dump_frame *frame) {
    domain->runner = thread;
    domain->frame = *frame;
    domain->is_allocating = !frame->is_caller;
    /* An allocation that does not fit takes r15 below the heap; the glue borrows it outright. */
    uint64_t young = frame->registers.values[DUMP_X86_64_R15];
    if (young % WORD == 0 && young <= heap_range_end(domain->minor_heap).raw &&
        young + OCAML_MAX_YOUNG_WORDS * WORD >= domain->minor_heap.start.raw) {
        domain->young = heap_addr_of(young);
    }
}

/* A pool being swept or a block being promoted may be known to nothing else. */
static void take_words_in_hand(struct ocaml_runtime *runtime, const struct dump_thread *thread) {
    for (unsigned i = 0; i <= DUMP_X86_64_R15; i++) {
        ocaml_push(runtime, &runtime->in_hand, heap_addr_of(thread->registers.values[i]));
    }
    struct dump_span stack = dump_span(runtime->dump, thread->registers.sp);
    for (size_t i = 0; i < MAX_WORDS_IN_HAND && (i + 1) * WORD <= stack.size; i++) {
        ocaml_push(runtime, &runtime->in_hand, heap_addr_of(ocaml_word(stack.bytes + i * WORD)));
    }
}

static bool has_faulted(const struct dump_info *info) {
    return (info->signal == SIGSEGV || info->signal == SIGBUS || info->signal == SIGILL) &&
           info->signal_code > 0;
}

static bool has_crashed(const struct dump_info *info, const struct c_frames *frames) {
    return has_faulted(info) || (info->signal == SIGABRT && frames->is_aborting);
}

static bool is_running_c(const struct ocaml_runtime *runtime, const struct dump_thread *thread,
                         const struct c_frames *frames) {
    return !frames->is_foreign && (frames->is_rearranging || !is_in_system_call(thread)) &&
           !is_running_ocaml(runtime, thread);
}

struct tally {
    bool has_running_domain;
    bool is_running_c;
    bool has_crashed_collecting;
};

static void examine_thread(struct ocaml_runtime *runtime, const struct dump_thread *thread,
                           bool is_first, struct tally *tally) {
    struct c_frames frames = unwind_c_frames(runtime, thread);
    if (frames.is_at_barrier && tally->has_running_domain) {
        return;
    }
    struct ocaml_domain *domain = domain_of(runtime, thread, &frames);
    if (domain && frames.reaches_ocaml && !has_saved_state(runtime, &frames.below)) {
        adopt_registers(domain, thread, &frames.below);
    }
    if (domain && !tally->has_running_domain) {
        domain->is_collecting |= frames.is_promoting;
    }
    bool is_running = is_running_c(runtime, thread, &frames);
    runtime->is_collecting |= frames.is_collecting;
    runtime->is_compacting |= frames.is_compacting;
    runtime->is_mutating |= is_running || (domain && domain->is_allocating);
    if (is_running || frames.is_collecting) {
        take_words_in_hand(runtime, thread);
    }
    if (is_first && has_crashed(dump_info(runtime->dump), &frames)) {
        tally->has_crashed_collecting = frames.is_collecting || (domain && domain->is_collecting);
    } else {
        tally->is_running_c |= is_running;
    }
}

/* A domain that finishes its share of a minor collection first empties its heap at once. */
static void settle_domains(struct ocaml_runtime *runtime) {
    bool is_promoting = false;
    for (size_t i = 0; i < runtime->domains.count; i++) {
        const struct ocaml_domain *domain = &runtime->domains.items[i];
        is_promoting |= heap_range_contains(domain->minor_heap, domain->young);
    }
    for (size_t i = 0; i < runtime->domains.count; i++) {
        struct ocaml_domain *domain = &runtime->domains.items[i];
        domain->is_vacated = is_promoting && domain->is_collecting &&
                             domain->young.raw == heap_range_end(domain->minor_heap).raw;
        domain->is_allocating |= runtime->doubt != NULL;
        if (domain->young.raw < domain->minor_heap.start.raw) {
            domain->young = domain->minor_heap.start;
        }
    }
}

static bool has_passing_domain(const struct ocaml_runtime *runtime) {
    for (size_t i = 0; i < runtime->domains.count; i++) {
        if (runtime->domains.items[i].is_passing) {
            return true;
        }
    }
    return false;
}

static const char *doubt_of(const struct ocaml_runtime *runtime, const struct tally *tally) {
    if (runtime->is_compacting) {
        return "the program was stopped in the middle of a compaction";
    }
    if (has_passing_domain(runtime)) {
        return "a domain was starting or ending";
    }
    /*
     * A collector never faults on a sound heap. It may abort for want of memory, but with nothing
     * half done, unless by another domain.
     */
    if (tally->has_crashed_collecting &&
        (has_faulted(dump_info(runtime->dump)) || !tally->is_running_c)) {
        return NULL;
    }
    if (runtime->is_collecting) {
        return "the program was stopped in the middle of a collection";
    }
    return tally->is_running_c ? "a thread was stopped in C code, which may have a block half made"
                               : NULL;
}

void ocaml_examine_threads(struct ocaml_runtime *runtime) {
    size_t count;
    const struct dump_thread *threads = dump_threads(runtime->dump, &count);
    struct tally tally = {.has_running_domain = has_running_domain(runtime)};
    for (size_t i = 0; i < count; i++) {
        examine_thread(runtime, &threads[i], i == 0, &tally);
    }
    for (size_t i = 0; i < runtime->domains.count; i++) {
        runtime->is_collecting |= runtime->domains.items[i].is_collecting;
    }
    runtime->doubt = doubt_of(runtime, &tally);
    settle_domains(runtime);
}

bool ocaml_is_settled(struct dump *dump, void *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    size_t flaw_count = runtime->flaw_count;
    ocaml_find_domains(runtime);
    runtime->flaw_count = flaw_count;
    for (size_t i = 0; i < runtime->domains.count; i++) {
        if (runtime->domains.items[i].is_collecting || runtime->domains.items[i].is_passing) {
            return false;
        }
    }
    size_t count;
    const struct dump_thread *threads = dump_threads(dump, &count);
    bool may_wait = has_running_domain(runtime);
    for (size_t i = 0; i < count; i++) {
        /* Unwinding takes time, and a lone domain never sleeps in the collector. */
        if (is_running_ocaml(runtime, &threads[i]) ||
            (is_in_system_call(&threads[i]) && runtime->domains.count == 1)) {
            continue;
        }
        struct c_frames frames = unwind_c_frames(runtime, &threads[i]);
        if (!(frames.is_at_barrier && may_wait) &&
            (frames.is_collecting || is_running_c(runtime, &threads[i], &frames))) {
            return false;
        }
    }
    return runtime->domains.count > 0;
}
