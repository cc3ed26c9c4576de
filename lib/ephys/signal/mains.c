/* Mains, as whatever repeats about 50 or 60 times a second. Its frequency wanders, so each chunk's
 * is measured afresh. */
#include "lib/ephys/signal/chain-private.h"

/* It is listened for in so many parts of the channels, since it may cancel in the mean of all. */
#define TRACES 3
#define TRACE_CLIP_SD 5.0F
#define DOUBLINGS 3

static const double nominal_hz[] = {50, 60};

typedef struct {
  double lag;
  float height;
} Echo;

/* Blank rows do not count. NAN if nearly all are. */
RV_WIDE_VECTORS static float correlate(const float *trace, int lag) {
  float sum = 0, count = 0;
#pragma omp simd reduction(+ : sum, count) simdlen(32)
  for (int row = lag; row < RV_ROWS; row++) {
    float product = trace[row] * trace[row - lag];
    sum += product, count += product != 0 ? 1 : 0;
  }
  return count >= RV_TILE ? sum / count : NAN;
}

/* The highest peak of the autocorrelation between two lags, placed by a parabola. */
static Echo find_echo(const float *trace, int first, int last) {
  Echo best = {first, 0};
  float before = correlate(trace, first - 1), at = correlate(trace, first);
  for (int lag = first; lag <= last; lag++) {
    float after = correlate(trace, lag + 1), bend = 2 * at - before - after;
    float shift = at >= before && at > after ? 0.5F * (after - before) / bend : NAN;
    float height = at + 0.25F * (after - before) * shift;
    if (height > best.height)
      best = (Echo){(double)lag + shift, height};
    before = at, at = after;
  }
  return best;
}

/* The echoes of two, four and eight cycles sharpen the period. Its height is that of the weakest,
 * since a rhythm of the brain does not keep time so long. */
static Echo find_period(const float *trace, double rate, double hz) {
  Echo period = find_echo(trace, (int)(rate / (hz + MAINS_TOLERANCE_HZ)),
                          (int)(rate / (hz - MAINS_TOLERANCE_HZ)) + 1);
  for (int cycles = 2; cycles <= 1 << DOUBLINGS && period.height > LEAST_HUM_CORRELATION;
       cycles *= 2) {
    int lag = (int)lround(period.lag * cycles);
    if (lag > RV_ROWS * 2 / 3 || isnan(correlate(trace, lag + 3)))
      break;
    Echo echo = find_echo(trace, lag - 2, lag + 2);
    period = (Echo){echo.lag / cycles, MIN(period.height, echo.height)};
  }
  return period;
}

/* Of evenly many of the channels. The trace is there after the next wait. */
static void queue_sum(Chunk *chunk, const guint32 *channels, int count, float *trace) {
  const Chain *chain = chunk->chain;
  RvSumArgs args = {chunk_on_device(chunk),
                    rv_lend(chain->device, trace, sizeof(float[RV_ROWS]), RV_LEND_OUT)};
  for (int i = 0; i < count; i += RV_GROUPS(count, RV_MOST_SUMMED))
    args.offsets[args.count++] = chain_offset(chain, (int)channels[i]);
  rv_launch(chain->device, &rv_sum_channels, RV_TILES, &args);
}

/* Clips a trace so that spikes count for little, and brings it to a power of 1. */
static void level_trace(float *trace) {
  float sizes[RV_CELLS];
  int live = 0;
  for (gsize row = 0; row < RV_ROWS; row += RV_RUN)
    live += (sizes[live] = fabsf(trace[row])) > 0;
  float limit = TRACE_CLIP_SD * take_quantile(sizes, live, 0.6827F);
  for (int row = 0; row < RV_ROWS; row++)
    trace[row] = limit > 0 ? CLAMP(trace[row] / limit, -1, 1) : 0;
  float size = sqrtf(correlate(trace, 0));
  for (int row = 0; size > 0 && row < RV_ROWS; row++)
    trace[row] /= size;
}

double mains_find(Chunk *chunk, float least) {
  const Chain *chain = chunk->chain;
  int count = (int)chain->shanks.starts[chain->shank_count], parts = MIN(count, TRACES);
  Echo best = {0, least};
  float traces[TRACES][RV_ROWS];
  for (int part = 0; part < parts; part++) {
    int first = part * count / parts;
    queue_sum(chunk, chain->shanks.members + first, (part + 1) * count / parts - first,
              traces[part]);
  }
  rv_device_sync(chain->device, NULL);
  for (int part = 0; part < parts; part++) {
    level_trace(traces[part]);
    for (gsize i = 0; i < G_N_ELEMENTS(nominal_hz); i++) {
      Echo period = find_period(traces[part], chain->head.rate, nominal_hz[i]);
      best = period.height > best.height ? period : best;
    }
  }
  return best.lag;
}

typedef struct {
  float taps[RV_MOST_CYCLES][RV_RUN];
  int starts[RV_MOST_CYCLES + 1];
} Cycles;

void mains_remove(Chunk *chunk) {
  const Chain *chain = chunk->chain;
  double period = mains_find(chunk, LEAST_HUM_CORRELATION);
  if (period == 0)
    return;
  Cycles cycles;
  RvUnhumArgs args = {.cycles = (int)ceil(RV_ROWS / period),
                      .length = (int)period + 2 * RV_RUN + 1};
  for (int k = 0; k <= args.cycles; k++)
    cycles.starts[k] = (int)(k * period);
  for (int k = 0; k < args.cycles; k++) {
    float sum = 0;
    for (int t = 0; t < RV_RUN; t++)
      sum += cycles.taps[k][t] = (float)rv_lowpass_tap(
          t + 1 - RV_RUN / 2.0 - (k * period - cycles.starts[k]), 0.5, RV_RUN / 2.0);
    for (int t = 0; t < RV_RUN; t++)
      cycles.taps[k][t] /= sum;
  }
  args.signal = chunk_on_device(chunk);
  args.cycle = chain_reserve(chain, &chunk->hum,
                             sizeof(float[2][RV_LONGEST_CYCLE]) * chain->blocks * chain->width)
                   ->data;
  args.taps = rv_lend(chain->device, cycles.taps, sizeof cycles.taps, RV_LEND_IN);
  args.starts = rv_lend(chain->device, cycles.starts, sizeof cycles.starts, RV_LEND_IN);
  rv_launch(chain->device, &rv_unhum, chain->blocks, &args);
  chunk_add_finding(chunk, FOUND_MAINS, 0, 0, RV_ROWS, (float)(chain->head.rate / period));
}
