/* Reading past the end of a mapped file that another program has shortened raises SIGBUS. Here it
 * reads zeros, and whoever uses the mapping asks afterwards whether the file has changed. */
#include "api/files.h"
#include "api/plugin.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALLEST_MAPPED (256 << 10)

/* The signal handler walks these without the lock, so they are reused and never freed. */
typedef struct Mapping {
  _Atomic(char *) start, end; /* `end` is NULL while the entry is free */
  atomic_bool cut;
  gboolean detached; /* whether it is a copy in memory */
  char *path;        /* NULL unless it reads from a file that others can reach */
  struct stat status;
  struct Mapping *next;
} Mapping;

static _Atomic(Mapping *) mappings;
static GMutex mutex;
static struct sigaction earlier_action;
static gsize page_size;
static int guards, attached;

static Mapping *find_mapping(const char *address) {
  Mapping *mapping = mappings;
  while (mapping && !(address < mapping->end && address >= mapping->start))
    mapping = mapping->next;
  return mapping;
}

static void on_bus_error(int number, siginfo_t *fault, void *context) {
  Mapping *mapping = fault->si_code > 0 ? find_mapping(fault->si_addr) : NULL;
  char *page = (char *)fault->si_addr - (guintptr)fault->si_addr % page_size;
  if (mapping && mmap(page, mapping->end - page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                      -1, 0) != MAP_FAILED) {
    mapping->cut = TRUE;
    return;
  }
  sigaction(SIGBUS, &earlier_action, NULL);
  raise(SIGBUS);
}

/* A guest has the signal only while it needs it, and leaves alone a handler that came since. */
static void update_handler(void) {
  static gboolean is_handled;
  gboolean is_wanted = attached > 0 && (guards > 0 || rv_process_is_claimed());
  struct sigaction present;
  if (is_wanted == is_handled || sigaction(SIGBUS, NULL, &present) != 0)
    return;
  is_handled = is_wanted;
  gboolean is_ours = present.sa_sigaction == on_bus_error;
  if (is_wanted && !is_ours) {
    page_size = sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              &earlier_action);
  } else if (!is_wanted && is_ours) {
    sigaction(SIGBUS, &earlier_action, NULL);
  }
}

void rv_map_guard(gboolean on) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  guards += on ? 1 : -1;
  update_handler();
}

static void forget_file(Mapping *mapping) {
  attached -= mapping->path != NULL;
  g_clear_pointer(&mapping->path, g_free);
  update_handler();
}

static Mapping *find_free_entry(void) {
  for (Mapping *mapping = mappings; mapping; mapping = mapping->next)
    if (!mapping->end)
      return mapping;
  Mapping *mapping = g_new0(Mapping, 1);
  mapping->next = mappings;
  mappings = mapping;
  return mapping;
}

static void unmap(gpointer data) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  Mapping *mapping = data;
  mapping->end = NULL;
  munmap(mapping->start, mapping->status.st_size);
  forget_file(mapping);
}

static GBytes *read_whole(const RvInput *input, GError **error) {
  g_autofree char *contents = g_malloc(input->size);
  return rv_input_read(input, 0, contents, input->size, error)
             ? g_bytes_new_take(g_steal_pointer(&contents), input->size)
             : NULL;
}

static GBytes *map(const RvInput *input, gboolean named, GError **error) {
  struct stat status;
  if (fstat(input->descriptor, &status) != 0 || status.st_size < SMALLEST_MAPPED)
    return read_whole(input, error);
  char *start = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
  if (start == MAP_FAILED) {
    int cause = errno;
    if (rv_require_memory(input->path, "reading it", (double)status.st_size, error))
      (void)rv_fail(error, "%s: %s", input->path, g_strerror(cause));
    return NULL;
  }
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  Mapping *mapping = find_free_entry();
  mapping->path = named ? g_strdup(input->path) : NULL;
  mapping->status = status;
  mapping->cut = FALSE;
  mapping->detached = FALSE;
  mapping->start = start;
  mapping->end = start + status.st_size;
  attached += named;
  update_handler();
  return g_bytes_new_with_free_func(start, status.st_size, unmap, mapping);
}

GBytes *rv_map_file(const char *path, GError **error) {
  g_auto(RvInput) input = {0};
  return rv_input_open(&input, path, error) ? map(&input, TRUE, error) : NULL;
}

GBytes *rv_map_nameless(const RvInput *input, GError **error) { return map(input, FALSE, error); }

void rv_map_shed(const void *data, gsize size) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  const Mapping *mapping = find_mapping(data);
  gsize before = (guintptr)data % sysconf(_SC_PAGESIZE);
  if (mapping && !mapping->detached)
    madvise((char *)data - before, before + size, MADV_DONTNEED);
}

/* A file that was replaced or removed lives on unchanged in its mapping. */
static gboolean was_rewritten(const Mapping *mapping) {
  const struct stat *then = &mapping->status;
  struct stat now;
  return stat(mapping->path, &now) == 0 && now.st_ino == then->st_ino &&
         (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
          now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

static gboolean check(const Mapping *mapping, GError **error) {
  return !mapping || !mapping->path || !(mapping->cut || was_rewritten(mapping)) ||
         rv_fail(error, "%s: another program has rewritten it since it was opened. Open it again",
                 mapping->path);
}

gboolean rv_map_check(const void *data, GError **error) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  return check(find_mapping(data), error);
}

gboolean rv_map_detach(const void *data, GError **error) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&mutex);
  Mapping *mapping = find_mapping(data);
  if (!mapping || !mapping->path)
    return TRUE;
  gsize size = mapping->status.st_size;
  if (!rv_require_memory(mapping->path, "reading it", (double)size, error))
    return FALSE;
  char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED)
    return rv_fail_errno(error, mapping->path);
  memcpy(rv_prefer_huge_pages(copy, size), mapping->start, size);
  if (!check(mapping, error) ||
      (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->start) == MAP_FAILED &&
       !rv_fail_errno(error, mapping->path))) {
    munmap(copy, size);
    return FALSE;
  }
  mapping->detached = TRUE;
  forget_file(mapping);
  return TRUE;
}
