/* The sizes of datatypes. Those of the predefined ones are remembered: they are never freed. */
#ifndef TF_MPI_TABLES_DATATYPES_H
#define TF_MPI_TABLES_DATATYPES_H

#include "mpi/library/library.h"
#include "mpi/tables/memory.h"

#define TF_MPI_TYPE_SLOTS 64U

/* A cache of handle << 8 | size: one word, so threads need no lock. A derived type has the size 0
 * there, which means that MPI is asked each time. */
extern TF_HIDDEN uint64_t tf_mpi_type_sizes[TF_MPI_TYPE_SLOTS];

uint64_t tf_mpi_ask_type_size(MPI_Datatype type);

TF_INLINE uint64_t *tf_mpi_type_slot(MPI_Datatype type)
{
    return &tf_mpi_type_sizes[tf_mpi_slot_of((uintptr_t)type, TF_MPI_TYPE_SLOTS - 1)];
}

/* Only after a call that has succeeded, and so has checked them. */
TF_INLINE uint64_t tf_mpi_bytes(MPI_Count count, MPI_Datatype type)
{
    if (TF_UNLIKELY(count <= 0))
        return 0;
    uint64_t size = TF_LOAD(*tf_mpi_type_slot(type)) ^ (uint64_t)(uintptr_t)type << 8;
    return (uint64_t)count * (TF_LIKELY(size - 1 < UINT8_MAX) ? size : tf_mpi_ask_type_size(type));
}

#endif
