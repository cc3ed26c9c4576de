#include "match.h"

#define PARTNER_AGREEMENT 0.5
#define MAX_UNIT_PAIRS 1e8

/* [spike], to g_free(): whether its unit has another within `reach`. */
static guint8 *find_crowded(const RvTrains *trains, gint64 reach) {
  guint8 *crowded = g_malloc0(trains->count + 1);
  g_autofree gint64 *latest = g_new0(gint64, trains->unit_count + 1); /* spike + 1 */
  for (gint64 i = 0; i < trains->count; i++) {
    gint64 before = latest[trains->units[i]] - 1;
    if (before >= 0 && trains->times[i] - trains->times[before] <= reach)
      crowded[i] = crowded[before] = TRUE;
    latest[trains->units[i]] = i + 1;
  }
  return crowded;
}

/* Each pair of units uses a spike at most once. Only the few crowded spikes could be used twice, so
 * only for those does a pair remember what it last used. */
static void count_hits(RvMatching *matching, gint64 reach) {
  const RvTrains reference = *matching->reference, tested = *matching->tested;
  g_autofree guint8 *crowded_rows = find_crowded(&reference, 2 * reach),
                    *crowded_columns = find_crowded(&tested, 2 * reach);
  g_autofree guint32(*used)[2] =
      g_malloc0_n((gsize)matching->rows * matching->columns + 1, sizeof *used);
  gint64 first = 0;
  for (gint64 i = 0; i < reference.count; i++) {
    while (first < tested.count && tested.times[first] < reference.times[i] - reach)
      first++;
    gsize row = (gsize)reference.units[i] * tested.unit_count;
    for (gint64 j = first; j < tested.count && tested.times[j] - reach <= reference.times[i]; j++) {
      gsize pair = row + tested.units[j];
      if (crowded_rows[i] | crowded_columns[j]) {
        if (used[pair][0] == i + 1 || used[pair][1] == j + 1)
          continue;
        used[pair][0] = (guint32)i + 1;
        used[pair][1] = (guint32)j + 1;
      }
      matching->hits[pair]++;
    }
  }
  guint32 *hits = matching->hits;
  for (int row = 0; row < reference.unit_count; row++)
    for (int column = 0; column < tested.unit_count; column++, hits++)
      *hits = MIN(*hits, tested.counts[column]);
}

static int *new_unmatched(gsize count) {
  return memset(g_new(int, count + 1), -1, count * sizeof(int));
}

static void find_best(RvMatching *matching) {
  matching->best_columns = new_unmatched(matching->rows);
  matching->best_rows = new_unmatched(matching->columns);
  matching->row_parts = g_new0(int, matching->rows + 1);
  matching->column_parts = g_new0(int, matching->columns + 1);
  g_autofree double *column_most = g_new0(double, matching->columns + 1);
  for (int row = 0; row < matching->rows; row++) {
    double row_most = 0;
    for (int column = 0; column < matching->columns; column++) {
      double agreement = rv_matching_get_agreement(matching, row, column);
      matching->row_parts[row] += agreement > RV_PART_AGREEMENT;
      matching->column_parts[column] += agreement > RV_PART_AGREEMENT;
      if (agreement > row_most) {
        row_most = agreement;
        matching->best_columns[row] = column;
      }
      if (agreement > column_most[column]) {
        column_most[column] = agreement;
        matching->best_rows[column] = row;
      }
    }
  }
}

/* The Hungarian method. Past the real columns, each row has one of its own for staying single. */
typedef struct {
  const RvMatching *matching;
  int count;
  double *row_price, *column_price, *slack;
  int *owners, *previous;
  gboolean *reached;
} Auction;

static double get_cost(const RvMatching *matching, int row, int column) {
  if (column >= matching->columns)
    return column - matching->columns == row ? 0 : INFINITY;
  double agreement = rv_matching_get_agreement(matching, row, column);
  return agreement >= PARTNER_AGREEMENT ? -agreement : INFINITY;
}

/* Reaches on from a column's owner, and gives the cheapest column that is not yet reached. */
static int reach_next(Auction *a, int from) {
  int row = a->owners[from], next = 0;
  double least = INFINITY;
  a->reached[from] = TRUE;
  for (int column = 0; column < a->count; column++) {
    double cost = get_cost(a->matching, row, column) - a->row_price[row] - a->column_price[column];
    if (!a->reached[column] && cost < a->slack[column]) {
      a->slack[column] = cost;
      a->previous[column] = from;
    }
    if (!a->reached[column] && a->slack[column] < least)
      least = a->slack[next = column];
  }
  for (int column = 0; column <= a->count; column++)
    if (a->reached[column]) {
      a->row_price[a->owners[column]] += least;
      a->column_price[column] -= least;
    } else {
      a->slack[column] -= least;
    }
  return next;
}

static void assign_row(Auction *a, int row) {
  for (int column = 0; column <= a->count; column++) {
    a->slack[column] = INFINITY;
    a->reached[column] = FALSE;
  }
  int column = a->count;
  a->owners[column] = row;
  while (a->owners[column] >= 0)
    column = reach_next(a, column);
  for (; column != a->count; column = a->previous[column])
    a->owners[column] = a->owners[a->previous[column]];
}

static void assign_partners(RvMatching *matching) {
  gsize count = (gsize)matching->columns + matching->rows + 1;
  g_autofree double *numbers = g_new0(double, 3 * count);
  g_autofree int *previous = g_new0(int, count);
  g_autofree gboolean *reached = g_new0(gboolean, count);
  matching->owners = new_unmatched(count);
  matching->partners = new_unmatched(matching->rows);
  Auction auction = {
      matching,         (int)count - 1, numbers, numbers + count, numbers + 2 * count,
      matching->owners, previous,       reached};
  for (int row = 0; row < matching->rows; row++) {
    int best = matching->best_columns[row];
    if (best < 0 || isinf(get_cost(matching, row, best)))
      continue;
    /* Most have no rival. */
    if (matching->row_parts[row] == 1 && matching->column_parts[best] == 1)
      matching->owners[best] = row;
    else
      assign_row(&auction, row);
  }
  for (int column = 0; column < matching->columns; column++)
    if (matching->owners[column] >= 0)
      matching->partners[matching->owners[column]] = column;
}

RvMatching *rv_matching_new(RvTrains *reference, RvTrains *tested, double seconds, GError **error) {
  if ((double)reference->unit_count * tested->unit_count > MAX_UNIT_PAIRS) {
    (void)rv_fail(error, "%d units cannot be compared with %d: the limit is %.0f million pairs",
                  reference->unit_count, tested->unit_count, MAX_UNIT_PAIRS / 1e6);
    return NULL;
  }
  RvMatching *matching = g_new0(RvMatching, 1);
  *matching = (RvMatching){.reference = g_rc_box_acquire(reference),
                           .tested = g_rc_box_acquire(tested),
                           .rows = reference->unit_count,
                           .columns = tested->unit_count};
  matching->hits = g_new0(guint32, (gsize)matching->rows * matching->columns + 1);
  count_hits(matching, (gint64)(seconds * reference->rate));
  find_best(matching);
  assign_partners(matching);
  return matching;
}

void rv_matching_free(RvMatching *matching) {
  rv_trains_unref(matching->reference);
  rv_trains_unref(matching->tested);
  g_free(matching->hits);
  g_free(matching->partners);
  g_free(matching->owners);
  g_free(matching->best_columns);
  g_free(matching->best_rows);
  g_free(matching->row_parts);
  g_free(matching->column_parts);
  g_free(matching);
}

double rv_matching_get_agreement(const RvMatching *matching, int row, int column) {
  double hits = rv_matching_get_hits(matching, row, column);
  return hits > 0
             ? hits / (matching->reference->counts[row] - hits + matching->tested->counts[column])
             : 0;
}

double rv_matching_get_accuracy(const RvMatching *matching, int row) {
  return matching->partners[row] < 0
             ? 0
             : rv_matching_get_agreement(matching, row, matching->partners[row]);
}

double rv_matching_get_mean_accuracy(const RvMatching *matching) {
  double sum = 0, count = 0;
  for (int row = 0; row < matching->rows; row++) {
    sum += rv_matching_get_accuracy(matching, row);
    count += matching->reference->counts[row] > 0;
  }
  return count > 0 ? sum / count : NAN;
}

RvUnitTally rv_matching_tally(const RvMatching *matching) {
  RvUnitTally tally = {0};
  for (int row = 0; row < matching->rows; row++) {
    tally.true_units += matching->reference->counts[row] > 0;
    tally.well_detected += rv_matching_get_accuracy(matching, row) >= RV_WELL_DETECTED;
  }
  for (int column = 0; column < matching->columns; column++) {
    int best = matching->best_rows[column];
    tally.overmerged += matching->column_parts[column] > 1;
    if (matching->owners[column] >= 0)
      continue;
    if (best < 0 || rv_matching_get_agreement(matching, best, column) < RV_PART_AGREEMENT)
      tally.false_positive++;
    else
      tally.redundant += matching->best_columns[best] != column;
  }
  return tally;
}
