/* Two ranks. In `uneven` one waits for the other nearly all the time; `even` has no MPI. */
#include <mpi.h>
#include <unistd.h>

__attribute__((noinline)) void even(void)
{
    usleep(20000);
    __asm__ volatile(""); /* no tail call */
}

__attribute__((noinline)) void uneven(int rank)
{
    if (rank == 0)
        usleep(300000);
    MPI_Barrier(MPI_COMM_WORLD);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    even();
    uneven(rank);
    MPI_Finalize();
    return 0;
}
