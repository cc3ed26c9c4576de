/* Large libraries are loaded at their first use, since most commands need none of them. Any thread.
 *
 * Each has an empty module, libranvier-NAME.so, that links it and lies beside libranvier. So the
 * tools that make packages still see what is needed. */
#pragma once

#include "compute/portable.h"

#include <glib.h>

RV_BEGIN_PUBLIC

/* A path from the folder of libranvier's own file, so that an installation can be moved. */
char *rv_path_beside_library(const char *relative);

/* This must have succeeded before any of the library's symbols is used. */
gboolean rv_deferred_load(const char *library, GError **error);
/* Sets the error of a library that cannot be loaded, and gives FALSE. */
gboolean rv_deferred_fail(GError **error, const char *library, const char *cause);
/* A symbol's address, which it also leaves in `kept`. */
gpointer rv_deferred_find(const char *library, const char *symbol, gpointer *kept);

/* Stands for a function or variable that has been declared. tools/defer.py defines each so. */
#define RV_DEFERRED(library, symbol)                                                               \
  (*(__typeof__(&symbol))({                                                                        \
    static gpointer rv_kept;                                                                       \
    g_atomic_pointer_get(&rv_kept) ?: rv_deferred_find(#library, #symbol, &rv_kept);               \
  }))

RV_END_PUBLIC
