/* An OpenGL context and a framebuffer, with no display. */
#pragma once

#include "compute/device.h"

#include <epoxy/egl.h>

typedef struct {
  EGLDisplay display;
  EGLContext context;
} Headless;

/* Makes it current. It is drawn by the GPU that `device` stands for, if EGL has that. */
Headless headless_open(const RvDevice *device, gboolean embedded, int width, int height);
void headless_close(Headless *self);
