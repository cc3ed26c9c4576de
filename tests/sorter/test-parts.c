/* The sorter's statistics and geometry, piece by piece. */
#include "api/metric.h"
#include "sorter/cluster/graph.h"
#include "sorter/cluster/kinship.h"
#include "sorter/cluster/overlap.h"
#include "sorter/common/numeric.h"
#include "sorter/signal/layout.h"
#include "sorter/signal/motion.h"
#include "sorter/units/spool.h"
#include "tests/support/support.h"

#include <stdio.h>

static float draw_normal(void) {
  return (float)(sqrt(-2 * log(1 - g_test_rand_double())) * cos(2 * G_PI * g_test_rand_double()));
}

static void test_quantile(void) {
  for (int count = 1; count < 60; count++) {
    float values[60];
    for (int i = 0; i < count; i++)
      values[i] = (float)g_test_rand_int_range(0, 9);
    g_autofree int *order = rv_argsort(values, count);
    int rank = g_test_rand_int_range(0, count);
    float expected = values[order[rank]];
    g_assert_cmpfloat(rv_quantile(values, count, (rank + 0.5) / count), ==, expected);
  }
}

static void test_argsort(void) {
  enum { COUNT = 2000 };
  const float special[] = {0, -0.0F, INFINITY, -INFINITY, 1e-40F, 1, 257};
  float keys[COUNT];
  for (int i = 0; i < COUNT; i++)
    keys[i] = i % 3 ? draw_normal() : special[g_test_rand_int_range(0, G_N_ELEMENTS(special))];
  g_autofree int *order = rv_argsort(keys, COUNT);
  for (int i = 1; i < COUNT; i++)
    g_assert_true(keys[order[i - 1]] < keys[order[i]] ||
                  (keys[order[i - 1]] == keys[order[i]] && order[i - 1] < order[i]));
}

static void test_interpolator(void) {
  float table[RV_RUN][RV_POSITIONS];
  rv_make_interpolator(table);
  for (int position = 0; position < RV_POSITIONS; position++) {
    double value = 0;
    for (int row = 0; row < RV_RUN; row++)
      value += table[row][position] * sin(1.1 * row + 0.4);
    g_assert_cmpfloat_with_epsilon(value, sin(1.1 * (1.5 + position / 16.0) + 0.4), 0.02);
  }
}

/* Two normal groups, cut where they meet. */
static float measure_two(int first, int second, float distance, float spread) {
  int count = first + second;
  g_autofree float *values = g_new(float, count);
  int low = 0;
  for (int i = 0, high = count; i < count; i++) {
    float value = spread * draw_normal() + (i < first ? 0 : distance);
    values[value < distance / 2 ? low++ : --high] = value;
  }
  return rv_measure_gap(values, low, count, TRUE);
}

static void test_gap(void) {
  for (int trial = 0; trial < 20; trial++) {
    g_assert_cmpfloat(measure_two(300, 300, 0, 1 + (float)trial / 4), <, 3);
    g_assert_cmpfloat(measure_two(600, 600, 3.2F, 1), >, 3);
    g_assert_cmpfloat(measure_two(500, 10, 12, 1), >, 3);
  }
}

static void test_clusters(void) {
  enum { DIMENSIONS = 6, GROUPS = 5, COUNT = 1500 };
  static const int ends[GROUPS] = {900, 1250, 1400, 1475, COUNT};
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autofree float *points = g_new(float, COUNT *DIMENSIONS);
  for (int i = 0, group = 0; i < COUNT; i++) {
    group += i == ends[group];
    for (int d = 0; d < DIMENSIONS; d++)
      points[i * DIMENSIONS + d] = draw_normal() * (d == 5 ? 3.0F : 1) + (d == group ? 8.0F : 0);
  }
  g_autoptr(RvBuffer) buffer =
      rv_buffer_new_copy(job->device, points, sizeof(float[COUNT][DIMENSIONS]));
  int labels[COUNT];
  RvClusterer clusterer = {job->device, rv_key_from_seed(1), 3};
  g_assert_cmpint(rv_cluster_points(&clusterer, buffer, COUNT, DIMENSIONS, labels), ==, GROUPS);
  int changes = 0;
  for (int i = 1; i < COUNT; i++)
    changes += labels[i] != labels[i - 1];
  g_assert_cmpint(changes, <=, GROUPS + 6);
  g_assert_cmpint(rv_cluster_points(&clusterer, buffer, ends[0], DIMENSIONS, labels), ==, 1);
}

static void test_dense_array(void) {
  enum { SIDE = 16, COUNT = SIDE * SIDE };
  g_autoptr(RvRecording) recording = rv_recording_new("array", "array", 20000, COUNT, 1);
  recording->has_positions = TRUE;
  for (int c = 0; c < COUNT; c++) {
    int place = c * 37 % COUNT, row = place / SIDE;
    recording->channels[c].x = 42 * (place % SIDE);
    recording->channels[c].y = 42 * row;
  }
  RvChannelState states[COUNT] = {0};
  RvSiteLayout *layout = rv_layout_new(recording, states);
  g_assert_cmpfloat(layout->pitch, ==, 42);
  for (int site = 0; site < COUNT; site++) {
    g_assert_cmpfloat(layout->places[site].x, ==, recording->channels[layout->channels[site]].x);
    g_assert_cmpfloat(rv_distance(layout->places[site], layout->places[site - site % RV_PATCH]), <,
                      4.3 * 42);
    g_assert_cmpint(rv_section_find(&layout->sections[layout->section_of[site]], site), >=, 0);
  }
  rv_layout_free(layout);
}

/* A smooth trough on one site, where component c is the single row FIRST_ROW + c. */
#define FIRST_ROW 12

static RvTemplate make_trough(int site, float row) {
  RvTemplate template = {0};
  for (int c = 0; c < RV_BASIS; c++) {
    float value = -10 * expf(-rv_square(((float)(FIRST_ROW + c) - row) / 2));
    template.mean.shape.values[c][site] = value;
    template.mean.energy += value *value;
  }
  return template;
}

static void test_lag(void) {
  g_autoptr(RvRecording) recording = rv_recording_new("pair", "pair", 15000, 2, 1000);
  RvCalibration calibration = {0};
  for (int c = 0; c < RV_BASIS; c++)
    calibration.basis[c][FIRST_ROW + c] = 1;
  RvSiteLayout *layout =
      rv_layout_new(recording, (RvChannelState[2]){RV_CHANNEL_GOOD, RV_CHANNEL_GOOD});
  g_autofree RvShifts *shifts = rv_shifts_new(&calibration);
  RvMean first = make_trough(0, 24).mean, elsewhere = make_trough(1, 24).mean;
  int ticks = 0;
  for (int trial = 0; trial < 10; trial++) {
    float row = (float)g_test_rand_double_range(19, 29);
    RvMean second = make_trough(0, row).mean;
    g_assert_cmpfloat(rv_find_best_lag(shifts, layout, &first, &second, &ticks), >, 0.98);
    g_assert_cmpfloat_with_epsilon((float)ticks / RV_TICKS, 24 - row, 0.15);
  }
  g_assert_cmpfloat(rv_find_best_lag(shifts, layout, &first, &elsewhere, &ticks), ==, 0);
  rv_layout_free(layout);
}

/* A Poisson train with 3 ms of dead time, in samples at 30 kHz, from `from` to `to` seconds. */
static GArray *make_train(double hz, double from, double to) {
  GArray *train = g_array_new(FALSE, FALSE, sizeof(gint64));
  for (gint64 time = (gint64)(from * 30000); (double)time < to * 30000;) {
    g_array_append_val(train, time);
    time += 90 - (gint64)(30000 / hz * log(1 - g_test_rand_double()));
  }
  return train;
}

static void test_kinship(void) {
  const RvResemblance alike = {0.9F, 4, {300, 280}, 1};
  g_autoptr(GArray) whole = make_train(40, 0, 100), other = make_train(20, 0, 100);
  g_autoptr(GArray) early = make_train(5, 0, 50), late = make_train(5, 50, 100);
  g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(gint64)), second = g_array_copy(first);
  for (guint i = 0; i < whole->len; i++)
    g_array_append_val(g_test_rand_bit() ? first : second, g_array_index(whole, gint64, i));
  g_assert_cmpfloat(rv_judge_kinship(alike, first, second, 30000), >, 20);
  g_assert_cmpfloat(rv_judge_kinship(alike, whole, other, 30000), <, -20);
  g_assert_cmpfloat(rv_judge_kinship(alike, early, late, 30000), >, 4);
  g_assert_cmpfloat(rv_judge_kinship((RvResemblance){0.7F, 9, {300, 60}, 1}, early, late, 30000), <,
                    0);
}

/* Bursts of so many spikes, 5 ms apart, that begin `ms` after each of a train's first spikes. */
static GArray *make_bursts(const GArray *train, guint bursts, int spikes, int ms) {
  GArray *made = g_array_new(FALSE, FALSE, sizeof(gint64));
  for (guint i = 0; i < bursts; i++)
    for (int n = 0; n < spikes; n++)
      g_array_append_val(made, (gint64){g_array_index(train, gint64, i) + 30L * (ms + 5 * n)});
  return made;
}

static void test_bursts(void) {
  const RvResemblance smaller = {0.9F, 4, {300, 100}, 1};
  g_autoptr(GArray) larger = g_array_new(FALSE, FALSE, sizeof(gint64));
  for (gint64 time = 0; larger->len < 40; time += 30000)
    g_array_append_val(larger, time);
  g_autoptr(GArray) own = make_bursts(larger, 30, 5, 5), chance = make_bursts(larger, 4, 5, 40);
  g_assert_cmpfloat(rv_judge_kinship(smaller, larger, own, 30000), >, 3);
  g_assert_cmpfloat(rv_judge_kinship(smaller, larger, chance, 30000), <, 0);
}

/* The tissue swings every 2 s, so that trains which drift has parted alternate too often to tell.
 */
static void test_parting(void) {
  enum { BINS = 400, SECONDS = 100 };
  g_autofree RvDrift *drift = g_malloc(sizeof *drift + sizeof(float[BINS]));
  *drift = (RvDrift){BINS, .shanks = 1, .blocks = 1, .block_um = 200, .low = -15, .high = 15};
  for (int bin = 0; bin < BINS; bin++)
    drift->shifts[bin] = 15 * sinf((float)(G_PI * SECONDS * (bin + 0.5) / BINS));
  RvStream stream = {.chunk_count = SECONDS * 30000 / RV_CORE, .step = 1, .drift = drift};
  g_autoptr(GArray) whole = make_train(4, 0, SECONDS), other = make_train(4, 0, SECONDS);
  g_autoptr(GArray) up = g_array_new(FALSE, FALSE, sizeof(gint64)), down = g_array_copy(up);
  for (guint i = 0; i < whole->len; i++) {
    gint64 time = g_array_index(whole, gint64, i);
    g_array_append_val(time / 30000 % 2 ? down : up, time);
  }
  g_assert_cmpfloat(rv_weigh_parting(&stream, (RvPlace){0}, up, down), >, 7);
  g_assert_cmpfloat(rv_weigh_parting(&stream, (RvPlace){0}, whole, other), <, 0);
}

static void add_index(gconstpointer data, guint32 index, void *row) { *(guint64 *)row += index; }

static void test_spool(gconstpointer guess) {
  enum { COUNT = 150000, BATCH = 1000 };
  g_autofree char *folder = test_scratch("spool");
  g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
  g_setenv("TMPDIR", folder, TRUE);
  RvSpool *spool = rv_spool_new(sizeof(guint64), GPOINTER_TO_INT(guess));
  g_autofree guint64 *rows = g_new(guint64, COUNT);
  g_autofree guint32 *order = g_new(guint32, COUNT);
  for (int i = 0; i < COUNT; i++) {
    rows[i] = (guint64)i * i;
    order[i] = g_test_rand_int_range(0, COUNT);
  }
  for (int first = 0; first < COUNT; first += BATCH)
    rv_spool_add(spool, rows + first, BATCH);
  g_autoptr(GBytes) bytes = rv_spool_pick(spool, order, COUNT - 1, add_index, NULL, NULL);
  rv_spool_free(spool);
  g_assert_cmpint(remove(folder), ==, 0);
  g_assert_cmpuint(g_bytes_get_size(bytes), ==, sizeof(guint64[COUNT - 1]));
  const guint64 *picked = g_bytes_get_data(bytes, NULL);
  for (int i = 0; i < COUNT - 1; i++)
    g_assert_cmpuint(picked[i], ==, rows[order[i]] + order[i]);
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/sorter/argsort", test_argsort);
  g_test_add_func("/sorter/quantile", test_quantile);
  g_test_add_func("/sorter/interpolator", test_interpolator);
  g_test_add_func("/sorter/gap", test_gap);
  g_test_add_func("/sorter/clusters", test_clusters);
  g_test_add_func("/sorter/dense-array", test_dense_array);
  g_test_add_func("/sorter/lag", test_lag);
  g_test_add_func("/sorter/kinship", test_kinship);
  g_test_add_func("/sorter/bursts", test_bursts);
  g_test_add_func("/sorter/parting", test_parting);
  g_test_add_data_func("/sorter/spool/memory", GINT_TO_POINTER(1), test_spool);
  g_test_add_data_func("/sorter/spool/disk", GINT_TO_POINTER(20000000), test_spool);
  return g_test_run();
}
