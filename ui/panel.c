#include "ui/panel.h"

#include "ui/dialogs.h"

struct _RvPanel {
  GtkBox parent_instance;
  GtkMenuButton *chooser, *options;
  GtkButton *enlarge;
  GtkWidget *waiting;
  RvControls *controls;
  RvPlotArea *area;
  GtkRange *position;
  RvSession *session;
  const RvView *view;
};

G_DEFINE_FINAL_TYPE(RvPanel, rv_panel, GTK_TYPE_BOX)

/* A recording's preview and a network's activity are on their way, even when not there yet. */
static GPtrArray *list_views(RvPanel *self) {
  const RvDocument *document = rv_session_get_document(self->session);
  return rv_list_views(rv_document_get_parts(document) |
                       (document->recording ? RV_PART_PREVIEW : 0) |
                       (document->network ? RV_PART_ACTIVITY : 0));
}

static const RvView *find_view(RvPanel *self, const char *name) {
  g_autoptr(GPtrArray) views = list_views(self);
  return rv_find_view(views, name);
}

gboolean rv_panel_can_show(RvPanel *self, const char *view_name) {
  return find_view(self, view_name) != NULL;
}

void rv_panel_refresh(RvPanel *self) {
  const RvView *found = find_view(self, gtk_widget_get_name(GTK_WIDGET(self)));
  if (found && found != self->view) {
    rv_controls_begin(self->controls, NULL);
    rv_plot_area_set_view(self->area, self->session, found);
    gtk_menu_button_set_label(self->chooser, found->title);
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
  g_autoptr(GPtrArray) views = list_views(self);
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
  g_menu_append_section(menu, NULL, G_MENU_MODEL(choices));
  g_menu_append_section(menu, NULL, G_MENU_MODEL(actions));
  gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
}

static void fill_options(GtkMenuButton *button, gpointer data) {
  RvPanel *self = data;
  rv_controls_begin(self->controls, rv_plot_area_get_settings(self->area));
  rv_controls_add(self->controls, self->view->params);
  rv_controls_end(self->controls);
}

static void on_option_changed(RvPanel *self, const RvParam *param) {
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

static void on_slow(RvPanel *self, gboolean slow) { gtk_widget_set_visible(self->waiting, slow); }

static gboolean on_scrubbed(RvPanel *self, GtkScrollType scroll, double seconds) {
  rv_plot_area_centre_on(self->area, seconds);
  return TRUE;
}

static void act_enlarge(GtkWidget *self, const char *name, GVariant *target) {
  g_signal_emit_by_name(self, "enlarge");
}

static void act_reset(GtkWidget *self, const char *name, GVariant *target) {
  rv_plot_area_reset(RV_PANEL(self)->area);
}

GtkWidget *rv_panel_new(RvSession *session, const char *view_name) {
  RvPanel *self = g_object_new(RV_TYPE_PANEL, "name", view_name, NULL);
  self->session = session;
  g_signal_connect(self, "notify::name", G_CALLBACK(rv_panel_refresh), NULL);
  return GTK_WIDGET(self);
}

static void rv_panel_class_init(RvPanelClass *class) {
  GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
  g_type_ensure(RV_TYPE_PLOT_AREA);
  g_type_ensure(RV_TYPE_CONTROLS);
  gtk_widget_class_set_template_from_resource(widget, RV_UI "panel.ui");
  gtk_widget_class_bind_template_child(widget, RvPanel, chooser);
  gtk_widget_class_bind_template_child(widget, RvPanel, options);
  gtk_widget_class_bind_template_child(widget, RvPanel, enlarge);
  gtk_widget_class_bind_template_child(widget, RvPanel, waiting);
  gtk_widget_class_bind_template_child(widget, RvPanel, controls);
  gtk_widget_class_bind_template_child(widget, RvPanel, area);
  gtk_widget_class_bind_template_child(widget, RvPanel, position);
  gtk_widget_class_bind_template_callback(widget, on_option_changed);
  gtk_widget_class_bind_template_callback(widget, on_moved);
  gtk_widget_class_bind_template_callback(widget, on_slow);
  gtk_widget_class_bind_template_callback(widget, on_scrubbed);
  gtk_widget_class_install_property_action(widget, "panel.view", "name");
  gtk_widget_class_install_action(widget, "panel.enlarge", NULL, act_enlarge);
  gtk_widget_class_install_action(widget, "panel.reset", NULL, act_reset);
  gtk_widget_class_add_binding_action(widget, GDK_KEY_f, 0, "panel.enlarge", NULL);
  g_signal_new("enlarge", RV_TYPE_PANEL, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void rv_panel_init(RvPanel *self) {
  gtk_widget_init_template(GTK_WIDGET(self));
  gtk_menu_button_set_create_popup_func(self->chooser, fill_chooser, self, NULL);
  gtk_menu_button_set_create_popup_func(self->options, fill_options, self, NULL);
}
