#include "session.h"

#include "page/format.h"
#include "paint.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct heap *session_compare_with(struct session *session, struct heap *earlier, const char *name) {
    struct heap *replaced = session->previous;
    session->previous = earlier;
    session->previous_is_analysed = false;
    snprintf(session->previous_name, sizeof session->previous_name, "%s", name);
    return replaced;
}

static void record_sample(struct session *session) {
    struct history *history = &session->history;
    if (history->count == HISTORY_SIZE) {
        history->count--;
        memmove(history->samples, history->samples + 1, history->count * sizeof *history->samples);
    }
    struct heap_info info = heap_info(session->heap);
    const struct heap_summary *summary = &session->analysis.summary;
    history->samples[history->count++] = (struct sample){
        .reachable_bytes = summary->reachable.bytes + summary->external_bytes,
        .collections = info.collections,
        .pause_nanoseconds = info.pause_nanoseconds,
        .time = time(NULL),
    };
}

static bool run_stage(struct analysis *analysis, struct heap *heap, struct heap_error *error) {
    switch (analysis->next) {
    case STAGE_SUMMARY:
        return heap_summarize(heap, &analysis->summary, error);
    case STAGE_CHECK:
        analysis->check = heap_check(heap, error);
        return analysis->check != NULL;
    case STAGE_SUSPECTS:
        return heap_suspects(heap, &analysis->suspects, error);
    default:
        return outline_of(heap, &analysis->outline, error);
    }
}

bool session_advance(struct session *session, struct heap_error *error) {
    struct analysis *analysis = &session->analysis;
    if (!run_stage(analysis, session->heap, error)) {
        if (error->code == HEAP_ERROR_CANCELLED) {
            return false;
        }
        analysis->failed[analysis->next] = true;
        analysis->errors[analysis->next] = *error;
    } else if (analysis->next == STAGE_SUMMARY && !session->target.path) {
        record_sample(session);
    }
    analysis->next++;
    return true;
}

bool session_knows(const struct session *session, enum stage stage) {
    return session->analysis.next > stage && !session->analysis.failed[stage];
}

/* After the suspects, even a light view asks for paths and retained sizes. */
bool session_can_lend_heap(const struct session *session) {
    return session->analysis.next <= STAGE_SUSPECTS;
}

/* Scaled from `floor` to the largest value. */
static void paint_sparkline(struct painting *line, enum ink ink, const uint64_t *values,
                            size_t count, uint64_t floor) {
    uint64_t ceiling = floor + 1;
    for (size_t index = 0; index < count; index++) {
        ceiling = MAX(ceiling, values[index]);
    }
    for (size_t index = 0; index < count; index++) {
        double height = (double)(values[index] - floor) / (double)(ceiling - floor);
        paint(line, ink, "%s", glyph_of_height(height));
    }
}

static void paint_growth(struct painting *line, uint64_t before, uint64_t after) {
    paint(line, after > before ? INK_WARNING : INK_GOOD, " %s%s", after >= before ? "+" : "-",
          format_bytes(MAX(before, after) - MIN(before, after)).text);
}

json_t *history_line(const struct history *history, int width) {
    enum {
        TEXT_COLUMNS = 66,
        CLOCK_FROM_WIDTH = 100,
        CLOCK_COLUMNS = 15,
    };
    bool has_clock = width >= CLOCK_FROM_WIDTH;
    width -= has_clock ? CLOCK_COLUMNS : 0;
    size_t count = MIN(history->count, (size_t)MAX((width - TEXT_COLUMNS) / 2, 2));
    const struct sample *shown = history->samples + history->count - count;
    const struct sample *last = &shown[count - 1];
    uint64_t sizes[HISTORY_SIZE] = {0};
    uint64_t collections[HISTORY_SIZE] = {0};
    uint64_t smallest = UINT64_MAX;
    for (size_t index = 0; index < count; index++) {
        const struct sample *sample = &shown[index];
        uint64_t before = (sample > history->samples ? sample - 1 : sample)->collections;
        sizes[index] = sample->reachable_bytes;
        collections[index] = sample->collections - MIN(before, sample->collections);
        smallest = MIN(smallest, sizes[index]);
    }

    struct painting line = {0};
    paint(&line, INK_DIM, "heap ");
    paint_sparkline(&line, INK_BLUE, sizes, count, smallest);
    paint(&line, INK_STRONG, " %s", format_bytes(last->reachable_bytes).text);
    if (count > 1) {
        paint_growth(&line, last[-1].reachable_bytes, last->reachable_bytes);
    }
    paint(&line, INK_DIM, " %s collections ", glyph("──", "--"));
    paint_sparkline(&line, INK_PURPLE, collections, count, 0);
    paint(&line, INK_STRONG, " %s", format_count(last->collections).text);
    paint(&line, INK_DIM, " %s pause ", glyph("──", "--"));
    paint(&line, INK_STRONG, "%.1f ms ", (double)last->pause_nanoseconds / 1e6);
    char clock[16];
    if (has_clock &&
        strftime(clock, sizeof clock, "%T", localtime_r(&last->time, &(struct tm){0}))) {
        paint(&line, INK_DIM, "%s at %s ", glyph("──", "--"), clock);
    }
    return painting_finish(&line);
}

bool session_warning(const struct session *session, char *text, size_t size) {
    if (!session->heap) {
        return false;
    }
    struct heap_info info = heap_info(session->heap);
    if (info.truncated_bytes > 0) {
        snprintf(text, size, "Incomplete: the file lacks its last %s",
                 format_bytes(info.truncated_bytes).text);
    } else if (info.missing_bytes > 0) {
        snprintf(text, size, "Incomplete: %s of the heap is missing from this dump",
                 format_bytes(info.missing_bytes).text);
    } else if (info.state == HEAP_TORN) {
        snprintf(text, size, "Incomplete: parts of this heap are missing or contradict each other");
    } else {
        return false;
    }
    return true;
}
