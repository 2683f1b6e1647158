/*
 * V8's format. The nodes are its root, one that holds our roots, the reachable objects and the
 * external buffers. The strings are first each object's own text and then the shared names.
 * Counts must come before what they count, so the heap is read once for each section.
 */
#include "buffers.h"
#include "export.h"
#include "links.h"

#include <support/bits.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    NODE_FIELDS = 5,
    SYNTHETIC_NODES = 2,
    LONGEST_TEXT = 1024, /* as in V8 */
};

/* Places in the lists of `preamble`. */
enum node_type {
    NODE_STRING = 2,
    NODE_OBJECT = 3,
    NODE_CLOSURE = 5,
    NODE_NATIVE = 8,
    NODE_SYNTHETIC = 9,
};

enum edge_type {
    EDGE_ELEMENT = 1,
    EDGE_PROPERTY = 2,
};

static const char preamble[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\","
    "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\","
    "\"bigint\",\"object shape\"],\"string\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\","
    "\"weak\"],\"string_or_number\",\"node\"]},";

/* How the edges from one slot of one type are named, packed into a value of a map. */
union edge_name {
    uint64_t packed;
    struct {
        enum edge_type type;
        uint32_t number; /* a property's string, or what to add to the slot for an index */
    };
};

struct snapshot {
    struct export *export;
    struct output *output;
    struct buffers buffers;
    uint32_t *ordinals;    /* by vertex; 0 for one that is left out */
    uint32_t *edge_counts; /* by object */
    uint64_t *has_text;    /* bits: objects that go by a string of their own */
    uint32_t node_count;
    uint64_t edge_count;
    uint64_t text_count;
    uint64_t texts_written;
    size_t next_held; /* among the edges to buffers */
    VECTOR(const char *) names;
    struct map name_places; /* to 1 + the place in `names` */
    struct map edge_names;  /* by a hash of the type and the slot */
    bool out_of_memory;
    struct edge_walk walk;
};

static void snapshot_deinit(struct snapshot *snapshot) {
    buffers_deinit(&snapshot->buffers);
    pages_free(snapshot->ordinals);
    pages_free(snapshot->edge_counts);
    pages_free(snapshot->has_text);
    free(snapshot->names.items);
    map_deinit(&snapshot->name_places);
    map_deinit(&snapshot->edge_names);
}

/* `name` must last, or be NULL for want of memory. */
static uint64_t string_index(struct snapshot *snapshot, const char *name) {
    uint64_t *place = name ? map_insert(&snapshot->name_places, (uintptr_t)name) : NULL;
    if (place && *place == 0 && vector_push(&snapshot->names, name)) {
        *place = snapshot->names.count;
    }
    snapshot->out_of_memory |= !place || *place == 0;
    return place ? snapshot->text_count + *place - 1 : 0;
}

static uint64_t copied_string_index(struct snapshot *snapshot, const char *name) {
    return string_index(snapshot, string_pool_intern(&snapshot->export->heap->names, name));
}

static void write_node(struct snapshot *snapshot, enum node_type type, uint64_t name,
                       uint32_t vertex, uint64_t bytes, uint64_t edge_count) {
    uint64_t numbers[NODE_FIELDS] = {type, name, export_id(vertex), bytes, edge_count};
    output_literal(snapshot->output, ",\n");
    output_numbers(snapshot->output, numbers, NODE_FIELDS);
}

static void write_edge(struct snapshot *snapshot, enum edge_type type, uint64_t name,
                       uint32_t vertex) {
    uint64_t numbers[] = {type, name, (uint64_t)snapshot->ordinals[vertex] * NODE_FIELDS};
    output_literal(snapshot->output, ",\n");
    output_numbers(snapshot->output, numbers, COUNT_OF(numbers));
}

static bool count_objects(void *context, struct object_batch *batch, struct heap_error *error) {
    (void)error;
    struct snapshot *snapshot = context;
    struct edge_walk *walk = &snapshot->walk;
    for (objects_start_walk(batch, walk); edge_walk_next(walk);) {
        for (size_t i = 0; i < walk->edge_count; i++) {
            snapshot->edge_counts[walk->edges[i].from]++;
        }
    }
    objects_find_texts(snapshot->export->heap, batch);
    for (size_t i = 0; i < batch->count; i++) {
        heap_id object = batch->ids[i];
        if (dominators_is_unrooted(snapshot->export->tree, object)) {
            snapshot->edge_counts[object] = 0;
        }
        snapshot->ordinals[object] = snapshot->node_count++;
        snapshot->edge_count += snapshot->edge_counts[object];
        if (batch->texts[i].bytes && !snapshot->export->options->redact) {
            bits_set(snapshot->has_text, object);
            snapshot->text_count++;
        }
    }
    return true;
}

/* Keeps only the edges that the dominator tree followed. */
static void count_buffers(struct snapshot *snapshot) {
    const struct dominators *tree = snapshot->export->tree;
    struct edge *edges = snapshot->buffers.edges.items;
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->buffers.edges.count; i++) {
        if (dominators_reach(tree, edges[i].from) && !dominators_is_unrooted(tree, edges[i].from)) {
            snapshot->edge_counts[edges[i].from]++;
            edges[kept++] = edges[i];
        }
    }
    snapshot->buffers.edges.count = kept;
    snapshot->edge_count += kept;
    uint32_t first = snapshot->export->heap->index.object_count;
    for (uint32_t buffer = first; buffer - first < snapshot->buffers.bytes.count; buffer++) {
        snapshot->ordinals[buffer] = dominators_reach(tree, buffer) ? snapshot->node_count++ : 0;
    }
}

static bool write_object_nodes(void *context, struct object_batch *batch,
                               struct heap_error *error) {
    struct snapshot *snapshot = context;
    if (!objects_name_types(snapshot->export->heap, batch, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        heap_id object = batch->ids[i];
        bool is_text = bits_test(snapshot->has_text, object);
        enum node_type type = objects_is_closure(batch->types[i]) ? NODE_CLOSURE : NODE_OBJECT;
        uint64_t name =
            is_text ? snapshot->texts_written++ : string_index(snapshot, batch->types[i]);
        write_node(snapshot, is_text ? NODE_STRING : type, name, object, batch->bytes[i],
                   snapshot->edge_counts[object]);
    }
    return !snapshot->out_of_memory || heap_fail_memory(error);
}

/* An object whose edges are being written. */
struct holder {
    struct object_ref ref;
    const char *type;
    struct object_words words;
    struct slot_finder finder;
    uint64_t next_field; /* from which to seek an edge that its slot does not explain */
};

/* The number of an element is its index. */
static union edge_name name_field(struct snapshot *snapshot, const struct heap_field *field,
                                  uint64_t index) {
    const char *bracket = strchr(field->name, '[');
    if (field->name[0] == '\0' || bracket) {
        index = bracket ? strtoull(bracket + 1, NULL, 10) : index;
        return (union edge_name){.type = EDGE_ELEMENT, .number = (uint32_t)index};
    }
    uint64_t name = copied_string_index(snapshot, field->name);
    return (union edge_name){.type = EDGE_PROPERTY, .number = (uint32_t)name};
}

/* Decodes fields, which is slow, and stores in `known` what holds for the slot in general. */
static union edge_name name_edge(struct snapshot *snapshot, struct holder *holder,
                                 struct link_site site, uint64_t *known) {
    struct heap *heap = snapshot->export->heap;
    struct heap_object description;
    struct heap_field field;
    objects_describe(heap, holder->ref, &description);
    if (site.slot != LINKS_NO_SLOT && description.field_count > 0) {
        uint64_t index = links_guess_field(heap, site, &description);
        heap_field(heap, site.holder, index, &field);
        if (field.address.raw == holder->ref.address.raw + (site.slot << heap->index.word_shift) &&
            field.object == site.object && !field.is_weak) {
            union edge_name name = name_field(snapshot, &field, index);
            union edge_name general = name;
            general.number -= name.type == EDGE_ELEMENT ? (uint32_t)site.slot : 0;
            *known =
                site.slot < LINKS_NAMED_WORDS || name.type == EDGE_ELEMENT ? general.packed : 0;
            return name;
        }
    }
    while (holder->next_field < description.field_count) {
        heap_field(heap, site.holder, holder->next_field++, &field);
        if (field.object == site.object && !field.is_weak) {
            return name_field(snapshot, &field, holder->next_field - 1);
        }
    }
    uint64_t data = string_index(snapshot, "(data)");
    return (union edge_name){.type = EDGE_PROPERTY, .number = (uint32_t)data};
}

static void write_field_edge(struct snapshot *snapshot, struct holder *holder, struct edge edge,
                             heap_addr target) {
    uint64_t slot = links_next_slot(&holder->finder, holder->words, target);
    uint64_t key[] = {(uintptr_t)holder->type, slot < LINKS_NAMED_WORDS ? slot : LINKS_NAMED_WORDS};
    uint64_t *known = map_insert(&snapshot->edge_names, XXH3_64bits(key, sizeof key));
    if (!known) {
        snapshot->out_of_memory = true;
        return;
    }
    union edge_name name = {.packed = slot == LINKS_NO_SLOT ? 0 : *known};
    if (name.packed == 0) {
        name = name_edge(snapshot, holder, (struct link_site){edge.from, edge.to, slot}, known);
    } else if (name.type == EDGE_ELEMENT) {
        name.number += (uint32_t)slot;
    }
    write_edge(snapshot, name.type, name.number, edge.to);
}

static void write_edges_of(struct snapshot *snapshot, const struct object_batch *batch, size_t i) {
    struct edge_walk *walk = &snapshot->walk;
    struct holder holder = {
        .ref = batch->refs[i],
        .type = batch->types[i],
        .words = links_words_sized(snapshot->export->heap, batch->refs[i], batch->bytes[i]),
    };
    walk->ids[0] = batch->ids[i];
    walk->batch.objects[0] = holder.ref;
    for (edge_walk_start(walk, 1); edge_walk_next(walk);) {
        for (size_t k = 0; k < walk->edge_count; k++) {
            write_field_edge(snapshot, &holder, walk->edges[k], walk->batch.targets[k]);
        }
    }
    const struct edge *held = snapshot->buffers.edges.items;
    for (; snapshot->next_held < snapshot->buffers.edges.count &&
           held[snapshot->next_held].from == batch->ids[i];
         snapshot->next_held++) {
        write_edge(snapshot, EDGE_PROPERTY, string_index(snapshot, "(buffer)"),
                   held[snapshot->next_held].to);
    }
}

static bool write_object_edges(void *context, struct object_batch *batch,
                               struct heap_error *error) {
    struct snapshot *snapshot = context;
    if (!objects_name_types(snapshot->export->heap, batch, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (snapshot->edge_counts[batch->ids[i]] > 0) {
            write_edges_of(snapshot, batch, i);
        }
    }
    return !snapshot->out_of_memory || heap_fail_memory(error);
}

static bool write_texts(void *context, struct object_batch *batch, struct heap_error *error) {
    (void)error;
    struct snapshot *snapshot = context;
    objects_find_texts(snapshot->export->heap, batch);
    for (size_t i = 0; i < batch->count; i++) {
        struct dump_span text = batch->texts[i];
        if (bits_test(snapshot->has_text, batch->ids[i])) {
            output_literal(snapshot->output, "\"");
            output_escaped(snapshot->output, OUTPUT_JSON, text.bytes,
                           text.size < LONGEST_TEXT ? text.size : LONGEST_TEXT);
            output_literal(snapshot->output, "\",\n");
        }
    }
    return true;
}

static uint64_t count_root_edges(const struct heap *heap) {
    uint64_t count = 0;
    for (size_t i = 0; i < heap->roots.count; i++) {
        count += heap_referent(heap, heap->roots.items[i].target) != HEAP_NO_OBJECT;
    }
    for (size_t i = 0; i < heap->index.areas.count; i++) {
        struct id_range immortal = objects_immortal_in(heap, &heap->index.areas.items[i]);
        count += immortal.end - immortal.first;
    }
    return count;
}

static bool write_root_edges(struct snapshot *snapshot, struct heap_error *error) {
    struct heap *heap = snapshot->export->heap;
    for (size_t i = 0; i < heap->roots.count; i++) {
        heap_id object = heap_referent(heap, heap->roots.items[i].target);
        struct heap_root root;
        if (object == HEAP_NO_OBJECT) {
            continue;
        }
        if (!heap_root(heap, i, &root, error)) {
            return false;
        }
        write_edge(snapshot, EDGE_PROPERTY, string_index(snapshot, root.name), object);
    }
    for (size_t i = 0; i < heap->index.areas.count; i++) {
        struct id_range immortal = objects_immortal_in(heap, &heap->index.areas.items[i]);
        for (heap_id object = immortal.first; object < immortal.end; object++) {
            write_edge(snapshot, EDGE_PROPERTY, string_index(snapshot, HEAP_STATIC_DATA), object);
        }
    }
    return true;
}

static bool write_nodes(struct snapshot *snapshot, struct heap_error *error) {
    const struct heap *heap = snapshot->export->heap;
    uint32_t first_buffer = heap->index.object_count;
    uint32_t vertex_count = first_buffer + (uint32_t)snapshot->buffers.bytes.count;
    uint64_t root_edges = count_root_edges(heap);
    output_literal(snapshot->output, preamble);
    output_literal(snapshot->output, "\"node_count\":");
    output_number(snapshot->output, snapshot->node_count);
    output_literal(snapshot->output, ",\"edge_count\":");
    output_number(snapshot->output, 1 + root_edges + snapshot->edge_count);
    uint64_t root[] = {NODE_SYNTHETIC, string_index(snapshot, ""), export_id(vertex_count), 0, 1};
    output_literal(snapshot->output, ",\"trace_function_count\":0},\n\"nodes\":[");
    output_numbers(snapshot->output, root, NODE_FIELDS);
    write_node(snapshot, NODE_SYNTHETIC, string_index(snapshot, "(GC roots)"), HEAP_NO_OBJECT, 0,
               root_edges);
    if (!export_each_batch(snapshot->export, write_object_nodes, snapshot, error)) {
        return false;
    }
    for (uint32_t buffer = first_buffer; buffer < vertex_count; buffer++) {
        if (snapshot->ordinals[buffer] != 0) {
            write_node(snapshot, NODE_NATIVE, string_index(snapshot, "(external buffer)"), buffer,
                       snapshot->buffers.bytes.items[buffer - first_buffer], 0);
        }
    }
    return true;
}

static bool write_edges(struct snapshot *snapshot, struct heap_error *error) {
    uint64_t to_roots[] = {EDGE_ELEMENT, 1, NODE_FIELDS};
    output_literal(snapshot->output, "],\n\"edges\":[");
    output_numbers(snapshot->output, to_roots, COUNT_OF(to_roots));
    return write_root_edges(snapshot, error) &&
           export_each_batch(snapshot->export, write_object_edges, snapshot, error);
}

static bool write_strings(struct snapshot *snapshot, struct heap_error *error) {
    output_literal(snapshot->output, "],\n\"strings\":[");
    if (!export_each_batch(snapshot->export, write_texts, snapshot, error)) {
        return false;
    }
    for (size_t i = 0; i < snapshot->names.count; i++) {
        output_literal(snapshot->output, i == 0 ? "\"" : "\",\n\"");
        output_text(snapshot->output, OUTPUT_JSON, snapshot->names.items[i]);
    }
    output_literal(snapshot->output, "\"]}\n");
    return !snapshot->out_of_memory || heap_fail_memory(error);
}

bool export_heapsnapshot(struct export *export, struct heap_error *error) {
    struct heap *heap = export->heap;
    CLEANUP(snapshot_deinit)
    struct snapshot snapshot = {
        .export = export, .output = &export->output, .node_count = SYNTHETIC_NODES};
    if (!buffers_init(&snapshot.buffers, heap, error)) {
        return false;
    }
    size_t object_count = heap->index.object_count;
    snapshot.ordinals =
        pages_allocate(object_count + snapshot.buffers.bytes.count, sizeof(uint32_t));
    snapshot.edge_counts = pages_allocate(object_count, sizeof(uint32_t));
    snapshot.has_text = bits_allocate(object_count);
    if (!snapshot.ordinals || !snapshot.edge_counts || !snapshot.has_text) {
        return heap_fail_memory(error);
    }
    edge_walk_init(&snapshot.walk, heap);
    if (!export_each_batch(export, count_objects, &snapshot, error)) {
        return false;
    }
    count_buffers(&snapshot);
    return write_nodes(&snapshot, error) && write_edges(&snapshot, error) &&
           write_strings(&snapshot, error);
}
