/* The bytes of a collective's OTF2 record, which the format leaves open.
 *
 * The image has the data in a rank's buffers. The archive has what Score-P writes: the bytes of the
 * messages that would do the same work if each rank sent straight to each other, and also to itself
 * unless it gave MPI_IN_PLACE. */
#ifndef TF_FLUSH_PARTS_MPI_VOLUME_H
#define TF_FLUSH_PARTS_MPI_VOLUME_H

#include "flush/parts/mpi/comms.h"

struct tf_volume {
    uint64_t sent, received;
};

/* `field` is by enum tf_endpoint_field. */
struct tf_volume tf_collective_volume(const struct tf_comm *comm, const uint64_t *field);

#endif
