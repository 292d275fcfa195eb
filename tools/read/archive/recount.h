/* Counts the events of an archive and finds its range of time, where the definitions cannot be
 * relied on for that: EZTrace and APEX declare other numbers than they write. */
#ifndef TF_ARCHIVE_RECOUNT_H
#define TF_ARCHIVE_RECOUNT_H

#include "read/archive/archive.h"

/* Reads all events and corrects the archive. Of the faults it meets, it counts only those that it
 * corrects. */
void tf_archive_recount(struct tf_archive *archive);

#endif
