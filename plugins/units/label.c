/* The model's label. Comparisons are written so that an unknown value counts neither for a unit nor
 * against it. docs/units.md has the rules. */
#include "api/sorter.h"
#include "metrics.h"

#define GOOD_CHANCE 0.7
#define GOOD_ACCURACY 0.8
/* An audit sees more than the columns do, but not that two slow cells are one unit. */
#define AUDITED_CHANCE 0.3
#define NOISE_SNR 2.5
#define CLEAR_SNR 5
#define TIMED_SHARE 0.5
#define LICK_SHARE 0.9 /* a cell that fires at random has at most 0.6 */
#define MOST_REACH 0.55
#define LOCAL_REACH 0.15 /* most cells keep less, and current in the tissue spreads farther */

/* An axon's spike can swing as fast as a current pulse, but it fades within a short way. */
static gboolean is_pulse(const RvUnit *unit) {
  return rv_unit_get_metric(unit, "swing") > RV_MOST_SWING &&
         !(rv_unit_get_metric(unit, "reach") < LOCAL_REACH);
}

/* A tetrode has no far sites to show a reach. Some cells lie as near to all its wires, and some
 * keep such a rhythm, but few do both. */
static gboolean is_licking(const RvUnit *unit) {
  return rv_unit_get_metric(unit, "evenness") > MOST_REACH &&
         rv_unit_get_metric(unit, "lick_share") > LICK_SHARE;
}

gboolean is_artefact(const RvUnit *unit) {
  return rv_unit_get_metric(unit, "mains_share") > TIMED_SHARE ||
         rv_unit_get_metric(unit, "clocked_share") > TIMED_SHARE ||
         rv_unit_get_metric(unit, "reach") > MOST_REACH || is_pulse(unit) || is_licking(unit);
}

RvLabel label_unit(const RvUnit *unit) {
  double chance = rv_unit_get_metric(unit, "single_chance");
  double accuracy = rv_unit_get_metric(unit, "accuracy");
  double snr = rv_unit_get_metric(unit, "snr");
  if (is_artefact(unit))
    return RV_LABEL_NOISE;
  if (unit->count < FEWEST_SPIKES)
    return snr > CLEAR_SNR ? RV_LABEL_MUA : RV_LABEL_NOISE;
  if (isnan(accuracy) ? chance >= GOOD_CHANCE
                      : accuracy >= GOOD_ACCURACY && chance >= AUDITED_CHANCE)
    return RV_LABEL_GOOD;
  return snr < NOISE_SNR ? RV_LABEL_NOISE : RV_LABEL_MUA;
}
