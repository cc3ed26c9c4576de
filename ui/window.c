/* Puts the window together. */
#include "ui/window-private.h"

G_DEFINE_FINAL_TYPE(RvWindow, rv_window, ADW_TYPE_APPLICATION_WINDOW)

RvSession *rv_window_get_session(RvWindow *self) { return self->session; }

RvWindow *rv_window_new(GtkApplication *application, RvDevice *device) {
  RvWindow *self = g_object_new(RV_TYPE_WINDOW, "application", application, NULL);
  RvSession *session = self->session = rv_session_new(device);
  self->status_bar = RV_STATUS_BAR(rv_status_bar_new(session));
  gtk_box_append(self->frame, GTK_WIDGET(self->status_bar));
  rv_window_add_pages(self);
  rv_window_add_files(self);
  rv_window_add_exports(self);
  rv_window_add_commands(self);
  rv_window_add_keys(self);
  rv_window_add_prompt(self);
  rv_window_add_actions(self);
  return self;
}

/* GTK 4.8 now and then keeps a widget that was hidden with the focus in it, so boards are emptied.
 */
static void rv_window_dispose(GObject *object) {
  GPtrArray *boards = RV_WINDOW(object)->boards;
  G_OBJECT_CLASS(rv_window_parent_class)->dispose(object);
  for (guint i = 0; i < boards->len; i++)
    g_object_run_dispose(boards->pdata[i]);
  g_ptr_array_set_size(boards, 0);
}

static void rv_window_finalize(GObject *object) {
  RvWindow *self = RV_WINDOW(object);
  g_clear_weak_pointer(&self->toast);
  g_object_unref(self->session);
  g_free(self->remembered);
  g_free(self->opening);
  g_free(self->second_input);
  g_ptr_array_unref(self->boards);
  g_hash_table_unref(self->forms);
  rv_settings_free(self->view_settings);
  g_array_unref(self->figure_panels);
  g_clear_pointer(&self->offer, rv_settings_free);
  G_OBJECT_CLASS(rv_window_parent_class)->finalize(object);
}

static void rv_window_class_init(RvWindowClass *class) {
  GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
  G_OBJECT_CLASS(class)->dispose = rv_window_dispose;
  G_OBJECT_CLASS(class)->finalize = rv_window_finalize;
  g_type_ensure(RV_TYPE_START_PAGE);
  gtk_widget_class_set_template_from_resource(widget, RV_UI "window.ui");
#define BIND(child) gtk_widget_class_bind_template_child(widget, RvWindow, child)
  BIND(title);
  BIND(switcher);
  BIND(toasts);
  BIND(content);
  BIND(sidebar);
  BIND(paned);
  BIND(pages);
  BIND(frame);
  BIND(sidebar_toggle);
  BIND(sort);
  BIND(history);
  BIND(save);
  BIND(transport);
  BIND(locate);
  BIND(prompt);
  BIND(run);
  BIND(export);
  BIND(analyse);
  BIND(command_line);
#undef BIND
}

static void rv_window_init(RvWindow *self) {
  gtk_widget_init_template(GTK_WIDGET(self));
  self->boards = g_ptr_array_new_with_free_func(g_object_unref);
  self->forms = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rv_settings_free);
  self->view_settings = rv_settings_new();
  self->figure_panels = g_array_new(FALSE, FALSE, sizeof(RvFigurePanel));
}
