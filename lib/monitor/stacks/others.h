/* Traces the stacks of other threads at one moment.
 *
 * The kernel tells where a blocked thread is. One that runs gets a signal that is otherwise unused,
 * and waits in the handler until its stack has been read. Async-signal-safe, for one caller at a
 * time. */
#ifndef TF_MONITOR_STACKS_OTHERS_H
#define TF_MONITOR_STACKS_OTHERS_H

#include "image/ending.h"

enum tf_occasion { TF_AT_SNAPSHOT, TF_AT_PROVISIONAL_DUMP, TF_AT_FINAL_DUMP, TF_AT_FATAL_SIGNAL };

/* Writes one struct tf_stored_stack after the other into `words`, and returns how many words they
 * take. A thread that has not answered in time has none.
 *
 * But for TF_AT_FATAL_SIGNAL, the signal comes from a timer, and so interrupts no system call. */
size_t tf_trace_other_threads(uint64_t *words, size_t room, enum tf_occasion occasion);

#endif
