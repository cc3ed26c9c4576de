/* A folder with a valid file for each parser of ours, in which one file at a time is damaged. */
#pragma once

#include "api/job.h"

typedef struct {
  char *folder;
  GTree *valid; /* GBytes, by the file's name within the folder */
  RvJob *job;
  const char *damaged; /* the file that is not valid now, or NULL */
} Trial;

Trial *trial_new(void);
void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

/* Parses a file with other contents, and tells whether they were accepted. Aborts if they were
 * refused without a message that names a file. */
gboolean trial_run(Trial *trial, const char *name, const void *contents, gsize size);
/* The fuzzer's inputs are a file's name, a newline and its contents. This gives the name, or NULL
 * if the trial has no such file. */
char *trial_parse_name(const Trial *trial, const guint8 *input, gsize size);

/* Reads whatever the file `name` is a part of, and uses what that gives. */
gboolean parse_and_use(RvJob *job, const char *folder, const char *name, GError **error);
/* Its parts for a folder with a journal, and for a file with a filter of units. */
gboolean replay_journal(RvJob *job, const char *path, GError **error);
gboolean apply_filter(RvJob *job, const char *path, GError **error);
