#include "ui/board-private.h"

G_DEFINE_FINAL_TYPE(RvBoard, rv_board, GTK_TYPE_WIDGET)

static int find_slot(RvBoard *self, gconstpointer panel) {
  int index = 0;
  while (rv_board_get_slot(self, index)->panel != panel)
    index++;
  return index;
}

static gboolean lists(RvBoard *self, const char *view_name) {
  for (guint i = 0; i < self->slots->len; i++)
    if (g_str_equal(rv_board_get_slot(self, i)->view, view_name))
      return TRUE;
  return FALSE;
}

gboolean rv_board_has(RvBoard *self, const char *view_name) {
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  for (guint i = 0; i < views->len; i++) {
    const char *name = ((const RvView *)views->pdata[i])->name;
    if ((!view_name || g_str_equal(name, view_name)) && lists(self, name))
      return TRUE;
  }
  return FALSE;
}

/* A view that does not suit the document gives way to one that is declared for its band and has no
 * panel. It returns when it suits again. */
static const char *choose_view(RvBoard *self, const RvSlot *slot, const GPtrArray *views,
                               GArray *unused) {
  for (guint i = 0; i < unused->len && !rv_find_view(views, slot->view); i++) {
    const RvSlot other = g_array_index(unused, RvSlot, i);
    if (other.band == slot->band && rv_find_view(views, other.view) && !lists(self, other.view)) {
      g_array_remove_index(unused, i);
      return other.view;
    }
  }
  return slot->view;
}

static void refresh(RvBoard *self) {
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  g_autoptr(GArray) unused = rv_list_declared_slots(self->page);
  self->placing = TRUE;
  for (guint i = 0; i < self->slots->len; i++) {
    const RvSlot *slot = rv_board_get_slot(self, i);
    gtk_widget_set_name(GTK_WIDGET(slot->panel), choose_view(self, slot, views, unused));
  }
  self->placing = FALSE;
  if (self->enlarged && !rv_panel_get_view(self->enlarged))
    self->enlarged = NULL;
  for (guint i = 0; i < self->slots->len; i++) {
    RvPanel *panel = rv_board_get_slot(self, i)->panel;
    gtk_widget_set_visible(GTK_WIDGET(panel), rv_panel_get_view(panel) &&
                                                  (!self->enlarged || self->enlarged == panel));
    rv_panel_set_enlarged(panel, self->enlarged == panel);
  }
}

static void on_view_chosen(RvBoard *self, GParamSpec *property, GtkWidget *panel) {
  if (self->placing)
    return;
  rv_board_get_slot(self, find_slot(self, panel))->view =
      g_intern_string(gtk_widget_get_name(panel));
  rv_board_remember(self);
}

static void on_enlarge(RvBoard *self, RvPanel *panel) {
  self->enlarged = self->enlarged ? NULL : panel;
  refresh(self);
}

static void on_add(RvBoard *self, gboolean below, RvPanel *panel);

/* The last one stays, since panels are added from a panel's menu. */
static void on_remove(RvBoard *self, RvPanel *panel) {
  self->enlarged = NULL;
  refresh(self);
  g_autoptr(GPtrArray) shown = rv_board_list_panels(self);
  if (shown->len < 2)
    return;
  g_array_remove_index(self->slots, find_slot(self, panel));
  rv_board_remember(self);
}

static void make_panels(RvBoard *self) {
  GtkWidget *previous = NULL;
  for (guint i = 0; i < self->slots->len; i++) {
    RvSlot *slot = rv_board_get_slot(self, i);
    if (!slot->panel) {
      slot->panel = RV_PANEL(rv_panel_new(self->session, slot->view));
      g_signal_connect_swapped(slot->panel, "enlarge", G_CALLBACK(on_enlarge), self);
      g_signal_connect_swapped(slot->panel, "add", G_CALLBACK(on_add), self);
      g_signal_connect_swapped(slot->panel, "remove", G_CALLBACK(on_remove), self);
      g_signal_connect_swapped(slot->panel, "notify::name", G_CALLBACK(on_view_chosen), self);
      gtk_widget_insert_after(GTK_WIDGET(slot->panel), GTK_WIDGET(self), previous);
    }
    previous = GTK_WIDGET(slot->panel);
  }
  refresh(self);
}

/* The new panel starts with a view that the board lacks, if there is one. */
static void on_add(RvBoard *self, gboolean below, RvPanel *panel) {
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  guint at = find_slot(self, panel);
  RvSlot added = *rv_board_get_slot(self, at++);
  added.panel = NULL;
  for (guint i = 0; i < views->len && lists(self, added.view); i++)
    added.view = ((const RvView *)views->pdata[i])->name;
  if (below == self->in_rows) {
    while (at < self->slots->len && rv_board_get_slot(self, at)->band == added.band)
      at++;
    for (guint i = at; i < self->slots->len; i++)
      rv_board_get_slot(self, i)->band++;
    added.band++;
  }
  g_array_insert_val(self->slots, at, added);
  self->enlarged = NULL;
  make_panels(self);
  rv_board_remember(self);
}

static void on_session_changed(RvBoard *self, guint changes) {
  const RvPart parts = rv_document_get_parts(rv_session_get_document(self->session));
  if (gtk_widget_get_first_child(GTK_WIDGET(self)) &&
      (parts != self->parts || changes & (RV_PART_SORTING | RV_CHANGE_EXTRAS)))
    refresh(self);
  self->parts = parts;
}

/* The panels are made when the board is first shown, which keeps the start quick. */
static void rv_board_map(GtkWidget *widget) {
  make_panels(RV_BOARD(widget));
  GTK_WIDGET_CLASS(rv_board_parent_class)->map(widget);
}

/* GTK 4.8 now and then keeps a widget that was hidden with the focus in it, so it is emptied. */
static void clear_slot(gpointer slot) {
  g_autoptr(GObject) panel = NULL;
  if (!g_set_object(&panel, G_OBJECT(((RvSlot *)slot)->panel)))
    return;
  gtk_widget_unparent(GTK_WIDGET(panel));
  g_object_run_dispose(panel);
}

void rv_board_recall(RvBoard *self) {
  g_clear_pointer(&self->slots, g_array_unref);
  self->enlarged = NULL;
  self->slots = self->is_preview ? rv_list_declared_slots(self->page) : rv_recall_slots(self->page);
  g_array_set_clear_func(self->slots, clear_slot);
  for (guint i = self->slots->len; self->is_preview && i-- > 0;)
    if (rv_board_get_slot(self, i)->band > 0)
      g_array_remove_index(self->slots, i);
  if (gtk_widget_get_mapped(GTK_WIDGET(self)))
    make_panels(self);
}

GPtrArray *rv_board_list_panels(RvBoard *self) {
  GPtrArray *shown = g_ptr_array_new();
  for (guint i = 0; i < self->slots->len; i++)
    if (rv_slot_is_shown(rv_board_get_slot(self, i)))
      g_ptr_array_add(shown, rv_board_get_slot(self, i)->panel);
  return shown;
}

RvPanel *rv_board_bring_up(RvBoard *self, const char *view_name) {
  if (self->enlarged && !g_str_equal(gtk_widget_get_name(GTK_WIDGET(self->enlarged)), view_name))
    on_enlarge(self, NULL);
  g_autoptr(GPtrArray) shown = rv_board_list_panels(self);
  for (guint i = 0; i < shown->len; i++)
    if (g_str_equal(gtk_widget_get_name(shown->pdata[i]), view_name))
      return shown->pdata[i];
  if (shown->len == 0)
    return NULL;
  gtk_widget_set_name(shown->pdata[0], view_name);
  return shown->pdata[0];
}

static GtkWidget *new_board(RvSession *session, const char *page, gboolean in_rows,
                            gboolean is_preview) {
  RvBoard *self =
      g_object_new(RV_TYPE_BOARD, "hexpand", TRUE, "vexpand", TRUE, "overflow", GTK_OVERFLOW_HIDDEN,
                   "width-request", 420, "height-request", 280, NULL);
  self->session = session;
  self->page = g_intern_string(page);
  self->in_rows = in_rows;
  self->is_preview = is_preview;
  rv_board_recall(self);
  g_signal_connect_object(session, "changed", G_CALLBACK(on_session_changed), self,
                          G_CONNECT_SWAPPED);
  return GTK_WIDGET(self);
}

GtkWidget *rv_board_new(RvSession *session, const char *page, GtkOrientation bands) {
  return new_board(session, page, bands == GTK_ORIENTATION_HORIZONTAL, FALSE);
}

GtkWidget *rv_board_new_preview(RvSession *session, const char *page) {
  return new_board(session, page, TRUE, TRUE);
}

static void rv_board_dispose(GObject *object) {
  g_clear_pointer(&RV_BOARD(object)->slots, g_array_unref);
  G_OBJECT_CLASS(rv_board_parent_class)->dispose(object);
}

static void rv_board_class_init(RvBoardClass *class) {
  G_OBJECT_CLASS(class)->dispose = rv_board_dispose;
  GTK_WIDGET_CLASS(class)->map = rv_board_map;
  GTK_WIDGET_CLASS(class)->size_allocate = rv_board_allocate;
  gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "board");
}

static void rv_board_init(RvBoard *self) { rv_board_add_resizing(self); }
