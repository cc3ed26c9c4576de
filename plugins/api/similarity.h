/* Which units look alike, which may be one neuron, and which may be two. Worker threads. */
#pragma once

#include "api/sorting.h"

/* [row][column], to g_free(): the cosine between two waveforms at the best of a few lags, or 0 if
 * that is negative or neither has the other's strongest channel. Rows are the first `rows` from
 * `first`; columns are all `count`. */
float *rv_waveforms_compare(RvDevice *device, const RvSpikes *spikes,
                            const RvWaveform *const *waveforms, int count, int first, int rows);
/* The same for a sorting's units, in order. */
float *rv_sorting_compare(RvDevice *device, const RvSorting *sorting, int first, int rows);

typedef struct {
  int id, other;
  float score; /* their similarity, from 0 to 1 */
} RvUnitPair;

/* All three give RvUnitPair, most alike first. The first has each pair of units once. */
GArray *rv_sorting_list_alike(RvDevice *device, const RvSorting *sorting, float least);
GArray *rv_sorting_find_similar(RvDevice *device, const RvSorting *sorting, int id);
/* Pairs that look alike and whose cross-correlogram does not rule out one neuron. */
GArray *rv_sorting_suggest_merges(RvDevice *device, const RvSorting *sorting);
