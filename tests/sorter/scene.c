#include "scene.h"

#include <math.h>

#define ROW_UM 20.0

static gboolean read_frames(const RvRecording *recording, gint64 start, gint64 count, float *frames,
                            gsize stride, GError **error) {
  const float *all = recording->source;
  for (gint64 i = 0; i < count; i++)
    memcpy(frames + i * stride, all + (start + i) * recording->channel_count,
           sizeof(float) * recording->channel_count);
  return TRUE;
}

/* Close to normal, and quick. */
static double draw_noise(guint64 *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  int sum = 0;
  for (int shift = 16; shift < 64; shift += 8)
    sum += (int)(*state >> shift & 255);
  return (sum - 765) / 181.0;
}

double scene_peak(int unit) { return 90 + 45 * (unit % 4); }

double scene_depth(const Scene *scene, int unit) {
  double top = scene->recording->channels[scene->plan.channels - 1].y;
  return top * (unit + 0.5) / scene->plan.units;
}

static void add_spike(Scene *scene, int unit, double time, double share, double stretch) {
  const RvRecording *recording = scene->recording;
  double per_ms = recording->rate / 1e3;
  double drift = unit % scene->plan.shanks % 2 ? -scene->plan.drift : scene->plan.drift;
  double y = scene_depth(scene, unit) + drift * (time / (double)recording->samples - 0.5);
  double width = 0.13 + 0.04 * (unit % 3);
  double size = share * scene_peak(unit) * g_test_rand_double_range(0.92, 1.08);
  size *= unit < 2 && scene->plan.sizes[unit] ? scene->plan.sizes[unit] : 1;
  for (int c = 0; c < recording->channel_count; c++) {
    const RvChannel *channel = &recording->channels[c];
    double distance = hypot(channel->x - ROW_UM * (unit % 2), channel->y - y);
    if (channel->shank != unit % scene->plan.shanks || distance > 130)
      continue;
    double height = size / pow(1 + pow(distance / 28, 2), 1.5);
    for (gint64 i = MAX(0, (gint64)(time - per_ms));
         i < MIN(recording->samples, (gint64)(time + 2 * stretch * per_ms)); i++) {
      double ms = ((double)i + channel->sample_shift - time) / per_ms / stretch;
      scene->frames[i * recording->channel_count + c] +=
          (float)(height * (0.3 * exp(-pow((ms - 0.6) / 0.4, 2)) - exp(-pow(ms / width, 2))));
    }
  }
}

static void add_train(Scene *scene, int unit) {
  const ScenePlan *plan = &scene->plan;
  GArray *train = g_array_new(FALSE, FALSE, sizeof(gint64));
  g_ptr_array_add(scene->trains, train);
  const GArray *leader = scene->trains->pdata[0];
  gboolean follows = plan->pair_every && unit == 1;
  for (double time = 0.003 * plan->rate; !follows || train->len < leader->len;) {
    if (follows)
      time = (double)g_array_index(leader, gint64, train->len) +
             plan->rate * 1e-3 *
                 (train->len % plan->pair_every ? g_test_rand_double_range(4, 8)
                                                : g_test_rand_double_range(-1, 1) * plan->pair_ms);
    else if (plan->rare && unit == plan->units - 1)
      time += plan->rate * plan->seconds / (plan->rare + 0.5);
    else
      time += plan->rate * (plan->regular
                                ? 1 / plan->hz
                                : 0.01 - log(1 - g_test_rand_double()) * (1 / plan->hz - 0.01));
    if (time > (plan->seconds - 0.003) * plan->rate)
      break;
    gint64 sample = llround(time);
    g_array_append_val(train, sample);
    if (plan->blend && unit == plan->units - 1) {
      add_spike(scene, 0, time, 1, 1);
      add_spike(scene, 1, time, 1, 1);
    } else if (plan->tired && unit == 0 && train->len % plan->tired == 0)
      add_spike(scene, unit, time, 0.5, 1.6);
    else
      add_spike(scene, unit, time,
                1 - (unit == 0) * plan->shrinking * time / plan->rate / plan->seconds, 1);
    for (int n = 1; unit == 0 && plan->complex && train->len % plan->complex == 0 && n <= 3; n++)
      add_spike(scene, unit,
                time + plan->rate * 1e-3 * (1.7 * n + g_test_rand_double_range(-0.2, 0.2)), 0.3, 1);
  }
}

Scene *scene_new(ScenePlan plan) {
  plan.rate = plan.rate ? plan.rate : 30000;
  plan.seconds = plan.seconds ? plan.seconds : 4;
  plan.hz = plan.hz ? plan.hz : 20;
  plan.gain = plan.gain ? plan.gain : 1;
  plan.shanks = MAX(plan.shanks, 1);
  Scene *scene = g_new0(Scene, 1);
  scene->plan = plan;
  RvRecording *recording = scene->recording = rv_recording_new(
      "scene", "scene", plan.rate, plan.channels, (gint64)(plan.rate * plan.seconds));
  for (int c = 0; c < plan.channels; c++) {
    int row = c / plan.shanks / 2;
    recording->channels[c].shank = c % plan.shanks;
    recording->channels[c].x = ROW_UM * (c / plan.shanks % 2);
    recording->channels[c].y = ROW_UM * row;
    recording->channels[c].sample_shift = plan.late * (c % 2);
  }
  recording->has_positions = TRUE;
  recording->read = read_frames;
  recording->source = scene->frames = g_new0(float, recording->samples *plan.channels);
  recording->free_source = g_free;
  scene->trains = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  for (int unit = 0; unit < plan.units; unit++)
    add_train(scene, unit);

  guint64 state = (guint64)g_test_rand_int();
  for (float *frame = scene->frames; frame < scene->frames + recording->samples * plan.channels;
       frame += plan.channels) {
    double shared = plan.offset + plan.common * draw_noise(&state);
    for (int c = 0; c < plan.channels; c++)
      frame[c] = (float)(plan.gain * (frame[c] + shared + SCENE_NOISE * draw_noise(&state)));
  }
  return scene;
}

void scene_free(Scene *scene) {
  rv_recording_unref(scene->recording);
  g_ptr_array_unref(scene->trains);
  g_free(scene);
}

double scene_accuracy(const Scene *scene, int unit, const RvSorting *sorting, const RvUnit **best) {
  const GArray *train = scene->trains->pdata[unit];
  double accuracy = 0;
  for (guint u = 0; u < sorting->units->len; u++) {
    const RvUnit *found = sorting->units->pdata[u];
    double hits = 0;
    for (guint i = 0, j = 0; i < train->len && j < found->count;) {
      gint64 lag = sorting->spikes->times[found->spikes[j]] - g_array_index(train, gint64, i);
      gboolean hit = fabs((double)lag) <= 0.4e-3 * scene->plan.rate;
      hits += hit;
      i += hit || lag > 0;
      j += hit || lag < 0;
    }
    if (hits / (train->len + found->count - hits) > accuracy) {
      accuracy = hits / (train->len + found->count - hits);
      *best = found;
    }
  }
  return accuracy;
}
