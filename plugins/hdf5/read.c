#include "hdf5/h5.h"

#include "api/files.h"
#include "api/job.h"
#include "hdf5/lzf-filter.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>

#define MAX_TEXT_BYTES (256 << 20)
#define MAX_FIRST_OF 4096

void rv_h5_close(RvH5 handle) {
  if (handle >= 0)
    H5Idec_ref(handle);
}

void rv_h5_hush(void) { H5Eset_auto2(H5E_DEFAULT, NULL, NULL); }

static herr_t keep_deepest(unsigned depth, const H5E_error2_t *entry, void *reason) {
  if (depth == 0 && entry->desc)
    *(char **)reason = g_strndup(entry->desc, strcspn(entry->desc, ":\n"));
  return 0;
}

gboolean rv_h5_fail(GError **error, const char *path, const char *what) {
  g_autofree char *reason = NULL;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_deepest, (void *)&reason);
  return reason ? rv_fail(error, "%s: %s (%s)", path, what, reason)
                : rv_fail(error, "%s: %s", path, what);
}

gboolean rv_h5_check_library(const char *path, GError **error) {
  if (!rv_deferred_load("hdf5", error))
    return FALSE;
  hbool_t safe = FALSE;
  H5is_library_threadsafe(&safe);
  return safe || rv_fail(error,
                         "%s: this system's HDF5 library is not thread-safe, and could damage it. "
                         "Use one that was built with --enable-threadsafe",
                         path);
}

RvH5 rv_h5_open(const char *path, GError **error) {
  if (!rv_h5_check_library(path, error))
    return H5I_INVALID_HID;
  rv_inputs_note(path);
  rv_h5_hush();
  rv_lzf_register();
  g_auto(RvH5) access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, FALSE, TRUE);
  RvH5 file = H5Fopen(path, H5F_ACC_RDONLY, access);
  if (file < 0 && g_access(path, R_OK) != 0)
    rv_fail_errno(error, path);
  else if (file < 0)
    rv_h5_fail(error, path, "not a readable HDF5 file");
  return file;
}

/* As H5Fis_hdf5(), which would load the library for every file that is opened. */
static gboolean has_signature(const char *path) {
  char bytes[8];
  gboolean found = FALSE;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  for (off_t at = 0; !found && pread(file, bytes, sizeof bytes, at) == sizeof bytes;
       at = MAX(2 * at, 512))
    found = memcmp(bytes, "\211HDF\r\n\032\n", sizeof bytes) == 0;
  if (file >= 0)
    close(file);
  return found;
}

gboolean rv_h5_file_has(const char *path, const char *name) {
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !has_signature(path))
    return FALSE;
  if (!rv_h5_check_library(path, NULL))
    return TRUE;
  g_auto(RvH5) file = rv_h5_open(path, NULL);
  return rv_h5_has(file, name) || H5Aexists(file, name) > 0;
}

GPtrArray *rv_h5_find_files(const char *path, const char *own, const char *mark) {
  GPtrArray *files = RV_FIND_FILES(path, ".h5", ".hdf5", own);
  for (guint i = files->len; i-- > 0;)
    if (!(own && rv_has_suffix(files->pdata[i], own)) && !rv_h5_file_has(files->pdata[i], mark))
      g_ptr_array_remove_index(files, i);
  return files;
}

RvH5 rv_h5_get(RvH5 parent, const char *name) { return H5Oopen(parent, name, H5P_DEFAULT); }

gboolean rv_h5_has(RvH5 parent, const char *name) {
  g_auto(RvH5) object = rv_h5_get(parent, name);
  return object >= 0;
}

static herr_t add_name(G_GNUC_UNUSED hid_t group, const char *name,
                       G_GNUC_UNUSED const H5L_info_t *link, void *names) {
  g_strv_builder_add(names, name);
  return 0;
}

GStrv rv_h5_list(RvH5 parent, const char *name) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  H5Literate_by_name(parent, name, H5_INDEX_NAME, H5_ITER_INC, NULL, add_name, names, H5P_DEFAULT);
  return g_strv_builder_end(names);
}

int rv_h5_get_shape(RvH5 dataset, hsize_t sizes[H5S_MAX_RANK]) {
  g_auto(RvH5) space = H5Dget_space(dataset);
  return H5Sget_simple_extent_dims(space, sizes, NULL);
}

/* The functions below take a dataset or an attribute. */
static RvH5 get_holder(RvH5 parent, const char *name, const char *attribute) {
  return attribute ? H5Aopen_by_name(parent, name, attribute, H5P_DEFAULT, H5P_DEFAULT)
                   : H5Dopen2(parent, name, H5P_DEFAULT);
}

/* A few bytes of a file can declare any size. No filter packs real data this tightly. */
static gboolean is_backed(RvH5 dataset, gsize count) {
  const gsize small = 1 << 20, tightest = 1 << 14;
  return count <= small || count / tightest <= H5Dget_storage_size(dataset);
}

static GArray *read_all(RvH5 holder, RvH5 type, gsize limit) {
  gboolean is_attribute = H5Iget_type(holder) == H5I_ATTR;
  g_auto(RvH5) space = is_attribute ? H5Aget_space(holder) : H5Dget_space(holder);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  gsize size = H5Tget_size(type);
  if (count < 0 || size == 0 || (gsize)count > MIN(limit, G_MAXUINT) ||
      !(is_attribute || is_backed(holder, count)))
    return NULL;
  g_autoptr(GArray) values = g_array_sized_new(FALSE, TRUE, size, count);
  rv_prefer_huge_pages(values->data, count * size);
  g_array_set_size(values, count);
  if (count &&
      (is_attribute ? H5Aread(holder, type, values->data)
                    : H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values->data)) < 0)
    return NULL;
  return g_steal_pointer(&values);
}

RvH5 rv_h5_new_text_type(H5T_cset_t encoding) {
  RvH5 type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, encoding);
  return type;
}

static GStrv read_all_texts(RvH5 holder, gsize limit) {
  g_auto(RvH5) stored = H5Iget_type(holder) == H5I_ATTR ? H5Aget_type(holder) : H5Dget_type(holder);
  if (H5Tget_class(stored) != H5T_STRING)
    return NULL;
  gboolean variable = H5Tis_variable_str(stored) > 0;
  g_auto(RvH5) type = variable ? rv_h5_new_text_type(H5Tget_cset(stored)) : H5Tcopy(stored);
  gsize size = MAX(H5Tget_size(type), 1);
  g_autoptr(GArray) values = read_all(holder, type, MIN(limit, MAX_TEXT_BYTES / size));
  GStrv texts = values ? g_new0(char *, values->len + 1) : NULL;
  for (guint i = 0; values && i < values->len; i++) {
    char *text = variable ? g_array_index(values, char *, i) : values->data + i * size;
    gsize length = !text ? 0 : variable ? strlen(text) : strnlen(text, size);
    texts[i] = g_strstrip(g_utf8_make_valid(text ? text : "", (gssize)length));
    if (variable)
      H5free_memory(text);
  }
  return texts;
}

char *rv_h5_read_text(RvH5 parent, const char *name, const char *attribute) {
  g_auto(RvH5) holder = get_holder(parent, name, attribute);
  g_auto(GStrv) texts = read_all_texts(holder, MAX_FIRST_OF);
  return texts ? g_strdup(texts[0]) : NULL;
}

double rv_h5_read_number(RvH5 parent, const char *name, const char *attribute) {
  g_auto(RvH5) holder = get_holder(parent, name, attribute);
  g_autoptr(GArray) values = read_all(holder, H5T_NATIVE_DOUBLE, MAX_FIRST_OF);
  return values && values->len ? g_array_index(values, double, 0) : NAN;
}

GArray *rv_h5_read_array(RvH5 parent, const char *name, RvH5 type, gsize limit) {
  g_auto(RvH5) dataset = get_holder(parent, name, NULL);
  return read_all(dataset, type, limit);
}

GStrv rv_h5_read_texts(RvH5 parent, const char *name, gsize limit) {
  g_auto(RvH5) dataset = get_holder(parent, name, NULL);
  return read_all_texts(dataset, limit);
}

gboolean rv_h5_read_box(RvH5 dataset, RvH5 type, const hsize_t *start, const hsize_t *count,
                        void *values) {
  rv_h5_hush();
  g_auto(RvH5) stored = H5Dget_space(dataset);
  g_auto(RvH5) memory = H5Screate_simple(H5Sget_simple_extent_ndims(stored), count, NULL);
  return H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
         H5Dread(dataset, type, memory, stored, H5P_DEFAULT, values) >= 0;
}
