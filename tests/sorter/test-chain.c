/* The signal chain, on recordings with one trouble each. The same recording without the trouble is
 * the reference. */
#include "api/metric.h"
#include "api/plugin.h"
#include "api/reader.h"
#include "scene.h"
#include "tests/support/support.h"

#include <math.h>

#define RATE 15000

typedef struct {
  Scene *scene;
  RvJob *job;
  GString *notes;
  float *clean; /* the chain's signal before any trouble */
  gsize count;  /* of its values */
} Bench;

static void bench_clear(Bench *bench) {
  scene_free(bench->scene);
  rv_job_free(bench->job);
  g_string_free(bench->notes, TRUE);
  g_free(bench->clean);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static void keep_note(gpointer notes, const char *message) {
  g_string_append_printf(notes, "%s\n", message);
}

static float *read_all(const Bench *bench) {
  g_autoptr(GError) error = NULL;
  g_autoptr(RvSignalChain) chain = rv_signal_chain_new(bench->job, bench->scene->recording, &error);
  g_assert_no_error(error);
  float *frames = g_new(float, bench->count);
  g_assert_true(rv_signal_chain_read(chain, 0, chain->recording->samples, frames, NULL));
  return frames;
}

static Bench bench_new(ScenePlan plan) {
  plan.rate = plan.rate ?: RATE;
  Bench bench = {scene_new(plan), test_job_new(2, NULL), g_string_new(NULL)};
  bench.job->listener = (RvListener){.note = keep_note, .data = bench.notes};
  bench.count = bench.scene->recording->samples * plan.channels;
  bench.clean = read_all(&bench);
  return bench;
}

/* The rms of what the trouble leaves in the signal, in sd of the noise. */
static double measure_harm(const Bench *bench) {
  g_autofree float *troubled = read_all(bench);
  double sum = 0;
  for (gsize i = 0; i < bench->count; i++)
    sum += troubled[i] != 0 ? pow(troubled[i] - bench->clean[i], 2) : 0;
  return sqrt(sum / (double)bench->count) / SCENE_NOISE;
}

static RvSorting *sort(const Bench *bench, double accuracy) {
  g_autoptr(GError) error = NULL;
  RvSorting *sorting = rv_sort(bench->job, bench->scene->recording, &error);
  g_assert_no_error(error);
  const RvUnit *found = NULL;
  for (int unit = 0; unit < bench->scene->plan.units; unit++)
    g_assert_cmpfloat(scene_accuracy(bench->scene, unit, sorting, &found), >=, accuracy);
  return sorting;
}

static double count_blank_seconds(const RvSorting *sorting, int shank) {
  const RvSpikes *spikes = sorting->spikes;
  return (double)(spikes->samples - rv_spikes_count_observed(spikes, shank, 0, spikes->samples)) /
         spikes->rate;
}

/* Adds size(channel) * wave(seconds) throughout. */
static void add(const Bench *bench, double (*size)(const RvChannel *), double (*wave)(double)) {
  const RvRecording *recording = bench->scene->recording;
  g_autofree double *sizes = g_new(double, recording->channel_count);
  for (int c = 0; c < recording->channel_count; c++)
    sizes[c] = size(&recording->channels[c]);
  for (gint64 i = 0; i < recording->samples; i++) {
    double value = wave((double)i / recording->rate);
    for (int c = 0; value != 0 && c < recording->channel_count; c++)
      bench->scene->frames[i * recording->channel_count + c] += (float)(sizes[c] * value);
  }
}

static double everywhere(const RvChannel *site) { return g_test_rand_double_range(0.8, 1.2); }
static double either_sign(const RvChannel *site) { return g_test_rand_double_range(-1, 1.5); }
static double near_tip(const RvChannel *site) { return everywhere(site) * exp(-site->y / 200); }
static double on_shank_1(const RvChannel *site) { return everywhere(site) * (site->shank == 1); }
static double near_wire(const RvChannel *site) { return 1 / (1 + site->y / 90); }
static double in_layer(const RvChannel *site) { return exp(-pow((site->y - 100) / 110, 2)); }
static double on_site_5(const RvChannel *site) { return site->column == 5; }

static double hiss(double seconds) { return g_test_rand_double_range(-1.73, 1.73); }
static double light(double seconds) {
  double ms = 1e3 * fmod(seconds, 0.137);
  return ms < 20 ? -1500 * exp(-ms / 2) * (1 - exp(-ms / 0.15)) : 0;
}
static double stripes(double seconds) {
  double x = (fmod(seconds, 0.093) - 0.05) / 0.17e-3;
  return fabs(x) < 5 ? 100 * x * exp(-x * x / 2) : 0;
}
static double knocks(double seconds) {
  double x = (fmod(seconds, 0.21) - 0.1) / 0.5e-3;
  return fabs(x) < 5 ? 300 * (x * x - 1) * exp(-x * x / 2) : 0;
}
static double current(double seconds) {
  double ms = 1e3 * fmod(seconds, 0.071) - 30;
  return ms < 0 || ms > 0.4 ? 0 : copysign(500, ms - 0.2);
}
static double twitches(double seconds) { return 0.2 * knocks(1.7 * seconds); }
static double muscle(double seconds) {
  return fmod(seconds, 1) < 0.2 ? 120 * pow(sin(5 * G_PI * seconds), 2) * hiss(seconds) : 0;
}
static double buzz(double seconds) {
  double ms = 1e3 * fmod(seconds + 2e-4 * sin(seconds), 1 / 119.3);
  return 200 * ms / 0.3 * exp(-ms / 0.3) * sin(2 * G_PI * ms);
}
static double hum(double seconds) {
  double phase = 2 * G_PI * 50.4 * seconds;
  return 60 * (sin(5 * phase) + cos(13 * phase) + sin(31 * phase));
}
static double ripples(double seconds) {
  double within = fmod(seconds, 0.47) / 0.07;
  return within < 1 ? 150 * pow(sin(G_PI * within), 2) * sin(2 * G_PI * 330 * seconds) : 0;
}
static double late_hiss(double seconds) { return seconds > 4 ? 200 * hiss(seconds) : 0; }

typedef struct {
  const char *name;
  ScenePlan plan;
  double (*size)(const RvChannel *), (*wave)(double);
  double harm; /* at most */
} Trouble;

static const Trouble troubles[] = {
    {"light", {.channels = 32, .units = 4}, near_tip, light, 0.25},
    {"light-on-a-long-probe", {.channels = 128, .units = 6, .seconds = 2}, near_tip, light, 0.25},
    {"stripes", {.channels = 32, .units = 4}, everywhere, stripes, 0.15},
    {"current", {.channels = 32, .units = 4}, near_wire, current, 0.2},
    {"twitches-on-short-shanks",
     {.channels = 56, .units = 4, .shanks = 4},
     everywhere,
     twitches,
     0.12},
    {"muscle", {.channels = 32, .units = 4}, everywhere, muscle, 0.25},
    {"knocks-on-tetrodes", {.channels = 16, .units = 4, .shanks = 4}, everywhere, knocks, 0.15},
    {"knocks-on-one-shank", {.channels = 48, .units = 4, .shanks = 2}, on_shank_1, knocks, 0.1},
    {"buzz-on-a-wire", {.channels = 1, .units = 1}, everywhere, buzz, 0.3},
    {"hum-of-either-sign", {.channels = 8, .units = 2, .rate = 25000}, either_sign, hum, 0.3},
    {"ripples", {.channels = 16, .units = 3}, in_layer, ripples, 0.25},
    {"ripples-on-a-wire", {.channels = 1, .units = 1}, everywhere, ripples, 0.3},
};

static void test_removed(gconstpointer data) {
  const Trouble *trouble = data;
  g_auto(Bench) bench = bench_new(trouble->plan);
  add(&bench, trouble->size, trouble->wave);
  g_assert_cmpfloat(measure_harm(&bench), <, trouble->harm);
  g_autoptr(RvSorting) sorting = sort(&bench, 0.85);
  int good = 0;
  for (guint i = 0; i < sorting->units->len; i++)
    good += rv_sorting_get_unit(sorting, i)->label == RV_LABEL_GOOD;
  g_assert_cmpint(good, <=, trouble->plan.units);
  g_assert_cmpfloat(count_blank_seconds(sorting, 1), <, 0.05);
  assert_contains(bench.notes->str, "removed");
}

/* Large spikes, and cells that fire together, are left as the filters give them. */
static void test_nothing_to_remove(void) {
  static const ScenePlan plans[] = {
      {.channels = 32, .units = 16, .hz = 80, .sizes = {15, 8}, .seconds = 2},
      {.channels = 12, .units = 2, .pair_ms = 0.1, .pair_every = 1, .sizes = {10, 10}},
      {.channels = 4, .units = 3, .hz = 70, .sizes = {20}}};
  for (gsize i = 0; i < G_N_ELEMENTS(plans); i++) {
    g_auto(Bench) bench = bench_new(plans[i]);
    rv_settings_set(bench.job->settings, "clean", "false");
    g_autofree float *plain = read_all(&bench);
    g_assert_cmpmem(plain, sizeof(float) * bench.count, bench.clean, sizeof(float) * bench.count);
  }
}

/* The cells fire only together, so all that is learnt of them is learnt in their bursts. */
static void test_population_bursts(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 32, .units = 16, .hz = 80});
  g_autoptr(Scene) quiet = scene_new((ScenePlan){.channels = 32, .rate = RATE});
  for (gsize i = 0; i < bench.count; i++)
    if (i / 32 % RATE > RATE / 3)
      bench.scene->frames[i] = quiet->frames[i];
  g_autoptr(RvSorting) sorting = sort(&bench, 0.2);
  g_assert_cmpuint(sorting->spikes->blanks->len, ==, 0);
  g_assert_null(strstr(bench.notes->str, "nois"));
}

static void test_steps_on_a_wire(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 1, .units = 1});
  add(&bench, everywhere, light);
  g_autoptr(RvSorting) sorting = sort(&bench, 0.75);
  for (int pulse = 1; pulse * 0.137 < 3.99; pulse++) {
    gint64 onset = llround(pulse * 0.137 * RATE);
    g_assert_cmpint(rv_spikes_count_observed(sorting->spikes, 0, onset - 15, onset + 30), ==, 0);
  }
}

/* Unblanked, its leftovers double the spikes of the cells near the tip. */
static void test_light_unlike_on_each_site(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 32, .units = 4});
  const RvRecording *recording = bench.scene->recording;
  for (int c = 0; c < recording->channel_count; c++) {
    const RvChannel *site = &recording->channels[c];
    double size = 1.5 * everywhere(site) * exp(-site->y / 120),
           pace = g_test_rand_double_range(0.7, 1.4);
    for (gint64 i = 0; i < recording->samples; i++)
      bench.scene->frames[i * recording->channel_count + c] +=
          (float)(size * light(MIN(pace * fmod((double)i / RATE, 0.137), 0.1)));
  }
  g_autoptr(RvSorting) sorting = sort(&bench, 0.85);
  g_assert_cmpfloat(count_blank_seconds(sorting, 0), <, 0.2);
}

static void test_muscle_on_a_tetrode(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 4, .units = 2, .seconds = 8});
  add(&bench, everywhere, muscle);
  g_autoptr(RvSorting) sorting = sort(&bench, 0.7);
  g_assert_cmpuint(sorting->units->len, ==, 2);
  g_assert_cmpfloat_with_epsilon(count_blank_seconds(sorting, 0), 8 * 0.18, 0.4);
  assert_contains(bench.notes->str, "blanked");
}

static void test_site_fails(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 12, .units = 3, .seconds = 7});
  add(&bench, on_site_5, late_hiss);
  for (gint64 i = 2L * RATE; i < 3L * RATE; i++)
    bench.scene->frames[12 * i + 9] = 0;
  g_autoptr(RvSorting) sorting = sort(&bench, 0.93);
  g_assert_cmpuint(sorting->spikes->blanks->len, ==, 0);
  assert_contains(bench.notes->str, "channel 5 is noisy from 4.0 to 7.0 s");
  assert_contains(bench.notes->str, "channel 9 is dead from 2.0 to 3.0 s");
}

static void test_bad_sites(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 32, .units = 4});
  for (float *frame = bench.scene->frames; frame < bench.scene->frames + bench.count; frame += 32) {
    frame[1] = (float)(0.2 * SCENE_NOISE * hiss(0));
    frame[16] = (float)(3 * SCENE_NOISE * hiss(0));
    frame[10] = frame[11] = (frame[10] + frame[11]) / 2;
    frame[3] = frame[27] = (frame[3] + frame[27]) / 2;
    frame[27] += (float)hiss(0);
  }
  g_autoptr(RvSorting) sorting = sort(&bench, 0.95);
  g_assert_cmpuint(sorting->units->len, ==, 4);
  assert_contains(bench.notes->str, "dead, counting channels from 0: 1\n");
  assert_contains(bench.notes->str, "noisy, counting channels from 0: 16\n");
  assert_contains(bench.notes->str, ": 3 (to 27), 11 (to 10), 27 (to 3)\n");
}

static void test_gain_and_noise_steps(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 8, .units = 3, .seconds = 10});
  for (gsize i = 8L * 2 * RATE; i < 8L * 4 * RATE; i++)
    bench.scene->frames[i] *= 2.5F;
  for (gsize i = 8L * 8 * RATE; i < bench.count; i++)
    bench.scene->frames[i] += (float)(1.5 * SCENE_NOISE * hiss(0));
  g_autoptr(RvSorting) sorting = sort(&bench, 0.93);
  g_assert_cmpuint(sorting->units->len, ==, 3);
  g_assert_true(g_regex_match_simple("-fold at [12]\\.\\d\\d s.*\n.*-fold at [34]\\.\\d\\d s.*\n"
                                     ".* times its usual noise from 8.0 to 10.0 s",
                                     bench.notes->str, 0, 0));
}

static void test_gain_of_one_site(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 4, .units = 3, .seconds = 10});
  for (gsize i = 4L * 6 * RATE + 1; i < bench.count; i += 4)
    bench.scene->frames[i] *= 3;
  g_autoptr(RvSorting) sorting = sort(&bench, 0.93);
  g_assert_true(g_regex_match_simple("gain of channel 1 changes .*-fold at (5.9|6.0)",
                                     bench.notes->str, 0, 0));
}

static void test_creeping_gain(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 4, .units = 3, .seconds = 15, .hz = 30});
  for (gsize i = 0; i < bench.count; i++)
    bench.scene->frames[i] *= 1 + 1.5F * (float)i / (float)bench.count;
  g_autoptr(RvSorting) sorting = sort(&bench, 0.93);
  assert_contains(bench.notes->str, "gain slowly changes");
}

static double on_many_sites(const RvChannel *site) {
  return site->column % 8 == 2 && site->column < 20;
}
static double middle_hiss(double seconds) {
  return fabs(seconds - 6) < 2 ? 100 * hiss(seconds) : 0;
}

static void test_failing_sites_are_no_drift(void) {
  g_auto(Bench) bench =
      bench_new((ScenePlan){.channels = 32, .units = 10, .seconds = 12, .hz = 30});
  add(&bench, on_many_sites, middle_hiss);
  g_autoptr(RvSorting) sorting = sort(&bench, 0.8);
  g_assert_cmpint(sorting->spikes->drift_bins, ==, 0);
}

typedef struct {
  double depth, size, stretch;
} Cell;

static void add_spike(const Bench *bench, Cell cell, double seconds) {
  const RvRecording *recording = bench->scene->recording;
  for (gint64 i = llround((seconds - 0.004) * RATE); i < llround((seconds + 0.007) * RATE); i++) {
    double ms = 1e3 * ((double)i / RATE - seconds) / cell.stretch;
    double wave = 0.3 * exp(-pow((ms - 0.45) / 0.35, 2)) - exp(-pow(ms / 0.17, 2));
    for (int c = 0; c < recording->channel_count; c++)
      bench->scene->frames[i * recording->channel_count + c] +=
          (float)(cell.size * wave *
                  pow(1 + pow((recording->channels[c].y - cell.depth) / 30, 2), -0.75));
  }
}

static void test_wide_spike_counts_once(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 32, .units = 2, .seconds = 8});
  int planted = 0;
  for (; planted < 150; planted++)
    add_spike(&bench, (Cell){150, 500, 3.7},
              0.1 + 0.05 * planted + g_test_rand_double_range(0, 0.02));
  for (int unit = 0; unit < 2; unit++)
    planted += (int)((GArray *)bench.scene->trains->pdata[unit])->len;
  g_autoptr(RvSorting) sorting = sort(&bench, 0.8);
  g_assert_cmpfloat_with_epsilon(sorting->spikes->count, planted, 0.08 * planted);
}

/* A small cell that mostly fires just after a large one, as when light drives both. */
static void test_driven_cell_is_kept(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 16, .seconds = 12});
  enum { PULSES = 220 };
  for (int pulse = 0; pulse < PULSES; pulse++) {
    double time = 0.1 + 0.05 * pulse + g_test_rand_double_range(0, 0.01);
    add_spike(&bench, (Cell){50, 400, 1}, time);
    add_spike(&bench, (Cell){110, 110, 1.2},
              time + (pulse % 6 ? 0.001 : 0.02) + g_test_rand_double_range(0, 0.0012));
  }
  g_autoptr(RvSorting) sorting = sort(&bench, 0);
  g_assert_cmpuint(sorting->units->len, ==, 2);
  g_assert_cmpfloat_with_epsilon(sorting->spikes->count, 2 * PULSES, 10);
}

static void test_gaps(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 4, .units = 2, .offset = 5000});
  static const int lengths[] = {4, 11, 100, 9000};
  for (int gap = 0; gap < 4; gap++)
    for (int i = 0; i < 4 * lengths[gap]; i++)
      bench.scene->frames[4 * 10000 * (gap + 1) + i] = gap == 2 ? NAN : 0;
  g_assert_cmpfloat(measure_harm(&bench), <, 0.1);
  g_autoptr(RvSorting) sorting = sort(&bench, 0.75);
  g_assert_cmpuint(sorting->spikes->blanks->len, ==, 4);
  for (int gap = 0; gap < 4; gap++) {
    RvBlank blank = g_array_index(sorting->spikes->blanks, RvBlank, gap);
    g_assert_cmpfloat_with_epsilon(blank.start, 10000 * (gap + 1) - 15, 15);
    g_assert_cmpfloat_with_epsilon(blank.end, 10000 * (gap + 1) + lengths[gap] + 15, 15);
  }
}

static void test_skips(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 8, .units = 2, .seconds = 8});
  g_autofree char *table =
      test_write("skip.csv", "Bad times\r\nnote;Stop;Start\r\nx;3,5;3\r\n", -1);
  const char *settings[] = {"--from",          "1",  "--to", "6.5", "--skip", table,
                            "--skip-channels", "6-7"};
  for (gsize i = 0; i < G_N_ELEMENTS(settings); i += 2)
    rv_settings_set(bench.job->settings, settings[i], settings[i + 1]);
  g_autoptr(RvSorting) sorting = sort(&bench, 0.45);
  const RvSpikes *spikes = sorting->spikes;
  const RvBlank blanks[] = {
      {0, RATE, -1}, {3L * RATE, 7L * RATE / 2, -1}, {13L * RATE / 2, 8L * RATE, -1}};
  g_assert_cmpmem(spikes->blanks->data, sizeof(RvBlank) * spikes->blanks->len, blanks,
                  sizeof blanks);
  g_assert_cmpfloat(rv_unit_get_observed_seconds(sorting->units->pdata[0], spikes), ==, 5);
  for (gint64 i = 0; i < spikes->count; i++)
    g_assert_true(rv_spikes_count_observed(spikes, 0, spikes->times[i], spikes->times[i] + 1));
  g_autoptr(RvPreview) preview =
      rv_preview(bench.job, bench.scene->recording, NULL, 3L * RATE, 100, NULL);
  g_assert_cmpint(preview->states[6], ==, RV_CHANNEL_DISABLED);
  for (int i = 0; i < 800; i++)
    g_assert_true(preview->signals[RV_SIGNAL_FILTERED][i] == 0 &&
                  preview->signals[RV_SIGNAL_WHITENED][i] == 0);

  static const char *const wrong[][3] = {
      {"--to", "0.5", "leave none"},       {"--from", "soon", "not a number"},
      {"--skip", "5-2", "neither a file"}, {"--skip-channels", "8", "from 0 to 7"},
      {"--blank", "laser", "laser"},       {"preprocess", "none-such", "none-such"}};
  for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++) {
    g_autoptr(RvJob) job = rv_job_new_child(bench.job);
    g_autoptr(GError) error = NULL;
    rv_settings_set(job->settings, wrong[i][0], wrong[i][1]);
    g_assert_null(rv_sort(job, bench.scene->recording, &error));
    assert_contains(error->message, wrong[i][2]);
  }
}

static gboolean read_laser(RvJob *job, const RvClock *clock, gpointer data, RvEvents *into,
                           GError **error) {
  rv_line_add(rv_events_add_line(into, "laser"), 1, 1.01);
  return TRUE;
}

static void test_blank_line(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 4, .units = 1});
  rv_clock_add_events(bench.scene->recording->clock, read_laser, NULL, NULL);
  rv_settings_set(bench.job->settings, "--blank", "laser");
  g_autoptr(RvSorting) sorting = sort(&bench, 0.95);
  g_assert_cmpfloat_with_epsilon(count_blank_seconds(sorting, 0), 0.013, 1e-4);
}

static void test_marking(void) {
  g_autoptr(RvSettings) settings = rv_settings_new();
  rv_settings_toggle_stretch(settings, 1.23456, 2);
  rv_settings_toggle_stretch(settings, 5, 6);
  g_assert_cmpstr(rv_settings_get(settings, "--skip"), ==, "1.2346-2,5-6");
  rv_settings_toggle_stretch(settings, 1.5, 1.5);
  g_assert_cmpstr(rv_settings_get(settings, "--skip"), ==, "5-6");
  rv_settings_set(settings, "--skip-channels", "3-5");
  rv_settings_toggle_channel(settings, 4);
  rv_settings_toggle_channel(settings, 9);
  g_assert_cmpstr(rv_settings_get(settings, "--skip-channels"), ==, "3,5,9");
}

static const RvParam scale_params[] = {{"scale", .initial = 1}, {0}};

static RvRecording *scale(RvJob *job, RvRecording *recording, GError **error) {
  RvRecording *scaled = rv_recording_new_alias(recording);
  for (int c = 0; c < scaled->channel_count; c++)
    scaled->channels[c].uv_per_bit *= rv_job_number(job, scale_params);
  return scaled;
}

static const RvPreprocessor scaler = {scale_params, scale};
RV_PLUGIN("test", {RV_KIND_PREPROCESSOR, "scale", &scaler});

/* The waveforms of a sorting that is opened again are the signal that was sorted. */
static void test_one_signal(void) {
  g_auto(Bench) bench =
      bench_new((ScenePlan){.channels = 16, .units = 2, .rate = 30000, .seconds = 2});
  add(&bench, everywhere, muscle);
  rv_settings_set(bench.job->settings, "highpass", "600");
  rv_settings_set(bench.job->settings, "scale", "3");
  rv_settings_set(bench.job->settings, "preprocess", "scale,scale");
  rv_settings_set(bench.job->settings, "--skip", "0.5-0.6");
  RvRecording *recording = bench.scene->recording;
  g_autoptr(RvDocument) document = rv_document_new("scene");
  document->sorting = sort(&bench, 0.7);
  g_autoptr(RvPreview) preview =
      rv_preview(bench.job, recording, NULL, 0, recording->samples, NULL);
  g_autofree char *path = test_scratch("sorted");
  g_assert_true(rv_export(bench.job, document, "phy", path, NULL));

  g_autoptr(RvJob) later = test_job_new(2, NULL);
  g_autoptr(RvDocument) opened = rv_open(later, path, NULL);
  const RvSpikes *spikes = opened->sorting->spikes;
  const RvUnit *unit = NULL;
  scene_accuracy(bench.scene, 0, opened->sorting, &unit);
  g_assert_cmpfloat(rv_unit_get_observed_seconds(unit, spikes), ==,
                    rv_unit_get_observed_seconds(unit, document->sorting->spikes));
  int channel = unit->waveform.channels[0], samples = spikes->waveform_samples;
  g_assert_cmpfloat(rv_waveform_get_peak(&unit->waveform, samples), >, 9 * 40);
  g_autofree float *snippets =
      rv_read_snippets(later, recording, spikes, unit->spikes, unit->count, &channel, 1, NULL);
  for (guint n = 0; n < unit->count; n++)
    for (int s = 0; s < samples; s++) {
      gint64 time = spikes->times[unit->spikes[n]] - spikes->peak_sample + s;
      g_assert_cmpfloat_with_epsilon(snippets[n * samples + s],
                                     preview->signals[RV_SIGNAL_FILTERED][16 * time + channel], 5);
    }
}

static double slow_waves(double seconds) {
  return 500 * (sin(2 * G_PI * 7 * seconds) + sin(2 * G_PI * 90 * seconds));
}

static void test_field_potentials(void) {
  g_auto(Bench) bench = bench_new((ScenePlan){.channels = 6, .rate = 2500, .seconds = 10});
  RvRecording *recording = bench.scene->recording;
  add(&bench, on_site_5, slow_waves);
  g_autoptr(RvPreview) preview = rv_preview(bench.job, recording, NULL, 5000, 500, NULL);
  for (int i = 0; i < 500; i++)
    g_assert_cmpfloat_with_epsilon(preview->signals[RV_SIGNAL_FILTERED][6 * i + 5],
                                   slow_waves(2 + i / 2500.0), 50);

  g_autoptr(RvRecording) theta =
      rv_recording_new_filtered(bench.job, recording, 2, 30, FALSE, NULL);
  g_assert_cmpfloat(theta->rate, <, 150);
  float frames[100][6];
  g_assert_true(rv_recording_read(theta, 400, 100, frames[0], 6, NULL));
  for (int i = 0; i < 100; i++)
    g_assert_cmpfloat_with_epsilon(
        frames[i][5], 500 * sin(2 * G_PI * 7 * rv_clock_to_seconds(theta->clock, 400 + i)), 20);
}

/* Against a flag for each sample. */
static void test_blank_arithmetic(void) {
  enum { SAMPLES = 200, SHANKS = 3 };
  for (int trial = 0; trial < 200; trial++) {
    gboolean blank[SHANKS][SAMPLES] = {0};
    g_autoptr(GArray) blanks = g_array_new(FALSE, FALSE, sizeof(RvBlank));
    for (int i = 0; i < trial % 20; i++) {
      int start = g_test_rand_int_range(-10, SAMPLES), end = start + g_test_rand_int_range(0, 40);
      int shank = g_test_rand_int_range(RV_ALL_SHANKS, SHANKS);
      g_array_append_val(blanks, ((RvBlank){start, end, shank}));
      for (int at = 0; at < SHANKS * SAMPLES; at++)
        blank[at / SAMPLES][at % SAMPLES] |=
            at % SAMPLES >= start && at % SAMPLES < end && (shank < 0 || shank == at / SAMPLES);
    }
    rv_blanks_tidy(blanks, SAMPLES);
    int start = trial / 2, shank = trial % SHANKS, covered = 0;
    for (int sample = start; sample < start + 90; sample++)
      covered += blank[shank][sample];
    g_assert_cmpint(rv_blanks_count_covered(blanks, shank, start, start + 90), ==, covered);
  }
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_assert_true(rv_registry_add(&rv_plugin, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS(troubles); i++) {
    g_autofree char *path = g_strconcat("/chain/removes/", troubles[i].name, NULL);
    g_test_add_data_func(path, &troubles[i], test_removed);
  }
  g_test_add_func("/chain/nothing-to-remove", test_nothing_to_remove);
  g_test_add_func("/chain/population-bursts", test_population_bursts);
  g_test_add_func("/chain/steps-on-a-wire", test_steps_on_a_wire);
  g_test_add_func("/chain/light-unlike-on-each-site", test_light_unlike_on_each_site);
  g_test_add_func("/chain/muscle-on-a-tetrode", test_muscle_on_a_tetrode);
  g_test_add_func("/chain/site-fails", test_site_fails);
  g_test_add_func("/chain/bad-sites", test_bad_sites);
  g_test_add_func("/chain/gain-and-noise-steps", test_gain_and_noise_steps);
  g_test_add_func("/chain/gain-of-one-site", test_gain_of_one_site);
  g_test_add_func("/chain/creeping-gain", test_creeping_gain);
  g_test_add_func("/chain/failing-sites-are-no-drift", test_failing_sites_are_no_drift);
  g_test_add_func("/chain/wide-spike-counts-once", test_wide_spike_counts_once);
  g_test_add_func("/chain/driven-cell-is-kept", test_driven_cell_is_kept);
  g_test_add_func("/chain/gaps", test_gaps);
  g_test_add_func("/chain/skips", test_skips);
  g_test_add_func("/chain/blank-line", test_blank_line);
  g_test_add_func("/chain/marking", test_marking);
  g_test_add_func("/chain/one-signal", test_one_signal);
  g_test_add_func("/chain/field-potentials", test_field_potentials);
  g_test_add_func("/chain/blank-arithmetic", test_blank_arithmetic);
  return g_test_run();
}
