/* What can be done with values: records, operators and the builtin functions. */
#include "machine.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_SHOWN_DEPTH = 8
};

value allocated(void *object) {
    if (!object) {
        raise_error(NULL);
    }
    return (value)object;
}

value new_float(enum hrt_mode mode, double number) {
    return allocated(HRT_MAKE_IN(machine.mutator, mode, machine.float_type, struct boxed_float,
                                 .number = number));
}

static bool is_number(value word) {
    return is_int(word) || has_type(word, machine.float_type);
}

static double to_double(value word) {
    if (!is_number(word)) {
        raise_error("expected a number");
    }
    return is_int(word) ? (double)to_int(word) : ((const struct boxed_float *)word)->number;
}

static const struct hrt_text *to_text(value word) {
    if (!has_type(word, machine.string_type)) {
        raise_error("expected a string");
    }
    return (const struct hrt_text *)word;
}

static value copy_to_heap(value word) {
    return is_object(word) ? allocated(hrt_copy_to_heap(machine.mutator, (void *)word)) : word;
}

static void store(value record, const struct decode_field_record *field, value word) {
    char *slot = (char *)record + field->offset;
    if (field->slot == HRT_TAGGED) {
        hrt_store(machine.mutator, (void *)record, slot, word);
    } else if (field->slot == HRT_FLOAT) {
        memcpy(slot, &(double){to_double(word)}, sizeof(double));
    } else if (is_int(word)) {
        *(intptr_t *)slot = to_int(word);
    } else {
        raise_error("expected an integer");
    }
}

value new_record(enum hrt_mode mode, const struct hrt_type *type) {
    value record = allocated(hrt_alloc_in(machine.mutator, mode, type));
    for (size_t i = 0; i < type->field_count; i++) {
        store(record, &type->fields[i], peek((int)(type->field_count - 1 - i)));
    }
    return record;
}

/* Records are registered last. */
static bool is_record(value word) {
    return is_object(word) && hrt_type_of((void *)word)->id > machine.string_type->id;
}

static const struct decode_field_record *find_field(value record, const char *name) {
    const struct hrt_type *type = is_record(record) ? hrt_type_of((void *)record) : NULL;
    for (size_t i = 0; type && i < type->field_count; i++) {
        if (strcmp((const char *)type->fields[i].name.word, name) == 0) {
            return &type->fields[i];
        }
    }
    raise_error("expected a record with this field");
}

static double load_float(value record, const struct decode_field_record *field) {
    double number;
    memcpy(&number, (const char *)record + field->offset, sizeof number);
    return number;
}

static value load_word(value record, const struct decode_field_record *field) {
    value word = *(const hrt_word *)(record + field->offset);
    return field->slot == HRT_RAW ? of_int((intptr_t)word) : word;
}

value get_field(enum hrt_mode mode, value record, const char *name) {
    const struct decode_field_record *field = find_field(record, name);
    return field->slot == HRT_FLOAT ? new_float(mode, load_float(record, field))
                                    : load_word(record, field);
}

void set_field(value record, const char *name, value word) {
    store(record, find_field(record, name), word);
}

static value concatenate(enum hrt_mode mode) {
    size_t left = to_text(peek(1))->length;
    size_t right = to_text(peek(0))->length;
    struct hrt_text *text =
        hrt_text_new_in(machine.mutator, mode, machine.string_type, NULL, left + right);
    allocated(text);
    memcpy(text->bytes, to_text(peek(1))->bytes, left); /* read again: they may have moved */
    memcpy(text->bytes + left, to_text(peek(0))->bytes, right);
    return (value)text;
}

/* Numbers go by value, boxed or not. The runtime compares anything else, field by field. */
static int order_of(value left, value right) {
    if (is_int(left) && is_int(right)) {
        return (to_int(left) > to_int(right)) - (to_int(left) < to_int(right));
    }
    if (is_number(left) && is_number(right) && is_int(left) != is_int(right)) {
        double difference = to_double(left) - to_double(right);
        return isnan(difference) ? (is_int(left) ? 1 : -1) : (difference > 0) - (difference < 0);
    }
    int order;
    struct heap_error error;
    hrt_scheme scheme = machine.closures.scheme;
    if (!hrt_compare((struct hrt_value){left, scheme}, (struct hrt_value){right, scheme}, &order,
                     &error)) {
        raise_error(NULL);
    }
    return order;
}

static bool holds(enum operation operation, int order) {
    if (order == 0) {
        return operation == EQUAL || operation == AT_MOST || operation == AT_LEAST;
    }
    return operation == NOT_EQUAL || (order < 0 ? operation == LESS || operation == AT_MOST
                                                : operation == GREATER || operation == AT_LEAST);
}

static intptr_t operate_on_ints(enum operation operation, intptr_t left, intptr_t right) {
    if (operation == MULTIPLY) {
        return (intptr_t)((uintptr_t)left * (uintptr_t)right); /* unsigned, so that it may wrap */
    }
    if (operation == ADD || operation == SUBTRACT) {
        return operation == ADD ? left + right : left - right;
    }
    if (right == 0) {
        raise_error("division by zero");
    }
    return operation == DIVIDE ? left / right : left % right;
}

value operate(enum hrt_mode mode, enum operation operation) {
    value left = peek(1);
    value right = peek(0);
    if (operation == CONCATENATE) {
        return concatenate(mode);
    }
    if (operation >= EQUAL) {
        return of_int(holds(operation, order_of(left, right)));
    }
    if (is_int(left) && is_int(right)) {
        return of_int(operate_on_ints(operation, to_int(left), to_int(right)));
    }
    if (operation == REMAINDER) {
        raise_error("expected an integer");
    }
    double a = to_double(left);
    double b = to_double(right);
    double results[] = {[ADD] = a + b, [SUBTRACT] = a - b, [MULTIPLY] = a * b, [DIVIDE] = a / b};
    return new_float(mode, results[operation]);
}

void write_value(FILE *out, value word, int depth) {
    if (is_int(word)) {
        fprintf(out, "%" PRIdPTR, to_int(word));
    } else if (has_type(word, machine.float_type)) {
        fprintf(out, "%.15g", to_double(word));
    } else if (has_type(word, machine.string_type)) {
        fprintf(out, depth == 0 ? "%s" : "\"%s\"", to_text(word)->bytes);
    } else if (depth == MAX_SHOWN_DEPTH) {
        fputs("...", out);
    } else if (word == 0 || has_type(word, machine.cons_type)) {
        fputc('[', out);
        for (const struct cons *cell = (struct cons *)word; cell;
             cell = (struct cons *)cell->tail) {
            write_value(out, cell->head, depth + 1);
            fputs(cell->tail ? ", " : "", out);
        }
        fputc(']', out);
    } else if (is_record(word)) {
        const struct hrt_type *type = hrt_type_of((void *)word);
        fprintf(out, "%s(", type->name);
        for (size_t i = 0; i < type->field_count; i++) {
            if (type->fields[i].slot == HRT_FLOAT) {
                fprintf(out, "%.15g", load_float(word, &type->fields[i]));
            } else {
                write_value(out, load_word(word, &type->fields[i]), depth + 1);
            }
            fputs(i + 1 < type->field_count ? ", " : ")", out);
        }
    } else {
        fputs("<function>", out);
    }
}

static value builtin_print(struct hrt_call *call) {
    write_value(stdout, hrt_argument(call, 0), 0);
    putchar('\n');
    return 0;
}

static value builtin_show(struct hrt_call *call) {
    char *bytes = NULL;
    size_t length;
    FILE *out = open_memstream(&bytes, &length);
    allocated(out);
    write_value(out, hrt_argument(call, 0), 0);
    void *text =
        fclose(out) == 0 ? hrt_text_new(machine.mutator, machine.string_type, bytes, length) : NULL;
    free(bytes);
    return allocated(text);
}

static value builtin_raise(struct hrt_call *call) {
    raise_value(copy_to_heap(hrt_argument(call, 0))); /* the handler may be outside its region */
}

static value builtin_copy(struct hrt_call *call) {
    return copy_to_heap(hrt_argument(call, 0));
}

static value builtin_length(struct hrt_call *call) {
    return of_int((intptr_t)to_text(hrt_argument(call, 0))->length);
}

static value builtin_local_bytes(struct hrt_call *call) {
    return of_int((intptr_t)hrt_get_region_statistics(call->mutator).bytes_in_use);
}

/* Prints its argument, and holds still for an inspector until a line is entered. */
static value builtin_pause(struct hrt_call *call) {
    builtin_print(call);
    hrt_step_aside(call->mutator);
    fflush(stdout);
    for (int key = 0; key != '\n' && key != EOF;) {
        key = getchar();
    }
    hrt_step_back(call->mutator);
    return 0;
}

const char *const builtin_names[] = {"print",  "show",        "raise", "copy",
                                     "length", "local_bytes", "pause", NULL};
hrt_code *const builtin_code[] = {builtin_print,  builtin_show,        builtin_raise, builtin_copy,
                                  builtin_length, builtin_local_bytes, builtin_pause};
