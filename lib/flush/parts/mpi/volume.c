#include "flush/parts/mpi/volume.h"

struct tf_volume tf_collective_volume(const struct tf_comm *comm, const uint64_t *field)
{
    uint64_t out = field[TF_ENDPOINT_BYTES], in = field[TF_ENDPOINT_CHECKSUM],
             own = field[TF_ENDPOINT_OWN_BYTES];
    bool inter = comm->peers != comm->group;
    uint64_t in_place = !inter && (field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_IN_PLACE);
    uint64_t partners = comm->peers->size - in_place, later = comm->group->size - comm->rank;
    switch (field[TF_ENDPOINT_TAG]) {
    case TF_MPI_OP_BCAST:
        return (struct tf_volume){partners * out, inter ? in : in + out};
    case TF_MPI_OP_REDUCE:
        return (struct tf_volume){in_place && in ? 0 : out, partners * in};
    case TF_MPI_OP_GATHER:
    case TF_MPI_OP_GATHERV:
        return in_place && in ? (struct tf_volume){0, in - out} : (struct tf_volume){out, in};
    case TF_MPI_OP_SCATTER:
    case TF_MPI_OP_SCATTERV:
        return in_place && out ? (struct tf_volume){out - in, 0} : (struct tf_volume){out, in};
    case TF_MPI_OP_ALLGATHER:
    case TF_MPI_OP_ALLGATHERV:
        return (struct tf_volume){partners * out, in - in_place * out};
    case TF_MPI_OP_ALLTOALL:
        own = in_place * in / comm->peers->size;
        return (struct tf_volume){out - own, in - own};
    case TF_MPI_OP_ALLTOALLV:
    case TF_MPI_OP_ALLTOALLW:
        return (struct tf_volume){out - own, in - own};
    case TF_MPI_OP_ALLREDUCE:
        return (struct tf_volume){partners * out, partners * in};
    case TF_MPI_OP_REDUCE_SCATTER:
        return (struct tf_volume){out - in_place * in, partners * in};
    case TF_MPI_OP_REDUCE_SCATTER_BLOCK:
        return (struct tf_volume){out - in_place * in, out - in_place * in};
    case TF_MPI_OP_SCAN:
        return (struct tf_volume){(later - in_place) * out, (comm->rank + 1 - in_place) * out};
    case TF_MPI_OP_EXSCAN:
        return (struct tf_volume){(later - 1) * out, comm->rank * out};
    default:
        return (struct tf_volume){0, 0};
    }
}
