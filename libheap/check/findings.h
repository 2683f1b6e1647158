/* The inside of the checker. Back ends use checker.h. */
#ifndef CHECK_FINDINGS_H
#define CHECK_FINDINGS_H

#include "checker.h"

#define NO_FINDING SIZE_MAX

struct draft {
    struct heap_finding finding;
    size_t sequence;
    /* For a bad header, which belongs to no object: the first field or root that refers to it. */
    bool has_referrer;
    struct place referrer;
    struct heap_range derailed; /* for a misleading header: what the walk then misread */
    bool is_folded;
};

struct checker {
    struct heap *heap;
    uint64_t omitted; /* a bit for each rule that the caller does without */
    VECTOR(struct draft) drafts;
    VECTOR(struct heap_skipped_rule) skipped;
    struct map groups;   /* of like findings: how many were listed, and which was the last */
    struct map dangling; /* from a dangling word to its finding */
    uint64_t listed[RULE_COUNT];
    uint64_t unlisted;
    uint64_t error_count;  /* listed or not */
    size_t *damage_drafts; /* for each of heap->damage, the draft that it went into */
    struct map misleading; /* by object: 1 + the draft on its header, or NO_FINDING */
    const char *doubt;
    bool is_screening; /* garbage counts as reachable: see screen.h */
    bool needs_trace;
    struct string_pool scratch;
    bool lacks_memory;
};

/* Adds a finding, or folds it into a like one. Returns that draft, or NO_FINDING. */
size_t check_add(struct checker *checker, enum rule rule, struct place place, const char *cause,
                 const char *message);

/* Text that lasts as long as the heap; "" when out of memory. */
const char *check_keep(struct checker *checker, const char *text);

const char *check_type_of(struct checker *checker, heap_id object);

/* What a stray word looks like, as "reads as the text ..."; NULL if nothing in particular. */
const char *check_describe_text(struct checker *checker, uint64_t word);

/* Reports heap->damage. */
void check_headers(struct checker *checker);

/* Folds a reference to `target` into the finding on the damage there. False if there is none. */
bool check_fold_into_damage(struct checker *checker, heap_addr target, struct place referrer);

/* Folds into the finding on each misleading header those on what the walk then misread. */
void check_fold_into_misleading_headers(struct checker *checker);

/* Gives a draft its path, its fingerprint and a message that names the holder. */
bool check_complete(struct checker *checker, struct draft *draft, struct heap_error *error);

#endif
