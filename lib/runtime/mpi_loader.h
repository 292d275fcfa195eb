/* Sees to it that a program which uses MPI has an MPI layer, or is told that it has none. */
#ifndef TF_RUNTIME_MPI_LOADER_H
#define TF_RUNTIME_MPI_LOADER_H

#include <stdbool.h>

/* Before main: loads the layer if MPI came with a library, which the link line does not show. */
void tf_mpi_wrappers_load(void);

/* At the end: warns if MPI has run without the layer knowing. */
void tf_mpi_wrappers_check(void);

/* Whether either of them has warned. */
bool tf_mpi_wrappers_were_missed(void);

#endif
