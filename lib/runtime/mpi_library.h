/* Finds the MPI library among the loaded objects, and its kind, by the symbols that it defines. */
#ifndef TF_RUNTIME_MPI_LIBRARY_H
#define TF_RUNTIME_MPI_LIBRARY_H

#include <string.h>

#include "base/dynamic.h"

/* Every MPI library defines it, and our wrappers do not. */
#define TF_MPI_LANDMARK "PMPI_Wtime"

static inline bool tf_find_mpi_library(struct tf_dynamic *library)
{
    return tf_dynamic_defining(TF_MPI_LANDMARK, NULL, library);
}

/* The standard ABI has handles and constants of its own, whoever implements it. */
static inline bool tf_has_standard_abi(const struct tf_dynamic *library)
{
    return strncmp(basename(library->info.dlpi_name), "libmpi_abi.", strlen("libmpi_abi.")) == 0;
}

/* The value for --mpi, or null if no wrapper library fits it. */
static inline const char *tf_kind_of_mpi(const struct tf_dynamic *library)
{
    return tf_has_standard_abi(library)                        ? NULL
           : tf_dynamic_symbol(library, "ompi_mpi_comm_world") ? "openmpi"
           : tf_dynamic_symbol(library, "MPIR_Dup_fn")         ? "mpich"
                                                               : NULL;
}

/* MPI lets any thread call MPI_Initialized, at any time. */
static inline bool tf_was_initialized(const struct tf_dynamic *library)
{
    int (*ask)(int *) = (int (*)(int *))tf_dynamic_address(library, "PMPI_Initialized");
    int answer = 0;
    return ask && ask(&answer) == 0 && answer;
}

#endif
