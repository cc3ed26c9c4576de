/* What generated routines do with their results: spikes, faults, new synapses and samples. */
#pragma once

#include "arrivals.h"
#include "bundles.h"

/* A flag is the sum of a neuron's state or, if it fires, a NaN that no arithmetic makes. So it is
 * raised when it is not finite. */
#define RV_FIRES (~(real_bits)2)

RV_INLINE real rv_flag(bool fires, real state) { return fires ? from_bits(RV_FIRES) : state; }

/* Tiles with a raised flag are held back, without a branch, and looked into several at a time. */
#ifdef RV_WARP
#define RV_HELD_TILES 1
#else
#define RV_HELD_TILES 16
#endif

typedef struct {
  real flags[RV_HELD_TILES][RV_TILE_SIZE];
  int32_t firsts[RV_HELD_TILES];
} RvHeld;

/* Gives the new count, once the next tile has the flags of its first `neurons`. */
RV_DEVICE int rv_hold(RvHeld *held, int count, int first, int neurons) {
  RV_ONCE { held->firsts[count] = first; }
#ifdef RV_WARP
  return 1;
#else
  const RvReals *flags = (const RvReals *)held->flags[count];
  if (neurons < 2 * RV_REAL_WIDTH) {
    real sum = 0;
    for (int k = 0; k < neurons; k++)
      sum += held->flags[count][k];
    return count + (sum - sum != 0);
  }
  RvReals sums[2] = {flags[0], flags[1]};
  RV_UNROLL
  for (int v = 2; v < neurons / RV_REAL_WIDTH; v++)
    sums[v % 2] += flags[v];
  return count + !rv_is_finite(sums[0] + sums[1]);
#endif
}

RV_DEVICE void rv_report_fault(RvFault *fault, const RvPopulationLayout *population, int step,
                               int neuron) {
  RV_ONCE {
    for (const RvChecked *state = population->states; state->array; state++) {
      real value = ((const real *)state->array)[neuron];
      bool first = !fault->found || (fault->step == step && neuron < fault->neuron);
      RvFault found = {1, step, state->variable, neuron};
      if (first && value - value != 0)
        *fault = found;
    }
  }
}

/* For values that no threshold pass will see. Warps that race here write equally true reports. */
RV_INLINE void rv_check(const RvRunArgs *a, int part, int step, bool sound, int variable) {
  RvFault *fault = &a->faults[rv_owner(part)];
  RvFault found = {1, step, variable, -1};
  if (__builtin_expect(!sound, 0) && !fault->found)
    *fault = found;
}

/* The same for each element k of a batch, in whole vectors. */
#define RV_CHECK_BATCH(sound, variable)                                                            \
  do {                                                                                             \
    int unsound = 0;                                                                               \
    RV_FOR_SUM (k, RV_ROUND_UP(batch.count, RV_WIDTH), unsound)                                    \
      unsound += (k < batch.count) & !(sound);                                                     \
    rv_check(a, part, step, !unsound, variable);                                                   \
  } while (0)

RV_DEVICE int rv_lowest_of_64(uint64_t bits) {
#ifdef __CUDACC__
  return __ffsll((long long)bits) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

RV_DEVICE uint32_t rv_raised_lanes(const real *flags, int count) {
#ifdef RV_WARP
  const real flag = rv_lanes() < count ? flags[rv_lanes()] : 0;
  return rv_bits(flag - flag != 0);
#else
  typedef real Wide __attribute__((vector_size(RV_WIDTH * sizeof(real)), aligned(sizeof(real))));
  const Wide some = *(const Wide *)flags;
  return rv_bits((__builtin_convertvector(some - some, rv_vf) != 0) & (rv_lanes() < count));
#endif
}

/* Adds the spikes of the held tiles to the log, and gives its new length. */
RV_NOINLINE int rv_release(const RvRunArgs *a, const RvPopulationLayout *population, int part,
                           int step, const RvHeld *held, int count, int logged) {
  int32_t *log = rv_own_log(population, part);
  for (int tile = 0; tile < count; tile++) {
    const real *flags = held->flags[tile];
    const int neurons = RV_MIN(population->size - held->firsts[tile], RV_TILE_SIZE);
    uint64_t raised = 0;
    for (int v = 0; v < neurons; v += RV_WIDTH)
      raised |= (uint64_t)rv_raised_lanes(flags + v, neurons - v) << v;
    for (; raised; raised &= raised - 1) {
      int k = rv_lowest_of_64(raised), neuron = held->firsts[tile] + k;
      if (bits_of(flags[k]) != RV_FIRES) {
        rv_report_fault(&a->faults[population->first_fault + part], population, step, neuron);
        continue;
      }
      RV_ONCE {
        log[logged] = neuron;
        if (population->last_spike)
          population->last_spike[neuron] = step;
        if (population->not_refractory)
          population->not_refractory[neuron] = 0;
      }
      logged++;
    }
  }
  rv_sync();
  return logged;
}

RV_INLINE void rv_reverse(int32_t *low, int32_t *high) {
  for (; low < high; low++, high--) {
    int32_t kept = *low;
    *low = *high;
    *high = kept;
  }
}

/* Ends a step's spikes, and puts them in order if the tiles were taken backwards. */
RV_DEVICE void rv_close_log(const RvRunArgs *a, const RvTask *task, int part, int step,
                            int logged) {
  const RvPopulationLayout *population = &task->neurons;
  if (RV_WIDE) {
    RV_ONCE { population->fresh_counts[part] = logged; }
    return;
  }
  bool backwards = rv_goes_backwards(task, part, step);
  RV_ONCE {
    int32_t *start = rv_log_start(a, population, part, step), *log = rv_log(population, part);
    start[1] = logged;
    if (backwards)
      rv_reverse(log + start[0], log + logged - 1);
    for (int first = start[0], last = first; backwards && first < logged; first = ++last) {
      while (last + 1 < logged && log[last + 1] < log[last])
        last++;
      rv_reverse(log + first, log + last);
    }
  }
}

/* Moves the lists of some shares to their places in the log, which is thus in order. */
RV_DEVICE void rv_collect(const RvRunArgs *a, const RvPopulationLayout *population, int group,
                          int step) {
  RV_SHARED int32_t places[RV_COLLECTED];
  const int first = group * RV_COLLECTED;
  const int32_t *counts = population->fresh_counts;
  int32_t *start = rv_log_start(a, population, 0, step);
  int logged = start[0];
  RV_FOR_SUM (share, first, logged)
    logged += counts[share];
  for (int v = 0; v < RV_COLLECTED; v += RV_WIDTH) {
    rv_vi count = rv_load_int(counts + first + v);
    rv_vi end = rv_running_sum(count) + logged;
    rv_store_int(places + v, end - count);
    logged = rv_pick_int(end, RV_WIDTH - 1);
  }
  RV_SCATTERED (k, RV_COLLECTED) {
    for (int spike = 0; spike < counts[first + k]; spike++)
      population->log[places[k] + spike] = rv_own_log(population, first + k)[spike];
  }
  RV_ONCE {
    if (rv_edge(population, first + RV_COLLECTED) >= population->size)
      start[1] = logged;
  }
}

RV_DEVICE uint32_t rv_kept_lanes(const int32_t *keep, int first, int count) {
#ifdef RV_WARP
  return rv_bits(rv_lanes() < count - first && rv_load_int(keep + first));
#else
  return rv_bits((rv_load_int(keep + first) != 0) & (rv_lanes() < count - first));
#endif
}

RV_DEVICE int rv_rank(uint32_t bits, int lane) { return rv_count_bits(bits & ((1U << lane) - 1)); }

/* Counts a row's synapses or, once there is room for them, stores their targets. */
RV_DEVICE int rv_store_row(const RvRunArgs *a, const RvTask *task, int part, int source,
                           const RvDrawnBatch *batch, const int32_t *keep, int kept) {
  int32_t *offset = rv_row_offset(a, task, source, part);
  int32_t *targets = task->projection.targets;
  for (int v = 0; v < batch->count; v += RV_WIDTH) {
    uint32_t bits = rv_kept_lanes(keep, v, batch->count);
    if (targets && rv_count_bits(bits) == RV_WIDTH) {
      rv_store_int(targets + offset[0] + kept, rv_load_int(batch->partners + v));
    } else if (targets && bits) {
      RV_FOR (lane, RV_WIDTH) {
        if (bits >> lane & 1)
          targets[offset[0] + kept + rv_rank(bits, lane)] = batch->partners[v + lane];
      }
    }
    kept += rv_count_bits(bits);
  }
  RV_ONCE {
    if (!targets)
      offset[1] = kept;
  }
  return kept;
}

RV_DEVICE void rv_list_row(const RvRunArgs *a, int source, const RvDrawnBatch *batch,
                           const int32_t *keep, const double *weights, const double *delays) {
  RV_IN_ORDER (k, batch->count) {
    RvListed synapse = {source, batch->partners[k], weights[k], delays[k]};
    if (keep[k] && (*a->listed_count)++ < a->listed_capacity)
      a->listed[*a->listed_count - 1] = synapse;
  }
}

RV_ROUTINE(rv_sample) {
  if (step % a->sample_period || step % task->period)
    return;
  RvSpan piece = rv_piece(task, part, task->sites.first, task->sites.end, 0);
  double *row = a->samples +
                (int64_t)((step - a->first_sample) / a->sample_period) * a->site_count +
                piece.first;
  RV_SCATTERED (k, piece.end - piece.first) {
    const RvSampleSite *site = &a->sites[piece.first + k];
    if (site->part == rv_owner(part))
      row[k] = site->is_real ? (double)*(const real *)site->address
                             : (double)*(const int32_t *)site->address;
  }
}
