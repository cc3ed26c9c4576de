/* Starting kernels, one at a time or as a graph. */
#pragma once

#include "compute/backend.h"

#define RV_WARP_SIZE 32

void rv_cuda_launch(RvDevice *device, const RvKernel *kernel, int groups, const void *args);
void rv_cuda_run_sequence(RvSequence *sequence);
void rv_cuda_release_sequence(RvSequence *sequence);
