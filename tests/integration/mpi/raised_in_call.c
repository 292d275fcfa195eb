/* The level goes from `burst` to `full` during a receive, here in its error handler. */
#include <tracefit.h>

#include "program.h"

static void raise_level(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    tracefit_set_level(TRACEFIT_FULL);
}

static void receive(void)
{
    char data[3] = {0};
    if (rank == 0) {
        MPI_Send(data, 2, MPI_BYTE, other, 0, WORLD);
        MPI_Send(data, 3, MPI_BYTE, other, 0, WORLD);
        return;
    }
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise_level, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    tracefit_set_level(TRACEFIT_BURST);
    MPI_Probe(other, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(data, 1, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
    EXPECT(tracefit_get_level() == TRACEFIT_FULL);
    MPI_Recv(data, 3, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"receive", receive, 0}, {0}};
    return run_case(argc, argv, cases);
}
