/* Finds the communicators that have diverged. Their members numbered differently either the
 * collectives on them, or the communicators that were made from them, whose ids then mean one here
 * and another there.
 *
 * After MPI_Finalize the checksums of struct tf_mpi_counts tell. A job that was cut off has only
 * the collectives whose endpoints conflict (rendezvous.h). Both give the verdict by checksum, so a
 * sound communicator that shares those with unsound ones goes with them. */
#ifndef TF_FLUSH_PARTS_MPI_MEMBERS_H
#define TF_FLUSH_PARTS_MPI_MEMBERS_H

#include "flush/parts/mpi/comms.h"

struct tf_members {
    bool has_checksums; /* of all ranks, and whole */
    /* Which checksums have diverged. */
    bool collectives[TF_MPI_COLLECTIVE_SUMS];
    uint64_t children; /* as in a lineage */
};

/* Collective. `counts` may be null. */
void tf_members_compare(struct tf_members *members, struct tf_flush *flush,
                        const struct tf_mpi_counts *counts);

/* A tf_combine for struct tf_members. */
void tf_members_unite(void *into, const void *from);

bool tf_collectives_have_diverged(const struct tf_members *members, const struct tf_comm *comm);

#endif
