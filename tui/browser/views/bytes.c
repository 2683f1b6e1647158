/* An object's contents as text, or its bytes in hex. */
#include "views.h"

#include "page/value.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    HEX_ROW_BYTES = 16,
    TEXT_ROW_BYTES = 72,
    UTF8_MAX_BYTES = 4,
};

static void paint_hex(struct painting *line, const unsigned char *bytes, size_t count) {
    char text[HEX_ROW_BYTES + 1] = "";
    for (size_t index = 0; index < HEX_ROW_BYTES; index++) {
        const char *gap = index == HEX_ROW_BYTES / 2 ? "  " : " ";
        if (index < count) {
            bool is_printable = bytes[index] >= ' ' && bytes[index] <= '~';
            paint(line, bytes[index] ? INK_PLAIN : INK_DIM, "%s%02x", gap, bytes[index]);
            text[index] = (char)(is_printable ? bytes[index] : '.');
        } else {
            paint(line, INK_PLAIN, "%s  ", gap);
        }
    }
    paint(line, INK_TEAL, "  %s", text);
}

static bool hex_row(const struct table *table, size_t index, struct row *row,
                    struct heap_error *error) {
    (void)error;
    const struct heap_range *range = table->context;
    uint64_t offset = index * HEX_ROW_BYTES;
    size_t count = MIN(range->size - offset, HEX_ROW_BYTES);
    unsigned char bytes[HEX_ROW_BYTES];
    struct painting line = {0};
    paint(&line, INK_DIM, "%08" PRIx64 " ", offset);
    if (heap_read(table->heap, heap_addr_plus(range->start, offset), bytes, count)) {
        paint_hex(&line, bytes, count);
    } else {
        paint(&line, INK_WARNING, " not in the dump");
    }
    row->values = painting_finish(&line);
    return true;
}

/* The first place from `offset` that is not inside a character. */
static size_t character_boundary(const char *bytes, size_t offset, size_t size) {
    size_t limit = MIN(size, offset + UTF8_MAX_BYTES - 1);
    while (offset < limit && (bytes[offset] & 0xc0) == 0x80) {
        offset++;
    }
    return MIN(offset, size);
}

static bool text_row(const struct table *table, size_t index, struct row *row,
                     struct heap_error *error) {
    (void)error;
    const struct heap_range *range = table->context;
    uint64_t offset = index * TEXT_ROW_BYTES;
    char bytes[TEXT_ROW_BYTES + UTF8_MAX_BYTES];
    size_t size = MIN(range->size - offset, sizeof bytes);
    if (!heap_read(table->heap, heap_addr_plus(range->start, offset), bytes, size)) {
        row->values = json_pack("{ss}", "text", "(not in the dump)");
        row->tone = TONE_WARNING;
        return true;
    }
    size_t start = index > 0 ? character_boundary(bytes, 0, size) : 0;
    size_t end = character_boundary(bytes, TEXT_ROW_BYTES, size);
    row->values = json_pack("{so}", "text", value_bytes(bytes + start, end - start));
    return true;
}

static bool build_bytes(struct page *page, const struct place *place, const struct session *session,
                        struct heap_error *error) {
    struct heap_object object;
    if (!heap_describe(session->heap, place->link.object, &object, error)) {
        return false;
    }
    struct heap_range *range = malloc(sizeof *range);
    if (!range) {
        return heap_fail_memory(error);
    }
    bool as_text = place->type == &view_text;
    uint64_t row_bytes = as_text ? TEXT_ROW_BYTES : HEX_ROW_BYTES;
    bool has_contents = object.contents.size > 0;
    *range = has_contents ? object.contents : object.extent;
    page_set_title(page, "%s as %s", object.type, as_text ? "text" : "hex");
    page_add_line(page, TONE_STRONG, NO_LINK, "%s: %s bytes from 0x%" PRIx64 "%s", object.type,
                  format_count(range->size).text, range->start.raw,
                  has_contents ? "" : ", with its header");
    page_add_table(page, (struct table){
                             .key = "bytes",
                             .columns = as_text ? wrapped_columns : painted_columns,
                             .row_count = howmany(range->size, row_bytes),
                             .source = as_text ? text_row : hex_row,
                             .heap = session->heap,
                             .context = range,
                             .release = free,
                         });
    return true;
}

static const enum action hints[] = {
    ACTION_OTHER_FORM,      ACTION_BACK,        ACTION_SEARCH, ACTION_PATH,
    ACTION_PREVIOUS_OBJECT, ACTION_NEXT_OBJECT, ACTION_NONE};

const struct view_type view_text = {
    .build = build_bytes,
    .is_plain = true,
    .is_light = true,
    .other_form = &view_hex,
    .hints = hints,
};

const struct view_type view_hex = {
    .build = build_bytes,
    .is_plain = true,
    .is_light = true,
    .other_form = &view_object,
    .hints = hints,
};
