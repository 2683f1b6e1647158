/* A line on standard error that shows long work going on. Short work shows nothing. */
#ifndef PAGE_PROGRESS_H
#define PAGE_PROGRESS_H

#include <heap/heap.h>

/* NULL unless standard error is a terminal. */
heap_progress *progress_for_terminal(void);

/* Erases the line and keeps it away, while something else is printed. */
void progress_pause(void);
void progress_resume(void);

#endif
