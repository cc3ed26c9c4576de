#include "ui/plot-area-private.h"

#include <adwaita.h>
#include <math.h>

#define PATIENCE_MS 400
#define NUDGE_RATIO 1.25
/* A view is asked again if its axes leave it this many more or fewer pixels than it drew for. */
#define SIZE_SLACK 24

static guint moved_signal, slow_signal;

G_DEFINE_FINAL_TYPE(RvPlotArea, rv_plot_area, GTK_TYPE_GL_AREA)

static RvViewport get_viewport(RvPlotArea *self) {
  const RvSurface surface = rv_plot_area_get_surface(self);
  if (!self->plot)
    return (RvViewport){.width = surface.width, .height = surface.height, .scale = surface.scale};
  return rv_pan_zoom_get_viewport(&self->pan_zoom, surface.scale);
}

static void fit_plot(RvPlotArea *self) {
  const RvSurface surface = rv_plot_area_get_surface(self);
  if (self->plot)
    rv_pan_zoom_set_plot(&self->pan_zoom, self->plot, rv_plot_area(self->plot, &surface));
}

static void on_overdue(gpointer data) {
  RvPlotArea *self = data;
  self->patience = 0;
  g_signal_emit(self, slow_signal, 0, TRUE);
}

static void set_waiting(RvPlotArea *self, gboolean waiting) {
  if (waiting == self->waiting)
    return;
  self->waiting = waiting;
  if (waiting)
    self->patience = g_timeout_add_once(PATIENCE_MS, on_overdue, self);
  else if (self->patience)
    g_clear_handle_id(&self->patience, g_source_remove);
  else
    g_signal_emit(self, slow_signal, 0, FALSE);
}

static void forget_plot(RvPlotArea *self) {
  g_clear_pointer(&self->plot, rv_plot_unref);
  self->pan_zoom = (RvPanZoom){0};
  gtk_gl_area_queue_render(GTK_GL_AREA(self));
}

void rv_plot_area_redraw(RvPlotArea *self) {
  GtkWidget *widget = GTK_WIDGET(self);
  self->stale = !self->plotter || !gtk_widget_get_mapped(widget) || !gtk_widget_get_width(widget);
  if (self->stale)
    return;
  self->asked = get_viewport(self);
  set_waiting(self, rv_plotter_draw(self->plotter, self->asked));
  if (!self->waiting)
    forget_plot(self);
}

/* Only so much of a recording can be previewed at once. */
static void follow_with_preview(RvPlotArea *self) {
  RvRect visible = self->pan_zoom.visible;
  const double excess = visible.x1 - visible.x0 - rv_session_get_longest_stretch(self->session);
  if (excess > 0) {
    visible.x0 += excess / 2;
    visible.x1 -= excess / 2;
    rv_pan_zoom_show(&self->pan_zoom, visible);
  }
  rv_session_show_stretch(self->session, visible.x0, visible.x1);
}

void rv_plot_area_moved(RvPlotArea *self) {
  if (self->view->needs & RV_PART_PREVIEW && rv_session_has(self->session, RV_PART_RECORDING))
    follow_with_preview(self);
  rv_plot_area_redraw(self);
  gtk_gl_area_queue_render(GTK_GL_AREA(self));
  g_signal_emit(self, moved_signal, 0);
}

void rv_plot_area_reset(RvPlotArea *self) {
  rv_pan_zoom_reset(&self->pan_zoom);
  rv_plot_area_redraw(self);
}

void rv_plot_area_centre_on(RvPlotArea *self, double x) {
  RvRect visible = self->pan_zoom.visible;
  if (!self->plot || rv_rect_is_empty(visible))
    return;
  const double half = (visible.x1 - visible.x0) / 2;
  visible.x0 = fmax(fmin(x + half, self->plot->x.max) - 2 * half, self->plot->x.min);
  visible.x1 = visible.x0 + 2 * half;
  rv_pan_zoom_show(&self->pan_zoom, visible);
  rv_plot_area_moved(self);
}

static gboolean is_same_axis(const RvAxis *a, const RvAxis *b) {
  return a->min == b->min && a->max == b->max;
}

/* A zoomed view of a running network scrolls on with it. */
static void keep_pace(RvPlotArea *self, const RvPlot *earlier) {
  const double advance = self->plot->x.max - earlier->x.max;
  RvPanZoom *pan_zoom = &self->pan_zoom;
  pan_zoom->visible.x0 += advance;
  pan_zoom->visible.x1 += advance;
  pan_zoom->grabbed.x0 += advance;
  pan_zoom->grabbed.x1 += advance;
}

static void on_drawn(gpointer data, RvPlot *plot) {
  RvPlotArea *self = data;
  g_autoptr(RvPlot) earlier = self->plot;
  self->plot = rv_plot_ref(plot);
  set_waiting(self, FALSE);
  gboolean again = FALSE;
  if (earlier && self->pan_zoom.moved) {
    if (self->view->needs & RV_PART_ACTIVITY)
      keep_pace(self, earlier);
    else if (self->reselected)
      again = !is_same_axis(&earlier->x, &plot->x) || !is_same_axis(&earlier->y, &plot->y);
  }
  if (again)
    rv_pan_zoom_reset(&self->pan_zoom);
  self->reselected = FALSE;
  fit_plot(self);
  const RvViewport wanted = get_viewport(self);
  if (again ||
      (!earlier && plot->layers->len > 0 && abs(wanted.width - self->asked.width) > SIZE_SLACK))
    rv_plot_area_redraw(self);
  gtk_gl_area_queue_render(GTK_GL_AREA(self));
  g_signal_emit(self, moved_signal, 0);
}

/* A small panel cuts its caption short, so that is shown where there is nothing else to say. */
static void on_described(gpointer data, const char *text) {
  RvPlotArea *self = data;
  const char *caption = self->plot && self->plot->message ? self->plot->message : "";
  g_autofree char *valid = g_utf8_make_valid(text ? text : caption, -1);
  if (self->aiming || gtk_widget_get_state_flags(data) & GTK_STATE_FLAG_PRELIGHT)
    gtk_widget_activate_action(data, "win.readout", "s", valid);
}

static void on_session_changed(RvPlotArea *self, guint changes) {
  self->reselected |= (changes & (RV_CHANGE_SELECTION | RV_CHANGE_LISTING)) != 0;
  if (changes & RV_CHANGE_SELECTION && self->drag != RV_DRAG_LASSO && self->lasso->len > 2 &&
      !rv_session_get_selection(self->session)->spikes->len)
    g_array_set_size(self->lasso, 0);
  if (changes & (RV_PART_SORTING | RV_PART_NETWORK))
    rv_plotter_cancel(self->plotter);
  if (changes & RV_CHANGE_FILE)
    forget_plot(self);
  else if (changes & RV_PART_MODEL)
    rv_pan_zoom_reset(&self->pan_zoom);
  if (rv_plotter_is_affected(self->plotter, changes))
    rv_plot_area_redraw(self);
  else if (changes == RV_CHANGE_EXPECTED && self->plot && gtk_widget_get_mapped(GTK_WIDGET(self)))
    rv_plotter_draw_ahead(self->plotter);
}

void rv_plot_area_set_view(RvPlotArea *self, RvSession *session, const RvView *view) {
  static const RvPlotterListener listener = {on_drawn, on_described};
  if (g_set_object(&self->session, session))
    g_signal_connect_swapped(session, "changed", G_CALLBACK(on_session_changed), self);
  g_clear_pointer(&self->plotter, rv_plotter_free);
  self->view = view;
  self->plotter = rv_plotter_new(session, view, &listener, self);
  gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_LABEL, view->title,
                                 -1);
  g_array_set_size(self->lasso, 0);
  forget_plot(self);
  rv_plot_area_redraw(self);
}

RvSettings *rv_plot_area_get_settings(RvPlotArea *self) {
  return rv_plotter_get_settings(self->plotter);
}

void rv_plot_area_nudge(RvPlotArea *self, const RvParam *param, int direction) {
  RvSettings *settings = rv_plot_area_get_settings(self);
  double value = rv_settings_get_number(settings, param);
  if (param->type == RV_PARAM_NUMBER) {
    value *= pow(NUDGE_RATIO, direction);
    value = param->min < param->max ? CLAMP(value, param->min, param->max) : value;
  } else {
    const guint count = param->choices ? g_strv_length((GStrv)param->choices) : 2;
    value = fmod(value + direction + count, count);
    rv_pan_zoom_reset(&self->pan_zoom);
  }
  rv_settings_set_number(settings, param, value);
  rv_plot_area_redraw(self);
}

const RvPlot *rv_plot_area_get_plot(RvPlotArea *self) { return self->plot; }

RvRect rv_plot_area_get_visible(RvPlotArea *self) { return self->pan_zoom.visible; }

gboolean rv_plot_area_is_moved(RvPlotArea *self) { return self->pan_zoom.moved; }

static void rv_plot_area_size_allocate(GtkWidget *widget, int width, int height, int baseline) {
  RvPlotArea *self = RV_PLOT_AREA(widget);
  GTK_WIDGET_CLASS(rv_plot_area_parent_class)->size_allocate(widget, width, height, baseline);
  fit_plot(self);
  const RvViewport wanted = get_viewport(self);
  if (self->stale || wanted.width != self->asked.width || wanted.height != self->asked.height) {
    gtk_gl_area_queue_render(GTK_GL_AREA(self));
    rv_plot_area_redraw(self);
  }
}

static void rv_plot_area_map(GtkWidget *widget) {
  GTK_WIDGET_CLASS(rv_plot_area_parent_class)->map(widget);
  if (RV_PLOT_AREA(widget)->stale)
    rv_plot_area_redraw(RV_PLOT_AREA(widget));
}

static void rv_plot_area_unmap(GtkWidget *widget) {
  RvPlotArea *self = RV_PLOT_AREA(widget);
  self->stale |= self->plotter && rv_plotter_cancel(self->plotter);
  set_waiting(self, FALSE);
  GTK_WIDGET_CLASS(rv_plot_area_parent_class)->unmap(widget);
}

/* Here and not on disposal, since a closed window's widgets are now and then kept by GTK 4.8. */
static void rv_plot_area_unroot(GtkWidget *widget) {
  RvPlotArea *self = RV_PLOT_AREA(widget);
  if (self->session)
    g_signal_handlers_disconnect_by_data(self->session, self);
  g_clear_pointer(&self->plotter, rv_plotter_free);
  g_clear_pointer(&self->plot, rv_plot_unref);
  g_clear_object(&self->session);
  GTK_WIDGET_CLASS(rv_plot_area_parent_class)->unroot(widget);
}

static void rv_plot_area_finalize(GObject *object) {
  g_array_unref(RV_PLOT_AREA(object)->lasso);
  G_OBJECT_CLASS(rv_plot_area_parent_class)->finalize(object);
}

static void rv_plot_area_class_init(RvPlotAreaClass *class) {
  GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
  G_OBJECT_CLASS(class)->finalize = rv_plot_area_finalize;
  widget->unroot = rv_plot_area_unroot;
  widget->map = rv_plot_area_map;
  widget->unmap = rv_plot_area_unmap;
  widget->size_allocate = rv_plot_area_size_allocate;
  rv_plot_area_class_add_drawing(class);
  slow_signal = g_signal_new("slow", RV_TYPE_PLOT_AREA, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                             G_TYPE_NONE, 1, G_TYPE_BOOLEAN);
  gtk_widget_class_set_css_name(widget, "plot");
  gtk_widget_class_set_accessible_role(widget, GTK_ACCESSIBLE_ROLE_IMG);
  moved_signal = g_signal_new("moved", RV_TYPE_PLOT_AREA, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                              G_TYPE_NONE, 0);
}

static void rv_plot_area_init(RvPlotArea *self) {
  self->lasso = g_array_new(FALSE, FALSE, sizeof(RvPoint));
  self->sight = (RvPoint){0.5, 0.5};
  gtk_widget_set_focusable(GTK_WIDGET(self), TRUE);
  g_signal_connect_object(adw_style_manager_get_default(), "notify::dark",
                          G_CALLBACK(gtk_gl_area_queue_render), self, G_CONNECT_SWAPPED);
  rv_plot_area_add_input(self);
}
