#include "sorter/cluster/overlap.h"

#include "sorter/common/numeric.h"

#define MOST_TWIN_ROWS 10
/* In rows: enough to interpolate half a row beyond the lags that are asked for. */
#define REACH (MOST_TWIN_ROWS + RV_RUN / 2 + 1)
G_STATIC_ASSERT(RV_EXPOSURE_LAGS <= 2 * MOST_TWIN_ROWS * RV_TICKS);
#define LAGS (2 * REACH + 1)
/* Less is within the error of the means. */
#define LEAST_EXPOSED 0.03F

struct RvShifts {
  float overlaps[LAGS][RV_BASIS][RV_BASIS];
  float interpolator[RV_RUN][RV_POSITIONS];
};

RvShifts *rv_shifts_new(const RvCalibration *calibration) {
  RvShifts *shifts = g_new(RvShifts, 1);
  for (int lag = -REACH; lag <= REACH; lag++)
    for (int c = 0; c < RV_BASIS; c++)
      for (int d = 0; d < RV_BASIS; d++)
        shifts->overlaps[lag + REACH][c][d] =
            rv_dot(calibration->basis[c] + MAX(lag, 0), calibration->basis[d] + MAX(-lag, 0),
                   RV_WINDOW - ABS(lag));
  rv_make_interpolator(shifts->interpolator);
  return shifts;
}

/* The product of one mean with another that is -REACH to REACH rows late. */
RV_WIDE_VECTORS static void correlate(const RvShifts *shifts, const RvSiteLayout *layout,
                                      const RvMean *a, const RvMean *b, float products[LAGS]) {
  RvSiteMap map = rv_map_sites(layout, a->section, b->section);
  /* At -O1, GCC 12 stores whole vectors here without having aligned it. */
  _Alignas(64) float among[RV_BASIS][RV_BASIS] = {0};
  for (int i = 0; i < map.count; i++) {
    if (map.from[i] < 0)
      continue;
    float theirs[RV_BASIS];
    for (int d = 0; d < RV_BASIS; d++)
      theirs[d] = b->shape.values[d][map.from[i]];
    for (int c = 0; c < RV_BASIS; c++)
#pragma omp simd
      for (int d = 0; d < RV_BASIS; d++)
        among[c][d] += a->shape.values[c][i] * theirs[d];
  }
  for (int lag = 0; lag < LAGS; lag++)
    products[lag] = rv_dot(among[0], shifts->overlaps[lag][0], RV_BASIS * RV_BASIS);
}

static float interpolate(const RvShifts *shifts, const float products[LAGS], int ticks) {
  int at = REACH * RV_TICKS + ticks;
  float sum = 0;
  for (int k = 0; k < RV_RUN; k++)
    sum += products[at / RV_TICKS - 3 + k] *
           shifts->interpolator[k][RV_CENTRE_POSITION + at % RV_TICKS];
  return sum;
}

static float measure_slope_energy(const RvShifts *shifts, const RvSiteLayout *layout,
                                  const RvMean *mean) {
  float products[LAGS];
  correlate(shifts, layout, mean, mean, products);
  return 2 * (products[REACH] - products[REACH + 1]);
}

float rv_measure_width(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *mean) {
  return sqrtf(mean->energy / measure_slope_energy(shifts, layout, mean));
}

/* A small change of the host's time adds a multiple of its slope, which is orthogonal to it. */
void rv_measure_exposure(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *host,
                         const RvMean *guest, float stiffness, float exposed[RV_EXPOSURE_LAGS]) {
  float products[LAGS], slope_energy = measure_slope_energy(shifts, layout, host);
  correlate(shifts, layout, host, guest, products);
  for (int i = 0; i < RV_EXPOSURE_LAGS; i++) {
    int lag = i - RV_EXPOSURE_LAGS / 2;
    float on_slope = interpolate(shifts, products, lag + RV_TICKS / 2) -
                     interpolate(shifts, products, lag - RV_TICKS / 2);
    float taken = rv_square(interpolate(shifts, products, lag)) / (host->energy + stiffness) +
                  rv_square(on_slope) / slope_energy;
    exposed[i] = MAX(1 - taken / guest->energy, LEAST_EXPOSED);
  }
}

float rv_find_best_lag(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *a,
                       const RvMean *b, int *ticks) {
  float products[LAGS];
  correlate(shifts, layout, a, b, products);
  float best = 0;
  for (int lag = -MOST_TWIN_ROWS * RV_TICKS; lag <= MOST_TWIN_ROWS * RV_TICKS; lag++) {
    float product = interpolate(shifts, products, lag);
    if (product > best)
      best = product, *ticks = lag;
  }
  return best / sqrtf(a->energy * b->energy);
}
