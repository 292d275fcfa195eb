/* Ranks that wait for each other. */
#include "planted.h"

#define STEPS 60

TRACED static void assemble(void)
{
    nap(6000);
}

TRACED static void relax(long us)
{
    nap(us);
}

TRACED static void residual(void)
{
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    sink++;
}

/* Rank 2 has half of all the cells. */
TRACED static void heavy_rank(void)
{
    for (int step = 0; step < STEPS; step++) {
        relax(!planted ? 12000 : rank == 2 ? 24000 : 8000);
        assemble();
        fill();
        residual();
    }
}

int main(int argc, char **argv)
{
    static const struct planted_case cases[] = {{"heavy_rank", heavy_rank}};
    return run_case(argc, argv, cases);
}
