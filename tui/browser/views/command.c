/* The page of any batch command, run on the open heap. */
#include "views.h"

#include <stdio.h>
#include <string.h>

struct short_text command_line_name(const char *line) {
    struct short_text name;
    line += strspn(line, " ");
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(line, " "), line);
    return name;
}

struct words {
    char text[QUERY_SIZE];
    char *starts[QUERY_SIZE / 2 + 1];
    int count;
};

/* Quotes group as in a shell, but nothing is expanded. */
static bool split_words(const char *line, struct words *words, struct heap_error *error) {
    char *out = words->text;
    while (*(line += strspn(line, " "))) {
        words->starts[words->count++] = out;
        char quote = '\0';
        for (; *line && (quote || *line != ' '); line++) {
            if (quote ? *line == quote : strchr("'\"", *line) != NULL) {
                quote = quote ? '\0' : *line;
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
    struct words words = {0};
    CLEANUP(invocation_deinit) struct invocation invocation = {0};
    if (!split_words(place->text, &words, error) ||
        !invocation_parse_untargeted(&invocation, words.count, words.starts, error)) {
        return false;
    }
    const struct command *command = invocation.command;
    if (!command->build || invocation_value(&invocation, "help")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "run that from a shell: heapscope %s",
                         place->text);
    }
    if (!command->build(page, command->targets == TARGET_NONE ? NULL : session->heap, &invocation,
                        error)) {
        return false;
    }
    page_set_title(page, "%s", place->text);
    return true;
}

const struct view_type view_command = {.build = build_command};
