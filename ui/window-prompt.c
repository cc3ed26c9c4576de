/* phy's command line. */
#include "ui/window-private.h"

#include <math.h>

static gboolean select_ids(RvWindow *self, const char *text, GError **error) {
  const RvSorting *sorting = rv_session_get_document(self->session)->sorting;
  g_auto(GStrv) words = g_strsplit_set(text, " ,", -1);
  g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));
  for (char **word = words; *word; word++) {
    gint64 id = 0;
    if (!**word || g_strv_contains((const char *const *)word + 1, *word))
      continue;
    if (!g_ascii_string_to_signed(*word, 10, 0, G_MAXINT, &id, NULL) ||
        !rv_sorting_find_unit(sorting, (int)id))
      return rv_fail(error, "There is no unit %s", *word);
    g_array_append_vals(ids, &(int){(int)id}, 1);
  }
  rv_session_select_units(self->session, (const int *)ids->data, ids->len);
  return TRUE;
}

static gboolean tag_units(RvWindow *self, const char *text, GError **error) {
  g_auto(GStrv) words = g_strsplit(text, " ", 2);
  const GArray *ids = rv_session_get_selection(self->session)->units;
  RvLabel value;
  if (!words[0] || ids->len == 0)
    return rv_fail(error, "Select units, then type: l NAME VALUE");
  if (!g_str_equal(words[0], "group") && !g_str_equal(words[0], "label"))
    rv_session_tag(self->session, ids, words[0], words[1] ? g_strstrip(words[1]) : "");
  else if (words[1] && rv_label_parse(g_strstrip(words[1]), &value))
    rv_session_label(self->session, ids, value);
  else
    return rv_fail(error, "A label is good, mua, noise or unsorted");
  return TRUE;
}

static gboolean go_to_time(RvWindow *self, char *text, GError **error) {
  char *end = NULL;
  const double seconds = g_ascii_strtod(g_strdelimit(text, ",", '.'), &end);
  RvPlotArea *traces = rv_window_find_traces(self);
  if (end == text || *end || !isfinite(seconds))
    return rv_fail(error, "Type a time in seconds, as in: t 12.5");
  if (traces)
    rv_plot_area_centre_on(traces, seconds);
  return TRUE;
}

static gboolean obey(RvWindow *self, char *line, GError **error) {
  if (!*line)
    return TRUE;
  const gboolean has_verb = !g_ascii_isdigit(line[0]);
  const char verb = has_verb ? (line[1] && line[1] != ' ' ? '?' : line[0]) : 'c';
  char *rest = g_strchug(line + has_verb);
  if (verb == 't')
    return go_to_time(self, rest, error);
  if (!rv_session_has(self->session, RV_PART_SORTING))
    return rv_fail(error, "There are no units yet");
  switch (verb) {
  case 'c':
    return select_ids(self, rest, error);
  case 'f':
    rv_units_pane_set_filter(self->units_pane, rest);
    return TRUE;
  case 's':
    return rv_units_pane_sort_by(self->units_pane, rest) ||
           rv_fail(error, "There is no column “%s”", rest);
  case 'l':
    return tag_units(self, rest, error);
  default:
    return rv_fail(error, "The commands are c, f, s, l and t");
  }
}

static gboolean close_prompt(GtkWidget *entry, GVariant *arguments, gpointer data) {
  gtk_root_set_focus(data, NULL);
  gtk_widget_set_visible(RV_WINDOW(data)->prompt, FALSE);
  return TRUE;
}

static void on_command_line(RvWindow *self) {
  g_autofree char *line = g_strstrip(g_strdup(gtk_editable_get_text(self->command_line)));
  g_autoptr(GError) error = NULL;
  if (obey(self, line, &error))
    close_prompt(NULL, NULL, self);
  else
    rv_window_toast(self, error->message);
}

void rv_window_open_prompt(RvWindow *self, const char *start) {
  gtk_widget_set_visible(self->prompt, TRUE);
  gtk_editable_set_text(self->command_line, start);
  gtk_entry_grab_focus_without_selecting(GTK_ENTRY(self->command_line));
  gtk_editable_set_position(self->command_line, -1);
}

void rv_window_add_prompt(RvWindow *self) {
  GtkEventController *keys = gtk_shortcut_controller_new();
  gtk_shortcut_controller_add_shortcut(
      GTK_SHORTCUT_CONTROLLER(keys),
      gtk_shortcut_new(gtk_keyval_trigger_new(GDK_KEY_Escape, 0),
                       gtk_callback_action_new(close_prompt, self, NULL)));
  gtk_widget_add_controller(GTK_WIDGET(self->command_line), keys);
  g_signal_connect_swapped(self->command_line, "activate", G_CALLBACK(on_command_line), self);
}
