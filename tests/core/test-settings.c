#include "tests/support/support.h"

#include <locale.h>

enum { LEVEL, COUNT, FLAG, MODE, NOTE };
static const RvParam params[] = {
    [LEVEL] = {.name = "level", .unit = "sd", .initial = 4.5, .min = 1, .max = 20},
    [COUNT] = {.name = "count", .type = RV_PARAM_INTEGER},
    [FLAG] = {.name = "flag", .type = RV_PARAM_BOOLEAN},
    [MODE] = {.name = "mode",
              .type = RV_PARAM_CHOICE,
              .choices = (const char *const[]){"slow", "fast", NULL}},
    [NOTE] = {.name = "note", .type = RV_PARAM_TEXT},
    {0},
};

static void test_illegal_values_are_refused(void) {
  const char *cases[][3] = {
      {"level", "21", "from 1 to 20 sd"},
      {"level", "nan", "a number"},
      {"level", "4,5", "4,5"},
      {"level", "", "a number"},
      {"count", "1.5", "whole number"},
      {"flag", "maybe", "true or false"},
      {"mode", "quick", "slow, fast"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(RvSettings) settings = rv_settings_new();
    g_autoptr(GError) error = NULL;
    rv_settings_set(settings, cases[i][0], cases[i][1]);
    g_assert_false(rv_settings_check(settings, params, &error));
    g_assert_error(error, RV_ERROR, RV_ERROR_USAGE);
    assert_contains(error->message, cases[i][2]);
  }
}

static void test_files_as_people_save_them(void) {
  const char *files[] = {
      "level: 6.25\nflag: true\nmode: fast\n",
      "\xef\xbb\xbf# preset\r\n\r\nlevel: 6.25  \r\nflag: Yes\r\nmode: \"FAST\"",
      "level: 625e-2\rflag: on\rmode: fast\r",
      "{\n\t\"level\": 6.25,\n\t\"flag\": true, \"mode\": \"fast\"}",
  };
  for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
    g_autofree char *path = test_write("preset", files[i], -1);
    g_autoptr(RvSettings) settings = rv_settings_new();
    g_assert_true(rv_settings_load(settings, path, NULL));
    g_assert_cmpfloat(rv_settings_get_number(settings, &params[LEVEL]), ==, 6.25);
    g_assert_cmpfloat(rv_settings_get_number(settings, &params[FLAG]), ==, 1);
    g_assert_cmpfloat(rv_settings_get_number(settings, &params[MODE]), ==, 1);
  }
}

static void test_bad_files_name_the_line(void) {
  const char *cases[][2] = {
      {"level: 5\nlevel: 6\n", "preset:2: level is set twice"},
      {"count: 1\nlevel: [5]\n", "preset:2: expected a name"},
      {"level:\u00a05\nflag: on\n", "no-break space"},
      {"", "preset: the file is empty"},
      {"level = 5\n", "preset:1: expected lines"},
      {"level: 5\nnote: \xb5V\n", "preset:2: not UTF-8"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = test_write("preset", cases[i][0], -1);
    g_autoptr(RvSettings) settings = rv_settings_new();
    g_autoptr(GError) error = NULL;
    g_assert_false(rv_settings_load(settings, path, &error));
    assert_contains(error->message, cases[i][1]);
    g_assert_null(rv_settings_get(settings, "level"));
  }
}

static void test_values_survive_a_file_under_a_decimal_comma(void) {
  g_assert_nonnull(setlocale(LC_NUMERIC, "de_DE.UTF-8"));
  g_autofree char *path = test_scratch("preset.json");
  const char *note = "a \"quoted\" µV: \\ # line\nbreak";
  for (int round = 0; round < 10; round++) {
    double level = g_test_rand_double_range(1, 20);
    g_autoptr(RvSettings) saved = rv_settings_new(), loaded = rv_settings_new();
    rv_settings_set_number(saved, &params[LEVEL], level);
    rv_settings_set(saved, "note", note);
    g_assert_true(rv_settings_save(saved, path, NULL) && rv_settings_load(loaded, path, NULL));
    g_assert_cmpfloat(rv_settings_get_number(loaded, &params[LEVEL]), ==, level);
    g_assert_cmpstr(rv_settings_get(loaded, "note"), ==, note);
  }
  setlocale(LC_NUMERIC, "C");
}

static void test_suggestions(void) {
  const char *const names[] = {"threshold", "highpass", "tau", NULL};
  g_assert_cmpstr(rv_suggest("treshold", names), ==, "threshold");
  g_assert_cmpstr(rv_suggest("HighPass", names), ==, "highpass");
  g_assert_cmpstr(rv_suggest("tua", names), ==, "tau");
  g_assert_null(rv_suggest("drift", names));
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/settings/illegal-values", test_illegal_values_are_refused);
  g_test_add_func("/settings/files", test_files_as_people_save_them);
  g_test_add_func("/settings/bad-files", test_bad_files_name_the_line);
  g_test_add_func("/settings/decimal-comma", test_values_survive_a_file_under_a_decimal_comma);
  g_test_add_func("/settings/suggestions", test_suggestions);
  return g_test_run();
}
