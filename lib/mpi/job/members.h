/* Makes a communicator of the ranks that have the layer. */
#ifndef TF_MPI_JOB_MEMBERS_H
#define TF_MPI_JOB_MEMBERS_H

#include "mpi/library/library.h"

/* Straight after MPI_Init, on all of those ranks; they keep their order. `first_absent` is the
 * lowest rank of MPI_COMM_WORLD that is none of them, or its size. */
MPI_Comm tf_mpi_find_members(int *first_absent);

#endif
