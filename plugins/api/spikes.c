#include "api/sorting.h"

#include "api/resident.h"

RvSpikes *rv_spikes_new(const RvRecording *recording) {
  RvSpikes *spikes = g_atomic_rc_box_new0(RvSpikes);
  spikes->kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  if (recording) {
    spikes->rate = recording->rate;
    spikes->samples = recording->samples;
    spikes->channel_count = recording->channel_count;
    spikes->channels = g_memdup2(recording->channels, recording->channel_count * sizeof(RvChannel));
    spikes->has_gain = recording->has_gain;
    spikes->unplaced = !recording->has_positions;
  }
  return spikes;
}

RvSpikes *rv_spikes_ref(RvSpikes *spikes) { return g_atomic_rc_box_acquire(spikes); }

static gboolean is_kept(const RvSpikes *spikes, gconstpointer array) {
  for (guint i = 0; i < spikes->kept->len; i++)
    if (g_bytes_get_data(spikes->kept->pdata[i], NULL) == array)
      return TRUE;
  return FALSE;
}

static void clear_spikes(gpointer data) {
  RvSpikes *spikes = data;
  for (int i = 0; spikes->waveforms && i < spikes->template_count; i++)
    rv_waveform_clear(&spikes->waveforms[i]);
  gpointer arrays[] = {
      spikes->channels,         spikes->noise,      spikes->whitening,    spikes->times,
      spikes->templates,        spikes->amplitudes, spikes->positions,    spikes->waveforms,
      spikes->features,         spikes->drift,      spikes->drift_depths, spikes->feature_index,
      spikes->feature_waveforms};
  for (gsize i = 0; i < G_N_ELEMENTS(arrays); i++) {
    rv_resident_forget(arrays[i]);
    if (!is_kept(spikes, arrays[i]))
      g_free(arrays[i]);
  }
  g_ptr_array_unref(spikes->kept);
}

void rv_spikes_unref(RvSpikes *spikes) { g_atomic_rc_box_release_full(spikes, clear_spikes); }

gpointer rv_spikes_keep(RvSpikes *spikes, GBytes *bytes) {
  g_ptr_array_add(spikes->kept, bytes);
  return (gpointer)g_bytes_get_data(bytes, NULL);
}

int rv_spikes_find_feature_slot(const RvSpikes *spikes, int template_id, int channel) {
  const gint32 *index = spikes->feature_index + (gsize)template_id * spikes->feature_channels;
  for (int slot = 0; slot < spikes->feature_channels; slot++)
    if (index[slot] == channel)
      return slot;
  return -1;
}

const char *rv_spikes_get_unit(const RvSpikes *spikes) {
  return spikes->has_gain ? "µV" : "ADC counts";
}

static float largest_magnitude(const float *values, int count) {
  float largest = 0;
#pragma omp simd reduction(max : largest)
  for (int i = 0; i < count; i++)
    largest = MAX(fabsf(values[i]), largest);
  return largest;
}

float rv_waveform_get_peak(const RvWaveform *waveform, int samples) {
  return waveform->channel_count ? largest_magnitude(waveform->values, samples) : 0;
}

typedef struct {
  float peak;
  int row;
} Strength;

static int strongest_first(const void *left, const void *right) {
  const Strength *a = left, *b = right;
  return a->peak == b->peak ? a->row - b->row : a->peak > b->peak ? -1 : 1;
}

RvWaveform rv_waveform_new(const float *dense, const int *channels, int count, int samples,
                           int limit) {
  if (count == 0)
    return (RvWaveform){0};
  g_autofree Strength *order = g_new(Strength, count);
  g_autofree float *peaks = g_new(float, count);
  for (int row = 0; row < count; row++) {
    peaks[row] = largest_magnitude(dense + (gsize)row * samples, samples);
    order[row] = (Strength){peaks[row], row};
  }
  int kept = CLAMP(limit, 1, count), strong = 0;
  float least = rv_select_rank(peaks, count, count - kept);
  for (int row = 0; row < count; row++)
    if (!(order[row].peak < least))
      order[strong++] = order[row];
  qsort(order, strong, sizeof *order, strongest_first);

  while (kept > 1 && order[kept - 1].peak == 0)
    kept--;
  RvWaveform waveform = {kept, g_new(int, kept), g_new(float, (gsize)kept *samples)};
  for (int i = 0; i < kept; i++) {
    int row = order[i].row;
    waveform.channels[i] = channels ? channels[row] : row;
    for (int s = 0; s < samples; s++)
      waveform.values[i * samples + s] = dense[(gsize)row * samples + s];
  }
  return waveform;
}

RvWaveform rv_waveform_mix(const RvSpikes *spikes, const RvWaveform *waveforms,
                           const float *weights, int count) {
  int samples = spikes->waveform_samples, limit = 0;
  g_autofree float *dense = g_new0(float, (gsize)spikes->channel_count *samples + 1);
  for (int i = 0; i < count; i++) {
    const RvWaveform *part = &waveforms[i];
    if (weights[i] == 0)
      continue;
    limit = MAX(limit, part->channel_count);
    for (int c = 0; c < part->channel_count; c++)
      for (int s = 0; s < samples; s++)
        dense[part->channels[c] * samples + s] += weights[i] * part->values[c * samples + s];
  }
  return rv_waveform_new(dense, NULL, limit ? spikes->channel_count : 0, samples, limit);
}

RvBuckets rv_waveforms_by_channel(const RvSpikes *spikes, const RvWaveform *const *waveforms,
                                  int count) {
  g_autofree gint32 *channels = g_new(gint32, count + 1);
  for (int i = 0; i < count; i++)
    channels[i] = waveforms[i]->channel_count ? waveforms[i]->channels[0] : -1;
  return rv_buckets_new(channels, count, spikes->channel_count);
}

void rv_waveform_move(RvWaveform *to, RvWaveform *from) {
  rv_waveform_clear(to);
  *to = *from;
  *from = (RvWaveform){0};
}

void rv_waveform_clear(RvWaveform *waveform) {
  g_free(waveform->channels);
  g_free(waveform->values);
  *waveform = (RvWaveform){0};
}
