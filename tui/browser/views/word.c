/* A word bit by bit, with each of its fields in a colour; and every other way to read it. */
#include "views.h"

#include "decode/pages.h"

#include <heap/explain.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static enum ink ink_of_field(unsigned index) {
    static const enum ink inks[] = {INK_BLUE, INK_AMBER, INK_PURPLE, INK_GREEN};
    return inks[index % COUNT_OF(inks)];
}

static void paint_bits(struct painting *line, const struct heap_explanation *word, unsigned index) {
    const struct heap_bit_field *field = &word->fields[index];
    char digits[65] = "";
    for (unsigned bit = field->low; bit <= field->high; bit++) {
        digits[field->high - bit] = word->word >> bit & 1 ? '1' : '0';
    }
    paint(line, ink_of_field(index), "%s", digits);
}

static void paint_bracket(struct painting *line, const struct heap_bit_field *field, enum ink ink) {
    int inner = (int)(field->high - field->low) - 1;
    if (inner < 0) {
        paint(line, ink, "%s", glyph("╵", "^"));
        return;
    }
    const char *label = (int)strlen(field->name) <= inner ? field->name : "";
    int dashes = inner - (int)strlen(label);
    paint(line, ink, "%s", glyph("└", "["));
    paint_repeated(line, ink, glyph("─", "-"), dashes / 2);
    paint(line, ink, "%s", label);
    paint_repeated(line, ink, glyph("─", "-"), dashes - dashes / 2);
    paint(line, ink, "%s", glyph("┘", "]"));
}

static void add_explanation(struct page *page, const struct heap_explanation *word) {
    struct painting line = {0};
    for (unsigned index = 0; index < word->field_count; index++) {
        paint_bits(&line, word, index);
    }
    page_add_painting(page, &line);
    for (unsigned index = 0; index < word->field_count; index++) {
        paint_bracket(&line, &word->fields[index], ink_of_field(index));
    }
    page_add_painting(page, &line);
    for (unsigned index = 0; index < word->field_count; index++) {
        const struct heap_bit_field *field = &word->fields[index];
        char bits[24];
        snprintf(bits, sizeof bits, field->high > field->low ? "%u-%u" : "%u", field->high,
                 field->low);
        paint(&line, INK_DIM, "%-6s", bits);
        paint(&line, ink_of_field(index), "%-9s ", field->name);
        paint(&line, INK_PLAIN, "%s", field->meaning);
        page_add_painting(page, &line);
    }
}

static void explain_double(const struct heap_field *field, struct heap_explanation *out) {
    *out = (struct heap_explanation){
        .word = field->raw,
        .fields = {{"sign", 63, 63, 0, ""},
                   {"exponent", 62, 52, 0, ""},
                   {"fraction", 51, 0, 0, ""}},
        .field_count = 3,
    };
    unsigned exponent = field->raw >> 52 & 0x7ff;
    snprintf(out->fields[0].meaning, HEAP_MEANING_SIZE, field->raw >> 63 ? "negative" : "positive");
    snprintf(out->fields[1].meaning, HEAP_MEANING_SIZE,
             exponent == 0       ? "zero or subnormal"
             : exponent == 0x7ff ? "infinity or NaN"
                                 : "times 2^%d",
             (int)exponent - 1023);
    snprintf(out->fields[2].meaning, HEAP_MEANING_SIZE, "the whole reads %.17g", field->real);
}

static void explain_untagged(const struct heap_field *field, unsigned word_size,
                             struct heap_explanation *out) {
    bool is_address = field->kind == HEAP_FIELD_REF || field->kind == HEAP_FIELD_NULL;
    unsigned bits = field->kind == HEAP_FIELD_INT64 ? 64 : 8 * word_size;
    *out = (struct heap_explanation){
        .word = field->raw,
        .fields = {{is_address ? "address" : field->declared, bits - 1, 0, 0, ""}},
        .field_count = 1,
    };
    snprintf(out->fields[0].meaning, HEAP_MEANING_SIZE,
             is_address ? "0x%" PRIx64 ", with no tag" : "0x%" PRIx64 ", which is never traced",
             field->raw);
}

static bool add_field(struct page *page, struct link link, const struct session *session,
                      struct heap_error *error) {
    struct heap_field field;
    struct heap_explanation word;
    struct decode_scheme scheme;
    struct decode_machine machine = {.word_size = (uint8_t)heap_info(session->heap).word_size};
    heap_field(session->heap, link.object, link.index, &field);
    if (!field.scheme && field.kind == HEAP_FIELD_FLOAT) {
        explain_double(&field, &word);
    } else if (!field.scheme) {
        explain_untagged(&field, machine.word_size, &word);
    } else if (!heap_parse_scheme(field.scheme, &scheme, error) ||
               !heap_explain_word(machine, scheme, field.raw, &word, error)) {
        return false;
    }
    char index[24];
    snprintf(index, sizeof index, "[%" PRIu64 "]", link.index);
    page_set_title(page, "%.60s at 0x%" PRIx64 ", %s", field.name[0] ? field.name : index,
                   field.address.raw, field.scheme ? field.scheme : field.declared);
    pane_add_finding_at(page, session, field.address);
    add_explanation(page, &word);
    return field.kind != HEAP_FIELD_REF || field.object == HEAP_NO_OBJECT ||
           pane_add_object(page, session, field.object, error);
}

/* The first words of an object, of which its codec takes as many as it needs. */
struct header_words {
    heap_addr start;
    const char *codec;
    uint64_t words[DECODE_MAX_HEADER_WORDS];
    size_t count;
};

static bool read_header(struct heap *heap, heap_id id, struct header_words *out,
                        struct heap_error *error) {
    struct heap_object object;
    if (!heap_describe(heap, id, &object, error)) {
        return false;
    }
    unsigned word_size = heap_info(heap).word_size;
    *out = (struct header_words){.start = object.extent.start, .codec = object.header_codec};
    while (out->count < MIN(COUNT_OF(out->words), object.extent.size / word_size) &&
           heap_read_word(heap, heap_addr_plus(out->start, out->count * word_size),
                          &out->words[out->count])) {
        out->count++;
    }
    return true;
}

static bool add_header(struct page *page, struct link link, const struct session *session,
                       struct heap_error *error) {
    struct header_words stored;
    if (!read_header(session->heap, link.object, &stored, error)) {
        return false;
    }
    page_set_title(page, "header at 0x%" PRIx64 ", %s",
                   stored.start.raw + link.index * heap_info(session->heap).word_size,
                   stored.codec);
    struct heap_header_explanation header;
    if (!heap_explain_header(stored.codec, stored.words, stored.count, &header, error)) {
        return false;
    }
    if (link.index < header.word_count) {
        add_explanation(page, &header.words[link.index]);
    }
    return pane_add_object(page, session, link.object, error);
}

bool pane_of_word(struct page *page, struct link link, const struct session *session,
                  struct heap_error *error) {
    return (link.kind == LINK_HEADER ? add_header : add_field)(page, link, session, error);
}

/* How the heap itself says that the word is to be read, if it says so. */
static bool add_declared_reading(struct page *page, struct link link, struct words word,
                                 struct heap *heap, struct heap_error *error) {
    struct header_words stored;
    struct heap_root root = {0};
    if (link.kind == LINK_HEADER) {
        return read_header(heap, link.object, &stored, error) &&
               header_page(page, stored.codec, stored.words, stored.count, error);
    }
    if (link.kind == LINK_FIELD) {
        heap_field(heap, link.object, link.index, &root.value);
    } else if (link.kind == LINK_ROOT && !heap_root(heap, link.index, &root, error)) {
        return false;
    }
    return !root.value.scheme || words_page(page, root.value.scheme, word, error);
}

static bool build_decoding(struct page *page, const struct place *place,
                           const struct session *session, struct heap_error *error) {
    uint64_t raw = strtoull(place->text, NULL, 16);
    /* A double is a wide word even on a narrow machine. */
    unsigned word_size = raw > UINT32_MAX ? 8 : heap_info(session->heap).word_size;
    struct words word = {{.word_size = (uint8_t)word_size}, &raw, 1};
    if (!add_declared_reading(page, place->link, word, session->heap, error) ||
        !words_page(page, NULL, word, error)) {
        return false;
    }
    page->tables[page->table_count - 1].title = "Every reading that fits, likeliest first";
    return true;
}

const struct view_type view_decoding = {
    .title = "decode",
    .build = build_decoding,
    .is_plain = true,
    .is_light = true,
    .hints = HINTS(ACTION_BACK, ACTION_WRITE),
};
