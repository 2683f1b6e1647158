#include <support/pages.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PREFIX_BYTES = 64, /* holds the size, and keeps a mapped array on a cache line */
    MAPPED_FROM = 4 << 20,
};

static bool block_size(size_t count, size_t item_size, size_t *size) {
    return !__builtin_mul_overflow(count, item_size, size) &&
           !__builtin_add_overflow(*size, PREFIX_BYTES, size);
}

static size_t *block_of(void *array) {
    return (size_t *)((char *)array - PREFIX_BYTES);
}

static void *array_in(size_t *block, size_t size) {
    if (!block || block == MAP_FAILED) {
        return NULL;
    }
    if (size >= MAPPED_FROM) {
        madvise(block, size, MADV_HUGEPAGE);
    }
    *block = size;
    return (char *)block + PREFIX_BYTES;
}

void *pages_allocate(size_t count, size_t item_size) {
    size_t size;
    if (!block_size(count, item_size, &size)) {
        return NULL;
    }
    if (size < MAPPED_FROM) {
        return array_in(calloc(1, size), size);
    }
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return array_in(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0), size);
}

void *pages_grow(void *array, size_t count, size_t item_size) {
    size_t old_size = array ? *block_of(array) : 0;
    size_t size;
    if (!block_size(count, item_size, &size)) {
        return NULL;
    }
    if (size <= old_size) {
        return array;
    }
    if (old_size >= MAPPED_FROM) {
        return array_in(mremap(block_of(array), old_size, size, MREMAP_MAYMOVE), size);
    }
    void *grown = pages_allocate(count, item_size);
    if (grown && array) {
        memcpy(grown, array, old_size - PREFIX_BYTES);
        pages_free(array);
    }
    return grown;
}

void pages_free(void *array) {
    if (!array) {
        return;
    }
    size_t *block = block_of(array);
    if (*block < MAPPED_FROM) {
        free(block);
    } else {
        munmap(block, *block);
    }
}
