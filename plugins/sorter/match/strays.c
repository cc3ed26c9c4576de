/* The mean of such a cluster is a blur that nothing explains. So a few of its snippets are laid out
 * in a silent chunk and matched one by one: of a true unit's, the same part is left each time. */
#include "sorter/match/strays.h"

#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"
#include "sorter/match/matcher.h"
#include "sorter/signal/detect.h"

typedef struct {
  const RvMatcher *matcher;
  GArray *trials;   /* RvSnippet, whose values become what is left of them */
  const int *order; /* by shift, which is the same for a whole chunk */
} Rematch;

static gboolean is_rare(const RvSiteLayout *layout, const GArray *templates,
                        const RvTemplate *own) {
  for (guint i = 0; i < templates->len; i++) {
    const RvTemplate *other = &g_array_index(templates, RvTemplate, i);
    if (own->rate < (STRAY_SHARE + COLLISION_SECONDS * other->rate) * other->rate &&
        rv_distance(layout->sections[own->mean.section].centre,
                    layout->sections[other->mean.section].centre) < NEIGHBOUR_UM)
      return TRUE;
  }
  return FALSE;
}

static void try_slots(gpointer data, int index, int place) {
  const Rematch *work = data;
  const RvStream *stream = work->matcher->stream;
  RvChunk *chunk = &stream->chunks[place];
  const int *order = work->order + index * RV_SLOTS;
  int count = MIN(RV_SLOTS, (int)work->trials->len - index * RV_SLOTS);
  RvSnippet *trials = (RvSnippet *)work->trials->data;

  g_autoptr(GArray) snippets = g_array_new(FALSE, FALSE, sizeof(gint16[RV_BASIS]) * stream->span);
  g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(RvCandidate));
  for (int slot = 0; slot < count; slot++) {
    const RvSnippet *snippet = &trials[order[slot]];
    RvCandidate event = {.tick = rv_slot_get_tick(slot), .section = snippet->section};
    g_array_append_vals(snippets, snippet->values, 1);
    g_array_append_val(slots, event);
  }
  rv_chunk_silence(chunk);
  rv_chunk_paste(chunk, slots, (const gint16 *)snippets->data);
  chunk->start = (gint64)trials[order[count / 2]].time - RV_ROWS / 2;

  g_array_unref(rv_pursue_slots(work->matcher, chunk, slots));
  const gint16 *left = rv_chunk_cut(chunk, slots, RV_SIGNAL_RESIDUAL, RV_FEATURE_COMPONENTS);
  gsize size = (gsize)RV_FEATURE_COMPONENTS * stream->span;
  for (int slot = 0; slot < count; slot++)
    trials[order[slot]].values = g_memdup2(left + slot * size, sizeof(gint16) * size);
}

static void rematch(const RvStream *stream, const GArray *common, GArray *trials) {
  g_autofree float *shifts = g_new(float, trials->len);
  for (guint i = 0; i < trials->len; i++)
    shifts[i] = g_array_index(trials, RvSnippet, i).shift;
  g_autofree int *order = rv_argsort(shifts, (int)trials->len);
  g_autoptr(RvMatcher) matcher = rv_matcher_new(stream, common, TRUE);
  Rematch work = {matcher, trials, order};
  rv_lockstep_for(stream->job->device, RV_GROUPS((int)trials->len, RV_SLOTS), stream->slots,
                  try_slots, &work);
}

/* The product of two halves' means is the energy that they share, without that of noise. */
static gboolean is_stray(const RvStream *stream, const RvTemplate *template, RvSnippet *trials,
                         int count, float novelty) {
  RvMean means[2];
  for (int half = 0; half < 2; half++) {
    g_autoptr(GPtrArray) snippets = g_ptr_array_new();
    for (int i = half; i < count; i += 2)
      g_ptr_array_add(snippets, &trials[i]);
    means[half] = rv_average(stream, snippets, RV_FEATURE_COMPONENTS);
  }
  float error = stream->layout->span > FEW_SITES ? LEAST_NOVEL_ENERGY : LEAST_NOVEL_ENERGY / 2;
  return rv_mean_dot(stream->layout, &means[0], &means[1]) <
         error + novelty * template->mean.energy;
}

void rv_drop_strays(const RvStream *stream, GArray *templates, const GPtrArray *clusters,
                    float novelty) {
  guint known = templates->len - clusters->len;
  RvTemplate *list = (RvTemplate *)templates->data;
  g_autoptr(GArray) common = g_array_new(FALSE, FALSE, sizeof(RvTemplate));
  g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(RvSnippet));
  g_autofree int *tried = g_new0(int, templates->len);
  for (guint i = 0; i < templates->len; i++) {
    const GPtrArray *cluster = i < known ? NULL : clusters->pdata[i - known];
    if (cluster && is_rare(stream->layout, templates, &list[i]))
      tried[i] = (int)MIN(cluster->len, TRIED_SPIKES);
    else
      g_array_append_val(common, list[i]);
    for (int n = 0; n < tried[i]; n++)
      g_array_append_vals(trials, cluster->pdata[n * cluster->len / tried[i]], 1);
  }
  if (trials->len == 0)
    return;
  rematch(stream, common, trials);

  guint kept = 0;
  RvSnippet *next = (RvSnippet *)trials->data;
  for (guint i = 0; i < templates->len; next += tried[i++])
    if (!tried[i] || !is_stray(stream, &list[i], next, tried[i], novelty))
      list[kept++] = list[i];
  g_array_set_size(templates, kept);
  for (guint i = 0; i < trials->len; i++)
    g_free(g_array_index(trials, RvSnippet, i).values);
}
