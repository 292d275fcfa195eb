/* What programs do that the standard frowns on, and that works with their MPI. */
#include "program.h"

static void profiling_names(void)
{
    MPI_Request request;
    for (int i = 0, in; i < 4; i++) {
        if (rank == 0) {
            (i == 1 || i == 2 ? PMPI_Send : MPI_Send)(&i, 1, MPI_INT, 1, 0, WORLD);
            continue;
        }
        MPI_Irecv(&in, 1, MPI_INT, i ? 0 : MPI_ANY_SOURCE, 0, WORLD, &request);
        (i ? MPI_Wait : PMPI_Wait)(&request, MPI_STATUS_IGNORE);
        EXPECT(in == i);
    }
}

/* Under MPICH, a communicator that was never given a handler follows that of MPI_COMM_WORLD. */
static void late_error_handler(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Send(&rank, 1, MPI_INT, ranks, 0, copy) != MPI_SUCCESS);
    MPI_Comm_free(&copy);
}

static void unfinished_copy(void)
{
    static MPI_Comm copy;
    static MPI_Request request;
    MPI_Comm_idup(WORLD, &copy, &request);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"profiling_names", profiling_names, 0},
                                             {"late_error_handler", late_error_handler, 0},
                                             {"unfinished_copy", unfinished_copy, 0},
                                             {0}};
    return run_case(argc, argv, cases);
}
