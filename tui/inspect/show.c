#include "inspect.h"

#include "cli/invocation.h"
#include "cli/parse.h"
#include "page/format.h"
#include "page/value.h"

#include <support/text.h>

#include <inttypes.h>
#include <string.h>

static const struct column field_columns[] = {
    {"index", "#", FORMAT_COUNT},
    {"name", "field", FORMAT_TEXT},
    {"raw", "word", FORMAT_TEXT},
    {"declared", "slot", FORMAT_TEXT},
    {"kind", "kind", FORMAT_TEXT},
    {"preview", "value", FORMAT_TEXT},
    {0},
};

static const struct column header_columns[] = {
    {"name", NULL, FORMAT_TEXT},
    {"raw", NULL, FORMAT_TEXT},
    {"codec", NULL, FORMAT_TEXT},
    {0},
};

struct shown_object {
    heap_id id;
    struct heap_range text; /* size 0 unless it is a string */
};

/* The characters in a word of a string, which say more than its value as a number. */
static json_t *characters_in(const struct heap *heap, struct heap_range text, heap_addr word) {
    char quoted[sizeof(uint64_t) + 2] = "\"";
    uint64_t left = heap_range_end(text).raw - word.raw;
    size_t length = left < heap_info(heap).word_size ? left : heap_info(heap).word_size;
    length = heap_read(heap, word, quoted + 1, length) ? length : 0;
    quoted[length + 1] = '"';
    /* Many JSON readers refuse a NUL. */
    for (char *nul; (nul = memchr(quoted, '\0', length + 1));) {
        *nul = '.';
    }
    return json_pack("{so}", "preview", value_bytes(quoted, length + 2));
}

static bool field_row(const struct table *table, size_t index, struct row *row,
                      struct heap_error *error) {
    const struct shown_object *object = table->context;
    struct heap_field field;
    heap_field(table->heap, object->id, index, &field);
    row->values = json_pack("{soso}", "index", value_count(index), "name",
                            value_text(field.name[0] ? field.name : NULL));
    row->tone = field_tone(&field);
    row->link = (struct link){.kind = LINK_FIELD, .object = object->id, .index = index};
    json_t *word = value_field(table->heap, &field, error);
    if (!word || !value_extend(row->values, word, error)) {
        return false;
    }
    return !heap_range_contains(object->text, field.address) ||
           value_extend(row->values, characters_in(table->heap, object->text, field.address),
                        error);
}

static void add_header(struct page *page, const struct heap *heap, heap_id object,
                       const struct heap_object *description) {
    unsigned word_size = heap_info(heap).word_size;
    page_add_table(page, (struct table){.key = "header", .columns = header_columns});
    for (unsigned i = 0; i < description->header_words; i++) {
        heap_addr address = heap_addr_plus(description->extent.start, i * word_size);
        uint64_t word;
        bool is_saved = heap_read_word(heap, address, &word);
        json_t *values =
            json_pack("{sssososo}", "name", "header", "address", value_address(address), "raw",
                      is_saved ? value_word(word) : json_null(), "codec",
                      value_text(description->header_codec));
        struct link link = {.kind = LINK_HEADER, .object = object, .index = i};
        page_add_row(page, (struct row){.values = values, .tone = TONE_DIM, .link = link});
    }
}

static bool add_words(struct page *page, struct heap *heap, heap_id object,
                      const struct heap_object *description, struct heap_error *error) {
    struct shown_object *context = calloc(1, sizeof *context);
    if (!context) {
        return heap_fail_memory(error);
    }
    context->id = object;
    if (description->is_text) {
        context->text = description->contents;
    }
    add_header(page, heap, object, description);
    page_add_table(page, (struct table){
                             .key = "fields",
                             .columns = field_columns,
                             .if_empty = "It has no fields.",
                             .row_count = description->field_count,
                             .source = field_row,
                             .heap = heap,
                             .context = context,
                             .release = free,
                         });
    return true;
}

static bool add_identity(struct page *page, struct heap *heap, heap_id object,
                         struct heap_object *description, struct heap_error *error) {
    json_t *facts = NULL;
    if (!heap_describe(heap, object, description, error) ||
        !(facts = value_object(heap, object, error))) {
        return false;
    }
    page_set_title(page, "%s", description->type);
    page_add_facts(page, facts);
    page_add_facts(page, json_pack("{soso}", "space", value_text(description->space), "site",
                                   value_text(description->site)));
    page_add_line(page, TONE_STRONG, NO_LINK, "%s at 0x%" PRIx64 ", %s in the %s space",
                  description->type, description->address.raw,
                  format_bytes(heap_object_bytes(heap, object)).text, description->space);
    if (description->preview[0]) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "%s", description->preview);
    }
    if (description->site) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "Allocated in %s", description->site);
    }
    return true;
}

bool page_object(struct page *page, struct heap *heap, heap_id object, struct heap_error *error) {
    struct heap_object description;
    return add_identity(page, heap, object, &description, error) &&
           add_words(page, heap, object, &description, error);
}

static bool add_sizes(struct page *page, struct heap *heap, heap_id object,
                      struct heap_error *error) {
    struct heap_amount reached;
    struct heap_retention retention;
    if (!heap_reachable_from(heap, object, &reached, error) ||
        !heap_retention(heap, object, &retention, error)) {
        return false;
    }
    page_add_facts(page, json_pack("{sbsososo}", "is_reachable", retention.is_reachable,
                                   "retained_bytes", value_count(retention.bytes),
                                   "reachable_bytes", value_count(reached.bytes),
                                   "reachable_objects", value_count(reached.objects)));
    if (retention.is_reachable) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "Retains %s; reaches %s in %s object%s",
                      format_bytes(retention.bytes).text, format_bytes(reached.bytes).text,
                      format_count(reached.objects).text, text_plural(reached.objects));
    } else {
        page_add_line(page, TONE_WARNING, NO_LINK,
                      "Garbage: no root reaches it, and its fields may be stale.");
    }
    return true;
}

static bool build_show(struct page *page, struct heap *heap, const struct invocation *invocation,
                       struct heap_error *error) {
    heap_id object;
    struct heap_object description;
    page_notes(page, heap);
    return parse_object(heap, invocation->operands.items[0], &object, error) &&
           add_identity(page, heap, object, &description, error) &&
           add_sizes(page, heap, object, error) &&
           add_words(page, heap, object, &description, error);
}

const struct command command_show = {
    .name = "show",
    .operands = "TARGET OBJECT",
    .summary = "One object, word by word",
    .details = "OBJECT is an address at or inside the object, the name of a root, or a path from "
               "either, such as cache.buckets[3].next.",
    .targets = TARGET_ONE,
    .min_operands = 1,
    .max_operands = 1,
    .build = build_show,
};
