/* Reads the Units table as a sorting. */
#include "api/memory.h"
#include "api/unit-table.h"
#include "nwb.h"

#include <math.h>

/* For a file that says nothing of the rate; spike times are rounded to it. */
#define USUAL_RATE 30000
#define MAX_UNITS (1 << 20)
#define MAX_SPIKES (1 << 28)
#define MAX_SAMPLES (1LL << 44)
#define MAX_WAVEFORM_SAMPLES 4096
#define MAX_WAVEFORM_VALUES (1 << 28)
#define KEPT_CHANNELS 64
#define RADIX_BITS 11

typedef struct {
  RvJob *job;
  const char *path;
  RvH5 table;
  guint rows;
  RvSpikes *spikes;
  GHashTable *channel_of; /* a row of the electrodes, to its channel plus 1 */
} Reader;

/* A column with a list of values in each row. */
typedef struct {
  GArray *values, *ends;
} Ragged;

static void clear_ragged(Ragged *column) {
  g_clear_pointer(&column->values, g_array_unref);
  g_clear_pointer(&column->ends, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ragged, clear_ragged)

static guint get_start(const Ragged *column, guint row) {
  return row ? g_array_index(column->ends, guint, row - 1) : 0;
}

static gboolean read_ragged(const Reader *reader, const char *name, RvH5 type, Ragged *column) {
  g_autofree char *index = g_strconcat(name, "_index", NULL);
  *column = (Ragged){rv_h5_read_array(reader->table, name, type, MAX_SPIKES),
                     rv_h5_read_array(reader->table, index, H5T_NATIVE_UINT, MAX_UNITS)};
  gboolean sound = column->values && column->ends && column->ends->len == reader->rows;
  for (guint row = 0; sound && row < reader->rows; row++)
    sound = get_start(column, row) <= get_start(column, row + 1);
  return sound && get_start(column, reader->rows) == column->values->len;
}

static double find_stated_rate(const Reader *reader) {
  double rate = rv_h5_read_number(reader->table, "waveform_mean", "sampling_rate");
  if (isnan(rate))
    rate = 1 / rv_h5_read_number(reader->table, "spike_times", "resolution");
  if (rate >= 1000 && rate <= RV_MAX_RATE)
    return fabs(rate - round(rate)) < 1e-6 ? round(rate) : rate;
  rv_job_note(reader->job, "%s: it gives no sampling rate, so spike times are rounded to %d Hz",
              reader->path, USUAL_RATE);
  return USUAL_RATE;
}

static gboolean lies_within(const GArray *times, const RvNwbSeries *series) {
  for (guint i = 0; i < times->len; i++) {
    double sample = (g_array_index(times, double, i) - series->start) * series->stream->rate;
    if (!(sample > -0.5 && sample < (double)series->stream->samples - 0.5))
      return FALSE;
  }
  return series->stream->borders->len == 0;
}

/* The units get the channels of the series if they fit it, or else those of the whole table. */
static void describe_source(Reader *reader, RvH5 file, const RvNwbSeries *series) {
  g_auto(RvH5) electrodes = rv_h5_get(file, RV_NWB_ELECTRODES);
  g_autoptr(GArray) ids = rv_h5_read_array(electrodes, "id", H5T_NATIVE_INT, RV_MAX_CHANNELS);
  g_autoptr(RvRecording) source = series
                                      ? rv_recording_ref(series->stream)
                                      : rv_recording_new(reader->path, "", find_stated_rate(reader),
                                                         ids && ids->len ? (int)ids->len : 1, 0);
  if (!series)
    rv_nwb_place(electrodes, NULL, source);
  reader->spikes = rv_spikes_new(source);
  reader->spikes->has_gain = !rv_h5_has(reader->table, "waveform_mean_counts");
  for (int i = 0; i < source->channel_count; i++)
    g_hash_table_insert(reader->channel_of,
                        GINT_TO_POINTER(series ? g_array_index(series->rows, int, i) : i),
                        GINT_TO_POINTER(i + 1));
}

typedef struct {
  gint64 time;
  gint32 row;
  float amplitude;
} Spike;

/* A radix sort, which keeps units in order among spikes of the same time. */
static Spike *sort_spikes(Spike *list, gsize count, gint64 end) {
  g_autofree Spike *spare = rv_new_large(Spike, count);
  for (int shift = 0; end >> shift; shift += RADIX_BITS) {
    gsize places[(1 << RADIX_BITS) + 1] = {0};
    for (gsize i = 0; i < count; i++)
      places[(list[i].time >> shift) % (1 << RADIX_BITS) + 1]++;
    for (int digit = 0; digit < 1 << RADIX_BITS; digit++)
      places[digit + 1] += places[digit];
    for (gsize i = 0; i < count; i++)
      spare[places[(list[i].time >> shift) % (1 << RADIX_BITS)]++] = list[i];
    Spike *sorted = spare;
    spare = list;
    list = sorted;
  }
  return list;
}

static gboolean fill_spikes(const Reader *reader, const Ragged *times, double start,
                            GError **error) {
  RvSpikes *spikes = reader->spikes;
  g_auto(Ragged) sizes = {0};
  guint count = times->values->len;
  gboolean has_sizes = read_ragged(reader, "spike_amplitudes", H5T_NATIVE_FLOAT, &sizes) &&
                       sizes.values->len == count;
  g_autofree Spike *list = rv_new_large(Spike, count);
  for (guint row = 0, i = 0; i < count; i++) {
    while (i >= get_start(times, row + 1))
      row++;
    double sample = round((g_array_index(times->values, double, i) - start) * spikes->rate);
    if (!(sample >= 0 && sample < MAX_SAMPLES))
      return rv_fail(error,
                     "%s: a spike time in row %u of the units is not a usable number of "
                     "seconds",
                     reader->path, row);
    list[i] = (Spike){(gint64)sample, (gint32)row,
                      has_sizes ? fabsf(g_array_index(sizes.values, float, i)) : 0};
    spikes->samples = MAX(spikes->samples, list[i].time + 1);
  }
  list = sort_spikes(list, count, spikes->samples);
  spikes->count = count;
  spikes->times = rv_new_large(gint64, count);
  spikes->templates = rv_new_large(gint32, count);
  spikes->amplitudes = has_sizes ? rv_new_large(float, count) : NULL;
  for (guint i = 0; i < count; i++) {
    spikes->times[i] = list[i].time;
    spikes->templates[i] = list[i].row;
    if (has_sizes)
      spikes->amplitudes[i] = list[i].amplitude;
  }
  return TRUE;
}

/* `stored` is [sample][column], and `electrodes` says which row each column is; NULL if the same.
 */
static RvWaveform make_waveform(const Reader *reader, const float *stored, int columns,
                                const int *electrodes, int used, float scale) {
  int samples = reader->spikes->waveform_samples, count = 0;
  g_autofree float *dense = g_new(float, (gsize)used *samples);
  g_autofree int *channels = g_new(int, used);
  for (int column = 0; column < used; column++) {
    gpointer row = GINT_TO_POINTER(electrodes ? electrodes[column] : column);
    channels[count] = GPOINTER_TO_INT(g_hash_table_lookup(reader->channel_of, row)) - 1;
    for (int t = 0; t < samples; t++) {
      float value = stored[t * columns + column] * scale;
      dense[count * samples + t] = isfinite(value) ? value : 0;
    }
    count += channels[count] >= 0;
  }
  return rv_waveform_new(dense, channels, count, samples, KEPT_CHANNELS);
}

static int find_usual_peak(const RvSpikes *spikes) {
  int votes[MAX_WAVEFORM_SAMPLES] = {0}, usual = 0;
  for (int i = 0; i < spikes->template_count; i++) {
    const RvWaveform *waveform = &spikes->waveforms[i];
    int peak = 0;
    for (int t = 0; waveform->channel_count && t < spikes->waveform_samples; t++)
      peak = fabsf(waveform->values[t]) > fabsf(waveform->values[peak]) ? t : peak;
    usual = waveform->channel_count && ++votes[peak] > votes[usual] ? peak : usual;
  }
  return usual;
}

/* The schema fixes the unit as volts, but many files hold microvolts all the same. */
static float find_scale(const GArray *values) {
  for (guint i = 0; i < values->len; i++)
    if (fabsf(g_array_index(values, float, i)) > 0.5F)
      return 1;
  return 1e6F;
}

static void fill_waveforms(const Reader *reader) {
  RvSpikes *spikes = reader->spikes;
  const char *name = spikes->has_gain ? "waveform_mean" : "waveform_mean_counts";
  g_auto(RvH5) dataset = rv_h5_get(reader->table, name);
  g_autoptr(GArray) values = rv_h5_read_array(dataset, ".", H5T_NATIVE_FLOAT, MAX_WAVEFORM_VALUES);
  hsize_t sizes[H5S_MAX_RANK] = {0, 0, 1};
  spikes->template_count = (int)reader->rows;
  spikes->waveforms = g_new0(RvWaveform, reader->rows);
  if (!values || values->len == 0 || rv_h5_get_shape(dataset, sizes) > 3 ||
      sizes[0] != reader->rows || sizes[1] == 0 || sizes[1] > MAX_WAVEFORM_SAMPLES)
    return;
  g_auto(Ragged) electrodes = {0};
  gboolean listed = read_ragged(reader, "electrodes", H5T_NATIVE_INT, &electrodes);
  int columns = (int)sizes[2];
  gboolean whole = columns == spikes->channel_count, padded = FALSE;
  for (guint i = 0; i < values->len; i++)
    padded |= isnan(g_array_index(values, float, i)) != 0;
  float scale = spikes->has_gain ? find_scale(values) : 1;
  spikes->waveform_samples = (int)sizes[1];
  for (guint row = 0; row < reader->rows; row++) {
    guint first = listed ? get_start(&electrodes, row) : 0;
    int own = listed ? (int)(get_start(&electrodes, row + 1) - first) : 0;
    gboolean by_list = listed && (own == columns || padded || !whole);
    if (by_list || whole)
      spikes->waveforms[row] =
          make_waveform(reader, &g_array_index(values, float, row *sizes[1] * columns), columns,
                        by_list && own ? &g_array_index(electrodes.values, int, first) : NULL,
                        by_list ? MIN(own, columns) : columns, scale);
  }
  spikes->peak_sample = find_usual_peak(spikes);
}

static gboolean are_ids_usable(const Reader *reader, const GArray *ids) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (guint row = 0; row < ids->len; row++) {
    int id = g_array_index(ids, int, row);
    if (!g_hash_table_add(seen, GINT_TO_POINTER(id)) || id < 0 || id >= RV_MAX_UNIT_ID) {
      rv_job_note(reader->job,
                  "%s: the units' ids repeat or lie outside 0 to %d, so the units are "
                  "numbered by row",
                  reader->path, RV_MAX_UNIT_ID - 1);
      return FALSE;
    }
  }
  return TRUE;
}

static void set_text(RvUnit *unit, const char *column, const char *text) {
  static const char *const labels[] = {"quality", "label", "KSLabel", NULL};
  RvLabel label;
  if (g_str_equal(column, "labelled_by"))
    unit->curated = g_str_equal(text, "user");
  else if (g_strv_contains(labels, column) && rv_label_parse(text, &label))
    unit->label = unit->label && *column == 'K' ? unit->label : label;
  else if (*text && !rv_is_reserved_column(column))
    rv_unit_set_tag(unit, column, text);
}

/* `units` has each row's unit, or NULL. */
static void read_column(const Reader *reader, const char *name, RvUnit **units) {
  g_autofree char *index = g_strconcat(name, "_index", NULL);
  g_autofree char *type = rv_h5_read_text(reader->table, name, "neurodata_type");
  if (g_strcmp0(type, "VectorData") != 0 || rv_h5_has(reader->table, index) ||
      !g_utf8_validate(name, -1, NULL))
    return;
  g_auto(GStrv) texts = rv_h5_read_texts(reader->table, name, reader->rows);
  g_autoptr(GArray) numbers =
      rv_h5_read_array(reader->table, name, H5T_NATIVE_DOUBLE, reader->rows);
  guint count = texts ? g_strv_length(texts) : numbers ? numbers->len : 0;
  for (guint row = 0; count == reader->rows && row < count; row++)
    if (units[row] && texts)
      set_text(units[row], name, texts[row]);
    else if (units[row] && numbers && !rv_is_reserved_column(name))
      rv_unit_set_metric(units[row], name, g_array_index(numbers, double, row));
}

static RvSorting *make_sorting(const Reader *reader, GArray *ids) {
  const RvSpikes *spikes = reader->spikes;
  for (guint row = 0, keep = are_ids_usable(reader, ids); !keep && row < ids->len; row++)
    g_array_index(ids, int, row) = (int)row;
  g_autofree gint32 *clusters = rv_new_large(gint32, spikes->count);
  for (gint64 i = 0; i < spikes->count; i++)
    clusters[i] = g_array_index(ids, int, spikes->templates[i]);
  RvSorting *sorting = rv_sorting_new(reader->spikes, clusters);
  if (sorting->units->len < reader->rows)
    rv_job_note(reader->job, "%s: leaving out the units that have no spikes (%u of %u)",
                reader->path, reader->rows - sorting->units->len, reader->rows);

  g_autofree RvUnit **units = g_new0(RvUnit *, reader->rows);
  for (guint row = 0; row < reader->rows; row++) {
    int index = rv_sorting_find_index(sorting, g_array_index(ids, int, row));
    units[row] = index < 0 ? NULL : rv_sorting_edit_unit(sorting, index);
  }
  g_auto(GStrv) names = rv_h5_list(reader->table, ".");
  for (char **name = names; *name; name++)
    read_column(reader, *name, units);
  return sorting;
}

/* Spikes before the session's reference time move the start back. */
static double find_start(const Reader *reader, const GArray *times) {
  double start = 0;
  for (guint i = 0; i < times->len; i++)
    start = MIN(g_array_index(times, double, i), start);
  if (start < 0)
    rv_job_note(reader->job, "%s: its first spike is at %g s, and times are counted from there",
                reader->path, start);
  return start;
}

static void read_duration(const Reader *reader, double start) {
  g_autoptr(GArray) intervals =
      rv_h5_read_array(reader->table, "obs_intervals", H5T_NATIVE_DOUBLE, MAX_UNITS);
  for (guint i = 0; intervals && i < intervals->len; i++) {
    double end = round((g_array_index(intervals, double, i) - start) * reader->spikes->rate);
    if (end > (double)reader->spikes->samples && end < MAX_SAMPLES)
      reader->spikes->samples = (gint64)end;
  }
}

RvSorting *rv_nwb_read_units(RvJob *job, RvH5 file, const char *path, const RvNwbSeries *series,
                             GError **error) {
  g_auto(RvH5) table = rv_h5_get(file, "units");
  g_autoptr(GArray) ids = rv_h5_read_array(table, "id", H5T_NATIVE_INT, MAX_UNITS);
  g_autoptr(GHashTable) channel_of = g_hash_table_new(NULL, NULL);
  Reader reader = {job, path, table, ids ? ids->len : 0, .channel_of = channel_of};
  g_auto(Ragged) times = {0};
  if (!ids || (!read_ragged(&reader, "spike_times", H5T_NATIVE_DOUBLE, &times) && reader.rows)) {
    g_set_error(error, RV_ERROR, RV_ERROR_FAILED,
                "%s: the units' id, spike_times or spike_times_index are missing, damaged or past "
                "the limit of %d spikes",
                path, MAX_SPIKES);
    return NULL;
  }
  if (!times.values)
    times.values = g_array_new(FALSE, FALSE, sizeof(double));
  g_array_set_size(times.values, reader.rows ? times.values->len : 0);
  series = series && lies_within(times.values, series) ? series : NULL;
  describe_source(&reader, file, series);
  g_autoptr(RvSpikes) spikes = reader.spikes;
  double start = series ? series->start : find_start(&reader, times.values);
  if (!series)
    read_duration(&reader, start);
  if (!fill_spikes(&reader, &times, start, error))
    return NULL;
  fill_waveforms(&reader);
  return make_sorting(&reader, ids);
}
