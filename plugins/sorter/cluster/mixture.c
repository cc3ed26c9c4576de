/* The clusters as a mixture of distributions. Where small cells crowd, no gap shows between them,
 * yet their means lie farther apart than noise and a spike's usual variations can explain. */
#include "sorter/cluster/cluster.h"
#include "sorter/cluster/spread.h"
#include "sorter/common/numeric.h"
#include "sorter/common/products.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/detect.h"

G_STATIC_ASSERT(RV_CLAIM_COLUMNS == 1 + RV_VARIATIONS);
/* So many snippets' products stay in a core's cache. */
#define BATCH 128
#define HALVING_AXES 4

typedef struct {
  const RvStream *stream;
  RvVariations *variations;
  GPtrArray *clusters;
  RvSpread *spreads;    /* [cluster] */
  float *log_shares;    /* [cluster] */
  GPtrArray **sections; /* [section]: its snippets */
  const float *packed;  /* on the device, as RvClaimArgs has its spreads */
} Mixture;

static void describe_cluster(gpointer data, int index, int thread) {
  const Mixture *mixture = data;
  const GPtrArray *cluster = mixture->clusters->pdata[index];
  RvMean mean = rv_average(mixture->stream, cluster, RV_FEATURE_COMPONENTS);
  rv_spread_init(&mixture->spreads[index], mixture->stream, mixture->variations, &mean);
  for (guint i = 0; i < cluster->len; i++)
    ((RvSnippet *)cluster->pdata[i])->cluster = index;
  mixture->log_shares[index] = logf(rv_weigh_snippets(cluster));
}

static void drop_small(GPtrArray *clusters) {
  for (guint i = clusters->len; i-- > 0;)
    if (((GPtrArray *)clusters->pdata[i])->len < RV_LEAST_SPIKES / 2)
      g_ptr_array_remove_index_fast(clusters, i);
}

static void describe_clusters(Mixture *mixture) {
  GPtrArray *clusters = mixture->clusters;
  drop_small(clusters);
  for (int section = 0; section < mixture->stream->layout->section_count; section++)
    for (guint i = 0; i < mixture->sections[section]->len; i++)
      ((RvSnippet *)mixture->sections[section]->pdata[i])->cluster = -1;
  mixture->spreads = g_renew(RvSpread, mixture->spreads, clusters->len);
  mixture->log_shares = g_renew(float, mixture->log_shares, clusters->len);
  rv_parallel_for(mixture->stream->job->device, (int)clusters->len, describe_cluster, mixture);
}

static GArray *list_claimants(const Mixture *mixture, int section) {
  const RvSiteLayout *layout = mixture->stream->layout;
  GArray *claimants = g_array_new(FALSE, FALSE, sizeof(RvClaimant));
  for (int k = 0; k < (int)mixture->clusters->len; k++) {
    const RvSpread *spread = &mixture->spreads[k];
    if (rv_distance(layout->sections[section].centre, layout->sections[spread->section].centre) >=
        BESIDE_UM)
      continue;
    RvClaimant claimant = {k, mixture->log_shares[k] - spread->log_volume,
                           spread->freedom / (float)spread->count};
    RvSiteMap map = rv_map_sites(layout, section, spread->section);
    for (int i = 0; i < RV_MAX_SPAN; i++)
      claimant.from[i] = (guint8)(i < map.count && map.from[i] >= 0 ? map.from[i] : RV_NO_SITE);
    g_array_append_val(claimants, claimant);
  }
  return claimants;
}

static void assign_section(gpointer data, int section, int thread) {
  const Mixture *mixture = data;
  RvDevice *device = mixture->stream->job->device;
  const GPtrArray *members = mixture->sections[section];
  g_autoptr(GArray) claimants = list_claimants(mixture, section);
  int count = (int)members->len, size = RV_FEATURE_COMPONENTS * mixture->stream->span;
  int columns = RV_CLAIM_COLUMNS * (int)claimants->len;
  if (count == 0 || columns == 0)
    return;
  int batch = rv_device_get_kind(device) == RV_DEVICE_CPU ? BATCH : count;
  g_autofree gint32 *clusters = g_new(gint32, count);
  for (int i = 0; i < count; i++)
    clusters[i] = ((const RvSnippet *)members->pdata[i])->cluster;
  g_autofree const gint16 **room = g_new(const gint16 *, count);
  const gint16 *const *features = rv_lend_features(device, members, room);
  g_autoptr(RvBuffer) matrix = rv_buffer_new(device, sizeof(float) * (size + 1) * columns);
  g_autoptr(RvBuffer) products = rv_buffer_new(device, sizeof(float) * batch * columns);
  RvClaimArgs args = {
      rv_lend(device, claimants->data, sizeof(RvClaimant) * claimants->len, RV_LEND_IN),
      mixture->packed,
      matrix->data,
      products->data,
      rv_lend(device, clusters, sizeof *clusters * count, RV_LEND_BOTH),
      (int)claimants->len,
      mixture->stream->span,
      .scale = 1.0F / RV_SNIPPET_SCALE};
  rv_launch(device, &rv_lay_out_claims, args.count, &args);
  for (int first = 0; first < count; first += batch, args.clusters += batch) {
    args.rows = MIN(batch, count - first);
    rv_launch(
        device, &rv_project_snippets, RV_GROUPS(args.rows, RV_RUN),
        &(RvProjectArgs){features + first, matrix->data, products->data, args.rows, size, columns});
    rv_launch(device, &rv_settle_claims, RV_GROUPS(args.rows, RV_MAX_WIDTH), &args);
  }
  rv_device_sync(device, NULL);
  for (int i = 0; i < count; i++)
    ((RvSnippet *)members->pdata[i])->cluster = clusters[i];
}

static RvBuffer *pack_spreads(const Mixture *mixture) {
  gsize span = mixture->stream->span;
  gsize size = span * RV_FEATURE_COMPONENTS * RV_CLAIM_COLUMNS * mixture->clusters->len;
  g_autofree float *packed = g_new(float, size);
  float *values = packed;
  for (const RvSpread *spread = mixture->spreads; values < packed + size; spread++)
    for (int k = 0; k < RV_CLAIM_COLUMNS; k++)
      for (int c = 0; c < RV_FEATURE_COMPONENTS; c++, values += span)
        memcpy(values, (k ? &spread->axes[k - 1] : &spread->mean)->values[c], sizeof(float) * span);
  return rv_buffer_new_copy(mixture->stream->job->device, packed, sizeof(float) * size);
}

/* Gives each snippet to the cluster that is likeliest to have made it. */
static void reassign(Mixture *mixture) {
  int sections = mixture->stream->layout->section_count;
  describe_clusters(mixture);
  g_autoptr(RvBuffer) packed = pack_spreads(mixture);
  mixture->packed = packed->data;
  rv_lockstep_for(mixture->stream->job->device, sections, 0, assign_section, mixture);
  for (guint k = 0; k < mixture->clusters->len; k++)
    g_ptr_array_set_size(mixture->clusters->pdata[k], 0);
  for (int section = 0; section < sections; section++)
    for (guint i = 0; i < mixture->sections[section]->len; i++) {
      RvSnippet *snippet = mixture->sections[section]->pdata[i];
      if (snippet->cluster >= 0)
        g_ptr_array_add(mixture->clusters->pdata[snippet->cluster], snippet);
    }
}

/* The principal components of how a cluster's snippets depart from its mean, once the usual
 * variations are as small as noise. */
static float *find_departures(const RvStream *stream, const RvSpread *spread,
                              const GPtrArray *cluster) {
  int sites = stream->layout->sections[spread->section].count;
  float weakness[RV_FEATURE_COUNT];
  for (int c = 0; c < RV_FEATURE_COMPONENTS; c++)
    for (int i = 0; i < RV_MAX_SPAN; i++)
      weakness[c * RV_MAX_SPAN + i] =
          i >= sites
              ? INFINITY
              : (float)(c + 1) /
                    (rv_square(spread->mean.values[0][i]) + rv_square(spread->mean.values[1][i]) +
                     rv_square(spread->mean.values[2][i]) + 1.0F / (float)(1 + i));
  g_autofree int *order = rv_argsort(weakness, RV_FEATURE_COUNT);
  int size = MIN(RV_FEATURE_COMPONENTS * sites, cluster->len < 200 ? 32 : 48);
  float terms[(1 + 2 * RV_VARIATIONS) * RV_MAX_FEATURES] = {0};
  for (int d = 0; d < size; d++)
    terms[d] = spread->mean.values[order[d] / RV_MAX_SPAN][order[d] % RV_MAX_SPAN];
  for (int k = 0; k < RV_VARIATIONS; k++) {
    float *axis = terms + (1 + 2 * k) * size;
    for (int d = 0; d < size; d++)
      axis[d] = spread->axes[k].values[order[d] / RV_MAX_SPAN][order[d] % RV_MAX_SPAN];
    rv_add_scaled(axis + size, axis, -1 / (1 + sqrtf(MAX(1 - rv_dot(axis, axis, size), 0))), size);
  }
  RvDevice *device = stream->job->device;
  const RvSnippet *const *snippets = (const RvSnippet *const *)cluster->pdata;
  int count = (int)cluster->len;
  g_autofree const gint16 **room = g_new(const gint16 *, count);
  const gint16 *const *features = rv_lend_features(device, cluster, room);
  const float *lent =
      rv_lend(device, terms, sizeof(float[1 + 2 * RV_VARIATIONS]) * size, RV_LEND_IN);
  g_autoptr(RvBuffer) points = rv_buffer_new(device, sizeof(float) * count * size);
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && snippets[end]->section == snippets[first]->section)
      end++;
    RvSiteMap map = rv_map_sites(stream->layout, spread->section, snippets[first]->section);
    gint16 places[RV_MAX_FEATURES];
    for (int d = 0; d < size; d++) {
      int site = map.from[order[d] % RV_MAX_SPAN];
      places[d] = (gint16)(site < 0 ? -1 : order[d] / RV_MAX_SPAN * stream->span + site);
    }
    rv_launch(device, &rv_pick_points, RV_GROUPS(end - first, RV_RUN),
              &(RvPickArgs){features + first,
                            rv_lend(device, places, sizeof *places * size, RV_LEND_IN), lent,
                            (float *)points->data + (gsize)first * size, end - first, size,
                            RV_VARIATIONS, 1.0F / RV_SNIPPET_SCALE});
  }
  g_autoptr(RvBuffer) components =
      rv_principal_components(device, points, count, size, HALVING_AXES);
  float *departures = g_malloc(components->size);
  rv_buffer_read(device, components, 0, departures, components->size);
  return departures;
}

/* Moves a boundary across the points to where two Gaussians as wide as noise would have it, and
 * returns their gain in log-likelihood over one. */
static float settle_halves(const float *points, int count, guint8 *sides) {
  float gain = 0;
  for (int step = 0; step < 6; step++) {
    float means[2][HALVING_AXES] = {0}, counts[2] = {1e-3F, 1e-3F};
    for (int i = 0; i < count; i++) {
      for (int d = 0; d < HALVING_AXES; d++)
        means[sides[i]][d] += points[i * HALVING_AXES + d];
      counts[sides[i]]++;
    }
    float axis[HALVING_AXES], boundary = logf(counts[0] / counts[1]);
    gain = counts[0] * logf(counts[0] / (float)count) + counts[1] * logf(counts[1] / (float)count);
    for (int d = 0; d < HALVING_AXES; d++) {
      float first = means[0][d] / counts[0], second = means[1][d] / counts[1];
      axis[d] = second - first;
      boundary += 0.5F * axis[d] * (first + second);
      gain += 0.5F * (first * means[0][d] + second * means[1][d]);
    }
    for (int i = 0; i < count; i++) {
      float position = 0;
      for (int d = 0; d < HALVING_AXES; d++)
        position += points[i * HALVING_AXES + d] * axis[d];
      sides[i] = position > boundary;
    }
  }
  return gain;
}

typedef struct {
  const Mixture *mixture;
  GPtrArray **halves; /* [cluster]: what it has given up, or NULL */
} Halving;

static void halve_cluster(gpointer data, int index, int thread) {
  const Halving *work = data;
  const RvStream *stream = work->mixture->stream;
  const RvSpread *spread = &work->mixture->spreads[index];
  GPtrArray *cluster = work->mixture->clusters->pdata[index];
  int count = (int)cluster->len;
  if (count < 4 * RV_LEAST_SPIKES)
    return;
  g_autofree float *points = find_departures(stream, spread, cluster);
  rv_add_scaled(points, points, 1 / sqrtf(1 + VARIED_ENERGY * spread->energy) - 1,
                count * HALVING_AXES);
  g_autofree guint8 *sides = g_new(guint8, count), *best = NULL;
  float best_gain = HALVING_GAIN;
  for (int d = 0; d < HALVING_AXES - 1; d++) {
    for (int i = 0; i < count; i++)
      sides[i] = points[i * HALVING_AXES + d] > 0;
    float gain = settle_halves(points, count, sides);
    if (gain > best_gain) {
      best_gain = gain;
      g_free(best);
      best = g_memdup2(sides, count);
    }
  }
  if (!best)
    return;
  work->halves[index] = g_ptr_array_new();
  int kept = 0;
  for (int i = 0; i < count; i++)
    if (best[i])
      g_ptr_array_add(work->halves[index], cluster->pdata[i]);
    else
      cluster->pdata[kept++] = cluster->pdata[i];
  g_ptr_array_set_size(cluster, kept);
}

static void halve_clusters(Mixture *mixture) {
  describe_clusters(mixture);
  int count = (int)mixture->clusters->len;
  g_autofree GPtrArray **halves = g_new0(GPtrArray *, count);
  rv_lockstep_for(mixture->stream->job->device, count, 0, halve_cluster,
                  &(Halving){mixture, halves});
  for (int i = 0; i < count; i++)
    if (halves[i])
      g_ptr_array_add(mixture->clusters, halves[i]);
}

void rv_refine_clusters(const RvStream *stream, GArray *snippets, GPtrArray *clusters) {
  int sections = stream->layout->section_count;
  g_autoptr(GPtrArray) by_section =
      g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  for (int section = 0; section < sections; section++)
    g_ptr_array_add(by_section, g_ptr_array_new());
  for (guint i = 0; i < snippets->len; i++) {
    RvSnippet *snippet = &g_array_index(snippets, RvSnippet, i);
    g_ptr_array_add(by_section->pdata[snippet->section], snippet);
  }
  g_autofree RvVariations *variations = rv_variations_new(stream);
  Mixture mixture = {stream, variations, clusters, .sections = (GPtrArray **)by_section->pdata};
  for (int cycle = 0; cycle < MIXTURE_CYCLES; cycle++) {
    rv_merge_clusters(stream, clusters, FALSE);
    halve_clusters(&mixture);
    for (int step = 0; step < MIXTURE_STEPS; step++)
      reassign(&mixture);
    drop_small(clusters);
  }
  g_free(mixture.spreads);
  g_free(mixture.log_shares);
}
