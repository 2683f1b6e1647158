/* What follows `:`. */
#include "browser.h"

#include "cli/parse.h"
#include "views/views.h"

#include <string.h>

static bool compare_with_file(struct browser *browser, const char *path, struct heap_error *error) {
    struct heap *earlier = browser_open_heap(browser, (struct target){.path = path}, error);
    if (!earlier) {
        return false;
    }
    heap_close(browser->session.previous);
    browser->session.previous = earlier;
    return browser_open(browser, &(struct place){.type = &view_diff}, error);
}

static bool save_capture(struct browser *browser, const char *path, struct heap_error *error) {
    if (!path[0]) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "save needs the name of a file");
    }
    if (!heap_save(browser->session.heap, path, error)) {
        return false;
    }
    browser_say(browser, INK_GOOD, "Saved %s", path);
    return true;
}

/* An address inside an object selects the word that it lies in. */
static bool go_to_object(struct browser *browser, heap_id object, const char *line,
                         struct heap_error *error) {
    struct heap *heap = browser->session.heap;
    struct place place = {.type = &view_object, .link = link_to_object(object)};
    struct heap_object described;
    struct heap_error not_a_word;
    uint64_t address;
    if (!heap_describe(heap, object, &described, error)) {
        return false;
    }
    if (parse_word(line, &address, &not_a_word) && described.field_count > 0) {
        struct heap_field first;
        heap_field(heap, object, 0, &first);
        if (address > first.address.raw) {
            place.link.kind = LINK_FIELD;
            place.link.index = (address - first.address.raw) / heap_info(heap).word_size;
        }
    }
    return browser_open(browser, &place, error);
}

static void copy_trimmed(const char *text, char out[QUERY_SIZE]) {
    struct text_slice trimmed = parse_trim(text);
    snprintf(out, QUERY_SIZE, "%.*s", (int)trimmed.length, trimmed.start);
}

bool browser_go(struct browser *browser, const char *line, struct heap_error *error) {
    line += strspn(line, " ");
    struct short_text name = command_line_name(line);
    char operand[QUERY_SIZE];
    copy_trimmed(line + strlen(name.text), operand);
    heap_id object;
    if (!line[0]) {
        return true;
    }
    if (parse_object(browser->session.heap, line, &object, error)) {
        return go_to_object(browser, object, line, error);
    }
    uint64_t address;
    uint8_t byte;
    struct heap_error not_a_word;
    if (parse_word(line, &address, &not_a_word) &&
        heap_read(browser->session.heap, heap_addr_of(address), &byte, 1)) {
        struct place place = place_in_memory(heap_addr_of(address));
        browser_complain(browser, error);
        return browser_open(browser, &place, error);
    }
    if (strcasecmp(name.text, "diff") == 0) {
        return operand[0] ? compare_with_file(browser, operand, error)
                          : browser_act(browser, ACTION_COMPARE, error);
    }
    if (strcasecmp(name.text, "save") == 0) {
        return save_capture(browser, operand, error);
    }
    if (strcasecmp(name.text, "show") == 0) {
        return parse_object(browser->session.heap, operand, &object, error) &&
               go_to_object(browser, object, operand, error);
    }
    enum action action = name.text[1] ? action_named(name.text) : action_for_key(name.text[0]);
    if (action != ACTION_NONE && !operand[0]) {
        return browser_act(browser, action, error);
    }
    if (command_named(name.text)) {
        struct place place = {.type = &view_command};
        snprintf(place.text, sizeof place.text, "%s", line);
        return browser_open(browser, &place, error);
    }
    /* It is no command, so the error says why it is no object either. */
    return false;
}
