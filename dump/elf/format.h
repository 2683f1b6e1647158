/*
 * ELF headers, segments and notes of any class and byte order. libelf wants whole files, whereas
 * these also serve cores that were cut short and the first pages of modules in target memory.
 */
#ifndef DUMP_ELF_FORMAT_H
#define DUMP_ELF_FORMAT_H

#include <dump/dump.h>

#include <elf.h>

/* The part of `size` bytes at `offset` that lies within `span`. */
static inline struct dump_span dump_slice(struct dump_span span, uint64_t offset, uint64_t size) {
    if (offset >= span.size) {
        return (struct dump_span){0};
    }
    uint64_t rest = span.size - offset;
    return (struct dump_span){span.bytes + offset, size < rest ? size : rest};
}

/* Reading past the end gives zeros and sets `overran`. */
struct elf_cursor {
    struct decode_machine machine;
    struct dump_span rest;
    bool overran;
};

static inline const uint8_t *elf_take(struct elf_cursor *cursor, uint64_t size) {
    const uint8_t *bytes = cursor->rest.bytes;
    cursor->overran |= size > cursor->rest.size;
    cursor->rest = dump_slice(cursor->rest, size, UINT64_MAX);
    return cursor->overran ? NULL : bytes;
}

static inline uint8_t elf_take_u8(struct elf_cursor *cursor) {
    const uint8_t *bytes = elf_take(cursor, 1);
    return bytes ? *bytes : 0;
}

static inline uint16_t elf_take_u16(struct elf_cursor *cursor) {
    const uint8_t *bytes = elf_take(cursor, 2);
    return bytes ? decode_u16(cursor->machine, bytes) : 0;
}

static inline uint32_t elf_take_u32(struct elf_cursor *cursor) {
    const uint8_t *bytes = elf_take(cursor, 4);
    return bytes ? decode_u32(cursor->machine, bytes) : 0;
}

static inline uint64_t elf_take_word(struct elf_cursor *cursor) {
    const uint8_t *bytes = elf_take(cursor, cursor->machine.word_size);
    return bytes ? decode_word(cursor->machine, bytes) : 0;
}

/* The beginning of an ELF file, or all of it. */
struct elf_image {
    struct dump_span bytes;
    struct decode_machine machine;
    uint16_t type;
    uint16_t elf_machine;
    uint64_t entry;
    uint64_t table_offset;
    uint64_t declared_segments;
    size_t segment_count; /* whose headers lie within `bytes` */
};

struct elf_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
};

/*
 * A flag of our own, on the segments of a mapping that was hardly touched, such as a thread's
 * stack. What such a segment has beyond its bytes in the file is zeros, where in any other it is
 * missing.
 */
enum {
    ELF_SEGMENT_SPARSE = 1 << 20,
    ELF_SPARSE_ZEROS_LIMIT = 64 << 20, /* in one segment, so that a tiny file cannot claim much */
};

struct elf_note {
    struct dump_span owner;
    uint32_t type;
    struct dump_span contents;
};

static inline size_t elf_header_size(struct decode_machine machine) {
    return machine.word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static inline size_t elf_segment_header_size(struct decode_machine machine) {
    return machine.word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

/* False unless `bytes` starts with a whole ELF header. The image borrows them. */
bool dump_elf_parse(struct dump_span bytes, struct elf_image *image);

struct elf_segment dump_elf_segment(const struct elf_image *image, size_t index);

/* The first of its type. */
bool dump_elf_find_segment(const struct elf_image *image, uint32_t type,
                           struct elf_segment *segment);

/* How long the headers say that the file is. */
uint64_t dump_elf_promised_size(const struct elf_image *image);

/* The link-time addresses from the ELF header to the end of the last loaded segment. */
struct heap_range dump_elf_loaded_range(const struct elf_image *image);

/* False at the end of a note segment, or at a damaged note. */
bool dump_elf_next_note(struct elf_cursor *cursor, uint64_t alignment, struct elf_note *note);
bool dump_elf_note_is(const struct elf_note *note, const char *owner, uint32_t type);

enum {
    BUILD_ID_TEXT_SIZE = 129
};

/* Each writes a build ID in hexadecimal. False, with nothing written, if there is none. */
bool dump_elf_format_build_id(struct dump_span id, char text[BUILD_ID_TEXT_SIZE]);
bool dump_elf_build_id(struct elf_cursor notes, uint64_t alignment, char text[BUILD_ID_TEXT_SIZE]);

#endif
