/* Finds out which ranks have the layer, without a message that the others could meet.
 *
 * Before MPI_Init exchanges the ranks' addresses through the launcher's key-value store, each rank
 * that has the layer puts a key there. Afterwards a key is either there or will never be, so nobody
 * waits, and all get the same answers. That takes a launcher whose store we can reach, and an
 * MPI_Init that is known to exchange it among all ranks. */
#ifndef TF_MPI_JOB_DISCOVERY_H
#define TF_MPI_JOB_DISCOVERY_H

#include <stdbool.h>

/* Before MPI_Init or MPI_Session_init. */
void tf_mpi_roll_sign(void);

/* After MPI_Init: whether there is a roll. If not, no rank has one. */
bool tf_mpi_roll_exists(void);

/* Whether this rank of MPI_COMM_WORLD has signed. */
bool tf_mpi_roll_has(int rank);

#endif
