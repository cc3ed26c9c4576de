/* The ranges of expressions, by interval arithmetic. */
#include "expr.h"

/* No draw of the kernels' normal generator lies further out. */
#define NORMAL_REACH 5.5
/* More than a kernel's result for one operation can differ from the host's. */
#define ROUNDING 1e-5

static const RvInterval anything = {-INFINITY, INFINITY};

/* For an operation whose extremes lie at the ends of its arguments' ranges. */
static RvInterval over_corners(const RvExpr *node, const RvInterval *args) {
  RvInterval range = {INFINITY, -INFINITY};
  for (int corner = 0; corner < 1 << node->count; corner++) {
    double point[3] = {0};
    for (int k = 0; k < node->count; k++)
      point[k] = corner >> k & 1 ? args[k].high : args[k].low;
    double value = rv_expr_compute(node, point);
    if (isnan(value))
      return node->uses ? anything : (RvInterval){value, value};
    range = (RvInterval){MIN(range.low, value), MAX(range.high, value)};
  }
  return range;
}

static RvInterval range_of(const RvExpr *node, RvInterval *args) {
  static const RvInterval draws[] = {{0, 1}, {-NORMAL_REACH, NORMAL_REACH}, {0, INFINITY}};
  const RvFunction *function = node->thing;
  if (!node->uses)
    return over_corners(node, args);
  if (node->type == RV_TYPE_BOOL)
    return (RvInterval){0, 1};
  if (node->op == RV_OP_DRAW)
    return draws[((const RvDraw *)node->thing)->kind];
  if (node->op == RV_OP_CALL && function->unary == fabs)
    return (RvInterval){0, MAX(-args[0].low, args[0].high)};
  if (node->op == RV_OP_LOOKUP || (node->op == RV_OP_CALL && !function->rising) ||
      (node->op == RV_OP_DIVIDE && args[1].low <= 0 && args[1].high >= 0))
    return anything;
  return over_corners(node, args);
}

static RvInterval widen(RvInterval range) {
  return (RvInterval){range.low * (1 - copysign(ROUNDING, range.low)),
                      range.high * (1 + copysign(ROUNDING, range.high))};
}

static RvInterval size_of(RvInterval range) {
  return (RvInterval){MAX(MAX(range.low, -range.high), 0), MAX(-range.low, range.high)};
}

/* Also decides conditions. A model's synapses and rings follow from range_of(), which must stay. */
static RvInterval tight_range_of(const RvExpr *node, RvInterval *args) {
  if (!node->uses || !node->count || node->op == RV_OP_DRAW)
    return range_of(node, args);
  for (int k = 0; k < node->count && rv_operand_type(node) != RV_TYPE_INT; k++)
    args[k] = node->args[k]->type == RV_TYPE_BOOL ? args[k] : widen(args[k]);
  const RvFunction *function = node->thing;
  if ((node->op == RV_OP_CALL && (function->unary == fabs || function->binary == hypot)) ||
      (node->op == RV_OP_MULTIPLY && node->args[0] == node->args[1]))
    return over_corners(node, (RvInterval[]){size_of(args[0]), size_of(args[1])});
  if (node->op == RV_OP_EQUAL)
    return (RvInterval){0, !(args[0].high < args[1].low || args[1].high < args[0].low)};
  return node->type == RV_TYPE_BOOL ? over_corners(node, args) : range_of(node, args);
}

static RvInterval bound(RvExpr *expr, RvInterval (*rule)(const RvExpr *, RvInterval *),
                        RvBoundFunc bound_leaf, gpointer data) {
  g_autoptr(GPtrArray) nodes = rv_expr_walk(&expr, 1);
  g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
  g_autofree RvInterval *ranges = g_new0(RvInterval, nodes->len);
  for (guint n = 0; n < nodes->len; n++) {
    const RvExpr *node = nodes->pdata[n];
    RvInterval args[3] = {0};
    for (int k = 0; k < node->count; k++)
      args[k] = *(RvInterval *)g_hash_table_lookup(known, node->args[k]);
    gboolean is_leaf =
        node->op == RV_OP_INDEX || (node->op == RV_OP_VARIABLE && node->type != RV_TYPE_BOOL);
    ranges[n] = is_leaf ? bound_leaf(node, data) : rule(node, args);
    g_hash_table_insert(known, nodes->pdata[n], &ranges[n]);
  }
  return ranges[nodes->len - 1];
}

static RvInterval bound_indices(const RvExpr *leaf, gpointer count) {
  return leaf->op == RV_OP_INDEX ? (RvInterval){0, *(int *)count - 1} : anything;
}

RvInterval rv_expr_bound(RvExpr *expr, int count) {
  return bound(expr, range_of, bound_indices, &count);
}

gboolean rv_expr_may_hold(RvExpr *condition, RvBoundFunc bound_leaf, gpointer data) {
  return bound(condition, tight_range_of, bound_leaf, data).high != 0;
}

double rv_evaluate(RvExpr *expr) {
  return expr->op == RV_OP_NUMBER ? expr->number : rv_expr_bound(expr, 0).low;
}
