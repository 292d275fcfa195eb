/* Ways for an MPI job to lose rank 1: `lost_rank CASE`. It dies once all others are in a call that
 * waits for it. A comment names each line that a finding must give. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static int rank, ranks;
static volatile int sink;
static int *volatile nowhere;

TRACED static void case_segv(void)
{
    *nowhere = 1; /* segv */
    sink++;
}

TRACED static void case_abort(void)
{
    MPI_Abort(MPI_COMM_WORLD, 3); /* abort */
    sink++;
}

TRACED static void case_exit(void)
{
    if (!nowhere)
        exit(5); /* exit */
    sink++;
}

TRACED static void case_buffer(void)
{
    MPI_Send((char *)nowhere + 64, 8, MPI_INT, 0, 9, MPI_COMM_WORLD); /* buffer */
    sink++;
}

TRACED static void case_peer(void)
{
    MPI_Send(&rank, 1, MPI_INT, 99, 9, MPI_COMM_WORLD); /* peer */
    sink++;
}

TRACED static void case_killed(void)
{
    raise(SIGKILL);
    sink++;
}

/* Another program than the launcher sends the signal. */
TRACED static void case_terminated(void)
{
    if (fork() == 0)
        execlp("sh", "sh", "-c", "kill $PPID; sleep 2; true", NULL);
    while (!nowhere)
        pause();
}

/* As a time limit does. */
TRACED static void case_limit(void)
{
    kill(getppid(), SIGTERM);
    while (!nowhere) {
        usleep(1000);
        for (int peer = 0, value; peer < ranks; peer += 2)
            MPI_Sendrecv(&rank, 1, MPI_INT, peer, 2, &value, 1, MPI_INT, peer, 1, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    }
}

TRACED static void exchange(void)
{
    int value;
    while (!nowhere)
        MPI_Sendrecv(&rank, 1, MPI_INT, 1, 1, &value, 1, MPI_INT, 1, 2, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    if (strcmp(argv[1], #name) == 0)                                                               \
    case_##name()
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 100000; i++)
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (strcmp(argv[1], "all") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        case_segv();
    }
    if (rank != 1)
        exchange();
    for (int i = 1, value; i < ranks; i++)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CASE(segv);
    CASE(abort);
    CASE(exit);
    CASE(buffer);
    CASE(peer);
    CASE(killed);
    CASE(terminated);
    CASE(limit);
    return MPI_Finalize();
}
