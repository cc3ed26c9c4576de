/* Removing mains: each channel's cycles are laid over each other, and their middle is subtracted.
 */
#include "compute/runs.h"
#include "lib/ephys/signal/kernels.h"

/* The stored cycle starts this many rows early, and ends as many late, for interpolation. */
#define LEAD RV_RUN
#define CENTRE_TAP (RV_RUN / 2 - 1)
#define ROBUST_STEPS 4
#define GATE_REACH 6
#define JITTER_ROWS 24
#define JITTER_SD 0.2F /* rows */
/* The energy that a lag explains, over a row's noise, is about 1 by chance. */
#define LEAST_CLARITY 2.3F
#define MOST_CLARITY 6.0F

RV_KERNEL(rv_sum_channels, RvSumArgs) {
  RV_FOR_SCATTERED(row, RV_TILE) {
    const float *x = a->signal + (group * RV_TILE + row) * RV_WIDTH;
    float sum = 0;
    for (int i = 0; i < a->count; i++)
      sum += x[a->offsets[i]];
    a->sum[group * RV_TILE + row] = sum;
  }
}

/* Each cycle's value at a phase, or 0 where it has none. Returns their mean. */
RV_DEVICE rv_vf read_phase(const RvUnhumArgs *a, const float *x, int phase, rv_vf *values,
                           rv_vf *count) {
  rv_vf zero = rv_splat(0), sum = zero;
  *count = zero;
  for (int k = 0; k < a->cycles; k++) {
    int row = a->starts[k] + phase - LEAD;
    values[k] = zero;
    if (row < 0 || row >= RV_ROWS)
      continue;
    rv_vf value = zero;
    EACH_OF_RUN(t)
    value += a->taps[k * RV_RUN + t] * rv_load(x + (row + t - CENTRE_TAP) * RV_WIDTH);
    rv_mask live = rv_load(x + row * RV_WIDTH) != 0.0F;
    values[k] = rv_select(live, value, zero);
    sum += values[k];
    *count += rv_select(live, rv_splat(1), zero);
  }
  *count = rv_max(*count, rv_splat(1));
  return sum / *count;
}

/* The sd of what does not repeat, and in `count` how many cycles have a say. */
RV_DEVICE rv_vf measure_scatter(const RvUnhumArgs *a, const float *x, rv_vf *count) {
  rv_vf values[RV_MOST_CYCLES], sum = rv_splat(0), total = sum, phases = sum;
  for (int phase = LEAD; phase < a->length - LEAD; phase += RV_RUN + 1, phases += 1.0F) {
    rv_vf mean = read_phase(a, x, phase, values, count);
    for (int k = 0; k < a->cycles; k++)
      sum += rv_select(values[k] != 0.0F, rv_abs(values[k] - mean), rv_splat(0));
    total += *count;
  }
  *count = total / phases;
  return rv_max(1.25F * sum / total, rv_splat(1e-30F));
}

/* Huber's mean, so that a spike in one cycle leaves no copy in the others. */
RV_DEVICE rv_vf find_middle(const RvUnhumArgs *a, const float *x, int phase, rv_vf scatter) {
  rv_vf values[RV_MOST_CYCLES], count;
  rv_vf middle = read_phase(a, x, phase, values, &count);
  for (int step = 0; step < ROBUST_STEPS; step++) {
    rv_vf sum = rv_splat(0), total = rv_splat(1e-6F);
    for (int k = 0; k < a->cycles; k++) {
      rv_vf weight = scatter / rv_max(rv_abs(values[k] - middle), scatter);
      sum += weight * values[k];
      total += rv_select(values[k] != 0.0F, weight, rv_splat(0));
    }
    middle = sum / total;
  }
  return middle;
}

/* Where the middle is no larger than chance makes it, subtracting it would only add noise. */
RV_DEVICE void keep_significant(const RvUnhumArgs *a, const float *middles, rv_vf chance,
                                float *kept) {
  for (int phase = 0; phase < a->length; phase++) {
    int first = RV_MAX(phase - GATE_REACH, 0), end = RV_MIN(phase + GATE_REACH + 1, a->length);
    rv_vf power = rv_splat(1e-30F);
    for (int near = first; near < end; near++)
      power += rv_load(middles + near * RV_WIDTH) * rv_load(middles + near * RV_WIDTH);
    rv_vf share = 2.0F * chance * (float)(end - first) / power;
    rv_store(kept + phase * RV_WIDTH,
             rv_load(middles + phase * RV_WIDTH) * rv_max(1.0F - share * share, rv_splat(0)));
  }
}

RV_DEVICE rv_vf get_slope(const float *hum) {
  return 0.5F * (rv_load(hum + RV_WIDTH) - rv_load(hum - RV_WIDTH));
}

/* Returns the lag that fits what is left, and adds how clear that is to `clarity`. */
RV_DEVICE rv_vf subtract_hum(const float *taps, const float *hum, float *x, int rows,
                             rv_vf *clarity) {
  rv_vf pull = rv_splat(0), energy = pull, steepness = rv_splat(1e-30F);
  for (int row = 0; row < rows; row++, hum += RV_WIDTH, x += RV_WIDTH) {
    rv_vf old = rv_load(x), value = old;
    /* The taps that read a cycle, turned round, put it back. */
    EACH_OF_RUN(t) value -= taps[t] * rv_load(hum + (CENTRE_TAP - t) * RV_WIDTH);
    rv_vf left = rv_select(old != 0.0F, value, old),
          slope = rv_select(old != 0.0F, get_slope(hum), old);
    rv_store(x, left);
    pull += left * slope, energy += left * left, steepness += slope * slope;
  }
  /* What no lag explains counts as noise, so a spike has little say. */
  rv_vf explained = pull * (pull / steepness);
  rv_vf noise = rv_max(energy - explained, rv_splat(1e-30F)) / (float)RV_MAX(rows, 1);
  *clarity += rv_min(explained, MOST_CLARITY * noise) / noise;
  return clamp(pull / (steepness + noise / (JITTER_SD * JITTER_SD)), rv_splat(2 * JITTER_SD));
}

RV_DEVICE int count_rows(const RvUnhumArgs *a, int cycle, int phase) {
  return RV_MIN(RV_MIN(a->starts[cycle + 1], RV_ROWS) - a->starts[cycle] - phase, JITTER_ROWS);
}

/* A rectifier's sharp pulses come a little early or late each time. That is fitted only where many
 * cycles show it, since the fit also takes a part of any spike. */
RV_DEVICE void clear_phases(const RvUnhumArgs *a, const float *hum, float *x, int phase) {
  rv_vf lags[RV_MOST_CYCLES], clarity = rv_splat(0);
  for (int k = 0; k < a->cycles; k++)
    lags[k] = subtract_hum(a->taps + k * RV_RUN, hum, x + (a->starts[k] + phase) * RV_WIDTH,
                           count_rows(a, k, phase), &clarity);
  rv_mask jitters = clarity > LEAST_CLARITY * (float)a->cycles;
  for (int k = 0, cycles = rv_bits(jitters) ? a->cycles : 0; k < cycles; k++)
    for (int row = 0; row < count_rows(a, k, phase); row++) {
      float *at = x + (a->starts[k] + phase + row) * RV_WIDTH;
      rv_vf left = rv_load(at);
      rv_store(at, rv_select(jitters & (left != 0.0F),
                             left - lags[k] * get_slope(hum + row * RV_WIDTH), left));
    }
}

RV_KERNEL(rv_unhum, RvUnhumArgs) {
  float *x = a->signal + row_offset(group, 0);
  float *middles = a->cycle + group * 2 * RV_LONGEST_CYCLE * RV_WIDTH;
  float *hum = middles + RV_LONGEST_CYCLE * RV_WIDTH;
  rv_vf count;
  rv_vf scatter = measure_scatter(a, x, &count);
  for (int phase = 0; phase < a->length; phase++)
    rv_store(middles + phase * RV_WIDTH, find_middle(a, x, phase, scatter));
  keep_significant(a, middles, scatter * scatter / count, hum);
  for (int phase = 0; phase < a->length - 2 * LEAD; phase += JITTER_ROWS)
    clear_phases(a, hum + (phase + LEAD) * RV_WIDTH, x, phase);
}
