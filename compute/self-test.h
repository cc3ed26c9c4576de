/* A kernel that uses each part of the dialect once, to check a GPU against the CPU. */
#pragma once

#include "compute/portable.h"

#define RV_SELF_TEST_ROW 100
/* The row is also a square of this side, whose first 8 rows are multiplied by its first 4 columns.
 * `product` is the sum of the result, weighted by row + 8 * column. */
#define RV_SELF_TEST_SIDE 10

typedef struct {
  float sum, largest, roots, mirrored, product;
  int32_t above_half;
} RvSelfTestRow;

/* Each group draws a row of uniform numbers, from seed 1 at its own counters, and summarises it. */
typedef struct {
  float *values; /* [group][RV_SELF_TEST_ROW] */
  RvSelfTestRow *rows;
  int64_t *total_above_half;
} RvSelfTestArgs;

RV_DECLARE_KERNEL(rv_self_test);
