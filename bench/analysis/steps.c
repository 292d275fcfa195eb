/* steps CALLS: makes about that many short calls, in time steps with a message and now and then a
 * collective. */
#include <mpi.h>
#include <stdlib.h>

#define SEPARATE __attribute__((noinline))

enum { ROWS = 400, CELLS = 24, CALLS_IN_A_STEP = ROWS * (CELLS + 1) + 2 };

static volatile double sum;

static SEPARATE void inner_cell(int index)
{
    for (int i = 0; i < index % 8; i++)
        sum += i;
}

static SEPARATE void edge_cell(int index)
{
    sum += index;
}

static SEPARATE void update_row(int row)
{
    for (int cell = 0; cell < CELLS; cell++)
        (cell % 3 ? inner_cell : edge_cell)(row + cell);
}

static SEPARATE void time_step(long step)
{
    double sent = 1, received;
    for (int row = 0; row < ROWS; row++)
        update_row(row);
    MPI_Sendrecv(&sent, 1, MPI_DOUBLE, 0, 0, &received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    if (step % 10 == 0)
        MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) / CALLS_IN_A_STEP : 0;
    for (long step = 0; step < steps; step++)
        time_step(step);
    MPI_Finalize();
    return 0;
}
