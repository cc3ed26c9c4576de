/* The kernels that turn spikes' features into communities. */
#pragma once

#include "compute/random.h"
#include "sorter/common/kernels.h"

enum {
  RV_MAX_FEATURES = 64,
  RV_MAX_AXES = 8,    /* principal components of those */
  RV_NEIGHBOURS = 10, /* edges from a point to landmarks */
  RV_MAX_LANDMARKS = 1024,
  RV_MAX_SEEDS = 40,
  RV_CLAIM_COLUMNS = 5, /* a cluster's mean, and the axes along which it varies */
};

/* product = left * right, where `left` may have any strides. A group is RV_RUN rows of one vector
 * of columns. */
typedef struct {
  const float *left, *right;
  float *product;
  int rows, inner, columns, row_stride, inner_stride;
} RvProductArgs;
RV_DECLARE_KERNEL(rv_product);

/* product = the first `inner` values of some snippets * right. A group is RV_RUN snippets. */
typedef struct {
  const int16_t *const *snippets;
  const float *right;
  float *product;
  int rows, inner, columns;
} RvProjectArgs;
RV_DECLARE_KERNEL(rv_project_snippets);

/* Makes points of chosen values of some snippets. A group is RV_RUN snippets. */
typedef struct {
  const int16_t *const *snippets;
  const int16_t *places; /* [size]: in a snippet; -1 gives 0 */
  /* [1 + 2 * squeezes][size]: a mean, which is subtracted. Then each pair of vectors adds the
   * second as many times as the point's product with the first. */
  const float *terms;
  float *points; /* [rows][size] */
  int rows, size, squeezes;
  float scale;
} RvPickArgs;
RV_DECLARE_KERNEL(rv_pick_points);

/* Subtracts their mean from some points. A group is a vector of their coordinates. */
typedef struct {
  float *points;
  int rows, size;
} RvCentreArgs;
RV_DECLARE_KERNEL(rv_centre_points);

#define RV_NO_SITE 255

/* A cluster as the snippets of one section see it. */
typedef struct {
  int32_t cluster;
  float log_prior;
  float pull;                /* the log-likelihood that a snippet gains by being in the mean */
  uint8_t from[RV_MAX_SPAN]; /* where each of the section's sites stands in the cluster's */
} RvClaimant;

typedef struct {
  const RvClaimant *claimants;
  const float *spreads; /* [cluster][RV_CLAIM_COLUMNS][RV_FEATURE_COMPONENTS][span] */
  /* [feature][column][claimant], times `scale`; and in one more row, each column's product with its
   * mean. */
  float *matrix;
  const float *products; /* of `rows` snippets with that */
  int32_t *clusters;     /* [row]: the one that it has, and then the likeliest */
  int count, span, rows;
  float scale;
} RvClaimArgs;
/* Fills `matrix`. A group is a claimant. */
RV_DECLARE_KERNEL(rv_lay_out_claims);
/* Updates `clusters`. A group is RV_MAX_WIDTH rows. */
RV_DECLARE_KERNEL(rv_settle_claims);

/* A bipartite graph of points and landmarks, which are evenly many of the points. Both pitches are
 * multiples of RV_MAX_WIDTH. */
typedef struct {
  const float *points; /* [count][dimensions] */
  int count, dimensions, landmarks, seeds;
  int pitch, landmark_pitch;
  RvKey key;
  float *columns;   /* [dimensions + 1][landmark_pitch]: coordinates, then squared length */
  float *owners;    /* [landmark_pitch]: a landmark's label */
  int32_t *nearest; /* [RV_NEIGHBOURS][pitch], nearest first */
  int32_t *edges;   /* [seeds][landmark_pitch], zero at first: from the points with each label */
  int32_t *labels;  /* [pitch] */
  int32_t *links;   /* [seeds][seeds], zero at first: edges by the label at each end */
} RvGraphArgs;

/* Fills `columns`, and `owners` by greedy k-means++. There is one group. */
RV_DECLARE_KERNEL(rv_plant_seeds);
/* Fills `nearest`. A group is a vector of points. */
RV_DECLARE_KERNEL(rv_link_points);
/* Relabels both sides by modularity until few points move, and fills the rest. There is one group.
 */
RV_DECLARE_KERNEL(rv_grow_communities);
