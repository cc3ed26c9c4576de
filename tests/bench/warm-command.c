/* Runs a command of ranvier-cli twice in one process, as the window or a plugin would, and
 * prints the processor seconds of the second. In its words, {run} stands for the number of the run.
 * Usage: warm-command COMMAND ARGUMENT... */
#include "api/files.h"
#include "app/cli/arguments.h"
#include "tests/formats/fixtures.h"

#include <time.h>

#define RUNS 2

static gboolean run(RvDevice *device, char **words, GError **error) {
  const RvCommand *command = rv_registry_find(RV_KIND_COMMAND, words[0]);
  g_auto(RvArguments) arguments = {0};
  if (!command)
    return rv_fail(error, "there is no command %s", words[0]);
  if (!rv_arguments_parse(&arguments, command, words, error))
    return FALSE;
  g_autoptr(RvJob) job = rv_job_new(device, arguments.settings);
  job->overwrite = TRUE;
  g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)rv_document_unref);
  g_autoptr(JsonObject) report = json_object_new();
  g_autoptr(GString) summary = g_string_new(NULL);
  RvCall call = {inputs, arguments.output, report, summary};
  gboolean done = rv_command_run(command, job, (const char *const *)arguments.inputs, &call, error);
  g_clear_pointer(&call.result, rv_document_unref);
  return done;
}

static GStrv number_words(char **words, int number) {
  g_autofree char *digits = g_strdup_printf("%d", number);
  GStrv numbered = g_new0(char *, g_strv_length(words) + 1);
  for (int i = 0; words[i]; i++) {
    GString *word = g_string_new(words[i]);
    g_string_replace(word, "{run}", digits, 0);
    numbered[i] = g_string_free(word, FALSE);
  }
  return numbered;
}

int main(int argc, char **argv) {
  g_return_val_if_fail(argc >= 2, 2);
  fixture_load_plugins();
  g_autoptr(RvDevice) device = rv_device_new(RV_DEVICE_CPU, 1, NULL);
  g_autoptr(GError) error = NULL;
  clock_t start = 0;
  for (int number = 1; number <= RUNS; number++) {
    g_auto(GStrv) words = number_words(argv + 1, number);
    start = clock();
    if (!run(device, words, &error)) {
      g_printerr("%s\n", error->message);
      return 1;
    }
  }
  g_print("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
