#include "pages.h"

#include "drawing.h"
#include "page/value.h"

#include <support/text.h>

#include <inttypes.h>

enum {
    /* A damaged header can claim 2^64 slots. `slot_count` is always the whole number. */
    MAX_JSON_SLOTS = 1 << 21,
    MAX_LISTED_WIDTH = 64,
};

static json_t *slots_json(const struct heap_header_explanation *header) {
    json_t *slots = json_array();
    for (unsigned index = 0; index < header->run_count; index++) {
        json_t *name = json_string(decode_slot_name(header->runs[index].kind));
        uint64_t left = header->runs[index].count;
        for (; slots && left > 0 && json_array_size(slots) < MAX_JSON_SLOTS; left--) {
            slots = value_append(slots, json_incref(name));
        }
        json_decref(name);
    }
    return slots;
}

/* Returns the number of slots. */
static uint64_t draw_slots(struct page *page, const struct heap_header_explanation *header) {
    uint64_t total = 0;
    struct line line = {0};
    text_append(line.text, "slots       %s", header->run_count == 0 ? "none" : "");
    for (unsigned index = 0; index < header->run_count; index++) {
        struct heap_slot_run run = header->runs[index];
        if (strlen(line.text) > MAX_LISTED_WIDTH) {
            draw_line(page, TONE_STRONG, "%s", line.text);
            line.text[0] = '\0';
            text_append(line.text, "%12s", "");
        }
        text_append(line.text, "%s", decode_slot_name(run.kind));
        if (run.count > 1) {
            text_append(line.text, " x %" PRIu64, run.count);
        }
        text_append(line.text, "%s", index + 1 < header->run_count ? ", " : "");
        total += run.count;
    }
    draw_line(page, TONE_STRONG, "%s", line.text);
    return total;
}

/* Labels the words that came after the header, as they do in a pasted dump of an object. */
static void draw_payload(struct page *page, const struct heap_header_explanation *header,
                         const uint64_t *words, size_t count) {
    size_t next = header->word_count;
    uint64_t slot = 0;
    for (unsigned index = 0; index < header->run_count; index++) {
        struct heap_slot_run run = header->runs[index];
        unsigned width = decode_slot_words(header->machine, run.kind);
        for (; run.count > 0 && next < count; run.count--) {
            struct line line = {0};
            text_append(line.text, "  %3" PRIu64 "  %-7s ", slot++, decode_slot_name(run.kind));
            for (unsigned part = 0; part < width && next < count; part++) {
                text_append(line.text, " 0x%0*" PRIx64, header->machine.word_size * 2,
                            words[next++]);
            }
            draw_line(page, TONE_PLAIN, "%s", line.text);
        }
    }
    if (next < count) {
        draw_line(page, TONE_WARNING, "Words given past the end of the block: %zu", count - next);
    }
}

bool header_page(struct page *page, const char *format, const uint64_t *words, size_t count,
                 struct heap_error *error) {
    struct heap_header_explanation header;
    if (!heap_explain_header(format, words, count, &header, error)) {
        return false;
    }
    drawing_start(page);
    json_t *rows = json_array();
    for (unsigned index = 0; index < header.word_count; index++) {
        const struct heap_explanation *word = &header.words[index];
        draw_word(page, header.machine, word);
        draw_gap(page);
        rows = value_append(rows, json_pack("{s:o, s:o}", "raw", value_word(word->word), "fields",
                                            bit_fields_json(word)));
    }
    uint64_t slot_count = draw_slots(page, &header);
    draw_payload(page, &header, words, count);
    page_add_facts(page,
                   json_pack("{s:i, s:o, s:o, s:o, s:o, s:o}", "tag", header.tag, "color",
                             header.color < 0 ? json_null() : json_integer(header.color), "wosize",
                             value_count(header.wosize), "slot_count", value_count(slot_count),
                             "slots", slots_json(&header), "words", rows));
    return true;
}
