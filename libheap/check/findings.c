/* Collects what the rules report, keeping one fault from filling the list. */
#include "findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

enum {
    MAX_LIKE_FINDINGS = 5,
    MAX_FINDINGS_PER_RULE = 100,
    MAX_RECORD_FIELDS = 16, /* in a longer object, a field with no name is taken for an element */
    MESSAGE_SIZE = 1536,
    MAX_SCRATCH_TEXTS = 1024,
};

struct place check_place_address(heap_addr address) {
    return (struct place){
        .address = address,
        .object = HEAP_NO_OBJECT,
        .field = HEAP_NO_INDEX,
        .root = HEAP_NO_INDEX,
    };
}

struct place check_place_word(heap_addr slot, uint64_t word) {
    struct place place = check_place_address(slot);
    place.has_word = true;
    place.slot = slot;
    place.word = word;
    return place;
}

struct place check_place_object(struct heap *heap, heap_id object) {
    struct place place = check_place_address(heap_object_address(heap, object));
    place.object = object;
    return place;
}

struct place check_place_field(struct heap *heap, heap_id object, uint64_t field) {
    struct heap_field value;
    heap_field(heap, object, field, &value);
    struct place place = check_place_word(value.address, value.raw);
    place.address = heap_object_address(heap, object);
    place.object = object;
    place.field = field;
    return place;
}

struct place check_place_root(const struct heap *heap, size_t root) {
    struct place place =
        check_place_word(heap->roots.items[root].slot, heap->roots.items[root].raw);
    place.root = root;
    return place;
}

static const char *intern(struct checker *checker, struct string_pool *pool, const char *text) {
    const char *kept = string_pool_intern(pool, text);
    checker->lacks_memory |= !kept;
    return kept ? kept : "";
}

const char *check_keep(struct checker *checker, const char *text) {
    return intern(checker, &checker->heap->names, text);
}

const char *check_text(struct checker *checker, const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return intern(checker, &checker->scratch, text);
}

const char *check_type_of(struct checker *checker, heap_id object) {
    struct heap *heap = checker->heap;
    struct object_ref ref = index_ref(&heap->index, object);
    const char *type;
    if (!heap->backend->name_types(heap, &ref, 1, &type)) {
        checker->lacks_memory = true;
        return "";
    }
    return type;
}

void check_skip(struct checker *checker, enum rule rule, bool matters, const char *format, ...) {
    for (size_t i = 0; i < checker->skipped.count; i++) {
        const struct heap_skipped_rule *known = &checker->skipped.items[i];
        if (known->rule == &check_rules[rule] && (known->matters || !matters)) {
            return;
        }
    }
    char reason[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    struct heap_skipped_rule skipped = {&check_rules[rule], check_keep(checker, reason), matters};
    checker->lacks_memory |= !vector_push(&checker->skipped, skipped);
}

bool check_applies(struct checker *checker, enum rule rule) {
    enum heap_state state = checker->heap->info.state;
    if (checker->omitted >> rule & 1) {
        return false;
    }
    if (check_rules[rule].states >> state & 1) {
        return true;
    }
    check_skip(checker, rule, check_rules[rule].severity == HEAP_SEVERITY_ERROR,
               "it does not hold while a heap is %s", heap_state_name(state));
    return false;
}

bool check_knows_garbage(struct checker *checker) {
    checker->needs_trace = true;
    return !checker->is_screening;
}

void check_doubt(struct checker *checker, const char *reason) {
    checker->doubt = check_keep(checker, reason);
}

/* The field as it stays from object to object and from run to run: "" for an element. */
static const char *stable_field(struct checker *checker, const struct heap_finding *finding) {
    if (finding->field_name) {
        return check_text(checker, "%.*s", (int)strcspn(finding->field_name, "["),
                          finding->field_name);
    }
    if (finding->field == HEAP_NO_INDEX) {
        return "";
    }
    struct heap *heap = checker->heap;
    struct heap_object object = {0};
    heap->backend->describe(heap, index_ref(&heap->index, finding->object), &object);
    return object.field_count <= MAX_RECORD_FIELDS ? check_text(checker, "%" PRIu64, finding->field)
                                                   : "";
}

static struct heap_finding finding_at(struct checker *checker, enum rule rule, struct place place) {
    struct heap_finding finding = {
        .rule = &check_rules[rule],
        .severity = check_rules[rule].severity,
        .address = place.address,
        .object = place.object,
        .field = place.field,
        .root = place.root,
        .has_word = place.has_word,
        .slot = place.slot,
        .word = place.word,
        .previous = place.previous,
        .folded = place.folded,
    };
    if (place.object != HEAP_NO_OBJECT) {
        finding.type = check_type_of(checker, place.object);
    }
    if (place.field != HEAP_NO_INDEX) {
        struct heap_field field;
        heap_field(checker->heap, place.object, place.field, &field);
        finding.field_name = field.name[0] ? check_text(checker, "%s", field.name) : NULL;
    }
    const char *kind =
        check_text(checker, "%s\n%s\n%s", finding.rule->name, finding.type ? finding.type : "",
                   stable_field(checker, &finding));
    finding.fingerprint = XXH64(kind, strlen(kind), 0);
    if (place.trait) {
        finding.fingerprint = XXH64(place.trait, strlen(place.trait), finding.fingerprint);
    }
    return finding;
}

static size_t fold_into(struct checker *checker, size_t draft, struct place place) {
    checker->drafts.items[draft].finding.folded += 1 + place.folded;
    return draft;
}

static size_t add_to_group(struct checker *checker, enum rule rule, struct place place,
                           const char *cause, const char *message) {
    struct draft draft = {finding_at(checker, rule, place), .sequence = checker->drafts.count};
    uint64_t *group = map_insert(&checker->groups, draft.finding.fingerprint);
    if (!group || !vector_reserve(&checker->drafts, 1)) {
        checker->lacks_memory = true;
        return NO_FINDING;
    }
    uint64_t members = *group >> 32;
    bool is_full = checker->listed[rule] == MAX_FINDINGS_PER_RULE;
    if (members == MAX_LIKE_FINDINGS || (members > 0 && is_full)) {
        return fold_into(checker, (uint32_t)*group, place);
    }
    if (is_full) {
        checker->unlisted++;
        return NO_FINDING;
    }
    *group = (members + 1) << 32 | draft.sequence;
    checker->listed[rule]++;
    draft.finding.message = check_keep(checker, message);
    draft.finding.cause = cause ? check_keep(checker, cause) : NULL;
    if (draft.finding.field_name) {
        draft.finding.field_name = check_keep(checker, draft.finding.field_name);
    }
    checker->drafts.items[checker->drafts.count++] = draft;
    return draft.sequence;
}

size_t check_add(struct checker *checker, enum rule rule, struct place place, const char *cause,
                 const char *message) {
    if (!check_applies(checker, rule)) {
        return NO_FINDING;
    }
    checker->error_count += check_rules[rule].severity == HEAP_SEVERITY_ERROR;
    if (rule != RULE_DANGLING_POINTER && rule != RULE_REGION_DANGLING) {
        return add_to_group(checker, rule, place, cause, message);
    }
    /* An object that was freed too early leaves every reference to it dangling. */
    const uint64_t *known = map_find(&checker->dangling, place.word);
    if (known) {
        return fold_into(checker, *known, place);
    }
    size_t count = checker->drafts.count;
    size_t draft = add_to_group(checker, rule, place, cause, message);
    if (draft == count) {
        uint64_t *first = map_insert(&checker->dangling, place.word);
        checker->lacks_memory |= !first;
        if (first) {
            *first = draft;
        }
    }
    return draft;
}

void check_report(struct checker *checker, enum rule rule, struct place place, const char *cause,
                  const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    check_add(checker, rule, place, cause, message);
}

void check_discard_text(struct checker *checker) {
    if (checker->scratch.texts.count > MAX_SCRATCH_TEXTS) {
        string_pool_deinit(&checker->scratch);
        checker->scratch = (struct string_pool){0};
    }
}
