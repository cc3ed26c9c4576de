/* Lists of numbers, written in the model or kept in tables. */
#include "reader.h"

#include "api/table.h"

#define FILE_LIMIT ((gsize)1 << 31)

gboolean rv_is_numbers(const RvYaml *node) {
  return node->kind == RV_YAML_LIST || rv_yaml_get(node, "values") || rv_yaml_get(node, "file");
}

/* Lists can be long, so "2" and "2*mV" take a short cut. */
static double read_item(RvSpec *spec, const RvYaml *item, RvDimension *dimension) {
  char *end;
  double unit = 1;
  double value = g_ascii_strtod(item->text, &end);
  *dimension = RV_PURE;
  if (end > item->text && (!*end || (*end == '*' && !rv_spec_find_parameter(spec, end + 1) &&
                                     rv_unit_find(end + 1, &unit, dimension))))
    return value * unit;
  RvQuantity quantity = rv_read_quantity(&(RvScope){.spec = spec}, item);
  rv_spec_fix_parameters(spec, quantity.expr);
  *dimension = quantity.dimension;
  return rv_evaluate(quantity.expr);
}

static void append_items(RvSpec *spec, RvNumbers *numbers, const RvYaml *list) {
  GPtrArray *items = rv_yaml_items(list);
  RV_EACH (RvYaml, item, items) {
    RvDimension dimension;
    double value = read_item(spec, item, &dimension);
    gboolean has_unit = value != 0 || !rv_dimension_equal(dimension, RV_PURE);
    if (!isfinite(value))
      rv_complain(RV_AT(item), "expected a finite number");
    if (has_unit && numbers->has_unit && !rv_dimension_equal(dimension, numbers->dimension))
      rv_complain(RV_AT(item), "mismatched units: all the numbers in a list must have the same");
    if (has_unit)
      *numbers = (RvNumbers){numbers->values, dimension, TRUE};
    g_array_append_val(numbers->values, value);
  }
}

static gboolean holds_numbers(const RvTableRow *row) {
  double number;
  return rv_table_parse_number(rv_table_row_get(row, 0), &number);
}

static const char *usual_name(const char *title) {
  const char *const *synonyms[] = {RV_WORDS("i", "source", "pre", "neuron"),
                                   RV_WORDS("j", "target", "post"), RV_WORDS("w", "weight"),
                                   RV_WORDS("t", "time"), RV_WORDS("delay")};
  g_autofree char *lower = g_ascii_strdown(title, -1);
  for (gsize k = 0; k < G_N_ELEMENTS(synonyms); k++)
    if (g_strv_contains(synonyms[k], lower))
      return synonyms[k][0];
  return title;
}

/* A title is a name, with perhaps a unit in brackets: "delay (ms)". */
static GStrv split_title(const char *title) {
  GStrv words = g_strsplit_set(*title ? title : " ", "([])", 3);
  for (char **word = words; *word; word++)
    g_strstrip(*word);
  return words;
}

char *rv_column_name(const char *title) {
  g_auto(GStrv) words = split_title(title);
  return g_strdup(usual_name(words[0]));
}

static void load_column(RvSpec *spec, const RvYaml *file, const RvTable *table, guint header,
                        int column, GHashTable *columns) {
  const RvTableRow *titles = rv_table_get_row(table, header);
  const char *name = titles->cells[column];
  g_auto(GStrv) words = split_title(name);
  GArray *values = g_array_sized_new(FALSE, FALSE, sizeof(double), table->rows->len);
  if (!g_hash_table_insert(columns, g_strdup(name), values))
    rv_complain(RV_AT(file), "%s:%d: two columns are called '%s'", table->path, titles->line, name);
  double scale = 1;
  RvDimension dimension;
  if (words[1] && !rv_unit_find(words[1], &scale, &dimension))
    rv_complain(RV_AT(file), "%s:%d: unknown unit '%s'", table->path, titles->line, words[1]);
  for (guint k = header + 1; k < table->rows->len && !spec->source->error; k++) {
    const RvTableRow *row = rv_table_get_row(table, k);
    double value = 0;
    if (row->count > titles->count)
      rv_complain(RV_AT(file), "%s:%d: %d cells stand under %d titles", table->path, row->line,
                  row->count, titles->count);
    if (!rv_table_parse_number(rv_table_row_get(row, column), &value) || !isfinite(value))
      rv_complain(RV_AT(file), "%s:%d: expected a number for '%s', not '%s'", table->path,
                  row->line, name, rv_table_row_get(row, column));
    value *= scale;
    g_array_append_val(values, value);
  }
}

static GHashTable *load_columns(RvSpec *spec, const RvYaml *file) {
  GHashTable *columns =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
  g_autofree char *folder = g_path_get_dirname(spec->source->model->path);
  g_autofree char *path = g_path_is_absolute(file->text)
                              ? g_strdup(file->text)
                              : g_build_filename(folder, file->text, NULL);
  g_autoptr(GError) error = NULL;
  g_autoptr(RvTable) table = spec->source->error ? NULL : rv_table_read(path, FILE_LIMIT, &error);
  if (table && !rv_table_check_commas(table, &error))
    g_clear_pointer(&table, rv_table_free);
  guint first = 0;
  while (table && first < table->rows->len && !holds_numbers(rv_table_get_row(table, first)))
    first++;
  if (!first)
    rv_complain(RV_AT(file), "%s%s", error ? error->message : path,
                error ? "" : ": the first row must name the columns");
  for (int column = 0; first && column < rv_table_get_row(table, first - 1)->count; column++)
    load_column(spec, file, table, first - 1, column, columns);
  return columns;
}

GHashTable *rv_read_columns(RvSpec *spec, const RvYaml *file) {
  GHashTable *columns = g_hash_table_lookup(spec->source->tables, file->text);
  if (!columns) {
    columns = g_hash_table_lookup(spec->source->model->tables, file->text);
    columns = columns ? g_hash_table_ref(columns) : load_columns(spec, file);
    g_hash_table_insert(spec->source->tables, g_strdup(file->text), columns);
  }
  return columns;
}

RvNumbers rv_read_column(RvSpec *spec, const RvYaml *file, const char *column, gboolean required) {
  RvNumbers numbers = {0};
  GHashTableIter columns;
  g_hash_table_iter_init(&columns, rv_read_columns(spec, file));
  for (gpointer title, values; g_hash_table_iter_next(&columns, &title, &values);) {
    g_auto(GStrv) words = split_title(title);
    if (!g_str_equal(words[0], column) && !g_str_equal(usual_name(words[0]), column))
      continue;
    if (numbers.values)
      rv_complain(RV_AT(file), "%s has two columns for '%s'", file->text, column);
    double scale; /* applied when the file was read */
    numbers.values = values;
    numbers.has_unit = words[1] && rv_unit_find(words[1], &scale, &numbers.dimension);
  }
  if (!numbers.values && required) {
    rv_complain(RV_AT(file), "%s has no column '%s'", file->text, column);
    numbers.values = rv_spec_new_array(spec, sizeof(double));
  }
  return numbers;
}

static RvNumbers apply_unit(RvSpec *spec, RvNumbers numbers, const RvYaml *node) {
  const RvYaml *unit = rv_yaml_get(node, "unit");
  if (!unit)
    return numbers;
  if (!rv_dimension_equal(numbers.dimension, RV_PURE))
    rv_complain(RV_AT(unit), "these numbers have a unit already");
  RvNumbers scaled = {rv_spec_new_array(spec, sizeof(double)), .has_unit = TRUE};
  double scale = read_item(spec, unit, &scaled.dimension);
  g_array_set_size(scaled.values, numbers.values->len);
  for (guint k = 0; k < numbers.values->len; k++)
    g_array_index(scaled.values, double, k) = scale * g_array_index(numbers.values, double, k);
  return scaled;
}

static RvNumbers read_flat(RvSpec *spec, const RvYaml *node, const char *default_column) {
  const RvYaml *file = rv_yaml_get(node, "file");
  const RvYaml *column = rv_yaml_get(node, "column");
  if (file)
    return rv_read_column(spec, file, column ? column->text : default_column, TRUE);
  RvNumbers numbers = {.values = rv_spec_new_array(spec, sizeof(double))};
  append_items(spec, &numbers, node->kind == RV_YAML_MAP ? rv_yaml_require(node, "values") : node);
  return numbers;
}

RvNumbers rv_read_numbers(RvSpec *spec, const RvYaml *node, const char *default_column) {
  if (node->kind == RV_YAML_MAP)
    rv_yaml_check_map(node, RV_WORDS("values", "file", "column", "unit"));
  return apply_unit(spec, read_flat(spec, node, default_column), node);
}

GArray *rv_expect_numbers(RvSpec *spec, RvNumbers numbers, RvDimension dimension,
                          const RvYaml *node, const char *what) {
  if (numbers.has_unit)
    rv_expect((RvQuantity){rv_number(spec->graph, 1), numbers.dimension}, dimension, RV_AT(node),
              what);
  return numbers.values;
}

RvPlace rv_item_place(const RvYaml *node, guint index) {
  return RV_AT(node->kind == RV_YAML_LIST && index < node->items->len ? node->items->pdata[index]
                                                                      : node);
}

GArray *rv_expect_indices(RvSpec *spec, RvNumbers numbers, int count, const RvYaml *node) {
  GArray *values = rv_expect_numbers(spec, numbers, RV_PURE, node, "an index");
  GArray *indices = g_array_set_size(rv_spec_new_array(spec, sizeof(gint32)), values->len);
  for (guint k = 0; k < values->len; k++) {
    double value = g_array_index(values, double, k);
    if (value >= 0 && value < count && value == floor(value))
      g_array_index(indices, gint32, k) = (gint32)value;
    else
      rv_complain(rv_item_place(node, k),
                  "index %.10g (entry %u) is out of range: it must be a whole number from 0 to %d",
                  value, k + 1, count - 1);
  }
  return indices;
}

static RvNumbers read_rows(RvSpec *spec, const RvYaml *rows, int *columns) {
  RvNumbers numbers = {.values = rv_spec_new_array(spec, sizeof(double))};
  *columns = (int)MAX(rv_yaml_items(rows->items->pdata[0])->len, 1);
  RV_EACH (RvYaml, row, rows->items) {
    append_items(spec, &numbers, row);
    if (row->kind != RV_YAML_LIST || (int)row->items->len != *columns)
      rv_complain(RV_AT(row), "each row must hold %d numbers, as the first does", *columns);
    if (spec->source->error)
      break;
  }
  return numbers;
}

static void read_input_table(RvSpec *spec, const RvYaml *key, const RvYaml *node) {
  if (!rv_yaml_check_map(node, RV_WORDS("dt", "unit", "values", "file", "column", "columns")))
    return;
  const RvYaml *rows = rv_yaml_get(node, "values");
  const RvYaml *width = rv_yaml_get(node, "columns");
  int columns = width ? rv_resolve_integer(spec, rv_parse_expression(width), 1, RV_NEURON_LIMIT,
                                           "the number of columns")
                      : 1;
  gboolean nested = rows && rows->kind == RV_YAML_LIST && rows->items->len &&
                    ((RvYaml *)rows->items->pdata[0])->kind == RV_YAML_LIST;
  RvNumbers numbers = apply_unit(
      spec, nested ? read_rows(spec, rows, &columns) : read_flat(spec, node, key->text), node);
  RvInputTable *table = rv_source_alloc(spec->source, RvInputTable);
  *table = (RvInputTable){
      rv_read_new_name(key, NULL),
      {(double *)numbers.values->data, (int)(numbers.values->len / columns), columns},
      rv_read_constant(spec, rv_yaml_require(node, "dt"), RV_SECONDS, "dt"),
      numbers.dimension};
  if (!table->series.rows || numbers.values->len % columns || table->dt <= 0)
    rv_complain(RV_AT(node), "a table needs a positive dt and at least one whole row");
  g_ptr_array_add(spec->series, table);
}

void rv_read_input_tables(RvSpec *spec) {
  rv_read_entries(spec, rv_yaml_get(spec->root, "tables"), read_input_table);
}
