/* Dense products. */
#include "sorter/common/cluster-kernels.h"
#include "sorter/common/runs.h"

RV_DEVICE void store_tile(const RvFactors *factors, int rows, float *product, int stride) {
  Run run = run_product(factors);
  EACH_OF_RUN(r) {
    if (r < rows)
      rv_store_first(product + (size_t)r * stride, run.row[r], factors->columns);
  }
}

RV_KERNEL(rv_product, RvProductArgs) {
  int vectors = RV_GROUPS(a->columns, RV_WIDTH);
  int row = group / vectors * RV_RUN, column = group % vectors * RV_WIDTH;
  RvFactors factors = {.left = a->left + (size_t)row * a->row_stride,
                       .rows = a->rows - row,
                       .row_stride = a->row_stride,
                       .inner_stride = a->inner_stride,
                       .right = a->right + column,
                       .columns = a->columns - column,
                       .right_stride = a->columns,
                       .inner = a->inner};
  store_tile(&factors, factors.rows, a->product + (size_t)row * a->columns + column, a->columns);
}

RV_KERNEL(rv_project_snippets, RvProjectArgs) {
  enum { PITCH = RV_FEATURE_COMPONENTS * RV_MAX_SPAN + 4 }; /* the 4 spares a GPU's banks */
  RV_SHARED float values[RV_RUN * PITCH];
  int row = group * RV_RUN;
  const int16_t *snippets[RV_RUN];
  EACH_OF_RUN(r) snippets[r] = a->snippets[RV_MIN(row + r, a->rows - 1)];
  for (int k = 0; k < a->inner; k += RV_WIDTH) {
    Run run;
    EACH_OF_RUN(r) run.row[r] = rv_to_float(rv_load_short(snippets[r] + k));
    EACH_OF_RUN(r) rv_store(values + r * PITCH + k, run.row[r]);
  }
  for (int column = 0; column < a->columns; column += RV_WIDTH) {
    RvFactors factors = {.left = values,
                         .rows = RV_RUN,
                         .row_stride = PITCH,
                         .inner_stride = 1,
                         .right = a->right + column,
                         .columns = a->columns - column,
                         .right_stride = a->columns,
                         .inner = a->inner};
    store_tile(&factors, a->rows - row, a->product + (size_t)row * a->columns + column, a->columns);
  }
}

RV_KERNEL(rv_pick_points, RvPickArgs) {
  for (int row = group * RV_RUN; row < RV_MIN((group + 1) * RV_RUN, a->rows); row++) {
    const int16_t *snippet = a->snippets[row];
    float *point = a->points + (size_t)row * a->size;
    RV_FOR_SCATTERED(d, a->size) {
      point[d] = a->places[d] < 0 ? 0 : (float)snippet[a->places[d]] * a->scale - a->terms[d];
    }
    for (int k = 0; k < a->squeezes; k++) {
      const float *axis = a->terms + (1 + 2 * k) * a->size, *change = axis + a->size;
      float along = 0;
      RV_FOR_SUM (d, a->size, along) {
        along += point[d] * axis[d];
      }
      RV_FOR (d, a->size) {
        point[d] += along * change[d];
      }
    }
  }
}

/* In runs, so that a GPU waits for memory once for each. */
RV_KERNEL(rv_centre_points, RvCentreArgs) {
  const int columns = a->size - group * RV_WIDTH;
  rv_vf sum = rv_splat(0);
  for (int pass = 0; pass < 2; pass++) {
    const rv_vf mean = sum / (float)a->rows;
    for (int row = 0; row < a->rows; row += RV_RUN) {
      float *x = a->points + (size_t)row * a->size + group * RV_WIDTH;
      Run run;
      EACH_OF_RUN(r) run.row[r] = rv_load_first(x + r * a->size, row + r < a->rows ? columns : 0);
      EACH_OF_RUN(r) {
        sum += run.row[r];
        rv_store_first(x + r * a->size, run.row[r] - mean, pass && row + r < a->rows ? columns : 0);
      }
    }
  }
}
