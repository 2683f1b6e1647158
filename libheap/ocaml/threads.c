/* The roots of running and waiting threads, and the stacks that continuations hold. */
#include "roots.h"

#include "block.h"
#include "domains.h"
#include "spaces.h"
#include "stacks.h"
#include "variables.h"

enum {
    /* A block of CAMLparam or CAMLlocal roots. */
    LOCALS_TABLE_COUNT = 8,
    LOCALS_ITEM_COUNT = 16,
    LOCALS_TABLES = 24,
    MAX_LOCALS_TABLES = 5,
};

static const char state_what[] = "a domain's state";
static const char ring_what[] = "the list of threads";

/* The thread whose C stack holds `address`, or 0. */
static pid_t thread_at(const struct ocaml_runtime *runtime, heap_addr address) {
    size_t count;
    const struct dump_thread *threads = dump_threads(runtime->dump, &count);
    const struct dump_thread *nearest = NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t sp = threads[i].registers.sp.raw;
        if (sp <= address.raw && (!nearest || sp > nearest->registers.sp.raw)) {
            nearest = &threads[i];
        }
    }
    bool holds = nearest && heap_range_contains(dump_thread_stack(runtime->dump, nearest), address);
    return holds ? nearest->id : 0;
}

static void add_slots(struct heap *heap, ocaml_slots *slots, pid_t thread) {
    for (size_t i = 0; i < slots->count; i++) {
        const struct ocaml_slot *slot = &slots->items[i];
        enum ocaml_origin origin = slot->code.raw != 0 ? OCAML_ROOT_FRAME : OCAML_ROOT_HANDLER;
        /* A deep recursion has millions of integers, which would tell nobody anything. */
        if (!decode_ocaml_is_int(slot->value)) {
            ocaml_add_root_value(heap, slot->address, slot->value, slot->is_conservative,
                                 (struct ocaml_root_source){origin, slot->code.raw, thread});
        }
    }
    free(slots->items);
}

static bool add_local_table(struct heap *heap, heap_addr table, uint64_t count, pid_t thread) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct dump_span span = dump_span(runtime->dump, table);
    if (span.size / WORD < count) {
        return false;
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t value = ocaml_word(span.bytes + i * WORD);
        /* The collector passes over a local root that is NULL. */
        if (value != 0) {
            ocaml_add_root_value(heap, heap_addr_plus(table, i * WORD), value, false,
                                 (struct ocaml_root_source){OCAML_ROOT_C_LOCAL, 0, thread});
        }
    }
    return true;
}

static void add_local_roots(struct heap *heap, heap_addr block, pid_t thread) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_walk walk = {.what = "a list of local C roots"};
    while (ocaml_walk_visits(runtime, &walk, block)) {
        uint64_t tables = ocaml_follow(runtime, block, LOCALS_TABLE_COUNT, walk.what).raw;
        uint64_t items = ocaml_follow(runtime, block, LOCALS_ITEM_COUNT, walk.what).raw;
        for (uint64_t i = 0; i < tables; i++) {
            heap_addr table = ocaml_follow(runtime, block, LOCALS_TABLES + i * WORD, walk.what);
            if (tables > MAX_LOCALS_TABLES || !add_local_table(heap, table, items, thread)) {
                ocaml_add_flaw(runtime, block, walk.what, ocaml_is_unsaved(runtime, table));
                return;
            }
        }
        block = ocaml_follow(runtime, block, 0, walk.what);
    }
}

/* A domain's state and a waiting thread's record hold the same things in different places. */
struct saved_members {
    enum ocaml_member stack;
    enum ocaml_member return_address;
    enum ocaml_member registers;
    enum ocaml_member c_stack;
    enum ocaml_member local_roots;
};

static const struct saved_members in_state = {
    STATE_STACK, STATE_RETURN_ADDRESS, STATE_REGISTERS, STATE_C_STACK, STATE_LOCAL_ROOTS,
};
static const struct saved_members in_thread = {
    THREAD_STACK, THREAD_RETURN_ADDRESS, THREAD_REGISTERS, THREAD_C_STACK, THREAD_LOCAL_ROOTS,
};

/* Returns the thread's id, or 0. */
static pid_t add_saved_roots(struct heap *heap, heap_addr base, const struct saved_members *members,
                             const char *what) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_stack stack = {
        .start = ocaml_member(runtime, base, members->stack, what),
        .registers = ocaml_member(runtime, base, members->registers, what),
    };
    heap_addr in_c_stack = stack.start;
    if (ocaml_is_5(runtime)) {
        in_c_stack = ocaml_member(runtime, base, members->c_stack, what);
    } else {
        stack.return_address = ocaml_member(runtime, base, members->return_address, what);
    }
    pid_t thread = thread_at(runtime, in_c_stack);
    ocaml_slots slots = {0};
    ocaml_walk_stack(runtime, stack, &slots);
    add_slots(heap, &slots, thread);
    add_local_roots(heap, ocaml_member(runtime, base, members->local_roots, what), thread);
    return thread;
}

static pid_t add_running_roots(struct heap *heap, const struct ocaml_domain *domain) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    pid_t thread = domain->runner->id;
    ocaml_slots slots = {0};
    ocaml_walk_running_stack(runtime, domain, &slots);
    add_slots(heap, &slots, thread);
    add_local_roots(heap, ocaml_member(runtime, domain->state, STATE_LOCAL_ROOTS, state_what),
                    thread);
    /* Under a C function, OCaml's own values are in the registers that it had to preserve. */
    const struct dump_registers *sets[] = {&domain->runner->registers, &domain->frame.registers};
    for (uint64_t number = 0; number < DUMP_X86_64_R14; number++) {
        struct ocaml_root_source source = {OCAML_ROOT_REGISTER,
                                           number << 56 | (sets[1]->pc.raw << 8 >> 8), thread};
        for (size_t i = 0; i < COUNT_OF(sets); i++) {
            uint64_t value = sets[i]->values[number];
            if (dump_register_known(sets[i], (unsigned)number) &&
                (i == 0 || value != sets[0]->values[number])) {
                ocaml_add_root_value(heap, heap_addr_of(0), value, true, source);
            }
        }
    }
    return thread;
}

static bool is_in_ring(const struct ocaml_runtime *runtime, heap_addr thread) {
    heap_addr next = ocaml_probe(runtime, thread, runtime->layout.at[THREAD_NEXT]);
    return thread.raw != 0 &&
           ocaml_probe(runtime, next, runtime->layout.at[THREAD_PREVIOUS]).raw == thread.raw;
}

static bool holds_ring(const struct ocaml_runtime *runtime, heap_addr candidate) {
    return is_in_ring(runtime, ocaml_probe(runtime, candidate, 0));
}

static bool holds_pointer(const struct ocaml_runtime *runtime, heap_addr candidate) {
    return ocaml_probe(runtime, candidate, 0).raw != 0;
}

/* As with the domains, the table became a pointer in 5.3. */
static heap_addr thread_table(const struct ocaml_runtime *runtime, heap_addr variable) {
    return runtime->series < OCAML_5_3 ? variable : ocaml_probe(runtime, variable, 0);
}

static bool is_thread_table(const struct ocaml_runtime *runtime, heap_addr candidate) {
    return holds_ring(runtime, thread_table(runtime, candidate));
}

/* A domain's threads. Both members are 0 if the program has none. */
struct ring {
    heap_addr first;
    heap_addr active; /* it holds the domain's lock, or was the last to; it may have ended since */
};

static struct ring find_ring(struct ocaml_runtime *runtime, const struct ocaml_domain *domain) {
    /* The library sets this hook when it starts. */
    if (!runtime->has_threads || ocaml_variable(runtime, "caml_scan_roots_hook") == 0) {
        return (struct ring){0};
    }
    heap_addr first;
    heap_addr active;
    if (ocaml_is_5(runtime)) {
        first = thread_table(runtime, ocaml_static_variable(runtime, "thread_table",
                                                            "caml_thread_self", is_thread_table));
        active =
            heap_addr_plus(first, (uint64_t)domain->id * runtime->layout.at[THREAD_TABLE_SIZE]);
    } else {
        first = ocaml_static_variable(runtime, "all_threads", "caml_c_thread_register", holds_ring);
        active = ocaml_static_variable(runtime, "curr_thread", "caml_thread_self", holds_pointer);
    }
    if (first.raw == 0 || active.raw == 0) {
        ocaml_add_flaw(runtime, first, ring_what, true);
        return (struct ring){0};
    }
    return (struct ring){ocaml_follow(runtime, ocaml_is_5(runtime) ? active : first, 0, ring_what),
                         ocaml_follow(runtime, active, 0, ring_what)};
}

static void add_thread_record(struct heap *heap, heap_addr record, pid_t thread) {
    ocaml_add_root(heap, record, (struct ocaml_root_source){OCAML_ROOT_THREAD, 0, thread});
    ocaml_add_root(heap, ocaml_member_at(ocaml_of(heap), record, THREAD_LAST_EXCEPTION),
                   (struct ocaml_root_source){OCAML_ROOT_LAST_EXCEPTION, 0, thread});
}

static pid_t add_active_roots(struct heap *heap, const struct ocaml_domain *domain) {
    return domain->runner ? add_running_roots(heap, domain)
                          : add_saved_roots(heap, domain->state, &in_state, state_what);
}

static void add_domain_roots(struct heap *heap, const struct ocaml_domain *domain) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ring ring = find_ring(runtime, domain);
    if (ring.first.raw == 0) {
        add_active_roots(heap, domain);
        return;
    }
    struct ocaml_walk walk = {.what = ring_what};
    heap_addr record = ring.first;
    do {
        bool is_active = record.raw == ring.active.raw;
        add_thread_record(heap, record,
                          is_active ? add_active_roots(heap, domain)
                                    : add_saved_roots(heap, record, &in_thread, ring_what));
        record = ocaml_member(runtime, record, THREAD_NEXT, ring_what);
    } while (record.raw != ring.first.raw && ocaml_walk_visits(runtime, &walk, record));
}

/* Scans cannot allocate, so the stacks are read now. Field 0 is a fiber tagged as an integer. */
static void read_continuation(struct heap *heap, heap_addr address, struct map *seen) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_block block;
    if (!ocaml_block_from(heap, address.raw, &block) || block.size == 0 ||
        ocaml_is_condemned(runtime, address, ocaml_word(block.bytes - WORD))) {
        return;
    }
    uint64_t tagged = ocaml_field(&block, 0);
    const struct ocaml_domain *domain = ocaml_domain_holding(runtime, address);
    if (!decode_ocaml_is_int(tagged) || tagged == 1 || map_find(seen, tagged)) {
        return;
    }
    ocaml_put(runtime, seen, tagged, 1);
    size_t first = runtime->suspended.count;
    size_t flaw_count = runtime->flaw_count;
    ocaml_walk_stack(runtime, (struct ocaml_stack){.start = {tagged - 1}}, &runtime->suspended);
    if (ocaml_may_be_unfilled(runtime, &block, 0) || (domain && domain->is_vacated)) {
        runtime->flaw_count = flaw_count;
    }
    uint64_t count = runtime->suspended.count - first;
    runtime->out_of_memory |= runtime->suspended.count > UINT32_MAX;
    if (count > 0) {
        ocaml_put(runtime, &runtime->suspended_run, address.raw, (uint64_t)first << 32 | count);
    }
}

void ocaml_find_thread_roots(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    for (size_t i = 0; i < runtime->domains.count; i++) {
        add_domain_roots(heap, &runtime->domains.items[i]);
    }
    struct map seen = {0};
    for (size_t i = 0; i < runtime->continuations.count; i++) {
        read_continuation(heap, runtime->continuations.items[i], &seen);
    }
    map_deinit(&seen);
}
