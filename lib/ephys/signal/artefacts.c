/* Artefacts from afar: light, current, muscle, licks and knocks. Where nearly all sites of a zone
 * are large at once, the strongest source is fitted. If it reaches farther than a cell can, it is
 * subtracted from every site. What still stands out after that is blanked. */
#include "lib/ephys/signal/source.h"

/* A suspect run of cells is widened by its own length, within these, to take in its tails. */
#define LEAST_TAIL_CELLS 2
#define MOST_TAIL_CELLS 8
#define SLOW_SECONDS 0.002
#define JUMP_SECONDS 0.0002
#define SWELL_CELLS 3

enum { QUIET, TAIL, LASTING, SUSPECT };

typedef struct {
  Chunk *chunk;
  int *good, good_count;     /* channels */
  const float *sums, *sizes; /* as RvPoolArgs has them, or NULL once the signal has changed */
  int *struck, struck_count; /* the channels on which the last window's first source was huge */
} Search;

static void pool(Search *search) {
  Chunk *chunk = search->chunk;
  const Chain *chain = chunk->chain;
  gsize values = (gsize)chain->zones->len * RV_ROWS;
  if (search->sums)
    return;
  search->sums = chunk->pools = chunk->pools ?: g_new0(float, 2 * values);
  float *pools = rv_lend(chain->device, chunk->pools, 2 * sizeof(float) * values, RV_LEND_OUT);
  RvPoolArgs args = {chunk_on_device(chunk),
                     chain->zone_starts->data,
                     chain->zone_blocks->data,
                     chain->zone_scales->data,
                     pools,
                     pools + values,
                     chunk->rows / RV_TILE};
  rv_launch(chain->device, &rv_pool_zones, (int)chain->zones->len * args.tiles, &args);
  rv_device_sync(chain->device, NULL);
  search->sizes = search->sums + values;
}

static const Zone *get_zone(const Search *search, int zone) {
  return &g_array_index(search->chunk->chain->zones, Zone, zone);
}

static gboolean is_suspect(const Search *search, int zone, int cell) {
  const float *sizes = search->sizes + (gsize)zone * RV_ROWS + (gsize)cell * RV_RUN;
  const float least = SUSPECT_SHARE * (float)get_zone(search, zone)->count;
  int over = 0;
  for (int row = 0; row < RV_RUN; row++)
    over |= sizes[row] > least;
  return over;
}

/* Whether many sites, or one of a narrow zone, are raised for longer than by a spike. */
static gboolean is_swollen(const Search *search, int number, int cell) {
  const Zone *zone = get_zone(search, number);
  int first = CLAMP(cell - SWELL_CELLS / 2, 0, search->chunk->rows / RV_RUN - SWELL_CELLS);
  const float *sizes = search->sizes + (gsize)number * RV_ROWS + (gsize)first * RV_RUN;
  float usual = 0.8F / zone->limit, sum = 0, count = (float)zone->count;
  float raised = zone->narrow ? MIN(SWELL_SHARE * count, LONE_SWELL_SHARE) : SWELL_SHARE * count;
#pragma omp simd reduction(+ : sum)
  for (int row = 0; row < SWELL_CELLS * RV_RUN; row++)
    sum += sizes[row];
  return sum > (usual * count + raised * (1 - usual)) * SWELL_CELLS * RV_RUN;
}

/* Whether what the sites share is loud in most of a tile, as spikes do not make it. */
static gboolean is_lasting(const Search *search, int number, int tile) {
  const Zone *zone = get_zone(search, number);
  const float *sums = search->sums + (gsize)number * RV_ROWS + (gsize)tile * RV_TILE;
  const float least = LASTING_RATIO * zone->shared / zone->limit * (float)zone->count;
  int over = 0;
#pragma omp simd reduction(+ : over)
  for (int row = 0; row < RV_TILE; row++)
    over += fabsf(sums[row]) > least;
  return !zone->narrow && 5 * over > 2 * RV_TILE;
}

static void mark_cells(const Search *search, int zone, guint8 *marks) {
  int cells = search->chunk->rows / RV_RUN;
  /* There a window is blanked whole, which costs more. */
  int most_tail = get_zone(search, zone)->narrow ? MOST_TAIL_CELLS / 2 : MOST_TAIL_CELLS;
  for (int tile = 0; tile < cells / RV_TILE_CELLS; tile++)
    memset(marks + (gsize)tile * RV_TILE_CELLS, is_lasting(search, zone, tile) ? LASTING : QUIET,
           RV_TILE_CELLS);
  for (int cell = 0; cell < cells; cell++)
    if (!marks[cell] && (is_swollen(search, zone, cell) || is_suspect(search, zone, cell)))
      marks[cell] = SUSPECT;
  for (int first = 0, end; first < cells; first = end + 1) {
    for (end = first; end < cells && marks[end] > TAIL;)
      end++;
    int tail = end > first ? CLAMP(end - first, LEAST_TAIL_CELLS, most_tail) : 0;
    for (int cell = MAX(first - tail, 0); cell < MIN(end + tail, cells); cell++)
      marks[cell] = MAX(marks[cell], TAIL);
  }
}

static gboolean is_slow(const float *wave, int length, double rate) {
  int span = (int)(SLOW_SECONDS * rate);
  float sum = 0, slow = 0, all = 0;
  for (int row = 0; row < length + span; row++) {
    float entering = row < length ? wave[row] : 0;
    sum += entering - (row >= span ? wave[row - span] : 0);
    slow += sum * sum;
    all += entering * entering;
  }
  return slow > SLOW_SHARE * all * (float)(span * span);
}

/* Whether a wave jumps from one level to another, as where light or current is switched. */
static gboolean is_step(const float *wave, int length, double rate) {
  int jump = (int)lround(JUMP_SECONDS * rate), span = (int)(SLOW_SECONDS / 2 * rate), at = 0;
  for (int row = 0; row + jump < length; row++)
    at = fabsf(wave[row + jump] - wave[row]) > fabsf(wave[at + jump] - wave[at]) ? row : at;
  float rise = wave[at + jump] - wave[at], height = 0;
  if (at < span + 1 || at + jump + 2 + span > length)
    return FALSE;
  for (int row = 0; row < span; row++)
    height += (wave[at + jump + 2 + row] - wave[at - 2 - row]) / (float)span;
  return fabsf(rise) > STEP_JUMP && height * copysignf(1, rise) > STEP_HEIGHT;
}

static gboolean is_steady(const float *wave, int length) {
  int over = 0;
  for (int row = 0; row < length; row++)
    over += fabsf(wave[row]) > STEADY_SHARE;
  return length > RV_TILE / 2 && 2 * over > length;
}

typedef struct {
  int zone, first, end;   /* cells */
  gboolean opens, closes; /* whether quiet cells lie before it, and after */
  gboolean lasting;
  int sources;    /* that have been removed */
  float far;      /* the largest size on far sites of what was no cell */
  guint32 crests; /* a bit for each of its cells in which the first source was near its peak */
} Window;

static gboolean is_artefact(const Window *window, Reach reach, const float *wave, double rate) {
  int length = (window->end - window->first) * RV_RUN;
  float swing = rv_measure_swing(wave, length, rate);
  if ((reach.peak > LEAST_STEP_SD && is_step(wave, length, rate)) ||
      (reach.peak > LEAST_SWING_SD && swing > RV_MOST_SWING))
    return TRUE;
  gboolean wide = reach.far > MAX(LEAST_FAR_SD, WIDE_REACH * reach.peak);
  if (window->sources > 0)
    return wide || (reach.peak > LEAST_STEADY_SD && is_steady(wave, length));
  if (!reach.whole || (window->lasting && wide))
    return reach.whole;
  gboolean flat = reach.far > MIN(FLAT_REACH * reach.peak, HUGE_FAR_SD) ||
                  reach.outskirts > EVEN_SHARE * reach.peak;
  return reach.far * reach.far > LEAST_FAR_SD * MAX(reach.peak, LEAST_FAR_SD) &&
         (flat || (wide && (is_slow(wave, length, rate) || swing > WIDE_SWING)));
}

static void taper(float *wave, int length, Window window) {
  for (int row = 0; row < RV_RUN; row++) {
    float share = ((float)row + 0.5F) / RV_RUN;
    wave[row] *= window.opens ? share : 1;
    wave[length - 1 - row] *= window.closes ? share : 1;
  }
}

static void blank_zone(Search *search, int number, int first, int end) {
  const Zone *zone = get_zone(search, number);
  const RvChannel *channels = search->chunk->chain->head.recording->channels;
  for (int i = 0; i < zone->count; i++)
    if (i == 0 || channels[zone->channels[i]].shank != channels[zone->channels[i - 1]].shank)
      chunk_add_finding(search->chunk, FOUND_BLANK, channels[zone->channels[i]].shank,
                        first * RV_RUN, end * RV_RUN, 0);
}

/* On a narrow shank, subtracting an artefact would take most of each spike along. A step has long
 * tails, so its whole window is blanked. */
static void blank_switching(Search *search, const Window *window) {
  const Zone *zone = get_zone(search, window->zone);
  int length = (window->end - window->first) * RV_RUN, first = 0, last = length - 1;
  g_auto(Patch) patch =
      patch_new(search->chunk, zone->channels, zone->count, window->first * RV_RUN, length);
  float wave[RV_TILE], peak = patch_take_strongest_site(&patch, wave);
  double rate = search->chunk->chain->head.rate;
  if (peak < LEAST_STEP_SD || !is_step(wave, length, rate)) {
    if (peak < BLANKED_SWING_SD || rv_measure_swing(wave, length, rate) < RV_MOST_SWING)
      return;
    while (peak * fabsf(wave[first]) < NARROW_LIMIT_SD)
      first++;
    while (peak * fabsf(wave[last]) < NARROW_LIMIT_SD)
      last--;
  }
  blank_zone(search, window->zone, window->first + first / RV_RUN,
             window->first + last / RV_RUN + 1);
}

static void note_where_struck(Search *search, Window *window, const Patch *patch,
                              const float *wave) {
  for (int i = 0; i < patch->count; i++)
    if (fabsf(patch->sizes[i]) > STRUCK_SD)
      search->struck[search->struck_count++] = patch->channels[i];
  for (int row = 0; row < patch->length; row++)
    window->crests |= (guint32)(fabsf(wave[row]) > CREST_SHARE) << row / RV_RUN;
}

/* Returns whether the strongest source in the window was an artefact, and has been subtracted. */
static gboolean remove_source(Search *search, Window *window) {
  Chunk *chunk = search->chunk;
  const Zone *zone = get_zone(search, window->zone);
  int row = window->first * RV_RUN, length = (window->end - window->first) * RV_RUN;
  g_auto(Patch) near = patch_new(chunk, zone->channels, zone->count, row, length);
  float wave[RV_TILE];
  patch_take_widest_row(&near);
  Reach widest = patch_measure_reach(&near, NULL, chunk->chain);
  /* Otherwise a spike would often end the search for the further sources of a muscle. */
  gboolean steady = window->lasting && window->sources > 0;
  if (steady)
    patch_take_steadiest(&near, wave);
  patch_fit(&near, wave, steady);
  Reach reach = patch_measure_reach(&near, wave, chunk->chain);
  if (!is_artefact(window, reach, wave, chunk->chain->head.rate)) {
    if (!reach.whole && widest.far > WIDE_REACH * widest.peak)
      window->far = MAX(window->far, widest.far);
    return FALSE;
  }
  window->far = MAX(window->far, reach.far);
  if (window->sources == 0)
    note_where_struck(search, window, &near, wave);
  g_auto(Patch) all = {0};
  if (zone->count < search->good_count) {
    all = patch_new(chunk, search->good, search->good_count, row, length);
    patch_fit(&all, wave, TRUE);
  }
  patch_spare_spikes(all.values ? &all : &near, wave);
  taper(wave, length, *window);
  patch_subtract(all.values ? &all : &near, wave, chunk);
  if (reach.peak > DOUBTFUL_SD)
    memset(chunk->head.cleaned + window->first, TRUE, window->end - window->first);
  search->sums = NULL;
  return TRUE;
}

/* How many of the sites that were struck stand out in a cell. */
static int count_raised_sites(const Search *search, int cell) {
  g_auto(Patch) patch =
      patch_new(search->chunk, search->struck, search->struck_count, cell * RV_RUN, RV_RUN);
  int count = 0;
  for (int i = 0; i < patch.count; i++) {
    int over = 0;
    for (int row = 0; row < RV_RUN; row++)
      over |= fabsf(patch.values[i][row]) > LEFTOVER_SD;
    count += over;
  }
  return count;
}

/* Where each site has a time constant of its own, no few sources fit them all. What is left at a
 * crest then stands out on many sites, and would pass for spikes until it has faded on all. */
static void blank_leftovers(Search *search, const Window *window) {
  for (int cell = window->first; cell < window->end; cell++) {
    if (!(window->crests >> (cell - window->first) & 1) ||
        count_raised_sites(search, cell) <= LEFTOVER_SHARE * search->struck_count)
      continue;
    int first = cell;
    while (first > window->first && count_raised_sites(search, first - 1) > 0)
      first--;
    while (cell + 1 < window->end && count_raised_sites(search, cell + 1) > 0)
      cell++;
    blank_zone(search, window->zone, first - LEAST_TAIL_CELLS, cell + 1 + LEAST_TAIL_CELLS);
  }
}

/* Where the first window of some marked cells ends. A cut through the edge of an artefact would
 * hide its shape from both windows, so it goes where the sites are quietest. */
static int find_cut(const Search *search, int zone, int first, int end) {
  int parts = RV_GROUPS(end - first, RV_TILE_CELLS), best = first + (end - first) / parts;
  if (parts == 1)
    return best;
  float least = INFINITY;
  for (int cut = MAX(first + MOST_TAIL_CELLS, end - (parts - 1) * RV_TILE_CELLS);
       cut <= MIN(first + RV_TILE_CELLS, end - MOST_TAIL_CELLS); cut++) {
    const float *sizes = search->sizes + (gsize)zone * RV_ROWS + (gsize)cut * RV_RUN;
    float sum = 0;
    for (int row = -SWELL_CELLS * RV_RUN; row < SWELL_CELLS * RV_RUN; row++)
      sum += sizes[row];
    best = sum < least ? cut : best;
    least = MIN(least, sum);
  }
  return best;
}

/* Adds the windows that held an artefact. */
static void clean_zone(Search *search, int zone, GArray *cleaned) {
  int cells = search->chunk->rows / RV_RUN;
  guint8 marks[RV_CELLS];
  pool(search);
  mark_cells(search, zone, marks);
  guint32 tiles = 0;
  for (int cell = 0; cell < cells; cell++)
    tiles |= (guint32)(marks[cell] != QUIET) << cell / RV_TILE_CELLS;
  chunk_view(search->chunk, tiles); /* in one wait */
  for (int first = 0, end; first < cells; first = end + 1) {
    for (end = first; end < cells && marks[end];)
      end++;
    for (int start = first, cut; start < end; start = cut) {
      cut = find_cut(search, zone, start, end);
      Window window = {zone, start, cut, start == first, cut == end};
      window.lasting = memchr(marks + window.first, LASTING, window.end - window.first) != NULL;
      gboolean narrow = get_zone(search, zone)->narrow;
      if (narrow)
        blank_switching(search, &window);
      search->struck_count = 0;
      while (!narrow && window.sources < MOST_SOURCES && remove_source(search, &window))
        window.sources++;
      if (search->struck_count >= LEAST_ZONE_SITES)
        blank_leftovers(search, &window);
      if (window.sources > 0 || window.far > LEAST_CHAOS_SD)
        g_array_append_val(cleaned, window);
    }
  }
}

void artefacts_remove(Chunk *chunk) {
  const Chain *chain = chunk->chain;
  g_autofree int *good = g_new(int, chain->channels), *struck = g_new(int, chain->channels);
  g_autoptr(GArray) cleaned = g_array_new(FALSE, FALSE, sizeof(Window));
  Search search = {chunk, good, .struck = struck};
  for (int c = 0; c < chain->channels; c++)
    if (chain->sites[c].state == RV_CHANNEL_GOOD)
      good[search.good_count++] = c;
  for (guint zone = 0; zone < chain->zones->len; zone++)
    clean_zone(&search, (int)zone, cleaned);
  for (guint i = 0; i < cleaned->len; i++) {
    Window window = g_array_index(cleaned, Window, i);
    pool(&search);
    chunk_add_finding(chunk, FOUND_REMOVED, 0, window.first * RV_RUN, window.end * RV_RUN, 0);
    for (int cell = window.first; window.far > LEAST_CHAOS_SD && cell < window.end; cell++)
      if (is_suspect(&search, window.zone, cell))
        blank_zone(&search, window.zone, cell - LEAST_TAIL_CELLS, cell + 1 + LEAST_TAIL_CELLS);
  }
}
