/* Builds a projection. Stored synapses are numbered by source and then target. */
#include "engine.h"

/* With more possible delays than this for each synapse, a row is sorted by comparison. */
#define COUNTED_DELAYS 16
/* With fewer candidates than this, it is not worth ruling some out. */
#define MANY_CANDIDATES 1e6

static gsize row_count(const RvEngine *self, const RvWiring *wiring) {
  return (gsize)wiring->source.count * self->parts;
}

static gboolean check_size(RvEngine *self, const RvWiring *wiring, double synapses) {
  if (synapses >= G_MAXINT32 - RV_ROOM)
    rv_complain(RV_AT(wiring->group.node), "'%s' would store %.3g synapses, and the limit is %d",
                wiring->group.name, synapses, G_MAXINT32);
  /* Each lookup takes two numbers, and as many again while it is sorted. */
  int lookups = wiring->searches + (wiring->on_post->len > 0) + (wiring->indegree >= 0);
  return rv_engine_has_room(self, &wiring->group,
                            synapses * (double)(rv_group_element_size(&wiring->group) +
                                                sizeof(gint32) * (1 + 4 * lookups)));
}

/* Turns the lengths in entries 1 to `count` into offsets, and gives the total. */
static gint64 accumulate(gint32 *offsets, gsize count) {
  gint64 total = 0;
  for (gsize k = 1; k <= count; k++) {
    total += offsets[k];
    offsets[k] = (gint32)MIN(total, G_MAXINT32);
  }
  return total;
}

static void draw_rows(RvEngine *self, RvWiringState *state, gint32 *offsets) {
  const RvWiring *wiring = state->wiring;
  gsize size = (row_count(self, wiring) + 1) * sizeof *offsets;
  rv_engine_set_up(self, &wiring->group, RV_SWEEP_CONNECT, NULL);
  rv_buffer_read(self->device, state->offsets, 0, offsets, size);
  gint64 total = accumulate(offsets, row_count(self, wiring));
  if (!check_size(self, wiring, (double)total))
    return;
  state->count = (int)total;
  state->targets = rv_engine_allocate(self, total * sizeof(gint32), NULL);
  rv_buffer_write(self->device, state->offsets, 0, offsets, size);
  rv_engine_set_up(self, &wiring->group, RV_SWEEP_CONNECT, NULL);
}

/* Makes an array with an entry for each synapse, for the host to fill and then send. */
static gint32 *stage(RvEngine *self, const RvWiringState *state, RvBuffer **array) {
  *array = rv_engine_allocate(self, state->count * sizeof(gint32), NULL);
  return rv_buffer_stage(self->device, *array);
}

static void send_staged(RvEngine *self, const RvWiringState *state, RvBuffer *array) {
  rv_buffer_send(self->device, array, state->count * sizeof(gint32));
}

/* The pairs must be in order of target within each source. */
static void store_pairs(RvEngine *self, RvWiringState *state, gint32 *offsets,
                        const gint32 *sources, const gint32 *targets, int count) {
  const RvWiring *wiring = state->wiring;
  const int *borders = self->populations[wiring->target.cells->group.index].borders;
  g_autofree int *parts = g_new(int, wiring->target.count + 1);
  for (int target = 0, part = 0; target < wiring->target.count; parts[target++] = part)
    while (borders[part + 1] <= wiring->target.first + target)
      part++;
  for (int k = 0; k < count; k++)
    offsets[(gsize)sources[k] * self->parts + parts[targets[k]] + 1]++;
  state->count = (int)accumulate(offsets, row_count(self, wiring));
  rv_buffer_write(self->device, state->offsets, 0, offsets,
                  (row_count(self, wiring) + 1) * sizeof *offsets);
  gint32 *rows = stage(self, state, &state->targets);
  for (int k = 0; k < count; k++)
    rows[offsets[(gsize)sources[k] * self->parts]++] = targets[k];
  send_staged(self, state, state->targets);
}

/* Floyd's way of picking distinct sources for each target. */
static void draw_indegrees(RvEngine *self, RvWiringState *state, gint32 *offsets) {
  const RvWiring *wiring = state->wiring;
  RvKey key = rv_engine_key(self, rv_hash_name(wiring->group.name));
  g_autofree gint32 *sources = g_new(gint32, (gsize)wiring->expected + 1);
  g_autofree gint32 *targets = g_new(gint32, (gsize)wiring->expected + 1);
  g_autofree gint32 *taken_by = g_new0(gint32, wiring->source.count + 1);
  int count = 0;
  for (int target = 0; target < wiring->target.count; target++)
    for (int last = wiring->source.count - wiring->indegree; last < wiring->source.count; last++) {
      int pick = (int)(rv_random_double(key, (guint64)target << 32 | last) * (last + 1));
      pick = taken_by[pick] == target + 1 ? last : pick;
      taken_by[pick] = target + 1;
      sources[count] = pick;
      targets[count++] = target;
    }
  store_pairs(self, state, offsets, sources, targets, count);
}

static const gint32 *fetch(RvEngine *self, RvBuffer *buffer, gsize count) {
  return rv_buffer_fetch(self->device, buffer, count * sizeof(gint32));
}

static void index_by_target(RvEngine *self, RvWiringState *state) {
  const RvWiring *wiring = state->wiring;
  const gint32 *offsets = fetch(self, state->offsets, row_count(self, wiring) + 1);
  const gint32 *targets = fetch(self, state->targets, state->count);
  g_autofree gint32 *columns = g_new0(gint32, wiring->target.count + 1);
  for (int k = 0; k < state->count; k++)
    columns[targets[k] + 1]++;
  accumulate(columns, wiring->target.count);
  state->column_offsets =
      rv_engine_allocate(self, (wiring->target.count + 1) * sizeof *columns, columns);
  gint32 *synapses = stage(self, state, &state->by_target[0]);
  gint32 *sources = stage(self, state, &state->by_target[1]);
  if (!rv_device_sync(self->device, NULL))
    return;
  for (int source = 0, synapse = 0; source < wiring->source.count; source++)
    for (; synapse < offsets[(gsize)(source + 1) * self->parts]; synapse++) {
      int place = columns[targets[synapse]]++;
      synapses[place] = synapse;
      sources[place] = source;
    }
  for (int k = 0; k < 2; k++)
    send_staged(self, state, state->by_target[k]);
}

static int compare_delays(gconstpointer a, gconstpointer b, gpointer data) {
  const gint32 *delays = data;
  return delays[*(const gint32 *)a] - delays[*(const gint32 *)b];
}

/* Lists some synapses by delay, keeping the order of equals. `places` has an entry for each delay.
 */
static void sort_row(const RvWiring *wiring, const gint32 *delays, int first, int end,
                     gint32 *order, gint32 *places) {
  int spread = wiring->max_delay - wiring->min_delay + 1;
  if (spread / COUNTED_DELAYS > end - first) {
    for (int k = first; k < end; k++)
      order[k] = k;
    g_qsort_with_data(order + first, end - first, sizeof *order, compare_delays, (gpointer)delays);
    return;
  }
  memset(places, 0, (spread + 1) * sizeof *places);
  for (int k = first; k < end; k++)
    places[CLAMP(delays[k] - wiring->min_delay, 0, spread - 1) + 1]++;
  accumulate(places, spread);
  for (int k = first; k < end; k++)
    order[first + places[CLAMP(delays[k] - wiring->min_delay, 0, spread - 1)]++] = k;
}

static void index_by_delay(RvEngine *self, RvWiringState *state) {
  const RvWiring *wiring = state->wiring;
  const gint32 *offsets = fetch(self, state->offsets, row_count(self, wiring) + 1);
  const gint32 *targets = fetch(self, state->targets, state->count);
  const gint32 *delays = fetch(self, self->arrays[wiring->delay->index], state->count);
  gint32 *order = stage(self, state, &state->by_delay[0]);
  gint32 *sorted_targets = stage(self, state, &state->by_delay[1]);
  gint32 *sorted_delays = stage(self, state, &state->sorted_delays);
  if (!rv_device_sync(self->device, NULL))
    return;
  g_autofree gint32 *places = g_new(gint32, wiring->max_delay - wiring->min_delay + 2);
  for (gsize row = 0; row < row_count(self, wiring); row++) {
    sort_row(wiring, delays, offsets[row], offsets[row + 1], order, places);
    for (int k = offsets[row]; k < offsets[row + 1]; k++) {
      sorted_targets[k] = targets[order[k]];
      sorted_delays[k] = delays[order[k]];
    }
  }
  for (int k = 0; k < 2; k++)
    send_staged(self, state, state->by_delay[k]);
  send_staged(self, state, state->sorted_delays);
}

static void measure_delays(RvEngine *self, RvWiringState *state) {
  RvWiring *wiring = state->wiring;
  const gint32 *delays = fetch(self, self->arrays[wiring->delay->index], state->count);
  wiring->min_delay = wiring->max_delay = state->count ? delays[0] : 0;
  for (int k = 0; k < state->count; k++) {
    wiring->min_delay = MIN(wiring->min_delay, delays[k]);
    wiring->max_delay = MAX(wiring->max_delay, delays[k]);
  }
  wiring->min_delay = rv_ranks_least(self->ranks, wiring->min_delay);
  wiring->max_delay = -rv_ranks_least(self->ranks, -wiring->max_delay);
  if (wiring->min_delay < 0 || wiring->max_delay > RV_DELAY_LIMIT)
    rv_complain(RV_AT(rv_yaml_get(wiring->group.node, "delay")),
                "some delays of '%s' are negative, or over %d steps; clip() can bound them",
                wiring->group.name, RV_DELAY_LIMIT);
}

static void store(RvEngine *self, RvWiringState *state) {
  const RvWiring *wiring = state->wiring;
  gsize rows = row_count(self, wiring) + 1;
  double share =
      wiring->sources || wiring->indegree >= 0 ? 1 : (double)self->own_parts / self->parts;
  if (!check_size(self, wiring, wiring->filter->uses ? 0 : wiring->expected * share) ||
      !rv_engine_has_room(self, &wiring->group, 2.0 * (double)rows * sizeof(gint32)))
    return;
  g_autofree gint32 *offsets = g_new0(gint32, rows);
  state->offsets = rv_engine_allocate(self, rows * sizeof *offsets, NULL);
  if (wiring->sources)
    store_pairs(self, state, offsets, (const gint32 *)wiring->sources->data,
                (const gint32 *)wiring->targets->data, (int)wiring->sources->len);
  else if (wiring->indegree >= 0)
    draw_indegrees(self, state, offsets);
  else
    draw_rows(self, state, offsets);
  if (self->spec->source->error)
    return;
  rv_engine_allocate_variables(self, &wiring->group, state->count);
  rv_engine_set_up(self, &wiring->group, RV_SWEEP_SYNAPSES, wiring->group.initial);
  if (!rv_device_sync(self->device, NULL))
    return;
  if (wiring->min_delay < 0)
    measure_delays(self, state);
  if (wiring->searches && !self->spec->source->error)
    index_by_delay(self, state);
  if (wiring->on_post->len)
    index_by_target(self, state);
}

/* How many targets, counted from the first or from the last, none of a band's sources can reach. */
static int count_unreached(const RvWiring *wiring, int band, gboolean from_last) {
  int count = wiring->target.count, low = 0;
  for (int high = count; low < high;) {
    int tried = high - (high - low) / 2;
    if (rv_expr_may_hold(wiring->filter, band * RV_BAND, (band + 1) * RV_BAND,
                         from_last ? count - tried : 0, from_last ? count : tried))
      high = tried - 1;
    else
      low = tried;
  }
  return low;
}

/* A rule that joins only neighbours then takes a time in step with its synapses. */
static void find_reach(RvEngine *self, RvWiringState *state) {
  const RvWiring *wiring = state->wiring;
  int bands = RV_GROUPS(wiring->source.count, RV_BAND);
  g_autofree RvSpan *reach = g_new(RvSpan, bands);
  for (int band = 0; band < bands; band++)
    reach[band] = (RvSpan){count_unreached(wiring, band, FALSE),
                           wiring->target.count - count_unreached(wiring, band, TRUE)};
  state->reach = rv_engine_allocate(self, bands * sizeof *reach, reach);
}

void rv_engine_connect(RvEngine *self, RvWiringState *state) {
  const RvWiring *wiring = state->wiring;
  if (wiring->filter->uses && wiring->expected > MANY_CANDIDATES)
    find_reach(self, state);
  if (wiring->storage == RV_STORAGE_STORED)
    store(self, state);
}
