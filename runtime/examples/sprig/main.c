/* sprig [--dump] [--stats] FILE: compiles a program, sets up its heap and runs it. */
#include "machine.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

static struct heap_error error = {.message = "out of memory"};

static void require(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "sprig: %s\n", error.message);
        exit(2);
    }
}

static const struct hrt_type *register_type(struct hrt_type_spec spec) {
    spec.scheme = &machine.closures.definition;
    const struct hrt_type *type = hrt_type_register(&spec, &error);
    require(type);
    return type;
}

static void register_types(const struct record *records) {
    static const struct hrt_field cons[] = {HRT_FIELD(struct cons, head, HRT_TAGGED),
                                            HRT_FIELD(struct cons, tail, HRT_TAGGED)};
    static const struct hrt_field number[] = {HRT_FIELD(struct boxed_float, number, HRT_FLOAT)};
    static const enum decode_slot_kind slot_kinds[] = {
        [FIELD_VALUE] = HRT_TAGGED, [FIELD_INT] = HRT_RAW, [FIELD_FLOAT] = HRT_FLOAT};
    typedef struct hrt_type_spec spec;
    machine.closures =
        (struct hrt_closures){.definition = DECODE_OCAML, .on_failure = on_apply_failure};
    require(hrt_closures_register(&machine.closures, &error));
    machine.cons_type = register_type((spec){"cons", HRT_STRUCT(struct cons, cons)});
    machine.float_type = register_type((spec){"float", HRT_STRUCT(struct boxed_float, number)});
    machine.string_type = register_type((spec){"string", .kind = HRT_TEXT});

    machine.record_types = allocate((records ? (size_t)records->index + 1 : 0) * sizeof(void *));
    for (const struct record *record = records; record; record = record->next) {
        struct hrt_field fields[MAX_FIELDS] = {0};
        for (int i = 0; i < record->field_count; i++) {
            fields[i].name = record->field_names[i];
            fields[i].kind = slot_kinds[record->field_kinds[i]];
        }
        machine.record_types[record->index] = register_type(
            (spec){record->name, .fields = fields, .field_count = (size_t)record->field_count});
    }
}

static void add_root(const char *name, void *slots, int count) {
    struct hrt_root_spec root = {name, slots, (size_t)count, .scheme = machine.closures.scheme};
    require(count == 0 || hrt_root_register(&root));
}

static value new_string(const char *text) {
    struct hrt_text *string =
        hrt_text_new(machine.mutator, machine.string_type, text, strlen(text));
    require(string);
    return (value)string;
}

static value new_constant(const struct node *literal) {
    if (literal->kind == NODE_STRING) {
        return new_string(literal->text);
    }
    char *end;
    intmax_t integer = strtoimax(literal->text, &end, 10);
    if (*end == '\0' && integer <= INTPTR_MAX / 2) {
        return of_int((intptr_t)integer);
    }
    bool is_integer = *end == '\0';
    double number = strtod(literal->text, &end);
    if (is_integer || *end != '\0') {
        fail_at(literal->at, "%s is %s", literal->text, is_integer ? "too large" : "not a number");
    }
    return new_float(HRT_HEAP, number);
}

/* Each global is a root of its own name, which is how heapscope will name paths. */
static void load(const struct program *program) {
    register_types(program->records);
    machine.globals = allocate((size_t)program->global_count * sizeof(value));
    for (int i = 0; i < program->global_count; i++) {
        add_root(program->global_names[i], &machine.globals[i], 1);
    }
    machine.constants = allocate((size_t)program->constant_count * sizeof(value));
    add_root("constants", machine.constants, program->constant_count);
    add_root("out of memory", &machine.out_of_memory, 1);
    machine.out_of_memory = new_string("out of memory");
    add_root("expired", &machine.expired, 1);
    machine.expired = new_string("expired");
    for (const struct function *each = program->functions; each; each = each->next) {
        for (int i = 0; i < each->length; i++) {
            machine.source = each->code[i].source;
            if (each->code[i].opcode == OP_CONSTANT) {
                machine.constants[each->code[i].operand] = new_constant(machine.source);
            }
        }
    }
}

static struct program compile_file(const char *path) {
    FILE *file = fopen(path, "r");
    char *source = NULL;
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&source, &capacity, '\0', file) : -1;
    if (!file || ferror(file)) {
        fprintf(stderr, "sprig: %s: %s\n", path, strerror(errno));
        exit(2);
    }
    fclose(file);
    const struct token *tokens =
        tokenize(path, size > 0 ? source : "", size > 0 ? (size_t)size : 0);
    free(source);
    return compile(parse(tokens), builtin_names);
}

static void print_statistics(void) {
    struct decode_statistics heap = hrt_get_statistics().collector;
    struct hrt_region_statistics locals = hrt_get_region_statistics(machine.mutator);
    fprintf(stderr,
            "%" PRIu64 " collections, %" PRIu64 " regions, %" PRIu64 " local bytes, %" PRIu64
            " at most\n",
            heap.minor_collections + heap.major_collections, locals.regions, locals.allocated_bytes,
            locals.high_water_bytes);
}

int main(int argc, char **argv) {
    int dump = 0;
    int statistics = 0;
    const struct option options[] = {{"dump", no_argument, &dump, 1},
                                     {"stats", no_argument, &statistics, 1},
                                     {"help", no_argument, NULL, 'h'},
                                     {0}};
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 0) {
    }
    if (option != -1 || optind != argc - 1) {
        fputs("usage: sprig [--dump] [--stats] FILE\n", option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : 2;
    }
    struct program program = compile_file(argv[optind]);
    if (dump) {
        print_code(&program);
        return 0;
    }
    machine.mutator =
        hrt_init(&(struct hrt_options){.shadow_stack = STACK_BYTES, .attach = true}, &error);
    require(machine.mutator);
    load(&program);
    run_program(&program);
    if (statistics) {
        print_statistics();
    }
    return 0;
}
