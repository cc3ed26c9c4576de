#include "spectrum.h"

#include "welch.h"

#define SEGMENT_SECONDS 1.0
#define MOST_SEGMENTS 128
/* In one segment and in all, which bound the memory and the time on a large probe. */
#define MOST_SEGMENT_VALUES (1 << 24)
#define MOST_VALUES (1 << 27)
#define FEWEST_SAMPLES 4
/* Channels that are taken out of the frames together, since they share a cache line. */
#define BLOCK 16
#define FIELD_BOTTOM_HZ 1
#define SPIKE_TOP_HZ 6000
#define UNSOUND_RATIO 5

typedef struct {
  const Field *field;
  int length, bins;
  GArray *starts; /* gint64 */
  float *frames;
  float *power;
  int *counts;       /* [channel]: the segments without a gap */
  GPtrArray *spares; /* Periodogram, one for each thread */
} Work;

static gboolean add_block(gpointer data, int block, int thread, GError **error) {
  const Work *work = data;
  const RvRecording *recording = work->field->recording;
  const gsize channels = recording->channel_count, first = (gsize)block * BLOCK;
  const gsize count = MIN(BLOCK, channels - first), length = work->length;
  g_autofree float *rows = g_new(float, count *length);
  for (gsize t = 0; t < length; t++)
    for (gsize i = 0; i < count; i++)
      rows[i * length + t] = work->frames[t * channels + first + i];
  for (gsize c = first; c < first + count; c++)
    work->counts[c] += periodogram_add(work->spares->pdata[thread], rows + (c - first) * length,
                                       pow(recording->channels[c].uv_per_bit, 2),
                                       work->power + c * work->bins, work->bins);
  return TRUE;
}

static GVariant *measure(RvJob *job, gpointer data, GError **error) {
  Work *work = data;
  const int channels = work->field->recording->channel_count;
  const gsize size = (gsize)channels * work->bins;
  g_autofree float *power = work->power = g_new0(float, size);
  g_autofree int *counts = work->counts = g_new0(int, channels);
  g_autoptr(GPtrArray) spares = work->spares =
      g_ptr_array_new_with_free_func((GDestroyNotify)periodogram_free);
  for (int i = 0; i < rv_device_get_threads(job->device); i++)
    g_ptr_array_add(spares, periodogram_new(work->length, work->field->recording->rate));
  g_autofree float *frames = work->frames = g_new(float, (gsize)channels * work->length);
  for (guint i = 0; i < work->starts->len; i++)
    if (!rv_recording_read(work->field->recording, g_array_index(work->starts, gint64, i),
                           work->length, frames, channels, error) ||
        !rv_job_for_each(job, RV_GROUPS(channels, BLOCK), add_block, work, error))
      return NULL;
  for (gsize c = 0; c < (gsize)channels; c++)
    for (gsize i = c * work->bins; i < (c + 1) * work->bins; i++)
      power[i] = counts[c] ? power[i] / (float)counts[c] : NAN;
  return rv_variant_take(g_steal_pointer(&power), size * sizeof(float));
}

/* Segments overlap by half where the recording is short, and are spread over it where it is long.
 */
static GArray *list_starts(const RvRecording *recording, int length) {
  const gint64 half = length / 2, room = recording->samples - length;
  const gint64 most = CLAMP(MOST_VALUES / length / recording->channel_count, 2, MOST_SEGMENTS);
  const gint64 step = MAX(half, RV_GROUPS(room, most - 1));
  GArray *starts = g_array_new(FALSE, FALSE, sizeof(gint64));
  for (gint64 start = 0; start <= room; start += step)
    if (is_unbroken(recording, start, length))
      g_array_append_val(starts, start);
  return starts;
}

gboolean spectrum_measure(const Field *field, Spectrum *spectrum, GError **error) {
  const RvRecording *recording = field->recording;
  int length = periodogram_round(CLAMP(round(SEGMENT_SECONDS * recording->rate), FEWEST_SAMPLES,
                                       (double)MOST_SEGMENT_VALUES / recording->channel_count));
  g_autoptr(GArray) starts = list_starts(recording, length);
  while (starts->len == 0 && length > FEWEST_SAMPLES) {
    g_array_unref(starts);
    starts = list_starts(recording, length = periodogram_round(length / 2.0));
  }
  if (starts->len == 0)
    return rv_fail(error, "%s: it is too short to have a spectrum", recording->path);
  Work work = {field, length, length / 2 + 1, starts};
  *spectrum =
      (Spectrum){work.bins, (int)starts->len, recording->rate / length, length / recording->rate,
                 .kept = field_recall(field, "spectrum", NULL, 0, measure, &work, error)};
  spectrum->power = spectrum->kept ? g_variant_get_data(spectrum->kept) : NULL;
  return spectrum->kept != NULL;
}

void spectrum_clear(Spectrum *spectrum) { g_clear_pointer(&spectrum->kept, g_variant_unref); }

/* The root of the power from `low` up to before `high`; NAN if it has none of that band. */
static double get_rms(const Spectrum *spectrum, int channel, double low, double high) {
  const int first = (int)fmin(ceil(low / spectrum->step), spectrum->bins);
  const int end = (int)fmin(ceil(high / spectrum->step), spectrum->bins);
  double sum = first < end ? 0 : NAN;
  for (int k = first; k < end; k++)
    sum += spectrum->power[(gsize)channel * spectrum->bins + k];
  return sqrt(sum * spectrum->step);
}

double spectrum_get_field_rms(const Spectrum *spectrum, int channel) {
  return get_rms(spectrum, channel, FIELD_BOTTOM_HZ, FIELD_TOP_HZ);
}

double spectrum_get_spike_rms(const Spectrum *spectrum, int channel) {
  return get_rms(spectrum, channel, FIELD_TOP_HZ, SPIKE_TOP_HZ);
}

/* The top of the spectrum tells of the site, where the rest tells of the tissue. */
gboolean *spectrum_find_sound(const Field *field, const Spectrum *spectrum) {
  const int count = field->recording->channel_count;
  const double top = (spectrum->bins - 1) * spectrum->step;
  g_autofree float *levels = g_new(float, 2 * count);
  guint32 live = 0;
  for (int c = 0; c < count; c++) {
    levels[c] = (float)get_rms(spectrum, c, fmin(FIELD_TOP_HZ, top / 2), SPIKE_TOP_HZ);
    if (levels[c] > 0)
      levels[count + live++] = levels[c];
  }
  const double usual = live ? rv_median(levels + count, live) : NAN;
  gboolean *sound = g_new(gboolean, count);
  for (int c = 0; c < count; c++)
    sound[c] = !field->recording->channels[c].disabled && levels[c] > usual / UNSOUND_RATIO &&
               levels[c] < usual * UNSOUND_RATIO;
  return sound;
}

int choose_channel(const Field *field, GError **error) {
  const RvRecording *recording = field->recording;
  int best = (int)rv_job_number(field->job, &rhythm_params[PARAM_CHANNEL]);
  if (best >= recording->channel_count) {
    (void)rv_fail_usage(error, "%s: lfp_channel must be under its %d channels", recording->path,
                        recording->channel_count);
    return -1;
  }
  g_auto(Spectrum) spectrum = {0};
  if (best >= 0 || !spectrum_measure(field, &spectrum, error))
    return best;
  g_autofree gboolean *sound = spectrum_find_sound(field, &spectrum);
  const double low = rv_job_number(field->job, &rhythm_params[PARAM_LOW]);
  const double high =
      fmax(rv_job_number(field->job, &rhythm_params[PARAM_HIGH]), low + spectrum.step);
  double strongest = 0;
  for (int c = 0; c < recording->channel_count; c++) {
    const double rms = sound[c] ? get_rms(&spectrum, c, low, high) : NAN;
    best = rms > strongest ? c : best;
    strongest = fmax(strongest, rms);
  }
  return MAX(best, 0);
}
