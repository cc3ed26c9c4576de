/* The window's size, style and choice of views, kept from one run to the next. */
#include "ui/window-private.h"

#define FORMAT_VERSION 1
#define WINDOW "window"
#define LONGEST_SIDE 16384

static char *get_path(void) {
  return g_build_filename(g_get_user_config_dir(), "ranvier", "window.ini", NULL);
}

static const char *name_page(RvWindow *self, RvPageId page) {
  return adw_view_stack_page_get_name(
      adw_view_stack_get_page(self->pages, GTK_WIDGET(self->boards[page])));
}

static void read_length(GKeyFile *layout, const char *group, const char *key, int *length) {
  const int value = g_key_file_get_integer(layout, group, key, NULL);
  if (value > 0 && value <= LONGEST_SIDE)
    *length = value;
}

/* What the file lacks is as in a first run. */
static void arrange_pages(RvWindow *self, GKeyFile *layout) {
  for (RvPageId page = 0; page < RV_PAGES; page++) {
    const char *name = name_page(self, page);
    g_auto(GStrv) views = g_key_file_get_string_list(layout, name, "views", NULL, NULL);
    rv_board_set_choices(self->boards[page], (const char *const *)views);
    *rv_window_get_sidebar_width(self, page) = rv_page_get_sidebar_width(page);
    read_length(layout, name, "sidebar-width", rv_window_get_sidebar_width(self, page));
  }
  gtk_paned_set_position(self->paned, *rv_window_get_sidebar_width(self, self->page));
}

void rv_window_reset_layout(RvWindow *self) {
  g_autoptr(GKeyFile) empty = g_key_file_new();
  arrange_pages(self, empty);
}

void rv_window_load_layout(RvWindow *self) {
  g_autofree char *path = get_path();
  g_autoptr(GKeyFile) layout = g_key_file_new();
  if (!g_key_file_load_from_file(layout, path, G_KEY_FILE_NONE, NULL) ||
      g_key_file_get_integer(layout, WINDOW, "version", NULL) != FORMAT_VERSION) {
    rv_window_reset_layout(self);
    return;
  }
  arrange_pages(self, layout);
  int width, height;
  gtk_window_get_default_size(GTK_WINDOW(self), &width, &height);
  read_length(layout, WINDOW, "width", &width);
  read_length(layout, WINDOW, "height", &height);
  gtk_window_set_default_size(GTK_WINDOW(self), width, height);
  if (g_key_file_get_boolean(layout, WINDOW, "maximized", NULL))
    gtk_window_maximize(GTK_WINDOW(self));
  const int scheme = g_key_file_get_integer(layout, WINDOW, "color-scheme", NULL);
  if (scheme == ADW_COLOR_SCHEME_FORCE_LIGHT || scheme == ADW_COLOR_SCHEME_FORCE_DARK)
    adw_style_manager_set_color_scheme(adw_style_manager_get_default(), scheme);
}

static void describe_pages(RvWindow *self, GKeyFile *layout) {
  *rv_window_get_sidebar_width(self, self->page) = gtk_paned_get_position(self->paned);
  for (RvPageId page = 0; page < RV_PAGES; page++) {
    const char *name = name_page(self, page);
    const char *const *views = rv_board_get_choices(self->boards[page]);
    g_key_file_set_string_list(layout, name, "views", views, g_strv_length((GStrv)views));
    g_key_file_set_integer(layout, name, "sidebar-width", *rv_window_get_sidebar_width(self, page));
  }
}

/* A layout is not worth keeping a window open for, so a failure to write it passes in silence. */
void rv_window_save_layout(RvWindow *self) {
  g_autoptr(GKeyFile) layout = g_key_file_new();
  int width, height;
  gtk_window_get_default_size(GTK_WINDOW(self), &width, &height);
  g_key_file_set_integer(layout, WINDOW, "version", FORMAT_VERSION);
  g_key_file_set_integer(layout, WINDOW, "width", width);
  g_key_file_set_integer(layout, WINDOW, "height", height);
  g_key_file_set_boolean(layout, WINDOW, "maximized", gtk_window_is_maximized(GTK_WINDOW(self)));
  g_key_file_set_integer(layout, WINDOW, "color-scheme",
                         (int)adw_style_manager_get_color_scheme(adw_style_manager_get_default()));
  describe_pages(self, layout);
  g_autofree char *path = get_path();
  g_autofree char *folder = g_path_get_dirname(path);
  if (g_mkdir_with_parents(folder, 0700) == 0)
    g_key_file_save_to_file(layout, path, NULL);
}
