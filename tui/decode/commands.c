#include "cli/invocation.h"
#include "page/print.h"
#include "pages.h"
#include "pasted.h"

#include <string.h>

static bool explain(struct page *page, const struct invocation *invocation, const word_list *words,
                    struct heap_error *error) {
    const char *scheme = invocation_value(invocation, "scheme");
    const char *header = invocation_value(invocation, "header");
    unsigned is_narrow = 0;
    unsigned is_big_endian = 0;
    if (!invocation_choice(invocation, "bits", &is_narrow, error) ||
        !invocation_choice(invocation, "endian", &is_big_endian, error)) {
        return false;
    }
    if (words->count == 0 && !scheme) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "no words to decode: give them as operands or on standard input");
    }
    if (header && invocation_value(invocation, "bits") &&
        is_narrow != (strstr(header, "32") != NULL)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "the header format %s has no %s-bit form",
                         header, is_narrow ? "32" : "64");
    }
    page_set_title(page, "decode");
    if (header) {
        return header_page(page, header, words->items, words->count, error);
    }
    struct decode_machine machine = {is_narrow ? 4 : 8, is_big_endian};
    return words_page(page, scheme, (struct words){machine, words->items, words->count}, error);
}

/* Before any waiting for input. */
static bool check_options(const struct invocation *invocation, struct heap_error *error) {
    const char *name = invocation_value(invocation, "scheme");
    if (name && invocation_value(invocation, "header")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "give --scheme or --header, not both");
    }
    struct decode_scheme scheme;
    return !name || heap_parse_scheme(name, &scheme, error);
}

/* `input`, which may be NULL, is read if there are no operands or for the operand "-". */
static bool build_from(FILE *input, struct page *page, const struct invocation *invocation,
                       struct heap_error *error) {
    if (!check_options(invocation, error)) {
        return false;
    }
    AUTO_FREE word_list words = {0};
    if (input && invocation->operands.count == 0) {
        if (isatty(fileno(input))) {
            fputs("Paste words, then press Ctrl-D.\n", stderr);
        }
        if (!pasted_stream(input, &words, error)) {
            return false;
        }
    }
    for (size_t index = 0; index < invocation->operands.count; index++) {
        const char *operand = invocation->operands.items[index];
        if (input && strcmp(operand, "-") == 0 ? !pasted_stream(input, &words, error)
                                               : !pasted_text(operand, &words, error)) {
            return false;
        }
    }
    return explain(page, invocation, &words, error);
}

static bool build_decode(struct page *page, struct heap *heap, const struct invocation *invocation,
                         struct heap_error *error) {
    (void)heap;
    return build_from(NULL, page, invocation, error);
}

static enum status run_decode(const struct invocation *invocation) {
    AUTO_PAGE struct page page = {0};
    struct heap_error error;
    return build_from(stdin, &page, invocation, &error) ? invocation_print(invocation, &page)
                                                        : print_failure(&error);
}

static const struct command_option decode_options[] = {
    {"scheme", 0, "SCHEME", "dyntaggedref<N,PATTERN>, lowtaggedref<N>, tagref64, ocaml or cakeml"},
    {"header", 0, "FORMAT", "prefix32, prefix64, pair32, pair64, ocaml or cakeml"},
    {"bits", 0, "64|32", "the size of a word, where no header format gives it"},
    {"endian", 0, "little|big", "the byte order, for reading a word as text"},
    {0},
};

static const struct command decode_command = {
    .name = "decode",
    .operands = "[WORD...]",
    .summary = "Explain the bits of words and headers, with no target",
    .details = "With no words it reads standard input, such as the output of gdb's x/8gx. With "
               "neither --scheme nor --header it lists every reading that fits, likeliest first. "
               "A header's words are the header, any extension word, then any custom word.",
    .options = decode_options,
    .targets = TARGET_NONE,
    .max_operands = SIZE_MAX,
    .build = build_decode,
    .run = run_decode,
};

const struct command *const decode_commands[] = {&decode_command, NULL};
