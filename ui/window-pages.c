/* The window's pages and their sidebars, and what is kept of them from one run to the next. */
#include "ui/window-private.h"

#include "api/live.h"
#include "api/plugin.h"
#include "ui/preferences.h"

#define LONGEST_SIDE 16384
/* More would not fit in a laptop's screen with their titles beside their icons. */
#define MOST_WIDE_TABS 4

typedef struct {
  const char *title, *icon;
  RvPart any_of; /* the document needs one of these */
  const char *sidebar;
  GtkOrientation bands;
} Page;

static const Page own_pages[] = {
    {"Recording", "rv-traces-symbolic", RV_PART_RECORDING | RV_PART_PROBE, "recording"},
    {"Units", "rv-units-symbolic", RV_PART_SORTING, "units", GTK_ORIENTATION_VERTICAL},
    {"Overview", "view-grid-symbolic", RV_PART_SORTING, "units"},
    {"Live", "media-record-symbolic", RV_PART_SORTING, "units"},
    {"Network", "rv-network-symbolic", RV_PART_NETWORK | RV_PART_ACTIVITY, "network"},
    {"Model", "text-editor-symbolic", RV_PART_MODEL, "model"},
};

/* A page that a view declares is shown while one of its views suits the document. */
static Page describe_page(const char *name) {
  for (gsize i = 0; i < G_N_ELEMENTS(own_pages); i++)
    if (g_ascii_strcasecmp(own_pages[i].title, name) == 0)
      return own_pages[i];
  return (Page){name, "view-paged-symbolic"};
}

static AdwViewStackPage *get_tab(RvWindow *self, gpointer board) {
  return adw_view_stack_get_page(self->pages, board);
}

static GPtrArray *list_shown_boards(RvWindow *self) {
  GPtrArray *shown = g_ptr_array_new();
  for (guint i = 0; i < self->boards->len; i++)
    if (adw_view_stack_page_get_visible(get_tab(self, self->boards->pdata[i])))
      g_ptr_array_add(shown, self->boards->pdata[i]);
  return shown;
}

RvBoard *rv_window_get_board(RvWindow *self) {
  return RV_BOARD(adw_view_stack_get_visible_child(self->pages) ?: self->boards->pdata[0]);
}

gboolean rv_window_is_live(RvWindow *self) {
  const RvSorting *sorting = rv_session_get_document(self->session)->sorting;
  return sorting && rv_sorting_is_live(sorting);
}

gboolean rv_window_is_on(RvWindow *self, const char *page) {
  return g_strcmp0(adw_view_stack_get_visible_child_name(self->pages), page) == 0;
}

void rv_window_show_page(RvWindow *self, const char *page) {
  g_autofree char *name = g_ascii_strdown(page, -1);
  GtkWidget *board = adw_view_stack_get_child_by_name(self->pages, name);
  if (adw_view_stack_page_get_visible(get_tab(self, board)))
    adw_view_stack_set_visible_child(self->pages, board);
}

RvPanel *rv_window_bring_up(RvWindow *self, const char *view_name) {
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  const RvView *view = rv_find_view(views, view_name);
  if (!view)
    return NULL;
  if (!rv_board_has(rv_window_get_board(self), view->name))
    rv_window_show_page(self, view->places && view->places->page ? view->places->page : "overview");
  return rv_board_bring_up(rv_window_get_board(self), view->name);
}

RvPlotArea *rv_window_find_traces(RvWindow *self) {
  g_autoptr(GPtrArray) views = rv_session_list_views(self->session);
  for (guint i = 0; i < views->len; i++) {
    const RvView *view = views->pdata[i];
    RvPanel *panel = view->needs & RV_PART_PREVIEW ? rv_window_bring_up(self, view->name) : NULL;
    if (panel)
      return rv_panel_get_area(panel);
  }
  return NULL;
}

static int recall_length(const char *group, const char *key, int usual) {
  const int value = g_key_file_get_integer(rv_preferences_get(), group, key, NULL);
  return value > 0 && value <= LONGEST_SIDE ? value : usual;
}

static void recall_sidebar_width(RvWindow *self) {
  const char *name = gtk_stack_get_visible_child_name(self->sidebar);
  const int usual = g_str_equal(name, "model") ? 680 : g_str_equal(name, "units") ? 440 : 310;
  gtk_paned_set_position(self->paned, recall_length(name, "sidebar-width", usual));
}

static void remember_sidebar_width(RvWindow *self) {
  g_key_file_set_integer(rv_preferences_get(), gtk_stack_get_visible_child_name(self->sidebar),
                         "sidebar-width", gtk_paned_get_position(self->paned));
}

static void show_sidebar(RvWindow *self) {
  const char *page = adw_view_stack_get_visible_child_name(self->pages);
  if (!page || gtk_widget_in_destruction(GTK_WIDGET(self)))
    return;
  const RvDocument *document = rv_session_get_document(self->session);
  const char *usual = document->sorting ? "units" : document->recording ? "recording" : "network";
  remember_sidebar_width(self);
  gtk_stack_set_visible_child_name(self->sidebar, describe_page(page).sidebar ?: usual);
  recall_sidebar_width(self);
}

static void show_tabs(RvWindow *self) {
  const RvPart parts = rv_document_get_parts(rv_session_get_document(self->session));
  int count = 0;
  for (guint i = 0; i < self->boards->len; i++) {
    AdwViewStackPage *tab = get_tab(self, self->boards->pdata[i]);
    const RvPart any_of = describe_page(adw_view_stack_page_get_name(tab)).any_of;
    const gboolean is_live = g_str_equal(adw_view_stack_page_get_name(tab), "live");
    const gboolean shown = is_live  ? rv_window_is_live(self)
                           : any_of ? (parts & any_of) != 0
                                    : rv_board_has(self->boards->pdata[i], NULL);
    const gboolean appears = shown && !adw_view_stack_page_get_visible(tab);
    adw_view_stack_page_set_visible(tab, shown);
    if (is_live && appears)
      rv_window_show_page(self, "live");
    count += shown;
  }
  adw_view_switcher_set_policy(ADW_VIEW_SWITCHER(self->switcher),
                               count > MOST_WIDE_TABS ? ADW_VIEW_SWITCHER_POLICY_NARROW
                                                      : ADW_VIEW_SWITCHER_POLICY_WIDE);
  gtk_widget_set_visible(self->switcher, count > 1);
  gtk_widget_set_visible(GTK_WIDGET(self->title), count <= 1);
}

static void on_session_changed(RvWindow *self, guint changes) {
  const RvDocument *document = rv_session_get_document(self->session);
  if (changes & (RV_PART_RECORDING | RV_PART_SORTING | RV_PART_NETWORK | RV_CHANGE_EXTRAS))
    show_tabs(self);
  if (!(changes & RV_CHANGE_FILE))
    return;
  const gboolean has_fault = rv_session_get_model_error(self->session) && !document->activity;
  rv_window_show_page(self, document->sorting                         ? "units"
                            : has_fault                               ? "model"
                            : document->network || document->activity ? "network"
                                                                      : "recording");
  gtk_stack_set_visible_child_name(self->content, "work");
  /* An open menu keeps the focus, as GTK expects. */
  GtkWidget *focus = gtk_root_get_focus(GTK_ROOT(self));
  if (focus && gtk_widget_get_native(focus) == GTK_NATIVE(self))
    gtk_root_set_focus(GTK_ROOT(self), NULL);
}

static void add_page(RvWindow *self, const char *title) {
  const Page page = describe_page(title);
  g_autofree char *name = g_ascii_strdown(title, -1);
  if (adw_view_stack_get_child_by_name(self->pages, name))
    return;
  GtkWidget *board = rv_board_new(self->session, name, page.bands);
  g_ptr_array_add(self->boards, g_object_ref_sink(board));
  adw_view_stack_page_set_icon_name(adw_view_stack_add_titled(self->pages, board, name, title),
                                    page.icon);
}

static void recall_window(RvWindow *self) {
  int width, height;
  gtk_window_get_default_size(GTK_WINDOW(self), &width, &height);
  gtk_window_set_default_size(GTK_WINDOW(self), recall_length("window", "width", width),
                              recall_length("window", "height", height));
  if (g_key_file_get_boolean(rv_preferences_get(), "window", "maximized", NULL))
    gtk_window_maximize(GTK_WINDOW(self));
  const int scheme = g_key_file_get_integer(rv_preferences_get(), "window", "color-scheme", NULL);
  if (scheme == ADW_COLOR_SCHEME_FORCE_LIGHT || scheme == ADW_COLOR_SCHEME_FORCE_DARK)
    adw_style_manager_set_color_scheme(adw_style_manager_get_default(), scheme);
  recall_sidebar_width(self);
}

void rv_window_save_layout(RvWindow *self) {
  GKeyFile *kept = rv_preferences_get();
  int width, height;
  gtk_window_get_default_size(GTK_WINDOW(self), &width, &height);
  g_key_file_set_integer(kept, "window", "width", width);
  g_key_file_set_integer(kept, "window", "height", height);
  g_key_file_set_boolean(kept, "window", "maximized", gtk_window_is_maximized(GTK_WINDOW(self)));
  g_key_file_set_integer(kept, "window", "color-scheme",
                         (int)adw_style_manager_get_color_scheme(adw_style_manager_get_default()));
  remember_sidebar_width(self);
  rv_preferences_save();
}

RV_ACTION(act_reset_layout) {
  RvWindow *self = data;
  rv_preferences_clear();
  for (guint i = 0; i < self->boards->len; i++)
    rv_board_recall(self->boards->pdata[i]);
  recall_sidebar_width(self);
}

RV_ACTION(act_page) {
  g_autoptr(GPtrArray) shown = list_shown_boards(data);
  const guint place = g_variant_get_int32(target) - 1;
  if (place < shown->len)
    adw_view_stack_set_visible_child(RV_WINDOW(data)->pages, shown->pdata[place]);
}

void rv_window_add_pages(RvWindow *self) {
  static const GActionEntry entries[] = {{"page", act_page, "i"},
                                         {"reset-layout", act_reset_layout}};
  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  rv_preferences_load();
  self->units_pane = RV_UNITS_PANE(rv_units_pane_new(self->session));
  self->model_pane = RV_MODEL_PANE(rv_model_pane_new(self->session));
  gtk_stack_add_named(self->sidebar, rv_settings_pane_new(self->session), "recording");
  gtk_stack_add_named(self->sidebar, GTK_WIDGET(self->units_pane), "units");
  gtk_stack_add_named(self->sidebar, rv_network_pane_new(self->session), "network");
  gtk_stack_add_named(self->sidebar, GTK_WIDGET(self->model_pane), "model");
  for (gsize i = 0; i < G_N_ELEMENTS(own_pages); i++)
    add_page(self, own_pages[i].title);
  g_autoptr(GPtrArray) views = rv_registry_list(RV_KIND_VIEW);
  for (guint i = 0; i < views->len; i++) {
    const RvView *view = ((const RvExtension *)views->pdata[i])->table;
    for (const RvViewPlace *place = view->places; place && place->page; place++)
      add_page(self, place->page);
  }
  recall_window(self);
  show_tabs(self);
  g_signal_connect_swapped(self->pages, "notify::visible-child", G_CALLBACK(show_sidebar), self);
  g_signal_connect_object(self->session, "changed", G_CALLBACK(on_session_changed), self,
                          G_CONNECT_SWAPPED);
}
