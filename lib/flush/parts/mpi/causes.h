/* The one warning for all that has slipped (channels.h, members.h): what it cost, and its cause. */
#ifndef TF_FLUSH_PARTS_MPI_CAUSES_H
#define TF_FLUSH_PARTS_MPI_CAUSES_H

#include "flush/parts/mpi/pairing.h"

/* Collective. True if anything has slipped. `hit_limits` is for rank 0: some rank could not count
 * all that it saw. */
bool tf_warn_of_slips(struct tf_mpi_pairing *pairing, bool hit_limits);

#endif
