/* A receive is cancelled while MPI_Startall is starting another of its channel, as a second thread
 * might do. With -DTOOL, this is a library behind the layer that makes just that happen. */
#include "program.h"

extern MPI_Request doomed;

#ifdef TOOL

MPI_Request doomed;

int MPI_Startall(int count, MPI_Request requests[])
{
    MPI_Cancel(&doomed);
    MPI_Wait(&doomed, MPI_STATUS_IGNORE);
    return PMPI_Startall(count, requests);
}

#else

static void cancel(void)
{
    int data[4] = {0};
    if (rank == 0) {
        MPI_Barrier(WORLD);
        for (int i = 0; i < 4; i++)
            MPI_Send(data, 1, MPI_INT, 1, i ? 5 : 6, WORLD);
        return;
    }
    MPI_Request requests[3];
    MPI_Irecv(&data[3], 1, MPI_INT, 0, 5, WORLD, &doomed);
    MPI_Irecv(&data[2], 1, MPI_INT, 0, 5, WORLD, &requests[2]);
    MPI_Recv_init(&data[0], 1, MPI_INT, 0, 6, WORLD, &requests[0]);
    MPI_Recv_init(&data[1], 1, MPI_INT, 0, 5, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Barrier(WORLD);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Recv(data, 1, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(int argc, char **argv)
{
    return run_case(argc, argv, (const struct test_case[]){{"cancel", cancel, 1}, {0}});
}

#endif
