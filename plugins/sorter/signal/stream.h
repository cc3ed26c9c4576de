/* The signal chain's chunks, whitened on demand. */
#pragma once

#include "sorter/signal/filters.h"
#include "sorter/signal/kept.h"
#include "sorter/signal/layout.h"

#define RV_WHITENING_TAPS 16
/* The rows about its peak by which a spike is first found. */
#define RV_SCREEN_TAPS 24
#define RV_SCREEN_CENTRE 8
/* All that a chunk keeps, as a multiple of one signal. */
#define RV_SIGNALS_PER_CHUNK 6

typedef struct {
  RvChannelState state;
  float noise;             /* sd of the filtered signal */
  gboolean often_mended;   /* it or a site near it, so often that spikes must be learnt even then */
  RvSiteWeights whitening; /* over the recording's channels */
} RvChannelModel;

/* What is learnt about a recording before any sorting. One block of memory. */
typedef struct {
  float basis[RV_BASIS][RV_WINDOW]; /* orthonormal; the first is the typical spike */
  float whitening_taps[RV_WHITENING_TAPS];
  float noise;         /* of the median channel */
  gboolean often_calm; /* whether there is enough to learn from between the troubles */
  RvChannelModel channels[];
} RvCalibration;

typedef struct RvStream RvStream;
typedef struct RvDrift RvDrift;
typedef struct RvStencil RvStencil;

/* The rows that a chunk has, a multiple of RV_TILE, and those whose spikes are its own. */
typedef struct {
  int rows, core_first, core_end;
} RvExtent;

#define RV_WHOLE_CHUNK ((RvExtent){RV_ROWS, RV_MARGIN, RV_MARGIN + RV_CORE})

/* One task's working memory. */
typedef struct {
  RvStream *stream;
  RvDevice *device;
  gint64 start; /* which row of the recording is row 0 */
  RvExtent extent;
  RvBuffer *filtered;   /* a signal of the recording's channels */
  RvBuffer *white;      /* a signal of the layout's sites */
  RvSignalChunk *found; /* what the chain found in it */
  GByteArray *snippets, *positions;
  RvBuffer *waves; /* the templates, as they are at this time */
  RvFilters mover;
  RvScreenScratch screen;
} RvChunk;

struct RvStream {
  RvJob *job;
  RvSignalChain *chain;
  RvRecording *recording;
  int step;    /* samples per row */
  double rate; /* rows per second */
  int chunk_count;
  int *live, live_count; /* the chunks that the user has not left out */
  int blocks;            /* of the filtered signal */
  RvBuffer *interpolator;
  RvChunk *chunks; /* one for each thread, and each slot */
  int slots;       /* for tasks in lockstep */
  RvKept *kept;    /* from rv_stream_keep(), or NULL */

  /* From rv_stream_calibrate(). Until then chunks are only filtered. */
  const RvCalibration *calibration;
  RvSiteLayout *layout;
  RvFilters whitener;
  int span; /* the layout's, rounded up to whole vectors */
  RvBuffer *basis, *white_offsets, *filtered_offsets, *sites;
  RvBuffer *cutters; /* RvCutArgs's waves: the peak of the typical spike, and then the basis */

  /* From rv_stream_follow(), or NULL. */
  const RvDrift *drift;
  RvStencil *stencils; /* [site] */
};

/* The chain must outlive it. */
RvStream *rv_stream_new(RvJob *job, RvSignalChain *chain);
void rv_stream_free(RvStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvStream, rv_stream_free)

/* For a recording that will be gone through several times, and does not change. */
void rv_stream_keep(RvStream *stream);

/* Puts a calibration to use. It must outlive the stream, or be replaced. */
void rv_stream_calibrate(RvStream *stream, const RvCalibration *calibration);

static inline gsize rv_signal_size(const RvStream *stream) {
  return sizeof(float) * stream->blocks * RV_PITCH * rv_device_get_width(stream->job->device);
}

gboolean rv_chunk_load(RvChunk *chunk, gint64 number, GError **error);
/* A chunk that starts at any row and may be short, for the end of a recording that is growing. */
gboolean rv_chunk_load_rows(RvChunk *chunk, gint64 start, RvExtent extent, GError **error);
/* Makes the white signal all zeros. */
void rv_chunk_silence(RvChunk *chunk);
/* Whether a tick lies in the recording, outside its blanks and, give or take `slack` ticks, in the
 * chunk's core. */
gboolean rv_chunk_owns(const RvChunk *chunk, int tick, int slack);
/* Whether a spike may have been changed by a trouble near it, or by its removal. Such spikes are
 * matched, but they shape no template and say nothing of drift. */
gboolean rv_chunk_is_doubtful(const RvChunk *chunk, const RvCandidate *event);
/* Whether all of a section's spikes are, since a site near it was filled in. */
gboolean rv_chunk_is_mended(const RvChunk *chunk, int section);
/* A tick as a time in rows of the recording. */
static inline double rv_chunk_time(const RvChunk *chunk, int tick) {
  return (double)chunk->start + (double)tick / RV_TICKS;
}

/* A sweep over chunks. `visit` runs on any thread; `gather` takes over what it returned, if
 * anything, while no visit runs and in an order that does not depend on how many there are. */
typedef struct {
  const char *stage; /* for progress, which goes from `from` to `to`; or NULL */
  double from, to;
  int limit; /* 0 takes all chunks in order; otherwise at most so many, scattered evenly */
  gpointer (*visit)(RvChunk *chunk, gpointer data);
  void (*gather)(gpointer result, gpointer data);
  gpointer data;
  const int *chunks; /* if not NULL, the `limit` chunks to take, in this order */
  /* If not NULL, it takes each result over from `gather`, on any thread. */
  void (*finish)(gpointer result, gpointer data);
} RvPass;

gboolean rv_stream_run(RvStream *stream, const RvPass *pass, GError **error);
/* How many chunks hold this much time, or all that are not left out. */
int rv_stream_count_chunks(const RvStream *stream, double seconds);
