#include "app/report/pages.h"

#include "api/metric.h"
#include "api/reduce.h"
#include "app/figure/figure.h"
#include "app/report/facts.h"

/* In mm. */
#define MARGIN 14
#define TOP 24
#define BOTTOM (RV_SHEET_HEIGHT - MARGIN)
#define WIDTH (RV_SHEET_WIDTH - 2 * MARGIN)
#define GUTTER 4
#define LINE 4.6
#define FACT_LINE 3.3

#define LINE_LETTERS 110
#define FACT_LETTERS 38
#define FACT_COLUMNS 4
#define MOST_FACT_ROWS 20

static RvSheet *new_sheet(const char *name, const char *heading, gboolean plain) {
  RvSheet *sheet = rv_sheet_new(name, plain);
  rv_sheet_add_text(sheet, MARGIN, TOP - 6, 14, TRUE, heading);
  return sheet;
}

/* As much as fits on a line, up to a space if there is one; `text` moves past it. */
static char *take_line(const char **text, glong letters) {
  const char *start = *text, *end = start;
  for (glong n = 0; *end && n < letters; n++)
    end = g_utf8_next_char(end);
  const char *space = *end ? g_strrstr_len(start, end - start + 1, " ") : NULL;
  end = space && space > start ? space : end;
  *text = end + strspn(end, " ");
  return g_strndup(start, end - start);
}

static void add_words(GPtrArray *sheets, const RvReport *report) {
  g_autoptr(GPtrArray) facts = rv_list_session_facts(report->document, report->responses);
  double y = INFINITY;
  for (guint i = 0; i < facts->len; i++) {
    g_autofree char *fact = g_utf8_make_valid(facts->pdata[i], -1);
    const gboolean heads = *fact == RV_HEADING;
    y += heads ? LINE : 0;
    for (const char *rest = fact + heads; *rest; y += LINE) {
      if (y > BOTTOM) {
        g_ptr_array_add(sheets, new_sheet("Summary", report->title, FALSE));
        y = TOP + LINE;
      }
      g_autofree char *line = take_line(&rest, LINE_LETTERS);
      rv_sheet_add_text(sheets->pdata[sheets->len - 1], MARGIN, y, heads ? 11 : 9, heads, line);
    }
  }
}

/* Cell `index` of two columns and some rows below `top`. */
static RvRect find_cell(double top, int rows, int index) {
  const double width = (WIDTH + GUTTER) / 2.0, height = (BOTTOM - top + GUTTER) / rows;
  const int row = index / 2, column = index % 2;
  return (RvRect){MARGIN + column * width, MARGIN + (column + 1) * width - GUTTER,
                  top + row * height, top + (row + 1) * height - GUTTER};
}

/* Adds the next of `cells` plots, unless the view is absent or has nothing to show. */
static gboolean add_view(RvJob *job, const RvReport *report, const RvSelection *selection,
                         const char *name, RvSheet *sheet, RvRect box, int *cells, GError **error) {
  const RvView *view = rv_find_view(report->views, name);
  const RvScene scene = {report->document, selection, rv_sheet_get_viewport(box)};
  if (!view)
    return TRUE;
  g_autoptr(RvPlot) plot = view->draw(job, &scene, error);
  if (plot && plot->layers->len) {
    rv_sheet_add_plot(sheet, box, view->title, plot);
    ++*cells;
  }
  return plot != NULL;
}

static void add_noise(RvJob *job, const RvSpikes *spikes, RvSheet *sheet, RvRect box) {
  const RvViewport viewport = rv_sheet_get_viewport(box);
  g_autofree RvPoint *points = g_new(RvPoint, spikes->channel_count);
  RvAxis x = {"Noise", rv_spikes_get_unit(spikes)}, y = {"Depth", "µm", INFINITY, -INFINITY};
  if (spikes->unplaced)
    y = (RvAxis){"Channel", NULL, y.min, y.max, RV_AXIS_INTEGER};
  for (int c = 0; c < spikes->channel_count; c++) {
    const RvChannel *site = &spikes->channels[c];
    points[c] = (RvPoint){spikes->noise[c], spikes->unplaced ? site->column : site->y};
    x.max = fmax(x.max, 1.1 * points[c].x);
    y.min = MIN(y.min, points[c].y);
    y.max = MAX(y.max, points[c].y);
  }
  const double margin = MAX(0.03 * (y.max - y.min), 1);
  y.min -= margin, y.max += margin, x.max = x.max ?: 1;
  g_autoptr(RvPlot) plot = rv_plot_new(&viewport, x, y);
  rv_plot_add_points(plot, job->device, &points->x, NULL, spikes->channel_count,
                     (RvStyle){rv_colour_nth(0), 2.5F});
  rv_sheet_add_plot(sheet, box, "Noise of each channel", plot);
}

GPtrArray *rv_report_draw_session(RvJob *job, const RvReport *report, GError **error) {
  static const struct {
    const char *name, *views[6];
    gboolean is_optional; /* it is all from the recording, which may be unreadable */
  } pages[] = {{"Signal and drift", {"traces", "probe", "drift"}},
               {"Raw signal", {"noise", "spectrum"}, TRUE},
               {"Yield", {"clusters", "raster", "waveforms", "response-map"}}};
  g_autoptr(GPtrArray) sheets = g_ptr_array_new_with_free_func((GDestroyNotify)rv_sheet_free);
  g_autoptr(RvSelection) nothing = rv_selection_new();
  const RvSpikes *spikes = report->document->sorting->spikes;
  add_words(sheets, report);
  for (gsize page = 0; page < G_N_ELEMENTS(pages); page++) {
    g_autoptr(RvSheet) sheet = new_sheet(pages[page].name, pages[page].name, FALSE);
    g_autoptr(GError) failure = NULL;
    int cells = 0;
    if (page == 0 && spikes->noise)
      add_noise(job, spikes, sheet, find_cell(TOP, 2, cells++));
    for (const char *const *name = pages[page].views; *name; name++)
      if (!add_view(job, report, nothing, *name, sheet, find_cell(TOP, 2, cells), &cells,
                    pages[page].is_optional ? &failure : error)) {
        if (!failure)
          return NULL;
        rv_job_note(job, "The report shows no %s: %s", *name, failure->message);
        break;
      }
    if (cells)
      g_ptr_array_add(sheets, g_steal_pointer(&sheet));
  }
  for (guint i = 0; i < sheets->len; i++)
    rv_sheet_paint(sheets->pdata[i], job->device);
  return g_steal_pointer(&sheets);
}

/* Gives how far down the page they reach. */
static double add_unit_facts(RvSheet *sheet, const RvUnit *unit, const GArray *columns) {
  g_autoptr(GPtrArray) facts = rv_list_unit_facts(unit, columns);
  const guint rows = CLAMP(RV_GROUPS(facts->len, FACT_COLUMNS), 1, MOST_FACT_ROWS);
  for (guint i = 0; i < MIN(facts->len, rows * FACT_COLUMNS); i++) {
    g_autofree char *fact = g_utf8_make_valid(facts->pdata[i], -1),
                    *line = g_utf8_substring(fact, 0, MIN(g_utf8_strlen(fact, -1), FACT_LETTERS));
    const guint column = i / rows, row = i % rows;
    rv_sheet_add_text(sheet, MARGIN + column * (double)WIDTH / FACT_COLUMNS, TOP + row * FACT_LINE,
                      7, FALSE, line);
  }
  return TOP + rows * FACT_LINE;
}

RvSheet *rv_report_draw_unit(RvJob *job, const RvReport *report, const RvUnit *unit,
                             GError **error) {
  static const char *const views[] = {"waveforms",    "correlograms", "amplitudes", "firing",
                                      "trial-raster", "psth",         "tuning"};
  const int rows = report->responses ? 4 : 3, count = report->responses ? G_N_ELEMENTS(views) : 4;
  g_autofree char *name = g_strdup_printf("Unit %d", unit->id),
                  *heading = g_strdup_printf("%s: %s%s", name, rv_label_get_name(unit->label),
                                             unit->curated ? "" : ", by a model");
  g_autoptr(RvSheet) sheet = new_sheet(name, heading, TRUE);
  g_autoptr(RvSelection) selection = rv_selection_new();
  g_array_append_val(selection->units, unit->id);
  const double top = add_unit_facts(sheet, unit, report->columns);
  /* The waveforms lie along the probe, and take the first column's first two cells. */
  RvRect tall = find_cell(top, rows, 0);
  tall.y1 = find_cell(top, rows, 2).y1;
  for (int i = 0, cells = 0; i < count; i++) {
    const RvRect box = cells ? find_cell(top, rows, cells + (cells > 1)) : tall;
    if (!add_view(job, report, selection, views[i], sheet, box, &cells, error))
      return NULL;
  }
  rv_sheet_paint(sheet, job->device);
  return g_steal_pointer(&sheet);
}
