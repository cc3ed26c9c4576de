#include "api/memory.h"

#include "compute/device.h"

#include <sys/mman.h>

#define HUGE_PAGE (2UL << 20)

gboolean rv_require_memory(const char *path, const char *work, double bytes, GError **error) {
  g_autoptr(RvDevice) host = rv_device_new(RV_DEVICE_CPU, 1, NULL);
  gsize room = rv_device_get_free_memory(host);
  if (bytes <= (double)room)
    return TRUE;
  g_autofree char *needed = g_format_size((guint64)MIN(bytes, 0x1p63)), *left = g_format_size(room);
  return rv_fail(error, "%s: %s needs %s of memory, and %s is free", path, work, needed, left);
}

void *rv_prefer_huge_pages(void *memory, gsize size) {
  gsize skipped = -(guintptr)memory % HUGE_PAGE;
  if (size >= skipped + HUGE_PAGE)
    madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return memory;
}
