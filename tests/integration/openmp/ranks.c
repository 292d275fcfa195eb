/* MPI between parallel regions, with a different team on each rank. */
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) static long share(int threads)
{
    long sum = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
    for (int i = 0; i < 12; i++)
        sum += i;
    return sum;
}

int main(int argc, char **argv)
{
    int provided, rank;
    long sum = 0, total = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 2048; step++) {
        sum += share(2 + rank);
        if (step % 256 == 255)
            MPI_Allreduce(&sum, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%ld\n", total);
    return MPI_Finalize();
}
