#include "api/files.h"

#include <math.h>

#define SEPARATORS "\t;|,"
#define SNIFFED_LINES 50
/* A double holds this many digits, and these powers of ten, exactly. */
#define EXACT_DIGITS 15
#define EXACT_POWERS 22

static const double powers_of_ten[EXACT_POWERS + 1] = {
    1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* A row may also start with a spreadsheet's error, as #N/A or #DIV/0!, and must not vanish. */
static gboolean is_comment(const char *line) {
  if (*line != '#')
    return FALSE;
  const char *end = line + 1 + strspn(line + 1, G_CSET_A_2_Z "/0");
  gboolean is_error = end > line + 1 && (*end == '!' || *end == '?');
  return !is_error && !g_str_has_prefix(line, "#N/A");
}

/* The separator that most lines have. A tie goes against the comma, which may be a decimal one. */
static char find_separator(const char *text) {
  int lines[sizeof SEPARATORS - 1] = {0}, best = 0;
  for (int n = 0; *text && n < SNIFFED_LINES; text += *text == '\n') {
    gboolean quoted = FALSE, comment = is_comment(text);
    unsigned seen = 0;
    n += *text != '\n' && !comment;
    for (; *text && (quoted || *text != '\n'); text++) {
      const char *found = strchr(SEPARATORS, *text);
      quoted ^= *text == '"' && !comment;
      seen |= found && !quoted && !comment ? 1U << (found - SEPARATORS) : 0;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++)
      lines[i] += (int)(seen >> i & 1);
  }
  for (int i = 1; i < (int)G_N_ELEMENTS(lines); i++)
    best = lines[i] > lines[best] ? i : best;
  return (char)(lines[best] ? SEPARATORS[best] : ' ');
}

/* Cells are cut out of the text where they stand. */
typedef struct {
  char *at;
  int line;
  char separator;
} Scanner;

static void skip_blanks(Scanner *scanner) {
  while (*scanner->at == ' ' || (*scanner->at == '\t' && scanner->separator != '\t'))
    scanner->at++;
}

/* Gives the end of what was copied, or NULL if the quotation never closes. */
static char *copy_quoted(Scanner *scanner, char *to) {
  for (scanner->at++; *scanner->at; scanner->at++) {
    if (*scanner->at == '"' && *++scanner->at != '"')
      return to;
    scanner->line += *scanner->at == '\n';
    *to++ = *scanner->at;
  }
  return NULL;
}

/* Spreadsheets leave no-break spaces, which g_strstrip() would keep. */
static char *trim(char *start, char *end) {
  while (start < end && !g_ascii_isgraph(*start) && g_unichar_isspace(g_utf8_get_char(start)))
    start = g_utf8_next_char(start);
  while (start < end && !g_ascii_isgraph(end[-1]) &&
         g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
    end = g_utf8_prev_char(end);
  *end = '\0';
  return start;
}

/* Moves on to the next line. FALSE if a quotation never closes. */
static gboolean scan_cells(Scanner *scanner, GPtrArray *cells, int *count) {
  const char separator = scanner->separator;
  for (char stop = separator; stop == separator;) {
    skip_blanks(scanner);
    char *start = scanner->at, *end = *start == '"' ? copy_quoted(scanner, start) : start;
    if (!end)
      return FALSE;
    char *at = scanner->at;
    for (; (stop = *at) && stop != '\n' && stop != separator; at++)
      *end++ = stop;
    scanner->at = at + (stop != '\0');
    if (*count + 1 >= (int)cells->len)
      g_ptr_array_set_size(cells, 2 * *count + 2);
    cells->pdata[(*count)++] = trim(start, end);
  }
  return TRUE;
}

static gboolean scan_rows(const char *path, Scanner scanner, RvRowFunc visit, gpointer data,
                          GError **error) {
  g_autoptr(GPtrArray) cells = g_ptr_array_new();
  for (; *scanner.at; scanner.line++) {
    RvTableRow row = {scanner.line};
    if (is_comment(scanner.at) || (*scanner.at == 's' && g_str_has_prefix(scanner.at, "sep="))) {
      scanner.at += strcspn(scanner.at, "\n");
      scanner.at += *scanner.at == '\n';
      continue;
    }
    if (!scan_cells(&scanner, cells, &row.count))
      return rv_fail(error, "%s:%d: a quotation mark is never closed", path, row.line);
    row.cells = (char **)cells->pdata;
    while (row.count && !*row.cells[row.count - 1])
      row.count--;
    row.cells[row.count] = NULL;
    if (row.count && !visit(&row, data, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean keep_row(const RvTableRow *row, gpointer data, GError **error) {
  RvTable *table = data;
  g_array_append_vals(table->rows, row, 1);
  for (int column = 0; column <= row->count; column++)
    g_ptr_array_add(table->cells, row->cells[column]);
  return TRUE;
}

RvTable *rv_table_read(const char *path, gsize limit, GError **error) {
  char *text = rv_read_text(path, limit, error);
  if (!text)
    return NULL;
  g_autoptr(RvTable) table = g_new(RvTable, 1);
  *table = (RvTable){g_strdup(path), find_separator(text),
                     g_array_new(FALSE, FALSE, sizeof(RvTableRow)), text, g_ptr_array_new()};
  if (!scan_rows(path, (Scanner){text, 1, table->separator}, keep_row, table, error))
    return NULL;
  char **cells = (char **)table->cells->pdata;
  for (guint i = 0; i < table->rows->len; i++) {
    RvTableRow *row = &g_array_index(table->rows, RvTableRow, i);
    row->cells = cells;
    cells += row->count + 1;
  }
  return g_steal_pointer(&table);
}

void rv_table_free(RvTable *table) {
  g_free(table->path);
  g_array_unref(table->rows);
  g_free(table->text);
  g_ptr_array_unref(table->cells);
  g_free(table);
}

const char *rv_table_row_get(const RvTableRow *row, int column) {
  return column >= 0 && column < row->count ? row->cells[column] : "";
}

static gboolean is_same_name(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " _-");
    b += strspn(b, " _-");
    if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
      return *a == *b;
  }
}

int rv_table_row_find(const RvTableRow *row, const char *const *names) {
  for (int column = 0; column < row->count; column++)
    for (const char *const *name = names; *name; name++)
      if (is_same_name(row->cells[column], *name))
        return column;
  return -1;
}

/* The usual cell, for which one division gives what strtod() would. */
static gboolean parse_short_decimal(const char *cell, double *number) {
  guint64 whole = 0;
  int digits = 0, point = -1;
  for (const char *at = cell + (*cell == '-'); *at; at++) {
    if (*at == '.' && point < 0)
      point = digits;
    else if (g_ascii_isdigit(*at) && digits++ < EXACT_DIGITS)
      whole = 10 * whole + (*at - '0');
    else
      return FALSE;
  }
  *number = (*cell == '-' ? -1 : 1) * (double)whole / powers_of_ten[point < 0 ? 0 : digits - point];
  return digits > 0;
}

gboolean rv_table_parse_number(const char *cell, double *number) {
  if (parse_short_decimal(cell, number))
    return TRUE;
  char *end = NULL;
  *number = g_ascii_strtod(cell, &end);
  if (!*end)
    return *cell != '\0';
  g_autoptr(GString) plain = g_string_new(cell);
  g_string_replace(plain, "−", "-", 0);
  *number = g_ascii_strtod(g_strdelimit(plain->str, ",", '.'), &end);
  return !*end;
}

/* The first cell that may have a mark for thousands, as "1,250" and "1.250" may. */
typedef struct {
  const char *cell;
  int line;
} Doubt;

typedef struct {
  gboolean presumed, proven; /* that commas are decimal: by the separator, and by a cell */
  Doubt comma, point;
} Commas;

static void weigh_commas(Commas *commas, const RvTableRow *row) {
  for (char **cell = row->cells; *cell; cell++) {
    const char *mark = strpbrk(*cell, commas->point.cell ? "," : ",.");
    double number = 0;
    if (!mark || !rv_table_parse_number(*cell, &number))
      continue;
    gboolean doubtful = strlen(mark) == strlen(",000") && fabs(number) >= 1 && fabs(number) < 1000;
    Doubt *doubt = *mark == ',' ? &commas->comma : &commas->point;
    if (doubtful && !doubt->cell)
      *doubt = (Doubt){*cell, row->line};
    commas->proven |= *mark == ',' && !doubtful;
  }
}

static gboolean judge_commas(const Commas *commas, const char *path, GError **error) {
  if (commas->comma.cell && !commas->presumed && !commas->proven)
    return rv_fail(error,
                   "%s:%d: the comma in “%s” may mark decimals or thousands; write numbers with a "
                   "decimal point and no commas",
                   path, commas->comma.line, commas->comma.cell);
  if (commas->point.cell && (commas->comma.cell || commas->proven))
    return rv_fail(error,
                   "%s:%d: the point in “%s” may mark thousands, since other cells have decimal "
                   "commas; write numbers with a decimal point and no commas",
                   path, commas->point.line, commas->point.cell);
  return TRUE;
}

gboolean rv_table_check_commas(const RvTable *table, GError **error) {
  Commas commas = {table->separator == ';'};
  for (guint i = 0; i < table->rows->len; i++)
    weigh_commas(&commas, rv_table_get_row(table, i));
  return judge_commas(&commas, table->path, error);
}

typedef struct {
  Commas commas;
  RvRowFunc visit;
  gpointer data;
} Relay;

static gboolean relay_row(const RvTableRow *row, gpointer data, GError **error) {
  Relay *relay = data;
  weigh_commas(&relay->commas, row);
  return relay->visit(row, relay->data, error);
}

gboolean rv_table_scan_numbers(const char *path, gsize limit, RvRowFunc visit, gpointer data,
                               GError **error) {
  g_autofree char *text = rv_read_text(path, limit, error);
  if (!text)
    return FALSE;
  char separator = find_separator(text);
  Scanner scanner = {text, 1, separator};
  if (!strchr(text, separator == ',' ? '"' : ',')) /* then no cell has a comma */
    return scan_rows(path, scanner, visit, data, error);
  Relay relay = {{separator == ';'}, visit, data};
  return scan_rows(path, scanner, relay_row, &relay, error) &&
         judge_commas(&relay.commas, path, error);
}

/* Apostrophes in front do not count, so that text which has them comes back as it was. */
static gboolean is_formula(const char *text) {
  double number = 0;
  text += strspn(text, "'");
  return *text && strchr("=+-@\t\r", *text) && !rv_table_parse_number(text, &number);
}

const char *rv_table_unescape(const char *cell) {
  return cell + (*cell == '\'' && is_formula(cell));
}

void rv_table_append_text(GString *table, const char *text, char end) {
  gboolean quoted = *text == '#' || strpbrk(text, SEPARATORS "\"\r\n");
  if (quoted)
    g_string_append_c(table, '"');
  if (is_formula(text))
    g_string_append_c(table, '\'');
  for (; *text; text++)
    g_string_append_len(table, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
  if (quoted)
    g_string_append_c(table, '"');
  g_string_append_c(table, end);
}

char *rv_table_put_fixed(char *at, double number, int decimals, char end) {
  double scaled = fabs(number) * powers_of_ten[decimals] + 0.5;
  if (scaled < 0x1p63) {
    char digits[RV_FIXED_SIZE];
    int count = 0;
    for (guint64 rest = (guint64)scaled; rest || count <= decimals; rest /= 10)
      digits[count++] = (char)('0' + rest % 10);
    if (number < 0)
      *at++ = '-';
    while (count--) {
      *at++ = digits[count];
      if (count && count == decimals)
        *at++ = '.';
    }
  }
  *at++ = end;
  return at;
}

/* Most measured values do, and arithmetic tells that far sooner than printing and parsing. */
static gboolean needs_all_digits(double number) {
  const double decimals = EXACT_DIGITS - 1 - floor(log10(fabs(number)));
  if (!(decimals >= 0 && decimals <= EXACT_POWERS))
    return FALSE;
  const double scale = powers_of_ten[(int)decimals];
  return nearbyint(number * scale) / scale != number;
}

void rv_table_append_number(GString *table, double number, char end) {
  char text[G_ASCII_DTOSTR_BUF_SIZE] = "";
  double parsed = 0;
  if (!isnan(number) &&
      (needs_all_digits(number) ||
       !rv_table_parse_number(g_ascii_formatd(text, sizeof text, "%.15g", number), &parsed) ||
       parsed != number))
    g_ascii_dtostr(text, sizeof text, number);
  g_string_append(table, text);
  g_string_append_c(table, end);
}
