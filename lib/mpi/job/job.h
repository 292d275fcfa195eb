/* The start and the end of an MPI job. */
#ifndef TF_MPI_JOB_JOB_H
#define TF_MPI_JOB_JOB_H

#include "mpi/job/discovery.h"

/* After MPI_Init. It also arranges for the trace to be written inside MPI_Finalize. */
void tf_mpi_initialized(int result);

#endif
