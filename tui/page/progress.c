#include "progress.h"

#include <support/clock.h>

#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_DELAY_MS = 400,
    REDRAW_MS = 100,
    LINE_WIDTH = 50,
};

/* There is one standard error, so there is one of these. */
static struct {
    int64_t due_ms;
    bool is_shown;
    bool is_paused;
} line;

static bool show_progress(void *context, const char *activity, uint64_t done, uint64_t total) {
    (void)context;
    if (line.is_paused || clock_milliseconds() < line.due_ms) {
        return true;
    }
    int width = fprintf(stderr, "\r%s...", activity);
    if (total > 0 && done <= total) {
        width += fprintf(stderr, " %.0f%%", 100.0 * (double)done / (double)total);
    }
    fprintf(stderr, "%*s", width < LINE_WIDTH ? LINE_WIDTH - width : 0, "");
    line.is_shown = true;
    line.due_ms = clock_milliseconds() + REDRAW_MS;
    return true;
}

heap_progress *progress_for_terminal(void) {
    line.due_ms = clock_milliseconds() + FIRST_DELAY_MS;
    return isatty(STDERR_FILENO) ? show_progress : NULL;
}

void progress_pause(void) {
    if (line.is_shown) {
        fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
    }
    line.is_shown = false;
    line.is_paused = true;
}

void progress_resume(void) {
    line.is_paused = false;
}
