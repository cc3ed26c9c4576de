/* Finding spikes that have no template yet, and measuring events in a chunk. */
#pragma once

#include "sorter/signal/stream.h"

/* Snippets are integers, in these parts of the noise's sd. */
#define RV_SNIPPET_SCALE 24

/* Matched filters: the typical spike, on footprints of a few sizes around every site. */
typedef struct {
  RvFilters filters;
  gboolean either_sign;
} RvDetector;

void rv_detector_init(RvDetector *detector, const RvStream *stream, float threshold,
                      gboolean either_sign);
void rv_detector_clear(RvDetector *detector);
/* The RvCandidate entries in a chunk's core, strongest first. Each has its site as `seed`, and its
 * score as `amplitude`. */
GArray *rv_detect(const RvDetector *detector, RvChunk *chunk);

/* The first components of events on the sites of their sections, as [event][component][span].
 * Valid until the next call. */
const gint16 *rv_chunk_cut(RvChunk *chunk, const GArray *events, RvSignal signal, int components);
/* The same for whole spikes, each with only the others taken away. RvCutArgs describes the buffers,
 * of which the second may be NULL. */
const gint16 *rv_chunk_cut_alone(RvChunk *chunk, const GArray *events, const RvBuffer *templates,
                                 RvBuffer *features);
/* Writes whole snippets over the white signal, at the events' rows. */
void rv_chunk_paste(RvChunk *chunk, const GArray *events, const gint16 *snippets);
/* Where events came from, as [event][x, y]. Valid until the next call. */
const float *rv_chunk_locate(RvChunk *chunk, const GArray *events, gboolean monopole);

/* Copies the part of a waveform that screening uses into a filter, at unit length. Returns the
 * length that it had. */
float rv_filter_set_waveform(RvSeparableFilter *filter, const float *waveform);

/* For RvCandidate entries. */
void rv_sort_by_time(GArray *events);
