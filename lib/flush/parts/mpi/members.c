#include "flush/parts/mpi/members.h"

#include <string.h>

#define SUMS_AT_ONCE 64U

_Static_assert(TF_MPI_CHILDREN_SUMS == SUMS_AT_ONCE, "a lineage has a bit for each");

static void add_sums(void *into, const void *from)
{
    for (unsigned i = 0; i < SUMS_AT_ONCE; i++)
        ((uint32_t *)into)[i] += ((const uint32_t *)from)[i];
}

/* Collective. A bit for each that does not add up to 0. */
static uint64_t find_diverged(struct tf_tree *tree, const uint32_t *own)
{
    uint32_t sums[SUMS_AT_ONCE];
    memcpy(sums, own, sizeof sums);
    tf_allreduce(tree, sums, sizeof sums, add_sums);
    uint64_t diverged = 0;
    for (unsigned i = 0; i < SUMS_AT_ONCE; i++)
        diverged |= (uint64_t)(sums[i] != 0) << i;
    return diverged;
}

void tf_members_compare(struct tf_members *members, struct tf_flush *flush,
                        const struct tf_mpi_counts *counts)
{
    uint64_t any_open = !counts || !counts->finalized;
    tf_allreduce(&flush->tree, &any_open, sizeof any_open, tf_combine_max);
    members->has_checksums = !any_open;
    if (any_open || !counts)
        return;
    for (size_t i = 0; i < TF_MPI_COLLECTIVE_SUMS / SUMS_AT_ONCE; i++)
        members->diverged.collectives[i] =
            find_diverged(&flush->tree, counts->collectives + i * SUMS_AT_ONCE);
    members->diverged.children = find_diverged(&flush->tree, counts->children);
}

void tf_members_note_collectives(struct tf_members *members, const struct tf_comm *comm)
{
    for (unsigned which = 0; which < 2; which++) {
        unsigned sum = tf_mpi_collective_sum(comm->id, which);
        members->diverged.collectives[sum / 64] |= UINT64_C(1) << sum % 64;
    }
}

void tf_members_note_children(struct tf_members *members, const struct tf_comm *comm)
{
    members->diverged.children |= UINT64_C(1) << tf_mpi_children_sum(comm->id);
}

static void unite(void *into, const void *from)
{
    for (size_t i = 0; i < sizeof(struct tf_diverged_sums) / sizeof(uint64_t); i++)
        ((uint64_t *)into)[i] |= ((const uint64_t *)from)[i];
}

void tf_members_agree(struct tf_members *members, struct tf_flush *flush)
{
    tf_allreduce(&flush->tree, &members->diverged, sizeof members->diverged, unite);
}

bool tf_collectives_have_diverged(const struct tf_members *members, const struct tf_comm *comm)
{
    for (unsigned which = 0; which < 2; which++) {
        unsigned sum = tf_mpi_collective_sum(comm->id, which);
        if (!(members->diverged.collectives[sum / 64] >> sum % 64 & 1))
            return false;
    }
    return true;
}

bool tf_any_collectives_have_diverged(const struct tf_members *members)
{
    uint64_t any = 0;
    for (size_t i = 0; i < TF_MPI_COLLECTIVE_SUMS / 64; i++)
        any |= members->diverged.collectives[i];
    return any;
}
