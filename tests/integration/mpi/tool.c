/* Another tool on the profiling interface, or the program's own wrappers. It prints what it saw. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BY_DLSYM
#define NEXT(name) ((__typeof__(&MPI_##name))dlsym(RTLD_NEXT, "PMPI_" #name))
#else
#define NEXT(name) PMPI_##name
#endif

static int sends, sizes;

int MPI_Init_thread(int *argc, char ***argv, int level, int *provided)
{
    return NEXT(Init_thread)(argc, argv, level, provided);
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    sizes++;
    return NEXT(Comm_size)(comm, size);
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    int size;
    NEXT(Type_size)(type, &size);
    sends += size * count;
#ifdef AS_ANOTHER
    MPI_Request request;
    NEXT(Issend)(data, count, type, peer, tag, comm, &request);
    return NEXT(Wait)(&request, MPI_STATUS_IGNORE);
#else
    return NEXT(Send)(data, count, type, peer, tag, comm);
#endif
}

int MPI_Finalize(void)
{
    printf("tool:%d,%d\n", sends, sizes);
    return NEXT(Finalize)();
}
