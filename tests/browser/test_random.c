/* Thousands of seeded keys, clicks and resizes. A sanitizer build makes the most of them. */
#include "heaps.h"
#include "tmux.h"

#include "support/cli.h"
#include "support/random.h"
#include "support/testing.h"

#include <support/vector.h>

enum {
    ROUNDS = 40,
    GESTURES_PER_ROUND = 40,
};

typedef VECTOR(const char *) key_list;

#define PICK(seed, choices) (choices)[random_below(seed, COUNT_OF(choices))]

/*
 * Nothing here quits, and every prompt is finished by the gesture that opens it, so that no stray
 * text can become the name of a file.
 */
static void add_gesture(uint64_t *seed, key_list *keys) {
    static const char *const single[] = {
        "j",     "j",     "j", "k",     "Down", "Up",     "Left", "Right", "Right", "Enter",
        "Enter", "Enter", "l", "h",     "h",    "BSpace", "g",    "G",     "NPage", "PPage",
        "O",     "t",     "T", "o",     "R",    "b",      "S",    "!",     "L",     "p",
        "r",     "i",     "d", "[",     "]",    "x",      "W",    "n",     "N",     "s",
        "I",     "u",     "c", "Space", "Tab",  "?",      "F5",   "é",     "C-a",   "Escape",
    };
    static const char *const prompts[] = {"/", "\\", ":"};
    static const char *const answers[] = {
        "",
        "e",
        "0x7",
        "string",
        "漢字",
        "cache",
        "keeper",
        "0",
        "-1",
        "top",
        "top -n 0",
        "summary",
        "find --type string",
        "find '",
        "decode 1",
        "path cache",
        "blocks cache",
        "check",
        "diff",
        "origins[1]",
    };
    uint64_t kind = random_below(seed, 20);
    bool fits = true;
    if (kind == 0) {
        fits = vector_push(keys, PICK(seed, prompts)) && vector_push(keys, PICK(seed, answers)) &&
               vector_push(keys, "Enter");
    } else if (kind == 1) {
        static const int buttons[] = {0, 0, 64, 65};
        int button = PICK(seed, buttons);
        /* At the top or the left, and so never on the part of the key bar that quits. */
        bool is_at_top = random_below(seed, 2);
        int column = 1 + (int)random_below(seed, is_at_top ? 60 : 8);
        int line = 1 + (int)random_below(seed, is_at_top ? 3 : 40);
        fits = vector_push(keys, text("\033[<%d;%d;%dM", button, column, line));
    } else {
        fits = vector_push(keys, PICK(seed, single));
    }
    require(fits);
}

static void abuse(uint64_t seed) {
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE key_list keys = {0};
        for (int gesture = 0; gesture < GESTURES_PER_ROUND; gesture++) {
            add_gesture(&seed, &keys);
        }
        require(vector_push(&keys, NULL));
        press_keys(keys.items);
        int width = 1 + (int)random_below(&seed, 220);
        terminal_resize(width, 1 + (int)random_below(&seed, 70));
    }
    terminal_resize(80, 24);
    enter(":decode 0x5eed");
    see_view("decode 0x5eed");
    quit_browser();
}

static void on_a_damaged_heap(void **state) {
    (void)state;
    const char *core = copy_of(cache_snapshot());
    json_t *cache = heapscope_json(0, "show", core, "cache");
    poke_core(core, address_at(cache, "fields.1.target"), UINT64_MAX);
    poke_core(core, address_at(cache, "fields.0.target") + 64, 8);
    browse(core);
    abuse(1);
}

static void on_odd_strings_and_an_escape(void **state) {
    (void)state;
    browse(escape_snapshot());
    abuse(2);
}

static void on_ocaml(void **state) {
    (void)state;
    browse(ocaml_core());
    abuse(3);
}

static void on_a_live_process(void **state) {
    (void)state;
    struct child cache = start_cache("2000");
    browse("--pid", cache.pid_text);
    abuse(4);
    heapscope_json(0, "summary", "--pid", cache.pid_text);
    child_stop(&cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_damaged_heap),
        cmocka_unit_test(on_odd_strings_and_an_escape),
        cmocka_unit_test(on_ocaml),
        cmocka_unit_test(on_a_live_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
