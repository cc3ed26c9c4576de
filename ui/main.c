#include "app/crash-note.h"
#include "app/host.h"
#include "ui/application.h"

int main(int argc, char **argv) {
  rv_crash_note_begin();
  g_auto(GStrv) problems = rv_load_plugins();
  g_autoptr(GtkApplication) application = rv_application_new((const char *const *)problems);
  return g_application_run(G_APPLICATION(application), argc, argv);
}
