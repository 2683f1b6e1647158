/* A small heap with something of every kind, for the tests to damage. It needs only libhrt. */
#ifndef CHECK_SAMPLE_H
#define CHECK_SAMPLE_H

#include <hrt/hrt.h>

enum {
    OLD_NODES = 60,
    YOUNG_NODES = 20,
    LARGE_LENGTH = 2100,
};

struct node {
    hrt_header header;
    struct node *next;
    struct hrt_text *name;
    uintptr_t choice; /* an integer if odd */
    uintptr_t handle;
    double weight;
};

struct list {
    hrt_long_header header;
    void *items[];
};

struct sample {
    struct node *old;   /* a chain of survivors */
    struct node *young; /* a chain allocated since, each node just before the one it leads to */
    struct list *table; /* the old nodes, and then a weak reference and an ephemeron */
    struct list *large;
};

extern struct sample sample;
extern struct hrt_mutator *mutator;
extern const struct hrt_type *node_type;
extern const struct hrt_type *list_type;
extern void *freed; /* where a node lay that the collection freed, among survivors */

/* Creates the heap. This and the rest abort on failure. */
void sample_build(void);

const struct hrt_type *sample_register(struct hrt_type_spec spec);
struct node *sample_node(struct node *next);
struct node *sample_nth(struct node *chain, unsigned index);

#endif
