#include "render/booklet.h"

#include "api/job.h"
#include "render/painter.h"

#include "lib/deferred/cairo-deferred.h"

#define DPI 216
#define PIXELS_PER_POINT (DPI / 72.0)
#define PIXELS_PER_MM (DPI / 25.4)
#define POINTS_PER_MM (72 / 25.4)
#define TITLE_MM 4
#define TITLE_POINTS 8
/* Of a plot's box, what its axes and caption usually take. */
#define MARGIN_ACROSS_MM 13
#define MARGIN_DOWN_MM 13
#define BLACK 0x000000ff

typedef struct {
  RvRect box;
  RvPlot *plot;
} Placed;

struct RvSheet {
  char *name;
  gboolean plain;
  GArray *texts;            /* RvText, in pixels */
  GArray *plots;            /* Placed */
  cairo_surface_t *painted; /* a recording, or NULL */
};

struct RvBooklet {
  cairo_surface_t *pdf;
  cairo_t *cairo;
  int pages;
};

static void clear_text(gpointer text) { g_free(((RvText *)text)->text); }
static void clear_placed(gpointer placed) { rv_plot_unref(((Placed *)placed)->plot); }

RvSheet *rv_sheet_new(const char *name, gboolean plain) {
  RvSheet *sheet = g_new(RvSheet, 1);
  *sheet = (RvSheet){g_utf8_make_valid(name, -1), plain, g_array_new(FALSE, FALSE, sizeof(RvText)),
                     g_array_new(FALSE, FALSE, sizeof(Placed))};
  g_array_set_clear_func(sheet->texts, clear_text);
  g_array_set_clear_func(sheet->plots, clear_placed);
  return sheet;
}

void rv_sheet_free(RvSheet *sheet) {
  g_free(sheet->name);
  g_array_unref(sheet->texts);
  g_array_unref(sheet->plots);
  cairo_surface_destroy(sheet->painted);
  g_free(sheet);
}

void rv_sheet_add_text(RvSheet *sheet, double x, double y, double size, gboolean bold,
                       const char *text) {
  const RvText line = {g_utf8_make_valid(text, -1),
                       x * PIXELS_PER_MM,
                       y * PIXELS_PER_MM,
                       .size = size * PIXELS_PER_POINT,
                       .bold = bold,
                       .paper = TRUE,
                       .colour = BLACK};
  g_array_append_val(sheet->texts, line);
}

RvViewport rv_sheet_get_viewport(RvRect box) {
  return (RvViewport){.width = (int)((box.x1 - box.x0 - MARGIN_ACROSS_MM) * PIXELS_PER_MM),
                      .height =
                          (int)((box.y1 - box.y0 - TITLE_MM - MARGIN_DOWN_MM) * PIXELS_PER_MM),
                      .scale = PIXELS_PER_POINT,
                      .paper = TRUE,
                      .dense = TRUE};
}

void rv_sheet_add_plot(RvSheet *sheet, RvRect box, const char *title, RvPlot *plot) {
  rv_sheet_add_text(sheet, box.x0, box.y0 + TITLE_MM - 1, TITLE_POINTS, TRUE, title);
  box.y0 += TITLE_MM;
  g_array_append_vals(sheet->plots, &(Placed){box, rv_plot_ref(plot)}, 1);
}

RvBooklet *rv_booklet_new(const char *path, const char *title, GError **error) {
  if (!rv_deferred_load("cairo", error))
    return NULL;
  g_autofree char *valid = g_utf8_make_valid(title, -1);
  RvBooklet *booklet = g_new0(RvBooklet, 1);
  booklet->pdf = cairo_pdf_surface_create(path, RV_SHEET_WIDTH * POINTS_PER_MM,
                                          RV_SHEET_HEIGHT * POINTS_PER_MM);
  cairo_pdf_surface_set_metadata(booklet->pdf, CAIRO_PDF_METADATA_CREATOR, "Ranvier");
  cairo_pdf_surface_set_metadata(booklet->pdf, CAIRO_PDF_METADATA_TITLE, valid);
  booklet->cairo = cairo_create(booklet->pdf);
  return booklet;
}

void rv_booklet_free(RvBooklet *booklet) {
  cairo_destroy(booklet->cairo);
  cairo_surface_destroy(booklet->pdf);
  g_free(booklet);
}

/* One bit for each pixel, with an ordered dither for its opacity. Mixed colours become black. */
static void draw_stencil(RvPainter *painter, RvColour *pixels, RvRect rect) {
  static const guint8 levels[4][4] = {
      {8, 136, 40, 168}, {200, 72, 232, 104}, {56, 184, 24, 152}, {248, 120, 216, 88}};
  const int width = (int)(rect.x1 - rect.x0), height = (int)(rect.y1 - rect.y0);
  cairo_surface_t *mask = cairo_image_surface_create(CAIRO_FORMAT_A1, width, height);
  guchar *bits = cairo_image_surface_get_data(mask);
  const gsize stride = cairo_image_surface_get_stride(mask);
  RvColour colour = 0;
  for (int y = 0; bits && y < height; y++)
    for (int x = 0; x < width; x++) {
      const RvColour pixel = pixels[(gsize)y * width + x];
      if ((pixel & 0xff) <= levels[y % 4][x % 4])
        continue;
      bits[y * stride + x / 8] |= G_BYTE_ORDER == G_LITTLE_ENDIAN ? 1 << x % 8 : 128 >> x % 8;
      colour = !colour || colour == (pixel | 0xff) ? pixel | 0xff : BLACK;
    }
  cairo_surface_mark_dirty(mask);
  rv_cairo_set_colour(painter->target, colour);
  cairo_mask_surface(painter->target, mask, rect.x0, rect.y0);
  cairo_surface_destroy(mask);
}

void rv_sheet_paint(RvSheet *sheet, RvDevice *device) {
  sheet->painted = cairo_recording_surface_create(
      CAIRO_CONTENT_COLOR_ALPHA,
      &(cairo_rectangle_t){0, 0, RV_SHEET_WIDTH * POINTS_PER_MM, RV_SHEET_HEIGHT * POINTS_PER_MM});
  cairo_t *cairo = cairo_create(sheet->painted);
  cairo_scale(cairo, 1 / PIXELS_PER_POINT, 1 / PIXELS_PER_POINT);
  RvPainter painter = rv_painter_for_cairo(cairo);
  painter.image = sheet->plain ? draw_stencil : painter.image;
  for (guint i = 0; i < sheet->texts->len; i++)
    painter.text(&painter, &g_array_index(sheet->texts, RvText, i));
  for (guint i = 0; i < sheet->plots->len; i++) {
    const Placed *placed = &g_array_index(sheet->plots, Placed, i);
    const RvRect box = placed->box;
    const RvSurface surface = {(int)((box.x1 - box.x0) * PIXELS_PER_MM),
                               (int)((box.y1 - box.y0) * PIXELS_PER_MM), PIXELS_PER_POINT,
                               .paper = TRUE};
    painter.push(&painter, (RvRect){0, surface.width, 0, surface.height},
                 (RvVertex){round(box.x0 * PIXELS_PER_MM), round(box.y0 * PIXELS_PER_MM)});
    rv_paint_plot(&painter, placed->plot, device, (RvRect){0}, &surface);
    painter.pop(&painter);
  }
  cairo_destroy(cairo);
}

void rv_booklet_add(RvBooklet *booklet, const RvSheet *sheet) {
  cairo_set_source_surface(booklet->cairo, sheet->painted, 0, 0);
  cairo_paint(booklet->cairo);
  cairo_show_page(booklet->cairo);
  g_autofree char *link = g_strdup_printf("page=%d", ++booklet->pages);
  cairo_pdf_surface_add_outline(booklet->pdf, CAIRO_PDF_OUTLINE_ROOT, sheet->name, link, 0);
}

int rv_booklet_count_pages(const RvBooklet *booklet) { return booklet->pages; }

gboolean rv_booklet_finish(RvBooklet *booklet, GError **error) {
  cairo_surface_finish(booklet->pdf);
  const cairo_status_t status = cairo_status(booklet->cairo) ?: cairo_surface_status(booklet->pdf);
  return status == CAIRO_STATUS_SUCCESS ||
         rv_fail(error, "the PDF cannot be written: %s", cairo_status_to_string(status));
}
