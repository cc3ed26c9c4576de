#include "api/files.h"
#include "api/metric.h"
#include "app/commands/commands.h"
#include "app/figure/figure.h"
#include "app/report/pages.h"

#define CACHE_BYTES ((gsize)1 << 30)
#define BATCH 24 /* pages */

enum { WHERE, EVENTS, BY };

static const RvParam params[] = {
    [WHERE] = {"--where", "Units",
               "Give a page only to the units that pass this filter, such as label == good",
               .type = RV_PARAM_TEXT},
    [EVENTS] = {"--events", "Events", "A line of events or a CSV of trials, as for responses",
                .type = RV_PARAM_PATH},
    [BY] = {"--by", "By", "The column of the trials that groups them", .type = RV_PARAM_TEXT},
    {0},
};

/* Adds the trials and their columns. Events that the user has not asked for may be lacking. */
static gboolean add_responses(RvJob *job, RvDocument **document, GString *summary, GError **error) {
  const RvCommand *command = rv_registry_find(RV_KIND_COMMAND, "responses");
  const gboolean asked = rv_job_text(job, &params[EVENTS]) || rv_job_text(job, &params[BY]);
  g_autoptr(GPtrArray) inputs = g_ptr_array_new();
  g_autoptr(JsonObject) report = json_object_new();
  g_autoptr(GError) failure = NULL;
  g_ptr_array_add(inputs, *document);
  RvCall call = {inputs, NULL, report, summary};
  if (!asked && rv_document_get(*document, "trials")) {
    g_string_assign(summary, "The responses are those that were last measured.");
  } else if (command && command->run(job, &call, &failure)) {
    rv_document_unref(*document);
    *document = call.result;
    /* Only the last line is about all the units. */
    g_string_truncate(summary, summary->len - 1);
    g_string_erase(summary, 0,
                   (strrchr(summary->str, '\n') ?: summary->str - 1) + 1 - summary->str);
  } else if (failure && asked) {
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
  } else if (failure && !g_error_matches(failure, RV_ERROR, RV_ERROR_INCOMPLETE)) {
    rv_job_note(job, "The report shows no responses: %s", failure->message);
  }
  return TRUE;
}

/* A recording that cannot be read costs the report only its traces. */
static void add_traces(RvJob *job, RvDocument *document) {
  const RvRecording *recording = document->recording;
  const double seconds = 0.05;
  g_autoptr(GError) failure = NULL;
  if (!recording || document->preview)
    return;
  const gint64 start = recording->samples / 2,
               count = MIN((gint64)(seconds * recording->rate), recording->samples - start);
  document->preview =
      rv_preview(job, document->recording, document->sorting, start, count, &failure);
  if (failure)
    rv_job_note(job, "The report shows no traces: %s", failure->message);
}

/* A PDF is written by one thread, so the others draw the next pages meanwhile. */
typedef struct {
  RvJob *job;
  const RvReport *report;
  RvBooklet *booklet;
  const GPtrArray *finished; /* RvSheet */
  const RvUnit *const *units;
  GPtrArray *drawn; /* RvSheet, for each of those */
} Press;

static gboolean work_press(gpointer data, int index, int thread, GError **error) {
  const Press *press = data;
  for (guint i = 0; index == 0 && i < press->finished->len; i++)
    rv_booklet_add(press->booklet, press->finished->pdata[i]);
  if (index == 0)
    return TRUE;
  g_autoptr(RvJob) job = rv_job_new_child(press->job);
  press->drawn->pdata[index - 1] =
      rv_report_draw_unit(job, press->report, press->units[index - 1], error);
  return press->drawn->pdata[index - 1] != NULL;
}

static void free_sheet(gpointer sheet) {
  if (sheet)
    rv_sheet_free(sheet);
}

static gboolean print_pages(RvJob *job, const RvReport *report, const GPtrArray *units,
                            RvBooklet *booklet, GError **error) {
  g_autoptr(RvJob) quiet = rv_job_new_child(job);
  /* Reading single spikes would take longer than all the rest. */
  rv_settings_set(quiet->settings, "waveform_kind", "templates");
  g_autoptr(GPtrArray) finished = rv_report_draw_session(quiet, report, error);
  if (!finished)
    return FALSE;
  for (guint first = 0; finished->len; first += BATCH) {
    rv_job_progress(job, "Drawing", MIN(first / (units->len + 1.0), 1));
    GPtrArray *drawn = g_ptr_array_new_with_free_func(free_sheet);
    g_ptr_array_set_size(drawn, first < units->len ? (int)MIN(BATCH, units->len - first) : 0);
    g_autoptr(GPtrArray) printed = finished;
    finished = drawn;
    Press press = {quiet,
                   report,
                   booklet,
                   printed,
                   drawn->len ? (const RvUnit *const *)units->pdata + first : NULL,
                   drawn};
    if (!rv_job_for_each(job, (int)drawn->len + 1, work_press, &press, error))
      return FALSE;
  }
  return TRUE;
}

static GPtrArray *choose_units(RvJob *job, const RvSorting *sorting, GError **error) {
  g_autoptr(RvFilter) filter =
      rv_filter_new(rv_job_text(job, &params[WHERE]) ?: "", sorting, error);
  GPtrArray *units = filter ? g_ptr_array_new() : NULL;
  for (guint i = 0; filter && i < sorting->units->len; i++)
    if (rv_filter_matches(filter, sorting->units->pdata[i]))
      g_ptr_array_add(units, sorting->units->pdata[i]);
  return units;
}

static RvDocument *complete(RvJob *job, const RvDocument *input, GString *responses,
                            GError **error) {
  g_autoptr(RvSorting) measured = rv_sorting_measure(job, input->sorting, error);
  g_autoptr(RvDocument) document = rv_document_copy(input);
  rv_document_set(document, "sorting", measured);
  if (!measured || !add_responses(job, &document, responses, error))
    return NULL;
  add_traces(job, document);
  return g_steal_pointer(&document);
}

static gboolean run(RvJob *job, RvCall *call, GError **error) {
  if (!rv_has_suffix(call->output, ".pdf"))
    return rv_fail_usage(error, "%s: a report's name must end with .pdf", call->output);
  job->cache = job->cache ?: rv_cache_new(CACHE_BYTES);
  g_autoptr(RvOutput) output = rv_output_new_file(call->output, job->overwrite, error);
  g_autoptr(GString) responses = g_string_new(NULL);
  g_autoptr(RvDocument) document =
      output ? complete(job, call->inputs->pdata[0], responses, error) : NULL;
  g_autoptr(GPtrArray) units = document ? choose_units(job, document->sorting, error) : NULL;
  if (!units)
    return FALSE;

  g_autofree char *place = rv_path_resolve(document->path ?: "sorting"),
                  *title = g_filename_display_basename(place);
  g_autoptr(GPtrArray) views = rv_list_views(rv_document_get_parts(document));
  g_autoptr(GArray) columns = rv_sorting_list_columns(document->sorting);
  const RvReport report = {title, document, responses->len ? responses->str : NULL, views, columns};
  g_autoptr(RvBooklet) booklet = rv_booklet_new(rv_output_get_path(output), title, error);
  if (!booklet || !print_pages(job, &report, units, booklet, error))
    return FALSE;
  if (!rv_booklet_finish(booklet, error)) {
    g_prefix_error(error, "%s: ", call->output);
    return FALSE;
  }
  json_object_set_string_member(call->report, "output", call->output);
  json_object_set_int_member(call->report, "pages", rv_booklet_count_pages(booklet));
  json_object_set_int_member(call->report, "units", units->len);
  g_string_append_printf(call->summary, "%s: %d pages, for %u units\n", call->output,
                         rv_booklet_count_pages(booklet), units->len);
  return rv_output_commit(output, error);
}

const RvCommand rv_report_command = {
    .usage = "SORTING -o FILE.pdf",
    .summary =
        "Write a PDF of the session: provenance, signal, drift, yield and a page for each unit",
    .min_inputs = 1,
    .max_inputs = 1,
    .needs = RV_PART_SORTING,
    .flags = RV_COMMAND_OUTPUT | RV_COMMAND_LIGHT,
    .params = params,
    .run = run,
};
