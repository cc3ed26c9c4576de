#include "support.h"

#include "app/host.h"
#include "config.h"

#include <dlfcn.h>
#include <sys/wait.h>

static char *scratch;

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* What a graphics driver keeps in its own variables would pass for a leak once it was unloaded. */
int dlclose(void *handle) { return 0; }

/* GLib lets go of its first table of quarks on purpose, when GTK makes it grow. So what libraries
 * allocate as they are loaded is left out of the leak check. */
__attribute__((section(".preinit_array"),
               used)) static void (*before_loading)(void) = __lsan_disable;
__attribute__((constructor)) static void after_loading(void) { __lsan_enable(); }
#endif

void test_init(int *argc, char ***argv) {
  static char seed[] = "--seed=R02S00000001000000020000000300000004";
  static char **seeded;
  seeded = g_new0(char *, *argc + 2);
  memcpy(seeded + 1, *argv, *argc * sizeof(char *));
  seeded[0] = seeded[1];
  seeded[1] = seed;
  *argv = seeded;
  ++*argc;

  g_autofree char *cache = rv_prefix_path("tests/cache");
  g_setenv("XDG_CACHE_HOME", cache, FALSE);
  g_test_init(argc, argv, NULL);
  g_auto(GStrv) problems = rv_load_plugins();
  for (char **problem = problems; *problem; problem++)
    g_test_message("%s", *problem);
}

RvJob *test_job_new(int threads, ...) {
  g_autoptr(GError) error = NULL;
  gboolean cuda = g_strcmp0(g_getenv("RANVIER_TEST_DEVICE"), "cuda") == 0;
  g_autoptr(RvDevice) device =
      rv_device_new(cuda ? RV_DEVICE_CUDA : RV_DEVICE_CPU, threads, &error);
  g_assert_no_error(error);
  RvJob *job = rv_job_new(device, NULL);
  va_list pairs;
  va_start(pairs, threads);
  for (const char *name; (name = va_arg(pairs, const char *));)
    rv_settings_set(job->settings, name, va_arg(pairs, const char *));
  va_end(pairs);
  return job;
}

static void remove_scratch(gpointer unused) {
  rv_remove_tree(scratch);
  g_clear_pointer(&scratch, g_free);
}

char *test_scratch(const char *name) {
  if (!scratch) {
    scratch = g_dir_make_tmp("ranvier-test-XXXXXX", NULL);
    g_test_queue_destroy(remove_scratch, NULL);
  }
  return g_build_filename(scratch, name, NULL);
}

char *test_write(const char *name, const void *contents, gssize size) {
  char *path = test_scratch(name);
  g_autofree char *folder = g_path_get_dirname(path);
  g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
  g_assert_true(
      g_file_set_contents_full(path, contents, size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
  return path;
}

char *test_source(const char *relative) { return g_build_filename(RV_SOURCE_DIR, relative, NULL); }

char *test_shared(const char *relative) {
  g_autofree char *path = g_canonicalize_filename(relative, RV_SOURCE_DIR "/../shared");
  if (g_file_test(path, G_FILE_TEST_EXISTS))
    return g_steal_pointer(&path);
  g_test_skip_printf("../shared/%s is absent", relative);
  return NULL;
}

char *test_cli_path(void) { return rv_prefix_path("app/ranvier-cli"); }

TestRun *test_cli(const char *first, ...) {
  g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(words, test_cli_path());
  va_list rest;
  va_start(rest, first);
  for (const char *word = first; word; word = va_arg(rest, const char *))
    g_ptr_array_add(words, g_strdup(word));
  va_end(rest);
  g_ptr_array_add(words, NULL);

  g_autoptr(GError) error = NULL;
  TestRun *run = g_new0(TestRun, 1);
  int status = 0;
  g_spawn_sync(NULL, (char **)words->pdata, NULL, G_SPAWN_DEFAULT, NULL, NULL, &run->out, &run->err,
               &status, &error);
  g_assert_no_error(error);
  run->status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  return run;
}

void test_run_free(TestRun *run) {
  g_free(run->out);
  g_free(run->err);
  g_free(run);
}
