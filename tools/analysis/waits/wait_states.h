/* Finds the wait states in the messages and collectives of a timeline. They are sorted on disk, and
 * only a bounded number of them come back. */
#ifndef TF_WAITS_WAIT_STATES_H
#define TF_WAITS_WAIT_STATES_H

#include "analysis/waits/mpi_time.h"
#include "analysis/waits/periods.h"
#include "read/archive/event.h"
#include "read/archive/participant.h"

struct tf_wait_states;

struct tf_wait_states *tf_wait_states_new(const struct tf_archive *archive,
                                          const struct tf_profile *profile);
/* Takes each event of MPI and each Leave, and then all that was paired. */
void tf_wait_states_event(struct tf_wait_states *states, const struct tf_event *event);
void tf_wait_states_message(struct tf_wait_states *states, const struct tf_participant *send,
                            const struct tf_participant *receive);
void tf_wait_states_collective(struct tf_wait_states *states, const struct tf_participant *members,
                               size_t count);

struct tf_found_waits {
    struct tf_mpi_times mpi;
    TF_ARRAY(struct tf_episode) episodes; /* in order. Free each one's `waits` */
    bool from_windows, is_whole;
    uint64_t skew; /* the most ns by which an effect precedes its cause, in another tool's trace */
};

/* Frees `states`. */
struct tf_found_waits tf_wait_states_finish(struct tf_wait_states *states);

#endif
