#include "sorter/cluster/template.h"

#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/detect.h"
#include "sorter/signal/motion.h"

RvSnippet rv_snippet_from_event(const RvChunk *chunk, const RvCandidate *event, gint16 *values) {
  RvPlace centre = chunk->stream->layout->sections[event->section].centre;
  return (RvSnippet){
      rv_chunk_time(chunk, event->tick), event->section, event->unit, event->amplitude,
      rv_chunk_get_shift(chunk, centre), values,         values,      .weight = 1};
}

const gint16 *const *rv_lend_features(RvDevice *device, const GPtrArray *snippets,
                                      const gint16 **room) {
  for (guint i = 0; i < snippets->len; i++)
    room[i] = ((const RvSnippet *)snippets->pdata[i])->features;
  return rv_lend(device, room, sizeof *room * snippets->len, RV_LEND_IN);
}

float rv_weigh_snippets(const GPtrArray *snippets) {
  float weight = 0;
  for (guint i = 0; i < snippets->len; i++)
    weight += ((const RvSnippet *)snippets->pdata[i])->weight;
  return weight;
}

RvSiteMap rv_map_sites(const RvSiteLayout *layout, int to, int from) {
  RvSiteMap map = {.count = layout->sections[to].count};
  for (int i = 0; i < map.count; i++)
    map.from[i] =
        to == from ? i : rv_section_find(&layout->sections[from], layout->sections[to].sites[i]);
  return map;
}

/* Fills [component][site] with the first components of a snippet, on the sites of a map. */
static void read_snippet(const RvSnippet *snippet, int span, const RvSiteMap *map, float *values) {
  for (int i = 0; i < map->count; i++) {
    float scale = map->from[i] < 0 ? 0 : 1.0F / RV_SNIPPET_SCALE;
    const gint16 *column = snippet->values + MAX(map->from[i], 0);
    for (int c = 0; c < RV_FEATURE_COMPONENTS; c++)
      values[c * map->count + i] = scale * (float)column[c * span];
  }
}

RV_WIDE_VECTORS void rv_snippet_add(RvSnippet *snippet, int span, const float *values,
                                    int components, float factor) {
  for (int c = 0; c < components; c++) {
    gint16 *row = snippet->values + c * span;
#pragma omp simd
    for (int i = 0; i < span; i++) {
      float value = (float)row[i] + factor * RV_SNIPPET_SCALE * values[c * RV_MAX_SPAN + i];
      row[i] = (gint16)(int)CLAMP(value + copysignf(0.5F, value), -32767, 32767);
    }
  }
}

/* The sum of some snippets of one section. */
typedef struct {
  int section, count;
  gint32 *values;
} Subtotal;

RV_WIDE_VECTORS static void add_snippets(const GPtrArray *snippets, int size, GArray *subtotals) {
  Subtotal *subtotal = NULL;
  for (guint n = 0; n < snippets->len; n++) {
    const RvSnippet *snippet = snippets->pdata[n];
    rv_prefetch_snippet(snippets, n, size);
    if (!subtotal || subtotal->section != snippet->section) {
      guint i = 0;
      while (i < subtotals->len &&
             g_array_index(subtotals, Subtotal, i).section != snippet->section)
        i++;
      if (i == subtotals->len)
        g_array_append_val(subtotals, ((Subtotal){snippet->section, 0, g_new0(gint32, size)}));
      subtotal = &g_array_index(subtotals, Subtotal, i);
    }
    gint32 *sum = subtotal->values;
    const gint16 *values = snippet->values;
#pragma omp simd
    for (int i = 0; i < size; i++)
      sum[i] += values[i];
    subtotal->count++;
  }
}

static void clear_subtotal(gpointer subtotal) { g_free(((Subtotal *)subtotal)->values); }

static RvMean average_on(const RvStream *stream, const GArray *subtotals, int section,
                         int components) {
  RvMean mean = {.section = section};
  float counts[RV_MAX_SPAN] = {0};
  for (guint n = 0; n < subtotals->len; n++) {
    Subtotal subtotal = g_array_index(subtotals, Subtotal, n);
    RvSiteMap map = rv_map_sites(stream->layout, section, subtotal.section);
    mean.count += subtotal.count;
    for (int i = 0; i < map.count; i++) {
      counts[i] += map.from[i] < 0 ? 0 : (float)subtotal.count;
      for (int c = 0; map.from[i] >= 0 && c < components; c++)
        mean.shape.values[c][i] += (float)subtotal.values[c * stream->span + map.from[i]];
    }
  }
  /* A site that few snippets reach is noisy, and far from the unit. */
  for (int c = 0; c < components; c++)
    for (int i = 0; i < RV_MAX_SPAN; i++)
      mean.shape.values[c][i] /= RV_SNIPPET_SCALE * MAX(counts[i], 0.7F * (float)mean.count);
  mean.energy = rv_dot(mean.shape.values[0], mean.shape.values[0], components * RV_MAX_SPAN);
  return mean;
}

static float site_energy(const RvSectionWaveform *shape, int site, int components) {
  float energy = 0;
  for (int c = 0; c < components; c++)
    energy += rv_square(shape->values[c][site]);
  return energy;
}

RvMean rv_average(const RvStream *stream, const GPtrArray *snippets, int components) {
  int section = ((const RvSnippet *)snippets->pdata[0])->section;
  g_autoptr(GArray) subtotals = g_array_new(FALSE, FALSE, sizeof(Subtotal));
  g_array_set_clear_func(subtotals, clear_subtotal);
  add_snippets(snippets, components * stream->span, subtotals);
  RvMean mean = average_on(stream, subtotals, section, components);
  int peak = 0;
  for (int i = 1; i < stream->layout->sections[section].count; i++)
    if (site_energy(&mean.shape, i, 3) > site_energy(&mean.shape, peak, 3))
      peak = i;
  int home = stream->layout->section_of[stream->layout->sections[section].sites[peak]];
  return home == section ? mean : average_on(stream, subtotals, home, components);
}

float rv_mean_dot(const RvSiteLayout *layout, const RvMean *a, const RvMean *b) {
  RvSiteMap map = rv_map_sites(layout, a->section, b->section);
  float sum = 0;
  for (int i = 0; i < map.count; i++)
    for (int c = 0; map.from[i] >= 0 && c < RV_FEATURE_COMPONENTS; c++)
      sum += a->shape.values[c][i] * b->shape.values[c][map.from[i]];
  return sum;
}

void rv_shape_get_waveform(const RvSectionWaveform *shape, const RvCalibration *calibration,
                           int site, float *waveform) {
  memset(waveform, 0, sizeof(float) * RV_WINDOW);
  for (int c = 0; c < RV_BASIS; c++)
    rv_add_scaled(waveform, calibration->basis[c], shape->values[c][site], RV_WINDOW);
}

void rv_shape_factor(const RvSectionWaveform *shape, const RvCalibration *calibration,
                     float *weights, float *waveform) {
  float components[RV_BASIS] = {1, 0.1F, 0.1F};
  for (int step = 0; step < 6; step++) {
    memset(weights, 0, sizeof(float) * RV_MAX_SPAN);
    for (int c = 0; c < RV_BASIS; c++)
      rv_add_scaled(weights, shape->values[c], components[c], RV_MAX_SPAN);
    rv_normalize(weights, RV_MAX_SPAN);
    for (int c = 0; c < RV_BASIS; c++)
      components[c] = rv_dot(shape->values[c], weights, RV_MAX_SPAN);
  }
  memset(waveform, 0, sizeof(float) * RV_WINDOW);
  for (int c = 0; c < RV_BASIS; c++)
    rv_add_scaled(waveform, calibration->basis[c], components[c], RV_WINDOW);
}

#define MOST_DELAY 16

/* How many rows late a shape is, by its best match with the typical spike. */
static float measure_delay(const RvSectionWaveform *shape, const RvCalibration *calibration) {
  float weights[RV_MAX_SPAN];
  float padded[RV_WINDOW + 2 * MOST_DELAY] = {0};
  rv_shape_factor(shape, calibration, weights, padded + MOST_DELAY);
  float scores[2 * MOST_DELAY + 1];
  int best = MOST_DELAY;
  for (int lag = 0; lag <= 2 * MOST_DELAY; lag++)
    scores[lag] = fabsf(rv_dot(padded + lag, calibration->basis[0], RV_WINDOW));
  for (int lag = 1; lag < 2 * MOST_DELAY; lag++)
    best = scores[lag] > scores[best] ? lag : best;
  return (float)(best - MOST_DELAY) + rv_vertex(scores[best - 1], scores[best], scores[best + 1]);
}

void rv_template_advance(RvTemplate *template, const RvCalibration *calibration, float rows) {
  int whole = (int)floorf(rows);
  float shifted[RV_BASIS][RV_WINDOW] = {0};
  for (int lag = whole - 5; lag <= whole + 6; lag++) {
    float tap = (float)rv_lowpass_tap(rows - (float)lag, 0.5, 6);
    for (int c = 0; c < RV_BASIS; c++)
      rv_add_scaled(shifted[c] + MAX(-lag, 0), calibration->basis[c] + MAX(lag, 0), tap,
                    RV_WINDOW - ABS(lag));
  }
  g_autofree RvTemplate *old = g_memdup2(template, sizeof *template);
  memset(&template->mean.shape, 0, sizeof(RvSectionWaveform));
  memset(template->bumps, 0, sizeof template->bumps);
  for (int to = 0; to < RV_BASIS; to++)
    for (int c = 0; c < RV_BASIS; c++) {
      float share = rv_dot(shifted[c], calibration->basis[to], RV_WINDOW);
      rv_add_scaled(template->mean.shape.values[to], old->mean.shape.values[c], share, RV_MAX_SPAN);
      for (int bump = 0; MAX(to, c) < RV_FEATURE_COMPONENTS && bump < RV_BUMPS; bump++)
        rv_add_scaled(template->bumps[bump][to], old->bumps[bump][c], share, RV_MAX_SPAN);
    }
}

/* A Wiener filter. A value's expected power is its site's times its component's share, unless the
 * value itself shows more. */
float rv_shape_denoise(RvSectionWaveform *shape, int sites, int components, int count) {
  float variance = 1.1F / (float)count, freedom = 0;
  float site_powers[RV_MAX_SPAN];
  float total = 1e-9F;
  for (int i = 0; i < sites; i++) {
    site_powers[i] = MAX(site_energy(shape, i, 3) - 3 * variance, 0);
    total += site_powers[i];
  }
  for (int c = 0; c < components; c++) {
    float excess = 0;
    float weight = 1e-9F;
    for (int i = 0; i < sites; i++) {
      float share = site_powers[i] / total;
      excess += share * (rv_square(shape->values[c][i]) - variance);
      weight += share * share;
    }
    for (int i = 0; i < sites; i++) {
      float power = MAX(excess / weight * site_powers[i] / total,
                        rv_square(shape->values[c][i]) - 7 * variance);
      float kept = power > 0 ? power / (power + variance) : 0;
      shape->values[c][i] *= kept;
      freedom += kept;
    }
  }
  return freedom;
}

/* Sums over snippets, for regressing their departures from the mean on the bumps' heights. */
typedef struct {
  int bumps;
  double among[RV_BUMPS][RV_BUMPS];
  float mean_heights[RV_BUMPS];
} Regression;

/* Leaves the sums of height times value in the template's bumps. */
static Regression sum_bumps(RvTemplate *template, const RvStream *stream,
                            const GPtrArray *snippets) {
  Regression sums = {0};
  float heights[RV_BUMPS];
  for (guint i = 0; i < snippets->len; i++) {
    sums.bumps =
        rv_drift_get_bumps(stream->drift, ((const RvSnippet *)snippets->pdata[i])->shift, heights);
    rv_add_scaled(sums.mean_heights, heights, 1.0F / (float)snippets->len, sums.bumps);
  }
  RvSiteMap map = {0};
  for (guint i = 0; i < snippets->len; i++) {
    const RvSnippet *snippet = snippets->pdata[i];
    if (i == 0 || snippet->section != ((const RvSnippet *)snippets->pdata[i - 1])->section)
      map = rv_map_sites(stream->layout, template->mean.section, snippet->section);
    float values[RV_FEATURE_COMPONENTS * RV_MAX_SPAN];
    read_snippet(snippet, stream->span, &map, values);
    rv_drift_get_bumps(stream->drift, snippet->shift, heights);
    rv_add_scaled(heights, sums.mean_heights, -1, sums.bumps);
    for (int bump = 0; bump < sums.bumps; bump++) {
      for (int other = 0; other < sums.bumps; other++)
        sums.among[bump][other] += heights[bump] * heights[other];
      for (int c = 0; c < RV_FEATURE_COMPONENTS; c++)
        rv_add_scaled(template->bumps[bump][c], values + c * map.count, heights[bump], map.count);
    }
  }
  return sums;
}

/* Ridge regression for one value of a template, whose bumps have this prior variance. Along the
 * eigenvectors of the sums among them, each is on its own. */
static void solve_bumps(RvTemplate *template, int count, const float *axes, const float *spreads,
                        int c, int site, float variance) {
  float solution[RV_BUMPS] = {0};
  for (int k = 0; k < count; k++, axes += count) {
    float sum = 0;
    for (int bump = 0; bump < count; bump++)
      sum += axes[bump] * template->bumps[bump][c][site];
    sum *= variance / (MAX(spreads[k], 0) * variance + 1);
    for (int bump = 0; bump < count; bump++)
      solution[bump] += sum * axes[bump];
  }
  for (int bump = 0; bump < count; bump++)
    template->bumps[bump][c][site] = solution[bump];
}

static void fit_bumps(RvTemplate *template, const RvStream *stream, const GPtrArray *snippets) {
  Regression sums = sum_bumps(template, stream, snippets);
  const RvSection *section = &stream->layout->sections[template->mean.section];
  const RvPlace *places = stream->layout->places;
  float axes[RV_BUMPS * RV_BUMPS], spreads[RV_BUMPS];
  for (int i = 0; i < sums.bumps * sums.bumps; i++)
    axes[i] = (float)sums.among[i / sums.bumps][i % sums.bumps];
  rv_eigenvectors(axes, sums.bumps, spreads);
  for (int site = 0; site < section->count; site++) {
    float powers[RV_FEATURE_COMPONENTS] = {0};
    for (int other = 0; other < section->count; other++) {
      float nearness =
          expf(-rv_distance(places[section->sites[site]], places[section->sites[other]]) / 20);
      for (int c = 0; c < RV_FEATURE_COMPONENTS; c++)
        powers[c] += nearness * rv_square(BUMP_SHARE * template->mean.shape.values[c][other]);
    }
    for (int c = 0; c < RV_FEATURE_COMPONENTS; c++)
      solve_bumps(template, sums.bumps, axes, spreads, c, site, powers[c] + 0.01F * powers[0]);
  }
  memcpy(template->mean_heights, sums.mean_heights, sizeof sums.mean_heights);
}

/* The signal has no offset. Among spikes that overlap densely, templates would each take up the
 * others' offsets, and by more in every round. */
static void remove_offset(RvSectionWaveform *shape, const RvCalibration *calibration) {
  float level[RV_BASIS] = {0}, offsets[RV_MAX_SPAN] = {0};
  for (int c = 0; c < RV_BASIS; c++)
    for (int row = 0; row < RV_WINDOW; row++)
      level[c] += calibration->basis[c][row];
  rv_normalize(level, RV_BASIS);
  for (int c = 0; c < RV_BASIS; c++)
    rv_add_scaled(offsets, shape->values[c], level[c], RV_MAX_SPAN);
  for (int c = 0; c < RV_BASIS; c++)
    rv_add_scaled(shape->values[c], offsets, -level[c], RV_MAX_SPAN);
}

#define NEGLIGIBLE_ENERGY 0.1F

void rv_template_init(RvTemplate *template, const RvStream *stream, const GPtrArray *snippets) {
  *template = (RvTemplate){.mean = rv_average(stream, snippets, RV_BASIS)};
  RvSectionWaveform *shape = &template->mean.shape;
  int sites = stream->layout->sections[template->mean.section].count;
  if (stream->drift)
    fit_bumps(template, stream, snippets);
  rv_template_advance(template, stream->calibration, measure_delay(shape, stream->calibration));
  rv_shape_denoise(shape, sites, RV_BASIS, template->mean.count);
  remove_offset(shape, stream->calibration);
  for (int i = 0; i < sites; i++)
    if (site_energy(shape, i, RV_BASIS) < NEGLIGIBLE_ENERGY)
      for (int c = 0; c < RV_BASIS; c++)
        shape->values[c][i] = 0;
  template->mean.energy = rv_dot(shape->values[0], shape->values[0], RV_BASIS * RV_MAX_SPAN);
}

int rv_template_get_heights(const RvTemplate *template, const RvDrift *drift, float shift,
                            float *heights) {
  int count = rv_drift_get_bumps(drift, shift, heights);
  rv_add_scaled(heights, template->mean_heights, -1, count);
  return count;
}

int *rv_order_templates(const RvTemplate *templates, int count) {
  g_autofree float *sections = g_new(float, count);
  for (int i = 0; i < count; i++)
    sections[i] = (float)templates[i].mean.section;
  return rv_argsort(sections, count);
}
