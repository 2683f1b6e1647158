/* What the specimen keeps in memory, for the tests that look at it. */
#ifndef TESTS_DUMP_SPECIMEN_H
#define TESTS_DUMP_SPECIMEN_H

enum {
    SPECIMEN_MARK = 0x5eed1234,
    SPECIMEN_PAGE = 4096,
    SPECIMEN_SPARSE_BYTES = 256 << 20, /* of which only the first and last words are written */
    SPECIMEN_DENSE_BYTES = 8 << 20,    /* each word of which holds its own index */
    SPECIMEN_DATA_WORDS = 64 << 10,    /* initialised, and never touched */
};

#define SPECIMEN_MOTTO "only in the executable"

/* The first function of its unit comes from a header, which libdwarf 20210528 gets wrong. */
static __attribute__((noinline, unused)) void call_from_header(void (*function)(void)) {
    function();
    __asm__ volatile("");
}

#endif
