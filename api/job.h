/* What all work starts from: errors, parameters, jobs and cached stages. */
#pragma once

#include "compute/device.h"
#include "compute/host.h"

#include <gio/gio.h>
#include <json-glib/json-glib.h>

RV_BEGIN_PUBLIC

/* --- Errors that users read. A message starts with the file, and the line if there is one. */

#define RV_ERROR (rv_error_quark())
GQuark rv_error_quark(void);

typedef enum {
  RV_ERROR_FAILED,
  RV_ERROR_USAGE,      /* a wrong option or setting: exit status 2 */
  RV_ERROR_INCOMPLETE, /* the file cannot be read until the user supplies an option */
} RvError;

/* Both set the error and give FALSE, so that a caller can return them. */
#define rv_fail(error, ...) (g_set_error(error, RV_ERROR, RV_ERROR_FAILED, __VA_ARGS__), FALSE)
#define rv_fail_usage(error, ...) (g_set_error(error, RV_ERROR, RV_ERROR_USAGE, __VA_ARGS__), FALSE)

/* Reports errno for a file, and gives FALSE. */
gboolean rv_fail_errno(GError **error, const char *path);

/* Of `names`, which ends with NULL, the one that `typed` is likely a slip for; or NULL. */
const char *rv_suggest(const char *typed, const char *const *names);

/* --- A parameter is declared once. Its control, --set name, checks and reference entry follow. */

typedef struct RvDocument RvDocument;

typedef enum {
  RV_PARAM_NUMBER,
  RV_PARAM_INTEGER,
  RV_PARAM_BOOLEAN,
  RV_PARAM_CHOICE, /* read as an index into `choices` */
  RV_PARAM_TEXT,
  RV_PARAM_PATH,
} RvParamType;

/* Tables of these end with an empty entry. */
typedef struct {
  const char *name; /* one that starts with "--" is a command-line option; the rest go by --set */
  const char *label;
  const char *help;
  const char *unit;
  const char *stage; /* the first cached stage that it changes */
  RvParamType type;
  gboolean primary; /* shown before the others */
  double initial;
  double min, max;               /* what is legal; anything, if equal */
  double slider_min, slider_max; /* what is useful; the legal range, if equal */
  const char *const *choices;
  /* Optional, for text: the values that suit a document, for the window to offer. It must be quick.
   * Unless they are only `examples`, the user picks one of them. */
  GStrv (*list_values)(const RvDocument *document);
  gboolean examples;
} RvParam;

/* The values that a user chose, as text by name. Any number of threads may read one. */
typedef struct RvSettings RvSettings;

RvSettings *rv_settings_new(void);
RvSettings *rv_settings_copy(const RvSettings *settings);
void rv_settings_free(RvSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvSettings, rv_settings_free)

/* NULL restores the default. */
void rv_settings_set(RvSettings *settings, const char *name, const char *text);
void rv_settings_set_number(RvSettings *settings, const RvParam *param, double value);
/* NULL if not set. */
const char *rv_settings_get(const RvSettings *settings, const char *name);
/* The value of any parameter but a text or path, or its default. */
double rv_settings_get_number(const RvSettings *settings, const RvParam *param);
/* The names that are set, sorted. */
GStrv rv_settings_list(const RvSettings *settings);

/* Checks the values of the parameters in one table. */
gboolean rv_settings_check(const RvSettings *settings, const RvParam *params, GError **error);
/* Adds the value of each parameter, defaults included, to a record of how a result was made. */
void rv_settings_describe(const RvSettings *settings, const RvParam *params, JsonObject *into);

/* A --params file is a YAML or JSON mapping from names to values. */
gboolean rv_settings_load(RvSettings *settings, const char *path, GError **error);
gboolean rv_settings_save(const RvSettings *settings, const char *path, GError **error);

const RvParam *rv_param_find(const RvParam *params, const char *name);
/* A value as rv_settings_set() takes it. */
char *rv_param_format(const RvParam *param, double value);

/* --- The values that a sweep gives to some settings, in every combination. */

typedef struct {
  char *name;
  GPtrArray *values; /* texts */
} RvVaried;

/* The members of the option that holds the seeds. */
#define RV_SEEDS_PARAM                                                                             \
  "--seeds", "Seeds", "How many seeds to run, from 1; or which, as 3,5 or 11..20",                 \
      .type = RV_PARAM_TEXT

/* The RvVaried entries of an option that holds "NAME=A,B;NAME=FROM..TO by STEP", and after them one
 * for "--seed" if there are "--seeds". Fails if they make over `most` combinations. */
GPtrArray *rv_varied_read(const RvSettings *settings, const char *option, guint most,
                          GError **error);
guint rv_varied_count(const GPtrArray *varied);
/* Sets the values of one combination. The last name changes fastest. */
void rv_varied_apply(const GPtrArray *varied, guint combination, RvSettings *settings);

/* --- What a plugin is handed to do its work: a device, settings, progress, and the stage cache. */

typedef struct RvCache RvCache;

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
  gint64 began; /* by g_get_monotonic_time() */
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

/* Waits for the device. FALSE if it has failed, LAPACK was missed, or the job was cancelled. */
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

/* --- The host's memory, for large work. Any thread. */

/* Fails unless the host has this many bytes free. The message starts with `path`, and then `work`,
 * as "sorting it". */
gboolean rv_require_memory(const char *path, const char *work, double bytes, GError **error);

/* --- Work as a chain of cached stages. A stage's key covers the input, the seed, the device kind
 * and the parameters of every stage up to it, so a changed parameter redoes only what follows. */

/* Keeps results in memory, and drops the least recently used past `limit` bytes. Any thread. */
RvCache *rv_cache_new(gsize limit);
RvCache *rv_cache_ref(RvCache *cache);
void rv_cache_unref(RvCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvCache, rv_cache_unref)
guint rv_cache_get_hits(RvCache *cache);

typedef struct RvChain RvChain;

/* `input` identifies the data, as rv_recording_get_fingerprint() does. */
RvChain *rv_chain_new(RvJob *job, const RvParam *params, const char *input);
void rv_chain_free(RvChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvChain, rv_chain_free)

/* Returns a new or floating reference, or NULL with an error. */
typedef GVariant *(*RvStageFunc)(RvJob *job, gpointer data, GError **error);

/* The next stage's result, from the cache, from the job's resume folder, or else from `run`. */
GVariant *rv_chain_run(RvChain *chain, const char *stage, RvStageFunc run, gpointer data,
                       GError **error);

/* Wraps memory from g_malloc() as a byte array without copying it, and takes it over. */
GVariant *rv_variant_take(gpointer data, gsize size);

RV_END_PUBLIC
