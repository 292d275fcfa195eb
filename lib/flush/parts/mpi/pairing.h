/* Decides which endpoints of messages and collectives go into the archive: those whose partners all
 * do, and that a reader, who pairs by order, will pair as they were paired in the run.
 *
 * It only reads the image, in three scans: to count the records and learn the communicators, to
 * issue the match keys (rendezvous.h), and to decide. Each scan numbers the records in the same
 * way. A record with two keys has a second number, which is tf_mpi_pairing.count higher. The result
 * is a bit for each number, and is kept only if some endpoint is left out. */
#ifndef TF_FLUSH_PARTS_MPI_PAIRING_H
#define TF_FLUSH_PARTS_MPI_PAIRING_H

#include "flush/parts/mpi/channels.h"
#include "flush/parts/mpi/members.h"

/* A field that the image does not have: the id of an endpoint's request in the archive. */
#define TF_ENDPOINT_REQUEST_ID TF_ENDPOINT_FIELD_N

struct tf_mpi_sums {
    uint64_t messages, bytes, collectives;
    uint64_t messages_kept, collectives_kept; /* paired; counted on the sender or the leader */
    uint64_t sends, receives,
        led;         /* endpoints that could be written if their partners were found */
    uint64_t shares; /* of those collectives: 0 over all ranks if none lacks a member */
    uint64_t losses[TF_MPI_LOSS_N];
};

/* The `state` of the flush part. */
struct tf_mpi_pairing {
    struct tf_flush *flush;
    struct tf_comms comms;
    struct tf_channels channels;
    struct tf_members members;
    uint64_t count;        /* of the records that a scan numbers */
    uint64_t numbers;      /* `count`, or twice that if some have second numbers */
    uint64_t time_unit_ns; /* of the match keys */

    /* For tf_is_paired. */
    uint8_t *paired;                 /* a bitmap by number */
    struct tf_bytes incomplete_bins; /* those with an unpaired endpoint, in rising order */

    /* A cross-thread request has an event on another thread than the one whose bin it is in. They
     * are copied out of the image, so only those from this band on are taken. */
    unsigned lowest_cross_thread_band;
    struct tf_bytes cross_thread; /* of struct tf_record: the paired ones, with both threads set */
    uint64_t request_ids;         /* given out so far */

    struct tf_mpi_sums sums; /* this rank's, and after the gather on rank 0 those of all */
    struct tf_bytes sent;    /* of struct tf_mpi_peer, by rank */
};

/* Collective. */
void tf_pairing_run(struct tf_flush *flush, void *state);

/* Whether the endpoint at this place is paired, or the `second` one of a fused record. A
 * cross-thread request never is: its copy is. */
bool tf_is_paired(const struct tf_mpi_pairing *pairing, struct tf_record_place place, bool second);

/* Whether the call that posted this receive may be missing. It then appears as a blocking one. */
bool tf_post_is_lost(const struct tf_flush *flush, const struct tf_record *endpoint);

void tf_pairing_free(void *state);

#endif
