/* Pinning memory is slow, and unpinning it waits for the whole GPU. So blocks come in powers of
 * two, and those that are let go are kept for the next buffer. */
#include "compute/cuda/pinned.h"

#include "compute/cuda/driver.h"

#define SMALLEST_ORDER 12
#define MOST_SPARE_BYTES ((gsize)512 << 20)

typedef struct {
  void *memory;
  CUevent sent;
  guint order; /* it holds 2^order bytes */
} Block;

static GMutex mutex;
static GQueue spares[64]; /* by order */
static gsize spare_bytes;

static Block *take_spare(guint order) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  Block *block = g_queue_pop_head(&spares[order]);
  spare_bytes -= block ? (gsize)1 << order : 0;
  return block;
}

static gboolean keep_spare(Block *block) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  gsize total = spare_bytes + ((gsize)1 << block->order);
  if (total > MOST_SPARE_BYTES)
    return FALSE;
  spare_bytes = total;
  g_queue_push_head(&spares[block->order], block);
  return TRUE;
}

static Block *pin_block(guint order) {
  const RvCuda *cuda = rv_cuda();
  Block block = {.order = order};
  if (cuda->EventCreate(&block.sent, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
    return NULL;
  if (cuda->MemHostAlloc(&block.memory, (gsize)1 << order, 0) == CUDA_SUCCESS)
    return g_memdup2(&block, sizeof block);
  cuda->EventDestroy(block.sent);
  return NULL;
}

gboolean rv_cuda_pin_mirror(RvAllocation *buffer, gsize size) {
  guint order = MAX(g_bit_storage(size - 1), SMALLEST_ORDER);
  Block *block = buffer->pinned = take_spare(order) ?: pin_block(order);
  buffer->mirror = block ? block->memory : NULL;
  return block != NULL;
}

void rv_cuda_mark_sent(RvDevice *device, RvAllocation *buffer) {
  const Block *block = buffer->pinned;
  rv_cuda_require(device, rv_cuda()->EventRecord(block->sent, rv_cuda_stream(device)),
                  "copying to the GPU");
}

void rv_cuda_await_sent(RvDevice *device, RvAllocation *buffer) {
  const Block *block = buffer->pinned;
  rv_cuda_require(device, rv_cuda()->EventSynchronize(block->sent), "copying to the GPU");
}

void rv_cuda_release_mirror(RvAllocation *buffer) {
  Block *block = buffer->pinned;
  rv_cuda_await_sent(buffer->device, buffer);
  if (keep_spare(block))
    return;
  rv_cuda()->EventDestroy(block->sent);
  rv_cuda()->MemFreeHost(block->memory);
  g_free(block);
}
