#include "ui/units-pane.h"

#include "ui/dialogs.h"
#include "ui/unit-table.h"

#define MOST_SIMILAR 20

struct _RvUnitsPane {
  GtkBox parent_instance;
  GtkEditable *filter;
  GtkLabel *filter_fault, *pairs_status;
  GtkToggleButton *suggesting;
  RvUnitTable *units, *pairs;
  RvSession *session;
  guint similar_count; /* how many ids at the end of the selection were chosen below */
  gboolean selecting;
  gboolean awaits_similar; /* the wizard wants the first similar unit as soon as it is known */
};

G_DEFINE_FINAL_TYPE(RvUnitsPane, rv_units_pane, GTK_TYPE_BOX)

static const RvSorting *get_sorting(RvUnitsPane *self) {
  return rv_session_get_document(self->session)->sorting;
}

static GArray *list_selected(RvUnitsPane *self, RvWhich which) {
  const GArray *ids = rv_session_get_selection(self->session)->units;
  const guint best_count = ids->len - MIN(ids->len, self->similar_count);
  GArray *some = g_array_new(FALSE, FALSE, sizeof(int));
  for (guint i = 0; i < ids->len; i++)
    if (which & (i < best_count ? RV_BEST : RV_SIMILAR))
      g_array_append_val(some, g_array_index(ids, int, i));
  return some;
}

/* The wizard passes over what a person has set aside, but not over a model's guess. */
static gboolean is_set_aside(RvUnitsPane *self, int id) {
  const RvUnit *unit = rv_sorting_find_unit(get_sorting(self), id);
  return !unit || (unit->curated && (unit->label == RV_LABEL_NOISE || unit->label == RV_LABEL_MUA));
}

static int find_row(const GArray *rows, RvUnitPair row) {
  for (guint i = 0; i < rows->len; i++)
    if (g_array_index(rows, RvUnitPair, i).id == row.id &&
        g_array_index(rows, RvUnitPair, i).other == row.other)
      return (int)i;
  return -1;
}

/* Finds the row that a move leads to. FALSE if there is none. */
static gboolean walk(RvUnitsPane *self, RvUnitTable *table, RvMove move, RvUnitPair *found) {
  g_autoptr(GArray) rows = rv_unit_table_list(table, FALSE);
  g_autoptr(GArray) chosen = rv_unit_table_list(table, TRUE);
  const int step = move == RV_MOVE_NEXT || move == RV_MOVE_FIRST ? 1 : -1;
  int place = step > 0 ? -1 : (int)rows->len;
  if (chosen->len > 0 && move <= RV_MOVE_PREVIOUS)
    place = find_row(rows, g_array_index(chosen, RvUnitPair, step > 0 ? chosen->len - 1 : 0));
  for (place += step; (guint)place < rows->len; place += step) {
    *found = g_array_index(rows, RvUnitPair, place);
    if (!is_set_aside(self, found->other))
      return TRUE;
  }
  return FALSE;
}

/* The wizard's next pair and next best unit. */
static void expect_moves(RvUnitsPane *self) {
  GPtrArray *expected = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  RvUnitTable *const tables[] = {self->pairs, self->units};
  for (gsize i = 0; get_sorting(self) && i < G_N_ELEMENTS(tables); i++) {
    RvUnitPair row;
    if (!walk(self, tables[i], RV_MOVE_NEXT, &row))
      continue;
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int));
    if (row.id >= 0)
      g_array_append_val(ids, row.id);
    g_ptr_array_add(expected, g_array_append_val(ids, row.other));
  }
  rv_session_expect(self->session, expected);
}

static void mark_selection(RvUnitsPane *self) {
  const GArray *selected = rv_session_get_selection(self->session)->units;
  g_autoptr(GArray) best = list_selected(self, RV_BEST);
  g_autoptr(GArray) similar = list_selected(self, RV_SIMILAR);
  rv_unit_table_mark(self->units, selected, best, -1);
  rv_unit_table_mark(self->pairs, selected, similar, best->len ? g_array_index(best, int, 0) : -1);
  expect_moves(self);
}

static void select_units(RvUnitsPane *self, const GArray *ids, guint similar_count) {
  self->similar_count = similar_count;
  self->awaits_similar = FALSE;
  self->selecting = TRUE;
  rv_session_select_units(self->session, (const int *)ids->data, ids->len);
  self->selecting = FALSE;
  mark_selection(self);
}

static gboolean has_id(const GArray *pairs, int id) {
  for (guint i = 0; i < pairs->len; i++)
    if (g_array_index(pairs, RvUnitPair, i).other == id)
      return TRUE;
  return FALSE;
}

/* Units that stay selected keep their order, and so their colours. */
static void select_rows(RvUnitsPane *self, GArray *rows, RvWhich which) {
  g_autoptr(GArray) earlier = list_selected(self, which);
  g_autoptr(GArray) ids = list_selected(self, which == RV_SIMILAR ? RV_BEST : 0);
  if (which == RV_SIMILAR && rows->len > 0 && gtk_toggle_button_get_active(self->suggesting)) {
    g_array_set_size(rows, 1);
    g_array_set_size(ids, 0);
    g_array_append_val(ids, g_array_index(rows, RvUnitPair, 0).id);
  }
  const guint first = ids->len;
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < first; i++)
    g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(ids, int, i)));
  for (guint i = 0; i < earlier->len + rows->len; i++) {
    const int id = i < earlier->len ? g_array_index(earlier, int, i)
                                    : g_array_index(rows, RvUnitPair, i - earlier->len).other;
    if ((i >= earlier->len || has_id(rows, id)) && g_hash_table_add(seen, GINT_TO_POINTER(id)))
      g_array_append_val(ids, id);
  }
  select_units(self, ids, which == RV_SIMILAR ? ids->len - first : 0);
}

static void on_chosen(RvUnitsPane *self, RvUnitTable *table) {
  g_autoptr(GArray) rows = rv_unit_table_list(table, TRUE);
  select_rows(self, rows, table == self->units ? RV_BEST : RV_SIMILAR);
}

void rv_units_pane_move(RvUnitsPane *self, RvWhich which, RvMove move) {
  if (which == RV_SIMILAR && !rv_session_get_pairs(self->session)) {
    self->awaits_similar = move != RV_MOVE_OFF;
    return;
  }
  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(RvUnitPair));
  RvUnitPair row;
  if (move != RV_MOVE_OFF &&
      !walk(self, which == RV_SIMILAR ? self->pairs : self->units, move, &row))
    return;
  if (move != RV_MOVE_OFF)
    g_array_append_val(rows, row);
  select_rows(self, rows, which == RV_SIMILAR ? RV_SIMILAR : RV_BEST);
  if (which == (RV_BEST | RV_SIMILAR))
    rv_units_pane_move(self, RV_SIMILAR, RV_MOVE_FIRST);
}

void rv_units_pane_label(RvUnitsPane *self, RvWhich which, RvLabel label) {
  g_autoptr(GArray) ids = list_selected(self, which);
  if (!rv_session_label(self->session, ids, label))
    return;
  const gboolean comparing = self->similar_count > 0;
  if (which == RV_SIMILAR || gtk_toggle_button_get_active(self->suggesting))
    rv_units_pane_move(self, RV_SIMILAR, RV_MOVE_NEXT);
  else
    rv_units_pane_move(self, comparing ? RV_BEST | RV_SIMILAR : RV_BEST, RV_MOVE_NEXT);
}

/* Views follow the table once the user has sorted or filtered it. */
static void on_units_reordered(RvUnitsPane *self) {
  g_autoptr(GArray) rows = rv_unit_table_list(self->units, FALSE);
  g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));
  for (guint i = 0; i < rows->len; i++)
    g_array_append_val(ids, g_array_index(rows, RvUnitPair, i).other);
  const gboolean filtered = get_sorting(self) && rows->len < get_sorting(self)->units->len;
  rv_session_list_units(self->session,
                        filtered || rv_unit_table_is_sorted(self->units) ? ids : NULL);
  mark_selection(self);
}

static void show_units(RvUnitsPane *self) {
  const RvSorting *sorting = get_sorting(self);
  g_autoptr(GError) error = NULL;
  g_autoptr(RvFilter) filter =
      sorting ? rv_filter_new(gtk_editable_get_text(self->filter), sorting, &error) : NULL;
  gtk_label_set_text(self->filter_fault, error ? error->message : NULL);
  gtk_widget_set_visible(GTK_WIDGET(self->filter_fault), error != NULL);
  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(RvUnitPair));
  for (guint i = 0; sorting && i < sorting->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(sorting, i);
    const RvUnitPair row = {-1, unit->id, 0};
    if (!filter || rv_filter_matches(filter, unit))
      g_array_append_val(rows, row);
  }
  rv_unit_table_show(self->units, sorting, rows);
  on_units_reordered(self);
}

static void show_pairs(RvUnitsPane *self) {
  const GArray *pairs = rv_session_get_pairs(self->session);
  const gboolean suggesting = gtk_toggle_button_get_active(self->suggesting);
  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(RvUnitPair));
  if (pairs)
    g_array_append_vals(rows, pairs->data, suggesting ? pairs->len : MIN(pairs->len, MOST_SIMILAR));
  rv_unit_table_show(self->pairs, get_sorting(self), rows);
  gtk_label_set_text(self->pairs_status, !pairs       ? "Looking…"
                                         : suggesting ? "No merges to suggest"
                                                      : "No similar units");
  gtk_widget_set_visible(GTK_WIDGET(self->pairs_status), rows->len == 0);
  mark_selection(self);
  if (self->awaits_similar)
    rv_units_pane_move(self, RV_SIMILAR, RV_MOVE_FIRST);
}

static void on_suggesting_toggled(RvUnitsPane *self) {
  self->similar_count = 0;
  rv_session_set_suggesting(self->session, gtk_toggle_button_get_active(self->suggesting));
  show_pairs(self);
}

static void on_session_changed(RvUnitsPane *self, guint changes) {
  if (changes & RV_CHANGE_SELECTION && !self->selecting &&
      !rv_session_get_selection(self->session)->spikes->len)
    self->similar_count = 0;
  if (changes & RV_CHANGE_FILE)
    rv_units_pane_set_filter(self, "");
  /* Without a sorting the table is hidden, and its rows' widgets are kept for the next. */
  if (changes & RV_PART_SORTING && get_sorting(self))
    show_units(self);
  else if (changes & RV_CHANGE_SELECTION)
    mark_selection(self);
  if (changes & RV_CHANGE_PAIRS)
    show_pairs(self);
}

void rv_units_pane_set_filter(RvUnitsPane *self, const char *expression) {
  if (g_str_equal(expression, gtk_editable_get_text(self->filter)))
    return;
  gtk_editable_set_text(self->filter, expression);
  show_units(self);
}

void rv_units_pane_focus_filter(RvUnitsPane *self) {
  gtk_widget_grab_focus(GTK_WIDGET(self->filter));
}

static void on_filter_done(RvUnitsPane *self) {
  gtk_root_set_focus(gtk_widget_get_root(GTK_WIDGET(self)), NULL);
}

static void on_filter_stopped(RvUnitsPane *self) {
  rv_units_pane_set_filter(self, "");
  on_filter_done(self);
}

gboolean rv_units_pane_sort_by(RvUnitsPane *self, const char *column) {
  return rv_unit_table_sort_by(self->units, column);
}

GtkWidget *rv_units_pane_new(RvSession *session) {
  RvUnitsPane *self = g_object_new(RV_TYPE_UNITS_PANE, NULL);
  self->session = session;
  g_signal_connect_object(session, "changed", G_CALLBACK(on_session_changed), self,
                          G_CONNECT_SWAPPED);
  return GTK_WIDGET(self);
}

static void rv_units_pane_class_init(RvUnitsPaneClass *class) {
  GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
  g_type_ensure(RV_TYPE_UNIT_TABLE);
  gtk_widget_class_set_template_from_resource(widget, RV_UI "units-pane.ui");
  gtk_widget_class_bind_template_child(widget, RvUnitsPane, filter);
  gtk_widget_class_bind_template_child(widget, RvUnitsPane, filter_fault);
  gtk_widget_class_bind_template_child(widget, RvUnitsPane, pairs_status);
  gtk_widget_class_bind_template_child(widget, RvUnitsPane, suggesting);
  gtk_widget_class_bind_template_child(widget, RvUnitsPane, units);
  gtk_widget_class_bind_template_child(widget, RvUnitsPane, pairs);
  gtk_widget_class_bind_template_callback(widget, show_units);
  gtk_widget_class_bind_template_callback(widget, mark_selection);
  gtk_widget_class_bind_template_callback(widget, on_units_reordered);
  gtk_widget_class_bind_template_callback(widget, on_chosen);
  gtk_widget_class_bind_template_callback(widget, on_filter_done);
  gtk_widget_class_bind_template_callback(widget, on_filter_stopped);
  gtk_widget_class_bind_template_callback(widget, on_suggesting_toggled);
}

static void rv_units_pane_init(RvUnitsPane *self) { gtk_widget_init_template(GTK_WIDGET(self)); }
