/* The actions that menus, buttons and keys share, and when each can be used. */
#include "ui/window-private.h"

#include "api/files.h"
#include "app/host.h"

static RvSession *get_session(gpointer window) { return RV_WINDOW(window)->session; }

char *rv_window_suggest_name(RvWindow *self, const char *ending) {
  g_autofree char *name = g_filename_display_basename(rv_session_get_document(self->session)->path);
  char *dot = strrchr(name, '.');
  if (dot && dot != name)
    *dot = '\0';
  return g_strconcat(name, ending, NULL);
}

static void open_path(GtkWidget *self, const char *path, gconstpointer data) {
  rv_window_open(RV_WINDOW(self), path);
}

RV_ACTION(act_open) {
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_OPEN, "Open a File", NULL, open_path, NULL);
}

RV_ACTION(act_open_folder) {
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, "Open a Folder", NULL, open_path,
                 NULL);
}

RV_ACTION(act_open_path) { rv_window_open(data, g_variant_get_bytestring(target)); }

RV_ACTION(act_open_example) {
  g_autofree char *relative = g_strdup_printf("models/%s.yaml", g_variant_get_string(target, NULL));
  g_autofree char *path = rv_data_path(relative);
  rv_window_open(data, path);
}

RV_ACTION(act_import) {
  rv_ask_import(data, get_session(data), rv_session_get_document(get_session(data)));
}

typedef struct {
  void (*call)(RvSession *session, const char *path);
} PathUse;

static void use_path(GtkWidget *self, const char *path, gconstpointer use) {
  ((const PathUse *)use)->call(get_session(self), path);
}

RV_ACTION(act_locate) {
  static const PathUse use = {rv_session_locate};
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_OPEN, "Locate the Recording", NULL, use_path, &use);
}

RV_ACTION(act_load_preset) {
  static const PathUse use = {rv_session_load_preset};
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_OPEN, "Load Settings", NULL, use_path, &use);
}

RV_ACTION(act_save_preset) {
  static const PathUse use = {rv_session_save_preset};
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_SAVE, "Save Settings", "settings.yaml", use_path,
                 &use);
}

static void save_model(GtkWidget *self, const char *path, gconstpointer data) {
  rv_model_pane_save(RV_WINDOW(self)->model_pane, path);
}

RV_ACTION(act_save_as) {
  static const PathUse use = {rv_session_save};
  const gboolean is_sorting = rv_session_has(get_session(data), RV_PART_SORTING);
  g_autofree char *name = rv_window_suggest_name(data, is_sorting ? "-sorted" : ".yaml");
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_SAVE,
                 is_sorting ? "Save as a Phy Folder" : "Save the Model", name,
                 is_sorting ? use_path : save_model, &use);
}

/* An example is not the user's to overwrite, and a model read from another format is not its text.
 */
static gboolean is_own_model(const char *path) {
  g_autofree char *examples = rv_data_path("models");
  return path && !rv_path_is_within(path, examples) &&
         (rv_has_suffix(path, ".yaml") || rv_has_suffix(path, ".yml"));
}

RV_ACTION(act_save) {
  RvSession *session = get_session(data);
  const RvDocument *document = rv_session_get_document(session);
  if (rv_session_has_folder(session))
    rv_session_save(session, NULL);
  else if (!document->sorting && is_own_model(document->path))
    save_model(data, document->path, NULL);
  else
    act_save_as(action, target, data);
}

static void sort_now(GtkWidget *self, gconstpointer data) { rv_session_sort(get_session(self)); }

RV_ACTION(act_sort) {
  if (rv_session_can_edit(get_session(data), RV_EDIT_UNDO))
    rv_ask(data, "Sort Again?",
           "The new sorting starts uncurated. This one stays on disk with every step of its "
           "curation, and is listed among the recent files.",
           NULL, "_Sort", sort_now, NULL);
  else
    sort_now(data, NULL);
}

RV_ACTION(act_cancel) { rv_session_cancel(get_session(data)); }

static const char *const edits[] = {"merge", "split", "auto-split", "undo", "redo", "label"};

RV_ACTION(act_edit) {
  for (RvEdit edit = 0; edit < RV_EDIT_LABEL; edit++)
    if (g_str_equal(edits[edit], g_action_get_name(G_ACTION(action))))
      rv_session_edit(get_session(data), edit);
}

RV_ACTION(act_label) {
  RvLabel label;
  if (rv_label_parse(g_variant_get_string(target, NULL), &label))
    rv_units_pane_label(RV_WINDOW(data)->units_pane, RV_BEST, label);
}

RV_ACTION(act_run) {
  rv_session_set_running(get_session(data), !rv_session_is_running(get_session(data)));
}

RV_ACTION(act_step) { rv_session_step(get_session(data)); }

RV_ACTION(act_reset) { rv_session_reset(get_session(data)); }

RV_ACTION(act_apply) { rv_model_pane_apply(RV_WINDOW(data)->model_pane); }

RV_ACTION(set_speed) {
  g_simple_action_set_state(action, target);
  rv_session_set_speed(get_session(data), g_variant_get_double(target));
}

RV_ACTION(set_device) {
  g_autoptr(GError) error = NULL;
  const int threads = rv_device_get_threads(rv_session_get_device(get_session(data)));
  const RvDeviceKind kind = g_variant_get_boolean(target) ? RV_DEVICE_AUTO : RV_DEVICE_CPU;
  g_autoptr(RvDevice) device = rv_device_new(kind, threads, &error);
  if (!device) {
    rv_tell(data, "No Such Device", error->message, NULL);
    return;
  }
  g_simple_action_set_state(action, target);
  rv_session_set_device(get_session(data), device);
}

RV_ACTION(act_page) {
  RvWindow *self = data;
  int place = g_variant_get_int32(target);
  for (RvPageId page = 0; page < RV_PAGES; page++)
    if (adw_view_stack_page_get_visible(
            adw_view_stack_get_page(self->pages, GTK_WIDGET(self->boards[page]))) &&
        --place == 0)
      rv_window_show_page(self, page);
}

RV_ACTION(act_reset_layout) { rv_window_reset_layout(data); }

RV_ACTION(act_readout) {
  rv_status_bar_set_readout(RV_WINDOW(data)->status_bar, g_variant_get_string(target, NULL));
}

void rv_window_add_actions(RvWindow *self) {
  static const GActionEntry entries[] = {
      {"open", act_open},
      {"open-folder", act_open_folder},
      {"open-path", act_open_path, "ay"},
      {"open-example", act_open_example, "s"},
      {"import", act_import},
      {"locate", act_locate},
      {"load-preset", act_load_preset},
      {"save-preset", act_save_preset},
      {"save", act_save},
      {"save-as", act_save_as},
      {"sort", act_sort},
      {"cancel", act_cancel},
      {"merge", act_edit},
      {"split", act_edit},
      {"auto-split", act_edit},
      {"undo", act_edit},
      {"redo", act_edit},
      {"label", act_label, "s"},
      {"run", act_run},
      {"step", act_step},
      {"reset", act_reset},
      {"apply", act_apply},
      {"speed", NULL, "d", G_STRINGIFY(RV_FIRST_SPEED), set_speed},
      {"use-gpu", NULL, NULL, "true", set_device},
      {"page", act_page, "i"},
      {"reset-layout", act_reset_layout},
      {"readout", act_readout, "s"},
  };
  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  g_autoptr(GPropertyAction) sidebar =
      g_property_action_new("sidebar", self->sidebar_toggle, "active");
  g_action_map_add_action(G_ACTION_MAP(self), G_ACTION(sidebar));
  const RvDevice *device = rv_session_get_device(self->session);
  const gboolean chose_cpu =
      rv_device_get_kind(device) == RV_DEVICE_CPU && !rv_device_get_fallback_reason(device);
  g_simple_action_set_state(
      G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self), "use-gpu")),
      g_variant_new_boolean(!chose_cpu));
}

static void enable(RvWindow *self, const char *action, gboolean enabled) {
  g_simple_action_set_enabled(
      G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self), action)), enabled);
}

static void update_buttons(RvWindow *self, const RvDocument *document) {
  const gboolean is_open = document->path != NULL;
  const gboolean running = rv_session_is_running(self->session);
  gtk_widget_set_visible(self->sidebar_toggle, is_open);
  gtk_widget_set_visible(GTK_WIDGET(self->export), is_open);
  gtk_widget_set_visible(GTK_WIDGET(self->analyse),
                         document->sorting || document->model || document->activity);
  gtk_widget_set_visible(self->sort, document->recording && self->page == RV_PAGE_RECORDING);
  gtk_widget_set_visible(self->history, document->sorting && self->page != RV_PAGE_RECORDING);
  gtk_widget_set_visible(self->transport, document->model != NULL);
  gtk_widget_set_visible(self->locate, document->sorting && !document->recording);
  gtk_button_set_icon_name(self->run, running ? "media-playback-pause-symbolic"
                                              : "media-playback-start-symbolic");
}

/* These ask questions, whose answers must not find another file open. */
static void update_questions(RvWindow *self, const RvDocument *document) {
  RvSession *session = self->session;
  const gboolean stays = document->path && !rv_session_is_opening(session);
  const gboolean is_whole = stays && !rv_session_is_sorting(session);
  const gboolean has_units = stays && rv_session_can_edit(session, RV_EDIT_SAVE);
  const gboolean can_save = has_units || (stays && document->model && !document->sorting);
  enable(self, "save", can_save);
  enable(self, "save-as", can_save);
  enable(self, "import",
         stays && document->streams->len > 0 && !(document->sorting && document->sorting->source));
  enable(self, "locate", stays && document->sorting);
  enable(self, "sort", is_whole && document->recording);
  enable(self, "tune", has_units && document->recording);
  enable(self, "command", is_whole);
  enable(self, "export", is_whole);
  enable(self, "export-page", stays);
  enable(self, "export-view", stays);
  enable(self, "export-replay", stays && document->network);
}

void rv_window_update_actions(RvWindow *self) {
  const RvDocument *document = rv_session_get_document(self->session);
  for (RvEdit edit = 0; edit < RV_EDIT_SAVE; edit++)
    enable(self, edits[edit], rv_session_can_edit(self->session, edit));
  enable(self, "run", document->network != NULL);
  enable(self, "step", document->network != NULL);
  enable(self, "reset", document->network != NULL);
  enable(self, "apply", document->model != NULL);
  update_questions(self, document);
  update_buttons(self, document);
}
