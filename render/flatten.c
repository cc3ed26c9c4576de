/* Software OpenGL spends about a microsecond on a line segment, on the window's own thread, and
 * Cairo more. Here a segment costs some nanoseconds, on a worker. */
#include "render/flatten.h"

#include "render/theme.h"

enum { STRIP_WIDTH = 64 };

/* A layer's values, and how far its lines reach along x. */
typedef struct {
  const float *values;
  float left, right;
} Source;

typedef struct {
  const RvPlot *plot;
  const RvLayer *layers;
  const Source *sources;
  int count, width, height;
  RvColour *image;
} Canvas;

/* Columns of the image that one task owns. Arrays are [column][row]. */
typedef struct {
  int left, right, height;
  float *ink;                                /* of the current layer, in pixels covered */
  int top[STRIP_WIDTH], bottom[STRIP_WIDTH]; /* the rows that it has touched */
  float (*colours)[4];                       /* premultiplied */
} Strip;

/* From a layer's coordinates to pixels. */
typedef struct {
  float x, y, x_scale, y_scale, width;
} Pen;

static inline void fill(Strip *strip, int column, float from, float to, float density) {
  from = MAX(from, 0);
  to = MIN(to, (float)strip->height - 0.001F);
  if (!(from < to))
    return;
  column -= strip->left;
  const int first = (int)from, last = (int)to;
  float *ink = strip->ink + (gsize)column * strip->height;
  ink[first] -= density * (from - (float)first);
  ink[last] += density * (to - (float)last);
  for (int row = first; row < last; row++)
    ink[row] += density;
  strip->top[column] = MIN(strip->top[column], first);
  strip->bottom[column] = MAX(strip->bottom[column], last + 1);
}

/* The part in each column spreads its length times the width over the rows that it spans. */
static inline void stroke(Strip *strip, float x0, float y0, float x1, float y1, float width,
                          float share) {
  const float start = MIN(x0, x1), end = MAX(MAX(x0, x1), start + 0.01F);
  if (!(end > (float)strip->left && start < (float)strip->right) || isnan(x0 + x1 + y0 + y1))
    return;
  const float y = x0 <= x1 ? y0 : y1, slope = (x0 <= x1 ? y1 - y0 : y0 - y1) / (end - start);
  const float stretch = sqrtf(1 + slope * slope) * width * share;
  for (int column = (int)MAX(start, (float)strip->left);
       column < strip->right && (float)column < end; column++) {
    const float from = MAX(start, (float)column), to = MIN(end, (float)column + 1);
    const float a = y + (from - start) * slope, b = y + (to - start) * slope;
    fill(strip, column, MIN(a, b) - width / 2, MAX(a, b) + width / 2,
         (to - from) * stretch / (fabsf(b - a) + width));
  }
}

/* Strokes side by side give a steep line its width. */
static void add_line(Strip *strip, const float *xy, gsize count, Pen pen) {
  const int strokes = (int)(pen.width + 0.75F);
  for (gsize i = 1; i < count; i++) {
    const float x0 = pen.x + xy[2 * i - 2] * pen.x_scale, x1 = pen.x + xy[2 * i] * pen.x_scale;
    if (MAX(x0, x1) + pen.width < (float)strip->left ||
        MIN(x0, x1) - pen.width > (float)strip->right)
      continue;
    for (int k = 0; k < MAX(strokes, 1); k++) {
      const float shift = strokes > 1 ? (((float)k + 0.5F) / (float)strokes - 0.5F) * pen.width : 0;
      stroke(strip, x0 + shift, pen.y + xy[2 * i - 1] * pen.y_scale, x1 + shift,
             pen.y + xy[2 * i + 1] * pen.y_scale, pen.width, 1 / (float)MAX(strokes, 1));
    }
  }
}

static void add_band(Strip *strip, const float *range, int count, Pen pen, float step) {
  for (int column = strip->left; column < strip->right; column++) {
    const float at = ((float)column + 0.5F - pen.x) / (pen.x_scale * step);
    if (!(at >= 0 && at < (float)count))
      continue;
    const float *left = range + 2 * (gsize)MAX(at - 0.5F, 0),
                *right = range + 2 * (gsize)MIN(at + 0.5F, (float)count - 1);
    const float share = at + 0.5F - floorf(at + 0.5F);
    const float low = left[0] + (right[0] - left[0]) * share,
                high = left[1] + (right[1] - left[1]) * share;
    if (!isnan(low + high))
      fill(strip, column, pen.y + low * pen.y_scale - pen.width / 2,
           pen.y + high * pen.y_scale + pen.width / 2, 1);
  }
}

/* Each whole pixel of ink hides what lies under it by the colour's opacity. */
static void blend(Strip *strip, RvColour colour) {
  const float rgb[4] = {(float)(colour >> 24), (float)(colour >> 16 & 0xff),
                        (float)(colour >> 8 & 0xff), 255};
  const float opacity = (float)(colour & 0xff) / 255;
  for (int column = 0; column < strip->right - strip->left; column++) {
    const gsize start = (gsize)column * strip->height;
    for (int row = strip->top[column]; row < strip->bottom[column]; row++) {
      const float ink = strip->ink[start + row], more = MAX(ink - 1, 0) * opacity;
      const float alpha = 1 - (1 - CLAMP(ink, 0, 1) * opacity) / (1 + more + more * more / 2);
      for (int k = 0; k < 4; k++)
        strip->colours[start + row][k] += alpha * (rgb[k] - strip->colours[start + row][k]);
      strip->ink[start + row] = 0;
    }
  }
}

static void add_layer(const Canvas *canvas, Strip *strip, const RvLayer *layer, Source source) {
  const RvRect seen = canvas->plot->extent;
  const RvSurface surface = {.scale = canvas->plot->viewport.scale,
                             .paper = canvas->plot->viewport.paper};
  const double x_scale = canvas->width / (seen.x1 - seen.x0),
               y_scale = canvas->height / (seen.y1 - seen.y0);
  const Pen pen = {(float)((layer->extent.x0 - seen.x0) * x_scale),
                   (float)((layer->extent.y0 - seen.y0) * y_scale), (float)x_scale, (float)y_scale,
                   (float)(rv_layer_get_size(layer) * rv_theme_weight(&surface, layer->flags))};
  if (pen.x + source.right * pen.x_scale + pen.width < (float)strip->left ||
      pen.x + source.left * pen.x_scale - pen.width > (float)strip->right)
    return;
  for (int column = 0; column < STRIP_WIDTH; column++) {
    strip->top[column] = strip->height;
    strip->bottom[column] = 0;
  }
  for (gsize row = 0; row < (gsize)layer->rows; row++) {
    const float *values = source.values + 2 * row * layer->columns;
    if (layer->kind == RV_LAYER_LINES)
      add_line(strip, values, layer->columns, pen);
    else
      add_band(strip, values, layer->columns, pen,
               (float)((layer->extent.x1 - layer->extent.x0) / layer->columns));
  }
  blend(strip, rv_colour_resolve(layer->colour, FALSE));
}

static void draw_strip(gpointer data, int index, int thread) {
  const Canvas *canvas = data;
  const gsize size = (gsize)STRIP_WIDTH * canvas->height;
  Strip strip = {index * STRIP_WIDTH, MIN((index + 1) * STRIP_WIDTH, canvas->width), canvas->height,
                 g_new0(float, size), .colours = g_malloc0_n(size, sizeof(float[4]))};
  for (int i = 0; i < canvas->count; i++)
    add_layer(canvas, &strip, &canvas->layers[i], canvas->sources[i]);
  for (gsize row = 0; row < (gsize)canvas->height; row++)
    for (int column = strip.left; column < strip.right; column++) {
      const float *c = strip.colours[(gsize)(column - strip.left) * strip.height + row];
      if (c[3] >= 1) {
        const float undo = 255 / c[3];
        canvas->image[row * canvas->width + column] =
            (RvColour)(c[0] * undo) << 24 | (RvColour)(c[1] * undo) << 16 |
            (RvColour)(c[2] * undo) << 8 | (RvColour)(c[3] + 0.5F);
      }
    }
  g_free(strip.ink);
  g_free(strip.colours);
}

static gsize count_segments(const RvLayer *layer) {
  const gboolean joined = layer->kind == RV_LAYER_LINES || layer->kind == RV_LAYER_ENVELOPE;
  return joined && !(layer->flags & RV_STYLE_DASHED) ? (gsize)layer->rows * layer->columns : 0;
}

/* The theme is not known yet, so its colours become the tint of an image of their own. */
static RvColour tint_of(const RvLayer *layer) {
  const RvColour code = rv_colour_fade(layer->colour, 1) >> 8;
  return code <= RV_COLOUR_FAINT ? code : 0;
}

static Source fetch_source(RvDevice *device, const RvLayer *layer) {
  const float *values = rv_buffer_fetch(device, layer->data, layer->data->size);
  if (layer->kind != RV_LAYER_LINES)
    return (Source){values, -INFINITY, INFINITY};
  Source source = {values, INFINITY, -INFINITY};
  for (gsize i = 0; i < count_segments(layer); i++) {
    source.left = MIN(values[2 * i], source.left);
    source.right = MAX(values[2 * i], source.right);
  }
  return source;
}

static RvLayer draw_layers(const RvPlot *plot, RvDevice *device, const RvLayer *layers, int count,
                           RvColour tint) {
  const int width = plot->viewport.width, height = plot->viewport.height;
  RvLayer flat = rv_layer_new(RV_LAYER_IMAGE, height, width, plot->extent, (RvStyle){tint});
  flat.data = rv_buffer_new(device, sizeof(RvColour) * width * height);
  g_autofree Source *sources = g_new(Source, count);
  for (int i = 0; i < count; i++)
    sources[i] = fetch_source(device, &layers[i]);
  Canvas canvas = {plot, layers, sources, count, width, height, rv_buffer_stage(device, flat.data)};
  rv_parallel_for(device, RV_GROUPS(width, STRIP_WIDTH), draw_strip, &canvas);
  rv_buffer_send(device, flat.data, flat.data->size);
  return flat;
}

static RvBuffer *share(RvBuffer *buffer) { return buffer ? rv_buffer_ref(buffer) : NULL; }

/* A layer that has been drawn into an image stays, without its data, for the legend. */
static void keep_layer(RvPlot *plot, RvLayer layer, gboolean with_data) {
  layer.data = with_data ? share(layer.data) : NULL;
  layer.marks = share(layer.marks);
  layer.counts = share(layer.counts);
  layer.label = g_strdup(layer.label);
  rv_plot_add(plot, layer);
}

RvPlot *rv_plot_flatten(RvPlot *plot, RvDevice *device) {
  if (rv_device_get_kind(device) != RV_DEVICE_CPU)
    return rv_plot_ref(plot);
  RvPlot *flat = rv_plot_new_like(plot);
  const RvLayer *layers = (const void *)plot->layers->data;
  for (guint first = 0, end = 0; first < plot->layers->len; first = end) {
    gsize segments = count_segments(&layers[end++]);
    while (segments && end < plot->layers->len && count_segments(&layers[end]) &&
           tint_of(&layers[end]) == tint_of(&layers[first]))
      segments += count_segments(&layers[end++]);
    if (segments > RV_FEW_SEGMENTS)
      rv_plot_add(flat, draw_layers(plot, device, layers + first, (int)(end - first),
                                    tint_of(&layers[first])));
    for (guint i = first; i < end; i++)
      keep_layer(flat, layers[i], segments <= RV_FEW_SEGMENTS);
  }
  return flat;
}

static gboolean is_faint(const RvLayer *layer) {
  return count_segments(layer) && (rv_colour_resolve(layer->colour, FALSE) & 0xff) < 0x80;
}

RvPlot *rv_plot_flatten_faint(RvPlot *plot, RvDevice *device, gsize most_segments) {
  const RvLayer *layers = (const void *)plot->layers->data;
  g_autoptr(GArray) faint = g_array_new(FALSE, FALSE, sizeof(RvLayer));
  gsize segments = 0;
  for (guint i = 0; i < plot->layers->len; i++)
    if (is_faint(&layers[i])) {
      g_array_append_val(faint, layers[i]);
      segments += count_segments(&layers[i]);
    }
  if (segments <= most_segments)
    return rv_plot_ref(plot);
  RvPlot *flat = rv_plot_new_like(plot);
  for (guint i = 0, seen = 0; i < plot->layers->len; i++) {
    if (is_faint(&layers[i]) && seen++ == 0)
      rv_plot_add(flat, draw_layers(plot, device, (const void *)faint->data, (int)faint->len, 0));
    keep_layer(flat, layers[i], !is_faint(&layers[i]));
  }
  return flat;
}
