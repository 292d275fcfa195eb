#include "mpi/tables/groups.h"

#include <stdlib.h>

static MPI_Group world;

void tf_mpi_groups_start(void)
{
    PMPI(Comm_group)(MPI_COMM_WORLD, &world);
}

static void translate(MPI_Comm comm, bool remote, int count, const int *positions, int *ranks)
{
    MPI_Group group;
    (remote ? PMPI(Comm_remote_group) : PMPI(Comm_group))(comm, &group);
    PMPI(Group_translate_ranks)(group, count, positions, world, ranks);
    PMPI(Group_free)(&group);
}

int tf_mpi_translate(MPI_Comm comm, bool remote, int position)
{
    int rank = MPI_UNDEFINED;
    translate(comm, remote, 1, &position, &rank);
    return rank;
}

/* Turns `ranks` into runs of equal stride. False if one is outside MPI_COMM_WORLD. */
static bool compress(const int *ranks, uint32_t size, struct tf_mpi_group *group)
{
    group->size = size;
    group->run_count = 0;
    struct tf_mpi_run *run = NULL;
    for (uint32_t i = 0; i < size; i++) {
        if (ranks[i] == MPI_UNDEFINED)
            return false;
        if (run && i == run->position + 1)
            run->stride = ranks[i] - ranks[i - 1];
        else if (!run || ranks[i] - ranks[i - 1] != run->stride)
            *(run = &group->runs[group->run_count++]) =
                (struct tf_mpi_run){i, (uint32_t)ranks[i], 0};
    }
    return true;
}

uint64_t tf_mpi_group_hash(const struct tf_mpi_group *group)
{
    uint64_t hash = group->size;
    for (const struct tf_mpi_run *run = group->runs; run < group->runs + group->run_count; run++)
        hash = tf_mpi_hash(tf_mpi_hash(hash, run->position),
                           (uint64_t)run->first << 32 | (uint32_t)run->stride);
    return hash;
}

const struct tf_mpi_group *tf_mpi_group_of(MPI_Comm comm, bool remote)
{
    int size = 0;
    (remote ? PMPI(Comm_remote_size) : PMPI(Comm_size))(comm, &size);
    int *positions = calloc(2 * (size_t)size, sizeof *positions);
    struct tf_mpi_group *group = malloc(tf_mpi_group_bytes((uint32_t)size / 2 + 1));
    bool described = positions && group, inside = true;
    if (described) {
        for (int i = 0; i < size; i++)
            positions[i] = i;
        translate(comm, remote, size, positions, positions + size);
        described = inside = compress(positions + size, (uint32_t)size, group);
    }
    tf_mpi_lock();
    struct tf_mpi_interned *stored = described ? tf_mpi_intern(tf_mpi_group_hash(group), group,
                                                               tf_mpi_group_bytes(group->run_count))
                                               : NULL;
    if (!stored)
        tf_mpi_count_loss(inside ? TF_MPI_LOSS_COMMUNICATORS : TF_MPI_LOSS_FOREIGN);
    tf_mpi_unlock();
    free(positions);
    free(group);
    return stored ? (const struct tf_mpi_group *)stored->data : NULL;
}
