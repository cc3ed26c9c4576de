#include "spikes.h"

#include "formats.h"

#include "api/files.h"
#include "api/table.h"

#define TABLE_LIMIT (1 << 30)
#define WRITE_BYTES (1 << 20)

void spike_list_clear(SpikeList *spikes) {
  g_clear_pointer(&spikes->times, g_array_unref);
  g_clear_pointer(&spikes->ids, g_array_unref);
}

static gboolean is_valid(double time, double id) {
  return fabs(time) < 1e12 && id >= 0 && id < G_MAXINT && id == floor(id);
}

gboolean spike_list_read(SpikeList *spikes, RvH5 file, const char *path, const char *group,
                         GError **error) {
  g_auto(RvH5) parent = rv_h5_get(file, group);
  g_autofree char *unit = rv_h5_read_text(parent, "timestamps", "units");
  spikes->times = rv_h5_read_array(parent, "timestamps", H5T_NATIVE_DOUBLE, VALUE_LIMIT);
  spikes->ids = rv_h5_read_array(parent, rv_h5_has(parent, "gids") ? "gids" : "node_ids",
                                 H5T_NATIVE_DOUBLE, VALUE_LIMIT);
  if (!spikes->times || !spikes->ids || spikes->times->len != spikes->ids->len)
    return rv_fail(error, "%s: /%s needs timestamps and node_ids of one length, at most %d", path,
                   group, VALUE_LIMIT);
  if (unit && !g_str_equal(unit, "ms"))
    return rv_fail(error, "%s: the timestamps of /%s are in “%s”, and not in ms", path, group,
                   unit);
  for (guint k = 0; k < spikes->ids->len; k++)
    if (!is_valid(g_array_index(spikes->times, double, k), g_array_index(spikes->ids, double, k)))
      return rv_fail(error, "%s: spike %u of /%s has an impossible time or node id", path, k,
                     group);
  return TRUE;
}

static gboolean read_table(SpikeList *spikes, const char *path, const char *population,
                           GError **error) {
  g_autoptr(RvTable) table = rv_table_read(path, TABLE_LIMIT, error);
  if (!table || !rv_table_check_commas(table, error))
    return FALSE;
  spikes->times = g_array_new(FALSE, FALSE, sizeof(double));
  spikes->ids = g_array_new(FALSE, FALSE, sizeof(double));
  int times = -1, ids = -1, populations = -1;
  for (guint k = 0; k < table->rows->len; k++) {
    const RvTableRow *row = rv_table_get_row(table, k);
    double time = 0, id = 0;
    if (times < 0 || ids < 0) {
      times = rv_table_row_find(row, (const char *const[]){"timestamps", NULL});
      ids = rv_table_row_find(row, (const char *const[]){"node_ids", "node_id", "gids", NULL});
      populations = rv_table_row_find(row, (const char *const[]){"population", NULL});
    } else if (populations < 0 || g_str_equal(rv_table_row_get(row, populations), population)) {
      if (!rv_table_parse_number(rv_table_row_get(row, times), &time) ||
          !rv_table_parse_number(rv_table_row_get(row, ids), &id) || !is_valid(time, id))
        return rv_fail(
            error, "%s:%d: a spike needs a time and a node id as plain numbers, not “%s” and “%s”",
            path, row->line, rv_table_row_get(row, times), rv_table_row_get(row, ids));
      g_array_append_val(spikes->times, time);
      g_array_append_val(spikes->ids, id);
    }
  }
  return (times >= 0 && ids >= 0) ||
         rv_fail(error, "%s: no row names the columns timestamps and node_ids", path);
}

gboolean spike_list_load(SpikeList *spikes, const char *path, const char *population,
                         GError **error) {
  if (!rv_has_suffix(path, ".h5") && !rv_h5_file_has(path, "spikes"))
    return read_table(spikes, path, population, error);
  g_auto(RvH5) file = rv_h5_open(path, error);
  g_autofree char *group = g_strconcat("spikes/", population, NULL);
  return file >= 0 &&
         spike_list_read(spikes, file, path,
                         rv_h5_has(file, "spikes/timestamps") ? "spikes" : group, error);
}

static gboolean flush_text(GOutputStream *stream, GString *text, GError **error) {
  gboolean written = g_output_stream_write_all(stream, text->str, text->len, NULL, NULL, error);
  g_string_truncate(text, 0);
  return written;
}

/* Times have the fewest decimals that a step needs, down to a nanosecond. */
static int count_decimals(double step_ms) {
  int decimals = 0;
  for (; decimals < 6 && fabs(step_ms / round(step_ms) - 1) > 1e-14; decimals++)
    step_ms *= 10;
  return decimals;
}

static gboolean write_rows(GOutputStream *stream, const RvActivity *activity, GError **error) {
  g_autoptr(GString) text = g_string_new("timestamps,population,node_ids\n");
  double step_ms = activity->dt * 1e3;
  int decimals = count_decimals(step_ms);
  for (guint t = 0; t < activity->trains->len; t++) {
    const RvSpikeTrain *train = activity->trains->pdata[t];
    g_autoptr(GString) name = g_string_new(NULL);
    rv_table_append_text(name, train->population, ',');
    g_autofree char *row = g_malloc(name->len + 2UL * RV_FIXED_SIZE);
    for (guint k = 0; k < train->steps->len; k++) {
      double time = (double)g_array_index(train->steps, gint64, k) * step_ms;
      char *at = mempcpy(rv_table_put_fixed(row, time, decimals, ','), name->str, name->len);
      at = rv_table_put_fixed(at, g_array_index(train->neurons, guint32, k), 0, '\n');
      g_string_append_len(text, row, at - row);
      if (text->len > WRITE_BYTES && !flush_text(stream, text, error))
        return FALSE;
    }
  }
  return flush_text(stream, text, error) && g_output_stream_close(stream, NULL, error);
}

static gboolean write_table(RvJob *job, const RvDocument *document, const char *path,
                            GError **error) {
  g_autoptr(RvOutput) output = rv_output_new_file(path, job->overwrite, error);
  if (!output)
    return FALSE;
  g_autoptr(GFile) file = g_file_new_for_path(rv_output_get_path(output));
  g_autoptr(GFileOutputStream) stream = g_file_create(file, G_FILE_CREATE_NONE, NULL, error);
  if (stream && write_rows(G_OUTPUT_STREAM(stream), document->activity, error))
    return rv_output_commit(output, error);
  g_prefix_error(error, "%s: ", path);
  return FALSE;
}

const RvFormat spike_table_format = {
    .title = "Simulated spikes as CSV",
    .write = write_table,
    .writes = RV_PART_ACTIVITY,
    .suffix = ".csv",
};
