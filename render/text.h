/* Single lines of plain text, through Pango. Any thread. */
#pragma once

#include "render/surface.h"

/* Font families, in order of preference. */
#define RV_PAPER_FONTS "Arial,Helvetica,Liberation Sans,sans-serif"

typedef struct {
  char *text;
  double x, y;     /* a point on the baseline */
  double align;    /* how much of the text lies before that point, from 0 to 1 */
  double size;     /* in pixels */
  gboolean turned; /* it reads upwards */
  gboolean bold, paper;
  RvColour colour; /* resolved */
} RvText;

double rv_text_width(const RvText *text);
/* The box around its capitals. */
RvRect rv_text_bounds(const RvText *text);
void rv_text_draw(const RvText *text, cairo_t *cairo);
void rv_cairo_set_colour(cairo_t *cairo, RvColour colour);

/* Each thread has fonts and layouts of its own. This frees them, for one that seldom draws text. */
void rv_text_forget_fonts(void);
