/* A rank that sends to itself between pieces of work. argv[1] is "blocking" or "requests", argv[2]
 * the number of rounds, and argv[3] the steps of work in each, of about 2 ns. With "polls" it only
 * waits for a message, for a tenth of a second of CPU time in each round. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void poll_in_vain(void)
{
    int found = 0;
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (int i = 0; i < 10000; i++)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    MPI_Init(&argc, &argv);
    int blocking = strcmp(argv[1], "blocking") == 0, polls = strcmp(argv[1], "polls") == 0;
    long steps = strtol(argv[3], NULL, 10);
    double x = 1, y = 0;
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        for (long i = 0; i < steps; i++)
            x = x * 0.9999999 + 1e-9;
        if (polls) {
            poll_in_vain();
        } else if (blocking) {
            MPI_Sendrecv(&x, 1, MPI_DOUBLE, 0, 0, &y, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        } else {
            MPI_Request requests[2];
            MPI_Status statuses[2];
            MPI_Irecv(&y, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(&x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Waitall(2, requests, statuses);
            MPI_Allreduce(&y, &x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    MPI_Finalize();
    return 0;
}
