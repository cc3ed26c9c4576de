#include "render/painter.h"

#include "compute/host.h"
#include "render/layout.h"
#include "render/theme.h"

typedef struct {
  RvPainter *painter;
  const RvLayout *layout;
  const RvLayer *layer;
  const float *data;
  RvPen pen;
  RvRect reach; /* the area and a margin: vector formats cannot hold far-off coordinates */
} Brush;

void rv_paint_rect(RvPainter *painter, RvRect r, RvPen pen) {
  painter->path(painter,
                (RvVertex[]){{r.x0, r.y0}, {r.x1, r.y0}, {r.x1, r.y1}, {r.x0, r.y1}, {r.x0, r.y0}},
                5, pen);
}

static RvVertex locate(const Brush *brush, double x, double y) {
  return (RvVertex){rv_layout_x(brush->layout, brush->layer->extent.x0 + x),
                    rv_layout_y(brush->layout, brush->layer->extent.y0 + y)};
}

static RvVertex confine(const Brush *brush, RvVertex v) {
  return (RvVertex){CLAMP(v.x, brush->reach.x0, brush->reach.x1),
                    CLAMP(v.y, brush->reach.y0, brush->reach.y1)};
}

static void narrow(double from, double to, double min, double max, double *enter, double *leave) {
  if (from == to) {
    *leave = from < min || from > max ? -1 : *leave;
    return;
  }
  const double a = (min - from) / (to - from), b = (max - from) / (to - from);
  *enter = MAX(*enter, MIN(a, b));
  *leave = MIN(*leave, MAX(a, b));
}

static RvVertex between(RvVertex a, RvVertex b, double share) {
  return (RvVertex){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}

static void flush(const Brush *brush, GArray *path) {
  if (path->len > 1)
    brush->painter->path(brush->painter, (void *)path->data, (int)path->len, brush->pen);
  g_array_set_size(path, 0);
}

static void paint_line(const Brush *brush, const float *xy, GArray *path) {
  for (gsize i = 1; i < (gsize)brush->layer->columns; i++) {
    const RvVertex a = locate(brush, xy[2 * i - 2], xy[2 * i - 1]),
                   b = locate(brush, xy[2 * i], xy[2 * i + 1]);
    double enter = 0, leave = isfinite(a.x + a.y + b.x + b.y) ? 1 : -1;
    narrow(a.x, b.x, brush->reach.x0, brush->reach.x1, &enter, &leave);
    narrow(a.y, b.y, brush->reach.y0, brush->reach.y1, &enter, &leave);
    if (enter <= leave) {
      const RvVertex ends[] = {between(a, b, enter), between(a, b, leave)};
      g_array_append_vals(path, path->len ? ends + 1 : ends, path->len ? 1 : 2);
    }
    if (!(leave >= 1 && enter <= leave))
      flush(brush, path);
  }
  flush(brush, path);
}

/* Out along the highs and back along the lows. An opaque band is outlined, which gives its steep
 * parts their width; a faint one would show the outline, so it is only made taller. */
static void paint_band(Brush brush, const float *range, GArray *path) {
  const int columns = brush.layer->columns;
  const double step = (brush.layer->extent.x1 - brush.layer->extent.x0) / columns;
  const gboolean outlined = (brush.pen.colour & 0xff) == 0xff && brush.layout->surface->paper;
  const double half =
      outlined ? 0 : brush.pen.width / (brush.layout->plot->y.flags & RV_AXIS_REVERSED ? -2 : 2);
  const RvPen outline = brush.pen;
  brush.pen.width = 0;
  for (gssize first = 0, end = 0; first < columns; first = ++end) {
    while (end < columns && isfinite(range[2 * end] + range[2 * end + 1]))
      end++;
    for (gssize k = 0; k < 2 * (end - first); k++) {
      const gboolean high = k < end - first;
      const gssize column = high ? first + k : 2 * end - first - 1 - k;
      RvVertex v = locate(&brush, ((double)column + 0.5) * step, range[2 * column + high]);
      v.y += high ? -half : half;
      v = confine(&brush, v);
      g_array_append_val(path, v);
    }
    if (outlined && path->len)
      brush.painter->path(brush.painter, (void *)path->data, (int)path->len, outline);
    flush(&brush, path);
  }
}

static void paint_points(const Brush *brush, const RvMark *marks) {
  const RvSurface *surface = brush->layout->surface;
  const RvStyleFlags flags = brush->layer->flags;
  const double hair = rv_theme_hairline(surface);
  for (gsize i = 0; i < (gsize)brush->layer->columns; i++) {
    const RvVertex at = locate(brush, brush->data[2 * i], brush->data[2 * i + 1]),
                   near = confine(brush, at);
    if (at.x != near.x || at.y != near.y)
      continue;
    const RvPen pen = {marks ? rv_colour_resolve(marks[i].colour, surface->dark)
                             : brush->pen.colour,
                       flags & RV_STYLE_HOLLOW ? hair : 0};
    const double size = marks && marks[i].size > 0 ? marks[i].size * rv_theme_weight(surface, flags)
                                                   : brush->pen.width;
    const double radius = MAX(size - pen.width, 1) / 2,
                 half = flags & RV_STYLE_TICK ? hair / 2 : radius;
    if (flags & (RV_STYLE_SQUARE | RV_STYLE_TICK))
      rv_paint_rect(brush->painter,
                    (RvRect){at.x - half, at.x + half, at.y - radius, at.y + radius}, pen);
    else
      brush->painter->circle(brush->painter, at, radius, pen);
  }
}

/* One outline for all, since neighbouring rectangles would show seams. */
static void paint_bars(Brush brush, GArray *path) {
  const RvRect extent = brush.layer->extent;
  const gboolean sideways = (brush.layer->flags & RV_STYLE_SIDEWAYS) != 0;
  const int count = brush.layer->columns;
  const double step = (sideways ? extent.y1 - extent.y0 : extent.x1 - extent.x0) / count;
  for (int corner = 0; corner < 2 * count + 2; corner++) {
    const int edge = corner / 2, bar = corner % 2 ? edge : edge - 1;
    const double height =
        bar >= 0 && bar < count && isfinite(brush.data[bar]) ? brush.data[bar] : 0;
    const RvVertex v = confine(&brush, sideways ? locate(&brush, height, edge * step)
                                                : locate(&brush, edge * step, height));
    g_array_append_val(path, v);
  }
  brush.pen.width = 0;
  flush(&brush, path);
}

static int cell_at(double pixel, double from, double to, int cells) {
  return (int)CLAMP((pixel + 0.5 - from) / (to - from) * cells, 0, cells - 1);
}

/* Sets `count` pixels from those cells of a row that `columns` lists. */
static void colour_cells(const Brush *brush, const RvColour *ramp, const float *row,
                         const int *columns, gsize count, RvColour *pixels) {
  if (brush->layer->kind == RV_LAYER_IMAGE) {
    const RvColour tint = brush->pen.colour;
    for (gsize x = 0; x < count; x++)
      pixels[x] = ((const RvColour *)row)[columns[x]];
    for (gsize x = 0; brush->layer->colour && x < count; x++)
      pixels[x] = (tint & ~0xffU) | (pixels[x] & 0xff) * (tint & 0xff) / 255;
    return;
  }
  const RvAxis *axis = &brush->layout->plot->colour;
  const double scale = RV_RAMP_LENGTH / MAX(axis->max - axis->min, FLT_MIN);
  for (gsize x = 0; x < count; x++) {
    const double at = (row[columns[x]] - axis->min) * scale;
    pixels[x] = isnan(at) ? 0 : ramp[(int)CLAMP(at, 0, RV_RAMP_LENGTH - 1)];
  }
}

/* Cells are resampled to the page's pixels, so that no viewer blurs them. */
static void paint_cells(const Brush *brush, const RvColour *ramp) {
  const RvLayer *layer = brush->layer;
  const RvRect area = brush->layout->area, all = rv_layout_rect(brush->layout, layer->extent);
  const RvRect rect = {round(MAX(all.x0, area.x0)), round(MIN(all.x1, area.x1)),
                       round(MAX(MIN(all.y0, all.y1), area.y0)),
                       round(MIN(MAX(all.y0, all.y1), area.y1))};
  if (rv_rect_is_empty(rect))
    return;
  const gsize width = (gsize)(rect.x1 - rect.x0), height = (gsize)(rect.y1 - rect.y0);
  g_autofree RvColour *pixels = rv_new_large(RvColour, width * height);
  g_autofree int *columns = g_new(int, width);
  for (gsize x = 0; x < width; x++)
    columns[x] = cell_at(rect.x0 + (double)x, all.x0, all.x1, layer->columns);
  for (gsize y = 0; y < height; y++) {
    const gsize row = cell_at(rect.y0 + (double)y, all.y0, all.y1, layer->rows);
    colour_cells(brush, ramp, brush->data + row * layer->columns, columns, width,
                 pixels + y * width);
  }
  brush->painter->image(brush->painter, pixels, rect);
}

static void paint_layer(RvPainter *painter, const RvLayout *layout, const RvLayer *layer,
                        RvDevice *device, const RvColour *ramp) {
  const RvSurface *surface = layout->surface;
  const double margin = 24 * surface->scale;
  const Brush brush = {painter,
                       layout,
                       layer,
                       rv_buffer_fetch(device, layer->data, layer->data->size),
                       {rv_colour_resolve(layer->colour, surface->dark),
                        rv_layer_get_size(layer) * rv_theme_weight(surface, layer->flags),
                        (layer->flags & RV_STYLE_DASHED) != 0},
                       {layout->area.x0 - margin, layout->area.x1 + margin,
                        layout->area.y0 - margin, layout->area.y1 + margin}};
  g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(RvVertex));
  const gsize stride = 2 * (gsize)layer->columns;
  switch (layer->kind) {
  case RV_LAYER_LINES:
    for (int row = 0; row < layer->rows; row++)
      paint_line(&brush, brush.data + row * stride, path);
    break;
  case RV_LAYER_ENVELOPE:
    for (int row = 0; row < layer->rows; row++)
      paint_band(brush, brush.data + row * stride, path);
    break;
  case RV_LAYER_POINTS:
    paint_points(&brush,
                 layer->marks ? rv_buffer_fetch(device, layer->marks, layer->marks->size) : NULL);
    break;
  case RV_LAYER_BARS:
    paint_bars(brush, path);
    break;
  default:
    paint_cells(&brush, ramp);
  }
}

static void paint_colour_bar(RvPainter *painter, RvRect rect, const RvColour *ramp) {
  const gsize width = (gsize)(rect.x1 - rect.x0), height = (gsize)(rect.y1 - rect.y0);
  g_autofree RvColour *pixels = g_new(RvColour, width * height);
  for (gsize i = 0; i < width * height; i++)
    pixels[i] = ramp[(height - 1 - i / width) * RV_RAMP_LENGTH / height];
  painter->image(painter, pixels, rect);
}

void rv_paint_plot(RvPainter *painter, const RvPlot *plot, RvDevice *device, RvRect visible,
                   const RvSurface *surface) {
  g_auto(RvLayout) layout = rv_layout_make(plot, visible, surface);
  RvColour ramp[RV_RAMP_LENGTH];
  rv_theme_ramp(surface, plot->colour.flags, ramp);
  painter->push(painter, layout.area, (RvVertex){0});
  for (guint i = 0; i < plot->layers->len; i++)
    if (g_array_index(plot->layers, RvLayer, i).data)
      paint_layer(painter, &layout, &g_array_index(plot->layers, RvLayer, i), device, ramp);
  painter->pop(painter);
  if (!rv_rect_is_empty(layout.ramp))
    paint_colour_bar(painter, layout.ramp, ramp);
  for (guint i = 0; i < layout.boxes->len; i++) {
    const RvBox *box = &g_array_index(layout.boxes, RvBox, i);
    rv_paint_rect(painter, box->rect, (RvPen){.colour = box->colour});
  }
  for (guint i = 0; i < layout.texts->len; i++)
    painter->text(painter, &g_array_index(layout.texts, RvText, i));
}
