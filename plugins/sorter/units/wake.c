#include "sorter/units/wake.h"

#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"

typedef struct {
  RvPlace place;
  guint count;
  guint after, before, together; /* how many of its spikes lie so to a larger one */
  guint by_chance;               /* as `together`, at a lag where only chance would have them */
  guint complex;
  guint lone; /* clear spikes of its usual size, near no larger one */
} Train;

typedef struct {
  RvAssigned *spikes;
  float *sizes; /* [spike], in sd of the noise */
  int count;
  Train *trains; /* [template] */
  double per_ms;
  guint8 *attended; /* [spike]: whether a larger one may have made it */
  RvDevice *device;
} Scan;

/* Spikes are looked at in stretches, each from so many before it that no wake is that long. */
#define STRETCH 32768
#define LEAD_IN 1024

typedef struct {
  gint32 cause;
  guint8 together, by_chance;
} Origin;

typedef struct {
  const Scan *scan;
  int direction;
  Origin *origins; /* [spike] */
} Tracing;

/* `earlier` has the origins of `known` spikes, and ends with that of the one before this. */
static Origin find_origin(const Scan *scan, int direction, int i, const Origin *earlier,
                          int known) {
  const float *sizes = scan->sizes;
  RvPlace place = scan->trains[scan->spikes[i].source].place;
  Origin origin = {-1};
  for (int back = 1, j = i - direction; back <= known; back++, j -= direction) {
    double ms = (double)ABS(scan->spikes[i].time - scan->spikes[j].time) / scan->per_ms;
    if (ms > WAKE_MS)
      break;
    float um = rv_distance(place, scan->trains[scan->spikes[j].source].place);
    gboolean larger = sizes[j] > WAKE_SIZE_RATIO * sizes[i];
    origin.together |= larger & (ms < TOGETHER_MS) & (um < FAR_FIELD_UM);
    origin.by_chance |= larger & (ms > WAKE_MS - TOGETHER_MS) & (um < FAR_FIELD_UM);
    if (um >= FIELD_REACH_UM)
      continue;
    int cause = earlier[known - back].cause;
    if (cause < 0 || sizes[j] <= SHADOW_SHARE * sizes[cause] ||
        sizes[cause] <= WAKE_SIZE_RATIO * sizes[i])
      cause = larger ? j : -1;
    if (cause >= 0 && (origin.cause < 0 || sizes[cause] > sizes[origin.cause]))
      origin.cause = cause;
  }
  return origin;
}

static void trace_stretch(gpointer data, int index, int thread) {
  const Tracing *work = data;
  int count = work->scan->count, first = MAX(index * STRETCH - LEAD_IN, 0);
  g_autofree Origin *origins = g_new(Origin, LEAD_IN + STRETCH);
  for (int turn = first; turn < count && turn - index * STRETCH < STRETCH; turn++) {
    int spike = work->direction > 0 ? turn : count - 1 - turn;
    origins[turn - first] = find_origin(work->scan, work->direction, spike, origins, turn - first);
    if (turn >= index * STRETCH)
      work->origins[spike] = origins[turn - first];
  }
}

/* For each spike, the larger one in whose wake it lies, directly or through others of its own size;
 * or -1. A `direction` of -1 has time run backwards. */
static gint32 *find_causes(const Scan *scan, int direction) {
  g_autofree Origin *origins = g_new(Origin, scan->count + 1);
  rv_parallel_for(scan->device, RV_GROUPS(scan->count, STRETCH), trace_stretch,
                  &(Tracing){scan, direction, origins});
  gint32 *causes = g_new(gint32, scan->count + 1);
  for (int i = 0; i < scan->count; i++) {
    Train *own = &scan->trains[scan->spikes[i].source];
    causes[i] = origins[i].cause;
    *(direction > 0 ? &own->after : &own->before) += causes[i] >= 0;
    scan->attended[i] |= origins[i].together || causes[i] >= 0;
    own->together += origins[i].together;
    own->by_chance += origins[i].by_chance;
  }
  return causes;
}

/* In a population burst all cells lie near larger ones, but as often before them as after. A cell
 * that a stimulus drives along with them also fires alone. */
static gboolean is_wake(const Train *train) {
  if (train->lone > MAX(LONE_SHARE * train->count, RV_LEAST_SPIKES))
    return FALSE;
  guint most = MAX(train->after, train->before), least = MIN(train->after, train->before);
  return (train->together > train->by_chance + TOGETHER_SHARE * train->count &&
          2 * train->by_chance < train->together) ||
         (most > WAKE_SHARE * train->count && 2 * least < most);
}

/* A spike is complex if two sizeable ones lie in its wake, and one is of a template that only ever
 * does. */
enum { FOLLOWED = 1, FOLLOWED_TWICE = 2, BY_SPIKELET = 4, COMPLEX = 7 };

static guint8 *mark_complex(const Scan *scan, const gint32 *causes) {
  guint8 *marks = g_new0(guint8, scan->count + 1);
  for (int i = 0; i < scan->count; i++) {
    int cause = causes[i];
    if (cause < 0 || marks[cause] == COMPLEX || scan->sizes[i] < SHADOW_SHARE * scan->sizes[cause])
      continue;
    const Train *own = &scan->trains[scan->spikes[i].source];
    marks[cause] |= marks[cause] & FOLLOWED ? FOLLOWED_TWICE : FOLLOWED;
    marks[cause] |= is_wake(own) && own->after > 2 * own->before ? BY_SPIKELET : 0;
    scan->trains[scan->spikes[cause].source].complex += marks[cause] == COMPLEX;
  }
  return marks;
}

void rv_absorb_wakes(const RvMatchedSpikes *matched, const RvStream *stream, GArray *spikes) {
  int templates = (int)matched->tallies->len;
  g_autofree Train *trains = g_new0(Train, templates + 1);
  for (int i = 0; i < templates; i++)
    trains[i].place = stream->layout->sections[rv_matched_get_mean(matched, i)->section].centre;
  g_autofree float *sizes = g_new(float, spikes->len + 1);
  g_autofree guint8 *attended = g_new0(guint8, spikes->len + 1);
  Scan scan = {(RvAssigned *)spikes->data,    sizes,    (int)spikes->len,   trains,
               stream->recording->rate / 1e3, attended, stream->job->device};
  for (int i = 0; i < scan.count; i++) {
    RvAssigned spike = scan.spikes[i];
    trains[spike.source].count++;
    sizes[i] = rv_matched_get_spike(matched, spike.found)->amplitude *
               sqrtf(rv_matched_get_mean(matched, spike.source)->energy);
  }
  g_free(find_causes(&scan, -1));
  g_autofree gint32 *causes = find_causes(&scan, 1);
  for (int i = 0; i < scan.count; i++) {
    const RvFound *found = rv_matched_get_spike(matched, scan.spikes[i].found);
    trains[scan.spikes[i].source].lone +=
        !attended[i] && sizes[i] > LONE_SD && fabsf(found->amplitude - 1) < COPY_SIZE;
  }
  g_autofree guint8 *marks = mark_complex(&scan, causes);
  guint kept = 0;
  for (int i = 0; i < scan.count; i++) {
    RvAssigned spike = scan.spikes[i];
    const Train *own = &trains[spike.source];
    if (is_wake(own) || (causes[i] >= 0 && marks[causes[i]] == COMPLEX))
      continue;
    /* A cell that has them most of the time has only one kind of spike. */
    if (marks[i] == COMPLEX && own->complex >= RV_LEAST_SPIKES && 2 * own->complex < own->count)
      spike.source += templates;
    scan.spikes[kept++] = spike;
  }
  g_array_set_size(spikes, kept);
}
