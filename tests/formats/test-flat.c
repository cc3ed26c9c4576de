/* Flat files, and the choice and joining of streams. */
#include "api/reader.h"
#include "checks.h"

#include <math.h>

static void store(RvSampleType type, int value, GByteArray *bytes) {
  union {
    gint16 i16;
    guint16 u16;
    gint32 i32;
    float f32;
    double f64;
  } stored[] = {{.i16 = (gint16)value},
                {.u16 = value + 32768},
                {.i32 = value},
                {.f32 = (float)value},
                {.f64 = value}};
  g_byte_array_append(bytes, (const guint8 *)&stored[type], rv_sample_type_size(type));
}

static void test_types(void) {
  for (RvSampleType type = 0; rv_sample_type_names[type]; type++) {
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const guint8 *)"odd", 3);
    for (int i = 0; i < 7 * 20000; i++)
      store(type, fixture_sample(i / 7, i % 7), bytes);
    fixture_take(scratch("a b/запись.any"), "", bytes);
    g_autoptr(RvDocument) document =
        OPEN(scratch("a b/запись.any"), "--rate", "20000.5", "--channels", "7", "--offset", "3",
             "--dtype", rv_sample_type_names[type], "--gain", "0.25", "--trust", "true");
    g_assert_cmpfloat(document->recording->rate, ==, 20000.5);
    g_assert_cmpfloat(document->recording->channels[6].uv_per_bit, ==, 0.25);
    g_assert_cmpint(document->recording->samples, ==, 20000);
    check_samples(document->recording, 0, 20000, 0);
  }
}

static void test_not_finite(void) {
  const float stored[] = {0.004F, NAN, -INFINITY, -0.01F};
  fixture_write(scratch(""), "x.dat", stored, sizeof stored);
  g_autoptr(RvDocument) document =
      OPEN(scratch("x.dat"), "--rate", "30000", "--channels", "2", "--dtype", "float32");
  g_autofree float *frames = read_frames(document->recording, 0, 2);
  g_assert_cmpmem(frames, sizeof stored, stored, sizeof stored);
}

static void test_sidecar(void) {
  fixture_flat(scratch("day/run"));
  const char *paths[] = {"", "day/run", "day/run/", "day/run/recording.bin",
                         "day/run/recording.json"};
  for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
    g_autoptr(RvDocument) document = OPEN(scratch(paths[i]));
    g_assert_cmpfloat(document->recording->channels[0].uv_per_bit, ==, 0.5);
    check_samples(document->recording, 0, FIXTURE_SAMPLES, 0);
  }
  g_autoptr(RvDocument) overridden = OPEN(scratch(""), "--rate", "25000");
  g_assert_cmpfloat(overridden->recording->rate, ==, 25000);
  replace_text(scratch("day/run/recording.json"), "4", "4e9");
  REFUSE("channels must be a number from 1 to 65536", scratch(""));
}

static void test_incomplete(void) {
  fixture_take(scratch(""), "x.bin", fixture_frames(100, 9));
  g_autoptr(RvJob) job = test_job_new(1, "--rate", "30000", NULL);
  g_autoptr(GError) error = NULL;
  g_assert_null(rv_open(job, scratch("x.bin"), &error));
  g_assert_error(error, RV_ERROR, RV_ERROR_INCOMPLETE);
  REFUSE("Give a probe", scratch("x.bin"), "--rate", "30000", "--channels", "9");
  REFUSE("ends before", scratch("x.bin"), "--rate", "30000", "--channels", "3", "--offset", "9999");
}

static void test_cut_off(void) {
  fixture_flat(scratch(""));
  cut_file(scratch("recording.bin"), 3);
  g_autoptr(RvDocument) document = OPEN(scratch(""));
  assert_contains(check_notes(), "cut off");
  g_assert_cmpint(document->recording->samples, ==, FIXTURE_SAMPLES - 1);
  check_samples(document->recording, 0, FIXTURE_SAMPLES - 1, 0);
}

/* Noise that is alike on neighbouring channels and, by `memory`, at neighbouring times. */
static void write_noise(int channels, double memory) {
  g_autofree double *levels = g_new0(double, channels);
  GByteArray *bytes = g_byte_array_new();
  for (int t = 0; t < 150000 / channels / 120 * 120; t++) {
    double shared = 0;
    for (int i = 0; i < channels; i++) {
      shared = 0.6 * shared + g_test_rand_double_range(-100, 100);
      levels[i] = memory * levels[i] + shared;
      store(RV_SAMPLE_INT16, (int)levels[i], bytes);
    }
  }
  fixture_take(scratch(""), "noise.bin", bytes);
}

static void test_wrong_width(void) {
  const int cases[][2] = {{4, 3}, {4, 5}, {4, 8}, {4, 2}, {16, 32}, {64, 32}, {64, 63}, {385, 384}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *right = g_strdup_printf("%d", cases[i][0]);
    g_autofree char *wrong = g_strdup_printf("%d", cases[i][1]);
    g_autofree char *cause = g_strdup_printf("look like %s channels, not %s", right, wrong);
    for (int memory = 0; memory < 2; memory++) {
      write_noise(cases[i][0], 0.7 * memory);
      rv_document_unref(OPEN(scratch("noise.bin"), "--rate", "30000", "--channels", right));
    }
    REFUSE(cause, scratch("noise.bin"), "--rate", "30000", "--channels", wrong);
  }
}

static void test_width_under_common_signal(void) {
  GByteArray *bytes = g_byte_array_new();
  double common = 0;
  for (int t = 0; t < 9000; t++) {
    common = 0.95 * common + g_test_rand_double_range(-200, 200);
    for (int i = 0; i < 32; i++)
      store(RV_SAMPLE_INT16, (int)common + g_test_rand_int_range(-25, 25), bytes);
  }
  fixture_take(scratch(""), "x.bin", bytes);
  rv_document_unref(
      OPEN(scratch("x.bin"), "--rate", "30000", "--channels", "32", "--probe", "tetrodes"));
  const char *wrong[] = {"8", "16", "30", "33", "64"};
  for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
    REFUSE("look like 32 channels", scratch("x.bin"), "--rate", "30000", "--channels", wrong[i]);
}

/* They begin at every 300th frame, which is a seam of 15 frames too. */
static void test_width_under_mains_pulses(void) {
  for (int size = 100; size <= 1600; size *= 2) {
    GByteArray *bytes = g_byte_array_new();
    double levels[32] = {0};
    for (int t = 0; t < 9000; t++)
      for (int i = 0; i < 32; i++) {
        double ms = (t + 1) % 300 / 30.0;
        levels[i] = 0.7 * levels[i] + g_test_rand_double_range(-25, 25);
        store(RV_SAMPLE_INT16, (int)(levels[i] + size * exp(-ms / 0.3) * sin(3 * G_PI * ms)),
              bytes);
      }
    fixture_take(scratch(""), "x.bin", bytes);
    rv_document_unref(
        OPEN(scratch("x.bin"), "--rate", "30000", "--channels", "32", "--probe", "tetrodes"));
  }
}

#define FORM_CHANNELS 16
#define FORM_SAMPLES 4096

typedef enum { PLAIN, BIG_ENDIAN_BYTES, CHANNEL_MAJOR, DEAD_SITES, ARTEFACTS } Twist;

static void write_form(RvSampleType type, Twist twist, const char *header, guint header_size) {
  g_autofree int *values = g_new(int, FORM_CHANNELS *FORM_SAMPLES);
  double levels[FORM_CHANNELS] = {0};
  for (int t = 0; t < FORM_SAMPLES; t++) {
    double shared = 0;
    for (int i = 0; i < FORM_CHANNELS; i++) {
      shared = 0.5 * shared + g_test_rand_double_range(-40, 40);
      levels[i] = 0.7 * levels[i] + shared;
      values[twist == CHANNEL_MAJOR ? i * FORM_SAMPLES + t : t * FORM_CHANNELS + i] =
          twist == DEAD_SITES && i % 2         ? 0
          : twist == ARTEFACTS && t % 300 < 40 ? (t % 300 < 20 ? G_MAXINT16 : G_MININT16)
                                               : (int)levels[i];
    }
  }
  GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const guint8 *)header, header_size);
  for (int i = 0; i < FORM_CHANNELS * FORM_SAMPLES; i++)
    store(type, twist == BIG_ENDIAN_BYTES ? (gint16)GUINT16_SWAP_LE_BE(values[i]) : values[i],
          bytes);
  fixture_take(scratch(""), "x.bin", bytes);
}

static void check_form(const char *cause, const char *dtype, const char *offset) {
  const char *settings[] = {"--rate",  "30000", "--channels", "16",   "--probe", "tetrodes",
                            "--dtype", dtype,   "--offset",   offset, NULL};
  if (cause)
    check_refusal(cause, scratch("x.bin"), settings);
  else
    rv_document_unref(check_open(scratch("x.bin"), settings));
}

static void test_wrong_type(void) {
  for (RvSampleType type = 0; rv_sample_type_names[type]; type++) {
    g_autofree char *advice = g_strconcat("Give --dtype ", rv_sample_type_names[type], NULL);
    write_form(type, PLAIN, "", 0);
    for (RvSampleType given = 0; rv_sample_type_names[given]; given++)
      check_form(given == type                                         ? NULL
                 : given == RV_SAMPLE_INT16 || type == RV_SAMPLE_INT16 ? advice
                                                                       : "--dtype",
                 rv_sample_type_names[given], "0");
    for (Twist twist = DEAD_SITES; twist <= ARTEFACTS; twist++) {
      write_form(type, twist, "", 0);
      check_form(NULL, rv_sample_type_names[type], "0");
    }
  }
}

static void test_wrong_layout(void) {
  static const char padded[100] = "\1\2",
                    text[] = "A header of text, as some programs write one. EOH\r\n.";
  write_form(RV_SAMPLE_INT16, BIG_ENDIAN_BYTES, "", 0);
  check_form("big-endian int16", "int16", "0");
  write_form(RV_SAMPLE_INT16, CHANNEL_MAJOR, "", 0);
  check_form("channel-major", "int16", "0");
  write_form(RV_SAMPLE_INT16, PLAIN, "", 0);
  check_form("Check --offset", "int16", "1");
  check_form("Check --offset", "int16", "4");
  cut_file(scratch("x.bin"), 10);
  check_form(NULL, "int16", "0");
  check_form("int16 at another offset", "int16", "1");
  write_form(RV_SAMPLE_INT16, PLAIN, padded, sizeof padded);
  check_form("a header of 100 bytes", "int16", "0");
  check_form(NULL, "int16", "100");
  write_form(RV_SAMPLE_INT16, PLAIN, text, sizeof text - 1);
  check_form("a header of text", "int16", "0");
}

static void test_sidecar_keys(void) {
  fixture_flat(scratch(""));
  replace_text(scratch("recording.json"), "{", "{\"animal\": 7, ");
  rv_document_unref(OPEN(scratch("")));
  assert_contains(check_notes(), "not using the key “animal”");
  replace_text(scratch("recording.json"), "animal", "ofset");
  REFUSE("Is “offset” meant?", scratch(""));
  replace_text(scratch("recording.json"), "ofset", "n_channels");
  REFUSE("“n_channels” disagrees", scratch(""));
}

static void test_stranger_in_folder(void) {
  fixture_flat(scratch(""));
  write_form(RV_SAMPLE_FLOAT32, PLAIN, "", 0);
  g_autoptr(RvDocument) document = OPEN(scratch(""));
  assert_contains(check_notes(), "It is left out");
  g_assert_cmpstr(document->recording->name, ==, "recording.bin");
}

static void test_join_with_equal_probes(void) {
  for (const char *const *day = (const char *const[]){"a", "b", NULL}; *day; day++) {
    fixture_flat(scratch(*day));
    fixture_probes(scratch(*day));
  }
  g_autoptr(RvDocument) document = OPEN(scratch(""), "--join", "true");
  g_assert_cmpint(document->recording->samples, ==, 2L * FIXTURE_SAMPLES);
  replace_text(scratch("b/probe.json"), "3, 1]", "1, 3]");
  REFUSE("different probes", scratch(""), "--join", "true");
}

static void test_join(void) {
  fixture_openephys(scratch(""));
  REFUSE("choose a stream", scratch(""));
  REFUSE("fits several", scratch(""), "--stream", "probeb");
  REFUSE("no stream is called", scratch(""), "--stream", "recording1");
  REFUSE("named twice", scratch(""), "--stream", "recording2,recording2");
  g_autoptr(RvDocument) document = OPEN(scratch(""), "--join", "true");
  RvRecording *joined = document->recording;
  g_assert_true(strstr(joined->name, "recording2") < strstr(joined->name, "recording10"));
  g_assert_cmpuint(joined->clock->stretches->len, ==, 2);
  g_assert_cmpint(rv_clock_get_stretch(joined->clock, 1)->first, ==, FIXTURE_SAMPLES);
  check_samples(joined, FIXTURE_SAMPLES, FIXTURE_SAMPLES, 0);

  g_autoptr(RvRecording) slice = rv_recording_new_slice(joined, FIXTURE_SAMPLES - 1, 2);
  g_autofree float *frames = read_frames(slice, 0, 2);
  g_assert_cmpint(rv_clock_get_stretch(slice->clock, 1)->first, ==, 1);
  g_assert_cmpfloat(frames[0], ==, fixture_sample(FIXTURE_SAMPLES - 1, 0));
  g_assert_cmpfloat(frames[slice->channel_count], ==, fixture_sample(0, 0));

  g_autoptr(RvDocument) again = OPEN(joined->path, "--stream", joined->name);
  g_assert_cmpint(again->recording->samples, ==, joined->samples);
}

static void test_no_join_of_two_probes(void) {
  fixture_spikeglx(scratch(""), "run_g0_t0.imec0.ap");
  fixture_spikeglx(scratch(""), "run_g0_t0.imec1.ap");
  REFUSE("different probes", scratch(""), "--join", "true");
}

static char *get_fingerprint(const char *name) {
  g_autoptr(RvDocument) document = OPEN(scratch(name));
  return rv_recording_get_fingerprint(document->recording, NULL);
}

static void test_fingerprint(void) {
  fixture_flat(scratch("here"));
  fixture_flat(scratch("there"));
  g_autofree char *here = get_fingerprint("here"), *moved = get_fingerprint("there");
  fixture_take(scratch("there"), "recording.bin", fixture_frames(FIXTURE_SAMPLES / 2, 8));
  g_autofree char *changed = get_fingerprint("there");
  g_assert_cmpstr(here, ==, moved);
  g_assert_cmpstr(here, !=, changed);
}

void add_flat_tests(void) {
  g_test_add_func("/flat/types", test_types);
  g_test_add_func("/flat/not-finite", test_not_finite);
  g_test_add_func("/flat/sidecar", test_sidecar);
  g_test_add_func("/flat/incomplete", test_incomplete);
  g_test_add_func("/flat/cut-off", test_cut_off);
  g_test_add_func("/flat/wrong-width", test_wrong_width);
  g_test_add_func("/flat/width-under-common-signal", test_width_under_common_signal);
  g_test_add_func("/flat/width-under-mains-pulses", test_width_under_mains_pulses);
  g_test_add_func("/flat/wrong-type", test_wrong_type);
  g_test_add_func("/flat/wrong-layout", test_wrong_layout);
  g_test_add_func("/flat/sidecar-keys", test_sidecar_keys);
  g_test_add_func("/flat/stranger-in-folder", test_stranger_in_folder);
  g_test_add_func("/flat/join-with-equal-probes", test_join_with_equal_probes);
  g_test_add_func("/streams/join", test_join);
  g_test_add_func("/streams/no-join-of-two-probes", test_no_join_of_two_probes);
  g_test_add_func("/streams/fingerprint", test_fingerprint);
}
