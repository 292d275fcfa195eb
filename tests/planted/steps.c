/* Steps that get slower, rare slow steps, and stalls in hot functions. */
#include "planted.h"

TRACED static void assemble(void)
{
    nap(4000);
}

TRACED static void coarsen(void)
{
    nap(12000);
}

TRACED static void smooth(long us)
{
    nap(us);
}

TRACED static void residual(void)
{
    double sum = 1;
    fill();
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    sink++;
}

/* One rank's smoother gets slower. In the twin, a set-up gives way to a solve with longer calls. */
TRACED static void sudden(void)
{
    for (int step = 0; step < 60; step++) {
        bool late = step >= 40;
        if (planted || late)
            assemble();
        else
            coarsen();
        smooth(planted ? (late && rank == 1 ? 60000 : 8000) : (late ? 30000 : 2000));
        residual();
    }
}

TRACED static void search_list(long length)
{
    nap(length * 10);
}

TRACED static void exchange(void)
{
    int cell = 0;
    fill();
    MPI_Sendrecv_replace(&cell, 1, MPI_INT, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sink++;
}

/* The only function that takes time searches a list that is never cleared. */
TRACED static void growing(void)
{
    for (long step = 0, length = 200; step < 90; step++) {
        search_list(length);
        length = planted ? length + 36 : 800;
        exchange();
    }
}

TRACED static void pack_block(void)
{
    nap(55000);
}

TRACED static void checkpoint(void)
{
    for (int block = 0; block < 2; block++)
        pack_block();
    sink++;
}

TRACED static void list_neighbours(void)
{
    nap(16000);
}

/* There are more than slow windows. In the twin, all ranks do regular work of their own. */
TRACED static void checkpoints(void)
{
    for (int step = 0; step < 14 * 9; step++) {
        assemble();
        if (step % 9 == 4 && !planted)
            list_neighbours();
        else if (step % 9 == 4 && rank == 3)
            checkpoint();
        residual();
    }
}

TRACED static void remesh(bool is_tangled)
{
    if (is_tangled)
        nap(160000);
    sink++;
}

static bool is_unlucky(int step)
{
    return step == 7 || step == 24 || step == 33 || step == 58 || step == 71 || step == 93;
}

/* Now and then, on any rank. */
TRACED static void remeshing(void)
{
    for (int step = 0; step < 100; step++) {
        smooth(6000);
        remesh(planted && is_unlucky(step) && rank == step % ranks);
        residual();
    }
}

TRACED static void lookup(bool misses)
{
    if (misses)
        nap(150000);
    sink++;
}

TRACED static void cache_misses(void)
{
    for (int step = 0; step < 100; step++) {
        assemble();
        for (int i = 0; i < 100; i++)
            lookup(planted && is_unlucky(step) && rank == 1 && i == step);
        residual();
    }
}

TRACED static void next_random(bool runs_dry)
{
    if (runs_dry)
        nap(200000);
    sink++;
}

TRACED static void move_particles(bool unlucky)
{
    for (int i = 0; i < 50000; i++)
        next_random(unlucky && i == 30000);
    nap(5000);
}

/* The function is so hot that it is throttled. */
TRACED static void dry_pool(void)
{
    for (int step = 0; step < 100; step++) {
        move_particles(planted && is_unlucky(step) && rank == step % ranks);
        residual();
    }
}

int main(int argc, char **argv)
{
    static const struct planted_case cases[] = {
        {"sudden", sudden},       {"growing", growing},           {"checkpoints", checkpoints},
        {"remeshing", remeshing}, {"cache_misses", cache_misses}, {"dry_pool", dry_pool}};
    return run_case(argc, argv, cases);
}
