/* The notes that Linux, gdb, qemu and the runtime put in a core. */
#include "core.h"

#include <signal.h>

static bool read_thread(struct dump *dump, struct dump_span status) {
    struct decode_machine machine = dump->info.machine;
    size_t registers_offset = prstatus_registers_offset(machine);
    if (status.size < registers_offset) {
        return true;
    }
    pid_t id = (pid_t)decode_u32(machine, status.bytes + prstatus_thread_offset(machine));
    if (dump->threads.count == 0) {
        int signal = decode_u16(machine, status.bytes + PRSTATUS_SIGNAL_OFFSET);
        /* gcore records the signal with which it stopped a healthy process. */
        dump->info.signal = signal == SIGSTOP ? 0 : signal;
        dump->info.pid = dump->info.pid ?: id;
    }
    return dump_add_thread(dump, id, dump_slice(status, registers_offset, UINT64_MAX));
}

/* The start of struct elf_prpsinfo varies with the width of a user ID, so count from its end. */
static bool read_process(struct dump *dump, struct dump_span details) {
    enum {
        ARGUMENTS_SIZE = 80,
        NAME_SIZE = 16,
        IDS_SIZE = 16
    };
    if (details.size < ARGUMENTS_SIZE + NAME_SIZE + IDS_SIZE) {
        return true;
    }
    const uint8_t *arguments = details.bytes + details.size - ARGUMENTS_SIZE;
    dump->info.pid = (pid_t)decode_u32(dump->info.machine, arguments - NAME_SIZE - IDS_SIZE);
    char command[ARGUMENTS_SIZE + 1] = {0};
    memcpy(command, arguments, ARGUMENTS_SIZE);
    for (size_t end = strlen(command); end > 0 && command[end - 1] == ' '; end--) {
        command[end - 1] = '\0';
    }
    dump->info.command = dump_keep_string(dump, command);
    return dump->info.command != NULL;
}

static bool read_files(struct dump *dump, struct dump_span contents) {
    struct elf_cursor entries = {.machine = dump->info.machine, .rest = contents};
    uint64_t count = elf_take_word(&entries);
    uint64_t page_size = elf_take_word(&entries);
    uint64_t entry_size =
        3 * (entries.machine.word_size == 8 ? sizeof(Elf64_Addr) : sizeof(Elf32_Addr));
    if (count > entries.rest.size / entry_size) {
        return true;
    }
    struct dump_span names = dump_slice(entries.rest, count * entry_size, UINT64_MAX);
    uint64_t previous_end = 0;
    for (uint64_t i = 0; i < count && names.size > 0 && memchr(names.bytes, 0, names.size); i++) {
        uint64_t start = elf_take_word(&entries);
        uint64_t end = elf_take_word(&entries);
        struct file_mapping mapping = {
            .range = {{start}, end - start},
            .offset = elf_take_word(&entries) * page_size,
            .path = dump_keep_string(dump, (const char *)names.bytes),
        };
        if (!mapping.path) {
            return false;
        }
        names = dump_slice(names, strlen(mapping.path) + 1, UINT64_MAX);
        if (start >= previous_end && start < end) {
            previous_end = end;
            if (!vector_push(&dump->file_mappings, mapping)) {
                return false;
            }
        }
    }
    return true;
}

static void read_signal(struct dump *dump, struct dump_span siginfo) {
    struct elf_cursor cursor = {.machine = dump->info.machine, .rest = siginfo};
    int signal = (int)elf_take_u32(&cursor);
    elf_take_u32(&cursor); /* errno */
    int code = (int)elf_take_u32(&cursor);
    elf_take(&cursor, cursor.machine.word_size - 4U);
    uint64_t address = elf_take_word(&cursor);
    if (!cursor.overran && signal == dump->info.signal) {
        dump_set_signal_details(dump, code, address);
    }
}

static bool read_note(struct dump *dump, const struct elf_note *note) {
    if (dump_elf_note_is(note, "CORE", NT_PRSTATUS)) {
        return read_thread(dump, note->contents);
    }
    if (dump_elf_note_is(note, "LINUX", NT_ARM_TLS) && dump->threads.count > 0) {
        struct elf_cursor cursor = {.machine = dump->info.machine, .rest = note->contents};
        dump->threads.items[dump->threads.count - 1].thread_pointer.raw = elf_take_word(&cursor);
    }
    return vector_push(&dump->notes, *note);
}

bool dump_core_read_notes(struct dump *dump, const struct elf_image *image) {
    uint64_t budget = image->bytes.size; /* against segments that repeat the same notes */
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment segment = dump_elf_segment(image, i);
        if (segment.type != PT_NOTE) {
            continue;
        }
        struct elf_cursor cursor = {
            .machine = image->machine,
            .rest = dump_slice(image->bytes, segment.offset, dump_min(segment.file_size, budget)),
        };
        budget -= cursor.rest.size;
        struct elf_note note;
        while (dump_elf_next_note(&cursor, 4, &note) && note.owner.size > 0) {
            if (!read_note(dump, &note)) {
                return false;
            }
        }
    }
    dump_read_auxiliary(dump, dump_note(dump, "CORE", NT_AUXV));
    read_signal(dump, dump_note(dump, "CORE", NT_SIGINFO));
    return read_process(dump, dump_note(dump, "CORE", NT_PRPSINFO)) &&
           read_files(dump, dump_note(dump, "CORE", NT_FILE));
}
