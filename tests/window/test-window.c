/* Both whole journeys, in the real window and with a decimal comma. Any warning or critical from
 * GTK ends the test. */
#include "driver.h"

#include "api/live.h"
#include "app/host.h"
#include "tests/support/support.h"
#include "ui/control-row.h"
#include "ui/panel.h"
#include "ui/panes.h"
#include "ui/unit-table.h"

#include <math.h>
#include <stdio.h>
#include <sys/wait.h>

#define VICTIM_OPTION "--curate-until-killed"

static const RvDocument *get_document(RvWindow *window) {
  return rv_session_get_document(rv_window_get_session(window));
}

static const RvSelection *get_selection(RvWindow *window) {
  return rv_session_get_selection(rv_window_get_session(window));
}

static guint count_units(RvWindow *window) { return get_document(window)->sorting->units->len; }

static const RvUnit *get_selected_unit(RvWindow *window, guint place) {
  g_assert_cmpuint(place, <, get_selection(window)->units->len);
  return rv_sorting_find_unit(get_document(window)->sorting,
                              g_array_index(get_selection(window)->units, int, place));
}

static void press(RvWindow *window, const char *keys) {
  driver_input("key %s", keys);
  driver_settle(window);
}

static void type_command(RvWindow *window, const char *line) {
  driver_input("key colon type '%s'", line);
  press(window, "Return");
}

static void assert_plotted(RvWindow *window, const char *view) {
  RvPlotArea *area = driver_find_plot(window, view);
  const RvPlot *plot = rv_plot_area_get_plot(area);
  g_assert_nonnull(plot);
  if (plot->layers->len == 0 || driver_count_inked(area) == 0)
    g_error("the view %s shows nothing: %s", view, plot->message ? plot->message : "");
}

/* Each control needs words: its own label, or one for screen readers. */
static void assert_named(GtkWidget *widget) {
  const char *const toolkits_own[] = {"AdwViewSwitcher", "AdwToastWidget", "GtkWindowControls",
                                      "GtkScrollbar", NULL};
  if (!gtk_widget_get_mapped(widget) || g_strv_contains(toolkits_own, G_OBJECT_TYPE_NAME(widget)))
    return;
  if (GTK_IS_BUTTON(widget) || GTK_IS_MENU_BUTTON(widget) || ADW_IS_SPLIT_BUTTON(widget) ||
      GTK_IS_EDITABLE(widget) || GTK_IS_RANGE(widget) || GTK_IS_SWITCH(widget) ||
      RV_IS_PLOT_AREA(widget)) {
    if (!driver_find(widget, GTK_TYPE_LABEL, NULL) &&
        !gtk_test_accessible_has_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL))
      g_error("a %s in a %s has no name", G_OBJECT_TYPE_NAME(widget),
              G_OBJECT_TYPE_NAME(gtk_widget_get_parent(widget)));
    return;
  }
  for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
       child = gtk_widget_get_next_sibling(child))
    assert_named(child);
}

static void assert_file_starts(const char *path, const char *start) {
  g_autofree char *contents = NULL;
  g_assert_true(g_file_get_contents(path, &contents, NULL, NULL));
  g_assert_true(g_str_has_prefix(contents, start));
}

static void export_figure(RvWindow *window, const char *action, const char *name,
                          const char *start) {
  g_autofree char *path = test_scratch(name);
  driver_activate(window, action);
  g_free(driver_answer("accept"));
  driver_choose(path);
  WAIT_UNTIL(g_file_test(path, G_FILE_TEST_EXISTS));
  assert_file_starts(path, start);
}

static void count_sortings(RvSession *session, guint changes, int *count) {
  *count += changes & RV_PART_SORTING && rv_session_has(session, RV_PART_SORTING);
}

static void tune_and_sort(RvWindow *window) {
  driver_activate(window, "open-path(b'demo')");
  driver_settle(window);
  assert_plotted(window, "traces");
  const guint detections = get_document(window)->preview->detections->len;
  driver_set_control(window, "threshold", "30");
  driver_settle(window);
  g_assert_cmpuint(get_document(window)->preview->detections->len, <, detections);

  int shown = 0;
  g_signal_connect(rv_window_get_session(window), "changed", G_CALLBACK(count_sortings), &shown);
  driver_click(driver_find(window, GTK_TYPE_BUTTON, "sort"), 0.5, 0.5);
  WAIT_UNTIL(get_document(window)->sorting);
  driver_settle(window);
  g_signal_handlers_disconnect_by_data(rv_window_get_session(window), &shown);
  g_assert_cmpint(shown, >, 1);
  const gint64 spikes = get_document(window)->sorting->spikes->count;
  driver_set_control(window, "threshold", "");
  driver_set_control(window, "highpass", "280,5");
  const gboolean was_too_slow_to_repeat = get_document(window)->sorting->path != NULL;
  if (was_too_slow_to_repeat)
    driver_activate(window, "sort");
  driver_settle(window);
  g_assert_cmpint(get_document(window)->sorting->spikes->count, >, spikes);
}

static void pan_and_zoom(RvWindow *window, const char *view) {
  RvPlotArea *area = driver_find_plot(window, view);
  g_autofree char *from = driver_point(area, 0.6, 0.5);
  g_autofree char *to = driver_point(area, 0.4, 0.5);
  const RvRect whole = rv_plot_area_get_visible(area);
  driver_input("%s click --repeat 3 --delay 10 4", from);
  driver_settle(window);
  const RvRect zoomed = rv_plot_area_get_visible(area);
  g_assert_cmpfloat(zoomed.x1 - zoomed.x0, <, 0.7 * (whole.x1 - whole.x0));
  driver_input("mousedown 1 %s mouseup 1", to);
  driver_settle(window);
  g_assert_cmpfloat(rv_plot_area_get_visible(area).x0, >, zoomed.x0);
  press(window, "0");
  g_assert_false(rv_plot_area_is_moved(area));
}

static void lasso_left_half(RvWindow *window, const char *view) {
  static const double corners[][2] = {{0.02, 0.02}, {0.5, 0.02}, {0.5, 0.98}, {0.02, 0.98}};
  for (gsize i = 0; i < G_N_ELEMENTS(corners); i++) {
    g_autofree char *point =
        driver_point(driver_find_plot(window, view), corners[i][0], corners[i][1]);
    driver_input("%s keydown ctrl click 1 keyup ctrl", point);
  }
  driver_settle(window);
}

/* A triangle over the plot's lower left half. */
static void lasso_with_keys(RvWindow *window, const char *view) {
  gtk_widget_grab_focus(GTK_WIDGET(driver_find_plot(window, view)));
  press(window, "--delay 0 --repeat 10 ctrl+Left ctrl+Up");
  press(window, "--delay 0 c key --delay 0 --repeat 20 ctrl+Down key c");
  press(window, "--delay 0 --repeat 20 ctrl+Right key c");
  const guint lassoed = get_selection(window)->spikes->len;
  g_assert_true(lassoed > 0 && lassoed < get_selected_unit(window, 0)->count);
  press(window, "Delete");
  g_assert_cmpuint(get_selection(window)->spikes->len, ==, 0);
}

static void curate(RvWindow *window) {
  const guint units = count_units(window);
  press(window, "Down");
  g_assert_true(get_selected_unit(window, 0) ==
                rv_sorting_get_unit(get_document(window)->sorting, 1));
  press(window, "space");
  const guint32 both = get_selected_unit(window, 0)->count + get_selected_unit(window, 1)->count;
  press(window, "g");
  g_assert_cmpuint(count_units(window), ==, units - 1);
  g_assert_cmpuint(get_selected_unit(window, 0)->count, ==, both);

  lasso_with_keys(window, "amplitudes");
  lasso_left_half(window, "amplitudes");
  const guint lassoed = get_selection(window)->spikes->len;
  g_assert_true(lassoed > 0 && lassoed < both);
  press(window, "k");
  g_assert_cmpuint(count_units(window), ==, units);
  g_assert_true(get_selected_unit(window, 0)->count == lassoed ||
                get_selected_unit(window, 1)->count == lassoed);
  press(window, "ctrl+z");
  g_assert_cmpuint(get_selected_unit(window, 0)->count, ==, both);

  press(window, "Home");
  const int first = get_selected_unit(window, 0)->id;
  press(window, "alt+n");
  g_assert_cmpint(rv_sorting_find_unit(get_document(window)->sorting, first)->label, ==,
                  RV_LABEL_NOISE);
  g_assert_cmpint(get_selected_unit(window, 0)->id, !=, first);

  g_autofree char *filter = g_strdup_printf("f id == %d", first);
  type_command(window, filter);
  RvUnitTable *table = driver_find(window, RV_TYPE_UNIT_TABLE, "units");
  g_autoptr(GArray) rows = rv_unit_table_list(table, FALSE);
  g_assert_cmpuint(rows->len, ==, 1);
  /* The "g" and "k" typed here must not merge or split. */
  type_command(window, "l note good spike");
  g_assert_cmpstr(rv_unit_get_tag(get_selected_unit(window, 0), "note"), ==, "good spike");
}

static void assert_raster_follows_table(RvWindow *window) {
  RvPlotArea *raster = driver_find_plot(window, "raster");
  g_assert_cmpuint(rv_plot_area_get_plot(raster)->y_ticks->len, ==, 1);
  type_command(window, "f");
  type_command(window, "s amplitude");
  assert_plotted(window, "raster");
  g_autoptr(GArray) rows =
      rv_unit_table_list(driver_find(window, RV_TYPE_UNIT_TABLE, "units"), FALSE);
  const GArray *ticks = rv_plot_area_get_plot(raster)->y_ticks;
  g_assert_cmpuint(ticks->len, ==, count_units(window));
  for (guint i = 0; i < ticks->len; i++)
    g_assert_cmpint(g_ascii_strtoll(g_array_index(ticks, RvTick, i).label, NULL, 10), ==,
                    g_array_index(rows, RvUnitPair, i).other);
}

static void export_unit_table(RvWindow *window) {
  g_autofree char *path = test_scratch("units.csv"), *table = NULL;
  driver_activate(window, "export::csv");
  AdwMessageDialog *dialog = NULL;
  WAIT_UNTIL((dialog = driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG)));
  gtk_drop_down_set_selected(driver_find(dialog, GTK_TYPE_DROP_DOWN, NULL), 1);
  driver_respond(dialog, "accept");
  driver_choose(path);
  WAIT_UNTIL(g_file_get_contents(path, &table, NULL, NULL));
  assert_contains(table, "snr");

  g_autofree char *figure = test_scratch("units.pdf");
  const RvFigureRequest request = {.with_numbers = TRUE};
  rv_session_export_figure(rv_window_get_session(window), &request, NULL, figure);
  g_autofree char *refusal = driver_answer("close");
  assert_contains(refusal, "units.csv: it exists already");
}

/* A new window has the last one's views, and the settings that the sorting was made with. */
static void assert_reopens(const char *folder) {
  RvWindow *window = driver_open_window();
  rv_window_open(window, folder);
  driver_settle(window);
  g_auto(GStrv) changed = rv_settings_list(rv_session_get_settings(rv_window_get_session(window)));
  g_assert_cmpstrv(changed, ((const char *[]){"highpass", NULL}));
  g_assert_cmpstr(
      rv_settings_get(rv_session_get_settings(rv_window_get_session(window)), "highpass"), ==,
      "280.5");
  assert_plotted(window, "positions");
  driver_activate(window, "reset-layout");
  g_assert_null(driver_find(window, RV_TYPE_PANEL, "positions"));

  type_command(window, "l note unsaved");
  g_assert_true(g_str_has_prefix(gtk_window_get_title(GTK_WINDOW(window)), "•"));
  gtk_window_close(GTK_WINDOW(window));
  g_free(driver_answer("close"));
  g_autofree char *notes = g_build_filename(folder, "cluster_note.tsv", NULL);
  g_autofree char *before = rv_read_text(notes, G_MAXINT, NULL);
  g_assert_null(strstr(before, "unsaved"));
  driver_close_window(window);
  g_autofree char *after = rv_read_text(notes, G_MAXINT, NULL);
  assert_contains(after, "unsaved");
}

/* Another program changes a label that the user has changed too, so the window stays open. */
static void assert_clash_is_shown(const char *folder) {
  RvWindow *window = driver_open_window();
  rv_window_open(window, folder);
  driver_settle(window);
  const int id = get_selected_unit(window, 0)->id;
  g_autofree char *rules = test_write("lab.rules", "label mua where snr > 0\n", -1);
  driver_activate(window, "apply-rules");
  driver_choose(rules);
  driver_settle(window);
  g_assert_cmpint(get_selected_unit(window, 0)->label, ==, RV_LABEL_MUA);
  type_command(window, "l note mine");
  g_autofree char *notes = g_build_filename(folder, "cluster_note.tsv", NULL);
  g_autofree char *theirs = g_strdup_printf("cluster_id\tnote\n%d\ttheirs\n", id);
  g_assert_true(g_file_set_contents(notes, theirs, -1, NULL));
  gtk_window_close(GTK_WINDOW(window));
  g_free(driver_answer("accept"));
  g_autofree char *clash = driver_answer("close");
  assert_contains(clash, "note");
  driver_settle(window);
  g_assert_true(gtk_widget_get_visible(GTK_WIDGET(window)));
  driver_close_window(window);
}

static void assert_question_goes_with_file(const char *folder) {
  RvWindow *window = driver_open_window();
  rv_window_open(window, folder);
  driver_settle(window);
  type_command(window, "l note late");
  rv_session_open(rv_window_get_session(window), RV_DEMO_PATH, NULL);
  rv_window_open(window, folder);
  g_assert_nonnull(driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG));
  WAIT_UNTIL(!get_document(window)->sorting);
  g_assert_null(driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG));
  driver_close_window(window);
}

static void test_recording(void) {
  RvWindow *window = driver_open_window();
  tune_and_sort(window);
  assert_named(GTK_WIDGET(window));
  pan_and_zoom(window, "traces");
  press(window, "alt+2");
  const char *const views[] = {"waveforms", "features", "clusters", "correlograms", "amplitudes"};
  for (gsize i = 0; i < G_N_ELEMENTS(views); i++)
    assert_plotted(window, views[i]);
  pan_and_zoom(window, "clusters");
  curate(window);
  assert_named(GTK_WIDGET(window));
  export_figure(window, "export-view::waveforms", "waveforms.svg", "<?xml");

  g_autofree char *draft = g_strdup(get_document(window)->sorting->path);
  g_autofree char *folder = test_scratch("sorted");
  driver_activate(window, "save");
  driver_choose(folder);
  WAIT_UNTIL(rv_session_has_folder(rv_window_get_session(window)));
  g_assert_false(g_file_test(draft, G_FILE_TEST_EXISTS));
  g_autoptr(TestRun) info = test_cli("info", folder, "--json", NULL);
  g_autoptr(JsonNode) facts = json_from_string(info->out, NULL);
  g_assert_cmpint(json_object_get_int_member(json_node_get_object(facts), "units"), ==,
                  count_units(window));

  export_unit_table(window);
  press(window, "alt+3");
  assert_raster_follows_table(window);
  assert_plotted(window, "similarity");
  driver_activate(window, "command::compare");
  g_free(driver_answer("accept"));
  g_free(driver_answer("close"));
  driver_settle(window);
  assert_plotted(window, "agreement");
  press(window, "alt+2");
  gtk_widget_activate_action(driver_find(window, RV_TYPE_PANEL, "features"), "panel.view", "s",
                             "positions");
  driver_close_window(window);
  assert_reopens(folder);
  assert_clash_is_shown(folder);
  assert_question_goes_with_file(folder);
}

static const char model[] =
    "ranvier: 1\n"
    "parameters:\n"
    "  drive: {value: 1.2, min: 0, max: 5}\n"
    "populations:\n"
    "  cells:\n"
    "    size: 200\n"
    "    equations: 'dv/dt = (drive - v)/(10*ms) : 1'\n"
    "    threshold: v > 1\n"
    "    reset: v = 0\n"
    "    initial: {v: rand()}\n"
    "projections:\n"
    "  loop: {from: cells, to: cells, connect: {probability: 0.1}, weight: 0.001, on_pre: v += w}\n"
    "record: {spikes: [cells]}\n";

static gint64 get_step(RvWindow *window) {
  const RvActivity *activity = get_document(window)->activity;
  return activity ? activity->end_step : 0;
}

/* In spikes a step, over the next stretch. */
static double measure_rate(RvWindow *window) {
  const gint64 steps = 400, first = get_step(window) + steps / 2;
  WAIT_UNTIL(get_step(window) >= first + steps);
  const RvSpikeTrain *train = get_document(window)->activity->trains->pdata[0];
  double count = 0;
  for (guint i = 0; i < train->steps->len; i++)
    count += g_array_index(train->steps, gint64, i) >= first;
  return count / (double)(get_step(window) - first);
}

static void apply_text(RvWindow *window, const char *from, const char *to) {
  g_autoptr(GString) text = g_string_new(model);
  g_string_replace(text, from, to, 1);
  gtk_text_buffer_set_text(gtk_text_view_get_buffer(driver_find(window, GTK_TYPE_TEXT_VIEW, NULL)),
                           text->str, -1);
  driver_input("key ctrl+Return");
}

static void edit_model(RvWindow *window) {
  RvSession *session = rv_window_get_session(window);
  g_autoptr(RvNetwork) first = rv_network_ref(get_document(window)->network);
  driver_input("key alt+2");
  WAIT_UNTIL(driver_find(window, GTK_TYPE_TEXT_VIEW, NULL));
  apply_text(window, "(10*ms)", "(10*mV)");
  WAIT_UNTIL(rv_session_get_model_error(session));
  assert_contains(rv_session_get_model_error(session), "model.yaml:7");
  g_assert_true(get_document(window)->network == first);
  apply_text(window, "200", "300");
  WAIT_UNTIL(get_document(window)->network != first);
  g_assert_null(rv_session_get_model_error(session));
  g_assert_cmpint(g_array_index(get_document(window)->network->populations, RvPopulation, 0).size,
                  ==, 300);
  driver_input("key ctrl+s alt+1");
  WAIT_UNTIL(strstr(rv_session_get_saved_model(session), "300"));
}

static void assert_same_spikes(const char *path, const RvActivity *shown) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(RvDocument) written = rv_open(job, path, NULL);
  g_assert_nonnull(written);
  g_autoptr(RvActivity) tail = rv_activity_join(NULL, written->activity, shown->first_step);
  const RvSpikeTrain *a = tail->trains->pdata[0], *b = shown->trains->pdata[0];
  g_assert_cmpmem(a->steps->data, a->steps->len * sizeof(gint64), b->steps->data,
                  b->steps->len * sizeof(gint64));
  g_assert_cmpmem(a->neurons->data, a->neurons->len * sizeof(guint32), b->neurons->data,
                  b->neurons->len * sizeof(guint32));
}

static void test_learnt_weights_and_sweep(void) {
  g_autoptr(GString) text = g_string_new(model);
  g_string_replace(text, "size: 200", "size: N", 1);
  g_string_replace(text, "parameters:\n", "duration: 50*ms\nparameters:\n  N: 20\n", 1);
  g_string_replace(text, "v += w}", "v += w, on_post: w *= 1.01}", 1);
  g_autofree char *path = test_write("plastic.yaml", text->str, -1);
  RvWindow *window = driver_open_window();
  rv_window_open(window, path);
  WAIT_UNTIL(get_step(window) > 0);
  g_autoptr(RvNetwork) first = rv_network_ref(get_document(window)->network);
  driver_activate(window, "reset");
  g_free(driver_answer("close"));
  driver_set_control(window, "N", "30");
  g_free(driver_answer("close"));
  g_assert_null(rv_settings_get(rv_session_get_model_settings(rv_window_get_session(window)), "N"));
  g_assert_true(get_document(window)->network == first);
  driver_set_control(window, "N", "30");
  g_free(driver_answer("accept"));
  WAIT_UNTIL(get_document(window)->network != first);
  g_assert_cmpint(g_array_index(get_document(window)->network->populations, RvPopulation, 0).size,
                  ==, 30);

  driver_activate(window, "run");
  driver_activate(window, "command::sweep");
  WAIT_UNTIL(driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG));
  driver_set_control(driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG), "--vary", "drive=1..3");
  g_free(driver_answer("accept"));
  WAIT_UNTIL(rv_document_get(get_document(window), "sweep"));
  g_free(driver_answer("close"));
  driver_settle(window);
  assert_plotted(window, "sweep");
  driver_close_window(window);
}

static void test_network(void) {
  g_autofree char *path = test_write("model.yaml", model, -1);
  RvWindow *window = driver_open_window();
  driver_click(window, 0.02, 0.5);
  rv_window_open(window, path);
  WAIT_UNTIL(get_step(window) > 0);
  edit_model(window);

  /* A leaky integrator's period is tau * log(drive / (drive - 1)). */
  const double before = measure_rate(window);
  driver_set_control(window, "drive", "3");
  g_assert_cmpfloat_with_epsilon(measure_rate(window) / before, log(6) / log(1.5), 0.8);

  driver_activate(window, "speed(1.0)");
  WAIT_UNTIL(get_step(window) > 6000);
  gtk_root_set_focus(GTK_ROOT(window), NULL);
  press(window, "space");
  const gint64 paused = get_step(window);
  press(window, "period");
  g_assert_cmpint(get_step(window), ==, paused + 100);
  assert_plotted(window, "raster");
  assert_plotted(window, "connectivity");
  assert_named(GTK_WIDGET(window));
  export_figure(window, "export-page", "page.pdf", "%PDF");

  g_autofree char *replay = test_scratch("replay.yaml");
  g_autofree char *repeated = test_scratch("repeated.h5");
  g_autofree char *exported = test_scratch("exported.h5");
  driver_activate(window, "export-replay");
  driver_choose(replay);
  driver_activate(window, "export::simulation");
  driver_choose(exported);
  driver_settle(window);
  g_autoptr(TestRun) run = test_cli("simulate", replay, "-o", repeated, NULL);
  g_assert_cmpint(run->status, ==, 0);
  assert_same_spikes(repeated, get_document(window)->activity);
  assert_same_spikes(exported, get_document(window)->activity);
  driver_close_window(window);
}

static void assert_refused(RvWindow *window, const char *path, const char *part) {
  const RvRecording *open = get_document(window)->recording;
  rv_window_open(window, path);
  g_autofree char *message = driver_answer("close");
  assert_contains(message, part);
  g_assert_true(get_document(window)->recording == open);
}

static void test_import_and_bad_input(void) {
  enum { CHANNELS = 4, SAMPLES = 20000 };
  g_autofree gint16 *samples = g_new(gint16, (gsize)CHANNELS * SAMPLES);
  for (int i = 0; i < CHANNELS * SAMPLES; i++)
    samples[i] = (gint16)g_test_rand_int_range(-100, 100);
  g_autofree char *flat = test_write("<b>&.bin", samples, sizeof *samples * CHANNELS * SAMPLES);
  RvWindow *window = driver_open_window();
  rv_window_open(window, flat);
  AdwWindow *dialog = NULL;
  WAIT_UNTIL((dialog = driver_find_dialog(ADW_TYPE_WINDOW)));
  GtkWidget *open = driver_find(dialog, GTK_TYPE_BUTTON, "open");
  driver_set_control(dialog, "--rate", "30000");
  driver_settle(window);
  g_assert_false(gtk_widget_get_sensitive(open));
  driver_set_control(dialog, "--channels", "4");
  driver_settle(window);
  RvPlotArea *preview = driver_find_plot(dialog, "traces");
  WAIT_UNTIL(rv_plot_area_get_plot(preview));
  g_assert_cmpuint(rv_plot_area_get_plot(preview)->layers->len, >, 0);
  g_signal_emit_by_name(open, "clicked");
  driver_settle(window);
  g_assert_cmpint(get_document(window)->recording->samples, ==, SAMPLES);

  g_autofree char *missing = test_scratch("missing.bin");
  g_autofree char *broken = test_write("broken.yaml", "ranvier: 1\npopulations: [\n", -1);
  assert_refused(window, missing, "missing.bin");
  assert_refused(window, broken, "broken.yaml:");
  driver_set_control(window, "threshold", "-1e9");
  g_assert_null(
      rv_settings_get(rv_session_get_settings(rv_window_get_session(window)), "threshold"));
  driver_close_window(window);
}

static const RvParam note_params[] = {{"test_note", "Note", .type = RV_PARAM_TEXT, .primary = TRUE},
                                      {0}};
static const RvParam shade_params[] = {{"test_shade", "Shade", .type = RV_PARAM_BOOLEAN}, {0}};

static RvRecording *pass_on(RvJob *job, RvRecording *recording, GError **error) {
  return rv_recording_ref(recording);
}

/* Its caption shows the settings that it was given. */
static RvPlot *draw_note(RvJob *job, const RvScene *scene, GError **error) {
  RvPlot *plot = rv_plot_new(&scene->viewport, (RvAxis){"x", .max = 1}, (RvAxis){"y", .max = 1});
  rv_plot_add_segment(plot, job->device, (RvRect){0, 1, 0, 1}, (RvStyle){0});
  rv_plot_set_message(plot, "%s %g", rv_job_text(job, note_params) ?: "",
                      rv_job_number(job, shade_params));
  return plot;
}

static void mark_note(RvJob *job, const RvScene *scene, RvRect marked, RvSettings *settings) {
  rv_settings_set(settings, note_params->name, marked.x1 > marked.x0 ? "dragged" : "clicked");
}

static const RvPreprocessor noter = {note_params, pass_on};
static const RvView note_view = {"note",
                                 "Note",
                                 RV_PART_RECORDING,
                                 shade_params,
                                 draw_note,
                                 .places = RV_PLACES({"Notes"}),
                                 .keys = RV_KEYS({"j", "test_shade"}),
                                 .mark = mark_note,
                                 .mark_help = "Make a Note"};
RV_PLUGIN("test", {RV_KIND_PREPROCESSOR, "note", &noter}, {RV_KIND_VIEW, "note", &note_view});

static RvWindow *open_notes(void) {
  RvWindow *window = driver_open_window();
  driver_activate(window, "open-path(b'demo')");
  driver_settle(window);
  AdwViewStack *pages = driver_find(window, ADW_TYPE_VIEW_STACK, NULL);
  adw_view_stack_set_visible_child_name(pages, "notes");
  driver_settle(window);
  return window;
}

static const char *read_note(RvWindow *window) {
  return rv_plot_area_get_plot(driver_find_plot(window, "note"))->message;
}

static guint count_panels(RvWindow *window) {
  g_autoptr(GPtrArray) panels = driver_list(window, RV_TYPE_PANEL);
  return panels->len;
}

static void act_on_note(RvWindow *window, const char *action) {
  gtk_widget_activate_action(driver_find(window, RV_TYPE_PANEL, "note"), action, NULL);
  driver_settle(window);
}

/* They would otherwise report what was last typed to a panel that has no view. */
static void check_options_go_with_view(RvWindow *window) {
  GtkWidget *panel = driver_find(window, RV_TYPE_PANEL, "note");
  g_autoptr(GPtrArray) buttons = driver_list(panel, GTK_TYPE_MENU_BUTTON);
  gtk_menu_button_popup(buttons->pdata[1]);
  g_autoptr(GtkWidget) row = g_object_ref(driver_find(panel, RV_TYPE_CONTROL_ROW, NULL));
  gtk_menu_button_popdown(buttons->pdata[1]);
  gtk_widget_set_name(panel, "absent");
  g_assert_null(gtk_widget_get_root(row));
  gtk_widget_set_name(panel, "note");
  driver_settle(window);
}

/* A plugin's view brings its own page, key and gesture, and what the user arranges is kept. */
static void test_declared_view(void) {
  RvWindow *window = open_notes();
  g_autofree char *from = driver_point(driver_find_plot(window, "note"), 0.4, 0.5);
  g_autofree char *to = driver_point(driver_find_plot(window, "note"), 0.6, 0.5);
  driver_input("%s keydown ctrl mousedown 1 %s mouseup 1 keyup ctrl", from, to);
  press(window, "j");
  g_assert_cmpstr(read_note(window), ==, "dragged 1");
  driver_click(
      driver_find(driver_find(window, RV_TYPE_PANEL, "note"), GTK_TYPE_TOGGLE_BUTTON, "marker"),
      0.5, 0.5);
  driver_input("%s click 1", from);
  driver_settle(window);
  g_assert_cmpstr(read_note(window), ==, "clicked 1");
  RvSettings *settings = rv_session_get_settings(rv_window_get_session(window));
  rv_settings_set(settings, "--skip", "1-2");
  driver_activate(window, "open-path(b'demo')");
  driver_settle(window);
  g_assert_null(rv_settings_get(settings, "--skip"));
  adw_view_stack_set_visible_child_name(driver_find(window, ADW_TYPE_VIEW_STACK, NULL), "notes");
  driver_settle(window);

  act_on_note(window, "panel.remove");
  act_on_note(window, "panel.add-beside");
  g_assert_cmpuint(count_panels(window), ==, 2);
  GtkWidget *panel = driver_find(window, RV_TYPE_PANEL, "note");
  const int half = gtk_widget_get_width(panel);
  g_autofree char *gap = driver_point(panel, (half + 4.0) / half, 0.5);
  g_autofree char *nearer = driver_point(panel, 0.5, 0.5);
  driver_input("%s mousedown 1 %s mouseup 1", gap, nearer);
  driver_settle(window);
  g_assert_cmpfloat_with_epsilon(gtk_widget_get_width(panel), half / 2.0, 10);
  driver_close_window(window);

  window = open_notes();
  g_assert_cmpstr(read_note(window), ==, " 1");
  g_assert_cmpfloat_with_epsilon(gtk_widget_get_width(driver_find(window, RV_TYPE_PANEL, "note")),
                                 half / 2.0, 10);
  act_on_note(window, "panel.add-below");
  g_assert_cmpuint(count_panels(window), ==, 3);
  act_on_note(window, "panel.remove");
  g_assert_cmpuint(count_panels(window), ==, 2);
  driver_activate(window, "reset-layout");
  driver_settle(window);
  g_assert_cmpuint(count_panels(window), ==, 1);
  g_assert_cmpstr(read_note(window), ==, " 0");
  check_options_go_with_view(window);

  driver_activate(window, "export-page");
  AdwMessageDialog *dialog = NULL;
  WAIT_UNTIL((dialog = driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG)));
  GtkEditable *width = driver_find(dialog, GTK_TYPE_ENTRY, NULL);
  gtk_editable_set_text(width, "12x");
  g_assert_false(adw_message_dialog_get_response_enabled(dialog, "accept"));
  gtk_editable_set_text(width, "120");
  g_assert_true(adw_message_dialog_get_response_enabled(dialog, "accept"));
  driver_respond(dialog, "close");
  driver_activate(window, "export-page");
  WAIT_UNTIL((dialog = driver_find_dialog(ADW_TYPE_MESSAGE_DIALOG)));
  g_assert_cmpstr(gtk_editable_get_text(driver_find(dialog, GTK_TYPE_ENTRY, NULL)), ==, "120");
  driver_respond(dialog, "close");
  driver_close_window(window);
}

static void request_layout(GtkNative *window) {
  gdk_surface_request_layout(gtk_native_get_surface(window));
}

/* GDK asks so when X reports a new size while a hidden window waits for its files. */
static void test_resized_while_closing(void) {
  RvWindow *window = driver_open_window();
  g_autoptr(GdkSurface) surface = g_object_ref(gtk_native_get_surface(GTK_NATIVE(window)));
  g_signal_connect_after(window, "hide", G_CALLBACK(request_layout), NULL);
  driver_close_window(window);
  WAIT_UNTIL(!g_main_context_pending(NULL));
  g_assert_true(gdk_surface_is_destroyed(surface));
}

static void print_state(RvSession *session, guint changes) {
  if (changes & RV_PART_SORTING)
    printf("%d\n", rv_session_get_document(session)->sorting->next_id);
  fflush(stdout);
}

static gpointer kill_soon(gpointer unused) {
  g_usleep(g_random_int_range(0, 300000));
  raise(SIGKILL);
  return NULL;
}

/* Each step takes fresh ids, and is printed when the window is told to show it. */
G_NORETURN static void curate_until_killed(const char *folder) {
  g_strfreev(rv_load_plugins());
  driver_init();
  RvWindow *window = driver_open_window();
  RvSession *session = rv_window_get_session(window);
  g_signal_connect(session, "changed", G_CALLBACK(print_state), NULL);
  rv_window_open(window, folder);
  driver_settle(window);
  for (int step = 0;; step++) {
    const int next_id = get_document(window)->sorting->next_id;
    g_autoptr(RvSelection) half = rv_selection_copy(get_selection(window));
    const RvUnit *unit = get_selected_unit(window, 0);
    g_array_append_vals(half->spikes, unit->spikes, unit->count / 2);
    rv_session_select(session, half);
    driver_activate(window, step % 2 ? "merge" : "split");
    WAIT_UNTIL(get_document(window)->sorting->next_id > next_id);
    driver_activate(window, "save");
    if (step == 1)
      g_thread_unref(g_thread_new("killer", kill_soon, NULL));
  }
}

static void test_killed(void) {
  g_autofree char *folder = test_scratch("sorted");
  g_autoptr(TestRun) sort = test_cli("sort", "demo", "-o", folder, NULL);
  g_assert_cmpint(sort->status, ==, 0);
  for (int round = 0; round < (g_test_thorough() ? 30 : 1); round++) {
    g_autofree char *shown = NULL;
    int status = 0;
    g_assert_true(g_spawn_sync(NULL, (char *[]){"/proc/self/exe", VICTIM_OPTION, folder, NULL},
                               NULL, G_SPAWN_DEFAULT, NULL, NULL, &shown, NULL, &status, NULL));
    g_assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    const gint64 last = g_ascii_strtoll(strrchr(g_strchomp(shown), '\n'), NULL, 10);
    RvWindow *window = driver_open_window();
    rv_window_open(window, folder);
    driver_settle(window);
    g_assert_cmpint(get_document(window)->sorting->next_id, >=, last);
    g_assert_cmpint(get_document(window)->sorting->next_id, <=, last + 2);
    g_assert_true(rv_session_can_edit(rv_window_get_session(window), RV_EDIT_UNDO));
    driver_close_window(window);
  }
}

static void run_cli(const char *command, const char *input, const char *output) {
  g_autoptr(TestRun) run = test_cli(command, input, "-o", output, NULL);
  g_assert_cmpint(run->status, ==, 0);
}

/* The second half is written once the window has opened the first. */
static void follow_rig(RvWindow *window, const char *rig) {
  RvSession *session = rv_window_get_session(window);
  g_autofree char *path = g_build_filename(rig, "recording.bin", NULL), *bytes = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
  g_assert_cmpint(truncate(path, (off_t)size / 2), ==, 0);
  rv_session_open(session, rig, NULL);
  driver_settle(window);
  FILE *file = fopen(path, "ab");
  fwrite(bytes + size / 2, 1, size - size / 2, file);
  g_assert_cmpint(fclose(file), ==, 0);
  WAIT_UNTIL(get_document(window)->sorting);
  g_assert_true(rv_session_is_following(session));
  g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(int));
  g_array_append_val(first, rv_sorting_get_unit(get_document(window)->sorting, 0)->id);
  rv_session_tag(session, first, "area", "CA1");
  WAIT_UNTIL(rv_unit_get_tag(rv_sorting_get_unit(get_document(window)->sorting, 0), "area"));
  rv_session_cancel(session);
  driver_settle(window);
  assert_plotted(window, "yield");
  assert_plotted(window, "site-noise");
  g_assert_cmpint(gtk_widget_get_width(GTK_WIDGET(window)), <=, 1280);
  driver_activate(window, "sort");
  driver_settle(window);
  const RvSorting *refined = get_document(window)->sorting;
  g_assert_false(rv_sorting_is_live(refined));
  g_assert_cmpstr(
      rv_unit_get_tag(rv_sorting_find_unit(refined, g_array_index(first, int, 0)), "area"), ==,
      "CA1");
}

static void assert_tracked(RvWindow *window, const char *other, const char *table,
                           const char *words) {
  rv_session_run_command(rv_window_get_session(window), "track", NULL, other, table);
  g_autofree char *body = driver_answer("close");
  g_assert_nonnull(strstr(body, words));
  driver_settle(window);
}

static void test_live_and_days(void) {
  g_autofree char *rig = test_scratch("rig"), *earlier = test_scratch("earlier"),
                  *later = test_scratch("later"), *table = test_scratch("neurons.csv");
  run_cli("synthesize", "demo", rig);
  run_cli("sort", rig, earlier);
  RvWindow *window = driver_open_window();
  follow_rig(window, rig);
  rv_session_save(rv_window_get_session(window), later);
  driver_settle(window);
  assert_tracked(window, NULL, NULL, "With Another Folder");
  assert_tracked(window, earlier, NULL, "");
  assert_plotted(window, "neuron-by-day");
  assert_tracked(window, NULL, table, "");
  assert_file_starts(table, "neuron,");
  driver_close_window(window);
}

int main(int argc, char **argv) {
  if (argc == 3 && g_str_equal(argv[1], VICTIM_OPTION))
    curate_until_killed(argv[2]);
  g_autofree char *home = g_dir_make_tmp("ranvier-window-XXXXXX", NULL);
  driver_isolate(home);
  g_setenv("LC_ALL", "de_DE.UTF-8", TRUE);
  test_init(&argc, &argv);
  g_assert_true(rv_registry_add(&rv_plugin, NULL));
  driver_init();
  g_test_add_func("/window/declared-view", test_declared_view);
  g_test_add_func("/window/recording", test_recording);
  g_test_add_func("/window/live-and-days", test_live_and_days);
  g_test_add_func("/window/network", test_network);
  g_test_add_func("/window/learnt-weights-and-sweep", test_learnt_weights_and_sweep);
  g_test_add_func("/window/import-and-bad-input", test_import_and_bad_input);
  g_test_add_func("/window/resized-while-closing", test_resized_while_closing);
  g_test_add_func("/window/killed", test_killed);
  const int status = g_test_run();
  rv_remove_tree(home);
  return status;
}
