#include "api/metric.h"

#include "api/plugin.h"
#include "lib/ephys/sorting/unit-private.h"

static const RvMetric *nth_metric(const GPtrArray *extensions, guint index) {
  return ((const RvExtension *)extensions->pdata[index])->table;
}

GPtrArray *rv_metric_list_columns(void) {
  g_autoptr(GPtrArray) metrics = rv_registry_list(RV_KIND_METRIC);
  GPtrArray *columns = g_ptr_array_new();
  for (guint i = 0; i < metrics->len; i++)
    for (const RvMetricColumn *column = nth_metric(metrics, i)->columns; column->name; column++)
      g_ptr_array_add(columns, (gpointer)column);
  return columns;
}

typedef struct {
  const RvMetric *metric;
  const RvMetricColumn *column;
} Declaration;

static Declaration search_metrics(const char *name) {
  g_autoptr(GPtrArray) metrics = rv_registry_list(RV_KIND_METRIC);
  for (guint i = 0; i < metrics->len; i++)
    for (const RvMetricColumn *column = nth_metric(metrics, i)->columns; column->name; column++)
      if (g_str_equal(column->name, name))
        return (Declaration){nth_metric(metrics, i), column};
  return (Declaration){0};
}

/* Tables ask this for every cell. What is found is kept, since plugins are never unloaded. */
static Declaration find_declaration(const char *name) {
  static GMutex mutex;
  static GHashTable *found;
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  found = found ?: g_hash_table_new(g_str_hash, g_str_equal);
  const Declaration *known = g_hash_table_lookup(found, name);
  Declaration own = known ? *known : search_metrics(name);
  if (!known && own.column)
    g_hash_table_insert(found, (gpointer)own.column->name, g_memdup2(&own, sizeof own));
  return own;
}

const RvMetricColumn *rv_metric_find_column(const char *name) {
  return find_declaration(name).column;
}

gboolean rv_metric_can_measure(const char *column) {
  const RvMetric *metric = find_declaration(column).metric;
  return metric && metric->measure;
}

static gboolean is_measure(gpointer column, gpointer value, gpointer unused) {
  return rv_metric_can_measure(column);
}

void rv_unit_forget_measures(RvUnit *unit) {
  g_hash_table_foreach_remove(unit->metrics, is_measure, NULL);
}

/* The units' names are interned, so that each is one address. */
static GPtrArray *list_names(const RvSorting *sorting, gboolean tags) {
  g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < sorting->units->len; i++) {
    const RvUnit *unit = sorting->units->pdata[i];
    GHashTableIter iter;
    gpointer name = NULL;
    g_hash_table_iter_init(&iter, tags ? unit->tags : unit->metrics);
    while (g_hash_table_iter_next(&iter, &name, NULL))
      g_hash_table_add(present, name);
  }
  GPtrArray *names = g_ptr_array_new();
  g_autoptr(GPtrArray) declared = rv_metric_list_columns();
  for (guint i = 0; i < declared->len; i++) {
    const RvMetricColumn *column = declared->pdata[i];
    if (g_hash_table_remove(present, g_intern_string(column->name)))
      g_ptr_array_add(names, (gpointer)column->name);
  }
  g_autoptr(GList) others = g_list_sort(g_hash_table_get_keys(present), (GCompareFunc)strcmp);
  for (const GList *other = others; other; other = other->next)
    g_ptr_array_add(names, other->data);
  return names;
}

GPtrArray *rv_sorting_list_metrics(const RvSorting *sorting) { return list_names(sorting, FALSE); }

GPtrArray *rv_sorting_list_tags(const RvSorting *sorting) { return list_names(sorting, TRUE); }

static void relabel(RvUnit *unit, const GPtrArray *metrics) {
  for (guint i = 0; i < metrics->len && !unit->curated; i++) {
    const RvMetric *metric = nth_metric(metrics, i);
    RvLabel label = metric->label ? metric->label(unit) : RV_LABEL_UNSORTED;
    if (label != RV_LABEL_UNSORTED) {
      unit->label = label;
      return;
    }
  }
}

RvSorting *rv_sorting_add_column(const RvSorting *sorting, const char *column,
                                 const double *values) {
  g_autoptr(GPtrArray) metrics = rv_registry_list(RV_KIND_METRIC);
  RvSorting *result = rv_sorting_copy(sorting);
  for (guint i = 0; i < result->units->len; i++) {
    RvUnit *unit = rv_sorting_edit_unit(result, i);
    rv_unit_set_metric(unit, column, values[i]);
    relabel(unit, metrics);
  }
  return result;
}

void rv_sorting_adopt_metrics(RvSorting *into, const RvSorting *from) {
  for (guint i = 0; i < from->units->len; i++) {
    const RvUnit *source = rv_sorting_get_unit(from, i);
    int index = rv_sorting_find_index(into, source->id);
    if (index < 0 || !rv_unit_has_same_spikes(rv_sorting_get_unit(into, index), source))
      continue;
    RvUnit *unit = rv_sorting_edit_unit(into, index);
    GHashTableIter iter;
    gpointer column = NULL, value = NULL;
    for (g_hash_table_iter_init(&iter, source->metrics);
         g_hash_table_iter_next(&iter, &column, &value);)
      rv_unit_set_metric(unit, column, *(const double *)value);
    if (!unit->curated && !source->curated)
      unit->label = source->label;
  }
}

static RvFeatureChannels list_reach(const RvUnit *unit, const RvSpikes *spikes) {
  RvFeatureChannels reach = rv_unit_get_feature_channels(unit, spikes);
  for (; !spikes->features && reach.count < MIN(unit->waveform.channel_count, RV_MAX_UNIT_FEATURES);
       reach.count++)
    reach.channels[reach.count] = unit->waveform.channels[reach.count];
  return reach;
}

static GPtrArray *list_near(const RvSorting *sorting, const RvBuckets *peaks, const RvUnit *unit) {
  RvFeatureChannels reach = list_reach(unit, sorting->spikes);
  GPtrArray *near = g_ptr_array_new();
  for (const int *channel = reach.channels; channel < reach.channels + reach.count; channel++)
    for (guint32 n = peaks->starts[*channel]; n < peaks->starts[*channel + 1]; n++)
      if (rv_sorting_get_unit(sorting, peaks->members[n])->id != unit->id)
        g_ptr_array_add(near, sorting->units->pdata[peaks->members[n]]);
  return near;
}

GPtrArray *rv_sorting_list_all_near(const RvSorting *sorting, const RvUnit *const *units,
                                    int count) {
  g_autofree const RvWaveform **waveforms = rv_sorting_list_waveforms(sorting);
  g_auto(RvBuckets) peaks =
      rv_waveforms_by_channel(sorting->spikes, waveforms, (int)sorting->units->len);
  GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  for (int i = 0; i < count; i++)
    g_ptr_array_add(lists, list_near(sorting, &peaks, units[i]));
  return lists;
}

GPtrArray *rv_sorting_list_near(const RvSorting *sorting, const RvUnit *unit) {
  RvFeatureChannels reach = list_reach(unit, sorting->spikes);
  return rv_sorting_find_neighbours(sorting, unit, reach.channels, reach.count);
}

gboolean rv_unit_is_near(const RvUnit *unit, const RvSpikes *spikes, int channel) {
  RvFeatureChannels reach = list_reach(unit, spikes);
  for (int c = 0; c < reach.count; c++)
    if (reach.channels[c] == channel)
      return TRUE;
  return FALSE;
}

void rv_sorting_forget_near(RvSorting *sorting, const RvUnit *changed) {
  g_autoptr(GPtrArray) metrics = rv_registry_list(RV_KIND_METRIC);
  for (guint i = 0; changed->waveform.channel_count && i < sorting->units->len; i++) {
    if (!rv_unit_is_near(rv_sorting_get_unit(sorting, i), sorting->spikes,
                         changed->waveform.channels[0]))
      continue;
    RvUnit *unit = rv_sorting_edit_unit(sorting, i);
    for (guint m = 0; m < metrics->len; m++)
      for (const RvMetricColumn *column = nth_metric(metrics, m)->columns;
           nth_metric(metrics, m)->uses_neighbours && column->name; column++)
        g_hash_table_remove(unit->metrics, column->name);
  }
}

static gboolean lacks_columns(const RvUnit *unit, const RvMetricColumn *columns) {
  for (const RvMetricColumn *column = columns; column->name; column++)
    if (!g_hash_table_contains(unit->metrics, column->name))
      return TRUE;
  return FALSE;
}

/* Units that `result` still shares with `original` are copied before they are changed. */
static gboolean apply_metric(RvJob *job, const RvMetric *metric, const RvSorting *original,
                             RvSorting *result, GError **error) {
  g_autoptr(GPtrArray) units = g_ptr_array_new();
  for (guint i = 0; i < result->units->len; i++) {
    RvUnit *unit = result->units->pdata[i];
    if (lacks_columns(unit, metric->columns))
      g_ptr_array_add(units,
                      unit == original->units->pdata[i] ? rv_sorting_edit_unit(result, i) : unit);
  }
  if (units->len == 0)
    return TRUE;

  gsize width = 0;
  while (metric->columns[width].name)
    width++;
  g_autofree double *values = g_new(double, units->len *width);
  for (gsize i = 0; i < units->len * width; i++)
    values[i] = NAN;
  if (!metric->measure(job, result, (const RvUnit *const *)units->pdata, (int)units->len, values,
                       error) ||
      !rv_job_check(job, error))
    return FALSE;
  for (gsize i = 0; i < units->len * width; i++)
    rv_unit_set_metric(units->pdata[i / width], metric->columns[i % width].name, values[i]);
  return TRUE;
}

RvSorting *rv_sorting_measure(RvJob *job, RvSorting *sorting, GError **error) {
  g_autoptr(GPtrArray) metrics = rv_registry_list(RV_KIND_METRIC);
  g_autoptr(RvSorting) result = rv_sorting_copy(sorting);
  for (guint i = 0; i < metrics->len; i++) {
    const RvMetric *metric = nth_metric(metrics, i);
    if (metric->measure && !apply_metric(job, metric, sorting, result, error))
      return NULL;
  }
  for (guint i = 0; i < result->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(result, i);
    if (unit->label == RV_LABEL_UNSORTED && !unit->curated)
      relabel(rv_sorting_edit_unit(result, i), metrics);
  }
  return rv_spikes_check_files(sorting->spikes, error) ? g_steal_pointer(&result) : NULL;
}
