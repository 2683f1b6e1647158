/* Writing our copy of a process as a core file, in which untouched pages take no room. */
#include "files.h"
#include "process.h"

#include <support/whole_file.h>

#include <errno.h>
#include <sys/stat.h>

/* Bytes in our own order, which is the process's. Running out of memory is remembered. */
struct output {
    text_buffer bytes;
    struct decode_machine machine;
    bool failed;
};

/* NULL gives zeros. */
static void put(struct output *output, const void *bytes, size_t size) {
    output->failed = output->failed || !vector_reserve(&output->bytes, size);
    if (!output->failed && size > 0) {
        char *end = output->bytes.items + output->bytes.count;
        bytes ? memcpy(end, bytes, size) : memset(end, 0, size);
        output->bytes.count += size;
    }
}

static void put_u16(struct output *output, uint64_t value) {
    put(output, &(uint16_t){(uint16_t)value}, sizeof(uint16_t));
}

static void put_u32(struct output *output, uint64_t value) {
    put(output, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void put_word(struct output *output, uint64_t value) {
    if (output->machine.word_size == 8) {
        put(output, &value, sizeof value);
    } else {
        put_u32(output, value);
    }
}

static void pad_to(struct output *output, size_t size) {
    put(output, NULL, size - dump_min(size, output->bytes.count));
}

/* Returns where the contents start, for end_note. */
static size_t begin_note(struct output *notes, const char *owner, uint32_t type) {
    put_u32(notes, strlen(owner) + 1);
    put_u32(notes, 0);
    put_u32(notes, type);
    put(notes, owner, strlen(owner));
    put(notes, NULL, 8 - strlen(owner));
    return notes->bytes.count;
}

static void end_note(struct output *notes, size_t start) {
    enum {
        SIZE_FIELD_DISTANCE = 16
    };
    uint32_t size = (uint32_t)(notes->bytes.count - start);
    if (!notes->failed) {
        memcpy(notes->bytes.items + start - SIZE_FIELD_DISTANCE, &size, sizeof size);
    }
    put(notes, NULL, -size & 3);
}

static void put_note(struct output *notes, const char *owner, uint32_t type, const void *bytes,
                     size_t size) {
    size_t start = begin_note(notes, owner, type);
    put(notes, bytes, size);
    end_note(notes, start);
}

static void put_thread_notes(struct output *notes, const struct dump *dump, size_t index) {
    const struct dump_thread *thread = &dump->threads.items[index];
    const struct thread_state *state = &dump->process->states.items[index];
    size_t start = begin_note(notes, "CORE", NT_PRSTATUS);
    put_u32(notes, (uint64_t)dump->info.signal);
    pad_to(notes, start + PRSTATUS_SIGNAL_OFFSET);
    put_u16(notes, (uint64_t)dump->info.signal);
    pad_to(notes, start + prstatus_thread_offset(notes->machine));
    put_u32(notes, (uint64_t)thread->id);
    pad_to(notes, start + prstatus_registers_offset(notes->machine));
    put(notes, state->general.words, state->general.size);
    put_word(notes, state->floating.size > 0);
    end_note(notes, start);
    if (state->floating.size > 0) {
        put_note(notes, "CORE", NT_FPREGSET, state->floating.words, state->floating.size);
    }
    if (dump->info.elf_machine == EM_AARCH64) {
        put_note(notes, "LINUX", NT_ARM_TLS, &thread->thread_pointer.raw, sizeof(uint64_t));
    }
}

static void put_text_field(struct output *notes, const char *text, size_t size) {
    size_t length = strnlen(text, size - 1);
    put(notes, text, length);
    put(notes, NULL, size - length);
}

static void put_process_notes(struct output *notes, const struct dump *dump) {
    const struct dump_info *info = &dump->info;
    size_t start = begin_note(notes, "CORE", NT_PRPSINFO);
    put(notes, NULL, 3 * (size_t)info->machine.word_size); /* state, flags, user and group */
    put_u32(notes, (uint64_t)info->pid);
    put(notes, NULL, 3 * sizeof(uint32_t)); /* parent, group and session */
    put_text_field(notes, basename(dump_main_module(dump)->path), 16);
    put_text_field(notes, info->command, 80);
    end_note(notes, start);

    if (info->signal != 0) {
        start = begin_note(notes, "CORE", NT_SIGINFO);
        put_u32(notes, (uint64_t)info->signal);
        put_u32(notes, 0);
        put_u32(notes, (uint64_t)info->signal_code);
        put(notes, NULL, info->machine.word_size - 4U);
        put_word(notes, info->fault_address.raw);
        pad_to(notes, start + sizeof(siginfo_t));
        end_note(notes, start);
    }
    const text_buffer *auxiliary = &dump->process->auxiliary;
    put_note(notes, "CORE", NT_AUXV, auxiliary->items, auxiliary->count);
}

static void put_file_note(struct output *notes, const struct dump *dump) {
    const struct file_mapping *mappings = dump->file_mappings.items;
    size_t start = begin_note(notes, "CORE", NT_FILE);
    put_word(notes, dump->file_mappings.count);
    put_word(notes, DUMP_PAGE);
    for (size_t i = 0; i < dump->file_mappings.count; i++) {
        put_word(notes, mappings[i].range.start.raw);
        put_word(notes, heap_range_end(mappings[i].range).raw);
        put_word(notes, mappings[i].offset / DUMP_PAGE);
    }
    for (size_t i = 0; i < dump->file_mappings.count; i++) {
        put(notes, mappings[i].path, strlen(mappings[i].path) + 1);
    }
    end_note(notes, start);
}

typedef VECTOR(struct elf_segment) segment_list;

static struct elf_segment load_at(const struct dump_segment *segment, heap_addr address) {
    return (struct elf_segment){
        .type = PT_LOAD,
        .flags = PF_R | (segment->writable ? PF_W : 0) | (segment->executable ? PF_X : 0),
        .address = address.raw,
        .alignment = DUMP_PAGE,
    };
}

/* A mapping that was saved in parts takes a segment for each: saved bytes, then missing ones. */
static bool list_plain_loads(const struct dump *dump, const struct dump_segment *segment,
                             segment_list *loads) {
    uint64_t end = heap_range_end(segment->range).raw;
    for (heap_addr at = segment->range.start; at.raw < end;) {
        struct elf_segment load = load_at(segment, at);
        load.file_size = dump_min(dump_saved_span(dump, at).size, end - at.raw);
        size_t next = dump_search(&dump->saved, heap_addr_plus(at, load.file_size));
        at.raw = next < dump->saved.count && at.raw + load.file_size < end
                     ? dump_min(end, dump->saved.items[next].range.start.raw)
                     : end;
        load.memory_size = at.raw - load.address;
        if (!vector_push(loads, load)) {
            return false;
        }
    }
    return true;
}

/* What the run that holds `start`, or else the first after it, has before `end`. */
static struct page_run next_run(const struct process *process, uint64_t start, uint64_t end) {
    size_t index = dump_search(&process->runs, heap_addr_of(start));
    if (index == process->runs.count || process->runs.items[index].range.start.raw >= end) {
        return (struct page_run){{{end}, 0}, .source = PAGES_MISSING};
    }
    struct page_run run = process->runs.items[index];
    uint64_t from = dump_max(run.range.start.raw, start);
    run.copy += from - run.range.start.raw;
    run.range = (struct heap_range){{from}, dump_min(heap_range_end(run.range).raw, end) - from};
    return run;
}

#define FOR_EACH_RUN(process, run, start, end)                                                     \
    for (struct page_run run = next_run(process, start, end); (run).range.size > 0;                \
         (run) = next_run(process, heap_range_end((run).range).raw, end))

/* Holes do not survive copying or compression, but a reader has to copy what lies between these. */
static bool is_worth_packing(const struct dump *dump, struct heap_range range) {
    enum {
        SMALLEST = 256 << 10,
        MOST_TOUCHED = 16 << 20,
    };
    if (range.size < SMALLEST || dump_saved_span(dump, range.start).size < range.size) {
        return false;
    }
    uint64_t touched = 0;
    FOR_EACH_RUN (dump->process, run, range.start.raw, heap_range_end(range).raw) {
        touched += run.source == PAGES_ZERO ? 0 : run.range.size;
    }
    return touched <= dump_min(range.size / 4, MOST_TOUCHED);
}

/* Each segment is touched pages, then untouched ones. */
static bool list_sparse_loads(const struct dump *dump, const struct dump_segment *segment,
                              segment_list *loads) {
    uint64_t end = heap_range_end(segment->range).raw;
    for (heap_addr at = segment->range.start; at.raw < end;) {
        struct elf_segment load = load_at(segment, at);
        load.flags |= ELF_SEGMENT_SPARSE;
        FOR_EACH_RUN (dump->process, run, at.raw, end) {
            if (run.source == PAGES_ZERO) {
                load.memory_size = dump_min(run.range.size, ELF_SPARSE_ZEROS_LIMIT);
                break;
            }
            load.file_size += run.range.size;
        }
        load.memory_size += load.file_size;
        at.raw += load.memory_size;
        if (!vector_push(loads, load)) {
            return false;
        }
    }
    return true;
}

static bool list_loads(const struct dump *dump, segment_list *loads) {
    bool fits = true;
    for (size_t i = 0; fits && i < dump->segments.count; i++) {
        const struct dump_segment *segment = &dump->segments.items[i];
        fits = is_worth_packing(dump, segment->range) ? list_sparse_loads(dump, segment, loads)
                                                      : list_plain_loads(dump, segment, loads);
    }
    return fits;
}

static size_t section_header_size(struct decode_machine machine) {
    return machine.word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

/* Room for one section header follows it, used if `count` is too large for the header itself. */
static void put_elf_header(struct output *head, const struct dump *dump, size_t count) {
    struct decode_machine machine = head->machine;
    bool is_extended = count >= PN_XNUM;
    uint8_t identity[EI_NIDENT] = ELFMAG;
    identity[EI_CLASS] = machine.word_size == 8 ? ELFCLASS64 : ELFCLASS32;
    identity[EI_DATA] = machine.big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    identity[EI_VERSION] = EV_CURRENT;
    put(head, identity, sizeof identity);
    put_u16(head, ET_CORE);
    put_u16(head, dump->info.elf_machine);
    put_u32(head, EV_CURRENT);
    put_word(head, 0);
    put_word(head, elf_header_size(machine) + section_header_size(machine));
    put_word(head, is_extended ? elf_header_size(machine) : 0);
    put_u32(head, 0);
    put_u16(head, elf_header_size(machine));
    put_u16(head, elf_segment_header_size(machine));
    put_u16(head, is_extended ? PN_XNUM : count);
    put_u16(head, is_extended ? section_header_size(machine) : 0);
    put_u16(head, is_extended);
    put_u16(head, 0);

    put(head, NULL, 3 * sizeof(uint32_t) + 4 * (size_t)machine.word_size);
    put_u32(head, is_extended ? count : 0);
    put(head, NULL, 2 * (size_t)machine.word_size);
}

static void put_segment_header(struct output *head, const struct elf_segment *segment) {
    bool is_wide = head->machine.word_size == 8;
    put_u32(head, segment->type);
    if (is_wide) {
        put_u32(head, segment->flags);
    }
    put_word(head, segment->offset);
    put_word(head, segment->address);
    put_word(head, 0);
    put_word(head, segment->file_size);
    put_word(head, segment->memory_size);
    if (!is_wide) {
        put_u32(head, segment->flags);
    }
    put_word(head, segment->alignment);
}

struct layout {
    const struct process *process;
    struct output head; /* everything before the memory */
    segment_list loads;
    uint64_t file_size;
};

static bool lay_out(const struct dump *dump, struct layout *layout) {
    struct decode_machine machine = dump->info.machine;
    AUTO_FREE struct output notes = {.machine = machine};
    for (size_t i = 0; i < dump->threads.count; i++) {
        put_thread_notes(&notes, dump, i);
        if (i == 0) {
            put_process_notes(&notes, dump);
            put_file_note(&notes, dump);
        }
    }
    if (notes.failed || !list_loads(dump, &layout->loads)) {
        return false;
    }
    size_t count = layout->loads.count + 1;
    put_elf_header(&layout->head, dump, count);
    struct elf_segment note_segment = {
        .type = PT_NOTE,
        .offset = layout->head.bytes.count + count * elf_segment_header_size(machine),
        .file_size = notes.bytes.count,
        .alignment = 4,
    };
    put_segment_header(&layout->head, &note_segment);
    layout->file_size =
        (note_segment.offset + note_segment.file_size + DUMP_PAGE - 1) & -(uint64_t)DUMP_PAGE;
    for (size_t i = 0; i < layout->loads.count; i++) {
        layout->loads.items[i].offset = layout->file_size;
        layout->file_size += layout->loads.items[i].file_size;
        put_segment_header(&layout->head, &layout->loads.items[i]);
    }
    put(&layout->head, notes.bytes.items, notes.bytes.count);
    return !layout->head.failed;
}

static bool write_load(int file, const struct process *process, const struct elf_segment *load) {
    FOR_EACH_RUN (process, run, load->address, load->address + load->file_size) {
        uint64_t offset = load->offset + (run.range.start.raw - load->address);
        if (run.source != PAGES_ZERO && !dump_write_fully(file, run.copy, run.range.size, offset)) {
            return false;
        }
    }
    return true;
}

static bool write_core(int file, void *context) {
    const struct layout *layout = context;
    if (layout->file_size > dump_file_size_limit()) {
        errno = EFBIG;
        return false;
    }
    bool is_written = ftruncate(file, (off_t)layout->file_size) == 0 &&
                      dump_write_fully(file, layout->head.bytes.items, layout->head.bytes.count, 0);
    for (size_t i = 0; is_written && i < layout->loads.count; i++) {
        is_written = write_load(file, layout->process, &layout->loads.items[i]);
    }
    return is_written;
}

/* Its executable, its libraries and any data that it has mapped. */
static bool is_used_by(const struct dump *dump, const char *path) {
    bool is_used = whole_file_is_same(path, dump->info.executable);
    for (size_t i = 0; !is_used && i < dump->segments.count; i++) {
        is_used = whole_file_is_same(path, dump->segments.items[i].path);
    }
    return is_used;
}

bool dump_save(struct dump *dump, const char *path, struct heap_error *error) {
    if (dump->info.kind != DUMP_PROCESS || dump->saved.count == 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "only a live process can be captured");
    }
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "cannot write %s: it is not a regular file",
                         path);
    }
    if (is_used_by(dump, path)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "will not overwrite %s: process %d uses it",
                         path, dump->info.pid);
    }
    struct layout layout = {.process = dump->process, .head.machine = dump->info.machine};
    bool is_saved = false;
    if (!lay_out(dump, &layout)) {
        heap_fail_memory(error);
    } else {
        is_saved = whole_file_write(path, write_core, &layout) ||
                   dump_fail_system(error, "cannot write %s", path);
    }
    free(layout.head.bytes.items);
    free(layout.loads.items);
    return is_saved;
}
