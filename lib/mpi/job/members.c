#include "mpi/job/members.h"

#include <stdlib.h>

#include "mpi/job/discovery.h"
#include "mpi/job/transport.h"

/* These are the first messages between two ranks and are received before either leaves MPI_Init,
 * so the program cannot meet them. An error counts as "no", and must not keep others waiting. */
static void tell(int rank, bool yes)
{
    MPI_Request request;
    if (PMPI(Isend)(&yes, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
        PMPI(Wait)(&request, MPI_STATUS_IGNORE);
}

static bool hear(int rank)
{
    bool yes = false;
    return PMPI(Recv)(&yes, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
               MPI_SUCCESS &&
           yes;
}

/* Each rank looks up only its neighbours in a binary tree, and talks to those that have signed. A
 * rank that has not cuts the tree, and every piece then has a rank that borders on the cut. */
static bool all_have_signed(int rank, int ranks)
{
    bool all = true, present[2] = {false, false};
    for (int i = 0, child = 2 * rank + 1; i < 2 && child < ranks; i++, child++) {
        present[i] = tf_mpi_roll_has(child);
        all &= present[i] && hear(child);
    }
    int parent = (rank - 1) / 2;
    if (rank && tf_mpi_roll_has(parent)) {
        tell(parent, all);
        all = hear(parent);
    } else if (rank) {
        all = false;
    }
    for (int i = 0; i < 2; i++)
        if (present[i])
            tell(2 * rank + 1 + i, all);
    return all;
}

static MPI_Comm copy_world(void)
{
    MPI_Comm copy;
    MPI_Request request;
    int posted = PMPI(Comm_idup)(MPI_COMM_WORLD, &copy, &request);
    return tf_mpi_await_all_ranks(posted, &request) ? copy : MPI_COMM_NULL;
}

/* MPI_Comm_create_group involves its members only. */
static MPI_Comm comm_of(const int *ranks, int count)
{
    MPI_Group world, group;
    MPI_Comm made;
    PMPI(Comm_group)(MPI_COMM_WORLD, &world);
    PMPI(Group_incl)(world, count, ranks, &group);
    int result = PMPI(Comm_create_group)(MPI_COMM_WORLD, group, 0, &made);
    PMPI(Group_free)(&group);
    PMPI(Group_free)(&world);
    return result == MPI_SUCCESS ? made : MPI_COMM_NULL;
}

MPI_Comm tf_mpi_find_members(int *first_absent)
{
    int rank, ranks;
    PMPI(Comm_rank)(MPI_COMM_WORLD, &rank);
    PMPI(Comm_size)(MPI_COMM_WORLD, &ranks);
    *first_absent = ranks;
    if (ranks == 1 || !tf_mpi_roll_exists() || all_have_signed(rank, ranks))
        return copy_world();

    int *present = calloc((size_t)ranks, sizeof *present), count = 0;
    if (!present)
        return MPI_COMM_NULL;
    for (int other = 0; other < ranks; other++)
        if (tf_mpi_roll_has(other))
            present[count++] = other;
        else if (other < *first_absent)
            *first_absent = other;
    /* If all have signed, the answer was "no" because a rank has died, and some heard "yes". */
    MPI_Comm made = count == ranks ? copy_world() : comm_of(present, count);
    free(present);
    return made;
}
