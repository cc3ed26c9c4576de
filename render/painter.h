/* The few shapes from which a plot is drawn without OpenGL, in pixels from the top left. */
#pragma once

#include "render/text.h"

typedef struct {
  double x, y;
} RvVertex;

typedef struct {
  RvColour colour; /* resolved */
  double width;    /* of the stroke; 0 to fill */
  gboolean dashed;
} RvPen;

/* A dash and the gap after it, in line widths. */
enum { RV_DASH = 4, RV_DASH_GAP = 3 };

typedef struct RvPainter RvPainter;

struct RvPainter {
  void (*path)(RvPainter *self, const RvVertex *vertices, int count, RvPen pen);
  void (*circle)(RvPainter *self, RvVertex centre, double radius, RvPen pen);
  void (*text)(RvPainter *self, const RvText *text);
  /* A pixel of `pixels` to each of the rectangle's, from the top. It may change them. */
  void (*image)(RvPainter *self, RvColour *pixels, RvRect rect);
  /* Until the matching pop, everything is clipped to a rectangle and then moved. */
  void (*push)(RvPainter *self, RvRect clip, RvVertex offset);
  void (*pop)(RvPainter *self);
  gpointer target;
};

RvPainter rv_painter_for_cairo(cairo_t *cairo);
/* Appends SVG elements to `svg`. */
RvPainter rv_painter_for_svg(GString *svg);
/* Appends text as XML character data, without the characters that XML forbids. */
void rv_svg_append_text(GString *svg, const char *text);

void rv_paint_rect(RvPainter *painter, RvRect rect, RvPen pen);
void rv_paint_plot(RvPainter *painter, const RvPlot *plot, RvDevice *device, RvRect visible,
                   const RvSurface *surface);
