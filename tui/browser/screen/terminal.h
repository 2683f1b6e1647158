/* The terminal. This is the only part of the browser that knows of ncurses. */
#ifndef BROWSER_TERMINAL_H
#define BROWSER_TERMINAL_H

#include "browser/model/keys.h"
#include "browser/model/paint.h"

#include <wchar.h>

struct area {
    int x;
    int y;
    int width;
    int height;
};

/* False if there is no terminal that can address its cursor. Fatal signals restore it too. */
bool terminal_open(void);
void terminal_close(void);

struct area terminal_area(void);

/* Waits for at most `milliseconds`, or for ever if that is negative. */
struct input terminal_read(int milliseconds);

void terminal_erase(void);
void terminal_put(int x, int y, enum ink ink, const wchar_t *text, size_t length);

/* Sends what changed. The caret is hidden if `caret_x` is negative. */
void terminal_show(int caret_x, int caret_y);

/* Sends one line only, since the rest may be half drawn. */
void terminal_show_line(int caret_x, int y);

/* Makes the next terminal_show send everything. */
void terminal_distrust(void);

#endif
