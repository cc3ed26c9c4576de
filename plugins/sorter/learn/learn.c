/* Each round matches the templates so far, detects what they leave, and clusters all of it afresh.
 * So spikes are seen with ever fewer others on top, and weaker units come to light. */
#include "sorter/learn/learn.h"

#include "api/job.h"
#include "sorter/cluster/cluster.h"
#include "sorter/common/numeric.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/learn/collect.h"
#include "sorter/match/match.h"
#include "sorter/match/matcher.h"
#include "sorter/match/strays.h"
#include "sorter/signal/detect.h"
#include "sorter/signal/motion.h"

static const double round_seconds[] = {ROUND_SECONDS};
#define ROUNDS ((int)G_N_ELEMENTS(round_seconds))

typedef struct {
  const RvStream *stream;
  const GArray *known; /* the templates that found the snippets */
  RvCollection collection;
  GPtrArray *clusters;
  RvTemplate *templates; /* [cluster] */
} Round;

/* Puts back what drift did to a snippet. Taking it out helps clustering, but would also keep apart
 * two templates that have learnt it differently for one unit. */
static void restore_drift(gpointer data, int index, int thread) {
  const Round *round = data;
  RvSnippet *snippet = &g_array_index(round->collection.snippets, RvSnippet, index);
  if (snippet->unit < 0)
    return;
  const RvTemplate *template = &g_array_index(round->known, RvTemplate, snippet->unit);
  float heights[RV_BUMPS];
  float change[RV_FEATURE_COMPONENTS * RV_MAX_SPAN] = {0};
  int bumps = rv_template_get_heights(template, round->stream->drift, snippet->shift, heights);
  for (int bump = 0; bump < bumps; bump++)
    rv_add_scaled(change, template->bumps[bump][0], heights[bump], G_N_ELEMENTS(change));
  rv_snippet_add(snippet, round->stream->span, change, RV_FEATURE_COMPONENTS, snippet->amplitude);
}

static void make_template(gpointer data, int index, int thread) {
  const Round *round = data;
  const GPtrArray *cluster = round->clusters->pdata[index];
  rv_template_init(&round->templates[index], round->stream, cluster);
  round->templates[index].rate = (float)(rv_weigh_snippets(cluster) / round->collection.seconds);
}

static int by_falling_rate(gconstpointer a, gconstpointer b) {
  return RV_COMPARE(((const RvTemplate *)b)->rate, ((const RvTemplate *)a)->rate);
}

/* Whether a template is only a copy of a commoner one, or the sum of two that often fire together.
 */
static gboolean is_redundant(const RvTemplate *template, RvExplanation explanation) {
  const RvMean *mean = &template->mean;
  gboolean copy = explanation.parts == 1 && fabsf(logf(explanation.amplitude)) < COPY_SIZE;
  float rarity = mean->energy > ALIKE_SUM_ENERGY * explanation.energy ? ALIKE_SUM_RATE : SUM_RATE;
  gboolean sum = explanation.parts >= 2 && explanation.amplitude > SUM_SIZE &&
                 template->rate < rarity * explanation.rate;
  float error = sum ? SUM_ERROR * MIN(mean->energy, explanation.energy) : COPY_ERROR * mean->energy;
  return (copy || sum) && explanation.left < MEAN_NOISE / (float)mean->count + error;
}

/* Returns whether there were any. The rest may have been explained by those, and not by units. */
static gboolean drop_redundant(const RvStream *stream, GArray *templates) {
  RvTemplate *list = (RvTemplate *)templates->data;
  g_autofree RvExplanation *explanations = rv_explain_templates(stream, templates);
  guint kept = 0;
  for (guint i = 0; i < templates->len; i++)
    if (!is_redundant(&list[i], explanations[i]))
      list[kept++] = list[i];
  gboolean dropped = kept < templates->len;
  g_array_set_size(templates, kept);
  return dropped;
}

static gboolean is_worth_matching(const RvStream *stream, const RvMean *mean) {
  float margin = mean->count < FEW_SPIKES ? FEW_MARGIN : -BACKGROUND_MARGIN;
  return mean->count >= RV_LEAST_SPIKES &&
         mean->energy >= rv_square(rv_setting(stream->job, RV_SET_THRESHOLD) + margin);
}

static GArray *make_templates(Round *round) {
  g_autofree RvTemplate *all = round->templates = g_new(RvTemplate, round->clusters->len);
  rv_parallel_for(round->stream->job->device, (int)round->clusters->len, make_template, round);
  GArray *templates = g_array_new(FALSE, FALSE, sizeof(RvTemplate));
  g_autoptr(GPtrArray) kept = g_ptr_array_new();
  for (guint i = 0; i < round->clusters->len; i++)
    if (is_worth_matching(round->stream, &all[i].mean)) {
      g_array_append_val(templates, all[i]);
      g_ptr_array_add(kept, round->clusters->pdata[i]);
    }
  rv_drop_strays(round->stream, templates, kept, TEMPLATE_ERROR);
  g_array_sort(templates, by_falling_rate);
  while (drop_redundant(round->stream, templates))
    continue;
  return templates;
}

/* Clusters that fire as one neuron are merged until the `last` round. Then they stay templates of
 * their own, which match better, and are joined once all their spikes are known. */
static GArray *learn_templates(Round *round, RvKey key, gboolean last) {
  const RvStream *stream = round->stream;
  GArray *snippets = round->collection.snippets;
  g_autoptr(GPtrArray) clusters = round->clusters =
      rv_cluster_snippets(stream, stream->job->device, snippets, key);
  rv_refine_clusters(stream, snippets, clusters);
  if (stream->drift)
    rv_parallel_for(stream->job->device, (int)snippets->len, restore_drift, round);
  rv_merge_clusters(stream, clusters, !last);
  return make_templates(round);
}

GVariant *rv_learn(RvStream *stream, GError **error) {
  g_autoptr(GArray) templates = g_array_new(FALSE, FALSE, sizeof(RvTemplate));
  g_autoptr(RvHeap) heap = rv_heap_new();
  RvKey key = rv_key_from_seed(rv_job_seed(stream->job));
  for (int number = 0, repeats = 0; number < ROUNDS && stream->layout->count > 0;) {
    RvPass pass = {"Learning units",
                   0.15 + 0.6 * (number + (number == 1 && repeats ? 0.8 : 0)) / ROUNDS,
                   0.15 + 0.6 * (number + 0.8) / ROUNDS,
                   rv_stream_count_chunks(stream, round_seconds[number])};
    gboolean last = number + 1 == ROUNDS;
    g_autoptr(GArray) known = g_steal_pointer(&templates);
    Round round = {stream, known, rv_collect_snippets(stream, known, !last, pass, heap, error)};
    g_autoptr(GArray) snippets = round.collection.snippets;
    g_autoptr(GPtrArray) features = round.collection.features;
    if (!snippets)
      return NULL;
    templates = learn_templates(&round, rv_key_split(key, number + repeats), last);
    if (!last && !rv_show_partial_sorting(stream, templates, error))
      return NULL;
    /* Spikes that overlap densely come apart only little by little. */
    if (number == 1 && round.collection.unexplained > UNSETTLED_SHARE && repeats < MOST_REPEATS)
      repeats++;
    else
      number++;
  }
  if (!rv_job_check(stream->job, error))
    return NULL;
  gsize size = sizeof(RvTemplate) * templates->len;
  return rv_variant_take(g_array_steal(templates, NULL), size);
}

GArray *rv_unpack_templates(GVariant *bytes) {
  return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(RvTemplate)),
                             g_variant_get_data(bytes),
                             g_variant_get_size(bytes) / sizeof(RvTemplate));
}
