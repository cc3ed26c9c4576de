/* What is measured on single spikes. */
#include "compute/monopole.h"
#include "sorter/common/runs.h"

/* A CPU gathers slowly, but the channels lie in few blocks, whose rows it can shuffle. */
RV_DEVICE void gather_rows(const float *x, rv_vi offsets, int first, int end, float *rows) {
#if defined(RV_AVX512) || defined(RV_AVX2)
  rv_vi blocks = offsets & -RV_WIDTH;
  for (uint32_t left = (1U << RV_WIDTH) - 1; left;) {
    int block = rv_pick_int(blocks, rv_lowest_bit(left));
    for (int at = first * RV_WIDTH; at < end * RV_WIDTH; at += RV_WIDTH) {
      rv_vi row = rv_float_bits(rv_load(x + block + at));
      rv_vf moved = rv_bits_float(rv_shuffle(row, row, offsets & (RV_WIDTH - 1)));
      rv_store(rows + at, rv_select(blocks == block, moved, rv_load(rows + at)));
    }
    left &= ~rv_bits(blocks == block);
  }
#else
  for (int at = first * RV_WIDTH; at < end * RV_WIDTH; at += RV_WIDTH)
    rv_store(rows + at, rv_gather(x + at, offsets));
#endif
}

#define FEW_COMPONENTS 3

/* Most cuts are of so few, for which a whole tile would be mostly waste. */
RV_DEVICE Run multiply_few(const RvFactors *f) {
  Run run = run_zero();
  for (int k = 0; k < f->inner; k += 2) {
    RV_UNROLL for (int odd = 0; odd < 2; odd++) {
      rv_vf right = rv_load(f->right + (k + odd) * RV_WIDTH);
      RV_UNROLL for (int c = 0; c < FEW_COMPONENTS; c++) run.row[odd * FEW_COMPONENTS + c] +=
          right * rv_left_element(f, c, k + odd);
    }
  }
  RV_UNROLL for (int c = 0; c < FEW_COMPONENTS; c++) run.row[c] += run.row[FEW_COMPONENTS + c];
  return run;
}

RV_DEVICE void store_component(const RvCutArgs *a, size_t number, RvCandidate event, int component,
                               int channel, rv_vf value) {
  const int at = component * a->span + channel, size = a->components * a->span;
  if (a->templates && event.unit >= 0)
    value += rv_load(a->templates + (size_t)event.unit * size + at) * event.amplitude;
  rv_vf half = rv_select(value < 0.0F, rv_splat(-0.5F), rv_splat(0.5F));
  rv_vi rounded = rv_to_int(clamp(value * a->scale + half, rv_splat(32767)));
  rv_store_short(a->snippets + number * size + at, rounded);
  if (a->features && component < RV_FEATURE_COMPONENTS)
    rv_store_short(a->features + number * RV_FEATURE_COMPONENTS * a->span + at, rounded);
}

RV_KERNEL(rv_cut, RvCutArgs) {
  RV_SHARED float rows[RV_CUT_ROWS * RV_WIDTH];
  RvCandidate event = a->events[group];
  const float *x = a->signal + (event.tick / RV_TICKS - RV_BEFORE - 3) * RV_WIDTH;
  const float *waves = a->waves + event.tick % RV_TICKS * RV_CUT_ROWS + a->first_row;

  for (int channel = 0; channel < a->span; channel += RV_WIDTH) {
    rv_vi offsets = rv_load_int(a->offsets + event.section * a->span + channel);
    gather_rows(x, offsets, a->first_row, a->end_row, rows);
    for (int first = 0; first < a->components; first += RV_RUN) {
      RvFactors factors = {.left = waves + first * RV_TICKS * RV_CUT_ROWS,
                           .rows = RV_RUN,
                           .row_stride = RV_TICKS * RV_CUT_ROWS,
                           .inner_stride = 1,
                           .right = rows + a->first_row * RV_WIDTH,
                           .columns = RV_WIDTH,
                           .right_stride = RV_WIDTH,
                           .inner = a->end_row - a->first_row};
      Run run = a->components > FEW_COMPONENTS ? run_product(&factors) : multiply_few(&factors);
      EACH_OF_RUN(c) {
        if (first + c < a->components)
          store_component(a, group, event, first + c, channel, run.row[c]);
      }
    }
  }
}

RV_KERNEL(rv_paste, RvPasteArgs) {
  RV_SHARED float components[RV_BASIS * RV_WIDTH];
  RV_SHARED float rows[RV_WINDOW * RV_WIDTH];
  RvCandidate event = a->events[group];
  const int32_t *offsets = a->offsets + event.section * a->span;
  float *x = a->signal + (event.tick / RV_TICKS - RV_BEFORE) * RV_WIDTH;
  for (int channel = 0; channel < a->span; channel += RV_WIDTH) {
    const int16_t *snippet = a->snippets + (size_t)group * RV_BASIS * a->span + channel;
    for (int c = 0; c < RV_BASIS; c++)
      rv_store(components + c * RV_WIDTH,
               rv_to_float(rv_load_short(snippet + c * a->span)) * a->scale);
    for (int row = 0; row < RV_WINDOW; row += RV_RUN) {
      RvFactors factors = {.left = a->basis + row,
                           .rows = RV_RUN,
                           .row_stride = 1,
                           .inner_stride = RV_WINDOW,
                           .right = components,
                           .columns = RV_WIDTH,
                           .right_stride = RV_WIDTH,
                           .inner = RV_BASIS};
      Run run = run_product(&factors);
      run_store(rows + row * RV_WIDTH, &run);
    }
    RV_FOR_SCATTERED(lane, RV_WIDTH) {
      int site = channel + lane;
      for (int row = 0; (site == 0 || offsets[site] != offsets[site - 1]) && row < RV_WINDOW; row++)
        x[offsets[site] + row * RV_WIDTH] = rows[row * RV_WIDTH + lane];
    }
  }
}

#define LOCATE_SITES 32
#define LEAST_Z 5.0F /* µm */

RV_KERNEL(rv_locate, RvLocateArgs) {
  const float *places = a->sites + a->events[group].section * 3 * a->span;
  RvSiteLanes sites[RV_GROUPS(LOCATE_SITES, RV_WIDTH)];
  int vectors = RV_MIN(a->span, LOCATE_SITES) / RV_WIDTH;
  rv_vf lean = rv_splat(0);
  for (int v = 0; v < vectors; v++) {
    sites[v].size = rv_to_float(rv_load_short(a->sizes + group * a->span + v * RV_WIDTH));
    sites[v].x = rv_load(places + v * RV_WIDTH);
    sites[v].y = rv_load(places + a->span + v * RV_WIDTH);
    sites[v].weight = rv_load(places + 2 * a->span + v * RV_WIDTH);
    lean += sites[v].weight * sites[v].size * rv_abs(sites[v].size);
  }
  float sign = rv_sum(lean) < 0 ? -1.0F : 1.0F;
  for (int v = 0; v < vectors; v++)
    sites[v].size *= sign;
  RvMonopole source = rv_fit_monopole(sites, vectors, LEAST_Z, a->steps);
  RV_ONCE {
    a->positions[2 * group] = source.x;
    a->positions[2 * group + 1] = source.y;
  }
}
