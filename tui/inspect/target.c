/* What other pages begin with: the target, what limits the view of it, and how it crashed. */
#include "inspect.h"

#include "page/format.h"
#include "page/value.h"

#include <heap/native.h>
#include <support/text.h>

#include <inttypes.h>
#include <string.h>

/* The command line without the program's directory, which would push the rest off the screen. */
static const char *program_line(const struct heap_info *info) {
    const char *line = info->command[0] ? info->command : info->executable;
    if (!line) {
        return "unknown program";
    }
    const char *slash = memrchr(line, '/', strcspn(line, " "));
    return slash ? slash + 1 : line;
}

void page_notes(struct page *page, const struct heap *heap) {
    struct heap_info info = heap_info(heap);
    json_t *notes = json_array();
    for (size_t i = 0; i < info.note_count; i++) {
        page_add_line(page, TONE_WARNING, NO_LINK, "%s", info.notes[i]);
        notes = value_append(notes, value_text(info.notes[i]));
    }
    page_add_facts(page, json_pack("{so}", "notes", notes));
}

void page_target(struct page *page, const struct heap *heap) {
    struct heap_info info = heap_info(heap);
    page_add_line(page, TONE_STRONG, NO_LINK, "%s (pid %d)", program_line(&info), info.pid);
    page_add_line(page, TONE_PLAIN, NO_LINK, "%s %s, %u-bit, %s, %s collection%s", info.runtime,
                  info.version, info.word_size * 8, heap_state_name(info.state),
                  format_count(info.collections).text, text_plural(info.collections));
    if (info.source == HEAP_SOURCE_PROCESS && info.signal == 0) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "Copied from the live process.");
    }
    page_notes(page, heap);
}

bool page_crash(struct page *page, struct heap *heap, struct heap_error *error) {
    struct heap_crash crash;
    if (!heap_crash(heap, &crash, error)) {
        return false;
    }
    if (crash.signal == 0) {
        return true;
    }
    struct heap_info info = heap_info(heap);
    const char *phase = info.phase ?: info.state == HEAP_COLLECTING ? "collecting" : "idle";
    page_add_line(page, TONE_BAD, NO_LINK, "Thread %d got %s (%s).", crash.thread,
                  crash.signal_name, strsignal(crash.signal));
    if (crash.has_address) {
        page_add_line(page, TONE_WARNING, link_to_object(crash.object),
                      "Faulting address 0x%" PRIx64 ": %s.", crash.address.raw, crash.explanation);
    } else if (crash.explanation[0] != '\0') {
        page_add_line(page, TONE_WARNING, NO_LINK, "No faulting address: %s.", crash.explanation);
    }
    page_add_line(page, TONE_PLAIN, NO_LINK, "Collector phase: %s.", phase);
    /* clang-format off */
    page_add_facts(page, json_pack("{s{sisssisososo}}", "crash",
        "signal", crash.signal,
        "signal_name", crash.signal_name,
        "thread", crash.thread,
        "address", crash.has_address ? value_address(crash.address) : json_null(),
        "explanation", value_text(crash.explanation),
        "phase", value_text(phase)));
    /* clang-format on */
    return true;
}
