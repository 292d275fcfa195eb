/* The level `burst`. A thread's time is split at its MPI and OpenMP calls. A stretch without one
 * that reaches the threshold becomes a call of TF_BURST_NAME. All that lies between two such
 * becomes one call of TF_BETWEEN_BURSTS_NAME, whose attributes sum it up.
 *
 * Both are cut at the ends of every call that is shown, so that they nest. They use ticks that no
 * shown call has. `state` is claimed throughout, and the event in question is at stored.now. */
#ifndef TF_RECORD_SELECTIVE_BURST_H
#define TF_RECORD_SELECTIVE_BURST_H

#include "record/core/thread.h"

void tf_burst_set_threshold(uint64_t ns);

static inline bool tf_records_bursts(const struct tf_thread_state *state)
{
    return state->flags.own & TF_OWN_BURSTS;
}

void tf_burst_begin(struct tf_thread_state *state);
void tf_burst_end(struct tf_thread_state *state);

/* The rest is for a thread that records bursts. */

/* `frame` is the top one, and has just begun or is about to end. */
void tf_burst_enter(struct tf_thread_state *state, struct tf_frame *frame);
void tf_burst_leave(struct tf_thread_state *state, struct tf_frame *frame);

/* Writes the time up to now. */
void tf_burst_cut(struct tf_thread_state *state);

#endif
