/* The MPI layer's share of the table area, and the lock that guards all its tables. */
#ifndef TF_MPI_TABLES_MEMORY_H
#define TF_MPI_TABLES_MEMORY_H

#include <pthread.h>

#include "base/assert.h"
#include "base/hash.h"
#include "buffer/tables.h"
#include "image/mpi.h"

extern TF_HIDDEN struct tf_mpi_state {
    struct tf_mpi_section *section; /* null unless messages are being followed */
    bool threaded;                  /* MPI_THREAD_MULTIPLE */
    struct tf_mpi_counts *counts;   /* the section's */
    char *image;                    /* what a tf_ref counts from */
    pthread_mutex_t lock;
} tf_mpi;

/* A thread takes it inside its hook, never before it, and holds it over no call of MPI. */
TF_INLINE void tf_mpi_lock(void)
{
    if (TF_UNLIKELY(tf_mpi.threaded))
        pthread_mutex_lock(&tf_mpi.lock);
}

TF_INLINE void tf_mpi_unlock(void)
{
    if (TF_UNLIKELY(tf_mpi.threaded))
        pthread_mutex_unlock(&tf_mpi.lock);
}

static inline tf_ref tf_mpi_ref_of(const void *entry)
{
    return (tf_ref)((const char *)entry - tf_mpi.image);
}

static inline void tf_mpi_count_loss(enum tf_mpi_loss loss)
{
    tf_mpi.section->losses[loss]++;
}

/* The largest power of two of slots, up to `wanted`, that fit in 1 / `share` of the table area. */
uint32_t tf_mpi_slots(size_t slot_size, unsigned share, uint64_t wanted);

/* Zeroed memory that is never freed, or null once the layer has had its share. */
void *tf_mpi_alloc(size_t size);

/* Requests and communicators come and go. They take zeroed blocks of one size, or get null. */
#define TF_MPI_BLOCK_SIZE 112U
void *tf_mpi_take_block(void);
void tf_mpi_give_block(void *block);

/* A permanent copy of `data`, or null. All who ask with one `hash` get the same. */
void *tf_mpi_intern(uint64_t hash, const void *data, size_t size);

static inline uint32_t tf_mpi_slot_of(uint64_t key, uint32_t mask)
{
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 36) & mask;
}

#endif
