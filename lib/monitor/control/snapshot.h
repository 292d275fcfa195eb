/* Writes the image while the program goes on. It makes system calls only, on any thread.
 *
 * Threads are held just while the tables are copied. The bins then stream out with no second copy,
 * and nobody waits for that: a bin that is reused meanwhile belonged to a partition that has been
 * closed, so the snapshot takes the cut as it is at the end. */
#ifndef TF_MONITOR_CONTROL_SNAPSHOT_H
#define TF_MONITOR_CONTROL_SNAPSHOT_H

#include "settings/settings.h"

/* Makes the output directory. Returns 0 or an errno. */
int tf_snapshot_claim(void);

/* Sets `path` to OUTPUT/`name`. False if that is too long. */
bool tf_snapshot_path(const char *name, char path[TF_PATH_SIZE]);

/* Writes OUTPUT/`name`/rank-N.image, unless that was the last one written. The file has its name
 * only when it is whole. Returns 0 or an errno. */
int tf_snapshot_save(const char *name);

/* For the monitor thread: carries out a request to all ranks, if there is a new one. See
 * protocol.h. */
void tf_snapshot_poll_request(void);

/* The name in the latest of those, or "". `name` has room for TF_SNAPSHOT_NAME_SIZE. */
void tf_snapshot_last_request(char *name);

/* Recording is about to end: carries out a request that is still open, and tells whoever gathers
 * the last snapshot not to wait for more. No snapshot begins from then on. */
void tf_snapshot_close(void);

#endif
