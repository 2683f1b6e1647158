/* Between the files that keep the local stack. */
#ifndef REGIONS_STACK_H
#define REGIONS_STACK_H

#include "regions.h"

/* Whether `bytes` more fit at the cursor, once it has moved to a later arena if need be. */
bool hrt_arenas_make_room(struct hrt_locals *locals, size_t bytes);

/* Called when a region has ended: follows the cursor down, and gives back spare memory. */
void hrt_arenas_retreat(struct hrt_locals *locals);

/* Gives back the memory that lies more than `allowance` bytes above the cursor. */
void hrt_arenas_trim(struct hrt_locals *locals, uint64_t allowance);

/* Called at a begin while the allowance is raised: lowers it once it goes unused. */
void hrt_arenas_review(struct hrt_locals *locals);
bool hrt_arenas_need_review(const struct hrt_locals *locals);

bool hrt_arenas_init(struct hrt_locals *locals);
void hrt_arenas_deinit(struct hrt_locals *locals);

/* The bytes in use below `address`, which lies in the stack, at or under the cursor. */
uint64_t hrt_arenas_bytes_below(const struct hrt_locals *locals, uint64_t address);

/* Visits the used parts of the arenas from `start` up to `end`. */
void hrt_arenas_each_run(const struct hrt_locals *locals, uint64_t start, uint64_t end,
                         void (*visit)(void *context, char *start, char *end), void *context);

enum {
    /* Checking mode holds back this much for each run of ended regions, and this much in all. */
    QUARANTINE_RUN_BYTES = 2 << 20,
    QUARANTINE_TOTAL_BYTES = 64 << 20,
};

static inline uint64_t hrt_locals_in_use(const struct hrt_locals *locals) {
    return locals->bias + locals->shared.cursor - locals->poisoned_bytes;
}

/* The end of the newest live local. */
static inline uint64_t hrt_locals_live_top(const struct hrt_locals *locals) {
    bool quarantined = locals->shared.cursor == locals->quarantine_end;
    return quarantined ? locals->quarantine_start : locals->shared.cursor;
}

/* Ends the innermost region in checking mode. */
void hrt_checking_end_region(struct hrt_locals *locals, const char *site);

/* Records a misuse. In checking mode it then calls the handler, which by default aborts. */
void hrt_checking_report(struct hrt_locals *locals, struct decode_region_fault fault);

#endif
