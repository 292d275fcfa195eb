/* Finds the MPI functions that the program imports in a way that bypasses the layer. */
#ifndef TF_MPI_JOB_BYPASSES_H
#define TF_MPI_JOB_BYPASSES_H

/* Warns of them, and notes them as suspects for the flush. */
void tf_mpi_warn_of_bypasses(void);

#endif
