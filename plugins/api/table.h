/* Tables in delimited text, as programs, people and spreadsheets save them. Any thread. */
#pragma once

#include "api/error.h"

typedef struct {
  int line; /* in the file, from 1 */
  int count;
  char **cells; /* unquoted and trimmed, without empty ones at the end */
} RvTableRow;

typedef struct {
  char *path;
  char separator; /* a tab, ';', ',' or '|'; or ' ' for runs of blanks */
  GArray *rows;   /* RvTableRow, without blank rows and comments, which start with '#' */
  char *text;     /* these two are what the rows point into */
  GPtrArray *cells;
} RvTable;

/* Works out the separator. A file of over `limit` bytes is refused unread. */
RvTable *rv_table_read(const char *path, gsize limit, GError **error);
void rv_table_free(RvTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvTable, rv_table_free)

static inline const RvTableRow *rv_table_get_row(const RvTable *table, guint index) {
  return &g_array_index(table->rows, RvTableRow, index);
}
/* "" past the row's end. */
const char *rv_table_row_get(const RvTableRow *row, int column);
/* The first cell that is one of `names`, which ends with NULL; or -1. Letter case, blanks, '-' and
 * '_' are ignored. To pass over a title, take as the header the first row in which this succeeds.
 */
int rv_table_row_find(const RvTableRow *row, const char *const *names);
/* Whether all of a cell is a number, with a decimal point or comma. */
gboolean rv_table_parse_number(const char *cell, double *number);
/* For a table of numbers. Fails on "1,250", unless the table shows that its commas are decimal; and
 * if it does, on "1.250". */
gboolean rv_table_check_commas(const RvTable *table, GError **error);
/* Reads and checks a long table of numbers without keeping it. A row lasts only for its visit. */
typedef gboolean (*RvRowFunc)(const RvTableRow *row, gpointer data, GError **error);
gboolean rv_table_scan_numbers(const char *path, gsize limit, RvRowFunc visit, gpointer data,
                               GError **error);

/* Both add a cell and then `end`, which is the separator or a newline. Text is quoted if need be.
 * A number is written so that it reads back exactly, and NAN as nothing. */
void rv_table_append_text(GString *table, const char *text, char end);
void rv_table_append_number(GString *table, double number, char end);

#define RV_FIXED_SIZE 24
/* For long tables, being many times faster than printf(). Puts up to RV_FIXED_SIZE bytes, `end` the
 * last of them, and gives the place after. Exact up to 2^53 / 10^decimals; nothing for NAN. */
char *rv_table_put_fixed(char *at, double number, int decimals, char end);
