/* Choosing and opening a device. */
#include "compute/backend.h"
#include "compute/host.h"

/* What a thread reserves: its stack, its heap, and a buffer for linear algebra. */
#define THREAD_ADDRESSES (200UL << 20)
/* Threads beyond the cores only cost memory, but this many are always granted. */
#define FEW_THREADS 16
/* What the driver takes to start and to stop. */
#define GPU_START_SECONDS 0.7

/* No result depends on the number. Under a limit, half of the room stays free for the work. */
static int count_threads(int wanted) {
  int cores = rv_cpu_count_cores();
  gsize threads = wanted > 0 ? MIN(wanted, MAX(cores, FEW_THREADS)) : cores;
  gsize affordable = rv_host_free_addresses() / 2 / THREAD_ADDRESSES;
  return (int)CLAMP(affordable, 1, threads);
}

static RvDevice *open_device(const RvBackend *backend, RvIsa isa, int threads, GError **error) {
  g_autoptr(RvDevice) device = g_atomic_rc_box_new0(RvDevice);
  device->isa = isa;
  device->threads = count_threads(threads);
  device->pool = rv_pool_new(device->threads);
  device->backend = backend;
  if (backend != &rv_cpu_backend)
    device->cpu = rv_device_new_for_isa(rv_cpu_best_isa(), device->threads);
  return backend->open(device, error) ? g_steal_pointer(&device) : NULL;
}

static RvDevice *open_cpu_instead(int threads, const GError *reason) {
  RvDevice *cpu = rv_device_new_for_isa(rv_cpu_best_isa(), threads);
  cpu->fallback_reason = reason ? g_strdup(reason->message) : NULL;
  return cpu;
}

RvDevice *rv_device_new(RvDeviceKind kind, int threads, GError **error) {
  if (kind == RV_DEVICE_CPU)
    return open_cpu_instead(threads, NULL);
  if (kind == RV_DEVICE_CUDA)
    return open_device(&rv_cuda_backend, RV_ISA_BASELINE, threads, error);
  g_autoptr(GError) reason = NULL;
  g_autoptr(RvDevice) gpu = rv_device_new(RV_DEVICE_CUDA, threads, &reason);
  g_autoptr(RvDevice) cpu = gpu ? open_cpu_instead(1, NULL) : NULL;
  if (!gpu || !rv_device_earn_trust(gpu, cpu, &reason))
    return open_cpu_instead(threads, reason);
  gpu->optional = TRUE;
  return g_steal_pointer(&gpu);
}

RvDevice *rv_device_new_on_demand(int threads) {
  RvDevice *cpu = open_cpu_instead(threads, NULL);
  cpu->summons = g_atomic_rc_box_new0(RvSummons);
  return cpu;
}

static gpointer summon(gpointer data) {
  const RvDevice *cpu = data;
  return cpu->summons->chosen = rv_device_new(RV_DEVICE_AUTO, cpu->threads, NULL);
}

RvDevice *rv_device_new_fallback(RvDevice *failed, const GError *cause) {
  if (failed->summons && failed->summons->chosen)
    failed = failed->summons->chosen;
  if (rv_device_get_kind(failed) == RV_DEVICE_CPU)
    return NULL;
  if (failed->frugality > 0 || !g_error_matches(cause, RV_DEVICE_ERROR, RV_DEVICE_ERROR_NO_MEMORY))
    return open_cpu_instead(failed->threads, cause);
  failed->backend->sync(failed); /* so that what it has freed is free */
  RvDevice *gpu = rv_device_new_sibling(failed);
  gpu->frugality++;
  return gpu;
}

RvDevice *rv_device_new_for_isa(RvIsa isa, int threads) {
  return isa <= rv_cpu_best_isa() ? open_device(&rv_cpu_backend, isa, threads, NULL) : NULL;
}

RvDevice *rv_device_new_sibling(RvDevice *device) {
  RvDevice *sibling = open_device(device->backend, device->isa, device->threads, NULL);
  sibling->fallback_reason = g_strdup(device->fallback_reason);
  sibling->frugality = device->frugality;
  sibling->optional = device->optional;
  sibling->summons = device->summons ? g_atomic_rc_box_acquire(device->summons) : NULL;
  return sibling;
}

/* In work so brief, each further core adds only about half of its speed. */
static gboolean outlasts_cores(const RvDevice *device, double work) {
  return work > (1 + MIN(device->threads, rv_cpu_count_cores())) / 2.0;
}

gboolean rv_device_suits(const RvDevice *device, double work) {
  return !device->optional || outlasts_cores(device, work);
}

RvDevice *rv_device_new_for_work(RvDevice *device, double work, double least_seconds) {
  if (device->summons &&
      outlasts_cores(device, work * least_seconds / (least_seconds + GPU_START_SECONDS)))
    device = g_once(&device->summons->once, summon, device);
  return rv_device_suits(device, work) ? rv_device_new_sibling(device)
                                       : rv_device_new_for_small_work(device);
}

RvDevice *rv_device_new_for_small_work(RvDevice *device) {
  return device->optional ? open_cpu_instead(device->threads, NULL) : rv_device_new_sibling(device);
}
