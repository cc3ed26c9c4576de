/* Spikes that a sorter has counted twice, once in each of two units. */
#include "api/metric.h"

#include "lib/ephys/sorting/unit-private.h"

/* Chance is judged this far to either side, which is near enough to follow changes of rate. */
#define FLANK_SECONDS 0.005
#define FEWEST_DUPLICATES 10
#define OVER_CHANCE 4
#define LEAST_SHARE 0.05 /* of the smaller unit */

typedef struct {
  const gint64 *times;
  guint32 count;
} Train;

/* Counts the spikes of `other` that lie near one of `own` once that is moved by `shift`, one for
 * each. `matches`, if given, gets their places in `other`. */
static guint32 match(Train own, Train other, gint64 reach, gint64 shift, guint32 *matches) {
  guint32 count = 0;
  for (guint32 n = 0, m = 0; n < own.count && m < other.count;) {
    const gint64 lag = other.times[m] - own.times[n] - shift;
    if (matches)
      matches[count] = m;
    count += ABS(lag) <= reach;
    n += lag >= -reach;
    m += lag <= reach;
  }
  return count;
}

/* The spikes of `other` that `unit` has too, as guint32; none unless they are far over chance. */
static GArray *find_duplicates(const RvUnit *unit, const RvUnit *other, const RvSpikes *spikes) {
  const gint64 reach = (gint64)(RV_SAME_SPIKE_SECONDS * spikes->rate),
               flank = (gint64)(FLANK_SECONDS * spikes->rate);
  g_autofree gint64 *times = rv_unit_get_times(unit, spikes),
                    *other_times = rv_unit_get_times(other, spikes);
  const Train a = {times, unit->count}, b = {other_times, other->count};
  GArray *duplicates = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint32)), b.count);
  guint32 *matches = (guint32 *)duplicates->data;
  const guint32 count = match(a, b, reach, 0, matches);
  gboolean doubled =
      count >= FEWEST_DUPLICATES && count >= LEAST_SHARE * MIN(a.count, b.count) &&
      count >=
          OVER_CHANCE * (match(a, b, reach, -flank, NULL) + match(a, b, reach, flank, NULL)) / 2.0;
  for (guint32 i = 0; i < count; i++)
    matches[i] = other->spikes[matches[i]];
  return g_array_set_size(duplicates, doubled ? count : 0);
}

/* Whether its columns say that `other` has more of its spikes than steady firing would give it. */
static gboolean suspects(const RvUnit *unit, const RvUnit *other, const RvSpikes *spikes) {
  const double chance =
      2 * RV_SAME_SPIKE_SECONDS * other->count * spikes->rate / (double)spikes->samples;
  return rv_unit_get_metric(unit, RV_SHARED_WITH) == other->id &&
         rv_unit_get_metric(unit, RV_SHARED_SPIKES) >= MAX(LEAST_SHARE, OVER_CHANCE * chance / 2);
}

float rv_units_measure_doubling(const RvUnit *a, const RvUnit *b, const RvSpikes *spikes) {
  if (a->label == RV_LABEL_NOISE || b->label == RV_LABEL_NOISE ||
      !(suspects(a, b, spikes) || suspects(b, a, spikes)))
    return 0;
  g_autoptr(GArray) duplicates = find_duplicates(a, b, spikes);
  return (float)duplicates->len / (float)MIN(a->count, b->count);
}

static int most_shared_first(gconstpointer a, gconstpointer b) {
  return RV_COMPARE(((const RvUnitPair *)b)->score, ((const RvUnitPair *)a)->score);
}

GArray *rv_sorting_list_double_counted(const RvSorting *sorting) {
  GArray *pairs = g_array_new(FALSE, FALSE, sizeof(RvUnitPair));
  for (guint i = 0; i < sorting->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(sorting, i);
    const double id = rv_unit_get_metric(unit, RV_SHARED_WITH);
    const RvUnit *other =
        id >= 0 && id < RV_MAX_UNIT_ID ? rv_sorting_find_unit(sorting, (int)id) : NULL;
    if (!other || (other->id < unit->id && rv_unit_get_metric(other, RV_SHARED_WITH) == unit->id))
      continue;
    RvUnitPair pair = {MIN(unit->id, other->id), MAX(unit->id, other->id),
                       rv_units_measure_doubling(unit, other, sorting->spikes)};
    if (pair.score > 0)
      g_array_append_val(pairs, pair);
  }
  g_array_sort(pairs, most_shared_first);
  return pairs;
}

static int largest_first(gconstpointer a, gconstpointer b) {
  return RV_COMPARE((*(const RvUnit *const *)b)->count, (*(const RvUnit *const *)a)->count);
}

GArray *rv_units_unite(const GPtrArray *units, const RvSpikes *spikes, GArray *duplicates) {
  g_autoptr(GPtrArray) order = g_ptr_array_new();
  g_ptr_array_extend(order, (GPtrArray *)units, NULL, NULL);
  g_ptr_array_sort(order, largest_first);
  GArray *united = g_array_new(FALSE, FALSE, sizeof(guint32));
  for (guint i = 0; i < order->len; i++) {
    const RvUnit so_far = {.count = united->len, .spikes = (guint32 *)united->data};
    g_autoptr(GArray) again = find_duplicates(&so_far, order->pdata[i], spikes);
    g_autoptr(GArray) rest = rv_unit_filter_spikes(order->pdata[i], again, FALSE);
    rv_indices_add(united, (guint32 *)rest->data, rest->len);
    rv_indices_add(duplicates, (guint32 *)again->data, again->len);
  }
  return united;
}
