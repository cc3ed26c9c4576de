/* The plane that best divides some points into two clouds. Any thread. */
#pragma once

#include <glib.h>

typedef struct {
  int axes;          /* the leading principal components to search, at most RV_CUT_MAX_AXES */
  guint smallest;    /* points on either side */
  gboolean mingling; /* the sides must alternate along the points' order, and not take turns */
} RvCutRules;

#define RV_CUT_MAX_AXES 6

typedef struct {
  /* The log likelihood of two Gaussians of one width less that of one Gaussian, in nats per point,
   * after allowing for the search. It is negative for one cloud, and -INFINITY with no cut. */
  double gain;
  double separation; /* of the two means, in standard deviations; about 2.7 for one cloud */
  float threshold;   /* of a point's product with the weights */
} RvCut;

/* `rows` is [dimension][point], and finite. It fills `weights`, [dimension]. */
RvCut rv_find_cut(const float *rows, int size, guint count, RvCutRules rules, double *weights);
/* Each point's product with the weights. */
void rv_project_points(const float *rows, int size, guint count, const double *weights,
                       float *values);
