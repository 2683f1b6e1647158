/* Stopping a fixture and opening its heap. */
#ifndef TESTS_OCAML_HARNESS_H
#define TESTS_OCAML_HARNESS_H

#include "compilers.h"

#include "support/cli.h"
#include "support/testing.h"

#include <heap/check.h>
#include <heap/summary.h>

const char *fixture(const char *name);

/* fixtures/NAME_4.ml or NAME_5.ml. */
const char *fixture_for(const struct ocaml_compiler *compiler, const char *name);

const char *every_root_program(const struct ocaml_compiler *compiler);

/* Starts a program and waits until it is ready. Returns the live_blocks that it printed. */
uint64_t start_counting(const char *const *argv, struct child *child);

/* The number on the next line of output that starts with `label`. */
uint64_t await_number(const struct child *child, const char *label);

/* A core of the child, which is ended: the kernel's if it writes one, and otherwise gcore's. */
const char *take_core(struct child *child);

/* Each fails the test rather than return NULL. */
struct heap *open_core(const char *core);
struct heap *open_live(const struct child *child);
const struct heap_check *check_heap(struct heap *heap);
struct heap_object describe_at(struct heap *heap, uint64_t address);

/* Fails, showing the first finding, unless there are none and the verdict is clean. */
void assert_sound(struct heap *heap);

/* Fails unless the heap is sound, has just so many major blocks, and they are all reachable. */
void assert_live_blocks(struct heap *heap, uint64_t live_blocks);

/* What lies in the space of this name. */
struct heap_space space_named(struct heap *heap, const char *name);

#endif
