#include "compute/self-test.h"

#include "compute/product.h"
#include "compute/random.h"

RV_DEVICE float weigh_product(const float *square) {
  enum { SIDE = RV_SELF_TEST_SIDE, COLUMNS = 4 };
  RvFactors factors = {square, RV_PRODUCT_ROWS, SIDE, 1, NULL, square, COLUMNS, SIDE, SIDE};
  rv_vf tile[RV_PRODUCT_ROWS], sum = rv_splat(0);
  rv_product_tile(&factors, tile);
  for (int row = 0; row < RV_PRODUCT_ROWS; row++)
    sum += tile[row] * rv_to_float(rv_lanes() * RV_PRODUCT_ROWS + row);
  return rv_sum(rv_select(rv_lanes() < COLUMNS, sum, rv_splat(0)));
}

RV_KERNEL(rv_self_test, RvSelfTestArgs) {
  enum { COUNT = RV_SELF_TEST_ROW };
  RV_SHARED float drawn[COUNT];
  RV_FOR (i, COUNT) {
    drawn[i] = rv_random_float(rv_key_from_seed(1), group * COUNT + i);
  }
  float mirrored = 0;
  RV_FOR_SUM (i, COUNT, mirrored) {
    mirrored += drawn[i] * drawn[COUNT - 1 - i];
  }

  rv_vf sum = rv_splat(0), largest = sum, roots = sum;
  int above_half = 0;
  for (int i = 0; i < COUNT; i += RV_WIDTH) {
    rv_vf x = rv_load_first(drawn + i, COUNT - i);
    rv_store_first(a->values + group * COUNT + i, x, COUNT - i);
    sum += x;
    largest = rv_max(largest, x);
    roots += rv_select(x > 0.5F, rv_sqrt(x), rv_abs(-x));
    above_half += rv_count_bits(rv_bits(x > 0.5F));
  }
  RvSelfTestRow row = {rv_sum(sum), rv_largest(largest),  rv_sum(roots),
                       mirrored,    weigh_product(drawn), above_half};
  RV_ONCE {
    a->rows[group] = row;
    rv_atomic_add(a->total_above_half, above_half);
  }
}
