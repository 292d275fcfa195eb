/* Sees to it that a program which uses MPI has the wrapper library for that MPI (lib/mpi, which
 * messages call the MPI layer), or is warned that it has none. */
#ifndef TF_RUNTIME_MPI_LOADER_H
#define TF_RUNTIME_MPI_LOADER_H

#include <stdbool.h>

/* Before main: loads it if MPI came as a dependency of a library, unseen by `tracefit cc`. */
void tf_mpi_wrappers_load(void);

/* At the end: warns if MPI has run without passing the wrappers. */
void tf_mpi_wrappers_check(void);

/* Whether either of them has warned. */
bool tf_mpi_wrappers_were_missed(void);

#endif
