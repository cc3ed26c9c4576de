/* Small dense problems on the host, through LAPACK. Matrices are row-major. Any thread. */
#pragma once

#include "compute/portable.h"

#include <glib.h>

RV_BEGIN_PUBLIC

/* How many addresses LAPACK will take at its first use; 0 after that use. */
gsize rv_linalg_count_unloaded_bytes(void);
/* Without LAPACK, the functions below solve nothing. This fails if that has happened since a time
 * of g_get_monotonic_time(), and so then does rv_job_check(). */
gboolean rv_linalg_check(gint64 since, GError **error);

/* Replaces a symmetric n x n matrix by its eigenvectors, one per row, largest eigenvalue first. */
gboolean rv_symmetric_eigen(int n, double *matrix, double *eigenvalues);

/* Replaces the first rows of some points' n x n second moments by their principal axes, and returns
 * how many: `wanted`, or fewer if the points span fewer dimensions. `variances` has room for n. */
int rv_principal_axes(int n, double *moments, int wanted, double *variances);

/* Solves A x = b in place for `count` vectors b, one per row. A is symmetric and is overwritten;
 * FALSE if it is not positive definite. */
gboolean rv_solve_positive(int n, double *matrix, int count, double *vectors);

RV_END_PUBLIC
