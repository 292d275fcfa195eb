/* A little of MPI and of OpenMP. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
