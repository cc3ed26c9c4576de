#include "fixtures.h"

#include "api/plugin.h"
#include "api/view.h"

#define RATE 30000
#define SECONDS 600

static GArray *new_spikes(void) { return g_array_new(FALSE, FALSE, sizeof(Spike)); }

static gint64 draw_time(void) { return g_test_rand_int_range(RATE, RATE * SECONDS); }

static gint64 draw_lag(double low_ms, double high_ms) {
  return llround(g_test_rand_double_range(low_ms, high_ms) * RATE / 1000);
}

static void add_poisson(GArray *spikes, int unit, int count) {
  for (int n = 0; n < count; n++)
    add_spike(spikes, draw_time(), unit);
}

static void add_followers(GArray *spikes, int source, int target, double chance, double low_ms,
                          double high_ms) {
  for (guint i = 0, count = spikes->len; i < count; i++) {
    Spike spike = g_array_index(spikes, Spike, i);
    if (spike.unit == source && g_test_rand_double() < chance)
      add_spike(spikes, spike.time + draw_lag(low_ms, high_ms), target);
  }
}

static JsonObject *infer(GArray *spikes, double spacing, const char *output) {
  g_autoptr(RvDocument) document = new_sorted_document(spikes, spacing);
  g_autoptr(RvJob) job = test_job_new(2, NULL);
  return run_command(job, "connectivity", document, NULL, output);
}

static guint count_edges(JsonObject *report) {
  return json_array_get_length(json_object_get_array_member(report, "edges"));
}

static void assert_edge(JsonObject *report, guint index, int from, int to, double strength,
                        double latency) {
  JsonObject *edge =
      json_array_get_object_element(json_object_get_array_member(report, "edges"), index);
  g_assert_cmpint(json_object_get_int_member(edge, "from"), ==, from);
  g_assert_cmpint(json_object_get_int_member(edge, "to"), ==, to);
  g_assert_cmpfloat_with_epsilon(json_object_get_double_member(edge, "strength"), strength,
                                 0.25 * fabs(strength));
  g_assert_cmpfloat_with_epsilon(json_object_get_double_member(edge, "latency_ms"), latency, 0.5);
}

static GArray *new_wired_spikes(void) {
  GArray *spikes = new_spikes();
  for (int unit = 0; unit < 4; unit++)
    add_poisson(spikes, unit, 6000);
  add_poisson(spikes, 4, 20);
  add_followers(spikes, 0, 1, 0.1, 1.5, 2.5);
  add_followers(spikes, 2, 3, 0.06, 2, 3);
  add_followers(spikes, 3, 2, 0.06, 2, 3);
  return spikes;
}

static void test_synapses(void) {
  g_autoptr(GArray) spikes = new_wired_spikes();
  g_autoptr(JsonObject) report = infer(spikes, 100, NULL);
  g_assert_cmpuint(count_edges(report), ==, 3);
  assert_edge(report, 0, 0, 1, 0.1, 2);
  assert_edge(report, 1, 2, 3, 0.06, 2.5);
  assert_edge(report, 2, 3, 2, 0.06, 2.5);
  g_assert_cmpint(
      json_array_get_int_element(json_object_get_array_member(report, "unknown_units"), 0), ==, 4);
}

/* Pairs are screened in blocks of 64 targets, and counted in batches of 64 sources. */
static void test_many_units(void) {
  g_autoptr(GArray) spikes = new_spikes();
  for (int unit = 0; unit < 70; unit++)
    add_poisson(spikes, unit, unit == 63 || unit > 67 ? 3000 : 10);
  add_followers(spikes, 68, 63, 0.1, 1.5, 2.5);
  add_followers(spikes, 68, 69, 0.2, 2, 3);
  g_autoptr(JsonObject) report = infer(spikes, 100, NULL);
  g_assert_cmpuint(count_edges(report), ==, 2);
  assert_edge(report, 0, 68, 63, 0.1, 2);
  assert_edge(report, 1, 68, 69, 0.2, 2.5);
}

static void test_inhibition(void) {
  g_autoptr(GArray) spikes = new_spikes();
  const gint64 period = RATE / 10;
  for (gint64 time = RATE; time < (gint64)RATE * SECONDS; time += period)
    add_spike(spikes, time, 0);
  for (int n = 0; n < 20 * SECONDS; n++) {
    gint64 time = draw_time();
    if (time % period < 45 || time % period >= 165)
      add_spike(spikes, time, 1);
  }
  g_autoptr(JsonObject) report = infer(spikes, 100, NULL);
  g_assert_cmpuint(count_edges(report), ==, 1);
  assert_edge(report, 0, 0, 1, -0.08, 3.5);
}

static void test_independent_units(void) {
  g_autoptr(RvRecording) recording =
      open_recipe("channels: 4\nunits: 60\nseconds: 200\nbursting: 0.5\n");
  g_autoptr(RvTrains) truth = rv_read_truth(recording, NULL);
  g_autoptr(GArray) spikes = list_spikes(truth);
  g_autoptr(JsonObject) report = infer(spikes, 100, NULL);
  g_assert_cmpuint(count_edges(report), <, 0.002 * 60 * 59);
}

/* Units 0 to 2 share fast input, 3 is a sorter's double of 0, and 4 and 5 share slow input. */
static void test_no_synapse(void) {
  g_autoptr(GArray) spikes = new_spikes();
  for (int n = 0; n < 3000; n++)
    for (gint64 unit = 0, fast = draw_time(), slow = draw_time(); unit < 3; unit++) {
      add_spike(spikes, fast + draw_lag(0, 4), (int)unit);
      add_spike(spikes, slow + draw_lag(0, 40) + 300 * unit, (int)(4 + unit % 2));
    }
  add_followers(spikes, 0, 3, 0.5, 0.1, 0.6);
  for (int unit = 0; unit < 6; unit++)
    add_poisson(spikes, unit, 3000);
  g_autoptr(JsonObject) report = infer(spikes, 10, NULL);
  JsonArray *edges = json_object_get_array_member(report, "edges");
  for (guint i = 0; i < count_edges(report); i++) {
    JsonObject *edge = json_array_get_object_element(edges, i);
    g_assert_cmpint(json_object_get_int_member(edge, "to"), ==, 3);
    g_assert_cmpint(json_object_get_int_member(edge, "from"), !=, 0);
  }
}

static void test_model_runs(void) {
  g_autofree char *path = test_scratch("inferred.yaml");
  g_autoptr(GArray) spikes = new_wired_spikes();
  json_object_unref(infer(spikes, 100, path));
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(GError) error = NULL;
  g_autoptr(RvDocument) model = rv_open(job, path, &error);
  g_assert_no_error(error);
  g_autoptr(RvNetwork) network = rv_network_build(job, model->model, &error);
  g_assert_no_error(error);
  g_autoptr(RvActivity) activity = rv_network_run(network, 6000000, &error);
  g_assert_no_error(error);

  const RvSpikeTrain *train = activity->trains->pdata[0];
  g_assert_cmpfloat_with_epsilon(train->steps->len / 600.0, (double)spikes->len / SECONDS, 3);
  g_autoptr(GArray) replayed = new_spikes();
  for (guint i = 0; i < train->steps->len; i++)
    add_spike(replayed, 3 * g_array_index(train->steps, gint64, i),
              (int)g_array_index(train->neurons, guint32, i));
  g_autoptr(JsonObject) report = infer(replayed, 100, NULL);
  assert_edge(report, 0, 0, 1, 0.09, 2.2);
}

static void test_click(void) {
  g_autoptr(GArray) spikes = new_wired_spikes();
  g_autoptr(RvDocument) document = new_sorted_document(spikes, 100);
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(RvSelection) selection = rv_selection_new();
  RvScene scene = {document, selection, {.width = 200, .height = 200, .scale = 1}};
  const RvView *view = rv_registry_find(RV_KIND_VIEW, "inferred-connectivity");
  g_autoptr(RvPlot) plot = view->draw(job, &scene, NULL);
  assert_contains(plot->message, "3 connections");
  view->pick(job, &scene, (RvPoint){.x = 2.2, .y = 2.9}, selection);
  const int pair[] = {3, 2};
  g_assert_cmpmem(selection->units->data, selection->units->len * sizeof(int), pair, sizeof pair);
  g_autofree char *sparse = view->describe(job, &scene, (RvPoint){.x = 4, .y = 0});
  assert_contains(sparse, "unknown");
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/connectivity/synapses", test_synapses);
  g_test_add_func("/connectivity/many-units", test_many_units);
  g_test_add_func("/connectivity/inhibition", test_inhibition);
  g_test_add_func("/connectivity/independent-units", test_independent_units);
  g_test_add_func("/connectivity/no-synapse", test_no_synapse);
  g_test_add_func("/connectivity/click", test_click);
  g_test_add_func("/connectivity/model-runs", test_model_runs);
  return g_test_run();
}
