/* Explaining a chunk as a sum of templates. */
#pragma once

#include "sorter/cluster/template.h"

typedef struct {
  int first, last;
} RvTemplateRange;

typedef struct {
  const RvStream *stream;
  const RvTemplate *templates;
  int count;
  RvFilters screen;
  int *screened;            /* [filter]: its template */
  RvTemplateRange *reach;   /* [template]: the blocks of the signal that its rivals touch */
  RvTemplateRange *screens; /* [template]: the blocks of the screen that hold its rivals */
  int piece_count, bumps;
  float stiffness; /* see RvFitArgs */
  gboolean thorough;
  RvTemplateBank bank; /* without waves and energies, if the chunks have their own for the drift */
  const float *components; /* see RvExpandArgs */
  const float *exposures;  /* see RvFitArgs; empty unless it is thorough */
  RvBuffer *memory, *waves;
} RvMatcher;

/* The RvTemplate entries must outlive it, unchanged. A `thorough` one also looks for spikes that
 * others have absorbed. */
RvMatcher *rv_matcher_new(const RvStream *stream, const GArray *templates, gboolean thorough);
void rv_matcher_free(RvMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvMatcher, rv_matcher_free)

/* Whether its spikes are large enough to absorb another. */
gboolean rv_can_hide_spikes(const RvTemplate *template);

/* The templates' waveforms at the chunk's shift, or else their means. */
RvTemplateBank rv_matcher_expand(const RvMatcher *matcher, RvChunk *chunk, gboolean shifted);

/* What the last expansion in a chunk gave. */
RvTemplateBank rv_matcher_get_bank(const RvMatcher *matcher, RvChunk *chunk);

/* Returns a chunk's RvCandidate entries in order of time, margins included, and leaves the residual
 * in its white signal. */
GArray *rv_pursue(const RvMatcher *matcher, RvChunk *chunk);

/* Returns the chosen spikes to the residual, and removes them from `events`. */
void rv_release_spikes(const RvMatcher *matcher, RvChunk *chunk, GArray *events,
                       const gboolean *chosen);
/* Waveforms that are to be explained are laid out in a chunk, each in a slot of its own. */
#define RV_SLOT_ROWS 96
#define RV_SLOTS (RV_ROWS / RV_SLOT_ROWS - 2)

static inline int rv_slot_get_tick(int slot) { return ((slot + 1) * RV_SLOT_ROWS + 40) * RV_TICKS; }

static inline int rv_slot_at(int tick) { return tick / RV_TICKS / RV_SLOT_ROWS - 1; }

/* rv_pursue(), for a chunk that has nothing but a waveform at each of these RvCandidate entries. */
GArray *rv_pursue_slots(const RvMatcher *matcher, RvChunk *chunk, const GArray *slots);

typedef struct {
  int parts;       /* how many templates were used */
  float amplitude; /* the sum of theirs */
  float energy;    /* the sum of theirs, at those amplitudes */
  float rate;      /* the mean of theirs, weighted by energy */
  float left;      /* the energy that they leave */
} RvExplanation;

/* For each template, how well those before it explain it. */
RvExplanation *rv_explain_templates(const RvStream *stream, const GArray *templates);
