#include "model.h"

#include "core/model.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <link.h>
#include <stdio.h>

enum {
    TYPE_BITS = 8,
    MOST_ROOTS = 64,
    MOST_EXTERNALS = 64,
};

/* The least that makes a core file of the words, at their own addresses. */
struct core {
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    uint64_t words[];
};

/* An object is a header, of its field count and type, and then its fields. */
struct model {
    struct core *core;
    uint64_t *words;
    size_t word_count;
    size_t most_words;
    size_t static_words;
    uint64_t **objects;
    heap_id object_count;
    struct root roots[MOST_ROOTS];
    size_t root_count;
    struct external externals[MOST_EXTERNALS];
    size_t external_count;
};

struct view {
    const struct model *model;
    const char *types[MODEL_EPHEMERON + 1];
};

static const struct model *being_opened;

struct model *model_create(size_t most_words) {
    struct model *model = keep(calloc(1, sizeof *model));
    model->core = keep(calloc(1, sizeof *model->core + most_words * sizeof *model->words));
    model->words = model->core->words;
    model->objects = keep(calloc(most_words, sizeof *model->objects));
    model->most_words = most_words;
    return model;
}

heap_id model_add(struct model *model, enum model_type type, size_t field_count) {
    require(model->word_count + 1 + field_count <= model->most_words);
    uint64_t *object = &model->words[model->word_count];
    *object = field_count << TYPE_BITS | type;
    model->word_count += 1 + field_count;
    model->objects[model->object_count] = object;
    return model->object_count++;
}

heap_id model_add_string(struct model *model, const char *text) {
    heap_id string = model_add(model, MODEL_STRING, strlen(text) / 8 + 1);
    memcpy(model->objects[string] + 1, text, strlen(text) + 1);
    return string;
}

void model_link(struct model *model, heap_id holder, size_t field, heap_id target) {
    require(field < *model->objects[holder] >> TYPE_BITS);
    model->objects[holder][1 + field] = (uintptr_t)model->objects[target];
}

void model_make_static(struct model *model) {
    model->static_words = model->word_count;
}

void model_add_root(struct model *model, const char *name, heap_id object) {
    require(model->root_count < MOST_ROOTS);
    uintptr_t target = (uintptr_t)model->objects[object];
    model->roots[model->root_count++] =
        (struct root){.target = {target}, .raw = target, .detail = {(uintptr_t)name}};
}

void model_add_stack_root(struct model *model, const char *name, heap_id object) {
    model_add_root(model, name, object);
    model->roots[model->root_count - 1].kind = HEAP_ROOT_STACK;
}

void model_add_external(struct model *model, heap_id holder, uint64_t buffer, uint64_t bytes) {
    require(model->external_count < MOST_EXTERNALS);
    model->externals[model->external_count++] = (struct external){holder, buffer, bytes};
}

heap_id model_add_list(struct model *model, size_t count) {
    heap_id first = model_add(model, MODEL_CELL, 2);
    for (size_t i = 1; i < count; i++) {
        heap_id cell = model_add(model, MODEL_CELL, 2);
        model_link(model, cell - 1, 0, cell);
    }
    return first;
}

static const uint64_t *words_of(struct object_ref object) {
    return (const void *)object.bytes;
}

static enum model_type type_of(const uint64_t *object) {
    return (enum model_type)(*object % (1 << TYPE_BITS));
}

static uint64_t fields_of(const uint64_t *object) {
    return *object >> TYPE_BITS;
}

static enum recognition recognize(struct heap *heap, struct heap_error *error) {
    (void)error;
    static const char *const names[] = {"cell", "array", "record", "string", "ephemeron"};
    struct view *view = calloc(1, sizeof *view);
    require(view);
    view->model = being_opened;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        view->types[i] = string_pool_intern(&heap->names, names[i]);
    }
    heap->state = view;
    return RECOGNITION_MINE;
}

static const struct model *model_of(const struct heap *heap) {
    return ((const struct view *)heap->state)->model;
}

static bool find_areas(struct heap *heap, struct heap_error *error) {
    (void)error;
    const struct model *model = model_of(heap);
    heap_addr start = {(uintptr_t)model->words};
    struct heap_range fixed = {start, model->static_words * 8};
    struct heap_range rest = {heap_range_end(fixed), (model->word_count - model->static_words) * 8};
    heap->info.runtime = "model";
    heap->spaces[heap->space_count++].name = "static";
    heap->spaces[heap->space_count++].name = "heap";
    heap->immortal_spaces = 1;
    return vector_push(&heap->index.areas, (struct area){.range = fixed, .space = 0}) &&
           vector_push(&heap->index.areas, (struct area){.range = rest, .space = 1});
}

static bool find_objects(struct heap *heap, struct heap_error *error) {
    (void)error;
    const struct model *model = model_of(heap);
    for (heap_id i = 0; i < model->object_count; i++) {
        heap_addr address = {(uintptr_t)model->objects[i]};
        const struct area *area = index_area_at(&heap->index, address);
        index_add_object(&heap->index, area, address);
        heap->spaces[area->space].all.objects++;
        heap->spaces[area->space].all.bytes += 8 + 8 * fields_of(model->objects[i]);
    }
    return true;
}

static bool find_roots(struct heap *heap, struct heap_error *error) {
    (void)error;
    const struct model *model = model_of(heap);
    for (size_t i = 0; i < model->root_count; i++) {
        require(vector_push(&heap->roots, model->roots[i]));
    }
    for (heap_id i = 0; i < model->object_count; i++) {
        const uint64_t *object = model->objects[i];
        if (type_of(object) == MODEL_EPHEMERON) {
            struct ephemeron ephemeron = {
                {(uintptr_t)object}, {object[2]}, heap->ephemeron_keys.count, 1};
            require(vector_push(&heap->ephemerons, ephemeron));
            require(vector_push(&heap->ephemeron_keys, heap_addr_of(object[1])));
        }
    }
    return true;
}

static bool find_externals(struct heap *heap, struct heap_error *error) {
    const struct model *model = model_of(heap);
    for (size_t i = 0; i < model->external_count; i++) {
        if (!vector_push(&heap->externals, model->externals[i])) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

static void scan(const struct heap *heap, struct scan_batch *batch) {
    (void)heap;
    batch->target_count = 0;
    for (; batch->next < batch->count; batch->next++, batch->resume = 0) {
        const uint64_t *object = words_of(batch->objects[batch->next]);
        uint64_t count = type_of(object) >= MODEL_STRING ? 0 : fields_of(object);
        for (; batch->resume < count; batch->resume++) {
            if (batch->target_count == SCAN_TARGETS) {
                return;
            }
            batch->targets[batch->target_count].raw = object[1 + batch->resume];
            batch->holders[batch->target_count] = (uint8_t)batch->next;
            batch->target_count += object[1 + batch->resume] != 0;
        }
    }
}

static void measure(const struct heap *heap, const struct object_ref *objects, size_t count,
                    uint64_t *bytes) {
    (void)heap;
    for (size_t i = 0; i < count; i++) {
        bytes[i] = 8 + 8 * fields_of(words_of(objects[i]));
    }
}

static void find_texts(const struct heap *heap, const struct object_ref *objects, size_t count,
                       struct dump_span *texts) {
    (void)heap;
    for (size_t i = 0; i < count; i++) {
        const char *text = (const char *)(words_of(objects[i]) + 1);
        texts[i] = (struct dump_span){0};
        if (type_of(words_of(objects[i])) == MODEL_STRING) {
            texts[i] = (struct dump_span){(const uint8_t *)text, strlen(text)};
        }
    }
}

static enum resolution resolve(const struct heap *heap, heap_addr *target) {
    (void)heap;
    (void)target;
    return RESOLUTION_HARMLESS;
}

static bool name_types(struct heap *heap, const struct object_ref *objects, size_t count,
                       const char **types) {
    const struct view *view = heap->state;
    for (size_t i = 0; i < count; i++) {
        types[i] = view->types[type_of(words_of(objects[i]))];
    }
    return true;
}

static void describe(struct heap *heap, struct object_ref ref, struct heap_object *out) {
    (void)heap;
    const uint64_t *object = words_of(ref);
    out->extent = (struct heap_range){ref.address, 8 + 8 * fields_of(object)};
    out->header_words = 1;
    out->is_text = type_of(object) == MODEL_STRING;
    out->is_array = type_of(object) == MODEL_ARRAY;
    if (out->is_text) {
        const char *contents = (const char *)(object + 1);
        out->contents = (struct heap_range){heap_addr_plus(ref.address, 8), strlen(contents)};
        (void)snprintf(out->preview, sizeof out->preview, "\"%s\"", contents);
    } else {
        out->field_count = fields_of(object);
    }
}

static void field(struct heap *heap, struct object_ref ref, uint64_t index,
                  struct heap_field *out) {
    (void)heap;
    const uint64_t *object = words_of(ref);
    if (type_of(object) == MODEL_CELL && index < 2) {
        (void)snprintf(out->name, sizeof out->name, "%s", index == 0 ? "next" : "item");
    }
    out->address = heap_addr_plus(ref.address, 8 + 8 * index);
    out->raw = object[1 + index];
    out->kind = out->raw != 0 ? HEAP_FIELD_REF : HEAP_FIELD_NULL;
    out->target.raw = out->raw;
    out->is_weak = type_of(object) == MODEL_EPHEMERON;
}

static bool describe_root(struct heap *heap, const struct root *root, struct heap_root *out) {
    out->name = string_pool_intern(&heap->names, (const char *)(uintptr_t)root->detail[0]);
    out->value =
        (struct heap_field){.raw = root->raw, .kind = HEAP_FIELD_REF, .target = root->target};
    return out->name != NULL;
}

static struct dump *open_core(const struct model *model, struct heap_error *error) {
    extern const ElfW(Ehdr) __ehdr_start; /* NOLINT: the linker's name for our own header */
    struct core *core = model->core;
    size_t size = model->word_count * sizeof *model->words;
    core->header = (ElfW(Ehdr)){
        .e_type = ET_CORE,
        .e_machine = __ehdr_start.e_machine,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(struct core, segment),
        .e_ehsize = sizeof core->header,
        .e_phentsize = sizeof core->segment,
        .e_phnum = 1,
    };
    memcpy(core->header.e_ident, __ehdr_start.e_ident, EI_NIDENT);
    core->segment = (ElfW(Phdr)){
        .p_type = PT_LOAD,
        .p_flags = PF_R | PF_W,
        .p_offset = offsetof(struct core, words),
        .p_vaddr = (uintptr_t)core->words,
        .p_filesz = size,
        .p_memsz = size,
    };
    return dump_open_buffer(core, sizeof *core + size, &(struct dump_options){0}, error);
}

struct heap *model_open(struct model *model) {
    static const struct backend backend = {
        .recognize = recognize,
        .release = free,
        .find_areas = find_areas,
        .find_objects = find_objects,
        .find_roots = find_roots,
        .find_externals = find_externals,
        .scan = scan,
        .measure = measure,
        .find_texts = find_texts,
        .resolve = resolve,
        .name_types = name_types,
        .describe = describe,
        .field = field,
        .describe_root = describe_root,
    };
    struct heap_error error;
    being_opened = model;
    struct heap *heap = heap_open_as(&backend, open_core(model, &error), NULL, &error);
    if (!heap) {
        fail_with("%s", error.message);
    }
    return heap;
}

const char *path_text(const struct heap_path *path) {
    const char *joined = "";
    for (size_t i = 0; i < path->count; i++) {
        joined = text("%s%s", joined, path->steps[i].label);
    }
    return joined;
}
