#include <dump/ranges.h>
#include <support/vector.h>

int dump_compare_ranges(const void *left, const void *right) {
    const struct heap_range *first = left;
    const struct heap_range *second = right;
    return COMPARE(first->start.raw, second->start.raw);
}

size_t dump_search_ranges(const void *items, size_t count, size_t item_size, heap_addr address) {
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct heap_range *range = (const void *)((const char *)items + middle * item_size);
        if (heap_range_end(*range).raw <= address.raw) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void *dump_find_range(void *items, size_t count, size_t item_size, heap_addr address) {
    size_t index = dump_search_ranges(items, count, item_size, address);
    if (index == count) {
        return NULL;
    }
    struct heap_range *range = (void *)((char *)items + index * item_size);
    return heap_range_contains(*range, address) ? range : NULL;
}
