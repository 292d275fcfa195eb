/* The crash dump: saves the image when the process is about to end without a trace, and says how to
 * recover it.
 *
 * A launcher's SIGKILL follows its SIGTERM sooner than a busy node can write all its buffers, and
 * SIGKILL ends every thread. So in a job of several ranks a helper process writes the dump. It
 * shares our memory, since a fork would find the buffer wiped, and leaves the process group that
 * the launcher kills. The caller waits for it; if the caller is killed, it goes on.
 *
 * All of it is async-signal-safe, keeps errno, and does nothing in a child process. */
#ifndef TF_RUNTIME_CRASH_DUMP_H
#define TF_RUNTIME_CRASH_DUMP_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/compiler.h"
#include "runtime/crash/cause.h"

/* Ends recording, saves the image, lingers so that other ranks can save theirs, and returns. The
 * caller then ends the process. `words` complete a sentence that begins "the program" or "rank 3".
 * `status` is as in struct tf_ending_table. */
TF_EXPORT void tf_dump_final(const char *words, enum tf_cause cause, int status);

/* The same for a fatal signal. Other threads stop at their next event. */
void tf_dump_fatal(const struct tf_death *death);

/* Saves the image while recording goes on, in case the process ends where we cannot see it. It is
 * skipped if the last was saved less than `interval_ns` ago. */
void tf_dump_provisional(const struct tf_death *death, uint64_t interval_ns);

/* The same before exec or daemon, and says so. */
void tf_dump_before_exec(const char *words);

/* Prints the recover command for the provisional dump, if there is one. */
void tf_dump_announce(const char *cause, int signal);

/* Removes the provisional dump. */
void tf_dump_discard(void);

/* The flush is over. Unless the trace is `written`, the final dump is saved in its place. */
void tf_dump_after_flush(bool written);

/* Several threads may try to end the process. Untraced, it would be gone as soon as the first had
 * called exit or crashed. Traced, that thread first writes the trace or the final dump, and what
 * the others run into meanwhile must not change how the process ends. */

/* True for the first caller, which then writes the trace. */
bool tf_claim_flush(void);
bool tf_flush_is_claimed(void);

/* True for the first thread that has called exit. */
bool tf_claim_exit(void);

/* If another thread is in exit, or in tf_dump_final, these give it the time to end the process. */
void tf_wait_for_exiting_thread(void);
void tf_wait_for_dumping_thread(void);

#endif
