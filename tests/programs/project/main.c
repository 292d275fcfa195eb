/* A small project for the build systems: a program, a static and a shared library. */
#include <stdio.h>
#include <tracefit.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

int from_archive(int value);
int from_shared(int value);

int main(void)
{
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    tracefit_begin("phase");
    printf("%d\n", from_archive(1) + from_shared(2));
    tracefit_end("phase");
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
