/* The members of communicators as ranks of MPI_COMM_WORLD. Equal groups are stored once. */
#ifndef TF_MPI_TABLES_GROUPS_H
#define TF_MPI_TABLES_GROUPS_H

#include "mpi/library/library.h"
#include "mpi/tables/memory.h"

void tf_mpi_groups_start(void);

/* The group of `comm`, or its remote one. Null, and counted as a loss, if it has a member outside
 * MPI_COMM_WORLD or there is no room. The caller does not have the lock. */
const struct tf_mpi_group *tf_mpi_group_of(MPI_Comm comm, bool remote);

/* The same on all ranks. */
uint64_t tf_mpi_group_hash(const struct tf_mpi_group *group);

/* The world rank of one member, or MPI_UNDEFINED. */
int tf_mpi_translate(MPI_Comm comm, bool remote, int position);

#endif
