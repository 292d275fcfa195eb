/* The ranks of a job that was stopped or looked at: which of them stand still, and for what.
 *
 * Their images are not of one instant. So all is judged at the time of the earliest, and a rank
 * counts as standing still only if it did from well before then until its own image. */
#ifndef TF_HANGS_STANDSTILL_H
#define TF_HANGS_STANDSTILL_H

#include "read/profile/profile.h"
#include "read/profile/waiting.h"

typedef TF_ARRAY(uint32_t) tf_rank_set;

/* One thing that a call waits for. */
struct tf_need_of_call {
    const struct tf_waiting_call *call;
    const struct tf_operation *operation; /* null for MPI_Finalize */
    bool is_met;                          /* its other ends are there, so it needs only time */
    uint32_t meeting;                     /* for what is no message: an index into `meetings` */
};

/* Messages that no receive fits. */
struct tf_stray {
    struct tf_sent sent;
    uint32_t receiver;
    const struct tf_waiting_call *call; /* of the sender, that waits for it; or null */
};

/* A collective, a constructor of a communicator, or MPI_Finalize. */
struct tf_meeting {
    const struct tf_need_of_call *first; /* of the first rank that waits in it */
    tf_rank_set waiting, absent;
    tf_rank_set odd; /* have entered it as another operation than `first`, or with another root */
    const struct tf_need_of_call *first_odd; /* null if that rank has left it already */
    uint32_t odd_operation;                  /* enum tf_mpi_operation, or TF_NONE */
};

struct tf_still_rank {
    enum tf_standing {
        TF_MOVING,  /* as far as one can tell */
        TF_WAITING, /* in MPI */
        TF_OUTSIDE, /* has made no MPI call that communicates */
        TF_SILENT,  /* has left no image */
    } standing;
    double still;                           /* for how long no MPI call has begun or ended */
    bool is_blocked;                        /* none of its threads runs */
    bool is_at_work;                        /* outside MPI, and probably in no endless loop */
    const struct tf_profile_thread *thread; /* the one that matters, or null */
    TF_ARRAY(struct tf_need_of_call) needs;
    TF_ARRAY(struct tf_stray) strays; /* to it, by sender */
};

struct tf_standstill {
    const struct tf_profile *profile;
    const struct tf_job_waiting *waiting;
    uint32_t count;
    struct tf_still_rank *ranks;
    TF_ARRAY(struct tf_meeting) meetings;
    double time;
    /* For how long a rank has to stand still, unless it is sure to wait for what is not there. */
    double patience;
    double timeout;        /* TRACEFIT_HANG_TIMEOUT, or 0 */
    double longest_before; /* that the whole job had stood still */
};

void tf_standstill_free(struct tf_standstill *job);

/* Its first need that is not met, or else its first, or null. */
const struct tf_need_of_call *tf_main_need(const struct tf_still_rank *rank);

static inline bool tf_is_send(const struct tf_operation *operation)
{
    return operation &&
           (operation->kind == TF_OPERATION_SEND || operation->kind == TF_OPERATION_ISEND);
}

static inline bool tf_is_receive(const struct tf_operation *operation)
{
    return operation && operation->kind == TF_OPERATION_RECEIVE;
}

#endif
