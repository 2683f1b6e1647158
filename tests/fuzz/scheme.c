/* Any text is either refused with a column, or a scheme whose name reads back and whose test is
 * right. */
#include "fuzz.h"

#include <decode/minimize.h>
#include <heap/explain.h>

#include <stdlib.h>

static void check_mask_test(struct decode_scheme scheme) {
    struct decode_mask_test test;
    decode_minimize(scheme.pattern, scheme.tag_bits, &test);
    for (uint64_t tag = 0; tag <= decode_tag_mask(scheme); tag++) {
        bool accepted = false;
        for (unsigned index = 0; index < test.count; index++) {
            accepted = accepted || (tag & test.terms[index].mask) == test.terms[index].value;
        }
        assert(accepted == (scheme.pattern >> tag & 1));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    struct decode_scheme scheme;
    struct heap_error error;
    if (text && heap_parse_scheme(text, &scheme, &error)) {
        char name[HEAP_SCHEME_NAME_SIZE];
        struct decode_scheme again;
        if (!heap_parse_scheme(heap_scheme_name(scheme, name), &again, &error) ||
            !decode_scheme_equal(scheme, again)) {
            abort();
        }
        check_mask_test(scheme);
    } else if (text) {
        assert(strstr(error.message, "column"));
    }
    free(text);
    return 0;
}
