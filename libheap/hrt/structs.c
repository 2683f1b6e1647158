/* Types against the C structs that they mirror, as DWARF describes those. */
#include "check.h"

#include <dump/debug.h>
#include <support/text.h>

#include <inttypes.h>

/* The member that covers `offset`. A flexible array covers all that follows its start. */
static const struct dump_member *member_at(const struct dump_struct *layout, uint64_t offset) {
    for (size_t i = 0; i < layout->member_count; i++) {
        const struct dump_member *member = &layout->members[i];
        if (offset >= member->offset && member->size > 0 &&
            (member->count == 0 || (offset - member->offset) / member->size < member->count)) {
            return member;
        }
    }
    return NULL;
}

static const char *without_keyword(const char *name) {
    return text_starts_with(name, "struct ") ? name + strlen("struct ") : name;
}

/* Whether the member is declared as a pointer to the struct of one of the heap's types. */
static bool points_into_heap(const struct hrt_types *types, const struct dump_member *member) {
    for (uint32_t id = 1; member->kind == DUMP_MEMBER_POINTER && id < types->count; id++) {
        const char *name = types->items[id].struct_name;
        if (name && strcmp(without_keyword(name), member->pointee_name) == 0) {
            return true;
        }
    }
    return false;
}

/* How the member contradicts the slot, or NULL. Integers and unions may hold tagged words. */
static const char *contradiction(const struct hrt_view *view, struct hrt_slot_view slot,
                                 const struct dump_member *member) {
    bool is_traced = decode_slot_is_traced(slot.kind);
    bool is_nan_boxed = view->types.schemes[slot.scheme].kind == DECODE_SCHEME_TAGREF64;
    if (!member) {
        return is_traced ? "padding" : NULL;
    }
    switch (member->kind) {
    case DUMP_MEMBER_FLOAT:
        return is_traced && !is_nan_boxed ? "a float" : NULL;
    case DUMP_MEMBER_FUNCTION_POINTER:
        return is_traced ? "a pointer to a function" : NULL;
    case DUMP_MEMBER_INTEGER:
        return is_traced && member->size < view->machine.word_size ? "a narrow integer" : NULL;
    case DUMP_MEMBER_POINTER:
        if (slot.declared == DECODE_SLOT_FLOAT) {
            return "a pointer";
        }
        return !is_traced && points_into_heap(&view->types, member) ? "a pointer to an object"
                                                                    : NULL;
    default:
        return NULL;
    }
}

static uint32_t slots_of(const struct hrt_type_view *type) {
    return type->slot_count + (type->element_bytes != 0);
}

/* The first slot that the struct contradicts, or the number of slots. */
static uint32_t first_contradicted(const struct hrt_view *view, const struct hrt_type_view *type,
                                   const struct dump_struct *layout) {
    uint32_t i = 0;
    while (i < slots_of(type) &&
           !contradiction(view, type->slots[i], member_at(layout, type->slots[i].offset))) {
        i++;
    }
    return i;
}

struct wanted {
    const struct hrt_view *view;
    const struct hrt_type_view *type;
};

static bool has_size(const struct dump_struct *layout, const void *context) {
    const struct hrt_type_view *type = ((const struct wanted *)context)->type;
    return layout->size <= type->fixed_bytes + type->element_bytes &&
           layout->size + DECODE_GRANULE > type->fixed_bytes;
}

static bool agrees(const struct dump_struct *layout, const void *context) {
    const struct wanted *wanted = context;
    return has_size(layout, context) &&
           first_contradicted(wanted->view, wanted->type, layout) == slots_of(wanted->type);
}

/* Several files may each have a struct of one name, and a type is blamed only if none agrees. */
static const struct dump_struct *layout_of(struct heap *heap, const struct hrt_type_view *type) {
    struct hrt_view *view = hrt_view_of(heap);
    struct hrt_type_view *cache = &view->types.items[type - view->types.items];
    if (!type->has_sought_layout && type->struct_name) {
        const struct wanted wanted = {view, type};
        cache->has_sought_layout = true;
        cache->layout = dump_struct_choose(heap->dump, type->struct_name, agrees, &wanted);
        if (!cache->layout) {
            cache->layout = dump_struct_choose(heap->dump, type->struct_name, has_size, &wanted);
        }
    }
    return type->layout;
}

void hrt_view_name_member(struct heap *heap, const struct hrt_type_view *type, uint64_t offset,
                          char *name, size_t size) {
    const struct dump_struct *layout = layout_of(heap, type);
    const struct dump_member *member = layout ? member_at(layout, offset) : NULL;
    if (member && member->is_array) {
        snprintf(name, size, "%s[%" PRIu64 "]", member->name,
                 (offset - member->offset) / member->size);
    } else if (member) {
        snprintf(name, size, "%s", member->name);
    }
}

/* A reachable object of the type, for the finding to point at; or else the type's record. */
static struct place place_of_slot(struct heap *heap, const struct hrt_type_view *type,
                                  uint32_t slot) {
    const struct hrt_view *view = hrt_view_of(heap);
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, true);
    struct object_ref objects[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    for (size_t count; (count = index_cursor_next(&cursor, objects, ids)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (hrt_view_type_of(view, objects[i]) == type &&
                slot < type->slot_count + hrt_view_element_count(view, objects[i])) {
                return check_place_field(heap, ids[i], slot);
            }
        }
    }
    return check_place_address(type->record);
}

static void check_struct(struct heap *heap, struct checker *checker,
                         const struct hrt_type_view *type, const struct dump_struct *layout) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint32_t index = first_contradicted(view, type, layout);
    if (index == slots_of(type)) {
        return;
    }
    struct hrt_slot_view slot = type->slots[index];
    const struct dump_member *member = member_at(layout, slot.offset);
    check_report(checker, RULE_STRUCT_LAYOUT, place_of_slot(heap, type, index),
                 "the type was registered with a wrong or missing field",
                 "the pfbits of %s say %s at offset %" PRIu32 ", but in struct %s %s is %s",
                 type->name, decode_slot_name(slot.declared), slot.offset,
                 without_keyword(type->struct_name), member ? member->name : "that",
                 contradiction(view, slot, member));
}

void hrt_check_structs(struct heap *heap, struct checker *checker) {
    const struct hrt_types *types = &hrt_view_of(heap)->types;
    for (uint32_t id = 1; id < types->count; id++) {
        const struct hrt_type_view *type = &types->items[id];
        if (!type->struct_name || type->kind == DECODE_TYPE_TEXT) {
            continue;
        }
        const struct dump_struct *layout = layout_of(heap, type);
        if (layout) {
            check_struct(heap, checker, type, layout);
        } else {
            check_skip(checker, RULE_STRUCT_LAYOUT, false,
                       "there is no debug information on the struct of some types, such as %s",
                       type->name);
        }
    }
}
