/* The display's OpenGL. */
#pragma once

#include "render/canvas.h"

#include <gtk/gtk.h>

#define RV_PIXELS_PER_POINT (96.0 / 72.0)

/* Call it once, before any window is shown. */
void rv_graphics_init(GdkDisplay *display);
/* The one context that all plots share, which may be OpenGL or OpenGL ES. The caller unrefs it. */
GdkGLContext *rv_graphics_get_context(GError **error);

/* That context must be current. */
RvCanvas *rv_graphics_new_canvas(RvDevice *device, GError **error);

/* Whether GTK paints without OpenGL. It then reads a GL area back so slowly that it is better done
 * here: rv_graphics_read_back() gives what the bound framebuffer holds. */
gboolean rv_graphics_needs_read_back(GtkWidget *widget);
GdkTexture *rv_graphics_read_back(int width, int height);

/* How plots reach the screen, in words. */
const char *rv_graphics_get_path(void);
/* `upload` says how buffers get to OpenGL; NULL if plots are drawn without it, for `reason`. */
void rv_graphics_set_path(const char *upload, const GError *reason);
