/* The ways into the MPI layer, and from there into the MPI library.
 *
 *   MPI_Comm_rank   a stub: the call is a region and no more
 *   MPI_Send        a wrapper with code of its own: see call/call.h
 *   mpi_send_       a stub that calls the library's Fortran binding. That converts the handles and
 *                   calls MPI_Send or PMPI_Send, where the call is then recorded as from C.
 *   PMPI_Send       a stub that leads to MPI_Send for a Fortran binding and for a wrapper in front
 *                   of us, and else to the library
 *   pmpi_send_      as mpi_send_, unless it is called by a tool behind us
 *
 * Every parameter of MPI is an integer or a pointer, and takes one register or stack slot. All
 * symbols take and pass on whole words, so a program that uses another MPI, with handles of other
 * sizes, comes to no harm. */
#ifndef TF_MPI_WRAPPERS_STUBS_H
#define TF_MPI_WRAPPERS_STUBS_H

#include "mpi/library/descriptions.h"

/* A stub passes its `count` arguments in an array of one of these sizes. */
#define TF_MPI_MIN_WORDS 6
#define TF_MPI_MAX_WORDS 18

/* A Fortran procedure. It needs no relocation, so those that are never called take no memory. */
struct tf_mpi_procedure {
    tf_code *next;
    uint16_t id;
    char symbol[54];
};

tf_word tf_mpi_call_plain(enum tf_mpi_id id, struct tf_mpi_site site, unsigned count,
                          const tf_word *words);
/* `wrapper` is our MPI_Name if that has code of its own, else null. */
tf_word tf_mpi_call_profiling(enum tf_mpi_id id, tf_code *wrapper, struct tf_mpi_site site,
                              unsigned count, const tf_word *words);
tf_word tf_mpi_call_fortran(struct tf_mpi_procedure *procedure, struct tf_mpi_site site,
                            unsigned count, const tf_word *words);

#endif
