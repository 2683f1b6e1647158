/*
 * Ruling out units without parsing them. A DIE can have a name or an address only if the bytes that
 * stand for it occur in its unit, and bytes are far cheaper to look for.
 */
#include "reader.h"

static struct sieve new_sieve(struct dwarf_reader *reader, const char *tables) {
    return (struct sieve){
        .info = dump_dwarf_section(reader, ".debug_info"),
        .tables = dump_dwarf_section(reader, tables),
        .machine = reader->dump->info.machine,
    };
}

/* The low half will do for an offset or an address of any width. */
static void add_pattern(struct sieve *sieve, uint64_t number) {
    uint32_t ordered = decode_u32(sieve->machine, &(uint32_t){(uint32_t)number});
    sieve->passes_all = sieve->count == SIEVE_PATTERN_LIMIT;
    if (!sieve->passes_all) {
        memcpy(sieve->patterns[sieve->count++], &ordered, sizeof ordered);
    }
}

/* The linker may have merged the name into the end of any longer one. */
static void add_string_offsets(struct sieve *sieve, struct dump_span strings) {
    for (uint64_t offset = 0; offset < strings.size && !sieve->passes_all; offset++) {
        const uint8_t *found = memmem(strings.bytes + offset, strings.size - offset, sieve->name,
                                      strlen(sieve->name) + 1);
        if (!found) {
            break;
        }
        offset = (uint64_t)(found - strings.bytes);
        add_pattern(sieve, offset);
    }
}

struct sieve dump_sieve_for_name(struct dwarf_reader *reader, const char *name) {
    struct sieve sieve = new_sieve(reader, ".debug_str_offsets");
    sieve.name = name;
    add_string_offsets(&sieve, dump_dwarf_section(reader, ".debug_str"));
    add_string_offsets(&sieve, dump_dwarf_section(reader->supplement, ".debug_str"));
    return sieve;
}

struct sieve dump_sieve_for_address(struct dwarf_reader *reader, uint64_t address) {
    struct sieve sieve = new_sieve(reader, ".debug_addr");
    add_pattern(&sieve, address);
    return sieve;
}

/* memmem is slow on short patterns. DWARF is mostly small numbers, so go by the largest byte. */
static bool contains(struct dump_span text, const uint8_t *pattern, size_t size) {
    size_t rarest = 0;
    for (size_t i = 0; i < size; i++) {
        rarest = pattern[i] > pattern[rarest] ? i : rarest;
    }
    for (uint64_t start = 0; start + size <= text.size; start++) {
        const uint8_t *found =
            memchr(text.bytes + start + rarest, pattern[rarest], text.size - size - start + 1);
        if (!found) {
            break;
        }
        start = (uint64_t)(found - text.bytes) - rarest;
        if (memcmp(text.bytes + start, pattern, size) == 0) {
            return true;
        }
    }
    return false;
}

/* A table follows its length and four more bytes. In 64-bit DWARF we find no length there. */
static struct dump_span table_at(const struct sieve *sieve, Dwarf_Off offset) {
    if (offset == 0) {
        return (struct dump_span){0};
    }
    struct elf_cursor header = {
        .machine = sieve->machine,
        .rest = dump_slice(sieve->tables, offset - 2 * sizeof(uint32_t), sizeof(uint32_t)),
    };
    return dump_slice(sieve->tables, offset, elf_take_u32(&header) ?: UINT64_MAX);
}

bool dump_sieve_passes(const struct sieve *sieve, const struct dwarf_unit *unit) {
    struct dump_span dies = dump_slice(sieve->info, unit->die, unit->end - unit->die);
    struct dump_span table = table_at(sieve, sieve->name ? unit->strings : unit->addresses);
    bool passes = sieve->passes_all;
    for (size_t i = 0; i < sieve->count && !passes; i++) {
        passes = contains(table, sieve->patterns[i], sizeof sieve->patterns[i]) ||
                 contains(dies, sieve->patterns[i], sizeof sieve->patterns[i]);
    }
    return passes ||
           (sieve->name && contains(dies, (const uint8_t *)sieve->name, strlen(sieve->name) + 1));
}
