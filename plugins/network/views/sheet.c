/* The neurons row by row on a square, lit by their latest spikes. */
#include "views.h"

enum { SPAN, MOMENT };

static const RvParam params[] = {
    [SPAN] = {.name = "sheet_span",
              .label = "Span",
              .help = "The time over which spikes are counted",
              .unit = "ms",
              .initial = 50,
              .min = 0.1,
              .max = 1e6,
              .slider_min = 1,
              .slider_max = 1000},
    [MOMENT] = {.name = "sheet_moment",
                .label = "Moment",
                .help = "How far through the recorded time the span ends",
                .unit = "%",
                .initial = 100,
                .max = 100},
    {0},
};

static int count_columns(GArray *bands) { return (int)MAX(ceil(sqrt(count_neurons(bands))), 1); }

static RvPlot *new_plot(const RvScene *scene, int rows, int columns) {
  return rv_plot_new(&scene->viewport,
                     (RvAxis){"Column", NULL, -0.5, columns - 0.5, RV_AXIS_INTEGER},
                     (RvAxis){"Row", NULL, -0.5, rows - 0.5, RV_AXIS_INTEGER | RV_AXIS_REVERSED});
}

/* Sets the spikes of each recorded neuron between two steps, and returns the most. */
static float count_spikes(GArray *bands, double from, double to, float *counts) {
  float most = 1;
  for (guint k = 0; k < bands->len; k++) {
    const Band *band = &g_array_index(bands, Band, k);
    if (!band->train)
      continue;
    float *own = memset(counts + band->first, 0, band->size * sizeof *counts);
    const guint end = find_spike(band->train, to);
    for (guint spike = find_spike(band->train, from); spike < end; spike++)
      most = fmaxf(most, ++own[g_array_index(band->train->neurons, guint32, spike)]);
  }
  return most;
}

static RvPlot *draw(RvJob *job, const RvScene *scene, GError **error) {
  const RvActivity *activity = scene->document->activity;
  if (!activity->trains->len)
    return rv_plot_new_message("No spikes are recorded");
  g_autoptr(GArray) bands = list_bands(scene->document);
  const int columns = count_columns(bands), rows = MAX(RV_GROUPS(count_neurons(bands), columns), 1);
  const double steps = (double)(activity->end_step - activity->first_step);
  const double end =
      (double)activity->first_step + steps * rv_job_number(job, &params[MOMENT]) / 100;
  const double span = rv_job_number(job, &params[SPAN]);
  g_autofree float *counts = g_new(float, (gsize)rows *columns);
  for (gsize k = 0; k < (gsize)rows * columns; k++)
    counts[k] = NAN;
  const float most = count_spikes(bands, end - span / 1000 / activity->dt, end, counts);

  RvPlot *plot = new_plot(scene, rows, columns);
  /* A power of two, so that the colours hold still while the network runs. */
  plot->colour = (RvAxis){"Spikes", NULL, 0, exp2f(ceilf(log2f(most))), RV_AXIS_INTEGER};
  const RvGrid grid = {counts, rows, columns, .extent = {-0.5, columns - 0.5, -0.5, rows - 0.5}};
  rv_plot_add_heatmap(plot, job->device, &grid, "Spikes");
  for (guint n = 0; n < scene->selection->neurons->len; n++) {
    const div_t place = div((int)g_array_index(scene->selection->neurons, guint32, n), columns);
    rv_plot_add_points(plot, job->device, (double[]){place.rem, place.quot}, NULL, 1,
                       (RvStyle){rv_colour_nth((int)n), 8, .flags = RV_STYLE_HOLLOW});
  }
  rv_plot_set_message(plot, "%g ms up to %.3f s", span, end * activity->dt);
  return plot;
}

/* -1 if there is none. */
static double find_neuron(GArray *bands, RvPoint at) {
  const int columns = count_columns(bands);
  const double column = round(at.x), neuron = round(at.y) * columns + column;
  return column >= 0 && column < columns && find_band(bands, neuron) ? neuron : -1;
}

static char *describe(RvJob *job, const RvScene *scene, RvPoint at) {
  g_autoptr(GArray) bands = list_bands(scene->document);
  return name_neuron(bands, find_neuron(bands, at));
}

static void pick(RvJob *job, const RvScene *scene, RvPoint at, RvSelection *into) {
  g_autoptr(GArray) bands = list_bands(scene->document);
  const double neuron = find_neuron(bands, at);
  if (neuron >= 0)
    select_neuron(into, (guint32)neuron);
}

const RvView sheet_view = {
    .name = "sheet",
    .title = "Activity Map",
    .needs = RV_PART_ACTIVITY,
    .params = params,
    .draw = draw,
    .describe = describe,
    .pick = pick,
};
