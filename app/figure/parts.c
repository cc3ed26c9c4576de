/* Works out what a figure's views need and its document lacks: metrics, a network, its activity or
 * a preview. */
#include "api/plugin.h"
#include "app/figure/figure.h"
#include "app/figure/playback.h"

#define USUAL_PREVIEW_SECONDS 0.1
#define MOST_PREVIEW_VALUES 2e8

static gint64 count_neurons(const RvDocument *document) {
  if (document->network)
    return rv_playback_count_neurons(document->network);
  gint64 count = 0;
  for (guint i = 0; document->activity && i < document->activity->trains->len; i++)
    count += ((const RvSpikeTrain *)document->activity->trains->pdata[i])->size;
  return count;
}

static gboolean check_selection(const RvDocument *document, const RvSelection *selection,
                                GError **error) {
  for (guint i = 0; i < selection->units->len; i++) {
    const int id = g_array_index(selection->units, int, i);
    if (!document->sorting || !rv_sorting_find_unit(document->sorting, id))
      return rv_fail_usage(error, "%s: it has no unit %d", document->path, id);
  }
  for (guint i = 0; i < selection->neurons->len; i++)
    if (g_array_index(selection->neurons, guint32, i) >= count_neurons(document))
      return rv_fail_usage(error, "%s: it has no neuron %u", document->path,
                           g_array_index(selection->neurons, guint32, i));
  return TRUE;
}

/* The simulator would refuse the views' settings as parameters that the model lacks. */
static RvNetwork *build_network(RvJob *job, RvModel *model, GError **error) {
  g_autoptr(RvJob) child = rv_job_new_child(job);
  g_autoptr(GPtrArray) views = rv_registry_list(RV_KIND_VIEW);
  for (guint i = 0; i < views->len; i++) {
    const RvView *view = ((const RvExtension *)views->pdata[i])->table;
    for (const RvParam *param = view->params; param && param->name; param++)
      rv_settings_set(child->settings, param->name, NULL);
  }
  return rv_network_build(child, model, error);
}

static gboolean run_network(RvJob *job, RvDocument *document, const RvSelection *selection,
                            double seconds, GError **error) {
  RvNetwork *network = document->network;
  rv_playback_watch(network, selection->neurons);
  document->activity =
      rv_playback_run(job, network, seconds > 0 ? seconds : network->duration, error);
  return document->activity != NULL;
}

static void fill_unset(RvSettings *settings, const RvSettings *others) {
  g_auto(GStrv) names = rv_settings_list(others);
  for (char **name = names; *name; name++)
    if (!rv_settings_get(settings, *name))
      rv_settings_set(settings, *name, rv_settings_get(others, *name));
}

static gboolean add_preview(RvJob *job, RvDocument *document, RvRect times, GError **error) {
  RvRecording *recording = document->recording;
  const double length = (double)recording->samples;
  if (!(times.x1 > times.x0)) {
    /* The start of a recording often holds only the amplifiers settling. */
    times.x0 = rv_clock_to_seconds(recording->clock,
                                   (gint64)(floor(length / recording->rate / 2) * recording->rate));
    times.x1 = times.x0 + USUAL_PREVIEW_SECONDS;
  }
  const gint64 start = CLAMP(rv_clock_to_sample(recording->clock, times.x0), 0, recording->samples);
  const gint64 count =
      CLAMP(rv_clock_to_sample(recording->clock, times.x1), 0, recording->samples) - start;
  if (count < 1)
    return rv_fail_usage(error, "%s: --x-range lies outside its %g to %g s", document->path,
                         rv_clock_to_seconds(recording->clock, 0),
                         rv_clock_get_end(recording->clock, recording->samples));
  if ((double)count * recording->channel_count > MOST_PREVIEW_VALUES)
    return rv_fail_usage(error, "%s: traces can show %.3g s of it at the most; narrow --x-range",
                         document->path,
                         MOST_PREVIEW_VALUES / recording->channel_count / recording->rate);
  g_autoptr(RvJob) as_sorted = rv_job_new_child(job);
  if (document->sorting && document->sorting->spikes->settings)
    fill_unset(as_sorted->settings, document->sorting->spikes->settings);
  document->preview = rv_preview(as_sorted, recording, document->sorting, start, count, error);
  return document->preview != NULL;
}

static gboolean add_metrics(RvJob *job, RvDocument *document, GError **error) {
  g_autoptr(RvSorting) measured = rv_sorting_measure(job, document->sorting, error);
  if (measured)
    rv_document_set(document, "sorting", measured);
  return measured != NULL;
}

gboolean rv_figure_complete(RvJob *job, RvDocument *document, const RvFigureRequest *request,
                            double seconds, GError **error) {
  RvPart needs = 0;
  gboolean measures = FALSE;
  for (int i = 0; i < request->panel_count; i++) {
    needs |= request->panels[i].view->needs;
    /* The cluster map would measure the units each time that it is drawn. */
    measures |= g_str_equal(request->panels[i].view->name, "clusters") && document->sorting;
  }
  const RvPart missing = needs & ~rv_document_get_parts(document);
  if (missing & (RV_PART_NETWORK | RV_PART_ACTIVITY)) {
    document->network = document->network ?: build_network(job, document->model, error);
    if (!document->network)
      return FALSE;
  }
  /* A plastic network is worth running before its weights are drawn. */
  const gboolean runs =
      missing & RV_PART_ACTIVITY || (document->network && !document->activity && seconds > 0);
  const gboolean previews = needs & (RV_PART_PREVIEW | RV_PART_RECORDING);
  return check_selection(document, request->selection, error) &&
         (!measures || add_metrics(job, document, error)) &&
         (!runs || run_network(job, document, request->selection, seconds, error)) &&
         (!previews ||
          add_preview(job, document,
                      needs & RV_PART_PREVIEW ? request->panels->extent : (RvRect){0}, error));
}
