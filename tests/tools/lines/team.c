/* Has time in a library, an OpenMP construct, a region of its own and MPI. */
#include <mpi.h>
#include <tracefit.h>
#include <unistd.h>

double solve(void);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double x = solve();
#pragma omp parallel num_threads(2)
    usleep(1000);
    tracefit_begin("pause");
    usleep(1000);
    tracefit_end("pause");
    MPI_Finalize();
    return x < 0;
}
