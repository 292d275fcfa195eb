/* ring STEPS [FILE]: in each step, computes and then passes messages whose length tells the step.
 * With FILE, rank 0 prints its pid, and the steps go on until that file exists. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, disable_tail_calls))
#define ROUNDS 3
#define LONGEST 1000

static int rank, ranks;

static KEEP void compute(void)
{
    nanosleep(&(struct timespec){0, 2000000}, NULL);
}

static KEEP void exchange(int number)
{
    static char out[ROUNDS * LONGEST + ROUNDS], in[sizeof out];
    for (int round = 0; round < ROUNDS; round++)
        MPI_Sendrecv(out, number % LONGEST * ROUNDS + round, MPI_CHAR, (rank + 1) % ranks, 7, in,
                     sizeof in, MPI_CHAR, (rank + ranks - 1) % ranks, 7, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

static KEEP int step(int number, int stop)
{
    compute();
    exchange(number);
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return stop;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long steps = strtol(argv[1], NULL, 10);
    for (int number = 1; number <= steps; number++) {
        if (step(number, argc > 2 && access(argv[2], F_OK) == 0))
            break;
        if (argc > 2 && number == 5 && rank == 0) {
            printf("%d\n", getpid());
            fflush(stdout);
        }
    }
    MPI_Finalize();
    return 0;
}
