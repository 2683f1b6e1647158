#include "objects.h"
#include "trail.h"

static void release_trail(void *trail) {
    if (trail) {
        trail_deinit(trail);
        free(trail);
    }
}

/* A search that was cancelled can go on later. After any other failure, it must start afresh. */
static bool abandon_trail(struct heap *heap, const struct heap_error *error) {
    if (error->code != HEAP_ERROR_CANCELLED) {
        release_trail(TAKE(heap->attachments[ATTACHMENT_PATHS].data));
    }
    return false;
}

static struct trail *shared_trail(struct heap *heap, struct heap_error *error) {
    struct attachment *attachment = &heap->attachments[ATTACHMENT_PATHS];
    if (!attachment->data) {
        struct trail *trail = calloc(1, sizeof *trail);
        if (!trail) {
            heap_fail_memory(error);
            return NULL;
        }
        if (!trail_init(trail, heap, (struct search_options){0}, error)) {
            release_trail(trail);
            return NULL;
        }
        *attachment = (struct attachment){.data = trail, .release = release_trail};
    }
    return attachment->data;
}

bool heap_path_to(struct heap *heap, heap_id object, struct heap_path *out,
                  struct heap_error *error) {
    *out = (struct heap_path){0};
    struct trail *trail = shared_trail(heap, error);
    return trail && (trail_path_to(trail, object, out, error) || abandon_trail(heap, error));
}

void heap_path_deinit(struct heap_path *path) {
    free(path->steps);
    *path = (struct heap_path){0};
}

static bool path_avoiding(struct heap *heap, heap_id object, struct search_options options,
                          struct heap_path *out, struct heap_error *error) {
    if (options.ignored->rules.count == 0) {
        return heap_path_to(heap, object, out, error);
    }
    CLEANUP(trail_deinit) struct trail trail = {0};
    return trail_init(&trail, heap, options, error) && trail_path_to(&trail, object, out, error);
}

/* Each path is the shortest that remains once the roots of those before it are ignored. */
static bool collect_paths(struct heap *heap, const struct heap_path_query *query,
                          struct heap_paths *paths, struct heap_error *error) {
    CLEANUP(ignore_deinit) struct ignore_list ignored = {0};
    for (size_t i = 0; i < query->ignored_count; i++) {
        if (!vector_push(&ignored.rules, query->ignored[i])) {
            return heap_fail_memory(error);
        }
    }
    while (paths->count < query->limit) {
        struct heap_path *items = reallocarray(paths->items, paths->count + 1, sizeof *items);
        if (!items) {
            return heap_fail_memory(error);
        }
        paths->items = items;
        struct heap_path *path = &items[paths->count];
        struct search_options options = {.ignored = &ignored,
                                         .without_static_data = paths->count > 0};
        if (!path_avoiding(heap, query->object, options, path, error)) {
            return false;
        }
        if (path->count == 0) {
            break;
        }
        paths->count++;
        if (!vector_push(&ignored.rules, (struct heap_ignore){.root = path->steps[0].label})) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

bool heap_paths_to(struct heap *heap, const struct heap_path_query *query, struct heap_paths *out,
                   struct heap_error *error) {
    *out = (struct heap_paths){0};
    if (!collect_paths(heap, query, out, error)) {
        heap_paths_deinit(out);
        return false;
    }
    return true;
}

void heap_paths_deinit(struct heap_paths *paths) {
    for (size_t i = 0; i < paths->count; i++) {
        heap_path_deinit(&paths->items[i]);
    }
    free(paths->items);
    *paths = (struct heap_paths){0};
}

/* The object that the root of `later` with the same name holds, if there is one. */
static bool counterpart_of_root(struct heap *heap, uint64_t index, struct heap *later, heap_id *out,
                                struct heap_error *error) {
    struct heap_root root;
    if (!heap_root(heap, index, &root, error)) {
        return false;
    }
    *out = HEAP_NO_OBJECT;
    for (size_t i = 0; i < later->roots.count; i++) {
        size_t place = (index + i) % later->roots.count; /* it has most likely kept its place */
        struct heap_root other;
        if (later->roots.items[place].kind != root.kind) {
            continue;
        }
        if (!heap_root(later, place, &other, error)) {
            return false;
        }
        if (strcmp(other.name, root.name) == 0) {
            *out = heap_referent(later, later->roots.items[place].target);
            break;
        }
    }
    return true;
}

/* Moves `counterpart` along the field that leads from `holder` to `object`. */
static bool follow_alike(struct heap *heap, heap_id holder, heap_id object, struct heap *later,
                         heap_id *counterpart, struct heap_error *error) {
    struct heap_path_step step;
    struct heap_object description;
    if (!heap_step_between(heap, holder, object, &step, error) ||
        !heap_describe(later, *counterpart, &description, error)) {
        return false;
    }
    struct heap_field field = {.object = HEAP_NO_OBJECT};
    if (step.field < description.field_count) {
        heap_field(later, *counterpart, step.field, &field);
    }
    *counterpart = field.kind == HEAP_FIELD_REF ? field.object : HEAP_NO_OBJECT;
    return true;
}

static bool follow_path(const struct search *search, heap_id object, struct heap *later,
                        heap_id *out, struct heap_error *error) {
    struct heap *heap = search->heap;
    AUTO_VECTOR(heap_id) below = {0};
    struct origin origin = search_origin(search, object);
    for (; origin.holder != HEAP_NO_OBJECT; origin = search_origin(search, object)) {
        if (!vector_push(&below, object)) {
            return heap_fail_memory(error);
        }
        object = origin.holder;
    }
    if (origin.root == HEAP_NO_ROOT) {
        *out = heap_referent(later, heap_object_address(heap, object));
    } else if (!counterpart_of_root(heap, origin.root, later, out, error)) {
        return false;
    }
    struct pace pace = pace_start(later, "finding the same object again", below.count);
    while (below.count > 0 && *out != HEAP_NO_OBJECT) {
        heap_id next = below.items[--below.count];
        if (!follow_alike(heap, object, next, later, out, error) ||
            !pace_advance(&pace, 1, error)) {
            return false;
        }
        object = next;
    }
    return true;
}

bool heap_counterpart(struct heap *heap, heap_id object, struct heap *later, heap_id *out,
                      struct heap_error *error) {
    *out = HEAP_NO_OBJECT;
    struct trail *trail = shared_trail(heap, error);
    if (!trail || !search_seek(&trail->search, object, error)) {
        return abandon_trail(heap, error);
    }
    heap_id found = HEAP_NO_OBJECT;
    if (search_has_found(&trail->search, object) &&
        !follow_path(&trail->search, object, later, &found, error)) {
        return false;
    }
    if (found == HEAP_NO_OBJECT) {
        return true;
    }
    const char *type = objects_type_of(heap, index_ref(&heap->index, object));
    const char *found_type = objects_type_of(later, index_ref(&later->index, found));
    if (!type || !found_type) {
        return heap_fail_memory(error);
    }
    *out = strcmp(type, found_type) == 0 ? found : HEAP_NO_OBJECT;
    return true;
}
