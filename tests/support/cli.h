/* The heapscope executable and its JSON, as a script would use them. */
#ifndef TESTS_CLI_H
#define TESTS_CLI_H

#include "process.h"
#include "scratch.h"

#include <jansson.h>
#include <stdint.h>

#define heapscope(...) run(built_path("tui/heapscope"), __VA_ARGS__)

/* Runs a command with --json, expects `status`, and parses the output. */
#define heapscope_json(status, ...)                                                                \
    parse_json(expect_status(status, heapscope(__VA_ARGS__, "--json")).out)

/* Fails unless the status is 2, with no output but one line of error that contains `cause`. */
void expect_refusal(struct outcome outcome, const char *cause);

/* What `heapscope capture` saves of the child, which lives on. Skips the test if it may not. */
const char *child_capture(const struct child *child);

/* A snapshot of leaky-cache, idle with so many entries. */
const char *cache_snapshot_of(const char *entries);

/* The document lasts until exit. */
json_t *parse_json(const char *document);

/* Each follows a path such as "findings.0.rule", and fails the test if it leads nowhere. */
json_t *json_at(json_t *root, const char *path);
const char *string_at(json_t *root, const char *path);
int64_t integer_at(json_t *root, const char *path);
uint64_t address_at(json_t *root, const char *path);
size_t length_at(json_t *root, const char *path);

/* The first row of the array at `path` whose `key` is the string `value`. */
json_t *row_where(json_t *root, const char *path, const char *key, const char *value);

/* Overwrites the 8 bytes at a target address in a native 64-bit core file. */
void poke_core(const char *core, uint64_t address, uint64_t word);

#endif
