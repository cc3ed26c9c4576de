#include "ui/panel.h"

#include "ui/controls.h"
#include "ui/preferences.h"

struct _RvPanel {
  GtkBox parent_instance;
  GtkMenuButton *chooser, *options;
  GtkLabel *title;
  GtkToggleButton *marker;
  GtkButton *enlarge;
  GtkWidget *waiting;
  RvControls *controls;
  RvPlotArea *area;
  GtkRange *position;
  RvSession *session;
  const RvView *view;
};

G_DEFINE_FINAL_TYPE(RvPanel, rv_panel, GTK_TYPE_BOX)

static char *name_options(const RvView *view) { return g_strconcat("view ", view->name, NULL); }

/* Text and paths belong to one file, and are not kept. */
static void remember_option(RvPanel *self, const RvParam *param) {
  g_autofree char *group = name_options(self->view);
  const char *text = rv_settings_get(rv_plot_area_get_settings(self->area), param->name);
  if (text && param->type < RV_PARAM_TEXT)
    g_key_file_set_string(rv_preferences_get(), group, param->name, text);
  else
    g_key_file_remove_key(rv_preferences_get(), group, param->name, NULL);
}

static RvSettings *recall_options(const RvView *view) {
  g_autofree char *group = name_options(view);
  RvSettings *settings = rv_settings_new();
  for (const RvParam *param = view->params; param && param->name; param++) {
    g_autofree char *text = g_key_file_get_string(rv_preferences_get(), group, param->name, NULL);
    rv_settings_set(settings, param->name, text);
    if (!rv_settings_check(settings, (RvParam[]){*param, {0}}, NULL))
      rv_settings_set(settings, param->name, NULL);
  }
  return settings;
}

static void on_named(RvPanel *self) {
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  const RvView *found = rv_find_view(views, gtk_widget_get_name(GTK_WIDGET(self)));
  if (found != self->view)
    rv_controls_begin(self->controls, NULL);
  if (found && found != self->view) {
    rv_plot_area_set_view(self->area, self->session, found, recall_options(found));
    gtk_label_set_text(self->title, found->title);
    gtk_toggle_button_set_active(self->marker, FALSE);
    gtk_widget_set_visible(GTK_WIDGET(self->marker), found->mark != NULL);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->marker), found->mark_help);
    gtk_widget_set_visible(GTK_WIDGET(self->options), found->params != NULL);
    gtk_widget_set_visible(GTK_WIDGET(self->position), (found->needs & RV_PART_PREVIEW) != 0);
  }
  self->view = found;
}

const RvView *rv_panel_get_view(RvPanel *self) { return self->view; }

RvPlotArea *rv_panel_get_area(RvPanel *self) { return self->area; }

void rv_panel_set_enlarged(RvPanel *self, gboolean enlarged) {
  gtk_button_set_icon_name(self->enlarge,
                           enlarged ? "view-restore-symbolic" : "view-fullscreen-symbolic");
}

static void fill_chooser(GtkMenuButton *button, gpointer data) {
  RvPanel *self = data;
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  g_autoptr(GMenu) menu = g_menu_new();
  g_autoptr(GMenu) choices = g_menu_new();
  g_autoptr(GMenu) actions = g_menu_new();
  for (guint i = 0; i < views->len; i++) {
    const RvView *view = views->pdata[i];
    rv_menu_append(choices, view->title, "panel.view", view->name);
  }
  rv_menu_append(actions, "_Reset Zoom", "panel.reset", NULL);
  rv_menu_append(actions, "_Export View…", "win.export-view",
                 gtk_widget_get_name(GTK_WIDGET(self)));
  rv_menu_append(actions, "Add a Panel B_eside", "panel.add-beside", NULL);
  rv_menu_append(actions, "Add a Panel _Below", "panel.add-below", NULL);
  rv_menu_append(actions, "Re_move This Panel", "panel.remove", NULL);
  rv_menu_append_section(menu, actions);
  rv_menu_append_section(menu, choices);
  gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
}

static void fill_options(GtkMenuButton *button, gpointer data) {
  RvPanel *self = data;
  rv_controls_begin(self->controls, rv_plot_area_get_settings(self->area));
  const RvDocument *document = rv_session_get_document(self->session);
  for (const RvParam *param = self->view->params; param && param->name; param++)
    rv_controls_add(self->controls, (RvParam[]){rv_param_for_document(param, document), {0}});
  rv_controls_end(self->controls);
}

/* Text, such as the name of a line of events, goes to every panel of the board that takes it. */
static void share_option(RvPanel *self, const RvParam *param) {
  const char *text = rv_settings_get(rv_plot_area_get_settings(self->area), param->name);
  GtkWidget *other = gtk_widget_get_first_child(gtk_widget_get_parent(GTK_WIDGET(self)));
  for (; other; other = gtk_widget_get_next_sibling(other)) {
    RvPanel *panel = RV_PANEL(other);
    if (panel != self && panel->view && rv_param_find(panel->view->params, param->name)) {
      rv_settings_set(rv_plot_area_get_settings(panel->area), param->name, text);
      rv_plot_area_reset(panel->area);
    }
  }
}

static void on_option_changed(RvPanel *self, const RvParam *param) {
  if (param->type >= RV_PARAM_TEXT)
    share_option(self, param);
  remember_option(self, param);
  if (param->type == RV_PARAM_NUMBER || self->view->needs & RV_PART_PREVIEW)
    rv_plot_area_redraw(self->area);
  else
    rv_plot_area_reset(self->area);
}

static void on_moved(RvPanel *self) {
  const RvPlot *plot = rv_plot_area_get_plot(self->area);
  const RvRect visible = rv_plot_area_get_visible(self->area);
  const double width = visible.x1 - visible.x0;
  if (gtk_widget_get_visible(GTK_WIDGET(self->position)) && width > 0)
    gtk_adjustment_configure(gtk_range_get_adjustment(self->position), visible.x0 + width / 2,
                             plot->x.min, plot->x.max, width / 2, (plot->x.max - plot->x.min) / 20,
                             0);
}

static void on_marking(RvPanel *self) {
  rv_plot_area_set_marking(self->area, gtk_toggle_button_get_active(self->marker));
}

static void on_slow(RvPanel *self, gboolean slow) { gtk_widget_set_visible(self->waiting, slow); }

static gboolean on_scrubbed(RvPanel *self, GtkScrollType scroll, double seconds) {
  rv_plot_area_centre_on(self->area, seconds);
  return TRUE;
}

static void act_enlarge(GtkWidget *self, const char *name, GVariant *target) {
  g_signal_emit_by_name(self, "enlarge");
}

static void act_add(GtkWidget *self, const char *name, GVariant *target) {
  g_signal_emit_by_name(self, "add", g_str_has_suffix(name, "below"));
}

static void act_remove(GtkWidget *self, const char *name, GVariant *target) {
  g_signal_emit_by_name(self, "remove");
}

static void act_reset(GtkWidget *self, const char *name, GVariant *target) {
  rv_plot_area_reset(RV_PANEL(self)->area);
}

GtkWidget *rv_panel_new(RvSession *session, const char *view_name) {
  RvPanel *self = g_object_new(RV_TYPE_PANEL, "name", view_name, NULL);
  self->session = session;
  g_signal_connect(self, "notify::name", G_CALLBACK(on_named), NULL);
  return GTK_WIDGET(self);
}

static void rv_panel_class_init(RvPanelClass *class) {
  GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
  g_type_ensure(RV_TYPE_PLOT_AREA);
  g_type_ensure(RV_TYPE_CONTROLS);
  gtk_widget_class_set_template_from_resource(widget, RV_UI "panel.ui");
  gtk_widget_class_bind_template_child(widget, RvPanel, chooser);
  gtk_widget_class_bind_template_child(widget, RvPanel, title);
  gtk_widget_class_bind_template_child(widget, RvPanel, marker);
  gtk_widget_class_bind_template_child(widget, RvPanel, options);
  gtk_widget_class_bind_template_child(widget, RvPanel, enlarge);
  gtk_widget_class_bind_template_child(widget, RvPanel, waiting);
  gtk_widget_class_bind_template_child(widget, RvPanel, controls);
  gtk_widget_class_bind_template_child(widget, RvPanel, area);
  gtk_widget_class_bind_template_child(widget, RvPanel, position);
  gtk_widget_class_bind_template_callback(widget, on_option_changed);
  gtk_widget_class_bind_template_callback(widget, on_moved);
  gtk_widget_class_bind_template_callback(widget, on_slow);
  gtk_widget_class_bind_template_callback(widget, on_marking);
  gtk_widget_class_bind_template_callback(widget, remember_option);
  gtk_widget_class_bind_template_callback(widget, on_scrubbed);
  gtk_widget_class_install_property_action(widget, "panel.view", "name");
  gtk_widget_class_install_action(widget, "panel.enlarge", NULL, act_enlarge);
  gtk_widget_class_install_action(widget, "panel.reset", NULL, act_reset);
  gtk_widget_class_install_action(widget, "panel.add-beside", NULL, act_add);
  gtk_widget_class_install_action(widget, "panel.add-below", NULL, act_add);
  gtk_widget_class_install_action(widget, "panel.remove", NULL, act_remove);
  gtk_widget_class_add_binding_action(widget, GDK_KEY_f, 0, "panel.enlarge", NULL);
  g_signal_new("enlarge", RV_TYPE_PANEL, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
  g_signal_new("add", RV_TYPE_PANEL, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
               G_TYPE_BOOLEAN);
  g_signal_new("remove", RV_TYPE_PANEL, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void rv_panel_init(RvPanel *self) {
  gtk_widget_init_template(GTK_WIDGET(self));
  gtk_menu_button_set_create_popup_func(self->chooser, fill_chooser, self, NULL);
  gtk_menu_button_set_create_popup_func(self->options, fill_options, self, NULL);
}
