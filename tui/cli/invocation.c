/* What commands do with an invocation: read its options, open its target, print its page. */
#include "invocation.h"

#include "page/print.h"
#include "page/progress.h"
#include "parse.h"

#include <string.h>
#include <strings.h>

const char *invocation_value(const struct invocation *invocation, const char *name) {
    for (size_t i = invocation->options.count; i > 0; i--) {
        if (strcmp(invocation->options.items[i - 1].name, name) == 0) {
            return invocation->options.items[i - 1].value;
        }
    }
    return NULL;
}

static bool blame_option(const char *name, struct heap_error *error) {
    return heap_fail(error, HEAP_ERROR_ARGUMENT, "--%s: %s", name, error->message);
}

bool invocation_count(const struct invocation *invocation, const char *name, uint64_t *out,
                      struct heap_error *error) {
    const char *value = invocation_value(invocation, name);
    return !value || parse_count(value, out, error) || blame_option(name, error);
}

bool invocation_size(const struct invocation *invocation, const char *name, uint64_t *out,
                     struct heap_error *error) {
    const char *value = invocation_value(invocation, name);
    return !value || parse_size(value, out, error) || blame_option(name, error);
}

bool invocation_choice(const struct invocation *invocation, const char *name, unsigned *out,
                       struct heap_error *error) {
    const char *value = invocation_value(invocation, name);
    if (!value) {
        return true;
    }
    const struct command_option *option;
    size_t index = 0;
    do {
        option = command_option_at(invocation->command, index++);
    } while (strcmp(option->name, name) != 0);

    struct text_slice word = parse_trim(value);
    const char *choice = option->value;
    for (unsigned place = 0; *choice != '\0'; place++) {
        size_t length = strcspn(choice, "|");
        if (length == word.length && strncasecmp(choice, word.start, length) == 0) {
            *out = place;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return heap_fail(error, HEAP_ERROR_ARGUMENT, "--%s takes %s, not \"%s\"", name, option->value,
                     value);
}

struct heap_options invocation_heap_options(const struct invocation *invocation) {
    return (struct heap_options){
        .executable = invocation_value(invocation, "exe"),
        .sysroot = invocation_value(invocation, "sysroot"),
        .progress = progress_for_terminal(),
    };
}

/* If our copy exhausts memory that we share with the target, the kernel should end us, not it. */
static void volunteer_for_the_oom_killer(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

struct heap *target_open(struct target target, const struct heap_options *options,
                         struct heap_error *error) {
    if (!target.path) {
        volunteer_for_the_oom_killer();
    }
    return target.path ? heap_open_file(target.path, options, error)
                       : heap_open_process(target.pid, options, error);
}

const char *target_name(struct target target, char buffer[static 32]) {
    (void)snprintf(buffer, 32, "pid %d", target.pid);
    return target.path ? target.path : buffer;
}

enum status invocation_print(const struct invocation *invocation, const struct page *page) {
    struct heap_error error;
    progress_pause();
    bool printed = invocation_value(invocation, "json") ? print_json(page, stdout, &error)
                                                        : print_text(page, stdout, &error);
    progress_resume();
    return printed ? page->status : print_failure(&error);
}

enum status invocation_report(const struct invocation *invocation, const struct command *command) {
    struct heap_error error;
    struct heap *heap = NULL;
    if (command->targets != TARGET_NONE) {
        struct heap_options options = invocation_heap_options(invocation);
        heap = target_open(invocation->targets.items[0], &options, &error);
        if (!heap) {
            return print_failure(&error);
        }
    }
    struct page page = {0};
    enum status status = command->build(&page, heap, invocation, &error)
                             ? invocation_print(invocation, &page)
                             : print_failure(&error);
    page_deinit(&page);
    heap_close(heap);
    return status;
}
