/* PNG through libpng, since Cairo's writer stores neither a resolution nor a comment. */
#pragma once

#include "api/plot.h"

typedef struct {
  const guint32 *pixels; /* from the top: RvColour or, if opaque, 0xRRGGBB as in Cairo */
  int width, height;
  gboolean opaque;
  double dpi;          /* or 0 */
  const char *comment; /* or NULL */
} RvPng;

void rv_png_append(GString *bytes, const RvPng *image);
