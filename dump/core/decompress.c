/* A compressed core is unpacked into a sparse file that has no name, so nothing can outlast us. */
#include "core.h"
#include "files.h"

#include <support/parallel.h>

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>

enum {
    READ_BYTES = 32 << 10, /* what a failing read had already unpacked is lost */
    CHUNK_BYTES = 2 << 20,
};

struct format {
    const char *magic;
    const char *name;
    int (*enable)(struct archive *);
};

static const struct format formats[] = {
    {"\x28\xb5\x2f\xfd", "zstd", archive_read_support_filter_zstd},
    {"\x50\x2a\x4d\x18", "zstd", archive_read_support_filter_zstd}, /* as pzstd begins */
    {"\x04\x22\x4d\x18", "lz4", archive_read_support_filter_lz4},
    {"\x02\x21\x4c\x18", "lz4", archive_read_support_filter_lz4},
    {"\xfd\x37\x7a\x58\x5a", "xz", archive_read_support_filter_xz},
    {"\x1f\x8b", "gzip", archive_read_support_filter_gzip},
};

struct unpacking {
    const char *name;
    const struct dump_options *options; /* may be NULL */
    const char *directory;
    const struct format *format;
    struct archive *archive;
    uint8_t *buffers; /* two chunks: one is filled while the other is written */
    bool ended;
    int output;
    uint64_t size;
    uint64_t room; /* on the disk */
    struct heap_error *error;
};

static const struct format *format_of(struct dump_span bytes) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (bytes.size >= length && memcmp(bytes.bytes, formats[i].magic, length) == 0) {
            return &formats[i];
        }
    }
    return NULL;
}

bool dump_is_compressed(struct dump_span bytes) {
    return format_of(bytes) != NULL;
}

/* libarchive tells its failures apart only in their messages. */
static bool failed_with(struct archive *archive, const char *words) {
    return strcasestr(archive_error_string(archive) ?: "", words) != NULL;
}

static bool fail_unpacking(const struct unpacking *job) {
    if (archive_errno(job->archive) == ENOMEM) {
        return heap_fail_memory(job->error);
    }
    if (failed_with(job->archive, "too much memory")) {
        return heap_fail(job->error, HEAP_ERROR_UNSUPPORTED,
                         "%s has a window over 128 MiB; unpack it with zstd -d --long=31",
                         job->name);
    }
    return heap_fail(job->error, HEAP_ERROR_FORMAT, "%s: its %s data is damaged or cut short (%s)",
                     job->name, job->format->name,
                     archive_error_string(job->archive) ?: "no reason given");
}

static bool start_reading(struct unpacking *job, struct dump_span bytes) {
    /* A warning means that libarchive would run an external program. */
    if (job->format->enable(job->archive) == ARCHIVE_WARN) {
        return heap_fail(job->error, HEAP_ERROR_UNSUPPORTED,
                         "%s: this libarchive was built without %s; unpack the file first",
                         job->name, job->format->name);
    }
    struct archive_entry *entry;
    return (archive_read_support_format_raw(job->archive) == ARCHIVE_OK &&
            archive_read_open_memory(job->archive, bytes.bytes, bytes.size) == ARCHIVE_OK &&
            archive_read_next_header(job->archive, &entry) == ARCHIVE_OK) ||
           fail_unpacking(job);
}

static bool ended_early(struct archive *archive) {
    return failed_with(archive, "truncated") || failed_with(archive, "no progress is possible");
}

static bool read_chunk(struct unpacking *job, uint8_t *buffer, struct dump_span *chunk) {
    *chunk = (struct dump_span){buffer, 0};
    while (!job->ended && chunk->size < CHUNK_BYTES) {
        size_t wanted = (size_t)dump_min(READ_BYTES, CHUNK_BYTES - chunk->size);
        la_ssize_t got = archive_read_data(job->archive, buffer + chunk->size, wanted);
        if (got < 0 && !ended_early(job->archive)) {
            return fail_unpacking(job);
        }
        job->ended = got <= 0;
        chunk->size += got > 0 ? (uint64_t)got : 0;
    }
    return true;
}

static bool fail_storing(const struct unpacking *job) {
    return dump_fail_system(job->error, "cannot unpack %s into %s (set TMPDIR)", job->name,
                            job->directory);
}

static bool create_output(struct unpacking *job) {
    job->output = open(job->directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    char path[PATH_MAX];
    if (job->output < 0 && dump_format_path(path, "%s/heapscope-XXXXXX", job->directory)) {
        job->output = mkostemp(path, O_CLOEXEC);
        if (job->output >= 0) {
            unlink(path);
        }
    }
    struct statvfs disk;
    if (job->output < 0 || fstatvfs(job->output, &disk) != 0) {
        return fail_storing(job);
    }
    job->room = (uint64_t)disk.f_bavail * disk.f_frsize;
    return true;
}

static bool has_room_for(const struct unpacking *job, uint64_t size) {
    if (size <= job->room && size > dump_file_size_limit()) {
        return heap_fail(job->error, HEAP_ERROR_SYSTEM,
                         "%s unpacks to at least %" PRIu64
                         " bytes, but `ulimit -f` allows %" PRIu64,
                         job->name, size, dump_file_size_limit());
    }
    return size <= job->room ||
           heap_fail(job->error, HEAP_ERROR_SYSTEM,
                     "%s unpacks to at least %" PRIu64 " bytes (%.1f GiB), but %s has room for "
                     "%" PRIu64 "; set TMPDIR to a larger disk",
                     job->name, size, (double)size / (1 << 30), job->directory, job->room);
}

static bool is_zero_page(struct dump_span page) {
    return page.bytes[0] == 0 && memcmp(page.bytes, page.bytes + 1, page.size - 1) == 0;
}

static bool append_sparsely(struct unpacking *job, struct dump_span chunk) {
    for (uint64_t start = 0; start < chunk.size;) {
        uint64_t end = start;
        while (end < chunk.size && !is_zero_page(dump_slice(chunk, end, DUMP_PAGE))) {
            end = dump_min(end + DUMP_PAGE, chunk.size);
        }
        if (!dump_write_fully(job->output, chunk.bytes + start, end - start, job->size + start)) {
            return false;
        }
        start = end + DUMP_PAGE;
    }
    job->size += chunk.size;
    return true;
}

/* Half of a step: filling `buffer` with the next chunk or, if there is none, writing `chunk`. */
struct half_step {
    struct unpacking *job;
    uint8_t *buffer;
    struct dump_span chunk;
    bool is_done;
    int cause;
};

static void take_half_step(void *argument) {
    struct half_step *half = argument;
    half->is_done = half->buffer ? read_chunk(half->job, half->buffer, &half->chunk)
                                 : append_sparsely(half->job, half->chunk);
    half->cause = errno;
}

static bool report_progress(const struct unpacking *job, uint64_t total) {
    const struct dump_options *options = job->options;
    return !options || !options->progress ||
           options->progress(options->progress_context, "unpacking", job->size,
                             dump_max(total, job->size)) ||
           heap_fail(job->error, HEAP_ERROR_CANCELLED, "cancelled");
}

static bool unpack(struct unpacking *job) {
    struct dump_span chunk;
    struct elf_image image;
    char name[PATH_MAX];
    dump_format_path(name, "%s, once unpacked,", job->name);
    if (!read_chunk(job, job->buffers, &chunk) ||
        !dump_core_identify(chunk, name, &image, job->error)) {
        return false;
    }
    uint64_t promised = dump_elf_promised_size(&image);
    if (!create_output(job) || !has_room_for(job, promised)) {
        return false;
    }
    for (size_t turn = 1; chunk.size > 0; turn ^= 1) {
        if (!has_room_for(job, job->size + chunk.size) || !report_progress(job, promised)) {
            return false;
        }
        struct half_step reading = {job, .buffer = job->buffers + turn * CHUNK_BYTES};
        struct half_step writing = {job, .chunk = chunk};
        parallel_pair(take_half_step, &reading, &writing);
        if (!writing.is_done) {
            errno = writing.cause;
            return fail_storing(job);
        }
        if (!reading.is_done) {
            return false;
        }
        chunk = reading.chunk;
    }
    return ftruncate(job->output, (off_t)job->size) == 0 || fail_storing(job);
}

int dump_decompress(struct dump_span bytes, const char *name, const struct dump_options *options,
                    struct heap_error *error) {
    const char *directory = secure_getenv("TMPDIR");
    struct unpacking job = {
        .name = name,
        .options = options,
        .directory = directory && directory[0] != '\0' ? directory : "/tmp",
        .format = format_of(bytes),
        .archive = archive_read_new(),
        .buffers = malloc((size_t)2 * CHUNK_BYTES),
        .output = -1,
        .error = error,
    };
    bool done = job.archive && job.buffers ? start_reading(&job, bytes) && unpack(&job)
                                           : heap_fail_memory(error);
    archive_read_free(job.archive);
    free(job.buffers);
    if (!done) {
        cleanup_close(&job.output);
        return -1;
    }
    return job.output;
}
