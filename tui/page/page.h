/*
 * What a command has to say, before anything is formatted. Text, JSON and the browser all draw
 * the same pages.
 *
 * A row is a JSON object. --json prints it whole; columns pick keys from it for people. Running
 * out of memory while adding to a page is remembered, and reported when the page is shown.
 */
#ifndef PAGE_PAGE_H
#define PAGE_PAGE_H

#include <heap/heap.h>
#include <support/vector.h>

#include <jansson.h>

enum status {
    STATUS_OK = 0,
    STATUS_CORRUPT = 1, /* or over budget */
    STATUS_ERROR = 2,
    STATUS_INCONCLUSIVE = 3,
};

enum tone {
    TONE_PLAIN,
    TONE_DIM,
    TONE_STRONG,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
};

/* What a row is about, and so where the browser goes from it. */
enum link_kind {
    LINK_NONE,
    LINK_OBJECT, /* `object` */
    LINK_FIELD,  /* field `index` of `object` */
    LINK_HEADER, /* header word `index` of `object` */
    LINK_ROOT,   /* root `index` */
    LINK_TYPE,   /* the type `name` */
    LINK_BLOCK,  /* block `index` */
    LINK_REGION, /* region `index` */
};

struct link {
    enum link_kind kind;
    heap_id object;
    uint64_t index;
    const char *name; /* belongs to the heap */
};

struct row {
    json_t *values;
    enum tone tone;
    struct link link;
};

enum format {
    FORMAT_TEXT,        /* a string, or any other value as JSON writes it */
    FORMAT_COUNT,       /* 1,234,567 */
    FORMAT_BYTES,       /* 1.2 MiB */
    FORMAT_COUNT_DELTA, /* +1,234 */
    FORMAT_BYTES_DELTA, /* +1.2 MiB */
    FORMAT_SHARE,       /* a fraction, as 12.5% */
    FORMAT_BAR,         /* a fraction, as a bar */
    FORMAT_PATH,        /* an array of strings, joined */
};

/* A list of columns ends with a zeroed one. A missing or null value leaves its cell blank. */
struct column {
    const char *key;
    const char *heading; /* NULL in the first column: no line of headings */
    enum format format;
};

struct table;

/* Fills in a zeroed row; the caller releases its values. */
typedef bool row_source(const struct table *table, size_t index, struct row *row,
                        struct heap_error *error);

struct table {
    const char *key;              /* of its array in JSON; NULL leaves it out of JSON */
    const struct column *columns; /* NULL leaves it out of text and the browser */
    const char *title;            /* may be NULL */
    const char *if_empty;         /* said when it has no rows; NULL hides the table then */

    /* A table that can be long computes rows on demand. Any other stores them by page_add_row. */
    size_t row_count;
    row_source *source;
    struct heap *heap;
    void *context;
    void (*release)(void *context);

    VECTOR(struct row) stored;
};

enum {
    PAGE_MAX_TABLES = 16
};

/* A zeroed page is empty. It must not outlive the heap that it describes. */
struct page {
    char title[HEAP_NAME_SIZE]; /* for the browser's breadcrumbs */
    json_t *facts;              /* the keys that JSON gives before the tables */
    struct table tables[PAGE_MAX_TABLES];
    size_t table_count;
    enum status status;
    bool out_of_memory;
};

void page_deinit(struct page *page);
#define AUTO_PAGE CLEANUP(page_deinit)

void page_set_title(struct page *page, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes over the object `facts`, and merges it into the page's. */
void page_add_facts(struct page *page, json_t *facts);

/* Takes over the table's context. */
void page_add_table(struct page *page, struct table table);

/* Appends to the last table, taking over the values. */
void page_add_row(struct page *page, struct row row);

/* A sentence for people, left out of JSON. Sentences in a row form one table, and may be wrapped.
 */
void page_add_line(struct page *page, enum tone tone, struct link link, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
bool table_is_prose(const struct table *table);

#define NO_LINK ((struct link){.kind = LINK_NONE})

/* NO_LINK for HEAP_NO_OBJECT. */
struct link link_to_object(heap_id object);

/* The caller releases row->values. */
bool table_row(const struct table *table, size_t index, struct row *row, struct heap_error *error);

#endif
