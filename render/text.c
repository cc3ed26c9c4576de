#include "render/text.h"

#include "lib/deferred/cairo-deferred.h"

enum { MOST_LAYOUTS = 1024 };

/* Shaping costs more than the rest of a frame's layout, and the same labels come again and again.
 */
typedef struct {
  PangoContext *context;
  GHashTable *layouts;
} Shaper;

static void free_shaper(gpointer data) {
  Shaper *shaper = data;
  g_hash_table_unref(shaper->layouts);
  g_object_unref(shaper->context);
  g_free(shaper);
}

static GPrivate own_shaper = G_PRIVATE_INIT(free_shaper);

void rv_text_forget_fonts(void) {
  if (!g_private_get(&own_shaper))
    return;
  g_private_replace(&own_shaper, NULL);
  pango_cairo_font_map_set_default(NULL);
}

static Shaper *thread_shaper(void) {
  Shaper *shaper = g_private_get(&own_shaper);
  if (shaper)
    return shaper;
  shaper = g_new(Shaper, 1);
  shaper->context = pango_font_map_create_context(pango_cairo_font_map_get_default());
  shaper->layouts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_ON);
  pango_cairo_context_set_font_options(shaper->context, options);
  cairo_font_options_destroy(options);
  g_private_set(&own_shaper, shaper);
  return shaper;
}

static PangoLayout *shape(const RvText *text) {
  Shaper *shaper = thread_shaper();
  const int size = pango_units_from_double(text->size);
  g_autofree char *key = g_strdup_printf("%d %d %d %s", size, text->bold, text->paper, text->text);
  PangoLayout *layout = g_hash_table_lookup(shaper->layouts, key);
  if (layout)
    return layout;

  PangoFontDescription *font = pango_font_description_new();
  pango_font_description_set_family_static(font, text->paper ? RV_PAPER_FONTS
                                                             : "Adwaita Sans,Cantarell,sans-serif");
  pango_font_description_set_weight(font, text->bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
  pango_font_description_set_absolute_size(font, size);
  layout = pango_layout_new(shaper->context);
  pango_layout_set_font_description(layout, font);
  pango_font_description_free(font); /* g_autoptr() would link Pango at the start */
  pango_layout_set_single_paragraph_mode(layout, TRUE);
  pango_layout_set_text(layout, text->text, -1);
  if (g_hash_table_size(shaper->layouts) >= MOST_LAYOUTS)
    g_hash_table_remove_all(shaper->layouts);
  g_hash_table_insert(shaper->layouts, g_steal_pointer(&key), layout);
  return layout;
}

double rv_text_width(const RvText *text) {
  int width;
  pango_layout_get_size(shape(text), &width, NULL);
  return pango_units_to_double(width);
}

RvRect rv_text_bounds(const RvText *text) {
  const double length = rv_text_width(text), before = text->align * length,
               height = 0.7 * text->size;
  return text->turned
             ? (RvRect){text->x - height, text->x, text->y + before - length, text->y + before}
             : (RvRect){text->x - before, text->x - before + length, text->y - height, text->y};
}

void rv_cairo_set_colour(cairo_t *cairo, RvColour colour) {
  cairo_set_source_rgba(cairo, (colour >> 24) / 255.0, (colour >> 16 & 0xff) / 255.0,
                        (colour >> 8 & 0xff) / 255.0, (colour & 0xff) / 255.0);
}

void rv_text_draw(const RvText *text, cairo_t *cairo) {
  cairo_save(cairo);
  cairo_translate(cairo, round(text->x), round(text->y));
  cairo_rotate(cairo, text->turned ? -G_PI_2 : 0);
  cairo_move_to(cairo, text->align != 0 ? -round(text->align * rv_text_width(text)) : 0, 0);
  rv_cairo_set_colour(cairo, text->colour);
  pango_cairo_show_layout_line(cairo, pango_layout_get_line_readonly(shape(text), 0));
  cairo_new_path(cairo);
  cairo_restore(cairo);
}
