#include "sorter/cluster/cluster.h"

#include "sorter/cluster/graph.h"
#include "sorter/common/numeric.h"
#include "sorter/common/products.h"
#include "sorter/common/settings.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/detect.h"

typedef struct {
  GPtrArray *members;
  RvKey key;
  gboolean settled;
  int count, *labels; /* of the parts that it has been found to have */
} Part;

typedef struct {
  const RvStream *stream;
  RvDevice *device;
  Part **parts;
} Clustering;

static GPtrArray *new_cluster_list(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

/* Principal components of the values that hold most power. Fewer of both stand out of the noise
 * among fewer spikes. */
RV_WIDE_VECTORS static RvBuffer *find_features(const RvStream *stream, RvDevice *device,
                                               const GPtrArray *members, int *dimensions) {
  const RvSnippet *const *snippets = (const RvSnippet *const *)members->pdata;
  int count = (int)members->len;
  int sites = stream->layout->sections[snippets[0]->section].count;
  int all = RV_FEATURE_COMPONENTS * stream->span;
  float weakness[RV_FEATURE_COMPONENTS * RV_MAX_SPAN] = {0};
  for (int i = 0; i < count; i++) {
    rv_prefetch_snippet(members, i, all);
#pragma omp simd
    for (int k = 0; k < all; k++)
      weakness[k] -= rv_square(snippets[i]->values[k]);
  }
  /* Where there is only noise, earlier components go first. */
  for (int c = 0; c < RV_FEATURE_COMPONENTS; c++)
    for (int i = 0; i < stream->span; i++)
      weakness[c * stream->span + i] *= i < sites ? 1 + 0.3F / (float)(1 + c) : 0;
  g_autofree int *order = rv_argsort(weakness, all);

  int size = MIN(RV_FEATURE_COMPONENTS * sites, CLAMP(count / 128 * 16, 32, RV_MAX_FEATURES));
  gint16 places[RV_MAX_FEATURES];
  for (int k = 0; k < size; k++)
    places[k] = (gint16)order[k];
  const float no_mean[RV_MAX_FEATURES] = {0};
  g_autofree const gint16 **room = g_new(const gint16 *, count);
  g_autoptr(RvBuffer) points = rv_buffer_new(device, sizeof(float) * count * size);
  rv_launch(device, &rv_pick_points, RV_GROUPS(count, RV_RUN),
            &(RvPickArgs){rv_lend_features(device, members, room),
                          rv_lend(device, places, sizeof *places * size, RV_LEND_IN),
                          rv_lend(device, no_mean, sizeof *no_mean * size, RV_LEND_IN),
                          points->data, count, size, 0, 1.0F / RV_SNIPPET_SCALE});
  *dimensions = MIN(size, CLAMP(count / 25, 3, RV_MAX_AXES));
  return rv_principal_components(device, points, count, size, *dimensions);
}

static void label_part(gpointer data, int index, int slot) {
  const Clustering *work = data;
  RvJob *job = work->stream->job;
  Part *part = work->parts[index];
  if (rv_job_is_cancelled(job))
    return;
  int dimensions = 0;
  g_autoptr(RvBuffer) features =
      find_features(work->stream, work->device, part->members, &dimensions);
  RvClusterer clusterer = {work->device, part->key, rv_setting(job, RV_SET_SPLIT)};
  part->labels = g_new(int, part->members->len);
  part->count =
      rv_cluster_points(&clusterer, features, (int)part->members->len, dimensions, part->labels);
}

/* Takes over the part. */
static void add_pieces(Part part, GArray *pieces) {
  g_autofree int *labels = part.labels;
  if (part.count <= 1) {
    g_array_append_val(pieces, ((Part){part.members, .settled = TRUE}));
    return;
  }
  guint first = pieces->len;
  for (int label = 0; label < part.count; label++)
    g_array_append_val(pieces, ((Part){g_ptr_array_new(), rv_key_split(part.key, label)}));
  for (guint i = 0; i < part.members->len; i++)
    g_ptr_array_add(g_array_index(pieces, Part, first + labels[i]).members, part.members->pdata[i]);
  g_ptr_array_unref(part.members);
}

/* Looks at all the parts at once, each along its own principal components. Takes them over. */
static GArray *divide(const RvStream *stream, RvDevice *device, GArray *parts) {
  g_autofree Part **open = g_new(Part *, parts->len);
  int count = 0;
  for (guint i = 0; i < parts->len; i++) {
    Part *part = open[count] = &g_array_index(parts, Part, i);
    count += !part->settled && part->members->len >= 2 * RV_NEIGHBOURS;
  }
  rv_lockstep_for(device, count, 0, label_part, &(Clustering){stream, device, open});
  GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Part));
  for (guint i = 0; i < parts->len; i++)
    add_pieces(g_array_index(parts, Part, i), pieces);
  g_array_unref(parts);
  return pieces;
}

GPtrArray *rv_cluster_snippets(const RvStream *stream, RvDevice *device, const GArray *snippets,
                               RvKey key) {
  int sections = stream->layout->section_count;
  g_autofree GPtrArray **members = g_new0(GPtrArray *, sections);
  for (guint i = 0; i < snippets->len; i++) {
    RvSnippet *snippet = &g_array_index(snippets, RvSnippet, i);
    if (!members[snippet->section])
      members[snippet->section] = g_ptr_array_new();
    g_ptr_array_add(members[snippet->section], snippet);
  }
  g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Part));
  for (int section = 0; section < sections; section++)
    if (members[section])
      g_array_append_val(parts, ((Part){members[section], rv_key_split(key, section)}));
  for (int depth = 0; depth < MOST_DEPTH; depth++)
    parts = divide(stream, device, parts);
  GPtrArray *clusters = new_cluster_list();
  for (guint i = 0; i < parts->len; i++)
    g_ptr_array_add(clusters, g_array_index(parts, Part, i).members);
  return clusters;
}
