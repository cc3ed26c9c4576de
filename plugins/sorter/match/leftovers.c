#include "sorter/match/leftovers.h"

#include "sorter/cluster/cluster.h"
#include "sorter/common/numeric.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/match/strays.h"
#include "sorter/signal/detect.h"

#define NEAR_TICKS (10 * RV_TICKS)
#define KEPT_PER_SECTION 150

typedef struct {
  RvSnippet snippet;
  float score;
  gint16 values[];
} Leftover;

struct RvLeftovers {
  const RvStream *stream;
  RvDetector detector;
  float threshold;
  GPtrArray **kept; /* [section]: its clearest */
  GArray **chunks;  /* [section]: int, where it had any */
};

RvLeftovers *rv_leftovers_new(const RvStream *stream) {
  int sections = stream->layout->section_count;
  RvLeftovers *leftovers = g_new(RvLeftovers, 1);
  *leftovers = (RvLeftovers){.stream = stream,
                             .threshold = rv_setting(stream->job, RV_SET_THRESHOLD) + RARE_MARGIN,
                             .kept = g_new(GPtrArray *, sections),
                             .chunks = g_new(GArray *, sections)};
  for (int section = 0; section < sections; section++) {
    leftovers->kept[section] = g_ptr_array_new_with_free_func(g_free);
    leftovers->chunks[section] = g_array_new(FALSE, FALSE, sizeof(int));
  }
  rv_detector_init(&leftovers->detector, stream, leftovers->threshold,
                   rv_choice(stream->job, RV_SET_POLARITY) == RV_POLARITY_BOTH);
  return leftovers;
}

void rv_leftovers_free(RvLeftovers *leftovers) {
  for (int section = 0; section < leftovers->stream->layout->section_count; section++) {
    g_ptr_array_unref(leftovers->kept[section]);
    g_array_unref(leftovers->chunks[section]);
  }
  rv_detector_clear(&leftovers->detector);
  g_free(leftovers->kept);
  g_free(leftovers->chunks);
  g_free(leftovers);
}

static gboolean are_near(const RvSiteLayout *layout, const RvCandidate *a, const RvCandidate *b) {
  return ABS(a->tick - b->tick) < NEAR_TICKS &&
         rv_distance(layout->sections[a->section].centre, layout->sections[b->section].centre) <
             BESIDE_UM;
}

/* Other templates may have taken part of an unknown spike. Those are marked in `taken`, and the
 * peak moves to the largest of them if that holds more. FALSE if they leave too little. */
static gboolean reclaim(const RvMatcher *matcher, const GArray *events, RvCandidate *peak,
                        gboolean *taken) {
  const RvSiteLayout *layout = matcher->stream->layout;
  const RvCandidate *list = (const RvCandidate *)events->data;
  RvCandidate centre = *peak;
  float largest = peak->amplitude;
  for (guint i = 0; i < events->len; i++) {
    float size = list[i].amplitude * sqrtf(matcher->templates[list[i].unit].mean.energy);
    if (size > largest && are_near(layout, peak, &list[i]))
      largest = size, centre = list[i];
  }
  if (peak->amplitude < RARE_NOVELTY * largest)
    return FALSE;
  for (guint i = 0; i < events->len; i++)
    taken[i] |= are_near(layout, peak, &list[i]);
  peak->tick = centre.tick;
  peak->section = centre.section;
  return TRUE;
}

GPtrArray *rv_leftovers_find(const RvLeftovers *leftovers, const RvMatcher *matcher, RvChunk *chunk,
                             GArray *events, const float *misfits) {
  const RvStream *stream = leftovers->stream;
  g_autoptr(GArray) peaks = rv_detect(&leftovers->detector, chunk);
  g_autofree gboolean *taken = g_new0(gboolean, events->len + 1);
  for (guint i = peaks->len; i-- > 0;)
    if (!reclaim(matcher, events, &g_array_index(peaks, RvCandidate, i), taken))
      g_array_remove_index(peaks, i);
  for (guint i = 0; i < events->len; i++) {
    RvCandidate peak = g_array_index(events, RvCandidate, i);
    peak.unit = -1;
    peak.amplitude = sqrtf(MAX(misfits[i], 0));
    if (!taken[i] && peak.amplitude > leftovers->threshold &&
        reclaim(matcher, events, &peak, taken))
      g_array_append_val(peaks, peak);
  }
  GPtrArray *found = g_ptr_array_new();
  if (peaks->len == 0)
    return found;

  rv_release_spikes(matcher, chunk, events, taken);
  const gint16 *values = rv_chunk_cut(chunk, peaks, RV_SIGNAL_RESIDUAL, RV_BASIS);
  gsize size = (gsize)RV_BASIS * stream->span;
  for (guint i = 0; i < peaks->len; i++) {
    const RvCandidate *peak = &g_array_index(peaks, RvCandidate, i);
    Leftover *leftover = g_malloc(sizeof *leftover + sizeof(gint16) * size);
    leftover->snippet = rv_snippet_from_event(chunk, peak, leftover->values);
    leftover->score = peak->amplitude;
    memcpy(leftover->values, values + i * size, sizeof(gint16) * size);
    g_ptr_array_add(found, leftover);
  }
  return found;
}

static int by_falling_score(gconstpointer a, gconstpointer b) {
  return RV_COMPARE((*(Leftover *const *)b)->score, (*(Leftover *const *)a)->score);
}

void rv_leftovers_add(RvLeftovers *leftovers, GPtrArray *found) {
  for (guint i = 0; i < found->len; i++) {
    Leftover *leftover = found->pdata[i];
    int chunk = (int)(leftover->snippet.time / RV_CORE);
    GPtrArray *kept = leftovers->kept[leftover->snippet.section];
    g_array_append_val(leftovers->chunks[leftover->snippet.section], chunk);
    g_ptr_array_add(kept, leftover);
    if (kept->len == 2 * KEPT_PER_SECTION) {
      g_ptr_array_sort(kept, by_falling_score);
      g_ptr_array_set_size(kept, KEPT_PER_SECTION);
    }
  }
  g_ptr_array_unref(found);
}

static void add_templates(const RvLeftovers *leftovers, GArray *templates) {
  const RvStream *stream = leftovers->stream;
  g_autoptr(GArray) snippets = g_array_new(FALSE, FALSE, sizeof(RvSnippet));
  for (int section = 0; section < stream->layout->section_count; section++)
    for (guint i = 0; i < leftovers->kept[section]->len; i++)
      g_array_append_val(snippets, ((Leftover *)leftovers->kept[section]->pdata[i])->snippet);
  g_autoptr(GPtrArray) clusters =
      rv_cluster_snippets(stream, rv_device_get_cpu(stream->job->device), snippets,
                          rv_key_from_seed(rv_job_seed(stream->job)));
  rv_merge_clusters(stream, clusters, FALSE);
  g_autoptr(GPtrArray) kept = g_ptr_array_new();
  for (guint i = 0; i < clusters->len; i++) {
    GPtrArray *cluster = clusters->pdata[i];
    if (cluster->len < RV_LEAST_SPIKES)
      continue;
    RvTemplate template;
    rv_template_init(&template, stream, cluster);
    template.rate = (float)(cluster->len * stream->rate / RV_CORE / stream->live_count);
    if (template.mean.energy > rv_square(leftovers->threshold)) {
      g_array_append_val(templates, template);
      g_ptr_array_add(kept, cluster);
    }
  }
  rv_drop_strays(stream, templates, kept, RARE_NOVELTY * RARE_NOVELTY);
}

static void mark_chunks(const RvLeftovers *leftovers, const RvTemplate *template,
                        gboolean *marked) {
  const RvSiteLayout *layout = leftovers->stream->layout;
  RvPlace centre = layout->sections[template->mean.section].centre;
  for (int section = 0; section < layout->section_count; section++) {
    const GArray *chunks = leftovers->chunks[section];
    gboolean near = rv_distance(layout->sections[section].centre, centre) < BESIDE_UM;
    for (guint i = 0; near && i < chunks->len; i++)
      marked[g_array_index(chunks, int, i)] = TRUE;
  }
}

gboolean *rv_leftovers_learn(const RvLeftovers *leftovers, GArray *templates) {
  guint known = templates->len;
  add_templates(leftovers, templates);
  gboolean *marked = g_new0(gboolean, leftovers->stream->chunk_count);
  for (guint i = known; i < templates->len; i++)
    mark_chunks(leftovers, &g_array_index(templates, RvTemplate, i), marked);
  return marked;
}
