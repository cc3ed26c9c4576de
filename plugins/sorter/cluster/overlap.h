/* How far one template can stand in for another. */
#pragma once

#include "sorter/cluster/template.h"

typedef struct RvShifts RvShifts;

/* How the components of waveforms turn into each other as they are delayed. To g_free(). */
RvShifts *rv_shifts_new(const RvCalibration *calibration);

/* In rows: the size of a mean over that of its slope. */
float rv_measure_width(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *mean);

/* Fills, as RvFitArgs describes, the share of a guest's energy that is left once a host has
 * changed its size and time to take up what it can. `stiffness` is that of its size. */
void rv_measure_exposure(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *host,
                         const RvMean *guest, float stiffness, float exposed[RV_EXPOSURE_LAGS]);

/* How alike two means can be made, and by how many ticks the second must be late for that. */
float rv_find_best_lag(const RvShifts *shifts, const RvSiteLayout *layout, const RvMean *a,
                       const RvMean *b, int *ticks);
