#include "sorter/units/join.h"

#include "sorter/cluster/kinship.h"
#include "sorter/cluster/overlap.h"
#include "sorter/cluster/spread.h"
#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"

typedef struct {
  int a, b; /* `a` has more spikes */
  float lag;
  RvResemblance resemblance;
  double log_odds;
} Pair;

typedef struct {
  const RvStream *stream;
  const RvTemplate *templates;
  GArray **trains; /* [template]: a leader's has the spikes of all that it leads */
  RvShifts *shifts;
  RvVariations *variations;
  RvKinship *kin;
  GArray *pairs;
} Joining;

static void list_neighbours(const Joining *work, int count) {
  const RvSection *sections = work->stream->layout->sections;
  for (int a = 0; a < count; a++)
    for (int b = 0; work->trains[a]->len > 0 && b < a; b++) {
      gboolean commoner = work->trains[a]->len > work->trains[b]->len;
      if (work->trains[b]->len > 0 &&
          rv_distance(sections[work->templates[a].mean.section].centre,
                      sections[work->templates[b].mean.section].centre) < NEIGHBOUR_UM)
        g_array_append_val(work->pairs, ((Pair){commoner ? a : b, commoner ? b : a}));
    }
}

static gboolean may_be_kin(const Pair *pair) {
  return pair->resemblance.likeness >= LEAST_LIKENESS || pair->resemblance.tiring > 0;
}

/* The evidence of the two units that the templates belong to by now. */
static double judge_pair(const Joining *work, const Pair *pair) {
  const GArray *first = work->trains[work->kin[pair->a].leader];
  const GArray *second = work->trains[work->kin[pair->b].leader];
  if (first == second || !may_be_kin(pair))
    return -INFINITY;
  RvResemblance resemblance = pair->resemblance;
  resemblance.rarity = (float)first->len / (float)second->len;
  RvPlace place = work->stream->layout->sections[work->templates[pair->a].mean.section].centre;
  resemblance.parting = rv_weigh_parting(work->stream, place, first, second);
  return rv_judge_kinship(resemblance, first, second, work->stream->recording->rate);
}

/* A waveform with two large lobes may be aligned on either, so they are compared at the best lag.
 */
static void compare_pair(gpointer data, int index, int thread) {
  const Joining *work = data;
  const RvStream *stream = work->stream;
  Pair *pair = &g_array_index(work->pairs, Pair, index);
  const RvMean *first = &work->templates[pair->a].mean, *second = &work->templates[pair->b].mean;
  int ticks = 0;
  pair->resemblance =
      (RvResemblance){rv_find_best_lag(work->shifts, stream->layout, first, second, &ticks),
                      .energies = {first->energy, second->energy},
                      .tiring = rv_weigh_tiring(work->shifts, stream->layout, first, second)};
  pair->lag = (float)-ticks / RV_TICKS;
  if (may_be_kin(pair)) {
    g_autofree RvTemplate *aligned = g_memdup2(&work->templates[pair->b], sizeof(RvTemplate));
    rv_template_advance(aligned, stream->calibration, pair->lag);
    g_autofree RvSpread *spreads = g_new(RvSpread, 2);
    rv_spread_init(&spreads[0], stream, work->variations, first);
    rv_spread_init(&spreads[1], stream, work->variations, &aligned->mean);
    pair->resemblance.distance =
        rv_spread_measure_distance(stream->layout, &spreads[0], &spreads[1]);
  }
  pair->log_odds = judge_pair(work, pair);
}

static Pair *find_likeliest(GArray *pairs) {
  Pair *best = NULL;
  for (guint i = 0; i < pairs->len; i++)
    if (g_array_index(pairs, Pair, i).log_odds > (best ? best->log_odds : ODDS_TO_JOIN))
      best = &g_array_index(pairs, Pair, i);
  return best;
}

static void join_units(const Joining *work, int count, Pair pair) {
  RvKinship *kin = work->kin;
  int kept = kin[pair.a].leader, joined = kin[pair.b].leader;
  float lag = pair.lag + kin[pair.a].lag - kin[pair.b].lag;
  if (work->trains[joined]->len > work->trains[kept]->len)
    kept = joined, joined = kin[pair.a].leader, lag = -lag;
  for (int i = 0; i < count; i++)
    if (kin[i].leader == joined)
      kin[i] = (RvKinship){kept, kin[i].lag + lag};
  g_array_append_vals(work->trains[kept], work->trains[joined]->data, work->trains[joined]->len);
  g_array_sort(work->trains[kept], rv_order_times);
  for (guint i = 0; i < work->pairs->len; i++) {
    Pair *other = &g_array_index(work->pairs, Pair, i);
    if (kin[other->a].leader == kept || kin[other->b].leader == kept)
      other->log_odds = judge_pair(work, other);
  }
}

RvKinship *rv_join_templates(const RvStream *stream, const RvTemplate *templates, GArray **trains,
                             int count) {
  g_autofree RvShifts *shifts = rv_shifts_new(stream->calibration);
  g_autofree RvVariations *variations = rv_variations_new(stream);
  g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
  Joining work = {stream, templates, trains, shifts, variations, g_new0(RvKinship, count + 1),
                  pairs};
  for (int i = 0; i < count; i++)
    work.kin[i].leader = i;
  list_neighbours(&work, count);
  rv_parallel_for(stream->job->device, (int)pairs->len, compare_pair, &work);
  for (const Pair *pair; (pair = find_likeliest(pairs));)
    join_units(&work, count, *pair);
  return work.kin;
}
