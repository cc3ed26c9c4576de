#include "render/figure.h"

#include "api/files.h"
#include "render/flatten.h"
#include "render/numbers.h"
#include "render/painter.h"
#include "render/png-writer.h"
#include "render/theme.h"

#include "lib/deferred/cairo-deferred.h"

#define MM_PER_INCH 25.4
#define POINTS_PER_INCH 72
#define TALLEST_USUAL_MM 170
#define USUAL_DPI 450
#define SMALLEST_PANEL_MM 20
#define MOST_PIXELS 2e8
#define LONGEST_SIDE 32000
/* With more, a PDF or SVG is megabytes long, and slow to show or edit. */
#define MOST_FAINT_SEGMENTS 100000

typedef struct {
  RvPlot *plot;
  char *title;
} Panel;

struct RvFigure {
  RvDevice *device;
  RvPage page;
  int width, height; /* in pixels */
  int title_height;
  RvSurface surface; /* of each panel, below its title */
  int panel_count;
  Panel panels[];
};

static RvPage complete(RvPage page, int panels) {
  if (page.columns < 1)
    page.columns = panels == 2 || panels == 4 ? 2 : 3;
  page.columns = CLAMP(page.columns, 1, panels);
  if (page.width_mm <= 0)
    page.width_mm = page.columns > 1 ? RV_FIGURE_WIDE_MM : RV_FIGURE_NARROW_MM;
  const int rows = RV_GROUPS(panels, page.columns);
  if (page.height_mm <= 0)
    page.height_mm =
        MAX(MIN(rows * page.width_mm / page.columns * 0.78, TALLEST_USUAL_MM), rows * 40);
  if (page.dpi <= 0)
    page.dpi = USUAL_DPI;
  return page;
}

RvFigure *rv_figure_new(RvDevice *device, RvPage page, int panels, GError **error) {
  if (!rv_deferred_load("cairo", error))
    return NULL;
  page = complete(page, panels);
  const int rows = RV_GROUPS(panels, page.columns);
  const double width = round(page.width_mm / MM_PER_INCH * page.dpi),
               height = round(page.height_mm / MM_PER_INCH * page.dpi);
  if (page.width_mm / page.columns < SMALLEST_PANEL_MM ||
      page.height_mm / rows < SMALLEST_PANEL_MM) {
    g_set_error(error, RV_ERROR, RV_ERROR_USAGE,
                "A figure of %g × %g mm is too small: each panel needs %d mm each way",
                page.width_mm, page.height_mm, SMALLEST_PANEL_MM);
    return NULL;
  }
  if (width * height > MOST_PIXELS || MAX(width, height) > LONGEST_SIDE) {
    g_set_error(error, RV_ERROR, RV_ERROR_USAGE,
                "A figure of %.0f × %.0f pixels is over the limit of %.0f million, or %d a side: "
                "lower its size or resolution",
                width, height, MOST_PIXELS / 1e6, LONGEST_SIDE);
    return NULL;
  }
  RvFigure *self = g_malloc0(sizeof *self + panels * sizeof(Panel));
  *self = (RvFigure){rv_device_ref(device), page, (int)width, (int)height, .panel_count = panels};
  self->surface = (RvSurface){
      .width = self->width / page.columns, .scale = page.dpi / POINTS_PER_INCH, .paper = TRUE};
  self->title_height = panels > 1 ? (int)(1.8 * rv_theme_font_size(&self->surface)) : 0;
  self->surface.height = self->height / rows - self->title_height;
  return self;
}

void rv_figure_free(RvFigure *self) {
  for (int i = 0; i < self->panel_count; i++) {
    g_clear_pointer(&self->panels[i].plot, rv_plot_unref);
    g_free(self->panels[i].title);
  }
  rv_device_unref(self->device);
  g_free(self);
}

RvViewport rv_figure_get_viewport(const RvFigure *self, int panel) {
  const RvPlot *plot = self->panels[panel].plot;
  const RvRect area = plot ? rv_plot_area(plot, &self->surface)
                           : (RvRect){0, self->surface.width, 0, self->surface.height};
  return (RvViewport){.width = (int)(area.x1 - area.x0),
                      .height = (int)(area.y1 - area.y0),
                      .scale = self->surface.scale,
                      .paper = TRUE};
}

void rv_figure_set_panel(RvFigure *self, int panel, RvPlot *plot, const char *title) {
  const Panel old = self->panels[panel];
  self->panels[panel] = (Panel){rv_plot_ref(plot), g_utf8_make_valid(title, -1)};
  if (old.plot)
    rv_plot_unref(old.plot);
  g_free(old.title);
}

static char *panel_letter(int panel) {
  return panel < 26 ? g_strdup_printf("%c", 'a' + panel) : g_strdup_printf("%d", panel + 1);
}

static void paint_title(const RvFigure *self, RvPainter *painter, int panel, RvVertex corner) {
  const double unit = rv_theme_font_size(&self->surface);
  g_autofree char *letter = panel_letter(panel);
  RvText text = {
      letter,       corner.x + 0.5 * unit, corner.y + 1.5 * unit, .size = 8 * self->surface.scale,
      .bold = TRUE, .paper = TRUE,         .colour = 0x000000ff};
  painter->text(painter, &text);
  text.x += rv_text_width(&text) + 0.8 * unit;
  text.text = self->panels[panel].title;
  text.size = 7 * self->surface.scale;
  text.bold = FALSE;
  painter->text(painter, &text);
}

static void paint(const RvFigure *self, RvPainter painter, gsize most_faint_segments) {
  const RvSurface *surface = &self->surface;
  rv_paint_rect(&painter, (RvRect){0, self->width, 0, self->height},
                (RvPen){.colour = rv_theme_background(surface)});
  for (int i = 0; i < self->panel_count; i++) {
    const int column = i % self->page.columns, row = i / self->page.columns;
    const RvVertex corner = {column * surface->width, row * (surface->height + self->title_height)};
    if (self->title_height)
      paint_title(self, &painter, i, corner);
    painter.push(&painter, (RvRect){0, surface->width, 0, surface->height},
                 (RvVertex){corner.x, corner.y + self->title_height});
    g_autoptr(RvPlot) plot =
        rv_plot_flatten_faint(self->panels[i].plot, self->device, most_faint_segments);
    rv_paint_plot(&painter, plot, self->device, (RvRect){0}, surface);
    painter.pop(&painter);
  }
}

static void render_svg(const RvFigure *self, const char *provenance, GString *svg) {
  char width[G_ASCII_DTOSTR_BUF_SIZE], height[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(
      svg,
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
      "width=\"%smm\" height=\"%smm\""
      " viewBox=\"0 0 %d %d\" font-family=\"" RV_PAPER_FONTS
      "\" stroke-linejoin=\"round\">\n<metadata>",
      g_ascii_formatd(width, sizeof width, "%g", self->page.width_mm),
      g_ascii_formatd(height, sizeof height, "%g", self->page.height_mm), self->width,
      self->height);
  rv_svg_append_text(svg, provenance);
  g_string_append(svg, "</metadata>\n");
  paint(self, rv_painter_for_svg(svg), MOST_FAINT_SEGMENTS);
  g_string_append(svg, "</svg>\n");
}

static cairo_status_t paint_on(const RvFigure *self, cairo_surface_t *target, double scale) {
  cairo_t *cairo = cairo_create(target);
  cairo_scale(cairo, scale, scale);
  const gboolean is_image = cairo_surface_get_type(target) == CAIRO_SURFACE_TYPE_IMAGE;
  paint(self, rv_painter_for_cairo(cairo), is_image ? RV_FEW_SEGMENTS : MOST_FAINT_SEGMENTS);
  const cairo_status_t status = cairo_status(cairo);
  cairo_destroy(cairo);
  return status;
}

static cairo_status_t append_bytes(void *bytes, const unsigned char *data, unsigned int length) {
  g_string_append_len(bytes, (const char *)data, length);
  return CAIRO_STATUS_SUCCESS;
}

static cairo_status_t render_pdf(const RvFigure *self, const char *provenance, GString *bytes) {
  const double per_mm = POINTS_PER_INCH / MM_PER_INCH;
  cairo_surface_t *pdf = cairo_pdf_surface_create_for_stream(
      append_bytes, bytes, self->page.width_mm * per_mm, self->page.height_mm * per_mm);
  cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_CREATOR, "Ranvier");
  cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_SUBJECT, provenance);
  cairo_status_t status = paint_on(self, pdf, 1 / self->surface.scale);
  cairo_surface_finish(pdf);
  status = status ?: cairo_surface_status(pdf);
  cairo_surface_destroy(pdf);
  return status;
}

static cairo_status_t render_png(const RvFigure *self, const char *provenance, GString *bytes) {
  g_autofree guint32 *pixels = rv_new_large(guint32, (gsize)self->width * self->height);
  cairo_surface_t *image = cairo_image_surface_create_for_data(
      (guchar *)pixels, CAIRO_FORMAT_RGB24, self->width, self->height, self->width * 4);
  const cairo_status_t status = paint_on(self, image, 1);
  if (status == CAIRO_STATUS_SUCCESS) {
    cairo_surface_flush(image);
    rv_png_append(bytes,
                  &(RvPng){pixels, self->width, self->height, TRUE, self->page.dpi, provenance});
  }
  cairo_surface_destroy(image);
  return status;
}

static void render_csv(const RvFigure *self, const char *provenance, GString *csv) {
  /* With commas, a spreadsheet would take parts of it for cells, and perhaps for formulas. */
  g_autofree char *comment = g_strdelimit(g_strdup(provenance), ",\r\n", ' ');
  g_string_append_printf(csv, "# %s\n", comment);
  for (int i = 0; i < self->panel_count; i++) {
    g_autofree char *letter = panel_letter(i);
    rv_numbers_describe(csv, self->panels[i].plot, letter);
  }
  g_string_append(csv, RV_NUMBERS_HEADER);
  for (int i = 0; i < self->panel_count; i++) {
    g_autofree char *letter = panel_letter(i);
    rv_numbers_append(csv, self->panels[i].plot, self->device, letter);
  }
}

gboolean rv_figure_choose_format(const char *path, RvFigureFormat *format, GError **error) {
  static const char *const suffixes[] = {".svg", ".pdf", ".png", ".csv"};
  for (*format = 0; *format < G_N_ELEMENTS(suffixes); ++*format)
    if (rv_has_suffix(path, suffixes[*format]))
      return TRUE;
  return rv_fail_usage(error, "%s: a figure's name must end with .svg, .pdf, .png or .csv", path);
}

GString *rv_figure_render(RvFigure *self, RvFigureFormat format, const char *provenance,
                          GError **error) {
  g_autoptr(GString) bytes = g_string_new(NULL);
  cairo_status_t status = CAIRO_STATUS_SUCCESS;
  if (format == RV_FIGURE_SVG)
    render_svg(self, provenance, bytes);
  else if (format == RV_FIGURE_CSV)
    render_csv(self, provenance, bytes);
  else
    status = (format == RV_FIGURE_PDF ? render_pdf : render_png)(self, provenance, bytes);
  if (status != CAIRO_STATUS_SUCCESS) {
    g_set_error(error, RV_ERROR, RV_ERROR_FAILED, "The figure cannot be drawn: %s",
                cairo_status_to_string(status));
    return NULL;
  }
  return rv_device_sync(self->device, error) ? g_steal_pointer(&bytes) : NULL;
}
