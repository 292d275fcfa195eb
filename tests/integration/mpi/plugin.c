#include <mpi.h>

int work(void)
{
    return MPI_Barrier(MPI_COMM_WORLD);
}
