/* What follows `:`. */
#include "browser.h"

#include "cli/parse.h"
#include "views/views.h"

#include <string.h>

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

/* Memory with no object in it is shown as words. `error` says why there is none. */
static bool go_to_memory(struct browser *browser, const char *line, struct heap_error *error) {
    uint64_t address;
    uint8_t byte;
    struct heap_error not_a_word;
    if (!parse_word(line, &address, &not_a_word) ||
        !heap_read(browser->session.heap, heap_addr_of(address), &byte, 1)) {
        return false;
    }
    struct place place = place_in_memory(heap_addr_of(address));
    browser_complain(browser, error);
    return browser_open(browser, &place, error);
}

bool browser_go(struct browser *browser, const char *line, struct heap_error *error) {
    line += strspn(line, " ");
    char name[QUERY_SIZE] = "";
    size_t length = strcspn(line, " ");
    const char *operand = line + length + strspn(line + length, " ");
    memcpy(name, line, length);
    heap_id object;
    if (!line[0]) {
        return true;
    }
    if (parse_object(browser->session.heap, line, &object, error)) {
        return go_to_object(browser, object, line, error);
    }
    if (strcasecmp(name, "show") == 0) {
        return browser_go(browser, operand, error);
    }
    if (strcasecmp(name, "diff") == 0) {
        return browser_compare_with(browser, operand, error);
    }
    if (strcasecmp(name, "save") == 0) {
        return browser_save_capture(browser, operand, error);
    }
    enum action action = length == 1 ? action_for_key(name[0]) : action_named(name);
    if (action != ACTION_NONE && !operand[0]) {
        return browser_act(browser, action, error);
    }
    if (command_named(name)) {
        struct place place = {.type = &view_command};
        snprintf(place.text, sizeof place.text, "%s", line);
        return browser_open(browser, &place, error);
    }
    return go_to_memory(browser, line, error);
}
