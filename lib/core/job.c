#include "api/job.h"

#include "compute/linalg.h"

const RvParam rv_seed_params[] = {
    {.name = "--seed",
     .label = "Seed",
     .help = "Picks the random numbers",
     .type = RV_PARAM_INTEGER,
     .max = 0x1p53 - 1},
    {0},
};

RvJob *rv_job_new(RvDevice *device, const RvSettings *settings) {
  RvJob *job = g_new0(RvJob, 1);
  job->device = rv_device_ref(device);
  job->settings = settings ? rv_settings_copy(settings) : rv_settings_new();
  job->cancellable = g_cancellable_new();
  job->stage_seconds = json_object_new();
  job->began = g_get_monotonic_time();
  return job;
}

RvJob *rv_job_new_child(RvJob *parent) {
  RvJob *job = rv_job_new(parent->device, parent->settings);
  g_set_object(&job->cancellable, parent->cancellable);
  job->cache = parent->cache ? rv_cache_ref(parent->cache) : NULL;
  job->overwrite = parent->overwrite;
  return job;
}

void rv_job_free(RvJob *job) {
  rv_device_unref(job->device);
  rv_settings_free(job->settings);
  g_clear_object(&job->cancellable);
  g_clear_pointer(&job->cache, rv_cache_unref);
  json_object_unref(job->stage_seconds);
  g_free(job->resume_folder);
  g_free(job);
}

double rv_job_number(const RvJob *job, const RvParam *param) {
  return rv_settings_get_number(job->settings, param);
}

const char *rv_job_text(const RvJob *job, const RvParam *param) {
  return rv_settings_get(job->settings, param->name);
}

guint64 rv_job_seed(const RvJob *job) { return (guint64)rv_job_number(job, &rv_seed_param); }

void rv_job_progress(RvJob *job, const char *stage, double fraction) {
  if (job->listener.progress)
    job->listener.progress(job->listener.data, stage, CLAMP(fraction, 0, 1));
}

void rv_job_note(RvJob *job, const char *format, ...) {
  if (!job->listener.note)
    return;
  va_list values;
  va_start(values, format);
  g_autofree char *message = g_strdup_vprintf(format, values);
  va_end(values);
  job->listener.note(job->listener.data, message);
}

gboolean rv_job_is_cancelled(const RvJob *job) {
  return g_cancellable_is_cancelled(job->cancellable);
}

gboolean rv_job_check(RvJob *job, GError **error) {
  return rv_device_sync(job->device, error) && rv_linalg_check(job->began, error) &&
         !g_cancellable_set_error_if_cancelled(job->cancellable, error);
}

typedef struct {
  RvJob *job;
  RvJobTask task;
  gpointer data;
  GError *error; /* the first */
} Tasks;

static void run_task(gpointer data, int index, int thread) {
  Tasks *tasks = data;
  GError *error = NULL;
  if (!g_atomic_pointer_get(&tasks->error) && !rv_job_is_cancelled(tasks->job) &&
      !tasks->task(tasks->data, index, thread, &error) &&
      !g_atomic_pointer_compare_and_exchange(&tasks->error, NULL, error))
    g_error_free(error);
}

gboolean rv_job_for_each(RvJob *job, int count, RvJobTask task, gpointer data, GError **error) {
  Tasks tasks = {job, task, data};
  rv_parallel_for(job->device, count, run_task, &tasks);
  if (tasks.error)
    g_propagate_error(error, tasks.error);
  return !tasks.error && rv_job_check(job, error);
}

gboolean rv_job_fall_back(RvJob *job, GError **error) {
  g_autoptr(GError) failure = NULL;
  const GError *cause = rv_device_sync(job->device, &failure) ? *error : failure;
  RvDevice *next =
      cause->domain == RV_DEVICE_ERROR ? rv_device_new_fallback(job->device, cause) : NULL;
  if (!next)
    return FALSE;
  rv_job_note(job, "%s; %s", cause->message,
              rv_device_get_kind(next) == RV_DEVICE_CPU ? "continuing on the CPU"
                                                        : "trying again with smaller batches");
  rv_device_unref(job->device);
  job->device = next;
  g_clear_error(error);
  return TRUE;
}

void rv_job_add_time(RvJob *job, const char *stage, gint64 start) {
  double before = json_object_get_double_member_with_default(job->stage_seconds, stage, 0);
  json_object_set_double_member(job->stage_seconds, stage,
                                before + (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
}
