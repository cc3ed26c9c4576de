/* Opening a file, and finding the recording of a sorting. */
#include "app/session/session-private.h"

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
  for (int queue = 0; queue < RV_SESSION_QUEUES; queue++)
    if (queue != RV_SESSION_OPENING && queue != RV_SESSION_WRITING && queue != RV_SESSION_EDITING)
      rv_queue_cancel(self->queues[queue]);
  g_clear_pointer(&self->document, rv_document_unref);
  g_clear_pointer(&self->player.error, g_free);
  g_clear_pointer(&self->player.saved_text, g_free);
  rv_settings_free(rv_session_renew_model_settings(self));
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
  rv_session_watch_growth(self);
  rv_session_announce(self, ~(guint)RV_CHANGE_DEVICE);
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
  rv_queue_add(self->queues[RV_SESSION_OPENING], work);
}

gboolean rv_session_is_opening(RvSession *self) {
  return rv_queue_is_busy(self->queues[RV_SESSION_OPENING]);
}

const RvSettings *rv_session_get_options(RvSession *self) { return self->options; }

static gboolean run_locate(RvWork *work, GError **error) {
  rv_settings_set(work->job->settings, RV_RECORDING_OPTION, work->path);
  work->result = rv_open(work->job, work->document->path, error);
  return work->result && rv_document_require(work->result, RV_PART_RECORDING, error);
}

static void on_located(gpointer self, RvWork *work) {
  RvDocument *document = rv_session_revise(self);
  rv_document_set(document, "recording", work->result->recording);
  rv_session_announce(self, RV_PART_RECORDING);
  rv_session_preview(self);
}

void rv_session_locate(RvSession *self, const char *path) {
  static const RvWorkKind kind = {run_locate, on_located, .failed = rv_session_on_failed};
  if (!self->document->sorting) /* another file has opened while the user chose */
    return;
  RvWork *work = rv_session_new_work(self, &kind, NULL);
  work->title = g_strdup("Locating");
  work->path = g_strdup(path);
  rv_queue_add(self->queues[RV_SESSION_OPENING], work);
}
