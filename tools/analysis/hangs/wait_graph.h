/* The wait-for graph, in the AND/OR model: see Hilbrich et al., "A Graph Based Approach for MPI
 * Deadlock Detection", ICS 2009. Collectives and wildcards are nodes of their own, so its size is
 * linear in the ranks. */
#ifndef TF_HANGS_WAIT_GRAPH_H
#define TF_HANGS_WAIT_GRAPH_H

#include "analysis/hangs/standstill.h"

struct tf_cycle_step {
    uint32_t rank;
    const struct tf_need_of_call *need; /* by which it waits for the next */
};

struct tf_deadlock {
    bool *holds;    /* by rank: it can never go on, whatever the ranks that do not wait will do */
    uint32_t count; /* of those */
    /* Empty if they wait for a collective that its members disagree on. */
    TF_ARRAY(struct tf_cycle_step) cycle;
};

struct tf_deadlock tf_find_deadlock(const struct tf_standstill *job);
void tf_deadlock_free(struct tf_deadlock *deadlock);

#endif
