/* Decides which ends of messages and collectives go into the archive: those whose partners all do,
 * and that a reader, who pairs by order, will pair as they were paired in the run. */
#ifndef TF_FLUSH_PARTS_MPI_PAIRING_H
#define TF_FLUSH_PARTS_MPI_PAIRING_H

#include "flush/parts/mpi/channels.h"
#include "flush/parts/mpi/members.h"

/* The ends that could be written if their partners were found. */
struct tf_offered {
    uint64_t sends, receives;
    uint64_t led;    /* collectives */
    uint64_t shares; /* of collectives: 0 over all ranks if none lacks a member */
};

struct tf_mpi_pairing {
    struct tf_flush *flush;
    struct tf_comms comms;
    struct tf_channels channels;
    struct tf_members members;
    uint64_t count;        /* of ends in the image */
    uint8_t *met;          /* what tf_rendezvous says of them */
    uint64_t time_unit_ns; /* of the tickets */
    /* A stray end has an event on another thread than the one whose bin it is in. They are copied
     * out, so only those from this band on are taken. */
    unsigned lowest_stray_band;
    struct tf_bytes strays; /* of struct tf_record, in which both threads are set */
    uint64_t messages;      /* sent by this rank, and paired */
    uint64_t collectives;   /* led by this rank, and paired */
    struct tf_offered offered;
};

/* Collective. */
void tf_pairing_run(struct tf_mpi_pairing *pairing, struct tf_flush *flush);

/* Sets TF_ENDPOINT_PAIRED in the image for all but the strays, and lists those. Recovery may drop
 * the pages of an image that it is not writing, so this comes last. */
void tf_pairing_mark(struct tf_mpi_pairing *pairing);

/* Whether the call that posted this receive may be missing. It then appears as a blocking one. */
bool tf_post_is_lost(const struct tf_flush *flush, const struct tf_record *end);

void tf_pairing_free(struct tf_mpi_pairing *pairing);

#endif
