/* A window of short lags is tested against the lags on either side of it, which take out slow
 * comodulation (Stark and Abeles 2009), and against its mirror image, which takes out common input.
 */
#include "links.h"

#include "api/order.h"
#include "lags.h"

#define BIN_SECONDS 0.5e-3
/* In bins. Sorters lose and double spikes within about a millisecond of each other. */
#define BLIND 2
#define LAST_LAG 14
#define FLANK 12
/* Beyond this, two units do not confuse a sorter. */
#define APART_UM 75
/* In standard deviations: what is worth an exact test, and what clears a rival explanation. */
#define PROMISING 2.0
#define CLEAR 2.3
#define BATCH 64

G_STATIC_ASSERT(RV_LINK_MAX_UNITS <= 1 << RV_LAG_UNIT_BITS);

static const int window_widths[] = {2, 4, 8};

typedef struct {
  double count, bins;
} Stretch;

static Stretch join(Stretch a, Stretch b) { return (Stretch){a.count + b.count, a.bins + b.bins}; }

/* `totals` holds the running sum of the bins. Lags count bins from zero lag. */
static Stretch take(const double *totals, int first, int end) {
  return end > first
             ? (Stretch){totals[RV_LAG_ZERO + end] - totals[RV_LAG_ZERO + first], end - first}
             : (Stretch){0};
}

/* About how many standard deviations the first rate lies above the second. */
static double contrast(Stretch a, Stretch b) {
  return (a.count * b.bins - b.count * a.bins) / sqrt((a.count + b.count + 1) * a.bins * b.bins);
}

static double log_factorial(double n) {
  int sign = 0;
  return lgamma_r(n + 1, &sign);
}

/* At one rate, the chance that the first stretch has this many of the two's counts or more. */
static double binomial_tail(Stretch a, Stretch b) {
  double share = a.bins / (a.bins + b.bins);
  double term = exp(log_factorial(a.count + b.count) - log_factorial(a.count) -
                    log_factorial(b.count) + a.count * log(share) + b.count * log1p(-share));
  double sum = 0;
  for (int moved = 0; term > 1e-12 * sum; moved++) {
    sum += term;
    term *= (b.count - moved) / (a.count + moved + 1) * a.bins / b.bins;
  }
  return sum;
}

typedef struct {
  int first, end;
  Stretch inside, before, after;
  double score;
} Window;

G_ALWAYS_INLINE static inline Window open_window(const double *totals, int first, int end) {
  Window window = {.first = first, .end = end, .inside = take(totals, first, end)};
  window.after = take(totals, end + 1, end + 1 + FLANK);
  int back = first - 1, seen = MAX(back - BLIND, 0);
  window.before = join(take(totals, BLIND, back), take(totals, -BLIND - (FLANK - seen), -BLIND));
  window.score = contrast(window.inside, join(window.before, window.after));
  return window;
}

static double get_excess(const Window *window, Stretch stretch) {
  Stretch flanks = join(window->before, window->after);
  return stretch.count - flanks.count * stretch.bins / flanks.bins;
}

/* A matching bump at negative lags means common input, unless there is a gap at zero lag that the
 * sorter cannot have made. Then the two are connected both ways, or the weaker bump echoes the
 * bursts of the stronger one's source. */
static gboolean is_causal(const double *totals, const Window *window, gboolean apart) {
  double sign = copysign(1, window->score), echoed = 0;
  int width = window->end - window->first;
  for (int first = BLIND; first + width <= LAST_LAG; first++)
    echoed = MAX(echoed, sign * get_excess(window, take(totals, -first - width, -first)));
  if (sign * contrast(window->inside, window->after) < CLEAR ||
      2 * sign * get_excess(window, window->inside) < echoed)
    return FALSE;
  return sign * contrast(window->inside, take(totals, -window->end, -window->first)) >= CLEAR ||
         (apart && sign * contrast(window->inside, take(totals, -BLIND, 1)) >= CLEAR);
}

/* One neuron split in two is silent in both halves at once, and its bursts look like a synapse. */
static gboolean is_one_neuron(const double *totals, const Window *window) {
  Stretch middle = take(totals, -BLIND - 1, BLIND + 1), far = take(totals, -RV_LAG_ZERO, -LAST_LAG);
  return window->first > BLIND + 1 && 4 * middle.count / middle.bins <= far.count / far.bins;
}

static double find_centre(const double *totals, const Window *window) {
  double mass = 0, moment = 0;
  for (int lag = window->first; lag < window->end; lag++) {
    double excess =
        MAX(0, copysign(1, window->score) * get_excess(window, take(totals, lag, lag + 1)));
    mass += excess;
    moment += excess * (lag + 0.5);
  }
  return mass > 0 ? moment / mass : (window->first + window->end) / 2.0;
}

/* The same window with its earlier flank moved past any synapse the other way. */
static Window move_clear(const double *totals, Window window) {
  window.before = take(totals, -RV_LAG_ZERO, -LAST_LAG);
  return window;
}

static double find_chance(const Window *window) {
  Stretch flanks = join(window->before, window->after);
  if (window->score * contrast(window->inside, flanks) <= 0)
    return 1;
  return window->score > 0 ? binomial_tail(window->inside, flanks)
                           : binomial_tail(flanks, window->inside);
}

static RvLink measure_link(const guint32 *counts, guint32 source_spikes, double bin_ms,
                           gboolean apart) {
  double totals[RV_LAG_BINS + 1] = {0};
  for (int bin = 0; bin < RV_LAG_BINS; bin++)
    totals[bin + 1] = totals[bin] + counts[bin];
  double most = -1;
  int tried = 0, start = 0, end = 0;
#pragma GCC unroll 4
  for (gsize i = 0; i < G_N_ELEMENTS(window_widths); i++)
#pragma GCC unroll 16
    for (int first = BLIND; first <= LAST_LAG - window_widths[i]; first++, tried++) {
      double score = fabs(open_window(totals, first, first + window_widths[i]).score);
      start = score > most ? first : start;
      end = score > most ? first + window_widths[i] : end;
      most = MAX(score, most);
    }
  Window best = open_window(totals, start, end);
  /* A peak's size includes its skirts. */
  Window whole = move_clear(totals, open_window(totals, MAX(best.first - 1, BLIND), best.end + 2));
  RvLink link = {(float)(get_excess(&whole, whole.inside) / source_spikes),
                 (float)(find_centre(totals, &best) * bin_ms), 1};
  if (fabs(best.score) > PROMISING && is_causal(totals, &best, apart) &&
      (apart || !is_one_neuron(totals, &best))) {
    Window clear = move_clear(totals, best);
    link.p_value = MIN(1, 2 * tried * MAX(find_chance(&best), find_chance(&clear)));
  }
  return link;
}

typedef struct {
  const RvTrains *trains;
  const RvChannel *const *sites;
  double bin_ms;
  int first_unit;
  const guint32 *counts;
  RvLink *links;
} Batch;

static gboolean are_apart(const RvChannel *a, const RvChannel *b) {
  return a->shank != b->shank || pow(a->x - b->x, 2) + pow(a->y - b->y, 2) > APART_UM * APART_UM;
}

static void measure_row(gpointer data, int index, G_GNUC_UNUSED int thread) {
  const Batch *batch = data;
  const guint32 *spikes = batch->trains->counts;
  gsize units = batch->trains->unit_count, source = batch->first_unit + index;
  for (gsize target = 0; target < units; target++) {
    RvLink *link = &batch->links[source * units + target];
    if (source == target || MIN(spikes[source], spikes[target]) < RV_LINK_MIN_SPIKES)
      *link = (RvLink){NAN, NAN, NAN};
    else
      *link = measure_link(batch->counts + (index * units + target) * RV_LAG_BINS, spikes[source],
                           batch->bin_ms,
                           !batch->sites || are_apart(batch->sites[source], batch->sites[target]));
  }
}

/* For RvLagArgs, with the guards. The clock ticks once in `tick` samples. */
static guint32 *pack_spikes(const RvTrains *trains, int tick, gint64 longest_gap) {
  guint32 *packed = g_new(guint32, trains->count + 2L * RV_LAG_GUARDS), clock = 0;
  gint64 last = 0;
  for (gint64 i = -RV_LAG_GUARDS; i < trains->count + RV_LAG_GUARDS; i++) {
    gboolean real = i >= 0 && i < trains->count;
    gint64 now = !real ? last : tick > 1 ? trains->times[i] / tick : trains->times[i];
    clock += (guint32)(real && i > 0 ? MIN(now - last, longest_gap) : longest_gap);
    packed[i + RV_LAG_GUARDS] = clock << RV_LAG_UNIT_BITS | (real ? trains->units[i] : 0);
    last = now;
  }
  return packed;
}

static void *borrow(GPtrArray *buffers, RvDevice *device, const void *host, gsize size) {
  RvBuffer *buffer = rv_buffer_new_borrowed(device, host, size);
  g_ptr_array_add(buffers, buffer);
  return buffer->data;
}

RvLink *rv_measure_links(RvJob *job, const RvTrains *trains, const RvChannel *const *sites,
                         GError **error) {
  gsize units = trains->unit_count, count = trains->count;
  if (units > RV_LINK_MAX_UNITS) {
    (void)rv_fail(error, "connections can be sought among %d units at most, not %zu",
                  RV_LINK_MAX_UNITS, units);
    return NULL;
  }
  g_auto(RvBuckets) spikes = rv_buckets_new(trains->units, count, trains->unit_count);
  int tick = (int)ceil(BIN_SECONDS * trains->rate / RV_LAG_MAX_WIDTH);
  int width = (int)MAX(round(BIN_SECONDS * trains->rate / tick), 1);
  gsize lags = (gsize)RV_LAG_BINS * width, row_size = units * RV_LAG_BINS * sizeof(guint32);
  g_autofree guint8 *bins = g_malloc(lags);
  for (gsize lag = 0; lag < lags; lag++)
    bins[lag] = (guint8)(lag / width);
  g_autofree guint32 *packed = pack_spikes(trains, tick, (gint64)lags);

  g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func((GDestroyNotify)rv_buffer_unref);
  g_autoptr(RvBuffer) counts = rv_buffer_new(job->device, MIN(BATCH, units) * row_size);
  RvLagArgs args = {
      .spikes = (const guint32 *)borrow(buffers, job->device, packed,
                                        (count + 2L * RV_LAG_GUARDS) * sizeof *packed) +
                RV_LAG_GUARDS,
      .nearby =
          count ? (int)MIN(0.6 * lags * tick * count / (trains->times[count - 1] + 1.0), 512) : 0,
      .unit_count = trains->unit_count,
      .members = borrow(buffers, job->device, spikes.members, count * sizeof(guint32)),
      .starts = borrow(buffers, job->device, spikes.starts, (units + 1) * sizeof(guint32)),
      .width = width,
      .bins = borrow(buffers, job->device, bins, lags),
      .counts = counts->data,
  };
  g_autofree RvLink *links = g_new(RvLink, units * units + 1);
  for (; args.first_unit < trains->unit_count; args.first_unit += BATCH) {
    int rows = MIN(BATCH, trains->unit_count - args.first_unit);
    rv_job_progress(job, "Correlating", (double)args.first_unit / trains->unit_count);
    rv_launch(job->device, &rv_count_lags, rows, &args);
    Batch batch = {trains,
                   sites,
                   1e3 * width * tick / trains->rate,
                   args.first_unit,
                   rv_buffer_fetch(job->device, counts, rows * row_size),
                   links};
    if (!rv_job_check(job, error))
      return NULL;
    rv_parallel_for(job->device, rows, measure_row, &batch);
  }
  return g_steal_pointer(&links);
}

/* Benjamini and Hochberg's threshold is the greatest fixed point of this count. */
static double find_threshold(const RvLink *links, gsize count, double false_share) {
  g_autoptr(GArray) small = g_array_new(FALSE, FALSE, sizeof(double));
  double tests = 0;
  for (gsize i = 0; i < count; i++) {
    tests += !isnan(links[i].p_value);
    if (links[i].p_value <= false_share)
      g_array_append_val(small, links[i].p_value);
  }
  for (guint passed = small->len;;) {
    double threshold = false_share * passed / MAX(tests, 1);
    guint before = passed;
    passed = 0;
    for (guint i = 0; i < small->len; i++)
      passed += g_array_index(small, double, i) <= threshold;
    if (passed == before)
      return threshold;
  }
}

GArray *rv_choose_edges(const RvLink *links, int unit_count, double false_share) {
  gsize count = (gsize)unit_count * unit_count;
  double threshold = find_threshold(links, count, false_share);
  GArray *edges = g_array_new(FALSE, FALSE, sizeof(RvEdge));
  for (gsize i = 0; i < count; i++)
    if (links[i].p_value <= threshold) {
      RvEdge edge = {(int)(i / unit_count), (int)(i % unit_count), links[i]};
      g_array_append_val(edges, edge);
    }
  return edges;
}
