/* Making a signal chain. */
#include "compute/digest.h"
#include "lib/ephys/signal/chain-private.h"

/* Changes with what the chain gives, so that no stage kept by an earlier build is mixed in. */
#define REVISION "2"
/* A smaller shank says too little of its gain by itself. */
#define LEAST_GROUP_SITES 4
/* What a survey holds for each channel. */
#define SURVEY_BYTES (64 << 10)

const char *rv_channel_state_name(RvChannelState state) {
  return (const char *const[]){"good", "dead", "noisy", "not used", "bridged", "filled in"}[state];
}

static void clear_reference(gpointer reference) {
  rv_buffer_unref(((Reference *)reference)->limits);
}
static void clear_zone(gpointer zone) { g_free(((Zone *)zone)->channels); }

static void group_channels(Chain *chain) {
  const RvChannel *channels = chain->head.recording->channels;
  g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
  g_autofree gint32 *keys = g_new(gint32, chain->channels);
  for (int c = 0; c < chain->channels; c++) {
    gpointer shank = GINT_TO_POINTER(channels[c].shank);
    gboolean used = !channels[c].disabled && !chain->plan.skipped[c];
    if (used && !g_hash_table_contains(numbers, shank))
      g_hash_table_insert(numbers, shank, GINT_TO_POINTER(chain->shank_count++));
    keys[c] = used ? GPOINTER_TO_INT(g_hash_table_lookup(numbers, shank)) : -1;
    chain->sites[c].state = used ? RV_CHANNEL_GOOD : RV_CHANNEL_DISABLED;
  }
  chain->shanks = rv_buckets_new(keys, chain->channels, chain->shank_count);
  for (int shank = 0, pooled = -1; shank < chain->shank_count; shank++) {
    int count = bucket_size(chain->shanks, shank);
    int group = count < LEAST_GROUP_SITES && pooled >= 0 ? pooled : chain->group_count++;
    pooled = count < LEAST_GROUP_SITES ? group : pooled;
    for (int i = 0; i < count; i++)
      keys[bucket_get(chain->shanks, shank)[i]] = group;
  }
  chain->groups = rv_buckets_new(keys, chain->channels, chain->group_count);
}

static char *make_key(const Chain *chain, GError **error) {
  const Plan *plan = &chain->plan;
  g_autofree char *recording = rv_recording_get_digest(chain->head.recording, error);
  g_autoptr(RvDigest) digest = rv_digest_new();
  double numbers[] = {plan->highpass, plan->lowpass, plan->reference, plan->spikes, plan->cleans};
  rv_digest_add_text(digest, REVISION);
  rv_digest_add_text(digest, recording);
  rv_digest_add(digest, numbers, sizeof numbers);
  rv_digest_add(digest, plan->skips->data, sizeof(RvBlank) * plan->skips->len);
  rv_digest_add(digest, plan->skipped, sizeof(gboolean) * chain->channels);
  return recording ? rv_digest_get(digest) : NULL;
}

static void publish_sites(Chain *chain) {
  RvSignalChain *head = &chain->head;
  head->states = g_new(RvChannelState, chain->channels);
  head->noise = g_new(float, chain->channels);
  head->referenced = g_new(gboolean, chain->channels);
  for (int c = 0; c < chain->channels; c++) {
    head->states[c] = chain->sites[c].state;
    head->noise[c] = chain->sites[c].noise;
    head->referenced[c] = chain->sites[c].referenced;
  }
}

static Chain *begin_on(RvDevice *device, RvJob *job, RvRecording *recording) {
  Chain *chain = g_new0(Chain, 1);
  chain->head.recording = rv_recording_ref(recording);
  chain->job = job;
  chain->device = rv_device_ref(device);
  chain->channels = recording->channel_count;
  chain->width = rv_device_get_width(device);
  chain->blocks = RV_GROUPS(chain->channels, chain->width);
  chain->sites = g_new0(Site, chain->channels);
  chain->gain_steps = g_array_new(FALSE, TRUE, sizeof(GainStep));
  chain->references = g_array_new(FALSE, FALSE, sizeof(Reference));
  g_array_set_clear_func(chain->references, clear_reference);
  chain->zones = g_array_new(FALSE, FALSE, sizeof(Zone));
  g_array_set_clear_func(chain->zones, clear_zone);
  return chain;
}

Chain *chain_begin(RvJob *job, RvRecording *recording) {
  return begin_on(job->device, job, recording);
}

static gboolean finish(Chain *chain, GError **error) {
  const RvRecording *recording = chain->head.recording;
  if (!rv_require_memory(recording->path, "filtering it", (double)SURVEY_BYTES * chain->channels,
                         error) ||
      !(chain->head.key = make_key(chain, error)))
    return FALSE;
  group_channels(chain);
  filter_design(chain);
  chain->chunk_count = RV_GROUPS(recording->samples, (gint64)RV_CORE * chain->head.step);
  chain->findings = g_new0(GArray *, chain->chunk_count + 1);
  if ((chain->plan.spikes || chain->plan.reference == REFERENCE_ON) && !chain_survey(chain, error))
    return FALSE;
  publish_sites(chain);
  return TRUE;
}

/* The host looks at every row of a survey, so a GPU takes over one that the CPU has made. */
gboolean chain_finish(Chain *chain, GError **error) {
  RvDevice *cpu = rv_device_get_cpu(chain->device);
  if (chain->survey || cpu == chain->device)
    return finish(chain, error);
  g_autoptr(RvSignalChain) head = &begin_on(cpu, chain->job, chain->head.recording)->head;
  Chain *scout = (Chain *)head;
  scout->plan = chain->plan;
  gboolean surveyed = finish(scout, error);
  scout->plan = (Plan){0};
  chain->survey = g_steal_pointer(&scout->survey);
  return surveyed && finish(chain, error);
}

RvSignalChain *rv_signal_chain_new(RvJob *job, RvRecording *prepared, GError **error) {
  g_autoptr(RvSignalChain) head = &chain_begin(job, prepared)->head;
  Chain *chain = (Chain *)head;
  return plan_read(&chain->plan, job, prepared, NULL, error) && chain_finish(chain, error)
             ? g_steal_pointer(&head)
             : NULL;
}

RvSignalChain *rv_signal_chain_recall(RvJob *job, RvRecording *recording, const RvSpikes *spikes,
                                      GError **error) {
  g_autoptr(RvJob) then = rv_job_new_child(job);
  rv_settings_free(then->settings);
  then->settings = spikes->settings ? rv_settings_copy(spikes->settings) : rv_settings_new();
  /* Another program's sorting went through none of them. */
  if (!spikes->settings)
    rv_settings_set(then->settings, signal_params[SET_PREPROCESS].name, "none");
  g_autoptr(RvRecording) prepared = rv_preprocess(then, recording, error);
  if (!prepared)
    return NULL;
  g_autoptr(RvSignalChain) head = &chain_begin(then, prepared)->head;
  Chain *chain = (Chain *)head;
  chain->own_job = g_steal_pointer(&then);
  return plan_read(&chain->plan, chain->job, prepared, spikes->blanks, error) &&
                 chain_finish(chain, error)
             ? g_steal_pointer(&head)
             : NULL;
}

void rv_signal_chain_free(RvSignalChain *chain) {
  Chain *self = (Chain *)chain;
  for (gint64 number = 0; number < self->chunk_count; number++)
    g_clear_pointer(&self->findings[number], g_array_unref);
  RvBuffer *buffers[] = {self->lowpass, self->zone_starts, self->zone_blocks, self->zone_scales,
                         self->ripple_table};
  for (gsize i = 0; i < G_N_ELEMENTS(buffers); i++)
    g_clear_pointer(&buffers[i], rv_buffer_unref);
  GArray *arrays[] = {self->plan.skips, self->gain_steps, self->references, self->zones};
  for (gsize i = 0; i < G_N_ELEMENTS(arrays); i++)
    g_clear_pointer(&arrays[i], g_array_unref);
  gpointer plain[] = {chain->key,         chain->states, chain->noise,  chain->referenced,
                      self->plan.skipped, self->sites,   self->findings};
  for (gsize i = 0; i < G_N_ELEMENTS(plain); i++)
    g_free(plain[i]);
  g_clear_pointer(&self->survey, g_variant_unref);
  rv_buckets_clear(&self->shanks);
  rv_buckets_clear(&self->groups);
  rv_recording_unref(chain->recording);
  g_clear_pointer(&self->own_job, rv_job_free);
  rv_device_unref(self->device);
  g_free(self);
}
