#include "export.h"

bool export_each_batch(struct export *export, export_visitor *visit, void *context,
                       struct heap_error *error) {
    struct heap *heap = export->heap;
    struct pace pace = pace_start(heap, "exporting", export->tree->number_count);
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, false);
    struct object_batch batch;
    while (dominators_next_reachable(export->tree, &cursor, &batch)) {
        objects_measure(heap, &batch);
        if (!visit(context, &batch, error) || !output_is_sound(&export->output, error) ||
            !pace_advance(&pace, batch.count, error)) {
            return false;
        }
    }
    return true;
}

/* A spreadsheet would run a field that starts like a formula, unless an apostrophe comes first. */
static void write_csv_text(struct output *output, const char *text) {
    bool is_like_formula = text[0] != '\0' && strchr("=+-@", text[strspn(text, " \n")]);
    output_literal(output, is_like_formula ? "\"'" : "\"");
    output_text(output, OUTPUT_CSV, text);
    output_literal(output, "\"");
}

static bool write_csv_rows(void *context, struct object_batch *batch, struct heap_error *error) {
    struct export *export = context;
    struct output *output = &export->output;
    if (!objects_name_types(export->heap, batch, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        output_number(output, export_id(batch->ids[i]));
        output_literal(output, ",");
        output_address(output, batch->refs[i].address.raw);
        output_literal(output, ",");
        write_csv_text(output, batch->types[i]);
        output_literal(output, ",");
        output_number(output, batch->bytes[i]);
        output_literal(output, ",");
        output_number(output, dominators_retained(export->tree, batch->ids[i]));
        output_literal(output, ",");
        output_number(output, export_id(dominators_parent(export->tree, batch->ids[i])));
        output_literal(output, "\n");
    }
    return true;
}

static bool export_csv(struct export *export, struct heap_error *error) {
    output_literal(&export->output, "id,address,type,bytes,retained_bytes,dominator_id\n");
    return export_each_batch(export, write_csv_rows, export, error);
}

bool heap_export(struct heap *heap, const struct heap_export_options *options, FILE *stream,
                 struct heap_error *error) {
    static bool (*const writers[])(struct export *, struct heap_error *) = {
        [HEAP_EXPORT_HEAPSNAPSHOT] = export_heapsnapshot,
        [HEAP_EXPORT_CSV] = export_csv,
        [HEAP_EXPORT_FOLDED] = export_folded,
        [HEAP_EXPORT_DOT] = export_dot,
    };
    if ((size_t)options->format >= COUNT_OF(writers)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "no export format has the number %d",
                         (int)options->format);
    }
    struct export export = {
        .heap = heap,
        .options = options,
        .tree = dominators_of(heap, error),
        .output.stream = stream,
    };
    return export.tree && writers[options->format](&export, error) &&
           output_finish(&export.output, error);
}
