#include "sorter/common/products.h"

#include "compute/linalg.h"
#include "sorter/common/numeric.h"

static const float *lend(RvDevice *device, const float *matrix, int rows, int columns) {
  return rv_lend(device, matrix, sizeof(float) * rows * columns, RV_LEND_IN);
}

static void launch_product(RvDevice *device, RvProductArgs args) {
  rv_launch(device, &rv_product,
            RV_GROUPS(args.rows, RV_RUN) * RV_GROUPS(args.columns, rv_device_get_width(device)),
            &args);
}

/* `args` has all but the product's place. */
static float *find_product(RvDevice *device, RvProductArgs args) {
  gsize size = sizeof(float) * args.rows * args.columns;
  float *values = g_malloc(MAX(size, 1));
  args.product = rv_lend(device, values, size, RV_LEND_OUT);
  launch_product(device, args);
  rv_device_sync(device, NULL);
  return values;
}

/* `left` is on the device. */
static float *find_gram(RvDevice *device, const float *left, int count, int dimensions) {
  return find_product(
      device, (RvProductArgs){left, left, NULL, dimensions, count, dimensions, 1, dimensions});
}

float *rv_multiply(RvDevice *device, const float *left, const float *right, int rows, int inner,
                   int columns) {
  return find_product(device, (RvProductArgs){lend(device, left, rows, inner),
                                              lend(device, right, inner, columns), NULL, rows,
                                              inner, columns, inner, 1});
}

float *rv_gram(RvDevice *device, const float *points, int count, int dimensions) {
  return find_gram(device, lend(device, points, count, dimensions), count, dimensions);
}

RvBuffer *rv_principal_components(RvDevice *device, RvBuffer *points, int count, int features,
                                  int kept) {
  g_return_val_if_fail(features <= RV_MAX_FEATURES && kept <= RV_MAX_AXES, NULL);
  rv_launch(device, &rv_centre_points, RV_GROUPS(features, rv_device_get_width(device)),
            &(RvCentreArgs){points->data, count, features});
  g_autofree float *gram = find_gram(device, points->data, count, features);
  double moments[RV_MAX_FEATURES * RV_MAX_FEATURES], variances[RV_MAX_FEATURES];
  for (int i = 0; i < features * features; i++)
    moments[i] = gram[i];
  int found = rv_principal_axes(features, moments, kept, variances);
  float axes[RV_MAX_FEATURES * RV_MAX_AXES] = {0};
  for (int i = 0; i < found * features; i++)
    axes[i % features * kept + i / features] = (float)moments[i];
  RvBuffer *components = rv_buffer_new(device, sizeof(float) * count * kept);
  launch_product(device, (RvProductArgs){points->data, lend(device, axes, features, kept),
                                         components->data, count, features, kept, features, 1});
  return components;
}
