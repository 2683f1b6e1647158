#include "cli/parse.h"
#include "inspect/inspect.h"
#include "page/value.h"
#include "rows.h"

#include <heap/find.h>

#include <sys/param.h>

enum {
    USUAL_ROWS = 100
};

struct matches {
    struct heap_objects objects;
    bool has_word;
    uint64_t word;
};

static void release_matches(void *context) {
    struct matches *matches = context;
    heap_objects_deinit(&matches->objects);
    free(matches);
}

static bool match_row(const struct table *table, size_t index, struct row *row,
                      struct heap_error *error) {
    const struct matches *matches = table->context;
    heap_id object = matches->objects.items[index];
    bool is_reachable = heap_is_reachable(table->heap, object);
    row->link = link_to_object(object);
    row->tone = is_reachable ? TONE_PLAIN : TONE_DIM;
    row->values = rows_brief_object(table->heap, object, error);
    json_t *path = row->values ? value_path_to(table->heap, object, error) : NULL;
    if (!path || !value_extend(row->values,
                               json_pack("{so sb ss?}", "path", path, "reachable", is_reachable,
                                         "state", is_reachable ? NULL : "garbage"),
                               error)) {
        return false;
    }
    heap_addr slot;
    return !matches->has_word || !heap_find_slot(table->heap, object, matches->word, &slot) ||
           value_extend(row->values, json_pack("{so}", "slot", value_address(slot)), error);
}

static bool add_matches(struct page *page, struct heap *heap, const struct heap_query *query,
                        size_t limit, struct heap_error *error) {
    static const struct column columns[] = {
        {"address", "address", FORMAT_TEXT}, {"slot", "word at", FORMAT_TEXT},
        {"type", "type", FORMAT_TEXT},       {"bytes", "size", FORMAT_BYTES},
        {"state", "", FORMAT_TEXT},          {"path", "path", FORMAT_PATH},
        {"preview", "value", FORMAT_TEXT},   {0},
    };
    AUTO_FREE struct matches *matches = malloc(sizeof *matches);
    if (!matches) {
        return heap_fail_memory(error);
    }
    *matches = (struct matches){.has_word = query->has_word, .word = query->word};
    if (!heap_find(heap, query, &matches->objects, error)) {
        return false;
    }
    size_t count = matches->objects.count;
    page_add_facts(page, json_pack("{so}", "count", value_count(count)));
    page_add_table(page, (struct table){
                             .key = "rows",
                             .columns = columns,
                             .if_empty = "No object matches.",
                             .row_count = MIN(count, limit),
                             .source = match_row,
                             .heap = heap,
                             .context = TAKE(matches),
                             .release = release_matches,
                         });
    if (count > limit) {
        page_add_line(page, TONE_DIM, NO_LINK, "%s objects match; -n 0 lists all.",
                      format_count(count).text);
    }
    return true;
}

static bool add_sightings(struct page *page, struct heap *heap, uint64_t word, size_t limit,
                          struct heap_error *error) {
    static const struct column columns[] = {
        {"place", "in", FORMAT_TEXT},      {"name", "name", FORMAT_TEXT},
        {"thread", "thread", FORMAT_TEXT}, {"address", "word at", FORMAT_TEXT},
        {"raw", "word", FORMAT_TEXT},      {0},
    };
    CLEANUP(heap_sightings_deinit) struct heap_sightings sightings = {0};
    if (!heap_find_outside(heap, word, &sightings, error)) {
        return false;
    }
    page_add_table(page, (struct table){.key = "outside",
                                        .columns = columns,
                                        .if_empty = "It is in no root, register or stack."});
    for (size_t i = 0; i < sightings.count && i < limit; i++) {
        const struct heap_sighting *sighting = &sightings.items[i];
        /* clang-format off */
        json_t *values = json_pack("{ss so so so so}",
            "place", sighting->place,
            "name", value_text(sighting->name),
            "thread", sighting->thread ? json_integer(sighting->thread) : json_null(),
            "address", sighting->address.raw ? value_address(sighting->address) : json_null(),
            "raw", value_word(sighting->raw));
        /* clang-format on */
        page_add_row(page, (struct row){.values = values});
    }
    if (sightings.count > limit) {
        page_add_line(page, TONE_DIM, NO_LINK, "It is in %s such places; -n 0 lists all.",
                      format_count(sightings.count).text);
    }
    return true;
}

static bool build_find(struct page *page, struct heap *heap, const struct invocation *invocation,
                       struct heap_error *error) {
    const char *word = invocation_value(invocation, "word");
    const char *type = invocation_value(invocation, "type");
    struct heap_query query = {.string = invocation_value(invocation, "string"),
                               .has_word = word != NULL};
    if (!word && !type && !query.string && !invocation_value(invocation, "min-size")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "find needs --string, --word, --type or --min-size");
    }
    size_t limit = invocation_value(invocation, "json") ? SIZE_MAX : USUAL_ROWS;
    if ((word && !parse_word(word, &query.word, error)) ||
        !invocation_size(invocation, "min-size", &query.min_bytes, error) ||
        !rows_limit(invocation, "limit", &limit, error)) {
        return false;
    }
    struct text_slice trimmed = parse_trim(type ? type : "");
    AUTO_FREE char *type_name = strndup(trimmed.start, trimmed.length);
    if (!type_name) {
        return heap_fail_memory(error);
    }
    query.type = type ? type_name : NULL;
    page_set_title(page, "matches");
    page_notes(page, heap);
    return add_matches(page, heap, &query, limit, error) &&
           (!word || add_sightings(page, heap, query.word, limit, error));
}

static const struct command_option find_options[] = {
    {"string", 0, "TEXT", "strings and raw data that contain this, exactly as given"},
    {"word", 0, "WORD", "objects, roots, registers and stacks that hold this word"},
    {"type", 0, "NAME", "objects of this type or, if none has the name, of types that contain it"},
    {"min-size", 0, "SIZE", "objects at least this large"},
    {"limit", 'n', "N", "how many rows (100 unless given, or all in JSON; 0 for all)"},
    {0},
};

const struct command command_find = {
    .name = "find",
    .operands = "TARGET",
    .summary = "Objects by their text, a word in them, their type or their size",
    .details =
        "An object must meet every condition given. Garbage is listed last. The address of an "
        "object also finds tagged references to it.",
    .options = find_options,
    .targets = TARGET_ONE,
    .build = build_find,
};
