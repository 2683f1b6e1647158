/*
 * Hands libdwarf the sections of a mapped file. Its own ELF reader would copy each of them, and
 * load some that we never use.
 */
#include "reader.h"

#include <support/pages.h>
#include <support/parallel.h>

#include <errno.h>
#include <libdeflate.h>

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Section_a access_section;
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Small byte_order;
#define SECTION(field) as_##field
#define METHOD(name) om_##name
#define ORDER_OF(is_big) ((is_big) ? DW_END_big : DW_END_little)
#define finish_object(debug) dwarf_object_finish(debug)
#else
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Section access_section;
typedef Dwarf_Half section_number;
typedef Dwarf_Endianness byte_order;
#define SECTION(field) field
#define METHOD(name) name
#define ORDER_OF(is_big) ((is_big) ? DW_OBJECT_MSB : DW_OBJECT_LSB)
#define finish_object(debug) dwarf_object_finish(debug, NULL)
#endif

enum {
    SECTION_LIMIT = 12
};

static const char *const section_names[][SECTION_LIMIT] = {
    [SECTIONS_INFO] = {".debug_info", ".debug_abbrev", ".debug_aranges", ".debug_line",
                       ".debug_line_str", ".debug_str", ".debug_str_offsets", ".debug_addr",
                       ".debug_ranges", ".debug_rnglists"},
    [SECTIONS_EH_FRAME] = {".eh_frame"},
    [SECTIONS_DEBUG_FRAME] = {".debug_frame"},
};

struct section {
    const char *name;
    Elf_Scn *handle;
    uint64_t address;
    uint64_t size;        /* once uncompressed */
    uint32_t compression; /* ELFCOMPRESS_ZLIB and so on, or 0 */
    struct dump_span packed;
    void *own_copy;
};

struct object {
    struct dwarf_reader reader;
    const struct elf_file *file;
    access_interface interface;
    struct section sections[SECTION_LIMIT]; /* the first is empty, as in ELF */
    size_t count;
};

static int get_section_info(void *context, section_number index, access_section *out, int *error) {
    const struct object *object = context;
    const struct section *section = &object->sections[index];
    *error = DW_DLE_NE;
    *out = (access_section){
        .SECTION(name) = section->name ?: "",
        .SECTION(type) = section->name ? SHT_PROGBITS : SHT_NULL,
        .SECTION(addr) = section->address,
        .SECTION(size) = section->size,
    };
    return DW_DLV_OK;
}

static byte_order get_byte_order(void *context) {
    const struct object *object = context;
    return ORDER_OF(object->file->image.machine.big_endian);
}

static Dwarf_Small get_word_size(void *context) {
    const struct object *object = context;
    return object->file->image.machine.word_size;
}

static Dwarf_Unsigned get_section_count(void *context) {
    const struct object *object = context;
    return object->count;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
/* libdwarf holds every size against this, so it has to count the sections uncompressed. */
static Dwarf_Unsigned get_filesize(void *context) {
    const struct object *object = context;
    uint64_t size = object->file->image.bytes.size;
    for (size_t i = 0; i < object->count; i++) {
        size += object->sections[i].size;
    }
    return size;
}
#endif

/* Inflating the C library's DWARF is most of a backtrace's cost, and libelf's zlib is slow. */
static void *inflate_section(struct section *section) {
    struct dump_span packed = section->packed;
    AUTO_PAGES void *bytes = pages_allocate(section->size, 1);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (bytes && inflater && packed.size > 0 &&
        libdeflate_zlib_decompress(inflater, packed.bytes, packed.size, bytes, section->size,
                                   NULL) == LIBDEFLATE_SUCCESS) {
        section->own_copy = TAKE(bytes);
    }
    libdeflate_free_decompressor(inflater);
    return section->own_copy;
}

struct inflation {
    struct object *object;
    size_t first;
    size_t end;
};

static void inflate_sections(void *argument) {
    const struct inflation *work = argument;
    for (size_t i = work->first; i < work->end; i++) {
        if (work->object->sections[i].compression == ELFCOMPRESS_ZLIB) {
            inflate_section(&work->object->sections[i]);
        }
    }
}

/* .debug_info, which is listed first, is at least as large as all the others. */
static void inflate_all(struct object *object) {
    struct inflation info = {object, 1, 2};
    struct inflation others = {object, 2, object->count};
    if (object->count > 2 && object->sections[1].compression == ELFCOMPRESS_ZLIB) {
        parallel_pair(inflate_sections, &info, &others);
    }
}

static void *section_contents(struct section *section) {
    if (section->own_copy || section->compression == ELFCOMPRESS_ZLIB) {
        return section->own_copy ?: inflate_section(section);
    }
    if (section->compression != 0 && elf_compress(section->handle, 0, 0) < 0) {
        return NULL;
    }
    section->compression = 0;
    Elf_Data *data = elf_getdata(section->handle, NULL);
    return data && data->d_size == section->size ? data->d_buf : NULL;
}

static int load_section(void *context, section_number index, Dwarf_Small **bytes, int *error) {
    struct object *object = context;
    errno = 0;
    *bytes = section_contents(&object->sections[index]);
    *error = errno == ENOMEM ? DW_DLE_ALLOC_FAIL : DW_DLE_ELF_SECT_ERR;
    return *bytes ? DW_DLV_OK : DW_DLV_ERROR;
}

static const access_methods methods = {
    .METHOD(get_section_info) = get_section_info,
    .METHOD(get_byte_order) = get_byte_order,
    .METHOD(get_length_size) = get_word_size,
    .METHOD(get_pointer_size) = get_word_size,
    .METHOD(get_section_count) = get_section_count,
    .METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
    .METHOD(get_filesize) = get_filesize,
#endif
};

/* libdwarf 20210528 frees memory twice if one of these headers is damaged. */
static bool has_sound_list_headers(struct dump_span bytes, struct decode_machine machine) {
    struct elf_cursor rest = {.machine = machine, .rest = bytes};
    while (rest.rest.size > 0) {
        uint64_t length = elf_take_u32(&rest);
        uint64_t offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
        if (length == UINT32_MAX) {
            const uint8_t *wide = elf_take(&rest, offset_size);
            length = wide ? decode_u64(machine, wide) : 0;
        }
        struct elf_cursor table = {.machine = machine, .rest = dump_slice(rest.rest, 0, length)};
        bool is_sound = elf_take_u16(&table) == 5 && elf_take_u8(&table) == machine.word_size &&
                        elf_take_u8(&table) == 0;
        uint64_t offsets = elf_take_u32(&table);
        elf_take(&table, offsets * offset_size);
        elf_take(&rest, length);
        if (!is_sound || table.overran || rest.overran) {
            return false;
        }
    }
    return true;
}

static void add_section(struct object *object, const char *name) {
    struct section section = {.name = name, .handle = dump_elf_section(object->file, name)};
    GElf_Shdr header;
    GElf_Chdr compression;
    if (!section.handle || !gelf_getshdr(section.handle, &header)) {
        return;
    }
    section.address = header.sh_addr;
    section.size = header.sh_size;
    if (gelf_getchdr(section.handle, &compression)) {
        section.compression = compression.ch_type;
        section.size = compression.ch_size;
        section.packed =
            dump_slice(dump_elf_section_bytes(object->file, section.handle),
                       gelf_fsize(object->file->elf, ELF_T_CHDR, 1, EV_CURRENT), UINT64_MAX);
    }
    if (section.size > 0) {
        object->sections[object->count++] = section;
    }
}

void dump_dwarf_note_error(const struct dwarf_reader *reader, Dwarf_Error error) {
    Dwarf_Unsigned number = error ? dwarf_errno(error) : DW_DLE_NE;
    if (number == DW_DLE_ALLOC_FAIL || number == DW_DLE_DBG_ALLOC ||
        number == DW_DLE_FAILSAFE_ERRVAL) {
        dump_note_no_memory(reader->dump);
    }
}

/* For the calls that libdwarf makes to itself with nowhere to put an error. */
static void note_error(Dwarf_Error error, Dwarf_Ptr reader) {
    dump_dwarf_note_error(reader, error);
}

static void free_object(struct object *object) {
    for (size_t i = 0; i < object->count; i++) {
        pages_free(object->sections[i].own_copy);
    }
    free(object);
}

static struct object *new_object(const struct dump *dump, const struct elf_file *file) {
    struct object *object = malloc(sizeof *object);
    if (!object) {
        dump_note_no_memory(dump);
        return NULL;
    }
    *object = (struct object){{.dump = dump}, file, {object, &methods}, .count = 1};
    return object;
}

static struct dwarf_reader *start_reading(struct object *object) {
    Dwarf_Error error = NULL;
    int result = dwarf_object_init_b(&object->interface, note_error, &object->reader,
                                     DW_GROUPNUMBER_ANY, &object->reader.debug, &error);
    if (result == DW_DLV_ERROR && error) {
        note_error(error, &object->reader);
        dwarf_dealloc_error(NULL, error);
    }
    if (result != DW_DLV_OK) {
        free_object(object);
        return NULL;
    }
    return &object->reader;
}

struct dwarf_reader *dump_dwarf_open(const struct dump *dump, const struct elf_file *file,
                                     enum dwarf_sections sections) {
    const char *const *names = section_names[sections];
    struct object *object =
        file && dump_elf_section(file, names[0]) ? new_object(dump, file) : NULL;
    if (!object) {
        return NULL;
    }
    for (; *names; names++) {
        add_section(object, *names);
    }
    inflate_all(object);
    /* It is listed last, and without it only functions whose code is in pieces lose their names. */
    if (!has_sound_list_headers(dump_dwarf_section(&object->reader, ".debug_rnglists"),
                                file->image.machine)) {
        pages_free(object->sections[--object->count].own_copy);
    }
    return start_reading(object);
}

struct dwarf_reader *dump_dwarf_open_eh_frame(const struct dump *dump, const struct elf_file *file,
                                              void *bytes, struct heap_range place) {
    struct object *object = new_object(dump, file);
    if (!object) {
        pages_free(bytes);
        return NULL;
    }
    object->sections[object->count++] = (struct section){
        .name = ".eh_frame",
        .address = place.start.raw,
        .size = place.size,
        .own_copy = bytes,
    };
    return start_reading(object);
}

struct dump_span dump_dwarf_section(struct dwarf_reader *reader, const char *name) {
    struct object *object = (struct object *)reader;
    for (size_t i = 1; object && i < object->count; i++) {
        Dwarf_Small *bytes;
        int error;
        if (strcmp(object->sections[i].name, name) != 0) {
            continue;
        }
        if (load_section(object, (section_number)i, &bytes, &error) == DW_DLV_OK) {
            return (struct dump_span){bytes, object->sections[i].size};
        }
        if (error == DW_DLE_ALLOC_FAIL) {
            dump_note_no_memory(reader->dump);
        }
    }
    return (struct dump_span){0};
}

void dump_dwarf_close(struct dwarf_reader *reader) {
    if (reader) {
        finish_object(reader->debug);
        free_object((struct object *)reader);
    }
}
