/* Devices, their buffers and kernel launches.
 *
 * An RvDevice is an ordered queue of work on the CPU or on a GPU. One thread uses it at a time,
 * except that the tasks of rv_parallel_for() may all use it at once. Each of their threads then has
 * a queue of its own, so that on a GPU one's copies overlap another's kernels.
 *
 * Errors are sticky, as in Cairo: after a failure launches do nothing and reads give zeros, until
 * rv_device_sync() reports it. So check once per stage, and not after each call.
 */
#pragma once

#include "compute/portable.h"

#include <gio/gio.h>

RV_BEGIN_PUBLIC

#define RV_DEVICE_ERROR (rv_device_error_quark())
GQuark rv_device_error_quark(void);

typedef enum {
  RV_DEVICE_ERROR_UNAVAILABLE,
  RV_DEVICE_ERROR_NO_MEMORY,
  RV_DEVICE_ERROR_FAILED,
  RV_DEVICE_ERROR_COMPILE,
} RvDeviceError;

typedef enum { RV_DEVICE_AUTO, RV_DEVICE_CPU, RV_DEVICE_CUDA } RvDeviceKind;

typedef struct RvDevice RvDevice;

/* `threads` is 0 for one per core. AUTO takes a GPU that passes the self-test, else the CPU. */
RvDevice *rv_device_new(RvDeviceKind kind, int threads, GError **error);
/* AUTO for a short-lived process: the CPU, until rv_device_new_for_work() finds a GPU worth
 * starting. */
RvDevice *rv_device_new_on_demand(int threads);
/* NULL if this processor lacks the instruction set. */
RvDevice *rv_device_new_for_isa(RvIsa isa, int threads);
/* Another queue of the same kind, for another thread. It may use this one's buffers once synced. */
RvDevice *rv_device_new_sibling(RvDevice *device);
/* FALSE if AUTO chose a GPU, and the CPU's threads would be done before it got going. `work` is one
 * core's time, as a multiple of the least that a GPU takes. */
gboolean rv_device_suits(const RvDevice *device, double work);
/* A sibling if it suits the work, and otherwise the CPU; or a GPU that is started on demand, if the
 * work repays that. The least that a GPU takes is `least_seconds`. */
RvDevice *rv_device_new_for_work(RvDevice *device, double work, double least_seconds);
/* A sibling for work too small to repay a GPU's launches: the CPU, if AUTO chose a GPU. */
RvDevice *rv_device_new_for_small_work(RvDevice *device);
/* The device to try after a GPU has failed: the same one with smaller batches if it first ran out
 * of memory, and then the CPU. NULL after the CPU. */
RvDevice *rv_device_new_fallback(RvDevice *failed, const GError *cause);
RvDevice *rv_device_ref(RvDevice *device);
void rv_device_unref(RvDevice *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvDevice, rv_device_unref)

RvDeviceKind rv_device_get_kind(const RvDevice *device);
/* For example "cpu (avx512, 2 threads)". */
const char *rv_device_get_name(const RvDevice *device);
/* Why AUTO did not take a GPU; otherwise NULL. */
const char *rv_device_get_fallback_reason(const RvDevice *device);
/* The RV_WIDTH of its kernels. */
int rv_device_get_width(const RvDevice *device);
int rv_device_get_threads(const RvDevice *device);
/* Bytes that can still be allocated, for sizing batches. */
gsize rv_device_get_free_memory(RvDevice *device);
/* Waits for all queued work, and reports the first failure since the device was made. */
gboolean rv_device_sync(RvDevice *device, GError **error);

/* Queues `groups` runs of a kernel. `args` is copied. On the CPU, denormals are flushed to zero. */
void rv_launch(RvDevice *device, const RvKernel *kernel, int groups, const void *args);

/* Runs host tasks on the device's threads and waits for them. `thread` is below
 * rv_device_get_threads() and picks a scratch area. CPU launches inside a task stay on its thread.
 */
typedef void (*RvTaskFunc)(gpointer data, int index, int thread);
void rv_parallel_for(RvDevice *device, int count, RvTaskFunc task, gpointer data);

/* Memory on a device, aligned to 64 bytes. Only kernels may follow `data`. */
typedef struct {
  void *data;
  gsize size;
} RvBuffer;

/* Filled with zeros. */
RvBuffer *rv_buffer_new(RvDevice *device, gsize size);
RvBuffer *rv_buffer_new_copy(RvDevice *device, const void *host, gsize size);
/* For kernels to read `host`, which must outlive the buffer unchanged. The CPU copies nothing. */
RvBuffer *rv_buffer_new_borrowed(RvDevice *device, const void *host, gsize size);
/* Any thread. */
RvBuffer *rv_buffer_ref(RvBuffer *buffer);
void rv_buffer_unref(RvBuffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvBuffer, rv_buffer_unref)

RvDeviceKind rv_buffer_get_kind(const RvBuffer *buffer);
void rv_buffer_write(RvDevice *device, RvBuffer *buffer, gsize offset, const void *host,
                     gsize size);
void rv_buffer_read(RvDevice *device, const RvBuffer *buffer, gsize offset, void *host, gsize size);
void rv_buffer_clear(RvDevice *device, RvBuffer *buffer, gsize offset, gsize size);
void rv_buffer_copy(RvDevice *device, RvBuffer *to, gsize to_offset, const RvBuffer *from,
                    gsize from_offset, gsize size);

/* Host access that costs nothing on the CPU; a GPU's buffer keeps a pinned mirror for it.
 * rv_buffer_fetch() brings the first `size` bytes of the mirror up to date. To write, fill what
 * rv_buffer_stage() returns, then rv_buffer_send() it. */
const void *rv_buffer_fetch(RvDevice *device, RvBuffer *buffer, gsize size);
void *rv_buffer_stage(RvDevice *device, RvBuffer *buffer);
void rv_buffer_send(RvDevice *device, RvBuffer *buffer, gsize size);

RV_END_PUBLIC
