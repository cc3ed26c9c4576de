/* phy's keys. None of them acts while the user is typing. */
#include "ui/window-private.h"

#include <math.h>

typedef struct {
  const char *trigger;
  RvPart needs;
  void (*act)(RvWindow *self, const char *text, int first, int second);
  const char *text;
  int first, second;
} Key;

static void activate(RvWindow *self, const char *action, int first, int second) {
  g_action_group_activate_action(G_ACTION_GROUP(self), action, NULL);
}

static void move(RvWindow *self, const char *text, int which, int where) {
  rv_units_pane_move(self->units_pane, which, where);
}

static void label(RvWindow *self, const char *text, int which, int value) {
  rv_units_pane_label(self->units_pane, which, value);
}

static void clear_filter(RvWindow *self, const char *text, int first, int second) {
  rv_units_pane_set_filter(self->units_pane, "");
}

static void find(RvWindow *self, const char *text, int first, int second) {
  if (self->page == RV_PAGE_RECORDING)
    rv_window_show_page(self, RV_PAGE_UNITS);
  rv_units_pane_focus_filter(self->units_pane);
}

static void prompt(RvWindow *self, const char *start, int first, int second) {
  rv_window_open_prompt(self, start);
}

static void step_view_param(RvWindow *self, const char *name, int first, int second) {
  g_autoptr(GPtrArray) panels = rv_board_list_panels(self->boards[self->page]);
  for (guint i = 0; i < panels->len; i++) {
    const RvParam *params = rv_panel_get_view(panels->pdata[i])->params;
    const RvParam *param = params ? rv_param_find(params, name) : NULL;
    if (param)
      rv_plot_area_nudge(rv_panel_get_area(panels->pdata[i]), param, 1);
  }
}

static void step_time(RvWindow *self, const char *text, int direction, int second) {
  RvPlotArea *traces = rv_window_find_traces(self);
  if (!traces)
    return;
  const RvRect visible = rv_plot_area_get_visible(traces);
  rv_plot_area_centre_on(traces, direction > 0 ? visible.x1 : visible.x0);
}

static void step_spike(RvWindow *self, const char *text, int direction, int second) {
  const RvSorting *sorting = rv_session_get_document(self->session)->sorting;
  const GArray *ids = rv_session_get_selection(self->session)->units;
  const RvUnit *unit = ids->len ? rv_sorting_find_unit(sorting, g_array_index(ids, int, 0)) : NULL;
  RvPlotArea *traces = rv_window_find_traces(self);
  if (!unit || !traces)
    return;
  const RvSpikes *spikes = sorting->spikes;
  const RvRect visible = rv_plot_area_get_visible(traces);
  const gint64 middle = llround((visible.x0 + visible.x1) / 2 * spikes->rate);
  const guint32 place = direction > 0 ? rv_unit_count_before(unit, spikes, middle + 1)
                                      : rv_unit_count_before(unit, spikes, middle) - 1;
  if (place < unit->count)
    rv_plot_area_centre_on(traces, (double)spikes->times[unit->spikes[place]] / spikes->rate);
}

#define LABEL_KEYS(key, value)                                                                     \
  {"<Alt>" key, RV_PART_SORTING, label, NULL, RV_BEST, value},                                     \
      {"<Ctrl>" key, RV_PART_SORTING, label, NULL, RV_SIMILAR, value}, {                           \
    "<Ctrl><Alt>" key, RV_PART_SORTING, label, NULL, RV_BEST | RV_SIMILAR, value                   \
  }

static const Key keys[] = {
    {"g", RV_PART_SORTING, activate, "merge"},
    {"k", RV_PART_SORTING, activate, "split"},
    {"<Shift>k", RV_PART_SORTING, activate, "auto-split"},
    {"<Ctrl>z", RV_PART_SORTING, activate, "undo"},
    {"<Ctrl><Shift>z|<Ctrl>y", RV_PART_SORTING, activate, "redo"},
    LABEL_KEYS("g", RV_LABEL_GOOD),
    LABEL_KEYS("m", RV_LABEL_MUA),
    LABEL_KEYS("n", RV_LABEL_NOISE),
    LABEL_KEYS("u", RV_LABEL_UNSORTED),
    {"Down", RV_PART_SORTING, move, NULL, RV_BEST, RV_MOVE_NEXT},
    {"Up", RV_PART_SORTING, move, NULL, RV_BEST, RV_MOVE_PREVIOUS},
    {"Home", RV_PART_SORTING, move, NULL, RV_BEST, RV_MOVE_FIRST},
    {"End", RV_PART_SORTING, move, NULL, RV_BEST, RV_MOVE_LAST},
    {"space", RV_PART_SORTING, move, NULL, RV_SIMILAR, RV_MOVE_NEXT},
    {"<Shift>space", RV_PART_SORTING, move, NULL, RV_SIMILAR, RV_MOVE_PREVIOUS},
    {"BackSpace", RV_PART_SORTING, move, NULL, RV_SIMILAR, RV_MOVE_OFF},
    {"<Ctrl><Alt>space", RV_PART_SORTING, move, NULL, RV_BEST | RV_SIMILAR, RV_MOVE_FIRST},
    {"Escape", RV_PART_SORTING, clear_filter},
    {"<Ctrl>f", RV_PART_SORTING, find},
    {"colon", RV_PART_SORTING, prompt, ""},
    {"l", RV_PART_SORTING, prompt, "l "},
    {"w", RV_PART_SORTING, step_view_param, "waveform_kind"},
    {"m", RV_PART_SORTING, step_view_param, "means"},
    {"o", RV_PART_SORTING, step_view_param, "overlap"},
    {"a", RV_PART_SORTING, step_view_param, "amplitude_kind"},
    {"<Alt>t", RV_PART_RECORDING, prompt, "t "},
    {"<Alt>Left", RV_PART_RECORDING, step_time, NULL, -1},
    {"<Alt>Right", RV_PART_RECORDING, step_time, NULL, 1},
    {"<Alt>Page_Up", RV_PART_RECORDING | RV_PART_SORTING, step_spike, NULL, -1},
    {"<Alt>Page_Down", RV_PART_RECORDING | RV_PART_SORTING, step_spike, NULL, 1},
    {"space", RV_PART_NETWORK, activate, "run"},
    {"period", RV_PART_NETWORK, activate, "step"},
    {"h", 0, activate, "show-help-overlay"},
};

static gboolean wants_keys(GtkWidget *focus) {
  return focus && (GTK_IS_EDITABLE(focus) || GTK_IS_TEXT_VIEW(focus) ||
                   gtk_widget_get_ancestor(focus, GTK_TYPE_POPOVER) ||
                   gtk_widget_get_ancestor(focus, RV_TYPE_CONTROLS));
}

static gboolean on_key(GtkWidget *window, GVariant *arguments, gpointer data) {
  RvWindow *self = RV_WINDOW(window);
  const Key *key = data;
  if (wants_keys(gtk_root_get_focus(GTK_ROOT(self))) || !rv_session_has(self->session, key->needs))
    return FALSE;
  key->act(self, key->text, key->first, key->second);
  return TRUE;
}

void rv_window_add_keys(RvWindow *self) {
  GtkEventController *window_keys = gtk_shortcut_controller_new();
  gtk_event_controller_set_propagation_phase(window_keys, GTK_PHASE_CAPTURE);
  for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
    gtk_shortcut_controller_add_shortcut(
        GTK_SHORTCUT_CONTROLLER(window_keys),
        gtk_shortcut_new(gtk_shortcut_trigger_parse_string(keys[i].trigger),
                         gtk_callback_action_new(on_key, (gpointer)&keys[i], NULL)));
  gtk_widget_add_controller(GTK_WIDGET(self), window_keys);
}
