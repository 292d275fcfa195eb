/* The exact totals of the MPI layer, for the profile and the summary. */
#ifndef TF_FLUSH_PARTS_MPI_TOTALS_H
#define TF_FLUSH_PARTS_MPI_TOTALS_H

#include "flush/parts/mpi/pairing.h"
#include "flush/state/part.h"
#include "image/mpi.h"

struct tf_mpi_totals {
    struct tf_bytes peers; /* of struct tf_mpi_peer, by rank */
    /* This rank's, and after tf_mpi_totals_gather on rank 0 those of all. */
    struct tf_mpi_sums {
        uint64_t messages, bytes, collectives;
        uint64_t messages_kept, collectives_kept;
        struct tf_writable writable;
        uint64_t losses[TF_MPI_LOSS_N];
    } sums;
};

/* Collective. */
void tf_mpi_totals_gather(struct tf_mpi_totals *totals, struct tf_mpi_pairing *pairing);

void tf_mpi_totals_write(const struct tf_mpi_totals *totals, struct tf_json *json,
                         enum tf_json_place place);

#endif
