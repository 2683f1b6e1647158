#include "pages.h"

#include "page/value.h"

#include <decode/minimize.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LINE_SIZE = 400,
    /* A damaged header can claim 2^64 slots. `slot_count` is always the whole number. */
    MAX_JSON_SLOTS = 1 << 21,
    MAX_LISTED_WIDTH = 64,
};

/* One column of lines that are drawn as they are, since wrapping would spoil the boxes. */
static const struct column drawing_columns[] = {{"line", NULL, FORMAT_TEXT}, {0}};

struct line {
    char text[LINE_SIZE];
    size_t length;
};

__attribute__((format(printf, 2, 3))) static void append(struct line *line, const char *format,
                                                         ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text + line->length, sizeof line->text - line->length, format, arguments);
    va_end(arguments);
    line->length += strlen(line->text + line->length);
}

static void draw_line(struct page *page, enum tone tone, const struct line *line) {
    page_add_row(page,
                 (struct row){json_pack("{s:o}", "line", value_text(line->text)), tone, NO_LINK});
}

#define draw(page, tone, ...)                                                                      \
    do {                                                                                           \
        struct line drawn = {0};                                                                   \
        append(&drawn, __VA_ARGS__);                                                               \
        draw_line(page, tone, &drawn);                                                             \
    } while (0)

static void start_drawing(struct page *page) {
    page_add_table(page, (struct table){.columns = drawing_columns});
}

static struct line bit_range(const struct heap_bit_field *field) {
    struct line range = {0};
    append(&range, "%u", field->high);
    if (field->low != field->high) {
        append(&range, "-%u", field->low);
    }
    return range;
}

/* Narrow fields are drawn bit by bit, and wide ones in hex so that a word fits a screen. */
static struct line field_digits(const struct heap_bit_field *field) {
    struct line digits = {0};
    unsigned width = field->high - field->low + 1;
    if (width > 8) {
        append(&digits, "0x%" PRIx64, field->value);
        return digits;
    }
    while (width-- > 0) {
        append(&digits, "%c", field->value >> width & 1 ? '1' : '0');
    }
    return digits;
}

static void draw_boxes(struct page *page, const struct heap_explanation *word) {
    static const char dashes[] = "------------------------";
    struct line ranges = {"  ", 2};
    struct line border = {"  +", 3};
    struct line names = {"  |", 3};
    struct line values = {"  |", 3};
    for (unsigned index = 0; index < word->field_count; index++) {
        const struct heap_bit_field *field = &word->fields[index];
        struct line range = bit_range(field);
        struct line digits = field_digits(field);
        size_t widest = range.length > digits.length ? range.length : digits.length;
        int width = (int)(widest > strlen(field->name) ? widest : strlen(field->name));
        append(&ranges, "  %-*s ", width, range.text);
        append(&border, "%.*s+", width + 2, dashes);
        append(&names, " %-*s |", width, field->name);
        append(&values, " %-*s |", width, digits.text);
    }
    draw_line(page, TONE_DIM, &ranges);
    draw_line(page, TONE_DIM, &border);
    draw_line(page, TONE_PLAIN, &names);
    draw_line(page, TONE_PLAIN, &values);
    draw_line(page, TONE_DIM, &border);
}

static void draw_word(struct page *page, struct decode_machine machine,
                      const struct heap_explanation *word) {
    draw(page, TONE_STRONG, "0x%0*" PRIx64 "  %s", machine.word_size * 2, word->word,
         word->summary);
    draw_boxes(page, word);
    for (unsigned index = 0; index < word->field_count; index++) {
        draw(page, TONE_PLAIN, "  %-8s  %s", word->fields[index].name, word->fields[index].meaning);
    }
}

static void draw_gap(struct page *page) {
    draw(page, TONE_PLAIN, "%s", "");
}

/* Takes over both. Running out of memory gives NULL, which json_pack passes on to the page. */
static json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

static json_t *fields_json(const struct heap_explanation *word) {
    json_t *fields = json_array();
    for (unsigned index = 0; index < word->field_count; index++) {
        const struct heap_bit_field *field = &word->fields[index];
        fields = with_item(fields, json_pack("{s:s, s:i, s:i, s:o, s:s}", "name", field->name,
                                             "high", field->high, "low", field->low, "bits",
                                             value_word(field->value), "meaning", field->meaning));
    }
    return fields;
}

static void describe_mask_test(struct page *page, struct decode_scheme scheme) {
    struct decode_mask_test test;
    decode_minimize(scheme.pattern, scheme.tag_bits, &test);
    json_t *terms = json_array();
    if (test.count == 0) {
        draw(page, TONE_PLAIN, "mask test   none: no tag is a reference");
    }
    for (unsigned index = 0; index < test.count; index++) {
        struct decode_term term = test.terms[index];
        draw(page, TONE_PLAIN, "%-11s (word & 0x%x) == 0x%x%s",
             index == 0 ? "mask test" : "         ||", term.mask, term.value,
             term.mask == 0 ? ", always true: every tag is a reference" : "");
        terms = with_item(terms, json_pack("{s:o, s:o}", "mask", value_word(term.mask), "value",
                                           value_word(term.value)));
    }
    if (test.shift_is_cheaper) {
        draw(page, TONE_PLAIN, "shift test  (0x%" PRIx64 " >> (word & 0x%" PRIx64 ")) & 1, %s",
             scheme.pattern, decode_tag_mask(scheme), "which is cheaper");
    }
    page_add_facts(page, json_pack("{s:{s:o, s:b}}", "test", "terms", terms, "shift_is_cheaper",
                                   test.shift_is_cheaper));
}

static void describe_scheme(struct page *page, struct decode_scheme scheme) {
    char name[HEAP_SCHEME_NAME_SIZE];
    heap_scheme_name(scheme, name);
    page_add_facts(page, json_pack("{s:s}", "scheme", name));
    draw(page, TONE_PLAIN, "scheme      %s", name);
    if (scheme.kind == DECODE_SCHEME_CAKEML) {
        draw(page, TONE_PLAIN, "mask test   (word & 0x1) == 0x1");
    } else if (scheme.kind == DECODE_SCHEME_TAGREF64) {
        draw(page, TONE_PLAIN, "mask test   (word & 0x%" PRIx64 ") == 0x%" PRIx64,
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
                     "fields", fields_json(word));
}

static bool scheme_page(struct page *page, struct decode_scheme scheme, struct words words,
                        struct heap_error *error) {
    start_drawing(page);
    describe_scheme(page, scheme);
    json_t *rows = json_array();
    for (size_t index = 0; index < words.count; index++) {
        struct heap_explanation word;
        if (!heap_explain_word(words.machine, scheme, words.items[index], &word, error)) {
            json_decref(rows);
            return false;
        }
        draw_gap(page);
        draw_word(page, words.machine, &word);
        rows = with_item(rows, word_json(&word, decode_classify(words.machine, scheme, word.word)));
    }
    page_add_facts(page, json_pack("{s:o}", "words", rows));
    return true;
}

static json_t *describe_readings(struct page *page, const struct heap_readings *readings) {
    json_t *rows = json_array();
    for (unsigned index = 0; index < readings->count; index++) {
        const struct heap_reading *reading = &readings->items[index];
        draw(page, TONE_PLAIN, "  %-8s  %s", reading->kind, reading->meaning);
        rows = with_item(rows, json_pack("{s:s, s:s, s:i}", "kind", reading->kind, "meaning",
                                         reading->meaning, "likelihood", reading->likelihood));
    }
    return rows;
}

static bool readings_page(struct page *page, struct words words, struct heap_error *error) {
    start_drawing(page);
    json_t *rows = json_array();
    for (size_t index = 0; index < words.count; index++) {
        struct heap_readings readings;
        if (!heap_guess_word(words.machine, words.items[index], &readings, error)) {
            json_decref(rows);
            return false;
        }
        if (index > 0) {
            draw_gap(page);
        }
        draw(page, TONE_STRONG, "0x%0*" PRIx64, words.machine.word_size * 2, readings.word);
        rows = with_item(rows, json_pack("{s:o, s:o}", "raw", value_word(readings.word), "readings",
                                         describe_readings(page, &readings)));
    }
    page_add_facts(page, json_pack("{s:o}", "words", rows));
    return true;
}

bool words_page(struct page *page, const char *scheme_name, struct words words,
                struct heap_error *error) {
    if (!scheme_name) {
        return readings_page(page, words, error);
    }
    struct decode_scheme scheme;
    return heap_parse_scheme(scheme_name, &scheme, error) &&
           scheme_page(page, scheme, words, error);
}

static json_t *slots_json(const struct heap_header_explanation *header) {
    json_t *slots = json_array();
    for (unsigned index = 0; index < header->run_count; index++) {
        json_t *name = json_string(decode_slot_name(header->runs[index].kind));
        uint64_t left = header->runs[index].count;
        for (; slots && left > 0 && json_array_size(slots) < MAX_JSON_SLOTS; left--) {
            slots = with_item(slots, json_incref(name));
        }
        json_decref(name);
    }
    return slots;
}

/* Returns the number of slots. */
static uint64_t draw_slots(struct page *page, const struct heap_header_explanation *header) {
    uint64_t total = 0;
    struct line line = {0};
    append(&line, "slots       %s", header->run_count == 0 ? "none" : "");
    for (unsigned index = 0; index < header->run_count; index++) {
        struct heap_slot_run run = header->runs[index];
        if (line.length > MAX_LISTED_WIDTH) {
            draw_line(page, TONE_STRONG, &line);
            line.length = 0;
            append(&line, "%12s", "");
        }
        append(&line, "%s", decode_slot_name(run.kind));
        if (run.count > 1) {
            append(&line, " x %" PRIu64, run.count);
        }
        append(&line, "%s", index + 1 < header->run_count ? ", " : "");
        total += run.count;
    }
    draw_line(page, TONE_STRONG, &line);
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
            append(&line, "  %3" PRIu64 "  %-7s ", slot++, decode_slot_name(run.kind));
            for (unsigned part = 0; part < width && next < count; part++) {
                append(&line, " 0x%0*" PRIx64, header->machine.word_size * 2, words[next++]);
            }
            draw_line(page, TONE_PLAIN, &line);
        }
    }
    if (next < count) {
        draw(page, TONE_WARNING, "Words given past the end of the block: %zu", count - next);
    }
}

bool header_page(struct page *page, const char *format, const uint64_t *words, size_t count,
                 struct heap_error *error) {
    struct heap_header_explanation header;
    if (!heap_explain_header(format, words, count, &header, error)) {
        return false;
    }
    start_drawing(page);
    json_t *rows = json_array();
    for (unsigned index = 0; index < header.word_count; index++) {
        const struct heap_explanation *word = &header.words[index];
        draw_word(page, header.machine, word);
        draw_gap(page);
        rows = with_item(rows, json_pack("{s:o, s:o}", "raw", value_word(word->word), "fields",
                                         fields_json(word)));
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
