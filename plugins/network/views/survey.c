#include "survey.h"

/* What a frame may cost, in synapses listed. */
#define BUDGET 400000.0
#define ROW_COST 16
/* A sampled cell, or a density, is too noisy with fewer synapses than this. */
#define CELL_SYNAPSES 12
/* Cells on a side: at most, and when each has to be fetched by itself. */
#define MOST_CELLS 1024
#define FETCHED_CELLS 32

static Span overlap(Span a, Span b) { return (Span){MAX(a.first, b.first), MIN(a.end, b.end)}; }
static int length(Span span) { return MAX(span.end - span.first, 0); }
static Span round_out(Span span, int cell) {
  return (Span){span.first / cell * cell, RV_ROUND_UP(span.end, cell)};
}

static double estimate_cost(const Survey *survey, double row_cost) {
  double cost = 0;
  for (guint k = 0; k < survey->patches->len; k++) {
    const Patch *patch = &g_array_index(survey->patches, Patch, k);
    double pairs = MAX((double)length(patch->sources) * length(patch->targets), 1);
    double per_row = (double)patch->projection->synapses / pairs *
                     length(overlap(patch->targets, survey->targets));
    cost += length(overlap(patch->sources, survey->sources)) * (per_row + row_cost);
  }
  return cost;
}

/* A power of two, so that cells keep their places as the view moves. */
static int choose_cell(double least) { return 1 << (int)ceil(log2(CLAMP(least, 1, 1 << 24))); }

void survey_plan(Survey *survey, int pixels) {
  double side = MAX(length(survey->sources), length(survey->targets));
  double area = (double)length(survey->sources) * length(survey->targets);
  double fraction = MIN(1, BUDGET / MAX(estimate_cost(survey, ROW_COST), 1));
  double least = side / CLAMP(pixels, 1, MOST_CELLS);
  if (fraction < 1 || (survey->quantity == SHOW_DENSITY && least > 1))
    least = MAX(least, MIN(sqrt(area * CELL_SYNAPSES / MAX(estimate_cost(survey, 0) * fraction, 1)),
                           side / 8));
  survey->cell = choose_cell(least);
  /* Where even one source to a cell is too much, only a strip of each cell is looked at. */
  gboolean strips = fraction * survey->cell < 0.5;
  if (strips)
    survey->cell = choose_cell(side / FETCHED_CELLS);
  survey->height = (int)CLAMP(round(fraction * survey->cell), 1, survey->cell);
  double width = fraction * survey->cell * survey->cell / survey->height;
  survey->width = strips ? (int)CLAMP(ceil(width), 1, survey->cell) : survey->cell;
  survey->sources = round_out(survey->sources, survey->cell);
  survey->targets = round_out(survey->targets, survey->cell);
}

static double synapse_value(const Survey *survey, const RvSynapse *synapse, int source) {
  if (survey->quantity == SHOW_DELAY)
    return synapse->delay;
  return synapse->weight * (survey->quantity == SHOW_ACTIVITY ? survey->rates[source] : 1);
}

/* Each synapse of the tile stands for `share` of them. */
static void add_tile(const Survey *survey, const Patch *patch, Span sources, Span targets,
                     double share, Cell *cells) {
  g_autoptr(GArray) synapses = rv_network_list_synapses(
      survey->network, patch->index, sources.first - patch->sources.first, length(sources),
      targets.first - patch->targets.first, length(targets));
  if (survey->saved)
    rv_activity_apply_weights(survey->saved, patch->projection, synapses);
  int shift = g_bit_nth_lsf(survey->cell, -1), columns = survey_count(survey, survey->targets);
  for (guint k = 0; k < synapses->len; k++) {
    const RvSynapse *synapse = &g_array_index(synapses, RvSynapse, k);
    int source = patch->sources.first + (int)synapse->source - survey->sources.first;
    int target = patch->targets.first + (int)synapse->target - survey->targets.first;
    Cell *cell = &cells[(gsize)(source >> shift) * columns + (target >> shift)];
    cell->synapses += share;
    cell->sum += share * synapse_value(survey, synapse, source);
  }
}

/* Takes from `rest` its next cell, or all of it if cells are not sampled. `sample` gets the middle
 * `size` neurons of that, and the result is how many each of them stands for. */
static double take_sample(Span *rest, int cell, int size, Span *sample) {
  Span whole =
      size < cell ? overlap(*rest, (Span){rest->first, (rest->first / cell + 1) * cell}) : *rest;
  int taken = size < cell ? MIN(size, length(whole)) : length(whole);
  sample->first = whole.first + (length(whole) - taken) / 2;
  sample->end = sample->first + taken;
  rest->first = whole.end;
  return (double)length(whole) / taken;
}

static void add_patch(const Survey *survey, const Patch *patch, Cell *cells) {
  for (Span rows = overlap(patch->sources, survey->sources), sources; length(rows);) {
    double row_share = take_sample(&rows, survey->cell, survey->height, &sources);
    for (Span columns = overlap(patch->targets, survey->targets), targets; length(columns);) {
      double share = row_share * take_sample(&columns, survey->cell, survey->width, &targets);
      add_tile(survey, patch, sources, targets, share, cells);
    }
  }
}

Cell *survey_take(const Survey *survey) {
  Cell *cells = g_new0(Cell, (gsize)survey_count(survey, survey->sources) *
                                 survey_count(survey, survey->targets));
  for (guint k = 0; k < survey->patches->len; k++)
    add_patch(survey, &g_array_index(survey->patches, Patch, k), cells);
  return cells;
}

double survey_value(const Survey *survey, const Cell *cell, int source, int target) {
  if (survey->quantity != SHOW_DENSITY)
    return cell->synapses > 0 ? cell->sum / cell->synapses : NAN;
  double pairs =
      (double)length(overlap(survey->all_sources, (Span){source, source + survey->cell})) *
      length(overlap(survey->all_targets, (Span){target, target + survey->cell}));
  return cell->synapses / pairs;
}
