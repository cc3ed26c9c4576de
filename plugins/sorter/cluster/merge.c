/* Joining the parts of a unit that sections or a finer look have cut apart. */

#include "api/metric.h"
#include "sorter/cluster/cluster.h"
#include "sorter/cluster/kinship.h"
#include "sorter/cluster/spread.h"
#include "sorter/common/numeric.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/detect.h"

#define COMPONENTS RV_FEATURE_COMPONENTS

typedef struct {
  const RvStream *stream;
  GPtrArray *clusters;
  RvMean *means;
  RvSpread *spreads;
  const RvVariations *variations;
  gboolean by_firing;
} Merging;

typedef struct {
  int a, b;
  float likeness;
  gboolean same;
} Pair;

static void average_cluster(gpointer data, int index, int thread) {
  const Merging *work = data;
  if (work->means[index].count != (int)((GPtrArray *)work->clusters->pdata[index])->len) {
    work->means[index] = rv_average(work->stream, work->clusters->pdata[index], COMPONENTS);
    rv_spread_init(&work->spreads[index], work->stream, work->variations, &work->means[index]);
  }
}

/* The energy that a mean would have without its noise. */
static float true_energy(const RvSiteLayout *layout, const RvMean *mean) {
  float noise = (float)(COMPONENTS * layout->sections[mean->section].count) / (float)mean->count;
  return MAX(mean->energy - noise, 0.5F * mean->energy);
}

static float measure_likeness(const RvSiteLayout *layout, const RvMean *a, const RvMean *b) {
  if (rv_distance(layout->sections[a->section].centre, layout->sections[b->section].centre) >
      NEIGHBOUR_UM)
    return 0;
  return rv_mean_dot(layout, a, b) / sqrtf(true_energy(layout, a) * true_energy(layout, b));
}

/* The line between two means, on the sites that both have. */
typedef struct {
  int section;
  RvFeatures ends[2], axis;
  RvFeatures weights; /* low where the ends can differ by no more than noise */
} Line;

static void draw_line(const RvSiteLayout *layout, const RvMean *a, const RvMean *b, Line *line) {
  RvSiteMap map = rv_map_sites(layout, a->section, b->section);
  float variance = 1.0F / (float)a->count + 1.0F / (float)b->count;
  line->section = a->section;
  for (int c = 0; c < COMPONENTS; c++)
    for (int i = 0; i < map.count; i++) {
      if (map.from[i] < 0)
        continue;
      float from = line->ends[0].values[c][i] = a->shape.values[c][i];
      float to = line->ends[1].values[c][i] = b->shape.values[c][map.from[i]];
      float size = rv_square(a->shape.values[0][i]) + rv_square(b->shape.values[0][map.from[i]]);
      float power = 0.01F + 0.05F * size / (float)(1 + c * c);
      line->weights.values[c][i] = power / (power + variance);
      line->axis.values[c][i] = line->weights.values[c][i] * (to - from);
    }
}

/* The sd along the line of one neuron's spikes halfway between its ends. */
static float measure_scatter(const Line *line, float size_spread) {
  const float *axis = line->axis.values[0];
  float size = (rv_dot(axis, line->ends[0].values[0], RV_FEATURE_COUNT) +
                rv_dot(axis, line->ends[1].values[0], RV_FEATURE_COUNT)) /
               2;
  return sqrtf(1 + rv_square(size_spread * size) / rv_dot(axis, axis, RV_FEATURE_COUNT));
}

/* A snippet has pulled its own end of the line towards itself, which is taken back here. */
RV_WIDE_VECTORS static void project(const RvStream *stream, const Line *line,
                                    const GPtrArray *cluster, int end, float *positions) {
  const RvSnippet *const *snippets = (const RvSnippet *const *)cluster->pdata;
  float length =
      sqrtf(rv_dot(line->axis.values[0], line->axis.values[0], COMPONENTS * RV_MAX_SPAN)) + 1e-6F;
  float pull = (end ? 1.0F : -1.0F) / (float)cluster->len;
  float axis[COMPONENTS * RV_MAX_SPAN], weights[COMPONENTS * RV_MAX_SPAN],
      own[COMPONENTS * RV_MAX_SPAN];
  for (guint i = 0; i < cluster->len; i++) {
    if (i == 0 || snippets[i]->section != snippets[i - 1]->section) {
      RvSiteMap map = rv_map_sites(stream->layout, snippets[i]->section, line->section);
      rv_features_lay_out(&line->axis, &map, stream->span, axis);
      rv_features_lay_out(&line->weights, &map, stream->span, weights);
      rv_features_lay_out(&line->ends[end], &map, stream->span, own);
    }
    const gint16 *values = snippets[i]->values;
    rv_prefetch_snippet(cluster, i, COMPONENTS * stream->span);
    float position = 0;
#pragma omp simd reduction(+ : position)
    for (int k = 0; k < COMPONENTS * stream->span; k++) {
      float value = (float)values[k] * (1.0F / RV_SNIPPET_SCALE);
      position += value * axis[k] - pull * weights[k] * rv_square(value - own[k]);
    }
    positions[i] = position / length;
  }
}

/* The share of the sampled chunks in which all of a cluster's spikes were kept. */
static float get_coverage(const GPtrArray *cluster) {
  return (float)cluster->len / rv_weigh_snippets(cluster);
}

/* Its matched spikes in the first chunks sampled. Detection alone misses those that collide. */
static GArray *list_times(const RvStream *stream, const GPtrArray *cluster, float coverage) {
  GArray *times = g_array_sized_new(FALSE, FALSE, sizeof(gint64), cluster->len);
  for (guint i = 0; i < cluster->len; i++) {
    const RvSnippet *snippet = cluster->pdata[i];
    gint64 time = (gint64)(snippet->time * stream->step);
    if (snippet->unit >= 0 && snippet->turn < coverage)
      g_array_append_val(times, time);
  }
  g_array_sort(times, rv_order_times);
  return times;
}

static gboolean fire_as_one(const Merging *work, const Pair *pair, float distance) {
  const GPtrArray *first = work->clusters->pdata[pair->a], *second = work->clusters->pdata[pair->b];
  float coverage = MIN(get_coverage(first), get_coverage(second));
  g_autoptr(GArray) ours = list_times(work->stream, first, coverage);
  g_autoptr(GArray) theirs = list_times(work->stream, second, coverage);
  RvPlace place = work->stream->layout->sections[work->means[pair->a].section].centre;
  RvResemblance resemblance = {MIN(pair->likeness, 1),
                               MAX(distance, DISTINCT_SD),
                               {work->spreads[pair->a].energy, work->spreads[pair->b].energy},
                               rv_weigh_snippets(first) / rv_weigh_snippets(second),
                               rv_weigh_parting(work->stream, place, ours, theirs)};
  return theirs->len > 0 &&
         rv_judge_kinship(resemblance, ours, theirs, work->stream->recording->rate) > ODDS_TO_MERGE;
}

static gboolean has_gap(const Merging *work, const Pair *pair) {
  const GPtrArray *first = work->clusters->pdata[pair->a], *second = work->clusters->pdata[pair->b];
  int count = (int)(first->len + second->len);
  Line line = {0};
  draw_line(work->stream->layout, &work->means[pair->a], &work->means[pair->b], &line);
  g_autofree float *positions = g_new(float, count);
  project(work->stream, &line, first, 0, positions);
  project(work->stream, &line, second, 1, positions + first->len);
  float distance = rv_quantile(positions + first->len, (int)second->len, 0.5) -
                   rv_quantile(positions, (int)first->len, 0.5);
  if (distance < 2)
    return FALSE;
  /* A handful of spikes cannot show a significant gap, however far away they lie. */
  float evidence = MIN(rv_setting(work->stream->job, RV_SET_SPLIT),
                       0.7F * sqrtf((float)MIN(first->len, second->len)));
  gboolean whole = pair->likeness < SCALED_LIKENESS;
  if (rv_measure_gap(positions, (int)first->len, count, whole) > evidence)
    return TRUE;
  if (!whole || work->stream->layout->sections[line.section].count > FEW_SITES)
    return FALSE;
  /* Along their size two clouds are wider than noise, which hides that they are two. */
  float scatter = measure_scatter(&line, rv_setting(work->stream->job, RV_SET_AMPLITUDE_SPREAD));
  for (int i = 0; i < count; i++)
    positions[i] /= scatter;
  return rv_measure_gap(positions, (int)first->len, count, TRUE) > evidence;
}

/* Whether two clusters are two units even if no gap shows. Noise can fill only a narrow one, and a
 * few spikes, or a few beside very many, lie far out by chance. */
static gboolean are_distinct(const Merging *work, const Pair *pair, float distance) {
  float more = (float)work->means[pair->a].count, fewer = (float)work->means[pair->b].count;
  const RvSpread *a = &work->spreads[pair->a], *b = &work->spreads[pair->b];
  float width =
      sqrtf(MAX(a->energy + b->energy - 2 * pair->likeness * sqrtf(a->energy * b->energy), 0));
  return (width < WIDEST_FILLED_SD || fewer < FEW_SPIKES) &&
         rv_square(distance) >
             rv_square(DISTINCT_SD) + logf(more / fewer) + DISTINCT_PER_SPIKE / fewer;
}

static gboolean are_one_unit(const Merging *work, const Pair *pair) {
  float distance = rv_spread_measure_distance(work->stream->layout, &work->spreads[pair->a],
                                              &work->spreads[pair->b]);
  return (work->by_firing && fire_as_one(work, pair, distance)) ||
         (!are_distinct(work, pair, distance) && !has_gap(work, pair));
}

typedef struct {
  const Merging *work;
  GArray *pairs;
} Testing;

static void test_pair(gpointer data, int index, int thread) {
  const Testing *testing = data;
  Pair *pair = &g_array_index(testing->pairs, Pair, index);
  pair->same = are_one_unit(testing->work, pair);
}

static int by_falling_likeness(gconstpointer a, gconstpointer b) {
  return RV_COMPARE(((const Pair *)b)->likeness, ((const Pair *)a)->likeness);
}

/* Similar pairs of which at least one is `fresh`, the larger cluster first. */
static GArray *list_pairs(const Merging *work, const gboolean *fresh) {
  GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
  const RvMean *means = work->means;
  for (int a = 0; a < (int)work->clusters->len; a++)
    for (int b = 0; means[a].count && b < a; b++) {
      if (!means[b].count || !(fresh[a] || fresh[b]))
        continue;
      gboolean larger = means[a].count > means[b].count;
      Pair pair = {larger ? a : b, larger ? b : a,
                   measure_likeness(work->stream->layout, &means[a], &means[b]), FALSE};
      if (pair.likeness > LEAST_LIKENESS)
        g_array_append_val(pairs, pair);
    }
  g_array_sort(pairs, by_falling_likeness);
  return pairs;
}

/* Joins each cluster with one other at most, since that changes it. Returns whether any did. */
static gboolean merge_once(Merging *work, gboolean *fresh) {
  RvDevice *device = work->stream->job->device;
  rv_parallel_for(device, (int)work->clusters->len, average_cluster, work);
  g_autoptr(GArray) pairs = list_pairs(work, fresh);
  Testing testing = {work, pairs};
  rv_parallel_for(device, (int)pairs->len, test_pair, &testing);

  memset(fresh, 0, sizeof(gboolean) * work->clusters->len);
  gboolean merged = FALSE;
  for (guint i = 0; i < pairs->len; i++) {
    Pair pair = g_array_index(pairs, Pair, i);
    if (!pair.same || fresh[pair.a] || fresh[pair.b])
      continue;
    g_ptr_array_extend(work->clusters->pdata[pair.a], work->clusters->pdata[pair.b], NULL, NULL);
    g_ptr_array_set_size(work->clusters->pdata[pair.b], 0);
    work->means[pair.b].count = 0;
    merged = fresh[pair.a] = fresh[pair.b] = TRUE;
  }
  return merged;
}

void rv_merge_clusters(const RvStream *stream, GPtrArray *clusters, gboolean by_firing) {
  g_autofree RvVariations *variations = rv_variations_new(stream);
  g_autofree RvSpread *spreads = g_new(RvSpread, clusters->len);
  g_autofree RvMean *means = g_new0(RvMean, clusters->len);
  g_autofree gboolean *fresh = g_new(gboolean, clusters->len + 1);
  for (guint i = 0; i < clusters->len; i++)
    fresh[i] = TRUE;
  Merging work = {stream, clusters, means, spreads, variations, by_firing};
  while (merge_once(&work, fresh))
    continue;
  for (guint i = clusters->len; i-- > 0;)
    if (((GPtrArray *)clusters->pdata[i])->len == 0)
      g_ptr_array_remove_index(clusters, i);
}
