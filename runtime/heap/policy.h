/* When to collect, how much, and how big the heap and its nursery may be. All need the lock. */
#ifndef HRT_INTERNAL_POLICY_H
#define HRT_INTERNAL_POLICY_H

#include "heap/heap.h"

void hrt_policy_init(void);

/* Whether mutators may take another empty block, or a large object of `bytes`. */
bool hrt_policy_admits_block(void);
bool hrt_policy_admits_large(size_t bytes);

/* What to release down to when the resident bytes pass the limit. */
size_t hrt_policy_resident_goal(void);

/* The bytes in use that evacuation may reach. A growing heap may pass its limit for the moment. */
size_t hrt_policy_evacuation_ceiling(enum hrt_collection kind);

enum hrt_collection hrt_policy_next_collection(void);

/* Whether the last major collection left its survivors spread thinly. */
bool hrt_policy_is_fragmented(void);

/* Whether young survivors are to be evacuated, and empty blocks preferred to holes. */
bool hrt_policy_is_gathering(void);

/* Whether it is worth looking for a lull at present. Each look is to be reported. */
bool hrt_policy_wants_lull(void);
void hrt_policy_report_lull(bool found);

/* What happened between two collections and in the second, in bytes. */
struct hrt_cycle {
    size_t allocated;
    size_t allocated_large;
    size_t blocks_kept; /* that were empty before */
    size_t marked;
    size_t root_work; /* what could have been marked in the time that the roots took */
};

/* Sets up the next cycle. */
void hrt_policy_update(enum hrt_collection finished, struct hrt_cycle cycle);

/* Raises the limit to fit `bytes` more, if it can, and keeps nothing back for large objects. */
void hrt_policy_make_room(size_t bytes);

#endif
