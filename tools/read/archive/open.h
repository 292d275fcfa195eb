/* Opens an archive: finds its files, reads its definitions, and adapts to the tool that wrote it.
 */
#ifndef TF_ARCHIVE_OPEN_H
#define TF_ARCHIVE_OPEN_H

#include "read/archive/archive.h"

/* Takes a directory or an anchor file. `listener`, which may be null, hears of the faults that are
 * found now and while events are read. Gives null, after saying why, if there is no archive. */
struct tf_archive *tf_archive_open(const char *path, const struct tf_fault_listener *listener);
void tf_archive_close(struct tf_archive *archive);

#endif
