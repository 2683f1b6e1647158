#include "baseline.h"

#include <support/cleanup.h>

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum {
    FINGERPRINT_DIGITS = 16,
    MAX_BASELINE_BYTES = 256 << 20,
};

static bool add_fingerprint(struct map *fingerprints, const char *text, size_t length,
                            struct heap_error *error) {
    char digits[FINGERPRINT_DIGITS + 1] = "";
    if (length == FINGERPRINT_DIGITS) {
        memcpy(digits, text, length);
    }
    if (strspn(digits, "0123456789abcdefABCDEF") != FINGERPRINT_DIGITS) {
        return heap_fail(error, HEAP_ERROR_FORMAT,
                         "\"%.*s\" is not a fingerprint of 16 hexadecimal digits; a baseline is a "
                         "list of those, or the output of check --json",
                         length < 40 ? (int)length : 40, text);
    }
    return map_insert(fingerprints, strtoull(digits, NULL, 16)) || heap_fail_memory(error);
}

static bool add_findings(struct map *fingerprints, const json_t *findings,
                         struct heap_error *error) {
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *text = json_object_get(json_array_get(findings, i), "fingerprint");
        if (json_is_string(text) && !add_fingerprint(fingerprints, json_string_value(text),
                                                     json_string_length(text), error)) {
            return false;
        }
    }
    return true;
}

static bool add_report(struct map *fingerprints, const json_t *report, struct heap_error *error) {
    const json_t *findings = json_object_get(report, "findings");
    if (!json_is_array(findings)) {
        return heap_fail(error, HEAP_ERROR_FORMAT,
                         "this JSON has no \"findings\", so it did not come from check --json");
    }
    return add_findings(fingerprints, findings, error) &&
           add_findings(fingerprints, json_object_get(report, "accepted"), error);
}

static size_t skip_blanks(const char *text, size_t size, size_t offset) {
    while (offset < size && isspace((unsigned char)text[offset])) {
        offset++;
    }
    return offset;
}

/* One report after another, or arrays of them, however they are laid out. */
static bool parse_reports(struct map *fingerprints, const char *text, size_t size,
                          struct heap_error *error) {
    for (size_t offset = 0; (offset = skip_blanks(text, size, offset)) < size;) {
        json_error_t problem;
        json_auto_t *document = json_loadb(text + offset, size - offset,
                                           JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &problem);
        if (!document) {
            return heap_fail(error, HEAP_ERROR_FORMAT, "bad JSON at byte %zu: %s",
                             offset + (size_t)problem.position, problem.text);
        }
        size_t count = json_is_array(document) ? json_array_size(document) : 1;
        for (size_t i = 0; i < count; i++) {
            const json_t *report = json_is_array(document) ? json_array_get(document, i) : document;
            if (!add_report(fingerprints, report, error)) {
                return false;
            }
        }
        offset += (size_t)problem.position;
    }
    return true;
}

static bool is_separator(char c) {
    return isspace((unsigned char)c) || c == '"' || c == '\'' || c == ',';
}

static size_t skip_separators(const char *text, size_t offset, size_t end) {
    while (offset < end && is_separator(text[offset])) {
        offset++;
    }
    return offset;
}

static bool starts_with(const char *text, size_t size, const char *prefix) {
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static bool parse_list(struct map *fingerprints, const char *text, size_t size,
                       struct heap_error *error) {
    size_t number = 1;
    for (size_t start = 0; start < size; number++) {
        size_t end = start;
        while (end < size && text[end] != '\n' && text[end] != '\r') {
            end++;
        }
        start = skip_separators(text, start, end);
        const char *label = "fingerprint:"; /* as pasted from a report */
        if (starts_with(text + start, end - start, label)) {
            start = skip_separators(text, start + strlen(label), end);
        }
        size_t length = 0;
        while (start + length < end && !is_separator(text[start + length]) &&
               text[start + length] != '#') {
            length++;
        }
        if (length > 0 && !add_fingerprint(fingerprints, text + start, length, error)) {
            return heap_fail(error, error->code, "line %zu: %s", number, error->message);
        }
        start = end + 1 + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n');
    }
    return true;
}

bool baseline_parse(struct map *fingerprints, const char *text, size_t size,
                    struct heap_error *error) {
    const char *byte_order_mark = "\xef\xbb\xbf";
    if (starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff")) {
        return heap_fail(error, HEAP_ERROR_FORMAT, "it is in UTF-16; save it as UTF-8");
    }
    if (starts_with(text, size, byte_order_mark)) {
        text += strlen(byte_order_mark);
        size -= strlen(byte_order_mark);
    }
    size_t first = skip_blanks(text, size, 0);
    bool is_json = first < size && (text[first] == '{' || text[first] == '[');
    return is_json ? parse_reports(fingerprints, text, size, error)
                   : parse_list(fingerprints, text, size, error);
}

/* Reads to the end, since the file may be a pipe. */
static bool read_all(FILE *file, char **text, size_t *size, struct heap_error *error) {
    for (size_t capacity = 1 << 16; capacity <= MAX_BASELINE_BYTES; capacity *= 2) {
        char *larger = realloc(*text, capacity);
        if (!larger) {
            return heap_fail_memory(error);
        }
        *text = larger;
        *size += fread(larger + *size, 1, capacity - *size, file);
        if (*size < capacity) {
            return !ferror(file) || heap_fail(error, HEAP_ERROR_SYSTEM, "%s", strerror(errno));
        }
    }
    return heap_fail(error, HEAP_ERROR_FORMAT, "it is too large to be one");
}

bool baseline_read(struct map *fingerprints, const char *path, struct heap_error *error) {
    FILE *file = fopen(path, "re");
    if (!file) {
        return heap_fail(error, HEAP_ERROR_SYSTEM, "baseline %s: %s", path, strerror(errno));
    }
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    bool ok =
        read_all(file, &text, &size, error) && baseline_parse(fingerprints, text, size, error);
    fclose(file);
    return ok || heap_fail(error, error->code, "baseline %s: %s", path, error->message);
}
