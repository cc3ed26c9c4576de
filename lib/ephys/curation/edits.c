/* Merges, splits and labels, each made into a step. */
#include "lib/ephys/curation/curation-private.h"

#include "api/metric.h"
#include "compute/order.h"
#include "lib/ephys/curation/cell.h"
#include "lib/ephys/sorting/unit-private.h"

/* A part that keeps this much of a unit keeps its waveform too. */
#define NEARLY_ALL 0.9

static GPtrArray *new_unit_list(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)rv_unit_unref);
}

static GPtrArray *find_units(const RvCuration *curation, const GArray *ids, guint fewest,
                             GError **error) {
  g_autoptr(GPtrArray) units = new_unit_list();
  for (guint i = 0; i < ids->len; i++) {
    const RvUnit *unit = rv_sorting_find_unit(curation->sorting, g_array_index(ids, int, i));
    if (!unit) {
      (void)rv_fail(error, "There is no unit %d", g_array_index(ids, int, i));
      return NULL;
    }
    if (!g_ptr_array_find(units, unit, NULL))
      g_ptr_array_add(units, rv_unit_ref(unit));
  }
  return units->len >= fewest ||
                 rv_fail(error, "Select %s first", fewest > 1 ? "two or more units" : "a unit")
             ? g_steal_pointer(&units)
             : NULL;
}

static gboolean commit(RvCuration *curation, RvJob *job, const char *kind, const GPtrArray *before,
                       const GPtrArray *after, GError **error) {
  return rv_job_check(job, error) &&
         rv_curation_commit(curation, job,
                            rv_step_new(kind, curation->sorting->spikes, before, after), error);
}

static RvUnit *add_child(const RvSorting *sorting, const GArray *indices, const GPtrArray *parents,
                         GPtrArray *children) {
  RvUnit *unit = rv_unit_new(sorting->spikes, sorting->next_id + (int)children->len,
                             (guint32 *)indices->data, indices->len);
  rv_cell_set(unit, RV_LABEL_CELL, rv_cell_inherit(parents, RV_LABEL_CELL));
  g_autoptr(GList) columns = g_hash_table_get_keys(((const RvUnit *)parents->pdata[0])->tags);
  for (const GList *column = columns; column; column = column->next)
    rv_cell_set(unit, column->data, rv_cell_inherit(parents, column->data));
  g_ptr_array_add(children, unit);
  return unit;
}

static void average_waveforms(RvUnit *unit, const GPtrArray *parents, const RvSpikes *spikes) {
  g_autofree RvWaveform *waveforms = g_new(RvWaveform, parents->len);
  g_autofree float *weights = g_new(float, parents->len);
  double total = 0;
  for (guint i = 0; i < parents->len; i++)
    total += ((const RvUnit *)parents->pdata[i])->count;
  for (guint i = 0; i < parents->len; i++) {
    const RvUnit *parent = parents->pdata[i];
    waveforms[i] = parent->waveform;
    weights[i] = (float)(parent->count / total);
  }
  RvWaveform mean = rv_waveform_mix(spikes, waveforms, weights, (int)parents->len);
  rv_waveform_move(&unit->waveform, &mean);
}

gboolean rv_curation_merge(RvCuration *curation, RvJob *job, const GArray *ids, GError **error) {
  g_autoptr(GPtrArray) parents = find_units(curation, ids, 2, error), children = new_unit_list();
  if (!parents)
    return FALSE;
  const RvSpikes *spikes = curation->sorting->spikes;
  g_autoptr(GArray) duplicates = g_array_new(FALSE, FALSE, sizeof(guint32));
  g_autoptr(GArray) indices = rv_units_unite(parents, spikes, duplicates);
  average_waveforms(add_child(curation->sorting, indices, parents, children), parents, spikes);
  /* A folder gives every spike a unit, and undoing needs them back. */
  RvUnit *dropped =
      duplicates->len ? add_child(curation->sorting, duplicates, parents, children) : NULL;
  if (dropped) {
    dropped->label = RV_LABEL_NOISE;
    dropped->curated = TRUE;
    g_autofree char *id = g_strdup_printf("%d", ((const RvUnit *)children->pdata[0])->id);
    rv_unit_set_tag(dropped, RV_DUPLICATES_OF, id);
  }
  if (!commit(curation, job, "merge", parents, children, error))
    return FALSE;
  g_array_set_size(curation->selection, 1);
  if (dropped)
    rv_job_note(job, "%u spikes were counted twice. They are now unit %d, which is labelled noise",
                dropped->count, dropped->id);
  return TRUE;
}

static const RvUnit *find_owner(const RvSorting *sorting, const guint32 *spike) {
  const RvUnit *const *unit = (const RvUnit *const *)sorting->units->pdata;
  while (!bsearch(spike, (*unit)->spikes, (*unit)->count, sizeof *spike, rv_order_indices))
    unit++;
  return *unit;
}

static GPtrArray *find_owners(const RvSorting *sorting, const GArray *indices) {
  GPtrArray *owners = new_unit_list();
  g_autoptr(GArray) left = g_array_copy((GArray *)indices);
  while (left->len) {
    g_autoptr(GArray) all = left;
    const RvUnit *owner = find_owner(sorting, (guint32 *)all->data);
    GArray listed = {(char *)owner->spikes, owner->count};
    left = rv_unit_filter_spikes(&(RvUnit){.count = all->len, .spikes = (guint32 *)all->data},
                                 &listed, FALSE);
    g_ptr_array_add(owners, rv_unit_ref(owner));
  }
  return owners;
}

/* If the recording cannot be read, a part keeps the mean of its spikes' templates. */
static void add_part(const RvCuration *curation, RvJob *job, const GArray *indices,
                     const GPtrArray *parents, GPtrArray *children) {
  const RvSpikes *spikes = curation->sorting->spikes;
  RvUnit *part = add_child(curation->sorting, indices, parents, children);
  if (parents->len == 1 && part->count >= NEARLY_ALL * ((const RvUnit *)parents->pdata[0])->count)
    average_waveforms(part, parents, spikes);
  else if (curation->recording)
    rv_unit_read_waveform(job, part, curation->recording, spikes, NULL);
}

static gboolean are_spikes(const GArray *indices, const RvSpikes *spikes) {
  for (guint i = 1; i < indices->len; i++)
    if (g_array_index(indices, guint32, i) <= g_array_index(indices, guint32, i - 1))
      return FALSE;
  return indices->len > 0 && g_array_index(indices, guint32, indices->len - 1) < spikes->count;
}

gboolean rv_curation_split(RvCuration *curation, RvJob *job, const GArray *spikes, GError **error) {
  if (!are_spikes(spikes, curation->sorting->spikes))
    return rv_fail(error, "Lasso some spikes first");
  g_autoptr(GPtrArray) parents = find_owners(curation->sorting, spikes), children = new_unit_list();
  const RvUnit *first = parents->pdata[0];
  if (parents->len == 1 && first->count == spikes->len)
    return rv_fail(error, "The lasso holds all of unit %d, so there is nothing to split off",
                   first->id);
  add_part(curation, job, spikes, parents, children);
  for (guint i = 0; i < parents->len; i++) {
    g_autoptr(GArray) rest = rv_unit_filter_spikes(parents->pdata[i], spikes, FALSE);
    g_autoptr(GPtrArray) parent = g_ptr_array_new();
    g_ptr_array_add(parent, parents->pdata[i]);
    if (rest->len)
      add_part(curation, job, rest, parent, children);
  }
  return commit(curation, job, "split", parents, children, error);
}

gboolean rv_curation_split_automatically(RvCuration *curation, RvJob *job, int id, GError **error) {
  const RvUnit *unit = rv_sorting_find_unit(curation->sorting, id);
  if (!unit)
    return rv_fail(error, "There is no unit %d", id);
  g_autoptr(GArray) part = rv_unit_find_split(job->device, unit, curation->sorting->spikes);
  if (!part)
    return rv_job_check(job, error) &&
           rv_fail(error, "The spikes of unit %d form one cloud. Use the lasso to split it anyway",
                   id);
  return rv_curation_split(curation, job, part, error);
}

static GPtrArray *copy_units(const GPtrArray *units, const RvSpikes *spikes) {
  GPtrArray *copies = new_unit_list();
  for (guint i = 0; i < units->len; i++)
    g_ptr_array_add(copies, rv_unit_copy(units->pdata[i], spikes));
  return copies;
}

gboolean rv_curation_label(RvCuration *curation, RvJob *job, const GArray *ids, RvLabel label,
                           GError **error) {
  g_autoptr(GPtrArray) before = find_units(curation, ids, 1, error);
  g_autoptr(GPtrArray) after = before ? copy_units(before, curation->sorting->spikes) : NULL;
  for (guint i = 0; after && i < after->len; i++) {
    RvUnit *unit = after->pdata[i];
    unit->label = label;
    unit->curated = TRUE;
  }
  return after && commit(curation, job, "label", before, after, error);
}

gboolean rv_curation_tag(RvCuration *curation, RvJob *job, const GArray *ids, const char *column,
                         const char *text, GError **error) {
  g_autoptr(GPtrArray) before = rv_sorting_check_tag(curation->sorting, column, error)
                                    ? find_units(curation, ids, 1, error)
                                    : NULL;
  g_autoptr(GPtrArray) after = before ? copy_units(before, curation->sorting->spikes) : NULL;
  g_autofree char *plain = g_utf8_make_valid(text ? text : "", -1);
  for (char *letter = plain; *letter; letter++)
    *letter = g_ascii_iscntrl(*letter) ? ' ' : *letter;
  for (guint i = 0; after && i < after->len; i++)
    rv_unit_set_tag(after->pdata[i], column, g_strstrip(plain));
  return after && commit(curation, job, "label", before, after, error);
}

static gboolean has_tags_of(const RvUnit *unit, const RvUnit *other) {
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, other->tags);
  for (gpointer column, text; g_hash_table_iter_next(&iter, &column, &text);)
    if (g_strcmp0(rv_unit_get_tag(unit, column), text) != 0)
      return FALSE;
  return TRUE;
}

gboolean rv_curation_relabel(RvCuration *curation, RvJob *job, const RvSorting *wanted,
                             GError **error) {
  g_autoptr(GPtrArray) before = new_unit_list(), after = new_unit_list();
  for (guint i = 0; i < wanted->units->len; i++) {
    const RvUnit *unit = rv_sorting_get_unit(wanted, i),
                 *old = rv_sorting_find_unit(curation->sorting, unit->id);
    if (!old || (old->label == unit->label && old->curated == unit->curated &&
                 has_tags_of(old, unit) && has_tags_of(unit, old)))
      continue;
    g_ptr_array_add(before, rv_unit_ref(old));
    g_ptr_array_add(after, rv_unit_ref(unit));
  }
  g_array_set_size(curation->selection, 0);
  return after->len == 0 || commit(curation, job, "label", before, after, error);
}
