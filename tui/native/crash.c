#include "page/value.h"
#include "pages.h"

#include <heap/native.h>

#include <inttypes.h>
#include <string.h>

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
