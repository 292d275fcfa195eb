/* What the MPI benchmarks share: the time, and the library's own functions to compare with. */
#ifndef BENCH_MPI_BARE_H
#define BENCH_MPI_BARE_H

#include <dlfcn.h>
#include <mpi.h>
#include <time.h>

static inline double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The layer has the other PMPI_ functions too, but no PMPI_Wtime. */
static inline void *find_bare(const char *name)
{
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtime"), &library);
    return dlsym(dlopen(library.dli_fname, RTLD_LAZY), name);
}

#define BARE(name) ((__typeof__(&MPI_##name))find_bare("PMPI_" #name))

#endif
