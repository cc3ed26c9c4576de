#include "sorter/units/spool.h"

#include "api/files.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LEAST_DISK_BYTES 32e6
/* The picked copy, and a guess that was too low. */
#define ROOM_FACTOR 3
#define PICKED_ROWS 65536U

struct RvSpool {
  gsize row_size, count;
  GArray *memory; /* or NULL, and there is a file */
  int file;
  GError *failure;
};

/* /tmp is often in memory. */
static const char *get_folder(void) { return g_getenv("TMPDIR") ?: "/var/tmp"; }

gboolean rv_spool_takes_disk(double bytes) {
  struct statvfs disk;
  return bytes > LEAST_DISK_BYTES && access(get_folder(), W_OK) == 0 &&
         statvfs(get_folder(), &disk) == 0 &&
         (double)disk.f_bavail * (double)disk.f_frsize > ROOM_FACTOR * bytes;
}

static RvSpool *open_spool(gsize row_size, gboolean on_disk) {
  RvSpool *spool = g_new(RvSpool, 1);
  *spool = (RvSpool){row_size, .file = -1};
  g_autofree char *path = g_build_filename(get_folder(), "ranvier-XXXXXX", NULL);
  if (!on_disk)
    spool->memory = g_array_new(FALSE, FALSE, MAX(row_size, 1));
  else if ((spool->file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600)) < 0 || unlink(path) != 0)
    (void)rv_fail_errno(&spool->failure, get_folder());
  return spool;
}

RvSpool *rv_spool_new(gsize row_size, double rows) {
  return open_spool(row_size, rv_spool_takes_disk((double)row_size * rows));
}

void rv_spool_free(RvSpool *spool) {
  if (spool->file >= 0)
    close(spool->file);
  g_clear_pointer(&spool->memory, g_array_unref);
  g_clear_error(&spool->failure);
  g_free(spool);
}

void rv_spool_add(RvSpool *spool, const void *rows, gsize count) {
  if (spool->memory)
    g_array_append_vals(spool->memory, rows, count);
  else if (!spool->failure && !rv_write_at(spool->file, rows, count * spool->row_size,
                                           (gint64)(spool->count * spool->row_size)))
    (void)rv_fail_errno(&spool->failure, get_folder());
  spool->count += count;
}

GBytes *rv_spool_map(const RvSpool *spool, GError **error) {
  if (spool->failure) {
    g_propagate_error(error, g_error_copy(spool->failure));
    return NULL;
  }
  if (spool->memory)
    return g_bytes_new_with_free_func(spool->memory->data, spool->count * spool->row_size,
                                      (GDestroyNotify)g_array_unref, g_array_ref(spool->memory));
  return rv_map_nameless(&(RvInput){.path = get_folder(),
                                    .descriptor = spool->file,
                                    .size = (gint64)(spool->count * spool->row_size)},
                         error);
}

GBytes *rv_spool_pick(const RvSpool *spool, const guint32 *order, gsize count, RvEditRowFunc edit,
                      gconstpointer data, GError **error) {
  gsize size = spool->row_size;
  g_autoptr(GBytes) bytes = rv_spool_map(spool, error);
  if (!bytes)
    return NULL;
  const char *all = g_bytes_get_data(bytes, NULL);
  g_autoptr(RvSpool) picked = open_spool(size, !spool->memory);
  g_autofree char *rows = g_malloc(MIN(count, PICKED_ROWS) * size);
  while (picked->count < count) {
    gsize length = MIN(count - picked->count, PICKED_ROWS);
    for (gsize i = 0; i < length; i++) {
      memcpy(rows + i * size, all + order[picked->count + i] * size, size);
      edit(data, order[picked->count + i], rows + i * size);
    }
    rv_spool_add(picked, rows, length);
    rv_map_shed(all, spool->count * size);
  }
  return rv_spool_map(picked, error);
}
