#include "domains.h"

#include "variables.h"

static const char what[] = "a domain's state";

static bool is_domain_state(const struct ocaml_runtime *runtime, heap_addr state) {
    const uint32_t *at = runtime->layout.at;
    uint64_t start = ocaml_probe(runtime, state, at[STATE_YOUNG_START]).raw;
    uint64_t end = ocaml_probe(runtime, state, at[STATE_YOUNG_END]).raw;
    uint64_t young = ocaml_probe(runtime, state, at[STATE_YOUNG_POINTER]).raw;
    return start != 0 && start < end && young <= end &&
           young + OCAML_MAX_YOUNG_WORDS * WORD >= start && (start | end | young) % WORD == 0;
}

struct ocaml_domain *ocaml_domain_with_state(const struct ocaml_runtime *runtime, heap_addr state) {
    for (size_t i = 0; i < runtime->domains.count; i++) {
        if (runtime->domains.items[i].state.raw == state.raw) {
            return &runtime->domains.items[i];
        }
    }
    return NULL;
}

static void add_domain(struct ocaml_runtime *runtime, heap_addr state) {
    /* A domain that has terminated keeps its state for the next one, but not its heap. */
    if (ocaml_domain_with_state(runtime, state) ||
        (ocaml_is_5(runtime) && ocaml_member(runtime, state, STATE_HEAP, what).raw == 0)) {
        return;
    }
    struct ocaml_domain domain = {.state = state};
    if (ocaml_is_5(runtime)) {
        domain.id = (uint32_t)ocaml_member(runtime, state, STATE_ID, what).raw;
        /* It has no OCaml code on its stack. Only the first domain can stay that way. */
        domain.is_passing = runtime->domains.count > 0 &&
                            ocaml_member(runtime, state, STATE_C_STACK, what).raw == 0;
    } else {
        domain.is_collecting = ocaml_member(runtime, state, STATE_COLLECTING, what).raw != 0;
    }
    heap_addr start = ocaml_member(runtime, state, STATE_YOUNG_START, what);
    if (is_domain_state(runtime, state)) {
        heap_addr end = ocaml_member(runtime, state, STATE_YOUNG_END, what);
        domain.minor_heap = (struct heap_range){start, end.raw - start.raw};
        domain.young = ocaml_member(runtime, state, STATE_YOUNG_POINTER, what);
    } else if (start.raw != 0) {
        ocaml_add_flaw(runtime, state, "the bounds of a minor heap", false);
    }
    ocaml_push(runtime, &runtime->domains, domain);
}

/* The table was the variable itself until 5.3 made it a pointer. */
static heap_addr domain_table(const struct ocaml_runtime *runtime, heap_addr variable) {
    return runtime->series < OCAML_5_3 ? variable : ocaml_probe(runtime, variable, 0);
}

static bool is_domain_table(const struct ocaml_runtime *runtime, heap_addr candidate) {
    heap_addr first = domain_table(runtime, candidate);
    return is_domain_state(runtime, ocaml_probe(runtime, first, runtime->layout.at[DOMAIN_STATE]));
}

/* Entries are numbered in order, and taken from the front. */
static void add_listed_domains(struct ocaml_runtime *runtime) {
    heap_addr variable = ocaml_static_variable(runtime, "all_domains",
                                               "caml_interrupt_all_signal_safe", is_domain_table);
    heap_addr entry = domain_table(runtime, variable);
    for (uint32_t id = 0; variable.raw != 0 && id < OCAML_MAX_DOMAINS; id++) {
        heap_addr state = ocaml_probe(runtime, entry, runtime->layout.at[DOMAIN_STATE]);
        if (state.raw == 0 || (uint32_t)ocaml_probe(runtime, entry, 0).raw != id) {
            return;
        }
        add_domain(runtime, state);
        entry = ocaml_member_at(runtime, entry, DOMAIN_SIZE);
    }
}

heap_addr ocaml_state_of_thread(const struct ocaml_runtime *runtime,
                                const struct dump_thread *thread) {
    struct dump_symbol symbol;
    heap_addr slot;
    bool has_slot = dump_symbol_find_in(runtime->dump, runtime->module, "caml_state", &symbol) &&
                    dump_thread_local(runtime->dump, thread, &symbol, &slot);
    return has_slot ? ocaml_probe(runtime, slot, 0) : heap_addr_of(0);
}

static void add_domains_of_threads(struct ocaml_runtime *runtime) {
    size_t count;
    const struct dump_thread *threads = dump_threads(runtime->dump, &count);
    for (size_t i = 0; i < count && runtime->domains.count < OCAML_MAX_DOMAINS; i++) {
        heap_addr state = ocaml_state_of_thread(runtime, &threads[i]);
        if (is_domain_state(runtime, state)) {
            add_domain(runtime, state);
        }
    }
}

static struct heap_range span_minor_heaps(const struct ocaml_runtime *runtime) {
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (size_t i = 0; i < runtime->domains.count; i++) {
        struct heap_range range = runtime->domains.items[i].minor_heap;
        if (range.size > 0) {
            start = range.start.raw < start ? range.start.raw : start;
            end = heap_range_end(range).raw > end ? heap_range_end(range).raw : end;
        }
    }
    return (struct heap_range){heap_addr_of(start), end > start ? end - start : 0};
}

void ocaml_find_domains(struct ocaml_runtime *runtime) {
    runtime->domains.count = 0;
    if (ocaml_is_5(runtime)) {
        add_listed_domains(runtime);
        add_domains_of_threads(runtime);
    } else {
        heap_addr state = heap_addr_of(ocaml_variable(runtime, "Caml_state"));
        if (state.raw != 0) {
            add_domain(runtime, state);
        }
    }
    runtime->young = span_minor_heaps(runtime);
}

const struct ocaml_domain *ocaml_domain_holding(const struct ocaml_runtime *runtime,
                                                heap_addr address) {
    if (!heap_range_contains(runtime->young, address)) {
        return NULL;
    }
    for (size_t i = 0; i < runtime->domains.count; i++) {
        if (heap_range_contains(runtime->domains.items[i].minor_heap, address)) {
            return &runtime->domains.items[i];
        }
    }
    return NULL;
}
