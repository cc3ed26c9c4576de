/* A batch is a list of tasks, each a run of ranvier-cli in a process of its own, so that no input
 * can take the others down. A task leaves OUTPUT, and NAME.log and NAME.json under "records". */
#pragma once

#include "api/command.h"

typedef struct {
  char *name;
  char *output, *log, *record;
  GStrv command;
  char *recipe; /* what the result depends on, as text */
  char *stamp;  /* the sizes and dates of the input file and the probe */
} RvBatchTask;

/* One task for each input and combination of swept values; `settings` are common to all. */
GPtrArray *rv_batch_plan(const char *const *inputs, const char *folder, const char *verb,
                         const char *sweep, const RvSettings *settings, GError **error);

/* The command's report, if the task has been finished with this recipe, and since its input
 * file last changed. */
JsonObject *rv_batch_task_get_report(const RvBatchTask *task);
/* The end of its log. */
char *rv_batch_task_get_failure(const RvBatchTask *task);
/* A shell command that runs the task and leaves its log, and its record if it succeeds. */
char *rv_batch_task_to_shell(const RvBatchTask *task, gboolean force);
