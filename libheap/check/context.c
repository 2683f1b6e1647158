/* Puts addresses into words, and findings into their context: holder, path and fingerprint. */
#include "findings.h"

#include <dump/symbols.h>
#include <support/text.h>

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

static const char *describe_outside(struct checker *checker, heap_addr address) {
    const struct dump *dump = checker->heap->dump;
    struct dump_symbol symbol;
    if (dump_module_at(dump, address) && dump_symbol_at(dump, address, &symbol)) {
        return check_text(checker, "the %s %s",
                          symbol.kind == DUMP_SYMBOL_FUNCTION ? "code of" : "C global",
                          symbol.name);
    }
    const struct dump_segment *segment = dump_segment_at(dump, address);
    if (!segment) {
        return "no memory that the dump knows of";
    }
    return segment->path ? check_text(checker, "the mapping of %s", segment->path)
                         : "memory outside the heap, such as malloc's or a stack";
}

const char *check_describe_address(struct checker *checker, heap_addr address) {
    struct heap *heap = checker->heap;
    heap_id object = heap_object_at(heap, address);
    if (object == HEAP_NO_OBJECT) {
        const struct area *area = index_area_at(&heap->index, address);
        return !area ? describe_outside(checker, address)
                     : check_text(checker, "free memory in the %s at %#" PRIx64, area->kind,
                                  area->range.start.raw);
    }
    heap_addr start = heap_object_address(heap, object);
    const char *name =
        check_text(checker, "%s %#" PRIx64, check_type_of(checker, object), start.raw);
    if (address.raw < start.raw) {
        return check_text(checker, "the header of %s", name);
    }
    return address.raw == start.raw
               ? name
               : check_text(checker, "%" PRIu64 " byte%s into %s", address.raw - start.raw,
                            text_plural(address.raw - start.raw), name);
}

const char *check_describe_text(struct checker *checker, uint64_t word) {
    struct decode_machine machine = dump_info(checker->heap->dump)->machine;
    char text[sizeof word + 1] = "";
    for (unsigned i = 0; i < machine.word_size; i++) {
        unsigned byte = word >> 8 * (machine.big_endian ? machine.word_size - 1 - i : i) & 0xff;
        if (byte < ' ' || byte > '~') {
            return NULL;
        }
        text[i] = (char)byte;
    }
    return check_text(checker, "reads as the text \"%s\"", text);
}

static const char *field_label(struct checker *checker, struct place place) {
    struct heap_field field;
    heap_field(checker->heap, place.object, place.field, &field);
    return check_keep(checker, field.name[0] ? check_text(checker, ".%s", field.name)
                                             : check_text(checker, "[%" PRIu64 "]", place.field));
}

/* The path to the holder at `place` and, if `onward`, one step more through its field. */
static bool find_path(struct checker *checker, struct place place, bool onward,
                      struct heap_path *out, struct heap_error *error) {
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    struct heap_path_step last = {.object = HEAP_NO_OBJECT, .length = 1};
    if (place.root != HEAP_NO_INDEX) {
        struct heap_root root;
        if (!heap_root(checker->heap, place.root, &root, error)) {
            return false;
        }
        last.label = root.name;
        last.field = place.root;
    } else if (place.object != HEAP_NO_OBJECT) {
        if (!heap_path_to(checker->heap, place.object, &path, error)) {
            return false;
        }
        last.label = onward ? field_label(checker, place) : NULL;
        last.field = place.field;
    }
    out->steps = calloc(path.count + 1, sizeof *out->steps);
    if (!out->steps) {
        return heap_fail_memory(error);
    }
    for (out->count = 0; out->count < path.count; out->count++) {
        out->steps[out->count] = path.steps[out->count];
    }
    if (last.label) {
        out->steps[out->count++] = last;
    }
    return true;
}

/* Mixes in `text` without its numbers: addresses, indexes, lines and thread ids all drift. */
static uint64_t mix_words(uint64_t hash, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "0123456789");
        bool is_in_name =
            length > 0 && (isalpha((unsigned char)text[length - 1]) || text[length - 1] == '_');
        size_t number = strspn(text + length, "0123456789abcdefx");
        hash = XXH64(text, is_in_name ? length + number : length, hash);
        text += length + number;
    }
    return hash;
}

static void complete_fingerprint(struct draft *draft) {
    struct heap_finding *finding = &draft->finding;
    const struct heap_path *path = &finding->path;
    if (path->count > 0) {
        finding->fingerprint = mix_words(finding->fingerprint, path->steps[0].label);
    }
    if (draft->has_referrer && path->count > 1) {
        finding->fingerprint = mix_words(finding->fingerprint, path->steps[path->count - 1].label);
    }
    if (path->count == 0 && !finding->type) {
        finding->fingerprint = mix_words(finding->fingerprint, finding->message);
    }
}

static const char *name_subject(struct checker *checker, const struct heap_finding *finding) {
    if (finding->root != HEAP_NO_INDEX) {
        return check_text(checker, "root %s", finding->path.steps[0].label);
    }
    if (finding->object == HEAP_NO_OBJECT) {
        return NULL;
    }
    const char *holder = check_text(checker, "%s %#" PRIx64, finding->type, finding->address.raw);
    if (finding->field_name) {
        return check_text(checker, "%s, field %s", holder, finding->field_name);
    }
    return finding->field == HEAP_NO_INDEX
               ? holder
               : check_text(checker, "%s, field %" PRIu64, holder, finding->field);
}

bool check_complete(struct checker *checker, struct draft *draft, struct heap_error *error) {
    struct heap_finding *finding = &draft->finding;
    struct place place = {.object = finding->object, .root = finding->root};
    if (!find_path(checker, draft->has_referrer ? draft->referrer : place, draft->has_referrer,
                   &finding->path, error)) {
        return false;
    }
    complete_fingerprint(draft);
    const char *subject = name_subject(checker, finding);
    if (subject) {
        finding->message =
            check_keep(checker, check_text(checker, "%s: %s", subject, finding->message));
    }
    return true;
}
