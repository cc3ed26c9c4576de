#include "app/commands/batch.h"

#include "api/files.h"

#include <glib/gstdio.h>

#define MOST_TASKS 100000

static void free_task(gpointer data) {
  RvBatchTask *task = data;
  g_free(task->name);
  g_free(task->stamp);
  g_free(task->output);
  g_free(task->log);
  g_free(task->record);
  g_free(task->recipe);
  g_strfreev(task->command);
  g_free(task);
}

/* Replaces each combination by one for each value of "NAME=A,B,C". */
static gboolean widen(GPtrArray **combinations, const char *axis, GError **error) {
  g_auto(GStrv) sides = g_strsplit(axis, "=", 2);
  g_auto(GStrv) values = g_strsplit(sides[1] ? sides[1] : "", ",", -1);
  for (char **value = values; *value; value++)
    g_strstrip(*value);
  if (!*sides[0] || !*values || g_strv_contains((const char *const *)values, ""))
    return rv_fail_usage(error, "--sweep takes NAME=A,B,C with \";\" between names, not \"%s\"",
                         axis);
  if ((gsize)(*combinations)->len * g_strv_length(values) > MOST_TASKS)
    return rv_fail_usage(error, "--sweep makes more than %d tasks", MOST_TASKS);
  g_autoptr(GPtrArray) narrow = *combinations;
  *combinations = g_ptr_array_new_with_free_func((GDestroyNotify)rv_settings_free);
  for (guint i = 0; i < narrow->len; i++)
    for (char **value = values; *value; value++) {
      RvSettings *settings = rv_settings_copy(narrow->pdata[i]);
      rv_settings_set(settings, g_strstrip(sides[0]), *value);
      g_ptr_array_add(*combinations, settings);
    }
  return TRUE;
}

/* The last `depth` parts of a path, joined by "_". */
static char *name_input(const char *input, guint depth) {
  g_autofree char *path = g_canonicalize_filename(input, NULL);
  g_auto(GStrv) parts = g_strsplit(path + 1, "/", -1);
  guint count = g_strv_length(parts);
  return g_strjoinv("_", parts + (count > depth ? count - depth : 0));
}

/* Rigs give every recording the same file name, so take as many folders as tell the inputs apart.
 */
static guint find_depth(const char *const *inputs) {
  const guint deepest = 12;
  for (guint depth = 1; depth <= deepest; depth++) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *const *input = inputs;
    while (*input && g_hash_table_add(names, name_input(*input, depth)))
      input++;
    if (!*input)
      return depth;
  }
  return 1;
}

static void add_settings(GStrvBuilder *command, GString *text, const RvSettings *settings) {
  g_auto(GStrv) names = rv_settings_list(settings);
  for (char **name = names; *name; name++) {
    g_autofree char *word = g_strdup_printf("--set=%s=%s", *name, rv_settings_get(settings, *name));
    g_strv_builder_add(command, word);
    if (!g_str_equal(*name, "--threads") && !g_str_equal(*name, "--device"))
      g_string_append_printf(text, ",%s", word + strlen("--set="));
  }
}

/* Changes with a file. A folder has none, since other programs put their results there. */
static char *stamp_input(const char *path) {
  GStatBuf facts;
  return g_stat(path, &facts) == 0 && S_ISREG(facts.st_mode)
             ? g_strdup_printf("%jd %jd.%09ld", (intmax_t)facts.st_size, (intmax_t)facts.st_mtime,
                               facts.st_mtim.tv_nsec)
             : g_strdup("");
}

static RvBatchTask *plan_task(const char *input, guint depth, const char *folder, const char *verb,
                              const RvSettings *common, const RvSettings *swept) {
  if (!verb)
    verb = rv_has_suffix(input, ".yaml") || rv_has_suffix(input, ".yml") ? "simulate" : "sort";
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *stem = name_input(input, depth), *path = g_canonicalize_filename(input, NULL);
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_add_many(command, program, verb, g_str_equal(input, RV_DEMO_PATH) ? input : path,
                          "--json", NULL);
  GString *name = g_string_new(stem), *recipe = g_string_new(verb);
  g_string_append_printf(recipe, " %s", path);
  add_settings(command, recipe, common);
  add_settings(command, name, swept);

  RvBatchTask *task = g_new(RvBatchTask, 1);
  task->name = g_strdelimit(g_string_free(name, FALSE), "/", '_');
  task->recipe = g_string_free(recipe, FALSE);
  g_autofree char *own = stamp_input(path),
                  *probe = stamp_input(rv_settings_get(common, "--probe") ?: "");
  task->stamp = g_strconcat(own, ";", probe, NULL);
  task->output =
      g_strdup_printf("%s/%s%s", folder, task->name, g_str_equal(verb, "sort") ? ".sorted" : ".h5");
  task->log = g_strdup_printf("%s/records/%s.log", folder, task->name);
  task->record = g_strdup_printf("%s/records/%s.json", folder, task->name);
  g_strv_builder_add_many(command, "-o", task->output, NULL);
  task->command = g_strv_builder_end(command);
  return task;
}

GPtrArray *rv_batch_plan(const char *const *inputs, const char *folder, const char *verb,
                         const char *sweep, const RvSettings *settings, GError **error) {
  g_autoptr(GPtrArray) combinations =
      g_ptr_array_new_with_free_func((GDestroyNotify)rv_settings_free);
  g_ptr_array_add(combinations, rv_settings_new());
  g_auto(GStrv) axes = g_strsplit(sweep ? sweep : "", ";", -1);
  for (char **axis = axes; *axis; axis++)
    if (*g_strstrip(*axis) && !widen(&combinations, *axis, error))
      return NULL;

  g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func(free_task);
  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint depth = find_depth(inputs); *inputs; inputs++)
    for (guint i = 0; i < combinations->len; i++) {
      RvBatchTask *task = plan_task(*inputs, depth, folder, verb, settings, combinations->pdata[i]);
      g_ptr_array_add(tasks, task);
      if (!g_hash_table_add(names, task->name)) {
        g_set_error(error, RV_ERROR, RV_ERROR_USAGE, "%s: the task \"%s\" is given twice", *inputs,
                    task->name);
        return NULL;
      }
    }
  return g_steal_pointer(&tasks);
}

JsonObject *rv_batch_task_get_report(const RvBatchTask *task) {
  g_autoptr(JsonObject) record = rv_read_json(task->record, NULL);
  if (!record || !g_file_test(task->output, G_FILE_TEST_EXISTS) ||
      g_strcmp0(json_object_get_string_member_with_default(record, "recipe", NULL), task->recipe) !=
          0 ||
      g_strcmp0(json_object_get_string_member_with_default(record, "input", task->stamp),
                task->stamp) != 0)
    return NULL;
  JsonNode *report = json_object_get_member(record, "report");
  return report && JSON_NODE_HOLDS_OBJECT(report) ? json_node_dup_object(report) : NULL;
}

char *rv_batch_task_get_failure(const RvBatchTask *task) {
  static const char prefix[] = "ranvier-cli: ";
  g_autofree char *log = NULL;
  if (!g_file_get_contents(task->log, &log, NULL, NULL) || !*g_strchomp(log))
    return g_strdup("it did not finish");
  const char *line = strrchr(log, '\n') ? strrchr(log, '\n') + 1 : log;
  return g_utf8_make_valid(line + (g_str_has_prefix(line, prefix) ? strlen(prefix) : 0), -1);
}

static void append_quoted(GString *shell, const char *before, const char *text) {
  g_autofree char *quoted = g_shell_quote(text);
  g_string_append_printf(shell, "%s%s", before, quoted);
}

char *rv_batch_task_to_shell(const RvBatchTask *task, gboolean force) {
  g_autoptr(JsonNode) node = json_node_init_string(json_node_alloc(), task->recipe);
  g_autofree char *recipe = json_to_string(node, FALSE);
  GString *shell = g_string_new(NULL);
  append_quoted(shell, "exec 2>", task->log);
  g_string_append(shell, "; report=$(");
  for (char **word = task->command; *word; word++)
    append_quoted(shell, word == task->command ? "" : " ", *word);
  g_string_append(shell, force ? " --force)" : ")");
  append_quoted(shell, " && printf '{\"recipe\": %s, \"input\": \"%s\", \"report\": %s}\\n' ",
                recipe);
  append_quoted(shell, " ", task->stamp);
  append_quoted(shell, " \"$report\" >", task->record);
  return g_string_free(shell, FALSE);
}
