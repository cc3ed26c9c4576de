/* Buffers' mirrors in pinned host memory, which the GPU copies without the host's help. */
#pragma once

#include "compute/backend.h"

gboolean rv_cuda_pin_mirror(RvAllocation *buffer, gsize size);
void rv_cuda_mark_sent(RvDevice *device, RvAllocation *buffer);
void rv_cuda_await_sent(RvDevice *device, RvAllocation *buffer);
void rv_cuda_release_mirror(RvAllocation *buffer);
