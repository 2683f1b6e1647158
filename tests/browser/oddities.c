/*
 * A heap with what the example lacks: awkward strings, tagged words, a pin and garbage. It writes a
 * snapshot to its first argument. With a second, a local outlives its region first.
 */
#include <hrt/hrt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct note {
    hrt_header header;
    struct hrt_text *text;
    struct note *escaped;
};

static const struct hrt_type *string_type;
static const struct hrt_type *note_type;
static struct hrt_text *strings[3];
static struct note *keeper;

static void check(bool succeeded) {
    if (!succeeded) {
        abort();
    }
}

static void register_types(void) {
    static const struct hrt_field fields[] = {
        HRT_FIELD(struct note, text, HRT_POINTER),
        HRT_FIELD(struct note, escaped, HRT_POINTER),
    };
    struct heap_error error;
    string_type = hrt_type_register(&(struct hrt_type_spec){"string", .kind = HRT_TEXT}, &error);
    note_type =
        hrt_type_register(&(struct hrt_type_spec){"note", HRT_STRUCT(struct note, fields)}, &error);
    check(string_type && note_type);
}

static void add_string(struct hrt_mutator *mutator, const char *root, const char *text) {
    static size_t count;
    check(hrt_root_add(root, &strings[count]));
    strings[count++] = hrt_text_new(mutator, string_type, text, strlen(text));
}

__attribute__((noinline)) static void leak_a_local(struct hrt_mutator *mutator) {
    HRT_REGION(mutator, region);
    keeper->escaped = HRT_MAKE_IN(mutator, HRT_LOCAL, note_type, struct note, .text = NULL);
}

int main(int argc, char **argv) {
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_init(&(struct hrt_options){0}, &error);
    check(mutator && argc > 1);
    register_types();
    add_string(mutator, "plain", "ordinary");
    add_string(mutator, "漢字", "日本語のテキスト");
    add_string(mutator, "control", "bell\a clear\033[2J title\033]0;owned\a\r\n\xff end");
    check(hrt_root_add("keeper", &keeper));
    keeper = HRT_MAKE(mutator, note_type, struct note, .text = strings[0]);
    check(keeper && hrt_pin(keeper));
    hrt_collect(mutator, HRT_MAJOR);

    HRT_REGION(mutator, region);
    if (argc > 2) {
        leak_a_local(mutator);
    }
    check(hrt_snapshot(argv[1], &error));
    return 0;
}
