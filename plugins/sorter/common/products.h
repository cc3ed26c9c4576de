/* Matrix products on the device. All matrices are row-major. */
#pragma once

#include "compute/device.h"
#include "sorter/common/cluster-kernels.h"

/* left [rows][inner] times right [inner][columns]. */
float *rv_multiply(RvDevice *device, const float *left, const float *right, int rows, int inner,
                   int columns);
/* The transpose of `points` times `points`. */
float *rv_gram(RvDevice *device, const float *points, int count, int dimensions);
/* Centres points of at most RV_MAX_FEATURES, and returns their first `kept` principal components,
 * which are at most RV_MAX_AXES. */
RvBuffer *rv_principal_components(RvDevice *device, RvBuffer *points, int count, int features,
                                  int kept);
