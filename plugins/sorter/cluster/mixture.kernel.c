/* Giving snippets to the clusters that are likeliest to have made them. */
#include "sorter/common/cluster-kernels.h"
#include "sorter/common/runs.h"

RV_KERNEL(rv_lay_out_claims, RvClaimArgs) {
  const RvClaimant *claimant = &a->claimants[group];
  const int size = RV_FEATURE_COMPONENTS * a->span, columns = RV_CLAIM_COLUMNS * a->count;
  const float *mean = a->spreads + (size_t)claimant->cluster * RV_CLAIM_COLUMNS * size;
  for (int k = 0; k < RV_CLAIM_COLUMNS; k++) {
    float *column = a->matrix + k * a->count + group, product = 0;
    RV_FOR_SUM (site, a->span, product) {
      const int from = claimant->from[site];
      for (int row = 0; row < size; row += a->span) {
        float value = from == RV_NO_SITE ? 0 : mean[k * size + row + from];
        column[(row + site) * columns] = value * a->scale;
        product += from == RV_NO_SITE ? 0 : value * mean[row + from];
      }
    }
    RV_ONCE { column[size * columns] = product; }
  }
}

RV_KERNEL(rv_settle_claims, RvClaimArgs) {
  const int columns = RV_CLAIM_COLUMNS * a->count;
  const float *offsets = a->matrix + RV_FEATURE_COMPONENTS * a->span * columns;
  RV_FOR_SCATTERED(i, RV_MIN(a->rows - group * RV_MAX_WIDTH, RV_MAX_WIDTH)) {
    const int row = group * RV_MAX_WIDTH + i, own = a->clusters[row];
    const float *products = a->products + (size_t)row * columns;
    int best = -1;
    float most = -INFINITY;
    for (int r = 0; r < a->count; r++) {
      const RvClaimant *claimant = &a->claimants[r];
      float likelihood = products[r] - 0.5F * offsets[r] + claimant->log_prior -
                         (claimant->cluster == own ? claimant->pull : 0);
      for (int k = r + a->count; k < columns; k += a->count)
        likelihood += 0.5F * (products[k] - offsets[k]) * (products[k] - offsets[k]);
      best = likelihood > most ? claimant->cluster : best;
      most = RV_MAX(most, likelihood);
    }
    a->clusters[row] = best;
  }
}
