/* The model's label, from the columns of all the metrics. Comparisons are written so that an
 * unknown value counts neither for a unit nor against it. docs/curation.md has the rules. */
#include "metrics.h"

#define GOOD_ACCURACY 0.8
#define GOOD_CUTOFF 0.1
#define NOISE_SNR 2.5
#define MAINS_SHARE 0.5
#define TWO_CLOUDS 4.2
/* With this many short intervals due by chance, their absence shows a refractory period. */
#define TELLING_INTERVALS 10

/* A unit with a refractory period may be fainter than one that is too sparse to show it. */
static gboolean is_faint(const RvUnit *unit, gboolean refractory) {
  double prominence = rv_unit_get_metric(unit, "prominence");
  if (isnan(prominence))
    return rv_unit_get_metric(unit, "snr") < (refractory ? 3 : 5);
  return prominence < (refractory ? 5.5 : 6.5);
}

RvLabel label_unit(const RvUnit *unit) {
  if (rv_unit_get_metric(unit, "mains_share") > MAINS_SHARE)
    return RV_LABEL_NOISE;
  double accuracy = rv_unit_get_metric(unit, "accuracy");
  double by_chance = unit->count * rv_unit_get_metric(unit, "firing_rate") * ISI_THRESHOLD;
  gboolean mixed = rv_unit_get_metric(unit, "isi_violations_count") > 1 + 0.2 * by_chance ||
                   rv_unit_get_metric(unit, "bimodality") > TWO_CLOUDS;
  if (accuracy >= GOOD_ACCURACY && !mixed)
    return RV_LABEL_GOOD;
  gboolean faint = is_faint(unit, by_chance >= TELLING_INTERVALS);
  if (unit->count < FEWEST_SPIKES || (faint && rv_unit_get_metric(unit, "snr") < NOISE_SNR))
    return RV_LABEL_NOISE;
  gboolean incomplete = rv_unit_get_metric(unit, "amplitude_cutoff") > GOOD_CUTOFF;
  return mixed || faint || incomplete || accuracy < GOOD_ACCURACY ? RV_LABEL_MUA : RV_LABEL_GOOD;
}
