/* How the ranks of one flush talk. MPI provides it at the normal end; recovery runs all ranks in
 * one process and provides its own. */
#ifndef TF_FLUSH_COLLECTIVE_TRANSPORT_H
#define TF_FLUSH_COLLECTIVE_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both calls block, and `send` may do so until the receiver calls `receive`. Messages from one
 * rank to another arrive in order. */
struct tf_transport {
    uint32_t rank;
    uint32_t ranks;
    void (*send)(struct tf_transport *self, uint32_t to, const void *data, size_t size);
    /* `size` is exactly the size that was sent. */
    void (*receive)(struct tf_transport *self, uint32_t from, void *data, size_t size);
    /* A rank has been lost. From then on nothing is sent, and zeros are received. */
    bool broken;
};

#endif
