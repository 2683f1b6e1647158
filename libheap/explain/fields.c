#include "fields.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void explain_field(struct heap_explanation *out, const char *name, unsigned high, unsigned low,
                   const char *format, ...) {
    assert(out->field_count < HEAP_MAX_BIT_FIELDS);
    struct heap_bit_field *field = &out->fields[out->field_count++];
    field->name = name;
    field->high = high;
    field->low = low;
    field->value = out->word << (63 - high) >> (63 - high + low);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(field->meaning, sizeof field->meaning, format, arguments);
    va_end(arguments);
}

void explain_summary(struct heap_explanation *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out->summary, sizeof out->summary, format, arguments);
    va_end(arguments);
}

bool explain_narrow(struct decode_machine machine, uint64_t *word, struct heap_error *error) {
    if (machine.word_size == 8 || *word <= UINT32_MAX) {
        return true;
    }
    if (decode_signed(machine, *word) != (int64_t)*word) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "0x%" PRIx64 " does not fit in 32 bits; gdb shows such words with x/wx",
                         *word);
    }
    *word &= UINT32_MAX;
    return true;
}
