/* What was drawn where, so that a click can be understood. */
#ifndef BROWSER_HITS_H
#define BROWSER_HITS_H

#include "terminal.h"

enum hit_kind {
    HIT_ITEM,   /* of the listing */
    HIT_CRUMB,  /* the view at this depth */
    HIT_ACTION, /* in the key bar */
};

struct hit {
    struct area area;
    enum hit_kind kind;
    size_t value;
};

struct hits {
    VECTOR(struct hit) list;
};

/* With no memory to spare, the spot merely cannot be clicked. */
static inline void hits_add(struct hits *hits, struct area area, enum hit_kind kind, size_t value) {
    (void)(hits && vector_push(&hits->list, ((struct hit){area, kind, value})));
}

static inline const struct hit *hits_find(const struct hits *hits, int x, int y) {
    for (size_t index = 0; index < hits->list.count; index++) {
        struct area area = hits->list.items[index].area;
        if (x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height) {
            return &hits->list.items[index];
        }
    }
    return NULL;
}

#endif
