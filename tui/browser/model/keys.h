/* What the reader can ask for, and the keys that ask. The help and the key bar follow from it. */
#ifndef BROWSER_KEYS_H
#define BROWSER_KEYS_H

#include "page/format.h"

/* A key is a character, or one of these. */
enum {
    INPUT_NONE = 0,
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 27,
    INPUT_BACKSPACE = 127,
    INPUT_UP = 0x110000,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_CLICK,
    INPUT_RESIZE,
    INPUT_HANGUP,
};

#define CONTROL(letter) ((letter) % 32)

struct input {
    int key;
    int x; /* of a click */
    int y;
};

enum action {
    ACTION_NONE,

    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_SCROLL_UP,
    ACTION_SCROLL_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_FOLLOW,
    ACTION_BACK,
    ACTION_CLOSE,
    ACTION_QUIT,

    ACTION_OVERVIEW,
    ACTION_TREE,
    ACTION_TYPES,
    ACTION_ROOTS,
    ACTION_REGIONS,
    ACTION_BLOCKS,
    ACTION_STACKS,
    ACTION_FINDINGS,
    ACTION_LEAKS,

    ACTION_PATH,
    ACTION_REFERRERS,
    ACTION_INSPECT,
    ACTION_DECODE,
    ACTION_PREVIOUS_OBJECT,
    ACTION_NEXT_OBJECT,
    ACTION_OTHER_FORM,
    ACTION_WATCH,

    ACTION_SEARCH,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_FILTER,
    ACTION_SORT,
    ACTION_REVERSE,
    ACTION_GO_TO,

    ACTION_CAPTURE,
    ACTION_AUTO_CAPTURE,
    ACTION_COMPARE,

    ACTION_WRITE,
    ACTION_PANE,
    ACTION_CANCEL,
    ACTION_REDRAW,
    ACTION_HELP,
    ACTION_COUNT,
};

enum {
    BINDING_MAX_KEYS = 3
};

struct binding {
    int keys[BINDING_MAX_KEYS];
    const char *name; /* in the key bar, and after `:` */
    const char *help;
    const char *group; /* set where a group of the help starts */
};

const struct binding *binding_of(enum action action);
enum action action_for_key(int key);
enum action action_named(const char *name);

/* Whether it only moves the cursor, and so needs nothing of the heap. */
bool action_only_moves(enum action action);

struct short_text name_of_key(int key);

#endif
