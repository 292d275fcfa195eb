/* The exact totals of the MPI layer, and the warnings that say why the archive has fewer. */
#ifndef TF_FLUSH_PARTS_MPI_TOTALS_H
#define TF_FLUSH_PARTS_MPI_TOTALS_H

#include "flush/parts/mpi/pairing.h"

void tf_mpi_totals_gather(struct tf_flush *flush, void *state);
void tf_mpi_totals_write(struct tf_flush *flush, void *state, struct tf_json *json,
                         enum tf_json_place place, uint32_t index);

#endif
