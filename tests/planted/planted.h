/* What the programs with planted causes share. Each is run as `PROGRAM CASE planted|healthy`.
 *
 * Work is a sleep, so that it takes about as long on a busy machine, and many ranks fit on two
 * cores.
 */
#ifndef PLANTED_H
#define PLANTED_H

#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#define TRACED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define FILLERS 2000

struct planted_case {
    const char *name;
    void (*run)(void);
};

static int rank, ranks;
static bool planted;
static volatile int sink;

/* The store keeps the sleep from becoming a tail call. */
INLINED void nap(long us)
{
    nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
    sink++;
}

/* Open MPI calls this while it waits. Sleeping leaves the cores to the ranks that work. */
__attribute__((visibility("default"), xray_never_instrument, no_instrument_function)) int
sched_yield(void)
{
    return nanosleep(&(struct timespec){0, 20000}, NULL);
}

TRACED static void filler(void)
{
    sink++;
}

/* Once in each step, this makes a buffer of 256K overflow, with or without a rebuild. */
INLINED void fill(void)
{
    for (int i = 0, size; i < FILLERS; i++) {
        filler();
        if (i % 4 == 0)
            MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
}

INLINED int run_case(int argc, char **argv, const struct planted_case *cases)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    planted = strcmp(argv[2], "planted") == 0;
    while (strcmp(cases->name, argv[1]) != 0)
        cases++;
    MPI_Barrier(MPI_COMM_WORLD);
    cases->run();
    return MPI_Finalize();
}

#endif
