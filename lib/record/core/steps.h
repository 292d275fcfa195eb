/* Finds the program's time steps, for windows. A step lasts from one beat to the next:
 *
 *   a function   the outermost one that repeats, on the first thread. Its entry is the beat.
 *   a site       a place in the program that repeats a collective of all ranks. Its return is.
 *
 * A site comes first, since it is the same on all ranks, unless a function takes most of the time
 * and either encloses the collectives or is more frequent. Without a beat, the run is cut into
 * stretches of a few bins. `state` is claimed throughout. */
#ifndef TF_RECORD_CORE_STEPS_H
#define TF_RECORD_CORE_STEPS_H

#include "record/core/thread.h"

void tf_steps_init(void);

/* Stretches count their time from now. The ranks of a job call it at about the same moment. */
void tf_steps_start(void);

/* The thread is about to get a bin, and has the buffer's lock. */
void tf_steps_at_refill(struct tf_thread_state *state);

/* A call is about to begin whose path the fast path does not find. */
void tf_steps_at_call(struct tf_thread_state *state, uint64_t key);

/* A collective of all ranks has returned. `site` stands for where it was called. One thread at a
 * time, and also if it does not record: `state` is null then. */
TF_EXPORT void tf_steps_at_collective(struct tf_thread_state *state, uint64_t site);

/* It changes when a step or a stretch ends, as long as the process has windows. */
TF_EXPORT uint64_t tf_step_number(void);

#endif
