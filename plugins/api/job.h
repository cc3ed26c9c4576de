/* What a plugin is handed to do its work: a device, settings, progress, and the stage cache. */
#pragma once

#include "api/error.h"
#include "api/param.h"
#include "compute/device.h"

typedef struct RvCache RvCache;
typedef struct RvDocument RvDocument;

/* Each member may be NULL, and is called on whichever thread does the work. */
typedef struct {
  void (*progress)(gpointer data, const char *stage, double fraction);
  void (*note)(gpointer data, const char *message);
  void (*partial)(gpointer data, RvDocument *result); /* a result so far, to ref and show */
  gpointer data;
} RvListener;

typedef struct {
  RvDevice *device;
  RvSettings *settings;
  GCancellable *cancellable;
  RvCache *cache;      /* or NULL */
  char *resume_folder; /* where finished stages are kept on disk, or NULL */
  gboolean overwrite;  /* whether outputs may replace existing ones */
  RvListener listener;
  JsonObject *stage_seconds;
} RvJob;

/* The table of the one option "--seed". */
extern const RvParam rv_seed_params[];
#define rv_seed_param (rv_seed_params[0])

/* Copies the settings, which may be NULL. */
RvJob *rv_job_new(RvDevice *device, const RvSettings *settings);
/* For work within work, on the same thread: it shares the device, the cache and cancellation, has
 * its own copy of the settings, and tells the listener nothing. */
RvJob *rv_job_new_child(RvJob *parent);
void rv_job_free(RvJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvJob, rv_job_free)

double rv_job_number(const RvJob *job, const RvParam *param);
const char *rv_job_text(const RvJob *job, const RvParam *param);
guint64 rv_job_seed(const RvJob *job);

/* These three may be called from any thread. `fraction` is of the whole job. */
void rv_job_progress(RvJob *job, const char *stage, double fraction);
/* Tells the user a fact about their data or the run. */
void rv_job_note(RvJob *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean rv_job_is_cancelled(const RvJob *job);

/* Waits for the device. FALSE if it has failed or the job was cancelled. */
gboolean rv_job_check(RvJob *job, GError **error);
/* Runs tasks as rv_parallel_for() does, but starts no more once one has failed or the job has been
 * cancelled. Then it checks the job. */
typedef gboolean (*RvJobTask)(gpointer data, int index, int thread, GError **error);
gboolean rv_job_for_each(RvJob *job, int count, RvJobTask task, gpointer data, GError **error);
/* For work that has just failed with *error. If a GPU was to blame, this moves the job to the next
 * device, tells the user, clears the error and gives TRUE: do the work again. */
gboolean rv_job_fall_back(RvJob *job, GError **error);
/* Adds the time since `start`, a g_get_monotonic_time(), to stage_seconds. */
void rv_job_add_time(RvJob *job, const char *stage, gint64 start);
