#include "compute/cpu/memory.h"

#include <unistd.h>

/* The rest of the first line of a file that starts with `key`, or NULL. */
static char *read_entry(const char *folder, const char *name, const char *key) {
  g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return NULL;
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (char **line = lines; *line; line++)
    if (g_str_has_prefix(*line, key))
      return g_strdup(*line + strlen(key));
  return NULL;
}

static gsize read_number(const char *folder, const char *name, const char *key) {
  g_autofree char *entry = read_entry(folder, name, key);
  return entry ? g_ascii_strtoull(entry, NULL, 10) : 0;
}

/* Cached files count towards a control group's limit, but give way, so only the rest is taken. */
static gsize measure_room(const char *root, const char *group) {
  g_autofree char *folder = g_build_filename(root, "sys/fs/cgroup", group, NULL);
  gsize limit = read_number(folder, "memory.max", "");
  gsize room = limit ? limit - MIN(read_number(folder, "memory.stat", "anon "), limit) : G_MAXSIZE;
  g_autofree char *parent = g_path_get_dirname(group);
  gsize above = g_str_equal(parent, group) ? G_MAXSIZE : measure_room(root, parent);
  return MIN(room, above);
}

gsize rv_host_free_memory(const char *root) {
  gsize available = read_number(root, "proc/meminfo", "MemAvailable:") * 1024
                        ?: (gsize)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  g_autofree char *group = read_entry(root, "proc/self/cgroup", "0::");
  gsize room = group ? measure_room(root, group) : G_MAXSIZE;
  return MIN(available, room);
}
