#include "format.h"

#include "internal.h"

#include <stdio.h>

static bool has_magic(struct dump_span bytes) {
    return bytes.size >= SELFMAG && memcmp(bytes.bytes, ELFMAG, SELFMAG) == 0;
}

/* With 65,535 segments or more, the first section header holds their number. */
static uint64_t extended_segment_count(const struct elf_image *image, uint64_t sections_offset) {
    struct elf_cursor cursor = {.machine = image->machine, .rest = image->bytes};
    elf_take(&cursor, sections_offset);
    elf_take(&cursor, image->machine.word_size == 8 ? offsetof(Elf64_Shdr, sh_info)
                                                    : offsetof(Elf32_Shdr, sh_info));
    uint32_t stated = elf_take_u32(&cursor);
    if (sections_offset != 0 && !cursor.overran) {
        return stated;
    }
    /* That header comes last and was cut off. The table ends where the first contents begin. */
    size_t entry_size = elf_segment_header_size(image->machine);
    uint64_t room = dump_slice(image->bytes, image->table_offset, UINT64_MAX).size;
    size_t count = 0;
    for (; count < room / entry_size; count++) {
        struct elf_segment segment = dump_elf_segment(image, count);
        if (segment.file_size > 0 && segment.offset > image->table_offset) {
            room = dump_min(room, segment.offset - image->table_offset);
        }
    }
    return dump_max(count, PN_XNUM);
}

bool dump_elf_parse(struct dump_span bytes, struct elf_image *image) {
    if (bytes.size < EI_NIDENT || !has_magic(bytes)) {
        return false;
    }
    uint8_t class = bytes.bytes[EI_CLASS];
    uint8_t order = bytes.bytes[EI_DATA];
    if ((class != ELFCLASS32 && class != ELFCLASS64) ||
        (order != ELFDATA2LSB && order != ELFDATA2MSB)) {
        return false;
    }
    *image = (struct elf_image){
        .bytes = bytes,
        .machine = {.word_size = class == ELFCLASS64 ? 8 : 4, .big_endian = order == ELFDATA2MSB},
    };
    struct elf_cursor cursor = {.machine = image->machine, .rest = bytes};
    elf_take(&cursor, EI_NIDENT);
    image->type = elf_take_u16(&cursor);
    image->elf_machine = elf_take_u16(&cursor);
    elf_take_u32(&cursor); /* version */
    image->entry = elf_take_word(&cursor);
    image->table_offset = elf_take_word(&cursor);
    uint64_t sections_offset = elf_take_word(&cursor);
    elf_take_u32(&cursor); /* flags */
    elf_take_u16(&cursor); /* header size */
    size_t entry_size = elf_take_u16(&cursor);
    uint16_t count = elf_take_u16(&cursor);
    size_t expected_size = elf_segment_header_size(image->machine);
    if (bytes.size < elf_header_size(image->machine) || (count && entry_size != expected_size)) {
        return false;
    }
    image->declared_segments =
        count == PN_XNUM ? extended_segment_count(image, sections_offset) : count;
    uint64_t room = dump_slice(bytes, image->table_offset, UINT64_MAX).size;
    image->segment_count = (size_t)dump_min(image->declared_segments, room / expected_size);
    return true;
}

struct elf_segment dump_elf_segment(const struct elf_image *image, size_t index) {
    size_t size = elf_segment_header_size(image->machine);
    struct elf_cursor cursor = {
        .machine = image->machine,
        .rest = dump_slice(image->bytes, image->table_offset + index * size, size),
    };
    bool is_wide = image->machine.word_size == 8;
    struct elf_segment segment = {.type = elf_take_u32(&cursor)};
    if (is_wide) {
        segment.flags = elf_take_u32(&cursor);
    }
    segment.offset = elf_take_word(&cursor);
    segment.address = elf_take_word(&cursor);
    elf_take_word(&cursor); /* physical address */
    segment.file_size = elf_take_word(&cursor);
    segment.memory_size = dump_min(elf_take_word(&cursor), UINT64_MAX - segment.address);
    if (!is_wide) {
        segment.flags = elf_take_u32(&cursor);
    }
    segment.alignment = elf_take_word(&cursor);
    return segment;
}

bool dump_elf_find_segment(const struct elf_image *image, uint32_t type,
                           struct elf_segment *segment) {
    for (size_t i = 0; i < image->segment_count; i++) {
        *segment = dump_elf_segment(image, i);
        if (segment->type == type) {
            return true;
        }
    }
    return false;
}

static uint64_t end_of(uint64_t offset, uint64_t size) {
    return offset + dump_min(size, UINT64_MAX - offset);
}

uint64_t dump_elf_promised_size(const struct elf_image *image) {
    uint64_t table_size = image->declared_segments * elf_segment_header_size(image->machine);
    uint64_t size = end_of(image->table_offset, table_size);
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment segment = dump_elf_segment(image, i);
        if (segment.file_size > 0) {
            size = dump_max(size, end_of(segment.offset, segment.file_size));
        }
    }
    return size;
}

struct heap_range dump_elf_loaded_range(const struct elf_image *image) {
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment segment = dump_elf_segment(image, i);
        if (segment.type == PT_LOAD) {
            if (start == UINT64_MAX) {
                start = segment.address - segment.offset;
            }
            end = dump_max(end, segment.address + segment.memory_size);
        }
    }
    return start < end ? (struct heap_range){{start}, end - start} : (struct heap_range){0};
}

/* The last note's padding is sometimes left out. */
static void skip_padding(struct elf_cursor *cursor, uint64_t used, uint64_t alignment) {
    uint64_t padding = -used & (alignment == 8 ? 7 : 3);
    elf_take(cursor, dump_min(padding, cursor->rest.size));
}

bool dump_elf_next_note(struct elf_cursor *cursor, uint64_t alignment, struct elf_note *note) {
    note->owner.size = elf_take_u32(cursor);
    note->contents.size = elf_take_u32(cursor);
    note->type = elf_take_u32(cursor);
    note->owner.bytes = elf_take(cursor, note->owner.size);
    skip_padding(cursor, sizeof(Elf32_Nhdr) + note->owner.size, alignment);
    note->contents.bytes = elf_take(cursor, note->contents.size);
    skip_padding(cursor, note->contents.size, alignment);
    return !cursor->overran;
}

bool dump_elf_note_is(const struct elf_note *note, const char *owner, uint32_t type) {
    return note->type == type && note->owner.size == strlen(owner) + 1 &&
           memcmp(note->owner.bytes, owner, note->owner.size) == 0;
}

bool dump_elf_format_build_id(struct dump_span id, char text[BUILD_ID_TEXT_SIZE]) {
    if (id.size <= 1 || id.size > BUILD_ID_TEXT_SIZE / 2) {
        return false;
    }
    for (size_t i = 0; i < id.size; i++) {
        snprintf(text + 2 * i, 3, "%02x", id.bytes[i]);
    }
    return true;
}

bool dump_elf_build_id(struct elf_cursor notes, uint64_t alignment, char text[BUILD_ID_TEXT_SIZE]) {
    struct elf_note note;
    while (dump_elf_next_note(&notes, alignment, &note)) {
        if (dump_elf_note_is(&note, "GNU", NT_GNU_BUILD_ID) &&
            dump_elf_format_build_id(note.contents, text)) {
            return true;
        }
    }
    return false;
}
