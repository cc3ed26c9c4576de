/* Fitting templates to the residual. */
#include "sorter/common/runs.h"
#include "sorter/common/tuning.h"

RV_KERNEL(rv_expand, RvExpandArgs) {
  RV_SHARED float components[RV_BASIS * RV_WIDTH];
  RvTemplateInfo info = a->bank.info[group];
  rv_vf energy = rv_splat(0);
  for (int index = info.first_piece; index < info.last_piece; index++) {
    RvPiece piece = a->bank.pieces[index];
    const float *mean =
        a->components + index * (RV_BASIS + a->bumps * RV_FEATURE_COMPONENTS) * RV_WIDTH;
    for (int c = 0; c < RV_BASIS; c++) {
      rv_vf sum = rv_load(mean + c * RV_WIDTH);
      for (int bump = 0; c < RV_FEATURE_COMPONENTS && bump < a->bumps; bump++)
        sum += rv_load(mean + (RV_BASIS + bump * RV_FEATURE_COMPONENTS + c) * RV_WIDTH) *
               a->heights[group * RV_BUMPS + bump];
      rv_store(components + c * RV_WIDTH, sum);
    }
    for (int row = -RV_RUN; row < RV_WINDOW + RV_RUN; row += RV_RUN) {
      Run run = run_zero();
      for (int c = 0; row >= piece.first_row && row < piece.end_row && c < RV_BASIS; c++) {
        rv_vf component = rv_load(components + c * RV_WIDTH);
        EACH_OF_RUN(r) run.row[r] += component * a->basis[c * RV_WINDOW + row + r];
      }
      EACH_OF_RUN(r) energy += run.row[r] * run.row[r];
      run_store(a->bank.waves + (index * RV_WAVE_PITCH + RV_RUN + row) * RV_WIDTH, &run);
    }
  }
  float total = rv_sum(energy);
  RV_ONCE { a->bank.energies[group] = total; }
}

/* The first of the RV_RUN rows that a waveform at this tick may start on. */
RV_DEVICE int first_row(int tick) { return tick / RV_TICKS - RV_BEFORE - 3; }

/* Adds `sign` times an event's waveform to the residual, and returns what that adds to its energy.
 */
RV_DEVICE float add_spike(const RvFitArgs *a, RvCandidate event, float sign) {
  if (event.unit < 0)
    return 0;
  rv_vf change = rv_splat(0);
  RV_SHARED float taps[RV_RUN * RV_WIDTH];
  const float *column = a->interpolator + RV_CENTRE_POSITION + event.tick % RV_TICKS;
  EACH_OF_RUN(k)
  rv_store(taps + k * RV_WIDTH,
           rv_splat(sign * event.amplitude * column[(RV_RUN - 1 - k) * RV_POSITIONS]));
  RvTemplateInfo info = a->bank.info[event.unit];
  for (int index = info.first_piece; index < info.last_piece; index++) {
    RvPiece piece = a->bank.pieces[index];
    float *x = a->residual + row_offset(piece.block, first_row(event.tick));
    const float *wave = a->bank.waves + (index * RV_WAVE_PITCH + 1) * RV_WIDTH;
    for (int row = piece.first_row; row <= piece.end_row; row += RV_RUN) {
      Run run = run_load(x + row * RV_WIDTH);
      run_correlate(&run, wave + row * RV_WIDTH, RV_WIDTH, taps, RV_RUN);
      EACH_OF_RUN(r) {
        rv_vf old = rv_load(x + (row + r) * RV_WIDTH);
        change += (run.row[r] - old) * (run.row[r] + old);
      }
      run_store(x + row * RV_WIDTH, &run);
    }
  }
  return rv_sum(change);
}

/* A template's products with the residual, as it starts on each of RV_RUN rows. */
RV_DEVICE void correlate_template(const RvFitArgs *a, int unit, int row, float *lags) {
  RvTemplateInfo info = a->bank.info[unit];
  Run run = run_zero();
  for (int index = info.first_piece; index < info.last_piece; index++) {
    RvPiece piece = a->bank.pieces[index];
    run_correlate(&run, a->residual + row_offset(piece.block, row + piece.first_row), RV_WIDTH,
                  a->bank.waves + (index * RV_WAVE_PITCH + RV_RUN + piece.first_row) * RV_WIDTH,
                  piece.end_row - piece.first_row);
  }
  EACH_OF_RUN(r) lags[r] = rv_sum(run.row[r]);
}

RV_DEVICE rv_vf interpolate(const RvFitArgs *a, const float *lags, int position) {
  rv_vf product = rv_splat(0);
  EACH_OF_RUN(r) product += rv_load(a->interpolator + r * RV_POSITIONS + position) * lags[r];
  return product;
}

RV_DEVICE int find_lane(rv_vf values, float value) {
  return rv_lowest_bit(rv_bits(values == value) | 1U << (RV_WIDTH - 1));
}

/* What the priors on amplitude and rate charge for an event. */
RV_DEVICE float charge(const RvFitArgs *a, RvCandidate event) {
  return event.unit < 0 ? 0
                        : a->stiffness * (event.amplitude - 1) * (event.amplitude - 1) +
                              a->bank.info[event.unit].penalty;
}

/* The best time near the event's for one template, and its amplitude and gain there. The gain is
 * the fall in the residual's energy, less the charge. */
RV_DEVICE RvCandidate try_template(const RvFitArgs *a, RvCandidate event, int unit, float *score) {
  float lags[RV_RUN];
  correlate_template(a, unit, first_row(event.tick), lags);
  rv_vf best = rv_splat(-INFINITY);
  rv_vi where = rv_splat_int(0);
  for (int position = 0; position < RV_POSITIONS; position += RV_WIDTH) {
    rv_vf product = interpolate(a, lags, position);
    where = rv_select_int(product > best, rv_lanes() + position, where);
    best = rv_max(product, best);
  }
  float product = rv_largest(best);
  int position = rv_pick_int(where, find_lane(best, product));
  float energy = a->bank.energies[unit];
  float amplitude = (product + a->stiffness) / (energy + a->stiffness);
  amplitude = RV_MIN(RV_MAX(amplitude, LEAST_AMPLITUDE), MOST_AMPLITUDE);
  event.tick += position - RV_CENTRE_POSITION - event.tick % RV_TICKS;
  event.unit = event.seed = unit;
  event.amplitude = amplitude;
  event.gain = amplitude * (2 * product - amplitude * energy) - charge(a, event);
  *score = product / sqrtf(energy);
  return event;
}

RV_DEVICE RvCandidate no_spike(RvCandidate event) {
  event.unit = -1;
  event.gain = 0;
  return event;
}

/* Whether a spike fits its template so nearly as before that no rival need be tried again. */
RV_DEVICE int unit_holds(const RvFitArgs *a, RvCandidate before, RvCandidate now, float score) {
  return now.unit == before.unit && now.gain > 0 &&
         fabsf(now.gain - before.gain) < 2 * score * a->steady;
}

/* The seed's rival with the highest gain, or no spike. The seed is its own first rival, and what it
 * finds rules out those that are far too large or too small. */
RV_DEVICE RvCandidate best_rival(const RvFitArgs *a, RvCandidate event, int limit) {
  RvCandidate best = no_spike(event);
  RvTemplateInfo info = a->bank.info[event.seed];
  float seed_score = INFINITY;
  for (int i = info.first_rival; i < info.last_rival; i++) {
    RvRival rival = a->bank.rivals[i];
    if (rival.unit >= limit || seed_score < rival.least_score ||
        best.gain > MOST_AMPLITUDE * MOST_AMPLITUDE * a->bank.energies[rival.unit])
      continue;
    float score;
    RvCandidate tried = try_template(a, event, rival.unit, &score);
    seed_score = rival.unit == event.seed ? score : seed_score;
    if (event.unit < 0 && seed_score < ECHO_SD)
      break;
    if (unit_holds(a, event, tried, score))
      return tried;
    if (tried.gain > best.gain)
      best = tried;
  }
  return best;
}

RV_KERNEL(rv_fit, RvFitArgs) {
  RvFitTask task = a->tasks[group];
  RvCandidate event = task.event;
  add_spike(a, event, 1);
  event = best_rival(a, event, task.limit);
  add_spike(a, event, -1);
  RV_ONCE { a->tasks[group].event = event; }
}

/* The best place for a guest among RV_POSITIONS around `rows` after its host, if it betters `best`.
 * Its gain counts only the energy that the host cannot take up. */
RV_DEVICE RvCandidate try_guest(const RvFitArgs *a, RvCandidate host, int rival, int rows,
                                RvCandidate best) {
  int unit = a->bank.rivals[rival].unit;
  int first_lag = rows * RV_TICKS - RV_CENTRE_POSITION - host.tick % RV_TICKS;
  const float *exposures =
      a->exposures + rival * RV_EXPOSURE_LAGS + RV_EXPOSURE_LAGS / 2 + first_lag;
  float lags[RV_RUN];
  correlate_template(a, unit, first_row(host.tick) + rows, lags);
  for (int position = 0; position < RV_POSITIONS; position += RV_WIDTH) {
    rv_vf pull = interpolate(a, lags, position) + a->stiffness;
    rv_vf amplitude =
        pull / (rv_load(exposures + position) * a->bank.energies[unit] + a->stiffness);
    rv_vf gains = rv_select(amplitude > LEAST_AMPLITUDE, amplitude * pull, rv_splat(-INFINITY)) -
                  (a->stiffness + a->bank.info[unit].penalty);
    if (!rv_bits(gains > best.gain))
      continue;
    best.gain = rv_largest(gains);
    int lane = find_lane(gains, best.gain);
    best.unit = best.seed = unit;
    best.tick = host.tick + first_lag + position + lane;
    best.amplitude = RV_MIN(rv_pick(amplitude, lane), MOST_AMPLITUDE);
  }
  return best;
}

#define JOINT_STEPS 3

/* Fits a spike again, as any rival of `seed`. Returns what that adds to energy and charges. */
RV_DEVICE float refit(const RvFitArgs *a, RvCandidate *event, int seed, int limit) {
  float cost = add_spike(a, *event, 1) - charge(a, *event);
  event->seed = seed;
  *event = best_rival(a, *event, limit);
  add_spike(a, *event, -1);
  return cost - event->gain;
}

RV_KERNEL(rv_uncover, RvFitArgs) {
  RvFitTask task = a->tasks[group];
  RvCandidate alone = task.event, guest = no_spike(alone);
  RV_ONCE { a->guests[group] = guest; }
  guest.gain = PROMISING_GAIN;
  RvTemplateInfo info = a->bank.info[alone.unit];
  for (int rival = info.first_rival + 1; rival < info.last_rival; rival++)
    for (int rows = -2; rows <= 2 && a->bank.rivals[rival].unit < task.limit; rows += 4)
      guest = try_guest(a, alone, rival, rows, guest);
  if (guest.unit < 0)
    return;

  RvCandidate host = alone;
  float cost = add_spike(a, guest, -1) + charge(a, guest);
  for (int step = 0; step < JOINT_STEPS; step++)
    cost += refit(a, step % 2 ? &guest : &host, alone.unit, task.limit);
  if (cost + HOST_VARIATION * a->bank.energies[alone.unit] < SYNCHRONY && host.unit != guest.unit) {
    RV_ONCE {
      a->tasks[group].event = host;
      a->guests[group] = guest;
    }
    return;
  }
  add_spike(a, guest, 1);
  add_spike(a, host, 1);
  add_spike(a, alone, -1);
}
