/* Clustering points by their nearest neighbours. Noise is taken to have an sd of about 1. */
#pragma once

#include "compute/device.h"
#include "sorter/common/cluster-kernels.h"

typedef struct {
  RvDevice *device;
  RvKey key;
  float evidence; /* the significance that a gap needs to keep two groups apart */
} RvClusterer;

/* Labels points of at most RV_MAX_AXES dimensions from 0, and returns the number of labels. */
int rv_cluster_points(const RvClusterer *clusterer, const RvBuffer *points, int count,
                      int dimensions, int *labels);
