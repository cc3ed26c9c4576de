#include "truth/synthesis/npz.h"

#include "lib/deferred/zip-deferred.h"

#define MAX_MEMBER_BYTES (G_GUINT64_CONSTANT(1) << 31)
/* A fixed date, so that the same arrays give the same file. */
#define DOS_1980_JANUARY_1 0x21

struct RvNpz {
  char *path;
  zip_t *zip;
  GPtrArray *kept; /* GBytes that the library or the caller still points into */
  gboolean failed;
};

static RvNpz *open_archive(const char *path, int flags, GError **error) {
  if (!rv_deferred_load("zip", error))
    return NULL;
  int code = 0;
  zip_t *zip = zip_open(path, flags, &code);
  if (!zip) {
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    (void)rv_fail(error, "%s: %s", path, zip_error_strerror(&cause));
    zip_error_fini(&cause);
    return NULL;
  }
  RvNpz *npz = g_new0(RvNpz, 1);
  *npz = (RvNpz){g_strdup(path), zip, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                 FALSE};
  return npz;
}

RvNpz *rv_npz_open(const char *path, GError **error) {
  return open_archive(path, ZIP_RDONLY, error);
}

RvNpz *rv_npz_create(const char *path, GError **error) {
  return open_archive(path, ZIP_CREATE | ZIP_EXCL, error);
}

void rv_npz_free(RvNpz *npz) {
  g_clear_pointer(&npz->zip, zip_discard);
  g_ptr_array_unref(npz->kept);
  g_free(npz->path);
  g_free(npz);
}

gboolean rv_npz_has(RvNpz *npz, const char *name) {
  g_autofree char *member = g_strconcat(name, ".npy", NULL);
  return zip_name_locate(npz->zip, member, 0) >= 0;
}

static GBytes *read_member(RvNpz *npz, const char *member) {
  zip_stat_t facts;
  if (zip_stat(npz->zip, member, 0, &facts) != 0 || facts.size > MAX_MEMBER_BYTES)
    return NULL;
  zip_file_t *file = zip_fopen(npz->zip, member, 0);
  if (!file)
    return NULL;
  /* Asking for a byte too many reaches the end, where the checksum is tested. */
  g_autofree char *data = g_malloc(facts.size + 1);
  gboolean whole = zip_fread(file, data, facts.size + 1) == (zip_int64_t)facts.size;
  return zip_fclose(file) == 0 && whole ? g_bytes_new_take(g_steal_pointer(&data), facts.size)
                                        : NULL;
}

gconstpointer rv_npz_get(RvNpz *npz, const char *name, RvNpyType type, gsize *count,
                         GError **error) {
  g_autofree char *member = g_strconcat(name, ".npy", NULL);
  g_autofree char *title = g_strdup_printf("%s: %s", npz->path, name);
  g_autoptr(GBytes) file = read_member(npz, member);
  if (!file) {
    (void)rv_fail(error, "%s is missing, damaged or over 2 GB", title);
    return NULL;
  }
  RvShape shape;
  GBytes *values = rv_npy_parse(file, title, type, &shape, error);
  if (!values)
    return NULL;
  g_ptr_array_add(npz->kept, values);
  *count = rv_shape_count(shape);
  return *count ? g_bytes_get_data(values, NULL) : npz;
}

void rv_npz_put(RvNpz *npz, const char *name, RvNpyType type, RvShape shape, const void *data) {
  g_autofree char *member = g_strconcat(name, ".npy", NULL);
  GBytes *file = rv_npy_encode(type, shape, data);
  g_ptr_array_add(npz->kept, file);
  zip_source_t *source =
      zip_source_buffer(npz->zip, g_bytes_get_data(file, NULL), g_bytes_get_size(file), 0);
  zip_int64_t index = source ? zip_file_add(npz->zip, member, source, 0) : -1;
  if (index < 0)
    zip_source_free(source);
  npz->failed |= index < 0 || zip_set_file_compression(npz->zip, index, ZIP_CM_STORE, 0) != 0 ||
                 zip_file_set_dostime(npz->zip, index, 0, DOS_1980_JANUARY_1, 0) != 0;
}

gboolean rv_npz_commit(RvNpz *npz, GError **error) {
  if (npz->failed || zip_close(npz->zip) != 0)
    return rv_fail(error, "%s: %s", npz->path, zip_strerror(npz->zip));
  npz->zip = NULL;
  return TRUE;
}
