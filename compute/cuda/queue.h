/* A stream, with the loans that go through it and the memory that waits for it. */
#pragma once

#include "compute/cuda/loans.h"

/* One allocation, which holds a buffer or several. */
typedef struct {
  gatomicrefcount users;
  char *memory;
  gsize size, used;
  gboolean shared;
} RvSlab;

typedef struct {
  void *host;
  const void *homeward;
  gsize size;
  gboolean only_out;
} RvReturn;

typedef struct {
  RvDevice *device;
  CUstream stream;
  gboolean busy; /* whether it has been given anything since it was last waited for */
  RvLoans loans;
  GArray *returns;       /* RvReturn, of the thread that has it to itself */
  GAsyncQueue *released; /* RvSlab, which are let go after the next wait */
  GThreadPool *members;  /* a crew's threads, or NULL */
} RvQueue;

/* A device's state is an array of these: one for each thread, and then one for each crew. */
static inline RvQueue *rv_queue_of_thread(const RvDevice *device) {
  return (RvQueue *)device->state + rv_pool_get_thread(device->pool);
}

void rv_queue_init(RvQueue *queue, RvDevice *device);
void rv_queue_clear(RvQueue *queue);
/* Its stream, for work that is to follow all so far. */
CUstream rv_queue_use(RvQueue *queue);
void rv_queue_wait(RvQueue *queue);
/* After a wait, hands back what kernels wrote, and empties the list. */
void rv_queue_return(const RvQueue *queue, GArray *returns);

/* Filled with zeros; or NULL. Any thread. */
RvSlab *rv_slab_new(RvQueue *queue, gsize size);
void rv_slab_unref(RvQueue *queue, RvSlab *slab);

/* A launch; or without a kernel a copy on the card; or without a source either, a clearing. */
typedef struct {
  const RvKernel *kernel;
  int groups;
  const void *args;
  void *to;
  const void *from;
  gsize size;
} RvOrder;

/* `joined` may be NULL. */
void rv_queue_run(RvQueue *queue, const RvOrder *order, const RvJoined *joined);
