/* The sorter as its callers see it, on recordings whose spikes are known. */
#include "api/job.h"
#include "api/reader.h"
#include "scene.h"
#include "tests/support/support.h"

#include <math.h>

static RvSorting *sort_with(RvJob *job, RvRecording *recording) {
  g_autoptr(GError) error = NULL;
  RvSorting *sorting = rv_sort(job, recording, &error);
  g_assert_no_error(error);
  for (gint64 i = 0; i < sorting->spikes->count; i++) {
    g_assert_cmpint(sorting->spikes->times[i], >=, i ? sorting->spikes->times[i - 1] : 0);
    g_assert_cmpint(sorting->spikes->times[i], <, recording->samples);
  }
  return sorting;
}

static RvSorting *sort(const Scene *scene) {
  g_autoptr(RvJob) job = test_job_new(2, NULL);
  return sort_with(job, scene->recording);
}

static void assert_recovered(const Scene *scene, const RvSorting *sorting, double accuracy) {
  const RvUnit *found = NULL;
  for (int unit = 0; unit < scene->plan.units; unit++)
    g_assert_cmpfloat(scene_accuracy(scene, unit, sorting, &found), >=, accuracy);
  g_assert_cmpint(sorting->units->len, ==, scene->plan.units);
}

static const struct {
  const char *name;
  ScenePlan plan;
} plans[] = {
    {"wire", {.channels = 1, .units = 1, .rate = 20000}},
    {"tetrode-15khz", {.channels = 4, .units = 3, .rate = 15000}},
    {"tetrode-40khz", {.channels = 4, .units = 3, .rate = 40000}},
    {"tiny-with-offset", {.channels = 4, .units = 2, .gain = 1e-7, .offset = 20000}},
    {"upwards", {.channels = 4, .units = 2, .gain = -300}},
    {"collisions", {.channels = 8, .units = 2, .pair_ms = 1, .pair_every = 2, .seconds = 8}},
    {"absorbed",
     {.channels = 4, .units = 2, .pair_ms = 0.1, .pair_every = 8, .sizes = {4, 0.4}, .seconds = 8}},
    {"too-rare-to-learn",
     {.channels = 2, .units = 2, .rate = 12000, .seconds = 1000, .hz = 0.5, .rare = 14}},
    {"dense-firing",
     {.channels = 8, .units = 6, .rate = 15000, .seconds = 40, .hz = 40, .sizes = {0.5, 0.5}}},
    {"slow-change",
     {.channels = 4, .units = 1, .rate = 15000, .seconds = 30, .sizes = {3}, .shrinking = 0.7}},
    {"smaller-and-wider",
     {.channels = 12, .units = 1, .rate = 15000, .seconds = 15, .hz = 8, .sizes = {4}, .tired = 3}},
    {"like-two-together",
     {.channels = 4, .units = 3, .rate = 15000, .seconds = 10, .rare = 70, .blend = TRUE}},
    {"interleaved-shanks", {.channels = 18, .units = 6, .shanks = 3, .rate = 15000}},
    {"common-noise-whitened",
     {.channels = 40, .units = 3, .common = 60, .rate = 15000, .seconds = 2}},
    {"common-noise-referenced",
     {.channels = 100, .units = 5, .common = 60, .rate = 15000, .seconds = 2}},
};

static void test_plan(gconstpointer plan) {
  g_autoptr(Scene) scene = scene_new(*(const ScenePlan *)plan);
  g_autoptr(RvSorting) sorting = sort(scene);
  assert_recovered(scene, sorting, 0.95);
}

static void test_complex_spikes(void) {
  g_autoptr(Scene) scene = scene_new(
      (ScenePlan){.channels = 8, .units = 1, .seconds = 10, .hz = 40, .sizes = {3}, .complex = 10});
  g_autoptr(RvSorting) sorting = sort(scene);
  double all = ((const GArray *)scene->trains->pdata[0])->len;
  g_assert_cmpuint(sorting->units->len, ==, 2);
  g_assert_cmpfloat_with_epsilon(rv_sorting_get_unit(sorting, 0)->count, 0.9 * all, 3);
  g_assert_cmpfloat_with_epsilon(rv_sorting_get_unit(sorting, 1)->count, 0.1 * all, 3);
}

/* Spikes are closer together than chunks overlap, so every border has one. */
static void test_borders(void) {
  g_autoptr(Scene) scene =
      scene_new((ScenePlan){.channels = 4, .units = 1, .hz = 30000.0 / 262, .regular = TRUE});
  g_autoptr(RvSorting) sorting = sort(scene);
  assert_recovered(scene, sorting, 1);
}

static void test_measurements(void) {
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 14, .units = 3, .late = 0.9});
  g_autoptr(RvSorting) sorting = sort(scene);
  const RvSpikes *spikes = sorting->spikes;
  for (int unit = 0; unit < 3; unit++) {
    const RvUnit *found = NULL;
    g_assert_cmpfloat(scene_accuracy(scene, unit, sorting, &found), >, 0.97);
    const GArray *train = scene->trains->pdata[unit];
    double depth = 0, amplitude = 0, lag = 0;
    for (guint i = 0; i < found->count; i++) {
      depth += spikes->positions[2 * found->spikes[i] + 1] / (double)found->count;
      amplitude += spikes->amplitudes[found->spikes[i]] / (double)found->count;
    }
    for (guint i = 0; i < 10; i++)
      lag += (double)(spikes->times[found->spikes[i]] - g_array_index(train, gint64, i)) / 10;
    g_assert_cmpfloat_with_epsilon(lag, 0, 0.5);
    g_assert_cmpfloat_with_epsilon(depth, scene_depth(scene, unit), 4);
    g_assert_cmpfloat_with_epsilon(amplitude / scene_peak(unit), 0.92, 0.1);
    g_assert_cmpfloat_with_epsilon(-found->waveform.values[spikes->peak_sample] / amplitude, 1,
                                   0.04);
  }
  /* White noise keeps the share of its variance that the band is of the spectrum. */
  g_assert_cmpfloat_with_epsilon(spikes->noise[0], SCENE_NOISE * sqrt(6000 / 15000.0), 0.6);
  g_assert_null(spikes->drift);
}

static void test_drift(gconstpointer data) {
  int shanks = GPOINTER_TO_INT(data);
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 24 * shanks,
                                                 .units = 6 * shanks,
                                                 .shanks = shanks,
                                                 .drift = 30,
                                                 .rate = 15000,
                                                 .seconds = 12,
                                                 .hz = 30});
  g_autoptr(RvSorting) sorting = sort(scene);
  assert_recovered(scene, sorting, 0.95);
  const RvSpikes *spikes = sorting->spikes;
  g_assert_cmpint(spikes->drift_blocks, ==, shanks);
  const float *last = spikes->drift + (spikes->drift_bins - 1) * shanks;
  for (int shank = 0; shank < shanks; shank++)
    g_assert_cmpfloat_with_epsilon(last[shank] - spikes->drift[shank], shank ? -27 : 27, 5);
}

static void test_same_bits(void) {
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 20, .units = 5, .rate = 15000});
  g_autoptr(RvJob) one = test_job_new(1, "drift", "on", NULL);
  g_autoptr(RvJob) three = test_job_new(3, "drift", "on", NULL);
  g_autoptr(RvSorting) first = sort_with(one, scene->recording);
  g_autoptr(RvSorting) second = sort_with(three, scene->recording);
  const RvSpikes *a = first->spikes, *b = second->spikes;
  gsize features = sizeof(float) * a->feature_channels * a->feature_components;
  assert_recovered(scene, first, 0.95);
  g_assert_cmpmem(a->times, sizeof(gint64) * a->count, b->times, sizeof(gint64) * b->count);
  g_assert_cmpmem(a->templates, sizeof(gint32) * a->count, b->templates, sizeof(gint32) * b->count);
  g_assert_cmpmem(a->features, features * a->count, b->features, features * b->count);
  g_assert_cmpmem(a->positions, sizeof(float[2]) * a->count, b->positions,
                  sizeof(float[2]) * b->count);
}

static void test_nothing_to_find(void) {
  static const double durations[] = {6, 0.01};
  for (gsize i = 0; i < G_N_ELEMENTS(durations); i++) {
    g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 8, .seconds = durations[i]});
    g_autoptr(RvSorting) noise = sort(scene);
    g_assert_cmpint(noise->units->len, ==, 0);
    memset(scene->frames, 0, sizeof(float) * 8 * scene->recording->samples);
    g_autoptr(RvSorting) silence = sort(scene);
    g_assert_cmpint(silence->units->len, ==, 0);
  }
}

static void test_too_short(void) {
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 8, .seconds = 0.001});
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(GError) error = NULL;
  g_assert_null(rv_sort(job, scene->recording, &error));
  assert_contains(error->message, "lasts only 1 ms");
}

static void keep_partial(gpointer sortings, RvDocument *result) {
  g_ptr_array_add(sortings, rv_sorting_ref(result->sorting));
}

static void test_partial_results(void) {
  g_autoptr(Scene) scene =
      scene_new((ScenePlan){.channels = 4, .units = 3, .rate = 15000, .seconds = 20});
  g_autoptr(GPtrArray) partials = g_ptr_array_new_with_free_func((GDestroyNotify)rv_sorting_unref);
  g_autoptr(RvJob) job = test_job_new(2, NULL);
  job->listener = (RvListener){.partial = keep_partial, .data = partials};
  g_autoptr(RvSorting) heard = sort_with(job, scene->recording);
  g_autoptr(RvSorting) unheard = sort(scene);
  const RvSpikes *a = heard->spikes, *b = unheard->spikes;
  g_assert_cmpmem(a->times, sizeof(gint64) * a->count, b->times, sizeof(gint64) * b->count);
  g_assert_cmpmem(a->amplitudes, sizeof(float) * a->count, b->amplitudes, sizeof(float) * b->count);
  g_assert_cmpuint(partials->len, >=, 3);
  for (guint i = 0; i < partials->len; i++) {
    const RvSorting *partial = partials->pdata[i];
    const RvSpikes *spikes = partial->spikes;
    g_assert_cmpuint(partial->units->len, >=, 3);
    g_assert_cmpint(spikes->samples, <, a->samples);
    g_assert_cmpint(spikes->times[spikes->count - 1], <, spikes->samples);
    g_assert_cmpfloat_with_epsilon((double)spikes->count / (double)spikes->samples * 15000, 60, 20);
    g_assert_cmpint(rv_sorting_get_unit(partial, 0)->label, !=, RV_LABEL_UNSORTED);
  }
}

static void spoil(Scene *scene, double from, double to, float value) {
  for (gint64 i = (gint64)(from * scene->plan.rate) * scene->plan.channels;
       i < (gint64)(to * scene->plan.rate) * scene->plan.channels; i++)
    scene->frames[i] = value;
  for (guint unit = 0; unit < scene->trains->len; unit++) {
    GArray *train = scene->trains->pdata[unit];
    for (guint i = train->len; i-- > 0;) {
      double time = (double)g_array_index(train, gint64, i) / scene->plan.rate;
      if (time > from - 1e-3 && time < to + 1e-3)
        g_array_remove_index(train, i);
    }
  }
}

static void test_damage(void) {
  g_autoptr(Scene) scene =
      scene_new((ScenePlan){.channels = 8, .units = 2, .offset = 3000, .seconds = 6});
  for (gint64 i = 0; i < scene->recording->samples; i++) {
    scene->frames[i * 8 + 3] = 17;
    scene->frames[i * 8 + 6] += (float)g_test_rand_double_range(-300, 300);
  }
  spoil(scene, 1, 2, 0);
  for (int i = 0; i < 12; i++) {
    spoil(scene, 2.1 + 0.3 * i, 2.1001 + 0.3 * i, i % 2 ? NAN : INFINITY);
    spoil(scene, 2.2 + 0.3 * i, 2.203 + 0.3 * i, 32767);
  }
  g_autoptr(RvSorting) sorting = sort(scene);
  assert_recovered(scene, sorting, 0.95);

  g_autoptr(RvJob) job = test_job_new(2, NULL);
  g_autoptr(RvPreview) preview = rv_preview(job, scene->recording, NULL, 0, 100, NULL);
  for (int c = 0; c < 8; c++)
    g_assert_cmpint(preview->states[c], ==,
                    c == 3   ? RV_CHANNEL_DEAD
                    : c == 6 ? RV_CHANNEL_NOISY
                             : RV_CHANNEL_GOOD);
}

/* No half second is free of trouble, on one wire or on each in turn. */
static void test_loose_wires(gconstpointer wires) {
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 4, .units = 2, .seconds = 8});
  for (gint64 start = 3000, turn = 0; start < scene->recording->samples - 60; start += 9000, turn++)
    for (gint64 i = start; i < start + 60; i++)
      scene->frames[i * 4 + turn % GPOINTER_TO_INT(wires)] = 0;
  g_autoptr(RvSorting) sorting = sort(scene);
  assert_recovered(scene, sorting, 0.9);
}

static void test_mostly_blank(void) {
  g_autoptr(Scene) scene =
      scene_new((ScenePlan){.channels = 4, .units = 2, .rate = 15000, .seconds = 30});
  spoil(scene, 0, 28, 0);
  g_autoptr(RvSorting) sorting = sort(scene);
  assert_recovered(scene, sorting, 0.95);
}

static double power(const RvPreview *preview, RvSignal signal) {
  double sum = 0;
  for (gint64 i = 0; i < preview->count * preview->channel_count; i++)
    sum += pow(preview->signals[signal][i], 2);
  return sum / (double)preview->count / preview->channel_count;
}

static void test_preview(void) {
  enum { START = 10001, COUNT = 20000 };
  g_autoptr(Scene) scene =
      scene_new((ScenePlan){.channels = 4, .units = 1, .hz = 45, .regular = TRUE});
  g_autoptr(RvSorting) sorting = sort(scene);
  g_autoptr(RvJob) job = test_job_new(2, "threshold", "6", NULL);
  g_autoptr(RvPreview) preview = rv_preview(job, scene->recording, sorting, START, COUNT, NULL);
  g_assert_cmpmem(preview->signals[RV_SIGNAL_RAW], sizeof(float) * 4 * COUNT,
                  scene->frames + 4 * START, sizeof(float) * 4 * COUNT);
  const GArray *train = scene->trains->pdata[0];
  guint seen = 0;
  for (guint i = 0; i < train->len; i++) {
    gint64 time = g_array_index(train, gint64, i);
    if (time < START || time >= START + COUNT)
      continue;
    g_assert_cmpint(llabs(g_array_index(preview->detections, RvDetection, seen++).time - time), <=,
                    2);
    g_assert_cmpfloat(preview->signals[RV_SIGNAL_FILTERED][(time - START) * 4], <, -40);
  }
  g_assert_cmpuint(seen, ==, preview->detections->len);
  g_assert_cmpfloat(power(preview, RV_SIGNAL_WHITENED), >, 1.2);
  g_assert_cmpfloat(power(preview, RV_SIGNAL_RESIDUAL), <, 1);
}

static void test_threshold_reuses_calibration(void) {
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 4, .units = 2, .rate = 15000});
  g_autoptr(RvJob) job = test_job_new(2, NULL);
  job->cache = rv_cache_new(1 << 26);
  g_autoptr(RvSorting) all = sort_with(job, scene->recording);
  rv_settings_set(job->settings, "threshold", "500");
  g_autoptr(RvSorting) none = sort_with(job, scene->recording);
  g_assert_cmpuint(all->units->len, ==, 2);
  g_assert_cmpuint(none->units->len, ==, 0);
  g_assert_cmpuint(rv_cache_get_hits(job->cache), ==, 3);
}

static void test_slow_stream(void) {
  g_autoptr(Scene) scene = scene_new((ScenePlan){.channels = 4, .rate = 2500});
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(GError) error = NULL;
  g_assert_null(rv_sort(job, scene->recording, &error));
  assert_contains(error->message, "sampled at 2500 Hz");
}

static RvSorting *sort_sample(RvJob *job, const char *path) {
  g_autoptr(RvDocument) document = rv_open(job, path, NULL);
  g_assert_true(document && rv_document_choose_recording(job, document, NULL));
  return sort_with(job, document->recording);
}

static void test_locust(void) {
  g_autofree char *path = test_shared("data/flat/locust/locust_trial_01.raw");
  if (!path)
    return;
  g_autoptr(RvJob) job =
      test_job_new(2, "--rate", "15000", "--channels", "4", "--dtype", "int16", NULL);
  g_autoptr(RvSorting) sorting = sort_sample(job, path);
  int clean = 0;
  for (guint u = 0; u < sorting->units->len; u++) {
    const RvUnit *unit = sorting->units->pdata[u];
    guint short_intervals = 0;
    for (guint i = 1; i < unit->count; i++)
      short_intervals +=
          sorting->spikes->times[unit->spikes[i]] - sorting->spikes->times[unit->spikes[i - 1]] <
          30;
    clean += unit->count >= 40 && short_intervals * 100 < unit->count;
  }
  g_assert_cmpuint(sorting->units->len, <=, 12);
  g_assert_cmpint(clean, >=, 4);
}

static void test_no_geometry(void) {
  g_autofree char *path = test_shared("data/openephys/v0.5_cortex_16ch");
  if (!path)
    return;
  g_autoptr(RvJob) job = test_job_new(2, NULL);
  g_autoptr(RvSorting) sorting = sort_sample(job, path);
  g_assert_cmpuint(sorting->units->len, >=, 8);
  /* A few bits of background may point upwards, but nothing that passes for a neuron. */
  guint upward = 0;
  for (guint u = 0; u < sorting->units->len; u++) {
    const RvUnit *unit = rv_sorting_get_unit(sorting, u);
    gboolean downward = unit->waveform.values[sorting->spikes->peak_sample] < -20;
    g_assert_true(downward || unit->label != RV_LABEL_GOOD);
    upward += !downward;
  }
  g_assert_cmpuint(10 * upward, <, sorting->units->len);
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  for (gsize i = 0; i < G_N_ELEMENTS(plans); i++) {
    g_autofree char *path = g_strconcat("/sorter/recovers/", plans[i].name, NULL);
    g_test_add_data_func(path, &plans[i].plan, test_plan);
  }
  g_test_add_func("/sorter/complex-spikes", test_complex_spikes);
  g_test_add_func("/sorter/borders", test_borders);
  g_test_add_func("/sorter/measurements", test_measurements);
  g_test_add_data_func("/sorter/drift/one-shank", GINT_TO_POINTER(1), test_drift);
  g_test_add_data_func("/sorter/drift/two-shanks", GINT_TO_POINTER(2), test_drift);
  g_test_add_func("/sorter/same-bits", test_same_bits);
  g_test_add_func("/sorter/nothing-to-find", test_nothing_to_find);
  g_test_add_func("/sorter/too-short", test_too_short);
  g_test_add_func("/sorter/partial-results", test_partial_results);
  g_test_add_func("/sorter/damage", test_damage);
  g_test_add_data_func("/sorter/loose-wires/one", GINT_TO_POINTER(1), test_loose_wires);
  g_test_add_data_func("/sorter/loose-wires/all", GINT_TO_POINTER(4), test_loose_wires);
  g_test_add_func("/sorter/mostly-blank", test_mostly_blank);
  g_test_add_func("/sorter/preview", test_preview);
  g_test_add_func("/sorter/threshold-reuses-calibration", test_threshold_reuses_calibration);
  g_test_add_func("/sorter/slow-stream", test_slow_stream);
  g_test_add_func("/sorter/real/locust", test_locust);
  g_test_add_func("/sorter/real/no-geometry", test_no_geometry);
  return g_test_run();
}
