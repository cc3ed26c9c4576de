#include "monkey.h"

#include "ui/control-row.h"
#include "ui/panel.h"
#include "ui/unit-table.h"

static int roll(guint sides) { return g_test_rand_int_range(0, (int)sides); }

#define ANY(array) (array)[roll(G_N_ELEMENTS(array))]

static gpointer find_any(gpointer root, GType type) {
  g_autoptr(GPtrArray) found = driver_list(root, type);
  return found->len ? found->pdata[roll(found->len)] : NULL;
}

static char *any_point(gpointer widget) {
  return driver_point(widget, g_test_rand_double_range(0.05, 0.95),
                      g_test_rand_double_range(0.05, 0.95));
}

static const char *any_input(const Monkey *monkey) {
  return monkey->inputs[roll(g_strv_length((GStrv)monkey->inputs))];
}

void monkey_open(const Monkey *monkey) { rv_window_open(monkey->window, any_input(monkey)); }

static void press_keys(const Monkey *monkey) {
  static const char *const keys[] = {
      "Down",
      "Up Up",
      "End",
      "Home",
      "space",
      "space g",
      "space space",
      "shift+space",
      "BackSpace",
      "g",
      "k",
      "shift+k",
      "ctrl+z",
      "ctrl+z ctrl+z",
      "ctrl+y",
      "alt+g",
      "alt+n",
      "ctrl+m",
      "ctrl+alt+u",
      "ctrl+alt+space",
      "w m",
      "o a",
      "alt+Right",
      "alt+Page_Down",
      "f",
      "0",
      "plus Left Page_Up",
      "Return",
      "period",
      "Escape",
      "Tab Tab",
      "Delete",
      "c ctrl+Left ctrl+Left c ctrl+Up ctrl+Up c k",
  };
  driver_input("key --delay 0 %s", ANY(keys));
}

static void type_command(const Monkey *monkey) {
  static const char *const lines[] = {"c 0 1", "c 2",    "f snr > 6", "f id < 0",
                                      "f (",   "f",      "s depth",   "s amplitude",
                                      "t 1.5", "t 1e99", "l area <&", "l group mua"};
  gtk_root_set_focus(GTK_ROOT(monkey->window), NULL);
  driver_input("key colon type --delay 0 '%s\n'", ANY(lines));
  driver_input("key Escape");
}

static void use_pointer(const Monkey *monkey) {
  RvPlotArea *plot = find_any(monkey->window, RV_TYPE_PLOT_AREA);
  if (!plot)
    return;
  const char *down =
      ANY(((const char *[]){"", "", "keydown ctrl", "keydown ctrl", "keydown shift"}));
  const char *up = "keyup ctrl keyup shift";
  g_autofree char *a = any_point(plot), *b = any_point(plot), *c = any_point(plot);
  const int button = ANY(((int[]){1, 1, 1, 3}));
  if (roll(2))
    driver_input("%s %s mousedown %d %s sleep 0.02 %s mouseup %d %s", a, down, button, b, c, button,
                 up);
  else
    driver_input("%s %s click --repeat %d --delay 1 %d %s", a, down, 1 + roll(3),
                 ANY(((int[]){1, 1, 3, 4, 4, 5})), up);
}

static void click_table(const Monkey *monkey) {
  RvUnitTable *table = find_any(monkey->window, RV_TYPE_UNIT_TABLE);
  if (!table)
    return;
  g_autofree char *point = driver_point(table, g_test_rand_double(), 0.4 * g_test_rand_double());
  driver_input(roll(2) ? "%s click 1" : "%s keydown ctrl click 1 keyup ctrl", point);
}

static void activate(const Monkey *monkey) {
  static const char *const actions[] = {
      "sort",
      "sort",
      "cancel",
      "save",
      "save-as",
      "merge",
      "split",
      "auto-split",
      "undo",
      "redo",
      "page(1)",
      "page(2)",
      "page(2)",
      "page(3)",
      "run",
      "step",
      "reset",
      "apply",
      "speed(0.05)",
      "speed(1000.0)",
      "use-gpu",
      "sidebar",
      "reset-layout",
      "import",
      "save-preset",
      "load-preset",
      "locate",
      "open",
      "export-page",
      "export-replay",
      "export::nwb",
      "export::csv",
      "command::audit",
      "command::compare",
      "command::connectivity",
  };
  GActionGroup *group = G_ACTION_GROUP(monkey->window);
  g_autofree char *name = NULL;
  g_autoptr(GVariant) target = NULL;
  g_assert_true(g_action_parse_detailed_name(ANY(actions), &name, &target, NULL));
  g_assert_true(g_action_group_has_action(group, name));
  if (g_action_group_get_action_enabled(group, name))
    g_action_group_activate_action(group, name, target);
}

static void move_control(gpointer root) {
  static const char *const texts[] = {"", "0", "1", "4", "-3", "30000", "1e99", "nan", "<b>"};
  GtkWidget *row = find_any(root, RV_TYPE_CONTROL_ROW);
  if (!row)
    return;
  GtkRange *slider = driver_find(row, GTK_TYPE_RANGE, NULL);
  GtkSwitch *toggle = driver_find(row, GTK_TYPE_SWITCH, NULL);
  GtkDropDown *choice = driver_find(row, GTK_TYPE_DROP_DOWN, NULL);
  if (slider && roll(4))
    gtk_range_set_value(slider, g_test_rand_double());
  else if (toggle)
    gtk_switch_set_active(toggle, roll(2));
  else if (choice)
    gtk_drop_down_set_selected(choice,
                               roll(g_list_model_get_n_items(gtk_drop_down_get_model(choice))));
  else if (driver_find(row, GTK_TYPE_ENTRY, NULL))
    driver_set_control(row, gtk_widget_get_name(row), ANY(texts));
}

static void change_setting(const Monkey *monkey) {
  AdwExpanderRow *more = find_any(monkey->window, ADW_TYPE_EXPANDER_ROW);
  if (more && !roll(8))
    adw_expander_row_set_expanded(more, TRUE);
  move_control(monkey->window);
}

static void flip_toggle(const Monkey *monkey) {
  GtkWidget *sidebar = driver_find(monkey->window, GTK_TYPE_STACK, "sidebar");
  GtkToggleButton *toggle = sidebar ? find_any(sidebar, GTK_TYPE_TOGGLE_BUTTON) : NULL;
  if (toggle && !GTK_IS_MENU_BUTTON(gtk_widget_get_parent(GTK_WIDGET(toggle))))
    g_signal_emit_by_name(toggle, "clicked");
}

static void change_view(const Monkey *monkey) {
  RvPanel *panel = find_any(monkey->window, RV_TYPE_PANEL);
  g_autoptr(GPtrArray) views = rv_session_list_views(rv_window_get_session(monkey->window));
  if (!panel)
    return;
  const RvView *view = views->pdata[roll(views->len)];
  if (roll(3))
    gtk_widget_activate_action(GTK_WIDGET(panel), "panel.view", "s", view->name);
  else
    gtk_widget_activate_action(GTK_WIDGET(panel),
                               ANY(((const char *[]){"panel.add-beside", "panel.add-below",
                                                     "panel.remove", "panel.remove"})),
                               NULL);
}

static void open_menu(const Monkey *monkey) {
  g_autoptr(GtkWidget) button = NULL;
  if (!g_set_object(&button, find_any(monkey->window, GTK_TYPE_MENU_BUTTON)))
    return;
  driver_await_frame(monkey->window); /* until which a button just shown is not in its place */
  if (!gtk_widget_get_mapped(button))
    return;
  gtk_menu_button_popup(GTK_MENU_BUTTON(button));
  move_control(button);
  driver_input("sleep 0.02");
  gtk_menu_button_popdown(GTK_MENU_BUTTON(button));
}

static void edit_model(const Monkey *monkey) {
  static const char *const changes[][2] = {
      {"size: 200", "size: 90"}, {"size: 90", "size: 200"}, {"*ms)", "*mV)"}, {"*mV)", "*ms)"}};
  GtkTextView *view = driver_find(monkey->window, GTK_TYPE_TEXT_VIEW, NULL);
  const char *saved = rv_session_get_saved_model(rv_window_get_session(monkey->window));
  if (!view || !saved)
    return;
  const char *const *change = ANY(changes);
  g_autoptr(GString) text = g_string_new(saved);
  g_string_replace(text, change[0], change[1], 1);
  gtk_text_buffer_set_text(gtk_text_view_get_buffer(view), text->str, -1);
  driver_activate(monkey->window, "apply");
}

static void restyle(const Monkey *monkey) {
  adw_style_manager_set_color_scheme(adw_style_manager_get_default(),
                                     roll(2) ? ADW_COLOR_SCHEME_FORCE_DARK
                                             : ADW_COLOR_SCHEME_DEFAULT);
  gtk_window_set_default_size(GTK_WINDOW(monkey->window), 800 + roll(480), 500 + roll(220));
}

static GtkWindow *find_dialog(const Monkey *monkey) {
  g_autoptr(GList) windows = gtk_window_list_toplevels();
  for (GList *window = windows; window; window = window->next)
    if (window->data != monkey->window && gtk_widget_get_mapped(window->data))
      return window->data;
  return NULL;
}

static void answer_chooser(const Monkey *monkey, const DriverChooser *chooser) {
  static int serial;
  if (!chooser->suggestion) {
    driver_choose(roll(3) ? any_input(monkey) : NULL);
    return;
  }
  const char *suffix = strrchr(chooser->suggestion, '.');
  g_autofree char *path =
      g_strdup_printf("%s/%d%s", monkey->outputs, serial++, suffix ? suffix : "");
  driver_choose(path);
}

static void answer_import(GtkWindow *dialog) {
  GtkWidget *open = driver_find(dialog, GTK_TYPE_BUTTON, "open");
  if (gtk_widget_get_sensitive(open) && roll(2)) {
    g_signal_emit_by_name(open, "clicked");
  } else if (!roll(6)) {
    gtk_window_close(dialog);
  } else if (roll(2) && driver_find(dialog, RV_TYPE_CONTROL_ROW, "--rate")) {
    driver_set_control(dialog, "--rate", "30000");
    driver_set_control(dialog, "--channels", "4");
  } else {
    move_control(dialog);
  }
}

static void answer(GtkWindow *dialog) {
  if (driver_find(dialog, GTK_TYPE_BUTTON, "open"))
    answer_import(dialog);
  else if (ADW_IS_MESSAGE_DIALOG(dialog) && roll(5) &&
           adw_message_dialog_has_response(ADW_MESSAGE_DIALOG(dialog), "accept"))
    driver_respond(ADW_MESSAGE_DIALOG(dialog), "accept");
  else
    gtk_window_close(dialog);
}

/* A menu is modal, so no user can act behind it. */
static void answer_menu(const Monkey *monkey, GtkPopover *menu) {
  if (roll(2))
    press_keys(monkey);
  else
    gtk_popover_popdown(menu);
}

void monkey_dismiss_dialogs(const Monkey *monkey) {
  if (driver_find_chooser())
    driver_choose(NULL);
  for (GtkWindow *dialog; (dialog = find_dialog(monkey));)
    gtk_window_close(dialog);
}

void monkey_act(const Monkey *monkey) {
  static const struct {
    int weight;
    void (*act)(const Monkey *monkey);
  } habits[] = {
      {25, press_keys}, {20, use_pointer}, {20, activate},    {10, change_setting},
      {6, change_view}, {5, click_table},  {3, type_command}, {3, open_menu},
      {3, monkey_open}, {2, flip_toggle},  {2, edit_model},   {1, restyle},
  };
  GtkWindow *dialog = find_dialog(monkey);
  GtkPopover *menu = driver_find(monkey->window, GTK_TYPE_POPOVER, NULL);
  gsize habit = 0;
  for (int left = roll(100); (left -= habits[habit].weight) >= 0;)
    habit++;
  if (driver_find_chooser())
    answer_chooser(monkey, driver_find_chooser());
  else if (dialog)
    answer(dialog);
  else if (menu)
    answer_menu(monkey, menu);
  else
    habits[habit].act(monkey);
}
