#include "value.h"

#include <support/cleanup.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* How many bytes make the character at `bytes`, by jansson's own judgement; 0 if none do. */
static size_t character_length(const char *bytes, size_t size) {
    unsigned char lead = (unsigned char)bytes[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    json_auto_t *character = length <= size ? json_stringn(bytes, length) : NULL;
    return character ? length : 0;
}

json_t *value_bytes(const char *bytes, size_t size) {
    json_t *valid = json_stringn(bytes, size);
    if (valid) {
        return valid;
    }
    AUTO_FREE char *escaped = reallocarray(NULL, size + 1, sizeof "\\xNN");
    if (!escaped) {
        return NULL;
    }
    char *end = escaped;
    for (size_t at = 0; at < size;) {
        size_t length = character_length(bytes + at, size - at);
        if (length > 0) {
            end = mempcpy(end, bytes + at, length);
            at += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)bytes[at++]);
        }
    }
    return json_stringn(escaped, (size_t)(end - escaped));
}

json_t *value_text(const char *text) {
    return text ? value_bytes(text, strlen(text)) : json_null();
}

json_t *value_count(uint64_t count) {
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

json_t *value_word(uint64_t word) {
    char text[sizeof "0x0123456789abcdef"];
    (void)snprintf(text, sizeof text, "0x%" PRIx64, word);
    return json_string_nocheck(text);
}

json_t *value_address(heap_addr address) {
    return value_word(address.raw);
}

json_t *value_real(double real) {
    if (isfinite(real)) {
        return json_real(real);
    }
    return json_string(isnan(real) ? "nan" : real > 0 ? "inf" : "-inf");
}

json_t *value_share(uint64_t part, uint64_t whole) {
    return json_real(whole == 0 ? 0 : (double)part / (double)whole);
}

json_t *value_amount(struct heap_amount amount) {
    return json_pack("{soso}", "objects", value_count(amount.objects), "bytes",
                     value_count(amount.bytes));
}

json_t *value_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

json_t *value_path(const struct heap_path *path) {
    json_t *labels = json_array();
    for (size_t i = 0; i < path->count; i++) {
        labels = value_append(labels, value_text(path->steps[i].label));
    }
    return labels;
}

json_t *value_or_fail(json_t *value, struct heap_error *error) {
    if (!value) {
        heap_fail_memory(error);
    }
    return value;
}

json_t *value_path_to(struct heap *heap, heap_id object, struct heap_error *error) {
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    if (!heap_path_to(heap, object, &path, error)) {
        return NULL;
    }
    return value_or_fail(value_path(&path), error);
}

json_t *value_object(struct heap *heap, heap_id object, struct heap_error *error) {
    struct heap_object description;
    if (!heap_describe(heap, object, &description, error)) {
        return NULL;
    }
    return value_or_fail(json_pack("{sosososo}", "address", value_address(description.address),
                                   "type", value_text(description.type), "bytes",
                                   value_count(heap_object_bytes(heap, object)), "preview",
                                   value_text(description.preview)),
                         error);
}

bool value_extend(json_t *values, json_t *more, struct heap_error *error) {
    return json_object_update_new(values, more) == 0 || heap_fail_memory(error);
}
