#include "ui/application.h"

#include "api/plugin.h"
#include "app/host.h"
#include "compute/deferred.h"
#include "ui/dialogs.h"
#include "ui/graphics.h"
#include "ui/window.h"

#include <glib-unix.h>

/* Each view draws on a thread of its own, many times a second. */
#define KEPT_THREADS 12

static void act_about(GSimpleAction *action, GVariant *target, gpointer application) {
  adw_show_about_window(gtk_application_get_active_window(application), "application-name",
                        "Ranvier", "application-icon", RV_APPLICATION_ID, "version", rv_version(),
                        "comments", "A workbench for spikes, recorded and simulated.",
                        "license-type", GTK_LICENSE_MIT_X11, NULL);
}

static void act_help(GSimpleAction *action, GVariant *target, gpointer application) {
  g_autofree char *path = rv_manual_path();
  g_autofree char *uri = g_filename_to_uri(path, NULL, NULL);
  gtk_show_uri(gtk_application_get_active_window(application), uri, GDK_CURRENT_TIME);
}

static gboolean on_terminated(gpointer application) {
  g_autoptr(GList) windows = g_list_copy(gtk_application_get_windows(application));
  for (GList *window = windows; window; window = window->next)
    if (RV_IS_WINDOW(window->data) && gtk_widget_get_visible(window->data))
      rv_window_close_now(window->data);
  return G_SOURCE_REMOVE;
}

static void act_quit(GSimpleAction *action, GVariant *target, gpointer application) {
  g_autoptr(GList) windows = g_list_copy(gtk_application_get_windows(application));
  for (GList *window = windows; window; window = window->next)
    gtk_window_close(window->data);
}

/* On X11, GTK 4.8 can leave an idle to measure a hidden window, and runs it even once the window is
 * freed. Hiding the surface again removes it. */
static gboolean on_unrealize(GSignalInvocationHint *hint, guint count, const GValue *values,
                             gpointer unused) {
  gpointer widget = g_value_get_object(values);
  if (GTK_IS_WINDOW(widget))
    gdk_surface_hide(gtk_native_get_surface(widget));
  return TRUE;
}

static void on_startup(GtkApplication *application) {
  static const GActionEntry entries[] = {
      {"about", act_about}, {"help", act_help}, {"quit", act_quit}};
  static const char *const accelerators[][2] = {
      {"app.quit", "<Ctrl>q"},
      {"window.close", "<Ctrl>w"},
      {"win.open", "<Ctrl>o"},
      {"win.open-folder", "<Ctrl><Shift>o"},
      {"win.save", "<Ctrl>s"},
      {"win.save-as", "<Ctrl><Shift>s"},
      {"win.export-page", "<Ctrl>e"},
      {"win.sort", "F5"},
      {"win.cancel", "<Ctrl>period"},
      {"win.apply", "<Ctrl>Return"},
      {"win.reset", "<Ctrl>r"},
      {"win.sidebar", "F9"},
      {"win.page(1)", "<Alt>1"},
      {"win.page(2)", "<Alt>2"},
      {"win.page(3)", "<Alt>3"},
      {"win.page(4)", "<Alt>4"},
      {"win.page(5)", "<Alt>5"},
      {"app.help", "F1"},
      {"win.show-keys", "<Ctrl>question"},
  };
  g_action_map_add_action_entries(G_ACTION_MAP(application), entries, G_N_ELEMENTS(entries),
                                  application);
  g_autoptr(GPropertyAction) scheme =
      g_property_action_new("color-scheme", adw_style_manager_get_default(), "color-scheme");
  g_action_map_add_action(G_ACTION_MAP(application), G_ACTION(scheme));
  for (gsize i = 0; i < G_N_ELEMENTS(accelerators); i++)
    gtk_application_set_accels_for_action(application, accelerators[i][0],
                                          (const char *[]){accelerators[i][1], NULL});
  g_autoptr(GTypeClass) widgets = g_type_class_ref(GTK_TYPE_WIDGET);
  g_signal_add_emission_hook(g_signal_lookup("unrealize", GTK_TYPE_WIDGET), 0, on_unrealize, NULL,
                             NULL);
  rv_graphics_init(gdk_display_get_default());
  gtk_window_set_default_icon_name(RV_APPLICATION_ID);
  g_unix_signal_add(SIGTERM, on_terminated, application);
  if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as it is under nohup */
    g_unix_signal_add(SIGHUP, on_terminated, application);
  g_thread_pool_set_max_unused_threads(KEPT_THREADS);
}

static RvDevice *make_device(GVariantDict *options, GError **error) {
  static const char *const kinds[] = {"auto", "cpu", "cuda"};
  const char *name = kinds[RV_DEVICE_AUTO];
  int threads = 0;
  g_variant_dict_lookup(options, "device", "&s", &name);
  g_variant_dict_lookup(options, "threads", "i", &threads);
  for (RvDeviceKind kind = 0; kind < G_N_ELEMENTS(kinds) && threads >= 0; kind++)
    if (g_ascii_strcasecmp(name, kinds[kind]) == 0)
      return rv_device_new(kind, threads, error);
  g_set_error(error, RV_ERROR, RV_ERROR_USAGE,
              "--device is auto, cpu or cuda, and --threads is 0 or more");
  return NULL;
}

/* Each file gets a window. */
static int on_command_line(GtkApplication *application, GApplicationCommandLine *line,
                           GStrv problems) {
  g_autoptr(GError) error = NULL;
  GVariantDict *options = g_application_command_line_get_options_dict(line);
  g_autoptr(RvDevice) device =
      rv_deferred_load("cairo", &error) ? make_device(options, &error) : NULL;
  if (!device) {
    g_application_command_line_printerr(line, "ranvier: %s\n", error->message);
    return g_error_matches(error, RV_ERROR, RV_ERROR_USAGE) ? 2 : 1;
  }
  g_autofree const char **paths = NULL;
  g_variant_dict_lookup(options, G_OPTION_REMAINING, "^a&ay", &paths);
  const char **path = paths;
  do {
    RvWindow *window = rv_window_new(application, device);
    if (path)
      rv_window_open(window, *path++);
    gtk_window_present(GTK_WINDOW(window));
  } while (path && *path);
  if (problems && *problems) {
    g_autofree char *text = g_strjoinv("\n\n", problems);
    rv_tell(GTK_WIDGET(gtk_application_get_active_window(application)), "Some Plugins Are Off",
            text, NULL);
  }
  return 0;
}

/* Cancelled work still has its temporary files to remove. */
static void on_shutdown(GApplication *application) {
  while (rv_work_is_pending())
    g_main_context_iteration(NULL, TRUE);
}

GtkApplication *rv_application_new(const char *const *problems) {
  static const GOptionEntry options[] = {
      {"device", 0, 0, G_OPTION_ARG_STRING, NULL, "Where to compute", "auto|cpu|cuda"},
      {"threads", 0, 0, G_OPTION_ARG_INT, NULL, "How many threads to use; 0 for one per core", "N"},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, NULL, NULL, "[FILE|FOLDER|demo]"},
      {0},
  };
  GApplication *application = G_APPLICATION(adw_application_new(
      RV_APPLICATION_ID, G_APPLICATION_NON_UNIQUE | G_APPLICATION_HANDLES_COMMAND_LINE));
  g_set_application_name("Ranvier");
  g_application_add_main_option_entries(application, options);
  g_signal_connect(application, "startup", G_CALLBACK(on_startup), NULL);
  g_signal_connect(application, "command-line", G_CALLBACK(on_command_line), (gpointer)problems);
  g_signal_connect(application, "shutdown", G_CALLBACK(on_shutdown), NULL);
  return GTK_APPLICATION(application);
}
