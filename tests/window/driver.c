#include "driver.h"

#include "ui/application.h"
#include "ui/control-row.h"
#include "ui/panel.h"

#define PATIENCE_SECONDS 120
#define TURN_MS 5

static GtkApplication *application;

void driver_isolate(const char *home) {
  g_setenv("XDG_DATA_HOME", home, TRUE);
  g_setenv("XDG_CONFIG_HOME", home, TRUE);
  g_setenv("GSETTINGS_BACKEND", "memory", TRUE);
  g_setenv("GIO_USE_VFS", "local", TRUE);
  g_setenv("GIO_USE_VOLUME_MONITOR", "unix", TRUE);
  g_setenv("LC_ALL", "C.UTF-8", TRUE);
  g_setenv("GDK_BACKEND", "x11", TRUE);
  g_setenv("GTK_A11Y", "test", TRUE);
  g_setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:", TRUE);
}

void driver_init(void) {
  application = rv_application_new(NULL);
  if (!g_application_register(G_APPLICATION(application), NULL, NULL))
    g_error("the application did not start");
  g_object_set(gtk_settings_get_default(), "gtk-enable-animations", FALSE, NULL);
  /* GTK 4.8 leaks a date each time that it looks for old ones. */
  g_object_set(gtk_settings_get_default(), "gtk-recent-files-max-age", -1, NULL);
}

static gboolean on_turn(gpointer data) { return G_SOURCE_CONTINUE; }

void driver_turn(gint64 began, const char *awaited) {
  if (g_get_monotonic_time() - began > (gint64)PATIENCE_SECONDS * G_USEC_PER_SEC)
    g_error("gave up waiting for %s", awaited);
  const guint waker = g_timeout_add(TURN_MS, on_turn, NULL);
  g_main_context_iteration(NULL, TRUE);
  g_source_remove(waker);
}

static void count_frame(int *frames) { ++*frames; }

void driver_await_frame(gpointer window) {
  GdkFrameClock *clock = gtk_widget_get_frame_clock(window);
  int frames = 0;
  const gulong handler =
      g_signal_connect_swapped(clock, "after-paint", G_CALLBACK(count_frame), &frames);
  gdk_frame_clock_request_phase(clock, GDK_FRAME_CLOCK_PHASE_AFTER_PAINT);
  WAIT_UNTIL(frames > 0);
  g_signal_handler_disconnect(clock, handler);
}

static gboolean is_working(RvWindow *window) {
  return rv_work_is_pending() || rv_session_is_sorting(rv_window_get_session(window));
}

void driver_settle(RvWindow *window) {
  do {
    WAIT_UNTIL(!is_working(window));
    driver_await_frame(window);
  } while (is_working(window));
}

RvWindow *driver_open_window(void) {
  g_autoptr(RvDevice) device = rv_device_new(RV_DEVICE_AUTO, 0, NULL);
  RvWindow *window = rv_window_new(application, device);
  gtk_window_present(GTK_WINDOW(window));
  driver_await_frame(window);
  return window;
}

void driver_close_window(RvWindow *window) {
  RvSession *session = rv_window_get_session(window);
  g_object_add_weak_pointer(G_OBJECT(session), (gpointer *)&session);
  g_object_ref(window);
  gtk_window_close(GTK_WINDOW(window));
  if (gtk_widget_get_visible(GTK_WIDGET(window)))
    g_free(driver_answer("accept"));
  g_object_unref(window);
  WAIT_UNTIL(!session && !rv_work_is_pending());
}

static void collect(GtkWidget *widget, GType type, GPtrArray *found) {
  if (!gtk_widget_get_mapped(widget))
    return;
  if (g_type_is_a(G_OBJECT_TYPE(widget), type))
    g_ptr_array_add(found, widget);
  for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
       child = gtk_widget_get_next_sibling(child))
    collect(child, type, found);
}

GPtrArray *driver_list(gpointer root, GType type) {
  GPtrArray *found = g_ptr_array_new();
  collect(root, type, found);
  return found;
}

gpointer driver_find(gpointer root, GType type, const char *name) {
  g_autoptr(GPtrArray) found = driver_list(root, type);
  for (guint i = 0; i < found->len; i++)
    if (!name || g_str_equal(gtk_widget_get_name(found->pdata[i]), name))
      return found->pdata[i];
  return NULL;
}

RvPlotArea *driver_find_plot(gpointer root, const char *view) {
  RvPanel *panel = driver_find(root, RV_TYPE_PANEL, view);
  if (!panel)
    g_error("the view %s is not shown", view);
  return rv_panel_get_area(panel);
}

gpointer driver_find_dialog(GType type) {
  g_autoptr(GList) windows = gtk_window_list_toplevels();
  for (GList *window = windows; window; window = window->next)
    if (G_TYPE_CHECK_INSTANCE_TYPE(window->data, type) && gtk_widget_get_mapped(window->data))
      return window->data;
  return NULL;
}

int driver_count_inked(gpointer widget) {
  g_autoptr(GdkPaintable) paintable = gtk_widget_paintable_new(widget);
  GtkSnapshot *snapshot = gtk_snapshot_new();
  gdk_paintable_snapshot(paintable, snapshot, gtk_widget_get_width(widget),
                         gtk_widget_get_height(widget));
  g_autoptr(GskRenderNode) node = gtk_snapshot_free_to_node(snapshot);
  if (!node)
    return 0;
  g_autoptr(GdkTexture) texture = gsk_renderer_render_texture(
      gtk_native_get_renderer(gtk_widget_get_native(widget)), node, NULL);
  const gsize width = gdk_texture_get_width(texture), height = gdk_texture_get_height(texture);
  g_autofree guint32 *pixels = g_new(guint32, width * height);
  gdk_texture_download(texture, (guchar *)pixels, width * sizeof *pixels);
  int inked = 0;
  for (gsize y = height / 5; y < height * 3 / 4; y++)
    for (gsize x = width / 3; x < width * 9 / 10; x++)
      inked += pixels[y * width + x] != G_MAXUINT32 && pixels[y * width + x] != 0;
  return inked;
}

static void on_input_sent(GObject *process, GAsyncResult *result, gpointer sent) {
  g_autoptr(GError) error = NULL;
  if (!g_subprocess_wait_check_finish(G_SUBPROCESS(process), result, &error))
    g_error("xdotool: %s", error->message);
  *(gboolean *)sent = TRUE;
}

void driver_input(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *commands = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *line = g_strconcat("xdotool ", commands, NULL);
  g_auto(GStrv) words = NULL;
  g_autoptr(GError) error = NULL;
  g_autoptr(GSubprocess) process =
      g_shell_parse_argv(line, NULL, &words, &error)
          ? g_subprocess_newv((const char *const *)words, G_SUBPROCESS_FLAGS_NONE, &error)
          : NULL;
  if (!process)
    g_error("%s: %s", line, error->message);
  gboolean sent = FALSE;
  g_subprocess_wait_check_async(process, NULL, on_input_sent, &sent);
  WAIT_UNTIL(sent);
  gdk_display_sync(gdk_display_get_default());
  WAIT_UNTIL(!g_main_context_pending(NULL));
}

/* With no window manager, a window lies at the screen's origin. */
char *driver_point(gpointer widget, double x, double y) {
  GtkNative *native = gtk_widget_get_native(widget);
  double left = 0, top = 0;
  gtk_native_get_surface_transform(native, &left, &top);
  gtk_widget_translate_coordinates(widget, GTK_WIDGET(native), x * gtk_widget_get_width(widget),
                                   y * gtk_widget_get_height(widget), &x, &y);
  /* In a narrow window, part of a widget can lie off the screen. */
  return g_strdup_printf("mousemove %d %d", MAX((int)(left + x), 0), MAX((int)(top + y), 0));
}

void driver_click(gpointer widget, double x, double y) {
  g_assert_nonnull(widget);
  g_autofree char *point = driver_point(widget, x, y);
  driver_input("%s click 1", point);
}

void driver_activate(RvWindow *window, const char *detailed_action) {
  g_autofree char *name = NULL;
  g_autoptr(GVariant) target = NULL;
  g_assert_true(g_action_parse_detailed_name(detailed_action, &name, &target, NULL));
  g_assert_true(g_action_group_get_action_enabled(G_ACTION_GROUP(window), name));
  g_action_group_activate_action(G_ACTION_GROUP(window), name, target);
}

void driver_set_control(gpointer root, const char *param, const char *text) {
  GtkWidget *row = driver_find(root, RV_TYPE_CONTROL_ROW, param);
  if (!row)
    g_error("the control %s is not shown", param);
  GtkEditable *entry = driver_find(row, GTK_TYPE_ENTRY, NULL);
  gtk_editable_set_text(entry, text);
  g_signal_emit_by_name(entry, "activate");
}

void driver_respond(AdwMessageDialog *dialog, const char *response) {
  g_autoptr(GtkWidget) kept = g_object_ref(GTK_WIDGET(dialog));
  gtk_widget_set_visible(kept, FALSE);
  adw_message_dialog_response(dialog, response);
  gtk_window_destroy(GTK_WINDOW(dialog));
}

char *driver_answer(const char *response) {
  AdwMessageDialog *dialog = NULL;
  WAIT_UNTIL((dialog = driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG)));
  char *body = g_strdup(adw_message_dialog_get_body(dialog));
  if (!adw_message_dialog_has_response(dialog, response))
    g_error("“%s: %s” cannot be answered with %s", adw_message_dialog_get_heading(dialog), body,
            response);
  driver_respond(dialog, response);
  return body;
}

static DriverChooser chooser;

/* A desktop's file chooser is another program, and GTK's fallback leaks in ways that a leak check
 * cannot tell from ours. The linker puts this in their place. */
void driver_choose_path(GtkWidget *asker, GtkFileChooserAction action, const char *title,
                        const char *name, RvPathFunc chosen,
                        gconstpointer data) __asm__("__wrap_rv_choose_path");

void driver_choose_path(GtkWidget *asker, GtkFileChooserAction action, const char *title,
                        const char *name, RvPathFunc chosen, gconstpointer data) {
  if (chooser.asker) /* a real one is modal, and would have kept out the key that asks again */
    return;
  chooser = (DriverChooser){g_object_ref(asker), g_strdup(name), chosen, data};
}

const DriverChooser *driver_find_chooser(void) { return chooser.asker ? &chooser : NULL; }

void driver_choose(const char *path) {
  WAIT_UNTIL(chooser.asker);
  g_autoptr(GtkWidget) asker = g_steal_pointer(&chooser.asker);
  g_clear_pointer(&chooser.suggestion, g_free);
  if (path && gtk_widget_get_root(asker))
    chooser.chosen(asker, path, chooser.data);
}
