#include "keys.h"

#include <stdio.h>
#include <strings.h>

static const struct binding bindings[ACTION_COUNT] = {
    [ACTION_UP] = {{INPUT_UP, 'k'}, "up", "Move up", "Moving"},
    [ACTION_DOWN] = {{INPUT_DOWN, 'j'}, "down", "Move down", NULL},
    [ACTION_PAGE_UP] = {{INPUT_PAGE_UP, CONTROL('B')}, "page-up", "Move up a screen", NULL},
    [ACTION_PAGE_DOWN] = {{INPUT_PAGE_DOWN, CONTROL('F')}, "page-down", "Move down a screen", NULL},
    [ACTION_FIRST] = {{'g', INPUT_HOME}, "first", "Go to the first row", NULL},
    [ACTION_LAST] = {{'G', INPUT_END}, "last", "Go to the last row", NULL},
    [ACTION_SCROLL_UP] = {{INPUT_WHEEL_UP}, "scroll-up", "Move up three rows", NULL},
    [ACTION_SCROLL_DOWN] = {{INPUT_WHEEL_DOWN}, "scroll-down", "Move down three rows", NULL},
    [ACTION_LEFT] = {{INPUT_LEFT}, "left", "Move left in a map; elsewhere, go back", NULL},
    [ACTION_RIGHT] = {{INPUT_RIGHT}, "right", "Move right in a map; elsewhere, follow", NULL},
    [ACTION_FOLLOW] = {{INPUT_ENTER, 'l'}, "open", "Follow the row (or click it twice)", NULL},
    [ACTION_BACK] = {{'h', INPUT_BACKSPACE}, "back", "Go back to where you were", NULL},
    [ACTION_CLOSE] = {{'q'}, "close", "Close the view; closing the last one quits", NULL},
    [ACTION_QUIT] = {{'Q'}, "quit", "Quit", NULL},

    [ACTION_OVERVIEW] = {{'O'}, "overview", "Overview: memory, verdict and suspects", "Views"},
    [ACTION_TREE] = {{'t'}, "tree", "Dominator tree: what keeps how much alive", NULL},
    [ACTION_TYPES] = {{'T'}, "types", "Types, down to their instances", NULL},
    [ACTION_ROOTS] = {{'o'}, "roots", "Roots", NULL},
    [ACTION_REGIONS] = {{'R'}, "regions", "Region stacks of each thread", NULL},
    [ACTION_BLOCKS] = {{'b'}, "blocks", "Heap map: blocks, down to lines and objects", NULL},
    [ACTION_STACKS] = {{'S'}, "stacks", "Native stacks", NULL},
    [ACTION_FINDINGS] = {{'!'}, "findings", "Findings of the validator", NULL},
    [ACTION_LEAKS] = {{'L'}, "leaks", "Leak suspects in full", NULL},

    [ACTION_PATH] = {{'p'}, "path", "Path from a root: why it is alive", "This object"},
    [ACTION_REFERRERS] = {{'r'}, "referrers", "Referrers: what points to it", NULL},
    [ACTION_INSPECT] = {{'i'}, "inspect", "Inspect it word by word", NULL},
    [ACTION_DECODE] = {{'d'}, "decode", "Decode the selected word every way that fits", NULL},
    [ACTION_PREVIOUS_OBJECT] = {{'['}, "previous", "The neighbour before it in memory", NULL},
    [ACTION_NEXT_OBJECT] = {{']'}, "next", "The neighbour after it in memory", NULL},
    [ACTION_OTHER_FORM] = {{'x'}, "form", "Switch form: words, text or hex; map or table", NULL},
    [ACTION_WATCH] = {{'W'}, "watch", "Show the slot as a gdb watchpoint command", NULL},

    [ACTION_SEARCH] = {{'/'}, "search", "Search this view", "Finding"},
    [ACTION_NEXT_MATCH] = {{'n'}, "next-match", "Next match", NULL},
    [ACTION_PREVIOUS_MATCH] = {{'N'}, "previous-match", "Previous match", NULL},
    [ACTION_FILTER] = {{'\\'}, "filter", "Filter: show only the rows that match", NULL},
    [ACTION_SORT] = {{'s'}, "sort", "Sort by the next column", NULL},
    [ACTION_REVERSE] = {{'I'}, "invert", "Invert the sort", NULL},
    [ACTION_GO_TO] = {{':', '0'}, "go", "Go to an address or root, or run a command", NULL},

    [ACTION_CAPTURE] = {{'u'}, "update", "Capture the process again", "Live"},
    [ACTION_AUTO_CAPTURE] = {{' '}, "auto", "Turn automatic refresh on or off", NULL},
    [ACTION_COMPARE] = {{'c'}, "compare", "Compare with the previous capture or file", NULL},

    [ACTION_WRITE] = {{'w'}, "write", "Write this view to a file", "Other"},
    [ACTION_PANE] = {{'\t'}, "pane", "Hide or show the pane of details", NULL},
    [ACTION_CANCEL] = {{INPUT_ESCAPE}, "cancel", "Cancel the work, prompt or filter", NULL},
    [ACTION_REDRAW] = {{CONTROL('L')}, "redraw", "Redraw the screen", NULL},
    [ACTION_HELP] = {{'?'}, "help", "This help", NULL},
};

const struct binding *binding_of(enum action action) {
    return &bindings[action];
}

enum action action_for_key(int key) {
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        for (size_t index = 0; index < BINDING_MAX_KEYS; index++) {
            if (key != INPUT_NONE && bindings[action].keys[index] == key) {
                return action;
            }
        }
    }
    return ACTION_NONE;
}

enum action action_named(const char *name) {
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        if (strcasecmp(bindings[action].name, name) == 0) {
            return action;
        }
    }
    return ACTION_NONE;
}

bool action_only_moves(enum action action) {
    return action >= ACTION_UP && action <= ACTION_SCROLL_DOWN;
}

struct short_text name_of_key(int key) {
    static const struct {
        int key;
        struct short_text name;
    } names[] = {
        {INPUT_ENTER, {"Enter"}},
        {INPUT_ESCAPE, {"Esc"}},
        {INPUT_BACKSPACE, {"Backspace"}},
        {INPUT_UP, {"Up"}},
        {INPUT_DOWN, {"Down"}},
        {INPUT_LEFT, {"Left"}},
        {INPUT_RIGHT, {"Right"}},
        {INPUT_PAGE_UP, {"PgUp"}},
        {INPUT_PAGE_DOWN, {"PgDn"}},
        {INPUT_HOME, {"Home"}},
        {INPUT_END, {"End"}},
        {INPUT_WHEEL_UP, {"Wheel up"}},
        {INPUT_WHEEL_DOWN, {"Wheel down"}},
        {' ', {"Space"}},
        {'\t', {"Tab"}},
    };
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (names[index].key == key) {
            return names[index].name;
        }
    }
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%s%c", key < ' ' ? "Ctrl-" : "",
             key < ' ' ? key + '@' : key);
    return name;
}
