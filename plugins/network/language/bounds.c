/* The ranges of expressions, by interval arithmetic. */
#include "expr.h"

/* No draw of the kernels' normal generator lies further out. */
#define NORMAL_REACH 5.5
/* More than a kernel's result for one operation can differ from the host's. */
#define ROUNDING 1e-5

typedef struct {
  double low, high;
} Range;

static const Range anything = {-INFINITY, INFINITY};

/* For an operation whose extremes lie at the ends of its arguments' ranges. */
static Range over_corners(const RvExpr *node, const Range *args) {
  Range range = {INFINITY, -INFINITY};
  for (int corner = 0; corner < 1 << node->count; corner++) {
    double point[3] = {0};
    for (int k = 0; k < node->count; k++)
      point[k] = corner >> k & 1 ? args[k].high : args[k].low;
    double value = rv_expr_compute(node, point);
    if (isnan(value))
      return node->uses ? anything : (Range){value, value};
    range = (Range){MIN(range.low, value), MAX(range.high, value)};
  }
  return range;
}

static Range range_of(const RvExpr *node, Range *args, const Range *indices) {
  static const Range draws[] = {{0, 1}, {-NORMAL_REACH, NORMAL_REACH}, {0, INFINITY}};
  const RvFunction *function = node->thing;
  if (!node->uses)
    return over_corners(node, args);
  if (node->type == RV_TYPE_BOOL)
    return (Range){0, 1};
  if (node->op == RV_OP_INDEX)
    return indices[node->side];
  if (node->op == RV_OP_DRAW)
    return draws[((const RvDraw *)node->thing)->kind];
  if (node->op == RV_OP_CALL && function->unary == fabs)
    return (Range){0, MAX(-args[0].low, args[0].high)};
  if (node->op == RV_OP_LOOKUP || (node->op == RV_OP_CALL && !function->rising) ||
      (node->op == RV_OP_DIVIDE && args[1].low <= 0 && args[1].high >= 0))
    return anything;
  return over_corners(node, args);
}

static Range widen(Range range) {
  return (Range){range.low * (1 - copysign(ROUNDING, range.low)),
                 range.high * (1 + copysign(ROUNDING, range.high))};
}

/* Also decides conditions. A model's synapses and rings follow from range_of(), which must stay. */
static Range tight_range_of(const RvExpr *node, Range *args, const Range *indices) {
  if (!node->uses || !node->count || node->op == RV_OP_DRAW)
    return range_of(node, args, indices);
  for (int k = 0; k < node->count && rv_operand_type(node) != RV_TYPE_INT; k++)
    args[k] = node->args[k]->type == RV_TYPE_BOOL ? args[k] : widen(args[k]);
  Range size = {MAX(MAX(args[0].low, -args[0].high), 0), MAX(-args[0].low, args[0].high)};
  if (node->op == RV_OP_CALL && ((const RvFunction *)node->thing)->unary == fabs)
    return size;
  if (node->op == RV_OP_MULTIPLY && node->args[0] == node->args[1])
    return (Range){size.low * size.low, size.high * size.high};
  if (node->op == RV_OP_EQUAL)
    return (Range){0, !(args[0].high < args[1].low || args[1].high < args[0].low)};
  return node->type == RV_TYPE_BOOL ? over_corners(node, args) : range_of(node, args, indices);
}

static Range bound(RvExpr *expr, Range (*rule)(const RvExpr *, Range *, const Range *),
                   const Range indices[RV_SIDE_COUNT]) {
  g_autoptr(GPtrArray) nodes = rv_expr_walk(&expr, 1);
  g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
  g_autofree Range *ranges = g_new0(Range, nodes->len);
  for (guint n = 0; n < nodes->len; n++) {
    const RvExpr *node = nodes->pdata[n];
    Range args[3] = {0};
    for (int k = 0; k < node->count; k++)
      args[k] = *(Range *)g_hash_table_lookup(known, node->args[k]);
    ranges[n] = rule(node, args, indices);
    g_hash_table_insert(known, nodes->pdata[n], &ranges[n]);
  }
  return ranges[nodes->len - 1];
}

void rv_expr_bound(RvExpr *expr, int count, double *low, double *high) {
  Range index = {0, count - 1};
  Range range = bound(expr, range_of, (Range[]){index, index, index, index});
  *low = range.low;
  *high = range.high;
}

gboolean rv_expr_may_hold(RvExpr *condition, int first_i, int end_i, int first_j, int end_j) {
  const Range indices[] = {anything, {first_i, end_i - 1}, {first_j, end_j - 1}, anything};
  return bound(condition, tight_range_of, indices).high != 0;
}

double rv_evaluate(RvExpr *expr) {
  double low = expr->number;
  double high = 0;
  if (expr->op != RV_OP_NUMBER)
    rv_expr_bound(expr, 0, &low, &high);
  return low;
}
