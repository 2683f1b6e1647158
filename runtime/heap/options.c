#include <hrt/options.h>

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each reads `text` into `field`, and says whether it was well formed. */
typedef bool value_parser(const char *text, void *field);

struct value_kind {
    value_parser *parse;
    const char *expected;
};

struct option {
    const char *name;
    size_t offset;
    const struct value_kind *kind;
};

static int find_word(const char *text, const char *const *words, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (strcasecmp(text, words[index]) == 0) {
            return (int)index;
        }
    }
    return -1;
}

static bool parse_flag(const char *text, void *field) {
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    int index = *text == '\0' ? 1 : find_word(text, words, COUNT(words));
    *(bool *)field = index % 2 == 1;
    return index >= 0;
}

static bool parse_leading_number(const char *text, uint64_t *number, char **rest) {
    errno = 0;
    *number = strtoull(text, rest, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && errno == 0;
}

static bool parse_number(const char *text, void *field) {
    char *rest;
    return parse_leading_number(text, field, &rest) && *rest == '\0';
}

static bool parse_size(const char *text, void *field) {
    static const char *const units[] = {"",    "B", "bytes", "K",   "KB", "KiB", "M",  "MB",
                                        "MiB", "G", "GB",    "GiB", "T",  "TB",  "TiB"};
    uint64_t number;
    char *rest;
    if (!parse_leading_number(text, &number, &rest)) {
        return false;
    }
    int unit = find_word(rest + strspn(rest, " "), units, COUNT(units));
    return unit >= 0 &&
           !__builtin_mul_overflow(number, UINT64_C(1) << (unit / 3 * 10), (size_t *)field);
}

static bool parse_evacuation(const char *text, void *field) {
    static const char *const words[] = {"fragmented", "never", "always"};
    int index = find_word(text, words, COUNT(words));
    *(enum hrt_evacuation *)field = index >= 0 ? (enum hrt_evacuation)index : 0;
    return index >= 0;
}

static bool parse_signal(const char *text, void *field) {
    static const char *const names[] = {"USR1", "USR2", "HUP", "QUIT", "INT", "TERM"};
    static const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGQUIT, SIGINT, SIGTERM};
    int index = find_word(strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text, names, COUNT(names));
    uint64_t number = index >= 0 ? (uint64_t)numbers[index] : 0;
    bool parsed = index >= 0 || (parse_number(text, &number) && number < NSIG);
    *(int *)field = (int)number;
    return parsed;
}

static bool parse_path(const char *text, void *field) {
    return *text != '\0' &&
           snprintf(field, HRT_MAX_SNAPSHOT_PATH, "%s", text) < HRT_MAX_SNAPSHOT_PATH;
}

static const struct value_kind flag = {parse_flag, "no value, or on or off"};
static const struct value_kind number = {parse_number, "a whole number"};
static const struct value_kind size = {parse_size, "a whole size such as 64M"};
static const struct value_kind evacuation = {parse_evacuation, "fragmented, never or always"};
static const struct value_kind signal_name = {parse_signal, "a signal such as USR1, or its number"};
static const struct value_kind path = {parse_path, "a path of under 1024 bytes"};

/* clang-format off */
#define OPTION(name, kind) {#name, offsetof(struct hrt_options, name), &(kind)}
/* clang-format on */

static const struct option known[] = {
    OPTION(heap_size, size),
    OPTION(max_heap, size),
    OPTION(nursery, size),
    OPTION(alignment, size),
    OPTION(shadow_stack, size),
    OPTION(local_limit, size),
    OPTION(evacuate, evacuation),
    OPTION(no_generations, flag),
    OPTION(no_huge_pages, flag),
    OPTION(attach, flag),
    OPTION(trap, flag),
    OPTION(trap_shutdown, flag),
    OPTION(sites, flag),
    OPTION(poison, flag),
    OPTION(check_regions, flag),
    OPTION(stress, number),
    OPTION(seed, number),
    OPTION(snapshot_signal, signal_name),
    OPTION(snapshot_every, number),
    OPTION(snapshot_at_exit, flag),
    OPTION(snapshot_on_oom, flag),
    OPTION(snapshot_on_crash, flag),
    OPTION(snapshot_path, path),
};

/* Takes off the space, quotes and byte order mark that come with pasted text. */
static char *trim(char *text) {
    static const char unwanted[] = " \t\r\n\"'";
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0) {
        text += strlen(byte_order_mark);
    }
    text += strspn(text, unwanted);
    for (size_t length = strlen(text); length > 0 && strchr(unwanted, text[length - 1]);) {
        text[--length] = '\0';
    }
    return text;
}

static bool refuse_unknown(const char *name, struct heap_error *error) {
    char list[sizeof error->message] = "";
    size_t length = 0;
    for (size_t index = 0; index < COUNT(known); index++) {
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", index ? ", " : "",
                                   known[index].name);
    }
    return heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "unknown option '%.64s'; the options, which commas separate, are %s", name,
                     list);
}

static bool apply(struct hrt_options *options, char *setting, struct heap_error *error) {
    char *name = trim(strsep(&setting, "="));
    const char *value = setting ? trim(setting) : "";
    if (*name == '\0' && !setting) {
        return true;
    }
    for (char *dash = name; (dash = strchr(dash, '-'));) {
        *dash = '_';
    }
    for (size_t index = 0; index < COUNT(known); index++) {
        const struct option *option = &known[index];
        if (strcasecmp(name, option->name) != 0) {
            continue;
        }
        /* A size given later overrides one of either kind. */
        if (option->offset == offsetof(struct hrt_options, heap_size) ||
            option->offset == offsetof(struct hrt_options, max_heap)) {
            options->heap_size = 0;
            options->max_heap = 0;
        }
        return option->kind->parse(value, (char *)options + option->offset) ||
               heap_fail(error, HEAP_ERROR_ARGUMENT, "%s takes %s, not '%.64s'", option->name,
                         option->kind->expected, value);
    }
    return refuse_unknown(name, error);
}

bool hrt_options_parse(struct hrt_options *options, const char *text, struct heap_error *error) {
    char *copy = strdup(text);
    if (!copy) {
        return heap_fail_memory(error);
    }
    struct hrt_options changed = *options;
    bool parsed = true;
    for (char *rest = copy; parsed && rest;) {
        parsed = apply(&changed, strsep(&rest, ",\n"), error);
    }
    free(copy);
    if (parsed) {
        *options = changed;
    }
    return parsed;
}
