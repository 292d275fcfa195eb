/* Which MPI a program uses, and the library of MPI wrappers (libtracefit-MPI.so) built for it. */
#ifndef TF_LAUNCH_MPI_H
#define TF_LAUNCH_MPI_H

#include <limits.h>
#include <stdbool.h>

enum tf_mpi {
    TF_MPI_UNKNOWN,
    TF_MPI_NONE,
    TF_MPI_OPENMPI,
    TF_MPI_MPICH,
    TF_MPI_SOME, /* an MPI, but which one is not known */
};

/* Reads the value of --mpi into `self`, an enum tf_mpi. False after saying what is allowed. */
bool tf_take_mpi(void *self, const char *text);

/* By the path of a library, which need not exist. TF_MPI_UNKNOWN if it is no MPI library. */
enum tf_mpi tf_mpi_of_library(const char *path);

/* By the variables that a launcher gives its ranks. */
enum tf_mpi tf_mpi_of_environment(void);

/* TF_MPI_NONE if tracefit was built without MPI. */
enum tf_mpi tf_mpi_default(void);

/* Sets `path` to the library of wrappers. Warns and returns false if there is none for this MPI. */
bool tf_find_mpi_wrappers(enum tf_mpi mpi, char path[PATH_MAX]);

#endif
