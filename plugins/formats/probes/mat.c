/* Kilosort's channel maps, in MATLAB files. */
#include "api/files.h"
#include "probes.h"

#include "lib/deferred/matio-deferred.h"
#include <math.h>

#define HEADER_SIZE 128
#define MAX_FILE_SIZE (64 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(mat_t, Mat_Close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(matvar_t, Mat_VarFree)

static double get_number(const matvar_t *variable, gsize index) {
  switch (variable->class_type) {
#define CASE(class, type)                                                                          \
  case class:                                                                                      \
    return (double)((const type *)variable->data)[index]
    CASE(MAT_C_SINGLE, float);
    CASE(MAT_C_INT8, gint8);
    CASE(MAT_C_UINT8, guint8);
    CASE(MAT_C_INT16, gint16);
    CASE(MAT_C_UINT16, guint16);
    CASE(MAT_C_INT32, gint32);
    CASE(MAT_C_UINT32, guint32);
    CASE(MAT_C_INT64, gint64);
    CASE(MAT_C_UINT64, guint64);
  default:
    return ((const double *)variable->data)[index];
  }
}

/* A row or column of real numbers, as doubles. It is empty if there is no such variable, and
 * NULL if that holds something else. */
static GArray *read_vector(mat_t *file, const char *name) {
  g_autoptr(GArray) vector = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(matvar_t) header = Mat_VarReadInfo(file, name);
  if (!header)
    return g_steal_pointer(&vector);
  if (header->rank != 2 || !header->dims || header->isComplex ||
      header->class_type < MAT_C_DOUBLE || header->class_type > MAT_C_UINT64 ||
      MAX(header->dims[0], header->dims[1]) > RV_MAX_CHANNELS ||
      MIN(header->dims[0], header->dims[1]) > 1)
    return NULL;
  g_autoptr(matvar_t) variable = Mat_VarRead(file, name);
  for (gsize i = 0; variable && variable->data && i < header->dims[0] * header->dims[1]; i++) {
    double number = get_number(variable, i);
    g_array_append_val(vector, number);
  }
  return variable ? g_steal_pointer(&vector) : NULL;
}

static double get_or(const GArray *vector, guint index, double otherwise) {
  return vector->len ? g_array_index(vector, double, index) : otherwise;
}

enum { MAP, X, Y, Z, CONNECTED, GROUPS, SHANKS, VECTORS };

static const char *const variables[] = {"chanMap",   "xcoords", "ycoords",  "zcoords",
                                        "connected", "kcoords", "shankInd", "chanMap0ind",
                                        "fs",        "name",    NULL};

static gboolean add_sites(RvProbe *probe, GArray *const *vectors, GError **error) {
  g_autoptr(GHashTable) shanks = rv_shanks_new();
  g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(RvSiteEntry));
  for (guint i = 0; i < vectors[MAP]->len; i++) {
    gboolean used = get_or(vectors[CONNECTED], i, 1) != 0;
    double group = get_or(vectors[GROUPS], i, get_or(vectors[SHANKS], i, 0));
    RvSiteEntry site = {.column = used ? get_or(vectors[MAP], i, 0) - 1 : -1,
                        .shank = rv_shanks_number(shanks, g_strdup_printf("%g", group))};
    if (used && site.column < 0)
      return rv_fail(error, "%s: chanMap holds %g, but Kilosort numbers channels from 1",
                     probe->path, site.column + 1);
    for (int axis = 0; axis < 3; axis++) {
      double place = get_or(vectors[X + axis], i, 0);
      site.place[axis] = !used && isnan(place) ? 0 : place;
    }
    g_array_append_val(sites, site);
  }
  return rv_probe_add_sites(probe, sites, NULL, error);
}

static gboolean read_map(RvJob *job, RvProbe *probe, mat_t *file, GError **error) {
  g_autoptr(GPtrArray) vectors = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  for (int i = 0; i < VECTORS; i++) {
    GArray *vector = read_vector(file, variables[i]);
    if (vector)
      g_ptr_array_add(vectors, vector);
    if (!vector || (vector->len ? vector->len != ((GArray *)vectors->pdata[MAP])->len : i <= Y))
      return rv_fail(error,
                     "%s: a Kilosort map needs chanMap, xcoords and ycoords, as rows or columns of "
                     "numbers of one length. %s is missing or does not fit",
                     probe->path, variables[i]);
  }
  size_t count = 0;
  char *const *found = Mat_GetDir(file, &count);
  g_autoptr(GList) names = NULL;
  while (found && count-- > 0)
    names = found[count] ? g_list_prepend(names, found[count]) : names;
  return rv_check_names(job, probe->path, "variable", names, variables, error) &&
         add_sites(probe, (GArray *const *)vectors->pdata, error);
}

static gboolean inflates(const char *packed, gsize size) {
  g_autoptr(GInputStream) stored = g_memory_input_stream_new_from_data(packed, (gssize)size, NULL);
  g_autoptr(GZlibDecompressor) zlib = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_ZLIB);
  g_autoptr(GInputStream) plain = g_converter_input_stream_new(stored, G_CONVERTER(zlib));
  char block[4096];
  gssize length = 1;
  for (gsize done = 0; length > 0 && done < MAX_FILE_SIZE; done += length)
    length = g_input_stream_read(plain, block, sizeof block, NULL, NULL);
  return length == 0;
}

/* libmatio gives zeros for what is cut off or damaged. After its header, a version 5 file is a row
 * of elements, each of which starts with its type and its size. */
static gboolean is_whole(const char *bytes, gsize size) {
  guint32 tag[2];
  gsize at = HEADER_SIZE;
  for (; at + sizeof tag <= size; at += sizeof tag + tag[1]) {
    memcpy(tag, bytes + at, sizeof tag);
    for (int i = 0; bytes[HEADER_SIZE - 1] == 'I' && i < 2; i++)
      tag[i] = GUINT32_SWAP_LE_BE(tag[i]);
    if (tag[1] > size - at - sizeof tag ||
        (tag[0] == MAT_T_COMPRESSED && !inflates(bytes + at + sizeof tag, tag[1])))
      return FALSE;
  }
  return at == size;
}

gboolean rv_probe_read_mat(RvJob *job, RvProbe *probe, GError **error) {
  g_auto(RvInput) input = {0};
  if (!rv_deferred_load("matio", error) || !rv_input_open(&input, probe->path, error))
    return FALSE;
  if (input.size > MAX_FILE_SIZE)
    return rv_fail(error, "%s: too large to be a Kilosort map", probe->path);
  g_autofree char *bytes = g_malloc(input.size);
  if (!rv_input_read(&input, 0, bytes, input.size, error))
    return FALSE;
  g_autoptr(mat_t) file = Mat_Open(probe->path, MAT_ACC_RDONLY);
  if (!file || (Mat_GetVersion(file) == MAT_FT_MAT5 && !is_whole(bytes, input.size)))
    return rv_fail(error, "%s: not a MATLAB file, or one that is cut off or damaged", probe->path);
  return read_map(job, probe, file, error);
}
