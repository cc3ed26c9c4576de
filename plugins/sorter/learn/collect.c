#include "sorter/learn/collect.h"

#include "sorter/common/numeric.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/match/matcher.h"
#include "sorter/signal/detect.h"

typedef struct {
  RvStream *stream;
  RvDetector detector;
  RvMatcher *matcher;
  GArray *snippets;
  RvHeap *heap;
  GPtrArray *features;
  RvBuffer *shapes; /* as RvCutArgs has its templates */
  int *seen;        /* by source, which is a template or, after those, a section's detections */
  int chunks, gathered;
  gboolean whole;
  double energies[2]; /* detected, and matched */
} Collecting;

typedef struct {
  GArray *snippets;
  gint16 *values;
  RvBuffer *features; /* NULL on a CPU, which reads them from the heap */
  GArray *passed;     /* int: the sources of spikes that there was no room for */
  double energies[2];
} ChunkSnippets;

static int source_of(const Collecting *work, int unit, int section) {
  return unit >= 0 ? unit : work->matcher->count + section;
}

/* Limits keep memory from growing with duration, and common units from swamping rare ones. */
static int source_limit(const Collecting *work, int source) {
  if (source >= work->matcher->count)
    return SNIPPETS_PER_SECTION;
  int budget = LEAST_SNIPPETS + SNIPPETS_PER_SITE * work->stream->layout->count;
  return CLAMP(budget / work->matcher->count, 300, 3000);
}

static float get_size(const Collecting *work, const RvCandidate *spike) {
  return spike->amplitude *
         (spike->unit < 0 ? 1 : sqrtf(work->matcher->templates[spike->unit].mean.energy));
}

typedef enum { IN_THE_OPEN, IN_SHADOW, ON_TOP } Position;

/* A spike is never explained exactly, and what it leaves can pass for another: up to its own size
 * right where it is, and a small share of that around it. */
static Position compare_spikes(const Collecting *work, const RvCandidate *large,
                               const RvCandidate *small) {
  const RvSection *sections = work->stream->layout->sections;
  float um = rv_distance(sections[large->section].centre, sections[small->section].centre);
  float share = get_size(work, small) / get_size(work, large);
  gboolean together = ABS(large->tick - small->tick) < TOGETHER_ROWS * RV_TICKS;
  if (together && um < BESIDE_UM && share < 1)
    return ON_TOP;
  return um < (together ? FAR_FIELD_UM : FIELD_REACH_UM) && share < SHADOW_SHARE ? IN_SHADOW
                                                                                 : IN_THE_OPEN;
}

/* Candidates are in order of time. */
static Position find_position(const Collecting *work, const GArray *candidates, int index) {
  const RvCandidate *list = (const RvCandidate *)candidates->data;
  Position position = IN_THE_OPEN;
  for (int step = -1; step <= 1; step += 2)
    for (int i = index + step; i >= 0 && i < (int)candidates->len &&
                               ABS(list[i].tick - list[index].tick) < SHADOW_ROWS * RV_TICKS;
         i += step) {
      Position beside = compare_spikes(work, &list[i], &list[index]);
      position = MAX(position, beside);
    }
  return position;
}

/* Counts change only between batches of chunks, so more sources may turn out to be full. */
static GArray *choose_candidates(const Collecting *work, RvChunk *chunk, ChunkSnippets *found) {
  g_autoptr(GArray) all = rv_pursue(work->matcher, chunk);
  g_autoptr(GArray) detected = rv_detect(&work->detector, chunk);
  g_array_append_vals(all, detected->data, detected->len);
  rv_sort_by_time(all);
  GArray *chosen = g_array_new(FALSE, FALSE, sizeof(RvCandidate));
  g_autofree gboolean *released = g_new(gboolean, all->len + 1);
  for (guint i = 0; i < all->len; i++) {
    const RvCandidate *spike = &g_array_index(all, RvCandidate, i);
    Position position = find_position(work, all, (int)i);
    released[i] = work->whole && position == ON_TOP && spike->unit >= 0;
    found->energies[spike->unit >= 0] +=
        MAX(rv_square(get_size(work, spike)) - rv_square(CLEAR_SD), 0);
    if (!rv_chunk_owns(chunk, spike->tick, 0) || position != IN_THE_OPEN ||
        rv_chunk_is_doubtful(chunk, spike))
      continue;
    int source = source_of(work, spike->unit, spike->section);
    if (work->seen[source] < source_limit(work, source))
      g_array_append_vals(chosen, spike, 1);
    else
      g_array_append_val(found->passed, source);
  }
  /* Left subtracted, a template that has taken a part of a larger spike would keep it for good. */
  rv_release_spikes(work->matcher, chunk, all, released);
  return chosen;
}

static gpointer cut_snippets(RvChunk *chunk, gpointer data) {
  const Collecting *work = data;
  int size = RV_BASIS * work->stream->span;
  ChunkSnippets *found = g_new0(ChunkSnippets, 1);
  found->passed = g_array_new(FALSE, FALSE, sizeof(int));
  found->snippets = g_array_new(FALSE, FALSE, sizeof(RvSnippet));
  g_autoptr(GArray) chosen = choose_candidates(work, chunk, found);
  if (rv_device_get_kind(chunk->device) != RV_DEVICE_CPU && chosen->len > 0)
    found->features = rv_buffer_new(chunk->device, sizeof(gint16[RV_FEATURE_COMPONENTS]) *
                                                       chosen->len * work->stream->span);
  found->values = g_memdup2(rv_chunk_cut_alone(chunk, chosen, work->shapes, found->features),
                            sizeof(gint16) * chosen->len * size);
  for (gsize i = 0; i < chosen->len; i++) {
    RvSnippet snippet = rv_snippet_from_event(chunk, &g_array_index(chosen, RvCandidate, i), NULL);
    g_array_append_val(found->snippets, snippet);
  }
  return found;
}

/* Points those that there is room for at their place on the heap, and the others at nothing. */
static void admit_snippets(gpointer result, gpointer data) {
  const ChunkSnippets *found = result;
  Collecting *work = data;
  for (guint i = 0; i < found->snippets->len; i++) {
    RvSnippet *snippet = &g_array_index(found->snippets, RvSnippet, i);
    int source = source_of(work, snippet->unit, snippet->section);
    snippet->values = NULL;
    if (work->seen[source]++ >= source_limit(work, source))
      continue;
    snippet->turn = (float)work->gathered / (float)work->chunks;
    snippet->values = rv_heap_take(work->heap, sizeof(gint16) * RV_BASIS * work->stream->span);
    snippet->features = found->features ? (const gint16 *)found->features->data +
                                              (gsize)i * RV_FEATURE_COMPONENTS * work->stream->span
                                        : snippet->values;
    g_array_append_vals(work->snippets, snippet, 1);
  }
  if (found->features)
    g_ptr_array_add(work->features, found->features);
  for (guint i = 0; i < found->passed->len; i++)
    work->seen[g_array_index(found->passed, int, i)]++;
  work->gathered++;
  work->energies[0] += found->energies[0];
  work->energies[1] += found->energies[1];
}

static void store_snippets(gpointer result, gpointer data) {
  g_autofree ChunkSnippets *found = result;
  const Collecting *work = data;
  gsize size = (gsize)RV_BASIS * work->stream->span;
  for (guint i = 0; i < found->snippets->len; i++) {
    gint16 *place = g_array_index(found->snippets, RvSnippet, i).values;
    if (place)
      memcpy(place, found->values + i * size, sizeof(gint16) * size);
  }
  g_array_unref(found->passed);
  g_array_unref(found->snippets);
  g_free(found->values);
}

static RvBuffer *upload_shapes(const RvStream *stream, const GArray *templates) {
  gsize span = stream->span, rows = (gsize)templates->len * RV_BASIS;
  g_autofree float *values = g_new(float, rows *span);
  for (gsize row = 0; row < rows; row++)
    memcpy(values + row * span,
           g_array_index(templates, RvTemplate, row / RV_BASIS).mean.shape.values[row % RV_BASIS],
           sizeof(float) * span);
  return rv_buffer_new_copy(stream->job->device, values, sizeof(float) * rows * span);
}

RvCollection rv_collect_snippets(RvStream *stream, const GArray *templates, gboolean whole,
                                 RvPass pass, RvHeap *heap, GError **error) {
  g_autoptr(RvMatcher) matcher = rv_matcher_new(stream, templates, FALSE);
  g_autoptr(GArray) snippets = g_array_new(FALSE, FALSE, sizeof(RvSnippet));
  g_autofree int *seen = g_new0(int, matcher->count + stream->layout->section_count);
  rv_heap_empty(heap);
  g_autoptr(RvBuffer) shapes = upload_shapes(stream, templates);
  GPtrArray *features = g_ptr_array_new_with_free_func((GDestroyNotify)rv_buffer_unref);
  Collecting work = {stream, .matcher = matcher, snippets,      heap, features, shapes,
                     seen,   pass.limit,         .whole = whole};
  rv_detector_init(&work.detector, stream, rv_setting(stream->job, RV_SET_THRESHOLD),
                   rv_choice(stream->job, RV_SET_POLARITY) == RV_POLARITY_BOTH);
  pass.visit = cut_snippets, pass.gather = admit_snippets, pass.finish = store_snippets;
  pass.data = &work;
  gboolean ok = rv_stream_run(stream, &pass, error);
  rv_detector_clear(&work.detector);
  for (guint i = 0; i < snippets->len; i++) {
    RvSnippet *snippet = &g_array_index(snippets, RvSnippet, i);
    int source = source_of(&work, snippet->unit, snippet->section);
    snippet->weight = MAX(1, (float)seen[source] / (float)source_limit(&work, source));
  }
  return (RvCollection){ok ? g_steal_pointer(&snippets) : NULL, features,
                        MAX(work.gathered, 1) * RV_CORE / stream->rate,
                        work.energies[0] / MAX(work.energies[0] + work.energies[1], 1)};
}
