/* Draws plots with OpenGL 3.3 or OpenGL ES 3.0. Every call needs the same GL context to be current.
 */
#pragma once

#include "render/surface.h"

typedef struct RvCanvas RvCanvas;

RvCanvas *rv_canvas_new(RvDevice *device, GError **error);
/* One that shares the other's shaders and texts, which take long to make. */
RvCanvas *rv_canvas_new_sibling(const RvCanvas *other, RvDevice *device);
void rv_canvas_free(RvCanvas *self);

/* Draws into the bound framebuffer. `visible` may differ from the plot's extent, so that a pan
 * shows at once, before the view has made a plot for it. */
void rv_canvas_draw(RvCanvas *self, RvPlot *plot, RvRect visible, const RvSurface *surface);

/* Draws a little of everything off the screen, since a driver finishes its shaders at first use. */
void rv_canvas_warm_up(RvCanvas *self, double scale);

/* How device buffers reach OpenGL, in words: for example "shared CUDA-OpenGL buffers". */
const char *rv_canvas_get_path(const RvCanvas *self);
