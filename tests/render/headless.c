#include "headless.h"

#include "render/texture.h"

static EGLDisplay find_cuda_display(void) {
  EGLDeviceEXT devices[32];
  EGLint count = 0;
  if (epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device"))
    eglQueryDevicesEXT(G_N_ELEMENTS(devices), devices, &count);
  for (int i = 0; i < count; i++) {
    EGLAttrib ordinal = -1;
    if (eglQueryDeviceAttribEXT(devices[i], EGL_CUDA_DEVICE_NV, &ordinal) && ordinal == 0)
      return eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
  }
  return EGL_NO_DISPLAY;
}

Headless headless_open(const RvDevice *device, gboolean embedded, int width, int height) {
  static const EGLint core[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3,
                                EGL_NONE};
  static const EGLint es[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
  Headless self = {rv_device_get_kind(device) == RV_DEVICE_CUDA ? find_cuda_display() : NULL};
  if (!self.display)
    self.display = eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
  g_assert_true(eglInitialize(self.display, NULL, NULL));
  eglBindAPI(embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
  self.context =
      eglCreateContext(self.display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, embedded ? es : core);
  g_assert_true(eglMakeCurrent(self.display, EGL_NO_SURFACE, EGL_NO_SURFACE, self.context));
  g_assert_cmpint(epoxy_is_desktop_gl(), ==, !embedded);
  rv_framebuffer_bind_new(width, height); /* which goes with the context */
  return self;
}

void headless_close(Headless *self) {
  eglMakeCurrent(self->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglDestroyContext(self->display, self->context);
  eglTerminate(self->display);
}
