/* Greedy pursuit: screen the residual, fit the candidates from the strongest down, then fit again
 * those that collide, each with its neighbours out of the way. */
#include "sorter/match/matcher.h"

#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"
#include "sorter/signal/detect.h"

#define COLLISION_TICKS (32 * RV_TICKS)
#define CELL_ROWS 16
#define SCREENS 3
/* The rows around its peak that a fit may read or change. */
#define ROWS_BEFORE (RV_BEFORE + 3 * RV_RUN / 2)
#define ROWS_AFTER (RV_WINDOW - RV_BEFORE + 2 * RV_RUN)

typedef struct {
  guint event;
  int limit; /* as RvFitTask has it */
} Task;

typedef struct {
  const RvMatcher *matcher;
  RvChunk *chunk;
  RvTemplateBank bank;
  int explained; /* the template in the first slot, or -1 if the chunk holds a recording */
  GArray *events;
  GArray *tasks;       /* waiting */
  const GArray *slots; /* RvCandidate: all that there is in a silent chunk; or NULL */
} Pursuit;

static RvCandidate *event_at(const Pursuit *pursuit, guint index) {
  return &g_array_index(pursuit->events, RvCandidate, index);
}

static void queue(Pursuit *pursuit, guint event) {
  int tick = event_at(pursuit, event)->tick, row = tick / RV_TICKS;
  Task task = {event, pursuit->explained < 0 ? pursuit->matcher->count
                                             : pursuit->explained + rv_slot_at(tick)};
  if (row >= ROWS_BEFORE && row < RV_ROWS - ROWS_AFTER)
    g_array_append_val(pursuit->tasks, task);
}

/* The waves that touch one block of the residual for a stretch of time. */
typedef struct {
  guint64 taken; /* a bit for each of the first */
  int end;
} Claims;

/* The first wave after all that touch the same part of the residual as an event. In order of time
 * that makes long chains, for each link of which a GPU would wait. There, the first free one will
 * do.
 */
static int claim_wave(const Pursuit *pursuit, const RvCandidate *event, gboolean any_free,
                      Claims (*claims)[RV_ROWS / CELL_ROWS]) {
  RvTemplateRange reach = pursuit->matcher->reach[event->seed];
  int first = (event->tick / RV_TICKS - ROWS_BEFORE) / CELL_ROWS;
  int last = (event->tick / RV_TICKS + ROWS_AFTER) / CELL_ROWS;
  Claims all = {0};
  for (int block = reach.first; block <= reach.last; block++)
    for (const Claims *cell = claims[block] + first; cell <= claims[block] + last; cell++)
      all = (Claims){all.taken | cell->taken, MAX(all.end, cell->end)};
  int wave = any_free && ~all.taken ? __builtin_ctzll(~all.taken) : all.end;
  guint64 bit = wave < 64 ? (guint64)1 << wave : 0;
  for (int block = reach.first; block <= reach.last; block++)
    for (Claims *cell = claims[block] + first; cell <= claims[block] + last; cell++)
      *cell = (Claims){cell->taken | bit, MAX(cell->end, wave + 1)};
  return wave;
}

typedef enum { ANY_ORDER, STRONGEST_FIRST } Sequence;

/* Runs the tasks in waves of independent ones, which comes to the same as one after another.
 * Within a wave they go by section, so that templates stay in the cache. */
static void run_tasks(Pursuit *pursuit, const RvKernel *kernel, Sequence sequence, float steady) {
  const RvMatcher *matcher = pursuit->matcher;
  const RvStream *stream = matcher->stream;
  RvChunk *chunk = pursuit->chunk;
  int count = (int)pursuit->tasks->len;
  const Task *tasks = (const Task *)pursuit->tasks->data;
  if (count == 0) {
    rv_device_sync(chunk->device, NULL); /* to stay in step with the other chunks */
    return;
  }
  gboolean any_free = sequence == ANY_ORDER && rv_device_get_kind(chunk->device) != RV_DEVICE_CPU;
  g_autofree void *claims = g_new0(Claims, stream->blocks * (RV_ROWS / CELL_ROWS));
  g_autofree float *waves = g_new(float, count);
  for (int i = 0; i < count; i++) {
    const RvCandidate *event = event_at(pursuit, tasks[i].event);
    waves[i] = (float)claim_wave(pursuit, event, any_free, claims) +
               0.9F * (float)matcher->templates[event->seed].mean.section /
                   (float)stream->layout->section_count;
  }
  g_autofree int *order = rv_argsort(waves, count);
  g_autofree RvFitTask *sorted = g_new(RvFitTask, count);
  for (int i = 0; i < count; i++)
    sorted[i] = (RvFitTask){*event_at(pursuit, tasks[order[i]].event), tasks[order[i]].limit};

  guint known = pursuit->events->len, guests = kernel == &rv_uncover ? count : 0;
  g_array_set_size(pursuit->events, known + guests);
  RvFitArgs args = {
      pursuit->bank,
      chunk->white->data,
      rv_lend(chunk->device, sorted, sizeof *sorted * count, RV_LEND_BOTH),
      stream->interpolator->data,
      matcher->stiffness,
      matcher->exposures,
      rv_lend(chunk->device, event_at(pursuit, known), sizeof(RvCandidate) * guests, RV_LEND_OUT),
      steady};
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && (int)waves[order[end]] == (int)waves[order[first]])
      end++;
    rv_launch(chunk->device, kernel, end - first, &args);
    args.tasks += end - first, args.guests += guests ? end - first : 0;
  }
  if (!rv_device_sync(chunk->device, NULL))
    g_array_set_size(pursuit->events, known);
  for (int i = 0; i < count; i++)
    *event_at(pursuit, tasks[order[i]].event) = sorted[i].event;
  g_array_set_size(pursuit->tasks, 0);
}

/* Drops the candidates that came to nothing, and puts the rest in order. */
static void tidy(Pursuit *pursuit) {
  guint kept = 0;
  for (guint i = 0; i < pursuit->events->len; i++) {
    RvCandidate event = *event_at(pursuit, i);
    if (event.unit < 0)
      continue;
    event.section = pursuit->matcher->templates[event.unit].mean.section;
    *event_at(pursuit, kept++) = event;
  }
  g_array_set_size(pursuit->events, kept);
  rv_sort_by_time(pursuit->events);
}

/* The tiles and blocks of the screen that a round's spikes may have uncovered something in. */
static guint8 *mark_changes(const Pursuit *pursuit, int round) {
  const RvMatcher *matcher = pursuit->matcher;
  int blocks = matcher->screen.bank.blocks;
  guint8 *changed = g_new0(guint8, RV_TILES * blocks);
  for (guint i = 0; i < pursuit->events->len; i++) {
    const RvCandidate *event = event_at(pursuit, i);
    const RvTemplateRange *range = &matcher->screens[event->unit];
    int row = event->tick / RV_TICKS;
    for (int tile = (row - RV_BEFORE) / RV_TILE;
         event->round == round && tile <= MIN((row + RV_BEFORE) / RV_TILE, RV_TILES - 1); tile++)
      memset(changed + tile * blocks + range->first, 1, range->last - range->first + 1);
  }
  return changed;
}

/* The same for what lies in slots. */
static guint8 *mark_slots(const RvMatcher *matcher, const GArray *slots) {
  const RvSection *sections = matcher->stream->layout->sections;
  int blocks = matcher->screen.bank.blocks,
      width = rv_device_get_width(matcher->stream->job->device);
  guint8 *near = g_new0(guint8, RV_TILES * blocks);
  for (guint i = 0; i < slots->len; i++) {
    RvCandidate slot = g_array_index(slots, RvCandidate, i);
    int first = (slot.tick / RV_TICKS - RV_BEFORE) / RV_TILE;
    int last = (slot.tick / RV_TICKS - RV_BEFORE + RV_WINDOW) / RV_TILE;
    for (int filter = 0; filter < matcher->count; filter++)
      if (rv_distance(sections[slot.section].centre,
                      sections[matcher->templates[matcher->screened[filter]].mean.section].centre) <
          FIELD_REACH_UM)
        near[first * blocks + filter / width] = near[last * blocks + filter / width] = TRUE;
  }
  return near;
}

static void queue_candidates(Pursuit *pursuit, int round) {
  const RvMatcher *matcher = pursuit->matcher;
  RvChunk *chunk = pursuit->chunk;
  g_autofree guint8 *changed = round > 0        ? mark_changes(pursuit, round - 1)
                               : pursuit->slots ? mark_slots(matcher, pursuit->slots)
                                                : NULL;
  g_autoptr(GArray) peaks = rv_filters_screen(&matcher->screen, chunk->device, chunk->white, FALSE,
                                              changed, &chunk->screen);
  for (guint i = 0; i < peaks->len; i++) {
    RvPeak peak = g_array_index(peaks, RvPeak, i);
    RvCandidate event = {
        .tick = peak.tick, .unit = -1, .seed = matcher->screened[peak.filter], .round = round};
    g_array_append_val(pursuit->events, event);
    queue(pursuit, pursuit->events->len - 1);
  }
}

/* Which events lie near another, where one of the two is from `round` or later. */
static gboolean *find_collisions(const RvMatcher *matcher, const GArray *events, int round) {
  const RvSection *sections = matcher->stream->layout->sections;
  const RvCandidate *list = (const RvCandidate *)events->data;
  gboolean *collides = g_new0(gboolean, events->len);
  for (guint i = 0; i < events->len; i++)
    for (guint j = i + 1; j < events->len && list[j].tick - list[i].tick < COLLISION_TICKS; j++)
      if (MAX(list[i].round, list[j].round) >= round &&
          rv_distance(sections[list[i].section].centre, sections[list[j].section].centre) <
              NEIGHBOUR_UM)
        collides[i] = collides[j] = TRUE;
  return collides;
}

static void queue_chosen(Pursuit *pursuit, const gboolean *chosen) {
  for (guint i = 0; i < pursuit->events->len; i++)
    if (chosen[i])
      queue(pursuit, i);
}

static void uncover(Pursuit *pursuit) {
  for (guint i = 0; i < pursuit->events->len; i++)
    if (rv_can_hide_spikes(&pursuit->matcher->templates[event_at(pursuit, i)->unit]))
      queue(pursuit, i);
  run_tasks(pursuit, &rv_uncover, ANY_ORDER, 0);
  tidy(pursuit);
}

static void fit_candidates(Pursuit *pursuit, int round) {
  queue_candidates(pursuit, round);
  run_tasks(pursuit, &rv_fit, STRONGEST_FIRST, 0);
  tidy(pursuit);
}

static void refit_collisions(Pursuit *pursuit, int round, float steady) {
  g_autofree gboolean *collides = find_collisions(pursuit->matcher, pursuit->events, round);
  queue_chosen(pursuit, collides);
  run_tasks(pursuit, &rv_fit, ANY_ORDER, steady);
  tidy(pursuit);
}

/* Learning needs most spikes, and not all: it detects what is left. */
static void pursue(Pursuit *pursuit) {
  gboolean thorough = pursuit->matcher->thorough;
  for (int round = 0; pursuit->matcher->count > 0 && round < (thorough ? SCREENS : 1); round++) {
    fit_candidates(pursuit, round);
    if (thorough)
      refit_collisions(pursuit, round, 0);
    refit_collisions(pursuit, round, STEADY_SD);
  }
  if (thorough)
    uncover(pursuit);
}

GArray *rv_pursue_slots(const RvMatcher *matcher, RvChunk *chunk, const GArray *slots) {
  g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(Task));
  Pursuit pursuit = {matcher,
                     chunk,
                     rv_matcher_expand(matcher, chunk, TRUE),
                     -1,
                     g_array_new(FALSE, FALSE, sizeof(RvCandidate)),
                     tasks,
                     slots};
  pursue(&pursuit);
  return pursuit.events;
}

GArray *rv_pursue(const RvMatcher *matcher, RvChunk *chunk) {
  return rv_pursue_slots(matcher, chunk, NULL);
}

void rv_release_spikes(const RvMatcher *matcher, RvChunk *chunk, GArray *events,
                       const gboolean *chosen) {
  g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(Task));
  Pursuit pursuit = {matcher, chunk, rv_matcher_get_bank(matcher, chunk), -1, events, tasks};
  queue_chosen(&pursuit, chosen);
  for (guint i = 0; i < tasks->len; i++)
    g_array_index(tasks, Task, i).limit = 0;
  run_tasks(&pursuit, &rv_fit, ANY_ORDER, 0);
  tidy(&pursuit);
}

typedef struct {
  const RvMatcher *matcher;
  RvExplanation *explanations;
} Explaining;

/* Refitting a spike that was never subtracted from silence puts its template there. */
static void explain_slots(gpointer data, int index, int place) {
  const Explaining *work = data;
  const RvMatcher *matcher = work->matcher;
  const RvStream *stream = matcher->stream;
  RvChunk *chunk = &stream->chunks[place];
  rv_chunk_silence(chunk);
  g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(Task));
  g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(RvCandidate));
  Pursuit pursuit = {matcher,          chunk,  rv_matcher_expand(matcher, chunk, FALSE),
                     index * RV_SLOTS, events, tasks};
  for (int slot = 0, unit = pursuit.explained; slot < RV_SLOTS && unit < matcher->count;
       slot++, unit++) {
    RvCandidate event = {.tick = rv_slot_get_tick(slot),
                         .unit = unit,
                         .seed = unit,
                         .section = matcher->templates[unit].mean.section,
                         .amplitude = 1};
    g_array_append_val(events, event);
    queue(&pursuit, slot);
  }
  g_autoptr(GArray) slots = g_array_copy(events);
  pursuit.slots = slots;
  run_tasks(&pursuit, &rv_fit, ANY_ORDER, 0);
  pursue(&pursuit);

  RvExplanation *explanations = work->explanations + pursuit.explained;
  for (guint i = 0; i < events->len; i++) {
    guint slot = rv_slot_at(event_at(&pursuit, i)->tick);
    if (slot >= slots->len)
      continue;
    RvExplanation *explanation = &explanations[slot];
    const RvCandidate *part = event_at(&pursuit, i);
    const RvTemplate *template = &matcher->templates[part->unit];
    float energy = rv_square(part->amplitude) * template->mean.energy;
    explanation->parts++;
    explanation->amplitude += part->amplitude;
    explanation->energy += energy;
    explanation->rate += energy / explanation->energy * (template->rate - explanation->rate);
  }
  const gint16 *left = rv_chunk_cut(chunk, slots, RV_SIGNAL_RESIDUAL, RV_BASIS);
  for (guint row = 0; row < slots->len * RV_BASIS; row++)
    for (int i = 0;
         i <
         stream->layout->sections[g_array_index(slots, RvCandidate, row / RV_BASIS).section].count;
         i++)
      explanations[row / RV_BASIS].left +=
          rv_square((float)left[row * stream->span + i] / RV_SNIPPET_SCALE);
}

RvExplanation *rv_explain_templates(const RvStream *stream, const GArray *templates) {
  g_autoptr(RvMatcher) matcher = rv_matcher_new(stream, templates, TRUE);
  Explaining work = {matcher, g_new0(RvExplanation, matcher->count)};
  rv_lockstep_for(stream->job->device, RV_GROUPS(matcher->count, RV_SLOTS), stream->slots,
                  explain_slots, &work);
  return work.explanations;
}
