#include "patched_core.h"

#include "check/screening.h"
#include "support/random.h"

#include <heap/blocks.h>
#include <heap/regions.h>

#include <elf.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MAX_PATCHES = 16,
    SAMPLES = 64,
    ZEROS_KEPT = 4, /* after a word in use, since those are likely fields of the same record */
};

struct patch {
    uint32_t word : 24;
    uint32_t operation : 8;
    uint32_t other;
    uint64_t value;
};

static uint64_t *core;
static size_t core_size;
static VECTOR(uint64_t *) words; /* that are worth patching */

static void list_words(const Elf64_Phdr *segment) {
    uint64_t *start = core + segment->p_offset / sizeof *core;
    unsigned zeros = ZEROS_KEPT;
    for (size_t i = 0; i < segment->p_filesz / sizeof *core; i++) {
        zeros = start[i] == 0 ? zeros + 1 : 0;
        if (zeros <= ZEROS_KEPT && !vector_push(&words, &start[i])) {
            abort();
        }
    }
}

static void load_core(void) {
    const char *path = getenv("HEAPSCOPE_FUZZ_CORE");
    FILE *file = path ? fopen(path, "re") : NULL;
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0) {
        fputs("HEAPSCOPE_FUZZ_CORE must name a core; .ci/checks/fuzz makes one\n", stderr);
        abort();
    }
    core_size = (size_t)status.st_size;
    core = malloc(core_size);
    if (!core || fread(core, 1, core_size, file) != core_size) {
        abort();
    }
    fclose(file);
    const Elf64_Ehdr *header = (const void *)core;
    const Elf64_Phdr *segments = (const void *)(core + header->e_phoff / sizeof *core);
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_W)) {
            list_words(&segments[i]);
        }
    }
}

static uint64_t patched(uint64_t word, struct patch patch) {
    switch (patch.operation % 5) {
    case 0:
        return patch.value;
    case 1:
        return word ^ UINT64_C(1) << (patch.value % 64);
    case 2:
        return word + (uint64_t)(int64_t)(int16_t)patch.value;
    case 3:
        return *words.items[patch.other % words.count] + patch.value % 4 * sizeof word;
    default:
        return patch.value % 3;
    }
}

static void ask_about_object(struct heap *heap, heap_id id) {
    struct heap_error error;
    struct heap_object object;
    if (!heap_describe(heap, id, &object, &error)) {
        return;
    }
    for (uint64_t i = 0; i < object.field_count; i += 1 + object.field_count / 8) {
        struct heap_field field;
        heap_field(heap, id, i, &field);
    }
}

static void ask_about(struct heap *heap) {
    struct heap_error error;
    struct heap_summary summary;
    struct heap_regions regions;
    if (!tracing_agrees(heap)) {
        abort();
    }
    heap_summarize(heap, &summary, &error);
    heap_regions(heap, &regions, &error);
    for (uint64_t i = 0; i < heap_object_count(heap); i += 1 + heap_object_count(heap) / SAMPLES) {
        ask_about_object(heap, (heap_id)i);
    }
    for (size_t i = 0; i < heap_root_count(heap); i += 1 + heap_root_count(heap) / SAMPLES) {
        struct heap_root root;
        heap_root(heap, i, &root, &error);
    }
    for (size_t i = 0; i < heap_block_count(heap); i += 1 + heap_block_count(heap) / SAMPLES) {
        struct heap_block block;
        heap_block(heap, i, &block, &error);
    }
}

void fuzz_patched_core(const struct backend *backend, const uint8_t *patches, size_t size) {
    if (!core) {
        load_core();
    }
    uint64_t *places[MAX_PATCHES];
    uint64_t originals[MAX_PATCHES];
    size_t count = 0;
    for (; count < MAX_PATCHES && count < size / sizeof(struct patch); count++) {
        struct patch patch;
        memcpy(&patch, patches + count * sizeof patch, sizeof patch);
        places[count] = words.items[patch.word % words.count];
        originals[count] = *places[count];
        *places[count] = patched(originals[count], patch);
    }
    struct heap_error error;
    struct dump *dump = dump_open_buffer(core, core_size, &(struct dump_options){0}, &error);
    struct heap *heap = heap_open_as(backend, dump, NULL, &error);
    if (heap) {
        ask_about(heap);
    }
    heap_close(heap);
    while (count-- > 0) {
        *places[count] = originals[count];
    }
}

/* Changing bytes would seldom make a whole new patch, or aim two at one record. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    uint64_t random = seed;
    size_t count = size / sizeof(struct patch);
    size_t room = capacity / sizeof(struct patch);
    room = room < MAX_PATCHES ? room : MAX_PATCHES;
    for (uint64_t changes = 1 + random_below(&random, 6); changes > 0 && room > 0; changes--) {
        uint64_t bits[] = {random_next(&random), random_next(&random)};
        struct patch patch;
        memcpy(&patch, bits, sizeof patch);
        if (count > 0 && random_below(&random, 3) == 0) {
            struct patch earlier;
            memcpy(&earlier, data + random_below(&random, count) * sizeof patch, sizeof patch);
            patch.word = (earlier.word + random_below(&random, 17) - 8) & 0xffffff;
        }
        size_t place = count < room ? count++ : random_below(&random, room);
        memcpy(data + place * sizeof patch, &patch, sizeof patch);
    }
    return count * sizeof(struct patch);
}
