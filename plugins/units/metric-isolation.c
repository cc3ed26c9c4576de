/* How far the spikes of nearby units lie from a unit's own cloud of features. */
#include "api/metric.h"
#include "compute/linalg.h"
#include "compute/lockstep.h"
#include "compute/order.h"
#include "isolation-kernels.h"
#include "metrics.h"

/* As many as SpikeInterface takes of each unit. */
#define SAMPLED_SPIKES 500U
#define PART_SPIKES 32U

G_STATIC_ASSERT(SAMPLED_SPIKES <= ISOLATION_ROW && RV_MAX_UNIT_FEATURES <= ISOLATION_MAX_FEATURES);

enum { DISTANCE, L_RATIO, COLUMN_COUNT };

static const RvMetricColumn columns[] = {
    [DISTANCE] =
        {"isolation_distance", "Isolation",
         "The squared Mahalanobis radius that holds as many foreign spikes as it has spikes",
         .decimals = 1},
    [L_RATIO] = {"l_ratio", "L-ratio", "How much of other units' spikes lies within its cloud",
                 .decimals = 4},
    {0},
};

/* A sample of one unit's spikes, on that unit's own channels. */
typedef struct {
  const RvUnit *unit; /* NULL if no measured unit needs it */
  RvFeatureChannels channels;
  int first_row, count;
} Cloud;

typedef struct {
  RvJob *job;
  const RvSorting *sorting;
  const RvUnit *const *units;
  GPtrArray *neighbours; /* [measured unit] of GPtrArray of RvUnit */
  Cloud *clouds;         /* [unit of the sorting] */
  int row_count;
  RvBuffer *rows;
  float *staged;
  double *values;
} Survey;

static Cloud *get_cloud(const Survey *survey, const RvUnit *unit) {
  return &survey->clouds[rv_sorting_find_index(survey->sorting, unit->id)];
}

static void need_cloud(gpointer unit, gpointer data) {
  Survey *survey = data;
  Cloud *cloud = get_cloud(survey, unit);
  if (cloud->unit)
    return;
  *cloud = (Cloud){unit, rv_unit_get_feature_channels(unit, survey->sorting->spikes),
                   survey->row_count, (int)MIN(((const RvUnit *)unit)->count, SAMPLED_SPIKES)};
  survey->row_count += cloud->channels.count * survey->sorting->spikes->feature_components;
}

/* The same part of every sample lies in one stretch of the features, which is then read once. */
static void fill_clouds(gpointer data, int part, int thread) {
  const Survey *survey = data;
  guint first = part * PART_SPIKES;
  for (guint i = 0; i < survey->sorting->units->len; i++) {
    const Cloud *cloud = &survey->clouds[i];
    guint32 sample[PART_SPIKES], count = 0;
    for (; count < PART_SPIKES && first + count < (guint)cloud->count; count++)
      sample[count] = rv_unit_sample(cloud->unit, first + count, cloud->count);
    if (count)
      rv_spikes_gather_features(survey->sorting->spikes, sample, count, &cloud->channels,
                                survey->staged + (gsize)cloud->first_row * ISOLATION_ROW + first,
                                ISOLATION_ROW);
  }
}

/* For MahalanobisArgs; NULL if the cloud is flat in some direction. */
static RvBuffer *fit_form(const Survey *survey, const Cloud *cloud, int size, RvBuffer *means) {
  RvDevice *device = survey->job->device;
  gsize cells = (gsize)size * size, padded = RV_ROUND_UP((gsize)size, ISOLATION_BLOCK);
  g_autofree float *covariance = g_new0(float, cells);
  CovarianceArgs args = {
      (const float *)survey->rows->data + (gsize)cloud->first_row * ISOLATION_ROW, means->data,
      rv_lend(device, covariance, cells * sizeof(float), RV_LEND_OUT), size, cloud->count};
  rv_launch(device, &units_covariance, size, &args);
  rv_device_sync(device, NULL);

  g_autofree double *matrix = g_new(double, cells), *inverse = g_new(double, cells);
  for (gsize i = 0; i < cells; i++) {
    matrix[i] = covariance[i];
    inverse[i] = i % (size + 1) == 0;
  }
  if (!rv_solve_positive(size, matrix, size, inverse))
    return NULL;
  g_autofree float *form = g_new0(float, padded *padded);
  for (int i = 0; i < size; i++)
    for (int j = 0; j <= i; j++)
      form[i * padded + j] = (float)((i == j ? 1 : 2) * inverse[i * size + j]);
  return rv_buffer_new_copy(device, form, padded * padded * sizeof(float));
}

static void find_sources(const Cloud *own, const Cloud *other, int components, gint32 *sources) {
  for (int c = 0; c < own->channels.count; c++) {
    int slot = other->channels.count - 1;
    while (slot >= 0 && other->channels.channels[slot] != own->channels.channels[c])
      slot--;
    for (int k = 0; k < components; k++)
      sources[c * components + k] = slot < 0 ? -1 : other->first_row + slot * components + k;
  }
}

/* The squared distances of all the neighbours' spikes, as floats. */
static GArray *find_distances(const Survey *survey, const Cloud *own, const GPtrArray *neighbours,
                              const RvBuffer *means, const RvBuffer *form) {
  RvDevice *device = survey->job->device;
  int components = survey->sorting->spikes->feature_components;
  gsize sets = neighbours->len, size = (gsize)own->channels.count * components;
  g_autofree gint32 *table = g_new(gint32, sets + sets * size); /* the counts, then the sources */
  for (gsize i = 0; i < sets; i++) {
    const Cloud *other = get_cloud(survey, neighbours->pdata[i]);
    table[i] = other->count;
    find_sources(own, other, components, table + sets + i * size);
  }
  g_autoptr(RvBuffer) counts =
      rv_buffer_new_borrowed(device, table, (sets + sets * size) * sizeof(gint32));
  g_autofree float *rows = g_new(float, sets *ISOLATION_ROW);
  float *result = rv_lend(device, rows, sets * ISOLATION_ROW * sizeof(float), RV_LEND_OUT);
  MahalanobisArgs args = {survey->rows->data, (const gint32 *)counts->data + sets,
                          counts->data,       means->data,
                          form->data,         result,
                          (int)size};
  rv_launch(device, &units_mahalanobis, (int)sets, &args);
  rv_device_sync(device, NULL);
  GArray *distances = g_array_sized_new(FALSE, FALSE, sizeof(float), sets * ISOLATION_ROW);
  for (gsize i = 0; i < sets; i++)
    g_array_append_vals(distances, rows + i * ISOLATION_ROW, table[i]);
  return distances;
}

/* The upper tail of chi-squared, by the finite series for whole degrees of freedom. */
static double chi_squared_tail(double x, int degrees) {
  if (x > 2 * degrees + 100) /* under 1e-16 */
    return 0;
  double half = MAX(x, 0) / 2, shape = degrees % 2 ? 1.5 : 1;
  double term = exp(-half) * (degrees % 2 ? sqrt(half) * M_2_SQRTPI : 1),
         sum = degrees % 2 ? erfc(sqrt(half)) : 0;
  for (int k = 0; k < degrees / 2; k++) {
    sum += term;
    term *= half / (shape + k);
  }
  return sum;
}

static void measure_unit(gpointer data, int index, int thread) {
  const Survey *survey = data;
  const Cloud *cloud = get_cloud(survey, survey->units[index]);
  const GPtrArray *neighbours = survey->neighbours->pdata[index];
  int size = cloud->channels.count * survey->sorting->spikes->feature_components;
  if (size == 0 || cloud->count <= size || neighbours->len == 0 || rv_job_is_cancelled(survey->job))
    return;
  g_autoptr(RvBuffer) means = rv_buffer_new(survey->job->device, size * sizeof(float));
  g_autoptr(RvBuffer) form = fit_form(survey, cloud, size, means);
  g_autoptr(GArray) distances =
      form ? find_distances(survey, cloud, neighbours, means, form) : NULL;
  if (!distances || distances->len < 2)
    return;
  double *values = survey->values + (gsize)index * COLUMN_COUNT;
  values[L_RATIO] = 0;
  for (guint i = 0; i < distances->len; i++)
    values[L_RATIO] += chi_squared_tail(g_array_index(distances, float, i), size) / cloud->count;
  if (distances->len >= (guint)cloud->count)
    values[DISTANCE] = rv_select_rank((float *)distances->data, distances->len, cloud->count - 1);
}

static gboolean measure(RvJob *job, const RvSorting *sorting, const RvUnit *const *units, int count,
                        double *values, GError **error) {
  if (!sorting->spikes->features)
    return TRUE;
  g_autoptr(GPtrArray) neighbours = rv_sorting_list_all_near(sorting, units, count);
  g_autofree Cloud *clouds = g_new0(Cloud, sorting->units->len);
  Survey survey = {job, sorting, units, neighbours, clouds};
  survey.values = values;
  for (int i = 0; i < count; i++) {
    need_cloud((gpointer)units[i], &survey);
    g_ptr_array_foreach(neighbours->pdata[i], need_cloud, &survey);
  }
  g_autoptr(RvBuffer) rows = survey.rows =
      rv_buffer_new(job->device, (gsize)survey.row_count * ISOLATION_ROW * sizeof(float));
  if (!rv_job_check(job, error))
    return FALSE;
  survey.staged = rv_buffer_stage(job->device, rows);
  rv_parallel_for(job->device, RV_GROUPS(SAMPLED_SPIKES, PART_SPIKES), fill_clouds, &survey);
  rv_buffer_send(job->device, rows, rows->size);
  rv_lockstep_for(job->device, count, 0, measure_unit, &survey);
  return TRUE;
}

const RvMetric isolation_metric = {.columns = columns, .measure = measure, .uses_neighbours = TRUE};
