/* A plugin is a loadable module that exports one RvPlugin: a list of extensions by kind and name.
 * Plugins find each other's work only through the registry below. */
#pragma once

#include "compute/portable.h"

#include <gmodule.h>

RV_BEGIN_PUBLIC

/* A host loads plugins of its own major version and of its own or an earlier minor one. */
#define RV_API_MAJOR 2
#define RV_API_MINOR 1

/* Each kind's `table` has the type beside it. A host skips kinds that it does not know. */
#define RV_KIND_PART "part"                 /* RvPartType */
#define RV_KIND_FORMAT "format"             /* RvFormat */
#define RV_KIND_PREPROCESSOR "preprocessor" /* RvPreprocessor */
#define RV_KIND_SORTER "sorter"             /* RvSorter */
#define RV_KIND_METRIC "metric"             /* RvMetric */
#define RV_KIND_SIMULATOR "simulator"       /* RvSimulator */
#define RV_KIND_VIEW "view"                 /* RvView */
#define RV_KIND_COMMAND "command"           /* RvCommand */

typedef struct {
  const char *kind;
  const char *name; /* unique within its kind */
  gconstpointer table;
} RvExtension;

typedef struct {
  int api_major, api_minor;
  const char *name;
  const RvExtension *extensions; /* ends with an empty entry */
} RvPlugin;

/* RV_PLUGIN("intan", {RV_KIND_FORMAT, "intan", &format}); */
#define RV_PLUGIN(name, ...)                                                                       \
  static const RvExtension rv_plugin_extensions[] = {__VA_ARGS__, {0}};                            \
  __attribute__((visibility("default")))                                                           \
  const RvPlugin rv_plugin = {RV_API_MAJOR, RV_API_MINOR, name, rv_plugin_extensions}

/* The library changes nothing that a whole process shares, unless a program that runs nothing else
 * calls this first. It then keeps BLAS to one thread, and handles SIGBUS, so that a mapped file
 * which another program cuts short gives an error and not a crash. */
void rv_process_claim(void);
gboolean rv_process_is_claimed(void);

/* May refuse a plugin that does not come with Ranvier. */
typedef gboolean (*RvAdmitFunc)(const char *path, GError **error);

/* The host registers plugins before it starts any work. After that any thread may look them up.
 * This loads all that are installed, and returns a message for each that it left off. Call it once.
 * `admit` may be NULL. */
GStrv rv_registry_load(RvAdmitFunc admit);
gboolean rv_registry_add(const RvPlugin *plugin, GError **error);
/* The table of an extension, or NULL. */
gconstpointer rv_registry_find(const char *kind, const char *name);
/* The RvExtension entries of one kind, in the order of registration. The caller unrefs the array.
 */
GPtrArray *rv_registry_list(const char *kind);
/* Adds the RvParam table of each extension of a kind, which lies `offset` bytes into its own. */
void rv_registry_add_params(const char *kind, gsize offset, GPtrArray *tables);

const char *rv_version(void);

RV_END_PUBLIC
