/* Recordings in memory with planted spikes, made without any of the product's code. */
#pragma once

#include "api/sorter.h"

#define SCENE_NOISE 10.0

/* What is left 0 takes a default. */
typedef struct {
  int channels, units;
  int shanks; /* the channels are dealt to them in turn */
  double rate, seconds;
  double hz;        /* of each unit */
  double gain;      /* of everything; negative turns the spikes over */
  double offset;    /* before the gain */
  double common;    /* the sd of noise that all channels share */
  double drift;     /* µm, from start to end; odd shanks go the other way */
  double late;      /* odd channels are sampled this share of a sample late */
  double pair_ms;   /* unit 1 fires some of its spikes this close to unit 0's */
  int pair_every;   /* one in so many */
  double sizes[2];  /* of the first two units, as multiples of scene_peak() */
  int rare;         /* the last unit fires only so many times */
  double shrinking; /* the first unit loses this share of its size from start to end */
  int complex;      /* one in so many of the first unit's spikes has three spikelets */
  int tired;        /* one in so many of the first unit's spikes is smaller and wider */
  gboolean blend;   /* the last unit looks like the first two together */
  gboolean regular; /* spikes are evenly spaced */
} ScenePlan;

typedef struct {
  ScenePlan plan;
  RvRecording *recording;
  float *frames;     /* the recording's; a test may spoil them */
  GPtrArray *trains; /* by unit: a GArray of gint64 */
} Scene;

Scene *scene_new(ScenePlan plan);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

/* hits / (hits + misses + false spikes) within 0.4 ms, of the sorted unit that fits best. */
double scene_accuracy(const Scene *scene, int unit, const RvSorting *sorting, const RvUnit **best);
/* The depth and the trough's size of a planted unit. */
double scene_depth(const Scene *scene, int unit);
double scene_peak(int unit);
