/* The messages that one call both posts and completes. They go into one TF_KIND_FUSED record with
 * that call. All of it needs the lock. */
#ifndef TF_MPI_WRAPPERS_FUSED_H
#define TF_MPI_WRAPPERS_FUSED_H

#include "mpi/tables/requests.h"

/* A message whose draw has one of these bits is not kept. `state` may be null. */
TF_INLINE uint64_t tf_mpi_thinned_bits(const struct tf_thread_state *state)
{
    if (TF_UNLIKELY(!state || !(state->streams >> TF_STREAM_MESSAGE & 1)))
        return UINT64_MAX;
    return TF_UNLIKELY(state->floor) ? 0 : TF_LOAD(state->end_thresholds[TF_STREAM_MESSAGE]) - 1;
}

/* Numbers a message, and notes its bytes in its route. Returns its tf_stream_draw, or 0 if it is
 * not kept. */
TF_INLINE uint64_t tf_mpi_number_fused(struct tf_mpi_route *route, uint64_t bytes, uint64_t thinned)
{
    route->bytes = bytes;
    uint64_t number = tf_mpi_number(route), draw = tf_stream_draw(number + route->phase);
    return number && !(draw & thinned) ? draw : 0;
}

/* What a call's record is made of. */
struct tf_mpi_fused {
    struct tf_mpi_comm *comm;
    const struct tf_mpi_route *first;  /* the message that tf_mpi_describe was told of */
    const struct tf_mpi_route *second; /* the send of an MPI_Sendrecv */
    uint64_t first_kept, second_kept;  /* from tf_mpi_number_fused. One of them is not 0. */
    unsigned flags;                    /* see TF_FUSED_FLAGS */
};

/* It may end the call, and then clears call->state. */
void tf_mpi_write_fused(struct tf_mpi_call *call, struct tf_mpi_fused *fused);

#endif
