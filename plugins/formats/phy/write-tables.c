/* Puts into a folder's tables the cells that differ between two states of a sorting. */
#include "api/metric.h"
#include "sheet.h"

typedef struct {
  PhyTables tables;
  const RvSorting *stored, *wanted; /* `stored` is NULL for a new folder */
  gboolean ours;                    /* Ranvier sorted it, so its model's labels belong in it */
} Update;

static const RvUnit *find_stored(const Update *update, const RvUnit *unit) {
  return update->stored ? rv_sorting_find_unit(update->stored, unit->id) : NULL;
}

static PhySheet *find_sheet(const PhyTables *tables, const char *name) {
  for (guint i = 0; i < tables->sheets->len; i++)
    if (g_str_equal(((PhySheet *)tables->sheets->pdata[i])->name, name))
      return tables->sheets->pdata[i];
  return NULL;
}

static PhySheet *require_sheet(PhyTables *tables, const char *name) {
  PhySheet *sheet = find_sheet(tables, name);
  if (!sheet)
    g_ptr_array_add(tables->sheets, sheet = phy_sheet_new(name));
  if (sheet->header->cells->len == 0)
    phy_sheet_set_title(sheet, 0, "cluster_id");
  return sheet;
}

/* Gives a tag a file of its own, unless a table other than `besides` has it. */
static void house_tag(Update *update, const char *title, const PhySheet *besides) {
  if (phy_tables_find(&update->tables, title, besides))
    return;
  g_autofree char *name = phy_name_sheet(title);
  PhySheet *sheet = require_sheet(&update->tables, name);
  int column = phy_sheet_require(sheet, title);
  for (guint i = 0; i < update->wanted->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(update->wanted, i);
    phy_sheet_set(sheet, unit->id, column, rv_unit_get_tag(unit, title) ?: "");
  }
}

/* phy reads a column from whichever file it meets last, so all of them get the cell. */
static void set_tag(Update *update, int id, const char *title, const char *text) {
  house_tag(update, title, NULL);
  for (guint i = 0; i < update->tables.sheets->len; i++) {
    PhySheet *sheet = update->tables.sheets->pdata[i];
    int column = phy_sheet_find(sheet, title);
    if (column >= 0)
      phy_sheet_set(sheet, id, column, text);
  }
}

static void write_tags(Update *update) {
  g_autoptr(GPtrArray) titles = rv_sorting_list_tags(update->wanted);
  if (update->stored)
    g_ptr_array_extend_and_steal(titles, rv_sorting_list_tags(update->stored));
  for (guint i = 0; i < update->wanted->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(update->wanted, i), *old = find_stored(update, unit);
    for (guint t = 0; t < titles->len; t++) {
      const char *title = titles->pdata[t], *text = rv_unit_get_tag(unit, title);
      if (old ? g_strcmp0(text, rv_unit_get_tag(old, title)) != 0
              : text || phy_tables_find(&update->tables, title, NULL))
        set_tag(update, unit->id, title, text ?: "");
    }
  }
}

static const char *get_group(const RvUnit *unit) {
  const char *other = rv_unit_get_tag(unit, PHY_OTHER_GROUP);
  return other && unit->label == RV_LABEL_UNSORTED ? other : rv_label_get_name(unit->label);
}

/* NULL to leave the cell alone. Another sorter's folder gets only the user's labels, and that
 * sorter's own back. */
static const char *choose_group(const Update *update, const RvUnit *unit) {
  const RvUnit *old = find_stored(update, unit);
  const char *group = get_group(unit);
  if (!unit->curated && !update->ours) {
    gboolean sorters = g_strcmp0(rv_unit_get_tag(unit, PHY_KILOSORT_COLUMN), group) == 0;
    return old && !old->curated ? NULL : sorters ? group : "";
  }
  const char *cell = phy_sheet_get(update->tables.groups, unit->id, update->tables.group_column);
  gboolean same = old && old->curated == unit->curated && g_str_equal(get_group(old), group);
  /* The user's label may so far have stood in the snapshot only. */
  const char *listed = phy_sheet_get(update->tables.snapshot, unit->id,
                                     phy_sheet_find(update->tables.snapshot, "group"));
  gboolean absent = g_ascii_strcasecmp(*cell ? cell : "unsorted", group) != 0 &&
                    g_ascii_strcasecmp(listed, group) == 0;
  return same && !absent ? NULL : group;
}

/* phy takes labels only from a column called "group". */
static void claim_groups(Update *update) {
  PhyTables *tables = &update->tables;
  if (phy_tables_are_kilosorts(tables))
    house_tag(update, phy_row_get(tables->groups->header, tables->group_column), tables->groups);
  tables->group_column = tables->groups ? tables->group_column : 1;
  tables->groups = require_sheet(tables, tables->groups ? tables->groups->name : PHY_GROUPS);
  phy_sheet_set_title(tables->groups, tables->group_column, "group");
}

static void write_labels(Update *update) {
  PhyTables *tables = &update->tables;
  if (!update->stored)
    claim_groups(update);
  for (guint i = 0; i < update->wanted->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(update->wanted, i);
    const char *group = choose_group(update, unit), *other = rv_unit_get_tag(unit, PHY_OTHER_GROUP);
    if (group && (unit->curated || (*group && !tables->groups)))
      claim_groups(update);
    if (group && other)
      set_tag(update, unit->id, PHY_OTHER_GROUP, other);
    if (group && *group)
      phy_sheet_set(tables->groups, unit->id, tables->group_column, group);
    else if (group && tables->groups && tables->groups->header->cells->len <= 2)
      phy_sheet_drop(tables->groups, unit->id);
    else if (group && tables->groups)
      phy_sheet_set(tables->groups, unit->id, tables->group_column, "");
  }
}

static double get_number(const PhySheet *sheet, int id, int column) {
  return phy_parse_metric(phy_row_get(sheet->header, column), phy_sheet_get(sheet, id, column));
}

/* `text` is the number as it was printed for another sheet, or becomes so. */
static void set_printed(PhySheet *sheet, int id, int column, double number, char **text) {
  if (column < 0 || get_number(sheet, id, column) == number)
    return;
  if (!*text) {
    GString *printed = g_string_new(NULL);
    rv_table_append_number(printed, number, '\0');
    *text = g_string_free(printed, FALSE);
  }
  phy_sheet_set(sheet, id, column, *text);
}

static void set_number(PhySheet *sheet, int id, int column, double number) {
  g_autofree char *text = NULL;
  set_printed(sheet, id, column, number, &text);
}

static void set_metric(PhySheet *sheet, const RvUnit *unit, int column, const char *title,
                       char **text) {
  const char *name =
      g_hash_table_contains(unit->metrics, title) ? rv_unit_get_value(unit, title).text : NULL;
  if (name)
    phy_sheet_set(sheet, unit->id, column, name);
  else
    set_printed(sheet, unit->id, column, rv_unit_get_metric(unit, title), text);
}

/* Another table's column of the same name follows ours where it is a copy of it. phy rounds its
 * copies, and hands them down to the units that it makes. */
static void write_metric(Update *update, const char *title, gboolean copied) {
  PhyTables *tables = &update->tables;
  int own = phy_sheet_require(tables->metrics, title);
  g_autoptr(GPtrArray) printed = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_set_size(printed, (int)update->wanted->units->len);
  for (guint s = 0; s < tables->sheets->len; s++) {
    PhySheet *sheet = tables->sheets->pdata[s];
    gboolean snapshot = sheet == tables->snapshot;
    int column = snapshot ? phy_sheet_require(sheet, title) : phy_sheet_find(sheet, title);
    for (guint i = 0; sheet != tables->metrics && column >= 0 && (snapshot || copied) &&
                      i < update->wanted->units->len;
         i++) {
      const RvUnit *unit = rv_sorting_get_unit(update->wanted, i);
      double ours = get_number(tables->metrics, unit->id, own),
             theirs = get_number(sheet, unit->id, column);
      const char *name = rv_unit_get_value(unit, title).text;
      if (name && snapshot && g_hash_table_contains(unit->metrics, title))
        phy_sheet_set(sheet, unit->id, column, name);
      else if (!*phy_sheet_get(sheet, unit->id, column) || (copied && isnan(ours)) ||
               fabs(theirs - ours) <= 1e-7 * (1 + fabs(ours)))
        set_metric(sheet, unit, column, title, (char **)printed->pdata + i);
    }
  }
  for (guint i = 0; i < update->wanted->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(update->wanted, i);
    set_metric(tables->metrics, unit, own, title, (char **)printed->pdata + i);
  }
}

static void write_metrics(Update *update) {
  PhyTables *tables = &update->tables;
  gboolean copied = phy_tables_copy_metrics(tables);
  if (!tables->metrics)
    tables->metrics =
        require_sheet(tables, find_sheet(tables, PHY_METRICS) ? PHY_SPARE_METRICS : PHY_METRICS);
  g_autoptr(GPtrArray) titles = rv_sorting_list_metrics(update->wanted),
                       declared = rv_metric_list_columns();
  for (guint i = 0; i < declared->len; i++) {
    const char *title = ((const RvMetricColumn *)declared->pdata[i])->name;
    if (phy_sheet_find(tables->metrics, title) >= 0 &&
        !g_ptr_array_find_with_equal_func(titles, title, g_str_equal, NULL))
      g_ptr_array_add(titles, (gpointer)title);
  }
  for (guint t = 0; t < titles->len; t++)
    write_metric(update, titles->pdata[t], copied);

  int model = phy_sheet_require(tables->metrics, PHY_MODEL_COLUMN),
      digest = phy_sheet_require(tables->metrics, PHY_DIGEST_COLUMN);
  g_auto(GStrv) digests = phy_digest_units(update->wanted);
  for (guint i = 0; i < update->wanted->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(update->wanted, i);
    RvLabel label = RV_LABEL_UNSORTED;
    rv_label_parse(phy_sheet_get(tables->groups, unit->id, tables->group_column), &label);
    phy_sheet_set(tables->metrics, unit->id, model, unit->curated ? "" : rv_label_get_name(label));
    phy_sheet_set(tables->metrics, unit->id, digest, digests[i]);
  }
}

static void copy_column(Update *update, const char *title, const PhySheet *from, int column) {
  int into = phy_sheet_require(update->tables.snapshot, title);
  for (guint i = 0; i < update->wanted->units->len; i++) {
    int id = rv_sorting_get_unit(update->wanted, i)->id;
    phy_sheet_set(update->tables.snapshot, id, into, phy_sheet_get(from, id, column));
  }
}

/* For the units that phy has not seen. Its "amp" is on a scale of its own, and stays empty. */
static void write_phys_columns(PhySheet *snapshot, const RvUnit *unit, const RvSpikes *spikes) {
  int count = phy_sheet_find(snapshot, "n_spikes");
  if (count < 0 || get_number(snapshot, unit->id, count) == unit->count)
    return;
  const RvChannel *peak =
      unit->waveform.channel_count ? &spikes->channels[unit->waveform.channels[0]] : NULL;
  set_number(snapshot, unit->id, count, unit->count);
  set_number(snapshot, unit->id, phy_sheet_find(snapshot, "fr"),
             unit->count * spikes->rate / (double)spikes->samples);
  set_number(snapshot, unit->id, phy_sheet_find(snapshot, "ch"), peak ? peak->column : NAN);
  set_number(snapshot, unit->id, phy_sheet_find(snapshot, "sh"), peak ? peak->shank : NAN);
  set_number(snapshot, unit->id, phy_sheet_find(snapshot, "amp"), NAN);
}

/* SpikeInterface reads nothing else, and takes the units to be its rows. */
static void write_snapshot(Update *update) {
  PhyTables *tables = &update->tables;
  copy_column(update, "group", tables->groups, tables->group_column);
  copy_column(update, PHY_MODEL_COLUMN, tables->metrics,
              phy_sheet_find(tables->metrics, PHY_MODEL_COLUMN));
  g_autoptr(GPtrArray) titles = rv_sorting_list_tags(update->wanted);
  for (guint t = 0; t < titles->len; t++) {
    const char *title = titles->pdata[t];
    if (rv_is_reserved_column(title) || phy_is_worked_out(title))
      continue;
    int column = phy_sheet_require(tables->snapshot, title);
    for (guint i = 0; i < update->wanted->units->len; i++) {
      const RvUnit *unit = rv_sorting_get_unit(update->wanted, i);
      phy_sheet_set(tables->snapshot, unit->id, column, rv_unit_get_tag(unit, title) ?: "");
    }
  }
  for (guint i = 0; i < update->wanted->units->len; i++)
    write_phys_columns(tables->snapshot, rv_sorting_get_unit(update->wanted, i),
                       update->wanted->spikes);
}

/* Scripts take the units from the three tables that list them all. In the others, what was written
 * of a unit that is gone stays, unless phy would give out its number again. */
static void drop_rows(Update *update, PhySheet *sheet) {
  const PhyTables *tables = &update->tables;
  const GPtrArray *units = update->wanted->units;
  int last = units->len ? ((const RvUnit *)units->pdata[units->len - 1])->id : -1;
  for (guint r = 0; r < sheet->rows->len; r++) {
    int id = ((const PhyRow *)sheet->rows->pdata[r])->id;
    gboolean was_there = update->stored && rv_sorting_find_unit(update->stored, id);
    if (!rv_sorting_find_unit(update->wanted, id) &&
        (sheet == tables->metrics || sheet == tables->snapshot ||
         (was_there && (sheet == tables->groups || id > last))))
      phy_sheet_drop(sheet, id);
  }
}

gboolean phy_write_tables(const PhyFolder *folder, const RvSorting *stored,
                          const RvSorting *wanted) {
  Update update = {.stored = stored, .wanted = wanted};
  update.ours = !stored || phy_has(folder, PHY_MANIFEST);
  gboolean done = phy_tables_read(&update.tables, folder);
  if (done) {
    update.tables.snapshot = require_sheet(&update.tables, PHY_SNAPSHOT);
    phy_sheet_require(update.tables.snapshot, "group");
    write_labels(&update);
    write_tags(&update);
    write_metrics(&update);
    write_snapshot(&update);
  }
  for (guint i = 0; done && i < update.tables.sheets->len; i++) {
    drop_rows(&update, update.tables.sheets->pdata[i]);
    done = phy_sheet_write(update.tables.sheets->pdata[i], folder);
  }
  phy_tables_clear(&update.tables);
  return done;
}
