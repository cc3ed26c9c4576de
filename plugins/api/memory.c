#include "api/memory.h"

#include "compute/device.h"

gboolean rv_require_memory(const char *path, const char *work, double bytes, GError **error) {
  g_autoptr(RvDevice) host = rv_device_new(RV_DEVICE_CPU, 1, NULL);
  gsize room = rv_device_get_free_memory(host);
  if (bytes <= (double)room)
    return TRUE;
  g_autofree char *needed = g_format_size((guint64)MIN(bytes, 0x1p63)), *left = g_format_size(room);
  return rv_fail(error, "%s: %s needs %s of memory, and %s is free", path, work, needed, left);
}
