/* From a model's text to a network that is ready for its first step. */
#include "engine.h"

/* A chunk is as long as leaves room for every neuron to fire at each of its steps. */
#define LOG_ENTRIES (1 << 22)
#define WIDE_LOG_ENTRIES (1 << 25)
#define LONGEST_CHUNK 1000
/* A GPU's few launches take this long, in which a core visits so many neurons and synapses. */
#define LEAST_STEP_SECONDS 1e-5
#define SMALL_STEP 40000
/* One warp visits this many in that time, and all of a GPU's parts this many that are not joined.
 */
#define WARP_STEP 128
#define UNJOINED_STEP 16384
#define BYTES_PER_WEIGHT 56 /* listed, and in a record that is taken while the last is written */

static void build_population(RvEngine *self, RvPopulationState *state) {
  const RvModelPopulation *population = state->population;
  gint64 tiles = RV_GROUPS(population->size, RV_TILE_SIZE);
  state->borders = g_new(int, self->parts + 1);
  for (int part = 0; part <= self->parts; part++)
    state->borders[part] = (int)RV_GROUPS(tiles * part, self->parts) * RV_TILE_SIZE;
  state->device_borders = rv_engine_allocate(self, (self->parts + 1) * sizeof(int), state->borders);
  const gboolean has_variables = !rv_is_stand_in(population);
  if (has_variables &&
      !rv_engine_has_room(self, &population->group,
                          (double)population->size * self->own_parts / self->parts *
                              (double)(rv_group_element_size(&population->group) + sizeof(gint32))))
    return;
  if (has_variables)
    rv_engine_allocate_variables(self, &population->group, tiles * RV_TILE_SIZE);
  g_autoptr(GPtrArray) states = rv_list_states(population);
  g_autofree RvChecked *arrays = g_new0(RvChecked, states->len + 1);
  for (guint k = 0; k < states->len; k++)
    arrays[k] = (RvChecked){rv_engine_address(self, states->pdata[k], 0),
                            ((const RvVariable *)states->pdata[k])->index};
  state->states = rv_engine_allocate(self, (states->len + 1) * sizeof *arrays, arrays);
  if (self->spec->wide) {
    state->fresh = rv_engine_allocate(self, tiles * RV_TILE_SIZE * sizeof(gint32), NULL);
    state->fresh_counts =
        rv_engine_allocate(self, rv_wide_shares(self, population) * sizeof(gint32), NULL);
  }
  if (!has_variables)
    return;
  rv_engine_set_up(self, &population->group, RV_SWEEP_NEURONS, population->group.initial);
  rv_engine_set_up(self, &population->group, RV_SWEEP_NEURONS, population->derive);
}

static gboolean may_go_on(RvEngine *self, RvJob *job, GError **error) {
  return rv_spec_check(self->spec, error) && rv_device_sync(self->device, error) &&
         !g_cancellable_set_error_if_cancelled(job->cancellable, error);
}

static void init_populations(RvEngine *self) {
  self->fault_count = self->parts;
  RV_EACH (RvModelPopulation, population, self->spec->all_populations) {
    self->populations[population->group.index] =
        (RvPopulationState){.population = population,
                            .first_fault = self->fault_count,
                            .recent = g_array_new(FALSE, FALSE, sizeof(RvSpike))};
    self->fault_count += self->spec->wide ? rv_wide_shares(self, population) : self->parts;
  }
  for (int index = 0; index < self->main.script->cycle; index++) {
    const RvTaskPlan *task = self->main.script->tasks->pdata[index];
    if (task->sweep == RV_SWEEP_FIRING)
      self->populations[task->group->index].firing_task = index;
  }
  self->faults = rv_engine_allocate(self, self->fault_count * sizeof(RvFault), NULL);
}

static gboolean build_groups(RvEngine *self, RvJob *job, GError **error) {
  RvSpec *spec = self->spec;
  gint64 neurons = 0;
  init_populations(self);
  RV_EACH (RvModelPopulation, population, spec->all_populations) {
    build_population(self, &self->populations[population->group.index]);
    neurons += population->size;
    if (!may_go_on(self, job, error))
      return FALSE;
  }
  RV_EACH (RvModelProjection, projection, spec->projections) {
    rv_job_progress(job, "connect", (double)projection->group.index / spec->projections->len);
    self->projections[projection->group.index].projection = projection;
    rv_engine_connect(self, &self->projections[projection->group.index]);
    RV_EACH (RvModelProjection, pathway, projection->pathways) {
      const gboolean looks_back = pathway->searches || pathway->delays_post;
      self->memory = MAX(self->memory, looks_back ? pathway->max_delay : pathway->min_delay);
      self->horizon = MAX(self->horizon, pathway->max_delay);
    }
    if (!may_go_on(self, job, error))
      return FALSE;
  }
  rv_engine_allocate_pending(self);
  self->chunk =
      (int)CLAMP((spec->wide ? WIDE_LOG_ENTRIES : LOG_ENTRIES) / MAX(neurons, 1), 1, LONGEST_CHUNK);
  for (guint k = 0; k < spec->all_populations->len; k++)
    self->populations[k].starts =
        rv_engine_allocate(self, sizeof(gint32) * rv_engine_log_stride(self) * self->parts, NULL);
  rv_engine_init_traces(self);
  rv_engine_init_controls(self);
  return may_go_on(self, job, error);
}

/* The share of candidates that pass a filter, from some rows spread over the sources. */
static double count_synapses(RvEngine *self, const RvModelProjection *projection) {
  if (projection->storage == RV_STORAGE_STORED)
    return self->projections[projection->group.index].count;
  if (rv_is_number(projection->filter, 1))
    return projection->expected;
  int rows = MIN(projection->source.count, 256);
  double found = 0;
  for (gint64 row = 0; row < rows; row++) {
    g_autoptr(GArray) synapses = rv_engine_list_synapses(
        self, projection->group.index, (int)(row * projection->source.count / rows), 1, 0,
        projection->target.count);
    found += synapses->len;
  }
  return found * projection->source.count / MAX(rows, 1);
}

/* What is recorded whole passes through the host's memory, and a run must not find that out at its
 * end. */
static gboolean check_host_memory(RvEngine *self, RvJob *job, GError **error) {
  const char *checkpoint = rv_settings_get(job->settings, "--checkpoint");
  g_autoptr(GPtrArray) groups = rv_spec_list_groups(self->spec);
  double weights = 0, state = 0, saved = 0;
  RV_EACH (RvModelProjection, projection, self->spec->projections)
    weights +=
        projection->weight_interval > 0 ? BYTES_PER_WEIGHT * count_synapses(self, projection) : 0;
  RV_EACH (RvGroup, group, groups) {
    double count = rv_engine_count_elements(self, group), columns = 4;
    RV_EACH (RvVariable, variable, group->variables) {
      columns += rv_variable_is_state(variable);
      saved += variable->changes && self->arrays[variable->index] && !variable->field
                   ? 2.0 * (double)self->arrays[variable->index]->size
                   : 0;
    }
    state = MAX(state, group->record_final * count * columns * sizeof(double));
  }
  double bytes =
      MAX(MAX(weights, state), checkpoint && !g_str_equal(checkpoint, "false") ? saved : 0);
  return bytes < RV_SMALL_BYTES ||
         rv_require_memory(self->spec->source->model->path, "saving its weights or its state",
                           bytes, error);
}

static void note_method(RvJob *job, const RvGroup *group) {
  if (group->chosen_method)
    rv_job_note(job, "'%s' names no method, and is integrated with %s.", group->name,
                group->chosen_method);
}

void rv_engine_publish(RvEngine *self, RvJob *job, RvNetwork *network) {
  const RvSpec *spec = self->spec;
  network->dt = spec->dt;
  network->duration = spec->duration;
  network->params = self->params;
  network->copies = MAX(spec->copies, 1);
  network->device = rv_device_get_name(self->device);
  RV_EACH (RvModelPopulation, population, spec->all_populations) {
    RvPopulation entry = {g_strdup(population->group.name), population->size,
                          population->record_rates, population->record_spikes,
                          population->group.record_final && !rv_is_stand_in(population)};
    g_array_append_val(network->populations, entry);
    if (!rv_is_stand_in(population))
      note_method(job, &population->group);
  }
  RV_EACH (RvModelProjection, projection, spec->projections) {
    RvProjection entry = {.name = g_strdup(projection->group.name),
                          .source = rv_population_of(projection->source.population)->group.index,
                          .target = rv_population_of(projection->target.population)->group.index,
                          .source_first = projection->source.first,
                          .source_count = projection->source.count,
                          .target_first = projection->target.first,
                          .target_count = projection->target.count,
                          .synapses = llround(count_synapses(self, projection)),
                          .procedural = projection->storage == RV_STORAGE_PROCEDURAL,
                          .plastic = projection->plastic,
                          .weight_unit = rv_unit_label(projection->weight_dimension),
                          .weight_interval = projection->weight_interval,
                          .record_final = projection->group.record_final};
    g_array_append_val(network->projections, entry);
    note_method(job, &projection->group);
  }
}

/* An estimate of the neurons and synapses that a step visits. */
static double count_step_work(const RvSpec *spec) {
  double work = 0;
  RV_EACH (RvModelPopulation, population, spec->populations)
    work += population->size;
  RV_EACH (RvModelProjection, projection, spec->projections) {
    gboolean clocked = projection->group.refresh->len || projection->group.update->len ||
                       projection->group.regulars->len || projection->sum->len;
    work += projection->expected * (clocked ? 1 : RV_TYPICAL_HZ * spec->dt);
  }
  return work;
}

/* Such a network needs no launch to keep its warps in step, and so takes many steps in one. */
static gboolean steps_in_one_launch(const RvSpec *spec) {
  gboolean joined = spec->projections->len > 0;
  RV_EACH (RvVariable, variable, spec->variables)
    joined |= variable->link != NULL;
  return count_step_work(spec) <= (joined ? WARP_STEP : UNJOINED_STEP);
}

static gboolean make_copies(RvSpec *spec, RvJob *job, const char *list, GError **error) {
  if (!rv_spec_vary_by_copy(spec, list, error))
    return FALSE;
  g_autoptr(RvJob) plain = rv_job_new_child(job);
  rv_settings_set(plain->settings, RV_COPIES_SETTING, NULL);
  g_autoptr(RvEngine) prototype = NULL;
  if (spec->projections->len && !(prototype = rv_engine_new(plain, spec->source->model, 1, error)))
    return FALSE;
  rv_spec_widen(spec, prototype);
  return TRUE;
}

static gboolean build(RvEngine *self, RvJob *job, int parts, GError **error) {
  RvSpec *spec = self->spec;
  gboolean spread = rv_settings_get(job->settings, RV_SPREAD_SETTING) != NULL;
  double runs = g_ascii_strtod(rv_settings_get(job->settings, RV_RUNS_SETTING) ?: "1", NULL);
  self->device = rv_device_new_for_work(job->device, count_step_work(spec) / SMALL_STEP,
                                        LEAST_STEP_SECONDS * runs * spec->duration / spec->dt);
  RvDeviceKind kind = rv_device_get_kind(self->device);
  if (kind == RV_DEVICE_CPU && rv_device_get_kind(job->device) != kind)
    rv_job_note(
        job,
        "The network is small, so it runs on the CPU; --device cuda would keep it on the GPU.");
  spec->wide = parts ? parts == RV_PARTS_WIDE
                     : !spread && kind == RV_DEVICE_CUDA && !steps_in_one_launch(spec);
  spec->on_threads = !spec->wide && kind == RV_DEVICE_CPU;
  rv_plan(spec);
  const char *copies = rv_settings_get(job->settings, RV_COPIES_SETTING);
  if (!rv_spec_check(spec, error) || (copies && !make_copies(spec, job, copies, error)))
    return FALSE;
  self->populations = g_new0(RvPopulationState, spec->all_populations->len);
  self->projections = g_new0(RvProjectionState, spec->pathways->len + 1);
  rv_job_progress(job, "compile", 0);
  if (!rv_loaded_init(&self->main, self->device, rv_script_new(spec), error))
    return FALSE;
  self->arrays = g_new0(RvBuffer *, spec->variables->len + 1);
  RV_EACH (char, note, spec->notes)
    if (!spec->uncounted)
      rv_job_note(job, "%s", note);
  self->span = rv_wide_span(spec);
  self->parts = self->own_parts = spec->wide ? 1 : rv_engine_choose_parts(self, job, parts);
  if (spread && !rv_engine_join_ranks(self, error))
    return FALSE;
  return build_groups(self, job, error) && check_host_memory(self, job, error);
}

static RvEngine *new_engine(RvJob *job, RvSpec *spec, int parts, GError **error) {
  if (!spec)
    return NULL;
  RvEngine *self = g_new(RvEngine, 1);
  *self = (RvEngine){.spec = spec,
                     .step = spec->first_step,
                     .draw_seed = spec->seed,
                     .sample_period = 1,
                     .buffers = g_ptr_array_new_with_free_func((GDestroyNotify)rv_buffer_unref),
                     .series = g_hash_table_new(NULL, NULL)};
  if (!build(self, job, parts, error)) {
    rv_engine_free(self);
    return NULL;
  }
  return self;
}

/* Where a projection is joined to synapses that a rule makes, those are built first, to be counted.
 */
RvEngine *rv_engine_new(RvJob *job, RvModel *model, int parts, GError **error) {
  g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (;;) {
    g_autoptr(RvEngine) self =
        new_engine(job, rv_spec_new_counted(model, job->settings, counts, error), parts, error);
    const RvModelProjection *uncounted = self ? self->spec->uncounted : NULL;
    if (!uncounted)
      return g_steal_pointer(&self);
    g_hash_table_insert(counts, g_strdup(uncounted->group.name),
                        GINT_TO_POINTER(rv_engine_count_elements(self, &uncounted->group)));
  }
}

void rv_engine_free(gpointer engine) {
  RvEngine *self = engine;
  if (self->device)
    rv_device_sync(self->device, NULL);
  for (guint k = 0; self->populations && k < self->spec->all_populations->len; k++) {
    RvPopulationState *state = &self->populations[k];
    g_free(state->borders);
    g_clear_pointer(&state->log, rv_buffer_unref);
    g_clear_pointer(&state->recent, g_array_unref);
  }
  for (guint k = 0; self->projections && k < self->spec->pathways->len; k++)
    rv_engine_free_queues(self, &self->projections[k]);
  g_clear_pointer(&self->levels, rv_levels_free);
  g_clear_pointer(&self->crew, rv_crew_free);
  g_clear_pointer(&self->ranks, rv_ranks_free);
  rv_loaded_clear(&self->main);
  rv_loaded_clear(&self->listing);
  g_clear_pointer(&self->traces, g_array_unref);
  g_clear_pointer(&self->sites, rv_buffer_unref);
  g_clear_pointer(&self->samples, rv_buffer_unref);
  g_ptr_array_unref(self->buffers);
  g_hash_table_unref(self->series);
  g_clear_pointer(&self->device, rv_device_unref);
  g_clear_error(&self->failure);
  rv_spec_free(self->spec);
  g_free(self->populations);
  g_free(self->projections);
  g_free(self->arrays);
  g_free(self->first_settings);
  g_free(self->params);
  g_free(self);
}
