#include <support/text.h>

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void text_append_within(char *text, size_t size, const char *format, ...) {
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

struct real_text text_of_real(double real) {
    struct real_text out;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(out.text, sizeof out.text, "%.*g", digits, real);
        if (strtod(out.text, NULL) == real) {
            break;
        }
    }
    return out;
}
