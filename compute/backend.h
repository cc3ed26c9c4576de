/* What a kind of device implements. Private to compute/. */
#pragma once

#include "compute/dialect/joined.h"
#include "compute/lockstep.h"
#include "compute/pool.h"
#include "compute/program.h"
#include "compute/sequence.h"

/* Tasks in lockstep form at most so many crews, each with a queue of its own. */
#define RV_CREWS 2

typedef struct {
  RvBuffer shown;
  RvDevice *device;
  void *allocation; /* the back end's own; NULL if the memory is borrowed */
  void *mirror;
  void *pinned; /* the back end's record of the mirror; NULL if that is not pinned */
} RvAllocation;

typedef struct {
  const RvKernel *kernel;
  int groups;
  void *args;
  int barriers; /* how many stand before it */
} RvLink;

struct RvSequence {
  RvDevice *device;
  GArray *links;
  int barriers;
  gpointer prepared; /* the back end's own form, if it has made one */
};

/* A device that has failed is asked only to wait and to let go of things. */
typedef struct {
  RvDeviceKind kind;
  gboolean (*open)(RvDevice *device, GError **error);
  void (*close)(RvDevice *device);
  void (*sync)(RvDevice *device);
  gsize (*free_memory)(RvDevice *device);
  void (*launch)(RvDevice *device, const RvKernel *kernel, int groups, const void *args);
  void (*run_sequence)(RvSequence *sequence);
  void (*release_sequence)(RvSequence *sequence);

  void (*allocate)(RvAllocation *buffer);
  void (*release)(RvAllocation *buffer);
  void (*write)(RvDevice *device, void *to, const void *host, gsize size);
  void (*read)(RvDevice *device, void *host, const void *from, gsize size);
  void (*copy)(RvDevice *device, void *to, const void *from, gsize size);
  void (*clear)(RvDevice *device, void *to, gsize size);
  /* Only where the host cannot reach the device's memory. */
  gboolean (*pin_mirror)(RvAllocation *buffer, gsize size);
  void (*send)(RvDevice *device, RvAllocation *buffer, gsize size);
  void (*await_sent)(RvDevice *device, RvAllocation *buffer);
  void (*fetch)(RvDevice *device, RvAllocation *buffer, gsize size);
  void (*release_mirror)(RvAllocation *buffer);
  void *(*lend)(RvDevice *device, void *host, gsize size, RvLoan loan);
  const void *(*lend_room)(RvDevice *device, gsize size, void **host);
  /* Runs `work` once for each member, all at the same time. */
  void (*run_crews)(RvDevice *device, int members, int crews, RvTaskFunc work, gpointer data);
  void (*regroup)(RvDevice *device);

  /* Names the compiler, its options and its target, for the cache's key. */
  char *(*describe_compiler)(RvDevice *device, RvProgramFlags flags, GError **error);
  gboolean (*compile)(RvDevice *device, const char *source, const RvHeader *headers,
                      RvProgramFlags flags, const char *path, GError **error);
  gpointer (*load)(RvDevice *device, const char *path, GError **error);
  void (*unload)(RvDevice *device, gpointer module);
  gboolean (*bind)(RvDevice *device, gpointer module, RvKernel *kernel);
} RvBackend;

typedef struct {
  GOnce once;
  RvDevice *chosen; /* by AUTO, or NULL until work has called for it */
} RvSummons;

struct RvDevice {
  const RvBackend *backend;
  gpointer state;
  RvPool *pool;
  RvDevice *cpu; /* a GPU has one */
  RvIsa isa;
  int threads, width, driver_version;
  int frugality;      /* how often it has run out of memory; it reports less free each time */
  gboolean optional;  /* a GPU that AUTO chose */
  RvSummons *summons; /* of a CPU that may yet start a GPU; shared with its siblings */
  char *name, *fallback_reason;
  GError *failure; /* set once, atomically */
};

/* Takes the error, and keeps it if it is the first. */
void rv_device_fail(RvDevice *device, GError *error);

static inline gboolean rv_device_has_failed(RvDevice *device) {
  return g_atomic_pointer_get(&device->failure) != NULL;
}

void rv_sequence_launch_each(RvSequence *sequence);

gboolean rv_device_earn_trust(RvDevice *gpu, RvDevice *cpu, GError **error);

extern const RvBackend rv_cpu_backend, rv_cuda_backend;
RvIsa rv_cpu_best_isa(void);
int rv_cpu_count_cores(void);
