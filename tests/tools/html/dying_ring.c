/* `dying_ring SIGNAL`: ranks pass messages round a ring, until rank 1 raises that signal. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

static int rank, ranks;
static volatile int sink;

__attribute__((noinline)) static void lookup(int step, int number)
{
    if (rank == 1 && step == 20)
        raise(number);
    sink++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < 40; step++) {
        int received = 0;
        lookup(step, (int)strtol(argv[1], NULL, 10));
        MPI_Sendrecv(&step, 1, MPI_INT, (rank + 1) % ranks, 0, &received, 1, MPI_INT,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
