/* The labels, tags and metrics in a folder's tables. */
#include "api/metric.h"
#include "sheet.h"

/* NULL for one that the sorting does not have, as phy's files list units that are gone. */
static RvUnit *find_unit(const RvSorting *sorting, const PhyRow *row) {
  return (RvUnit *)rv_sorting_find_unit(sorting, row->id);
}

static gboolean read_groups(const PhyFolder *folder, RvJob *job, const PhySheet *sheet, int column,
                            RvSorting *sorting) {
  g_autofree char *path = phy_path(folder, sheet->name);
  for (guint r = 0; r < sheet->rows->len; r++) {
    const PhyRow *row = sheet->rows->pdata[r];
    const char *group = phy_row_get(row, column), *earlier = phy_row_get(row->twin, column);
    RvUnit *unit = find_unit(sorting, row);
    if (unit && row->twin && g_ascii_strcasecmp(earlier, group) != 0)
      return rv_fail(folder->error, "%s:%d: the unit is “%s” here, but “%s” further up", path,
                     row->line, group, earlier);
    if (!unit || !*group || rv_label_parse(group, &unit->label))
      continue;
    rv_unit_set_tag(unit, PHY_OTHER_GROUP, group);
    rv_job_note(job,
                "%s:%d: “%s” is not good, mua, noise or unsorted, so it is kept in the column %s",
                path, row->line, group, PHY_OTHER_GROUP);
  }
  return TRUE;
}

static gboolean has_cells(const PhySheet *sheet, int column) {
  for (guint r = 0; sheet && r < sheet->rows->len; r++)
    if (*phy_row_get(sheet->rows->pdata[r], column))
      return TRUE;
  return FALSE;
}

/* A model's label in the snapshot that no longer agrees with its own row was changed there. */
static void read_corrections(const PhySheet *snapshot, RvUnit *unit) {
  const char *model = phy_sheet_get(snapshot, unit->id, phy_sheet_find(snapshot, PHY_MODEL_COLUMN));
  const char *group = phy_sheet_get(snapshot, unit->id, phy_sheet_find(snapshot, "group"));
  RvLabel label = unit->label;
  if (!unit->curated && g_str_equal(model, rv_label_get_name(label)) &&
      rv_label_parse(group, &unit->label))
    unit->curated = unit->label != label;
}

/* A snapshot that outlived its sorting says nothing about the units that now have its numbers. */
static void forget_outdated_labels(PhySheet *snapshot, const RvSorting *sorting) {
  int group = phy_sheet_find(snapshot, "group"), count = phy_sheet_find(snapshot, "n_spikes");
  count = count >= 0 ? count : phy_sheet_find(snapshot, "num_spikes");
  for (guint i = 0; group >= 0 && i < sorting->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(sorting, i);
    double spikes = 0;
    if (rv_table_parse_number(phy_sheet_get(snapshot, unit->id, count), &spikes) &&
        spikes != unit->count)
      phy_sheet_set(snapshot, unit->id, group, "");
  }
}

/* Where someone has begun to label, what they have not reached stays unsorted. */
static gboolean read_labels(const PhyFolder *folder, RvJob *job, const PhyTables *tables,
                            RvSorting *sorting) {
  forget_outdated_labels(tables->snapshot, sorting);
  int listed = phy_sheet_find(tables->snapshot, "group");
  gboolean in_groups =
      has_cells(tables->groups, tables->group_column) && !phy_tables_are_kilosorts(tables);
  gboolean in_snapshot = !in_groups && has_cells(tables->snapshot, listed);
  if ((tables->groups &&
       !read_groups(folder, job, tables->groups, tables->group_column, sorting)) ||
      (in_snapshot && !read_groups(folder, job, tables->snapshot, listed, sorting)))
    return FALSE;
  const PhySheet *models = tables->metrics ?: in_snapshot ? tables->snapshot : NULL;
  int column = phy_sheet_find(models, PHY_MODEL_COLUMN);
  for (guint i = 0; i < sorting->units->len; i++) {
    RvUnit *unit = sorting->units->pdata[i];
    gboolean kilosorts = !in_groups && phy_tables_are_kilosorts(tables) &&
                         !*phy_sheet_get(tables->snapshot, unit->id, listed) &&
                         unit->label != RV_LABEL_UNSORTED;
    unit->curated =
        (in_groups || in_snapshot) && !kilosorts &&
        !g_str_equal(phy_sheet_get(models, unit->id, column), rv_label_get_name(unit->label));
    read_corrections(tables->snapshot, unit);
  }
  return TRUE;
}

/* Of the snapshot's columns, only those count that stand nowhere else and are not worked out. */
static gboolean is_tag(const PhyTables *tables, const PhySheet *sheet, int column) {
  static const char *const never[] = {"", "group", PHY_MODEL_COLUMN, PHY_DIGEST_COLUMN, NULL};
  const char *title = phy_row_get(sheet->header, column);
  int metric = phy_sheet_find(tables->metrics, title);
  if (column == sheet->id_column || g_strv_contains(never, title))
    return FALSE;
  if (sheet == tables->snapshot)
    return !phy_is_worked_out(title) && !phy_tables_find(tables, title, NULL);
  if (sheet == tables->groups)
    return column != tables->group_column || phy_tables_are_kilosorts(tables);
  return metric < 0 || !phy_is_metric(tables->metrics, metric) ||
         (sheet != tables->metrics && !phy_tables_copy_metrics(tables));
}

static void read_columns(const PhyTables *tables, const PhySheet *sheet, RvSorting *sorting) {
  for (int c = 0; c < (int)sheet->header->cells->len; c++) {
    const char *title = phy_row_get(sheet->header, c);
    gboolean metric = sheet == tables->metrics && phy_is_metric(sheet, c),
             tag = !metric && is_tag(tables, sheet, c);
    for (guint r = 0; (tag || metric) && r < sheet->rows->len; r++) {
      const char *cell = phy_row_get(sheet->rows->pdata[r], c);
      RvUnit *unit = find_unit(sorting, sheet->rows->pdata[r]);
      if (unit && metric)
        rv_unit_set_metric(unit, title, phy_parse_metric(title, cell));
      else if (unit)
        rv_unit_set_tag(unit, title, cell);
    }
  }
}

/* Returns whether the unit still has the spikes that its row was measured on. Earlier versions kept
 * no digest, and then the count has to do. */
static gboolean forget_stale(RvUnit *unit, const char *then, const char *now, gboolean ours) {
  gboolean same = *then ? strncmp(then, now, strcspn(now, ":")) == 0
                        : rv_unit_get_metric(unit, "num_spikes") == unit->count;
  if (!g_str_equal(then, now))
    rv_unit_forget_measures(unit);
  g_autoptr(GPtrArray) columns = same ? NULL : rv_metric_list_columns();
  for (guint i = 0; columns && i < columns->len; i++)
    g_hash_table_remove(unit->metrics, ((const RvMetricColumn *)columns->pdata[i])->name);
  if (!same && ours && *then && !unit->curated)
    unit->label = RV_LABEL_UNSORTED;
  return same;
}

gboolean phy_read_units(const PhyFolder *folder, RvJob *job, RvSorting *sorting) {
  g_auto(PhyTables) tables = {0};
  if (!phy_tables_read(&tables, folder) || !read_labels(folder, job, &tables, sorting))
    return FALSE;
  for (guint i = 0; i < tables.sheets->len; i++)
    read_columns(&tables, tables.sheets->pdata[i], sorting);
  g_auto(GStrv) digests = tables.metrics ? phy_digest_units(sorting) : NULL;
  g_autofree gboolean *replaced = g_new0(gboolean, sorting->units->len + 1);
  int column = phy_sheet_find(tables.metrics, PHY_DIGEST_COLUMN);
  gboolean ours = phy_has(folder, PHY_MANIFEST);
  for (guint i = 0; digests && i < sorting->units->len; i++) {
    RvUnit *unit = sorting->units->pdata[i];
    replaced[i] =
        !forget_stale(unit, phy_sheet_get(tables.metrics, unit->id, column), digests[i], ours);
  }
  return phy_read_unit_waveforms(folder, sorting, replaced);
}
