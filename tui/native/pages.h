/* The pages on native stacks. Each adds to `page`. */
#ifndef NATIVE_PAGES_H
#define NATIVE_PAGES_H

#include "cli/command.h"

/* The crash, and every backtrace. Regions and roots are rows under their frames, with links. */
bool page_threads(struct page *page, struct heap *heap, struct heap_error *error);

/* One backtrace. An `id` of 0 stands for the first thread, which is the one that crashed. */
bool page_thread(struct page *page, struct heap *heap, pid_t id, struct heap_error *error);

extern const struct command command_threads;
extern const struct command command_capture;
extern const struct command command_run;

/* Fails if a capture could not be written to `path`, or would replace one of `inputs` (to NULL). */
bool capture_check_output(const char *path, const char *const *inputs, struct heap_error *error);

#endif
