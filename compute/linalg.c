#include "compute/linalg.h"

#include "compute/deferred.h"
#include "compute/host.h"

#include <sched.h>

/* OpenBLAS's code and its first buffer. If the buffer is refused, it tries again for ever. */
#define LAPACK_ADDRESSES (180UL << 20)

/* LAPACK's Fortran interface, since Debian's OpenBLAS has no LAPACKE. The sizes at the end are the
 * lengths of the strings. */
void dsyevr_(const char *job, const char *range, const char *triangle, const int *n, double *a,
             const int *stride, const double *low, const double *high, const int *first,
             const int *last, const double *tolerance, int *found, double *values, double *vectors,
             const int *vector_stride, int *support, double *work, const int *work_size,
             int *index_work, const int *index_size, int *info, size_t, size_t, size_t);
void dposv_(const char *triangle, const int *n, const int *count, double *a, const int *stride,
            double *b, const int *b_stride, int *info, size_t);

typedef struct {
  __typeof__(&dsyevr_) find_eigenvectors;
  __typeof__(&dposv_) solve;
  GError *failure; /* in place of those */
} Lapack;

/* OpenBLAS's threads would compete with ours, and make results depend on the number of cores. It
 * starts one for each core of the thread that loads it. If the host has loaded it, nothing changes.
 */
static gpointer load_lapack(gpointer unused) {
  static Lapack lapack;
  if (rv_host_free_addresses() < LAPACK_ADDRESSES) {
    rv_deferred_fail(&lapack.failure, "lapack",
                     "it needs 180 MB of addresses, and ulimit leaves less");
    return &lapack;
  }
  cpu_set_t granted, one = {0};
  CPU_SET(sched_getcpu(), &one);
  gboolean narrowed = sched_getaffinity(0, sizeof granted, &granted) == 0 &&
                      sched_setaffinity(0, sizeof one, &one) == 0;
  if (rv_deferred_load("lapack", &lapack.failure))
    lapack = (Lapack){&RV_DEFERRED(lapack, dsyevr_), &RV_DEFERRED(lapack, dposv_)};
  if (narrowed)
    sched_setaffinity(0, sizeof granted, &granted);
  int size = 1, info = 0;
  if (!lapack.failure)
    lapack.solve("L", &size, &size, &(double){1}, &size, &(double){1}, &size, &info, 1);
  return &lapack;
}

static GOnce loading = G_ONCE_INIT;

static _Atomic gint64 last_missed = -1;

/* NULL if it cannot be loaded. */
static const Lapack *get_lapack(void) {
  const Lapack *lapack = g_once(&loading, load_lapack, NULL);
  if (!lapack->failure)
    return lapack;
  last_missed = g_get_monotonic_time();
  return NULL;
}

gboolean rv_linalg_check(gint64 since, GError **error) {
  if (last_missed < since)
    return TRUE;
  g_propagate_error(error, g_error_copy(((const Lapack *)loading.retval)->failure));
  return FALSE;
}

gsize rv_linalg_count_unloaded_bytes(void) {
  return g_atomic_int_get(&loading.status) == G_ONCE_STATUS_READY ? 0 : LAPACK_ADDRESSES;
}

/* Only the first `wanted` rows and eigenvalues are found. */
static gboolean find_eigenvectors(int n, double *matrix, int wanted, double *eigenvalues) {
  if (wanted == 0 || !get_lapack())
    return wanted == 0;
  int work_size = 26 * n, index_size = 10 * n, first = 1, found = 0, info = 0;
  double zero = 0, tolerance = 0; /* finer than floats, at half the cost of the finest */
  for (gsize i = 0; i < (gsize)n; i++)
    tolerance = MAX(tolerance, 1e-8 * matrix[i * n + i]);
  g_autofree double *work = g_new(double, work_size);
  g_autofree int *index_work = g_new(int, index_size + 2 * n);
  /* LAPACK's order is ascending, so it is given the negated matrix. */
  g_autofree double *negated = g_new(double, (gsize)n *n);
  for (gsize i = 0; i < (gsize)n * n; i++)
    negated[i] = -matrix[i];
  get_lapack()->find_eigenvectors("V", "I", "L", &n, negated, &n, &zero, &zero, &first, &wanted,
                                  &tolerance, &found, eigenvalues, matrix, &n,
                                  index_work + index_size, work, &work_size, index_work,
                                  &index_size, &info, 1, 1, 1);
  for (int i = 0; i < found; i++)
    eigenvalues[i] = -eigenvalues[i];
  return info == 0 && found == wanted;
}

gboolean rv_symmetric_eigen(int n, double *matrix, double *eigenvalues) {
  return find_eigenvectors(n, matrix, n, eigenvalues);
}

int rv_principal_axes(int n, double *moments, int wanted, double *variances) {
  wanted = MIN(wanted, n);
  int count = 0, solved = find_eigenvectors(n, moments, wanted, variances) ? wanted : 0;
  while (count < solved && variances[count] > 1e-6 * variances[0])
    count++;
  return count;
}

gboolean rv_solve_positive(int n, double *matrix, int count, double *vectors) {
  if (n == 0 || !get_lapack())
    return n == 0;
  int info = 0;
  get_lapack()->solve("L", &n, &count, matrix, &n, vectors, &n, &info, 1);
  return info == 0;
}
