/* HDF5 as the formats use it, in a static library so that only they link HDF5.
 *
 * Every function takes a handle that is H5I_INVALID_HID, and then fails in its usual way, so calls
 * can be chained and checked once. A name may be a path, or "." for the object itself. */
#pragma once

#include "api/job.h"
#include "lib/deferred/hdf5-deferred.h"

/* Any HDF5 handle, as g_auto(RvH5). */
typedef hid_t RvH5;
void rv_h5_close(RvH5 handle);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(RvH5, rv_h5_close, H5I_INVALID_HID)

/* Stops HDF5 from printing its errors on this thread. Opening and creating a file do so too. */
void rv_h5_hush(void);
/* Sets the error to the path, `what` and HDF5's own reason, and gives FALSE. */
gboolean rv_h5_fail(GError **error, const char *path, const char *what);

/* Fails unless HDF5 loads, and may be called from several threads. `path` is for the message.
 * Opening and creating a file check this, and nothing else may be called if it fails. */
gboolean rv_h5_check_library(const char *path, GError **error);
RvH5 rv_h5_open(const char *path, GError **error);
/* Whether a file is HDF5 and has this object, or this attribute on its root. Without a library to
 * look with it is taken to, so that opening it says what is wrong. */
gboolean rv_h5_file_has(const char *path, const char *name);
/* The files at or under `path` with the suffix `own`, and the .h5 files that have `mark`. */
GPtrArray *rv_h5_find_files(const char *path, const char *own, const char *mark);
gboolean rv_h5_has(RvH5 parent, const char *name);
/* A group or a dataset. */
RvH5 rv_h5_get(RvH5 parent, const char *name);
/* The members of a group, by name. Never NULL. */
GStrv rv_h5_list(RvH5 parent, const char *name);
/* Fills in the dataset's sizes, and gives their number; or -1. */
int rv_h5_get_shape(RvH5 dataset, hsize_t sizes[H5S_MAX_RANK]);

/* The first value of a dataset or, given `attribute`, of that attribute of the object. NULL or NAN
 * if there is none. Text is trimmed. */
char *rv_h5_read_text(RvH5 parent, const char *name, const char *attribute);
double rv_h5_read_number(RvH5 parent, const char *name, const char *attribute);
/* All of a dataset of any shape, converted to `type`, as H5T_NATIVE_DOUBLE. NULL if it is absent,
 * unreadable or has over `limit` values. */
GArray *rv_h5_read_array(RvH5 parent, const char *name, RvH5 type, gsize limit);
GStrv rv_h5_read_texts(RvH5 parent, const char *name, gsize limit);
/* A box of a dataset, with as many starts and counts as it has dimensions. */
gboolean rv_h5_read_box(RvH5 dataset, RvH5 type, const hsize_t *start, const hsize_t *count,
                        void *values);

/* Groups above the new object are made as needed. */
RvH5 rv_h5_add_group(RvH5 parent, const char *name);
/* A rank of 0 makes a scalar. */
RvH5 rv_h5_add_array(RvH5 parent, const char *name, RvH5 type, int rank, const hsize_t *sizes,
                     const void *values);
RvH5 rv_h5_add_text(RvH5 parent, const char *name, const char *text);
/* A count of 0 makes a scalar. */
gboolean rv_h5_set_attribute(RvH5 object, const char *name, RvH5 type, hsize_t count,
                             const void *values);
gboolean rv_h5_set_text(RvH5 object, const char *name, const char *text);
/* A new type for variable-length text, whose values are char pointers. */
RvH5 rv_h5_new_text_type(H5T_cset_t encoding);
