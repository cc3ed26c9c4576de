/* Finds the plane that best divides a unit in two. It starts from each leading principal component,
 * and alternates between the best cut along a direction and Fisher's direction for that cut. */
#include "api/order.h"
#include "api/spike-data.h"
#include "compute/linalg.h"

#define FITTED_SPIKES 2000U
#define BATCH 1000U /* not a power of two, whose rows would share cache sets */
#define AXES 6
#define ROUNDS 6
#define SMALLEST_PART 10
/* In nats per spike. Cutting a single Gaussian anywhere gains less than nothing. */
#define LEAST_GAIN 0.02

typedef struct {
  const RvSpikes *spikes;
  RvFeatureChannels channels;
  int size;
} Space;

static float *gather(const Space *space, const guint32 *indices, guint count) {
  float *rows = g_new0(float, (gsize)space->size *count);
  rv_spikes_gather_features(space->spikes, indices, count, &space->channels, rows, count);
  for (guint n = 0; space->channels.count == 0 && n < count; n++)
    rows[n] = space->spikes->amplitudes[indices[n]];
  for (gsize i = 0; i < (gsize)space->size * count; i++)
    rows[i] = isfinite(rows[i]) ? rows[i] : 0;
  return rows;
}

static void project(const float *rows, int size, guint count, const double *weights,
                    float *values) {
  for (guint n = 0; n < count; n++)
    values[n] = 0;
  for (int d = 0; d < size; d++)
    for (guint n = 0; n < count; n++)
      values[n] += (float)weights[d] * rows[(gsize)d * count + n];
}

/* [axis][feature], to g_free(), each scaled to give variance 1. Lowers `axes` to those with any. */
static double *find_axes(const float *rows, int size, guint count, int *axes) {
  g_autofree double *means = g_new0(double, size), *variances = g_new0(double, size);
  double *matrix = g_new0(double, (gsize)size *size);
  for (gsize i = 0; i < (gsize)size * count; i++)
    means[i / count] += rows[i] / (double)count;
  for (gsize i = 0; i < (gsize)size; i++)
    for (gsize j = 0; j <= i; j++) {
      double sum = 0;
      for (guint n = 0; n < count; n++)
        sum += (rows[i * count + n] - means[i]) * (rows[j * count + n] - means[j]);
      matrix[i * size + j] = matrix[j * size + i] = sum / count;
    }
  int found = 0, limit = rv_symmetric_eigen(size, matrix, variances) ? MIN(*axes, size) : 0;
  for (; found < limit && variances[found] > 1e-9 * variances[0]; found++)
    for (int d = 0; d < size; d++)
      matrix[found * size + d] /= sqrt(variances[found]);
  *axes = found;
  return matrix;
}

typedef struct {
  double direction[AXES];
  float threshold;
  double gain;
} Cut;

/* The gain is the log likelihood of two Gaussians of one width, less that of one Gaussian. The
 * threshold of least spread finds even parts from a poor start; that of most gain, uneven ones. */
static void place_threshold(Cut *cut, const float *values, guint count, gboolean by_gain) {
  g_autofree float *sorted = g_memdup2(values, count * sizeof(float));
  qsort(sorted, count, sizeof(float), rv_order_floats);
  double mean = 0, variance = 0, below = 0, best = -INFINITY;
  for (guint n = 0; n < count; n++)
    mean += sorted[n] / (double)count;
  for (guint n = 0; n < count; n++)
    variance += (sorted[n] - mean) * (sorted[n] - mean) / count;
  cut->gain = -INFINITY;
  for (guint n = 1; n + SMALLEST_PART <= count; n++) {
    below += (sorted[n - 1] - mean) / count;
    double p = (double)n / count,
           between = MIN(below * below / (p * (1 - p) * variance), 1 - 1e-12);
    double gain = -0.5 * log(1 - between) + p * log(p) + (1 - p) * log(1 - p);
    if (n >= SMALLEST_PART && sorted[n] > sorted[n - 1] && (by_gain ? gain : between) > best) {
      best = by_gain ? gain : between;
      cut->gain = gain;
      cut->threshold = (sorted[n - 1] + sorted[n]) / 2;
    }
  }
}

/* The axes are white, so Fisher's direction is just that from one part's mean to the other's. */
static void turn(Cut *cut, const float *scores, int axes, const float *values, guint count) {
  for (gsize axis = 0; axis < (gsize)axes; axis++) {
    double sums[2] = {0}, counts[2] = {0};
    for (guint n = 0; n < count; n++) {
      sums[values[n] > cut->threshold] += scores[axis * count + n];
      counts[values[n] > cut->threshold]++;
    }
    cut->direction[axis] = sums[1] / counts[1] - sums[0] / counts[0];
  }
}

static Cut find_cut(const float *scores, int axes, guint count) {
  g_autofree float *values = g_new(float, count);
  Cut best = {.gain = -INFINITY};
  for (int start = 0; start < 2 * axes; start++) {
    Cut cut = {0};
    cut.direction[start / 2] = 1;
    for (int round = 0; round < ROUNDS && isfinite(cut.gain); round++) {
      if (round > 0)
        turn(&cut, scores, axes, values, count);
      project(scores, axes, count, cut.direction, values);
      place_threshold(&cut, values, count, start % 2);
      best = cut.gain > best.gain ? cut : best;
    }
  }
  return best;
}

typedef struct {
  const Space *space;
  const RvUnit *unit;
  const double *weights;
  float *values; /* [spike of the unit] */
} Projection;

static void project_batch(gpointer data, int batch, int thread) {
  const Projection *all = data;
  guint first = batch * BATCH, count = MIN(BATCH, all->unit->count - first);
  g_autofree float *rows = gather(all->space, all->unit->spikes + first, count);
  project(rows, all->space->size, count, all->weights, all->values + first);
}

static GArray *apply_cut(RvDevice *device, const Space *space, const RvUnit *unit,
                         const double *weights, float threshold) {
  g_autofree float *values = g_new(float, unit->count);
  rv_parallel_for(device, (int)RV_GROUPS(unit->count, BATCH), project_batch,
                  &(Projection){space, unit, weights, values});
  guint above = 0;
  for (guint n = 0; n < unit->count; n++)
    above += values[n] > threshold;
  GArray *part = g_array_new(FALSE, FALSE, sizeof(guint32));
  for (guint n = 0; n < unit->count; n++)
    if ((values[n] > threshold) == (above <= unit->count / 2))
      g_array_append_val(part, unit->spikes[n]);
  return part;
}

GArray *rv_unit_find_split(RvDevice *device, const RvUnit *unit, const RvSpikes *spikes) {
  Space space = {spikes, rv_unit_get_feature_channels(unit, spikes)};
  space.size = space.channels.count ? space.channels.count * spikes->feature_components
                                    : spikes->amplitudes != NULL;
  if (space.size == 0)
    return NULL;
  g_autoptr(GArray) sample = rv_unit_take_sample(unit, FITTED_SPIKES);
  guint count = sample->len;
  g_autofree float *rows = gather(&space, (guint32 *)sample->data, count);
  /* With few spikes for each axis, some direction would divide them by chance. */
  int axes = (int)MIN(AXES, 1 + count / 50);
  g_autofree double *basis = find_axes(rows, space.size, count, &axes);
  g_autofree float *scores = g_new0(float, (gsize)AXES *count);
  for (gsize axis = 0; axis < (gsize)axes; axis++)
    project(rows, space.size, count, basis + axis * space.size, scores + axis * count);

  Cut cut = find_cut(scores, axes, count);
  if (cut.gain < LEAST_GAIN + (double)axes / count)
    return NULL;
  g_autofree double *weights = g_new0(double, space.size);
  for (int i = 0; i < axes * space.size; i++)
    weights[i % space.size] += cut.direction[i / space.size] * basis[i];
  return apply_cut(device, &space, unit, weights, cut.threshold);
}
