/* The spikes that a unit has in common with others. */
#include "metrics.h"

/* Memory is asked early for the spikes around one that is to come. */
#define AHEAD 16
#define LINE_TIMES 8 /* in a line of the cache */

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
} Neighbour;

/* Looking through all spikes near each of a unit's takes less time than comparing it with each
 * neighbour, given a quick way to tell whose a spike is. */
typedef struct {
  const RvSpikes *spikes;
  Neighbour *neighbours;
  int *by_template; /* the neighbour that is that template, from 1; or 0 */
  GArray *edited;   /* int: the other neighbours */
} Vicinity;

static Neighbour *find_owner(const Vicinity *vicinity, guint32 spike) {
  int index = vicinity->by_template[vicinity->spikes->templates[spike]];
  if (index)
    return &vicinity->neighbours[index - 1];
  for (guint i = 0; i < vicinity->edited->len; i++) {
    Neighbour *neighbour = &vicinity->neighbours[g_array_index(vicinity->edited, int, i)];
    if (bsearch(&spike, neighbour->unit->spikes, neighbour->unit->count, sizeof spike,
                rv_order_indices))
      return neighbour;
  }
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
      *owner = (Neighbour){owner->unit, owner->shared + 1, spike, other};
  }
  return together;
}

/* Unless it is inlined, GCC drops the call as having no effect. */
G_ALWAYS_INLINE static inline void prefetch(const RvSpikes *spikes, gint64 middle, gint64 around) {
  const gint64 first = MAX(middle - around, 0), last = MIN(middle + around, spikes->count - 1);
  for (gint64 spike = first; spike < last + LINE_TIMES; spike += LINE_TIMES) {
    __builtin_prefetch(spikes->times + MIN(spike, last));
    __builtin_prefetch(spikes->templates + MIN(spike, last));
  }
}

static void pair_spikes(const Vicinity *vicinity, const RvUnit *unit, double *values) {
  const RvSpikes *spikes = vicinity->spikes;
  const gint64 reach = (gint64)(RV_SAME_SPIKE_SECONDS * spikes->rate);
  const gint64 around = MIN(2 * reach * spikes->count / (spikes->samples + 1) + 4, 64);
  guint32 synchronous[3] = {0};
  for (guint32 n = 0; n < unit->count; n++) {
    prefetch(spikes, unit->spikes[MIN(n + AHEAD, unit->count - 1)], around);
    int together = pair_spike(vicinity, unit->spikes[n], reach);
    if (n == 0 || spikes->times[unit->spikes[n]] != spikes->times[unit->spikes[n - 1]])
      for (int k = 0; k < 3; k++)
        synchronous[k] += together >= 2 << k;
  }
  for (int k = 0; k < 3; k++)
    values[SYNC_2 + k] = (double)synchronous[k] / unit->count;
}

typedef struct {
  const RvSorting *sorting;
  const RvUnit *const *units;
  const GPtrArray *near; /* [unit] */
  double *values;
} Batch;

static void measure_unit(gpointer data, int index, int thread) {
  const Batch *batch = data;
  const RvUnit *unit = batch->units[index];
  const RvSpikes *spikes = batch->sorting->spikes;
  double *values = batch->values + (gsize)index * COLUMN_COUNT;
  const GPtrArray *near = batch->near->pdata[index];
  g_autofree Neighbour *neighbours = g_new(Neighbour, near->len + 1);
  g_autofree int *by_template = g_new0(int, spikes->template_count + 1);
  g_autoptr(GArray) edited = g_array_new(FALSE, FALSE, sizeof(int));
  for (int i = 0; i < (int)near->len; i++) {
    neighbours[i] = (Neighbour){near->pdata[i], 0, -1, -1};
    if (rv_unit_is_template(neighbours[i].unit, spikes))
      by_template[neighbours[i].unit->id] = i + 1;
    else
      g_array_append_val(edited, i);
  }
  pair_spikes(&(Vicinity){spikes, neighbours, by_template, edited}, unit, values);

  guint32 most = 0;
  for (guint i = 0; i < near->len; i++)
    if ((neighbours[i].shared > most ||
         (neighbours[i].shared == most && neighbours[i].unit->id < values[PARTNER])) &&
        !rv_unit_get_tag(neighbours[i].unit, RV_DUPLICATES_OF)) {
      most = neighbours[i].shared;
      values[PARTNER] = neighbours[i].unit->id;
    }
  if (unit->waveform.channel_count)
    values[SHARE] = (double)most / unit->count;
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  g_autoptr(GPtrArray) near = rv_sorting_list_near(sorting, units, count);
  Batch batch = {sorting, units, near};
  batch.values = values;
  rv_parallel_for(job->device, count, measure_unit, &batch);
  return TRUE;
}

const RvMetric shared_metric = {.columns = columns, .measure = measure, .uses_neighbours = TRUE};
