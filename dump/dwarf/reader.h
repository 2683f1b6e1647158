#ifndef DUMP_DWARF_READER_H
#define DUMP_DWARF_READER_H

struct module_dwarf;

static inline void dump_dwarf_release(struct module_dwarf *dwarf) {
    (void)dwarf;
}

#endif
