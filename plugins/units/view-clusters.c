/* A point per unit, placed by any two columns of the unit table and sized by its rate. */
#include "api/metric.h"
#include "views.h"

#define MOST_NAMED 60
#define MOST_DIVIDED 64 /* shanks */
#define PICK_REACH 12   /* points */

enum { ACROSS, UP };

static const RvParam params[] = {
    [ACROSS] = {"clusters_x", "Across",
                "The column of the unit table to plot across: amplitude, unless set",
                .type = RV_PARAM_TEXT},
    [UP] = {"clusters_y", "Up", "The column to plot upwards: depth or else firing_rate, unless set",
            .type = RV_PARAM_TEXT},
    {0},
};

typedef struct {
  RvSorting *sorting; /* measured */
  RvAxis axes[2];
  double *xy; /* [unit][x, y] */
  int bands;  /* if not 0, each shank has a band of the x axis, one wide */
} Map;

static void map_clear(Map *map) {
  g_clear_pointer(&map->sorting, rv_sorting_unref);
  g_free(map->xy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Map, map_clear)

static const char *choose_column(RvJob *job, const RvSpikes *spikes, int axis) {
  static const char *const usual[][2] = {
      {"firing_rate", "id"}, {"amplitude", "firing_rate"}, {"amplitude", "depth"}};
  const char *chosen = rv_job_text(job, &params[axis]);
  return chosen && *chosen ? chosen : usual[spikes->waveforms ? 1 + !spikes->unplaced : 0][axis];
}

static gboolean place_along(Map *map, int axis, const char *name, GError **error) {
  g_autoptr(GArray) columns = rv_sorting_list_columns(map->sorting);
  const RvMetricColumn *about = NULL;
  for (guint i = 0; i < columns->len; i++)
    if (g_str_equal(g_array_index(columns, RvUnitColumn, i).about.name, name))
      about = &g_array_index(columns, RvUnitColumn, i).about;
  if (!about)
    return rv_fail_usage(error, "%s: the unit table has no column “%s”", params[axis].name, name);

  guint count = map->sorting->units->len;
  g_autofree float *values = g_new(float, count);
  for (guint i = 0; i < count; i++)
    values[i] = (float)(map->xy[2 * i + axis] =
                            rv_unit_get_value(rv_sorting_get_unit(map->sorting, i), name).number);
  double low = 0, high = 0;
  find_range(values, count, 0, &low, &high);
  gboolean logarithmic =
      low > 0 && high > 20 * low &&
      !g_strv_contains(
          (const char *[]){"depth", "x", "id", "channel", "monopole_x", "monopole_y", NULL}, name);
  for (guint i = 0; logarithmic && i < count; i++)
    map->xy[2 * i + axis] = log10(map->xy[2 * i + axis]);
  map->axes[axis] = padded_axis(about->label, about->unit, logarithmic ? log10(low) : low,
                                logarithmic ? log10(high) : high);
  map->axes[axis].flags = logarithmic ? RV_AXIS_LOG : 0;
  return TRUE;
}

/* The units of all shanks would otherwise lie over each other. */
static void give_bands(Map *map) {
  const RvSpikes *spikes = map->sorting->spikes;
  int last = 0;
  for (int c = 0; c < spikes->channel_count; c++)
    last = MAX(last, spikes->channels[c].shank);
  if (last == 0 || !spikes->waveforms)
    return;
  const RvAxis own = map->axes[ACROSS];
  for (gsize i = 0; i < map->sorting->units->len; i++)
    map->xy[2 * i] = rv_unit_get_shank(rv_sorting_get_unit(map->sorting, i), spikes) - 0.5 +
                     (map->xy[2 * i] - own.min) / (own.max - own.min);
  map->bands = last + 1;
  map->axes[ACROSS] =
      (RvAxis){"Shank, and amplitude within it", NULL, -0.5, last + 0.5, RV_AXIS_INTEGER};
}

static gboolean map_init(Map *map, RvJob *job, const RvScene *scene, GError **error) {
  RvSorting *sorting = scene->document->sorting;
  map->xy = g_new0(double, 2UL * sorting->units->len);
  map->sorting = rv_sorting_measure(job, sorting, error);
  if (!map->sorting ||
      !place_along(map, ACROSS, choose_column(job, sorting->spikes, ACROSS), error) ||
      !place_along(map, UP, choose_column(job, sorting->spikes, UP), error))
    return FALSE;
  if (!*(rv_job_text(job, &params[ACROSS]) ?: ""))
    give_bands(map);
  return TRUE;
}

static gboolean is_visible(const RvPlot *plot, const double *xy) {
  return xy[0] >= plot->extent.x0 && xy[0] <= plot->extent.x1 && xy[1] >= plot->extent.y0 &&
         xy[1] <= plot->extent.y1;
}

/* The units that are good, or those that are not; and those in colour, or those that are faint. */
static void add_units(RvPlot *plot, RvDevice *device, const Map *map, const RvColour *colours,
                      gboolean good, gboolean coloured) {
  g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(RvMark));
  for (gsize i = 0; i < map->sorting->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(map->sorting, i);
    if ((unit->label == RV_LABEL_GOOD) != good || (colours[i] != RV_COLOUR_FAINT) != coloured ||
        isnan(map->xy[2 * i] + map->xy[2 * i + 1]))
      continue;
    double size = 3 + 1.3 * log1p(rv_unit_get_metric(unit, "firing_rate"));
    RvMark mark = {coloured ? colours[i] : rv_colour_fade(RV_COLOUR_INK, 0.3),
                   (float)MIN(size, 10)};
    g_array_append_vals(points, map->xy + 2 * i, 2);
    g_array_append_val(marks, mark);
  }
  RvStyle style = {.label = good ? "Good units" : "Other units",
                   .flags = RV_STYLE_UNLISTED | (good ? 0 : RV_STYLE_HOLLOW)};
  if (marks->len)
    rv_plot_add_points(plot, device, (double *)points->data, (RvMark *)marks->data, (int)marks->len,
                       style);
}

/* Selected units come first, since a name that would cover an earlier one is dropped. */
static void add_names(RvPlot *plot, const RvScene *scene, const Map *map) {
  guint count = map->sorting->units->len, visible = 0, named = 0;
  for (gsize i = 0; i < count; i++)
    visible += is_visible(plot, map->xy + 2 * i);
  for (int selected = 1; selected >= (visible > MOST_NAMED); selected--)
    for (gsize i = 0; i < count && named < MOST_NAMED; i++) {
      const double *xy = map->xy + 2 * i;
      int id = rv_sorting_get_unit(map->sorting, i)->id;
      if (!is_visible(plot, xy) || (find_selected(scene, id) >= 0) != selected)
        continue;
      g_autofree char *name = g_strdup_printf("%d", id);
      rv_plot_add_text(plot, xy[0], xy[1], name,
                       (RvStyle){.flags = RV_STYLE_LEFT | RV_STYLE_BOTTOM});
      named++;
    }
}

static RvPlot *draw(RvJob *job, const RvScene *scene, GError **error) {
  g_auto(Map) map = {0};
  if (scene->document->sorting->units->len == 0)
    return rv_plot_new_message(NO_UNITS);
  if (!map_init(&map, job, scene, error))
    return NULL;
  RvPlot *plot = rv_plot_new(&scene->viewport, map.axes[ACROSS], map.axes[UP]);
  for (int band = 1; band < map.bands && map.bands <= MOST_DIVIDED; band++)
    rv_plot_add_segment(plot, job->device,
                        (RvRect){band - 0.5, band - 0.5, plot->y.min, plot->y.max},
                        (RvStyle){RV_COLOUR_FAINT, 0.5F});
  g_autofree RvColour *colours = list_colours(scene);
  for (int layer = 0; layer < 4; layer++)
    add_units(plot, job->device, &map, colours, layer % 2, layer / 2);
  add_names(plot, scene, &map);
  rv_plot_set_message(plot, "Good units are filled, and faster ones larger");
  return plot;
}

static const RvUnit *find_nearest(const Map *map, const RvViewport *viewport, RvPoint at) {
  RvRect extent = viewport->extent;
  if (rv_rect_is_empty(extent))
    extent = (RvRect){map->axes[ACROSS].min, map->axes[ACROSS].max, map->axes[UP].min,
                      map->axes[UP].max};
  const RvUnit *nearest = NULL;
  double least = PICK_REACH * MAX(viewport->scale, 1);
  for (gsize i = 0; i < map->sorting->units->len; i++) {
    double distance =
        hypot((map->xy[2 * i] - at.x) * viewport->width / (extent.x1 - extent.x0),
              (map->xy[2 * i + 1] - at.y) * viewport->height / (extent.y1 - extent.y0));
    if (distance < least) {
      least = distance;
      nearest = rv_sorting_get_unit(map->sorting, i);
    }
  }
  return nearest;
}

static char *describe(RvJob *job, const RvScene *scene, RvPoint at) {
  g_auto(Map) map = {0};
  const RvUnit *unit =
      map_init(&map, job, scene, NULL) ? find_nearest(&map, &scene->viewport, at) : NULL;
  return unit ? describe_unit(unit) : NULL;
}

static void pick(RvJob *job, const RvScene *scene, RvPoint at, RvSelection *into) {
  g_auto(Map) map = {0};
  const RvUnit *unit =
      map_init(&map, job, scene, NULL) ? find_nearest(&map, &scene->viewport, at) : NULL;
  if (unit)
    select_unit(into, unit->id);
}

static void lasso(RvJob *job, const RvScene *scene, const RvPoint *outline, int corners,
                  RvSelection *into) {
  g_auto(Map) map = {0};
  if (!map_init(&map, job, scene, NULL))
    return;
  g_autoptr(GArray) inside = g_array_new(FALSE, FALSE, sizeof(guint32));
  RvCloud cloud = {{map.xy, RV_COLUMN_DOUBLE, 2},
                   {map.xy + 1, RV_COLUMN_DOUBLE, 2},
                   .count = map.sorting->units->len};
  rv_cloud_lasso(job->device, &cloud, outline, corners, inside);
  for (guint i = 0; i < inside->len; i++)
    select_unit(into, rv_sorting_get_unit(map.sorting, g_array_index(inside, guint32, i))->id);
}

const RvView clusters_view = {
    "clusters", "Cluster Map", RV_PART_SORTING,
    params,     draw,          describe,
    pick,       lasso,         .places = RV_PLACES({"Units", 2, 0}, {"Recording", 1, 1}),
};
