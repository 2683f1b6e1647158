/* The words around an address, for places where there is no object to show. */
#include "views.h"

#include "page/value.h"

#include <heap/explain.h>

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    WORDS_EITHER_SIDE = 256
};

static const struct column word_columns[] = {
    {"slot", "address", FORMAT_TEXT},
    {"raw", "word", FORMAT_TEXT},
    {"type", "part of", FORMAT_TEXT},
    {"preview", "reads as", FORMAT_TEXT},
    {0},
};

struct place place_in_memory(heap_addr address) {
    struct place place = {.type = &view_memory};
    snprintf(place.text, sizeof place.text, "0x%" PRIx64, address.raw);
    return place;
}

static uint64_t centre_of(const struct place *place, unsigned word_size) {
    uint64_t address = strtoull(place->text, NULL, 16);
    return address - address % word_size;
}

static size_t words_before(uint64_t centre, unsigned word_size) {
    return (size_t)MIN(centre / word_size, WORDS_EITHER_SIDE);
}

static bool add_word(struct page *page, const struct session *session, heap_addr slot,
                     struct heap_error *error) {
    struct decode_machine machine = {.word_size = (uint8_t)heap_info(session->heap).word_size};
    struct heap_object owner = {0};
    struct heap_readings readings = {0};
    uint64_t word = 0;
    heap_id object = heap_object_at(session->heap, slot);
    bool is_saved = heap_read_word(session->heap, slot, &word);
    if ((object != HEAP_NO_OBJECT && !heap_describe(session->heap, object, &owner, error)) ||
        (is_saved && !heap_guess_word(machine, word, &readings, error))) {
        return false;
    }
    const struct heap_finding *finding = finding_at(session, slot);
    const char *reading = is_saved ? readings.items[0].meaning : "not in the dump";
    if (slot.raw - owner.extent.start.raw < (uint64_t)owner.header_words * machine.word_size) {
        reading = "its header";
    }
    char fault[HEAP_NAME_SIZE];
    snprintf(fault, sizeof fault, "breaks the rule \"%s\"", finding ? finding->rule->name : "");
    /* clang-format off */
    json_t *values = json_pack("{sososososo}",
                               "slot", value_address(slot),
                               "address", value_address(slot),
                               "raw", is_saved ? value_word(word) : json_null(),
                               "type", value_text(owner.type),
                               "preview", value_text(finding ? fault : reading));
    /* clang-format on */
    enum tone tone = finding ? TONE_BAD : object == HEAP_NO_OBJECT ? TONE_DIM : TONE_PLAIN;
    page_add_row(page, (struct row){values, tone, link_to_object(object)});
    return true;
}

static bool build_memory(struct page *page, const struct place *place,
                         const struct session *session, struct heap_error *error) {
    unsigned word_size = heap_info(session->heap).word_size;
    uint64_t centre = centre_of(place, word_size);
    size_t before = words_before(centre, word_size);
    page_set_title(page, "memory at %.20s", place->text);
    page_add_table(page, (struct table){.key = "words", .columns = word_columns});
    for (size_t index = 0; index < before + WORDS_EITHER_SIDE; index++) {
        heap_addr slot = heap_addr_of(centre - before * word_size + index * word_size);
        if (!add_word(page, session, slot, error)) {
            return false;
        }
    }
    return true;
}

static void select_centre(struct view *view, const struct session *session) {
    unsigned word_size = heap_info(session->heap).word_size;
    size_t centre = words_before(centre_of(&view->place, word_size), word_size);
    listing_select_row(&view->listing, "words", centre);
}

static bool pane_of_memory(struct page *page, struct view *view, const struct row *row,
                           const struct session *session, struct heap_error *error) {
    pane_add_finding_at(page, session, row_address(row, "slot"));
    return page->table_count > 0 || pane_of_link(page, view, row, session, error);
}

const struct view_type view_memory = {
    .build = build_memory,
    .select = select_centre,
    .pane = pane_of_memory,
    .pane_height = 8,
    .pane_width = WORD_PANE_WIDTH,
    .is_light = true,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_PATH, ACTION_DECODE, ACTION_WATCH),
};
