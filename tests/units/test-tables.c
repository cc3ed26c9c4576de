/* NumPy arrays, delimited text, the unit filter and CSV files. */
#include "api/files.h"
#include "api/metric.h"
#include "fixtures.h"

static GBytes *make_npy(const char *dictionary, const void *data, gsize size) {
  GString *file = g_string_new_len("\x93NUMPY\1\0", 8);
  g_string_append_c(g_string_append_c(file, (char)strlen(dictionary)), 0);
  return g_string_free_to_bytes(
      g_string_append_len(g_string_append(file, dictionary), data, (gssize)size));
}

static void test_npy_layouts(void) {
  const struct {
    const char *dictionary, *data;
    gsize size;
  } cases[] = {
      {"{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3), }", "\1\2\3\4\5\372", 6},
      {"{'descr': '|i1', 'fortran_order': True, 'shape': (2L, 3L), }", "\1\4\2\5\3\372", 6},
      {"{\"shape\":(2,3),\"fortran_order\":False,\"descr\":\">i2\"}",
       "\0\1\0\2\0\3\0\4\0\5\377\372", 12},
      {"{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3)}",
       (const char *)(const double[]){1, 2, 3, 4, 5, -6}, 48},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GBytes) file = make_npy(cases[i].dictionary, cases[i].data, cases[i].size);
    RvShape shape;
    g_autoptr(GBytes) array = rv_npy_parse(file, "a.npy", RV_NPY_INT32, &shape, NULL);
    static const gint32 expected[] = {1, 2, 3, 4, 5, -6};
    g_assert_cmpmem(g_bytes_get_data(array, NULL), g_bytes_get_size(array), expected,
                    sizeof expected);
    g_assert_cmpuint(shape.size[1], ==, 3);
  }
}

static void test_npy_refusals(void) {
  static const char *const cases[][2] = {
      {"{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", "plain integers"},
      {"{'descr': '<i4', 'fortran_order': False, 'shape': (3,), }", "cut off"},
      {"{'descr': '<i4', 'fortran_order': False, 'shape': (4294967296, 4294967296), }", "cut off"},
      {"{'descr': '<i8', 'fortran_order': False, 'shape': (1,), }", "out of range"},
      {"{'descr': '<i4', 'shape': (1,), }", "no shape"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GBytes) file = make_npy(cases[i][0], "abcdefgh", 8);
    g_autoptr(GError) error = NULL;
    g_assert_null(rv_npy_parse(file, "a.npy", RV_NPY_INT32, &(RvShape){0}, &error));
    assert_contains(error->message, cases[i][1]);
  }
}

static void test_npy_damage(void) {
  float values[24] = {1, 2, 3};
  g_autoptr(GBytes) whole = rv_npy_encode(RV_NPY_FLOAT32, RV_SHAPE(2, 3, 4), values);
  for (int round = 0; round < 2000; round++) {
    gsize size = round % 4 ? g_bytes_get_size(whole)
                           : (gsize)g_test_rand_int_range(1, (int)g_bytes_get_size(whole));
    guchar *copy = g_memdup2(g_bytes_get_data(whole, NULL), size);
    copy[g_test_rand_int_range(0, (int)MIN(size, 80))] =
        round % 2 ? g_test_rand_int() : g_test_rand_int_range('0', '9');
    g_autoptr(GBytes) file = g_bytes_new_take(copy, size);
    g_autoptr(GError) error = NULL;
    RvShape shape;
    g_autoptr(GBytes) array = rv_npy_parse(file, "a.npy", RV_NPY_FLOAT64, &shape, &error);
    g_assert_true(array ? g_bytes_get_size(array) == 8 * rv_shape_count(shape)
                        : g_str_has_prefix(error->message, "a.npy: "));
  }
}

static void test_text_round_trip(void) {
  static const char *const pieces[] = {"a", "é", ",",    ";",    "\"", "#",
                                       "|", "1", "x\ty", "x\ny", "x y"};
  for (int round = 0; round < 100; round++) {
    g_autoptr(GString) cell = g_string_new(NULL), text = g_string_new(NULL);
    for (int n = g_test_rand_int_range(1, 6); n > 0; n--)
      g_string_append(cell, pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]);
    double number = ldexp(g_test_rand_double_range(-1, 1), g_test_rand_int_range(-60, 60)),
           read = 0;
    rv_table_append_text(text, cell->str, "\t,;"[round % 3]);
    rv_table_append_number(text, number, '\n');
    g_autofree char *path = test_write("table.csv", text->str, -1);
    g_autoptr(RvTable) table = rv_table_read(path, 1000, NULL);
    g_assert_cmpuint(table->rows->len, ==, 1);
    g_assert_cmpstr(rv_table_row_get(rv_table_get_row(table, 0), 0), ==, cell->str);
    g_assert_true(rv_table_parse_number(rv_table_row_get(rv_table_get_row(table, 0), 1), &read));
    g_assert_cmpfloat(read, ==, number);

    char plain[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(plain, sizeof plain, "%.15g", number);
    rv_table_append_number(g_string_truncate(text, 0), g_ascii_strtod(plain, NULL), '\0');
    g_assert_cmpstr(text->str, ==, plain);
  }
}

static char *apply_filter(const RvSorting *sorting, const char *text) {
  g_autoptr(GError) error = NULL;
  g_autoptr(RvFilter) filter = rv_filter_new(text, sorting, &error);
  GString *ids = g_string_new(filter ? "" : error->message);
  for (guint i = 0; filter && i < sorting->units->len; i++)
    if (rv_filter_matches(filter, rv_sorting_get_unit(sorting, i)))
      g_string_append_printf(ids, "%d", rv_sorting_get_unit(sorting, i)->id);
  return g_string_free(ids, FALSE);
}

static void test_filter(void) {
  static const char *const cases[][2] = {
      {" ", "01234"},
      {"id>=1 and id<3 or id==4", "124"},
      {"id >= 1 && (id < 3 || id = 0)", "12"},
      {"not amplitude > 100,5", "4"},
      {"group != 'MUA' and n_spikes > 0 and id > 2", "3"},
      {"area == \"CA 1\"", "2"},
      {"not mua and n_spikes > 0 and id > 2", "3"},
      {"layer > 9", "1"},
      {"drift_ptp < 1e9", ""},
      {"snrr > 1", "There is no column “snrr”. Did you mean “snr”?"},
      {"snr > high", "“high” is not a number"},
      {"(snr > 1", "The filter ends where “)” should be"},
      {"snr > 1 snr", "The filter has “snr” where “and” or “or” should be"},
  };
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(RvDocument) document = fixture_new(job, 5);
  rv_unit_set_tag(rv_sorting_edit_unit(document->sorting, 2), "area", "CA 1");
  rv_unit_set_tag(rv_sorting_edit_unit(document->sorting, 1), "layer", "10");
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *result = apply_filter(document->sorting, cases[i][0]);
    g_assert_cmpstr(result, ==, cases[i][1]);
  }
  g_autofree char *deep = g_strnfill(100000, '('), *refusal = apply_filter(document->sorting, deep);
  assert_contains(refusal, "over 2000");
}

static RvTable *export_csv(RvJob *job, const RvDocument *document, const char *kind) {
  g_autofree char *name = g_strconcat(kind, ".csv", NULL), *path = test_scratch(name);
  rv_settings_set(job->settings, "--table", kind);
  g_assert_true(rv_export(job, document, NULL, path, NULL));
  return rv_table_read(path, 1 << 20, NULL);
}

static double get_number(const RvTable *table, guint row, const char *column) {
  double number = NAN;
  int place = rv_table_row_find(rv_table_get_row(table, 0), (const char *[]){column, NULL});
  g_assert_true(
      rv_table_parse_number(rv_table_row_get(rv_table_get_row(table, row + 1), place), &number));
  return number;
}

static void test_csv(void) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autoptr(RvDocument) document = fixture_new(job, 2);
  const RvSpikes *spikes = document->sorting->spikes;
  rv_unit_set_tag(rv_sorting_edit_unit(document->sorting, 0), "note", "=SUM(1,2)");
  g_autoptr(RvTable) rows = export_csv(job, document, "spikes"),
                     units = export_csv(job, document, "units");
  g_assert_cmpint(rows->rows->len, ==, spikes->count + 1);
  for (guint i = 0; i < spikes->count; i++) {
    g_assert_cmpfloat(get_number(rows, i, "unit"), ==, spikes->templates[i]);
    g_assert_cmpfloat(get_number(rows, i, "sample"), ==, spikes->times[i]);
    g_assert_cmpfloat_with_epsilon(get_number(rows, i, "time_s"),
                                   (double)spikes->times[i] / FIXTURE_RATE, 1e-7);
    g_assert_cmpfloat_with_epsilon(get_number(rows, i, "amplitude_uv"), spikes->amplitudes[i],
                                   1e-4);
  }
  g_assert_cmpfloat(get_number(units, CLEAN, "snr"), ==,
                    rv_unit_get_metric(rv_sorting_get_unit(document->sorting, CLEAN), "snr"));
  g_assert_true(
      g_strv_contains((const char *const *)rv_table_get_row(units, 1)->cells, "'=SUM(1,2)"));
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
  g_test_add_func("/npy/layouts", test_npy_layouts);
  g_test_add_func("/npy/refusals", test_npy_refusals);
  g_test_add_func("/npy/damage", test_npy_damage);
  g_test_add_func("/table/round-trip", test_text_round_trip);
  g_test_add_func("/table/filter", test_filter);
  g_test_add_func("/table/csv", test_csv);
  return g_test_run();
}
