/* The formats of this plugin, and the small things that they share. */
#pragma once

#include "api/files.h"
#include "api/reader.h"

extern const RvFormat rig_blackrock_format, rig_neuralynx_format, rig_plexon_format,
    rig_spikegadgets_format, rig_tdt_format, rig_neuroscope_format, rig_mda_format,
    rig_spikeinterface_format;

/* More channels than this need a probe, unless they are in smaller groups. */
#define RIG_LARGEST_GROUP 64

#define RIG_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* For a structure that is laid over a file's bytes. */
#define RIG_STORED __attribute__((packed, may_alias))
/* A copy of a field of text, which has no terminator when it is full. */
#define RIG_TEXT(field) g_strstrip(g_strndup(field, sizeof(field)))

/* How a rig's files are told from others. */
typedef struct {
  const char *const *suffixes;
  const char *const *signatures; /* one of which such a file starts with */
} RigKind;

gboolean rig_is_signed(const RigKind *kind, const char *path);
/* The file itself, whatever it is, or those of this kind below a folder. */
GPtrArray *rig_list_files(const RigKind *kind, const char *path);
RvMatch rig_recognise(const RigKind *kind, const char *path);
/* The files with these suffixes in a folder, or beside a file, and not further down. */
GPtrArray *rig_list_beside(const char *path, const char *const *suffixes);
/* Whether two paths differ only in their last suffix. */
gboolean rig_have_one_stem(const char *a, const char *b);
/* The files with these suffixes that do so. */
GPtrArray *rig_list_namesakes(const char *file, const char *const *suffixes);
/* As rig_list_files(), but with only the first file of each folder. */
GPtrArray *rig_list_folders(const RigKind *kind, const char *path);
/* The path from the folder `root` to a file's folder. It is "" if `root` is that, or is a file. */
char *rig_name_folder(const char *root, const char *file);

/* NAN unless the text starts with a number. */
double rig_parse_number(const char *text);
/* NULL if it is no date. */
GDateTime *rig_date_from_unix(double seconds);
/* The captured parts of the first match, from index 1; or NULL. */
GStrv rig_match(const char *pattern, const char *text);

/* Adds a stream without samples, named as a file's stream is. `name` may be NULL. */
RvRecording *rig_add_stream(RvDocument *into, const char *file, const char *name, double rate,
                            int channel_count);
/* Sets the gains if every one is known, which is to say above 0. */
void rig_set_gains(RvRecording *stream, const double *uv_per_bit);
void rig_set_gain(RvRecording *stream, double uv_per_bit);
/* Opens the first of these probe files that is beside `file`, unless the user names a probe. */
gboolean rig_open_probe(RvJob *job, const char *file, const char *const *names, RvDocument *into,
                        GError **error);

typedef struct {
  int channel, group;
} RigMember;

/* Places the channels of tetrodes or shanks. `members` lists each channel once, in the order of
 * the sites within a group. Groups are any numbers. */
void rig_place_groups(RvRecording *stream, const RigMember *members);

/* --- Reads many small records of a file with few system calls. For one thread. */

typedef struct {
  RvInput input;
  char *bytes;
  gint64 start, end, capacity;
} RigWindow;

void rig_window_clear(RigWindow *window);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RigWindow, rig_window_clear)
const void *rig_window_move(RigWindow *window, gint64 at, gint64 size, GError **error);

/* Bytes of the file, which last until the next call; or NULL. */
static inline const void *rig_window_get(RigWindow *window, gint64 at, gint64 size,
                                         GError **error) {
  return window->bytes && at >= window->start && size <= window->end - at
             ? window->bytes + (at - window->start)
             : rig_window_move(window, at, size, error);
}

/* Has the clock call `read` with this path when its events are wanted. */
void rig_add_event_file(RvClock *clock, RvEventsFunc read, const char *path);

/* --- Events that are met while a file is opened, kept for its streams' clocks. */

typedef struct {
  char line[33];
  double start_s, end_s, value; /* the last two may be NAN */
} RigEvent;

/* Gives the clocks of the streams from `first` on, and of any sorting, a GArray of RigEvent and the
 * date at 0 s, which it takes over and may be NULL. */
void rig_complete_clocks(RvDocument *into, guint first, GDateTime *date, GArray *events);
