/* json-glib 1.6 leaks parts of malformed JSON, which would hide every leak of ours. */
#include <dlfcn.h>
#include <json-glib/json-glib.h>
#include <sanitizer/lsan_interface.h>

gboolean json_parser_load_from_data(JsonParser *parser, const char *data, gssize length,
                                    GError **error) {
  static typeof(json_parser_load_from_data) *load;
  load = load ? load : dlsym(RTLD_NEXT, __func__);
  __lsan_disable();
  gboolean loaded = load(parser, data, length, error);
  __lsan_enable();
  return loaded;
}
