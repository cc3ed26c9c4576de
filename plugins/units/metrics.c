#include "metrics.h"

typedef struct {
  const RvSpikes *spikes;
  const RvUnit *const *units;
  MeasureFunc measure;
  gsize width;
  double *values;
} Batch;

static void measure_one(gpointer data, int index, int thread) {
  const Batch *batch = data;
  batch->measure(batch->spikes, batch->units[index], batch->values + index * batch->width);
}

void measure_each(RvJob *job, const RvSpikes *spikes, const RvUnit *const *units, int count,
                  MeasureFunc measure, int width, double *values) {
  Batch batch = {spikes, units, measure, width};
  batch.values = values;
  rv_parallel_for(job->device, count, measure_one, &batch);
}
