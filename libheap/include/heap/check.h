/* Whether a heap is sound. docs/rules.md describes each rule. */
#ifndef HEAP_CHECK_H
#define HEAP_CHECK_H

#include <heap/path.h>

HEAP_API_BEGIN

enum heap_severity {
    HEAP_SEVERITY_ERROR, /* only these make a heap corrupt */
    HEAP_SEVERITY_WARNING,
    HEAP_SEVERITY_NOTE,
};

enum heap_verdict {
    HEAP_CLEAN,
    HEAP_CORRUPT,
    HEAP_INCONCLUSIVE, /* no error was found, but something that matters could not be checked */
};

struct heap_rule {
    const char *name; /* stable: scripts and baselines rely on it */
    enum heap_severity severity;
    unsigned states; /* bit N is set if the rule holds in enum heap_state N */
    const char *invariant;
};

#define HEAP_NO_INDEX UINT64_MAX

/* One fault, with whatever followed from it. Parts that do not apply are 0 or NULL unless noted. */
struct heap_finding {
    const struct heap_rule *rule;
    enum heap_severity severity; /* the rule's, or less if the program was caught mid-change */
    heap_addr address; /* of the holder, or else of the root's slot or the damaged memory */
    heap_id object;    /* the holder, or HEAP_NO_OBJECT */
    const char *type;  /* the holder's */
    uint64_t field;    /* of the holder, or HEAP_NO_INDEX */
    const char *field_name;
    uint64_t root; /* that holds the bad word, or HEAP_NO_INDEX */
    bool has_word;
    heap_addr slot; /* where the bad word lies */
    uint64_t word;
    heap_addr previous;  /* the object before, when an overrun is plausible */
    const char *message; /* what was seen */
    const char *cause;   /* a guess at why */
    uint64_t folded;     /* further violations that this finding stands for */
    struct heap_path path;
    uint64_t fingerprint; /* of rule, type, field and root: the same from run to run */
};

struct heap_skipped_rule {
    const struct heap_rule *rule;
    const char *reason;
    bool matters; /* it rules out a clean verdict */
};

struct heap_check {
    enum heap_verdict verdict;
    const struct heap_finding *findings; /* errors first, and origins before their effects */
    size_t finding_count;
    uint64_t unlisted_count; /* findings past the limit for their rule */
    const struct heap_skipped_rule *skipped;
    size_t skipped_count;
    bool is_complete; /* no memory is missing, and no rule that matters was skipped */

    uint64_t objects;
    uint64_t roots;
    uint64_t checked_bytes; /* of the heap's memory */
    uint64_t missing_bytes; /* of it, that the dump lacks */
};

/* Applies every rule, once. The result belongs to the heap. NULL on failure, never for damage. */
const struct heap_check *heap_check(struct heap *heap, struct heap_error *error);

/* NULL past the last. */
const struct heap_rule *heap_rule_at(size_t index);

const char *heap_severity_name(enum heap_severity severity);
const char *heap_verdict_name(enum heap_verdict verdict);

HEAP_API_END

#endif
