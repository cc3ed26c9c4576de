#include "render/painter.h"

#include "render/theme.h"

static void finish(cairo_t *cairo, RvPen pen) {
  rv_cairo_set_colour(cairo, pen.colour);
  if (pen.width == 0) {
    cairo_fill(cairo);
    return;
  }
  cairo_set_line_width(cairo, pen.width);
  cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
  cairo_set_dash(cairo, (double[]){RV_DASH * pen.width, RV_DASH_GAP * pen.width},
                 pen.dashed ? 2 : 0, 0);
  cairo_stroke(cairo);
}

static void draw_path(RvPainter *self, const RvVertex *vertices, int count, RvPen pen) {
  for (int i = 0; i < count; i++)
    cairo_line_to(self->target, vertices[i].x, vertices[i].y);
  finish(self->target, pen);
}

static void draw_circle(RvPainter *self, RvVertex centre, double radius, RvPen pen) {
  cairo_arc(self->target, centre.x, centre.y, radius, 0, 2 * G_PI);
  finish(self->target, pen);
}

static void draw_text(RvPainter *self, const RvText *text) { rv_text_draw(text, self->target); }

static guint32 premultiply(RvColour colour) {
  const guint32 alpha = colour & 0xff;
  return alpha << 24 | (colour >> 24) * alpha / 255 << 16 |
         (colour >> 16 & 0xff) * alpha / 255 << 8 | (colour >> 8 & 0xff) * alpha / 255;
}

static void draw_image(RvPainter *self, RvColour *pixels, RvRect rect) {
  const int width = (int)(rect.x1 - rect.x0), height = (int)(rect.y1 - rect.y0);
  for (gsize i = 0; i < (gsize)width * height; i++)
    pixels[i] = premultiply(pixels[i]);
  cairo_surface_t *image = cairo_image_surface_create_for_data(
      (guchar *)pixels, CAIRO_FORMAT_ARGB32, width, height, width * 4);
  cairo_set_source_surface(self->target, image, rect.x0, rect.y0);
  cairo_pattern_set_filter(cairo_get_source(self->target), CAIRO_FILTER_NEAREST);
  cairo_paint(self->target);
  cairo_surface_finish(image); /* at which a target that still needs the pixels copies them */
  cairo_surface_destroy(image);
}

static void push(RvPainter *self, RvRect clip, RvVertex offset) {
  cairo_save(self->target);
  cairo_translate(self->target, offset.x, offset.y);
  cairo_rectangle(self->target, clip.x0, clip.y0, clip.x1 - clip.x0, clip.y1 - clip.y0);
  cairo_clip(self->target);
}

static void pop(RvPainter *self) { cairo_restore(self->target); }

RvPainter rv_painter_for_cairo(cairo_t *cairo) {
  return (RvPainter){draw_path, draw_circle, draw_text, draw_image, push, pop, cairo};
}

void rv_plot_draw_cairo(const RvPlot *plot, RvDevice *device, cairo_t *cairo, RvRect visible,
                        const RvSurface *surface) {
  RvPainter painter = rv_painter_for_cairo(cairo);
  rv_paint_rect(&painter, (RvRect){0, surface->width, 0, surface->height},
                (RvPen){.colour = rv_theme_background(surface)});
  rv_paint_plot(&painter, plot, device, visible, surface);
}
