#include "api/metric.h"
#include "api/reader.h"
#include "compute/linalg.h"
#include "compute/lockstep.h"
#include "phy.h"

/* Most tools expect templates on all channels. Past this size they get phy's sparse form, as they
 * do where inverting the whitening would take longer than the sort. */
#define MAX_DENSE_BYTES (512UL << 20)
#define MAX_DENSE_CHANNELS 1024
/* The table of similarities is optional, and grows as the square. */
#define MAX_COMPARED 8192

float *phy_invert_whitening(const float *whitening, gsize n) {
  g_autofree double *gram = g_new0(double, n *n), *rows = g_new(double, n *n);
  double largest = 0;
  for (gsize k = 0; k < n; k++)
    for (gsize i = 0; i < n; i++) {
      double weight = rows[k * n + i] = whitening[k * n + i];
      largest = MAX(largest, weight * weight);
      for (gsize j = 0; weight != 0 && j < n; j++)
        gram[i * n + j] += weight * whitening[k * n + j];
    }
  for (gsize i = 0; i < n; i++)
    gram[i * n + i] += 1e-12 * largest;
  if (!rv_solve_positive((int)n, gram, (int)n, rows))
    return NULL;
  float *inverse = g_new(float, n *n);
  for (gsize i = 0; i < n * n; i++)
    inverse[i] = (float)rows[i % n * n + i / n];
  return inverse;
}

typedef struct {
  const RvSpikes *spikes;
  const float *whitening; /* or NULL */
} Dense;

/* `row` is [sample][channel]. A whitening is zero beyond a channel's neighbours. */
RV_WIDE_VECTORS static void spread_template(gconstpointer data, gsize index, void *row) {
  const RvSpikes *spikes = ((const Dense *)data)->spikes;
  const float *whitening = ((const Dense *)data)->whitening;
  if (index >= (gsize)spikes->template_count)
    return;
  const RvWaveform *waveform = &spikes->waveforms[index];
  float *into = row;
  gsize channels = spikes->channel_count, samples = spikes->waveform_samples;
  for (int c = 0; c < waveform->channel_count; c++) {
    gsize own = waveform->channels[c], first = whitening ? 0 : own,
          end = whitening ? channels : own + 1;
    const float *weights = whitening ? whitening + own * channels : &(const float){1};
    for (; first < end && *weights == 0; first++)
      weights++;
    while (first < end && weights[end - 1 - first] == 0)
      end--;
    for (gsize s = 0; s < samples; s++)
#pragma omp simd
      for (gsize to = first; to < end; to++)
        into[s * channels + to] += weights[to - first] * waveform->values[c * samples + s];
  }
}

static RvShape get_dense_shape(const RvSpikes *spikes) {
  return RV_SHAPE(phy_count_template_rows(spikes), spikes->waveform_samples, spikes->channel_count);
}

static gboolean write_dense(const PhyFolder *folder, const RvSpikes *spikes) {

  gsize channels = spikes->channel_count;
  g_autofree float *inverse =
      spikes->whitening ? phy_invert_whitening(spikes->whitening, channels) : NULL;
  Dense dense = {spikes, inverse ? spikes->whitening : NULL};
  g_autofree char *path = phy_path(folder, "templates.npy");
  RvShape square = RV_SHAPE(channels, channels);
  return rv_npy_write_rows(path, RV_NPY_FLOAT32, get_dense_shape(spikes), spread_template, &dense,
                           folder->error) &&
         (!inverse ||
          (phy_write_array(folder, "whitening_mat.npy", RV_NPY_FLOAT32, square,
                           spikes->whitening) &&
           phy_write_array(folder, "whitening_mat_inv.npy", RV_NPY_FLOAT32, square, inverse)));
}

static gboolean write_sparse(const PhyFolder *folder, const RvSpikes *spikes) {
  gsize rows = phy_count_template_rows(spikes), samples = spikes->waveform_samples, width = 1;
  for (int t = 0; t < spikes->template_count; t++)
    width = MAX(width, (gsize)spikes->waveforms[t].channel_count);
  g_autofree float *templates = g_new0(float, rows *samples *width + 1);
  g_autofree gint32 *index = g_new(gint32, rows * width);
  for (gsize i = 0; i < rows * width; i++) {
    int t = (int)(i / width), c = (int)(i % width);
    gboolean present = t < spikes->template_count && c < spikes->waveforms[t].channel_count;
    index[i] = present ? spikes->waveforms[t].channels[c] : -1;
    for (gsize s = 0; present && s < samples; s++)
      templates[(t * samples + s) * width + c] = spikes->waveforms[t].values[c * samples + s];
  }
  return phy_write_array(folder, "templates.npy", RV_NPY_FLOAT32, RV_SHAPE(rows, samples, width),
                         templates) &&
         phy_write_array(folder, "template_ind.npy", RV_NPY_INT32, RV_SHAPE(rows, width), index);
}

static gboolean write_similarity(const PhyFolder *folder, RvDevice *device,
                                 const RvSpikes *spikes) {
  static const RvWaveform padding = {0};
  int rows = phy_count_template_rows(spikes);
  if (rows > MAX_COMPARED)
    return TRUE;
  g_autofree const RvWaveform **waveforms = g_new(const RvWaveform *, rows);
  for (int t = 0; t < rows; t++)
    waveforms[t] = t < spikes->template_count ? &spikes->waveforms[t] : &padding;
  g_autofree float *similarity =
      rv_waveforms_compare(rv_device_get_cpu(device), spikes, waveforms, rows, 0, rows);
  return phy_write_array(folder, "similar_templates.npy", RV_NPY_FLOAT32, RV_SHAPE(rows, rows),
                         similarity);
}

gsize phy_measure_templates(const RvSpikes *spikes) {
  gsize size = rv_shape_count(get_dense_shape(spikes)) * sizeof(float);
  return size <= MAX_DENSE_BYTES && spikes->channel_count <= MAX_DENSE_CHANNELS ? size : 0;
}

gboolean phy_write_templates(const PhyFolder *folder, RvDevice *device, const RvSpikes *spikes) {
  if (spikes->waveform_samples == 0 || (spikes->template_count && !spikes->waveforms))
    return TRUE;
  g_autoptr(GArray) traces = g_array_new(FALSE, FALSE, sizeof(float));
  for (int t = 0; t < spikes->template_count; t++)
    phy_append_traces(traces, t, &spikes->waveforms[t], spikes->waveform_samples);
  return (phy_measure_templates(spikes) ? write_dense : write_sparse)(folder, spikes) &&
         phy_write_traces(folder, "template_waveforms.npy", traces, spikes->waveform_samples) &&
         write_similarity(folder, device, spikes);
}
