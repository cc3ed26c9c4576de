/* Snippets of single spikes, and the templates that are their means. */
#pragma once

#include "sorter/signal/stream.h"

/* Fewer spikes do not make a unit. */
#define RV_LEAST_SPIKES 8

typedef struct {
  double time; /* in rows */
  int section;
  int unit; /* the template that found it, or -1 */
  float amplitude, shift;
  /* [RV_BASIS][span], whitened, without other known spikes or what drift is known to do to this one
   */
  gint16 *values;
  const gint16 *features; /* the first components of those, for the device that clusters it */
  float turn;             /* the share of the sampled chunks that came before its own */
  float weight;           /* how many spikes it stands for */
  int cluster;
} RvSnippet;

/* `values` are those that rv_chunk_cut() gave for the event. */
RvSnippet rv_snippet_from_event(const RvChunk *chunk, const RvCandidate *event, gint16 *values);

/* Snippets lie scattered in memory, so a loop over them asks for a later one's `size` values.
 * Unless it is inlined first, GCC drops it as having no effect. */
RV_INLINE void rv_prefetch_snippet(const GPtrArray *snippets, guint current, int size) {
  const RvSnippet *const *list = (const RvSnippet *const *)snippets->pdata;
  guint last = snippets->len - 1;
  __builtin_prefetch(&list[MIN(current + 8, last)]->values);
  for (int i = 0; i < size; i += 32)
    __builtin_prefetch(list[MIN(current + 4, last)]->values + i);
}

/* A waveform as temporal components on the sites of a section. */
typedef struct {
  float values[RV_BASIS][RV_MAX_SPAN];
} RvSectionWaveform;

typedef struct {
  int section;
  int count; /* of the snippets that it was made from */
  float energy;
  RvSectionWaveform shape;
} RvMean;

typedef struct {
  RvMean mean;
  float rate;                                                /* spikes per second */
  float bumps[RV_BUMPS][RV_FEATURE_COMPONENTS][RV_MAX_SPAN]; /* see rv_drift_get_bumps() */
  float mean_heights[RV_BUMPS];
} RvTemplate;

/* For each site of one section, where it stands in another, or -1. */
typedef struct {
  int count;
  int from[RV_MAX_SPAN];
} RvSiteMap;

RvSiteMap rv_map_sites(const RvSiteLayout *layout, int to, int from);

/* The `features` of some snippets, listed in `room` and lent to a device. */
const gint16 *const *rv_lend_features(RvDevice *device, const GPtrArray *snippets,
                                      const gint16 **room);
/* How many spikes some snippets stand for. */
float rv_weigh_snippets(const GPtrArray *snippets);
/* The plain mean of some snippets' first components, on the section where it peaks. */
RvMean rv_average(const RvStream *stream, const GPtrArray *snippets, int components);
/* The dot product of the first components of two means. */
float rv_mean_dot(const RvSiteLayout *layout, const RvMean *a, const RvMean *b);
/* The mean of some snippets and its change with the drift, aligned as the detector would have it,
 * and without what is likely noise. */
void rv_template_init(RvTemplate *template, const RvStream *stream, const GPtrArray *snippets);
/* Makes its waveform so many rows earlier. */
void rv_template_advance(RvTemplate *template, const RvCalibration *calibration, float rows);
/* Their indices, in order along the probe. */
int *rv_order_templates(const RvTemplate *templates, int count);
/* How much of each bump to add to the mean at a shift. Returns their number. */
int rv_template_get_heights(const RvTemplate *template, const RvDrift *drift, float shift,
                            float *heights);
/* Adds a multiple of [components][RV_MAX_SPAN] values to a snippet. */
void rv_snippet_add(RvSnippet *snippet, int span, const float *values, int components,
                    float factor);
/* Takes from a mean of `count` snippets what is likely noise. Returns how many values' worth is
 * left. */
float rv_shape_denoise(RvSectionWaveform *shape, int sites, int components, int count);
/* The waveform on a section's `site`. */
void rv_shape_get_waveform(const RvSectionWaveform *shape, const RvCalibration *calibration,
                           int site, float *waveform);
/* The weights on sites and the waveform whose product is closest to a shape. The weights have
 * unit length. */
void rv_shape_factor(const RvSectionWaveform *shape, const RvCalibration *calibration,
                     float *weights, float *waveform);
