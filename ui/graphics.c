#include "ui/graphics.h"

#include <epoxy/gl.h>

static GdkGLContext *context;
static GError *failure;
static RvCanvas *first_canvas; /* never shown: it keeps what all canvases share */
static const char *renderer = "OpenGL", *path;

static gboolean is_software(void) {
  static const char *const names[] = {"llvmpipe", "softpipe", "SwiftShader"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
    if (strstr(renderer, names[i]))
      return TRUE;
  return FALSE;
}

static gboolean ensure_first_canvas(GError **error) {
  g_autoptr(RvDevice) cpu = first_canvas ? NULL : rv_device_new(RV_DEVICE_CPU, 1, error);
  if (cpu)
    first_canvas = rv_canvas_new(cpu, error);
  return first_canvas != NULL;
}

static gboolean warm_up(gpointer unused) {
  gdk_gl_context_make_current(context);
  if (ensure_first_canvas(NULL))
    rv_canvas_warm_up(first_canvas, RV_PIXELS_PER_POINT);
  gdk_gl_context_clear_current();
  return G_SOURCE_REMOVE;
}

void rv_graphics_init(GdkDisplay *display) {
  context = gdk_display_create_gl_context(display, &failure);
  if (!context || !gdk_gl_context_realize(context, &failure))
    return;
  gdk_gl_context_make_current(context);
  renderer = g_intern_string((const char *)glGetString(GL_RENDERER));
  gdk_gl_context_clear_current();
  g_idle_add_full(G_PRIORITY_LOW, warm_up, NULL, NULL);
  /* GTK's own OpenGL renderer paints the whole window for each frame, which in software takes
   * longer than the plots do. Its Cairo renderer paints only what has changed. */
  if (is_software() && !g_getenv("GSK_RENDERER"))
    g_object_set_data(G_OBJECT(display), "gsk-renderer", "cairo");
}

GdkGLContext *rv_graphics_get_context(GError **error) {
  if (!failure)
    return g_object_ref(context);
  g_propagate_error(error, g_error_copy(failure));
  return NULL;
}

RvCanvas *rv_graphics_new_canvas(RvDevice *device, GError **error) {
  return ensure_first_canvas(error) ? rv_canvas_new_sibling(first_canvas, device) : NULL;
}

gboolean rv_graphics_needs_read_back(GtkWidget *widget) {
  return GSK_IS_CAIRO_RENDERER(gtk_native_get_renderer(gtk_widget_get_native(widget)));
}

GdkTexture *rv_graphics_read_back(int width, int height) {
  const gboolean is_es = gdk_gl_context_get_use_es(context);
  const gsize stride = 4 * (gsize)width;
  g_autofree guint8 *upwards = g_malloc(stride * height);
  guint8 *downwards = g_malloc(stride * height);
  glReadPixels(0, 0, width, height, is_es ? GL_RGBA : GL_BGRA, GL_UNSIGNED_BYTE, upwards);
  for (int row = 0; row < height; row++)
    memcpy(downwards + row * stride, upwards + (height - 1 - row) * stride, stride);
  g_autoptr(GBytes) bytes = g_bytes_new_take(downwards, stride * height);
  return gdk_memory_texture_new(
      width, height, is_es ? GDK_MEMORY_R8G8B8A8_PREMULTIPLIED : GDK_MEMORY_B8G8R8A8_PREMULTIPLIED,
      bytes, stride);
}

const char *rv_graphics_get_path(void) { return path ? path : failure ? "Cairo" : renderer; }

void rv_graphics_set_path(const char *upload, const GError *reason) {
  g_autofree char *text =
      upload ? g_strdup_printf("%s on %s, by %s",
                               gdk_gl_context_get_use_es(context) ? "OpenGL ES" : "OpenGL",
                               renderer, upload)
             : g_strconcat("Cairo, for want of OpenGL: ", reason->message, NULL);
  path = g_intern_string(text);
}
