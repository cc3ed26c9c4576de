/* The Analyse menu: each registered command that can take the document. */
#include "ui/window-private.h"

#include "api/plugin.h"

static const RvParam second_input_param = {"--with-other", "With Another Folder",
                                           "Asks for the second input", .type = RV_PARAM_BOOLEAN,
                                           .primary = TRUE};
static const RvParam output_param = {"--with-output", "Write the Result", "Asks where to write it",
                                     .type = RV_PARAM_BOOLEAN, .primary = TRUE};

static const RvCommand *find_command(const char *name) {
  return rv_registry_find(RV_KIND_COMMAND, name);
}

/* `option` is one more to turn on, or NULL. */
static void start(RvWindow *self, const char *name, const char *option, const char *other,
                  const char *output) {
  const RvCommand *command = find_command(name);
  g_autoptr(RvSettings) options = command->flags & RV_COMMAND_SORTS
                                      ? rv_settings_copy(rv_session_get_settings(self->session))
                                      : rv_settings_new();
  if (command->flags & RV_COMMAND_SIMULATES)
    rv_settings_overlay(options, rv_session_get_model_settings(self->session));
  if (option)
    rv_settings_set(options, option, "true");
  else
    rv_settings_overlay(options, rv_window_get_form(self, command));
  rv_session_run_command(self->session, name, options, other, output);
}

static void run(GtkWidget *window, const char *output, gconstpointer name) {
  start(RV_WINDOW(window), name, NULL, RV_WINDOW(window)->second_input, output);
}

static void choose_output(GtkWidget *window, const char *second_input, gconstpointer name) {
  RvWindow *self = RV_WINDOW(window);
  const RvCommand *command = find_command(name);
  const char *suffix = strrchr(command->usage, '.'); /* as in "-o MODEL.yaml" */
  g_autofree char *ending =
      g_strdup_printf("-%s%.*s", (const char *)name, suffix ? (int)strcspn(suffix, "] |") : 0,
                      suffix ? suffix : "");
  g_autofree char *suggestion = rv_window_suggest_name(self, ending);
  g_free(self->second_input);
  self->second_input = g_strdup(second_input);
  if (command->flags & RV_COMMAND_OUTPUT ||
      rv_settings_get_number(rv_window_get_form(self, command), &output_param))
    rv_choose_path(window, GTK_FILE_CHOOSER_ACTION_SAVE, "Where to Write the Result", suggestion,
                   run, name);
  else
    run(window, NULL, name);
}

static void choose_second_input(GtkWidget *window, gconstpointer name) {
  const RvCommand *command = find_command(name);
  if (command->min_inputs >= 2 ||
      rv_settings_get_number(rv_window_get_form(RV_WINDOW(window), command), &second_input_param))
    rv_choose_path(window, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, "Choose the Other Input", NULL,
                   choose_output, name);
  else
    choose_output(window, NULL, name);
}

static char *capitalise(const char *text, const char *ending) {
  return g_strdup_printf("%c%s%s", g_ascii_toupper(text[0]), text + 1, ending);
}

static char *title_of(const char *name, const char *ending) {
  return capitalise(find_command(name)->title ?: name, ending);
}

RV_ACTION(act_command) {
  RvWindow *self = data;
  const char *name = g_intern_string(g_variant_get_string(target, NULL));
  const RvCommand *command = find_command(name);
  g_autofree char *heading = title_of(name, "");
  g_autofree char *body =
      capitalise(command->summary, g_str_has_suffix(command->summary, ".") ? "" : ".");
  g_autoptr(GArray) params = g_array_new(TRUE, TRUE, sizeof(RvParam));
  if (command->min_inputs < 2 && command->max_inputs >= 2)
    g_array_append_val(params, second_input_param);
  if (command->flags & RV_COMMAND_OPTIONAL_OUTPUT)
    g_array_append_val(params, output_param);
  for (const RvParam *param = command->params; param && param->name; param++)
    if (param->type != RV_PARAM_PATH || command->max_inputs < 2)
      g_array_append_vals(
          params, (RvParam[]){rv_param_for_document(param, rv_session_get_document(self->session))},
          1);
  rv_ask_settings(data, heading, body, (RvParam *)params->data, rv_window_get_form(self, command),
                  "_Run", choose_second_input, name);
}

RV_ACTION(act_tune) {
  g_autoptr(GPtrArray) commands = rv_registry_list(RV_KIND_COMMAND);
  for (guint i = 0; i < commands->len; i++) {
    const RvExtension *extension = commands->pdata[i];
    const char *option = ((const RvCommand *)extension->table)->tuning_option;
    if (option) {
      start(data, extension->name, option, NULL, NULL);
      return;
    }
  }
  rv_tell(data, "Cannot Tune", "No plugin that tunes the sorter is loaded.", NULL);
}

static void attach(GtkWidget *window, gconstpointer name) {
  RvWindow *self = RV_WINDOW(window);
  rv_session_attach(self->session, name,
                    rv_window_get_form(self, rv_registry_find(RV_KIND_PART, name)));
}

RV_ACTION(act_attach) {
  const char *name = g_intern_string(g_variant_get_string(target, NULL));
  const RvPartType *type = rv_registry_find(RV_KIND_PART, name);
  g_autofree char *heading = capitalise(type->title, "");
  rv_ask_settings(data, heading, "", type->params, rv_window_get_form(data, type), "_Add", attach,
                  name);
}

static void take_offer(GtkWidget *window, gconstpointer data) {
  RvWindow *self = RV_WINDOW(window);
  rv_session_adopt_settings(self->session, self->offer);
  g_action_group_activate_action(G_ACTION_GROUP(self), "sort", NULL);
}

static void offer_settings(RvWindow *self, JsonObject *settings) {
  g_autoptr(GPtrArray) tables = rv_sort_list_params();
  g_autoptr(GString) body =
      g_string_new("They did best on known spikes added to this recording.\n");
  g_autoptr(RvSettings) values = rv_settings_from_record(settings);
  for (guint i = 0; i < tables->len; i++)
    for (const RvParam *param = tables->pdata[i]; param && param->name; param++)
      if (rv_settings_get(values, param->name))
        g_string_append_printf(body, "\n%s: %s %s", param->label,
                               rv_settings_get(values, param->name),
                               param->unit ? param->unit : "");
  g_clear_pointer(&self->offer, rv_settings_free);
  self->offer = g_steal_pointer(&values);
  rv_ask(GTK_WIDGET(self), "Sort with These Settings?", body->str, NULL, "_Sort", take_offer, NULL);
}

static void on_reported(RvWindow *self, const char *name, const RvCall *call) {
  const RvCommand *command = find_command(name);
  JsonNode *settings = json_object_get_member(call->report, "settings");
  if (command->tuning_option && settings && JSON_NODE_HOLDS_OBJECT(settings)) {
    offer_settings(self, json_node_get_object(settings));
    return;
  }
  if (command->view)
    rv_window_bring_up(self, command->view);
  g_autofree char *title = title_of(name, "");
  rv_tell(GTK_WIDGET(self), title, "", rv_new_report(call->summary->str));
}

static gboolean is_offered(RvWindow *self, const RvCommand *command) {
  const RvPart parts = rv_document_get_parts(rv_session_get_document(self->session));
  return command->min_inputs >= 1 && !(command->flags & RV_COMMAND_UNLISTED) &&
         (command->suits ? command->suits & parts : rv_needs(command)) &&
         rv_session_has(self->session, rv_needs(command));
}

/* It is, unless none of the views that show it would suit the document even then. */
static gboolean is_worth_adding(RvWindow *self, RvPart part) {
  g_autoptr(GPtrArray) extensions = rv_registry_list(RV_KIND_VIEW);
  gboolean has_view = FALSE;
  for (guint i = 0; i < extensions->len; i++) {
    const RvView *view = ((const RvExtension *)extensions->pdata[i])->table;
    if (rv_needs(view) & part && rv_session_has(self->session, rv_needs(view) & ~part))
      return TRUE;
    has_view |= (rv_needs(view) & part) != 0;
  }
  return !has_view;
}

/* The library's own parts are chosen as a file is opened. */
static void list_attachments(RvWindow *self, GMenu *menu) {
  g_autoptr(GPtrArray) extensions = rv_registry_list(RV_KIND_PART);
  for (guint i = 0; i < extensions->len; i++) {
    const RvExtension *extension = extensions->pdata[i];
    const RvPartType *type = extension->table;
    g_autofree char *label =
        g_strdup_printf("Add %c%s…", g_ascii_toupper(type->title[0]), type->title + 1);
    const RvPart part = rv_parts_named(extension->name);
    if (type->attach && type->params && part > RV_PART_PREVIEW && is_worth_adding(self, part))
      rv_menu_append(menu, label, "win.attach", extension->name);
  }
}

static void fill_menu(GtkMenuButton *button, gpointer data) {
  g_autoptr(GPtrArray) extensions = rv_registry_list(RV_KIND_COMMAND);
  g_autoptr(GMenu) menu = g_menu_new();
  for (guint i = 0; i < extensions->len; i++) {
    const RvExtension *extension = extensions->pdata[i];
    g_autofree char *label = title_of(extension->name, "…");
    if (is_offered(data, extension->table))
      rv_menu_append(menu, label, "win.command", extension->name);
  }
  g_autoptr(GMenu) additions = g_menu_new();
  list_attachments(data, additions);
  if (rv_session_has(RV_WINDOW(data)->session, RV_PART_SORTING)) {
    g_menu_append(additions, "Apply _Rules…", "win.apply-rules");
    g_menu_append(additions, "Assign _Areas…", "win.assign-areas");
  }
  rv_menu_append_section(menu, additions);
  gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
}

void rv_window_add_commands(RvWindow *self) {
  static const GActionEntry entries[] = {
      {"command", act_command, "s"}, {"tune", act_tune}, {"attach", act_attach, "s"}};
  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  gtk_menu_button_set_create_popup_func(self->analyse, fill_menu, self, NULL);
  g_signal_connect_object(self->session, "reported", G_CALLBACK(on_reported), self,
                          G_CONNECT_SWAPPED);
}
