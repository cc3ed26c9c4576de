/* Plots that look the same and are quicker to draw, since layers of very many lines have become
 * images. Call these on the worker that made the plot, and sync the device afterwards. */
#pragma once

#include "api/plot.h"

/* Up to this many are drawn as quickly one by one. */
enum { RV_FEW_SEGMENTS = 8000 };

/* For the screen, in either theme. A GPU needs none of it. */
RvPlot *rv_plot_flatten(RvPlot *plot, RvDevice *device);
/* For paper: only faint lines, such as single spikes, and only if there are over `most_segments`.
 * They become one image, in the place of the first. */
RvPlot *rv_plot_flatten_faint(RvPlot *plot, RvDevice *device, gsize most_segments);
