#include "api/view.h"
#include "app/crash-note.h"
#include "app/host.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Starts as the window does, and draws the plugin's view if it is there. Gives the wait status,
 * which is 0 if it was told why the view is not there. */
static int run_once(void) {
  if (fork() == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    rv_crash_note_begin();
    const char *problem = *rv_load_plugins();
    const RvView *view = rv_registry_find(RV_KIND_VIEW, "crashing");
    if (view)
      view->draw(NULL, NULL, NULL);
    _exit(!problem || !strstr(problem, "crashing.so: plugin left off: the last run crashed"));
  }
  int status = -1;
  wait(&status);
  return status;
}

static void test_off_for_one_run(void) {
  g_assert_cmpint(WTERMSIG(run_once()), ==, SIGABRT);
  g_assert_cmpint(run_once(), ==, 0);
  g_assert_cmpint(WTERMSIG(run_once()), ==, SIGABRT);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
  g_autofree char *folder = rv_prefix_path("tests/window");
  g_setenv("RANVIER_PLUGIN_PATH", folder, TRUE);
  g_test_add_func("/crash-note/off-for-one-run", test_off_for_one_run);
  return g_test_run();
}
