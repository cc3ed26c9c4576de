/* Small numerical tools on host arrays. Matrices are row-major. */
#pragma once

#include "api/reader.h"
#include "compute/lockstep.h"
#include "compute/order.h"
#include "sorter/common/kernels.h"

static inline float rv_square(float x) { return x * x; }

float rv_dot(const float *a, const float *b, int count);
/* to += factor * from */
void rv_add_scaled(float *to, const float *from, float factor, int count);
/* Returns the length that it had. */
float rv_normalize(float *vector, int count);
void rv_orthonormalize(float *rows, int row_count, int columns);
/* Reorders the values. 0 if there are none. */
float rv_quantile(float *values, int count, double fraction);
/* The indices of the keys, smallest key first; ties keep their order. */
int *rv_argsort(const float *keys, int count);
/* Sorts a GArray so, by an expression in `item`. */
#define RV_SORT_BY(array, Type, key)                                                               \
  do {                                                                                             \
    g_autofree Type *unsorted = g_memdup2((array)->data, sizeof(Type) * (array)->len);             \
    g_autofree float *keys = g_new(float, (array)->len);                                           \
    for (const Type *item = unsorted; item < unsorted + (array)->len; item++)                      \
      keys[item - unsorted] = (float)(key);                                                        \
    g_autofree int *places = rv_argsort(keys, (int)(array)->len);                                  \
    for (guint place = 0; place < (array)->len; place++)                                           \
      g_array_index(array, Type, place) = unsorted[places[place]];                                 \
  } while (0)
/* Where the parabola through three values peaks, relative to the middle one. */
float rv_vertex(float before, float at, float after);

/* The table that RvFitArgs describes. */
void rv_make_interpolator(float table[RV_RUN][RV_POSITIONS]);
/* One of RvCutArgs's waves, from some rows of a window. */
void rv_delay_by_ticks(const float interpolator[RV_RUN][RV_POSITIONS], const float *wave, int first,
                       int end, float delayed[RV_TICKS][RV_CUT_ROWS]);

/* Replaces a symmetric matrix by its eigenvectors, one per row, largest first. */
void rv_eigenvectors(float *matrix, int size, float *eigenvalues);

/* Makes sure that `*buffer`, which may be NULL, holds `size` bytes. Its contents may be lost. */
void *rv_reserve(RvDevice *device, RvBuffer **buffer, gsize size);
/* The same, then fills it. Both return the device's pointer. */
void *rv_upload(RvDevice *device, RvBuffer **buffer, const void *host, gsize size);
/* Appends an array to others that are to be uploaded as one, and returns its aligned offset. */
gsize rv_parcel_add(GByteArray *parcel, const void *array, gsize size);
/* Unrefs those of some buffers that are not NULL. */
void rv_release(RvBuffer *const *buffers, gsize count);
#define RV_RELEASE(...)                                                                            \
  rv_release((RvBuffer *[]){__VA_ARGS__}, sizeof((RvBuffer *[]){__VA_ARGS__}) / sizeof(gpointer))
