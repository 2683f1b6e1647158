/* An object, its path from a root, its referrers and what it refers to, cut down to be legible. */
#include "export.h"
#include "links.h"

enum {
    MOST_EXPANDED = 100,
    MOST_NEIGHBOURS = 12, /* on either side of one object */
    LONGEST_PREVIEW = 48,
};

struct drawing {
    struct export *export;
    struct output *output;
    heap_id centre;
    struct map drawn;    /* objects */
    struct map expanded; /* objects whose references are drawn, or will be */
};

static void drawing_deinit(struct drawing *drawing) {
    map_deinit(&drawing->drawn);
    map_deinit(&drawing->expanded);
}

/* Names are a letter and a number: o for an object, r for a root, and others for remainders. */
static void write_name(struct output *output, const char *before, uint64_t number) {
    output_literal(output, before);
    output_number(output, number);
}

static bool draw_object(struct drawing *drawing, heap_id object, struct heap_error *error) {
    uint64_t *is_drawn = map_insert(&drawing->drawn, object);
    if (!is_drawn || (*is_drawn)++ != 0) {
        return is_drawn || heap_fail_memory(error);
    }
    struct heap_object description;
    struct heap_retention retention;
    if (!heap_describe(drawing->export->heap, object, &description, error) ||
        !heap_retention(drawing->export->heap, object, &retention, error)) {
        return false;
    }
    struct output *output = drawing->output;
    write_name(output, "  o", export_id(object));
    output_literal(output, " [label=\"");
    output_text(output, OUTPUT_DOT, description.type);
    output_literal(output, "\\n");
    output_address(output, description.address.raw);
    write_name(output, "\\nbytes: ", description.extent.size);
    write_name(output, ", retained: ", retention.bytes);
    if (description.preview[0] != '\0' && !drawing->export->options->redact) {
        size_t length = strlen(description.preview);
        output_literal(output, "\\n");
        output_escaped(output, OUTPUT_DOT, description.preview,
                       length < LONGEST_PREVIEW ? length : LONGEST_PREVIEW);
        output_literal(output, length > LONGEST_PREVIEW ? "..." : "");
    }
    output_literal(output, object == drawing->centre ? "\", penwidth=3];\n" : "\"];\n");
    return true;
}

static void draw_link(struct output *output, heap_id holder, heap_id object, const char *label,
                      const char *style) {
    write_name(output, "  o", export_id(holder));
    write_name(output, " -> o", export_id(object));
    output_literal(output, " [label=\"");
    output_text(output, OUTPUT_DOT, label);
    output_literal(output, "\", style=");
    output_literal(output, style);
    output_literal(output, "];\n");
}

static void draw_root(struct output *output, uint64_t index, const char *name, heap_id object) {
    write_name(output, "  r", index);
    output_literal(output, " [shape=ellipse, label=\"");
    output_text(output, OUTPUT_DOT, name);
    write_name(output, "\"];\n  r", index);
    write_name(output, " -> o", export_id(object));
    output_literal(output, ";\n");
}

static void draw_remainder(struct output *output, heap_id object, uint64_t count,
                           bool are_referrers) {
    const char *name = are_referrers ? "  above" : "  below";
    write_name(output, name, export_id(object));
    write_name(output, " [shape=plaintext, label=\"", count);
    output_literal(output, are_referrers ? " more referrers\"];\n" : " more fields\"];\n");
    write_name(output, are_referrers ? name : "  o", export_id(object));
    write_name(output, are_referrers ? " -> o" : " -> below", export_id(object));
    output_literal(output, " [style=dotted];\n");
}

static bool draw_fields(struct drawing *drawing, heap_id holder, id_vector *targets,
                        struct heap_error *error) {
    struct heap *heap = drawing->export->heap;
    struct heap_object description;
    if (!heap_describe(heap, holder, &description, error)) {
        return false;
    }
    uint64_t index = 0;
    for (size_t shown = 0; index < description.field_count && shown < MOST_NEIGHBOURS; index++) {
        struct heap_field field;
        heap_field(heap, holder, index, &field);
        if (field.object == HEAP_NO_OBJECT) {
            continue;
        }
        const char *label = links_label(heap, index, &field);
        if (!label || !vector_push(targets, field.object)) {
            return heap_fail_memory(error);
        }
        if (!draw_object(drawing, field.object, error)) {
            return false;
        }
        draw_link(drawing->output, holder, field.object, label, field.is_weak ? "dashed" : "solid");
        shown++;
    }
    if (index < description.field_count) {
        draw_remainder(drawing->output, holder, description.field_count - index, false);
    }
    return true;
}

static bool draw_below(struct drawing *drawing, struct heap_error *error) {
    AUTO_FREE id_vector queue = {0};
    if (!vector_push(&queue, drawing->centre)) {
        return heap_fail_memory(error);
    }
    size_t next = 0;
    for (unsigned depth = 0; depth < drawing->export->options->depth && next < queue.count;
         depth++) {
        for (size_t end = queue.count; next < end; next++) {
            heap_id holder = queue.items[next];
            if (drawing->expanded.count == MOST_EXPANDED || map_find(&drawing->expanded, holder)) {
                continue;
            }
            if (!(map_insert(&drawing->expanded, holder) || heap_fail_memory(error)) ||
                !draw_fields(drawing, holder, &queue, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool draw_referrer(struct drawing *drawing, struct heap_referrer referrer,
                          struct heap_error *error) {
    struct heap *heap = drawing->export->heap;
    if (referrer.holder == HEAP_NO_OBJECT) {
        struct heap_root root;
        if (!heap_root(heap, referrer.root, &root, error)) {
            return false;
        }
        draw_root(drawing->output, referrer.root, root.name, drawing->centre);
    } else if (!map_find(&drawing->expanded, referrer.holder)) {
        struct heap_path_step step;
        if (!heap_step_between(heap, referrer.holder, drawing->centre, &step, error) ||
            !draw_object(drawing, referrer.holder, error)) {
            return false;
        }
        draw_link(drawing->output, referrer.holder, drawing->centre, step.label, "solid");
    }
    return true;
}

/* The last link of the path is drawn with the path, so its holder is passed over. */
static bool draw_referrers(struct drawing *drawing, const struct heap_path *path,
                           struct heap_error *error) {
    CLEANUP(heap_referrers_deinit) struct heap_referrers referrers = {0};
    if (!heap_referrers(drawing->export->heap, drawing->centre, &referrers, error)) {
        return false;
    }
    size_t next = 0;
    for (; next < referrers.count && next < MOST_NEIGHBOURS; next++) {
        struct heap_referrer referrer = referrers.items[next];
        bool is_on_path =
            referrer.holder == HEAP_NO_OBJECT
                ? path->count == 1 && path->steps[0].field == referrer.root
                : path->count > 1 && path->steps[path->count - 2].object == referrer.holder;
        if (!is_on_path && !draw_referrer(drawing, referrer, error)) {
            return false;
        }
    }
    if (next < referrers.count) {
        draw_remainder(drawing->output, drawing->centre, referrers.count - next, true);
    }
    return true;
}

static bool draw_above(struct drawing *drawing, struct heap_error *error) {
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    if (!heap_path_to(drawing->export->heap, drawing->centre, &path, error)) {
        return false;
    }
    for (size_t i = 0; i < path.count; i++) {
        const struct heap_path_step *step = &path.steps[i];
        if (!draw_object(drawing, step->object, error)) {
            return false;
        }
        if (i == 0) {
            draw_root(drawing->output, step->field, step->label, step->object);
        } else {
            draw_link(drawing->output, step[-1].object, step->object, step->label, "bold");
        }
    }
    return draw_referrers(drawing, &path, error);
}

bool export_dot(struct export *export, struct heap_error *error) {
    CLEANUP(drawing_deinit)
    struct drawing drawing = {
        .export = export, .output = &export->output, .centre = export->options->object};
    if (drawing.centre == HEAP_NO_OBJECT) {
        CLEANUP(heap_objects_deinit) struct heap_objects largest = {0};
        if (!heap_largest(export->heap, 1, &largest, error)) {
            return false;
        }
        drawing.centre = largest.count > 0 ? largest.items[0] : HEAP_NO_OBJECT;
    }
    output_literal(drawing.output, "digraph heap {\n  rankdir=LR;\n  node [shape=box];\n");
    bool is_drawn = drawing.centre == HEAP_NO_OBJECT ||
                    (draw_object(&drawing, drawing.centre, error) && draw_below(&drawing, error) &&
                     draw_above(&drawing, error));
    output_literal(drawing.output, "}\n");
    return is_drawn;
}
