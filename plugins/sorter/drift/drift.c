/* Estimating drift. Clear spikes are mapped by depth and size, and each bin of time is slid along
 * the probe to where it best fits the map of all the others: first as a whole, then by block. */
#include "sorter/drift/drift.h"

#include "api/job.h"
#include "sorter/common/numeric.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/detect.h"

#define SIZES 16 /* classes of log score */
#define SIZE_STEP 0.2F
#define MOST_SHANKS 16 /* further ones share the drift of earlier ones */
#define BLUR_REACH 13  /* the map has a cell per µm */
#define MOST_SHIFT_UM 400
#define SHANKS_APART 1.5F /* how little they heed each other, as a distance in blocks */
#define MOST_EXTENT_UM 50000.0F
#define MOST_GLANCED_CHUNKS 400

typedef struct {
  float y;
  gint16 shank, size;
} Mark;

typedef struct {
  RvStream *stream;
  RvDetector detector;
  GArray **marks; /* [chunk], or NULL where not looked at */
  float bottom, top;
  float doubt; /* see settle_trace(); a glance cannot tell jitter from movement, and has none */
} Survey;

/* The few cells that are left in view would fit the map in many places. */
static gboolean is_mostly_hidden(const RvChunk *chunk) {
  int sections = chunk->stream->layout->section_count, hidden = 0;
  for (int section = 0; section < sections; section++)
    hidden += rv_chunk_is_mended(chunk, section);
  return hidden > MOST_HIDDEN_SHARE * sections;
}

static gpointer mark_spikes(RvChunk *chunk, gpointer data) {
  const Survey *survey = data;
  if (is_mostly_hidden(chunk))
    return NULL;
  g_autoptr(GArray) events = rv_detect(&survey->detector, chunk);
  const float *positions = rv_chunk_locate(chunk, events, TRUE);
  GArray *marks = g_array_sized_new(FALSE, FALSE, sizeof(Mark), events->len);
  for (gsize i = 0; i < events->len; i++) {
    const RvCandidate *event = &g_array_index(events, RvCandidate, i);
    int size = (int)MIN(logf(event->amplitude / DRIFT_SPIKE_SD) / SIZE_STEP + 1, SIZES - 2);
    Mark mark = {positions[2 * i + 1],
                 (gint16)(chunk->stream->layout->places[event->seed].shank % MOST_SHANKS),
                 (gint16)size};
    /* Spikes from beyond the ends pile up near them, and would seem to stand still. */
    if (mark.y > survey->bottom + DRIFT_END_UM && mark.y < survey->top - DRIFT_END_UM)
      g_array_append_val(marks, mark);
  }
  survey->marks[(chunk->start + RV_MARGIN) / RV_CORE] = marks;
  return NULL;
}

typedef struct {
  const Survey *survey;
  RvDrift *drift;
  int cells;
  float *map; /* [shank][size][cell] */
} Alignment;

static int first_chunk(const Alignment *work, int bin) {
  return (int)((gint64)bin * work->survey->stream->chunk_count / work->drift->bins);
}

/* The cell of the map that a mark falls on once its bin's shift is undone. */
static float *find_cell(const Alignment *work, int bin, Mark mark) {
  float shift = rv_drift_in_bin(work->drift, bin, (RvPlace){0, mark.y, mark.shank});
  float cell = mark.y - shift - work->survey->bottom + MOST_SHIFT_UM + DRIFT_SEARCH_UM;
  return work->map + (gsize)(mark.shank * SIZES + mark.size) * work->cells + lroundf(cell);
}

RV_WIDE_VECTORS static void draw_bin(const Alignment *work, int bin, float weight) {
  enum { BLUR_CELLS = RV_ROUND_UP(2 * BLUR_REACH + 1, 16) };
  float blur[BLUR_CELLS] = {0};
  for (int i = -BLUR_REACH; i <= BLUR_REACH; i++)
    blur[i + BLUR_REACH] = weight * roundf(16 * expf(-0.5F * rv_square((float)i / DRIFT_BLUR_UM)));
  for (int chunk = first_chunk(work, bin); chunk < first_chunk(work, bin + 1); chunk++) {
    const GArray *marks = work->survey->marks[chunk];
    for (guint i = 0; marks && i < marks->len; i++) {
      float *cell = find_cell(work, bin, g_array_index(marks, Mark, i));
      for (gssize line = -1; line <= 1; line++)
#pragma omp simd
        for (int k = 0; k < BLUR_CELLS; k++)
          cell[line * work->cells - BLUR_REACH + k] += (line ? 1.0F : 2.0F) * blur[k];
    }
  }
}

/* How well each block of a bin fits the map at each further shift, as [shank][block][-reach ...
 * reach]. */
RV_WIDE_VECTORS static float *score_bin(const Alignment *work, int bin, int reach) {
  const RvDrift *drift = work->drift;
  int width = 2 * reach + 1;
  float *scores = g_new0(float, (rv_drift_count_traces(drift) + 1) * width);
  for (int chunk = first_chunk(work, bin); chunk < first_chunk(work, bin + 1); chunk++) {
    const GArray *marks = work->survey->marks[chunk];
    for (guint m = 0; marks && m < marks->len; m++) {
      Mark mark = g_array_index(marks, Mark, m);
      const float *cell = find_cell(work, bin, mark);
      float block =
          CLAMP((mark.y - drift->first_y) / drift->block_um, 0, (float)(drift->blocks - 1));
      float upper = block - floorf(block);
      float *row = scores + (mark.shank * drift->blocks + (gsize)block) * width;
#pragma omp simd
      for (int i = 0; i < width; i++) {
        float fit = sqrtf(fabsf(cell[reach - i]));
        row[i] += (1 - upper) * fit;
        row[width + i] += upper * fit;
      }
    }
  }
  return scores;
}

static float best_shift(const float *scores, int reach) {
  int best = reach;
  for (int i = 1; i < 2 * reach; i++)
    best = scores[i] > scores[best] ? i : best;
  return (float)(best - reach) + rv_vertex(scores[best - 1], scores[best], scores[best + 1]);
}

/* `freedom` is 0 to move the blocks as one, and otherwise how much each listens to itself. */
static void align_bin(const Alignment *work, int bin, int reach, float freedom) {
  int blocks = work->drift->blocks;
  int traces = rv_drift_count_traces(work->drift);
  int width = 2 * reach + 1;
  g_autofree float *scores = score_bin(work, bin, reach);
  float *shifts = work->drift->shifts + bin * traces;
  for (int trace = 0; trace < traces; trace++) {
    float pooled[2 * DRIFT_SEARCH_UM + 1] = {0};
    for (int other = 0; other < traces; other++) {
      float apart = (float)ABS(other % blocks - trace % blocks) +
                    (other / blocks == trace / blocks ? 0 : SHANKS_APART);
      rv_add_scaled(pooled, scores + other * width, expf(-freedom * apart), width);
    }
    shifts[trace] = CLAMP(shifts[trace] + best_shift(pooled, reach), -MOST_SHIFT_UM, MOST_SHIFT_UM);
  }
}

static void align_bins(const Alignment *work) {
  RvDrift *drift = work->drift;
  int traces = rv_drift_count_traces(drift);
  for (int bin = 0; bin < drift->bins; bin++) {
    if (bin > 0)
      memcpy(drift->shifts + bin * traces, drift->shifts + (bin - 1) * traces,
             sizeof(float) * traces);
    align_bin(work, bin, DRIFT_SEARCH_UM, 0);
    align_bin(work, bin, BLOCK_SEARCH_UM, 1);
    draw_bin(work, bin, 1);
  }
  for (int sweep = 0; sweep < 3; sweep++)
    for (int bin = 0; bin < drift->bins; bin++) {
      draw_bin(work, bin, -1);
      align_bin(work, bin, BLOCK_SEARCH_UM, 1.5F);
      draw_bin(work, bin, 1);
    }
}

/* Smooths one trace and centres them. Returns how far they range beyond `doubt` times their jitter.
 */
static float settle_trace(RvDrift *drift, int trace, float doubt) {
  int bins = drift->bins;
  int traces = rv_drift_count_traces(drift);
  float *shifts = drift->shifts + trace;
  g_autofree float *robust = g_new(float, bins);
  g_autofree float *work = g_new(float, bins);
  for (int bin = 0; bin < bins; bin++) {
    float three[3];
    for (int i = 0; i < 3; i++)
      three[i] = shifts[CLAMP(bin + i - 1, 0, bins - 1) * traces];
    work[bin] = fabsf(three[0] - 2 * three[1] + three[2]);
    robust[bin] = rv_quantile(three, 3, 0.5);
  }
  float jitter = rv_quantile(work, bins, 0.5) / 1.65F;
  memcpy(work, robust, sizeof(float) * bins);
  float low = rv_quantile(work, bins, 0.03);
  float high = rv_quantile(work, bins, 0.97);
  float middle = rv_quantile(work, bins, 0.5);
  for (int bin = 0; bin < bins; bin++) {
    float shift = 0.5F * robust[bin] +
                  0.25F * (robust[MAX(bin - 1, 0)] + robust[MIN(bin + 1, bins - 1)]) - middle;
    shifts[bin * traces] = shift;
    drift->low = MIN(drift->low, shift);
    drift->high = MAX(drift->high, shift);
  }
  return high - low - doubt * jitter;
}

static gsize drift_size(const RvDrift *drift) {
  return sizeof *drift + sizeof(float) * drift->bins * rv_drift_count_traces(drift);
}

/* `range` is how far the tissue has clearly moved. */
static RvDrift *estimate(const Survey *survey, float *range) {
  const RvStream *stream = survey->stream;
  gint64 marks = 0;
  int chunks = 0;
  for (int i = 0; i < stream->chunk_count; i++)
    if (survey->marks[i])
      marks += survey->marks[i]->len, chunks++;
  float extent = survey->top - survey->bottom;
  RvDrift head = {
      .shanks = MIN(stream->layout->shanks, MOST_SHANKS),
      .blocks = MAX(1, MIN((int)(extent / DRIFT_BLOCK_UM),
                           stream->layout->count / stream->layout->shanks / DRIFT_BLOCK_SITES))};
  int traces = rv_drift_count_traces(&head);
  head.block_um = extent / (float)head.blocks;
  head.first_y = survey->bottom + head.block_um / 2;
  head.bins = (int)MIN(chunks, marks / (SPIKES_PER_DRIFT_BIN * (gint64)RV_GROUPS(traces, 2)));
  RvDrift *drift = g_malloc0(drift_size(&head));
  *drift = head;
  *range = 0;
  if (drift->bins < 3)
    return drift;

  int cells = (int)extent + 2 * (MOST_SHIFT_UM + DRIFT_SEARCH_UM + 1);
  g_autofree float *map = g_new0(float, (gsize)drift->shanks *SIZES *cells);
  align_bins(&(Alignment){survey, drift, cells, map});
  g_autofree float *ranges = g_new(float, traces);
  for (int trace = 0; trace < traces; trace++)
    ranges[trace] = settle_trace(drift, trace, survey->doubt);
  for (int first = 0; first < traces; first += drift->blocks)
    *range = MAX(*range, rv_quantile(ranges + first, drift->blocks, 0.7));
  return drift;
}

static RvDrift *survey_chunks(Survey *survey, const RvPass *pass, float *range, GError **error) {
  RvDrift *drift = rv_stream_run(survey->stream, pass, error) ? estimate(survey, range) : NULL;
  for (int i = 0; i < survey->stream->chunk_count; i++)
    g_clear_pointer(&survey->marks[i], g_array_unref);
  return drift;
}

/* Whether sites are close enough to interpolate between, over enough depth to see things move. */
static gboolean can_follow(const RvSiteLayout *layout, Survey *survey) {
  for (int site = 0; site < layout->count; site++) {
    survey->bottom = MIN(survey->bottom, layout->places[site].y);
    survey->top = MAX(survey->top, layout->places[site].y);
  }
  float extent = survey->top - survey->bottom;
  return !layout->blind && layout->span >= 4 && layout->pitch <= MOST_DRIFT_PITCH_UM &&
         extent >= LEAST_DRIFT_EXTENT_UM && extent <= MOST_EXTENT_UM;
}

GVariant *rv_estimate_drift(RvStream *stream, GError **error) {
  RvSwitch mode = rv_choice(stream->job, RV_SET_DRIFT);
  g_autofree GArray **marks = g_new0(GArray *, stream->chunk_count);
  Survey survey = {.stream = stream, .marks = marks, .bottom = INFINITY, .top = -INFINITY};
  if (mode == RV_OFF || !can_follow(stream->layout, &survey))
    return rv_variant_take(g_new0(RvDrift, 1), sizeof(RvDrift));

  /* A glance at part of the recording spares a still one the whole pass. */
  rv_detector_init(&survey.detector, stream, DRIFT_SPIKE_SD, TRUE);
  RvPass pass = {"Estimating drift",
                 0.02,
                 0.04,
                 CLAMP(stream->chunk_count / 10, CLAMP(4096 / stream->layout->count, 20, 64),
                       MOST_GLANCED_CHUNKS),
                 mark_spikes,
                 NULL,
                 &survey};
  float range = 0;
  g_autofree RvDrift *drift = survey_chunks(&survey, &pass, &range, error);
  if (drift && (mode == RV_ON || drift->bins < 8 || range > LEAST_DRIFT_UM)) {
    survey.doubt = 4;
    g_free(drift);
    pass.from = pass.to, pass.to = 0.15;
    pass.limit =
        MAX(stream->chunk_count / 2, rv_stream_count_chunks(stream, WHOLLY_SURVEYED_SECONDS));
    drift = survey_chunks(&survey, &pass, &range, error);
  }
  rv_detector_clear(&survey.detector);
  if (!drift)
    return NULL;
  if (drift->bins < 3 || (mode == RV_AUTO && range < LEAST_DRIFT_UM))
    drift->bins = 0;
  gsize size = drift_size(drift);
  return rv_variant_take(g_steal_pointer(&drift), size);
}
