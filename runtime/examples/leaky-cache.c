/*
 * A small caching service with a slow leak: one request in eight is traced, and its trace is
 * added to a list for an exporter that nobody ever started.
 *
 * With --entries N --idle, exactly these objects are reachable:
 *
 *   from the root `cache`
 *     1 cache, and 1 buckets of N elements
 *     N entry, each with its own key, a string of KEY_LENGTH bytes
 *     ceil(N / TRACE_INTERVAL) trace, each with its own log, a string of LOG_LENGTH bytes
 *   from the root `origins`, and shared by the entries
 *     ORIGIN_COUNT string of ORIGIN_LENGTH bytes
 *   in the outer region, begun in serve
 *     1 connection, and its peer, a string of PEER_LENGTH bytes; both are locals
 *     the connection's token, a string of TOKEN_LENGTH bytes in the heap that nothing else holds
 *   in the inner region, begun in handle_request
 *     1 request, and its key, a string of KEY_LENGTH bytes; both are locals
 */
#include <hrt/hrt.h>

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KEY_LENGTH = 15,
    LOG_LENGTH = 1500,
    ORIGIN_COUNT = 4,
    ORIGIN_LENGTH = 17,
    PEER_LENGTH = 14,
    TOKEN_LENGTH = 32,
    TRACE_INTERVAL = 8,
    MAX_ENTRIES = 1000000000,
    MICROSECONDS_BETWEEN_REQUESTS = 1000,
};

struct entry {
    hrt_header header;
    struct entry *next;
    struct hrt_text *key;
    struct hrt_text *origin;
    double score;
    uintptr_t hits;
};

struct buckets {
    hrt_long_header header;
    struct entry *heads[];
};

struct trace {
    hrt_header header;
    struct trace *next;
    struct hrt_text *log;
    double milliseconds;
};

struct cache {
    hrt_header header;
    struct buckets *buckets;
    struct trace *pending_traces;
    double hit_rate;
    uintptr_t requests;
};

struct connection {
    hrt_header header;
    struct hrt_text *peer;
    struct hrt_text *token;
};

struct request {
    hrt_header header;
    struct connection *connection;
    struct hrt_text *key;
    double deadline;
};

struct settings {
    size_t entries;
    bool idle;
    const char *snapshot;
};

static struct {
    const struct hrt_type *string;
    const struct hrt_type *entry;
    const struct hrt_type *buckets;
    const struct hrt_type *trace;
    const struct hrt_type *cache;
    const struct hrt_type *connection;
    const struct hrt_type *request;
} types;

static struct cache *cache;
static struct hrt_text *origins[ORIGIN_COUNT];

static _Noreturn void die(const char *message) {
    fprintf(stderr, "leaky-cache: %s\n", message);
    exit(EXIT_FAILURE);
}

static void *must(void *allocation) {
    if (!allocation) {
        die("out of memory");
    }
    return allocation;
}

static const struct hrt_type *register_type(struct hrt_type_spec spec) {
    struct heap_error error;
    const struct hrt_type *type = hrt_type_register(&spec, &error);
    if (!type) {
        die(error.message);
    }
    return type;
}

static void register_types(void) {
    static const struct hrt_field entry[] = {
        HRT_FIELD(struct entry, next, HRT_POINTER),   HRT_FIELD(struct entry, key, HRT_POINTER),
        HRT_FIELD(struct entry, origin, HRT_POINTER), HRT_FIELD(struct entry, score, HRT_FLOAT),
        HRT_FIELD(struct entry, hits, HRT_RAW),
    };
    static const struct hrt_field buckets[] = {HRT_ELEMENTS(struct buckets, heads, HRT_POINTER)};
    static const struct hrt_field trace[] = {
        HRT_FIELD(struct trace, next, HRT_POINTER),
        HRT_FIELD(struct trace, log, HRT_POINTER),
        HRT_FIELD(struct trace, milliseconds, HRT_FLOAT),
    };
    static const struct hrt_field cache_fields[] = {
        HRT_FIELD(struct cache, buckets, HRT_POINTER),
        HRT_FIELD(struct cache, pending_traces, HRT_POINTER),
        HRT_FIELD(struct cache, hit_rate, HRT_FLOAT),
        HRT_FIELD(struct cache, requests, HRT_RAW),
    };
    static const struct hrt_field connection[] = {
        HRT_FIELD(struct connection, peer, HRT_POINTER),
        HRT_FIELD(struct connection, token, HRT_POINTER),
    };
    static const struct hrt_field request[] = {
        HRT_FIELD(struct request, connection, HRT_POINTER),
        HRT_FIELD(struct request, key, HRT_POINTER),
        HRT_FIELD(struct request, deadline, HRT_FLOAT),
    };
    typedef struct hrt_type_spec spec;
    types.string = register_type((spec){"string", .kind = HRT_TEXT});
    types.entry = register_type((spec){"entry", HRT_STRUCT(struct entry, entry)});
    types.buckets =
        register_type((spec){"buckets", HRT_STRUCT(struct buckets, buckets), .kind = HRT_ARRAY});
    types.trace = register_type((spec){"trace", HRT_STRUCT(struct trace, trace)});
    types.cache = register_type((spec){"cache", HRT_STRUCT(struct cache, cache_fields)});
    types.connection =
        register_type((spec){"connection", HRT_STRUCT(struct connection, connection)});
    types.request = register_type((spec){"request", HRT_STRUCT(struct request, request)});
}

static struct hrt_text *new_string(struct hrt_mutator *mutator, enum hrt_mode mode,
                                   const char *bytes, size_t length) {
    return must(hrt_text_new_in(mutator, mode, types.string, bytes, length));
}

static void create_cache(struct hrt_mutator *mutator, size_t entries) {
    struct hrt_root_spec origins_root = {"origins", origins, .count = ORIGIN_COUNT};
    if (!hrt_root_add("cache", &cache) || !hrt_root_register(&origins_root)) {
        die("out of memory");
    }
    cache = must(hrt_alloc(mutator, types.cache));
    HRT_SET(mutator, cache, buckets, must(hrt_alloc_array(mutator, types.buckets, entries)));
    for (int i = 0; i < ORIGIN_COUNT; i++) {
        char name[ORIGIN_LENGTH + 1];
        snprintf(name, sizeof name, "db-%02d.example.org", i);
        origins[i] = new_string(mutator, HRT_HEAP, name, ORIGIN_LENGTH);
    }
}

static struct entry **bucket_of(const struct hrt_text *key) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < key->length; i++) {
        hash = (hash ^ (unsigned char)key->bytes[i]) * 16777619U;
    }
    return &cache->buckets->heads[hash % hrt_length(cache->buckets)];
}

static struct entry *look_up(const struct hrt_text *key) {
    struct entry *entry = *bucket_of(key);
    while (entry && strcmp(entry->key->bytes, key->bytes) != 0) {
        entry = entry->next;
    }
    return entry;
}

/* The key is a local, and will not outlive its request: the cache needs a copy. */
static struct entry *insert(struct hrt_mutator *mutator, struct hrt_text *key) {
    struct hrt_text *kept_key = must(hrt_copy_to_heap(mutator, key));
    struct entry *entry =
        must(HRT_MAKE(mutator, types.entry, struct entry, .next = *bucket_of(key), .key = kept_key,
                      .origin = origins[cache->requests % ORIGIN_COUNT]));
    hrt_store(mutator, cache->buckets, bucket_of(key), (uintptr_t)entry);
    return entry;
}

/* The leak: nothing ever takes a trace off the list. */
static void record_trace(struct hrt_mutator *mutator, const struct request *request) {
    struct hrt_text *log = new_string(mutator, HRT_HEAP, NULL, LOG_LENGTH);
    int used = snprintf(log->bytes, LOG_LENGTH, "request %" PRIuPTR ": GET %s from %s ",
                        cache->requests, request->key->bytes, request->connection->peer->bytes);
    memset(log->bytes + used, '.', (size_t)(LOG_LENGTH - used));
    HRT_SET(mutator, cache, pending_traces,
            must(HRT_MAKE(mutator, types.trace, struct trace, .next = cache->pending_traces,
                          .log = log, .milliseconds = 0.25 * (double)(1 + cache->requests % 7))));
}

static void take_snapshot(const struct settings *settings) {
    struct heap_error error;
    if (settings->snapshot && !hrt_snapshot(settings->snapshot, &error)) {
        die(error.message);
    }
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static _Noreturn void stall(struct hrt_mutator *mutator, const struct settings *settings) {
    take_snapshot(settings);
    hrt_step_aside(mutator);
    say_ready();
    for (;;) {
        pause();
    }
}

/* What a request needs only while it lasts is local, and costs the collector nothing. */
static void handle_request(struct hrt_mutator *mutator, const struct settings *settings,
                           struct connection *connection, size_t user) {
    HRT_REGION(mutator, region);
    char name[32];
    snprintf(name, sizeof name, "user:%010zu", user);
    struct hrt_text *key = new_string(mutator, HRT_LOCAL, name, KEY_LENGTH);
    struct request *request =
        must(HRT_MAKE_IN(mutator, HRT_LOCAL, types.request, struct request,
                         .connection = connection, .key = key, .deadline = 2.5));
    hrt_handle in_progress = hrt_push(mutator, request); /* optional for a local: shows it in use */
    if (settings->idle && cache->requests == settings->entries) {
        stall(mutator, settings);
    }
    struct entry *entry = look_up(key);
    cache->hit_rate = 0.99 * cache->hit_rate + (entry ? 0.01 : 0);
    entry = entry ? entry : insert(mutator, key);
    entry->hits++;
    entry->score = 0.5 * entry->score + 1.5;
    if (cache->requests++ % TRACE_INTERVAL == 0) {
        record_trace(mutator, request);
    }
    hrt_pop(mutator, in_progress);
}

static void serve(struct hrt_mutator *mutator, const struct settings *settings) {
    HRT_REGION(mutator, region);
    struct hrt_text *peer = new_string(mutator, HRT_LOCAL, "192.0.2.7:4711", PEER_LENGTH);
    struct connection *connection =
        must(HRT_MAKE_IN(mutator, HRT_LOCAL, types.connection, struct connection, .peer = peer));
    HRT_SET(mutator, connection, token,
            new_string(mutator, HRT_HEAP, "session-0123456789abcdef01234567", TOKEN_LENGTH));

    /* The first request for each user fills the table. */
    for (size_t user = 0; user < settings->entries; user++) {
        handle_request(mutator, settings, connection, user);
    }
    if (!settings->idle) {
        take_snapshot(settings);
        say_ready();
    }
    for (size_t user = 0;; user = (user + 7919) % settings->entries) {
        handle_request(mutator, settings, connection, user);
        hrt_step_aside(mutator);
        usleep(MICROSECONDS_BETWEEN_REQUESTS);
        hrt_step_back(mutator);
    }
}

static _Noreturn void usage(FILE *out, int status) {
    fputs("usage: leaky-cache [--entries N] [--idle] [--snapshot FILE]\n"
          "  --entries N      the size of the table (default 10000)\n"
          "  --idle           stop inside a request once the table is built\n"
          "  --snapshot FILE  write a snapshot just before printing `ready`\n",
          out);
    exit(status);
}

static size_t parse_entries(const char *text) {
    char *end;
    long long entries = strtoll(text, &end, 10);
    if (*end != '\0' || entries < 1 || entries > MAX_ENTRIES) {
        fprintf(stderr, "leaky-cache: --entries takes a number from 1 to %d\n", MAX_ENTRIES);
        exit(2);
    }
    return (size_t)entries;
}

static struct settings parse_arguments(int argc, char **argv) {
    static const struct option options[] = {
        {"entries", required_argument, NULL, 'n'},
        {"idle", no_argument, NULL, 'i'},
        {"snapshot", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct settings settings = {.entries = 10000};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'n') {
            settings.entries = parse_entries(optarg);
        } else if (option == 'i') {
            settings.idle = true;
        } else if (option == 's') {
            settings.snapshot = optarg;
        } else {
            usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
        }
    }
    if (optind != argc) {
        usage(stderr, 2);
    }
    return settings;
}

int main(int argc, char **argv) {
    struct settings settings = parse_arguments(argc, argv);
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_init(&(struct hrt_options){.attach = true}, &error);
    if (!mutator) {
        die(error.message);
    }
    register_types();
    create_cache(mutator, settings.entries);
    serve(mutator, &settings);
}
