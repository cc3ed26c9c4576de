/* Reading users' text, and writing results so that none is ever left half made. Any thread. */
#pragma once

#include "api/job.h"
#include "compute/host.h"

#include <json-glib/json-glib.h>

/* A UTF-8 file without its byte-order mark, and with "\n" for line ends. One of over `limit` bytes
 * is refused unread. */
char *rv_read_text(const char *path, gsize limit, GError **error);
/* To end a message about invalid YAML: what the text has that its author cannot see; or "". */
const char *rv_explain_blanks(const char *text);
/* A JSON file that holds an object. */
JsonObject *rv_read_json(const char *path, GError **error);
/* The same from text; `path` is for messages. */
JsonObject *rv_parse_json(const char *text, const char *path, GError **error);
gboolean rv_write_json(const char *path, JsonObject *object, GError **error);
char *rv_json_to_text(JsonObject *object, gboolean pretty);

/* Writes all `size` bytes at a place in an open file; or gives FALSE, with errno set. */
gboolean rv_write_at(int descriptor, const void *data, gsize size, gint64 offset);
/* After a large write, has the disk start on it, so that committing the output waits less. */
void rv_start_flushing(int descriptor, gsize written);

/* Whether the path ends with `suffix`, in any letter case. */
gboolean rv_has_suffix(const char *path, const char *suffix);
/* The absolute path, with links followed as far as it exists. */
char *rv_path_resolve(const char *path);
/* Whether both exist, and `path` is `place` or lies below it once links are followed. */
gboolean rv_path_is_within(const char *path, const char *place);

/* A file or folder that is written beside its target and then renamed into place. While one
 * exists, no other program can open an output for the same target. */
typedef struct RvOutput RvOutput;

/* An existing target is refused unless `overwrite` is set. */
RvOutput *rv_output_new_file(const char *target, gboolean overwrite, GError **error);
/* Even then, it replaces only a folder that is empty or holds `marker`, the file by which this kind
 * of result is known. One that has changed since it was written is kept, as NAME.earlier-1. */
RvOutput *rv_output_new_folder(const char *target, gboolean overwrite, const char *marker,
                               GError **error);
/* Checks and holds a target while long work prepares it, so that a refusal comes first. It is never
 * committed, and does not keep out this program's own output. `marker` is NULL for a file. */
RvOutput *rv_output_claim(const char *target, gboolean overwrite, const char *marker,
                          GError **error);
/* Removes whatever was not committed. */
void rv_output_free(RvOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvOutput, rv_output_free)

/* Where to write. A folder exists already; a file does not. */
const char *rv_output_get_path(const RvOutput *output);
/* A folder for RvJob.resume_folder. It outlasts a killed program, but not rv_output_free(). */
char *rv_output_get_resume_folder(const RvOutput *output);
/* Makes it outlast that too, after a failure that the user can mend. */
void rv_output_keep_resume_folder(RvOutput *output);
/* Fails if the disk has no room for `size` more bytes. */
gboolean rv_output_reserve(const RvOutput *output, guint64 size, GError **error);
gboolean rv_output_commit(RvOutput *output, GError **error);
/* The same, and tells the user where an earlier folder was kept. */
gboolean rv_output_commit_folder(RvOutput *output, RvJob *job, GError **error);
