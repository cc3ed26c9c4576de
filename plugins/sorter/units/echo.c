#include "sorter/units/echo.h"

#include "sorter/common/numeric.h"
#include "sorter/common/tuning.h"

/* Enough of a unit's spikes to tell a share to a few percent. */
#define MOST_TRIED 200
/* Bins of lag to each side, which span FLANK_MS. An echo keeps to two, and a synapse does not. */
#define SIDE_BINS 30
#define BINS (2 * SIDE_BINS)

/* A unit, as seen from the one whose echoes are sought. */
typedef struct {
  float ratio; /* the host's size over its own, or 0 if it is far or no smaller */
  float um;
  double most_share;       /* of its spikes that it may have near the host's, if it is a cell */
  int counts[BINS];        /* its spikes at each lag from those tried */
  int beyond;              /* and in as long a time past those lags */
  guint8 echoes[BINS + 2]; /* by bin, from 1 */
} Guest;

typedef struct {
  const RvAssigned *spikes;
  const gint32 *units; /* [spike]: its leading template */
  int count;
  double bin_samples;
  Guest *guests; /* [template] */
} Search;

static void compare_units(const RvMatchedSpikes *matched, const RvSection *sections, int host,
                          Guest *guests) {
  const RvMean *own = rv_matched_get_mean(matched, host);
  for (guint i = 0; i < matched->tallies->len; i++) {
    const RvMean *mean = rv_matched_get_mean(matched, (int)i);
    float um = rv_distance(sections[own->section].centre, sections[mean->section].centre);
    guests[i].ratio = 0;
    if (mean->energy < own->energy && um < FAR_FIELD_UM)
      guests[i] = (Guest){sqrtf(own->energy / mean->energy), um,
                          mean->energy > rv_square(LONE_SD) ? 1 - LONE_SHARE : WAKE_SHARE};
  }
}

/* Counts the spikes around one of the host's; or, given `echoes`, marks those that are. */
static void visit_around(const Search *search, int spike, guint8 *echoes) {
  for (int way = -1; way <= 1; way += 2)
    for (int i = spike + way; i >= 0 && i < search->count; i += way) {
      double bins =
          (double)(search->spikes[i].time - search->spikes[spike].time) / search->bin_samples;
      Guest *guest = &search->guests[search->units[i]];
      if (fabs(bins) >= (echoes ? SIDE_BINS : BINS))
        break;
      if (guest->ratio > 0 && echoes && guest->echoes[(int)(bins + SIDE_BINS) + 1])
        __atomic_store_n(&echoes[i], TRUE, __ATOMIC_RELAXED);
      else if (guest->ratio > 0 && !echoes)
        ++*(fabs(bins) < SIDE_BINS ? &guest->counts[(int)(bins + SIDE_BINS)] : &guest->beyond);
    }
}

/* Cells that one stimulus drives keep time too. So echoes must be most of the guest's spikes, of
 * which `own` go with those `tried`, or else small enough to be what the host leaves over. */
static gboolean find_echoes(Guest *guest, float own, float tried) {
  int total = 0, found = FALSE;
  for (int bin = 0; bin < BINS; bin++)
    total += guest->counts[bin];
  gboolean may_be_burst = guest->ratio * LEAST_BURST_SIZE < 1;
  gboolean shaded = guest->ratio * SHADOW_SHARE > 1 && guest->um < FIELD_REACH_UM;
  gboolean flanks = !may_be_burst && total > guest->most_share * own &&
                    total > 3 * guest->beyond + RV_LEAST_SPIKES;
  float chance = (float)total / SIDE_BINS;
  float least = MAX(MIN(ECHO_SHARE * own, shaded ? ECHOED_SHARE * tried : own) + chance,
                    4 * chance + RV_LEAST_SPIKES);
  int end = may_be_burst ? (int)(SIDE_BINS * (1 + WAKE_MS / FLANK_MS)) - 2 : BINS - 1;
  for (int bin = 0; bin < end; bin++)
    if (flanks || (float)(guest->counts[bin] + guest->counts[bin + 1]) > least) {
      memset(guest->echoes + bin, TRUE, 4);
      found = TRUE;
    }
  return found;
}

typedef struct {
  const RvMatchedSpikes *matched;
  const RvSection *sections;
  Search search; /* without guests */
  const RvBuckets *trains;
  guint8 *echoes; /* [spike] */
} Hosts;

static void mark_echoes_of(gpointer data, int host, int thread) {
  const Hosts *work = data;
  const guint32 *starts = work->trains->starts, *own = work->trains->members + starts[host];
  int size = (int)(starts[host + 1] - starts[host]), tried = MIN(size, MOST_TRIED);
  int templates = (int)work->matched->tallies->len;
  if (size < RV_LEAST_SPIKES)
    return;
  Search search = work->search;
  g_autofree Guest *guests = search.guests = g_new(Guest, templates);
  compare_units(work->matched, work->sections, host, guests);
  for (gint64 i = 0; i < tried; i++)
    visit_around(&search, (int)own[i * size / tried], NULL);
  gboolean found = FALSE;
  for (int i = 0; i < templates; i++) {
    float rarity = (float)(starts[i + 1] - starts[i]) / (float)size;
    found |= guests[i].ratio > 0 && find_echoes(&guests[i], rarity * (float)tried, (float)tried);
  }
  for (int i = 0; found && i < size; i++)
    visit_around(&search, (int)own[i], work->echoes);
}

void rv_drop_echoes(const RvMatchedSpikes *matched, const RvStream *stream,
                    RvAssignment *assignment) {
  RvAssigned *spikes = (RvAssigned *)assignment->spikes->data;
  int count = (int)assignment->spikes->len, templates = (int)matched->tallies->len;
  g_autofree gint32 *units = g_new(gint32, count + 1);
  for (int i = 0; i < count; i++)
    units[i] = assignment->sources[spikes[i].source].kin.leader % templates;
  g_auto(RvBuckets) trains = rv_buckets_new(units, count, templates);
  g_autofree guint8 *echoes = g_new0(guint8, count + 1);
  Search search = {spikes, units, count, FLANK_MS / SIDE_BINS / 1e3 * stream->recording->rate};
  rv_parallel_for(stream->job->device, templates, mark_echoes_of,
                  &(Hosts){matched, stream->layout->sections, search, &trains, echoes});
  guint kept = 0;
  for (int i = 0; i < count; i++)
    if (!echoes[i])
      spikes[kept++] = spikes[i];
  g_array_set_size(assignment->spikes, kept);
}
