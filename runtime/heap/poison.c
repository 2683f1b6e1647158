#include "heap/poison.h"

#include "heap/heap.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_NOACCESS(start, bytes) 0
#define VALGRIND_MAKE_MEM_DEFINED(start, bytes) 0
#endif

/* Weak, so that one build of the library serves programs with and without ASan. */
HEAP_API_BEGIN
void asan_poison(const volatile void *start, size_t bytes) __asm__("__asan_poison_memory_region")
    __attribute__((weak));
void asan_unpoison(const volatile void *start,
                   size_t bytes) __asm__("__asan_unpoison_memory_region") __attribute__((weak));
void lsan_add(const void *start, size_t bytes) __asm__("__lsan_register_root_region")
    __attribute__((weak));
void lsan_remove(const void *start, size_t bytes) __asm__("__lsan_unregister_root_region")
    __attribute__((weak));
HEAP_API_END

void hrt_poison(void *start, size_t bytes) {
    if (bytes == 0) {
        return;
    }
    hrt_unpoison(start, bytes);
    memset(start, DECODE_FREED_BYTE, bytes);
    if (asan_poison) {
        asan_poison(start, bytes);
    }
    (void)VALGRIND_MAKE_MEM_NOACCESS(start, bytes);
}

void hrt_unpoison(void *start, size_t bytes) {
    if (!hrt_instrument(options.poison)) {
        return;
    }
    if (asan_unpoison) {
        asan_unpoison(start, bytes);
    }
    (void)VALGRIND_MAKE_MEM_DEFINED(start, bytes);
}

void hrt_leak_checker_add(const void *start, size_t bytes) {
    if (lsan_add) {
        lsan_add(start, bytes);
    }
}

void hrt_leak_checker_remove(const void *start, size_t bytes) {
    if (lsan_remove) {
        lsan_remove(start, bytes);
    }
}
