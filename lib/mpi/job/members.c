#include "mpi/job/members.h"

#include <stdlib.h>

#include "mpi/job/discovery.h"
#include "mpi/job/transport.h"

/* These are the first messages between two ranks and are received before either leaves MPI_Init,
 * so the program cannot meet them. An error counts as "no", and must not keep others waiting. */
static void send_vote(int rank, bool yes)
{
    MPI_Request request;
    if (PMPI(Isend)(&yes, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
        PMPI(Wait)(&request, MPI_STATUS_IGNORE);
}

static bool receive_vote(int rank)
{
    bool yes = false;
    return PMPI(Recv)(&yes, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
               MPI_SUCCESS &&
           yes;
}

/* Each rank looks up only its neighbours in a binary tree, and votes with those that have the
 * layer. A rank without it cuts the tree. Every piece then has a rank that borders on the cut, and
 * votes "no". */
static bool all_have_layer(int rank, int ranks)
{
    bool all = true, present[2] = {false, false};
    for (int i = 0, child = 2 * rank + 1; i < 2 && child < ranks; i++, child++) {
        present[i] = tf_mpi_rank_has_layer(child);
        all &= present[i] && receive_vote(child);
    }
    int parent = (rank - 1) / 2;
    if (rank && tf_mpi_rank_has_layer(parent)) {
        send_vote(parent, all);
        all = receive_vote(parent);
    } else if (rank) {
        all = false;
    }
    for (int i = 0; i < 2; i++)
        if (present[i])
            send_vote(2 * rank + 1 + i, all);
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
    if (ranks == 1 || !tf_mpi_discovery_works() || all_have_layer(rank, ranks))
        return copy_world();

    int *present = calloc((size_t)ranks, sizeof *present), count = 0;
    if (!present)
        return MPI_COMM_NULL;
    for (int other = 0; other < ranks; other++)
        if (tf_mpi_rank_has_layer(other))
            present[count++] = other;
        else if (other < *first_absent)
            *first_absent = other;
    /* If all have the layer, the vote failed because a rank has died, and some may have got "yes".
     */
    MPI_Comm made = count == ranks ? copy_world() : comm_of(present, count);
    free(present);
    return made;
}
