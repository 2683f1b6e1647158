/*
 * Regions. A local is allocated on its thread's local stack, in the innermost open region, and is
 * freed when that region ends. Locals may refer to the heap and to locals of the same or an older
 * region; nothing else may refer to a local once its region has ended, and the heap never may.
 *
 * Locals never move and need no root. Until its region ends, each keeps alive what it refers to.
 * Nothing here is a safepoint.
 */
#ifndef HRT_REGIONS_H
#define HRT_REGIONS_H

#include <hrt/roots.h>

HEAP_API_BEGIN

/* A place in some program's source, which the inspector can read. It lasts until exit. */
typedef struct {
    const char *text; /* "function (file.c:line)"; NULL if unknown */
} hrt_site;

/* Equal arguments give the same site. Unknown if memory has run out. Any thread may call it. */
hrt_site hrt_site_at(const char *function, const char *file, int line);

DECODE_INLINE hrt_site hrt_site_cached(hrt_site *cache, const char *function, const char *file,
                                       int line) {
    hrt_site site = {__atomic_load_n(&cache->text, __ATOMIC_ACQUIRE)};
    if (__builtin_expect(!site.text, 0)) {
        site = hrt_site_at(function, file, line);
        __atomic_store_n(&cache->text, site.text, __ATOMIC_RELEASE);
    }
    return site;
}

/* This line of C. It costs one load after the first time. */
#define HRT_HERE                                                                                   \
    __extension__({                                                                                \
        static hrt_site hrt_this_site;                                                             \
        hrt_site_cached(&hrt_this_site, __func__, __FILE__, __LINE__);                             \
    })

/* Names a region to end. */
typedef struct {
    const struct hrt_mutator *owner;
    uint64_t serial; /* 0 if there is no such region */
    hrt_site site;
} hrt_region;

bool hrt_region_begin_slow(struct hrt_mutator *mutator, hrt_site site, uintptr_t frame);
void hrt_region_end_slow(struct hrt_mutator *mutator, const struct hrt_mutator *owner,
                         uint64_t serial, hrt_site begin_site, hrt_site site);

/*
 * If the region stack cannot grow, the result's serial is 0. It is safe to go on regardless: the
 * locals then belong to the enclosing region, and the end does nothing.
 */
DECODE_INLINE hrt_region hrt_region_begin_at(struct hrt_mutator *mutator, hrt_site site) {
    struct hrt_locals *locals = &mutator->locals;
    hrt_region region = {mutator, 0, site};
    uintptr_t frame = (uintptr_t)__builtin_dwarf_cfa();
    if (__builtin_expect(locals->shared.depth < locals->fast_depth, 1)) {
        hrt_locals_push(locals, site.text, frame);
    } else if (!hrt_region_begin_slow(mutator, site, frame)) {
        return region;
    }
    region.serial = locals->shared.last_serial;
    return region;
}

/*
 * `region` must be this thread's innermost. Any other end is a fault, which is recorded for the
 * inspector; it also ends the inner regions if `region` is open, and otherwise does nothing.
 */
DECODE_INLINE void hrt_region_end_at(struct hrt_mutator *mutator, hrt_region region,
                                     hrt_site site) {
    struct hrt_locals *locals = &mutator->locals;
    const struct decode_region *top = locals->regions + locals->shared.depth - 1;
    uint64_t cursor = locals->shared.cursor;
    if (__builtin_expect(region.owner == mutator && top->serial == region.serial &&
                             top->mark >= locals->floor && top->mark <= cursor,
                         1)) {
        hrt_locals_pop(locals, site.text, cursor - top->mark, locals->bias + cursor, top->mark);
    } else {
        hrt_region_end_slow(mutator, region.owner, region.serial, region.site, site);
    }
}

#define hrt_region_begin(mutator) hrt_region_begin_at(mutator, HRT_HERE)
#define hrt_region_end(mutator, region) hrt_region_end_at(mutator, region, HRT_HERE)

/*
 * For an interpreter, whose compiler has proved the bracketing, so that it need not keep each
 * hrt_region. With no region open, ending the result is a fault.
 */
DECODE_INLINE hrt_region hrt_region_innermost(const struct hrt_mutator *mutator) {
    const struct decode_region *top = mutator->locals.regions + mutator->locals.shared.depth - 1;
    hrt_region region = {mutator, top->serial, {(const char *)(uintptr_t)top->site}};
    return region;
}

struct hrt_region_scope {
    struct hrt_mutator *mutator;
    hrt_region region;
    bool is_open;
};

DECODE_INLINE void hrt_region_scope_leave(struct hrt_region_scope *scope) {
    if (scope->is_open) {
        hrt_region_end_at(scope->mutator, scope->region, scope->region.site);
    }
}

/*
 * Declares `name`, a region that ends with the enclosing block, however control leaves it. Only
 * longjmp passes it by: see hrt_unwind.
 */
#define HRT_REGION(mutator, name)                                                                  \
    __attribute__((cleanup(hrt_region_scope_leave), unused)) struct hrt_region_scope name = {      \
        (mutator), hrt_region_begin(mutator), true}

DECODE_INLINE void hrt_exclave_at(struct hrt_region_scope *scope, hrt_site site) {
    hrt_region_end_at(scope->mutator, scope->region, site);
    scope->is_open = false;
}

/* Ends an HRT_REGION early, so that the rest of its block allocates in the outer region. */
#define hrt_exclave(scope) hrt_exclave_at(scope, HRT_HERE)

typedef struct {
    uint64_t last_serial;
    hrt_handle shadow_mark;
} hrt_unwind_point;

/* Take one before setjmp, or on entering an exception handler's scope. */
DECODE_INLINE hrt_unwind_point hrt_unwind_point_save(const struct hrt_mutator *mutator) {
    hrt_unwind_point point = {mutator->locals.shared.last_serial, hrt_shadow_mark(mutator)};
    return point;
}

/* Drops the shadow stack's entries, and ends the open regions, that are newer than `point`. */
void hrt_unwind_at(struct hrt_mutator *mutator, hrt_unwind_point point, hrt_site site);
#define hrt_unwind(mutator, point) hrt_unwind_at(mutator, point, HRT_HERE)

/* Whether `object` lies in this thread's local stack. */
bool hrt_is_local(const struct hrt_mutator *mutator, const void *object);

/* Whether `object`, which may be NULL or in the heap, would be freed by the next end. */
bool hrt_innermost_region_holds(const struct hrt_mutator *mutator, const void *object);

struct hrt_region_statistics {
    uint64_t regions; /* begun so far */
    uint64_t open_regions;
    uint64_t allocated_bytes; /* so far */
    uint64_t bytes_in_use;
    uint64_t high_water_bytes;
    uint64_t resident_bytes;
    uint64_t faults;
};

struct hrt_region_statistics hrt_get_region_statistics(const struct hrt_mutator *mutator);

/* Gives back now the spare memory that the local stack would give back in time. */
void hrt_locals_trim(struct hrt_mutator *mutator);

/*
 * With the option check_regions, a fault calls this hook on the thread at fault, before a bad store
 * or end takes effect. If it returns, the program goes on as it would without checking. With no
 * hook, the message goes to standard error and the process aborts.
 */
typedef void hrt_region_fault_hook(const struct decode_region_fault *fault, const char *message,
                                   void *data);

void hrt_set_region_fault_hook(hrt_region_fault_hook *hook, void *data);

HEAP_API_END

#endif
