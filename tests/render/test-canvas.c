/* Holds the OpenGL canvas to Cairo's drawing of the same plots, with no display. */
#include "gallery.h"
#include "headless.h"
#include "render/canvas.h"
#include "render/flatten.h"
#include "tests/support/support.h"

enum { WIDTH = 480, HEIGHT = 320, BLOCK = 8 };

typedef struct {
  Headless gl;
  RvJob *job;
  RvCanvas *canvas;
} Fixture;

static void set_up(Fixture *fixture, gconstpointer embedded) {
  g_autoptr(GError) error = NULL;
  fixture->job = test_job_new(2, NULL);
  fixture->gl = headless_open(fixture->job->device, embedded != NULL, 2 * WIDTH, 2 * HEIGHT);
  fixture->canvas = rv_canvas_new(fixture->job->device, &error);
  g_assert_no_error(error);
}

static void tear_down(Fixture *fixture, gconstpointer embedded) {
  g_autoptr(GError) error = NULL;
  const gboolean on_gpu = rv_device_get_kind(fixture->job->device) == RV_DEVICE_CUDA;
  const char *path = !on_gpu                      ? "host memory"
                     : g_getenv("STAND_IN_FAULT") ? "pinned host copy"
                                                  : "shared CUDA-OpenGL";
  assert_contains(rv_canvas_get_path(fixture->canvas), path);
  rv_canvas_free(fixture->canvas);
  g_assert_cmphex(glGetError(), ==, GL_NO_ERROR);
  rv_device_sync(fixture->job->device, &error);
  g_assert_no_error(error);
  rv_job_free(fixture->job);
  headless_close(&fixture->gl);
}

/* The worst difference between blocks of the two drawings, whose edges are smoothed differently. */
static double compare(const guint8 *gl, const guint32 *reference, const RvSurface *surface) {
  double worst = 0;
  for (int top = 0; top < surface->height; top += BLOCK)
    for (int left = 0; left < surface->width; left += BLOCK)
      for (int k = 0; k < 3; k++) {
        int sum = 0;
        for (int i = 0; i < BLOCK * BLOCK; i++) {
          const int x = left + i % BLOCK, y = top + i / BLOCK;
          sum += gl[((surface->height - 1 - y) * surface->width + x) * 4 + k] -
                 (int)(reference[y * surface->width + x] >> (16 - 8 * k) & 0xff);
        }
        worst = MAX(worst, abs(sum) / (255.0 * BLOCK * BLOCK));
      }
  return worst;
}

static double difference(Fixture *fixture, RvPlot *drawn, const RvPlot *plot, RvRect visible,
                         const RvSurface *surface) {
  g_autofree guint8 *pixels = g_malloc((gsize)4 * surface->width * surface->height);
  rv_canvas_draw(fixture->canvas, drawn, visible, surface);
  glReadPixels(0, 0, surface->width, surface->height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  cairo_surface_t *image =
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, surface->width, surface->height);
  cairo_t *cairo = cairo_create(image);
  rv_plot_draw_cairo(plot, fixture->job->device, cairo, visible, surface);
  cairo_destroy(cairo);
  cairo_surface_flush(image);
  const double worst = compare(pixels, (const void *)cairo_image_surface_get_data(image), surface);
  cairo_surface_destroy(image);
  return worst;
}

static RvPlot *fitted_plot(int which, RvDevice *device, const RvSurface *surface) {
  g_autoptr(RvPlot) draft = gallery_plot(which, device, &(RvViewport){.width = 50, .height = 50});
  const RvRect area = rv_plot_area(draft, surface);
  return gallery_plot(which, device,
                      &(RvViewport){.width = (int)(area.x1 - area.x0),
                                    .height = (int)(area.y1 - area.y0),
                                    .scale = surface->scale});
}

static void test_gallery(Fixture *fixture, gconstpointer embedded) {
  const RvSurface surface = embedded ? (RvSurface){2 * WIDTH, 2 * HEIGHT, 8 / 3.0, .dark = TRUE}
                                     : (RvSurface){WIDTH, HEIGHT, 4 / 3.0};
  for (int which = 0; which < GALLERY_SIZE; which++) {
    g_autoptr(RvPlot) plot = fitted_plot(which, fixture->job->device, &surface);
    g_autoptr(RvPlot) flat = rv_plot_flatten(plot, fixture->job->device);
    const RvRect all = plot->extent;
    const RvRect panned = {all.x0 + (all.x1 - all.x0) / 3, all.x1 + (all.x1 - all.x0) / 7, all.y0,
                           (all.y0 + all.y1) / 2};
    g_test_message("plot %d", which);
    g_assert_cmpfloat(difference(fixture, plot, plot, panned, &surface), <, 0.2);
    g_assert_cmpfloat(difference(fixture, flat, plot, all, &surface), <, 0.2);
    g_assert_cmpfloat(difference(fixture, flat, plot, panned, &surface), <, 0.3);
  }
}

static void test_comparison_can_fail(Fixture *fixture, gconstpointer embedded) {
  const RvSurface surface = {WIDTH, HEIGHT, 4 / 3.0};
  g_autoptr(RvPlot) plot = fitted_plot(GALLERY_SHAPES, fixture->job->device, &surface);
  g_autoptr(RvPlot) bare = rv_plot_new_like(plot);
  g_assert_cmpfloat(difference(fixture, bare, plot, plot->extent, &surface), >, 0.5);
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add("/canvas/opengl", Fixture, NULL, set_up, test_gallery, tear_down);
  g_test_add("/canvas/opengl-es", Fixture, "es", set_up, test_gallery, tear_down);
  g_test_add("/canvas/comparison-can-fail", Fixture, NULL, set_up, test_comparison_can_fail,
             tear_down);
  return g_test_run();
}
