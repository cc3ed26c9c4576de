/* A sample is most like the one a frame earlier, on its own channel. So the difference between the
 * stored values dips at a lag of one frame, whatever the user thinks a frame is. */
#include "form.h"

#include <math.h>

#define NARROWEST_GUESS 3
#define WIDEST_GUESS 8192
/* Where the file's size gives no hint, widths are tried up to this one. */
#define WIDEST_BLIND_GUESS 520
/* Values are clipped this many mean deviations from their mean, so that artefacts do not decide. */
#define CLIP 6
/* A dip of less than this share of the difference at the given width may be chance. */
#define CLEAR_DIP 0.02
/* Fewer steps between frames than this say too little. */
#define FEWEST_FRAMES 256

typedef struct {
  const float *values;
  gint64 count;
  int given; /* width */
  double margin;
} Series;

/* The mean square of the difference between values this far apart. */
RV_WIDE_VECTORS static double measure(const Series *series, gint64 lag) {
  enum { LANES = 16 };
  float sums[LANES] = {0};
  const gint64 count = (series->count - lag) / LANES * LANES;
  for (gint64 i = 0; i < count; i += LANES)
    for (int j = 0; j < LANES; j++) {
      float step = series->values[i + j + lag] - series->values[i + j];
      sums[j] += step * step;
    }
  double sum = 0;
  for (int j = 0; j < LANES; j++)
    sum += sums[j];
  return count > 0 ? sum / (double)count : INFINITY;
}

static void normalise(float *values, gint64 count) {
  double mean = 0, deviation = G_MINDOUBLE, finite = G_MINDOUBLE;
  for (gint64 i = 0; i < count; i++) {
    mean += isfinite(values[i]) ? values[i] : 0;
    finite += isfinite(values[i]);
  }
  mean /= finite;
  for (gint64 i = 0; i < count; i++)
    deviation += isfinite(values[i]) ? fabs(values[i] - mean) / finite : 0;
  for (gint64 i = 0; i < count; i++)
    values[i] = isfinite(values[i]) ? (float)CLAMP((values[i] - mean) / deviation, -CLIP, CLIP) : 0;
}

/* A counter or other test signal, which has no noise to judge by. */
static gboolean is_pattern(const float *values, gint64 count) {
  gint64 even = 0;
  for (gint64 i = 2; i < count; i++)
    even +=
        values[i] != values[i - 1] && values[i] - values[i - 1] == values[i - 1] - values[i - 2];
  return 2 * even > count;
}

/* How far the difference at this lag lies below that at the lags next to it. */
static double measure_dip(const Series *series, int lag) {
  return fmin(measure(series, lag - 1), measure(series, lag + 1)) - measure(series, lag);
}

/* Neighbouring channels are alike too, which makes dips at short lags. Only those of a frame come
 * back at every multiple. */
static gboolean is_period(const Series *series, int width) {
  int multiple = (series->given + width - 1) / width * width;
  return multiple == width || measure_dip(series, multiple) > series->margin;
}

/* If the given width is several frames, then one frame more dips too. But channels that were saved
 * twice are no sign of it. */
static gboolean is_part(const Series *series, int width) {
  gint64 copies = 0;
  for (const float *at = series->values; at + series->given < series->values + series->count; at++)
    copies += (*at == at[width]) - (*at == at[series->given]);
  return 3 * copies < series->count &&
         measure_dip(series, series->given + width) > series->margin / 2 &&
         measure(series, series->given + width) < measure(series, 2L * series->given);
}

/* The mean square of the steps over `lag` values, from every `stride`th. None counts over `most`.
 */
static double measure_some(const Series *series, int first, int stride, int lag, double most) {
  double sum = 0, count = G_MINDOUBLE;
  for (gint64 i = first; i + lag < series->count; i += stride, count++)
    sum += fmin(pow(series->values[i + lag] - series->values[i], 2), most);
  return sum / count;
}

/* A tone on all channels comes back after several frames too, but steps between each two. */
static gboolean is_tone(const Series *series, int width) {
  const int given = series->given, frames = width / given;
  if (width % given || frames < 3 || given < 2)
    return FALSE;
  double between = (frames * measure_some(series, given - 1, given, 1, INFINITY) -
                    measure_some(series, width - 1, width, 1, INFINITY)) /
                   (frames - 1);
  return between > measure(series, given) / 2 &&
         between > 3 * measure_some(series, 0, given, 1, INFINITY);
}

/* The width that fits the samples clearly better than the given one; or 0. */
static int find_better_width(const Series *series, gint64 total) {
  const int given = series->given;
  const double to_beat = measure(series, given) - 2 * series->margin;
  const double own = given < NARROWEST_GUESS ? 0 : fmax(measure_dip(series, given), 0);
  const int blind = total % given && own < series->margin ? WIDEST_BLIND_GUESS : 0;
  double deepest = series->margin;
  int better = 0;
  for (int width = NARROWEST_GUESS; width <= MIN(WIDEST_GUESS, series->count / 8); width++) {
    if (!(total % width == 0 || ABS(width - given) <= 1 || width <= blind) ||
        measure(series, width) >= to_beat)
      continue;
    double dip = measure_dip(series, width);
    gboolean fits = given % width == 0 && own > series->margin
                        ? dip > own && is_part(series, width)
                        : dip > 1.5 * own && is_period(series, width);
    if (fits && dip > deepest && !is_tone(series, width)) {
      better = width;
      deepest = 1.2 * dip; /* a multiple must do clearly better */
    }
  }
  return better;
}

/* The mean square of the steps into frames of this width. `start` is the series' place in the file.
 */
static double measure_seams(const Series *series, gint64 start, int width, double most) {
  return measure_some(series, width - 1 - (int)(start % width), width, 1, most);
}

/* A strong signal that all channels share leaves no dip. But it holds still within a frame, and
 * steps between two by as much as any channel does. Returns the width that shows this; or 0. */
static int find_width_by_seams(const Series *series, gint64 start, gint64 total) {
  const int given = series->given;
  const double next = measure(series, 1), own = measure_seams(series, start, given, INFINITY);
  /* Pulses that recur on all channels, as from mains, make seams at a multiple of the true width.
   */
  const gboolean dips = measure_dip(series, given) > series->margin;
  double largest = 0;
  int better = 0;
  for (int width = NARROWEST_GUESS; width <= series->count / FEWEST_FRAMES; width++) {
    if (total % width || (dips && width > given && width % given == 0))
      continue;
    double seam = measure_seams(series, start, width, INFINITY);
    double within = (width * next - seam) / (width - 1);
    if (seam < 3 * within || seam < 1.2 * largest)
      continue;
    double frame = measure(series, width);
    gboolean is_inner =
        given % width == 0 && seam > 0.9 * own && frame < 0.8 * measure(series, given);
    if ((is_inner || seam > 1.5 * own) && seam < 1.25 * frame &&
        measure_seams(series, start, width, 9 * frame) > 0.8 * frame) {
      better = width;
      largest = seam;
    }
  }
  return better;
}

/* Neighbouring channels move together. A file that is one stretch many times over does so exactly.
 */
static gboolean is_pair_alike(const RvExcerpt *excerpt) {
  const gint64 count = (gint64)excerpt->pair_count;
  g_autofree float *a = g_new(float, 2 * count);
  const float *b = a + count;
  rv_samples_convert(excerpt->form.type, excerpt->pair, 2 * count, a);
  double agreement = 0, same = 0;
  for (gint64 i = 1; i < count; i++) {
    float product = (a[i] - a[i - 1]) * (b[i] - b[i - 1]);
    agreement += (product > 0) - (product < 0);
    same += a[i] == b[i];
  }
  return agreement > 6 * sqrt((double)count) && 2 * same < (double)count;
}

/* The step into a frame's first column crosses both the probe and time, so it is no smaller than
 * that over a whole frame. Where it is like any other, the values follow each other in time. */
static gboolean lacks_frames(const Series *series, const RvExcerpt *excerpt) {
  const int given = series->given;
  const double most = 4 * measure(series, given);
  const double own = measure_some(series, 0, 1, given, most);
  const double next = measure_some(series, 0, 1, 1, most);
  const double first = measure_some(series, given - 1, given, 1, most);
  if (measure_dip(series, given) > series->margin)
    return FALSE;
  return next < 0.8 * own
             ? first < (2 * next + own) / 3 && 1.05 * next < measure_some(series, 0, 1, 2, most)
             : first < 1.1 * next && measure(series, 2) > 0.9 * measure(series, 1) &&
                   is_pair_alike(excerpt);
}

/* Whether the largest step by far is into this column, while that into the first is a small one. */
static gboolean starts_at(const Series *series, int first) {
  const int given = series->given;
  const double step = measure_some(series, first - 1, given, 1, INFINITY);
  for (int column = 1; column <= given; column++)
    if (column != first && 1.15 * measure_some(series, column - 1, given, 1, INFINITY) > step)
      return FALSE;
  return measure_some(series, given - 1, given, 1, INFINITY) < 0.8 * measure(series, given);
}

char *rv_flat_doubt_frames(const RvExcerpt *excerpt) {
  const RvFlatForm form = excerpt->form;
  const gint64 size = rv_sample_type_size(form.type), count = (gint64)excerpt->size / size;
  const gint64 total = (excerpt->file_size - form.offset) / size;
  g_autofree float *values = g_new(float, count);
  rv_samples_convert(form.type, excerpt->bytes, count, values);
  if (is_pattern(values, count))
    return NULL;
  normalise(values, count);
  Series series = {values, count, form.columns};
  series.margin = CLEAR_DIP * measure(&series, form.columns);

  int better = find_better_width(&series, total)
                   ?: find_width_by_seams(&series, excerpt->first * form.columns, total);
  int spare = (int)(total % form.columns);
  gboolean is_transposed = (gint64)better * form.columns == total;
  if (better && !is_transposed)
    return g_strdup_printf("%d channels, not %d, when read as %s. Check --channels and --dtype",
                           better, form.columns, rv_sample_type_names[form.type]);
  if (is_transposed || (form.columns > 1 && lacks_frames(&series, excerpt)))
    return g_strdup_printf("one channel after another (channel-major), not frames of %d. Save the "
                           "array transposed, or check --channels",
                           form.columns);
  /* Values left over are a last frame that was cut off, or else a header that turns the columns. */
  if (spare && starts_at(&series, spare))
    return g_strdup_printf("they follow a header of %" G_GINT64_FORMAT " bytes, or of whole frames "
                           "more. Give its size with --offset",
                           form.offset + spare * size);
  return NULL;
}
