#include "compute/deferred.h"

#include <dlfcn.h>

char *rv_path_beside_library(const char *relative) {
  static const char inside = 0;
  Dl_info place;
  void *library = NULL;
  char folder[PATH_MAX] = "";
  if (dladdr1(&inside, &place, &library, RTLD_DL_LINKMAP))
    dlinfo(library, RTLD_DI_ORIGIN, folder);
  return g_canonicalize_filename(relative, folder);
}

static void *open_module(const char *library) {
  g_autofree char *name = g_strdup_printf("libranvier-%s.so", library);
  g_autofree char *path = rv_path_beside_library(name);
  return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

gboolean rv_deferred_fail(GError **error, const char *library, const char *cause) {
  g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "Ranvier cannot load its library “%s”: %s",
              library, cause);
  return FALSE;
}

gboolean rv_deferred_load(const char *library, GError **error) {
  return open_module(library) || rv_deferred_fail(error, library, dlerror());
}

gpointer rv_deferred_find(const char *library, const char *symbol, gpointer *kept) {
  void *module = open_module(library);
  gpointer address = module ? dlsym(module, symbol) : NULL;
  if (!address)
    g_error("%s was used without its library: %s", symbol, dlerror());
  g_atomic_pointer_set(kept, address);
  return address;
}
