/* The spikes that a unit has in common with others. */
#include "metrics.h"

/* A stretch of the spikes stays in the cache while each unit of a group looks through it. */
#define STRETCH_SPIKES 32768
#define GROUP_UNITS 512
/* A few units leave most of it unread, so memory is also asked early for a spike that is to come.
 */
#define AHEAD 16
#define AROUND 4

enum { SHARE, PARTNER, SYNC_2, SYNC_4, SYNC_8, COLUMN_COUNT };

static const RvMetricColumn columns[] = {
    [SHARE] = {RV_SHARED_SPIKES, "Shared",
               "The largest share of its spikes that one nearby unit also has, within 0.5 ms",
               .decimals = 2},
    [PARTNER] = {RV_SHARED_WITH, "Shared with", "That unit"},
    [SYNC_2] = {"sync_spike_2", "Synchrony 2",
                "The share of its spikes that fall on a sample with two spikes or more",
                .decimals = 3},
    [SYNC_4] = {"sync_spike_4", "Synchrony 4", "The same for four or more", .decimals = 3},
    [SYNC_8] = {"sync_spike_8", "Synchrony 8", "The same for eight or more", .decimals = 3},
    {0},
};

typedef struct {
  const RvUnit *unit;
  guint32 shared;
  gint64 own, other; /* the last spikes that were paired: each counts once */
  guint32 place;     /* in an edited unit's spikes, where the last search ended */
} Neighbour;

/* Looking through all spikes near each of a unit's takes less time than comparing it with each
 * neighbour, given a quick way to tell whose a spike is. */
typedef struct {
  const RvSpikes *spikes;
  const RvUnit *unit;
  GArray *neighbours; /* the edited ones first */
  guint edited;
  int *by_template; /* the neighbour that is that template, from 1; or 0 */
  guint32 done, synchronous[3];
} Vicinity;

static Vicinity open_vicinity(const RvSpikes *spikes, const RvUnit *unit, const GPtrArray *near) {
  Vicinity vicinity = {spikes, unit, g_array_new(FALSE, FALSE, sizeof(Neighbour)), 0,
                       g_new0(int, spikes->template_count + 1)};
  for (guint i = 0; i < near->len; i++) {
    const Neighbour neighbour = {near->pdata[i], 0, -1, -1};
    g_array_insert_val(vicinity.neighbours,
                       rv_unit_is_template(neighbour.unit, spikes) ? i : vicinity.edited++,
                       neighbour);
  }
  for (guint i = vicinity.edited; i < near->len; i++)
    vicinity.by_template[g_array_index(vicinity.neighbours, Neighbour, i).unit->id] = (int)i + 1;
  return vicinity;
}

static gboolean has_spike(Neighbour *neighbour, guint32 spike) {
  const RvUnit *unit = neighbour->unit;
  while (neighbour->place + 1 < unit->count && unit->spikes[neighbour->place] < spike)
    neighbour->place++;
  while (neighbour->place > 0 && unit->spikes[neighbour->place - 1] >= spike)
    neighbour->place--;
  return unit->spikes[neighbour->place] == spike;
}

static Neighbour *find_owner(const Vicinity *vicinity, guint32 spike) {
  Neighbour *neighbours = (Neighbour *)vicinity->neighbours->data;
  int index = vicinity->by_template[vicinity->spikes->templates[spike]];
  if (index)
    return &neighbours[index - 1];
  for (guint i = 0; i < vicinity->edited; i++)
    if (has_spike(&neighbours[i], spike))
      return &neighbours[i];
  return NULL;
}

/* Gives how many spikes lie on the same sample, itself included. */
static int pair_spike(const Vicinity *vicinity, gint64 spike, gint64 reach) {
  const gint64 *times = vicinity->spikes->times, time = times[spike];
  gint64 other = spike;
  int together = 0;
  while (other > 0 && times[other - 1] >= time - reach)
    other--;
  for (; other < vicinity->spikes->count && times[other] <= time + reach; other++) {
    Neighbour *owner = other == spike ? NULL : find_owner(vicinity, (guint32)other);
    together += times[other] == time;
    if (owner && owner->own < spike && owner->other < other)
      *owner = (Neighbour){owner->unit, owner->shared + 1, spike, other, owner->place};
  }
  return together;
}

static void prefetch(const RvSpikes *spikes, gint64 spike) {
  __builtin_prefetch(spikes->times + spike);
  __builtin_prefetch(spikes->templates + spike);
}

static void pair_spikes_before(Vicinity *vicinity, gint64 end) {
  const RvSpikes *spikes = vicinity->spikes;
  const RvUnit *unit = vicinity->unit;
  const gint64 reach = (gint64)(RV_SAME_SPIKE_SECONDS * spikes->rate);
  guint32 n = vicinity->done;
  for (; n < unit->count && unit->spikes[n] < end; n++) {
    const guint32 coming = unit->spikes[MIN(n + AHEAD, unit->count - 1)];
    prefetch(spikes, MAX(coming, AROUND) - AROUND);
    prefetch(spikes, MIN(coming + AROUND, spikes->count - 1));
    int together = pair_spike(vicinity, unit->spikes[n], reach);
    if (n == 0 || spikes->times[unit->spikes[n]] != spikes->times[unit->spikes[n - 1]])
      for (int k = 0; k < 3; k++)
        vicinity->synchronous[k] += together >= 2 << k;
  }
  vicinity->done = n;
}

static void close_vicinity(const Vicinity *vicinity, double *values) {
  const RvUnit *unit = vicinity->unit;
  guint32 most = 0;
  for (guint i = 0; i < vicinity->neighbours->len; i++) {
    const Neighbour *other = &g_array_index(vicinity->neighbours, Neighbour, i);
    if ((other->shared > most || (other->shared == most && other->unit->id < values[PARTNER])) &&
        !rv_unit_get_tag(other->unit, RV_DUPLICATES_OF)) {
      most = other->shared;
      values[PARTNER] = other->unit->id;
    }
  }
  if (unit->waveform.channel_count)
    values[SHARE] = (double)most / unit->count;
  for (int k = 0; k < 3; k++)
    values[SYNC_2 + k] = (double)vicinity->synchronous[k] / unit->count;
  g_array_unref(vicinity->neighbours);
  g_free(vicinity->by_template);
}

typedef struct {
  const RvSpikes *spikes;
  const RvUnit *const *units;
  const GPtrArray *near; /* [unit] */
  int groups;
  double *values;
} Batch;

/* Its units are `group`, and every so many after that. */
static void measure_group(gpointer data, int group, int thread) {
  const Batch *batch = data;
  Vicinity vicinities[GROUP_UNITS];
  int count = 0;
  for (guint i = group; i < batch->near->len; i += batch->groups)
    vicinities[count++] = open_vicinity(batch->spikes, batch->units[i], batch->near->pdata[i]);
  for (gint64 start = 0; start < batch->spikes->count; start += STRETCH_SPIKES)
    for (int i = 0; i < count; i++)
      pair_spikes_before(&vicinities[i], start + STRETCH_SPIKES);
  for (gsize i = 0; i < (gsize)count; i++)
    close_vicinity(&vicinities[i], batch->values + (group + i * batch->groups) * COLUMN_COUNT);
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  g_autoptr(GPtrArray) near = rv_sorting_list_all_near(sorting, units, count);
  const int threads = rv_device_get_threads(job->device);
  Batch batch = {sorting->spikes, units, near, threads * RV_GROUPS(count, threads * GROUP_UNITS)};
  batch.values = values;
  rv_parallel_for(job->device, batch.groups, measure_group, &batch);
  return TRUE;
}

const RvMetric shared_metric = {.columns = columns, .measure = measure, .uses_neighbours = TRUE};
