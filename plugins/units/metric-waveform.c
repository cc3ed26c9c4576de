/* Where a unit lies and how large it is. */
#include "api/sorter.h"
#include "compute/monopole.h"
#include "metrics.h"

#define RADIUS 75.0 /* µm */
#define FAR_UM 120.0
#define LEAST_FAR_SITES 3
#define LEAST_EVEN_SITES 3
#define LEAST_Z 1.0F
#define FIT_STEPS 200

enum {
  CHANNEL,
  SHANK,
  DEPTH,
  X,
  AMPLITUDE,
  SNR,
  SOURCE_X,
  SOURCE_Y,
  SOURCE_Z,
  REACH,
  EVENNESS,
  SWING,
  COLUMN_COUNT
};

static const RvMetricColumn columns[] = {
    [CHANNEL] = {"channel", "Channel", "The recording's column on which it is largest, from 0"},
    [SHANK] = {"shank", "Shank", "That channel's shank"},
    [DEPTH] = {"depth", "Depth", "Its centre of mass along the probe", "µm", .primary = TRUE},
    [X] = {"x", "X", "Its centre of mass across the probe", "µm"},
    [AMPLITUDE] = {"amplitude", "Amplitude", "The peak of its mean waveform", RV_UNIT_SIGNAL, 1},
    [SNR] = {"snr", "SNR", "That peak over the channel's noise", .decimals = 1, .primary = TRUE,
             .leads = TRUE},
    [SOURCE_X] = {"monopole_x", "Source x",
                  "Where a point source would best explain the amplitudes", "µm", 1},
    [SOURCE_Y] = {"monopole_y", "Source depth", "That source's place along the probe", "µm", 1},
    [SOURCE_Z] = {"monopole_z", "Source distance", "That source's distance from the probe", "µm",
                  1},
    [REACH] = {"reach", "Reach", "The share of its size that it keeps 120 µm away or more",
               .decimals = 2},
    [EVENNESS] = {"evenness", "Evenness",
                  "The share of its size that it keeps on its weakest channel", .decimals = 2},
    [SWING] = {"swing", "Swing", "Its largest change within 0.2 ms, over its peak", .decimals = 2},
    {0},
};

/* From the peak-to-peak sizes on nearby sites, placed relative to the main one. */
static void locate(const RvSpikes *spikes, const RvWaveform *waveform, double *values) {
  RvSiteLanes sites[RV_GROUPS(waveform->channel_count, RV_WIDTH)];
  memset(sites, 0, sizeof sites);
  const RvChannel *main = &spikes->channels[waveform->channels[0]];
  int count = 0;
  float largest = 0;
  for (int c = 0; c < waveform->channel_count; c++) {
    const RvChannel *channel = &spikes->channels[waveform->channels[c]];
    float x = (float)(channel->x - main->x), y = (float)(channel->y - main->y);
    if (channel->shank != main->shank || hypotf(x, y) > RADIUS)
      continue;
    const float *wave = waveform->values + (gsize)c * spikes->waveform_samples;
    float low = wave[0], high = wave[0];
    for (int s = 1; s < spikes->waveform_samples; s++) {
      low = MIN(low, wave[s]);
      high = MAX(high, wave[s]);
    }
    RvSiteLanes *site = &sites[count / RV_WIDTH];
    int lane = count++ % RV_WIDTH;
    site->size[lane] = high - low, site->x[lane] = x, site->y[lane] = y, site->weight[lane] = 1;
    largest = MAX(largest, high - low);
  }
  if (!(largest > 0))
    return;
  RvMonopole centre = rv_fit_monopole(sites, RV_GROUPS(count, RV_WIDTH), LEAST_Z, 0);
  values[X] = main->x + (double)centre.x;
  values[DEPTH] = main->y + (double)centre.y;
  if (count < 4)
    return;
  RvMonopole source = rv_fit_monopole(sites, RV_GROUPS(count, RV_WIDTH), LEAST_Z, FIT_STEPS);
  values[SOURCE_X] = main->x + (double)source.x;
  values[SOURCE_Y] = main->y + (double)source.y;
  values[SOURCE_Z] = source.z;
}

static int find_peak(const RvWaveform *waveform, int samples) {
  int peak = 0;
  for (int i = 0; i < samples; i++)
    peak = fabsf(waveform->values[i]) > fabsf(waveform->values[peak]) ? i : peak;
  return peak;
}

/* At the moment of its peak. */
static double measure_evenness(const RvWaveform *waveform, int samples) {
  const float *values = waveform->values + find_peak(waveform, samples);
  float least = 1;
  for (gsize c = 1; c < (gsize)waveform->channel_count; c++)
    least = MIN(least, values[c * samples] / values[0]);
  return waveform->channel_count >= LEAST_EVEN_SITES ? least : NAN;
}

/* The median over far sites, at the moment of its peak. */
static double measure_reach(const RvSpikes *spikes, const RvWaveform *waveform) {
  const RvChannel *main = &spikes->channels[waveform->channels[0]];
  const int samples = spikes->waveform_samples;
  g_autofree float *shares = g_new(float, waveform->channel_count);
  const float *values = waveform->values;
  int count = 0, peak = find_peak(waveform, samples);
  for (int c = 1; c < waveform->channel_count; c++) {
    const RvChannel *channel = &spikes->channels[waveform->channels[c]];
    if (channel->shank != main->shank ||
        hypot(channel->x - main->x, channel->y - main->y) >= FAR_UM)
      shares[count++] = fabsf(values[c * samples + peak] / values[peak]);
  }
  return count >= LEAST_FAR_SITES ? rv_median(shares, count) : NAN;
}

static void measure_unit(const RvSpikes *spikes, const RvUnit *unit, double *values) {
  if (unit->waveform.channel_count == 0)
    return;
  int channel = unit->waveform.channels[0];
  values[CHANNEL] = spikes->channels[channel].column;
  values[SHANK] = spikes->channels[channel].shank;
  values[AMPLITUDE] = rv_waveform_get_peak(&unit->waveform, spikes->waveform_samples);
  if (spikes->noise && spikes->noise[channel] > 0)
    values[SNR] = values[AMPLITUDE] / spikes->noise[channel];
  values[SWING] = rv_measure_swing(unit->waveform.values, spikes->waveform_samples, spikes->rate);
  values[EVENNESS] = measure_evenness(&unit->waveform, spikes->waveform_samples);
  if (spikes->unplaced)
    return;
  locate(spikes, &unit->waveform, values);
  values[REACH] = measure_reach(spikes, &unit->waveform);
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  measure_each(job, sorting->spikes, units, count, measure_unit, COLUMN_COUNT, values);
  return TRUE;
}

const RvMetric waveform_metric = {.columns = columns, .measure = measure};
