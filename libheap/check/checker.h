/*
 * How a back end's `check` reports. By then the heap is traced and heap->damage has been reported.
 *
 * The checker adds the holder's type, the field's name and the path, folds repeats into their
 * first, and limits the findings of each rule. It remembers running out of memory, so nothing
 * here fails.
 */
#ifndef CHECK_CHECKER_H
#define CHECK_CHECKER_H

#include "rules.h"

#include "core/model.h"

/* Where a fault lies. Make one with a function below, then set more of it if more is known. */
struct place {
    heap_addr address;
    heap_id object;
    uint64_t field;
    uint64_t root;
    bool has_word;
    heap_addr slot;
    uint64_t word;
    heap_addr previous;
    uint64_t folded;   /* further violations that are reported as this one */
    const char *trait; /* for the fingerprint, where there is no holder to tell findings apart */
};

struct place check_place_address(heap_addr address);
struct place check_place_word(heap_addr slot, uint64_t word);
struct place check_place_object(struct heap *heap, heap_id object);
struct place check_place_field(struct heap *heap, heap_id object, uint64_t field);
struct place check_place_root(const struct heap *heap, size_t root);

/*
 * Whether `rule` holds in the heap's state. If not it is listed as skipped, and its reports are
 * dropped. Ask before doing a rule's work.
 */
bool check_applies(struct checker *checker, enum rule rule);

/*
 * The rules may first be tried with garbage counted as reachable. One that looks for what is
 * not must ask this, and leave it be if the answer is no: it will be run again after a trace.
 */
bool check_knows_garbage(struct checker *checker);

/* `cause` is a guess, such as "a store that skipped caml_modify", or NULL. It is copied. */
void check_report(struct checker *checker, enum rule rule, struct place place, const char *cause,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Says that a rule could not be applied in full. If that `matters`, the verdict is not clean. */
void check_skip(struct checker *checker, enum rule rule, bool matters, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/*
 * Says that the program may have been caught half way through a change. Errors, if there are any,
 * are then listed as warnings and make the verdict inconclusive.
 */
void check_doubt(struct checker *checker, const char *reason);

/* Text for a report; "" when out of memory. check_references discards it as it goes. */
const char *check_text(struct checker *checker, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Says that nothing that check_text returned is still in use. */
void check_discard_text(struct checker *checker);

/* "entry 0x7f10", "16 bytes into entry 0x7f10", "free memory in a pool", "the C global x"... */
const char *check_describe_address(struct checker *checker, heap_addr address);

/* Whether `address` lies in memory that was passed over after a bad header. */
bool check_is_damaged(const struct checker *checker, heap_addr address);

/* A reference that the back end resolved as broken, and what to say about it. */
struct diagnosis {
    struct place place;
    const struct heap_field *value;
    enum rule rule;      /* RULE_COUNT says nothing, for what is reported elsewhere */
    const char *message; /* follows "holds WORD, which": "points into the vacated minor heap" */
    const char *cause;
    heap_addr origin; /* for RULE_HEADER, the object whose header is wrong */
};

/*
 * For a reference to what is still an object, but lies in another whose size has grown. A walk by
 * headers cannot see that. The header is blamed once, for this and all that follows from it.
 */
void check_diagnose_swallowed(struct checker *checker, struct diagnosis *diagnosis);

/* Reports a diagnosis of RULE_HEADER, unless its origin has been. check_references does so too. */
void check_blame_misleading_header(struct checker *checker, const struct diagnosis *diagnosis);

/* Given a diagnosis of wild, misaligned, interior, dangling or traced-float, it may improve it. */
typedef void check_refine(struct heap *heap, struct checker *checker, struct diagnosis *diagnosis);

/*
 * Reports the broken references, weak ones aside, of roots that are not conservative and of
 * heap->broken_holders. Those into damage fold into its finding, and many in one object become
 * one `unfilled`. Each back end calls it once.
 */
void check_references(struct checker *checker, check_refine *refine);

#endif
