/* Tells the loaded objects of an MPI library, and of the layer, from the program's. */
#ifndef TF_MPI_LIBRARY_OBJECTS_H
#define TF_MPI_LIBRARY_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

#define TF_MPI_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Whether this file, or the code at this address, is MPI's or the layer's. It goes by file names.
 */
bool tf_mpi_owns_file(const char *path);
bool tf_mpi_owns(uintptr_t address);

#endif
