/* Files: text, JSON, tables, NumPy arrays, and results that appear whole. */
#pragma once

#include "api/job.h"
#include "compute/digest.h"
#include "compute/host.h"

#include <json-glib/json-glib.h>

RV_BEGIN_PUBLIC

/* --- Reading users' text, and writing results so that none is ever left half made. Any thread. */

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

/* Between a begin and its end, a thread lists the files that it reads through this header, and its
 * outputs refuse to replace them. Lists nest, and only the innermost grows. */
void rv_inputs_begin(void);
void rv_inputs_end(void);
/* For a file that is read in another way, later, or on another thread. */
void rv_inputs_note(const char *path);
/* For the outermost list: each file's URI, with its digest from when it was first read. */
JsonObject *rv_inputs_describe(void);
/* Whether the files of such a description are still the same, and `paths` are among them. */
gboolean rv_inputs_are_unchanged(JsonObject *described, const char *const *paths);

/* A file or folder that is written beside its target and then renamed into place. While one
 * exists, no other program can open an output for the same target. */
typedef struct RvOutput RvOutput;

/* An existing target is refused unless `overwrite` is set, and always if it is write-protected.
 * The result takes over its permissions. A link to a file is replaced, and not followed. */
RvOutput *rv_output_new_file(const char *target, gboolean overwrite, GError **error);
/* For a file of a result that has been read and is now saved in place. If it is new, it gets the
 * permissions of the file `like`. */
RvOutput *rv_output_new_update(const char *target, const char *like, GError **error);
/* Even with `overwrite`, it replaces only a folder that is empty or holds `marker`, the file by
 * which this kind of result is known. One that has changed since it was written is kept, as
 * NAME.earlier-1. */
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

/* --- Finding the files that a rig wrote, and reading them. Any thread. */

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

/* A file's contents, mapped if it is large. Should another program shorten it, the rest reads as
 * zeros. */
GBytes *rv_map_file(const char *path, GError **error);
/* The same for a file that no other program can reach. Its `path` is only for messages. */
GBytes *rv_map_nameless(const RvInput *input, GError **error);
/* If these bytes lie in a mapping, they take no more memory until they are read again. */
void rv_map_shed(const void *data, gsize size);
/* Fails if `data` lies in such a mapping, and its file has since been rewritten in place. */
gboolean rv_map_check(const void *data, GError **error);
/* The zeros take a handler of SIGBUS. In a process that is not claimed, it is in place only between
 * a TRUE and a FALSE here, which nest, and only while a file is mapped. */
void rv_map_guard(gboolean on);
/* If `data` lies in a mapping, reads the whole file into the same addresses, for use unguarded. */
gboolean rv_map_detach(const void *data, GError **error);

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

/* --- Tables in delimited text, as programs, people and spreadsheets save them. Any thread. */

typedef struct {
  int line; /* in the file, from 1 */
  int count;
  char **cells; /* unquoted and trimmed, without empty ones at the end */
} RvTableRow;

typedef struct {
  char *path;
  char separator; /* a tab, ';', ',' or '|'; or ' ' for runs of blanks */
  GArray *rows;   /* RvTableRow, without blank rows and comments, which start with '#' */
  char *text;     /* these two are what the rows point into */
  GPtrArray *cells;
} RvTable;

/* Works out the separator. A file of over `limit` bytes is refused unread. */
RvTable *rv_table_read(const char *path, gsize limit, GError **error);
void rv_table_free(RvTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvTable, rv_table_free)

static inline const RvTableRow *rv_table_get_row(const RvTable *table, guint index) {
  return &g_array_index(table->rows, RvTableRow, index);
}
/* "" past the row's end. */
const char *rv_table_row_get(const RvTableRow *row, int column);
/* The first cell that is one of `names`, which ends with NULL; or -1. Letter case, blanks, '-' and
 * '_' are ignored. To pass over a title, take as the header the first row in which this succeeds.
 */
int rv_table_row_find(const RvTableRow *row, const char *const *names);
/* Whether all of a cell is a number, with a decimal point or comma. */
gboolean rv_table_parse_number(const char *cell, double *number);
/* For a table of numbers. Fails on "1,250", unless the table shows that its commas are decimal; and
 * if it does, on "1.250". */
gboolean rv_table_check_commas(const RvTable *table, GError **error);
/* Reads and checks a long table of numbers without keeping it. A row lasts only for its visit. */
typedef gboolean (*RvRowFunc)(const RvTableRow *row, gpointer data, GError **error);
gboolean rv_table_scan_numbers(const char *path, gsize limit, RvRowFunc visit, gpointer data,
                               GError **error);

/* Both add a cell and then `end`, which is the separator or a newline. Text is quoted if need be,
 * and gets an apostrophe in front if a spreadsheet would run it as a formula.
 * A number is written so that it reads back exactly, and NAN as nothing. */
void rv_table_append_text(GString *table, const char *text, char end);
void rv_table_append_number(GString *table, double number, char end);
/* A cell without such an apostrophe. */
const char *rv_table_unescape(const char *cell);

#define RV_FIXED_SIZE 24
/* For long tables, being many times faster than printf(). Puts up to RV_FIXED_SIZE bytes, `end` the
 * last of them, and gives the place after. Exact up to 2^53 / 10^decimals; nothing for NAN. */
char *rv_table_put_fixed(char *at, double number, int decimals, char end);

/* --- NumPy's .npy arrays. Any thread. */

typedef enum {
  RV_NPY_INT32,
  RV_NPY_UINT32,
  RV_NPY_INT64,
  RV_NPY_FLOAT32,
  RV_NPY_FLOAT64
} RvNpyType;

#define RV_NPY_MAX_RANK 4

typedef struct {
  int rank;
  gsize size[RV_NPY_MAX_RANK];
  gboolean fortran_order; /* the first index runs fastest */
} RvShape;

/* RV_SHAPE(rows, columns) */
#define RV_SHAPE(...)                                                                              \
  ((RvShape){sizeof((gsize[]){__VA_ARGS__}) / sizeof(gsize), {__VA_ARGS__}, FALSE})

gsize rv_shape_count(RvShape shape);

/* An array of any integer or float type, byte order and layout, as `type` in C order. If it is
 * stored that way, the file is mapped and nothing is read yet. Sizes past the shape's rank are 1.
 * A value that an integer type cannot hold, as 0.5, is an error, except that an unsigned one of the
 * same width wraps round. */
GBytes *rv_npy_read(const char *path, RvNpyType type, RvShape *shape, GError **error);

/* Reads only the header. */
gboolean rv_npy_read_shape(const char *path, RvShape *shape, GError **error);
/* As rv_npy_read(), but an array in Fortran order stays so. */
GBytes *rv_npy_map(const char *path, RvNpyType type, RvShape *shape, GError **error);
/* As rv_npy_read(), from a file's contents. `name` is for messages. */
GBytes *rv_npy_parse(GBytes *file, const char *name, RvNpyType type, RvShape *shape,
                     GError **error);

gboolean rv_npy_write(const char *path, RvNpyType type, RvShape shape, const void *data,
                      GError **error);
/* The same for an array in C order that is made as it is written. `row` starts as zeros. */
typedef void (*RvNpyRowFunc)(gconstpointer data, gsize index, void *row);
gboolean rv_npy_write_rows(const char *path, RvNpyType type, RvShape shape, RvNpyRowFunc fill,
                           gconstpointer data, GError **error);
GBytes *rv_npy_encode(RvNpyType type, RvShape shape, const void *data);

RV_END_PUBLIC
