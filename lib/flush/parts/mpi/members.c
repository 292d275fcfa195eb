#include "flush/parts/mpi/members.h"

#include <string.h>

_Static_assert(TF_MPI_CHILDREN_SUMS == 64, "a lineage has a bit for each");

struct checksums {
    uint32_t unfinalized; /* ranks */
    uint32_t collectives[TF_MPI_COLLECTIVE_SUMS], children[TF_MPI_CHILDREN_SUMS];
};

static void add_checksums(void *into, const void *from)
{
    for (size_t i = 0; i < sizeof(struct checksums) / sizeof(uint32_t); i++)
        ((uint32_t *)into)[i] += ((const uint32_t *)from)[i];
}

void tf_members_compare(struct tf_members *members, struct tf_flush *flush,
                        const struct tf_mpi_counts *counts)
{
    struct checksums sums = {.unfinalized = !counts || !counts->finalized};
    if (counts) {
        memcpy(sums.collectives, counts->collectives, sizeof sums.collectives);
        memcpy(sums.children, counts->children, sizeof sums.children);
    }
    tf_allreduce(&flush->tree, &sums, sizeof sums, add_checksums);
    if (sums.unfinalized)
        return;
    members->has_checksums = true;
    for (unsigned i = 0; i < TF_MPI_COLLECTIVE_SUMS; i++)
        members->collectives[i] = sums.collectives[i];
    for (unsigned i = 0; i < TF_MPI_CHILDREN_SUMS; i++)
        members->children |= (uint64_t)(sums.children[i] != 0) << i;
}

void tf_members_unite(void *into, const void *from)
{
    for (size_t i = 0; i < sizeof(struct tf_members); i++)
        ((uint8_t *)into)[i] |= ((const uint8_t *)from)[i];
}

bool tf_collectives_have_diverged(const struct tf_members *members, const struct tf_comm *comm)
{
    return members->collectives[tf_mpi_collective_sum(comm->id, 0)] &&
           members->collectives[tf_mpi_collective_sum(comm->id, 1)];
}
