/* Asks one view for plots and readouts off the main thread, dropping requests that have gone stale
 * by the time they could start. Main thread. */
#pragma once

#include "app/session.h"

typedef struct RvPainter RvPainter;

typedef struct {
  void (*drawn)(gpointer data, RvPlot *plot);         /* a failure comes as a plot with a message */
  void (*described)(gpointer data, const char *text); /* NULL where there is nothing */
} RvPainterListener;

/* The session must outlive it. */
RvPainter *rv_painter_new(RvSession *session, const RvView *view, const RvPainterListener *listener,
                          gpointer data);
void rv_painter_free(RvPainter *self);

/* The values of the view's parameters, to change in place. */
RvSettings *rv_painter_get_settings(RvPainter *self);
/* Whether a change of the session could change the plot. */
gboolean rv_painter_is_affected(RvPainter *self, guint changes);
/* FALSE if the document lacks what the view needs. */
gboolean rv_painter_draw(RvPainter *self, RvViewport viewport);
/* Gets the plots of the session's expected selections ready, in the viewport last drawn. */
void rv_painter_draw_ahead(RvPainter *self);
/* Gives up the plots asked for so far. FALSE if there were none. */
gboolean rv_painter_cancel(RvPainter *self);

/* These take data coordinates in the viewport that was last drawn. What they find replaces the
 * selection of its kind, or joins it if `extend` is set. */
void rv_painter_describe(RvPainter *self, RvPoint at);
void rv_painter_pick(RvPainter *self, RvPoint at, gboolean extend);
void rv_painter_lasso(RvPainter *self, const RvPoint *outline, int count, gboolean extend);
