#include "views.h"

#include <stdio.h>
#include <string.h>

static void add_entry(struct page *page, const char *keys, const char *help) {
    struct painting line = {0};
    paint(&line, INK_STRONG, "  %-17s", keys);
    paint(&line, INK_PLAIN, "%s", help);
    page_add_painting(page, &line);
}

static void add_binding(struct page *page, const struct binding *binding) {
    char keys[BINDING_MAX_KEYS * (sizeof(struct short_text) + 2)] = "";
    for (size_t index = 0; index < BINDING_MAX_KEYS && binding->keys[index]; index++) {
        snprintf(keys + strlen(keys), sizeof keys - strlen(keys), "%s%s", index > 0 ? ", " : "",
                 name_of_key(binding->keys[index]).text);
    }
    if (binding->group) {
        page_add_table(page, (struct table){.columns = painted_columns, .title = binding->group});
    }
    add_entry(page, keys, binding->help);
}

static void add_commands(struct page *page) {
    page_add_table(page, (struct table){.columns = painted_columns, .title = "After :"});
    add_entry(page, "ADDRESS or ROOT", "Open the object there");
    add_entry(page, "diff FILE", "Compare with an earlier dump");
    add_entry(page, "save FILE", "Save the capture of a process as a core file");
    const struct command *command;
    for (size_t index = 0; (command = command_at(index)); index++) {
        if (command_makes_a_view(command)) {
            add_entry(page, command->name, command->summary);
        }
    }
}

static bool page_help(struct page *page, struct heap *heap, struct heap_error *error) {
    (void)heap;
    (void)error;
    /* Everyone knows how to move, so the views come first. */
    for (enum action action = ACTION_OVERVIEW; action < ACTION_COUNT; action++) {
        add_binding(page, binding_of(action));
    }
    for (enum action action = ACTION_NONE + 1; action < ACTION_OVERVIEW; action++) {
        add_binding(page, binding_of(action));
    }
    add_commands(page);
    return true;
}

const struct view_type view_help = {
    .title = "help",
    .page_of_heap = page_help,
    .is_plain = true,
    .is_light = true,
    .hints = HINTS(ACTION_BACK, ACTION_PAGE_DOWN, ACTION_SEARCH, ACTION_FILTER),
};
