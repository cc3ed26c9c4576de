/* Finding the files that a rig wrote, and reading them. Any thread. */
#pragma once

#include "api/files.h"
#include "api/job.h"

/* The files whose names end with one of `suffixes`: the path itself, or those in that folder and
 * the folders below it, with 2 before 10. Hidden files are left out. */
GPtrArray *rv_find_files(const char *path, const char *const *suffixes);
#define RV_FIND_FILES(path, ...) rv_find_files(path, (const char *const[]){__VA_ARGS__, NULL})
/* Orders names as people do, with 2 before 10. */
int rv_compare_names(const char *a, const char *b);
/* What to call a file found under `root`: its path from there, or else its own name. */
char *rv_name_within(const char *root, const char *file);
/* What to call one of a file's streams: `name`, after the file's own if `root` is a folder. */
char *rv_name_stream(const char *root, const char *file, const char *name);
/* A file in the same folder as another. */
char *rv_path_beside(const char *file, const char *name);
/* The path with `suffix` in place of its last one. */
char *rv_path_with_suffix(const char *path, const char *suffix);

/* An open file. Recordings open theirs for each read, so that thousands can be listed at once. */
typedef struct {
  const char *path; /* borrowed; NULL when closed */
  int descriptor;
  gint64 size;
} RvInput;

gboolean rv_input_open(RvInput *input, const char *path, GError **error);
void rv_input_close(RvInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RvInput, rv_input_close)
/* Reads all `size` bytes, or fails. */
gboolean rv_input_read(const RvInput *input, gint64 offset, void *into, gint64 size,
                       GError **error);

/* One of the many files of a recording that has one for each channel. Once read, it stays open if
 * the program has descriptors to spare. */
typedef struct {
  char *path;
  int kept; /* its descriptor plus 1, or 0 */
} RvChannelFile;

RvChannelFile *rv_channel_file_new(const char *path);
void rv_channel_file_free(RvChannelFile *file);
gboolean rv_channel_file_read(RvChannelFile *file, gint64 offset, void *into, gint64 size,
                              GError **error);

/* Whether one of `words` stands in the first kilobytes of a file. */
gboolean rv_file_mentions(const char *path, const char *const *words);
void rv_note_cut_off(RvJob *job, const char *path, gint64 samples);

/* Members of JSON that may hold anything: each takes NULL, and gives NULL or NAN for a member that
 * is absent or of another type. */
JsonNode *rv_json_member(JsonNode *object, const char *name);
JsonNode *rv_json_element(JsonNode *array, guint index);
guint rv_json_length(JsonNode *array);
double rv_json_number(JsonNode *node);
const char *rv_json_string(JsonNode *node);
JsonNode *rv_json_load(const char *path, GError **error);
/* A copy that shares nothing. json-glib counts references without atomics, so an object that other
 * threads can reach may be read and copied in this way, but not referenced or written as text. */
JsonObject *rv_json_copy(JsonObject *object);
