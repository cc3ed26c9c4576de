#pragma once

#include "api/metric.h"

/* Takes over memory from g_malloc() that lists the spikes of one unit, or of many end to end. */
GBytes *rv_spike_list_take(guint32 *indices, gsize count);
/* As rv_unit_new(), but it shares a stretch of such a list. */
RvUnit *rv_unit_new_within(const RvSpikes *spikes, int id, GBytes *list, guint32 first,
                           guint32 count);

/* The share of the smaller of two measured units that is counted twice; 0 unless that is clear. */
float rv_units_measure_doubling(const RvUnit *a, const RvUnit *b, const RvSpikes *spikes);

/* Fails unless the name can be that of a tag. */
gboolean rv_sorting_check_tag(const RvSorting *sorting, const char *column, GError **error);
/* Drops the metrics that depend on neighbours from the units near one that has come or gone, so
 * that they are measured again. `sorting` has not been handed on yet. */
void rv_sorting_forget_near(RvSorting *sorting, const RvUnit *changed);
/* The spikes of the smaller of two clouds that a unit's features or amplitudes form, as a GArray of
 * guint32; or NULL if they form one. */
GArray *rv_unit_find_split(RvDevice *device, const RvUnit *unit, const RvSpikes *spikes);
/* Replaces the shape of a unit's waveform by the mean of some of its spikes, and keeps its size. */
gboolean rv_unit_read_waveform(RvJob *job, RvUnit *unit, const RvRecording *recording,
                               const RvSpikes *spikes, GError **error);
/* The spikes of some RvUnit entries as one neuron's, as guint32. Those that a larger unit has too
 * are added to `duplicates` instead. */
GArray *rv_units_unite(const GPtrArray *units, const RvSpikes *spikes, GArray *duplicates);
