/* The signal chain, and the sorters and preprocessors that plugins add to it. Worker threads. */
#pragma once

#include "api/sorting.h"
#include "compute/signal.h"

RV_BEGIN_PUBLIC

typedef enum {
  RV_CHANNEL_GOOD,
  RV_CHANNEL_DEAD,
  RV_CHANNEL_NOISY,
  RV_CHANNEL_DISABLED, /* by the recording, or by the user */
  RV_CHANNEL_BRIDGED,  /* it repeats another */
  RV_CHANNEL_FILLED,   /* in a preview: it has failed here, and is filled in from its neighbours */
} RvChannelState;

const char *rv_channel_state_name(RvChannelState state);

/* --- The signal chain turns a recording of any rate into the one signal that is sorted and shown:
 * preprocessors, the user's blanks, filters, reference, and the removal of whatever is not neural.
 * docs/signal.md has the method. Any number of threads may use a chain at once. */

typedef struct {
  const RvParam *params;
  /* A recording that reads through this stage, or a new reference to the same one if it is off. */
  RvRecording *(*apply)(RvJob *job, RvRecording *recording, GError **error);
} RvPreprocessor;

/* Runs those that the setting "preprocess" lists. The result's digest covers their parameters. */
RvRecording *rv_preprocess(RvJob *job, RvRecording *recording, GError **error);

typedef struct {
  RvRecording *recording; /* after the preprocessors */
  char *key;              /* covers the recording and the parameters of every step */
  int step;               /* samples per row of the signal, which for spikes has 12 to 24 kHz */
  double rate;            /* rows per second */
  RvChannelState *states; /* [channel] */
  float *noise;           /* [channel]: the usual sd, in µV if known */
  gboolean *referenced;   /* [channel]: whether its shank's common reference is subtracted */
} RvSignalChain;

/* For a recording that has been through the preprocessors, as a sorter's has. It surveys the
 * recording, unless the job's cache has the survey. */
RvSignalChain *rv_signal_chain_new(RvJob *job, RvRecording *prepared, GError **error);
/* The whole chain as it was when these spikes were sorted, whatever the job's settings are now. */
RvSignalChain *rv_signal_chain_recall(RvJob *job, RvRecording *recording, const RvSpikes *spikes,
                                      GError **error);
void rv_signal_chain_free(RvSignalChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvSignalChain, rv_signal_chain_free)

/* For a recording that is growing: tidy RvBlank entries for what the user leaves out of it, and of
 * the time to come. */
GArray *rv_signal_list_skips(RvJob *job, const RvRecording *recording, GError **error);
/* A new chain goes by the survey of another, which had the same settings and was made for the
 * stretch from sample `first` on. */
GVariant *rv_signal_chain_get_survey(const RvSignalChain *chain);
RvSignalChain *rv_signal_chain_continue(RvJob *job, RvRecording *prepared, GVariant *survey,
                                        gint64 first, GError **error);
/* Has such a chain read a longer copy of its recording. No other thread may be using it. */
void rv_signal_chain_extend(RvSignalChain *chain, RvRecording *prepared, GArray *skips);

/* A wave's largest change within 0.2 ms, over its peak. A current that reverses, or a step that has
 * been high-passed, comes near 2. Few cells pass RV_MOST_SWING. */
float rv_measure_swing(const float *wave, int samples, double rate);
#define RV_MOST_SWING 1.8F

/* One thread's working memory, and what was found in the chunk that it loaded last. */
typedef struct {
  gint64 start;   /* which row of the recording is row 0 */
  GArray *blanks; /* RvBlank, tidy, in the recording's samples. These rows are exactly 0 */
  gboolean calm;  /* whether it needed no more than the filters and the reference */
  guint8 *mended; /* [channel]: it failed here, and was filled in from its neighbours */
  guint8 cleaned[RV_CELLS]; /* whether a large artefact was subtracted from these rows */
  float *loudness; /* [tile][channel]: at least 1: how far thresholds should rise with the noise */
  gboolean loud;   /* whether any is above 1 */
} RvSignalChunk;

RvSignalChunk *rv_signal_chunk_new(const RvSignalChain *chain);
void rv_signal_chunk_free(RvSignalChunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvSignalChunk, rv_signal_chunk_free)

/* Chunk n has the RV_CORE rows from n * RV_CORE, and RV_MARGIN more at each end. This fills
 * `signal` with it, laid out as compute/signal.h says, in µV if known. */
gboolean rv_signal_chain_load(RvSignalChain *chain, RvSignalChunk *chunk, gint64 number,
                              RvBuffer *signal, GError **error);
/* The same from any row, for a multiple of RV_TILE rows up to RV_ROWS. */
gboolean rv_signal_chain_load_rows(RvSignalChain *chain, RvSignalChunk *chunk, gint64 start,
                                   int rows, RvBuffer *signal, GError **error);
/* Whether the user has left all of a chunk out. */
gboolean rv_signal_chain_skips(const RvSignalChain *chain, gint64 number);
/* Zeroes a chunk's blanks in a signal that was made from it. Column i of that is channel
 * `channels[i]`. */
void rv_signal_chunk_blank(const RvSignalChain *chain, const RvSignalChunk *chunk, RvBuffer *signal,
                           const int *channels, int count);
/* Interpolates such a signal back to `count` of the recording's samples from `start`. Sample s of
 * column i goes to values[places[i] + s * stride], unless that place is negative. */
void rv_signal_chunk_copy(const RvSignalChain *chain, const RvSignalChunk *chunk, RvBuffer *signal,
                          gint64 start, gint64 count, const int *places, int columns, float *values,
                          gsize stride);

/* Fills `count` frames of all channels, at the recording's rate. */
gboolean rv_signal_chain_read(RvSignalChain *chain, gint64 start, gint64 count, float *frames,
                              GError **error);
/* Gives the spikes the blanks of all the chunks that have been loaded, and tells the user of those
 * and of whatever else was left out, removed or found to change. */
void rv_signal_chain_report(const RvSignalChain *chain, RvSpikes *spikes);

/* A recording band-passed from `low_hz`, which may be 0, to `high_hz`, at a lower rate if that
 * allows one. Nothing else is removed, except with `referenced` what a shank's sites share. */
RvRecording *rv_recording_new_filtered(RvJob *job, RvRecording *recording, double low_hz,
                                       double high_hz, gboolean referenced, GError **error);

/* A Hann-windowed sinc that passes up to `cutoff` cycles per sample and ends at +-`reach`. */
double rv_lowpass_tap(double offset, double cutoff, double reach);

/* For a view that lets the user mark what to leave out. These change "--skip", whose seconds are on
 * the clock, and "--skip-channels". What was left out already is taken back. The first is FALSE if
 * it changed nothing. */
gboolean rv_settings_toggle_stretch(RvSettings *settings, double from_s, double to_s);
void rv_settings_toggle_channel(RvSettings *settings, int channel);

/* --- Sorters. */

typedef enum {
  RV_SIGNAL_RAW,
  RV_SIGNAL_FILTERED,
  RV_SIGNAL_WHITENED,
  RV_SIGNAL_RESIDUAL,
  RV_SIGNAL_COUNT
} RvSignal;

typedef struct {
  gint64 time;
  int channel;
  float score;
} RvDetection;

/* A short stretch as the sorter sees it. Immutable once handed on. */
typedef struct {
  gint64 start, count;
  int channel_count;
  /* [sample][channel], or NULL. Raw and filtered are in µV if known, the others in noise sd. */
  float *signals[RV_SIGNAL_COUNT];
  RvChannelState *states; /* [channel] */
  GArray *detections;     /* RvDetection */
  GArray *blanks;         /* RvBlank */
} RvPreview;

RvPreview *rv_preview_new(const RvRecording *recording, gint64 start, gint64 count);
RvPreview *rv_preview_ref(RvPreview *preview);
void rv_preview_unref(RvPreview *preview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvPreview, rv_preview_unref)

typedef struct {
  const RvParam *params;
  RvSpikes *(*sort)(RvJob *job, RvRecording *recording, GError **error);
  /* Optional. Given a sorting, it also fills the residual. The raw and the filtered signal are
   * filled for it if it leaves them out. */
  RvPreview *(*preview)(RvJob *job, RvRecording *recording, const RvSorting *sorting, gint64 start,
                        gint64 count, GError **error);
} RvSorter;

/* Both run the preprocessors, then the sorter that the option "--sorter" names. A sorting comes
 * back measured and with its provenance. A stream too slow to sort has a preview all the same. */
RvSorting *rv_sort(RvJob *job, RvRecording *recording, GError **error);
RvPreview *rv_preview(RvJob *job, RvRecording *recording, const RvSorting *sorting, gint64 start,
                      gint64 count, GError **error);

/* The parameter tables that those two read. */
GPtrArray *rv_sort_list_params(void);
/* Those of their values that a record such as a sorting's "parameters" has, and that are legal. */
RvSettings *rv_settings_from_record(JsonObject *record);
/* The same for one value, which may be NULL. */
void rv_settings_recall(RvSettings *settings, const RvParam *param, JsonNode *value);

RV_END_PUBLIC
