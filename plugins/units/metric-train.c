/* What a unit's spike times, amplitudes and depths say about it. */
#include "compute/order.h"
#include "metrics.h"

#define BIN_SECONDS 60
#define REFRACTORY_PERIOD 0.001 /* s */
#define MAINS_JITTER 0.00025    /* s */
#define FASTEST_LICK 0.08       /* s; rats and mice lick at 5 to 10 Hz */
#define SLOWEST_LICK 0.2        /* s */
#define FEWEST_LICKS 15
#define AMPLITUDE_BINS 100
#define SMOOTHING_SIGMA 3
#define SMOOTHING_REACH (4 * SMOOTHING_SIGMA)
#define DRIFT_BIN_SPIKES 100

enum {
  COUNT,
  RATE,
  PRESENCE,
  ISI_RATIO,
  ISI_COUNT,
  CONTAMINATION,
  MAINS,
  CLOCKED,
  LICKS,
  CUTOFF,
  DRIFT_RANGE,
  DRIFT_STD,
  DRIFT_MAD,
  COLUMN_COUNT
};

static const RvMetricColumn columns[] = {
    [COUNT] = {"num_spikes", "Spikes", "How many it has", .primary = TRUE, .leads = TRUE},
    [RATE] = {"firing_rate", "Rate", "Over the time that was sorted", "Hz", 2, TRUE, TRUE},
    [PRESENCE] = {"presence_ratio", "Presence", "The share of whole minutes in which it fires",
                  .decimals = 2},
    [ISI_RATIO] =
        {"isi_violations_ratio", "ISI ratio",
         "The rate of false spikes, relative to its own, that intervals under 1.5 ms imply",
         .decimals = 3},
    [ISI_COUNT] = {"isi_violations_count", "Short intervals",
                   "How many intervals are under 1.5 ms"},
    [CONTAMINATION] = {"rp_contamination", "Contamination",
                       "The share of false spikes that pairs within 1 ms imply", .decimals = 3,
                       .primary = TRUE, .leads = TRUE},
    [MAINS] = {"mains_share", "Mains",
               "The share of its intervals that are one cycle of 50 or 60 Hz", .decimals = 2},
    [CLOCKED] = {"clocked_share", "Clocked",
                 "The share of its intervals that repeat the last, or the one before, to a sample",
                 .decimals = 2},
    [LICKS] = {"lick_share", "Licks",
               "Of its intervals under 0.2 s, the share that are over 0.08 s", .decimals = 2},
    [CUTOFF] = {"amplitude_cutoff", "Cutoff",
                "The share of spikes that seem to be missed for being too small", .decimals = 3},
    [DRIFT_RANGE] = {"drift_ptp", "Drift range", "The range of its median depth, minute by minute",
                     "µm", 1},
    [DRIFT_STD] = {"drift_std", "Drift SD", "The standard deviation of those depths", "µm", 1},
    [DRIFT_MAD] = {"drift_mad", "Drift MAD", "Their median absolute deviation", "µm", 1},
    {0},
};

typedef struct {
  const gint64 *times;
  guint32 count;
  gint64 bin_samples, bins; /* whole ones */
  const RvSpikes *spikes;
  int shank;
  double samples; /* these two leave out what was blanked */
  gint64 observed_bins;
} Train;

static gboolean is_observed(const Train *train, gint64 bin) {
  return 2 * rv_spikes_count_observed(train->spikes, train->shank, bin * train->bin_samples,
                                      (bin + 1) * train->bin_samples) >=
         train->bin_samples;
}

static double measure_presence(const Train *train) {
  gint64 occupied = 0, next = 0, end = train->bins * train->bin_samples;
  for (guint32 n = 0; n < train->count && next < end; n++)
    if (train->times[n] >= next && train->times[n] <= end) {
      occupied += is_observed(train, MIN(train->times[n] / train->bin_samples, train->bins - 1));
      next = (train->times[n] / train->bin_samples + 1) * train->bin_samples;
    }
  return train->observed_bins ? (double)occupied / (double)train->observed_bins : NAN;
}

static void measure_violations(const Train *train, const RvSpikes *spikes, double *values) {
  const gint64 *times = train->times;
  double period = nearbyint(REFRACTORY_PERIOD * spikes->rate),
         longest = ISI_THRESHOLD * spikes->rate + 1;
  double intervals = 0, pairs = 0, squared = (double)train->count * train->count;
  for (guint32 n = 1, first = 0; n < train->count; n++) {
    /* Seconds, as SpikeInterface subtracts them, decide an interval of exactly the threshold. */
    if ((double)(times[n] - times[n - 1]) < longest)
      intervals +=
          (double)times[n] / spikes->rate - (double)times[n - 1] / spikes->rate < ISI_THRESHOLD;
    while ((double)(times[n] - times[first]) > period)
      first++;
    pairs += n - first;
  }
  values[ISI_COUNT] = intervals;
  values[ISI_RATIO] = intervals * train->samples / spikes->rate / (2 * squared * ISI_THRESHOLD);
  double clean = 1 - pairs * train->samples / (squared * period);
  if (train->count > 1)
    values[CONTAMINATION] = clean < 0 ? 1 : 1 - sqrt(clean);
}

static double measure_mains(const Train *train, double rate) {
  double cycles[] = {rate / 50, rate / 60}, jitter = MAINS_JITTER * rate;
  guint32 counts[2] = {0};
  for (guint32 n = 1; n < train->count; n++)
    for (int k = 0; k < 2; k++)
      counts[k] += fabs((double)(train->times[n] - train->times[n - 1]) - cycles[k]) < jitter;
  return train->count < FEWEST_SPIKES ? NAN : MAX(counts[0], counts[1]) / (train->count - 1.0);
}

/* No neuron keeps time so well, not even one that light drives. A stimulator does. */
static double measure_clocked(const Train *train) {
  const gint64 *times = train->times;
  guint32 count = 0;
  for (guint32 n = 3; n < train->count; n++) {
    gint64 interval = times[n] - times[n - 1];
    count += ABS(interval - (times[n - 1] - times[n - 2])) <= 1 ||
             ABS(interval - (times[n - 2] - times[n - 3])) <= 1;
  }
  return train->count < FEWEST_SPIKES ? NAN : count / (train->count - 3.0);
}

/* Longer intervals are left out, since they lie between bouts or span a lick that was missed. */
static double measure_licks(const Train *train, double rate) {
  guint32 brief = 0, licks = 0;
  for (guint32 n = 1; n < train->count; n++) {
    double seconds = (double)(train->times[n] - train->times[n - 1]) / rate;
    brief += seconds < SLOWEST_LICK;
    licks += seconds < SLOWEST_LICK && seconds > FASTEST_LICK;
  }
  return brief < FEWEST_LICKS ? NAN : (double)licks / brief;
}

/* With NumPy's single-precision edges, so that a value on one falls on the same side. */
static gboolean count_amplitudes(const float *amplitudes, guint32 count, double *histogram) {
  float low = amplitudes[0], high = amplitudes[0], total = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : total)
  for (guint32 n = 0; n < count; n++) {
    low = MIN(low, amplitudes[n]);
    high = MAX(high, amplitudes[n]);
    total += amplitudes[n];
  }
  float step = (high - low) / AMPLITUDE_BINS;
  if (isnan(total) || !isnormal(step))
    return FALSE;
  for (guint32 n = 0; n < count; n++) {
    int bin = MIN((int)((amplitudes[n] - low) / step), AMPLITUDE_BINS - 1);
    bin -= bin > 0 && amplitudes[n] < (float)bin * step + low;
    bin += bin < AMPLITUDE_BINS - 1 && amplitudes[n] >= (float)(bin + 1) * step + low;
    histogram[bin]++;
  }
  return TRUE;
}

/* SpikeInterface smooths an array of integers, which rounds each result down. */
static void smooth(const double *histogram, double *smoothed) {
  double weights[SMOOTHING_REACH + 1], total = -1;
  for (int k = 0; k <= SMOOTHING_REACH; k++)
    total += 2 * (weights[k] = exp(-0.5 * k * k / (SMOOTHING_SIGMA * SMOOTHING_SIGMA)));
  for (int bin = 0; bin < AMPLITUDE_BINS; bin++) {
    double sum = histogram[bin];
    for (int k = 1; k <= SMOOTHING_REACH; k++)
      sum +=
          weights[k] * (histogram[MAX(bin - k, 0)] + histogram[MIN(bin + k, AMPLITUDE_BINS - 1)]);
    smoothed[bin] = floor(sum / total);
  }
}

static float *gather(const RvUnit *unit, const float *values, gsize stride) {
  float *own = g_new0(float, unit->count);
  for (guint32 n = 0; n < unit->count; n++)
    own[n] = values[unit->spikes[n] * stride];
  return own;
}

static double measure_cutoff(const RvUnit *unit, const RvSpikes *spikes) {
  if (!spikes->amplitudes || unit->count < 5 * AMPLITUDE_BINS)
    return NAN;
  g_autofree float *amplitudes = gather(unit, spikes->amplitudes, 1);
  double histogram[AMPLITUDE_BINS] = {0}, smoothed[AMPLITUDE_BINS], missed = 0;
  if (!count_amplitudes(amplitudes, unit->count, histogram))
    return NAN;
  smooth(histogram, smoothed);
  for (int bin = AMPLITUDE_BINS - 1; bin > 0 && smoothed[bin] < smoothed[0]; bin--)
    missed += smoothed[bin];
  return MIN(missed / (unit->count + missed), 0.5);
}

static void describe_spread(float *depths, guint32 count, double *values) {
  double low = depths[0], high = depths[0], mean = 0, variance = 0,
         median = rv_median(depths, count);
  for (guint32 i = 0; i < count; i++) {
    low = MIN(low, depths[i]);
    high = MAX(high, depths[i]);
    mean += depths[i] / (double)count;
  }
  for (guint32 i = 0; i < count; i++) {
    variance += (depths[i] - mean) * (depths[i] - mean) / count;
    depths[i] = (float)fabs(depths[i] - median);
  }
  values[DRIFT_RANGE] = high - low;
  values[DRIFT_STD] = sqrt(variance);
  values[DRIFT_MAD] = rv_median(depths, count);
}

static void measure_drift(const Train *train, const RvUnit *unit, const RvSpikes *spikes,
                          double *values) {
  if (!spikes->positions || train->observed_bins < 2)
    return;
  g_autofree float *depths = gather(unit, spikes->positions + 1, 2);
  g_autofree float *medians = g_new0(float, train->count / DRIFT_BIN_SPIKES + 1);
  guint32 found = 0;
  for (guint32 first = rv_unit_count_before(unit, spikes, 0), end = first; first < train->count;
       first = end) {
    gint64 bin = train->times[first] / train->bin_samples;
    while (end < train->count && train->times[end] < (bin + 1) * train->bin_samples)
      end++;
    if (bin < train->bins && end - first >= DRIFT_BIN_SPIKES)
      medians[found++] = (float)rv_median(depths + first, end - first);
  }
  if (found > 0 && 2L * found >= train->observed_bins)
    describe_spread(medians, found, values);
}

static void measure_unit(const RvSpikes *spikes, const RvUnit *unit, double *values) {
  g_autofree gint64 *times = rv_unit_get_times(unit, spikes);
  gint64 bin_samples = MAX((gint64)(BIN_SECONDS * spikes->rate), 1);
  Train train = {times,       unit->count,
                 bin_samples, spikes->samples / bin_samples,
                 spikes,      rv_unit_get_shank(unit, spikes)};
  train.samples = (double)rv_spikes_count_observed(spikes, train.shank, 0, spikes->samples);
  for (gint64 bin = 0; bin < train.bins; bin++)
    train.observed_bins += is_observed(&train, bin);
  values[COUNT] = unit->count;
  values[RATE] = unit->count * spikes->rate / train.samples;
  values[PRESENCE] = measure_presence(&train);
  values[MAINS] = measure_mains(&train, spikes->rate);
  values[CLOCKED] = measure_clocked(&train);
  values[LICKS] = measure_licks(&train, spikes->rate);
  values[CUTOFF] = measure_cutoff(unit, spikes);
  measure_violations(&train, spikes, values);
  measure_drift(&train, unit, spikes, values);
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  measure_each(job, sorting->spikes, units, count, measure_unit, COLUMN_COUNT, values);
  return TRUE;
}

const RvMetric train_metric = {.columns = columns, .measure = measure};
