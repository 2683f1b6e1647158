/* What a fatal signal's address means. */
#include "core/model.h"

#include <dump/debug.h>
#include <dump/threads.h>
#include <heap/explain.h>
#include <heap/native.h>
#include <support/text.h>

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

enum {
    NULL_PAGE_BYTES = 4096,
    STACK_GUARD_REACH = 64 << 10,
};

/* Adds the word's likeliest reading, since it is known to be no good as a pointer. */
static void explain_as_value(const struct heap *heap, uint64_t word, struct heap_crash *crash) {
    struct heap_readings readings;
    struct heap_error ignored;
    if (!heap_guess_word(dump_info(heap->dump)->machine, word, &readings, &ignored)) {
        return;
    }
    for (unsigned i = 0; i < readings.count; i++) {
        if (strcmp(readings.items[i].kind, "pointer") == 0) {
            return;
        }
        if (strcmp(readings.items[i].kind, "header") != 0) {
            text_append(crash->explanation, " (perhaps %s)", readings.items[i].meaning);
            return;
        }
    }
}

/* x86-64 reports no address if its upper bits are not all alike, but a register still holds it. */
static void explain_protection_fault(const struct heap *heap, const struct dump_thread *thread,
                                     struct heap_crash *crash) {
    text_append(crash->explanation, "a general protection fault, as from an impossible address");
    for (unsigned number = 0; dump_register_name(heap->dump, number); number++) {
        uint64_t value = thread->registers.values[number];
        if (value >> 47 != 0 && ~value >> 47 != 0) {
            text_append(crash->explanation, "; %s holds 0x%" PRIx64,
                        dump_register_name(heap->dump, number), value);
            explain_as_value(heap, value, crash);
        }
    }
}

static bool explain_object(struct heap *heap, struct heap_crash *crash, struct heap_error *error) {
    struct heap_object object;
    if (!heap_describe(heap, crash->object, &object, error)) {
        return false;
    }
    text_append(crash->explanation, "%" PRId64 " bytes into %s at 0x%" PRIx64,
                (int64_t)(crash->address.raw - object.address.raw), object.type,
                object.address.raw);
    return true;
}

static void explain_mapped(const struct heap *heap, const struct dump_segment *segment,
                           struct heap_crash *crash) {
    const struct area *area = index_area_at(&heap->index, crash->address);
    struct dump_symbol symbol;
    if (area) {
        text_append(crash->explanation, "in no object, within the heap's %s at 0x%" PRIx64,
                    area->kind, area->range.start.raw);
    } else if (dump_symbol_at(heap->dump, crash->address, &symbol)) {
        text_append(crash->explanation, "%s+%" PRIu64 " in %s", symbol.name,
                    crash->address.raw - symbol.address.raw, basename(symbol.module->path));
    } else {
        text_append(crash->explanation, "outside the heap, in %s",
                    segment->path ?: "an anonymous mapping");
    }
    if (!segment->writable && crash->signal == SIGSEGV) {
        text_append(crash->explanation, ", which is read-only or inaccessible");
    }
}

static bool explain_address(struct heap *heap, const struct dump_thread *thread,
                            struct heap_crash *crash, struct heap_error *error) {
    uint64_t address = crash->address.raw;
    const struct dump_segment *segment = dump_segment_at(heap->dump, crash->address);
    crash->object = heap_object_at(heap, crash->address);
    if (crash->signal == SIGSEGV && address == thread->registers.pc.raw) {
        text_append(crash->explanation, "a jump to what is not code: ");
    }
    if (crash->object != HEAP_NO_OBJECT) {
        return explain_object(heap, crash, error);
    }
    if (address == 0) {
        text_append(crash->explanation, "a null pointer");
    } else if (address < NULL_PAGE_BYTES) {
        text_append(crash->explanation,
                    "%" PRIu64 " bytes past a null pointer, or a small integer used as one",
                    address);
    } else if (!(segment && segment->writable) &&
               address - thread->registers.sp.raw + STACK_GUARD_REACH < 2 * STACK_GUARD_REACH) {
        text_append(crash->explanation,
                    "just past the end of the thread's stack: a stack overflow");
    } else if (segment) {
        explain_mapped(heap, segment, crash);
    } else {
        text_append(crash->explanation, "in no mapping");
        explain_as_value(heap, address, crash);
    }
    return true;
}

bool heap_crash(struct heap *heap, struct heap_crash *out, struct heap_error *error) {
    const struct dump_info *info = dump_info(heap->dump);
    size_t count;
    const struct dump_thread *thread = dump_threads(heap->dump, &count);
    *out = (struct heap_crash){.object = HEAP_NO_OBJECT};
    if (info->signal == 0 || count == 0) {
        return true;
    }
    out->signal = info->signal;
    out->thread = thread->id;
    out->has_address = info->has_fault_address;
    out->address = info->fault_address;
    const char *name = sigabbrev_np(info->signal);
    if (name) {
        (void)snprintf(out->signal_name, sizeof out->signal_name, "SIG%s", name);
    } else {
        (void)snprintf(out->signal_name, sizeof out->signal_name, "signal %d", info->signal);
    }
    if (info->signal_code == SI_KERNEL && info->elf_machine == EM_X86_64 &&
        (info->signal == SIGSEGV || info->signal == SIGBUS)) {
        explain_protection_fault(heap, thread, out);
    }
    return !out->has_address || explain_address(heap, thread, out, error);
}
