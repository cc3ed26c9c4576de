#include "compute/cpu/compiler.h"

#include "compute/host.h"

#include <glib/gstdio.h>
#include <gmodule.h>

const char *const rv_isa_names[RV_ISA_COUNT] = {"baseline", "avx2", "avx512"};

static const char *const isa_options[RV_ISA_COUNT] = {
    "", " -march=x86-64-v3", " -march=x86-64-v4 -mprefer-vector-width=512"};

static char *find_compiler(GError **error) {
  const char *name = g_getenv("RANVIER_CC") ? g_getenv("RANVIER_CC") : "cc";
  char *path = g_find_program_in_path(name);
  if (!path)
    g_set_error(error, RV_DEVICE_ERROR, RV_DEVICE_ERROR_COMPILE,
                "models need a C compiler, and \"%s\" was not found: install gcc, or name one in "
                "RANVIER_CC",
                name);
  return path;
}

static char *list_options(RvDevice *device, RvProgramFlags flags) {
  return g_strconcat("-std=gnu11 -O2 -fno-strict-aliasing -shared -fPIC -pipe -w -fopenmp-simd "
                     "-fno-math-errno -fno-trapping-math -DRV_BUILD=cpu -ffp-contract=",
                     flags & RV_PROGRAM_UNFUSED ? "off" : "fast", isa_options[device->isa], NULL);
}

/* The file's size and date stand for its version, which would take a process to ask for. */
char *rv_cc_describe(RvDevice *device, RvProgramFlags flags, GError **error) {
  g_autofree char *compiler = find_compiler(error);
  if (!compiler)
    return NULL;
  GStatBuf status = {0};
  g_stat(compiler, &status);
  g_autofree char *options = list_options(device, flags);
  return g_strdup_printf("%s %ld %ld %s", compiler, (long)status.st_size, (long)status.st_mtime,
                         options);
}

static gboolean write_file(const char *folder, const char *name, const char *text, GError **error) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  g_autofree char *parent = g_path_get_dirname(path);
  g_mkdir_with_parents(parent, 0700);
  return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static gboolean run_compiler(RvDevice *device, RvProgramFlags flags, const char *folder,
                             const char *path, GError **error) {
  g_autofree char *compiler = find_compiler(error);
  if (!compiler)
    return FALSE;
  g_autofree char *options = list_options(device, flags);
  g_auto(GStrv) words = g_strsplit(options, " ", -1);
  g_autofree char *source = g_build_filename(folder, "program.c", NULL);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, compiler);
  g_strv_builder_addv(builder, (const char **)words);
  g_strv_builder_add_many(builder, "-I", folder, source, "-o", path, "-lm", NULL);
  g_auto(GStrv) command = g_strv_builder_end(builder);

  g_autofree char *log = NULL;
  int status = 0;
  if (!g_spawn_sync(NULL, command, NULL,
                    G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                    &log, &status, error))
    return FALSE;
  if (status != 0)
    g_set_error(error, RV_DEVICE_ERROR, RV_DEVICE_ERROR_COMPILE, "%s failed:\n%.4000s", compiler,
                log);
  return status == 0;
}

gboolean rv_cc_compile(RvDevice *device, const char *source, const RvHeader *headers,
                       RvProgramFlags flags, const char *path, GError **error) {
  g_autofree char *folder = g_dir_make_tmp("ranvier-XXXXXX", error);
  if (!folder)
    return FALSE;
  gboolean done = write_file(folder, "program.c", source, error);
  for (; done && headers->name; headers++)
    done = write_file(folder, headers->name, headers->text, error);
  done = done && run_compiler(device, flags, folder, path, error);
  rv_remove_tree(folder);
  return done;
}

gpointer rv_cc_load(RvDevice *device, const char *path, GError **error) {
  return g_module_open_full(path, G_MODULE_BIND_LOCAL, error);
}

void rv_cc_unload(RvDevice *device, gpointer module) { g_module_close(module); }

gboolean rv_cc_bind(RvDevice *device, gpointer module, RvKernel *kernel) {
  g_autofree char *symbol = g_strconcat(kernel->name, "_cpu", NULL);
  return g_module_symbol(module, symbol, (gpointer *)&kernel->cpu[device->isa]);
}
