/* Systems that are not like a developer's. This program stands in for a few of their functions. */
#include "app/commands/commands.h"
#include "compute/deferred.h"
#include "tests/support/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define STAND_IN __attribute__((visibility("default")))

STAND_IN int flock(int fd, int operation) {
  errno = ENOLCK;
  return -1;
}

STAND_IN int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags) {
  errno = flags ? EINVAL : EACCES;
  return flags || g_file_test(new, G_FILE_TEST_IS_DIR)
             ? -1
             : (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
}

STAND_IN int rename(const char *old, const char *new) {
  return renameat2(AT_FDCWD, old, AT_FDCWD, new, 0);
}

static int deny_thread_safety(bool *safe) { return *safe = false; }

STAND_IN gpointer rv_deferred_find(const char *library, const char *symbol, gpointer *kept) {
  typeof(rv_deferred_find) *find = dlsym(RTLD_NEXT, __func__);
  return g_str_equal(symbol, "H5is_library_threadsafe") ? deny_thread_safety
                                                        : find(library, symbol, kept);
}

static const char *missing_library;

STAND_IN void *dlopen(const char *file, int mode) {
  typeof(dlopen) *load = dlsym(RTLD_NEXT, __func__);
  return load(missing_library && file && strstr(file, missing_library) ? "/absent.so" : file, mode);
}

static void test_no_rename_over_folders(void) {
  g_autofree char *target = test_scratch("result"), *marker = test_scratch("result/marker"),
                  *earlier = test_scratch("result.earlier-1");
  g_mkdir(target, 0750);
  for (const char *const *text = (const char *const[]){"old", "new", NULL}; *text; text++) {
    g_autoptr(RvOutput) output = rv_output_new_folder(target, TRUE, "marker", NULL);
    g_autofree char *draft = g_build_filename(rv_output_get_path(output), "marker", NULL);
    g_assert_true(g_file_set_contents(draft, *text, -1, NULL) && rv_output_commit(output, NULL));
    g_autofree char *found = rv_read_text(marker, 10, NULL);
    g_assert_cmpstr(found, ==, *text);
    g_assert_false(g_file_test(earlier, G_FILE_TEST_EXISTS));
  }
  GStatBuf status;
  g_stat(target, &status);
  g_assert_cmpint(status.st_mode & 0777, ==, 0750);
}

static void test_no_locks(void) {
  g_autofree char *target = test_scratch("figure.svg"),
                  *ended = g_strdup_printf("%d on %s", G_MAXINT, g_get_host_name());
  g_free(test_write(".figure.svg.partial/lock.holder", ended, -1));
  RvOutput *first = rv_output_new_file(target, FALSE, NULL);
  g_autoptr(GError) error = NULL;
  g_assert_null(rv_output_new_file(target, FALSE, &error));
  assert_contains(error->message, "another program is writing it");
  rv_output_free(first);
  rv_output_free(rv_output_new_file(target, FALSE, NULL));
}

static void test_hdf5_without_threads(void) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autofree char *path = test_scratch("out.nwb");
  g_autoptr(RvDocument) document = rv_open(job, RV_DEMO_PATH, NULL);
  g_autoptr(RvSpikes) spikes = rv_spikes_new(document->recording);
  document->sorting = rv_sorting_new(spikes, NULL);
  g_autoptr(GError) error = NULL;
  g_assert_false(rv_export(job, document, NULL, path, &error));
  assert_contains(error->message, "not thread-safe");
}

typedef struct {
  const char *library, *command, *input, *output;
} Need;

static const Need needs[] = {
    {"hdf5", "info", "tests/network-files/format-1.h5"},
    {"hdf5", "export", "tests/units/version-1/result", "units.nwb"},
    {"matio", "info", NULL},
    {"cairo", "figure", "tests/units/version-1/result", "figure.svg"},
    {"cairo", "report", "tests/units/version-1/result", "report.pdf"},
    {"zip", "synthesize", RV_DEMO_PATH, "recording"},
    {"lapack", "sort", RV_DEMO_PATH, "sorted"},
};

static char *find_input(const Need *need) {
  if (!need->input)
    return test_write("map.mat", "MATLAB", -1);
  return g_str_equal(need->input, RV_DEMO_PATH) ? g_strdup(need->input) : test_source(need->input);
}

/* It runs in a process of its own, which has not loaded the library. */
static void test_missing_library(gconstpointer data) {
  if (!g_test_subprocess()) {
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed();
    return;
  }
  const Need *need = data;
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autofree char *input = find_input(need),
                  *output = need->output ? test_scratch(need->output) : NULL;
  g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)rv_document_unref);
  g_autoptr(JsonObject) report = json_object_new();
  g_autoptr(GString) summary = g_string_new(NULL);
  g_autoptr(GError) error = NULL;
  RvCall call = {inputs, output, report, summary};
  missing_library = need->library;
  g_assert_false(rv_command_run(rv_registry_find(RV_KIND_COMMAND, need->command), job,
                                (const char *[]){input, NULL}, &call, &error));
  g_clear_pointer(&call.result, rv_document_unref);
  assert_contains(error->message, "cannot load its library");
  g_assert_false(output && g_file_test(output, G_FILE_TEST_EXISTS));
  g_autoptr(RvJob) later = test_job_new(1, NULL);
  g_assert_true(rv_job_check(later, NULL));
}

/* qemu-user accepts a limit and keeps none. */
static gboolean can_limit_addresses(void) {
  struct rlimit usual, tried = {1UL << 60, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &usual);
  gboolean accepted = setrlimit(RLIMIT_AS, &tried) == 0 && getrlimit(RLIMIT_AS, &tried) == 0;
  setrlimit(RLIMIT_AS, &usual);
  if (accepted && usual.rlim_max == RLIM_INFINITY && tried.rlim_cur != RLIM_INFINITY)
    return TRUE;
  g_test_skip("addresses are limited already, or cannot be");
  return FALSE;
}

/* The limit is counted from what the process has already, which under a sanitizer is a lot. */
static void test_limited_addresses(void) {
  static const char header[128] = "\x93NUMPY\1\0\x76\0{'descr': '<i8', 'fortran_order': False, "
                                  "'shape': (300000000,), }";
  g_autofree char *times = test_write("big/spike_times.npy", header, sizeof header);
  g_free(test_write("big/params.py", "sample_rate = 30000\n", -1));
  g_assert_cmpint(truncate(times, sizeof header + 8 * 300000000L), ==, 0);
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  struct rlimit usual;
  getrlimit(RLIMIT_AS, &usual);
  if (!can_limit_addresses())
    return;
  const gsize vast = 1UL << 60, room = 1UL << 30;
  setrlimit(RLIMIT_AS, &(struct rlimit){vast, RLIM_INFINITY});
  setrlimit(RLIMIT_AS, &(struct rlimit){vast - rv_host_free_addresses() + room, RLIM_INFINITY});
  g_autoptr(GError) error = NULL;
  g_autoptr(RvDocument) document = rv_open(job, times, &error);
  g_autoptr(RvDevice) device = rv_device_new(RV_DEVICE_CPU, 1024, NULL);
  setrlimit(RLIMIT_AS, &usual);
  assert_contains(error->message, "opening its spikes needs 10.8");
  g_assert_cmpint(rv_device_get_threads(device), ==, 2);
}

/* OpenBLAS tries for ever to get its buffer. */
static void test_sort_under_tight_limit(void) {
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
  g_test_skip("a sanitizer needs terabytes of addresses");
#else
  if (!can_limit_addresses())
    return;
  g_autofree char *cli = test_cli_path(), *output = test_scratch("sorted"), *said = NULL;
  g_autofree char *input = test_source("tests/units/version-1/raw/recording.bin");
  char *words[] = {
      "prlimit",      "--as=125000000",      "--cpu=20", cli,  "sort", input, "--rate=20000",
      "--channels=8", "--probe=linear-20um", "--trust",  "-o", output, NULL};
  int status = 0;
  g_assert_true(
      g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &said, &status, NULL));
  assert_contains(said, "recording.bin: sorting it needs at least");
  g_assert_cmpint(status, ==, 1 << 8);
#endif
}

static void test_damaged_program_cache(void) {
  g_autofree char *cache = test_scratch("cache"), *usual = g_strdup(g_getenv("XDG_CACHE_HOME")),
                  *output = test_scratch("run.h5");
  g_autofree char *model = test_write(
      "model.yaml",
      "ranvier: 1\nduration: 1*ms\npopulations: {a: {size: 2, equations: 'dv/dt = 1/ms : 1'}}\n",
      -1);
  g_setenv("XDG_CACHE_HOME", cache, TRUE);
  for (int round = 0; round < 2; round++) {
    g_autoptr(TestRun) run = test_cli("simulate", model, "-o", output, "--force", NULL);
    g_assert_cmpint(run->status, ==, 0);
    g_autoptr(GPtrArray) programs = RV_FIND_FILES(cache, "");
    g_assert_cmpuint(programs->len, >, 0);
    for (guint i = 0; i < programs->len; i++)
      g_assert_cmpint(truncate(programs->pdata[i], 2000), ==, 0);
  }
  g_setenv("XDG_CACHE_HOME", usual, TRUE);
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/systems/no-rename-over-folders", test_no_rename_over_folders);
  g_test_add_func("/systems/no-locks", test_no_locks);
  g_test_add_func("/systems/hdf5-without-threads", test_hdf5_without_threads);
  for (const Need *need = needs; need < needs + G_N_ELEMENTS(needs); need++) {
    g_autofree char *path = g_strdup_printf("/systems/%s-without-%s", need->command, need->library);
    g_test_add_data_func(path, need, test_missing_library);
  }
  g_test_add_func("/systems/limited-addresses", test_limited_addresses);
  g_test_add_func("/systems/sort-under-tight-limit", test_sort_under_tight_limit);
  g_test_add_func("/systems/damaged-program-cache", test_damaged_program_cache);
  return g_test_run();
}
