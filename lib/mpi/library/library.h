/* Finds the MPI library that the program uses. The layer is not linked with one: preloaded, it
 * would bring a second MPI into some programs, and an interpreter loads its MPI only later. */
#ifndef TF_MPI_LIBRARY_LIBRARY_H
#define TF_MPI_LIBRARY_LIBRARY_H

#include "mpi/library/abi.h"
#include "mpi/library/descriptions.h"

/* Each is filled in at its first use. */
struct tf_mpi_function {
    tf_code *next; /* MPI_Name behind ours: the library's, or that of another tool */
    tf_code *real; /* PMPI_Name */
    struct tf_region *region;
    struct tf_region *quick; /* `region`, once calls need nothing but the usual steps */
};

extern TF_HIDDEN struct tf_mpi_function tf_mpi_functions[TF_MPI_N];

/* Whether the program's MPI is the one that this layer is built for. If it is another, that is said
 * once. No constant of mpi.h may be used before this has returned true. */
bool tf_mpi_library_fits(void);

/* Whether the running library has the function. It may be older than mpi.h. */
bool tf_mpi_has(enum tf_mpi_id id);

/* The definition behind ours; that of a Fortran procedure may lack the last underscore. If there is
 * none, this ends the process, as the dynamic loader would. */
tf_code *tf_mpi_find(const char *symbol);

static inline tf_code *tf_mpi_real(enum tf_mpi_id id)
{
    tf_code *real = TF_ACQUIRE(tf_mpi_functions[id].real);
    if (TF_UNLIKELY(!real)) {
        tf_mpi_library_fits(); /* which may load it */
        real = tf_mpi_find(tf_mpi_descriptions[id].profiling_name);
        TF_RELEASE(tf_mpi_functions[id].real, real);
    }
    return real;
}

/* How the layer itself calls MPI: PMPI(Barrier)(comm). */
#define PMPI(name) ((__typeof__(&PMPI_##name))tf_mpi_real(TF_MPI_##name))

static inline uint32_t tf_mpi_rank(MPI_Comm comm)
{
    int rank = 0;
    PMPI(Comm_rank)(comm, &rank);
    return (uint32_t)rank;
}

static inline uint32_t tf_mpi_size(MPI_Comm comm)
{
    int size = 0;
    PMPI(Comm_size)(comm, &size);
    return (uint32_t)size;
}

#endif
