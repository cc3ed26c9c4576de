#pragma once

#include "ui/board.h"
#include "ui/dialogs.h"
#include "ui/panes.h"
#include "ui/units-pane.h"
#include "ui/window.h"

typedef enum {
  RV_PAGE_RECORDING,
  RV_PAGE_UNITS,
  RV_PAGE_OVERVIEW,
  RV_PAGE_NETWORK,
  RV_PAGE_MODEL,
  RV_PAGES
} RvPageId;

struct _RvWindow {
  AdwApplicationWindow parent_instance;
  AdwWindowTitle *title;
  GtkWidget *switcher;
  AdwToastOverlay *toasts;
  GtkStack *content, *sidebar;
  GtkPaned *paned;
  AdwViewStack *pages;
  GtkBox *frame;
  GtkWidget *sidebar_toggle, *sort, *history, *transport, *locate, *prompt;
  GtkButton *run;
  GtkMenuButton *export, *analyse;
  GtkEditable *command_line;

  RvSession *session;
  RvBoard *boards[RV_PAGES];
  RvUnitsPane *units_pane;
  RvModelPane *model_pane;
  RvStatusBar *status_bar;
  RvPageId page;
  int sidebar_widths[RV_PAGES];
  AdwToast *toast;  /* weak */
  char *remembered; /* the path last put among the recent files */

  /* What dialogs that are open are asking about. */
  char *opening;
  RvSettings *figure_settings;
  GArray *figure_panels; /* RvFigurePanel */
  RvSettings *view_settings;
  RvSettings *export_options;
  RvSettings *command_options;
  char *second_input;
  RvSettings *offer; /* settings that a command found */
};

/* Defines a handler for a GActionEntry. Its `data` is the window. */
#define RV_ACTION(name) static void name(GSimpleAction *action, GVariant *target, gpointer data)

/* At first. */
int rv_page_get_sidebar_width(RvPageId page);
/* Pages with the same sidebar share it. */
int *rv_window_get_sidebar_width(RvWindow *self, RvPageId page);
void rv_window_show_page(RvWindow *self, RvPageId page);
/* On this page if they are there; otherwise it turns to the page that has them. NULL if none has.
 */
RvPlotArea *rv_window_find_traces(RvWindow *self);
/* Shows the command line, with `start` typed into it. */
void rv_window_open_prompt(RvWindow *self, const char *start);
void rv_window_toast(RvWindow *self, const char *message);
/* The open file's name with another ending, to suggest for an output. */
char *rv_window_suggest_name(RvWindow *self, const char *ending);

void rv_window_load_layout(RvWindow *self);
void rv_window_save_layout(RvWindow *self);
void rv_window_reset_layout(RvWindow *self);

void rv_window_add_actions(RvWindow *self);
void rv_window_update_actions(RvWindow *self);
void rv_window_add_exports(RvWindow *self);
void rv_window_add_commands(RvWindow *self);
void rv_window_add_keys(RvWindow *self);
void rv_window_add_prompt(RvWindow *self);
