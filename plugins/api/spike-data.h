/* What is known of single spikes: their features, and their waveforms in the recording. Worker
 * threads. Lists of spikes are indices into the RvSpikes. */
#pragma once

#include "api/sorting.h"

/* Up to `limit` of a unit's spikes, spread evenly, as a GArray of guint32. */
GArray *rv_unit_take_sample(const RvUnit *unit, guint limit);

/* The sample at which most templates peak, for files that do not say. */
int rv_spikes_find_usual_peak(const RvSpikes *spikes);

/* No more features than this describe a unit; channels past it are left out. */
#define RV_MAX_UNIT_FEATURES 96

typedef struct {
  int count;
  int channels[RV_MAX_UNIT_FEATURES];
} RvFeatureChannels;

/* Those of the template that most of its spikes have. None, if there are no features. */
RvFeatureChannels rv_unit_get_feature_channels(const RvUnit *unit, const RvSpikes *spikes);
/* Fills [channel][component] rows that are `stride` floats apart with a value per spike, which is 0
 * where the spike has no finite features on that channel. */
void rv_spikes_gather_features(const RvSpikes *spikes, const guint32 *indices, guint count,
                               const RvFeatureChannels *channels, float *rows, gsize stride);

/* [spike][channel][RvSpikes.waveform_samples], to g_free(): high-passed at 300 Hz, less the mean
 * over channels if there are many, and in the waveforms' unit. */
float *rv_read_snippets(RvJob *job, const RvRecording *recording, const RvSpikes *spikes,
                        const guint32 *indices, guint count, const int *channels, int channel_count,
                        GError **error);
/* Up to `limit` spikes that are quick to read: where the recording has to be decoded in chunks,
 * they come in a few runs. */
GArray *rv_unit_choose_snippets(const RvUnit *unit, const RvRecording *recording, guint limit);
/* Replaces the shape of a unit's waveform by the mean of some of its spikes, and keeps its size. */
gboolean rv_unit_read_waveform(RvJob *job, RvUnit *unit, const RvRecording *recording,
                               const RvSpikes *spikes, GError **error);

/* The spikes of the smaller of two clouds that a unit's features or amplitudes form, as a GArray of
 * guint32; or NULL if they form one. */
GArray *rv_unit_find_split(RvDevice *device, const RvUnit *unit, const RvSpikes *spikes);
