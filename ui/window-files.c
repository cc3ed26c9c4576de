/* Opening, saving and closing, with the questions that keep work from being lost. */
#include "ui/window-private.h"

#include "api/files.h"
#include "app/host.h"

#define TOAST_SECONDS 3

static RvSession *get_session(gpointer window) { return RV_WINDOW(window)->session; }

static void forget_toast(RvWindow *self) { g_clear_weak_pointer(&self->toast); }

void rv_window_toast(RvWindow *self, const char *message) {
  g_autofree char *valid = g_utf8_make_valid(message, -1);
  g_autofree char *markup = g_markup_escape_text(valid, -1);
  if (self->toast)
    adw_toast_dismiss(self->toast);
  g_set_weak_pointer(&self->toast, adw_toast_new(markup));
  adw_toast_set_timeout(self->toast, TOAST_SECONDS);
  g_signal_connect_object(self->toast, "dismissed", G_CALLBACK(forget_toast), self,
                          G_CONNECT_SWAPPED);
  adw_toast_overlay_add_toast(self->toasts, self->toast);
}

char *rv_window_suggest_name(RvWindow *self, const char *ending) {
  g_autofree char *name = g_filename_display_basename(rv_session_get_document(self->session)->path);
  char *dot = strrchr(name, '.');
  if (dot && dot != name)
    *dot = '\0';
  return g_strconcat(name, ending, NULL);
}

RvSettings *rv_window_get_form(RvWindow *self, gconstpointer table) {
  if (!g_hash_table_contains(self->forms, table))
    g_hash_table_insert(self->forms, (gpointer)table, rv_settings_new());
  return g_hash_table_lookup(self->forms, table);
}

static void clear_form(gpointer table, gpointer settings, gpointer unused) {
  g_auto(GStrv) names = rv_settings_list(settings);
  for (char **name = names; *name; name++)
    rv_settings_set(settings, *name, NULL);
}

static void show_title(RvWindow *self) {
  const RvDocument *document = rv_session_get_document(self->session);
  const char *path =
      document->sorting && document->sorting->path ? document->sorting->path : document->path;
  if (!path)
    return;
  g_autofree char *name =
      g_filename_display_basename(rv_session_has_folder(self->session) ? path : document->path);
  g_autofree char *title =
      g_strconcat(rv_session_is_modified(self->session) ? "• " : "", name, NULL);
  (rv_session_is_modified(self->session) ? gtk_widget_add_css_class : gtk_widget_remove_css_class)(
      self->save, "suggested-action");
  adw_window_title_set_title(self->title, title);
  gtk_window_set_title(GTK_WINDOW(self), title);
  if (g_strcmp0(path, self->remembered) != 0) {
    g_free(self->remembered);
    self->remembered = g_strdup(path);
    rv_remember_recent(path);
  }
}

static void on_session_changed(RvWindow *self, guint changes) {
  if (changes & (RV_PART_RECORDING | RV_PART_SORTING | RV_PART_NETWORK | RV_CHANGE_NAME))
    show_title(self);
  if (changes & RV_CHANGE_FILE) {
    rv_withdraw_questions(GTK_WINDOW(self));
    g_hash_table_foreach(self->forms, clear_form, NULL);
  }
}

static void on_failed(RvWindow *self, const char *title, const char *message) {
  self->after_saving = NULL;
  rv_tell(GTK_WIDGET(self), title, message, NULL);
}

static void on_incomplete(RvWindow *self, const char *message, const RvDocument *document) {
  rv_ask_import(GTK_WINDOW(self), self->session, document);
}

static gboolean carry_on(gpointer data) {
  RvWindow *self = data;
  const RvAcceptFunc then = self->after_saving;
  self->after_saving = NULL;
  if (then)
    then(data, NULL);
  return G_SOURCE_REMOVE;
}

/* Closing waits for the session's work, so it cannot start within that work's own report. */
static void on_saved(RvWindow *self) {
  if (self->after_saving)
    g_idle_add_full(G_PRIORITY_DEFAULT, carry_on, g_object_ref(self), g_object_unref);
}

static void save_first(GtkWidget *window, gconstpointer then) {
  RV_WINDOW(window)->after_saving = (RvAcceptFunc)then;
  rv_session_save(get_session(window), NULL);
}

/* A sorting with no folder is safe among the drafts. */
static void leave(RvWindow *self, RvAcceptFunc then) {
  RvSession *session = self->session;
  if (rv_model_pane_is_modified(self->model_pane))
    rv_ask(GTK_WIDGET(self), "Discard Changes?", "The model’s text has changes that are not saved.",
           NULL, "_Discard", then, NULL);
  else if (rv_session_has_folder(session) && rv_session_is_modified(session))
    rv_offer_also(rv_ask(GTK_WIDGET(self), "Save Changes?",
                         "Until you save, phy and your scripts see the folder without your latest "
                         "curation. Ranvier keeps those steps either way.",
                         NULL, "_Save", save_first, (gconstpointer)then),
                  "_Don’t Save", then, NULL);
  else
    then(GTK_WIDGET(self), NULL);
}

static void open_now(GtkWidget *window, gconstpointer data) {
  rv_session_open(get_session(window), RV_WINDOW(window)->opening, NULL);
}

void rv_window_open(RvWindow *self, const char *path) {
  g_free(self->opening);
  self->opening = g_strdup(path);
  leave(self, open_now);
}

static gboolean on_dropped(RvWindow *self, const GValue *file) {
  const char *path = g_file_peek_path(g_value_get_object(file));
  if (path)
    rv_window_open(self, path);
  return path != NULL;
}

void rv_window_close_now(RvWindow *self) {
  self->after_saving = NULL;
  rv_window_save_layout(self);
  gtk_widget_set_visible(GTK_WIDGET(self), FALSE);
  rv_session_close(self->session);
  gtk_window_destroy(GTK_WINDOW(self));
}

static void close_now(GtkWidget *window, gconstpointer data) {
  rv_window_close_now(RV_WINDOW(window));
}

static gboolean on_close_request(RvWindow *self) {
  if (rv_session_is_sorting(self->session))
    rv_ask(GTK_WIDGET(self), "Stop Sorting?", "The sort has not finished.", NULL, "_Stop and Close",
           close_now, NULL);
  else
    leave(self, close_now);
  return TRUE;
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

static void save_to(GtkWidget *self, const char *path, gconstpointer data) {
  if (rv_session_has(get_session(self), RV_PART_SORTING))
    rv_session_save(get_session(self), path);
  else
    rv_model_pane_save(RV_WINDOW(self)->model_pane, path);
}

RV_ACTION(act_save_as) {
  const gboolean is_sorting = rv_session_has(get_session(data), RV_PART_SORTING);
  g_autofree char *name = rv_window_suggest_name(data, is_sorting ? "-sorted" : ".yaml");
  rv_choose_path(data, GTK_FILE_CHOOSER_ACTION_SAVE,
                 is_sorting ? "Save as a Phy Folder" : "Save the Model", name, save_to, NULL);
}

/* An example is not the user's to overwrite, and a model read from another format is not its text.
 */
static gboolean is_own_model(const char *path) {
  g_autofree char *examples = rv_data_path("models");
  return path && !rv_path_is_within(path, examples) &&
         (rv_has_suffix(path, ".yaml") || rv_has_suffix(path, ".yml"));
}

RV_ACTION(act_save) {
  const RvDocument *document = rv_session_get_document(get_session(data));
  if (rv_session_has_folder(get_session(data)))
    save_to(data, NULL, NULL);
  else if (!document->sorting && is_own_model(document->path))
    save_to(data, document->path, NULL);
  else
    act_save_as(action, target, data);
}

void rv_window_add_files(RvWindow *self) {
  static const GActionEntry entries[] = {
      {"open", act_open},
      {"open-folder", act_open_folder},
      {"open-path", act_open_path, "ay"},
      {"open-example", act_open_example, "s"},
      {"import", act_import},
      {"save", act_save},
      {"save-as", act_save_as},
  };
  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
#define FOLLOW(signal, handler)                                                                    \
  g_signal_connect_object(self->session, signal, G_CALLBACK(handler), self, G_CONNECT_SWAPPED)
  FOLLOW("changed", on_session_changed);
  FOLLOW("finished", rv_window_toast);
  FOLLOW("failed", on_failed);
  FOLLOW("incomplete", on_incomplete);
  FOLLOW("saved", on_saved);
#undef FOLLOW
  g_signal_connect(self, "close-request", G_CALLBACK(on_close_request), NULL);
  GtkDropTarget *drop = gtk_drop_target_new(G_TYPE_FILE, GDK_ACTION_COPY);
  g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_dropped), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drop));
}
