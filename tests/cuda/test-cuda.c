/* Whole commands on the stand-in for the CUDA driver, with and without injected faults. */
#include "tests/support/support.h"

#include "app/host.h"

#include <unistd.h>

static TestRun *run_on(const char *device, const char *fault, const char *verb, const char *input,
                       const char *setting) {
  g_autofree char *name = g_strconcat(device, g_str_equal(verb, "sort") ? "" : ".h5", NULL);
  g_autofree char *output = test_scratch(name);
  g_setenv("STAND_IN_FAULT", fault, TRUE);
  TestRun *run = test_cli(verb, input, "-o", output, "--device", device, "--force", "--json",
                          "--set", setting, NULL);
  if (run->status != 0)
    g_assert_cmpstr(run->err, ==, "");
  g_assert_cmpint(run->status, ==, 0);
  return run;
}

static double get_member(const char *json, const char *name) {
  g_autoptr(JsonNode) report = json_from_string(json, NULL);
  return json_object_get_double_member(json_node_get_object(report), name);
}

static double get_figure(const TestRun *run, const char *name) {
  return get_member(run->out, name);
}

static char *write_recording(void) {
  return test_write("cells.recipe",
                    "recipe: 1\nchannels: 4\nunits: 2\nseconds: 2\nsampling_rate: "
                    "15000\nslowest_rate: 20\nfastest_rate: 30\nsmallest_peak: 120\n",
                    -1);
}

static double score(const char *truth, const char *device) {
  g_autofree char *sorting = test_scratch(device);
  g_autoptr(TestRun) run = test_cli("compare", truth, sorting, "--json", "--device", "cpu", NULL);
  g_assert_cmpint(run->status, ==, 0);
  return get_figure(run, "mean_accuracy");
}

/* Returns the stand-in's counts. */
static char *sort_and_count(const char *recording, const char *fault, double accuracy) {
  g_autofree char *path = test_scratch("counts.json");
  g_setenv("STAND_IN_COUNTS", path, TRUE);
  g_autoptr(TestRun) run = run_on("cuda", fault, "sort", recording, "--seed=1");
  g_unsetenv("STAND_IN_COUNTS");
  assert_contains(run->out, "cuda (stand-in)");
  g_assert_cmpfloat_with_epsilon(score(recording, "cuda"), accuracy, 0.005);
  char *counts = NULL;
  g_assert_true(g_file_get_contents(path, &counts, NULL, NULL));
  g_test_message("%s", counts);
  return counts;
}

/* A card too small to keep the signal is sent it again for each pass, a chunk at a time. */
static void test_sort(void) {
  g_autofree char *recording = write_recording();
  g_autoptr(TestRun) cpu = run_on("cpu", "", "sort", recording, "--seed=1");
  double expected = score(recording, "cpu");
  g_assert_cmpfloat(expected, >, 0.9);
  g_autofree char *kept = sort_and_count(recording, "", expected);
  g_assert_cmpfloat(get_member(kept, "launches"), <, 250);
  g_assert_cmpfloat(get_member(kept, "waits"), <, 160);
  g_assert_cmpfloat(get_member(kept, "allocations"), <, 150);
  g_assert_cmpfloat(get_member(kept, "pageable_copies"), ==, 0);
  g_autofree char *streamed = sort_and_count(recording, "small:2", expected);
  g_assert_cmpfloat(get_member(streamed, "bytes_up"), >, 1.5 * get_member(kept, "bytes_up"));
}

static void test_follow(void) {
  g_autofree char *recipe = write_recording(), *recording = test_scratch("recording");
  g_autofree char *output = test_scratch("followed");
  g_setenv("STAND_IN_FAULT", "", TRUE);
  test_run_free(test_cli("synthesize", recipe, "-o", recording, "--device=cpu", NULL));
  g_autoptr(TestRun) run = test_cli("sort", recording, "-o", output, "--follow", "--idle=0",
                                    "--json", "--device=cuda", NULL);
  g_assert_cmpint(run->status, ==, 0);
  assert_contains(run->out, "cuda (stand-in)");
  g_assert_cmpfloat(score(recording, "followed"), >, 0.9);
}

static GArray *read_spikes(const char *name) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autofree char *path = test_scratch(name);
  g_autoptr(RvDocument) document = rv_open(job, path, NULL);
  const RvSpikeTrain *train = document->activity->trains->pdata[0];
  GArray *spikes = g_array_copy(train->steps);
  for (guint i = 0; i < spikes->len; i++)
    g_array_index(spikes, gint64, i) =
        g_array_index(spikes, gint64, i) << 32 | g_array_index(train->neurons, guint32, i);
  return spikes;
}

static TestRun *simulate(const char *device, const char *fault, const char *name) {
  g_autofree char *relative = g_strdup_printf("tests/network/models/%s.yaml", name);
  g_autofree char *model = test_source(relative);
  return run_on(device, fault, "simulate", model, "--duration=0.05");
}

static void assert_same_spikes(const char *name) {
  g_autoptr(GArray) expected = read_spikes("cpu.h5"), found = read_spikes(name);
  g_assert_cmpuint(expected->len, >, 0);
  g_assert_cmpmem(found->data, found->len * sizeof(gint64), expected->data,
                  expected->len * sizeof(gint64));
}

static void test_simulate(gconstpointer name) {
  g_autoptr(TestRun) cpu = simulate("cpu", "", name);
  g_autoptr(TestRun) gpu = simulate("cuda", "", name);
  assert_contains(gpu->out, "cuda (stand-in)");
  assert_same_spikes("cuda.h5");
}

static JsonNode *sweep_on(const char *device, const char *model) {
  g_setenv("STAND_IN_FAULT", "", TRUE);
  g_autoptr(TestRun) run =
      test_cli("sweep", model, "--vary=drive=2..3 by 0.05", "--json", "--device", device, NULL);
  g_assert_cmpint(run->status, ==, 0);
  g_autoptr(JsonNode) report = json_from_string(run->out, NULL);
  return json_object_dup_member(json_node_get_object(report), "table");
}

/* 21 runs of 200 steps each. */
static void test_sweep_takes_few_launches(void) {
  g_autofree char *model =
      test_write("small.yaml",
                 "ranvier: 1\nduration: 20*ms\nparameters: {drive: 2}\n"
                 "populations: {cells: {size: 3, equations: 'dv/dt = (drive - v)/(4*ms) : 1',\n"
                 "                      threshold: v > 1, reset: v = 0, initial: {v: rand()}}}\n"
                 "projections: {loop: {from: cells, to: cells, connect: {condition: i != j}, "
                 "on_pre: v -= 0.1}}\n",
                 -1);
  g_autofree char *path = test_scratch("counts.json"), *counts = NULL;
  g_autoptr(JsonNode) expected = sweep_on("cpu", model);
  g_setenv("STAND_IN_COUNTS", path, TRUE);
  g_autoptr(JsonNode) found = sweep_on("cuda", model);
  g_unsetenv("STAND_IN_COUNTS");
  g_assert_true(json_node_equal(found, expected));
  g_assert_true(g_file_get_contents(path, &counts, NULL, NULL));
  g_test_message("%s", counts);
  g_assert_cmpfloat(get_member(counts, "launches"), >, 0);
  g_assert_cmpfloat(get_member(counts, "launches"), <, 40);
}

/* The stand-in is too slow to run these for long, but the real NVRTC compiles each. */
static void test_example_compiles(gconstpointer name) {
  g_autofree char *relative = g_strdup_printf("models/%s.yaml", (const char *)name);
  g_autofree char *model = rv_data_path(relative);
  g_autoptr(TestRun) run = run_on("cuda", "idle:1", "simulate", model, "--duration=0.0001");
  assert_contains(run->out, "cuda (stand-in)");
}

static void add_each(const char *prefix, const char *names, GTestDataFunc test) {
  g_auto(GStrv) list = g_strsplit(names, " ", -1);
  for (char **name = list; *name; name++) {
    g_autofree char *path = g_strconcat(prefix, *name, NULL);
    g_test_add_data_func(path, g_intern_string(*name), test);
  }
}

static void test_faults_in_a_simulation(void) {
  const char *cases[][3] = {
      {"allocation:3", "trying again with smaller batches", "cuda (stand-in)"},
      {"memory:1", "continuing on the CPU", "cpu ("},
      {"memory:9", "continuing on the CPU", "cpu ("},
      {"launch:1", "continuing on the CPU", "cpu ("},
      {"launch:2", "continuing on the CPU", "cpu ("},
  };
  test_run_free(simulate("cpu", "", "currents"));
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(TestRun) run = simulate("cuda", cases[i][0], "currents");
    assert_contains(run->err, cases[i][1]);
    assert_contains(run->out, cases[i][2]);
    assert_same_spikes("cuda.h5");
  }
}

static void test_faults_in_a_sort(void) {
  g_autofree char *recording = write_recording();
  g_autoptr(TestRun) cpu = run_on("cpu", "", "sort", recording, "--seed=1");
  for (int round = 0; round < 4; round++) {
    g_autofree char *fault =
        g_strdup_printf("%s:%d", round % 2 ? "memory" : "launch", g_test_rand_int_range(1, 40));
    g_autoptr(TestRun) run = run_on("cuda", fault, "sort", recording, "--seed=1");
    assert_contains(run->err, "continuing on the CPU");
    g_assert_cmpfloat(get_figure(run, "spikes"), ==, get_figure(cpu, "spikes"));
  }
}

/* It never fires, so its many synapses weigh in the choice of a device and cost nothing. */
static TestRun *simulate_silent(const char *fault, const char *neurons, const char *synapses,
                                const char *duration, const char *threads) {
  g_autofree char *model = rv_data_path("models/cuba.yaml"), *output = test_scratch("many.h5");
  g_setenv("STAND_IN_FAULT", fault, TRUE);
  TestRun *run =
      test_cli("simulate", model, "-o", output, "--force", "--json", "--set", neurons, "--set",
               synapses, "--set", "E_leak=-60", "--duration", duration, "--threads", threads, NULL);
  g_assert_cmpint(run->status, ==, 0);
  return run;
}

/* Returns whether the GPU was tried. */
static gboolean simulate_too_large(const char *fault) {
  g_autoptr(TestRun) run = simulate_silent(fault, "N=3000000", "K=100000", "0.002", "1");
  assert_contains(run->out, "cpu (");
  return strstr(run->err, "is free on the GPU; continuing on the CPU") != NULL;
}

static void test_a_gpu_must_earn_trust(void) {
  g_autofree char *records =
      g_build_filename(g_get_user_cache_dir(), "ranvier", "trusted-gpus", NULL);
  rv_remove_tree(records);
  g_assert_false(simulate_too_large("results:1"));
  g_autofree char *recording = write_recording();
  g_autoptr(TestRun) brief = run_on("auto", "", "sort", recording, "--seed=1");
  assert_contains(brief->out, "cpu (");
  g_assert_false(g_file_test(records, G_FILE_TEST_EXISTS));
  g_assert_true(simulate_too_large("small:1"));
  g_assert_true(g_file_test(records, G_FILE_TEST_EXISTS));
}

static void test_auto_weighs_the_work(void) {
  g_assert_true(simulate_too_large("small:1")); /* an idle GPU could not pass the self-test */
  const char *cases[][5] = {
      {"N=200000", "K=35000", "0.05", "1", "cuda (stand-in)"},
      {"N=200000", "K=35000", "0.05", "2", g_get_num_processors() > 1 ? "cpu (" : "cuda ("},
      {"N=200000", "K=35000", "0.005", "1", "cpu ("},
      {"N=1000", "K=1", "30", "1", "cpu ("},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(TestRun) run =
        simulate_silent("idle:1", cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
    assert_contains(run->out, cases[i][4]);
  }
}

/* One such run would not repay starting the GPU. */
static void test_auto_weighs_a_whole_sweep(void) {
  g_assert_true(simulate_too_large("small:1"));
  g_autofree char *model = rv_data_path("models/cuba.yaml"),
                  *path = test_scratch("sweep-counts.json"), *counts = NULL;
  g_setenv("STAND_IN_FAULT", "idle:1", TRUE);
  g_setenv("STAND_IN_COUNTS", path, TRUE);
  g_autoptr(TestRun) run = test_cli("sweep", model, "--seeds=12", "--set=N=200000", "--set=K=35000",
                                    "--duration=0.005", "--threads=1", NULL);
  g_unsetenv("STAND_IN_COUNTS");
  g_assert_cmpint(run->status, ==, 0);
  g_assert_true(g_file_get_contents(path, &counts, NULL, NULL));
  g_assert_cmpfloat(get_member(counts, "allocations"), >, 0);
}

static void test_gpus_are_taken_in_turn(void) {
  const char *cases[][3] = {{"OMPI_COMM_WORLD_LOCAL_RANK", "1", "cuda (stand-in 1)"},
                            {"SLURM_ARRAY_TASK_ID", "5", "cuda (stand-in 2)"},
                            {"SLURM_LOCALID", "3", "cuda (stand-in)"}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_setenv(cases[i][0], cases[i][1], TRUE);
    g_autoptr(TestRun) run = simulate("cuda", "gpus:3", "currents");
    g_unsetenv(cases[i][0]);
    assert_contains(run->out, cases[i][2]);
  }
}

static void test_profile(void) {
  g_autofree char *path = test_scratch("profile.txt"), *profile = NULL;
  g_setenv("RANVIER_GPU_PROFILE", path, TRUE);
  test_run_free(simulate("cuda", "", "currents"));
  g_unsetenv("RANVIER_GPU_PROFILE");
  test_run_free(simulate("cpu", "", "currents"));
  assert_same_spikes("cuda.h5");
  g_assert_true(g_file_get_contents(path, &profile, NULL, NULL));
  g_assert_true(g_regex_match_simple("^ +[0-9.]+ +[1-9][0-9]* +[1-9][0-9]* +\\w+$", profile,
                                     G_REGEX_MULTILINE, 0));
}

/* The real NVRTC must compile without the loader ever searching for its builtins. */
static void test_builtins_need_no_path(void) {
  g_autofree char *stand_in = g_strdup(g_getenv("LD_LIBRARY_PATH"));
  g_autofree char *driver = g_build_filename(stand_in, "libcuda.so.1", NULL);
  g_autofree char *link = test_scratch("libcuda.so.1"), *folder = g_path_get_dirname(link);
  g_assert_cmpint(symlink(driver, link), ==, 0);
  g_setenv("LD_LIBRARY_PATH", folder, TRUE);
  g_setenv("LD_DEBUG", "libs", TRUE);
  g_autoptr(TestRun) run = simulate("cuda", "", "currents");
  g_unsetenv("LD_DEBUG");
  g_setenv("LD_LIBRARY_PATH", stand_in, TRUE);
  assert_contains(run->err, "CUDA failed in loading a model's kernels");
  g_assert_null(strstr(run->err, "find library=libnvrtc-builtins"));
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_autofree char *stand_in = rv_prefix_path("tests/cuda/stand-in");
  g_setenv("LD_LIBRARY_PATH", stand_in, TRUE);
  g_test_add_func("/cuda/sort", test_sort);
  g_test_add_func("/cuda/follow", test_follow);
  g_test_add_func("/cuda/builtins", test_builtins_need_no_path);
  add_each("/cuda/simulate/", "alpha currents gap-junctions hodgkin-huxley operators shunting stdp",
           test_simulate);
  g_test_add_func("/cuda/sweep", test_sweep_takes_few_launches);
  add_each("/cuda/examples/", "adex brunel coba cobahh cuba microcircuit stdp",
           test_example_compiles);
  g_test_add_func("/cuda/faults/simulation", test_faults_in_a_simulation);
  g_test_add_func("/cuda/faults/sort", test_faults_in_a_sort);
  g_test_add_func("/cuda/trust", test_a_gpu_must_earn_trust);
  g_test_add_func("/cuda/auto", test_auto_weighs_the_work);
  g_test_add_func("/cuda/auto-sweep", test_auto_weighs_a_whole_sweep);
  g_test_add_func("/cuda/turns", test_gpus_are_taken_in_turn);
  g_test_add_func("/cuda/profile", test_profile);
  return g_test_run();
}
