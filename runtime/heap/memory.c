#include "heap/memory.h"

#include "heap/poison.h"

#include <sys/mman.h>
#include <unistd.h>

struct hrt_scratch hrt_scratch;

static struct {
    char *start;
    size_t bytes;
    size_t committed_bytes; /* of both spaces */
} reservation;

size_t hrt_page_bytes(void) {
    return (size_t)getpagesize();
}

void *hrt_memory_reserve(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    madvise(start, bytes, MADV_DONTDUMP);
    return start;
}

void hrt_memory_free(void *start, size_t bytes) {
    if (start) {
        munmap(start, bytes);
    }
}

bool hrt_memory_commit(void *start, size_t bytes) {
    size_t slack = (uintptr_t)start % hrt_page_bytes();
    char *first = (char *)start - slack;
    if (mprotect(first, bytes + slack, PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    madvise(first, bytes + slack, MADV_DODUMP);
    return true;
}

/* Gives back the memory of whole pages, which stay usable and read as zeros. */
static void release(void *start, size_t bytes) {
    size_t skipped = hrt_round_up((uintptr_t)start, hrt_page_bytes()) - (uintptr_t)start;
    if (bytes >= skipped + hrt_page_bytes()) {
        madvise((char *)start + skipped, (bytes - skipped) & ~(hrt_page_bytes() - 1),
                MADV_DONTNEED);
    }
}

/* Bytes of a space that one byte of each side table stands for. */
enum {
    BYTES_PER_SITE_BYTE = DECODE_GRANULE / sizeof(uint16_t),
    BYTES_PER_STACK_BYTE = DECODE_GRANULE / sizeof(void *),
    BYTES_PER_BLOCK_BYTE = DECODE_BLOCK_BYTES / sizeof(struct decode_block),
    BYTES_PER_RUN_BYTE = 2 * DECODE_LINE_BYTES / sizeof(struct decode_run),
};

/* An object is pushed at most once, so a stack with a slot for each granule cannot overflow. */
static size_t mark_stack_bytes(uint64_t space_bytes) {
    uint64_t held = space_bytes < hrt_heap.max_bytes ? space_bytes : hrt_heap.max_bytes;
    return (size_t)held / BYTES_PER_STACK_BYTE + sizeof(void *);
}

static bool commit_mark_stack(size_t space_bytes) {
    size_t bytes = mark_stack_bytes(space_bytes);
    return mprotect(hrt_scratch.mark_stack, bytes, PROT_READ | PROT_WRITE) == 0;
}

static uintptr_t carve(uint64_t *next, uint64_t bytes) {
    uintptr_t start = (uintptr_t)*next;
    *next += (bytes + HRT_COMMIT_BYTES - 1) / HRT_COMMIT_BYTES * HRT_COMMIT_BYTES;
    return start;
}

/* Lays the reservation out from `base`, and returns its end. */
static uint64_t lay_out(uint64_t base, uint64_t max_bytes) {
    struct decode_spaces *spaces = &hrt_descriptor.spaces;
    uint64_t next = base;
    spaces->base.word = carve(&next, max_bytes);
    uint64_t block_bytes = next - base;
    /* Large objects never move, so they get room to fragment in. */
    spaces->large_base.word = carve(&next, 2 * max_bytes);
    uint64_t size = next - base;
    spaces->size.word = (uintptr_t)size;
    spaces->starts.word = carve(&next, size / HRT_BYTES_PER_BITMAP_BYTE);
    spaces->marks.word = carve(&next, size / HRT_BYTES_PER_BITMAP_BYTE);
    spaces->lines.word = carve(&next, block_bytes / DECODE_LINE_BYTES);
    spaces->blocks.address.word = carve(&next, block_bytes / BYTES_PER_BLOCK_BYTE);
    spaces->runs.address.word =
        carve(&next, block_bytes / BYTES_PER_RUN_BYTE + HRT_SPARE_RUNS * sizeof(struct decode_run));
    if (hrt_heap.options.sites) {
        spaces->site_indexes.word = carve(&next, size / BYTES_PER_SITE_BYTE);
    }
    hrt_scratch.large_pages = (uint8_t *)carve(&next, (size - block_bytes) / hrt_page_bytes());
    hrt_scratch.mark_stack = (void **)carve(&next, mark_stack_bytes(max_bytes));
    return next;
}

bool hrt_spaces_reserve(size_t max_bytes) {
    if (max_bytes > SIZE_MAX / 8) {
        return false;
    }
    reservation.bytes = (size_t)lay_out(0, max_bytes) + HRT_COMMIT_BYTES;
    reservation.committed_bytes = 0;
    reservation.start = hrt_memory_reserve(reservation.bytes);
    if (!reservation.start) {
        return false;
    }
    lay_out(hrt_round_up((uintptr_t)reservation.start, HRT_COMMIT_BYTES), max_bytes);
    hrt_leak_checker_add(hrt_cell_pointer(hrt_descriptor.spaces.base),
                         hrt_descriptor.spaces.size.word);
    if (!hrt_heap.options.no_huge_pages) {
        madvise(hrt_cell_pointer(hrt_descriptor.spaces.base), hrt_descriptor.spaces.size.word,
                MADV_HUGEPAGE);
    }
    return commit_mark_stack(0);
}

void hrt_spaces_free(void) {
    if (reservation.start) {
        hrt_leak_checker_remove(hrt_cell_pointer(hrt_descriptor.spaces.base),
                                hrt_descriptor.spaces.size.word);
    }
    hrt_memory_free(reservation.start, reservation.bytes);
    reservation.start = NULL;
}

static bool commit_share(decode_cell table, size_t offset, size_t bytes, size_t ratio) {
    return hrt_memory_commit((char *)table.word + offset / ratio, bytes / ratio);
}

bool hrt_spaces_commit(size_t offset, size_t bytes) {
    const struct decode_spaces *spaces = &hrt_descriptor.spaces;
    size_t large_offset = spaces->large_base.word - spaces->base.word;
    bool committed = commit_share(spaces->base, offset, bytes, 1) &&
                     commit_share(spaces->starts, offset, bytes, HRT_BYTES_PER_BITMAP_BYTE) &&
                     commit_share(spaces->marks, offset, bytes, HRT_BYTES_PER_BITMAP_BYTE) &&
                     commit_mark_stack(reservation.committed_bytes + bytes) &&
                     (!hrt_heap.options.sites ||
                      commit_share(spaces->site_indexes, offset, bytes, BYTES_PER_SITE_BYTE));
    if (offset < large_offset) {
        committed = committed && commit_share(spaces->lines, offset, bytes, DECODE_LINE_BYTES) &&
                    commit_share(spaces->blocks.address, offset, bytes, BYTES_PER_BLOCK_BYTE);
    } else {
        decode_cell pages = {(uintptr_t)hrt_scratch.large_pages};
        committed =
            committed && commit_share(pages, offset - large_offset, bytes, hrt_page_bytes());
    }
    reservation.committed_bytes += committed ? bytes : 0;
    return committed;
}

static void release_share(decode_cell table, size_t offset, size_t bytes, size_t ratio) {
    release((char *)table.word + offset / ratio, bytes / ratio);
}

void hrt_spaces_release(const void *start, size_t bytes) {
    const struct decode_spaces *spaces = &hrt_descriptor.spaces;
    size_t offset = hrt_offset_of(start);
    release_share(spaces->base, offset, bytes, 1);
    release_share(spaces->starts, offset, bytes, HRT_BYTES_PER_BITMAP_BYTE);
    release_share(spaces->marks, offset, bytes, HRT_BYTES_PER_BITMAP_BYTE);
    if (hrt_heap.options.sites) {
        release_share(spaces->site_indexes, offset, bytes, BYTES_PER_SITE_BYTE);
    }
    if ((uintptr_t)start < spaces->large_base.word) {
        release_share(spaces->lines, offset, bytes, DECODE_LINE_BYTES);
    }
}

void hrt_spaces_trim_mark_stack(void) {
    enum {
        KEPT_BYTES = HRT_MIB
    };
    size_t bytes = mark_stack_bytes(reservation.committed_bytes);
    if (bytes > KEPT_BYTES && hrt_scratch.mark_stack[KEPT_BYTES / sizeof(void *) - 1]) {
        hrt_scratch.mark_stack[KEPT_BYTES / sizeof(void *) - 1] = NULL;
        release((char *)hrt_scratch.mark_stack + KEPT_BYTES, bytes - KEPT_BYTES);
    }
}
