/* The snapshots that options ask for. Each function does nothing unless its option is set. */
#ifndef HRT_INTERNAL_TRIGGERS_H
#define HRT_INTERNAL_TRIGGERS_H

#include <decode/error.h>

bool hrt_triggers_install(struct heap_error *error);

/* Restores the signal handlers, and waits for any snapshot that is being written. */
void hrt_triggers_remove(void);

/* Gives this thread a stack on which a stack overflow can be handled. May return NULL. */
void *hrt_triggers_add_signal_stack(void);
void hrt_triggers_remove_signal_stack(void *stack);

/* Counts the failure of a writer that has finished, and lets its process go. Never waits. */
void hrt_triggers_reap(void);

void hrt_triggers_after_collection(void);
void hrt_triggers_out_of_memory(void);
void hrt_triggers_at_exit(void);

#endif
