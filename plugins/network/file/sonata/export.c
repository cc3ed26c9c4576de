#include "export.h"

#include "../simulation.h"

#include "api/memory.h"

#define MODEL "ranvier-model.h5"
#define CIRCUIT "circuit_config.json"
/* Synapses that are listed at a time. */
#define BLOCK 300000
/* With both indices. */
#define BYTES_PER_EDGE 72
#define MEMORY_PER_EDGE 24

typedef struct {
  RvJob *job;
  RvNetwork *network;
  RvH5Stream stream;
  char *group; /* of the population being written */
} Export;

static void export_clear(Export *export) {
  rv_h5_stream_clear(&export->stream);
  g_free(export->group);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)

static void enter(Export *export, const char *kind, const char *name) {
  g_free(export->group);
  export->group = member_path(kind, name, NULL);
}

static void append(Export *export, const char *name, RvH5 type, gsize rows, gsize width,
                   const void *values) {
  g_autofree char *path = g_strjoin("/", export->group, name, NULL);
  rv_h5_stream_append(&export->stream, path, type, rows, width, values);
}

static void set_text(Export *export, const char *name, const char *attribute, const char *text) {
  g_autofree char *path = g_strjoin("/", export->group, name, NULL);
  rv_h5_stream_set_text(&export->stream, path, attribute, text);
}

/* Members are all of one type, and all in group 0. */
static void append_membership(Export *export, const char *kind, guint32 type, guint64 first,
                              gsize count) {
  static const char *const endings[] = {"_type_id", "_group_id"};
  g_autofree guint32 *same = g_new(guint32, count);
  for (int column = 0; column < 2; column++) {
    for (gsize k = 0; k < count; k++)
      same[k] = column ? 0 : type;
    g_autofree char *name = g_strconcat(kind, endings[column], NULL);
    append(export, name, H5T_NATIVE_UINT32, count, 0, same);
  }
  g_autofree guint64 *indices = g_new(guint64, count);
  for (gsize k = 0; k < count; k++)
    indices[k] = first + k;
  g_autofree char *name = g_strconcat(kind, "_group_index", NULL);
  append(export, name, H5T_NATIVE_UINT64, count, 0, indices);
  if (g_str_equal(kind, "node"))
    append(export, "node_id", H5T_NATIVE_UINT64, count, 0, indices);
}

/* Weights go in the units that NEST would take them in. */
static double choose_weight_unit(const char *unit, const char **symbol) {
  static const struct {
    const char *unit, *symbol;
    double per_si;
  } usual[] = {{"volt", "mV", 1e3}, {"amp", "pA", 1e12}, {"siemens", "nS", 1e9}};
  *symbol = unit ? unit : "";
  for (gsize k = 0; k < G_N_ELEMENTS(usual); k++) {
    if (g_str_equal(*symbol, usual[k].unit)) {
      *symbol = usual[k].symbol;
      return usual[k].per_si;
    }
  }
  return 1;
}

/* `ends` gathers the source and target of each edge, for the indices. */
static void append_edges(Export *export, const RvProjection *projection, GArray *synapses,
                         double per_si, GArray *ends[2]) {
  gsize count = synapses->len;
  g_autofree guint64 *ids = g_new(guint64, 2 * count + 1);
  g_autofree double *values = g_new(double, 2 * count + 1);
  gsize listed = ends[0]->len;
  guint32 *sources = (guint32 *)g_array_set_size(ends[0], listed + count)->data;
  guint32 *targets = (guint32 *)g_array_set_size(ends[1], listed + count)->data;
  for (gsize k = 0; k < count; k++) {
    const RvSynapse *synapse = &g_array_index(synapses, RvSynapse, k);
    ids[k] = sources[listed + k] = projection->source_first + synapse->source;
    ids[count + k] = targets[listed + k] = projection->target_first + synapse->target;
    values[k] = synapse->weight * per_si;
    values[count + k] = synapse->delay * 1e3;
  }
  append(export, "source_node_id", H5T_NATIVE_UINT64, count, 0, ids);
  append(export, "target_node_id", H5T_NATIVE_UINT64, count, 0, ids + count);
  append(export, "0/syn_weight", H5T_NATIVE_DOUBLE, count, 0, values);
  append(export, "0/delay", H5T_NATIVE_DOUBLE, count, 0, values + count);
}

typedef struct {
  guint64 first, end;
} Range;

/* Each node's runs of consecutive edges, placed by a counting sort. */
static void write_index(Export *export, const char *name, const GArray *ends, int nodes) {
  const guint32 *node = (const guint32 *)ends->data;
  g_autofree Range *by_node = g_new0(Range, nodes);
  guint64 runs = 0;
  for (guint k = 0; k < ends->len; k++)
    by_node[node[k]].end += k == 0 || node[k] != node[k - 1];
  for (int n = 0; n < nodes; n++) {
    guint64 count = by_node[n].end;
    by_node[n] = (Range){runs, runs};
    runs += count;
  }
  g_autofree Range *edges = rv_new_large(Range, runs + 1);
  for (guint k = 0; k < ends->len; k++) {
    if (k == 0 || node[k] != node[k - 1])
      edges[by_node[node[k]].end++].first = k;
    edges[by_node[node[k]].end - 1].end = k + 1;
  }
  g_autofree char *first = g_strconcat("indices/", name, "/node_id_to_ranges", NULL);
  g_autofree char *second = g_strconcat("indices/", name, "/range_to_edge_id", NULL);
  append(export, first, H5T_NATIVE_UINT64, nodes, 2, by_node);
  append(export, second, H5T_NATIVE_UINT64, runs, 2, edges);
}

static void write_projection(Export *export, int index) {
  const RvProjection *projection =
      &g_array_index(export->network->projections, RvProjection, index);
  const RvPopulation *populations = (const RvPopulation *)export->network->populations->data;
  g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(guint32));
  g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(guint32));
  const char *symbol = NULL;
  double per_si = choose_weight_unit(projection->weight_unit, &symbol);
  int rows = MAX(projection->source_count / (int)(1 + projection->synapses / BLOCK), 1), first = 0;
  enter(export, "edges", projection->name);
  do {
    g_autoptr(GArray) synapses = rv_network_list_synapses(
        export->network, index, first, MIN(rows, projection->source_count - first), 0,
        projection->target_count);
    append_membership(export, "edge", index, sources->len, synapses->len);
    append_edges(export, projection, synapses, per_si, (GArray *[]){sources, targets});
    first += rows;
    rv_job_progress(export->job, "Listing synapses",
                    (index + MIN(1, (double)first / MAX(projection->source_count, 1))) /
                        export->network->projections->len);
  } while (first < projection->source_count && !export->stream.error &&
           !rv_job_is_cancelled(export->job));
  set_text(export, "source_node_id", "node_population", populations[projection->source].name);
  set_text(export, "target_node_id", "node_population", populations[projection->target].name);
  set_text(export, "0/syn_weight", "units", symbol);
  set_text(export, "0/delay", "units", "ms");
  write_index(export, "source_to_target", sources, populations[projection->source].size);
  write_index(export, "target_to_source", targets, populations[projection->target].size);
}

static void write_population(Export *export, int index) {
  const RvPopulation *population =
      &g_array_index(export->network->populations, RvPopulation, index);
  enter(export, "nodes", population->name);
  append_membership(export, "node", index, 0, population->size);
  set_text(export, "0", "model", MODEL);
}

typedef struct {
  const char *kind, *type, *columns;
  void (*write)(Export *export, int index);
} Part;

static const Part node_part = {"node", "point_neuron", "point_neuron ranvier:equations",
                               write_population};
static const Part edge_part = {"edge", "chemical", "chemical ranvier:statements", write_projection};

static void list_part(JsonObject *networks, const Part *part, JsonObject *populations) {
  JsonObject *entry = json_object_new();
  JsonArray *entries = json_array_new();
  for (int types = 0; types < 2; types++) {
    g_autofree char *member = g_strconcat(part->kind, types ? "_types_file" : "s_file", NULL);
    g_autofree char *path = g_strconcat("./", part->kind, types ? "_types.csv" : "s.h5", NULL);
    json_object_set_string_member(entry, member, path);
  }
  json_object_set_object_member(entry, "populations", json_object_ref(populations));
  if (json_object_get_size(populations))
    json_array_add_object_element(entries, json_object_ref(entry));
  json_object_unref(entry);
  g_autofree char *list = g_strconcat(part->kind, "s", NULL);
  json_object_set_array_member(networks, list, entries);
}

/* Writes KINDs.h5 and KIND_types.csv, and lists them in `networks`. */
static gboolean write_part(RvJob *job, RvNetwork *network, const Part *part, const char *folder,
                           JsonObject *networks, GError **error) {
  g_auto(Export) export = {.job = job, .network = network};
  g_autofree char *path = g_strdup_printf("%s/%ss.h5", folder, part->kind);
  g_autofree char *types_path = g_strdup_printf("%s/%s_types.csv", folder, part->kind);
  if (!rv_h5_stream_open(&export.stream, path, FALSE, error))
    return FALSE;
  mark_as_sonata(&export.stream);
  g_autoptr(JsonObject) populations = json_object_new();
  g_autoptr(GString) types = g_string_new(part->kind);
  g_string_append(types, "_type_id model_type model_template\n");
  for (guint k = 0; k < (part == &node_part ? network->populations : network->projections)->len;
       k++) {
    part->write(&export, (int)k);
    JsonObject *properties = json_object_new();
    json_object_set_string_member(properties, "type", part->type);
    json_object_set_object_member(populations, strchr(export.group, '/') + 1, properties);
    g_string_append_printf(types, "%u %s\n", k, part->columns);
  }
  list_part(networks, part, populations);
  return rv_job_check(job, error) && rv_h5_stream_commit(&export.stream, error) &&
         g_file_set_contents(types_path, types->str, -1, error);
}

static gboolean check_room(const RvNetwork *network, const RvOutput *output, const char *path,
                           GError **error) {
  guint64 edges = 0, most = 0;
  for (guint k = 0; k < network->projections->len; k++) {
    const RvProjection *projection = &g_array_index(network->projections, RvProjection, k);
    if (projection->synapses > G_MAXINT)
      return rv_fail(error, "%s: %s has over %d synapses, which is too many to list", path,
                     projection->name, G_MAXINT);
    edges += projection->synapses;
    most = MAX(most, (guint64)projection->synapses);
  }
  return rv_output_reserve(output, edges * BYTES_PER_EDGE, error) &&
         rv_require_memory(path, "indexing its synapses", (double)most * MEMORY_PER_EDGE, error);
}

gboolean sonata_write(RvJob *job, const RvDocument *document, const char *path, GError **error) {
  g_autoptr(RvOutput) output = rv_output_new_folder(path, job->overwrite, MODEL, error);
  if (!output)
    return FALSE;
  g_autoptr(RvNetwork) network = document->network ? rv_network_ref(document->network)
                                                   : rv_network_build(job, document->model, error);
  if (!network || !check_room(network, output, path, error))
    return FALSE;
  const char *folder = rv_output_get_path(output);
  g_autofree char *circuit_path = g_build_filename(folder, CIRCUIT, NULL);
  g_autofree char *model_path = g_build_filename(folder, MODEL, NULL);
  g_autoptr(RvDocument) model = rv_document_new(path);
  model->model = document->network ? rv_network_get_replay(network) : rv_model_ref(document->model);
  g_autoptr(JsonObject) circuit = json_object_new();
  JsonObject *networks = json_object_new();
  json_object_set_object_member(circuit, "networks", networks);
  return write_part(job, network, &node_part, folder, networks, error) &&
         write_part(job, network, &edge_part, folder, networks, error) &&
         simulation_write(job, model, model_path, error) &&
         rv_write_json(circuit_path, circuit, error) && rv_output_commit_folder(output, job, error);
}
