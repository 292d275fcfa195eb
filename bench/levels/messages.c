/* For each line on standard input, sends itself messages and prints the CPU time of one in ns. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

#define MESSAGES 10000

static double cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    while (getchar() != EOF) {
        double start = cpu_ns();
        for (int i = 0, in; i < MESSAGES; i++)
            MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        printf("%f\n", (cpu_ns() - start) / MESSAGES);
        fflush(stdout);
    }
    MPI_Finalize();
    return 0;
}
