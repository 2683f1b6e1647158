/* Each view, in a real terminal, against what the batch commands say of the same heap. */
#include "heaps.h"
#include "tmux.h"

#include "support/cli.h"
#include "support/testing.h"

#include <inttypes.h>
#include <unistd.h>

static json_t *show(const char *core, const char *object) {
    return heapscope_json(0, "show", core, object);
}

static void overview_selects_the_first_suspect(void **state) {
    (void)state;
    const char *screen = browse(cache_snapshot());
    const char *const parts[] = {"hrt",           "quiescent",    "reachable", "garbage",
                                 "free",          "external",     "█",         "clean",
                                 "cache.buckets", "4,511 objects"};
    for (size_t index = 0; index < sizeof parts / sizeof *parts; index++) {
        assert_contains(screen, parts[index]);
    }
    assert_contains(see_selected("cache.pending_traces"), "list of 250 trace");
    press("Enter", "p");
    see_view("path");
    see_selected(".pending_traces");
    quit_browser();
}

static void overview_outlines_the_dominator_tree(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("G");
    assert_contains(see_selected("└ .buckets"), "buckets");
    press("k");
    assert_contains(see_selected("├ .pending_traces"), "list of 250 trace");
    press("Enter");
    assert_contains(see_view("trace"), "held by cache.pending_traces\n");
    press("h");
    enter("/Verdict");
    press("Enter");
    assert_contains(see_view("findings"), "what it demands");
    quit_browser();
}

static void overview_opens_with_the_crash(void **state) {
    (void)state;
    struct child cache = start_cache("2000");
    assert_contains(browse(child_crash(&cache)), "SIGABRT");
    see_selected("cache.pending_traces");
    quit_browser();
}

static void tree_descends_to_an_object_and_back(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("t");
    assert_contains(see_view("dominators"), "99.9%");
    press("Enter");
    assert_contains(see_selected("list, 250 cells"), "█");
    press("j", "l");
    see_view(".buckets");
    press("BSpace");
    see_view("cache");
    see_selected("buckets");
    press("k", "Enter", "Enter");
    assert_contains(see_view("string"), "header");
    quit_browser();
}

static void types_lead_to_instances(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("T");
    see_view("types");
    enter("/entry");
    assert_contains(see_selected("entry"), "2,000");
    press("Enter", "G");
    see("2,000 of 2,000");
    press("Enter");
    see("score");
    quit_browser();
}

static void roots_lead_to_an_object_word_by_word(void **state) {
    (void)state;
    json_t *cache = show(cache_snapshot(), "cache");
    browse(cache_snapshot());
    press("o");
    see("origins[3]");
    assert_contains(see_selected("cache"), " KiB");
    press("Enter");
    assert_contains(see_view("cache"), string_at(cache, "address"));
    const char *row = see_selected("buckets");
    assert_contains(row, string_at(cache, "fields.0.raw"));
    assert_contains(row, "pointer");
    assert_contains(row, "ref");

    press("j", "W");
    see(text("watch -l *(unsigned long *) %s", string_at(cache, "fields.1.address")));
    press("j");
    see_selected("float");
    see("exponent");
    press("k", "k", "k");
    see_selected("header");
    assert_contains(see("pfbits"), "4 payload words");
    press("d");
    assert_contains(see_view("decode"), "pointer x 2, float, raw");
    quit_browser();
}

static void the_pane_draws_every_bit_of_a_word(void **state) {
    (void)state;
    uint64_t word = address_at(show(cache_snapshot(), "cache"), "fields.0.raw");
    char bits[65] = "";
    for (int bit = 0; bit < 64; bit++) {
        bits[63 - bit] = word >> bit & 1 ? '1' : '0';
    }
    browse(cache_snapshot());
    enter(":cache");
    see(bits);
    press("Tab");
    see_no(bits);
    quit_browser();
}

static void neighbours_and_referrers(void **state) {
    (void)state;
    json_t *first = show(cache_snapshot(), "origins[0]");
    json_t *second = show(cache_snapshot(), "origins[1]");
    browse(cache_snapshot());
    enter(":origins[0]");
    press("]");
    see(text("string at %s", string_at(second, "address")));
    press("[");
    see(text("string at %s", string_at(first, "address")));
    press("r");
    assert_contains(see_view("referrers"), "origins[0]");
    press("j", "Enter");
    see_view("entry");
    quit_browser();
}

static void strings_have_text_and_hex_forms(void **state) {
    (void)state;
    browse(cache_snapshot());
    enter(":origins[2]");
    press("x");
    see_view("string as text");
    see_selected("db-02.example.org");
    press("x");
    see_selected("64 62 2d 30 32 2e 65 78  61 6d 70 6c 65 2e 6f 72  db-02.example.or");
    press("x");
    see("header");
    quit_browser();
}

static void regions_stand_beside_their_frames(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("R");
    see_selected("serve (leaky-cache.c:");
    assert_contains(see("the frames that began them"), "region begun at handle_request");
    const char *mark = strstr(strstr(see("#0"), "#0"), "›");
    require(mark);
    assert_contains(text("%.50s", mark), "region begun at serve");
    press("Enter");
    see("192.0.2.7:4711");
    press("S");
    assert_contains(see_view("stacks"), "main (leaky-cache.c:");
    quit_browser();
}

static void the_map_leads_to_lines_and_objects(void **state) {
    (void)state;
    json_t *blocks = heapscope_json(0, "blocks", cache_snapshot());
    uint64_t second = address_at(blocks, "blocks.1.address");
    uint64_t line_bytes = (uint64_t)integer_at(blocks, "blocks.1.line_bytes");
    browse(cache_snapshot());
    press("b");
    assert_contains(see_view("heap map"), "◆ ▆ ▆");
    press("Right");
    see(text("block at %#" PRIx64, second));
    press("Enter", "Right", "Down");
    const char *screen = see(text("line 65 at %#" PRIx64, second + 65 * line_bytes));
    assert_true(strstr(screen, "\n recorded") < strstr(screen, "\n recomputed"));
    press("Enter");
    see_view("objects");
    see_selected("reachable");
    press("h", "h", "x");
    assert_contains(see_view("blocks"), "holes");
    quit_browser();
}

static void lines_show_marks_and_pins(void **state) {
    (void)state;
    browse(odd_snapshot());
    press("b", "Enter");
    const char *screen = see("\n recorded       ■■·");
    assert_contains(screen, "\n recomputed     ■■·");
    assert_contains(screen, "\n                ▲P\n");
    quit_browser();
}

static void ocaml_has_a_map_too(void **state) {
    (void)state;
    browse(ocaml_core());
    press("b");
    see("minor heap");
    press("Enter");
    assert_lacks(see("part 0 at"), "recorded");
    press("Enter");
    see_view("objects");
    press("R");
    see("no regions");
    quit_browser();
}

static void findings_land_on_the_bad_word(void **state) {
    (void)state;
    const char *core = copy_of(cache_snapshot());
    poke_core(core, address_at(show(core, "cache"), "fields.1.address"), 0xdeadbee0);
    const char *rule = string_at(heapscope_json(1, "check", core), "findings.0.rule");
    assert_contains(browse(core), "corrupt");
    press("!");
    see_view("findings");
    see_selected(rule);
    press("Enter");
    assert_contains(see_selected("0xdeadbee0"), "pending_traces");
    press("Enter");
    see_selected("not in the dump");
    quit_browser();
}

static void two_files_open_on_their_diff(void **state) {
    (void)state;
    const char *later = cache_snapshot_of("4000");
    terminal_run(80, 24, ARGV(built_path("tui/heapscope"), cache_snapshot(), later));
    assert_contains(see_selected("cache.pending_traces"), "+250");
    quit_browser();

    browse(later);
    press("c");
    see("nothing to compare with");
    enter(text(":diff %s", cache_snapshot()));
    see_selected("+250");
    quit_browser();
}

static void commands_and_addresses_follow_a_colon(void **state) {
    (void)state;
    json_t *cache = show(cache_snapshot(), "cache");
    browse(cache_snapshot());
    enter(text(": 0X%" PRIX64 " ", address_at(cache, "fields.2.address")));
    see_selected("hit_rate");
    enter(string_at(cache, "fields.1.address"));
    see_selected("pending_traces");
    enter(":find --string 'user:0000001234'");
    see_selected("user:0000001234");
    press("L");
    see_selected("cache.pending_traces");
    enter(":nonsense");
    see("\"nonsense\" is neither an address");
    enter(":top --group nonsense");
    see("--group takes");
    enter(":check --junit heap.xml");
    see("--junit works only from a shell");
    enter(":capture");
    see("run that from a shell");
    enter(text(":%#" PRIx64,
               address_at(heapscope_json(0, "roots", cache_snapshot()), "roots.0.address")));
    see_view("memory at");
    see_selected(string_at(cache, "address"));
    quit_browser();
}

static void help_lists_the_keys(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("?");
    assert_contains(see_view("help"), "Dominator tree");
    enter("/Backspace");
    see_selected("Go back");
    press("q");
    see_view("overview");
    press("q");
    assert_int_equal(terminal_await_exit(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overview_selects_the_first_suspect),
        cmocka_unit_test(overview_outlines_the_dominator_tree),
        cmocka_unit_test(overview_opens_with_the_crash),
        cmocka_unit_test(tree_descends_to_an_object_and_back),
        cmocka_unit_test(types_lead_to_instances),
        cmocka_unit_test(roots_lead_to_an_object_word_by_word),
        cmocka_unit_test(the_pane_draws_every_bit_of_a_word),
        cmocka_unit_test(neighbours_and_referrers),
        cmocka_unit_test(strings_have_text_and_hex_forms),
        cmocka_unit_test(regions_stand_beside_their_frames),
        cmocka_unit_test(the_map_leads_to_lines_and_objects),
        cmocka_unit_test(lines_show_marks_and_pins),
        cmocka_unit_test(ocaml_has_a_map_too),
        cmocka_unit_test(findings_land_on_the_bad_word),
        cmocka_unit_test(two_files_open_on_their_diff),
        cmocka_unit_test(commands_and_addresses_follow_a_colon),
        cmocka_unit_test(help_lists_the_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
