/* Each point is linked to its nearest among some landmarks. Seeds from greedy k-means++ grow into
 * communities of that bipartite graph, which a merge tree then joins wherever no gap parts them. */
#include "sorter/cluster/graph.h"

#include "api/metric.h"
#include "compute/linalg.h"
#include "sorter/common/numeric.h"

#define POINTS_PER_SEED 12

typedef struct {
  float *points; /* the host's copy */
  int count, dimensions;
  int seeds;
  int *labels;
} Graph;

/* Fills the points, the labels, and `links` as RvGraphArgs describes them. */
static void find_communities(const RvClusterer *clusterer, const RvBuffer *points, Graph *graph,
                             gint32 *links) {
  RvDevice *device = clusterer->device;
  int landmarks = MIN(graph->count, RV_MAX_LANDMARKS);
  gsize pitch = RV_ROUND_UP(graph->count, RV_MAX_WIDTH);
  gsize landmark_pitch = RV_ROUND_UP(landmarks, RV_MAX_WIDTH);
  gsize label_size = sizeof(gint32) * graph->count;
  gsize link_size = sizeof(gint32) * graph->seeds * graph->seeds;
  g_autoptr(RvBuffer) floats =
      rv_buffer_new(device, sizeof(float) * (graph->dimensions + 2) * landmark_pitch);
  g_autoptr(RvBuffer) counts = rv_buffer_new(
      device, sizeof(gint32) * (RV_NEIGHBOURS * pitch + graph->seeds * landmark_pitch));
  g_autofree gint32 *labels = g_new0(gint32, pitch);
  memset(links, 0, link_size);
  RvGraphArgs args = {points->data,
                      graph->count,
                      graph->dimensions,
                      landmarks,
                      graph->seeds,
                      (int)pitch,
                      (int)landmark_pitch,
                      clusterer->key,
                      .columns = (float *)floats->data + landmark_pitch,
                      .owners = floats->data,
                      .nearest = counts->data,
                      .edges = (gint32 *)counts->data + RV_NEIGHBOURS * pitch,
                      .labels = rv_lend(device, labels, sizeof(gint32) * pitch, RV_LEND_OUT),
                      .links = rv_lend(device, links, link_size, RV_LEND_BOTH)};
  rv_launch(device, &rv_plant_seeds, 1, &args);
  rv_launch(device, &rv_link_points, RV_GROUPS(graph->count, rv_device_get_width(device)), &args);
  rv_launch(device, &rv_grow_communities, 1, &args);
  rv_buffer_read(device, points, 0, graph->points, label_size * graph->dimensions);
  rv_device_sync(device, NULL);
  memcpy(graph->labels, labels, label_size);
}

typedef struct {
  int count;
  double sum[RV_MAX_AXES];
  double products[RV_MAX_AXES][RV_MAX_AXES];
  float edges[RV_MAX_SEEDS];     /* to each other node */
  gboolean parted[RV_MAX_SEEDS]; /* whether a gap has been found, since either last grew */
} Node;

static Node *make_leaves(const Graph *graph) {
  Node *nodes = g_new0(Node, graph->seeds);
  for (int i = 0; i < graph->count; i++) {
    Node *node = &nodes[graph->labels[i]];
    const float *point = graph->points + i * graph->dimensions;
    node->count++;
    for (int d = 0; d < graph->dimensions; d++) {
      node->sum[d] += point[d];
      for (int e = 0; e <= d; e++)
        node->products[d][e] += (double)point[d] * point[e];
    }
  }
  return nodes;
}

/* Fisher's discriminant. Few points say little about their spread, so it starts from the noise's.
 */
static void find_axis(const Node *a, const Node *b, int dimensions, float *axis) {
  double scatter[RV_MAX_AXES * RV_MAX_AXES];
  double difference[RV_MAX_AXES];
  for (int d = 0; d < dimensions; d++) {
    difference[d] = b->sum[d] / b->count - a->sum[d] / a->count;
    for (int e = 0; e <= d; e++)
      scatter[d * dimensions + e] = scatter[e * dimensions + d] =
          a->products[d][e] - a->sum[d] * a->sum[e] / a->count + b->products[d][e] -
          b->sum[d] * b->sum[e] / b->count + (d == e ? 10.0 * dimensions : 0);
  }
  rv_solve_positive(dimensions, scatter, 1, difference);
  for (int d = 0; d < dimensions; d++)
    axis[d] = (float)difference[d];
  rv_normalize(axis, dimensions);
}

static float measure_node_gap(const Graph *graph, const Node *nodes, int a, int b) {
  float axis[RV_MAX_AXES];
  find_axis(&nodes[a], &nodes[b], graph->dimensions, axis);
  g_autofree float *values = g_new(float, nodes[a].count + nodes[b].count);
  int next[2] = {0, nodes[a].count};
  for (int i = 0; i < graph->count; i++)
    if (graph->labels[i] == a || graph->labels[i] == b)
      values[next[graph->labels[i] == b]++] =
          rv_dot(graph->points + i * graph->dimensions, axis, graph->dimensions);
  return rv_measure_gap(values, next[0], next[1], next[1] == graph->count);
}

static void join_nodes(Graph *graph, Node *nodes, int a, int b) {
  for (int d = 0; d < graph->dimensions; d++) {
    nodes[a].sum[d] += nodes[b].sum[d];
    for (int e = 0; e <= d; e++)
      nodes[a].products[d][e] += nodes[b].products[d][e];
  }
  for (int other = 0; other < graph->seeds; other++) {
    nodes[other].edges[a] = nodes[a].edges[other] += nodes[b].edges[other];
    nodes[other].parted[a] = nodes[a].parted[other] = FALSE;
  }
  nodes[a].count += nodes[b].count;
  nodes[b].count = 0;
  for (int i = 0; i < graph->count; i++)
    graph->labels[i] = graph->labels[i] == b ? a : graph->labels[i];
}

/* The untested pair with most edges for its size. */
static gboolean find_closest_pair(const Node *nodes, int count, int *first, int *second) {
  float best = 0;
  for (int a = 0; a < count; a++)
    for (int b = a + 1; nodes[a].count && b < count; b++) {
      if (!nodes[b].count || nodes[a].parted[b])
        continue;
      float ratio = nodes[a].edges[b] / (float)nodes[a].count / (float)nodes[b].count;
      if (ratio > best)
        best = ratio, *first = a, *second = b;
    }
  return best > 0;
}

static int merge_communities(Graph *graph, const gint32 *links, float evidence) {
  g_autofree Node *nodes = make_leaves(graph);
  for (int from = 0; from < graph->seeds; from++)
    for (int to = 0; to < graph->seeds; to++)
      nodes[from].edges[to] =
          (float)(links[from * graph->seeds + to] + links[to * graph->seeds + from]);
  int a = 0;
  int b = 0;
  while (find_closest_pair(nodes, graph->seeds, &a, &b)) {
    if (measure_node_gap(graph, nodes, a, b) > evidence)
      nodes[a].parted[b] = TRUE;
    else
      join_nodes(graph, nodes, a, b);
  }
  int numbers[RV_MAX_SEEDS];
  int count = 0;
  for (int label = 0; label < graph->seeds; label++)
    numbers[label] = nodes[label].count ? count++ : -1;
  for (int i = 0; i < graph->count; i++)
    graph->labels[i] = numbers[graph->labels[i]];
  return count;
}

int rv_cluster_points(const RvClusterer *clusterer, const RvBuffer *points, int count,
                      int dimensions, int *labels) {
  g_return_val_if_fail(dimensions <= RV_MAX_AXES, 0);
  memset(labels, 0, sizeof(int) * count);
  if (count < 2 * RV_NEIGHBOURS)
    return count > 0;
  g_autofree float *copy = g_new(float, (gsize)count *dimensions);
  Graph graph = {copy, count, dimensions, CLAMP(count / POINTS_PER_SEED, 3, RV_MAX_SEEDS), labels};
  gint32 links[RV_MAX_SEEDS * RV_MAX_SEEDS];
  find_communities(clusterer, points, &graph, links);
  return merge_communities(&graph, links, clusterer->evidence);
}
