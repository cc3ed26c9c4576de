#include "api/spike-data.h"

#define VOTERS 64U
#define LOOKAHEAD 12

GArray *rv_unit_take_sample(const RvUnit *unit, guint limit) {
  guint count = MIN(unit->count, limit);
  GArray *sample = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint32)), count);
  for (guint n = 0; n < count; n++)
    g_array_index(sample, guint32, n) = rv_unit_sample(unit, n, count);
  return sample;
}

static int find_usual_template(const RvUnit *unit, const RvSpikes *spikes) {
  if (rv_unit_is_template(unit, spikes))
    return unit->id;
  int templates[VOTERS], usual = 0, most = 0;
  guint count = MIN(unit->count, VOTERS);
  for (guint n = 0; n < count; n++) {
    int votes = 0;
    templates[n] = spikes->templates[rv_unit_sample(unit, n, count)];
    for (guint m = 0; m <= n; m++)
      votes += templates[m] == templates[n];
    usual = votes > most ? templates[n] : usual;
    most = MAX(most, votes);
  }
  return usual;
}

RvFeatureChannels rv_unit_get_feature_channels(const RvUnit *unit, const RvSpikes *spikes) {
  RvFeatureChannels result = {0};
  if (!spikes->features)
    return result;
  int template = find_usual_template(unit, spikes),
      limit = RV_MAX_UNIT_FEATURES / spikes->feature_components;
  for (int slot = 0; slot < spikes->feature_channels && result.count < limit; slot++) {
    int channel = spikes->feature_index[(gsize) template * spikes->feature_channels + slot];
    if (channel >= 0 && rv_spikes_find_feature_slot(spikes, template, channel) == slot)
      result.channels[result.count++] = channel;
  }
  return result;
}

/* A unit's spikes lie far apart, so each is a wait for memory unless it is asked for early. */
static void prefetch(const RvSpikes *spikes, guint32 spike) {
  gsize size =
      spikes->features_reversed ? 0 : (gsize)spikes->feature_components * spikes->feature_channels;
  __builtin_prefetch(spikes->templates + spike);
  for (gsize i = 0; i < size + 15; i += 16)
    __builtin_prefetch(spikes->features + spike * size + MIN(i, size));
}

void rv_spikes_gather_features(const RvSpikes *spikes, const guint32 *indices, guint count,
                               const RvFeatureChannels *channels, float *rows, gsize stride) {
  int slots[RV_MAX_UNIT_FEATURES], template = -1;
  for (guint n = 0; n < count; n++) {
    prefetch(spikes, indices[MIN(n + LOOKAHEAD, count - 1)]);
    if (n == 0 || spikes->templates[indices[n]] != template) {
      template = spikes->templates[indices[n]];
      for (int c = 0; c < channels->count; c++)
        slots[c] = rv_spikes_find_feature_slot(spikes, template, channels->channels[c]);
    }
    float *at = rows + n;
    for (int c = 0; c < channels->count; c++)
      for (int component = 0; component < spikes->feature_components; component++, at += stride) {
        float value =
            slots[c] < 0 ? 0 : rv_spikes_get_feature(spikes, indices[n], component, slots[c]);
        *at = isfinite(value) ? value : 0;
      }
  }
}
