#include "sorter/cluster/kinship.h"

#include "api/metric.h"
#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/motion.h"

/* No one kind of evidence but the refractory period is worth more log odds than this. */
#define MOST_ODDS 7
#define SHIFT_BINS 160
#define COUNTED_SPIKES 1000

static float weigh_energy(float energy) {
  return (float)ODDS_PER_LOG_ENERGY * logf(MIN(energy / USUAL_ENERGY, 5));
}

static double weigh_waveforms(RvResemblance r) {
  return ODDS_PER_LIKENESS * (r.likeness - EVEN_ODDS_LIKENESS) + weigh_energy(r.energies[0]) +
         CLAMP(ODDS_PER_LOG_RARITY * logf(r.rarity / USUAL_RARITY), 0, MOST_ODDS - 1) +
         ODDS_PER_SD_CLOSER * MAX(DISTINCT_SD - 0.2 - r.distance, 0);
}

/* A neuron's spikes are smaller while it has not recovered from the last. So the nearest spike of
 * the larger train mostly lies shortly before one of the smaller, and seldom after it. Another
 * cell's burst falls to one side as a whole, so it counts as one toss of a coin. */
static gboolean make_bursts(const GArray *larger, const GArray *smaller, double rate) {
  const gint64 *times = (const gint64 *)larger->data;
  gint64 reach = (gint64)(RECOVERY_MS * rate / 1000);
  double excess = 0, variance = 0, run = 0;
  for (guint i = 0, next = 0, last_side = 0; i < smaller->len; i++) {
    gint64 time = g_array_index(smaller, gint64, i);
    while (next < larger->len && times[next] < time)
      next++;
    gint64 since = next > 0 ? time - times[next - 1] : G_MAXINT64;
    gint64 until = next < larger->len ? times[next] - time : G_MAXINT64;
    if (MIN(since, until) >= reach)
      continue;
    guint side = 2 * next + (since >= until);
    run = side == last_side ? run + 1 : 1;
    last_side = side;
    excess += since < until ? 1 : -1;
    variance += 2 * run - 1; /* adds up to the square of each run */
  }
  return excess > MAX(3 * sqrt(variance), BURST_SHARE * MIN(larger->len, smaller->len));
}

/* The share of a mean's energy that each of its sites has. */
static void measure_footprint(const RvSiteLayout *layout, const RvMean *mean, float *shares) {
  int sites = layout->sections[mean->section].count;
  for (int c = 0; c < RV_BASIS; c++)
    for (int i = 0; i < sites; i++)
      shares[i] += rv_square(mean->shape.values[c][i]) / mean->energy;
}

static float weigh_footprints(const RvSiteLayout *layout, const RvMean *a, const RvMean *b) {
  float ours[RV_MAX_SPAN] = {0}, theirs[RV_MAX_SPAN] = {0}, mismatch = 1, outskirts = 0;
  measure_footprint(layout, a, ours);
  measure_footprint(layout, b, theirs);
  RvSiteMap map = rv_map_sites(layout, a->section, b->section);
  for (int i = 0; i < map.count; i++)
    mismatch -= map.from[i] < 0 ? 0 : sqrtf(ours[i] * theirs[map.from[i]]);
  if (mismatch > MOST_MISMATCH)
    return -INFINITY;
  g_autofree int *order = rv_argsort(ours, map.count);
  for (int i = 0; i < map.count - FEW_SITES; i++)
    outskirts += ours[order[i]];
  return ODDS_PER_LOG_OUTSKIRTS * logf(MAX(outskirts, LEAST_OUTSKIRTS) / USUAL_OUTSKIRTS) -
         ODDS_PER_LOG_MISMATCH * logf((mismatch + FOOTPRINT_ERROR) / EVEN_ODDS_MISMATCH);
}

float rv_weigh_tiring(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *a,
                      const RvMean *b) {
  if (a->energy < b->energy)
    return rv_weigh_tiring(shifts, layout, b, a);
  if (b->energy < rv_square(LEAST_TIRED_SIZE) * a->energy)
    return 0;
  float odds = expf(weigh_footprints(layout, a, b) + weigh_energy(b->energy));
  return odds > 0 && rv_measure_width(shifts, layout, b) >
                         (1 + VARIED_WIDTH) * rv_measure_width(shifts, layout, a)
             ? odds
             : 0;
}

static void count_by_shift(const RvStream *stream, RvPlace place, const GArray *train, guint stride,
                           double *counts) {
  const RvDrift *drift = stream->drift;
  double samples = (double)stream->chunk_count * RV_CORE * stream->step;
  for (guint i = 0; i < train->len; i += stride) {
    float shift = rv_drift_at(drift, (double)g_array_index(train, gint64, i) / samples, place);
    counts[CLAMP((int)((shift - drift->low) / PARTING_UM), 0, SHIFT_BINS - 1)]++;
  }
}

static double log_beta(double a, double b) {
  int sign;
  return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

/* The log-likelihood of two counts, if the first's share varies about `share` as much as its share
 * of `steadiness` spikes would. */
static double weigh_counts(double first, double second, double share, double steadiness) {
  double a = steadiness * share, b = steadiness - a;
  return log_beta(a + first, b + second) - log_beta(a, b);
}

float rv_weigh_parting(const RvStream *stream, RvPlace place, const GArray *first,
                       const GArray *second) {
  if (!stream->drift || first->len == 0 || second->len == 0)
    return 0;
  double counts[2][SHIFT_BINS] = {0}, odds = 0;
  guint stride = 1 + (first->len + second->len) / COUNTED_SPIKES;
  count_by_shift(stream, place, first, stride, counts[0]);
  count_by_shift(stream, place, second, stride, counts[1]);
  double share = (double)first->len / (first->len + second->len);
  for (int bin = 0; bin < SHIFT_BINS; bin++)
    if (counts[0][bin] + counts[1][bin] > 0)
      odds += weigh_counts(counts[0][bin], counts[1][bin], share, PARTED_STEADINESS) -
              weigh_counts(counts[0][bin], counts[1][bin], share, USUAL_STEADINESS);
  return (float)odds;
}

double rv_judge_kinship(RvResemblance resemblance, const GArray *first, const GArray *second,
                        double rate) {
  RvCoincidences pairs = rv_count_coincidences((const gint64 *)first->data, first->len,
                                               (const gint64 *)second->data, second->len, rate);
  double growth = 0.5 * log((double)resemblance.energies[1] / resemblance.energies[0]);
  /* One stops as the other starts. A neuron that has changed so may have changed more in size. */
  double handover = CLAMP(
      MAX(ODDS_PER_LOG_TURNS * log(USUAL_TURNS / pairs.turns), resemblance.parting), 0, MOST_ODDS);
  double resized = pow(growth / (SIZE_CHANGE * (1 + handover / 3)), 2) / 2;
  gboolean bursts =
      growth < 0 ? make_bursts(first, second, rate) : make_bursts(second, first, rate);
  double tired = logf(resemblance.tiring) + (bursts ? MOST_ODDS - 1 : 0);
  double alike = weigh_waveforms(resemblance) + handover +
                 (bursts && fabs(growth) < -log(LEAST_BURST_SIZE) ? MOST_ODDS - 1 : -resized);
  return rv_coincidences_favour_one(&pairs) + MAX(alike, tired);
}
