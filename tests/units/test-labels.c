/* The model's labels, for units too sparse to show a refractory period. */
#include "api/metric.h"
#include "fixtures.h"

enum { FEATURES = 12, SPIKES = 150, INTERVAL = FIXTURE_RATE / 3 };

/* Moves a spike from where a steady neuron has it, in time or in its features. */
typedef void (*Change)(int n, gint64 *time, float *features);

/* A unit whose mean features are `size` noise deviations long. */
static RvSpikes *make_spikes(double size, Change change) {
  RvSpikes *spikes = rv_spikes_new(NULL);
  spikes->rate = FIXTURE_RATE;
  spikes->clock = rv_clock_new(FIXTURE_RATE);
  spikes->samples = (gint64)SPIKES * INTERVAL;
  spikes->count = SPIKES;
  spikes->template_count = spikes->channel_count = spikes->feature_channels = 1;
  spikes->feature_components = FEATURES;
  spikes->feature_index = g_new0(gint32, 1);
  spikes->templates = g_new0(gint32, SPIKES);
  spikes->times = g_new(gint64, SPIKES);
  spikes->features = g_new(float, SPIKES *FEATURES);
  g_autoptr(GRand) random = g_rand_new_with_seed(g_test_rand_int());
  for (int n = 0; n < SPIKES; n++) {
    float *features = spikes->features + n * FEATURES;
    spikes->times[n] = (gint64)n * INTERVAL + g_test_rand_int_range(0, INTERVAL / 2);
    for (int i = 0; i < FEATURES; i++)
      features[i] = (float)((i == 0) * size + draw_normal(random));
    if (change)
      change(n, &spikes->times[n], features);
  }
  return spikes;
}

static RvLabel label(RvSpikes *spikes) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(RvSorting) sorting = rv_sorting_new(spikes, NULL);
  g_autoptr(RvSorting) measured = rv_sorting_measure(job, sorting, NULL);
  return rv_sorting_get_unit(measured, 0)->label;
}

static RvLabel judge(double size, Change change) {
  g_autoptr(RvSpikes) spikes = make_spikes(size, change);
  return label(spikes);
}

static void test_faint(void) {
  g_assert_cmpint(judge(9, NULL), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge(5, NULL), ==, RV_LABEL_MUA);
}

static void add_neighbour(int n, gint64 *time, float *features) { features[1] += 6 * (n % 3 == 0); }

static void jump_halfway(int n, gint64 *time, float *features) {
  features[1] += 6 * (n > SPIKES / 2);
}

static void fire_in_pairs(int n, gint64 *time, float *features) {
  *time = n % 2 ? time[-1] + FIXTURE_RATE / 200 + g_test_rand_int_range(0, 60) : *time;
  features[0] -= 10 * (n % 2);
}

static void recover_slowly(int n, gint64 *time, float *features) {
  *time = n % 3 == 2 ? time[-1] + FIXTURE_RATE / 15 + g_test_rand_int_range(0, 300) : *time;
  features[0] -= 10 * (n % 3 == 2);
}

static void test_two_clouds(void) {
  g_assert_cmpint(judge(30, add_neighbour), ==, RV_LABEL_MUA);
  g_assert_cmpint(judge(30, jump_halfway), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge(30, fire_in_pairs), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge(30, recover_slowly), ==, RV_LABEL_GOOD);
}

static void follow_mains(int n, gint64 *time, float *features) { *time = n * FIXTURE_RATE / 60; }

/* The two edges of a pulse, three times in two seconds. */
static void follow_stimulator(int n, gint64 *time, float *features) {
  *time = n / 2 * 2 * INTERVAL + n % 2 * FIXTURE_RATE / 30;
}

static void test_mains(void) {
  g_assert_cmpint(judge(30, follow_mains), ==, RV_LABEL_NOISE);
  g_assert_cmpint(judge(30, follow_stimulator), ==, RV_LABEL_NOISE);
}

/* The label of a clean train whose waveform is a trough and then a peak, on a column of sites. */
static RvLabel judge_waveform(float peak, int lag, float falloff, int sites, Change change) {
  enum { MOST_SITES = 12, SAMPLES = 40 };
  g_autoptr(RvSpikes) spikes = make_spikes(30, change);
  float dense[MOST_SITES][SAMPLES] = {0};
  spikes->channel_count = sites, spikes->waveform_samples = SAMPLES;
  spikes->channels = g_new0(RvChannel, sites);
  for (int site = 0; site < sites; site++) {
    spikes->channels[site].y = 20 * site;
    dense[site][10] = -100 * powf(falloff, (float)site);
    dense[site][10 + lag] = -peak * dense[site][10];
  }
  spikes->waveforms = g_new(RvWaveform, 1);
  spikes->waveforms[0] = rv_waveform_new(dense[0], NULL, sites, SAMPLES, sites);
  return label(spikes);
}

static void test_waveforms(void) {
  g_assert_cmpint(judge_waveform(0.5F, 4, 0.8F, 12, NULL), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge_waveform(0.95F, 20, 0.8F, 12, NULL), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge_waveform(0.95F, 4, 0.8F, 12, NULL), ==, RV_LABEL_NOISE);
  g_assert_cmpint(judge_waveform(0.5F, 4, 0.97F, 12, NULL), ==, RV_LABEL_NOISE);
}

static void test_axon(void) {
  g_assert_cmpint(judge_waveform(0.95F, 4, 0.6F, 12, NULL), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge_waveform(0.95F, 4, 0.6F, 4, NULL), ==, RV_LABEL_NOISE);
}

/* Bouts of ten, at about 7 Hz. */
static void lick(int n, gint64 *time, float *features) {
  if (n % 10)
    *time = time[-1] + (gint64)(FIXTURE_RATE * g_test_rand_double_range(0.11, 0.18));
}

static void test_licks_on_a_tetrode(void) {
  g_assert_cmpint(judge_waveform(0.5F, 4, 0.92F, 4, lick), ==, RV_LABEL_NOISE);
  g_assert_cmpint(judge_waveform(0.5F, 4, 0.92F, 4, NULL), ==, RV_LABEL_GOOD);
  g_assert_cmpint(judge_waveform(0.5F, 4, 0.7F, 4, lick), ==, RV_LABEL_GOOD);
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/labels/faint", test_faint);
  g_test_add_func("/labels/two-clouds", test_two_clouds);
  g_test_add_func("/labels/mains", test_mains);
  g_test_add_func("/labels/waveforms", test_waveforms);
  g_test_add_func("/labels/axon", test_axon);
  g_test_add_func("/labels/licks-on-a-tetrode", test_licks_on_a_tetrode);
  return g_test_run();
}
