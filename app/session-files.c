/* Opening and exporting, and the registered commands. */
#include "app/session-private.h"

#include "api/plugin.h"

typedef struct {
  RvEditor *editor;
  char *model_error;
} Opened;

static void clear_opened(gpointer data) {
  Opened *opened = data;
  g_clear_pointer(&opened->editor, rv_editor_unref);
  g_free(opened->model_error);
}

/* A model that does not build still opens for mending, unless that would displace other work. */
static gboolean build_opened_model(RvWork *work, GError **error) {
  g_autoptr(GError) fault = NULL;
  work->result->network = rv_network_build(work->job, work->result->model, &fault);
  if (!fault)
    return TRUE;
  if (work->document->path && !work->result->activity) {
    g_propagate_error(error, g_steal_pointer(&fault));
    return FALSE;
  }
  ((Opened *)work->data)->model_error = g_strdup(fault->message);
  return TRUE;
}

static gboolean run_open(RvWork *work, GError **error) {
  Opened *opened = work->data;
  RvDocument *document = work->result = rv_open(work->job, work->path, error);
  if (!document)
    return FALSE;
  if (document->sorting) {
    opened->editor = rv_editor_new(work->job, document, error);
    return opened->editor != NULL;
  }
  if (document->streams->len > 0 && !rv_document_require(document, RV_PART_RECORDING, error)) {
    (*error)->domain = RV_ERROR;
    (*error)->code = RV_ERROR_INCOMPLETE;
    return FALSE;
  }
  return !document->model || document->network || build_opened_model(work, error);
}

static void forget_document(RvSession *self) {
  g_clear_handle_id(&self->sort_timer, g_source_remove);
  g_clear_handle_id(&self->player.timer, g_source_remove);
  for (int lane = 0; lane < RV_SESSION_LANES; lane++)
    if (lane != RV_SESSION_OPENING && lane != RV_SESSION_WRITING && lane != RV_SESSION_EDITING)
      rv_lane_cancel(self->lanes[lane]);
  g_clear_pointer(&self->document, rv_document_unref);
  g_clear_pointer(&self->player.error, g_free);
  g_clear_pointer(&self->player.saved_text, g_free);
  rv_settings_free(self->player.settings);
  self->player.settings = rv_settings_new();
  self->player.steps_per_second = 0;
  rv_selection_free(self->selection);
  self->selection = rv_selection_new();
  self->preview_start = self->preview_count = 0;
  self->sort_follows = FALSE;
}

static void on_opened(gpointer owner, RvWork *work) {
  RvSession *self = owner;
  Opened *opened = work->data;
  forget_document(self);
  self->document = g_steal_pointer(&work->result);
  self->player.error = g_steal_pointer(&opened->model_error);
  self->player.saved_text = self->document->model ? g_strdup(self->document->model->text) : NULL;
  rv_settings_free(self->options);
  self->options = rv_settings_copy(work->job->settings);
  rv_session_set_editor(self, g_steal_pointer(&opened->editor));
  g_autoptr(RvSettings) earlier = rv_session_recall_settings(self);
  rv_session_announce(self, G_MAXUINT);
  rv_session_set_running(self, !self->document->activity);
}

static void on_open_failed(gpointer self, RvWork *work, const GError *error) {
  if (!g_error_matches(error, RV_ERROR, RV_ERROR_INCOMPLETE)) {
    rv_session_on_failed(self, work, error);
    return;
  }
  if (!work->result)
    work->result = rv_document_new(work->path);
  g_signal_emit_by_name(self, "incomplete", error->message, work->result);
}

void rv_session_open(RvSession *self, const char *path, const RvSettings *options) {
  static const RvWorkKind kind = {run_open,
                                  on_opened,
                                  on_open_failed,
                                  rv_session_on_note,
                                  .data_size = sizeof(Opened),
                                  .clear_data = clear_opened};
  RvWork *work = rv_session_new_work(self, &kind, options);
  work->title = g_strdup("Opening");
  work->path = g_strdup(path);
  rv_lane_add(self->lanes[RV_SESSION_OPENING], work);
}

gboolean rv_session_is_opening(RvSession *self) {
  return rv_lane_is_busy(self->lanes[RV_SESSION_OPENING]);
}

const RvSettings *rv_session_get_options(RvSession *self) { return self->options; }

static gboolean run_locate(RvWork *work, GError **error) {
  rv_settings_set(work->job->settings, "--recording", work->path);
  work->result = rv_open(work->job, work->document->path, error);
  return work->result && rv_document_require(work->result, RV_PART_RECORDING, error);
}

static void on_located(gpointer self, RvWork *work) {
  RvDocument *document = rv_session_revise(self);
  RV_SET_PART(document, recording, work->result->recording);
  rv_session_announce(self, RV_PART_RECORDING);
  rv_session_preview(self);
}

void rv_session_locate(RvSession *self, const char *path) {
  static const RvWorkKind kind = {run_locate, on_located, .failed = rv_session_on_failed};
  g_return_if_fail(self->document->sorting);
  RvWork *work = rv_session_new_work(self, &kind, NULL);
  work->title = g_strdup("Locating");
  work->path = g_strdup(path);
  rv_lane_add(self->lanes[RV_SESSION_OPENING], work);
}

void rv_session_on_written(gpointer self, RvWork *work) {
  g_autofree char *name = g_filename_display_basename(work->path);
  rv_session_finish(self, "Wrote %s", name);
}

void rv_session_write(RvSession *self, RvWork *work, const char *path) {
  work->title = g_strdup("Writing");
  work->path = g_strdup(path);
  work->job->overwrite = TRUE;
  rv_lane_add(self->lanes[RV_SESSION_WRITING], work);
}

static gboolean run_export(RvWork *work, GError **error) {
  const char *name = *(const char **)work->data;
  const RvFormat *format = rv_registry_find(RV_KIND_FORMAT, name);
  work->result = rv_document_complete(work->job, work->document, format->writes, error);
  return work->result && rv_export(work->job, work->result, name, work->path, error);
}

void rv_session_export(RvSession *self, const char *format, const char *path) {
  static const RvWorkKind kind = {run_export, rv_session_on_written, rv_session_on_failed,
                                  rv_session_on_note, .data_size = sizeof format};
  RvWork *work = rv_session_new_work(self, &kind, self->settings);
  *(const char **)work->data = g_intern_string(format);
  rv_session_write(self, work, path);
}

static gboolean run_figure(RvWork *work, GError **error) {
  const RvFigureRequest *request = work->data;
  for (int i = 0; i < request->panel_count; i++)
    if (!rv_document_require(request->document, request->panels[i].view->needs, error))
      return FALSE;
  return rv_export_figure(work->job, request, work->path, error);
}

static void clear_figure(gpointer request) {
  g_free((gpointer)((RvFigureRequest *)request)->panels);
}

void rv_session_export_figure(RvSession *self, const RvFigureRequest *request,
                              const RvSettings *settings, const char *path) {
  static const RvWorkKind kind = {run_figure, rv_session_on_written, rv_session_on_failed,
                                  .data_size = sizeof *request, .clear_data = clear_figure};
  RvWork *work = rv_session_new_work(self, &kind, settings);
  RvFigureRequest *copy = work->data;
  *copy = *request;
  copy->document = work->document;
  copy->selection = work->selection;
  copy->panels = g_memdup2(request->panels, request->panel_count * sizeof *request->panels);
  rv_session_write(self, work, path);
}

typedef struct {
  const RvCommand *command;
  RvCall call;
  char *other;
} Command;

static void clear_command(gpointer data) {
  Command *command = data;
  g_ptr_array_unref(command->call.inputs);
  json_object_unref(command->call.report);
  g_string_free(command->call.summary, TRUE);
  g_clear_pointer(&command->call.result, rv_document_unref);
  g_free(command->other);
}

static gboolean run_command(RvWork *work, GError **error) {
  Command *command = work->data;
  RvDocument *first = rv_document_complete(work->job, work->document, RV_PART_ACTIVITY, error);
  if (!first)
    return FALSE;
  g_ptr_array_add(command->call.inputs, first);
  if (!rv_document_require(first, command->command->needs, error))
    return FALSE;
  if (command->other) {
    RvDocument *other = rv_open(work->job, command->other, error);
    if (!other)
      return FALSE;
    g_ptr_array_add(command->call.inputs, other);
    if (!rv_document_require(other, command->command->needs, error))
      return FALSE;
  }
  while (!command->command->run(work->job, &command->call, error)) {
    if (!rv_job_fall_back(work->job, error))
      return FALSE;
    g_clear_pointer(&command->call.result, rv_document_unref);
    g_string_truncate(command->call.summary, 0);
  }
  return TRUE;
}

static void on_command_done(gpointer owner, RvWork *work) {
  RvSession *self = owner;
  RvCall *call = &((Command *)work->data)->call;
  if (call->result && self->document->sorting == work->document->sorting) {
    RvDocument *document = rv_session_revise(self);
    g_hash_table_unref(document->extras);
    document->extras = g_hash_table_ref(call->result->extras);
    if (call->result->sorting && call->result->sorting != document->sorting)
      rv_session_adopt_columns(self, call->result->sorting);
    rv_session_announce(self, RV_CHANGE_EXTRAS);
  }
  rv_session_follow_fallback(self, work);
  g_signal_emit_by_name(self, "reported", work->title, call);
}

void rv_session_run_command(RvSession *self, const char *name, const RvSettings *options,
                            const char *other, const char *output) {
  static const RvWorkKind kind = {run_command,
                                  on_command_done,
                                  rv_session_on_failed,
                                  rv_session_on_note,
                                  .data_size = sizeof(Command),
                                  .clear_data = clear_command};
  const RvCommand *table = rv_registry_find(RV_KIND_COMMAND, name);
  g_return_if_fail(table);
  RvWork *work = rv_session_new_work(self, &kind, options);
  work->title = g_strdup(name);
  work->title[0] = g_ascii_toupper(name[0]);
  work->path = g_strdup(output);
  work->job->overwrite = TRUE;
  *(Command *)work->data = (Command){
      .command = table,
      .call = {g_ptr_array_new_with_free_func((GDestroyNotify)rv_document_unref), work->path,
               json_object_new(), g_string_new(NULL), NULL},
      .other = g_strdup(other),
  };
  rv_lane_add(self->lanes[RV_SESSION_COMMANDS], work);
}
