#include "export-members.h"

#include "api/memory.h"

/* Synapses that are listed at a time. */
#define BLOCK 150000

static void append(RvH5Stream *stream, const char *group, const char *name, RvH5 type, gsize rows,
                   gsize width, const void *values) {
  g_autofree char *path = g_strjoin("/", group, name, NULL);
  rv_h5_stream_append(stream, path, type, rows, width, values);
}

static void set_text(RvH5Stream *stream, const char *group, const char *name, const char *attribute,
                     const char *text) {
  g_autofree char *path = g_strjoin("/", group, name, NULL);
  rv_h5_stream_set_text(stream, path, attribute, text);
}

/* Members are all of one type, and all in group 0. */
static void set_membership(RvH5Stream *stream, const char *group, const char *kind, guint32 type,
                           gsize count) {
  g_autofree char *types = g_strdup_printf("%s/%s_type_id", group, kind);
  g_autofree char *groups = g_strdup_printf("%s/%s_group_id", group, kind);
  rv_h5_stream_fill(stream, types, H5T_NATIVE_UINT32, count, &type);
  rv_h5_stream_fill(stream, groups, H5T_NATIVE_UINT32, count, &(guint32){0});
}

void export_nodes(const Export *export, const char *group, int index) {
  const int size = g_array_index(export->network->populations, RvPopulation, index).size;
  g_autofree guint64 *ids = g_new(guint64, size);
  for (int k = 0; k < size; k++)
    ids[k] = k;
  append(export->stream, group, "node_id", H5T_NATIVE_UINT64, size, 0, ids);
  append(export->stream, group, "node_group_index", H5T_NATIVE_UINT64, size, 0, ids);
  set_membership(export->stream, group, "node", index, size);
  set_text(export->stream, group, "0", "model", MODEL_FILE);
}

typedef struct {
  const char *unit, *symbol;
  double per_si;
} WeightUnit;

/* Weights go in the units that NEST would take them in. */
static WeightUnit choose_weight_unit(const char *unit) {
  static const WeightUnit usual[] = {
      {"volt", "mV", 1e3}, {"amp", "pA", 1e12}, {"siemens", "nS", 1e9}};
  for (gsize k = 0; k < G_N_ELEMENTS(usual); k++)
    if (g_strcmp0(unit, usual[k].unit) == 0)
      return usual[k];
  return (WeightUnit){unit, unit ? unit : "", 1};
}

/* The columns of some edges, in one allocation. */
typedef struct {
  const char *group;
  gsize count;
  guint64 *sources, *targets;
  double *weights, *delays;
  guint32 *numbers;
} Block;

static Block *new_block(const char *group, gsize count) {
  Block *block = g_malloc(sizeof *block + count * (4 * sizeof(double) + sizeof(guint32)));
  guint64 *ids = (guint64 *)(block + 1);
  double *values = (double *)(ids + 2 * count);
  *block = (Block){
      group, count, ids, ids + count, values, values + count, (guint32 *)(values + 2 * count)};
  return block;
}

static void write_block(RvH5Stream *stream, gpointer data) {
  g_autofree Block *block = data;
  const char *group = block->group;
  append(stream, group, "source_node_id", H5T_NATIVE_UINT64, block->count, 0, block->sources);
  append(stream, group, "target_node_id", H5T_NATIVE_UINT64, block->count, 0, block->targets);
  append(stream, group, "edge_group_index", H5T_NATIVE_UINT32, block->count, 0, block->numbers);
  append(stream, group, "0/syn_weight", H5T_NATIVE_DOUBLE, block->count, 0, block->weights);
  append(stream, group, "0/delay", H5T_NATIVE_DOUBLE, block->count, 0, block->delays);
}

/* `ends` gathers the source and target of each edge, for the indices. */
static Block *list_block(const Export *export, const char *group, int index, int first, int rows,
                         GArray *ends[2]) {
  const RvProjection *projection =
      &g_array_index(export->network->projections, RvProjection, index);
  g_autoptr(GArray) synapses =
      rv_network_list_synapses(export->network, index, first, rows, 0, projection->target_count);
  if (export->saved && projection->plastic)
    rv_activity_apply_weights(export->saved, projection, synapses);
  const double per_si = choose_weight_unit(projection->weight_unit).per_si;
  const guint listed = ends[0]->len, count = synapses->len;
  guint32 *sources = (guint32 *)g_array_set_size(ends[0], listed + count)->data;
  guint32 *targets = (guint32 *)g_array_set_size(ends[1], listed + count)->data;
  Block *block = new_block(group, count);
  for (guint k = 0; k < count; k++) {
    const RvSynapse *synapse = &g_array_index(synapses, RvSynapse, k);
    block->sources[k] = sources[listed + k] = projection->source_first + synapse->source;
    block->targets[k] = targets[listed + k] = projection->target_first + synapse->target;
    block->weights[k] = synapse->weight * per_si;
    block->delays[k] = synapse->delay * 1e3;
    block->numbers[k] = listed + k;
  }
  return block;
}

typedef struct {
  guint32 first, end;
} Range;

/* Each node's runs of consecutive edges. */
typedef struct {
  const GArray *ends;
  int nodes;
  Range *by_node, *runs;
  guint32 run_count;
} Index;

/* A counting sort. */
static void build_index(gpointer indices, int which, int thread) {
  Index *index = (Index *)indices + which;
  const guint32 *node = (const guint32 *)index->ends->data, count = index->ends->len;
  Range *by_node = index->by_node = g_new0(Range, index->nodes);
  for (guint32 k = 0; k < count; k++)
    if (k == 0 || node[k] != node[k - 1])
      by_node[node[k]].end++;
  for (int n = 0; n < index->nodes; n++) {
    index->run_count += by_node[n].end;
    by_node[n].first = by_node[n].end = index->run_count - by_node[n].end;
  }
  Range *runs = index->runs = rv_new_large(Range, index->run_count + 1);
  for (guint32 first = 0, end = 1; first < count; first = end++) {
    while (end < count && node[end] == node[first])
      end++;
    Range *run = runs + by_node[node[first]].end++;
    *run = (Range){first, end};
    __builtin_prefetch(run + 8, 1); /* the processor cannot follow so many streams itself */
  }
}

static void write_indices(const Export *export, const char *group, Index indices[2]) {
  static const char *const names[] = {"source_to_target", "target_to_source"};
  rv_parallel_for(export->job->device, 2, build_index, indices);
  rv_h5_stream_wait(export->stream);
  for (int k = 0; k < 2; k++) {
    g_autofree Range *by_node = indices[k].by_node, *runs = indices[k].runs;
    g_autofree char *folder = g_strjoin("/", group, "indices", names[k], NULL);
    append(export->stream, folder, "node_id_to_ranges", H5T_NATIVE_UINT32, indices[k].nodes, 2,
           by_node);
    append(export->stream, folder, "range_to_edge_id", H5T_NATIVE_UINT32, indices[k].run_count, 2,
           runs);
  }
}

static GArray *new_ends(const RvProjection *projection) {
  guint room = (guint)((double)projection->synapses * 1.01); /* for an estimate that falls short */
  GArray *ends = g_array_sized_new(FALSE, FALSE, sizeof(guint32), room);
  rv_prefer_huge_pages(ends->data, room * sizeof(guint32));
  return ends;
}

void export_edges(const Export *export, const char *group, int index) {
  const RvProjection *projection =
      &g_array_index(export->network->projections, RvProjection, index);
  const RvPopulation *populations = (const RvPopulation *)export->network->populations->data;
  if (export->saved && export->saved->end_step && projection->plastic &&
      !rv_activity_find_weights(export->saved, projection->name))
    rv_job_note(export->job,
                "The weights of '%s' are those at the start, since the run's last are not at hand.",
                projection->name);
  g_autoptr(GArray) sources = new_ends(projection), targets = new_ends(projection);
  int rows = MAX(projection->source_count / (int)(1 + projection->synapses / BLOCK), 1), first = 0;
  gboolean writable;
  do {
    writable = rv_h5_stream_defer(
        export->stream, write_block,
        list_block(export, group, index, first, rows, (GArray *[]){sources, targets}));
    first += rows;
    rv_job_progress(export->job, "Listing synapses",
                    (index + MIN(1, (double)first / MAX(projection->source_count, 1))) /
                        export->network->projections->len);
  } while (first < projection->source_count && writable && !rv_job_is_cancelled(export->job));
  write_indices(export, group,
                (Index[]){{sources, populations[projection->source].size},
                          {targets, populations[projection->target].size}});
  RvH5Stream *stream = export->stream;
  set_membership(stream, group, "edge", index, sources->len);
  set_text(stream, group, "source_node_id", "node_population",
           populations[projection->source].name);
  set_text(stream, group, "target_node_id", "node_population",
           populations[projection->target].name);
  set_text(stream, group, "0/syn_weight", "units",
           choose_weight_unit(projection->weight_unit).symbol);
  set_text(stream, group, "0/delay", "units", "ms");
}
