#include "render/layout-private.h"

#define KEY 0.75
#define TOP_LINE ((LINE + GAP) / 2)
#define ANNOTATION_SIZE 0.88

static GPtrArray *wrap(const RvLayout *self, const char *text, double width) {
  GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
  g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
  for (char **word = words; *word; word++) {
    g_autofree char *longer =
        lines->len ? g_strjoin(" ", lines->pdata[lines->len - 1], *word, NULL) : NULL;
    const gboolean fits = longer && width_of(self, longer) <= width;
    if (fits)
      g_ptr_array_remove_index(lines, lines->len - 1);
    g_ptr_array_add(lines, g_strdup(fits ? longer : *word));
  }
  return lines;
}

static GPtrArray *list_legend(const RvPlot *plot) {
  GPtrArray *entries = g_ptr_array_new();
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < plot->layers->len; i++) {
    RvLayer *layer = &g_array_index(plot->layers, RvLayer, i);
    const gboolean has_key = layer->kind != RV_LAYER_TEXT && layer->kind != RV_LAYER_HEATMAP &&
                             (layer->colour || (layer->kind != RV_LAYER_IMAGE && !layer->marks));
    if (has_key && layer->label && !(layer->flags & RV_STYLE_UNLISTED) &&
        g_hash_table_add(seen, layer->label))
      g_ptr_array_add(entries, layer);
  }
  return entries;
}

static double entry_width(const RvLayout *self, const RvLayer *layer) {
  return (KEY + GAP + 1) * em(self) + width_of(self, layer->label);
}

GPtrArray *rv_layout_footnote(const RvLayout *self, double area_width) {
  const RvPlot *plot = self->plot;
  if (!self->surface->paper || !plot->message || !plot->layers->len)
    return g_ptr_array_new();
  g_autoptr(GPtrArray) entries = list_legend(plot);
  double needed = width_of(self, plot->message) + 2 * em(self);
  for (guint i = 0; i < entries->len; i++)
    needed += entry_width(self, entries->pdata[i]);
  return needed <= area_width
             ? g_ptr_array_new()
             : wrap(self, plot->message, self->surface->width - 2 * EDGE * em(self));
}

static void add_key(RvLayout *self, const RvLayer *layer, double x, double y) {
  const double side = KEY * em(self);
  const RvColour own = rv_colour_resolve(layer->colour, self->surface->dark);
  const RvColour colour = (own & 0xff) < 0x80 ? own | 0xff : own;
  const gboolean hollow = layer->flags & RV_STYLE_HOLLOW, square = layer->flags & RV_STYLE_SQUARE;
  if (layer->kind == RV_LAYER_LINES || layer->kind == RV_LAYER_ENVELOPE)
    add_box(self, x, y - side / 8, side, side / 4, colour);
  else if (layer->kind == RV_LAYER_BARS || (square && !hollow))
    add_box(self, x, y - side / 2, side, side, colour);
  else
    add_text(self, square ? "□" : hollow ? "○" : "●", x + side / 2, y, 0.5)->colour = colour;
}

/* Above the plot, so that it hides nothing. Returns where it starts. */
static double add_legend(RvLayout *self) {
  const double unit = em(self), y = TOP_LINE * unit, spare = 2.5 * unit;
  g_autoptr(GPtrArray) entries = list_legend(self->plot);
  double length = 0;
  guint shown = 0;
  for (; shown < entries->len; shown++) {
    const double longer = length + entry_width(self, entries->pdata[shown]);
    if (longer + (shown + 1 < entries->len ? spare : 0) > self->area.x1 - self->area.x0 + unit)
      break;
    length = longer;
  }
  const double start = self->area.x1 - length - (shown < entries->len ? spare : 0);
  double x = start + unit;
  for (guint i = 0; i < shown; i++) {
    const RvLayer *layer = entries->pdata[i];
    add_key(self, layer, x, y);
    add_text(self, layer->label, x + (KEY + GAP) * unit, y, 0)->colour = ink(self);
    x += entry_width(self, layer);
  }
  if (shown < entries->len) {
    g_autofree char *rest = g_strdup_printf("+%u", entries->len - shown);
    add_text(self, rest, self->area.x1, y, 1);
  }
  return start;
}

static void add_lines(RvLayout *self, const GPtrArray *lines, double x, double y, double align) {
  for (guint i = 0; i < lines->len; i++)
    add_text(self, lines->pdata[i], x, y + (i + 0.5) * LINE * em(self), align);
}

/* Where the text's last clause starts, or NULL if it has only one. */
static char *find_last_clause(char *text) {
  char *found = NULL;
  for (char *mark = text; (mark = strpbrk(mark, ",;.")); mark++)
    found = mark[1] == ' ' ? mark : found;
  return found;
}

/* As many whole clauses as fit before `end`. They start above the axis if that makes room. */
static void add_caption(RvLayout *self, double end) {
  const double unit = em(self);
  g_autofree char *text = g_strdup(self->plot->message);
  while (width_of(self, text) > end - EDGE * unit) {
    char *clause = find_last_clause(text);
    if (!clause)
      return;
    *clause = '\0';
  }
  const double usual = self->area.x0 + GAP * unit;
  add_text(self, text, usual + width_of(self, text) <= end ? usual : EDGE * unit, TOP_LINE * unit,
           0);
}

static void add_message(RvLayout *self, double legend_start) {
  const RvRect area = self->area;
  const double unit = em(self);
  g_autoptr(GPtrArray) footnote = rv_layout_footnote(self, area.x1 - area.x0);
  if (!self->plot->layers->len) {
    g_autoptr(GPtrArray) lines =
        wrap(self, self->plot->message, MIN(area.x1 - area.x0 - 2 * unit, 32 * unit));
    add_lines(self, lines, (area.x0 + area.x1) / 2,
              (area.y0 + area.y1 - lines->len * LINE * unit) / 2, 0.5);
  } else if (footnote->len) {
    add_lines(self, footnote, EDGE * unit,
              self->surface->height - (GAP + footnote->len * LINE) * unit, 0);
  } else {
    add_caption(self, legend_start);
  }
}

/* Takes the place for a text, unless an earlier one has it or it leaves the surface. */
static gboolean claim(const RvLayout *self, GArray *taken, RvRect box) {
  const double space = GAP / 2 * em(self);
  for (guint i = 0; i < taken->len; i++) {
    const RvRect other = g_array_index(taken, RvRect, i);
    if (box.x0 < other.x1 + space && other.x0 < box.x1 + space && box.y0 < other.y1 + space &&
        other.y0 < box.y1 + space)
      return FALSE;
  }
  if (box.x0 < 0 || box.x1 > self->surface->width)
    return FALSE;
  g_array_append_val(taken, box);
  return TRUE;
}

static void add_annotation(RvLayout *self, const RvLayer *layer, GArray *taken) {
  const RvRect area = self->area;
  const double x = rv_layout_x(self, layer->extent.x0), y = rv_layout_y(self, layer->extent.y0);
  if (!(x >= area.x0 - 1 && x <= area.x1 + 1 && y >= area.y0 - 1 && y <= area.y1 + 1))
    return;
  const double across = layer->flags & RV_STYLE_LEFT ? 1 : layer->flags & RV_STYLE_RIGHT ? -1 : 0;
  const double down = layer->flags & RV_STYLE_TOP ? 1 : layer->flags & RV_STYLE_BOTTOM ? -1 : 0;
  RvText *text = add_text(self, layer->label, x + across * GAP * em(self),
                          y + down * LINE / 2 * em(self), (1 - across) / 2);
  text->size *= ANNOTATION_SIZE;
  if (layer->colour != RV_COLOUR_FAINT)
    text->colour = rv_colour_resolve(layer->colour, self->surface->dark);
  if (!claim(self, taken, rv_text_bounds(text)))
    g_array_set_size(self->texts, self->texts->len - 1);
}

void rv_layout_add_notes(RvLayout *self) {
  const RvPlot *plot = self->plot;
  const double legend_start = add_legend(self);
  if (plot->message && *plot->message)
    add_message(self, legend_start);
  g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(RvRect));
  for (guint i = 0; i < self->texts->len; i++) {
    const RvRect box = rv_text_bounds(&g_array_index(self->texts, RvText, i));
    g_array_append_val(taken, box);
  }
  for (guint i = 0; i < plot->layers->len; i++)
    if (g_array_index(plot->layers, RvLayer, i).kind == RV_LAYER_TEXT)
      add_annotation(self, &g_array_index(plot->layers, RvLayer, i), taken);
}
