/* A real terminal to type into and read from: one pane of a private tmux server. */
#ifndef TESTS_BROWSER_TMUX_H
#define TESTS_BROWSER_TMUX_H

#include "support/process.h"

#include <stdbool.h>

/* Where programs in the terminal run, and so where the browser writes its files. */
const char *terminal_directory(void);

/* Replaces whatever the terminal ran before. The locale is UTF-8. Skips the test without tmux. */
void terminal_run(int width, int height, const char *const *argv);
int terminal_pid(void);
void terminal_resize(int width, int height);

/* Keys as tmux names them: "Enter", "C-c", "p". */
void press_keys(const char *const *keys);
#define press(...) press_keys(ARGV(__VA_ARGS__))

/* Types each character of `keys`, and then Enter. */
void enter(const char *keys);

/* A value such as "#{pane_title}". */
const char *terminal_property(const char *format);

/* With the escape sequences for its colours. */
const char *screen_in_color(void);

/* Each waits until it holds, and returns the screen. If it never does, the test fails. */
const char *see(const char *part);
const char *see_no(const char *part);

/* As see, on a screen that need not hold still. */
void glimpse(const char *part);

/* Waits until the last breadcrumb starts with `title`, and returns the screen. */
const char *see_view(const char *title);

/* Waits until the selected row contains `part`, and returns that row. */
const char *see_selected(const char *part);

/* Opens the browser at 80x24, and waits for the overview to be complete. */
const char *browse_argv(const char *const *argv);
#define browse(...) browse_argv(ARGV(built_path("tui/heapscope"), __VA_ARGS__))

/* Quits it, and fails unless it exits with 0, which under a sanitizer means without a leak. */
void quit_browser(void);

/* Waits for the program to end, and returns its exit code. */
int terminal_await_exit(void);

#endif
