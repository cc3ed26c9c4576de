#include "cases.h"
#include "sorter/common/numeric.h"
#include "sorter/common/products.h"

#define LEND(array, way) rv_lend(device, array, sizeof(array), RV_LEND_##way)

static float draw(void) { return (float)g_test_rand_double_range(-1, 1); }

KERNEL_CASE(sorter_product) {
  enum { ROWS = 11, INNER = 35 };
  float points[ROWS * INNER];
  for (int i = 0; i < ROWS * INNER; i++)
    points[i] = draw();
  g_autofree float *gram = rv_gram(device, points, ROWS, INNER);
  g_autofree float *product = rv_multiply(device, points, gram, ROWS, INNER, INNER);
  for (int i = 0; i < ROWS * INNER; i++) {
    double sum = 0;
    for (int row = 0; row < ROWS; row++)
      for (int k = 0; k < INNER; k++)
        sum +=
            points[i - i % INNER + k] * points[row * INNER + k] * points[row * INNER + i % INNER];
    g_assert_cmpfloat_with_epsilon(product[i], sum, 1e-4);
  }
}

KERNEL_CASE(sorter_project_snippets) {
  enum { ROWS = 11, INNER = 64, COLUMNS = 37 };
  gint16 values[ROWS][INNER];
  float right[INNER][COLUMNS];
  for (int i = 0; i < ROWS * INNER; i++)
    values[i / INNER][i % INNER] = (gint16)(1000 * draw());
  for (int i = 0; i < INNER * COLUMNS; i++)
    right[i / COLUMNS][i % COLUMNS] = draw();
  g_autoptr(RvBuffer) buffer = rv_buffer_new_copy(device, values, sizeof values);
  const gint16 *snippets[ROWS];
  for (gsize row = 0; row < ROWS; row++)
    snippets[row] = (const gint16 *)buffer->data + (ROWS - 1 - row) * INNER;
  float product[ROWS * COLUMNS];
  rv_launch(device, &rv_project_snippets, RV_GROUPS(ROWS, RV_RUN),
            &(RvProjectArgs){LEND(snippets, IN), LEND(right, IN), LEND(product, OUT), ROWS, INNER,
                             COLUMNS});
  rv_device_sync(device, NULL);
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    const gint16 *snippet = values[ROWS - 1 - i / COLUMNS];
    double sum = 0;
    for (int k = 0; k < INNER; k++)
      sum += (double)snippet[k] * right[k][i % COLUMNS];
    g_assert_cmpfloat_with_epsilon(product[i], sum, 0.05);
  }
}

/* With a unit vector and its negative, a squeeze flattens the points along it. */
KERNEL_CASE(sorter_pick_points) {
  enum { ROWS = 11, SIZE = 35, VALUES = 64 };
  gint16 values[ROWS][VALUES], places[SIZE];
  float terms[3][SIZE], points[ROWS][SIZE];
  for (int i = 0; i < ROWS * VALUES; i++)
    values[i / VALUES][i % VALUES] = (gint16)(100 * draw());
  for (int d = 0; d < SIZE; d++)
    places[d] = (gint16)(d % 9 ? d * 7 % VALUES : -1), terms[0][d] = draw(), terms[1][d] = draw();
  rv_normalize(terms[1], SIZE);
  for (int d = 0; d < SIZE; d++)
    terms[2][d] = -terms[1][d];
  g_autoptr(RvBuffer) buffer = rv_buffer_new_copy(device, values, sizeof values);
  const gint16 *snippets[ROWS];
  for (gsize row = 0; row < ROWS; row++)
    snippets[row] = (const gint16 *)buffer->data + row * VALUES;
  rv_launch(device, &rv_pick_points, RV_GROUPS(ROWS, RV_RUN),
            &(RvPickArgs){LEND(snippets, IN), LEND(places, IN), LEND(terms, IN), LEND(points, OUT),
                          ROWS, SIZE, 1, 0.5F});
  rv_device_sync(device, NULL);
  for (int row = 0; row < ROWS; row++) {
    float picked[SIZE];
    for (int d = 0; d < SIZE; d++)
      picked[d] = places[d] < 0 ? 0 : (float)values[row][places[d]] / 2 - terms[0][d];
    for (int d = 0; d < SIZE; d++)
      g_assert_cmpfloat_with_epsilon(
          points[row][d], picked[d] - rv_dot(picked, terms[1], SIZE) * terms[1][d], 1e-3);
  }
}

enum { CLAIMANTS = 3, CLAIM_SPAN = 32, CLAIM_SIZE = RV_FEATURE_COMPONENTS * CLAIM_SPAN };

/* The log of a Gaussian, but for what all claimants share. */
static double weigh_claim(const RvClaimant *claimant, float spread[][CLAIM_SIZE],
                          const gint16 *snippet, int own) {
  double likelihood = claimant->log_prior - (claimant->cluster == own ? claimant->pull : 0);
  double along[RV_CLAIM_COLUMNS] = {0};
  for (int i = 0; i < CLAIM_SIZE; i++) {
    int from = claimant->from[i % CLAIM_SPAN], at = i - i % CLAIM_SPAN + from;
    double departure = 0.01 * snippet[i] - (from == RV_NO_SITE ? 0 : spread[0][at]);
    likelihood -= departure * departure / 2;
    for (int k = 1; from != RV_NO_SITE && k < RV_CLAIM_COLUMNS; k++)
      along[k] += departure * spread[k][at];
  }
  for (int k = 1; k < RV_CLAIM_COLUMNS; k++)
    likelihood += along[k] * along[k] / 2;
  return likelihood;
}

KERNEL_CASE(sorter_claims) {
  enum { ROWS = 45, COLUMNS = RV_CLAIM_COLUMNS * CLAIMANTS };
  float spreads[CLAIMANTS][RV_CLAIM_COLUMNS][CLAIM_SIZE], matrix[CLAIM_SIZE + 1][COLUMNS],
      products[ROWS][COLUMNS];
  for (int i = 0; i < COLUMNS * CLAIM_SIZE; i++)
    spreads[i % CLAIMANTS][i / CLAIMANTS % RV_CLAIM_COLUMNS][i / COLUMNS] = 0.2F * draw();
  RvClaimant claimants[CLAIMANTS];
  for (int r = 0; r < CLAIMANTS; r++) {
    claimants[r] = (RvClaimant){CLAIMANTS - 1 - r, draw(), 1};
    for (int site = 0; site < CLAIM_SPAN; site++)
      claimants[r].from[site] = (guint8)(site < 3 * r ? RV_NO_SITE : site - 3 * r);
  }
  gint16 values[ROWS][CLAIM_SIZE];
  for (int i = 0; i < ROWS * CLAIM_SIZE; i++)
    values[i / CLAIM_SIZE][i % CLAIM_SIZE] = (gint16)(100 * draw());
  g_autoptr(RvBuffer) buffer = rv_buffer_new_copy(device, values, sizeof values);
  const gint16 *snippets[ROWS];
  gint32 clusters[ROWS];
  for (int row = 0; row < ROWS; row++)
    snippets[row] = (const gint16 *)buffer->data + (gsize)row * CLAIM_SIZE,
    clusters[row] = row % 4 - 1;
  float *lent = LEND(products, OUT);
  RvClaimArgs args = {LEND(claimants, IN),
                      LEND(spreads, IN),
                      LEND(matrix, OUT),
                      lent,
                      LEND(clusters, BOTH),
                      CLAIMANTS,
                      CLAIM_SPAN,
                      ROWS,
                      0.01F};
  rv_launch(device, &rv_lay_out_claims, CLAIMANTS, &args);
  rv_launch(device, &rv_project_snippets, RV_GROUPS(ROWS, RV_RUN),
            &(RvProjectArgs){LEND(snippets, IN), args.matrix, lent, ROWS, CLAIM_SIZE, COLUMNS});
  rv_launch(device, &rv_settle_claims, RV_GROUPS(ROWS, RV_MAX_WIDTH), &args);
  rv_device_sync(device, NULL);
  for (int row = 0; row < ROWS; row++) {
    g_assert_cmpuint((guint)clusters[row], <, CLAIMANTS);
    double chosen = weigh_claim(&claimants[CLAIMANTS - 1 - clusters[row]], spreads[clusters[row]],
                                values[row], row % 4 - 1);
    for (int r = 0; r < CLAIMANTS; r++)
      g_assert_cmpfloat(
          weigh_claim(&claimants[r], spreads[claimants[r].cluster], values[row], row % 4 - 1), <,
          chosen + 1e-3);
  }
}

static float squared_distance(const float *a, const float *b, int dimensions) {
  float sum = 0;
  for (int d = 0; d < dimensions; d++)
    sum += rv_square(a[d] - b[d]);
  return sum;
}

/* Points that lie in a space of few dimensions keep their distances there. */
KERNEL_CASE(sorter_principal_components) {
  enum { COUNT = 45, FEATURES = 37, KEPT = 3 };
  float points[COUNT][FEATURES], directions[KEPT][FEATURES];
  for (int i = 0; i < KEPT * FEATURES; i++)
    directions[i / FEATURES][i % FEATURES] = draw();
  for (int i = 0; i < COUNT; i++) {
    for (int f = 0; f < FEATURES; f++)
      points[i][f] = 5 + 1e-3F * draw();
    for (int k = 0; k < KEPT; k++)
      rv_add_scaled(points[i], directions[k], draw(), FEATURES);
  }
  g_autoptr(RvBuffer) copy = rv_buffer_new_copy(device, points, sizeof points);
  g_autoptr(RvBuffer) components = rv_principal_components(device, copy, COUNT, FEATURES, KEPT);
  const float *found = rv_buffer_fetch(device, components, components->size);
  for (gsize i = 1; i < COUNT; i++)
    g_assert_cmpfloat_with_epsilon(squared_distance(found, found + i * KEPT, KEPT),
                                   squared_distance(points[0], points[i], FEATURES), 2e-3);
}

enum { POINTS = 150, LANDMARKS = 75, DIMENSIONS = 5, BLOBS = 3, PITCH = 160, LANDMARK_PITCH = 96 };

typedef struct {
  float points[POINTS][DIMENSIONS];
  float columns[DIMENSIONS + 1][LANDMARK_PITCH], owners[LANDMARK_PITCH];
  gint32 nearest[RV_NEIGHBOURS][PITCH], edges[RV_MAX_SEEDS][LANDMARK_PITCH], labels[PITCH];
  gint32 links[RV_MAX_SEEDS * RV_MAX_SEEDS];
} Graph;

/* Runs the first `steps` of the three kernels, on points that take turns among far-apart blobs. */
static Graph *make_graph(RvDevice *device, int seeds, int steps) {
  Graph *graph = g_new0(Graph, 1);
  for (int i = 0; i < POINTS * DIMENSIONS; i++)
    graph->points[i / DIMENSIONS][i % DIMENSIONS] =
        draw() + (i % DIMENSIONS == i / DIMENSIONS % BLOBS ? 20.0F : 0);
  g_autoptr(RvBuffer) buffer = rv_buffer_new_copy(device, graph, sizeof *graph);
  Graph *there = buffer->data;
  RvGraphArgs args = {there->points[0],
                      POINTS,
                      DIMENSIONS,
                      LANDMARKS,
                      seeds,
                      PITCH,
                      LANDMARK_PITCH,
                      rv_key_from_seed(g_test_rand_int()),
                      there->columns[0],
                      there->owners,
                      there->nearest[0],
                      there->edges[0],
                      there->labels,
                      there->links};
  const RvKernel *kernels[] = {&rv_plant_seeds, &rv_link_points, &rv_grow_communities};
  for (int step = 0; step < steps; step++)
    rv_launch(device, kernels[step], step == 1 ? RV_GROUPS(POINTS, rv_device_get_width(device)) : 1,
              &args);
  rv_buffer_read(device, buffer, 0, graph, sizeof *graph);
  return graph;
}

static int point_of(int landmark) { return landmark * POINTS / LANDMARKS; }

KERNEL_CASE(sorter_seeds) {
  g_autofree Graph *graph = make_graph(device, BLOBS, 1);
  for (int l = 0; l < LANDMARKS; l++)
    for (int other = 0; other < l; other++)
      g_assert_cmpint(graph->owners[l] == graph->owners[other], ==,
                      point_of(l) % BLOBS == point_of(other) % BLOBS);
}

KERNEL_CASE(sorter_nearest) {
  g_autofree Graph *graph = make_graph(device, BLOBS, 2);
  for (int i = 0; i < POINTS; i++) {
    float distances[LANDMARKS];
    for (int l = 0; l < LANDMARKS; l++)
      distances[l] = squared_distance(graph->points[i], graph->points[point_of(l)], DIMENSIONS);
    g_autofree int *order = rv_argsort(distances, LANDMARKS);
    for (int k = 0; k < RV_NEIGHBOURS; k++)
      g_assert_cmpfloat_with_epsilon(distances[graph->nearest[k][i]], distances[order[k]], 5e-3);
  }
}

KERNEL_CASE(sorter_communities) {
  enum { SEEDS = 12 };
  g_autofree Graph *graph = make_graph(device, SEEDS, 3);
  double chances[SEEDS] = {0};
  gint32 links[SEEDS][SEEDS] = {0};
  int votes[POINTS][SEEDS] = {0};
  for (int i = 0; i < POINTS; i++)
    for (int k = 0; k < RV_NEIGHBOURS; k++) {
      int owner = (int)graph->owners[graph->nearest[k][i]];
      chances[owner] += 1.0 / POINTS;
      links[graph->labels[i]][owner]++;
      votes[i][owner]++;
    }
  g_assert_cmpmem(graph->links, sizeof links, links, sizeof links);
  for (int i = 0; i < POINTS; i++) {
    int own = graph->labels[i];
    for (int label = 0; label < SEEDS; label++)
      if (votes[i][label])
        g_assert_cmpfloat(votes[i][label] - chances[label], <, votes[i][own] - chances[own] + 1e-4);
    for (int other = 0; other < i; other++)
      g_assert_true(graph->labels[other] != own || other % BLOBS == i % BLOBS);
  }
}
