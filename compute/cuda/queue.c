#include "compute/cuda/queue.h"

#include "compute/cuda/launch.h"

/* The driver hands freed memory to others only after a wait, which so little is not worth. */
#define SMALL_SLAB ((gsize)16 << 20)

void rv_queue_init(RvQueue *queue, RvDevice *device) {
  *queue = (RvQueue){device, .returns = g_array_new(FALSE, FALSE, sizeof(RvReturn)),
                     g_async_queue_new()};
  rv_cuda_require(device, rv_cuda()->StreamCreate(&queue->stream, CU_STREAM_NON_BLOCKING),
                  "making a stream");
  rv_loans_init(&queue->loans, device, queue->stream);
}

void rv_queue_clear(RvQueue *queue) {
  if (queue->members)
    g_thread_pool_free(queue->members, FALSE, TRUE);
  if (queue->loans.lent > 0 || g_async_queue_length(queue->released) > 0)
    rv_queue_wait(queue);
  rv_loans_clear(&queue->loans);
  g_array_unref(queue->returns);
  g_async_queue_unref(queue->released);
  if (queue->stream)
    rv_cuda()->StreamDestroy(queue->stream);
}

static CUstream mark_busy(RvQueue *queue) {
  g_atomic_int_set(&queue->busy, TRUE);
  return queue->stream;
}

CUstream rv_queue_use(RvQueue *queue) {
  rv_loans_send(&queue->loans);
  return mark_busy(queue);
}

void rv_queue_wait(RvQueue *queue) {
  int released = g_async_queue_length(queue->released);
  rv_loans_send(&queue->loans);
  rv_loans_fetch(&queue->loans);
  if (g_atomic_int_exchange(&queue->busy, FALSE) || queue->loans.lent > 0)
    rv_cuda_require(queue->device, rv_cuda()->StreamSynchronize(queue->stream), "running kernels");
  rv_loans_reset(&queue->loans);
  while (released-- > 0)
    rv_slab_unref(queue, g_async_queue_pop(queue->released));
}

void rv_queue_return(const RvQueue *queue, GArray *returns) {
  for (guint i = 0; i < returns->len; i++) {
    const RvReturn *loan = &g_array_index(returns, RvReturn, i);
    if (!rv_device_has_failed(queue->device))
      memcpy(loan->host, loan->homeward, loan->size);
    else if (loan->only_out)
      memset(loan->host, 0, loan->size);
  }
  g_array_set_size(returns, 0);
}

static void clear_memory(RvDevice *device, CUstream stream, void *to, gsize size) {
  rv_cuda_require(device, rv_cuda()->MemsetD8Async((CUdeviceptr)to, 0, size, stream),
                  "clearing memory");
}

RvSlab *rv_slab_new(RvQueue *queue, gsize size) {
  CUdeviceptr address = 0;
  if (!rv_cuda_require(queue->device, rv_cuda()->MemAllocAsync(&address, size, mark_busy(queue)),
                       "allocating memory"))
    return NULL;
  clear_memory(queue->device, queue->stream, (void *)address, size);
  RvSlab *slab = g_memdup2(&(RvSlab){.memory = (char *)address, size}, sizeof(RvSlab));
  g_atomic_ref_count_init(&slab->users);
  return slab;
}

void rv_slab_unref(RvQueue *queue, RvSlab *slab) {
  if (!g_atomic_ref_count_dec(&slab->users))
    return;
  rv_cuda()->MemFreeAsync((CUdeviceptr)slab->memory,
                          slab->size > SMALL_SLAB ? mark_busy(queue) : queue->stream);
  g_free(slab);
}

void rv_queue_run(RvQueue *queue, const RvOrder *order, const RvJoined *joined) {
  RvDevice *device = queue->device;
  CUstream stream = rv_queue_use(queue);
  if (rv_device_has_failed(device))
    return;
  if (order->kernel)
    rv_cuda_launch(device, stream, order->kernel, order->groups, order->args, joined);
  else if (order->from)
    rv_cuda_require(device,
                    rv_cuda()->MemcpyDtoDAsync((CUdeviceptr)order->to, (CUdeviceptr)order->from,
                                               order->size, stream),
                    "copying on the GPU");
  else
    clear_memory(device, stream, order->to, order->size);
}
