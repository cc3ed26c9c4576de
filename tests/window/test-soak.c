/* Random use of the window while its jobs run. A warning, a critical, a hang or memory that grows
 * ends the test. SOAK_SECONDS sets how long it lasts, SOAK_SHARE how much of a core it may take,
 * SOAK_STEPS how soon each window is closed, and --seed what it does. */
#include "monkey.h"

#include "tests/support/support.h"
#include "ui/graphics.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define USUAL_SECONDS 4
#define ROUND_STEPS 250
#define BURST_STEPS 25
#define LONGEST_PAUSE_MS 60
#define HANG_SECONDS 60
/* Libraries fill their caches in the first rounds. */
#define WARMING_STEPS 1250
#define MOST_GROWTH (8 << 20)

static const char model[] =
    "ranvier: 1\n"
    "duration: 100*ms\n"
    "parameters:\n"
    "  drive: {value: 1.2, min: 0, max: 5}\n"
    "  p: {value: 0.1, min: 0, max: 0.5}\n"
    "populations:\n"
    "  cells:\n"
    "    size: 200\n"
    "    equations: 'dv/dt = (drive - v)/(10*ms) : 1'\n"
    "    threshold: v > 1\n"
    "    reset: v = 0\n"
    "    initial: {v: rand()}\n"
    "projections:\n"
    "  loop: {from: cells, to: cells, connect: {probability: p}, weight: 0.001, on_pre: v += w,\n"
    "         on_post: w = 0.999*w}\n"
    "record: {spikes: [cells], traces: {'cells[:2]': [v]}}\n";

static void assert_done(TestRun *run) {
  g_assert_cmpstr(run->status ? run->err : "", ==, "");
  test_run_free(run);
}

static GStrv make_inputs(void) {
  g_autofree char *recording = test_scratch("recording"), *sorted = test_scratch("sorted");
  g_autofree char *simulation = test_scratch("simulation.h5");
  g_autofree char *flat = test_scratch("flat.bin"), *missing = test_scratch("missing.bin");
  g_autofree char *text = test_write("model.yaml", model, -1);
  g_autofree char *broken = test_write("broken.yaml", "ranvier: 1\npopulations: [\n", -1);
  gint16 samples[40000];
  for (gsize i = 0; i < G_N_ELEMENTS(samples); i++)
    samples[i] = (gint16)g_test_rand_int_range(-100, 100);
  g_free(test_write("flat.bin", samples, sizeof samples));
  assert_done(test_cli("synthesize", "demo", "-o", recording, "--set", "channels=8", "--set",
                       "units=5", "--set", "seconds=6", NULL));
  assert_done(test_cli("sort", recording, "-o", sorted, NULL));
  assert_done(test_cli("simulate", text, "-o", simulation, NULL));
  return g_strdupv((char *[]){recording, recording, sorted, sorted, sorted, text, text, simulation,
                              flat, broken, missing, NULL});
}

static atomic_int heartbeats; /* negative once there are to be no more */

static gpointer watch(gpointer unused) {
  for (int last = 0, still = 0; heartbeats >= 0; g_usleep(G_USEC_PER_SEC / 10)) {
    still = heartbeats == last ? still + 1 : 0;
    last = heartbeats;
    if (still > 10 * HANG_SECONDS)
      g_error("the window hangs");
  }
  return NULL;
}

static double read_setting(const char *name, double otherwise) {
  return g_getenv(name) ? g_ascii_strtod(g_getenv(name), NULL) : otherwise;
}

static double get_processor_seconds(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;
}

static void rest(void) {
  const double share = read_setting("SOAK_SHARE", G_MAXDOUBLE);
  for (; get_processor_seconds() > share * g_test_timer_elapsed(); heartbeats++)
    g_usleep(G_USEC_PER_SEC / 10);
}

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

/* Software OpenGL keeps all of its last frame until the next, which can be 6 MB. */
static void draw_small_frame(void) {
  g_autoptr(GdkGLContext) context = rv_graphics_get_context(NULL);
  if (!context)
    return;
  gdk_gl_context_make_current(context);
  g_autoptr(RvDevice) cpu = rv_device_new(RV_DEVICE_CPU, 1, NULL);
  RvCanvas *canvas = rv_graphics_new_canvas(cpu, NULL);
  rv_canvas_warm_up(canvas, 1);
  rv_canvas_free(canvas);
  gdk_gl_context_clear_current();
}

static gint64 count_allocated(void) {
  draw_small_frame();
  const struct mallinfo2 heap = mallinfo2();
  return (gint64)(__sanitizer_get_current_allocated_bytes
                      ? __sanitizer_get_current_allocated_bytes()
                      : heap.uordblks + heap.hblkhd);
}

static void pause_briefly(void) {
  const gint64 end =
      g_get_monotonic_time() + 1000L * MAX(0, g_test_rand_int_range(-20, LONGEST_PAUSE_MS));
  WAIT_UNTIL(g_get_monotonic_time() >= end);
}

/* Uses a new window, and closes it with whatever is running. Returns the number of steps. */
static int play_round(GStrv inputs, double seconds) {
  g_autofree char *outputs = test_scratch("outputs");
  g_assert_cmpint(g_mkdir_with_parents(outputs, 0700), ==, 0);
  const Monkey monkey = {driver_open_window(), (const char *const *)inputs, outputs};
  driver_click(monkey.window, 0.02, 0.5);
  monkey_open(&monkey);
  const double most_steps = read_setting("SOAK_STEPS", ROUND_STEPS);
  int steps = 0;
  for (; steps < most_steps && g_test_timer_elapsed() < seconds; steps++, heartbeats++) {
    monkey_act(&monkey);
    pause_briefly();
    if (steps % BURST_STEPS == 0)
      rest();
  }
  monkey_dismiss_dialogs(&monkey);
  driver_close_window(monkey.window);
  rv_remove_tree(outputs);
  return steps;
}

static void test_soak(void) {
  g_auto(GStrv) inputs = make_inputs();
  const double seconds = read_setting("SOAK_SECONDS", USUAL_SECONDS);
  GThread *watchdog = g_thread_new("watchdog", watch, NULL);
  gint64 warm = 0;
  g_test_timer_start();
  for (int round = 1, steps = 0; g_test_timer_elapsed() < seconds; round++) {
    steps += play_round(inputs, seconds);
    const gint64 allocated = count_allocated();
    g_test_message("%.0f s: %d windows, %d steps, %.1f MB allocated", g_test_timer_elapsed(), round,
                   steps, (double)allocated / 1e6);
    if (steps <= WARMING_STEPS)
      warm = MAX(warm, allocated);
    g_assert_cmpint(allocated - warm, <, MOST_GROWTH);
  }
  heartbeats = -1;
  g_thread_join(watchdog);
}

int main(int argc, char **argv) {
  g_autofree char *home = g_dir_make_tmp("ranvier-window-XXXXXX", NULL);
  driver_isolate(home);
  test_init(&argc, &argv);
  driver_init();
  g_test_add_func("/window/soak", test_soak);
  const int status = g_test_run();
  rv_remove_tree(home);
  return status;
}
