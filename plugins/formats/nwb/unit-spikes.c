/* The file has spikes unit by unit, and a sorting has them in order of time. They are dealt out to
 * stretches of time, each of which is then sorted within the cache. */
#include "units.h"

#define STRETCH_SPIKES 4096
#define MOST_STRETCHES 2048
#define RADIX_BITS 9

typedef union {
  double seconds;
  gint64 sample;
} Time;

typedef struct {
  RvSpikes *spikes;
  Time *times;   /* unit by unit */
  int shift;     /* from a time to its stretch */
  guint32 *ends; /* [stretch + 1], from 0 */
} Stretches;

typedef struct {
  gint64 time;
  gint32 row;
  float amplitude;
} Spike;

/* The seconds become samples where they stand, since fresh memory costs more than the arithmetic.
 */
static void convert_batch(gpointer data, int batch, int thread) {
  const Stretches *all = data;
  const RvClock *clock = all->spikes->clock;
  const RvStretch only = *rv_clock_get_stretch(clock, 0);
  const gboolean is_even = clock->stretches->len == 1;
  const gint64 first = (gint64)batch * STRETCH_SPIKES,
               end = MIN(first + STRETCH_SPIKES, all->spikes->count),
               last = all->spikes->samples - 1;
  for (Time *time = all->times + first; time < all->times + end; time++) {
    gint64 sample = is_even ? (gint64)((time->seconds - only.start_s) * only.rate + 0.5)
                            : rv_clock_to_sample(clock, time->seconds);
    time->sample = CLAMP(sample, 0, last);
  }
}

static void deal_out(const Stretches *all, int count, const RvRagged *rows, const float *sizes) {
  const RvSpikes spikes = *all->spikes;
  const Time *times = all->times;
  const int shift = all->shift;
  guint32 *cursors = all->ends + 1;
  for (gint64 i = 0; i < spikes.count; i++)
    cursors[(times[i].sample >> shift) + 1]++;
  for (int stretch = 0; stretch < count; stretch++)
    cursors[stretch + 1] += cursors[stretch];
  for (guint row = 0, i = 0; row < rows->ends->len; row++)
    for (guint end = rv_ragged_get_start(rows, row + 1); i < end; i++) {
      guint32 at = cursors[times[i].sample >> shift]++;
      spikes.times[at] = times[i].sample;
      spikes.templates[at] = (gint32)row;
      /* The processor cannot follow so many streams itself. */
      __builtin_prefetch(spikes.times + at + 8, 1);
      __builtin_prefetch(spikes.templates + at + 16, 1);
      if (sizes) {
        spikes.amplitudes[at] = fabsf(sizes[i]);
        __builtin_prefetch(spikes.amplitudes + at + 16, 1);
      }
    }
}

/* One round of a radix sort, which keeps units in order among spikes of the same time. */
static void sort_by_digit(const Spike *from, Spike *to, guint32 count, int shift) {
  const gint64 mask = (1 << RADIX_BITS) - 1;
  guint32 places[(1 << RADIX_BITS) + 1] = {0};
  for (guint32 i = 0; i < count; i++)
    places[(from[i].time >> shift & mask) + 1]++;
  for (int digit = 0; digit < mask; digit++)
    places[digit + 1] += places[digit];
  for (guint32 i = 0; i < count; i++)
    to[places[from[i].time >> shift & mask]++] = from[i];
}

static void sort_stretch(gpointer data, int stretch, int thread) {
  const Stretches *all = data;
  const RvSpikes spikes = *all->spikes;
  guint32 first = all->ends[stretch], count = all->ends[stretch + 1] - first;
  g_autofree Spike *list = g_new(Spike, count), *spare = g_new(Spike, count);
  for (guint32 i = 0, at = first; i < count; i++, at++)
    list[i] = (Spike){spikes.times[at], spikes.templates[at],
                      spikes.amplitudes ? spikes.amplitudes[at] : 0};
  for (int shift = 0; shift < all->shift; shift += 2 * RADIX_BITS) {
    sort_by_digit(list, spare, count, shift);
    sort_by_digit(spare, list, count, shift + RADIX_BITS);
  }
  for (guint32 i = 0, at = first; i < count; i++, at++) {
    spikes.times[at] = list[i].time;
    spikes.templates[at] = list[i].row;
    if (spikes.amplitudes)
      spikes.amplitudes[at] = list[i].amplitude;
  }
}

void rv_nwb_fill_spikes(const RvNwbUnits *reader, RvRagged *times) {
  RvSpikes *spikes = reader->spikes;
  g_auto(RvRagged) sizes = {0};
  gboolean has_sizes = rv_ragged_read(reader, "spike_amplitudes", H5T_NATIVE_FLOAT, &sizes) &&
                       sizes.values->len == times->values->len;
  spikes->count = times->values->len;
  spikes->times = rv_new_large(gint64, spikes->count);
  spikes->templates = rv_new_large(gint32, spikes->count);
  spikes->amplitudes = has_sizes ? rv_new_large(float, spikes->count) : NULL;
  gint64 wanted = CLAMP(spikes->count / STRETCH_SPIKES, 1, MOST_STRETCHES);
  int shift = (int)g_bit_storage(spikes->samples / wanted),
      count = (int)(spikes->samples >> shift) + 1;
  g_autofree guint32 *ends = g_new0(guint32, count + 2);
  Stretches all = {spikes, (Time *)times->values->data, shift, ends};
  rv_parallel_for(reader->job->device, (int)RV_GROUPS(spikes->count, STRETCH_SPIKES), convert_batch,
                  &all);
  deal_out(&all, count, times, has_sizes ? (const float *)sizes.values->data : NULL);
  rv_parallel_for(reader->job->device, count, sort_stretch, &all);
}
