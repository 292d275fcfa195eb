/* Leaves an image when the process is about to end without a trace, and says how to recover it.
 * It also settles which thread ends the process, when several try.
 *
 * All of it is signal-safe, keeps errno, and does nothing in a child process. */
#ifndef TF_RUNTIME_CRASH_DUMP_H
#define TF_RUNTIME_CRASH_DUMP_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/compiler.h"

/* Whether this is the process that records, and no child of fork or vfork. */
bool tf_is_traced_process(void);

/* Whether there is anything that a trace would show. */
bool tf_recorded_anything(void);

/* For MPI_Abort: ends recording, saves the image, lingers so that other ranks can save theirs, and
 * returns. The caller then ends the process. */
TF_EXPORT void tf_die_with_image(void);

/* The same with `cause`, which goes on from "the program" or "rank 3", or else with a signal. For a
 * signal, other threads stop at their next event. */
void tf_dump_die(const char *cause, int signal);

/* Saves the image while recording goes on, in case the process ends where we cannot see it. It is
 * skipped if the last was saved less than `interval_ns` ago. */
void tf_dump_in_case(int signal, uint64_t interval_ns);

/* Prints the recover command for that image, if there is one. */
void tf_dump_announce(const char *cause, int signal);

/* Removes that image. */
void tf_dump_discard(void);

/* The flush is over. Unless the trace is `written`, the image is saved for good. */
void tf_dump_after_flush(bool written);

/* If another thread is ending the process, gives it the time to. */
void tf_dump_give_way(void);

#endif
