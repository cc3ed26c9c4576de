/* Views of a document as a figure, for the command line and the window alike. Worker threads. */
#pragma once

#include "api/command.h"
#include "api/view.h"
#include "render/figure.h"

typedef struct {
  const RvView *view;
  RvRect extent; /* empty for the view's own choice */
} RvFigurePanel;

typedef struct {
  const RvDocument *document;
  const RvSelection *selection;
  const RvFigurePanel *panels;
  int panel_count;
  RvPage page;
  gboolean with_numbers; /* also writes the plotted numbers beside the figure, as NAME.csv */
} RvFigureRequest;

/* Adds the parts that the views need to the request's `document`, which has not been handed on. A
 * model is run for `seconds`, or given 0 for as long as it says. */
gboolean rv_figure_complete(RvJob *job, RvDocument *document, const RvFigureRequest *request,
                            double seconds, GError **error);
/* Draws the views afresh at the page's resolution, with the job's settings. */
gboolean rv_export_figure(RvJob *job, const RvFigureRequest *request, const char *path,
                          GError **error);

extern const RvCommand rv_figure_command;
