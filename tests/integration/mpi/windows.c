/* usage: windows world|copy|fresh|none STEPS [LAST]
 *
 * In each step a rank makes 100 calls of `leaf`, and 50 more for each rank below it. It sends two
 * messages around a ring, whose size is the step's number. The first word says which communicator
 * those and two collectives use; `none` has no collectives. Every step that ends in 777 is slow on
 * the last rank, and rank 0 aborts in the step LAST. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

static volatile int sink;
static int rank, ranks, last = -1;
static char out[1 << 16], in[2][1 << 16];

CALLED static void leaf(void)
{
    sink++;
}

CALLED static void step(int number, MPI_Comm comm, int collects)
{
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, sum;
    MPI_Request request;
    MPI_Irecv(in[0], number, MPI_BYTE, previous, 0, comm, &request);
    for (int i = 0; i < 100 + 50 * rank; i++)
        leaf();
    if (number % 1000 == 777 && rank == ranks - 1)
        usleep(300000);
    if (collects)
        MPI_Allreduce(&number, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Send(out, number, MPI_BYTE, next, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, number, MPI_BYTE, previous, 1, in[1], number, MPI_BYTE, next, 1, comm,
                 MPI_STATUS_IGNORE);
    if (number == last && rank == 0)
        abort();
    if (collects)
        MPI_Barrier(comm);
    sink++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    int steps = (int)strtol(argv[2], NULL, 10), is_fresh = strcmp(argv[1], "fresh") == 0;
    if (argc > 3)
        last = (int)strtol(argv[3], NULL, 10);
    if (strcmp(argv[1], "copy") == 0)
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int number = 0; number < steps; number++) {
        if (is_fresh && number % 3 == 0)
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        step(number, comm, strcmp(argv[1], "none") != 0);
        if (is_fresh && number % 3 == 2)
            MPI_Comm_free(&comm);
    }
    MPI_Finalize();
    return 0;
}
