/* Under tests/core/with-slurm, the same batches go through Slurm. */
#include "tests/support/support.h"

static const char model[] =
    "ranvier: 1\ndt: 1*ms\nduration: 100*ms\nparameters: {N: 2, tau: 10*ms}\n"
    "populations:\n  cells: {size: N, equations: 'dv/dt = 1.01/tau : 1', threshold: v > 1, reset: "
    "v = 0}\n"
    "record: {spikes: [cells]}\n";

static const char *where(void) {
  return g_getenv("RANVIER_TEST_SLURM") ? "--slurm" : "--device=cpu";
}

static void assert_row(const TestRun *run, const char *pattern) {
  if (!g_regex_match_simple(pattern, run->out, G_REGEX_MULTILINE, 0))
    g_assert_cmpstr(run->out, ==, pattern);
}

static void test_sweep(void) {
  g_autofree char *input = test_write("it's $(a) model.yaml", model, -1),
                  *out = test_scratch("out");
  g_autoptr(TestRun) first = test_cli("batch", input, "-o", out, "--sweep", "N=1,3", where(), NULL);
  g_assert_cmpint(first->status, ==, 0);
  assert_row(first, "^it's \\$\\(a\\) model.yaml,N=1 +done +10 spikes");
  assert_row(first, "N=3 +done +30 spikes");

  g_autoptr(TestRun) wider =
      test_cli("batch", input, "-o", out, "--sweep", "N = 1, 3, 4; ", where(), NULL);
  assert_row(wider, "N=3 +skipped +30 spikes");
  assert_row(wider, "N=4 +done +40 spikes");

  g_autoptr(TestRun) changed =
      test_cli("batch", input, "-o", out, "--sweep", "N=1", "--set", "tau=20*ms", where(), NULL);
  g_assert_cmpint(changed->status, ==, 1);
  assert_row(changed, "N=1 +failed .*use --force");

  g_autoptr(GString) longer = g_string_new(model);
  g_string_replace(longer, "100*ms", "200*ms", 1);
  g_assert_true(g_file_set_contents(input, longer->str, -1, NULL));
  g_autoptr(TestRun) edited =
      test_cli("batch", input, "-o", out, "--sweep", "N=3", "--force", where(), NULL);
  assert_row(edited, "N=3 +done +60 spikes");
}

static void test_one_bad_recording(void) {
  g_autofree char *bad = test_write("monday/raw.bin", "", 0), *out = test_scratch("out");
  g_autofree gint16 *noise = g_new(gint16, 4 * 30000);
  for (int i = 0; i < 4 * 30000; i++)
    noise[i] = (gint16)g_test_rand_int_range(-50, 50);
  g_autofree char *good = test_write("tuesday/raw.bin", noise, sizeof(gint16[4 * 30000]));
  g_autoptr(TestRun) run =
      test_cli("batch", bad, good, "-o", out, "--rate", "30000", "--channels", "4", where(), NULL);
  g_assert_cmpint(run->status, ==, 1);
  assert_row(run, "^monday_raw.bin +failed .*the file is empty");
  assert_row(run, "^tuesday_raw.bin +done .* units");
  assert_contains(run->err, "1 of 2 tasks failed");
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/batch/sweep", test_sweep);
  g_test_add_func("/batch/one-bad-recording", test_one_bad_recording);
  return g_test_run();
}
