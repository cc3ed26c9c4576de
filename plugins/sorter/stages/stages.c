#include "sorter/stages/stages.h"

#include "compute/host.h"
#include "compute/linalg.h"
#include "sorter/common/settings.h"
#include "sorter/drift/drift.h"
#include "sorter/learn/learn.h"
#include "sorter/match/match.h"
#include "sorter/signal/calibrate.h"

#define LEAST_ADDRESSES (128UL << 20)
#define LEAST_RATE_HZ 5000
#define MOST_RATE_HZ 500000
/* The filters blank both ends, and less would leave no room for a spike. */
#define LEAST_ROWS (2 * RV_WINDOW)
/* Many cortical cells fire this slowly. */
#define SLOW_CELL_HZ 0.5
/* Changes with what the stages give, so that none kept by an earlier build is mixed in. */
#define STAGE_REVISION "4"

void rv_stages_clear(RvStages *stages) {
  g_clear_pointer(&stages->stream, rv_stream_free);
  g_clear_pointer(&stages->signal, rv_signal_chain_free);
  g_clear_pointer(&stages->chain, rv_chain_free);
  g_clear_pointer(&stages->calibration, g_variant_unref);
  g_clear_pointer(&stages->drift, g_variant_unref);
}

static GVariant *run_calibrate(RvJob *job, gpointer stages, GError **error) {
  return rv_calibrate(((RvStages *)stages)->stream, error);
}

static GVariant *run_drift(RvJob *job, gpointer stages, GError **error) {
  return rv_estimate_drift(((RvStages *)stages)->stream, error);
}

static GVariant *run_learn(RvJob *job, gpointer stages, GError **error) {
  return rv_learn(((RvStages *)stages)->stream, error);
}

/* Not a cached stage: that would hold every spike twice. */
RvSpikes *rv_stages_match(const RvStages *stages, GArray *templates, GArray *fates,
                          GError **error) {
  gint64 start = g_get_monotonic_time();
  RvSpikes *spikes = rv_require_memory(stages->stream->recording->path, "keeping its spikes",
                                       rv_estimate_match_bytes(stages->stream, templates), error)
                         ? rv_match(stages->stream, templates, fates, error)
                         : NULL;
  if (spikes)
    rv_signal_chain_report(stages->signal, spikes);
  rv_job_add_time(stages->stream->job, "match", start);
  return spikes;
}

/* What even the smallest sort reserves, though it touches little of it. */
static gboolean require_addresses(const char *path, GError **error) {
  gsize needed = LEAST_ADDRESSES + rv_linalg_count_unloaded_bytes(),
        left = rv_host_free_addresses();
  return needed <= left ||
         rv_fail(error, "%s: sorting it needs at least %zu MB more than ulimit allows", path,
                 ((needed - left) >> 20) + 1);
}

gboolean rv_stages_calibrate(RvStages *stages, RvJob *job, RvRecording *recording, GError **error) {
  if (!(recording->rate >= LEAST_RATE_HZ && recording->rate <= MOST_RATE_HZ))
    return rv_fail(
        error, "%s: the stream \"%s\" is sampled at %g Hz, and sorting spikes takes %d to %d Hz",
        recording->path, recording->name, recording->rate, LEAST_RATE_HZ, MOST_RATE_HZ);
  double signal_bytes = (double)sizeof(float[RV_PITCH]) * recording->channel_count;
  if (!require_addresses(recording->path, error) ||
      !rv_require_memory(recording->path, "sorting it", RV_SIGNALS_PER_CHUNK * signal_bytes, error))
    return FALSE;
  rv_job_progress(job, "Measuring noise", 0);
  if (!(stages->signal = rv_signal_chain_new(job, recording, error)))
    return FALSE;
  g_autofree char *input = g_strconcat(stages->signal->key, " " STAGE_REVISION, NULL);
  stages->chain = rv_chain_new(job, rv_sorter_params, input);
  stages->stream = rv_stream_new(job, stages->signal);
  if (stages->keeps)
    rv_stream_keep(stages->stream);
  stages->calibration = rv_chain_run(stages->chain, "calibrate", run_calibrate, stages, error);
  if (!stages->calibration)
    return FALSE;
  rv_stream_calibrate(stages->stream, g_variant_get_data(stages->calibration));
  return TRUE;
}

static gboolean check_length(const RvStream *stream, GError **error) {
  const RvRecording *recording = stream->recording;
  return recording->samples >= (gint64)LEAST_ROWS * stream->step ||
         rv_fail(error, "%s: it lasts only %.2g ms, which is too short to sort", recording->path,
                 1e3 * (double)recording->samples / recording->rate);
}

static void note_limits(const RvStream *stream) {
  const char *path = stream->recording->path;
  double seconds = MIN(stream->live_count * RV_CORE / stream->rate,
                       (double)stream->recording->samples / stream->recording->rate);
  if (stream->layout->count == 0)
    rv_job_note(stream->job,
                "%s: there is no signal to sort: every channel is flat, disabled or not a number",
                path);
  else if (seconds * SLOW_CELL_HZ < RV_LEAST_SPIKES)
    rv_job_note(stream->job,
                "%s: %.2g s is too short to find slow cells: a unit needs %d spikes, and so a rate "
                "of %.2g Hz",
                path, seconds, RV_LEAST_SPIKES, RV_LEAST_SPIKES / seconds);
}

GArray *rv_stages_learn(RvStages *stages, GError **error) {
  RvJob *job = stages->stream->job;
  const RvRecording *recording = stages->stream->recording;
  if (!check_length(stages->stream, error))
    return NULL;
  note_limits(stages->stream);
  stages->drift = rv_chain_run(stages->chain, "drift", run_drift, stages, error);
  if (!stages->drift)
    return NULL;
  const RvDrift *drift = g_variant_get_data(stages->drift);
  rv_stream_follow(stages->stream, drift);
  if (drift->bins > 0)
    rv_job_note(job, "%s: correcting %.0f µm of drift", recording->path, drift->high - drift->low);
  else if (rv_choice(job, RV_SET_DRIFT) == RV_ON)
    rv_job_note(job, "%s: drift is not corrected, although drift=on: %s", recording->path,
                recording->has_positions
                    ? "that takes closely spaced sites along a shank, and enough spikes"
                    : "nothing says where its sites lie. Give a probe with --probe");
  g_autoptr(GVariant) templates = rv_chain_run(stages->chain, "learn", run_learn, stages, error);
  return templates ? rv_unpack_templates(templates) : NULL;
}
