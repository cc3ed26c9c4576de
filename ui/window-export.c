/* The Export menu: figures, and each registered format that can write the document. */
#include "ui/window-private.h"

#include "api/plugin.h"

static const char *const figure_formats[] = {"pdf", "svg", "png", NULL};

static const RvParam format_param = {"--format", "Format", "SVG and PDF keep their text editable",
                                     .type = RV_PARAM_CHOICE, .choices = figure_formats};

static void write_figure(GtkWidget *window, const char *path, gconstpointer data) {
  RvWindow *self = RV_WINDOW(window);
  RvFigureRequest request = {.panels = (const RvFigurePanel *)self->figure_panels->data,
                             .panel_count = (int)self->figure_panels->len};
  rv_figure_read_page(rv_window_get_form(self, rv_page_params), &request);
  rv_session_export_figure(self->session, &request, self->view_settings, path);
}

static void choose_figure_path(GtkWidget *window, gconstpointer data) {
  RvWindow *self = RV_WINDOW(window);
  const RvView *first = g_array_index(self->figure_panels, RvFigurePanel, 0).view;
  g_autofree char *ending =
      g_strdup_printf("-%s.%s", self->figure_panels->len == 1 ? first->name : "figure",
                      figure_formats[(int)rv_settings_get_number(
                          rv_window_get_form(self, rv_page_params), &format_param)]);
  g_autofree char *name = rv_window_suggest_name(self, ending);
  rv_choose_path(window, GTK_FILE_CHOOSER_ACTION_SAVE, "Export a Figure", name, write_figure, NULL);
}

static void add_figure_panel(RvWindow *self, RvPanel *shown) {
  RvPlotArea *area = rv_panel_get_area(shown);
  RvFigurePanel panel = {rv_panel_get_view(shown)};
  const RvPlot *plot = rv_plot_area_get_plot(area);
  if (!plot || plot->layers->len == 0)
    return;
  if (rv_plot_area_is_moved(area))
    panel.extent = rv_plot_area_get_visible(area);
  g_array_append_val(self->figure_panels, panel);
  rv_settings_overlay(self->view_settings, rv_plot_area_get_settings(area));
}

/* Of one view or, without a target, of the page. */
RV_ACTION(act_export_figure) {
  RvWindow *self = data;
  g_autoptr(GPtrArray) shown = rv_board_list_panels(rv_window_get_board(self));
  g_array_set_size(self->figure_panels, 0);
  rv_settings_free(self->view_settings);
  self->view_settings = rv_settings_copy(rv_session_get_settings(self->session));
  for (guint i = 0; i < shown->len; i++)
    if (!target ||
        (self->figure_panels->len == 0 &&
         g_str_equal(gtk_widget_get_name(shown->pdata[i]), g_variant_get_string(target, NULL))))
      add_figure_panel(self, shown->pdata[i]);
  if (self->figure_panels->len == 0) {
    rv_window_toast(self, "There is nothing plotted to export");
    return;
  }
  g_autoptr(GArray) params = g_array_new(TRUE, TRUE, sizeof(RvParam));
  g_array_append_val(params, format_param);
  for (const RvParam *param = rv_page_params; param->name; param++)
    g_array_append_vals(params, param, 1);
  rv_ask_settings(data, "Export a Figure",
                  "It is drawn afresh, on white. A size of 0 suits the panels.",
                  (RvParam *)params->data, rv_window_get_form(self, rv_page_params), "_Export…",
                  choose_figure_path, NULL);
}

static void write_document(GtkWidget *window, const char *path, gconstpointer format) {
  RvWindow *self = RV_WINDOW(window);
  rv_session_export(self->session, format,
                    rv_window_get_form(self, rv_registry_find(RV_KIND_FORMAT, format)), path);
}

static void choose_document_path(GtkWidget *window, gconstpointer name) {
  const RvFormat *format = rv_registry_find(RV_KIND_FORMAT, name);
  g_autofree char *ending = g_strconcat("-", name, format->suffix, NULL);
  g_autofree char *suggestion = rv_window_suggest_name(RV_WINDOW(window), ending);
  rv_choose_path(window, GTK_FILE_CHOOSER_ACTION_SAVE, format->title, suggestion, write_document,
                 name);
}

RV_ACTION(act_export) {
  RvWindow *self = data;
  const char *name = g_intern_string(g_variant_get_string(target, NULL));
  const RvFormat *format = rv_registry_find(RV_KIND_FORMAT, name);
  if (format->write_params)
    rv_ask_settings(data, format->title, "", format->write_params, rv_window_get_form(self, format),
                    "_Export…", choose_document_path, name);
  else
    choose_document_path(data, name);
}

static void write_replay(GtkWidget *window, const char *path, gconstpointer data) {
  rv_session_export_replay(RV_WINDOW(window)->session, path);
}

RV_ACTION(act_export_replay) {
  g_autofree char *name = rv_window_suggest_name(data, "-replay.yaml");
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_SAVE, "Export a Replay", name, write_replay, NULL);
}

static void fill_menu(GtkMenuButton *button, gpointer data) {
  RvWindow *self = data;
  g_autoptr(GPtrArray) extensions = rv_registry_list(RV_KIND_FORMAT);
  g_autoptr(GMenu) menu = g_menu_new();
  g_autoptr(GMenu) figures = g_menu_new();
  g_autoptr(GMenu) formats = g_menu_new();
  g_menu_append(figures, "This _Page as a Figure…", "win.export-page");
  if (rv_session_has(self->session, RV_PART_NETWORK))
    g_menu_append(formats, "Model That _Replays This Run…", "win.export-replay");
  for (guint i = 0; i < extensions->len; i++) {
    const RvExtension *extension = extensions->pdata[i];
    const RvFormat *format = extension->table;
    g_autofree char *label = g_strconcat(format->title, "…", NULL);
    if (rv_format_is_offered(format) &&
        rv_session_has(self->session, format->writes | rv_parts_named(format->also_writes)))
      rv_menu_append(formats, label, "win.export", extension->name);
  }
  rv_menu_append_section(menu, figures);
  rv_menu_append_section(menu, formats);
  gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
}

void rv_window_add_exports(RvWindow *self) {
  static const GActionEntry entries[] = {
      {"export", act_export, "s"},
      {"export-view", act_export_figure, "s"},
      {"export-page", act_export_figure},
      {"export-replay", act_export_replay},
  };
  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  gtk_menu_button_set_create_popup_func(self->export, fill_menu, self, NULL);
}
