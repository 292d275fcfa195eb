/* Time in files, seen from the monitor thread: no call is wrapped, and no signal is sent.
 *
 * The kernel's clocks tell how long a thread was blocked, and a look tells where. While the process
 * moves much data, the main thread's stack is sampled too, for the time that this takes on the CPU.
 */
#ifndef TF_HOOKS_METRIC_FILES_H
#define TF_HOOKS_METRIC_FILES_H

#include <stdbool.h>

#include "image/machine.h"

/* Looks at the main thread and at OpenMP's workers. True if one was in files. */
bool tf_files_look(struct tf_machine *machine);
void tf_files_stop(void);

#endif
