#include "api/sorter.h"

#include "api/plugin.h"
#include "lib/ephys/signal/chain-private.h"
#include "lib/ephys/sorting/provenance.h"

/* No sort on a GPU is quicker than this, in which a core sorts so many samples. */
#define LEAST_GPU_SECONDS 0.5
#define FEW_SAMPLES 2e7

static const RvParam params[] = {
    {.name = "--sorter",
     .label = "Sorter",
     .help = "A plugin's sorter, in place of \"graph\"",
     .type = RV_PARAM_TEXT},
    {0},
};

RvPreview *rv_preview_new(const RvRecording *recording, gint64 start, gint64 count) {
  RvPreview *preview = g_atomic_rc_box_new0(RvPreview);
  preview->start = start;
  preview->count = count;
  preview->channel_count = recording->channel_count;
  preview->states = g_new0(RvChannelState, recording->channel_count);
  preview->detections = g_array_new(FALSE, FALSE, sizeof(RvDetection));
  preview->blanks = g_array_new(FALSE, FALSE, sizeof(RvBlank));
  return preview;
}

RvPreview *rv_preview_ref(RvPreview *preview) { return g_atomic_rc_box_acquire(preview); }

static void clear_preview(gpointer data) {
  RvPreview *preview = data;
  for (int signal = 0; signal < RV_SIGNAL_COUNT; signal++)
    g_free(preview->signals[signal]);
  g_free(preview->states);
  g_array_unref(preview->detections);
  g_array_unref(preview->blanks);
}

void rv_preview_unref(RvPreview *preview) { g_atomic_rc_box_release_full(preview, clear_preview); }

const char *rv_get_sorter_name(const RvJob *job) {
  const char *name = rv_job_text(job, &params[0]);
  return name ? name : "graph";
}

static const RvSorter *find_sorter(const RvJob *job, GError **error) {
  const RvSorter *sorter = rv_registry_find(RV_KIND_SORTER, rv_get_sorter_name(job));
  if (!sorter)
    g_set_error(error, RV_ERROR, RV_ERROR_USAGE, "no plugin has a sorter named \"%s\"",
                rv_get_sorter_name(job));
  return sorter;
}

void rv_describe_sort(const RvJob *job, JsonObject *into) {
  const RvSorter *sorter = find_sorter(job, NULL);
  JsonObject *parameters = json_object_new();
  g_autoptr(GPtrArray) stages = list_preprocessors(job, NULL);
  for (guint i = 0; i < stages->len; i++) {
    const RvPreprocessor *stage = ((const RvExtension *)stages->pdata[i])->table;
    rv_settings_describe(job->settings, stage->params, parameters);
  }
  rv_settings_describe(job->settings, signal_params, parameters);
  rv_settings_describe(job->settings, sorter->params, parameters);
  json_object_set_string_member(into, "sorter", rv_get_sorter_name(job));
  json_object_set_object_member(into, "parameters", parameters);
  json_object_set_int_member(into, "seed", (gint64)rv_job_seed(job));
}

static void weigh_device(RvJob *job, const RvRecording *recording) {
  double samples = (double)recording->samples * recording->channel_count;
  g_autoptr(RvDevice) chosen =
      rv_device_new_for_work(job->device, samples / FEW_SAMPLES, LEAST_GPU_SECONDS);
  if (rv_device_get_kind(chosen) == rv_device_get_kind(job->device))
    return;
  rv_device_unref(job->device);
  job->device = rv_device_ref(chosen);
  if (rv_device_get_kind(chosen) == RV_DEVICE_CPU)
    rv_job_note(job, "%s: it is short, so it is sorted on the CPU; --device cuda would use the GPU",
                recording->path);
}

RvSorting *rv_sort(RvJob *job, RvRecording *recording, GError **error) {
  weigh_device(job, recording);
  const RvSorter *sorter = find_sorter(job, error);
  g_autoptr(RvRecording) prepared = sorter ? rv_preprocess(job, recording, error) : NULL;
  g_autoptr(RvSpikes) spikes = prepared ? sorter->sort(job, prepared, error) : NULL;
  if (!spikes || !rv_job_check(job, error))
    return NULL;
  spikes->settings = spikes->settings ?: rv_settings_copy(job->settings);
  g_autoptr(RvSorting) sorting = rv_sorting_new(spikes, NULL);
  rv_describe_sort(job, sorting->provenance);
  gint64 start = g_get_monotonic_time();
  RvSorting *measured = rv_sorting_measure(job, sorting, error);
  rv_job_add_time(job, "metrics", start);
  return measured;
}

static gboolean fill_raw(const RvRecording *recording, RvPreview *preview, GError **error) {
  float *raw = preview->signals[RV_SIGNAL_RAW] =
      g_new(float, preview->count * preview->channel_count);
  if (!rv_recording_read(recording, preview->start, preview->count, raw, preview->channel_count,
                         error))
    return FALSE;
  for (gint64 sample = 0; sample < preview->count; sample++)
    for (int c = 0; c < preview->channel_count; c++, raw++)
      *raw = isfinite(*raw) ? *raw * (float)recording->channels[c].uv_per_bit : 0;
  return TRUE;
}

static gboolean fill_filtered(RvJob *job, RvRecording *prepared, RvPreview *preview,
                              GError **error) {
  g_autoptr(RvSignalChain) chain = rv_signal_chain_new(job, prepared, error);
  if (!chain)
    return FALSE;
  const GArray *skips = ((Chain *)chain)->plan.skips;
  g_array_append_vals(preview->blanks, skips->data, skips->len);
  memcpy(preview->states, chain->states, sizeof(RvChannelState) * preview->channel_count);
  preview->signals[RV_SIGNAL_FILTERED] = g_new(float, preview->count * preview->channel_count);
  return rv_signal_chain_read(chain, preview->start, preview->count,
                              preview->signals[RV_SIGNAL_FILTERED], error);
}

RvPreview *rv_preview(RvJob *job, RvRecording *recording, const RvSorting *sorting, gint64 start,
                      gint64 count, GError **error) {
  const RvSorter *sorter = find_sorter(job, error);
  g_autoptr(RvRecording) prepared = sorter ? rv_preprocess(job, recording, error) : NULL;
  if (!prepared)
    return NULL;
  g_autoptr(RvPreview) preview = sorter->preview && rv_recording_is_spike_band(prepared)
                                     ? sorter->preview(job, prepared, sorting, start, count, error)
                                     : rv_preview_new(prepared, start, count);
  return preview && (preview->signals[RV_SIGNAL_RAW] || fill_raw(prepared, preview, error)) &&
                 (preview->signals[RV_SIGNAL_FILTERED] ||
                  fill_filtered(job, prepared, preview, error))
             ? g_steal_pointer(&preview)
             : NULL;
}

GPtrArray *rv_sort_list_params(void) {
  GPtrArray *tables = g_ptr_array_new();
  rv_registry_add_params(RV_KIND_SORTER, offsetof(RvSorter, params), tables);
  g_ptr_array_add(tables, (gpointer)signal_params);
  rv_registry_add_params(RV_KIND_PREPROCESSOR, offsetof(RvPreprocessor, params), tables);
  g_ptr_array_add(tables, (gpointer)params);
  return tables;
}

static char *format_value(JsonNode *value) {
  const GType type = json_node_get_value_type(value);
  return type == G_TYPE_DOUBLE   ? rv_param_format(&(RvParam){0}, json_node_get_double(value))
         : type == G_TYPE_STRING ? json_node_dup_string(value)
                                 : json_to_string(value, FALSE);
}

void rv_settings_recall(RvSettings *settings, const RvParam *param, JsonNode *value) {
  g_autofree char *text = value && JSON_NODE_HOLDS_VALUE(value) ? format_value(value) : NULL;
  rv_settings_set(settings, param->name, text);
  if (!rv_settings_check(settings, (RvParam[]){*param, {0}}, NULL))
    rv_settings_set(settings, param->name, NULL);
}

RvSettings *rv_settings_from_record(JsonObject *record) {
  g_autoptr(GPtrArray) tables = rv_sort_list_params();
  RvSettings *settings = rv_settings_new();
  for (guint i = 0; i < tables->len; i++)
    for (const RvParam *param = tables->pdata[i]; param && param->name; param++)
      rv_settings_recall(settings, param, json_object_get_member(record, param->name));
  return settings;
}
