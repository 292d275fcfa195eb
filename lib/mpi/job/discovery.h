/* Rank discovery: finds out which ranks have the layer, without a message that a rank without it
 * could receive.
 *
 * Before MPI_Init exchanges the ranks' addresses through the launcher's key-value store, each rank
 * that has the layer puts a key there. Afterwards a key is either there or will never be, so nobody
 * waits, and all get the same answers. That takes a launcher whose store we can reach, and an
 * MPI_Init that is known to exchange it among all ranks. */
#ifndef TF_MPI_JOB_DISCOVERY_H
#define TF_MPI_JOB_DISCOVERY_H

#include <stdbool.h>

/* Before MPI_Init or MPI_Session_init. */
void tf_mpi_discovery_announce(void);

/* After MPI_Init: whether the store could be used. The answer is the same on all ranks. */
bool tf_mpi_discovery_works(void);

/* Whether this rank of MPI_COMM_WORLD has announced itself. */
bool tf_mpi_rank_has_layer(int rank);

#endif
