#include "ignore.h"

#include "objects.h"

void ignore_deinit(struct ignore_list *list) {
    free(list->rules.items);
    map_deinit(&list->root_slots);
    map_deinit(&list->root_holders);
}

bool ignore_root(struct ignore_list *list, struct heap *heap, size_t root, bool *is_ignored,
                 struct heap_error *error) {
    struct heap_root description;
    if (!heap_root(heap, root, &description, error)) {
        return false;
    }
    *is_ignored = false;
    for (size_t i = 0; i < list->rules.count; i++) {
        const char *name = list->rules.items[i].root;
        *is_ignored |= name && strcmp(name, description.name) == 0;
    }
    heap_addr slot = description.value.address;
    heap_id holder = *is_ignored ? heap_object_at(heap, slot) : HEAP_NO_OBJECT;
    return holder == HEAP_NO_OBJECT ||
           (map_insert(&list->root_slots, slot.raw) && map_insert(&list->root_holders, holder)) ||
           heap_fail_memory(error);
}

static bool matches_holder(const struct heap_ignore *rule, heap_id holder, const char *type) {
    return !rule->root && (rule->holder == HEAP_NO_OBJECT || rule->holder == holder) &&
           (!rule->type || strcmp(rule->type, type) == 0);
}

static bool matches_field(const struct heap_ignore *rule, uint64_t index, const char *name) {
    if (!rule->field || strcmp(rule->field, name) == 0) {
        return true;
    }
    char *end;
    return strtoull(rule->field, &end, 10) == index && end != rule->field && *end == '\0';
}

bool ignore_concerns(const struct ignore_list *list, struct heap *heap, heap_id holder) {
    for (size_t i = 0; i < list->rules.count; i++) {
        const struct heap_ignore *rule = &list->rules.items[i];
        const char *type = rule->type ? objects_type_of(heap, index_ref(&heap->index, holder)) : "";
        if (!type || matches_holder(rule, holder, type)) {
            return true;
        }
    }
    return map_find(&list->root_holders, holder) != NULL;
}

bool ignore_field(const struct ignore_list *list, heap_id holder, const char *type, uint64_t index,
                  const struct heap_field *field) {
    for (size_t i = 0; i < list->rules.count; i++) {
        const struct heap_ignore *rule = &list->rules.items[i];
        if (matches_holder(rule, holder, type) && matches_field(rule, index, field->name)) {
            return true;
        }
    }
    return map_find(&list->root_slots, field->address.raw) != NULL;
}
