/* Finds the channels that have diverged: sender and receiver numbered the messages differently,
 * because one passed the layer unseen or a call failed. Nobody can say where in the run that began,
 * so they get no arrows.
 *
 * The receiver judges. After MPI_Finalize the two counts have to agree. A job that was cut off has
 * messages in flight, and only a receive whose send cannot have begun gives a channel away. In both
 * cases, so does a message whose endpoints conflict (rendezvous.h). */
#ifndef TF_FLUSH_PARTS_MPI_CHANNELS_H
#define TF_FLUSH_PARTS_MPI_CHANNELS_H

#include "flush/parts/mpi/comms.h"

enum tf_divergence_sign {
    TF_DIVERGENCE_NONE,
    TF_DIVERGENCE_COUNTS,
    TF_DIVERGENCE_TAGS,     /* as many messages, but not with the same communicators and tags */
    TF_DIVERGENCE_CONFLICT, /* one was received before it was sent, or with another size */
};

/* How many channels have diverged, and the first as an example. */
struct tf_divergence {
    uint64_t count;
    uint32_t sign, sender, receiver;
    uint64_t sent, received;
};

/* A channel to this rank whose two ends have counted different messages. */
struct tf_unbalanced {
    uint32_t sender, bucket;
    int64_t count; /* the sender's minus the receiver's */
    uint32_t sum;  /* likewise */
    uint64_t received;
};

struct tf_channels {
    const struct tf_mpi_counts *counts; /* null if the image has none: nothing is judged */
    unsigned bits;
    struct tf_table counters; /* by tf_mpi_channel_key */
    struct tf_table peers;    /* by rank */
    bool awaits_sends;        /* a channel that has not diverged has more receives than sends */
    unsigned concerns;        /* this rank's part in those that have: enum tf_mpi_concern */
    struct tf_divergence diverged; /* of those that it receives on */
    struct tf_bytes unbalanced;    /* of struct tf_unbalanced; only if this rank was cut off */
};

static inline const struct tf_mpi_section *tf_mpi_section_of(struct tf_image *image)
{
    return TF_IMAGE_AT(image, image->header.sections[TF_SECTION_MPI], struct tf_mpi_section);
}

/* Collective. */
void tf_channels_compare(struct tf_channels *channels, struct tf_flush *flush);

/* By how much the times of a peer, or of TF_MPI_ANY_PEER, may be off against this rank's. */
uint64_t tf_clock_margin_ns(const struct tf_channels *channels, const struct tf_flush *flush,
                            uint32_t peer);

void tf_channels_judge_receive(struct tf_channels *channels, const struct tf_flush *flush,
                               const struct tf_comm *comm, const struct tf_record *endpoint,
                               bool conflict);

/* Collective. Tells the senders. */
void tf_channels_agree(struct tf_channels *channels, struct tf_flush *flush);

bool tf_channel_has_diverged(const struct tf_channels *channels, const struct tf_comm *comm,
                             const struct tf_record *endpoint);

#endif
