/* Backtraces. People get one row a frame, root or region; JSON nests them by thread and frame. */
#include "inspect/inspect.h"
#include "page/format.h"
#include "page/value.h"
#include "pages.h"

#include <heap/native.h>
#include <heap/regions.h>

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum line_kind {
    LINE_THREAD,
    LINE_FRAME,
    LINE_REPEATS, /* `index` more frames like those above */
    LINE_LOST,
    LINE_UNPLACED,
    LINE_HOLDING,
    LINE_MORE_HOLDINGS, /* `index` of them */
};

struct line {
    enum line_kind kind;
    const struct heap_thread *thread;
    size_t index;
};

typedef VECTOR(struct line) line_list;

static json_t *frame_values(const struct heap_frame *frame) {
    /* clang-format off */
    return json_pack("{sosososososbso}",
        "address", value_address(frame->pc),
        "function", value_text(frame->function),
        "name", value_text(frame->name),
        "file", value_text(frame->file),
        "line", frame->line ? json_integer(frame->line) : json_null(),
        "inlined", frame->is_inlined,
        "module", value_text(frame->module));
    /* clang-format on */
}

static json_t *region_values(struct heap *heap, size_t index, struct heap_error *error) {
    struct heap_regions all;
    if (!heap_regions_untraced(heap, &all, error)) {
        return NULL;
    }
    const struct heap_region *region = &all.regions[index];
    /* clang-format off */
    return value_or_fail(json_pack("{sosososo}",
        "depth", value_count(region->depth),
        "site", value_text(region->site),
        "objects", value_count(region->held.objects),
        "bytes", value_count(region->held.bytes)), error);
    /* clang-format on */
}

static json_t *root_values(struct heap *heap, size_t index, struct heap_error *error) {
    struct heap_root root;
    json_auto_t *values =
        heap_root(heap, index, &root, error) ? value_field(heap, &root.value, error) : NULL;
    bool is_named = values && value_extend(values,
                                           json_pack("{sosb}", "name", value_text(root.name),
                                                     "conservative", root.is_conservative),
                                           error);
    return is_named ? TAKE(values) : NULL;
}

static json_t *holding_values(struct heap *heap, const struct heap_holding *holding,
                              struct heap_error *error) {
    return holding->kind == HEAP_HOLDING_ROOT ? root_values(heap, holding->index, error)
                                              : region_values(heap, holding->index, error);
}

/* Adds "regions" and "roots": the holdings from `*next` on that belong to `frame`. */
static bool add_holdings(struct heap *heap, const struct heap_thread *thread, size_t frame,
                         size_t *next, json_t *values, struct heap_error *error) {
    if (!value_extend(values, json_pack("{s[]s[]}", "regions", "roots"), error)) {
        return false;
    }
    for (; *next < thread->holding_count && thread->holdings[*next].frame == frame; ++*next) {
        const struct heap_holding *holding = &thread->holdings[*next];
        json_t *item = holding_values(heap, holding, error);
        if (!item) {
            return false;
        }
        const char *key = holding->kind == HEAP_HOLDING_ROOT ? "roots" : "regions";
        if (json_array_append_new(json_object_get(values, key), item) != 0) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

static bool thread_row(const struct table *table, size_t index, struct row *row,
                       struct heap_error *error) {
    const struct heap_thread *thread = ((const struct heap_threads *)table->context)->items + index;
    row->values =
        json_pack("{sisbs[]}", "id", thread->id, "complete", thread->is_complete, "frames");
    size_t next = 0;
    for (size_t i = 0; i < thread->frame_count; i++) {
        json_t *frame = frame_values(&thread->frames[i]);
        if (json_array_append_new(json_object_get(row->values, "frames"), frame) != 0) {
            return heap_fail_memory(error);
        }
        if (!add_holdings(table->heap, thread, i, &next, frame, error)) {
            return false;
        }
    }
    return add_holdings(table->heap, thread, thread->frame_count, &next, row->values, error);
}

__attribute__((format(printf, 2, 3))) static json_t *line_values(const char *label,
                                                                 const char *format, ...) {
    char text[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return json_pack("{ssso}", "label", label, "text", value_text(text));
}

static json_t *frame_line(const struct heap_frame *frame, size_t index) {
    char label[32];
    (void)snprintf(label, sizeof label, "#%zu", index);
    const char *function = frame->name ?: "??";
    const char *inlined = frame->is_inlined ? " [inlined]" : "";
    if (frame->file) {
        return line_values(label, "%s (%s:%u)%s", function, basename(frame->file), frame->line,
                           inlined);
    }
    return line_values(label, "%s (0x%" PRIx64 " in %s)%s", function, frame->pc.raw,
                       frame->module ? basename(frame->module) : "no module", inlined);
}

static const char *text_at(json_t *values, const char *key) {
    return json_string_value(json_object_get(values, key)) ?: "";
}

/* An OCaml root is "r12 in FRAME", or just "FRAME", and under its frame that goes without saying.
 */
static int length_without_frame(const char *root, const struct heap_thread *thread, size_t index) {
    const struct heap_frame *frame = index < thread->frame_count ? &thread->frames[index] : NULL;
    bool is_ocaml = frame && frame->name && strcmp(frame->name, frame->function) != 0;
    return (int)(is_ocaml ? (size_t)((strstr(root, " in ") ?: root) - root) : strlen(root));
}

static bool holding_row(struct heap *heap, const struct heap_thread *thread, size_t index,
                        struct row *row, struct heap_error *error) {
    const struct heap_holding *holding = &thread->holdings[index];
    json_auto_t *values = holding_values(heap, holding, error);
    if (!values) {
        return false;
    }
    if (holding->kind == HEAP_HOLDING_ROOT) {
        row->link = (struct link){.kind = LINK_ROOT, .index = holding->index};
        const char *name = text_at(values, "name");
        int length = length_without_frame(name, thread, holding->frame);
        row->values = line_values("", "  root %.*s%s= %s %s", length, name, length > 0 ? " " : "",
                                  text_at(values, "raw"), text_at(values, "preview"));
    } else {
        row->link = (struct link){.kind = LINK_REGION, .index = holding->index};
        uint64_t bytes = (uint64_t)json_integer_value(json_object_get(values, "bytes"));
        row->values = line_values("", "  region begun at %s, %s", text_at(values, "site"),
                                  format_bytes(bytes).text);
        row->tone = TONE_GOOD;
    }
    return true;
}

static bool line_row(const struct table *table, size_t index, struct row *row,
                     struct heap_error *error) {
    const struct line *line = (const struct line *)table->context + index;
    const struct heap_thread *thread = line->thread;
    row->tone = TONE_DIM;
    switch (line->kind) {
    case LINE_THREAD:
        row->tone = TONE_STRONG;
        row->values = line_values("Thread", "%d", thread->id);
        break;
    case LINE_FRAME:
        row->tone = TONE_PLAIN;
        row->values = frame_line(&thread->frames[line->index], line->index);
        break;
    case LINE_REPEATS:
        row->values = line_values("", "... and %s more frames like the above",
                                  format_count(line->index).text);
        break;
    case LINE_LOST:
        row->values =
            line_values("", "(cannot unwind further: no unwind information, or no stack)");
        break;
    case LINE_UNPLACED:
        row->values = line_values("", "(in none of these frames)");
        break;
    case LINE_MORE_HOLDINGS:
        row->values = line_values("", "  ... and %s more", format_count(line->index).text);
        break;
    case LINE_HOLDING:
        return holding_row(table->heap, thread, line->index, row, error);
    }
    return true;
}

/* How many frames from `first`, and before `end`, repeat the cycle of calls just above them. */
static size_t count_repeats(const struct heap_frame *frames, size_t first, size_t end) {
    enum {
        LONGEST_CYCLE = 16,
        FEWEST_FOLDED = 24
    };
    for (size_t cycle = 1; cycle <= LONGEST_CYCLE && 2 * cycle <= first; cycle++) {
        size_t next = first - cycle;
        while (next < end && frames[next].pc.raw == frames[next - cycle].pc.raw &&
               frames[next].function == frames[next - cycle].function) {
            next++;
        }
        if (next >= first + FEWEST_FOLDED) {
            return (next - first) / cycle * cycle;
        }
    }
    return 0;
}

/* Those of `frame`, from `*next` on. */
static bool list_holdings(const struct heap_thread *thread, size_t frame, size_t *next,
                          line_list *lines) {
    enum {
        MOST_SHOWN = 12
    };
    size_t count = 0;
    for (; *next < thread->holding_count && thread->holdings[*next].frame == frame; ++*next) {
        if (count++ < MOST_SHOWN &&
            !vector_push(lines, (struct line){LINE_HOLDING, thread, *next})) {
            return false;
        }
    }
    return count <= MOST_SHOWN ||
           vector_push(lines, (struct line){LINE_MORE_HOLDINGS, thread, count - MOST_SHOWN});
}

static bool list_lines(const struct heap_thread *thread, line_list *lines) {
    bool fits = vector_push(lines, (struct line){LINE_THREAD, thread, 0});
    size_t next = 0;
    for (size_t frame = 0; fits && frame < thread->frame_count; frame++) {
        size_t end =
            next < thread->holding_count ? thread->holdings[next].frame : thread->frame_count;
        size_t repeats = count_repeats(thread->frames, frame, end);
        if (repeats > 0) {
            fits = vector_push(lines, (struct line){LINE_REPEATS, thread, repeats});
            frame += repeats - 1;
            continue;
        }
        fits = vector_push(lines, (struct line){LINE_FRAME, thread, frame}) &&
               list_holdings(thread, frame, &next, lines);
    }
    if (!thread->is_complete) {
        fits = fits && vector_push(lines, (struct line){LINE_LOST, thread, 0});
    }
    if (next < thread->holding_count) {
        fits = fits && vector_push(lines, (struct line){LINE_UNPLACED, thread, 0});
    }
    return fits && list_holdings(thread, thread->frame_count, &next, lines);
}

static bool add_backtraces(struct page *page, struct heap *heap, struct heap_threads all,
                           struct heap_error *error) {
    static const struct column columns[] = {{.key = "label"}, {.key = "text"}, {0}};
    AUTO_FREE struct heap_threads *kept = malloc(sizeof *kept);
    if (!kept) {
        return heap_fail_memory(error);
    }
    *kept = all;
    AUTO_FREE line_list lines = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (!list_lines(&all.items[i], &lines)) {
            return heap_fail_memory(error);
        }
    }
    page_add_table(page, (struct table){
                             .columns = columns,
                             .if_empty = "The dump records no threads.",
                             .row_count = lines.count,
                             .source = line_row,
                             .heap = heap,
                             .context = TAKE(lines.items),
                             .release = free,
                         });
    page_add_table(page, (struct table){
                             .key = "threads",
                             .row_count = all.count,
                             .source = thread_row,
                             .heap = heap,
                             .context = TAKE(kept),
                             .release = free,
                         });
    return true;
}

bool page_threads(struct page *page, struct heap *heap, struct heap_error *error) {
    page_set_title(page, "threads");
    if (!page_crash(page, heap, error)) {
        return false;
    }
    page_notes(page, heap);
    struct heap_threads all;
    return heap_threads(heap, &all, error) && add_backtraces(page, heap, all, error);
}

bool page_thread(struct page *page, struct heap *heap, pid_t id, struct heap_error *error) {
    struct heap_threads all;
    if (!heap_threads(heap, &all, error)) {
        return false;
    }
    struct heap_threads chosen = {0};
    for (size_t i = 0; i < all.count && chosen.count == 0; i++) {
        if (id == 0 || all.items[i].id == id) {
            chosen = (struct heap_threads){&all.items[i], 1};
        }
    }
    return add_backtraces(page, heap, chosen, error);
}

static bool build_threads(struct page *page, struct heap *heap, const struct invocation *invocation,
                          struct heap_error *error) {
    (void)invocation;
    return page_threads(page, heap, error);
}

const struct command command_threads = {
    .name = "threads",
    .operands = "TARGET",
    .summary = "Native backtraces, with regions and roots at their frames",
    .targets = TARGET_ONE,
    .build = build_threads,
};
