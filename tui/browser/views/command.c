/* The page of any batch command, run on the open heap. */
#include "views.h"

#include "native/pages.h"

#include <string.h>

/* A page may borrow from its command line, and so keeps it. */
struct command_line {
    char text[QUERY_SIZE];
    char *starts[QUERY_SIZE / 2 + 1];
    int count;
    struct invocation invocation;
};

static void release_command_line(void *context) {
    struct command_line *line = context;
    invocation_deinit(&line->invocation);
    free(line);
}

/* A view is built again at each capture, so its command must only read. */
bool command_makes_a_view(const struct command *command) {
    return command && command->build && command != &command_capture;
}

/* Quotes group as in a shell, but nothing is expanded. */
static bool split_words(const char *line, struct command_line *words, struct heap_error *error) {
    char *out = words->text;
    while (*(line += strspn(line, " "))) {
        words->starts[words->count++] = out;
        char quote = '\0';
        for (; *line && (quote || *line != ' '); line++) {
            if (quote ? *line == quote : strchr("'\"", *line) != NULL) {
                quote = (char)(quote ? '\0' : *line);
            } else {
                *out++ = *line;
            }
        }
        if (quote) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT, "the closing %c is missing", quote);
        }
        *out++ = '\0';
    }
    return true;
}

static bool build_command(struct page *page, const struct place *place,
                          const struct session *session, struct heap_error *error) {
    struct command_line *line = calloc(1, sizeof *line);
    if (!line) {
        return heap_fail_memory(error);
    }
    page_add_table(page, (struct table){.context = line, .release = release_command_line});
    if (!split_words(place->text, line, error) ||
        !invocation_parse_untargeted(&line->invocation, line->count, line->starts, error)) {
        return false;
    }
    const struct command *command = line->invocation.command;
    if (!command_makes_a_view(command) || invocation_value(&line->invocation, "help")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "run that from a shell: heapscope %s",
                         place->text);
    }
    if (!command->build(page, command->targets == TARGET_NONE ? NULL : session->heap,
                        &line->invocation, error)) {
        return false;
    }
    page_set_title(page, "%s", place->text);
    return true;
}

const struct view_type view_command = {.build = build_command};
