#include <support/pages.h>

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PREFIX_BYTES = 64, /* holds the size, and keeps a mapped array on a cache line */
    MAPPED_FROM = 4 << 20,
};

void *pages_allocate(size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) ||
        __builtin_add_overflow(size, PREFIX_BYTES, &size)) {
        return NULL;
    }
    char *memory;
    if (size < MAPPED_FROM) {
        memory = calloc(1, size);
        if (!memory) {
            return NULL;
        }
    } else {
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED) {
            return NULL;
        }
        madvise(memory, size, MADV_HUGEPAGE);
    }
    memcpy(memory, &size, sizeof size);
    return memory + PREFIX_BYTES;
}

void pages_free(void *array) {
    if (!array) {
        return;
    }
    char *memory = (char *)array - PREFIX_BYTES;
    size_t size;
    memcpy(&size, memory, sizeof size);
    if (size < MAPPED_FROM) {
        free(memory);
    } else {
        munmap(memory, size);
    }
}
