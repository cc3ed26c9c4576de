#include "sorter/signal/filters.h"

#include "sorter/common/numeric.h"

/* Adds a filter's weights to its lane, in the block whose entries start at `start`. */
static void pack_footprint(const RvSiteWeights *footprint, int lane, int width, guint start,
                           GArray *offsets, GArray *weights) {
  for (int i = 0; i < footprint->count; i++) {
    if (footprint->weights[i] == 0)
      continue;
    gint32 offset = RV_OFFSET(footprint->channels[i], width);
    guint entry = start;
    while (entry < offsets->len && g_array_index(offsets, gint32, entry) != offset)
      entry++;
    if (entry == offsets->len) {
      g_array_append_val(offsets, offset);
      g_array_set_size(weights, offsets->len * width);
    }
    g_array_index(weights, float, entry *width + lane) += footprint->weights[i];
  }
}

static int find_home(const RvSiteWeights *footprint) {
  int best = 0;
  for (int i = 1; i < footprint->count; i++)
    best = fabsf(footprint->weights[i]) > fabsf(footprint->weights[best]) ? i : best;
  return footprint->channels[best];
}

void rv_filters_set(RvFilters *filters, RvDevice *device, const RvSeparableFilter *list, int count,
                    int tap_count, int centre) {
  int width = rv_device_get_width(device);
  int blocks = RV_GROUPS(count, width);
  g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(gint32));
  g_autoptr(GArray) weights = g_array_new(FALSE, TRUE, sizeof(float));
  g_autofree gint32 *starts = g_new0(gint32, blocks + 1);
  g_autofree float *taps = g_new0(float, blocks *tap_count *width);
  g_autofree float *floors = g_new0(float, blocks *width);
  filters->count = count;
  filters->homes = g_renew(int, filters->homes, count);
  for (int i = 0; i < count; i++) {
    filters->homes[i] = find_home(&list[i].footprint);
    int block = i / width;
    pack_footprint(&list[i].footprint, i % width, width, starts[block], offsets, weights);
    starts[block + 1] = (gint32)offsets->len;
    for (int tap = 0; tap < tap_count; tap++)
      taps[(block * tap_count + tap) * width + i % width] = list[i].taps[tap];
    floors[i] = list[i].floor;
  }
  g_autoptr(GByteArray) parcel = g_byte_array_new();
  gsize at_starts = rv_parcel_add(parcel, starts, sizeof(gint32) * (blocks + 1));
  gsize at_offsets = rv_parcel_add(parcel, offsets->data, sizeof(gint32) * offsets->len);
  gsize at_weights = rv_parcel_add(parcel, weights->data, sizeof(float) * weights->len);
  gsize at_taps = rv_parcel_add(parcel, taps, sizeof(float) * blocks * tap_count * width);
  gsize at_floors = rv_parcel_add(parcel, floors, sizeof(float) * blocks * width);
  void *base = rv_upload(device, &filters->memory, parcel->data, parcel->len);
  filters->bank = (RvFilterBank){base + at_starts,
                                 base + at_offsets,
                                 base + at_weights,
                                 base + at_taps,
                                 blocks,
                                 tap_count,
                                 centre};
  filters->floors = base + at_floors;
}

void rv_filters_clear(RvFilters *filters) {
  g_clear_pointer(&filters->memory, rv_buffer_unref);
  g_clear_pointer(&filters->homes, g_free);
}

void rv_filters_apply(const RvFilters *filters, RvDevice *device, const RvBuffer *input,
                      RvBuffer *output, int rows) {
  RvFilterArgs args = {filters->bank, input->data, output->data};
  rv_launch(device, &rv_filter, filters->bank.blocks * (rows / RV_TILE), &args);
}

static int by_place(gconstpointer left, gconstpointer right) {
  const RvPeak *a = left, *b = right;
  return a->filter - b->filter ?: a->tick - b->tick;
}

/* The order in which they were found depends on the threads, so it must not settle ties. */
static void sort_peaks(GArray *peaks) {
  RV_SORT_BY(peaks, RvPeak, -item->score);
  RvPeak *list = (RvPeak *)peaks->data;
  for (guint first = 0, end = 1; first < peaks->len; first = end++) {
    while (end < peaks->len && list[end].score == list[first].score)
      end++;
    if (end - first > 1)
      qsort(list + first, end - first, sizeof *list, by_place);
  }
}

/* As RvScreenArgs has `active`. */
static guint8 *scale_floors(const RvFilters *filters, int width, const guint8 *active,
                            const RvScreenScratch *scratch) {
  int blocks = filters->bank.blocks;
  guint8 *scales = g_malloc0(blocks * RV_TILES + 1);
  for (int group = 0; group < blocks * (RV_TILES - scratch->unused_rows / RV_TILE); group++) {
    float loudest = 1;
    for (int i = group % blocks * width;
         scratch->loudness && i < MIN((group % blocks + 1) * width, filters->count); i++)
      loudest =
          MAX(loudest, scratch->loudness[group / blocks * scratch->channels + filters->homes[i]]);
    scales[group] =
        !active || active[group] ? (guint8)MIN(RV_USUAL_FLOOR * loudest, G_MAXUINT8) : 0;
  }
  return scales;
}

GArray *rv_filters_screen(const RvFilters *filters, RvDevice *device, const RvBuffer *input,
                          gboolean either_sign, const guint8 *active, RvScreenScratch *scratch) {
  int blocks = filters->bank.blocks;
  gsize groups = (gsize)blocks * RV_TILES;
  g_autofree guint8 *scales = scale_floors(filters, rv_device_get_width(device), active, scratch);
  g_autofree RvPeak *found = NULL;
  gint32 count = blocks * RV_CELLS;
  for (int room = -1; room < count;) {
    room = count, count = 0;
    found = g_renew(RvPeak, found, room);
    RvScreenArgs args = {filters->bank,
                         input->data,
                         filters->floors,
                         rv_lend(device, scales, groups, RV_LEND_IN),
                         rv_lend(device, found, sizeof(RvPeak) * room, RV_LEND_OUT),
                         rv_lend(device, &count, sizeof count, RV_LEND_BOTH),
                         room,
                         either_sign};
    rv_launch(device, &rv_screen, (int)groups, &args);
    count = rv_device_sync(device, NULL) ? count : 0;
  }

  guint kept = 0;
  for (int i = 0; i < count; i++) {
    int row = found[i].tick / RV_TICKS;
    if (row >= RV_WINDOW && row < RV_ROWS - scratch->unused_rows - RV_WINDOW - RV_RUN)
      found[kept++] = found[i];
  }
  GArray *peaks = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(RvPeak)), found, kept);
  sort_peaks(peaks);
  return peaks;
}
