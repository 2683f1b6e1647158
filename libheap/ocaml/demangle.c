/* From the compiler's names for modules and functions back to those of the source. */
#include "names.h"

#include <support/text.h>

#include <ctype.h>
#include <stdio.h>

static const char prefix[] = "caml";

/* Dune puts the modules of an executable in one that nobody wrote. */
static void drop_dune_wrapper(char *name) {
    static const char wrapper[] = "Dune.exe.";
    if (text_starts_with(name, wrapper)) {
        memmove(name, name + strlen(wrapper), strlen(name) - strlen(wrapper) + 1);
    }
}

/* "camlStdlib__List.$40_12" becomes "Stdlib.List.@_12". */
static void demangle(const char *symbol, size_t length, char *name, size_t size) {
    size_t used = 0;
    for (size_t i = strlen(prefix); i < length && used + 1 < size; i++) {
        char character = symbol[i];
        if (character == '_' && i + 2 < length && symbol[i + 1] == '_' && used > 0 &&
            name[used - 1] != '.') {
            character = '.';
            i++;
        } else if (character == '$' && i + 2 < length && isxdigit((unsigned char)symbol[i + 1]) &&
                   isxdigit((unsigned char)symbol[i + 2])) {
            character = (char)strtol((const char[]){symbol[i + 1], symbol[i + 2], 0}, NULL, 16);
            i += 2;
        }
        name[used++] = character;
    }
    name[used] = '\0';
    drop_dune_wrapper(name);
}

void ocaml_tidy_scope(char *scope) {
    char *to = scope;
    const char *end = scope + strcspn(scope, ".");
    for (const char *from = scope; *from; from++) {
        bool is_separator =
            from < end && from[0] == '_' && from[1] == '_' && from[2] != '.' && from[2] != '\0';
        from += is_separator;
        *to++ = (char)(is_separator ? '.' : *from);
    }
    *to = '\0';
    drop_dune_wrapper(scope);
}

void ocaml_numbered_name(const char *symbol, char *name, size_t size) {
    demangle(symbol, strlen(symbol), name, size);
}

void ocaml_unit_name(const struct ocaml_unit *unit, char *name, size_t size) {
    demangle(unit->symbol, unit->stem_length, name, size);
}

void ocaml_symbol_name(const char *symbol, char *name, size_t size) {
    size_t length = strlen(symbol);
    if (!text_starts_with(symbol, prefix) || !isupper((unsigned char)symbol[strlen(prefix)])) {
        snprintf(name, size, "%s", symbol);
        return;
    }
    size_t stem = length;
    while (isdigit((unsigned char)symbol[stem - 1])) {
        stem--;
    }
    demangle(symbol, stem < length && symbol[stem - 1] == '_' ? stem - 1 : length, name, size);
    /* Flambda calls a value that has no name after the primitive that made it: "Pmakeblock". */
    const char *last = strrchr(name, '.');
    if (last && isupper((unsigned char)last[1])) {
        demangle(symbol, length, name, size);
    }
}
