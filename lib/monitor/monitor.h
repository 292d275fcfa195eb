/* The monitor thread: one thread that does the library's periodic work, so that hooks do none.
 *
 * It is an ordinary pthread. But once libc has started one, malloc, stdio and std::shared_ptr take
 * their slower, locked ways. So in a program that has no threads, it is started by a second copy of
 * libc, from dlmopen, and the program's copy does not know of it. There is no plainer way: a thread
 * from raw clone needs glibc's private thread block made by hand, and a timer signal would
 * interrupt the program's system calls.
 *
 * The program's libc then takes no locks against it. So a task may use floating point, string
 * functions and system calls, but no malloc, stdio, <ctype.h>, pthread function or dynamic linker.
 * All signals are blocked on it. It has a table of descriptors to itself, so what it opens never
 * takes a number from the program. That holds only those of base/descriptors.h and no standard
 * error: a task reports with tf_warn_in_summary. */
#ifndef TF_MONITOR_MONITOR_H
#define TF_MONITOR_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

/* Returns the nanoseconds until it is to run again, or 0 for never. It may run a third earlier.
 * With TF_OR_AT_WAKEUP added, it also runs after the next tf_wakeup_post. */
typedef uint64_t (*tf_task)(void);
#define TF_OR_AT_WAKEUP (UINT64_C(1) << 63)

/* Before tf_monitor_start. A task first runs at once. Tasks run late while nothing is recorded. */
void tf_monitor_add(tf_task task);

/* With `needs_libc` the program's libc starts it, and tasks may call anything. */
bool tf_monitor_start(bool needs_libc);

/* Returns once no task runs or will, or after `timeout_ns`. Async-signal-safe. */
void tf_monitor_stop(uint64_t timeout_ns);

/* Whether it has been started and will run tasks. */
bool tf_monitor_runs(void);

bool tf_monitor_is_known_to_libc(void);

/* Ends the thread for a moment, for a call that needs the process to have only one. If that has
 * worked, the second must follow. Both keep errno. */
bool tf_monitor_end_thread(void);
void tf_monitor_restart_thread(void);

#endif
