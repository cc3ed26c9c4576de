#include "ui/dialogs.h"
#include "ui/panes.h"

#define APPLICATION "Ranvier"
#define MOST_RECENT 8

struct _RvStartPage {
  AdwBin parent_instance;
  GtkListBox *recent;
};

G_DEFINE_FINAL_TYPE(RvStartPage, rv_start_page, ADW_TYPE_BIN)

void rv_remember_recent(const char *path) {
  g_autofree char *absolute = g_canonicalize_filename(path, NULL);
  g_autofree char *uri = g_filename_to_uri(absolute, NULL, NULL);
  const GtkRecentData data = {
      .mime_type = "application/octet-stream", .app_name = APPLICATION, .app_exec = "ranvier %f"};
  if (uri && g_file_test(absolute, G_FILE_TEST_EXISTS))
    gtk_recent_manager_add_full(gtk_recent_manager_get_default(), uri, &data);
}

static int compare_newest_first(gconstpointer a, gconstpointer b) {
  return g_date_time_compare(gtk_recent_info_get_modified((GtkRecentInfo *)b),
                             gtk_recent_info_get_modified((GtkRecentInfo *)a));
}

static GtkWidget *new_row(const char *path) {
  g_autofree char *parent = g_path_get_dirname(path);
  g_autofree char *folder = g_filename_display_name(parent);
  g_autofree char *name = g_filename_display_basename(path);
  g_autofree char *title = g_markup_escape_text(name, -1);
  g_autofree char *subtitle = g_markup_escape_text(folder, -1);
  GtkWidget *row = g_object_new(ADW_TYPE_ACTION_ROW, "title", title, "subtitle", subtitle,
                                "title-lines", 1, "subtitle-lines", 1, "activatable", TRUE, NULL);
  gtk_actionable_set_action_target(GTK_ACTIONABLE(row), "^ay", path);
  gtk_actionable_set_action_name(GTK_ACTIONABLE(row), "win.open-path");
  return row;
}

static void rv_start_page_init(RvStartPage *self) {
  gtk_widget_init_template(GTK_WIDGET(self));
  GList *items = g_list_sort(gtk_recent_manager_get_items(gtk_recent_manager_get_default()),
                             compare_newest_first);
  int shown = 0;
  for (GList *item = items; item && shown < MOST_RECENT; item = item->next) {
    g_autofree char *path = g_filename_from_uri(gtk_recent_info_get_uri(item->data), NULL, NULL);
    if (path && gtk_recent_info_has_application(item->data, APPLICATION) &&
        gtk_recent_info_exists(item->data)) {
      gtk_list_box_append(self->recent, new_row(path));
      shown++;
    }
  }
  gtk_widget_set_visible(GTK_WIDGET(self->recent), shown > 0);
  g_list_free_full(items, (GDestroyNotify)gtk_recent_info_unref);
}

static void rv_start_page_class_init(RvStartPageClass *class) {
  gtk_widget_class_set_template_from_resource(GTK_WIDGET_CLASS(class), RV_UI "start-page.ui");
  gtk_widget_class_bind_template_child(GTK_WIDGET_CLASS(class), RvStartPage, recent);
}
