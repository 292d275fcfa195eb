/* The windows of an archive, by its markers. A slice has those and no summary. */
#ifndef TF_ARCHIVE_WINDOWS_H
#define TF_ARCHIVE_WINDOWS_H

#include "read/archive/archive.h"
#include "read/summary/summary.h"

/* By their start, with only `from`, `to` and `slow`. Free `at`. */
tf_window_list tf_marked_windows(const struct tf_archive *archive);

#endif
