#include "ui/dialogs.h"
#include "ui/panes.h"

#include <gtksourceview/gtksource.h>

struct _RvModelPane {
  GtkBox parent_instance;
  GtkTextView *view;
  GtkTextBuffer *buffer;
  GtkLabel *fault;
  GtkTextTag *faulty;
  RvSession *session;
  char *shown_fault;
};

G_DEFINE_FINAL_TYPE(RvModelPane, rv_model_pane, GTK_TYPE_BOX)

static char *get_text(RvModelPane *self) {
  char *text = NULL;
  g_object_get(self->buffer, "text", &text, NULL);
  return text;
}

void rv_model_pane_apply(RvModelPane *self) {
  g_autofree char *text = get_text(self);
  g_clear_pointer(&self->shown_fault, g_free);
  rv_session_apply_model(self->session, text);
}

void rv_model_pane_save(RvModelPane *self, const char *path) {
  g_autofree char *text = get_text(self);
  rv_session_save_model(self->session, text, path);
}

gboolean rv_model_pane_is_modified(RvModelPane *self) {
  g_autofree char *text = get_text(self);
  const char *saved = rv_session_get_saved_model(self->session);
  return saved && !g_str_equal(text, saved);
}

static void mark_line(RvModelPane *self, int line) {
  GtkTextIter start, end;
  gtk_text_buffer_get_iter_at_line(self->buffer, &start, line - 1);
  end = start;
  gtk_text_iter_forward_line(&end);
  gtk_text_buffer_apply_tag(self->buffer, self->faulty, &start, &end);
  gtk_text_view_scroll_to_iter(self->view, &start, 0.1, FALSE, 0, 0);
}

/* A message starts with the file and the line. */
static void show_fault(RvModelPane *self, const char *message, const char *path) {
  GtkTextIter start, end;
  gtk_text_buffer_get_bounds(self->buffer, &start, &end);
  gtk_text_buffer_remove_tag(self->buffer, self->faulty, &start, &end);
  gtk_widget_set_visible(GTK_WIDGET(self->fault), message != NULL);
  if (!message)
    return;
  const char *place = path && g_str_has_prefix(message, path) ? message + strlen(path) : message;
  const int line = *place == ':' ? (int)g_ascii_strtoll(place + 1, NULL, 10) : 0;
  const char *cause = place + strspn(place, ": 0123456789");
  g_autofree char *text =
      line > 0 ? g_strdup_printf("Line %d: %s", line, cause) : g_strdup(message);
  gtk_label_set_text(self->fault, text);
  if (line > 0)
    mark_line(self, line);
}

static void follow_theme(RvModelPane *self) {
  const gboolean dark = adw_style_manager_get_dark(adw_style_manager_get_default());
  gtk_source_buffer_set_style_scheme(
      GTK_SOURCE_BUFFER(self->buffer),
      gtk_source_style_scheme_manager_get_scheme(gtk_source_style_scheme_manager_get_default(),
                                                 dark ? "Adwaita-dark" : "Adwaita"));
}

/* Not before then, because reading the languages and schemes would slow the start. */
static void on_first_map(RvModelPane *self) {
  g_signal_handlers_disconnect_by_func(self, on_first_map, NULL);
  gtk_source_buffer_set_language(
      GTK_SOURCE_BUFFER(self->buffer),
      gtk_source_language_manager_get_language(gtk_source_language_manager_get_default(), "yaml"));
  g_signal_connect_object(adw_style_manager_get_default(), "notify::dark", G_CALLBACK(follow_theme),
                          self, G_CONNECT_SWAPPED);
  follow_theme(self);
}

static void on_session_changed(RvModelPane *self, guint changes) {
  const RvModel *model = rv_session_get_document(self->session)->model;
  const char *fault = rv_session_get_model_error(self->session);
  if (changes & RV_CHANGE_FILE) {
    gtk_text_buffer_begin_irreversible_action(self->buffer);
    gtk_text_buffer_set_text(self->buffer, model ? model->text : "", -1);
    gtk_text_buffer_end_irreversible_action(self->buffer);
    GtkTextIter start;
    gtk_text_buffer_get_start_iter(self->buffer, &start);
    gtk_text_buffer_place_cursor(self->buffer, &start);
  }
  if (changes & (RV_CHANGE_FILE | RV_PART_MODEL) || g_strcmp0(fault, self->shown_fault) != 0) {
    g_free(self->shown_fault);
    self->shown_fault = g_strdup(fault);
    show_fault(self, fault, model ? model->path : NULL);
  }
}

GtkWidget *rv_model_pane_new(RvSession *session) {
  RvModelPane *self = g_object_new(RV_TYPE_MODEL_PANE, NULL);
  self->session = session;
  g_signal_connect_object(session, "changed", G_CALLBACK(on_session_changed), self,
                          G_CONNECT_SWAPPED);
  return GTK_WIDGET(self);
}

/* In GtkSourceView 5.6, the view and its line numbers would keep each other for ever. */
static void rv_model_pane_dispose(GObject *object) {
  g_autoptr(GtkSourceView) view = NULL;
  g_set_object(&view, GTK_SOURCE_VIEW(RV_MODEL_PANE(object)->view));
  RV_MODEL_PANE(object)->view = NULL;
  G_OBJECT_CLASS(rv_model_pane_parent_class)->dispose(object);
  if (!view)
    return;
  GtkSourceGutter *gutter = gtk_source_view_get_gutter(view, GTK_TEXT_WINDOW_LEFT);
  for (GtkWidget *child; (child = gtk_widget_get_first_child(GTK_WIDGET(gutter)));)
    gtk_source_gutter_remove(gutter, GTK_SOURCE_GUTTER_RENDERER(child));
  g_object_run_dispose(G_OBJECT(view));
}

static void rv_model_pane_finalize(GObject *object) {
  g_free(RV_MODEL_PANE(object)->shown_fault);
  G_OBJECT_CLASS(rv_model_pane_parent_class)->finalize(object);
}

static void rv_model_pane_class_init(RvModelPaneClass *class) {
  GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
  G_OBJECT_CLASS(class)->finalize = rv_model_pane_finalize;
  G_OBJECT_CLASS(class)->dispose = rv_model_pane_dispose;
  gtk_source_init();
  g_type_ensure(GTK_SOURCE_TYPE_VIEW);
  gtk_widget_class_set_template_from_resource(widget, RV_UI "model-pane.ui");
  gtk_widget_class_bind_template_child(widget, RvModelPane, view);
  gtk_widget_class_bind_template_child(widget, RvModelPane, fault);
  gtk_widget_class_bind_template_callback(widget, on_first_map);
}

static void rv_model_pane_init(RvModelPane *self) {
  gtk_widget_init_template(GTK_WIDGET(self));
  self->buffer = gtk_text_view_get_buffer(self->view);
  self->faulty =
      gtk_text_buffer_create_tag(self->buffer, "fault", "underline", PANGO_UNDERLINE_ERROR,
                                 "paragraph-background", "rgba(224,27,36,0.18)", NULL);
}
