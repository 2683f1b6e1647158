/* The steps of opening a core file. */
#ifndef DUMP_CORE_CORE_H
#define DUMP_CORE_CORE_H

#include "internal.h"

/* Parses the header of a core. For anything else, says what the file called `name` is instead. */
bool dump_core_identify(struct dump_span bytes, const char *name, struct elf_image *image,
                        struct heap_error *error);

/* Fills in the threads, files and process details. False when out of memory. */
bool dump_core_read_notes(struct dump *dump, const struct elf_image *image);

/* Fills in the segments and saved ranges, once the notes are read. False when out of memory. */
bool dump_core_read_segments(struct dump *dump, const struct elf_image *image);

bool dump_is_compressed(struct dump_span bytes);

/* The descriptor of a private file with no name that holds the core, or -1 on failure. */
int dump_decompress(struct dump_span bytes, const char *name, const struct dump_options *options,
                    struct heap_error *error);

#endif
