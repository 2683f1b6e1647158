#include "inspect/inspect.h"
#include "page/value.h"
#include "rows.h"

#include <heap/leaks.h>
#include <heap/regions.h>
#include <support/text.h>

#include <inttypes.h>
#include <string.h>

enum {
    LEAST_WASTE = 4096,   /* bytes, for copies of a string to be worth a word */
    WASTE_DIVISOR = 1000, /* and as a part of the live heap */
};

static bool is_notable_waste(uint64_t bytes, uint64_t total) {
    return bytes >= LEAST_WASTE && bytes >= total / WASTE_DIVISOR;
}

/* Cut short if need be. */
struct sentence {
    char text[5 * CELL_SIZE];
};

static void say_what(struct sentence *sentence, const struct heap_suspect *suspect,
                     const struct heap_object *object, const char *path, uint64_t total) {
    struct short_text count = format_count(suspect->count);
    bool is_whole = suspect->accumulated.bytes == suspect->retained_bytes;
    const char *verb = is_whole ? "retains" : "accounts for";
    if (suspect->kind == HEAP_SUSPECT_CHAIN) {
        bool is_plain = strcmp(object->type, "list?") == 0;
        text_append(sentence->text, "%s, a list of %s cells%s%s, %s", path, count.text,
                    is_plain ? "" : " of type ", is_plain ? "" : object->type, verb);
    } else if (suspect->kind == HEAP_SUSPECT_TREE) {
        text_append(sentence->text, "%s, a tree of %s nodes of type %s, %s", path, count.text,
                    object->type, verb);
    } else if (suspect->kind == HEAP_SUSPECT_CROWD) {
        text_append(sentence->text, "%s objects of type %s, each held more than one way, retain",
                    count.text, object->type);
    } else {
        text_append(sentence->text, "%s, %s of type %s, %s", path,
                    object->is_array && !object->is_text ? "an array" : "an object", object->type,
                    verb);
    }
    text_append(sentence->text, " %s, %.1f%% of the live heap",
                format_bytes(suspect->accumulated.bytes).text,
                100.0 * (double)suspect->accumulated.bytes / (double)total);
    if (!is_whole) {
        text_append(sentence->text, ", and retains %s with the large objects under it",
                    format_bytes(suspect->retained_bytes).text);
    }
    text_append(sentence->text, ".");
}

static void say_parts(struct sentence *sentence, const struct heap_suspect *suspect) {
    uint64_t others = suspect->accumulated.objects;
    text_append(sentence->text, "%s made of",
                suspect->kind == HEAP_SUSPECT_CROWD ? "They are" : "It is");
    if (suspect->external_bytes > 0) {
        text_append(sentence->text, " %s of external buffers,",
                    format_bytes(suspect->external_bytes).text);
    }
    for (size_t i = 0; i < suspect->part_count; i++) {
        const struct heap_part *part = &suspect->parts[i];
        others -= part->amount.objects;
        const char *joint = i == 0                                        ? ""
                            : i + 1 == suspect->part_count && others == 0 ? " and"
                                                                          : ",";
        text_append(sentence->text, "%s %s x %s (%s)", joint,
                    format_count(part->amount.objects).text, part->type,
                    format_bytes(part->amount.bytes).text);
    }
    if (others > 0) {
        text_append(sentence->text, " and %s more", format_count(others).text);
    }
    text_append(sentence->text, ".");
}

static json_t *value_parts(const struct heap_suspect *suspect) {
    json_t *parts = json_array();
    for (size_t i = 0; i < suspect->part_count; i++) {
        const struct heap_part *part = &suspect->parts[i];
        json_t *value =
            json_pack("{so so so}", "type", value_text(part->type), "objects",
                      value_count(part->amount.objects), "bytes", value_count(part->amount.bytes));
        parts = value_append(parts, value);
    }
    return parts;
}

/* The path to an object through one of its holders. */
static json_t *value_path_through(struct heap *heap, heap_id holder, heap_id object,
                                  struct heap_error *error) {
    json_auto_t *path = value_path_to(heap, holder, error);
    struct heap_path_step step;
    if (!path || !heap_step_between(heap, holder, object, &step, error)) {
        return NULL;
    }
    return json_array_append_new(path, value_text(step.label)) == 0 ? TAKE(path)
                                                                    : value_or_fail(NULL, error);
}

/* Says how a typical member of a crowd is held, and adds those paths to `paths`. */
static bool say_holders(struct sentence *sentence, struct heap *heap,
                        const struct heap_suspect *crowd, const char *shortest, json_t *paths,
                        struct heap_error *error) {
    text_append(sentence->text, "A typical one is at %s", crowd->holder_count < 2 ? shortest : "");
    for (size_t i = 0; crowd->holder_count >= 2 && i < crowd->holder_count; i++) {
        json_auto_t *path = value_path_through(heap, crowd->holders[i], crowd->object, error);
        if (!path || !(json_array_append(paths, path) == 0 || heap_fail_memory(error))) {
            return false;
        }
        struct cell text;
        format_path(path, &text);
        text_append(sentence->text, "%s%s", i == 0 ? "" : " and at ", text.text);
    }
    text_append(sentence->text, ".");
    return true;
}

struct account {
    struct sentence what;
    struct sentence parts;
    struct sentence holders; /* may be empty */
};

/* `row` has the suspect's path and variable, and gets its holders. */
static bool give_account(struct account *out, struct heap *heap, const struct heap_suspect *suspect,
                         const struct heap_object *object, uint64_t total, json_t *row,
                         struct heap_error *error) {
    const char *variable = json_string_value(json_object_get(row, "variable"));
    struct cell path;
    format_path(json_object_get(row, "path"), &path);
    if (!value_extend(row, json_pack("{s[]}", "holders"), error)) {
        return false;
    }
    struct sentence place = {0};
    text_append(place.text, "%s", path.text);
    if (variable) {
        text_append(place.text, " (in %s)", variable);
    }
    say_what(&out->what, suspect, object, place.text, total);
    say_parts(&out->parts, suspect);
    return suspect->kind != HEAP_SUSPECT_CROWD ||
           say_holders(&out->holders, heap, suspect, place.text, json_object_get(row, "holders"),
                       error);
}

/* Adds the suspect's lines to the page, and its row to `rows`. */
static bool add_suspect(struct page *page, struct heap *heap, const struct heap_suspect *suspect,
                        json_t *rows, struct heap_error *error) {
    static const char *const kinds[] = {[HEAP_SUSPECT_OBJECT] = "object",
                                        [HEAP_SUSPECT_CHAIN] = "chain",
                                        [HEAP_SUSPECT_TREE] = "tree",
                                        [HEAP_SUSPECT_CROWD] = "crowd"};
    json_auto_t *row = value_or_fail(json_object(), error);
    struct account account = {0};
    struct heap_object object;
    uint64_t total;
    if (!row || !rows_add_path(row, heap, suspect->object, error) ||
        !heap_describe(heap, suspect->object, &object, error) ||
        !heap_retained_total(heap, &total, error) ||
        !give_account(&account, heap, suspect, &object, total, row, error)) {
        return false;
    }
    struct link link = link_to_object(suspect->object);
    page_add_line(page, TONE_STRONG, link, "%zu. %s", json_array_size(rows) + 1, account.what.text);
    page_add_line(page, TONE_PLAIN, link, "   %s", account.parts.text);
    text_append(account.what.text, " %s", account.parts.text);
    if (account.holders.text[0] != '\0') {
        page_add_line(page, TONE_PLAIN, link, "   %s", account.holders.text);
        text_append(account.what.text, " %s", account.holders.text);
    }
    page_add_line(page, TONE_DIM, link, "   Address 0x%" PRIx64 "%s%s", object.address.raw,
                  object.site ? ", allocated in " : "", object.site ? object.site : "");
    /* clang-format off */
    json_t *figures = json_pack("{so so so so ss so so so so so}",
                                "address", value_address(object.address),
                                "type", value_text(object.type),
                                "retained_bytes", value_count(suspect->retained_bytes),
                                "message", value_text(account.what.text),
                                "kind", kinds[suspect->kind],
                                "count", value_count(suspect->count),
                                "share", value_share(suspect->retained_bytes, total),
                                "accumulated", value_amount(suspect->accumulated),
                                "external_bytes", value_count(suspect->external_bytes),
                                "parts", value_parts(suspect));
    /* clang-format on */
    return value_extend(row, figures, error) &&
           (json_array_append(rows, row) == 0 || heap_fail_memory(error));
}

static bool add_suspects(struct page *page, struct heap *heap, struct heap_error *error) {
    struct heap_suspects suspects;
    json_auto_t *rows = value_or_fail(json_array(), error);
    if (!rows || !heap_suspects(heap, &suspects, error)) {
        return false;
    }
    for (size_t i = 0; i < suspects.count; i++) {
        if (!add_suspect(page, heap, &suspects.items[i], rows, error)) {
            return false;
        }
    }
    if (suspects.count == 0) {
        page_add_line(page, TONE_GOOD, NO_LINK,
                      "No suspect: nothing holds a twentieth of the live heap.");
    }
    page_add_facts(page, json_pack("{sO}", "suspects", rows));
    return true;
}

static bool add_duplicates(struct page *page, struct heap *heap, struct heap_error *error) {
    static const struct column columns[] = {
        {"wasted_bytes", "wasted", FORMAT_BYTES},
        {"copies", "copies", FORMAT_COUNT},
        {"address", "one of them", FORMAT_TEXT},
        {"preview", "value", FORMAT_TEXT},
        {0},
    };
    struct heap_duplicates duplicates;
    uint64_t total;
    if (!heap_duplicate_strings(heap, &duplicates, error) ||
        !heap_retained_total(heap, &total, error)) {
        return false;
    }
    page_add_facts(page,
                   json_pack("{so}", "duplicate_bytes", value_count(duplicates.wasted_bytes)));
    page_add_table(page, (struct table){.key = "duplicate_strings",
                                        .columns = columns,
                                        .title = "Duplicate strings"});
    for (size_t i = 0; i < duplicates.count; i++) {
        const struct heap_duplicate *duplicate = &duplicates.items[i];
        if (!is_notable_waste(duplicate->wasted_bytes, total)) {
            break;
        }
        json_auto_t *values = rows_brief_object(heap, duplicate->object, error);
        if (!values ||
            !value_extend(values,
                          json_pack("{so so}", "copies", value_count(duplicate->copies),
                                    "wasted_bytes", value_count(duplicate->wasted_bytes)),
                          error)) {
            return false;
        }
        page_add_row(
            page, (struct row){.values = TAKE(values), .link = link_to_object(duplicate->object)});
    }
    if (is_notable_waste(duplicates.wasted_bytes, total)) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "Copies of strings waste %s in all.",
                      format_bytes(duplicates.wasted_bytes).text);
    }
    return true;
}

static bool add_dead_regions(struct page *page, struct heap *heap, struct heap_error *error) {
    static const struct column columns[] = {
        {"bytes", "held", FORMAT_BYTES},
        {"reachable_bytes", "in use", FORMAT_BYTES},
        {"kept_alive_bytes", "heap kept alive", FORMAT_BYTES},
        {"commonest_count", "dead", FORMAT_COUNT},
        {"commonest_type", "of type", FORMAT_TEXT},
        {"thread", "thread", FORMAT_TEXT},
        {"site", "begun in", FORMAT_TEXT},
        {0},
    };
    struct heap_regions regions;
    if (!heap_regions(heap, &regions, error)) {
        return false;
    }
    page_add_table(page, (struct table){.key = "dead_regions",
                                        .columns = columns,
                                        .title = "Regions that hold mostly dead objects"});
    for (size_t i = 0; i < regions.region_count; i++) {
        const struct heap_region *region = &regions.regions[i];
        if (!heap_region_is_mostly_dead(region)) {
            continue;
        }
        /* clang-format off */
        json_t *values = json_pack("{si so so so so so so so so}",
                                   "thread", region->thread,
                                   "depth", value_count(region->depth),
                                   "site", value_text(region->site),
                                   "objects", value_count(region->held.objects),
                                   "bytes", value_count(region->held.bytes),
                                   "reachable_bytes", value_count(region->reachable.bytes),
                                   "kept_alive_bytes", value_count(region->kept_alive.bytes),
                                   "commonest_type", value_text(region->commonest_type),
                                   "commonest_count", value_count(region->commonest_count));
        /* clang-format on */
        page_add_row(page,
                     (struct row){.values = values, .link = {.kind = LINK_REGION, .index = i}});
    }
    return true;
}

/* A process that only has garbage to collect looks, from outside, like one that leaks. */
static bool add_balance(struct page *page, struct heap *heap, struct heap_error *error) {
    struct heap_summary summary;
    if (!heap_summarize_totals(heap, &summary, error)) {
        return false;
    }
    page_add_facts(page, rows_balance(&summary));
    page_add_line(page, TONE_PLAIN, NO_LINK,
                  "Of the %s held, %s is reachable, %s garbage, %s free and %s external.",
                  format_bytes(summary.held_bytes).text, format_bytes(summary.reachable.bytes).text,
                  format_bytes(summary.unreachable.bytes).text,
                  format_bytes(summary.free_bytes).text, format_bytes(summary.external_bytes).text);
    if (summary.unreachable.bytes > summary.reachable.bytes && !heap_info(heap).is_partial) {
        page_add_line(
            page, TONE_WARNING, NO_LINK,
            "Most of the objects' bytes are garbage that awaits a collection, which is no leak.");
    }
    return true;
}

bool page_leaks(struct page *page, struct heap *heap, struct heap_error *error) {
    page_set_title(page, "leaks");
    page_notes(page, heap);
    return add_suspects(page, heap, error) && add_duplicates(page, heap, error) &&
           add_dead_regions(page, heap, error) && add_balance(page, heap, error);
}

static bool build_leaks(struct page *page, struct heap *heap, const struct invocation *invocation,
                        struct heap_error *error) {
    (void)invocation;
    return page_leaks(page, heap, error);
}

const struct command command_leaks = {
    .name = "leaks",
    .operands = "TARGET",
    .summary = "What most likely leaks, and who holds it",
    .details = "Names the points at which memory accumulates, then duplicate strings and regions "
               "that hold mostly dead objects. One dump cannot tell a leak from a large table; "
               "`diff` can.",
    .targets = TARGET_ONE,
    .build = build_leaks,
};
