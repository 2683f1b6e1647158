/* The screen: a title bar, any banners, the view and its pane, a status line and the key bar. */
#include "browser.h"

#include "screen/layout.h"
#include "screen/pen.h"
#include "screen/rows.h"

#include <string.h>
#include <sys/param.h>

enum {
    LEAST_LIST_WIDTH = 82,
    WIDE = 120,
    VERY_WIDE = 200, /* enough for any list and a pane */
    LEAST_LIST_HEIGHT = 6,
    LEAST_PANE_HEIGHT = 3,
    ROOMY_HEIGHT = 30,
    CRUMB_WIDTH = 36,
};

static struct pen take_top_line(struct area *area) {
    struct pen pen = pen_on_line(*area, 0);
    area->y++;
    area->height--;
    return pen;
}

static void describe_target(const struct browser *browser, char *text, size_t size) {
    struct target target = browser->session.target;
    const struct live *live = &browser->live;
    if (target.path) {
        snprintf(text, size, "%s ", basename(target.path));
    } else {
        snprintf(text, size, "pid %d %s ", (int)target.pid,
                 live->has_exited     ? "exited"
                 : live->is_automatic ? "live, auto"
                                      : "live");
    }
}

static int crumb_width(const struct browser *browser, size_t depth) {
    int width = text_width(view_title(browser->views.list.items[depth]));
    return depth + 1 < browser->views.list.count ? MIN(width, CRUMB_WIDTH) : width;
}

static void draw_crumbs(struct browser *browser, struct pen *pen) {
    const char *separator = glyph(" › ", " > ");
    size_t count = browser->views.list.count;
    size_t first = count;
    for (int room = pen->end - pen->x - 1; first > 0; first--) {
        room -= crumb_width(browser, first - 1) + 3;
        if (room < 0 && first < count) {
            break;
        }
    }
    pen_text(pen, INK_BAR, first > 0 ? glyph("…", "~") : "");
    for (size_t depth = first; depth < count; depth++) {
        struct cell title;
        format_text(view_title(browser->views.list.items[depth]), &title);
        pen_text(pen, INK_BAR, depth > 0 ? separator : "");
        int width = crumb_width(browser, depth);
        hits_add(&browser->hits, (struct area){pen->x, pen->y, width, 1}, HIT_CRUMB, depth);
        pen_cell(pen, depth + 1 == count ? INK_BAR_STRONG : INK_BAR, &title, width, FIT_ENDS);
    }
}

static void draw_title_bar(struct browser *browser, struct pen pen) {
    char text[QUERY_SIZE];
    struct cell target;
    describe_target(browser, text, sizeof text);
    format_text(text, &target);
    int target_width = MIN(target.width, pen.end / 3);
    struct pen right = {.x = pen.end - target_width, .y = pen.y, .end = pen.end};
    pen_cell(&right, INK_BAR, &target, target_width, FIT_ENDS);

    pen.end -= target_width + 1;
    const struct session *session = &browser->session;
    if (session_knows(session, STAGE_CHECK) && session->analysis.check->verdict == HEAP_CORRUPT) {
        static const char alarm[] = " corrupt ";
        struct area spot = {MAX(pen.end - text_width(alarm), 0), pen.y, text_width(alarm), 1};
        struct pen chip = pen_on_line(spot, 0);
        pen_text(&chip, INK_ALARM, alarm);
        chip.end++;
        pen_text(&chip, INK_BAR, " ");
        hits_add(&browser->hits, spot, HIT_ACTION, ACTION_FINDINGS);
        pen.end = spot.x - 1;
    }
    pen_text(&pen, INK_CURSOR, " heapscope ");
    pen_text(&pen, INK_BAR, " ");
    draw_crumbs(browser, &pen);
    pen.end++;
    pen_fill(&pen, INK_BAR, " ", pen.end);
}

static void draw_banners(const struct browser *browser, struct area *area) {
    char warning[QUERY_SIZE];
    if (area->height > 1 && session_warning(&browser->session, warning, sizeof warning)) {
        struct pen pen = take_top_line(area);
        pen_text(&pen, INK_BANNER, " ");
        pen_text(&pen, INK_BANNER, warning);
        pen_fill(&pen, INK_BANNER, " ", pen.end);
    }
    if (area->height > LEAST_LIST_HEIGHT && !browser->session.target.path) {
        struct pen pen = take_top_line(area);
        if (browser->session.history.count > 0) {
            pen_text(&pen, INK_DIM, glyph("─ ", "- "));
            json_t *line = history_line(&browser->session.history, area->width);
            pen_spans(&pen, json_object_get(line, "spans"));
            json_decref(line);
        }
        pen_fill(&pen, INK_DIM, glyph("─", "-"), pen.end);
    }
}

static void draw_rule(struct pen pen, const char *title) {
    pen_fill(&pen, INK_DIM, glyph("─", "-"), pen.x + 1);
    if (title[0]) {
        pen_text(&pen, INK_DIM, " ");
        pen_text(&pen, INK_TITLE, title);
        pen_text(&pen, INK_DIM, " ");
    }
    pen_fill(&pen, INK_DIM, glyph("─", "-"), pen.end);
}

/* Takes the pane's room from `list`. It has no height if there is no room for it. */
static struct area split_off_pane(struct view *view, struct area *list) {
    struct area pane = *list;
    const struct view_type *type = view->place.type;
    if (list->width >= (type->pane_width > 0 ? LEAST_LIST_WIDTH + type->pane_width : VERY_WIDE)) {
        pane.width = MAX(type->pane_width, list->width / 3);
        list->width -= pane.width + 1;
        pane.x = list->x + list->width + 1;
        return pane;
    }
    if (view->pane.item_count == 0 && !view->listing.is_frozen) {
        return (struct area){0};
    }
    int wanted = MAX(type->pane_height, list->height > ROOMY_HEIGHT ? list->height / 5 : 0);
    const struct table *first = view->pane.page.tables;
    if (wanted > 0 && first->columns == painted_columns) {
        /* Half a picture is no use. */
        wanted = MAX(wanted, (int)first->row_count + 1);
    }
    struct listing *listing = &view->listing;
    int most = list->height - LEAST_LIST_HEIGHT;
    if (type->filler) {
        most =
            list->height - layout_height(listing, listing_start_of(listing, type->filler), *list);
        most -= most > LEAST_PANE_HEIGHT; /* a blank line between them */
    }
    int spare = list->height - layout_height(listing, listing->item_count, *list) - 1;
    pane.height = MAX(spare, MIN(wanted, most));
    pane.height = pane.height >= LEAST_PANE_HEIGHT ? pane.height : 0;
    list->height -= pane.height;
    pane.y += list->height;
    return pane;
}

static void draw_pane(struct view *view, struct area pane) {
    for (int line = 0; pane.x > 0 && line < pane.height; line++) {
        struct pen border = {.x = pane.x - 1, .y = pane.y + line, .end = pane.x};
        pen_text(&border, INK_DIM, line == 0 ? glyph("┌", "+") : glyph("│", "|"));
    }
    if (view->pane.item_count > 0 || pane.x > 0) {
        draw_rule(take_top_line(&pane), view->pane.page.title);
        view->pane.is_frozen = view->listing.is_frozen;
        draw_listing(&view->pane, pane, NULL);
    }
}

static void draw_view(struct browser *browser, struct view *view, struct area area) {
    bool has_pane = !browser->hides_pane && !view->place.type->is_plain;
    struct area pane = {0};
    if (has_pane) {
        view_update_pane(view, &browser->session);
        pane = split_off_pane(view, &area);
    }
    draw_listing(&view->listing, area, &browser->hits);
    if (pane.height > 0) {
        draw_pane(view, pane);
    }
}

static void draw_progress(const struct work *work, struct pen pen) {
    enum {
        BAR_WIDTH = 24
    };
    int start = pen.x;
    double fraction = work->fraction >= 0 ? MIN(work->fraction, 1) : 0;
    pen_fill(&pen, INK_BLUE, glyph("━", "#"), start + (int)(fraction * BAR_WIDTH));
    pen_fill(&pen, INK_DIM, glyph("─", "."), start + BAR_WIDTH);
    char percent[16];
    snprintf(percent, sizeof percent, " %3d%%  ", (int)(fraction * 100));
    pen_text(&pen, INK_STRONG, work->fraction >= 0 ? percent : "  ");
    pen_text(&pen, INK_PLAIN, work->activity);
    pen_text(&pen, INK_DIM, "   Esc cancels");
}

/* Returns where the caret goes. */
static int draw_prompt(const struct prompt *prompt, struct pen pen) {
    struct cell text;
    format_text(prompt->text, &text);
    pen_text(&pen, INK_TITLE, prompt->label);
    pen_cell(&pen, INK_PLAIN, &text, MIN(text.width, pen.end - pen.x - 1), FIT_ENDS);
    int caret = pen.x++;
    pen_text(&pen, INK_DIM, prompt->text[0] ? "" : prompt->hint);
    return caret;
}

static void draw_position(struct listing *listing, struct pen pen) {
    const struct arrangement *arrangement = &listing->arrangement;
    if (arrangement->filter[0]) {
        pen_text(&pen, INK_DIM, "filter ");
        pen_text(&pen, INK_WARNING, arrangement->filter);
        pen_text(&pen, INK_DIM, " (Esc clears)  ");
    }
    if (arrangement->sort) {
        pen_text(&pen, INK_DIM, "sorted by ");
        pen_text(&pen, INK_PLAIN, arrangement->sort->heading);
    }
    if (listing->items_shown >= listing->item_count) {
        return;
    }
    const struct section *section = listing_section(listing, listing->cursor);
    char position[80] = "";
    if (section->row_count > listing->items_shown && section->table->key) {
        snprintf(position, sizeof position, "%s of %s ",
                 format_count(listing->cursor - section->first_item + 1).text,
                 format_count(section->row_count).text);
    } else if (listing->top + listing->items_shown < listing->item_count) {
        snprintf(position, sizeof position, "more below ");
    }
    pen.x = MAX(pen.x + 1, pen.end - text_width(position));
    pen_text(&pen, INK_DIM, position);
}

static void draw_status(struct browser *browser, void (*show)(int caret_x, int y)) {
    struct area area = terminal_area();
    struct pen pen = pen_on_line(area, MAX(area.height - 2, 0));
    int caret = -1;
    struct pen eraser = pen;
    pen_fill(&eraser, INK_PLAIN, " ", pen.end);
    pen.x += MARGIN;
    if (browser->prompt.action != ACTION_NONE) {
        caret = draw_prompt(&browser->prompt, pen);
    } else if (browser->work.activity && !(browser->work.in_background && browser->message[0])) {
        draw_progress(&browser->work, pen);
    } else if (browser->message[0]) {
        pen_text(&pen, browser->message_ink, browser->message);
    } else if (browser_view(browser)) {
        draw_position(&browser_view(browser)->listing, pen);
    }
    show(caret, pen.y);
}

void browser_draw_status(struct browser *browser) {
    draw_status(browser, terminal_show_line);
}

static int hint_width(enum action action) {
    const struct binding *binding = binding_of(action);
    return (int)(strlen(name_of_key(binding->keys[0]).text) + strlen(binding->name)) + 3;
}

static bool is_drawn(const struct hits *hits, int y, enum action action) {
    for (size_t index = 0; index < hits->list.count; index++) {
        const struct hit *hit = &hits->list.items[index];
        if (hit->area.y == y && hit->value == action) {
            return true;
        }
    }
    return false;
}

static void draw_hints(struct browser *browser, struct pen *pen, const enum action *actions) {
    for (; *actions != ACTION_NONE; actions++) {
        if (is_drawn(&browser->hits, pen->y, *actions)) {
            continue;
        }
        if (pen->x + hint_width(*actions) > pen->end) {
            return;
        }
        const struct binding *binding = binding_of(*actions);
        struct area spot = {pen->x, pen->y, hint_width(*actions), 1};
        hits_add(&browser->hits, spot, HIT_ACTION, *actions);
        pen_text(pen, INK_BAR, " ");
        pen_text(pen, INK_BAR_STRONG, name_of_key(binding->keys[0]).text);
        pen_text(pen, INK_BAR, " ");
        pen_text(pen, INK_BAR, binding->name);
        pen_text(pen, INK_BAR, " ");
    }
}

static void draw_key_bar(struct browser *browser, struct pen pen) {
    static const enum action of_a_list[] = {ACTION_FOLLOW,    ACTION_BACK,   ACTION_PATH,
                                            ACTION_REFERRERS, ACTION_SEARCH, ACTION_FILTER,
                                            ACTION_SORT,      ACTION_NONE};
    static const enum action of_a_process[] = {ACTION_CAPTURE, ACTION_AUTO_CAPTURE, ACTION_COMPARE,
                                               ACTION_NONE};
    static const enum action if_room[] = {ACTION_TREE,   ACTION_TYPES,    ACTION_ROOTS,
                                          ACTION_BLOCKS, ACTION_FINDINGS, ACTION_GO_TO,
                                          ACTION_WRITE,  ACTION_NONE};
    static const enum action none[] = {ACTION_NONE};
    const struct view *view = browser_view(browser);
    static const enum action always[] = {ACTION_HELP, ACTION_CLOSE, ACTION_NONE};
    int end = pen.end;
    pen.end = MAX(end - hint_width(always[0]) - hint_width(always[1]), 0);
    if (view) {
        bool is_live = !browser->session.target.path && !browser->live.has_exited;
        int reserved = is_live ? hint_width(ACTION_CAPTURE) : 0;
        if (is_live && browser->views.list.count == 1) {
            reserved += hint_width(ACTION_AUTO_CAPTURE) + hint_width(ACTION_COMPARE);
        }
        pen.end -= reserved;
        draw_hints(browser, &pen, view->place.type->hints ? view->place.type->hints : of_a_list);
        pen.end += reserved;
        draw_hints(browser, &pen, is_live ? of_a_process : none);
        draw_hints(browser, &pen, end >= WIDE ? if_room : none);
    }
    pen_fill(&pen, INK_BAR, " ", pen.end);
    pen.end = end;
    draw_hints(browser, &pen, view ? always : &always[1]);
    pen_fill(&pen, INK_BAR, " ", pen.end);
}

void browser_draw(struct browser *browser) {
    struct area area = terminal_area();
    struct view *view = browser_view(browser);
    browser->hits.list.count = 0;
    terminal_erase();
    if (area.height >= 4) {
        draw_key_bar(browser, pen_on_line(area, area.height - 1));
        area.height -= 2;
        draw_title_bar(browser, take_top_line(&area));
        draw_banners(browser, &area);
        if (area.height > ROOMY_HEIGHT) {
            take_top_line(&area);
        }
        if (view) {
            draw_view(browser, view, area);
        } else {
            char buffer[32];
            struct pen pen = pen_on_line(area, 0);
            pen_text(&pen, INK_DIM, " Opening ");
            pen_text(&pen, INK_DIM, target_name(browser->session.target, buffer));
        }
    }
    draw_status(browser, terminal_show);
}
