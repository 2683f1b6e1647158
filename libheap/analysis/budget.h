/* Refusing at once an analysis that would exhaust memory, rather than being killed for it later. */
#ifndef ANALYSIS_BUDGET_H
#define ANALYSIS_BUDGET_H

#include "core/model.h"

/* Judges by free memory and swap, the control group's limit and this process's own. */
bool budget_allows(const struct heap *heap, uint64_t bytes, struct heap_error *error);

/* If `error` is a bare want of memory, adds the figure. */
void budget_explain(const struct heap *heap, uint64_t bytes, struct heap_error *error);

#endif
