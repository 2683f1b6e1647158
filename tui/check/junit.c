#include "junit.h"

#include "cli/outfile.h"
#include "page/print.h"
#include "page/value.h"

#include <string.h>

void junit_deinit(struct junit *junit) {
    for (size_t i = 0; i < junit->cases.count; i++) {
        json_decref(junit->cases.items[i].name);
        json_decref(junit->cases.items[i].text);
    }
    free(junit->cases.items);
}

static bool add_case(struct junit *junit, const char *target, const char *text, const char *outcome,
                     enum status status, struct heap_error *error) {
    struct junit_case added = {value_text(target), value_text(text), outcome, status};
    if (!added.name || !added.text || !vector_push(&junit->cases, added)) {
        json_decref(added.name);
        json_decref(added.text);
        return heap_fail_memory(error);
    }
    return true;
}

bool junit_add_page(struct junit *junit, const char *target, const struct page *page,
                    struct heap_error *error) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return heap_fail_memory(error);
    }
    bool printed = print_text(page, stream, error);
    if (fclose(stream) != 0 || !printed) {
        return heap_fail_memory(error);
    }
    const char *verdict = json_string_value(json_object_get(page->facts, "verdict"));
    const char *outcome = "inconclusive";
    if (page->status == STATUS_CORRUPT) {
        outcome = strcmp(verdict, "corrupt") == 0 ? "corrupt" : "over budget";
    }
    return add_case(junit, target, text, outcome, page->status, error);
}

bool junit_add_unreadable(struct junit *junit, const char *target, const char *message,
                          struct heap_error *error) {
    return add_case(junit, target, message, "unreadable", STATUS_ERROR, error);
}

/* XML has no way to write most control characters, nor U+FFFE and U+FFFF. */
static void write_escaped(FILE *file, const json_t *string) {
    for (const unsigned char *c = (const unsigned char *)json_string_value(string); *c; c++) {
        bool is_c1_control = c[0] == 0xc2 && c[1] < 0xa0;
        bool is_noncharacter = c[0] == 0xef && c[1] == 0xbf && c[2] >= 0xbe;
        if (strchr("<>&\"'", *c)) {
            fprintf(file, "&#%d;", *c);
        } else if ((*c < ' ' && *c != '\n') || *c == 0x7f) {
            fprintf(file, "\\x%02x", *c);
        } else if (is_c1_control || is_noncharacter) {
            fputs("&#xfffd;", file);
            c += is_c1_control ? 1 : 2;
        } else {
            fputc(*c, file);
        }
    }
}

/* An inconclusive check is an error, since a skipped test would pass for a good one. */
static void write_case(FILE *file, const struct junit_case *test) {
    fputs("    <testcase classname=\"heapscope.check\" name=\"", file);
    write_escaped(file, test->name);
    fputs("\">\n", file);
    const char *element = "system-out";
    if (test->status == STATUS_OK) {
        fputs("      <system-out>", file);
    } else {
        element = test->status == STATUS_CORRUPT ? "failure" : "error";
        fprintf(file, "      <%s type=\"%s\" message=\"%s\">", element, test->outcome,
                test->outcome);
    }
    write_escaped(file, test->text);
    fprintf(file, "</%s>\n    </testcase>\n", element);
}

static bool write_suite(FILE *file, void *context, struct heap_error *error) {
    (void)error;
    const struct junit *junit = context;
    size_t failures = 0;
    size_t errors = 0;
    for (size_t i = 0; i < junit->cases.count; i++) {
        enum status status = junit->cases.items[i].status;
        failures += status == STATUS_CORRUPT;
        errors += status == STATUS_ERROR || status == STATUS_INCONCLUSIVE;
    }
    char counts[96];
    snprintf(counts, sizeof counts, "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
             junit->cases.count, failures, errors);
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
            "  <testsuite name=\"heapscope check\" %s skipped=\"0\">\n",
            counts, counts);
    for (size_t i = 0; i < junit->cases.count; i++) {
        write_case(file, &junit->cases.items[i]);
    }
    fputs("  </testsuite>\n</testsuites>\n", file);
    return true;
}

bool junit_write(struct junit *junit, const char *path, struct heap_error *error) {
    return outfile_write(path, write_suite, junit, error);
}
