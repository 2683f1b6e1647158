/* Where a module's file and its debug file are looked for. */
#include "files.h"
#include "live/process.h"
#include "module.h"

#include <support/text.h>
#include <support/whole_file.h>

#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct search {
    const struct dump *dump;
    struct module *module;
    /* Takes the file, or says why not. */
    bool (*accept)(const struct search *, struct elf_file *, struct heap_error *);
    const char *build_id; /* "" if it is unknown */
    char tried[512];      /* each path between a space and a comma */
};

static void note_tried(struct search *search, const char *path, const char *objection) {
    char entry[sizeof search->tried];
    size_t used = strlen(search->tried);
    int length = objection ? snprintf(entry, sizeof entry, " %s (%s),", path, objection)
                           : snprintf(entry, sizeof entry, " %s,", path);
    /* The process is most often long gone, and not worth the user's attention. */
    bool is_noise = !objection && text_starts_with(path, "/proc/");
    if (!is_noise && used + (size_t)length < sizeof entry && !strstr(search->tried, entry)) {
        stpcpy(search->tried + used, entry);
    }
}

__attribute__((format(printf, 2, 3))) static bool try_path(struct search *search,
                                                           const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length <= 0 || length >= PATH_MAX) {
        return false;
    }
    struct heap_error error;
    struct elf_file *file = dump_elf_open(path, &error);
    if (file && search->accept(search, file, &error)) {
        return true;
    }
    if (error.code == HEAP_ERROR_MEMORY) {
        dump_note_no_memory(search->dump);
    }
    note_tried(search, path, file ? error.message : NULL);
    dump_elf_close(file);
    return false;
}

/* Under the sysroot, in the target's container if it still runs, and as it is. */
static bool try_in_roots(struct search *search, const char *path) {
    const struct dump *dump = search->dump;
    bool is_absolute = path[0] == '/';
    return (dump->sysroot &&
            try_path(search, "%s%s%s", dump->sysroot, is_absolute ? "" : "/", path)) ||
           try_path(search, "%s", path) ||
           (is_absolute && try_path(search, "/proc/%d/root%s", dump->info.pid, path));
}

/* Under the sysroot itself, beside the core and in the working directory. */
static bool try_nearby(struct search *search, const char *name) {
    const struct dump *dump = search->dump;
    return (dump->sysroot && try_path(search, "%s/%s", dump->sysroot, name)) ||
           (dump->directory && try_path(search, "%s/%s", dump->directory, name)) ||
           try_path(search, "./%s", name);
}

static bool try_build_id(struct search *search, const char *suffix) {
    const char *id = search->build_id;
    char path[PATH_MAX];
    return id[0] != '\0' &&
           dump_format_path(path, DEBUG_ROOT "/.build-id/%.2s/%s%s", id, id + 2, suffix) &&
           try_in_roots(search, path);
}

/* What a live process runs is known for certain, even if its path now leads to a look-alike. */
static bool try_running_executable(struct search *search) {
    const char *path = search->module->public.path;
    char running[PATH_MAX];
    dump_format_path(running, "/proc/%d/exe", search->dump->process->reader);
    return try_path(search, "%s", whole_file_is_same(path, running) ? path : running);
}

static bool accept_file(const struct search *search, struct elf_file *file,
                        struct heap_error *error) {
    return dump_module_accept(search->dump, search->module, file, error);
}

static bool search_for_file(struct search *search) {
    const struct dump_module *module = &search->module->public;
    if (module->is_executable && search->dump->process && try_running_executable(search)) {
        return true;
    }
    pid_t pid = search->dump->info.pid;
    bool is_named = module->path[0] != '\0';
    return (is_named && try_in_roots(search, module->path)) ||
           (module->is_executable && try_path(search, "/proc/%d/exe", pid)) ||
           (is_named && try_nearby(search, basename(module->path))) || try_build_id(search, "");
}

static bool use_chosen_executable(const struct dump *dump, struct module *module, const char *path,
                                  struct heap_error *error) {
    struct elf_file *file = dump_elf_open(path, error);
    if (!file) {
        return false;
    }
    struct heap_error objection;
    if (dump_module_accept(dump, module, file, &objection)) {
        return true;
    }
    dump_elf_close(file);
    const char *id = module->public.build_id;
    return heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "%s does not match the executable in the dump%s%s: %s", path,
                     id[0] != '\0' ? ", which has build ID " : "", id, objection.message);
}

bool dump_find_executable(struct dump *dump, struct module *module, const char *chosen,
                          struct heap_error *error) {
    struct search search = {dump, module, accept_file, .build_id = module->public.build_id};
    module->sought_file = true;
    if (chosen && !use_chosen_executable(dump, module, chosen, error)) {
        return false;
    }
    if (chosen || search_for_file(&search)) {
        dump->info.executable = module->file->path;
        return true;
    }
    const char *id = module->public.build_id;
    dump->info.executable_problem = string_pool_format(
        &dump->cache->strings, "cannot find the executable (%s%s); pass --exe or --sysroot%s%.*s",
        id[0] != '\0' ? "build ID " : "no build ID", id, search.tried[0] ? "; tried" : "",
        (int)strlen(search.tried) - 1, search.tried);
    return dump->info.executable_problem || heap_fail_memory(error);
}

/* The kernel's own library exists only in memory, and libdwarf reads only files. */
static void copy_vdso(const struct dump *dump, struct module *module) {
    enum {
        LIMIT = 16 * DUMP_PAGE
    };
    const struct dump_segment *segment = dump_segment_at(dump, module->range.start);
    uint8_t bytes[LIMIT];
    size_t size = segment ? (size_t)dump_min(segment->range.size, LIMIT) : 0;
    if (size == 0 || !dump_read_saved(dump, module->range.start, bytes, size)) {
        return;
    }
    int descriptor = memfd_create("vdso", MFD_CLOEXEC);
    if (descriptor < 0) {
        return;
    }
    if (size > dump_file_size_limit() || !dump_write_fully(descriptor, bytes, size, 0)) {
        close(descriptor);
        return;
    }
    struct heap_error error;
    module->file = dump_elf_adopt(descriptor, module->public.path, &error);
    if (!module->file && error.code == HEAP_ERROR_MEMORY) {
        dump_note_no_memory(dump);
    }
}

const struct elf_file *dump_module_file(const struct dump *dump, struct module *module) {
    if (!__atomic_load_n(&module->sought_file, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&dump->cache->lock);
        if (!module->sought_file && module->is_vdso) {
            copy_vdso(dump, module);
        } else if (!module->sought_file) {
            struct search search = {dump, module, accept_file, .build_id = module->public.build_id};
            search_for_file(&search);
        }
        __atomic_store_n(&module->sought_file, true, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&dump->cache->lock);
    }
    return module->file;
}

struct debuglink {
    const char *name;
    uint32_t checksum;
};

static bool read_debuglink(const struct elf_file *file, struct debuglink *link) {
    struct dump_span bytes = dump_elf_section_bytes(file, dump_elf_section(file, ".gnu_debuglink"));
    if (bytes.size <= sizeof link->checksum) {
        return false;
    }
    size_t name_size = bytes.size - sizeof link->checksum;
    link->name = (const char *)bytes.bytes;
    link->checksum = decode_u32(file->image.machine, bytes.bytes + name_size);
    return memchr(link->name, '\0', name_size) && !strchr(link->name, '/');
}

static bool accept_debug_file(const struct search *search, struct elf_file *file,
                              struct heap_error *error) {
    struct module *module = search->module;
    struct debuglink link;
    bool matches;
    if (module->public.build_id[0] != '\0') {
        matches = strcmp(module->public.build_id, file->build_id) == 0;
    } else {
        matches =
            module->file && read_debuglink(module->file, &link) &&
            libdeflate_crc32(0, file->image.bytes.bytes, file->image.bytes.size) == link.checksum;
    }
    /* A debuglink may bear the very name of the stripped file. */
    if (!matches || !(dump_elf_has_dwarf(file) || dump_elf_section(file, ".symtab"))) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "not its debug file");
    }
    module->debug_file = file;
    return true;
}

static bool try_debuglink_beside(struct search *search, const char *owner, const char *name) {
    char directory[PATH_MAX];
    char path[PATH_MAX];
    dump_directory_of(owner, directory);
    return (dump_format_path(path, "%s/%s", directory, name) && try_in_roots(search, path)) ||
           (dump_format_path(path, "%s/.debug/%s", directory, name) &&
            try_in_roots(search, path)) ||
           (dump_format_path(path, DEBUG_ROOT "/%s/%s", directory, name) &&
            try_in_roots(search, path));
}

static bool try_debuglink(struct search *search, const struct elf_file *file) {
    struct debuglink link;
    return file && read_debuglink(file, &link) &&
           (try_debuglink_beside(search, file->path, link.name) ||
            try_debuglink_beside(search, search->module->public.path, link.name) ||
            try_nearby(search, link.name));
}

const struct elf_file *dump_module_debug_file(const struct dump *dump, struct module *module) {
    if (!module->sought_debug_file) {
        module->sought_debug_file = true;
        const struct elf_file *file = dump_module_file(dump, module);
        struct search search = {dump, module, accept_debug_file,
                                .build_id = module->public.build_id};
        if (!(file && dump_elf_has_dwarf(file)) && !try_build_id(&search, ".debug")) {
            try_debuglink(&search, file);
        }
    }
    return module->debug_file;
}

static bool accept_supplement(const struct search *search, struct elf_file *file,
                              struct heap_error *error) {
    if (strcmp(file->build_id, search->build_id) != 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "not its shared debug file");
    }
    search->module->supplement = file;
    return true;
}

/* The link is a path, which may start from the owner's real directory, and then a build ID. */
const struct elf_file *dump_module_supplement(const struct dump *dump, struct module *module,
                                              const struct elf_file *owner) {
    struct dump_span link =
        dump_elf_section_bytes(owner, dump_elf_section(owner, ".gnu_debugaltlink"));
    const char *path = (const char *)link.bytes;
    char id[BUILD_ID_TEXT_SIZE];
    if (link.size == 0 ||
        !dump_elf_format_build_id(dump_slice(link, strnlen(path, link.size) + 1, UINT64_MAX), id)) {
        return NULL;
    }
    char real[PATH_MAX];
    char directory[PATH_MAX];
    dump_directory_of(realpath(owner->path, real) ?: owner->path, directory);
    struct search search = {dump, module, accept_supplement, .build_id = id};
    bool is_found = (path[0] == '/' ? try_in_roots(&search, path)
                                    : try_path(&search, "%s/%s", directory, path)) ||
                    try_build_id(&search, ".debug") || try_nearby(&search, basename(path));
    return is_found ? module->supplement : NULL;
}
