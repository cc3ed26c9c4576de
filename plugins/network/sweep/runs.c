/* Shares a sweep's runs out among the cores. Where the simulator can, it also has those that differ
 * only in parameters that need no rebuild run as the copies of one network. */
#include "measures.h"

/* Networks with more neurons and stored synapses than this take turns, each on all cores. */
#define SMALL_NETWORK 5e6
#define FEWEST_COPIES 16   /* that are worth a network of their own */
#define FIRST_STRETCH 1000 /* steps */
#define STRETCH_VALUES 1e5
#define STRETCH_MICROSECONDS 2e5

typedef struct {
  RvJob *job;
  RvModel *model;
  const GPtrArray *varied;
  double settle;
  gboolean at_once, on_cpu;
  /* The runs in `order` form families, which differ only in what copies can. Each is cut into
   * teams. */
  guint *order;
  guint family, teams; /* a family's runs, and its teams */
  gboolean as_copies;
  GMutex mutex; /* for the rest */
  Sweep *sweep;
  guint done;
} Runner;

static char *list_copies(const Runner *self, const guint *runs, guint count) {
  g_autoptr(RvSettings) settings = rv_settings_new();
  GString *list = g_string_new(NULL);
  for (guint k = 0; k < count; k++) {
    rv_varied_apply(self->varied, runs[k], settings);
    for (guint n = 0; n < self->varied->len; n++) {
      const char *name = ((const RvVaried *)self->varied->pdata[n])->name;
      g_string_append_printf(list, "%s%s=%s",
                             n   ? ";"
                             : k ? ","
                                 : "",
                             name, rv_settings_get(settings, name));
    }
  }
  return g_string_free(list, FALSE);
}

/* Given no `copies`, it builds the one run by itself. */
static RvNetwork *build(const Runner *self, const guint *runs, guint copies, RvListener listener,
                        GError **error) {
  g_autoptr(RvDevice) device = self->at_once && self->on_cpu ? rv_device_new(RV_DEVICE_CPU, 1, NULL)
                                                             : rv_device_ref(self->job->device);
  g_autoptr(RvJob) job = rv_job_new(device, self->job->settings);
  g_autofree char *list = copies ? list_copies(self, runs, copies) : NULL;
  g_set_object(&job->cancellable, self->job->cancellable);
  job->listener = listener;
  rv_varied_apply(self->varied, *runs, job->settings);
  rv_settings_set(job->settings, RV_COPIES_SETTING, list);
  g_autofree char *count = g_strdup_printf("%u", self->sweep->runs);
  rv_settings_set(job->settings, RV_RUNS_SETTING, count);
  return rv_network_build(job, self->model, error);
}

/* `measures` is NULL while the network settles. */
static gboolean advance(const Runner *self, RvNetwork *network, gint64 end, Measures *measures,
                        GError **error) {
  for (gint64 stretch = FIRST_STRETCH, step; (step = rv_network_get_step(network)) < end;) {
    const gint64 start = g_get_monotonic_time();
    g_autoptr(RvActivity) activity = rv_network_run(network, MIN(stretch, end - step), error);
    if (*error || g_cancellable_set_error_if_cancelled(self->job->cancellable, error))
      return FALSE;
    const double values = measures ? (double)measures_add(measures, activity) : STRETCH_VALUES;
    const double load = fmax(values / STRETCH_VALUES,
                             (double)(g_get_monotonic_time() - start) / STRETCH_MICROSECONDS);
    stretch = (gint64)CLAMP((double)stretch / fmax(load, 0.1), 1, G_MAXINT);
  }
  return TRUE;
}

static Measures *measure(const Runner *self, RvNetwork *network, GError **error) {
  const gint64 start = rv_network_get_step(network);
  const gint64 end = start + rv_network_count_steps(network, network->duration);
  if (!advance(self, network, MIN(start + rv_network_count_steps(network, self->settle), end), NULL,
               error))
    return NULL;
  g_autoptr(Measures) measures = measures_new(network);
  if (!advance(self, network, end, measures, error))
    return NULL;
  measures_finish(measures);
  return g_steal_pointer(&measures);
}

static void record(Runner *self, const guint *runs, guint count, const Measures *measures,
                   const GError *fault) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&self->mutex);
  for (guint k = 0; k < count; k++)
    if (measures)
      measures_write(measures, (int)k, self->sweep, runs[k]);
    else
      self->sweep->faults[runs[k]] = g_strdup(fault->message);
  self->done += count;
  rv_job_progress(self->job, "Sweeping", (double)self->done / self->sweep->runs);
}

/* A run that goes wrong leaves its fault in the table. If a copy does, each runs by itself. */
static gboolean do_runs(Runner *self, const guint *runs, guint copies, GError **error) {
  g_autoptr(GError) fault = NULL;
  g_autoptr(RvNetwork) network = build(self, runs, copies, (RvListener){0}, &fault);
  g_autoptr(Measures) measures = network ? measure(self, network, &fault) : NULL;
  if (fault && fault->domain != RV_ERROR) {
    g_propagate_error(error, g_steal_pointer(&fault));
    return FALSE;
  }
  if (measures || !copies)
    record(self, runs, MAX(copies, 1), measures, fault);
  for (guint k = 0; !measures && k < copies; k++)
    if (!do_runs(self, runs + k, 0, error))
      return FALSE;
  return TRUE;
}

static gboolean do_team(gpointer data, int index, int thread, GError **error) {
  Runner *self = data;
  const gsize first = (gsize)index * self->family / self->teams,
              end = (gsize)(index + 1) * self->family / self->teams;
  return do_runs(self, self->order + first, self->as_copies ? end - first : 0, error);
}

static gboolean differs_in_copies(const RvNetwork *network, const RvVaried *varied) {
  const RvParam *param = rv_param_find(network->params, varied->name);
  return network->copies > 1 && param && g_strcmp0(param->stage, "build") != 0;
}

static void form_teams(Runner *self, const RvNetwork *first) {
  self->family = 1;
  for (guint k = 0; k < self->varied->len; k++) {
    const RvVaried *varied = self->varied->pdata[k];
    self->family *= differs_in_copies(first, varied) ? varied->values->len : 1;
  }
  self->as_copies = self->family >= FEWEST_COPIES;
  self->teams = self->as_copies ? RV_GROUPS(self->family, first->copies) : self->family;
  for (guint run = 0; run < self->sweep->runs; run++) {
    guint places[2] = {0}, strides[2] = {self->family, 1}; /* of its family, and within that */
    for (guint k = self->varied->len, rest = run; k-- > 0;) {
      const RvVaried *varied = self->varied->pdata[k];
      const gboolean within = differs_in_copies(first, varied);
      places[within] += rest % varied->values->len * strides[within];
      strides[within] *= varied->values->len;
      rest /= varied->values->len;
    }
    self->order[places[0] + places[1]] = run;
  }
}

static gboolean is_small(const RvNetwork *network) {
  double size = 0;
  for (guint k = 0; k < network->populations->len; k++)
    size += g_array_index(network->populations, RvPopulation, k).size;
  for (guint k = 0; k < network->projections->len; k++) {
    const RvProjection *projection = &g_array_index(network->projections, RvProjection, k);
    size += projection->procedural ? 0 : (double)projection->synapses;
  }
  return size < SMALL_NETWORK;
}

/* In the parameter's own unit. Only a simulator can read one that is not a plain number. */
static gboolean read_value(const Runner *self, const RvParam *param, const char *text, guint run,
                           double *value, GError **error) {
  char *end;
  *value = g_ascii_strtod(text, &end);
  if (!*end && (param->min == param->max || (*value >= param->min && *value <= param->max)))
    return TRUE;
  g_autoptr(RvNetwork) network = build(self, &run, self->as_copies, (RvListener){0}, error);
  *value = network ? rv_network_get_param(network, param->name) : NAN;
  return network != NULL;
}

/* Fills in the columns of what is varied, which checks every value before anything runs. */
static gboolean lay_out(Runner *self, const RvNetwork *first, GError **error) {
  Sweep *sweep = self->sweep;
  guint stride = sweep->runs;
  for (guint k = 0; k < self->varied->len; k++) {
    const RvVaried *varied = self->varied->pdata[k];
    const RvParam *param =
        rv_param_find(first->params, varied->name) ?: rv_param_find(rv_seed_params, varied->name);
    if (!param)
      return rv_fail_usage(error, "%s: it has no parameter \"%s\"", self->model->path,
                           varied->name);
    const gboolean is_seed = param == rv_seed_params;
    if (is_seed && k + 1 < self->varied->len)
      return rv_fail_usage(error, "give the seeds with --seeds");
    double *values =
        sweep_add_column(sweep, is_seed ? SEED_COLUMN : param->name, param->unit)->values;
    sweep->seed += !is_seed;
    stride /= varied->values->len;
    for (guint run = 0; run < sweep->runs; run++) {
      const guint place = run / stride % varied->values->len;
      if (run > place * stride)
        values[run] = values[place * stride];
      else if (!read_value(self, param, varied->values->pdata[place], run, &values[run], error))
        return FALSE;
    }
  }
  double *seeds = sweep->seed == sweep->columns->len
                      ? sweep_add_column(sweep, SEED_COLUMN, NULL)->values
                      : NULL;
  for (guint run = 0; seeds && rv_job_text(self->job, rv_seed_params) && run < sweep->runs; run++)
    seeds[run] = (double)rv_job_seed(self->job);
  return TRUE;
}

/* The first network compiles the program, and speaks for all. */
static RvNetwork *build_first(const Runner *self, GError **error) {
  const RvListener notes = {.note = self->job->listener.note, .data = self->job->listener.data};
  g_autoptr(RvNetwork) network =
      self->sweep->runs >= FEWEST_COPIES ? build(self, &(guint){0}, 1, notes, NULL) : NULL;
  network = network ?: build(self, &(guint){0}, 0, notes, error);
  if (network && self->settle >= network->duration) {
    (void)rv_fail_usage(error, "%s: it runs for %g s, which leaves nothing to measure after %g s",
                        self->model->path, network->duration, self->settle);
    return NULL;
  }
  return g_steal_pointer(&network);
}

Sweep *sweep_run(RvJob *job, RvModel *model, const GPtrArray *varied, double settle,
                 GError **error) {
  g_autoptr(Sweep) sweep = sweep_new(rv_varied_count(varied));
  g_autofree guint *order = g_new(guint, sweep->runs);
  Runner self = {job, model, varied, settle, .order = order, .sweep = sweep};
  g_autoptr(RvNetwork) first = build_first(&self, error);
  if (!first)
    return NULL;
  form_teams(&self, first);
  if (!lay_out(&self, first, error))
    return NULL;
  const int teams = (int)(sweep->runs / self.family * self.teams);
  self.on_cpu = g_str_has_prefix(first->device ?: "", "cpu");
  self.at_once = self.as_copies ||
                 (self.on_cpu && is_small(first) && teams >= rv_device_get_threads(job->device));
  /* A small one stays, so that its program stays loaded. */
  if (!self.at_once)
    g_clear_pointer(&first, rv_network_unref);
  g_mutex_init(&self.mutex);
  gboolean done = !self.at_once || rv_job_for_each(job, teams, do_team, &self, error);
  for (int team = 0; done && !self.at_once && team < teams; team++)
    done = do_team(&self, team, 0, error);
  g_mutex_clear(&self.mutex);
  return done ? g_steal_pointer(&sweep) : NULL;
}
