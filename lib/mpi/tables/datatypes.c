#include "mpi/tables/datatypes.h"

uint64_t tf_mpi_type_sizes[TF_MPI_TYPE_SLOTS];

static bool is_predefined(MPI_Datatype type)
{
    int combiner = MPI_UNDEFINED;
#if MPI_VERSION >= 4
    if (tf_mpi_has(TF_MPI_Type_get_envelope_c)) {
        MPI_Count large[4];
        PMPI(Type_get_envelope_c)(type, &large[0], &large[1], &large[2], &large[3], &combiner);
        return combiner == MPI_COMBINER_NAMED;
    }
#endif
    int unused[3];
    PMPI(Type_get_envelope)(type, &unused[0], &unused[1], &unused[2], &combiner);
    return combiner == MPI_COMBINER_NAMED;
}

uint64_t tf_mpi_ask_type_size(MPI_Datatype type)
{
    MPI_Count answer = 0;
    PMPI(Type_size_x)(type, &answer);
    uint64_t size = answer > 0 ? (uint64_t)answer : 0, handle = (uint64_t)(uintptr_t)type << 8;
    if (size <= UINT8_MAX && TF_LOAD(*tf_mpi_type_slot(type)) != handle)
        TF_STORE(*tf_mpi_type_slot(type), handle | (is_predefined(type) ? size : 0));
    return size;
}
