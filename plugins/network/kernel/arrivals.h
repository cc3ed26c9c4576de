/* The synapses at which spikes arrive in one step, where delays differ. A spike reaches few of its
 * synapses at any one age, so a part pools those of many spikes into a batch. */
#pragma once

#include "sweeps.h"

#define RV_COUNTED_VECTORS 4

typedef struct {
  int count;
  int32_t *synapses, *sources, *partners; /* each with RV_ROOM entries */
  RvSpikeWalk spike;
  int age;
  RvSpan row; /* what is left of the spike's, in the order of delays */
} RvArrivals;

RV_DEVICE RvArrivals rv_arrivals(const RvTask *task, int part, int step, int32_t *synapses,
                                 int32_t *sources, int32_t *partners) {
  const int age = task->wiring.max_delay;
  RvArrivals batch = {0,   synapses, sources, partners, rv_source_spikes(task, part, step - age),
                      age, {0, 0}};
  return batch;
}

/* As rv_first_from(), but a short row takes no branch. */
RV_DEVICE int rv_first_due(const int32_t *delays, int low, int high, int age) {
  while (high - low > RV_COUNTED_VECTORS * RV_WIDTH) {
    const int middle = low + (high - low) / 2;
    const bool before = delays[middle] < age;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  int first = low;
  RV_UNROLL
  for (int v = 0; v < RV_COUNTED_VECTORS * RV_WIDTH; v += RV_WIDTH)
    first += rv_count((rv_load_int(delays + low + v) < age) & (rv_lanes() < high - low - v));
  return first;
}

/* Goes on to the next spike, the oldest first. */
RV_DEVICE bool rv_next_arrival(const RvRunArgs *a, const RvTask *task, int part, int step,
                               RvArrivals *batch) {
  while (!rv_next_spike(a, &batch->spike)) {
    if (batch->age == task->wiring.min_delay)
      return false;
    batch->spike = rv_source_spikes(task, part, step - --batch->age);
  }
  const int32_t *offset = rv_row_offset(a, task, batch->spike.neuron, part);
  batch->row.first = rv_first_due(task->wiring.delays, offset[0], offset[1], batch->age);
  batch->row.end = offset[1];
  return true;
}

/* First lists only their places in the order of delays, so that the misses of the rest overlap. */
RV_DEVICE bool rv_next_arrivals(const RvRunArgs *a, const RvTask *task, int part, int step,
                                RvArrivals *batch) {
  const int32_t *delays = task->wiring.delays;
  const RvLookup lookup = task->wiring.by_delay;
  RvSpan *row = &batch->row;
  int count = 0;
  rv_sync();
  while (count < RV_BATCH && (row->end || rv_next_arrival(a, task, part, step, batch))) {
    const int due = rv_count((rv_load_int(delays + row->first) == batch->age) &
                             (rv_lanes() < row->end - row->first));
    rv_store_int(batch->synapses + count, rv_lanes() + row->first);
    rv_store_int(batch->sources + count, rv_splat_int(batch->spike.neuron));
    rv_sync();
    count += due;
    row->first += due;
    row->end = due == RV_WIDTH ? row->end : 0;
  }
  RV_SCATTERED (k, count) {
    batch->partners[k] = lookup.partners[batch->synapses[k]];
    batch->synapses[k] = lookup.synapses[batch->synapses[k]];
  }
  batch->count = count;
  return count > 0;
}
