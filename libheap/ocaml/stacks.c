#include "stacks.h"

#include "units.h"
#include "variables.h"

enum {
    /* Above the frame that returns to C: a trap, then OCaml 4's link or OCaml 5's registers. */
    LINK_STACK = 16,
    LINK_RETURN_ADDRESS = 24,
    LINK_REGISTERS_4 = 32,
    LINK_REGISTERS_5 = 24,
    LINK_BYTES_5 = 32,
    HANDLER_CLOSURES = 3,
    MAX_SEARCHED_WORDS = 4096,
    MAX_SEARCH_STEPS = 1 << 22,
};

static const char what[] = "an OCaml stack";

/* A frame about to be read. Its return address lies in the word below `sp`. */
struct position {
    heap_addr sp;
    heap_addr return_address;
    heap_addr registers;
};

/* The frames of one fiber, or all of an OCaml 4 thread's. */
struct walker {
    struct ocaml_runtime *runtime;
    ocaml_slots *slots;
    heap_addr top; /* of the fiber */
    bool is_conservative;
    heap_addr stuck_at; /* the address that a walk could make nothing of */
    uint64_t steps;
};

static bool add_slot(struct walker *walker, heap_addr address, heap_addr code) {
    struct ocaml_slot slot = {address, 0, code, walker->is_conservative};
    if (!dump_read_word(walker->runtime->dump, address, &slot.value)) {
        walker->stuck_at = address;
        return false;
    }
    ocaml_push(walker->runtime, walker->slots, slot);
    return !walker->runtime->out_of_memory;
}

static bool add_live_slots(struct walker *walker, const struct ocaml_descriptor *descriptor,
                           struct position position) {
    for (size_t i = 0; i < descriptor->live_count; i++) {
        uint64_t live = decode_u16(dump_info(walker->runtime->dump)->machine,
                                   descriptor->live + i * sizeof(uint16_t));
        bool is_register = live & 1;
        heap_addr address = is_register ? heap_addr_plus(position.registers, live / 2 * WORD)
                                        : heap_addr_plus(position.sp, live);
        if ((!is_register || position.registers.raw != 0) &&
            !add_slot(walker, address, position.return_address)) {
            return false;
        }
    }
    return true;
}

static struct position position_at(const struct ocaml_runtime *runtime, heap_addr sp) {
    return (struct position){sp, ocaml_probe(runtime, heap_addr_minus(sp, WORD), 0), {0}};
}

/* `sp` is a fiber's saved stack pointer, or the end of a callback's link. */
static struct position enter_segment(const struct ocaml_runtime *runtime, heap_addr sp,
                                     heap_addr registers) {
    struct position position =
        position_at(runtime, heap_addr_plus(sp, runtime->has_frame_pointers ? 2 * WORD : WORD));
    position.registers = registers;
    return position;
}

/* Steps over C frames to the OCaml code that called them. False at the end of the stack. */
static bool cross_link(const struct walker *walker, struct position *position) {
    const struct ocaml_runtime *runtime = walker->runtime;
    heap_addr link = position->sp;
    if (ocaml_is_5(runtime)) {
        heap_addr end = heap_addr_plus(link, LINK_BYTES_5);
        *position = enter_segment(runtime, end, ocaml_probe(runtime, link, LINK_REGISTERS_5));
        return end.raw != walker->top.raw;
    }
    *position = (struct position){
        .sp = ocaml_probe(runtime, link, LINK_STACK),
        .return_address = ocaml_probe(runtime, link, LINK_RETURN_ADDRESS),
        .registers = ocaml_probe(runtime, link, LINK_REGISTERS_4),
    };
    return position->sp.raw != 0;
}

/* Whether the frames lead to the end of the stack. They only go up, which bounds the walk. */
static bool walk_frames(struct walker *walker, struct position position) {
    /* But for a signal handler on a stack of its own, which may lie anywhere. */
    unsigned descents_left = 8;
    for (;; walker->steps++) {
        struct ocaml_descriptor descriptor;
        heap_addr sp = position.sp;
        walker->stuck_at = heap_addr_minus(sp, WORD);
        if (sp.raw > walker->top.raw ||
            !ocaml_find_descriptor(walker->runtime, position.return_address, &descriptor)) {
            return false;
        }
        if (descriptor.returns_to_c) {
            if (!cross_link(walker, &position)) {
                return true;
            }
        } else if (descriptor.frame_bytes > 0 && add_live_slots(walker, &descriptor, position)) {
            position = position_at(walker->runtime, heap_addr_plus(sp, descriptor.frame_bytes));
        } else {
            return false;
        }
        if (position.sp.raw <= sp.raw && descents_left-- == 0) {
            return false;
        }
    }
}

/* Adds the slots only if the whole walk succeeds. */
static bool try_frames(struct walker *walker, struct position position) {
    size_t count = walker->slots->count;
    if (walk_frames(walker, position)) {
        return true;
    }
    walker->slots->count = count;
    return false;
}

static void add_unknown_words(struct walker *walker, heap_addr from, heap_addr to, heap_addr code) {
    walker->is_conservative = true;
    while (from.raw + WORD <= to.raw && add_slot(walker, from, code)) {
        from = heap_addr_plus(from, WORD);
    }
    walker->is_conservative = false;
}

/*
 * Takes each word as a possible value until one is a return address from which the rest of the
 * stack makes sense. It could be one left over from an earlier call, so nothing here is blamed.
 */
static bool search_frames(struct walker *walker, heap_addr sp, heap_addr code) {
    walker->steps = 0;
    for (unsigned i = 0; i < MAX_SEARCHED_WORDS && walker->steps < MAX_SEARCH_STEPS; i++) {
        if (sp.raw >= walker->top.raw) {
            return true;
        }
        heap_addr above = heap_addr_plus(sp, WORD);
        walker->is_conservative = true;
        bool found = try_frames(walker, position_at(walker->runtime, above));
        walker->is_conservative = false;
        if (found) {
            return true;
        }
        add_unknown_words(walker, sp, above, code);
        sp = above;
    }
    return false;
}

static void add_flaw(struct ocaml_runtime *runtime, heap_addr address) {
    ocaml_add_flaw(runtime, address, what, ocaml_is_unsaved(runtime, address));
}

/* What lies above a smashed return address is still worth having. */
static void walk_or_search(struct walker *walker, struct position position) {
    if (!walk_frames(walker, position)) {
        add_flaw(walker->runtime, walker->stuck_at);
        search_frames(walker, walker->stuck_at, position.return_address);
    }
}

static struct walker fiber_walker(struct ocaml_runtime *runtime, heap_addr fiber,
                                  ocaml_slots *slots) {
    heap_addr handler = ocaml_member(runtime, fiber, FIBER_HANDLER, what);
    return (struct walker){.runtime = runtime, .slots = slots, .top = handler};
}

/* Returns the fiber's parent. */
static heap_addr add_handler(struct walker *walker) {
    for (uint64_t i = 0; i < HANDLER_CLOSURES; i++) {
        add_slot(walker, heap_addr_plus(walker->top, i * WORD), heap_addr_of(0));
    }
    return ocaml_member(walker->runtime, walker->top, HANDLER_PARENT, what);
}

static void walk_fibers(struct ocaml_runtime *runtime, heap_addr fiber, heap_addr registers,
                        ocaml_slots *slots) {
    struct ocaml_walk walk = {.what = what};
    while (ocaml_walk_visits(runtime, &walk, fiber)) {
        struct walker walker = fiber_walker(runtime, fiber, slots);
        heap_addr sp = ocaml_follow(runtime, fiber, 0, what);
        if (sp.raw <= fiber.raw || sp.raw > walker.top.raw) {
            add_flaw(runtime, fiber);
            return;
        }
        if (sp.raw != walker.top.raw) {
            walk_or_search(&walker, enter_segment(runtime, sp, registers));
        }
        fiber = add_handler(&walker);
    }
}

void ocaml_walk_stack(struct ocaml_runtime *runtime, struct ocaml_stack stack, ocaml_slots *slots) {
    if (ocaml_is_5(runtime)) {
        walk_fibers(runtime, stack.start, stack.registers, slots);
    } else if (stack.start.raw != 0) {
        struct walker walker = {.runtime = runtime, .slots = slots, .top = {UINT64_MAX}};
        walk_or_search(&walker,
                       (struct position){stack.start, stack.return_address, stack.registers});
    }
}

/* Calling C without allocating, OCaml 5 moves to the C stack and keeps its own in a register. */
static heap_addr stack_pointer_in(struct heap_range fiber, const struct dump_registers *registers) {
    static const unsigned keepers[] = {DUMP_X86_64_RSP, DUMP_X86_64_RBX, DUMP_X86_64_R13};
    for (size_t i = 0; i < COUNT_OF(keepers); i++) {
        heap_addr sp = i == 0 ? registers->sp : heap_addr_of(registers->values[keepers[i]]);
        if (heap_range_contains(fiber, sp)) {
            return sp;
        }
    }
    return heap_addr_of(0);
}

static bool walk_from_frame(struct walker *walker, struct dump_frame frame, heap_addr sp) {
    heap_addr code = frame.registers.pc;
    if (ocaml_unit_with_code(walker->runtime, dump_frame_site(&frame)) &&
        dump_unwind(walker->runtime->dump, &frame) == DUMP_UNWOUND &&
        frame.registers.sp.raw - sp.raw <= MAX_SEARCHED_WORDS * WORD) {
        size_t count = walker->slots->count;
        add_unknown_words(walker, sp, frame.registers.sp, code);
        if (try_frames(walker, position_at(walker->runtime, frame.registers.sp))) {
            return true;
        }
        walker->slots->count = count;
    }
    return search_frames(walker, sp, code);
}

void ocaml_walk_running_stack(struct ocaml_runtime *runtime, const struct ocaml_domain *domain,
                              ocaml_slots *slots) {
    struct walker walker = {.runtime = runtime, .slots = slots, .top = {UINT64_MAX}};
    heap_addr sp = domain->frame.registers.sp;
    if (!ocaml_is_5(runtime)) {
        if (!walk_from_frame(&walker, domain->frame, sp)) {
            ocaml_add_flaw(runtime, sp, "the stack of the running thread", true);
        }
        return;
    }
    heap_addr fiber = ocaml_member(runtime, domain->state, STATE_STACK, what);
    walker = fiber_walker(runtime, fiber, slots);
    sp = stack_pointer_in((struct heap_range){fiber, walker.top.raw - fiber.raw + 1},
                          &domain->frame.registers);
    if (sp.raw == 0) {
        /* The glue is between stacks, and has saved this one's pointer. */
        walk_fibers(runtime, fiber, heap_addr_of(0), slots);
        return;
    }
    if (!walk_from_frame(&walker, domain->frame, sp)) {
        ocaml_add_flaw(runtime, sp, "the stack of the running thread", true);
    }
    walk_fibers(runtime, add_handler(&walker), heap_addr_of(0), slots);
}
