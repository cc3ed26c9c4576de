#include "api/h5/stream.h"

#define CHUNK_VALUES 16384
/* HDF5 cannot recover from a full disk, so room is checked first, with this much for its indices.
 */
#define SPARE_BYTES (4 << 20)

void rv_h5_stream_check(RvH5Stream *stream, gboolean done) {
  if (!done && !stream->error)
    rv_h5_fail(&stream->error, stream->target, "cannot be written");
}

gboolean rv_h5_stream_open(RvH5Stream *stream, const char *target, gboolean overwrite,
                           GError **error) {
  stream->output = rv_output_new_file(target, overwrite, error);
  if (!stream->output || !rv_output_reserve(stream->output, SPARE_BYTES, error))
    return FALSE;
  rv_h5_hush();
  g_auto(RvH5) access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, FALSE, TRUE);
  H5Pset_cache(access, 0, 0, 0, 1); /* values are written once, and a cache would only copy them */
  stream->target = g_strdup(target);
  stream->file = H5Fcreate(rv_output_get_path(stream->output), H5F_ACC_TRUNC, H5P_DEFAULT, access);
  return stream->file > 0 || rv_h5_fail(error, target, "cannot be created");
}

static void close_file(RvH5Stream *stream) {
  if (stream->file > 0)
    rv_h5_stream_check(stream, H5Fclose(stream->file) >= 0);
  stream->file = 0;
}

gboolean rv_h5_stream_commit(RvH5Stream *stream, GError **error) {
  close_file(stream);
  if (!stream->error)
    return rv_output_commit(stream->output, error);
  g_propagate_error(error, g_steal_pointer(&stream->error));
  return FALSE;
}

void rv_h5_stream_clear(RvH5Stream *stream) {
  close_file(stream);
  g_clear_pointer(&stream->output, rv_output_free);
  g_clear_pointer(&stream->target, g_free);
  g_clear_error(&stream->error);
}

void rv_h5_stream_start_flushing(const RvH5Stream *stream, gsize written) {
  int *descriptor = NULL;
  if (H5Fget_vfd_handle(stream->file, H5P_DEFAULT, (void **)&descriptor) >= 0)
    rv_start_flushing(*descriptor, written);
}

/* Chunks follow the size of the first rows, so that a small dataset stays small. */
static RvH5 add_growing(RvH5 file, const char *name, RvH5 type, hsize_t rows, hsize_t width) {
  int rank = width ? 2 : 1;
  hsize_t columns = CLAMP(width, 1, CHUNK_VALUES);
  hsize_t chunk[] = {CLAMP(rows, MAX(CHUNK_VALUES / 8 / columns, 1), CHUNK_VALUES / columns),
                     columns};
  g_auto(RvH5) space =
      H5Screate_simple(rank, (hsize_t[]){0, width}, (hsize_t[]){H5S_UNLIMITED, width});
  g_auto(RvH5) link = H5Pcreate(H5P_LINK_CREATE);
  g_auto(RvH5) layout = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_create_intermediate_group(link, TRUE);
  H5Pset_chunk(layout, rank, chunk);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(layout, FALSE);
  return H5Dcreate2(file, name, type, space, link, layout, H5P_DEFAULT);
}

void rv_h5_stream_append(RvH5Stream *stream, const char *name, RvH5 type, hsize_t rows,
                         hsize_t width, const void *values) {
  guint64 bytes = rows * MAX(width, 1) * H5Tget_size(type);
  if (stream->error || !rv_output_reserve(stream->output, bytes + SPARE_BYTES, &stream->error))
    return;
  g_auto(RvH5) dataset = rv_h5_get(stream->file, name);
  if (dataset < 0)
    dataset = add_growing(stream->file, name, type, rows, width);
  hsize_t start[H5S_MAX_RANK] = {0}, count[] = {rows, width};
  int rank = rv_h5_get_shape(dataset, start);
  rv_h5_stream_check(stream,
                     rank > 0 && H5Dset_extent(dataset, (hsize_t[]){start[0] + rows, width}) >= 0);
  if (stream->error || !rows)
    return;
  start[1] = 0;
  g_auto(RvH5) stored = H5Dget_space(dataset);
  g_auto(RvH5) memory = H5Screate_simple(rank, count, NULL);
  rv_h5_stream_check(stream,
                     H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
                         H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, values) >= 0 &&
                         H5Dflush(dataset) >= 0);
  rv_h5_stream_start_flushing(stream, bytes);
}

void rv_h5_stream_set(RvH5Stream *stream, const char *name, const char *attribute, RvH5 type,
                      hsize_t count, const void *values) {
  if (stream->error)
    return;
  g_auto(RvH5) object = rv_h5_get(stream->file, name);
  if (object < 0)
    object = rv_h5_add_group(stream->file, name);
  rv_h5_stream_check(stream, rv_h5_set_attribute(object, attribute, type, count, values));
}

void rv_h5_stream_set_text(RvH5Stream *stream, const char *name, const char *attribute,
                           const char *text) {
  g_auto(RvH5) type = rv_h5_new_text_type(H5T_CSET_UTF8);
  rv_h5_stream_set(stream, name, attribute, type, 0, (const void *)&text);
}
