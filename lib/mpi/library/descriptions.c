#include "mpi/library/descriptions.h"

const struct tf_mpi_description tf_mpi_descriptions[TF_MPI_N] = {TF_MPI_DESCRIPTIONS};
const char *const tf_mpi_skipped[] = {TF_MPI_SKIPPED, 0};
