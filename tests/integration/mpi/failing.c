/* Stands between the layer and MPI, and makes a call fail after it has done its work. */
#include <mpi.h>

static int next_error = MPI_SUCCESS;

void fail_next_call(void)
{
    next_error = MPI_ERR_OTHER;
}

static int outcome(int result)
{
    int error = next_error;
    next_error = MPI_SUCCESS;
    return error == MPI_SUCCESS ? result : error;
}

int MPI_Send(const void *out, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    return outcome(PMPI_Send(out, count, type, peer, tag, comm));
}

int MPI_Recv(void *in, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    return outcome(PMPI_Recv(in, count, type, peer, tag, comm, status));
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    return outcome(PMPI_Wait(request, status));
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    return outcome(PMPI_Bcast(data, count, type, root, comm));
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *made)
{
    return outcome(PMPI_Comm_dup(comm, made));
}
