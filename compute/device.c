#include "compute/backend.h"

G_DEFINE_QUARK(ranvier - device - error, rv_device_error)

RvDevice *rv_device_ref(RvDevice *device) { return g_atomic_rc_box_acquire(device); }

static void clear_summons(gpointer summons) {
  g_clear_pointer(&((RvSummons *)summons)->chosen, rv_device_unref);
}

static void clear_device(gpointer data) {
  RvDevice *device = data;
  if (device->backend->close)
    device->backend->close(device);
  g_clear_pointer(&device->cpu, rv_device_unref);
  if (device->summons)
    g_atomic_rc_box_release_full(device->summons, clear_summons);
  rv_pool_free(device->pool);
  g_clear_error(&device->failure);
  g_free(device->name);
  g_free(device->fallback_reason);
}

void rv_device_unref(RvDevice *device) { g_atomic_rc_box_release_full(device, clear_device); }

RvDevice *rv_device_get_cpu(RvDevice *device) { return device->cpu ?: device; }
RvDeviceKind rv_device_get_kind(const RvDevice *device) { return device->backend->kind; }
const char *rv_device_get_name(const RvDevice *device) { return device->name; }
const char *rv_device_get_fallback_reason(const RvDevice *device) {
  return device->fallback_reason;
}
int rv_device_get_width(const RvDevice *device) { return device->width; }
int rv_device_get_threads(const RvDevice *device) { return device->threads; }

gsize rv_device_get_free_memory(RvDevice *device) {
  return rv_device_has_failed(device)
             ? 0
             : device->backend->free_memory(device) >> (3 * device->frugality);
}

void rv_device_fail(RvDevice *device, GError *error) {
  if (!g_atomic_pointer_compare_and_exchange(&device->failure, NULL, error))
    g_error_free(error);
}

gboolean rv_device_sync(RvDevice *device, GError **error) {
  device->backend->sync(device);
  if (!rv_device_has_failed(device))
    return TRUE;
  g_propagate_error(error, g_error_copy(device->failure));
  return FALSE;
}

void rv_launch(RvDevice *device, const RvKernel *kernel, int groups, const void *args) {
  if (groups > 0 && !rv_device_has_failed(device))
    device->backend->launch(device, kernel, groups, args);
}

typedef struct {
  RvDevice *device;
  RvTaskFunc task;
  gpointer data;
} Tasks;

/* Each thread has a queue of its own. They meet where the loop begins and where a task ends. */
static void run_tasks(gpointer data, int first, int end, int thread) {
  const Tasks *tasks = data;
  for (int index = first; index < end; index++)
    tasks->task(tasks->data, index, thread);
  if (thread > 0)
    tasks->device->backend->sync(tasks->device);
}

void rv_parallel_for(RvDevice *device, int count, RvTaskFunc task, gpointer data) {
  if (count > 1)
    device->backend->sync(device);
  rv_pool_run(device->pool, count, FALSE, run_tasks, &(Tasks){device, task, data});
}
