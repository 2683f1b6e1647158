/* How much room the parts of a listing take, and which of them are in sight. */
#ifndef BROWSER_LAYOUT_H
#define BROWSER_LAYOUT_H

#include "browser/model/listing.h"
#include "terminal.h"

enum {
    MARGIN = 1,
    COLUMN_GAP = 2,
};

bool layout_has_headings(const struct listing *listing, const struct section *section);
bool layout_has_gap(const struct section *section);

/* The gap, title and headings above its first row. */
int layout_lead_height(const struct listing *listing, const struct section *section);

/* The lines that the items before `end` take, counted no further than `area.height`. */
int layout_height(struct listing *listing, size_t end, struct area area);

/* Moves `top` as little as will bring the cursor into sight, leaving no room unused. */
void layout_scroll(struct listing *listing, struct area area);

/* Sets each section's shown_widths from the rows in sight. A column left out gets 0. */
void layout_columns(struct listing *listing, struct area area);

#endif
