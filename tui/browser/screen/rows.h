/* Drawing the part of a listing that is in sight. */
#ifndef BROWSER_ROWS_H
#define BROWSER_ROWS_H

#include "browser/model/listing.h"
#include "hits.h"

/* With `hits` NULL, it is drawn as a pane, whose cursor is only a mark, and only once moved. */
void draw_listing(struct listing *listing, struct area area, struct hits *hits);

#endif
