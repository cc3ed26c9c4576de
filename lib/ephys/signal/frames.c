/* Reading a chunk's frames, with their gaps marked, and getting them to the device. */
#include "lib/ephys/signal/chain-private.h"

/* Frames are read in slices of about this size, which a core's cache holds. */
#define SLICE_BYTES (400 << 10)
/* How far the filters blank around a sample that is not a number. */
#define GAP_ROWS (RV_SMEAR + RV_RESAMPLE_TAPS / 2)
/* Noise does not make so many values in a row the same. */
#define FILLER_VALUES 16

typedef struct {
  float *values;
  gint64 start, count;
  int stride;
} Frames;

static void fill_gap(Frames frames, gint64 start, gint64 end) {
  gint64 last = CLAMP(end - frames.start, 0, frames.count) * frames.stride;
  for (gint64 i = MAX(start - frames.start, 0) * frames.stride; i < last; i++)
    frames.values[i] = NAN;
}

static gboolean is_all(const float *frame, int channels, float value) {
  if (frame[channels - 1] != value)
    return FALSE;
  int differs = 0;
#pragma omp simd reduction(| : differs)
  for (int c = 0; c < channels; c++)
    differs |= frame[c] != value;
  return !differs;
}

/* Rigs and tools fill what they lost with one number. Beside an offset, even a few such frames
 * would ring through the filters. */
static void empty_fillers(Frames frames, int channels) {
  gint64 least = RV_GROUPS(FILLER_VALUES, channels);
  for (gint64 first = 0, end; first < frames.count; first = MAX(end, first + 1)) {
    float value = frames.values[first * frames.stride];
    for (end = first;
         end < frames.count && is_all(frames.values + end * frames.stride, channels, value);)
      end++;
    if (end - first >= least + (value != 0))
      fill_gap(frames, frames.start + first, frames.start + end);
  }
}

/* The filters widen a gap, so each is made narrower than the blank that it is for. */
static void empty_skips(const Chain *chain, Frames frames) {
  const GArray *skips = chain->plan.skips;
  const RvBlank *list = (const RvBlank *)skips->data;
  gint64 widening = (gint64)GAP_ROWS * chain->head.step;
  for (guint i =
           RV_BISECT(n, skips->len, list[n].shank == RV_ALL_SHANKS && list[n].end <= frames.start);
       i < skips->len && list[i].shank == RV_ALL_SHANKS &&
       list[i].start < frames.start + frames.count;
       i++) {
    gint64 inset = MIN(widening, (list[i].end - list[i].start - 1) / 2);
    fill_gap(frames, list[i].start + inset, list[i].end - inset);
  }
}

/* What lies outside the recording, at a break in it or in a blank reads as NaN. */
static gboolean read_frames(const Chain *chain, Frames frames, GError **error) {
  const RvRecording *recording = chain->head.recording;
  gint64 first = CLAMP(-frames.start, 0, frames.count);
  gint64 end = CLAMP(recording->samples - frames.start, first, frames.count);
  fill_gap(frames, frames.start, 0);
  fill_gap(frames, recording->samples, frames.start + frames.count);
  if (end > first &&
      !rv_recording_read(recording, frames.start + first, end - first,
                         frames.values + first * frames.stride, frames.stride, error))
    return FALSE;
  const RvClock *clock = recording->clock;
  for (guint i = MAX(rv_clock_find_stretch(clock, frames.start), 1);
       i < clock->stretches->len && rv_clock_get_stretch(clock, i)->first < frames.start + end; i++)
    if (rv_clock_get_stretch(clock, i)->is_border)
      fill_gap(frames, rv_clock_get_stretch(clock, i)->first,
               rv_clock_get_stretch(clock, i)->first + 1);
  empty_fillers(frames, chain->channels);
  empty_skips(chain, frames);
  return TRUE;
}

/* The frames that some rows of a chunk are made from. */
static Frames find_frames(const Chunk *chunk, int first_row, int rows, int stride) {
  int step = chunk->chain->head.step;
  return (Frames){NULL, (chunk->head.start + first_row - RV_RESAMPLE_TAPS / 2) * step,
                  (gint64)(rows + RV_RESAMPLE_TAPS) * step, stride};
}

/* Where frames are packed, the spare lanes see later ones through taps of 0. */
static gsize count_values(const Chain *chain, Frames frames) {
  return (gsize)frames.count * frames.stride + chain->width;
}

static void launch_resample(Chunk *chunk, const RvKernel *kernel, const void *frames, int stride,
                            int first_row, int rows) {
  const Chain *chain = chunk->chain;
  RvResampleArgs args = {frames,   chain->lowpass->data, chunk->signal->data,
                         stride,   chain->head.step,     chain->blocks,
                         first_row};
  rv_launch(chain->device, kernel, rows / RV_RESAMPLE_TILE * chain->blocks, &args);
}

static gboolean resample_in_slices(Chunk *chunk, GError **error) {
  const Chain *chain = chunk->chain;
  /* An odd number of vectors spreads wide frames over the cache's sets. */
  int stride = chain->blocks == 1 ? chain->channels : (chain->blocks | 1) * chain->width;
  int tiles = SLICE_BYTES / (int)sizeof(float) / stride / chain->head.step / RV_RESAMPLE_TILE;
  int slice = CLAMP(tiles * RV_RESAMPLE_TILE, RV_RESAMPLE_TILE, RV_ROWS);
  for (int first = 0; first < chunk->rows; first += slice) {
    int rows = MIN(slice, chunk->rows - first);
    Frames frames = find_frames(chunk, first, rows, stride);
    frames.values =
        chain_reserve(chain, &chunk->frames, sizeof(float) * count_values(chain, frames))->data;
    if (!read_frames(chain, frames, error))
      return FALSE;
    launch_resample(chunk, &rv_resample, frames.values, stride, first, rows);
  }
  return TRUE;
}

/* FALSE unless all are 16-bit integers or NaN. The lowest integer, which only a saturated amplifier
 * gives, moves up by one. */
RV_WIDE_VECTORS static gboolean narrow(const float *values, gsize count, gint16 *integers) {
  int changed = 0;
#pragma omp simd reduction(| : changed)
  for (gsize i = 0; i < count; i++) {
    float value = values[i] == RV_MISSING_SAMPLE ? RV_MISSING_SAMPLE + 1 : values[i];
    int integer = (int)(fabsf(value) <= G_MAXINT16 ? value : RV_MISSING_SAMPLE);
    changed |= fabsf(value - (float)integer) > 0;
    integers[i] = (gint16)integer;
  }
  return !changed;
}

/* Stops early, and marks the chain, at a sample that is no such integer. */
static gboolean read_integers(Chain *chain, Frames all, gint16 *integers, GError **error) {
  gint64 slice = MAX(SLICE_BYTES / (int)sizeof(float) / all.stride, RV_RESAMPLE_TILE);
  /* With more at each end, so that no filler is too short for being cut. */
  gint64 rim = RV_GROUPS(FILLER_VALUES, all.stride);
  g_autofree float *values = g_new(float, (slice + 2 * rim) * all.stride);
  for (gint64 done = 0; done < all.count; done += slice) {
    gint64 count = MIN(slice, all.count - done);
    if (!read_frames(chain, (Frames){values, all.start + done - rim, count + 2 * rim, all.stride},
                     error))
      return FALSE;
    if (!narrow(values + rim * all.stride, count * all.stride, integers + done * all.stride)) {
      g_atomic_int_set(&chain->fractional, TRUE);
      break;
    }
  }
  return TRUE;
}

/* A GPU gets all the frames at once, and at half the size if they are integers. */
static gboolean resample_whole(Chunk *chunk, GError **error) {
  Chain *chain = (Chain *)chunk->chain;
  Frames frames = find_frames(chunk, 0, chunk->rows, chain->channels);
  gboolean floats = g_atomic_int_get(&chain->fractional);
  void *room = NULL;
  const void *lent =
      rv_lend_room(chain->device,
                   (floats ? sizeof(float) : sizeof(gint16)) * count_values(chain, frames), &room);
  frames.values = room;
  if (room &&
      !(floats ? read_frames(chain, frames, error) : read_integers(chain, frames, room, error)))
    return FALSE;
  if (floats != g_atomic_int_get(&chain->fractional))
    return resample_whole(chunk, error);
  launch_resample(chunk, floats ? &rv_resample : &rv_resample_integers, lent, frames.stride, 0,
                  chunk->rows);
  return TRUE;
}

gboolean frames_resample(Chunk *chunk, GError **error) {
  return rv_device_get_kind(chunk->chain->device) == RV_DEVICE_CPU
             ? resample_in_slices(chunk, error)
             : resample_whole(chunk, error);
}
