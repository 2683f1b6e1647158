#include "pages.h"

#include "drawing.h"
#include "page/value.h"

#include <decode/minimize.h>

#include <inttypes.h>

static void describe_mask_test(struct page *page, struct decode_scheme scheme) {
    struct decode_mask_test test;
    decode_minimize(scheme.pattern, scheme.tag_bits, &test);
    json_t *terms = json_array();
    if (test.count == 0) {
        draw_line(page, TONE_PLAIN, "mask test   none: no tag is a reference");
    }
    for (unsigned index = 0; index < test.count; index++) {
        struct decode_term term = test.terms[index];
        draw_line(page, TONE_PLAIN, "%-11s (word & 0x%x) == 0x%x%s",
                  index == 0 ? "mask test" : "         ||", term.mask, term.value,
                  term.mask == 0 ? ", always true: every tag is a reference" : "");
        terms = value_append(terms, json_pack("{s:o, s:o}", "mask", value_word(term.mask), "value",
                                              value_word(term.value)));
    }
    if (test.shift_is_cheaper) {
        draw_line(page, TONE_PLAIN, "shift test  (0x%" PRIx64 " >> (word & 0x%" PRIx64 ")) & 1, %s",
                  scheme.pattern, decode_tag_mask(scheme), "which is cheaper");
    }
    page_add_facts(page, json_pack("{s:{s:o, s:b}}", "test", "terms", terms, "shift_is_cheaper",
                                   test.shift_is_cheaper));
}

static void describe_scheme(struct page *page, struct decode_scheme scheme) {
    char name[HEAP_SCHEME_NAME_SIZE];
    heap_scheme_name(scheme, name);
    page_add_facts(page, json_pack("{s:s}", "scheme", name));
    draw_line(page, TONE_PLAIN, "scheme      %s", name);
    if (scheme.kind == DECODE_SCHEME_CAKEML) {
        draw_line(page, TONE_PLAIN, "mask test   (word & 0x1) == 0x1");
    } else if (scheme.kind == DECODE_SCHEME_TAGREF64) {
        draw_line(page, TONE_PLAIN, "mask test   (word & 0x%" PRIx64 ") == 0x%" PRIx64,
                  DECODE_TAGREF64_EXPONENT | 3, DECODE_TAGREF64_EXPONENT | 2);
    } else {
        describe_mask_test(page, scheme);
    }
}

static json_t *word_json(const struct heap_explanation *word, struct decode_value value) {
    static const char *const kinds[] = {
        [DECODE_VALUE_REF] = "ref",
        [DECODE_VALUE_NULL] = "null",
        [DECODE_VALUE_IMMEDIATE] = "immediate",
        [DECODE_VALUE_FLOAT] = "float",
        [DECODE_VALUE_INVALID] = "invalid",
    };
    json_t *payload = json_null();
    if (value.kind == DECODE_VALUE_IMMEDIATE) {
        payload = json_integer(value.integer);
    } else if (value.kind == DECODE_VALUE_FLOAT) {
        payload = value_real(decode_double(word->word));
    }
    bool points = value.kind == DECODE_VALUE_REF || value.kind == DECODE_VALUE_NULL;
    return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "raw", value_word(word->word), "kind",
                     kinds[value.kind], "tag", value.has_tag ? value_count(value.tag) : json_null(),
                     "target", points ? value_address(value.target) : json_null(), "value", payload,
                     "fields", bit_fields_json(word));
}

/* The input may be long, so rows are made on demand. */
struct listing {
    struct decode_machine machine;
    bool has_scheme;
    struct decode_scheme scheme;
    size_t count;
    struct page drawn; /* the lines of one word */
    size_t drawn_index;
    struct {
        uint64_t word;
        size_t first_line;
    } entries[];
};

static void release_listing(void *context) {
    page_deinit(&((struct listing *)context)->drawn);
    free(context);
}

static json_t *readings_json(const struct heap_readings *readings) {
    json_t *rows = json_array();
    for (unsigned index = 0; index < readings->count; index++) {
        const struct heap_reading *reading = &readings->items[index];
        rows = value_append(rows, json_pack("{s:s, s:s, s:i}", "kind", reading->kind, "meaning",
                                            reading->meaning, "likelihood", reading->likelihood));
    }
    return json_pack("{s:o, s:o}", "raw", value_word(readings->word), "readings", rows);
}

static bool json_row(const struct table *table, size_t index, struct row *row,
                     struct heap_error *error) {
    const struct listing *listing = table->context;
    uint64_t word = listing->entries[index].word;
    if (listing->has_scheme) {
        struct heap_explanation explanation;
        if (!heap_explain_word(listing->machine, listing->scheme, word, &explanation, error)) {
            return false;
        }
        row->values = word_json(
            &explanation, decode_classify(listing->machine, listing->scheme, explanation.word));
    } else {
        struct heap_readings readings;
        if (!heap_guess_word(listing->machine, word, &readings, error)) {
            return false;
        }
        row->values = readings_json(&readings);
    }
    return row->values || heap_fail_memory(error);
}

static void draw_readings(struct page *page, struct decode_machine machine,
                          const struct heap_readings *readings) {
    draw_line(page, TONE_STRONG, "0x%0*" PRIx64, machine.word_size * 2, readings->word);
    for (unsigned index = 0; index < readings->count; index++) {
        draw_line(page, TONE_PLAIN, "  %-8s  %s", readings->items[index].kind,
                  readings->items[index].meaning);
    }
}

static bool draw_entry(struct listing *listing, size_t index, struct heap_error *error) {
    struct page *page = &listing->drawn;
    uint64_t word = listing->entries[index].word;
    page_deinit(page);
    *page = (struct page){0};
    listing->drawn_index = index;
    drawing_start(page);
    if (index > 0) {
        draw_gap(page);
    }
    if (listing->has_scheme) {
        struct heap_explanation explanation;
        if (!heap_explain_word(listing->machine, listing->scheme, word, &explanation, error)) {
            return false;
        }
        draw_word(page, listing->machine, &explanation);
    } else {
        struct heap_readings readings;
        if (!heap_guess_word(listing->machine, word, &readings, error)) {
            return false;
        }
        draw_readings(page, listing->machine, &readings);
    }
    return !page->out_of_memory || heap_fail_memory(error);
}

static bool line_row(const struct table *table, size_t line, struct row *row,
                     struct heap_error *error) {
    struct listing *listing = table->context;
    size_t index = listing->drawn_index;
    while (listing->entries[index].first_line > line) {
        index--;
    }
    while (index + 1 < listing->count && listing->entries[index + 1].first_line <= line) {
        index++;
    }
    if ((index != listing->drawn_index || listing->drawn.out_of_memory) &&
        !draw_entry(listing, index, error)) {
        return false;
    }
    return table_row(&listing->drawn.tables[0], line - listing->entries[index].first_line, row,
                     error);
}

bool words_page(struct page *page, const char *scheme_name, struct words words,
                struct heap_error *error) {
    struct listing *listing = calloc(1, sizeof *listing + words.count * sizeof *listing->entries);
    if (!listing) {
        return heap_fail_memory(error);
    }
    listing->machine = words.machine;
    listing->has_scheme = scheme_name != NULL;
    listing->count = words.count;
    bool sound = !scheme_name || heap_parse_scheme(scheme_name, &listing->scheme, error);
    size_t line_count = 0;
    for (size_t index = 0; sound && index < words.count; index++) {
        listing->entries[index].word = words.items[index];
        listing->entries[index].first_line = line_count;
        sound = draw_entry(listing, index, error);
        line_count += listing->drawn.tables[0].stored.count;
    }
    if (!sound) {
        release_listing(listing);
        return false;
    }
    if (scheme_name) {
        drawing_start(page);
        describe_scheme(page, listing->scheme);
    }
    page_add_table(page, (struct table){.key = "words",
                                        .row_count = words.count,
                                        .source = json_row,
                                        .context = listing});
    page_add_table(page, (struct table){.columns = drawing_columns,
                                        .row_count = line_count,
                                        .source = line_row,
                                        .context = listing,
                                        .release = release_listing});
    return true;
}
