/*
 * Which field makes a link from one object to another. Decoding a field is slow, so links are told
 * apart by where their word lies, and only those that are shown are decoded.
 */
#ifndef ANALYSIS_LINKS_H
#define ANALYSIS_LINKS_H

#include "ignore.h"

#include <decode/tagref64.h>

/* The link is made by something other than a plain word of the holder. */
#define LINKS_NO_SLOT UINT64_MAX

/* Walks and fields tell of the references of ephemerons only after this. */
bool links_settle_ephemerons(struct heap *heap, struct heap_error *error);

/* Whether a field of `holder` keeps an object alive. */
bool links_holds(const struct heap *heap, heap_id holder, const struct heap_field *field);

/* Whether `word` would refer to `target` as a tagref64, or with a low tag below `tag_values`. */
static inline bool links_word_may_refer(uint64_t word, heap_addr target, unsigned tag_values) {
    return (word ^ target.raw) < tag_values ||
           (decode_tagref64_is_ref(word) && decode_tagref64_target(word).raw == target.raw);
}

/* The words of an object from its address on. */
struct object_words {
    const uint8_t *bytes;
    uint64_t count;
    struct decode_machine machine;
};

struct object_words links_words_of(const struct heap *heap, struct object_ref object);

/* The same for an object that has been measured. */
static inline struct object_words links_words_sized(const struct heap *heap,
                                                    struct object_ref object, uint64_t bytes) {
    return (struct object_words){
        .bytes = object.bytes,
        .count = (bytes - heap->backend->header_offset) >> heap->index.word_shift,
        .machine = dump_info(heap->dump)->machine,
    };
}

static inline uint64_t links_word_at(struct object_words words, uint64_t slot) {
    return decode_word(words.machine, words.bytes + slot * words.machine.word_size);
}

/* The first of the words, from `slot` on, that may refer to `target`. */
static inline uint64_t links_slot_from(struct object_words words, uint64_t slot, heap_addr target) {
    for (; slot < words.count; slot++) {
        if (links_word_may_refer(links_word_at(words, slot), target, words.machine.word_size)) {
            return slot;
        }
    }
    return LINKS_NO_SLOT;
}

static inline uint64_t links_slot_of(struct object_words words, heap_addr target) {
    return links_slot_from(words, 0, target);
}

enum {
    LINKS_NAMED_WORDS = 1024 /* past which an object's words are taken to be an array's elements */
};

/* Follows the edges of a walk through the words of their holders. A zeroed one is ready. */
struct slot_finder {
    const uint8_t *holder;
    uint64_t next;
};

/* An object's references come in order, so all of them together cost one pass over it. */
static inline uint64_t links_next_slot(struct slot_finder *finder, struct object_words words,
                                       heap_addr target) {
    if (finder->holder != words.bytes) {
        *finder = (struct slot_finder){.holder = words.bytes};
    }
    uint64_t slot = target.raw == 0 ? LINKS_NO_SLOT : links_slot_from(words, finder->next, target);
    if (slot != LINKS_NO_SLOT) {
        finder->next = slot + 1;
    } else if (words.count > LINKS_NAMED_WORDS) {
        finder->next = words.count;
    }
    return slot;
}

struct link_site {
    heap_id holder;
    heap_id object;
    uint64_t slot; /* a guess at where to look */
};

/* The index of the field in the slot, if those after it are a word each; otherwise some other. */
uint64_t links_guess_field(struct heap *heap, struct link_site site,
                           const struct heap_object *holder);

/* Finds the field that makes a link, passing over any that `ignored` (which may be NULL) names. */
bool links_step(struct heap *heap, struct link_site site, const struct ignore_list *ignored,
                struct heap_path_step *out, struct heap_error *error);

/* ".name" or "[index]". NULL when out of memory. */
const char *links_label(struct heap *heap, uint64_t index, const struct heap_field *field);

#endif
