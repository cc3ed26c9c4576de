/* Notes which plugin the program has crashed in, so that its next run can do without that one. */
#pragma once

#include <glib.h>

/* Call it before loading plugins. Without it, nothing is noted or refused. */
void rv_crash_note_begin(void);
/* Fails if the last run crashed in this plugin. Otherwise it is watched from now on. */
gboolean rv_crash_note_admit(const char *plugin_path, GError **error);
