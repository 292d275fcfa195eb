/* Programs that end without exit's handlers: by _exit, quick_exit or a system call of their own. */
#ifndef TF_RUNTIME_RAW_EXIT_H
#define TF_RUNTIME_RAW_EXIT_H

#include "image/ending.h"
#include "settings/settings.h"

/* Leaves a crash dump and no trace, since it may run in a signal handler. The arguments are as
 * for tf_dump_final. It returns with all signals blocked. */
void tf_finish_abruptly(const char *words, int status);

/* Warns if the program is known to end where we cannot see it. */
bool tf_raw_exit_start(const struct tf_settings *settings);

/* A program may end by ending all its threads. The monitor thread must not keep it alive. */
uint64_t tf_raw_exit_task(void);

/* The program is about to make the system call `number`, SYS_exit or SYS_exit_group. Saves the
 * image if that ends it. Returns the call to make instead, which ends the monitor thread too. */
long tf_raw_exit_prepare(long number, int status);

#endif
