/* The cloud that a unit's own features form: how far it is from the noise, and whether it is two.
 */
#include "api/metric.h"
#include "metrics.h"

#define SAMPLED_SPIKES 250U
/* A spike soon after another is smaller, and bursts would make a second cloud. Some cells need the
 * longer pause to recover, which is asked for if it leaves enough spikes. */
#define LONGEST_PAUSE_MS 100
#define SHORTEST_PAUSE_MS 25
#define ENOUGH_SPIKES 80
#define AXES 3
/* A second neuron with less of the unit than this leaves it accurate. */
#define SMALLEST_SHARE 0.15

enum { PROMINENCE, SEPARATION, COLUMN_COUNT };

static const RvMetricColumn columns[] = {
    [PROMINENCE] = {"prominence", "Prominence",
                    "How far its median spike stands out of the noise, over all its channels",
                    .decimals = 1},
    [SEPARATION] = {"bimodality", "Bimodality",
                    "The standard deviations between the two clouds that its spikes best divide "
                    "into: about 3 for one neuron",
                    .decimals = 1},
    {0},
};

/* From each of some even stretches of the unit, the first spike that follows a pause. */
static guint choose_spikes(const RvUnit *unit, const RvSpikes *spikes, int pause_ms,
                           guint32 *indices) {
  guint wanted = MIN(unit->count, SAMPLED_SPIKES), count = 0;
  gint64 pause = (gint64)(pause_ms * spikes->rate / 1000);
  for (guint64 stretch = 0; stretch < wanted; stretch++) {
    guint64 n = stretch * unit->count / wanted, end = (stretch + 1) * unit->count / wanted;
    while (n > 0 && n < end &&
           spikes->times[unit->spikes[n]] - spikes->times[unit->spikes[n - 1]] < pause)
      n++;
    if (n < end)
      indices[count++] = unit->spikes[n];
  }
  return count < ENOUGH_SPIKES && pause_ms > SHORTEST_PAUSE_MS
             ? choose_spikes(unit, spikes, pause_ms / 2, indices)
             : count;
}

/* Where one template has features and another has none, their spikes would differ for no reason. */
static RvFeatureChannels choose_channels(const RvUnit *unit, const RvSpikes *spikes,
                                         const guint32 *indices, guint count) {
  RvFeatureChannels all = rv_unit_get_feature_channels(unit, spikes), shared = {0};
  for (int c = 0; c < all.count && !rv_unit_is_template(unit, spikes); c++) {
    guint lacking = 0;
    for (guint n = 0; n < count; n++)
      lacking +=
          rv_spikes_find_feature_slot(spikes, spikes->templates[indices[n]], all.channels[c]) < 0;
    if (lacking < SMALLEST_SHARE / 2 * count)
      shared.channels[shared.count++] = all.channels[c];
  }
  return shared.count ? shared : all;
}

/* Most features hold little but noise, so their median scatter is that of the noise. */
static double measure_prominence(const float *rows, int size, guint count) {
  double means[RV_MAX_UNIT_FEATURES], energy = 0;
  float variances[RV_MAX_UNIT_FEATURES], sizes[SAMPLED_SPIKES];
  for (int d = 0; d < size; d++) {
    double sum = 0, squares = 0;
    for (const float *value = rows + d * count; value < rows + (d + 1) * count; value++) {
      sum += *value;
      squares += (double)*value * *value;
    }
    means[d] = sum / count;
    variances[d] = (float)((squares - sum * means[d]) / (count - 1));
    energy += means[d] * means[d];
  }
  rv_project_points(rows, size, count, means, sizes);
  double prominence = rv_median(sizes, count) / sqrt(energy * rv_median(variances, size));
  return isfinite(prominence) ? prominence : NAN;
}

static void measure_unit(const RvSpikes *spikes, const RvUnit *unit, double *values) {
  guint32 indices[SAMPLED_SPIKES];
  guint count = spikes->features ? choose_spikes(unit, spikes, LONGEST_PAUSE_MS, indices) : 0;
  RvFeatureChannels channels = choose_channels(unit, spikes, indices, count);
  int size = channels.count * spikes->feature_components;
  if (count < FEWEST_SPIKES || size == 0)
    return;
  g_autofree float *rows = g_new(float, (gsize)size *count);
  rv_spikes_gather_features(spikes, indices, count, &channels, rows, count);
  values[PROMINENCE] = measure_prominence(rows, size, count);

  double weights[RV_MAX_UNIT_FEATURES];
  RvCutRules rules = {AXES, MAX((guint)(SMALLEST_SHARE * count), FEWEST_SPIKES / 2), TRUE};
  values[SEPARATION] = rv_find_cut(rows, size, count, rules, weights).separation;
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  measure_each(job, sorting->spikes, units, count, measure_unit, COLUMN_COUNT, values);
  return TRUE;
}

const RvMetric cloud_metric = {.columns = columns, .measure = measure};
