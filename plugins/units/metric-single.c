/* The chance that a unit is one whole neuron, from its other columns and its look-alikes. */
#include "compute/lockstep.h"
#include "metrics.h"

#define RIVALS 3
/* Likeness is the similarity of shape, less this much for each factor of e between the peaks. */
#define PEAK_PENALTY 0.15
#define UNLIKE 0.75
#define EVEN_ODDS 0.97
#define ODDS_PER_LIKENESS 30
/* Trains that alternate less than this take turns, as the parts of a drifting neuron do. */
#define USUAL_TURNS 0.5
#define ODDS_PER_LOG_TURNS 5
/* Added to the coincidences expected, so that one stray spike does not condemn a slow unit. */
#define DOUBT 4

enum { WHOLENESS, INTRUSION, CHANCE, COLUMN_COUNT };

static const RvMetricColumn columns[] = {
    [WHOLENESS] = {"wholeness", "Wholeness",
                   "Its share of the look-alike units that fire as one neuron with it",
                   .decimals = 2},
    [INTRUSION] = {"intrusion", "Intrusion",
                   "The share of other cells' spikes that pairs within 2 ms imply, at its own rate "
                   "over 10 to 50 ms",
                   .decimals = 3},
    [CHANCE] = {"single_chance", "Single",
                "The chance that it is one neuron, with an accuracy of 0.8 or more", .decimals = 2,
                .primary = TRUE},
    {0},
};

static double to_chance(double log_odds) { return 1 / (1 + exp(-log_odds)); }

static double get_peak(const RvSorting *sorting, const RvUnit *unit) {
  return rv_waveform_get_peak(&unit->waveform, sorting->spikes->waveform_samples);
}

/* Likeness alone is never enough: slow neighbours can look the same. */
static double measure_wholeness(const GArray *similar, const RvSorting *sorting, const RvUnit *unit,
                                const gint64 *times) {
  double total = unit->count;
  for (guint i = 0, tried = 0; i < similar->len && tried < RIVALS; i++) {
    RvUnitPair pair = g_array_index(similar, RvUnitPair, i);
    const RvUnit *other = rv_sorting_find_unit(sorting, pair.other);
    double likeness =
        pair.score - PEAK_PENALTY * fabs(log(get_peak(sorting, unit) / get_peak(sorting, other)));
    if (!(likeness >= UNLIKE) ||
        !rv_unit_is_near(unit, sorting->spikes, other->waveform.channels[0]))
      continue;
    tried++;
    g_autofree gint64 *others = rv_unit_get_times(other, sorting->spikes);
    RvCoincidences pairs =
        rv_count_coincidences(times, unit->count, others, other->count, sorting->spikes->rate);
    total += other->count * to_chance(MIN(ODDS_PER_LIKENESS * (likeness - EVEN_ODDS), -1) +
                                      ODDS_PER_LOG_TURNS * MAX(log(USUAL_TURNS / pairs.turns), 0) +
                                      rv_coincidences_favour_one(&pairs));
  }
  return unit->count / total;
}

/* Llobet et al. (2022), but against the unit's own rate at longer lags, which allows for slow
 * changes in it. Each pair is observed twice, and the first counts half. Past nine tenths of
 * chance, the formula says nothing more. */
static double measure_intrusion(const RvSpikes *spikes, const RvUnit *unit, const gint64 *times) {
  RvCoincidences pairs =
      rv_count_coincidences(times, unit->count, times, unit->count, spikes->rate);
  return 1 - sqrt(1 - CLAMP((pairs.observed - 1) / (pairs.expected + DOUBT), 0, 0.9));
}

/* How far a value lies above a limit; 0 if it is unknown. */
static double excess(double value, double limit) { return value > limit ? value - limit : 0; }

/* A logistic regression, fitted to sortings of recordings whose spikes are known. docs/units.md
 * says on which, and how well it holds on others. */
static double estimate_chance(const RvUnit *unit, const double *values) {
  if (is_artefact(unit))
    return 0;
  double prominence = rv_unit_get_metric(unit, "prominence");
  double faintness = isnan(prominence) ? 17 * excess(1 / rv_unit_get_metric(unit, "snr"), 1 / 12.0)
                                       : 40 * excess(1 / MAX(prominence, 4), 1 / 14.0) +
                                             1.75 * excess(6.5, prominence);
  return to_chance(4.75 - faintness - 2.2 * excess(log(300.0 / unit->count), 0) +
                   7.2 * log(values[WHOLENESS]) - 2.5 * sqrt(values[INTRUSION]) -
                   10 * excess(values[INTRUSION], 0.1) -
                   1.9 * MIN(excess(rv_unit_get_metric(unit, "bimodality"), 3.6), 3));
}

typedef struct {
  const GPtrArray *similar;
  const RvSorting *sorting;
  const RvUnit *const *units;
  double *values;
} Measuring;

static void measure_unit(gpointer data, int index, int thread) {
  const Measuring *work = data;
  const RvUnit *unit = work->units[index];
  double *values = work->values + (gsize)index * COLUMN_COUNT;
  g_autofree gint64 *times = rv_unit_get_times(unit, work->sorting->spikes);
  values[WHOLENESS] = measure_wholeness(work->similar->pdata[index], work->sorting, unit, times);
  values[INTRUSION] = measure_intrusion(work->sorting->spikes, unit, times);
  values[CHANCE] = estimate_chance(unit, values);
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  g_autofree int *ids = g_new(int, count + 1);
  for (int i = 0; i < count; i++)
    ids[i] = units[i]->id;
  g_autoptr(GPtrArray) similar =
      rv_sorting_find_all_similar(rv_device_get_cpu(job->device), sorting, ids, count);
  Measuring work = {similar, sorting, units};
  work.values = values;
  rv_parallel_for(job->device, count, measure_unit, &work);
  return TRUE;
}

const RvMetric single_metric = {
    .columns = columns, .measure = measure, .label = label_unit, .uses_neighbours = TRUE};
