/* NumPy's .npy arrays. Any thread. */
#pragma once

#include "api/error.h"

typedef enum {
  RV_NPY_INT32,
  RV_NPY_UINT32,
  RV_NPY_INT64,
  RV_NPY_FLOAT32,
  RV_NPY_FLOAT64
} RvNpyType;

#define RV_NPY_MAX_RANK 4

typedef struct {
  int rank;
  gsize size[RV_NPY_MAX_RANK];
  gboolean fortran_order; /* the first index runs fastest */
} RvShape;

/* RV_SHAPE(rows, columns) */
#define RV_SHAPE(...)                                                                              \
  ((RvShape){sizeof((gsize[]){__VA_ARGS__}) / sizeof(gsize), {__VA_ARGS__}, FALSE})

gsize rv_shape_count(RvShape shape);

/* An array of any integer or float type, byte order and layout, as `type` in C order. If it is
 * stored that way, the file is mapped and nothing is read yet. Sizes past the shape's rank are 1.
 * A value that an integer type cannot hold is an error, except that an unsigned one of the same
 * width wraps round. */
GBytes *rv_npy_read(const char *path, RvNpyType type, RvShape *shape, GError **error);

/* The same, but an array in Fortran order stays so. */
GBytes *rv_npy_map(const char *path, RvNpyType type, RvShape *shape, GError **error);
/* As rv_npy_read(), from a file's contents. `name` is for messages. */
GBytes *rv_npy_parse(GBytes *file, const char *name, RvNpyType type, RvShape *shape,
                     GError **error);

gboolean rv_npy_write(const char *path, RvNpyType type, RvShape shape, const void *data,
                      GError **error);
/* The same for an array in C order that is made as it is written. `row` starts as zeros. */
typedef void (*RvNpyRowFunc)(gconstpointer data, gsize index, void *row);
gboolean rv_npy_write_rows(const char *path, RvNpyType type, RvShape shape, RvNpyRowFunc fill,
                           gconstpointer data, GError **error);
GBytes *rv_npy_encode(RvNpyType type, RvShape shape, const void *data);
