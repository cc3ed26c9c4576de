#include "rigs.h"

#include <math.h>

#define LONGEST_SIGNATURE 32
#define WINDOW_BYTES (64 << 10)

gboolean rig_is_signed(const RigKind *kind, const char *path) {
  g_auto(RvInput) input = {0};
  char head[LONGEST_SIGNATURE + 1] = {0};
  if (rv_input_open(&input, path, NULL))
    rv_input_read(&input, 0, head, MIN(input.size, LONGEST_SIGNATURE), NULL);
  for (const char *const *signature = kind->signatures; signature && *signature; signature++)
    if (g_str_has_prefix(head, *signature))
      return TRUE;
  return FALSE;
}

GPtrArray *rig_list_files(const RigKind *kind, const char *path) {
  GPtrArray *files = rv_find_files(path, kind->suffixes);
  if (files->len == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
    g_ptr_array_add(files, g_strdup(path));
  return files;
}

RvMatch rig_recognise(const RigKind *kind, const char *path) {
  if (rig_is_signed(kind, path))
    return RV_MATCH_CONTENT;
  g_autoptr(GPtrArray) files = rv_find_files(path, kind->suffixes);
  for (guint i = 0; i < files->len; i++)
    /* Blackrock and Neuralynx both have this suffix. */
    if (!rv_has_suffix(files->pdata[i], ".nev") || rig_is_signed(kind, files->pdata[i]))
      return RV_MATCH_NAME;
  return RV_MATCH_NONE;
}

static int compare_paths(gconstpointer a, gconstpointer b) {
  return rv_compare_names(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *rig_list_beside(const char *path, const char *const *suffixes) {
  g_autofree char *folder =
      g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
  for (const char *name; listing && (name = g_dir_read_name(listing));)
    for (const char *const *suffix = suffixes; *name != '.' && *suffix; suffix++) {
      g_autofree char *file =
          rv_has_suffix(name, *suffix) ? g_build_filename(folder, name, NULL) : NULL;
      if (file && g_file_test(file, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(files, g_steal_pointer(&file));
    }
  g_ptr_array_sort(files, compare_paths);
  return files;
}

gboolean rig_have_one_stem(const char *a, const char *b) {
  g_autofree char *whole_a = g_canonicalize_filename(a, NULL);
  g_autofree char *whole_b = g_canonicalize_filename(b, NULL);
  g_autofree char *stem_a = rv_path_with_suffix(whole_a, "");
  g_autofree char *stem_b = rv_path_with_suffix(whole_b, "");
  return g_str_equal(stem_a, stem_b);
}

GPtrArray *rig_list_namesakes(const char *file, const char *const *suffixes) {
  GPtrArray *files = rig_list_beside(file, suffixes);
  for (guint i = files->len; i-- > 0;)
    if (!rig_have_one_stem(files->pdata[i], file))
      g_ptr_array_remove_index(files, i);
  return files;
}

GPtrArray *rig_list_folders(const RigKind *kind, const char *path) {
  g_autoptr(GPtrArray) files = rig_list_files(kind, path);
  g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  GPtrArray *firsts = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < files->len; i++)
    if (g_hash_table_add(folders, g_path_get_dirname(files->pdata[i])))
      g_ptr_array_add(firsts, g_strdup(files->pdata[i]));
  return firsts;
}

char *rig_name_folder(const char *root, const char *file) {
  char *name = rv_name_within(root, file), *slash = strrchr(name, '/');
  *(slash ? slash : name) = '\0';
  return name;
}

double rig_parse_number(const char *text) {
  char *end;
  double number = g_ascii_strtod(text, &end);
  return end == text ? NAN : number;
}

GStrv rig_match(const char *pattern, const char *text) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

RvRecording *rig_add_stream(RvDocument *into, const char *file, const char *name, double rate,
                            int channel_count) {
  g_autofree char *whole =
      name ? rv_name_stream(into->path, file, name) : rv_name_within(into->path, file);
  RvRecording *stream = rv_recording_new(into->path, whole, rate, channel_count, 0);
  g_ptr_array_add(into->streams, stream);
  return stream;
}

void rig_set_gains(RvRecording *stream, const double *uv_per_bit) {
  stream->has_gain = TRUE;
  for (int i = 0; i < stream->channel_count; i++)
    stream->has_gain &= uv_per_bit[i] > 0 && isfinite(uv_per_bit[i]);
  for (int i = 0; stream->has_gain && i < stream->channel_count; i++)
    stream->channels[i].uv_per_bit = uv_per_bit[i];
}

void rig_set_gain(RvRecording *stream, double uv_per_bit) {
  stream->has_gain = uv_per_bit > 0 && isfinite(uv_per_bit);
  for (int i = 0; stream->has_gain && i < stream->channel_count; i++)
    stream->channels[i].uv_per_bit = uv_per_bit;
}

gboolean rig_open_probe(RvJob *job, const char *file, const char *const *names, RvDocument *into,
                        GError **error) {
  for (; *names && !rv_settings_get(job->settings, "--probe"); names++) {
    g_autofree char *path = rv_path_beside(file, *names);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return (into->probe = rv_probe_open(job, path, error)) != NULL;
  }
  return TRUE;
}

void rig_place_groups(RvRecording *stream, const RigMember *members) {
  g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
  g_autofree int *sizes = g_new0(int, stream->channel_count);
  int largest = 0;
  for (int i = 0; i < stream->channel_count; i++) {
    gpointer label = GINT_TO_POINTER(members[i].group);
    if (!g_hash_table_contains(numbers, label))
      g_hash_table_insert(numbers, label, GUINT_TO_POINTER(g_hash_table_size(numbers)));
    int group = GPOINTER_TO_INT(g_hash_table_lookup(numbers, label));
    RvChannel *channel = &stream->channels[members[i].channel];
    RvSite site = rv_site_in_group(group, sizes[group]++);
    channel->x = site.x;
    channel->y = site.y;
    channel->shank = site.shank;
    largest = MAX(largest, channel->disabled ? 0 : sizes[group]);
  }
  stream->needs_probe = largest > RIG_LARGEST_GROUP;
}

void rig_window_clear(RigWindow *window) {
  rv_input_close(&window->input);
  g_clear_pointer(&window->bytes, g_free);
}

const void *rig_window_move(RigWindow *window, gint64 at, gint64 size, GError **error) {
  if (at < 0 || size > window->input.size - at) {
    (void)rv_fail(error, "%s: the file is cut off", window->input.path);
    return NULL;
  }
  size = MAX(size, MIN(WINDOW_BYTES, window->input.size - at));
  if (size >= window->capacity)
    window->bytes = g_realloc(window->bytes, window->capacity = size + 1);
  window->start = window->end = at;
  if (!rv_input_read(&window->input, at, window->bytes, size, error))
    return NULL;
  window->end += size;
  return window->bytes;
}

void rig_add_event_file(RvClock *clock, RvEventsFunc read, const char *path) {
  rv_inputs_note(path);
  rv_clock_add_events(clock, read, g_canonicalize_filename(path, NULL), g_free);
}

static gboolean list_events(RvJob *job, const RvClock *clock, gpointer data, RvEvents *into,
                            GError **error) {
  const GArray *events = data;
  for (guint i = 0; i < events->len; i++) {
    const RigEvent *event = &g_array_index(events, RigEvent, i);
    RvLine *line = rv_events_add_line(into, event->line);
    rv_line_add(line, event->start_s, event->end_s);
    if (!isnan(event->value))
      rv_line_set_number(line, "value", event->value);
  }
  return TRUE;
}

/* The clocks of a document's streams from `first` on, and of any sorting. */
static GPtrArray *list_clocks(const RvDocument *document, guint first) {
  GPtrArray *clocks = g_ptr_array_new();
  for (guint i = first; i < document->streams->len; i++)
    g_ptr_array_add(clocks, ((RvRecording *)document->streams->pdata[i])->clock);
  if (document->sorting)
    g_ptr_array_add(clocks, document->sorting->spikes->clock);
  return clocks;
}

void rig_complete_clocks(RvDocument *into, guint first, GDateTime *date, GArray *events) {
  g_autoptr(GPtrArray) clocks = list_clocks(into, first);
  for (guint i = 0; i < clocks->len; i++) {
    rv_clock_set_date(clocks->pdata[i], date ? g_date_time_ref(date) : NULL, 0);
    rv_clock_add_events(clocks->pdata[i], list_events, g_array_ref(events),
                        (GDestroyNotify)g_array_unref);
  }
  g_clear_pointer(&date, g_date_time_unref);
}

GDateTime *rig_date_from_unix(double seconds) {
  g_autoptr(GDateTime) origin = g_date_time_new_from_unix_utc(0);
  return fabs(seconds) < 1e11 ? g_date_time_add_seconds(origin, seconds) : NULL;
}
