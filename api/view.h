/* Views turn a document and a selection into a plot. Worker threads; several may run at once. */
#pragma once

#include "api/document.h"
#include "api/plot.h"

RV_BEGIN_PUBLIC

/* Shared by all views. Unit or neuron number n of a list is drawn in rv_colour_nth(n). */
typedef struct {
  GArray *units;   /* int ids */
  GArray *spikes;  /* guint32, ascending: lassoed, and highlighted until they are split off */
  GArray *neurons; /* guint32, numbered through the populations in order */
  GArray *listed;  /* int ids: the rows of a table that the user has sorted or filtered, or NULL */
} RvSelection;

RvSelection *rv_selection_new(void);
RvSelection *rv_selection_copy(const RvSelection *selection);
void rv_selection_free(RvSelection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvSelection, rv_selection_free)

typedef struct {
  const RvDocument *document;
  const RvSelection *selection;
  RvViewport viewport;
} RvScene;

typedef struct {
  double x, y;
} RvPoint;

/* Where the window first shows a view. A page is cut into bands, and each band into panels. Tables
 * of these end with an empty entry. */
typedef struct {
  const char *page;  /* "Recording", "Units", "Overview", "Network", "Model", or a new title */
  int band, order;   /* from the top left; gaps in the numbers are closed */
  int size;          /* against the band's other panels; 0 counts as 1 */
  gboolean is_spare; /* shown only in the stead of a view of its band that does not suit */
} RvViewPlace;
#define RV_PLACES(...) ((const RvViewPlace[]){__VA_ARGS__, {0}})

/* A key that steps one of a view's parameters. Tables of these end with an empty entry. */
typedef struct {
  const char *trigger; /* as "w" or "<Alt>w" */
  const char *param;
} RvViewKey;
#define RV_KEYS(...) ((const RvViewKey[]){__VA_ARGS__, {0}})

typedef struct {
  const char *name; /* for --view; views that need different parts may share one */
  const char *title;
  RvPart needs;
  const RvParam *params; /* or NULL */
  /* With nothing selected, it still shows something worth a figure. */
  RvPlot *(*draw)(RvJob *job, const RvScene *scene, GError **error);

  /* The rest are optional, and take data coordinates. */
  char *(*describe)(RvJob *job, const RvScene *scene, RvPoint at);
  /* Adds what lies at the point, or inside the outline, to a selection. */
  void (*pick)(RvJob *job, const RvScene *scene, RvPoint at, RvSelection *into);
  void (*lasso)(RvJob *job, const RvScene *scene, const RvPoint *outline, int count,
                RvSelection *into);

  const char *also_needs; /* the names of plugins' parts, with commas between */
  const RvViewPlace *places;
  const RvViewKey *keys;
  /* FALSE if it has nothing to show of this document, which has its parts. It must be quick. */
  gboolean (*suits)(const RvDocument *document);
  /* Changes the sort's settings for a rectangle that the user has marked, or for a click, whose
   * corners are equal. `mark_help` says what that does, as "Skip a Stretch". */
  void (*mark)(RvJob *job, const RvScene *scene, RvRect marked, RvSettings *settings);
  const char *mark_help;
  /* For buttons that a view draws. Gives a copy of the document in which a click has changed its
   * plugin's parts; or NULL, with no error if the click was on no button. */
  RvDocument *(*press)(RvJob *job, const RvScene *scene, RvPoint at, GError **error);
} RvView;

/* The members of the parameter that chooses the lines to mark, and a table of just that. */
#define RV_EVENT_MARK_PARAM                                                                        \
  "event_lines", "Events", "The lines of events to mark, with commas between; or all, or none",    \
      .type = RV_PARAM_TEXT
extern const RvParam rv_event_mark_params[];
/* For a plot against the seconds of a recording or sorting: marks its events and its sessions. */
gboolean rv_plot_mark_events(RvPlot *plot, RvJob *job, const RvDocument *document, GError **error);

RV_END_PUBLIC
