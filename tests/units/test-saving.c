/* Saving into a folder that other programs and people write to as well. */
#include "api/curation.h"
#include "api/metric.h"
#include "fixtures.h"

#include <glib/gstdio.h>
#include <unistd.h>
#include <utime.h>

typedef struct {
  RvJob *job;
  char *path;
  RvCuration *curation;
} Bench;

static void reopen(Bench *bench) {
  g_clear_pointer(&bench->curation, rv_curation_free);
  bench->curation = open_curation(bench->job, bench->path);
}

static void set_up(Bench *bench, gconstpointer foreign) {
  bench->job = test_job_new(1, NULL);
  bench->path = fixture_write(bench->job, 2);
  static const char *const own[] = {"ranvier.json", "cluster_metrics.tsv", "cluster_info.tsv",
                                    NULL};
  for (const char *const *name = own; foreign && *name; name++)
    remove_from(bench->path, *name);
  if (foreign)
    write_into(bench->path, "cluster_group.tsv", foreign);
  reopen(bench);
}

static void tear_down(Bench *bench, gconstpointer unused) {
  g_clear_pointer(&bench->curation, rv_curation_free);
  rv_job_free(bench->job);
  g_free(bench->path);
}

static void label(Bench *bench, int id, RvLabel label) {
  g_autoptr(GArray) ids = IDS(id);
  g_assert_true(rv_curation_label(bench->curation, bench->job, ids, label, NULL));
}

static void tag(Bench *bench, int id, const char *column, const char *text) {
  g_autoptr(GArray) ids = IDS(id);
  g_assert_true(rv_curation_tag(bench->curation, bench->job, ids, column, text, NULL));
}

static void merge(Bench *bench, int a, int b) {
  g_autoptr(GArray) ids = IDS(a, b);
  g_assert_true(rv_curation_merge(bench->curation, bench->job, ids, NULL));
}

/* `clash` is part of the one sentence expected, or NULL for none. */
static void save(Bench *bench, const char *clash) {
  g_autoptr(GError) error = NULL;
  rv_curation_save(bench->curation, bench->job, &error);
  g_assert_no_error(error);
  g_auto(GStrv) clashes = rv_curation_take_clashes(bench->curation);
  g_autofree char *told = clashes ? g_strjoinv("\n", clashes) : NULL;
  if (!clash || !told || clashes[1])
    g_assert_cmpstr(told, ==, clash);
  else
    assert_contains(told, clash);
  g_autoptr(RvCuration) fresh = open_curation(bench->job, bench->path);
  g_assert_false(rv_curation_is_modified(fresh));
  assert_same_sorting(rv_curation_get_sorting(bench->curation), rv_curation_get_sorting(fresh));
}

static const RvUnit *get(const Bench *bench, int id) {
  return rv_sorting_find_unit(rv_curation_get_sorting(bench->curation), id);
}

static char *read_from(const char *folder, const char *name) {
  g_autofree char *path = path_in(folder, name);
  return rv_read_text(path, 1 << 20, NULL);
}

static void assert_file(const Bench *bench, const char *name, const char *expected) {
  g_autofree char *text = read_from(bench->path, name);
  g_assert_cmpstr(text, ==, expected);
}

static void assert_line(const Bench *bench, const char *name, const char *pattern) {
  g_autofree char *text = read_from(bench->path, name);
  if (!g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0))
    g_assert_cmpstr(text, ==, pattern);
}

static void edit_file(const Bench *bench, const char *name, const char *pattern, const char *with) {
  g_autofree char *text = read_from(bench->path, name);
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
  g_autofree char *edited = g_regex_replace(regex, text, -1, 0, with, 0, NULL);
  g_assert_cmpstr(edited, !=, text);
  write_into(bench->path, name, edited);
}

/* Gives spikes other numbers, as another program would. */
static void renumber(const Bench *bench, int a, int to_a, int b, int to_b) {
  g_autoptr(RvDocument) document = open_folder(bench->job, bench->path);
  g_autofree gint32 *clusters = rv_sorting_get_clusters(document->sorting);
  gint64 count = document->sorting->spikes->count;
  for (gint64 i = 0; i < count; i++)
    clusters[i] = clusters[i] == a ? to_a : clusters[i] == b ? to_b : clusters[i];
  g_autofree char *path = path_in(bench->path, "spike_clusters.npy");
  g_assert_true(rv_npy_write(path, RV_NPY_INT32, RV_SHAPE(count), clusters, NULL));
}

static void test_both_survive(Bench *bench, gconstpointer unused) {
  label(bench, CLEAN, RV_LABEL_MUA);
  merge(bench, HALF, OTHER_HALF);
  edit_file(bench, "cluster_group.tsv", "^0\t.*", "0\tunsorted");
  write_into(bench->path, "cluster_area.tsv", "cluster_id\tarea\r\n1\tV1\r\n2\tV1\r\n3\tM1\r\n");
  save(bench, NULL);
  g_assert_true(get(bench, MIXED)->curated && get(bench, MIXED)->label == RV_LABEL_UNSORTED);
  g_assert_cmpint(get(bench, CLEAN)->label, ==, RV_LABEL_MUA);
  g_assert_cmpstr(rv_unit_get_tag(get(bench, TEMPLATE_COUNT), "area"), ==, "V1");
  assert_line(bench, "cluster_info.tsv", "^3\tmua\t.*\tM1$");

  g_assert_true(rv_curation_undo(bench->curation, bench->job, NULL) &&
                rv_curation_undo(bench->curation, bench->job, NULL));
  save(bench, NULL);
  assert_file(bench, "cluster_area.tsv", "cluster_id\tarea\n1\tV1\n2\tV1\n3\tM1\n");
  assert_line(bench, "cluster_info.tsv", "^0\t.*\n1\t.*\n2\t.*\n3\t");
  g_assert_false(get(bench, CLEAN)->curated);
}

static void test_clash(Bench *bench, gconstpointer unused) {
  tag(bench, CLEAN, "area", "M1");
  tag(bench, MIXED, "area", "CA1");
  tag(bench, HALF, "area", "S1");
  g_assert_true(rv_curation_undo(bench->curation, bench->job, NULL));
  write_into(bench->path, "cluster_area.tsv", "cluster_id\tarea\n0\tCA1\n1\tS1\n3\tV1\n");
  save(bench, "area of unit 3 to “V1”, which stands in place of your “M1”");
  assert_file(bench, "cluster_area.tsv", "cluster_id\tarea\n0\tCA1\n1\tS1\n3\tV1\n");

  /* Having seen a clash, the user may overrule it, even if the save comes only in a later run. */
  tag(bench, CLEAN, "area", "M1");
  edit_file(bench, "cluster_area.tsv", "V1", "V2");
  reopen(bench);
  g_assert_cmpstr(rv_unit_get_tag(get(bench, CLEAN), "area"), ==, "V2");
  tag(bench, CLEAN, "area", "M2");
  reopen(bench);
  save(bench, NULL);
  assert_line(bench, "cluster_area.tsv", "^3\tM2$");

  edit_file(bench, "cluster_area.tsv", "M2", "V3");
  g_clear_pointer(&bench->curation, rv_curation_free);
  g_autoptr(TestRun) undone = test_cli("curate", bench->path, "--steps", "undo", "--quiet", NULL);
  g_assert_cmpint(undone->status, ==, 1);
  assert_contains(undone->err, "1 of your edits clashed");
  assert_line(bench, "cluster_area.tsv", "^3\tV3$");
}

static void test_both_regroup(Bench *bench, gconstpointer unused) {
  guint32 halves = get(bench, HALF)->count + get(bench, OTHER_HALF)->count;
  merge(bench, HALF, OTHER_HALF);
  label(bench, TEMPLATE_COUNT, RV_LABEL_NOISE);
  tag(bench, MIXED, "area", "CA1");
  label(bench, POISSON, RV_LABEL_GOOD);
  renumber(bench, CLEAN, TEMPLATE_COUNT, POISSON, TEMPLATE_COUNT);
  g_autofree char *cache = path_in(bench->path, ".phy");
  g_mkdir(cache, 0777);
  write_into(cache, "spikes_per_cluster.pkl", "");
  write_into(cache, "state.json", "{}");
  save(bench, "your label “good” for unit 4 is left out");
  g_assert_cmpuint(rv_curation_get_sorting(bench->curation)->units->len, ==, 3);
  g_assert_cmpuint(get(bench, TEMPLATE_COUNT + 1)->count, ==, halves);
  g_assert_cmpint(get(bench, TEMPLATE_COUNT + 1)->label, ==, RV_LABEL_NOISE);
  g_assert_cmpstr(rv_unit_get_tag(get(bench, MIXED), "area"), ==, "CA1");
  g_assert_null(read_from(cache, "spikes_per_cluster.pkl"));
  assert_file(bench, ".phy/state.json", "{}");

  merge(bench, MIXED, TEMPLATE_COUNT);
  renumber(bench, MIXED, 20, TEMPLATE_COUNT + 1, 20);
  reopen(bench);
  save(bench, "your merge of 0, 5 is left out");
}

static void test_other_tables(Bench *bench, gconstpointer unused) {
  write_into(
      bench->path, "histology.tsv",
      "Slices of 3 May\n# by eye\nlayer;cluster_id;area\n5;3;\"V1; deep\"\n\n2;4;V1\n6;77;V2\n");
  write_into(bench->path, "cluster_snr.tsv", "cluster_id\tsnr\n4\t1.50\n");
  edit_file(bench, "cluster_metrics.tsv", "measured_from$", "measured_from\tremark");
  edit_file(bench, "cluster_metrics.tsv", "^(4\t.*)", "\\1\tlook again");
  reopen(bench);
  tag(bench, POISSON, "area", "=1+1");
  save(bench, NULL);
  assert_file(bench, "histology.tsv",
              "Slices of 3 May\n# by eye\nlayer;cluster_id;area\n5;3;\"V1; deep\"\n\n2;4;'=1+1\n"
              "6;77;V2\n");
  assert_file(bench, "cluster_snr.tsv", "cluster_id\tsnr\n4\t1.50\n");
  assert_line(bench, "cluster_metrics.tsv", "^4\t.*\tlook again$");
  assert_line(bench, "cluster_info.tsv", "^4\t.*\t'=1\\+1\t");
  g_assert_cmpstr(rv_unit_get_tag(get(bench, POISSON), "area"), ==, "=1+1");
}

static void test_snapshot(Bench *bench, gconstpointer unused) {
  g_autofree char *text = g_strdup_printf("cluster_id\tamp\tdepth\tgroup\tn_spikes\tnote\n"
                                          "0\t7.5\t-1\tnoise\t%u\todd\n3\t8.5\t-2\tgood\t1\t\n",
                                          get(bench, MIXED)->count);
  write_into(bench->path, "cluster_info.tsv", text);
  write_into(bench->path, "cluster_metrics.tsv", "cluster_id\tmine\n0\t1\n");
  remove_from(bench->path, "cluster_group.tsv");
  reopen(bench);
  label(bench, POISSON, RV_LABEL_MUA);
  save(bench, NULL);
  assert_file(bench, "cluster_group.tsv", "cluster_id\tgroup\n0\tnoise\n4\tmua\n");
  assert_file(bench, "cluster_metrics.tsv", "cluster_id\tmine\n0\t1\n");
  assert_line(bench, "cluster_info.tsv", "^0\t7.5\t-1\tnoise\t[0-9]+\todd\t");
  assert_line(bench, "cluster_info.tsv", "^4\t\t[0-9.]+\tmua\t[0-9]+\t\t");
}

static void test_corrected_snapshot(Bench *bench, gconstpointer unused) {
  edit_file(bench, "cluster_info.tsv", "^3\t[a-z]+", "3\tunsorted");
  label(bench, MIXED, RV_LABEL_GOOD);
  save(bench, NULL);
  assert_line(bench, "cluster_group.tsv", "^3\tunsorted$");

  tag(bench, MIXED, "area", "CA1");
  save(bench, NULL);
  edit_file(bench, "cluster_info.tsv", "^0\tgood(.*)CA1$", "0\tnoise\\1CA3");
  g_autofree char *snapshot = path_in(bench->path, "cluster_info.tsv");
  g_assert_cmpint(utime(snapshot, &(struct utimbuf){0, time(NULL) + 60}), ==, 0);
  save(bench, NULL);
  assert_line(bench, "cluster_group.tsv", "^0\tnoise$");
  assert_file(bench, "cluster_area.tsv", "cluster_id\tarea\n0\tCA3\n");
}

#define KILOSORTS "0\tgood\n1\tgood\n2\tmua\n3\tmua\n"

static void test_kilosorts_labels(Bench *bench, gconstpointer unused) {
  g_autoptr(RvDocument) audited = open_folder(bench->job, bench->path);
  g_autoptr(RvSorting) plain = audited->sorting;
  audited->sorting = rv_sorting_add_column(rv_curation_get_sorting(bench->curation), "accuracy",
                                           (double[TEMPLATE_COUNT]){0.1, 0.1, 1, 1, 1});
  g_assert_true(rv_export(bench->job, audited, "phy-metrics", bench->path, NULL));
  assert_file(bench, "cluster_group.tsv", "cluster_id\tKSLabel\n" KILOSORTS);
  label(bench, HALF, RV_LABEL_NOISE);
  save(bench, NULL);
  g_assert_cmpfloat(rv_unit_get_metric(get(bench, CLEAN), "accuracy"), ==, 1);
  assert_file(bench, "cluster_group.tsv", "cluster_id\tgroup\n0\tgood\n1\tnoise\n2\tmua\n3\tmua\n");
  assert_file(bench, "cluster_KSLabel.tsv", "cluster_id\tKSLabel\n" KILOSORTS);
  g_assert_false(get(bench, MIXED)->curated);
  g_assert_true(rv_curation_undo(bench->curation, bench->job, NULL));
  save(bench, NULL);
  assert_file(bench, "cluster_group.tsv", "cluster_id\tgroup\n" KILOSORTS);
}

static char *digest_folder(const char *folder) {
  g_autoptr(GPtrArray) files = RV_FIND_FILES(folder, "");
  g_autoptr(RvDigest) digest = rv_digest_new();
  for (guint i = 0; i < files->len; i++)
    rv_digest_add_file(digest, files->pdata[i]);
  return rv_digest_get(digest);
}

static void test_links(Bench *bench, gconstpointer unused) {
  label(bench, MIXED, RV_LABEL_NOISE);
  save(bench, NULL);
  g_autofree char *original = g_steal_pointer(&bench->path), *before = digest_folder(original);
  g_autoptr(GPtrArray) files = RV_FIND_FILES(original, "");
  for (int hard = 0; hard <= 1; hard++) {
    g_free(bench->path);
    bench->path = test_scratch(hard ? "hard" : "soft");
    g_mkdir(bench->path, 0777);
    for (guint i = 0; i < files->len; i++) {
      g_autofree char *name = g_path_get_basename(files->pdata[i]),
                      *place = path_in(bench->path, name);
      g_assert_cmpint((hard ? link : symlink)(files->pdata[i], place), ==, 0);
    }
    reopen(bench);
    merge(bench, HALF, OTHER_HALF);
    save(bench, NULL);
    g_autofree char *after = digest_folder(original);
    g_assert_cmpstr(after, ==, before);
  }
}

static void test_permissions(Bench *bench, gconstpointer unused) {
  g_autoptr(GPtrArray) files = RV_FIND_FILES(bench->path, "");
  for (guint i = 0; i < files->len; i++)
    g_chmod(files->pdata[i], g_str_has_suffix(files->pdata[i], "info.tsv") ? 0440 : 0660);
  merge(bench, HALF, OTHER_HALF);
  tag(bench, MIXED, "area", "CA1");
  g_autoptr(GError) error = NULL;
  g_assert_false(rv_curation_save(bench->curation, bench->job, &error));
  assert_contains(error->message, "cluster_info.tsv: write-protected");
  g_autoptr(RvDocument) untouched = open_folder(bench->job, bench->path);
  g_assert_cmpuint(untouched->sorting->units->len, ==, TEMPLATE_COUNT);

  g_autofree char *snapshot = path_in(bench->path, "cluster_info.tsv");
  g_chmod(snapshot, 0660);
  save(bench, NULL);
  g_autoptr(GPtrArray) saved = RV_FIND_FILES(bench->path, "");
  g_assert_cmpuint(saved->len, ==, files->len + 3);
  for (guint i = 0; i < saved->len; i++) {
    GStatBuf status;
    g_stat(saved->pdata[i], &status);
    g_assert_cmpint(status.st_mode & 0777, ==, 0660);
  }
}

static void test_inputs_are_spared(Bench *bench, gconstpointer unused) {
  g_autofree char *settings = test_write("settings.yaml", "nwb.subject: M12\n", -1);
  static const char *const names[] = {"result/spike_times.npy", "result/templates.npy",
                                      "result/cluster_info.tsv", "raw/sites.csv", "settings.yaml"};
  g_autofree char *all = test_scratch(""), *before = digest_folder(all);
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *output = test_scratch(names[i]);
    g_autoptr(TestRun) run = test_cli("export", bench->path, "-o", output, "--format", "csv",
                                      "--params", settings, "--force", NULL);
    assert_contains(run->err, "would replace the input");
  }
  g_autofree char *after = digest_folder(all);
  g_assert_cmpstr(after, ==, before);
}

static void test_stale_metrics(Bench *bench, gconstpointer unused) {
  merge(bench, HALF, OTHER_HALF);
  save(bench, NULL);
  g_autoptr(RvDocument) unchanged = open_folder(bench->job, bench->path);
  g_assert_cmpfloat(rv_unit_get_metric(rv_sorting_get_unit(unchanged->sorting, 0), "snr"), >, 0);
  double rate = rv_unit_get_metric(get(bench, CLEAN), "firing_rate"),
         depth = rv_unit_get_metric(get(bench, CLEAN), "depth"),
         x = rv_unit_get_metric(get(bench, CLEAN), "x");
  renumber(bench, CLEAN, TEMPLATE_COUNT, TEMPLATE_COUNT, CLEAN);
  reopen(bench);
  g_assert_cmpfloat(rv_unit_get_metric(get(bench, TEMPLATE_COUNT), "firing_rate"), ==, rate);
  g_assert_cmpfloat_with_epsilon(rv_unit_get_metric(get(bench, TEMPLATE_COUNT), "depth"), depth, 1);
  renumber(bench, CLEAN, TEMPLATE_COUNT, TEMPLATE_COUNT, CLEAN);

  edit_file(bench, "params.py", "sample_rate = .*", "sample_rate = 40000");
  reopen(bench);
  g_assert_cmpfloat_with_epsilon(rv_unit_get_metric(get(bench, CLEAN), "firing_rate"), 2 * rate,
                                 1e-9);
  save(bench, NULL);
  double positions[FIXTURE_CHANNELS][2];
  for (int c = 0; c < FIXTURE_CHANNELS; c++) {
    positions[c][0] = unchanged->sorting->spikes->channels[c].x + 50;
    positions[c][1] = unchanged->sorting->spikes->channels[c].y + 1000;
  }
  g_autofree char *file = path_in(bench->path, "channel_positions.npy");
  rv_npy_write(file, RV_NPY_FLOAT64, RV_SHAPE(FIXTURE_CHANNELS, 2), positions, NULL);
  reopen(bench);
  g_assert_cmpfloat_with_epsilon(rv_unit_get_metric(get(bench, CLEAN), "depth"), depth + 1000,
                                 0.01);
  g_assert_cmpfloat_with_epsilon(rv_unit_get_metric(get(bench, CLEAN), "x"), x + 50, 0.01);
}

static void test_arrays_rewritten(void) {
  g_autoptr(RvJob) job = test_job_new(1, NULL);
  g_autofree char *path = fixture_write(job, 120);
  Bench bench = {job, path, open_curation(job, path)};
  g_autoptr(RvCuration) curation = bench.curation;
  label(&bench, MIXED, RV_LABEL_NOISE);
  g_autoptr(GPtrArray) arrays = RV_FIND_FILES(path, ".npy");
  for (guint i = 0; i < arrays->len; i++)
    g_assert_cmpint(truncate(arrays->pdata[i], 128), ==, 0);
  g_autoptr(GArray) ids = IDS(CLEAN, POISSON);
  g_autoptr(GError) error = NULL;
  g_assert_false(rv_curation_merge(curation, job, ids, &error));
  assert_contains(error->message, "pc_features.npy: another program has rewritten it");
  g_assert_false(rv_curation_save(curation, job, NULL));
  assert_line(&bench, "ranvier_journal.jsonl", "^{\"step\":\"label\"");
}

/* Writing an array lets go of its pages, which must never cost a copy in memory its contents. */
static void test_written_arrays_stay_whole(void) {
  g_autofree char *text = g_strnfill(1 << 20, 'x'), *path = test_write("mapped", text, -1),
                  *copy = test_scratch("copy.npy");
  g_autoptr(GBytes) bytes = rv_map_file(path, NULL);
  gsize size = 0;
  const char *data = g_bytes_get_data(bytes, &size);
  for (int round = 0; round < 2; round++) {
    g_assert_true(rv_npy_write(copy, RV_NPY_INT32, RV_SHAPE(size / 4 - 1), data + 4, NULL));
    g_assert_cmpmem(data, size, text, 1 << 20);
    g_assert_true(rv_map_detach(data, NULL));
  }
}

int main(int argc, char **argv) {
  test_init(&argc, &argv);
#define ADD(name, groups, test) g_test_add("/saving/" name, Bench, groups, set_up, test, tear_down)
  ADD("both-survive", NULL, test_both_survive);
  ADD("clash", NULL, test_clash);
  ADD("both-regroup", NULL, test_both_regroup);
  ADD("other-tables", NULL, test_other_tables);
  ADD("snapshot", "", test_snapshot);
  ADD("corrected-snapshot", NULL, test_corrected_snapshot);
  ADD("kilosorts-labels", "cluster_id\tKSLabel\n" KILOSORTS, test_kilosorts_labels);
  ADD("links", NULL, test_links);
  ADD("permissions", NULL, test_permissions);
  ADD("inputs-are-spared", NULL, test_inputs_are_spared);
  ADD("stale-metrics", NULL, test_stale_metrics);
  g_test_add_func("/saving/arrays-rewritten", test_arrays_rewritten);
  g_test_add_func("/saving/arrays-stay-whole", test_written_arrays_stay_whole);
  return g_test_run();
}
