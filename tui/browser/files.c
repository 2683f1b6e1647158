/* The files that the reader names. */
#include "browser.h"

#include "cli/outfile.h"
#include "cli/parse.h"
#include "views/views.h"

#include <support/text.h>

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

struct path {
    char text[PATH_MAX];
};

/* No shell stands between the reader and us, so quotes and "~/" are still there. */
static struct path path_as_typed(const char *typed) {
    struct text_slice name = parse_trim(typed);
    const char *home = text_starts_with(name.start, "~/") ? getenv("HOME") : NULL;
    size_t skipped = home ? 1 : 0;
    struct path path;
    snprintf(path.text, sizeof path.text, "%s%.*s", home ? home : "", (int)(name.length - skipped),
             name.start + skipped);
    return path;
}

/* A slip of the fingers must not cost anyone a dump, nor write to a pipe or to this terminal. */
static bool need_unused(const char *path, struct heap_error *error) {
    struct stat file;
    return stat(path, &file) != 0 || (S_ISREG(file.st_mode) && file.st_size == 0) ||
           heap_fail(error, HEAP_ERROR_ARGUMENT, "%s exists already; choose another name", path);
}

static bool write_listing(FILE *stream, void *browser, struct heap_error *error) {
    return listing_write(&browser_view(browser)->listing, stream, browser_reporter(browser), error);
}

bool browser_write_view(struct browser *browser, const char *typed, struct heap_error *error) {
    struct path path = path_as_typed(typed);
    if (!path.text[0]) {
        path = path_as_typed("heapscope.txt");
        for (int number = 2; access(path.text, F_OK) == 0; number++) {
            snprintf(path.text, sizeof path.text, "heapscope-%d.txt", number);
        }
    }
    if (!need_unused(path.text, error) ||
        !outfile_write(path.text, write_listing, browser, error)) {
        return false;
    }
    browser_say(browser, INK_GOOD, "Wrote %s", path.text);
    return true;
}

bool browser_save_capture(struct browser *browser, const char *typed, struct heap_error *error) {
    struct path path = path_as_typed(typed);
    if (!path.text[0]) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "save needs the name of a file");
    }
    if (!need_unused(path.text, error) || !heap_save(browser->session.heap, path.text, error)) {
        return false;
    }
    browser_say(browser, INK_GOOD, "Saved %s", path.text);
    return true;
}

bool browser_compare_with(struct browser *browser, const char *typed, struct heap_error *error) {
    struct path path = path_as_typed(typed);
    if (!path.text[0]) {
        return browser_act(browser, ACTION_COMPARE, error);
    }
    struct heap *earlier = browser_open_heap(browser, (struct target){.path = path.text}, error);
    if (!earlier) {
        return false;
    }
    heap_close(session_compare_with(&browser->session, earlier, basename(path.text)));
    return browser_open(browser, &(struct place){.type = &view_diff}, error);
}
