#include "sorter/signal/stream.h"

#include "sorter/common/numeric.h"

#define LOCATE_RADIUS_UM 70.0F

static int count_chunk_memories(const RvStream *stream) {
  return MAX(stream->slots, rv_device_get_threads(stream->job->device));
}

RvStream *rv_stream_new(RvJob *job, RvSignalChain *chain) {
  RvStream *stream = g_new0(RvStream, 1);
  RvRecording *recording = stream->recording = chain->recording;
  stream->job = job;
  stream->chain = chain;
  stream->step = chain->step;
  stream->rate = chain->rate;
  stream->chunk_count = (int)RV_GROUPS(recording->samples, (gint64)RV_CORE * stream->step);
  stream->live = g_new(int, stream->chunk_count);
  for (int number = 0; number < stream->chunk_count; number++)
    if (!rv_signal_chain_skips(chain, number))
      stream->live[stream->live_count++] = number;
  stream->blocks = RV_GROUPS(recording->channel_count, rv_device_get_width(job->device));
  stream->slots =
      rv_lockstep_count_slots(job->device, RV_SIGNALS_PER_CHUNK * rv_signal_size(stream));
  float interpolator[RV_RUN][RV_POSITIONS];
  rv_make_interpolator(interpolator);
  stream->interpolator = rv_buffer_new_copy(job->device, interpolator, sizeof interpolator);
  stream->chunks = g_new0(RvChunk, count_chunk_memories(stream));
  for (int i = 0; i < count_chunk_memories(stream); i++)
    stream->chunks[i] =
        (RvChunk){stream, job->device, .snippets = g_byte_array_new(), g_byte_array_new()};
  return stream;
}

void rv_stream_keep(RvStream *stream) {
  stream->kept = rv_kept_new(stream->job->device, stream->chunk_count,
                             stream->recording->channel_count, rv_signal_size(stream));
}

void rv_stream_free(RvStream *stream) {
  g_clear_pointer(&stream->kept, rv_kept_free);
  for (int i = 0; i < count_chunk_memories(stream); i++) {
    RvChunk *chunk = &stream->chunks[i];
    RV_RELEASE(chunk->filtered, chunk->white, chunk->waves);
    g_byte_array_unref(chunk->snippets);
    g_byte_array_unref(chunk->positions);
    rv_filters_clear(&chunk->mover);
    g_clear_pointer(&chunk->found, rv_signal_chunk_free);
    g_free(chunk->screen.loudness);
  }
  RV_RELEASE(stream->interpolator, stream->basis, stream->cutters, stream->white_offsets,
             stream->filtered_offsets, stream->sites);
  rv_filters_clear(&stream->whitener);
  g_free(stream->live);
  g_clear_pointer(&stream->layout, rv_layout_free);
  g_free(stream->stencils);
  g_free(stream->chunks);
  g_free(stream);
}

static void upload_sections(RvStream *stream) {
  const RvSiteLayout *layout = stream->layout;
  RvDevice *device = stream->job->device;
  int width = rv_device_get_width(device);
  int span = stream->span = RV_ROUND_UP(layout->span, width);
  gsize count = (gsize)layout->section_count * span;
  g_autofree gint32 *white = g_new0(gint32, count);
  g_autofree gint32 *filtered = g_new0(gint32, count);
  g_autofree float *sites = g_new0(float, 3 * count);
  for (int s = 0; s < layout->section_count; s++)
    for (int i = 0; i < span; i++) {
      const RvSection *section = &layout->sections[s];
      int site = section->sites[MIN(i, section->count - 1)];
      float distance = rv_distance(layout->places[site], section->centre);
      white[s * span + i] = RV_OFFSET(site, width);
      filtered[s * span + i] = RV_OFFSET(layout->channels[site], width);
      sites[3 * s * span + i] = layout->places[site].x;
      sites[(3 * s + 1) * span + i] = layout->places[site].y;
      sites[(3 * s + 2) * span + i] =
          (float)(i < section->count && (i == 0 || distance <= LOCATE_RADIUS_UM));
    }
  rv_upload(device, &stream->white_offsets, white, sizeof(gint32) * count);
  rv_upload(device, &stream->filtered_offsets, filtered, sizeof(gint32) * count);
  rv_upload(device, &stream->sites, sites, sizeof(float) * 3 * count);
}

static void upload_whitener(RvStream *stream) {
  const RvSiteLayout *layout = stream->layout;
  const RvCalibration *calibration = stream->calibration;
  g_autofree RvSeparableFilter *list = g_new0(RvSeparableFilter, layout->count);
  for (int site = 0; site < layout->count; site++) {
    list[site].footprint = calibration->channels[layout->channels[site]].whitening;
    memcpy(list[site].taps, calibration->whitening_taps, sizeof calibration->whitening_taps);
  }
  rv_filters_set(&stream->whitener, stream->job->device, list, layout->count, RV_WHITENING_TAPS,
                 RV_WHITENING_TAPS / 2);
}

static void upload_basis(RvStream *stream) {
  const RvCalibration *calibration = stream->calibration;
  float interpolator[RV_RUN][RV_POSITIONS];
  rv_make_interpolator(interpolator);
  g_autofree float(*waves)[RV_TICKS][RV_CUT_ROWS] = g_malloc(sizeof *waves * (1 + RV_BASIS));
  rv_delay_by_ticks(interpolator, calibration->basis[0], RV_BEFORE - RV_SCREEN_CENTRE,
                    RV_BEFORE - RV_SCREEN_CENTRE + RV_SCREEN_TAPS, waves[0]);
  for (int c = 0; c < RV_BASIS; c++)
    rv_delay_by_ticks(interpolator, calibration->basis[c], 0, RV_WINDOW, waves[1 + c]);
  rv_upload(stream->job->device, &stream->cutters, waves, sizeof *waves * (1 + RV_BASIS));
  rv_upload(stream->job->device, &stream->basis, calibration->basis, sizeof calibration->basis);
}

void rv_stream_calibrate(RvStream *stream, const RvCalibration *calibration) {
  stream->calibration = calibration;
  if (!stream->layout) {
    stream->layout = rv_layout_new(stream->recording, stream->chain->states);
    upload_sections(stream);
  }
  upload_whitener(stream);
  upload_basis(stream);
}

int rv_stream_count_chunks(const RvStream *stream, double seconds) {
  return (int)MIN(ceil(seconds * stream->rate / RV_CORE), stream->live_count);
}

/* Enough for the threads to stay busy, few enough for their results to take little memory. */
#define CHUNKS_PER_THREAD 16

typedef struct {
  RvStream *stream;
  const RvPass *pass;
  gint64 first, stride;
  gpointer *results;
} Batch;

static gboolean visit_chunk(gpointer data, int index, int slot, GError **error) {
  const Batch *batch = data;
  const RvStream *stream = batch->stream;
  const RvPass *pass = batch->pass;
  gint64 turn = batch->first + index;
  gint64 number =
      pass->chunks ? pass->chunks[turn] : stream->live[turn * batch->stride % stream->live_count];
  if (rv_job_is_cancelled(stream->job) || rv_signal_chain_skips(stream->chain, number))
    return TRUE;
  if (!rv_chunk_load(&stream->chunks[slot], number, error))
    return FALSE;
  rv_lockstep_regroup(stream->job->device);
  batch->results[index] = pass->visit(&stream->chunks[slot], pass->data);
  return TRUE;
}

static void finish_result(gpointer data, int index, int thread) {
  const Batch *batch = data;
  if (batch->results[index])
    batch->pass->finish(batch->results[index], batch->pass->data);
}

static gint64 common_divisor(gint64 a, gint64 b) { return b ? common_divisor(b, a % b) : a; }

/* Steps of the golden ratio keep the chunks so far evenly spread, wherever one stops. */
static gint64 scattering_stride(int count) {
  gint64 stride = (gint64)(0.618034 * count + 0.5);
  while (common_divisor(stride, count) > 1)
    stride++;
  return stride;
}

gboolean rv_stream_run(RvStream *stream, const RvPass *pass, GError **error) {
  int total = pass->chunks ? pass->limit : MIN(pass->limit ?: G_MAXINT, stream->live_count);
  int threads = MIN(rv_device_get_threads(stream->job->device), stream->slots);
  int size = RV_ROUND_UP(CHUNKS_PER_THREAD * threads, stream->slots);
  g_autofree gpointer *results = g_new0(gpointer, size);
  Batch batch = {stream, pass, .stride = pass->limit ? scattering_stride(stream->live_count) : 1,
                 .results = results};
  gboolean ok = TRUE;
  for (; ok && batch.first < total; batch.first += size) {
    if (pass->stage)
      rv_job_progress(stream->job, pass->stage,
                      pass->from + (pass->to - pass->from) * (double)batch.first / total);
    int count = (int)MIN(size, total - batch.first);
    ok = rv_lockstep_try(stream->job->device, count, stream->slots, visit_chunk, &batch, error) &&
         rv_job_check(stream->job, error);
    for (int i = 0; i < count; i++)
      if (results[i])
        pass->gather(results[i], pass->data);
    if (pass->finish)
      rv_parallel_for(stream->job->device, count, finish_result, &batch);
    memset(results, 0, sizeof(gpointer) * count);
  }
  return ok;
}
