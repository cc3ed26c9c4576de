/* A PDF of many A4 pages, each of lines of text and plots. Places are in mm from the top left. */
#pragma once

#include "api/plot.h"

#define RV_SHEET_WIDTH 210
#define RV_SHEET_HEIGHT 297

/* What one page will show. Any thread may fill one. */
typedef struct RvSheet RvSheet;

/* `name` stands in the PDF's outline. On a `plain` sheet, each cloud of dots is of one colour and
 * has no shades, which takes a tenth of the time and room. */
RvSheet *rv_sheet_new(const char *name, gboolean plain);
void rv_sheet_free(RvSheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvSheet, rv_sheet_free)

/* `y` is the baseline, and `size` in points. */
void rv_sheet_add_text(RvSheet *sheet, double x, double y, double size, gboolean bold,
                       const char *text);
/* What a view should draw for, to fill a box. */
RvViewport rv_sheet_get_viewport(RvRect box);
void rv_sheet_add_plot(RvSheet *sheet, RvRect box, const char *title, RvPlot *plot);

/* Does all that need not wait for the booklet, once the sheet is full. The device reads the plots'
 * buffers. */
void rv_sheet_paint(RvSheet *sheet, RvDevice *device);

/* One thread at a time. */
typedef struct RvBooklet RvBooklet;

RvBooklet *rv_booklet_new(const char *path, const char *title, GError **error);
void rv_booklet_free(RvBooklet *booklet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvBooklet, rv_booklet_free)

/* The sheet has been painted. */
void rv_booklet_add(RvBooklet *booklet, const RvSheet *sheet);
int rv_booklet_count_pages(const RvBooklet *booklet);
/* Reports any failure since it was made. */
gboolean rv_booklet_finish(RvBooklet *booklet, GError **error);
