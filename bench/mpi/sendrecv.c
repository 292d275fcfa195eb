/* Prints, for each round, the nanoseconds of MPI_Sendrecv, of PMPI_Sendrecv and of two clock reads.
 * The rank talks to itself: between two, waiting would hide what the wrapper costs. */
#define _GNU_SOURCE 1
#include <stdio.h>
#include <stdlib.h>

#include "bare.h"

#define CALLS 2000

static double time_exchanges(__typeof__(&MPI_Sendrecv) sendrecv)
{
    double out = 1, in, start = now(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++)
        sendrecv(&out, 1, MPI_DOUBLE, 0, 1, &in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return (now(CLOCK_MONOTONIC) - start) / CALLS;
}

static double time_clock(void)
{
    double start = now(CLOCK_MONOTONIC);
    for (int i = 0; i < 2 * CALLS; i++)
#ifdef __x86_64__
        __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
        now(CLOCK_MONOTONIC);
#endif
    return (now(CLOCK_MONOTONIC) - start) / CALLS;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    __typeof__(&MPI_Sendrecv) bare = BARE(Sendrecv);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        double traced = time_exchanges(MPI_Sendrecv), plain = time_exchanges(bare);
        printf("%f %f %f\n", traced, plain, time_clock());
    }
    return MPI_Finalize();
}
