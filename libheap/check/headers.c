/* Bad headers, which back ends meet while they find objects, and all that follows from them. */
#include "findings.h"

#include <inttypes.h>

static int compare_damage(const void *left, const void *right) {
    const struct damage *a = left;
    const struct damage *b = right;
    return COMPARE(a->address.raw, b->address.raw);
}

static const char *describe_word(struct checker *checker, uint64_t word) {
    heap_addr address = heap_addr_of(word);
    if (dump_span(checker->heap->dump, address).size > 0) {
        return check_text(checker, "; the word is pointer-shaped, and points to %s",
                          check_describe_address(checker, address));
    }
    const char *text = check_describe_text(checker, word);
    return text ? check_text(checker, "; the word %s", text) : "";
}

static size_t report_damage(struct checker *checker, const struct damage *damage) {
    struct heap *heap = checker->heap;
    struct place place = check_place_word(damage->address, damage->raw);
    place.address = damage->object;
    heap_id previous = heap_object_at(
        heap, damage->previous.raw != 0 ? damage->previous : heap_addr_minus(damage->address, 1));
    const char *word = describe_word(checker, damage->raw);
    place.trait = check_text(checker, "%.*s", (int)strcspn(word, ",\""), word);
    const char *cause = "a write through a stale or miscomputed pointer";
    if (previous != HEAP_NO_OBJECT) {
        place.previous = heap_object_address(heap, previous);
        place.trait = check_text(checker, "%s\n%s", place.trait, check_type_of(checker, previous));
        cause = check_text(checker, "a write overran the end of the object before it, %s",
                           check_describe_address(checker, place.previous));
    }
    const char *message = check_text(checker, "the header of %#" PRIx64 " is %#" PRIx64 ": %s%s",
                                     damage->object.raw, damage->raw, damage->reason, word);
    return check_add(checker, RULE_HEADER, place, cause, message);
}

void check_headers(struct checker *checker) {
    struct heap *heap = checker->heap;
    vector_sort(&heap->damage, compare_damage);
    checker->damage_drafts = calloc(heap->damage.count + 1, sizeof *checker->damage_drafts);
    if (!checker->damage_drafts) {
        checker->lacks_memory = true;
        return;
    }
    uint64_t previous_end = 0;
    for (size_t i = 0; i < heap->damage.count; i++) {
        const struct damage *damage = &heap->damage.items[i];
        size_t draft = i > 0 ? checker->damage_drafts[i - 1] : NO_FINDING;
        if (draft != NO_FINDING && damage->address.raw <= previous_end) {
            checker->drafts.items[draft].finding.folded++;
        } else {
            draft = report_damage(checker, damage);
            check_discard_text(checker);
        }
        checker->damage_drafts[i] = draft;
        previous_end = damage->address.raw + damage->skipped_bytes;
    }
}

static const struct damage *damage_at(const struct heap *heap, heap_addr address) {
    size_t low = 0;
    size_t high = heap->damage.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (heap->damage.items[middle].address.raw <= address.raw) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const struct damage *damage = low > 0 ? &heap->damage.items[low - 1] : NULL;
    return damage && (address.raw - damage->address.raw < damage->skipped_bytes ||
                      address.raw == damage->object.raw)
               ? damage
               : NULL;
}

bool check_is_damaged(const struct checker *checker, heap_addr address) {
    return damage_at(checker->heap, address) != NULL;
}

bool check_fold_into_damage(struct checker *checker, heap_addr target, struct place referrer) {
    const struct damage *damage = damage_at(checker->heap, target);
    if (!damage || !checker->damage_drafts) {
        return false;
    }
    size_t index = checker->damage_drafts[damage - checker->heap->damage.items];
    if (index == NO_FINDING) {
        return true;
    }
    struct draft *draft = &checker->drafts.items[index];
    if (!draft->has_referrer && target.raw == draft->finding.address.raw) {
        draft->has_referrer = true;
        draft->referrer = referrer;
    } else {
        draft->finding.folded++;
    }
    return true;
}

/* Nothing refers to the false objects that a misled walk finds, so it is right again by here. */
static struct heap_range derailed_from(const struct heap *heap, heap_addr origin) {
    const struct index *index = &heap->index;
    heap_addr end = heap_range_end(index_area_at(index, origin)->range);
    struct index_cursor cursor =
        index_cursor(index, index_count_below(index, heap_addr_plus(origin, 1)),
                     index_count_below(index, end), true);
    struct object_ref reached[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    end = index_cursor_next(&cursor, reached, ids) > 0 ? reached[0].address : end;
    return (struct heap_range){origin, end.raw - origin.raw};
}

void check_blame_misleading_header(struct checker *checker, const struct diagnosis *diagnosis) {
    struct heap *heap = checker->heap;
    uint64_t *known = map_insert(&checker->misleading, diagnosis->origin.raw);
    checker->lacks_memory |= !known;
    if (!known || *known != 0) {
        if (known && *known != NO_FINDING) {
            checker->drafts.items[*known - 1].finding.folded++;
        }
        return;
    }
    struct place place =
        check_place_word(heap_addr_minus(diagnosis->origin, heap->backend->header_offset), 0);
    dump_read_word(heap->dump, place.slot, &place.word);
    place.address = diagnosis->origin;
    place.object = heap_referent(heap, diagnosis->origin);
    place.trait = diagnosis->cause;
    size_t index = checker->drafts.count;
    bool is_listed =
        check_add(checker, RULE_HEADER, place, diagnosis->cause, diagnosis->message) == index;
    *known = is_listed ? index + 1 : NO_FINDING;
    if (is_listed) {
        struct draft *draft = &checker->drafts.items[index];
        draft->has_referrer =
            place.object == HEAP_NO_OBJECT && diagnosis->place.word == diagnosis->origin.raw;
        draft->referrer = diagnosis->place;
        draft->derailed = derailed_from(heap, diagnosis->origin);
    }
}

static bool follows_from(const struct draft *origin, const struct heap_finding *finding) {
    return heap_range_contains(origin->derailed, finding->address) ||
           (finding->rule != origin->finding.rule &&
            heap_range_contains(origin->derailed, heap_addr_of(finding->word)));
}

void check_fold_into_misleading_headers(struct checker *checker) {
    struct draft *drafts = checker->drafts.items;
    for (size_t i = 0; i < checker->drafts.count; i++) {
        for (size_t j = 0; drafts[i].derailed.size > 0 && j < checker->drafts.count; j++) {
            if (j != i && !drafts[j].is_folded && follows_from(&drafts[i], &drafts[j].finding)) {
                drafts[i].finding.folded += 1 + drafts[j].finding.folded;
                drafts[j].is_folded = true;
                drafts[j].derailed.size = 0;
            }
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < checker->drafts.count; i++) {
        if (!drafts[i].is_folded) {
            drafts[kept++] = drafts[i];
        }
    }
    checker->drafts.count = kept;
}
