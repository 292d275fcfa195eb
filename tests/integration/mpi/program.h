/* What the MPI test programs share. Each runs the case that its first argument names. */
#ifndef TESTS_MPI_PROGRAM_H
#define TESTS_MPI_PROGRAM_H

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks, other;
static long amount; /* the second argument */

static inline void expect_at(int holds, const char *what, int line)
{
    if (!holds) {
        fprintf(stderr, "rank %d, line %d: %s\n", rank, line, what);
        MPI_Abort(WORLD, 9);
    }
}
#define EXPECT(condition) expect_at(condition, #condition, __LINE__)

static inline int bytes_of(const MPI_Status *status)
{
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    return count;
}

static inline int draw(uint64_t *seed, int below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)below);
}

struct test_case {
    const char *name;
    void (*run)(void);
    int threads;
};

static inline int run_case(int argc, char **argv, const struct test_case *cases)
{
    while (cases->name && (argc < 2 || strcmp(cases->name, argv[1]) != 0))
        cases++;
    if (!cases->name)
        return 2;
    int level = cases->threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided;
    MPI_Init_thread(&argc, &argv, level, &provided);
    EXPECT(provided >= level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    other = rank ^ 1;
    amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    cases->run();
    return MPI_Finalize();
}

#endif
