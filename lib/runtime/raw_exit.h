/* Ends of the program that pass libc's exit and _exit by. It stands in for syscall. */
#ifndef TF_RUNTIME_RAW_EXIT_H
#define TF_RUNTIME_RAW_EXIT_H

#include "settings/settings.h"

/* Warns if the program is known to end where we cannot see it. */
bool tf_raw_exit_start(const struct tf_settings *settings);

/* A program may end by ending all its threads. The monitor thread must not keep it alive. */
uint64_t tf_raw_exit_task(void);

#endif
