/* The one warning for ranks whose counts of their MPI calls have diverged (channels.h, members.h):
 * what that cost, and its likely cause. */
#ifndef TF_FLUSH_PARTS_MPI_DIVERGENCE_H
#define TF_FLUSH_PARTS_MPI_DIVERGENCE_H

#include "flush/parts/mpi/pairing.h"

/* Collective. True if anything has diverged. `hit_limits` is for rank 0: some rank could not count
 * all that it saw. */
bool tf_warn_of_divergences(struct tf_mpi_pairing *pairing, bool hit_limits);

#endif
