#include "app/cli/invocation.h"

#include "api/curation.h"
#include "api/files.h"
#include "app/cli/arguments.h"

static void note_unsaved(RvJob *job, const RvSorting *sorting) {
  if (sorting && sorting->path && rv_curation_has_unsaved_steps(sorting->path))
    rv_job_note(job,
                "%s: its latest curation is not saved, and only “curate” and the window see it. To "
                "save it, run: ranvier-cli curate %s",
                sorting->path, sorting->path);
}

static gboolean run_on(RvDevice *device, const RvCommand *command, const RvArguments *arguments,
                       RvInvocation *invocation, GError **error) {
  g_autoptr(RvJob) job = rv_job_new(device, arguments->settings);
  g_set_object(&job->cancellable, invocation->cancellable);
  job->overwrite = arguments->force;
  if (!arguments->quiet)
    job->listener = invocation->listener;

  g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)rv_document_unref);
  g_autoptr(JsonObject) report = json_object_new();
  g_autoptr(GString) summary = g_string_new(NULL);
  RvCall call = {inputs, arguments->output, report, summary,
                 .print = arguments->json ? invocation->print : NULL};
  gboolean done =
      rv_command_run(command, job, (const char *const *)arguments->inputs, &call, error);
  g_clear_pointer(&call.result, rv_document_unref);
  if (!done && !call.is_partial)
    return FALSE;
  for (guint i = 0; i < inputs->len; i++)
    note_unsaved(job, ((const RvDocument *)inputs->pdata[i])->sorting);
  if (command->flags & (RV_COMMAND_SORTS | RV_COMMAND_SIMULATES) && arguments->output &&
      inputs->len)
    json_object_set_object_member(report, "made_from", rv_inputs_describe());
  if (arguments->json)
    invocation->text = rv_json_to_text(report, FALSE);
  else if (!arguments->quiet || !arguments->output)
    invocation->text = g_strdup(summary->str);
  return done;
}

static gboolean run_command(const RvCommand *command, char **words, RvInvocation *invocation,
                            GError **error) {
  g_auto(RvArguments) arguments = {0};
  if (!rv_arguments_parse(&arguments, command, words, error))
    return FALSE;
  if (arguments.help) {
    invocation->text = g_steal_pointer(&arguments.help);
    return TRUE;
  }

  RvDeviceKind kind = (RvDeviceKind)rv_settings_get_number(arguments.settings,
                                                           &rv_machine_params[RV_MACHINE_DEVICE]);
  int threads =
      (int)rv_settings_get_number(arguments.settings, &rv_machine_params[RV_MACHINE_THREADS]);
  gboolean light = command->flags & RV_COMMAND_LIGHT;
  g_autoptr(RvDevice) device = kind == RV_DEVICE_AUTO
                                   ? rv_device_new_on_demand(threads)
                                   : rv_device_new(light ? RV_DEVICE_CPU : kind, threads, error);
  if (!device)
    return FALSE;
  return run_on(device, command, &arguments, invocation, error);
}

static gboolean reject_command(const char *name, GError **error) {
  g_autoptr(GPtrArray) names = rv_registry_list(RV_KIND_COMMAND);
  for (guint i = 0; i < names->len; i++)
    names->pdata[i] = (gpointer)((const RvExtension *)names->pdata[i])->name;
  g_ptr_array_add(names, NULL);
  const char *likely = rv_suggest(name, (const char *const *)names->pdata);
  return likely ? rv_fail_usage(error, "unknown command \"%s\"; did you mean \"%s\"?", name, likely)
                : rv_fail_usage(error, "unknown command \"%s\"; --help lists them", name);
}

gboolean rv_invoke(RvInvocation *invocation, char **words, GError **error) {
  const RvCommand *command = rv_registry_find(RV_KIND_COMMAND, words[0]);
  if (!command)
    return reject_command(words[0], error);
  rv_inputs_begin(); /* so that no output replaces any file that the command has read */
  gboolean done = run_command(command, words, invocation, error);
  rv_inputs_end();
  return done;
}
