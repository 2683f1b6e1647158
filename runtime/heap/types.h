/* What the collector knows about each type. */
#ifndef HRT_INTERNAL_TYPES_H
#define HRT_INTERNAL_TYPES_H

#include "heap/heap.h"
#include "values/plan.h"

enum {
    HRT_MAX_TYPES = DECODE_TAG_CUSTOM,
    HRT_UNTRACED = -1,
};

struct hrt_type_info {
    /*
     * A simple type has a fixed size of at most a line, strong references, and one scheme of low
     * tag bits for them all. Its header's pfbits are decoded once, into `references`.
     */
    uint32_t simple_bytes; /* 0 if it is not simple */
    uint32_t references;   /* bit n says that word n + 1 of the object is traced */
    struct decode_scheme scheme;

    size_t last_word;      /* of the object, in `word_schemes`; those after it are like it */
    int16_t *word_schemes; /* an index into hrt_schemes, or HRT_UNTRACED */
    struct hrt_value_plan values;
    struct hrt_type type;
    struct decode_type_record record;
};

/* Types are entered by number and by tag. Entries never change or move once they are set, so they
 * are read without the lock. */
extern HRT_HIDDEN struct hrt_type_info *hrt_type_infos[DECODE_TAG_MASK + 1];
extern HRT_HIDDEN struct decode_scheme hrt_schemes[DECODE_MAX_SCHEMES];

/* By the first word of an object; NULL if that is no header of ours. */
static inline const struct hrt_type_info *hrt_type_info_of(uintptr_t first) {
    return hrt_type_infos[decode_header_tag(first)];
}

static inline int hrt_scheme_at(const struct hrt_type_info *info, size_t word) {
    return info->word_schemes[hrt_min(word, info->last_word)];
}

static inline struct decode_scheme hrt_shadow_scheme(const struct decode_shadow_entry *entry) {
    return hrt_schemes[entry->origin >> DECODE_SHADOW_SCHEME_SHIFT];
}

/* Builds type number `id` from a specification, or returns NULL. Needs the lock. */
struct hrt_type_info *hrt_type_info_create(const struct hrt_type_spec *spec, uint32_t id,
                                           struct heap_error *error);
void hrt_type_info_destroy(struct hrt_type_info *info);

bool hrt_types_init(void);
void hrt_types_free(void);

#endif
