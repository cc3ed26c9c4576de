/* Questions and messages, each modal to the window of the widget that asks. */
#pragma once

#include <adwaita.h>

/* Where the templates are among the program's resources. */
#define RV_UI "/org/ranvier/Ranvier/ui/"

/* Neither is called if the user cancels. */
typedef void (*RvPathFunc)(GtkWidget *asker, const char *path, gconstpointer data);
typedef void (*RvAcceptFunc)(GtkWidget *asker, gconstpointer data);

/* `name` is the one to suggest when saving. */
void rv_choose_path(GtkWidget *asker, GtkFileChooserAction action, const char *title,
                    const char *name, RvPathFunc chosen, gconstpointer data);
/* `extra` is a widget to show under the text, or NULL. */
AdwMessageDialog *rv_ask(GtkWidget *asker, const char *heading, const char *body, GtkWidget *extra,
                         const char *verb, RvAcceptFunc accepted, gconstpointer data);
/* Adds another answer to a question that a window asked. */
void rv_offer_also(AdwMessageDialog *dialog, const char *verb, RvAcceptFunc chosen,
                   gconstpointer data);
/* Takes back what rv_ask() has asked in a window, once that is about a file that has gone. */
void rv_withdraw_questions(GtkWindow *window);
void rv_tell(GtkWidget *asker, const char *heading, const char *body, GtkWidget *extra);
/* Text to read and copy, which scrolls if it is long. */
GtkWidget *rv_new_report(const char *text);

/* `target` is a string for the action, or NULL. */
void rv_menu_append(GMenu *menu, const char *label, const char *action, const char *target);
void rv_menu_append_section(GMenu *menu, GMenu *section);
