#include "ui/dialogs.h"

#define TALLEST_EXTRA 380
#define WIDEST_EXTRA 500

typedef struct {
  GtkWidget *asker;
  GCallback callback;
  gconstpointer data;
} Answer;

static void free_answer(gpointer answer, GClosure *closure) {
  g_object_unref(((Answer *)answer)->asker);
  g_free(answer);
}

static void await_answer(gpointer dialog, const char *signal, GCallback handler, Answer answer) {
  g_object_ref(answer.asker);
  g_signal_connect_data(dialog, signal, handler, g_memdup2(&answer, sizeof answer), free_answer,
                        G_CONNECT_DEFAULT);
}

static GtkWindow *get_window(GtkWidget *widget) { return GTK_WINDOW(gtk_widget_get_root(widget)); }

static void on_path_response(GtkFileChooser *chooser, int response, const Answer *answer) {
  g_autoptr(GFile) file =
      response == GTK_RESPONSE_ACCEPT ? gtk_file_chooser_get_file(chooser) : NULL;
  if (file && g_file_peek_path(file) && get_window(answer->asker))
    ((RvPathFunc)answer->callback)(answer->asker, g_file_peek_path(file), answer->data);
  g_object_unref(chooser);
}

void rv_choose_path(GtkWidget *asker, GtkFileChooserAction action, const char *title,
                    const char *name, RvPathFunc chosen, gconstpointer data) {
  GtkFileChooserNative *chooser =
      gtk_file_chooser_native_new(title, get_window(asker), action, NULL, NULL);
  if (name)
    gtk_file_chooser_set_current_name(GTK_FILE_CHOOSER(chooser), name);
  await_answer(chooser, "response", G_CALLBACK(on_path_response),
               (Answer){asker, G_CALLBACK(chosen), data});
  gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(chooser), TRUE);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}

static AdwMessageDialog *new_dialog(GtkWidget *asker, const char *heading, const char *body,
                                    GtkWidget *extra, const char *dismissal) {
  g_autofree char *valid = g_utf8_make_valid(body, -1);
  AdwMessageDialog *dialog =
      ADW_MESSAGE_DIALOG(adw_message_dialog_new(get_window(asker), heading, valid));
  if (extra)
    adw_message_dialog_set_extra_child(
        dialog, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", extra, "propagate-natural-height",
                             TRUE, "propagate-natural-width", TRUE, "max-content-height",
                             TALLEST_EXTRA, "max-content-width", WIDEST_EXTRA, NULL));
  adw_message_dialog_add_response(dialog, "close", dismissal);
  return dialog;
}

static void on_accepted(AdwMessageDialog *dialog, const char *response, const Answer *answer) {
  ((RvAcceptFunc)answer->callback)(answer->asker, answer->data);
}

AdwMessageDialog *rv_ask(GtkWidget *asker, const char *heading, const char *body, GtkWidget *extra,
                         const char *verb, RvAcceptFunc accepted, gconstpointer data) {
  AdwMessageDialog *dialog = new_dialog(asker, heading, body, extra, "_Cancel");
  adw_message_dialog_add_response(dialog, "accept", verb);
  adw_message_dialog_set_response_appearance(dialog, "accept", ADW_RESPONSE_SUGGESTED);
  adw_message_dialog_set_default_response(dialog, "accept");
  await_answer(dialog, "response::accept", G_CALLBACK(on_accepted),
               (Answer){asker, G_CALLBACK(accepted), data});
  gtk_window_present(GTK_WINDOW(dialog));
  return dialog;
}

void rv_withdraw_questions(GtkWindow *window) {
  g_autoptr(GList) all = gtk_window_list_toplevels();
  for (GList *one = all; one; one = one->next)
    if (ADW_IS_MESSAGE_DIALOG(one->data) && gtk_window_get_transient_for(one->data) == window &&
        adw_message_dialog_has_response(one->data, "accept"))
      gtk_window_destroy(one->data);
}

void rv_offer_also(AdwMessageDialog *dialog, const char *verb, RvAcceptFunc chosen,
                   gconstpointer data) {
  GtkWindow *asker = gtk_window_get_transient_for(GTK_WINDOW(dialog));
  adw_message_dialog_add_response(dialog, "other", verb);
  await_answer(dialog, "response::other", G_CALLBACK(on_accepted),
               (Answer){GTK_WIDGET(asker), G_CALLBACK(chosen), data});
}

void rv_tell(GtkWidget *asker, const char *heading, const char *body, GtkWidget *extra) {
  AdwMessageDialog *dialog = new_dialog(asker, heading, body, extra, "_Close");
  adw_message_dialog_set_default_response(dialog, "close");
  gtk_window_present(GTK_WINDOW(dialog));
}

GtkWidget *rv_new_report(const char *text) {
  g_autofree char *valid = g_strchomp(g_utf8_make_valid(text, -1));
  GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", valid, "selectable", TRUE, "can-focus",
                                  FALSE, "xalign", 0.0, "yalign", 0.0, NULL);
  gtk_widget_add_css_class(label, "report");
  return label;
}

void rv_menu_append(GMenu *menu, const char *label, const char *action, const char *target) {
  g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
  g_menu_item_set_action_and_target_value(item, action,
                                          target ? g_variant_new_string(target) : NULL);
  g_menu_append_item(menu, item);
}

static void empty_section(gpointer section) {
  g_menu_remove_all(section);
  g_object_unref(section);
}

/* Not at once, since widgets that are being taken apart may still follow it. */
static void on_menu_gone(gpointer section, GObject *menu) {
  g_idle_add_once(empty_section, section);
}

/* GTK 4.8 never lets go of a section that it has shown, so that is emptied when its menu goes. */
void rv_menu_append_section(GMenu *menu, GMenu *section) {
  g_menu_append_section(menu, NULL, G_MENU_MODEL(section));
  g_object_weak_ref(G_OBJECT(menu), on_menu_gone, g_object_ref(section));
}
