#include "heap/large.h"

#include "heap/blocks.h"
#include "heap/memory.h"
#include "heap/poison.h"
#include "heap/policy.h"
#include "heap/table.h"

/* A dead object's pages stay resident for the next one, until the memory is wanted elsewhere. */
enum page_state {
    PAGE_RELEASED,
    PAGE_IDLE,
    PAGE_USED,
};

static struct hrt_table objects = {&hrt_descriptor.spaces.large, sizeof(struct decode_large), 0};
static size_t old_count; /* the table's first so many have survived a collection */

/* Where first fit resumes, for each power of two of pages, so that old objects are passed once. */
static size_t search_starts[8 * sizeof(size_t)];

static size_t page_count(void) {
    return hrt_descriptor.spaces.large_extent.word / hrt_page_bytes();
}

static char *page_start(size_t page) {
    return (char *)hrt_descriptor.spaces.large_base.word + page * hrt_page_bytes();
}

/* The first of `count` free pages, some or all of which may lie beyond the extent. */
static size_t find_pages(size_t from, size_t count) {
    size_t first = from;
    size_t end = page_count();
    for (size_t page = from; page < end && page - first < count; page++) {
        if (hrt_scratch.large_pages[page] == PAGE_USED) {
            first = page + 1;
        }
    }
    return first;
}

static bool extend_to(size_t end_page) {
    struct decode_spaces *spaces = &hrt_descriptor.spaces;
    if (end_page <= page_count()) {
        return true;
    }
    size_t large_offset = hrt_offset_of(page_start(0));
    size_t old_extent = spaces->large_extent.word;
    size_t extent = hrt_round_up(end_page * hrt_page_bytes(), HRT_COMMIT_BYTES);
    if (extent > spaces->size.word - large_offset ||
        !hrt_spaces_commit(large_offset + old_extent, extent - old_extent)) {
        return false;
    }
    hrt_publish(&spaces->large_extent, extent);
    return true;
}

static void use_pages(size_t first, size_t count) {
    size_t page_bytes = hrt_page_bytes();
    hrt_unpoison(page_start(first), count * page_bytes);
    for (size_t page = first; page < first + count; page++) {
        if (hrt_scratch.large_pages[page] == PAGE_IDLE) {
            memset(page_start(page), 0, page_bytes);
        } else {
            hrt_heap.resident_large_bytes += page_bytes;
        }
        hrt_scratch.large_pages[page] = PAGE_USED;
    }
    hrt_heap.used_large_bytes += count * page_bytes;
    hrt_heap.young_large_bytes += count * page_bytes;
    hrt_heap.allowance -= (intptr_t)(count * page_bytes);
}

void *hrt_large_take(size_t bytes) {
    bytes = hrt_round_up(bytes, hrt_page_bytes());
    if (!hrt_policy_admits_large(bytes) ||
        !hrt_table_reserve(&objects, hrt_table_count(&objects) + 1)) {
        return NULL;
    }
    size_t count = bytes / hrt_page_bytes();
    size_t *search_start = &search_starts[63 - __builtin_clzll(count)];
    size_t first = find_pages(*search_start, count);
    if (!extend_to(first + count)) {
        return NULL;
    }
    *search_start = first + count;
    use_pages(first, count);
    if (hrt_resident_bytes() > hrt_heap.limit) {
        hrt_blocks_release(hrt_policy_resident_goal());
        hrt_large_release(hrt_policy_resident_goal());
    }
    return page_start(first);
}

void hrt_large_publish(void *object, size_t bytes) {
    struct decode_large record = {{(uintptr_t)object}, {hrt_round_up(bytes, hrt_page_bytes())}};
    hrt_table_append(&objects, &record);
}

/* Returns its first page. */
static size_t free_object(struct decode_large object) {
    size_t first = (object.start.word - (uintptr_t)page_start(0)) / hrt_page_bytes();
    memset(hrt_scratch.large_pages + first, PAGE_IDLE, object.size.word / hrt_page_bytes());
    hrt_heap.used_large_bytes -= object.size.word;
    if (hrt_instrument(options.poison)) {
        hrt_poison(hrt_cell_pointer(object.start), object.size.word);
    }
    return first;
}

static void rewind_searches(size_t page) {
    while (page > 0 && hrt_scratch.large_pages[page - 1] != PAGE_USED) {
        page--;
    }
    for (size_t index = 0; index < sizeof search_starts / sizeof *search_starts; index++) {
        search_starts[index] = hrt_min(search_starts[index], page);
    }
}

void hrt_large_sweep(bool major) {
    struct decode_large *records = hrt_table_records(&objects);
    uint8_t *stale_starts = hrt_cell_pointer(hrt_descriptor.spaces.marks);
    size_t kept = major ? 0 : old_count;
    size_t lowest_freed = major ? 0 : SIZE_MAX;
    for (size_t index = kept; index < hrt_table_count(&objects); index++) {
        const void *object = hrt_cell_pointer(records[index].start);
        if (major && index < old_count) {
            stale_starts[hrt_offset_of(object) / HRT_BYTES_PER_BITMAP_BYTE] = 0;
        }
        if (hrt_is_old(object)) {
            records[kept++] = records[index];
        } else {
            lowest_freed = hrt_min(lowest_freed, free_object(records[index]));
        }
    }
    hrt_publish(&objects.shared->count, kept);
    old_count = kept;
    if (lowest_freed != SIZE_MAX) {
        rewind_searches(lowest_freed);
    }
}

void hrt_large_release(size_t goal) {
    uint8_t *pages = hrt_scratch.large_pages;
    size_t end = page_count();
    while (hrt_resident_bytes() > goal &&
           hrt_heap.resident_large_bytes > hrt_heap.used_large_bytes) {
        end = (size_t)((uint8_t *)memrchr(pages, PAGE_IDLE, end) - pages) + 1;
        size_t first = end;
        while (first > 0 && pages[first - 1] == PAGE_IDLE && hrt_resident_bytes() > goal) {
            pages[--first] = PAGE_RELEASED;
            hrt_heap.resident_large_bytes -= hrt_page_bytes();
        }
        size_t bytes = (end - first) * hrt_page_bytes();
        hrt_spaces_release(page_start(first), bytes);
        end = first;
    }
}

void hrt_large_free(void) {
    hrt_table_free(&objects);
    old_count = 0;
    rewind_searches(0);
}
