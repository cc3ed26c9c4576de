/* What is measured on units and on their spikes. */
#pragma once

#include "api/sorting.h"

#include <glib.h>

RV_BEGIN_PUBLIC

/* --- Numbers that describe each unit, and the table that they form. Worker threads. */

/* Tables of these end with an empty entry. */
typedef struct {
  const char *name; /* in files and filter expressions */
  const char *label;
  const char *help;
  const char *unit; /* NULL, or RV_UNIT_SIGNAL for rv_spikes_get_unit() */
  int decimals;     /* to show */
  gboolean primary; /* shown unless the user hides it */
  gboolean leads;   /* stands next to the label, since it helps to decide that */
  /* Optional, for a column that tables show as text: the name of each value from 0, then NULL. */
  const char *const *names;
} RvMetricColumn;

#define RV_UNIT_SIGNAL "signal"

typedef struct {
  const RvMetricColumn *columns;
  /* Optional. Measures `units`, which are some of the sorting's. `values` is [unit][column], and
   * starts as NAN. Without it the columns are only declared, for a command to fill. */
  gboolean (*measure)(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                      double *values, GError **error);
  /* Optional. A label from all the unit's columns, or RV_LABEL_UNSORTED for no opinion. */
  RvLabel (*label)(const RvUnit *unit);
  /* Whether the values also depend on nearby units, so that an edit makes theirs stale too. */
  gboolean uses_neighbours;
} RvMetric;

/* The RvMetricColumn entries of all registered metrics. The caller unrefs the array. */
GPtrArray *rv_metric_list_columns(void);
/* One of them, or NULL. */
const RvMetricColumn *rv_metric_find_column(const char *name);

/* Whether rv_sorting_measure() fills a column, and not only a command such as the audit. */
gboolean rv_metric_can_measure(const char *column);
/* Drops those columns from a unit that has not been handed on yet. */
void rv_unit_forget_measures(RvUnit *unit);

/* Whether the units that are strongest on a channel are its neighbours, for `uses_neighbours`. */
gboolean rv_unit_is_near(const RvUnit *unit, const RvSpikes *spikes, int channel);
/* The names of the metrics, or of the tags, that any unit has: declared columns first, in their
 * order, then the others alphabetically. The caller unrefs the array, and not the names. */
GPtrArray *rv_sorting_list_metrics(const RvSorting *sorting);
GPtrArray *rv_sorting_list_tags(const RvSorting *sorting);

/* Gives the units of `into` the metrics, and any model's label, of those in `from` with the same id
 * and spikes. `into` has not been handed on yet. */
void rv_sorting_adopt_metrics(RvSorting *into, const RvSorting *from);
/* The RvUnit entries that are strongest on a channel where `unit` has features or, in a sorting
 * without those, a waveform. A metric that uses_neighbours looks no farther. */
GPtrArray *rv_sorting_list_near(const RvSorting *sorting, const RvUnit *unit);
/* Those for each of many units, which is quicker. Each list is in the order of the channels. */
GPtrArray *rv_sorting_list_all_near(const RvSorting *sorting, const RvUnit *const *units,
                                    int count);
/* A sorting with one more column, given for each unit in order. Labels that are a model's follow.
 */
RvSorting *rv_sorting_add_column(const RvSorting *sorting, const char *column,
                                 const double *values);

/* --- A sorting's units as rows, for the window's table and for files. Any thread. */

typedef struct {
  RvMetricColumn about; /* its unit is resolved; its strings are static or interned */
  gboolean is_text;
} RvUnitColumn;

/* RvUnitColumn: "id", "label", then each metric and tag that any unit has. */
GArray *rv_sorting_list_columns(const RvSorting *sorting);

/* The RvUnit entries with these int ids or, given NULL, all by shank and then from the tip up. */
GPtrArray *rv_sorting_list_rows(const RvSorting *sorting, const GArray *ids);

/* Whether tables use the name for a unit's id or label. */
gboolean rv_is_reserved_column(const char *name);

/* A cell as text to show, to g_free(). It is empty if unknown. */
char *rv_unit_format_cell(const RvUnit *unit, const RvUnitColumn *column);
/* For sorting rows. Text that is a number counts as one, and unknown values come first. */
int rv_unit_compare(const RvUnit *a, const RvUnit *b, const char *column);

/* An expression such as `label == good and (snr > 5 or not firing_rate < 1)`. */
typedef struct RvFilter RvFilter;

/* Its names must be columns of `sorting`. An empty one matches every unit. */
RvFilter *rv_filter_new(const char *text, const RvSorting *sorting, GError **error);
void rv_filter_free(RvFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvFilter, rv_filter_free)
gboolean rv_filter_matches(const RvFilter *filter, const RvUnit *unit);

/* A cell of "id", "label", a metric or a tag. `text` is NULL for a metric without names, and
 * `number` NAN for text that is not one. */
typedef struct {
  const char *text;
  double number;
} RvUnitValue;

RvUnitValue rv_unit_get_value(const RvUnit *unit, const char *column);

/* Both give a measured sorting the labels or tags that a file asks for; docs/units.md has the
 * formats. Rules are lines such as `label mua where snr < 4`. Areas become the tag "area". */
RvSorting *rv_sorting_apply_rules(const RvSorting *sorting, const char *path, GError **error);
RvSorting *rv_sorting_assign_areas(const RvSorting *sorting, const char *path, GError **error);

/* --- What is known of single spikes: their features, and their waveforms in the recording. Worker
 * threads. Lists of spikes are indices into the RvSpikes. */

/* Up to `limit` of a unit's spikes, spread evenly, as a GArray of guint32. */
GArray *rv_unit_take_sample(const RvUnit *unit, guint limit);

/* The sample at which most templates peak, for files that do not say. */
int rv_spikes_find_usual_peak(const RvSpikes *spikes);

/* No more features than this describe a unit; channels past it are left out. */
#define RV_MAX_UNIT_FEATURES 96

typedef struct {
  int count;
  int channels[RV_MAX_UNIT_FEATURES];
} RvFeatureChannels;

/* Those of the template that most of its spikes have. None, if there are no features. */
RvFeatureChannels rv_unit_get_feature_channels(const RvUnit *unit, const RvSpikes *spikes);
/* Fills [channel][component] rows that are `stride` floats apart with a value per spike, which is 0
 * where the spike has no finite features on that channel. */
void rv_spikes_gather_features(const RvSpikes *spikes, const guint32 *indices, guint count,
                               const RvFeatureChannels *channels, float *rows, gsize stride);

/* [spike][channel][RvSpikes.waveform_samples], to g_free(): the signal that was sorted, in the
 * waveforms' unit. No channel is listed twice. */
float *rv_read_snippets(RvJob *job, const RvRecording *recording, const RvSpikes *spikes,
                        const guint32 *indices, guint count, const int *channels, int channel_count,
                        GError **error);
/* Up to `limit` spikes that are quick to read: where the recording has to be decoded in chunks,
 * they come in a few runs. */
GArray *rv_unit_choose_snippets(const RvUnit *unit, const RvRecording *recording, guint limit);

/* --- How the spikes of two units fall in time relative to each other. Any thread. */

/* Counts the lags from each spike of `from` to each other spike of `to` in 2 * `half` + 1 bins of
 * `width` samples, the middle one centred on no lag. */
void rv_units_correlate(const RvSpikes *spikes, const RvUnit *from, const RvUnit *to, double width,
                        int half, float *counts);

/* Pairs of a spike of one train and a spike of another, or of the same. */
typedef struct {
  double observed; /* 0.5 to 2 ms apart; sorters miss or double closer ones */
  double expected; /* in that span, at the rate of pairs 10 to 50 ms apart */
  double turns; /* how often the trains alternate, as a share of chance; 1 if they are too short */
} RvCoincidences;

/* Times are ascending, in samples. */
RvCoincidences rv_count_coincidences(const gint64 *a, guint a_count, const gint64 *b, guint b_count,
                                     double rate);
RvCoincidences rv_units_count_coincidences(const RvSpikes *spikes, const RvUnit *a,
                                           const RvUnit *b);
/* The test of a refractory period: the log of how much likelier these counts are if the two trains
 * are one neuron's than if they are two neurons'. */
double rv_coincidences_favour_one(const RvCoincidences *pairs);

/* --- Which units look alike, which may be one neuron, and which may be two. Worker threads. */

/* [row][column], to g_free(): the cosine between two waveforms at the best of a few lags, or 0 if
 * that is negative or neither has the other's strongest channel. Rows are the first `rows` from
 * `first`; columns are all `count`. */
float *rv_waveforms_compare(RvDevice *device, const RvSpikes *spikes,
                            const RvWaveform *const *waveforms, int count, int first, int rows);

typedef struct {
  int id, other;
  float score; /* their similarity, from 0 to 1 */
} RvUnitPair;

/* All three give RvUnitPair, most alike first. The first has each pair of units once. */
GArray *rv_sorting_list_alike(RvDevice *device, const RvSorting *sorting, float least);
GArray *rv_sorting_find_similar(RvDevice *device, const RvSorting *sorting, int id);
/* Pairs that look alike and are double-counted, or whose cross-correlogram does not rule out one
 * neuron. */
GArray *rv_sorting_suggest_merges(RvDevice *device, const RvSorting *sorting);
/* What rv_sorting_find_similar() gives for each of some different ids, in less time. */
GPtrArray *rv_sorting_find_all_similar(RvDevice *device, const RvSorting *sorting, const int *ids,
                                       int id_count);

/* --- Spikes that a sorter has counted twice. Worker threads. */

#define RV_SAME_SPIKE_SECONDS 0.5e-3
/* Columns: the largest share of a unit's spikes that a nearby unit has too, and that unit's id. */
#define RV_SHARED_SPIKES "shared_spikes"
#define RV_SHARED_WITH "shared_with"
/* The tag of the spikes that a merge has dropped: the id of the unit that it made. */
#define RV_DUPLICATES_OF "duplicates_of"

/* RvUnitPair, from a measured sorting. The score is the share of the smaller unit that is doubled.
 */
GArray *rv_sorting_list_double_counted(const RvSorting *sorting);

/* --- Whether some points are two clouds, and the plane that best divides them. Any thread. */

/* How significant, in sd, the deepest gap between two groups of values is, where noise has an sd of
 * about 1. They are the first `split` values and the rest, and are reordered. If they are `whole`,
 * and not slices of a wider cloud, two overlapping Gaussians count as well. */
float rv_measure_gap(float *values, int split, int count, gboolean whole);

typedef struct {
  int axes;          /* the leading principal components to search, at most RV_CUT_MAX_AXES */
  guint smallest;    /* points on either side */
  gboolean mingling; /* the sides must alternate along the points' order, and not take turns */
} RvCutRules;

#define RV_CUT_MAX_AXES 6

typedef struct {
  double separation; /* of the two means, in sd: about 2.7 for one cloud, and NAN with no cut */
  float threshold;   /* of a point's product with the weights */
  float spread;      /* the sd of that product within the sides */
  double gain;       /* in nats per point, by which the search ranks cuts */
} RvCut;

/* `rows` is [dimension][point], and finite. It fills `weights`, [dimension]. */
RvCut rv_find_cut(const float *rows, int size, guint count, RvCutRules rules, double *weights);
/* Each point's product with the weights. */
void rv_project_points(const float *rows, int size, guint count, const double *weights,
                       float *values);

RV_END_PUBLIC
