/* Network models, their simulators and their activity. */
#pragma once

#include "api/job.h"

RV_BEGIN_PUBLIC

/* --- Network models, running networks and the activity that they produce. */

/* A model file's text. Immutable once handed on. */
typedef struct {
  char *path; /* for messages, and the base of the files that it names */
  char *text;
  /* What `{file: NAME}` finds before it looks on disk. A table is a GHashTable from the name of a
   * column to a GArray of doubles, in SI units. */
  GHashTable *tables;
} RvModel;

RvModel *rv_model_new(const char *path, const char *text);
RvModel *rv_model_ref(RvModel *model);
void rv_model_unref(RvModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvModel, rv_model_unref)
/* Takes the array. The columns of a table must be equally long. */
void rv_model_add_column(RvModel *model, const char *table, const char *column, GArray *values);

/* The values of one variable of a population or a projection. */
typedef struct {
  char *group, *variable, *unit;
  GArray *values; /* double, in SI units */
} RvStateArray;

/* Its values are not yet set. */
RvStateArray *rv_state_array_new(const char *group, const char *variable, const char *unit,
                                 guint length);
void rv_state_array_free(RvStateArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvStateArray, rv_state_array_free)

typedef struct {
  char *population;
  int size;
  GArray *steps;     /* gint64, ascending */
  GArray *neurons;   /* guint32 */
  GPtrArray *values; /* RvStateArray: the variables that were recorded at each spike */
} RvSpikeTrain;

/* One neuron's spikes so far. Times are in steps. */
typedef struct {
  double count, first, last;
  double squares; /* of the intervals */
} RvSpikeTally;

/* Adds a train's spikes to `tallies`, which has one for each neuron. */
void rv_spike_train_tally(const RvSpikeTrain *train, RvSpikeTally *tallies);
/* The intervals' standard deviation over their mean; NAN without two of them. */
double rv_spike_tally_get_cv(const RvSpikeTally *tally);

/* That of a projection has its name in `population` and the numbers of synapses in `neurons`. */
typedef struct {
  char *population, *variable, *unit;
  GArray *neurons; /* guint32 */
  GArray *values;  /* double [sample][neuron], in SI units */
  gint64 interval; /* it has a sample for each step that is a multiple of this */
} RvTrace;

/* The last weights that were recorded of a projection, by source and then target. */
typedef struct {
  char *projection;
  GArray *sources, *targets; /* guint32, within their populations */
  GArray *values;            /* double, in SI units */
} RvWeights;

void rv_weights_free(RvWeights *weights);

/* What was recorded over the steps from first_step up to end_step. Immutable once handed on. */
typedef struct {
  double dt; /* seconds */
  gint64 first_step, end_step;
  GPtrArray *trains; /* RvSpikeTrain */
  GPtrArray *traces; /* RvTrace */

  /* Only in a run that was read from a file. */
  GPtrArray *weights;     /* RvWeights */
  GPtrArray *final_state; /* RvStateArray */
  char *path;             /* of that file; otherwise NULL */
} RvActivity;

/* How many samples a trace has before a step. */
static inline gint64 rv_trace_count_samples(const RvTrace *trace, const RvActivity *activity,
                                            gint64 step) {
  return (step + trace->interval - 1) / trace->interval -
         (activity->first_step + trace->interval - 1) / trace->interval;
}

static inline gint64 rv_trace_get_step(const RvTrace *trace, const RvActivity *activity,
                                       gint64 sample) {
  return ((activity->first_step + trace->interval - 1) / trace->interval + sample) *
         trace->interval;
}

RvActivity *rv_activity_new(double dt, gint64 first_step, gint64 end_step);
/* Both add an entry with empty arrays, which the activity owns. */
RvSpikeTrain *rv_activity_add_train(RvActivity *activity, const char *population, int size);
RvTrace *rv_activity_add_trace(RvActivity *activity, const char *population, const char *variable,
                               const char *unit);
RvActivity *rv_activity_ref(RvActivity *activity);
void rv_activity_unref(RvActivity *activity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvActivity, rv_activity_unref)
/* The steps of `earlier`, which may be NULL, from `first_step` on, followed by those of `later`.
 * It has the trains and traces of `later`; a trace is NaN for as long as it was not recorded. */
RvActivity *rv_activity_join(const RvActivity *earlier, const RvActivity *later, gint64 first_step);

typedef struct {
  char *name;
  int size;
  gboolean record_rates; /* if so, its spikes are in every RvActivity, for the caller to count */
  gboolean record_spikes;
  gboolean record_final; /* whether its state is to be saved when a run ends */
} RvPopulation;

typedef struct {
  char *name;
  int source, target; /* populations */
  int source_first, source_count, target_first, target_count;
  gint64 synapses; /* the expected number, if procedural */
  gboolean procedural, plastic;
  char *weight_unit;      /* as "volt"; empty for a pure number */
  double weight_interval; /* seconds between the records of its weights that are asked for, or 0 */
  gboolean record_final;
} RvProjection;

typedef struct {
  guint32 source, target; /* within the projection */
  double weight, delay;   /* SI units */
} RvSynapse;

/* NULL if it holds none of that projection. */
const RvWeights *rv_activity_find_weights(const RvActivity *activity, const char *projection);
/* Gives a projection's listed synapses the weights that the activity holds, if it holds any. */
gboolean rv_activity_apply_weights(const RvActivity *activity, const RvProjection *projection,
                                   GArray *synapses);

/* A model built for a device. The public members never change. The functions may be called from
 * any worker thread, and take turns. */
typedef struct RvNetwork {
  RvModel *model;
  double dt, duration; /* seconds */
  GArray *populations; /* RvPopulation */
  GArray *projections; /* RvProjection */
  RvParam *params;     /* in their own `unit`; `stage` is "build" where a change needs a rebuild */
  const char *device;  /* the name of the one that runs it; NULL for the job's */
  int copies;          /* see RV_COPIES_SETTING */
} RvNetwork;

/* The table of the one option "--simulator", a choice among those that are registered by then. */
const RvParam *rv_simulator_params(void);

/* Settings that are not options override the model's parameters: a bare number is in the
 * parameter's own unit, and anything else is an expression. "--seed" and "--duration", in seconds,
 * override the model's too. */
RvNetwork *rv_network_build(RvJob *job, RvModel *model, GError **error);
/* If an MPI launcher started several processes, gives this one's rank, and has the one network that
 * the job then builds spread over them all; otherwise gives -1. Rank 0 runs the network and gets
 * all that it records. The others call rv_network_run() once, and it returns when rank 0 is done.
 * Such a network cannot be changed, listed or saved. */
int rv_network_spread(RvJob *job);
RvNetwork *rv_network_ref(RvNetwork *network);
void rv_network_unref(RvNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvNetwork, rv_network_unref)

/* Those of a duration. As in Brian, a part of a step counts as one. */
static inline gint64 rv_network_count_steps(const RvNetwork *network, double seconds) {
  return (gint64)MIN(ceil(seconds / network->dt - 1e-4), 0x1p53);
}

/* Returns what those steps recorded. On failure it sets the error and returns the steps before. */
RvActivity *rv_network_run(RvNetwork *network, gint64 steps, GError **error);
gint64 rv_network_get_step(RvNetwork *network);
/* The whole state, pending input included, for a network built from rv_network_get_replay() to
 * carry on from, on any device. */
GBytes *rv_network_save(RvNetwork *network);
gboolean rv_network_restore(RvNetwork *network, GBytes *state, GError **error);
/* These two act from the next step on, and are kept with it for rv_network_get_replay(). */
gboolean rv_network_set_param(RvNetwork *network, const char *name, double value, GError **error);
void rv_network_set_locked(RvNetwork *network, int projection, gboolean locked);
/* In the parameter's own unit. */
double rv_network_get_param(RvNetwork *network, const char *name);
gboolean rv_network_get_locked(RvNetwork *network, int projection);
/* The RvStateArray of one variable of a population or a projection, as it is now; or given NULL, of
 * all that are kept, after `i` and `j` of stored synapses. Synapses are in order of source and then
 * target, and a shared variable has one value. `lastspike`, `not_refractory` and `lastupdate` can
 * be named too. A group "PROJECTION.PATHWAY" has the arrays of that pathway's `in_flight`. */
GPtrArray *rv_network_read_state(RvNetwork *network, const char *group, const char *variable,
                                 GError **error);
/* Writes the elements from `first` on, of a variable that the model changes or lists as `writable`.
 * Refractoriness and spikes on their way are kept, and rv_network_get_replay() repeats the write.
 */
gboolean rv_network_write_state(RvNetwork *network, const RvStateArray *array, gint64 first,
                                GError **error);
/* The next two are for a program that drives a model with `strict: false`, and are not replayed.
 * This one gives another seed to what is drawn at each step, counting steps from `origin`. */
gboolean rv_network_set_seed(RvNetwork *network, guint64 seed, gint64 origin, GError **error);
/* Runs the current step up to one of the model's `pauses`, and returns its spikes so far. The next
 * rv_network_run() finishes that step, as its first, and returns all that the step recorded. */
RvActivity *rv_network_run_to_pause(RvNetwork *network, int pause, GError **error);
/* A model that repeats the run so far exactly: its settings, seed and live changes included. */
RvModel *rv_network_get_replay(RvNetwork *network);
/* Also records the changing variables of these neurons, in place of the population's earlier picks.
 */
void rv_network_watch(RvNetwork *network, int population, const guint32 *neurons, int count);
/* The RvSynapse entries of a tile of a projection's matrix, by source and then target. */
GArray *rv_network_list_synapses(RvNetwork *network, int projection, int source_first,
                                 int source_count, int target_first, int target_count);

/* --- What a simulator plugin supplies. The rv_network_* functions of the same names call it, one
 * at a time, with the `engine` that `build` returned. */

/* Is set, among a job's settings, if the network is to be spread over the ranks of an MPI job. */
#define RV_SPREAD_SETTING "--spread"
/* May hold the settings of several runs, as "a=1;b=2,a=1;b=3", of which the job itself has the
 * first. A simulator may then build one network for the first `copies` of them, a power of two, in
 * which the last stands in for any that are missing. Each neuron n becomes those from n * copies
 * on.
 */
#define RV_COPIES_SETTING "--copies"
/* How many runs of the model are to come, over which the start of a GPU is spread. */
#define RV_RUNS_SETTING "--runs-to-come"

typedef struct {
  /* Fills in the public members of `network`, whose arrays exist and own their strings. The engine
   * owns `params`. */
  gpointer (*build)(RvJob *job, RvNetwork *network, GError **error);
  void (*free)(gpointer engine);
  RvActivity *(*run)(gpointer engine, gint64 steps, GError **error);
  gint64 (*get_step)(gpointer engine);
  GBytes *(*save)(gpointer engine);
  gboolean (*restore)(gpointer engine, GBytes *state, GError **error);
  gboolean (*set_param)(gpointer engine, const char *name, double value, GError **error);
  double (*get_param)(gpointer engine, const char *name);
  void (*set_locked)(gpointer engine, int projection, gboolean locked);
  gboolean (*get_locked)(gpointer engine, int projection);
  RvModel *(*get_replay)(gpointer engine);
  void (*watch)(gpointer engine, int population, const guint32 *neurons, int count);
  GArray *(*list_synapses)(gpointer engine, int projection, int source_first, int source_count,
                           int target_first, int target_count);
  /* Optional. */
  GPtrArray *(*read_state)(gpointer engine, const char *group, const char *variable,
                           GError **error);
  gboolean (*write_state)(gpointer engine, const RvStateArray *array, gint64 first, GError **error);
  gboolean (*set_seed)(gpointer engine, guint64 seed, gint64 origin, GError **error);
  RvActivity *(*run_to_pause)(gpointer engine, int pause, GError **error);
} RvSimulator;

RV_END_PUBLIC
