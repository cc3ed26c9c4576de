#include "sorter/signal/detect.h"

#include "sorter/common/numeric.h"

/* The sd of each footprint, in units of the sites' pitch. */
static const float footprint_widths[] = {0.6F, 1.3F};
#define FOOTPRINTS ((int)G_N_ELEMENTS(footprint_widths))
#define MONOPOLE_STEPS 5

float rv_filter_set_waveform(RvSeparableFilter *filter, const float *waveform) {
  memcpy(filter->taps, waveform + RV_BEFORE - RV_SCREEN_CENTRE, sizeof(float) * RV_SCREEN_TAPS);
  return rv_normalize(filter->taps, RV_SCREEN_TAPS);
}

/* A Gaussian around a site, as it looks after whitening. `bump` is zeros, by channel. */
static RvSiteWeights make_footprint(const RvStream *stream, int site, float width, float *bump) {
  const RvSiteLayout *layout = stream->layout;
  RvSiteWeights footprint = {0};
  footprint.count = rv_layout_find_near(layout, &layout->places[site], 1, 2.5F * width, RV_MAX_SPAN,
                                        footprint.channels);
  for (int i = 0; i < footprint.count; i++) {
    int other = footprint.channels[i];
    bump[layout->channels[other]] =
        expf(-0.5F * rv_square(rv_distance(layout->places[site], layout->places[other]) / width));
  }
  for (int i = 0; i < footprint.count; i++) {
    const RvSiteWeights *row =
        &stream->calibration->channels[layout->channels[footprint.channels[i]]].whitening;
    for (int k = 0; k < row->count; k++)
      footprint.weights[i] += row->weights[k] * bump[row->channels[k]] * stream->calibration->noise;
  }
  for (int i = 0; i < footprint.count; i++)
    bump[layout->channels[footprint.channels[i]]] = 0;
  rv_normalize(footprint.weights, footprint.count);
  return footprint;
}

void rv_detector_init(RvDetector *detector, const RvStream *stream, float threshold,
                      gboolean either_sign) {
  const RvSiteLayout *layout = stream->layout;
  float pitch = layout->blind ? MAX(layout->pitch, 0.1F) : CLAMP(layout->pitch, 15, 30);
  int count = layout->count * FOOTPRINTS;
  g_autofree RvSeparableFilter *list = g_new0(RvSeparableFilter, count);
  g_autofree float *bump = g_new0(float, stream->recording->channel_count);
  for (int i = 0; i < count; i++) {
    list[i].footprint =
        make_footprint(stream, i / FOOTPRINTS, pitch * footprint_widths[i % FOOTPRINTS], bump);
    list[i].floor = threshold;
    rv_filter_set_waveform(&list[i], stream->calibration->basis[0]);
  }
  *detector = (RvDetector){.either_sign = either_sign};
  rv_filters_set(&detector->filters, stream->job->device, list, count, RV_SCREEN_TAPS,
                 RV_SCREEN_CENTRE);
}

void rv_detector_clear(RvDetector *detector) { rv_filters_clear(&detector->filters); }

/* Whether a peak may be only a side lobe, in time or space, of a stronger one. */
static gboolean is_echo(const RvSiteLayout *layout, const RvCandidate *weak,
                        const RvCandidate *strong) {
  int rows = ABS(weak->tick - strong->tick) / RV_TICKS;
  if (rows > RV_WINDOW - RV_BEFORE)
    return FALSE;
  float distance = rv_distance(layout->places[weak->seed], layout->places[strong->seed]);
  float ratio = weak->amplitude / strong->amplitude;
  if (distance < 70)
    return rows < 14 || ratio < (rows < 24 ? 0.7F : 0.3F);
  return distance < 160 && rows < 20 && ratio < 0.4F;
}

#define CELL_TICKS (RV_WINDOW * RV_TICKS)

GArray *rv_detect(const RvDetector *detector, RvChunk *chunk) {
  const RvSiteLayout *layout = chunk->stream->layout;
  g_autoptr(GArray) peaks = rv_filters_screen(&detector->filters, chunk->device, chunk->white,
                                              detector->either_sign, NULL, &chunk->screen);
  /* The peaks kept so far, chained by stretch of time. 0 ends a chain. */
  g_autofree RvCandidate *kept = g_new(RvCandidate, peaks->len + 1);
  g_autofree guint *next = g_new(guint, peaks->len + 1);
  guint latest[RV_ROWS / RV_WINDOW + 1] = {0};
  GArray *events = g_array_new(FALSE, FALSE, sizeof(RvCandidate));
  for (guint i = 1; i <= peaks->len; i++) {
    RvPeak peak = g_array_index(peaks, RvPeak, i - 1);
    int site = peak.filter / FOOTPRINTS;
    int cell = peak.tick / CELL_TICKS;
    kept[i] = (RvCandidate){.tick = peak.tick,
                            .unit = -1,
                            .seed = site,
                            .section = layout->section_of[site],
                            .amplitude = peak.score};
    gboolean echo = FALSE;
    for (int near = cell - 1; near <= cell + 1; near++)
      for (guint other = latest[near]; other && !echo; other = next[other])
        echo = is_echo(layout, &kept[i], &kept[other]);
    if (echo)
      continue;
    next[i] = latest[cell];
    latest[cell] = i;
    if (rv_chunk_owns(chunk, peak.tick, 0) && !rv_chunk_is_doubtful(chunk, &kept[i]))
      g_array_append_val(events, kept[i]);
  }
  return events;
}

static void *lend_results(RvChunk *chunk, GByteArray *results, gsize size) {
  return rv_lend(chunk->device, g_byte_array_set_size(results, size)->data, size, RV_LEND_OUT);
}

static RvCutArgs plan_cut(RvChunk *chunk, const GArray *events, RvSignal signal, int components) {
  const RvStream *stream = chunk->stream;
  gboolean white = signal != RV_SIGNAL_FILTERED;
  /* The typical spike, which is the first component, has next to nothing away from its peak. */
  gboolean narrow = components == 1;
  return (RvCutArgs){
      .signal = (white ? chunk->white : chunk->filtered)->data,
      .events = rv_lend(chunk->device, events->data, sizeof(RvCandidate) * events->len, RV_LEND_IN),
      .offsets = (white ? stream->white_offsets : stream->filtered_offsets)->data,
      .waves = (const float *)stream->cutters->data + (narrow ? 0 : RV_TICKS * RV_CUT_ROWS),
      .snippets = lend_results(chunk, chunk->snippets,
                               sizeof(gint16) * events->len * components * stream->span),
      .span = stream->span,
      .components = components,
      .first_row = narrow ? RV_BEFORE - RV_SCREEN_CENTRE : 0,
      .end_row = narrow ? RV_BEFORE - RV_SCREEN_CENTRE + RV_SCREEN_TAPS + RV_RUN : RV_CUT_ROWS,
      .scale = white ? RV_SNIPPET_SCALE : RV_SNIPPET_SCALE / stream->calibration->noise,
  };
}

static const gint16 *cut(RvChunk *chunk, const GArray *events, RvCutArgs args) {
  rv_launch(chunk->device, &rv_cut, (int)events->len, &args);
  rv_device_sync(chunk->device, NULL);
  return (const gint16 *)chunk->snippets->data;
}

const gint16 *rv_chunk_cut(RvChunk *chunk, const GArray *events, RvSignal signal, int components) {
  return cut(chunk, events, plan_cut(chunk, events, signal, components));
}

const gint16 *rv_chunk_cut_alone(RvChunk *chunk, const GArray *events, const RvBuffer *templates,
                                 RvBuffer *features) {
  RvCutArgs args = plan_cut(chunk, events, RV_SIGNAL_RESIDUAL, RV_BASIS);
  args.templates = templates->data;
  args.features = features ? features->data : NULL;
  return cut(chunk, events, args);
}

void rv_chunk_paste(RvChunk *chunk, const GArray *events, const gint16 *snippets) {
  const RvStream *stream = chunk->stream;
  RvPasteArgs args = {
      chunk->white->data,
      rv_lend(chunk->device, events->data, sizeof(RvCandidate) * events->len, RV_LEND_IN),
      stream->white_offsets->data,
      stream->basis->data,
      rv_lend(chunk->device, snippets, sizeof(gint16[RV_BASIS]) * events->len * stream->span,
              RV_LEND_IN),
      stream->span,
      1.0F / RV_SNIPPET_SCALE};
  rv_launch(chunk->device, &rv_paste, (int)events->len, &args);
}

const float *rv_chunk_locate(RvChunk *chunk, const GArray *events, gboolean monopole) {
  RvCutArgs sizes = plan_cut(chunk, events, RV_SIGNAL_FILTERED, 1);
  rv_launch(chunk->device, &rv_cut, (int)events->len, &sizes);
  RvLocateArgs args = {sizes.snippets,
                       sizes.events,
                       chunk->stream->sites->data,
                       lend_results(chunk, chunk->positions, sizeof(float[2]) * events->len),
                       sizes.span,
                       monopole ? MONOPOLE_STEPS : 0};
  rv_launch(chunk->device, &rv_locate, (int)events->len, &args);
  rv_device_sync(chunk->device, NULL);
  return (const float *)chunk->positions->data;
}

void rv_sort_by_time(GArray *events) { RV_SORT_BY(events, RvCandidate, item->tick); }
