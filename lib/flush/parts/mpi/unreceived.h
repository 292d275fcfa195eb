/* Finds the messages to this rank that were sent and whose receives have not completed.
 *
 * No message is stored for that. The two ends of a channel each have a count, and a sum of a hash
 * of each message's communicator and tag. Their differences are those of the messages in question.
 * If these have one communicator and tag, apart from those that receives are posted for, trying the
 * tags of the channel finds it. */
#ifndef TF_FLUSH_PARTS_MPI_UNRECEIVED_H
#define TF_FLUSH_PARTS_MPI_UNRECEIVED_H

#include "flush/parts/mpi/channels.h"

/* A receive that is not complete, but is counted in its channel. */
struct tf_counted_receive {
    uint32_t sender;
    uint32_t comm; /* an index into the ids */
    uint32_t tag;
};

struct tf_unreceived {
    uint32_t sender;
    uint32_t comm; /* TF_NONE if it and the tag were not found */
    uint32_t tag;
    int64_t count; /* -1 for one that was received while its blocking send has yet to return */
    bool is_first; /* no message of its channel has been received */
};

struct tf_unreceived_search {
    const struct tf_channels *channels;
    const uint64_t *comm_ids;
    uint32_t comm_count;
    const struct tf_counted_receive *receives;
    size_t receive_count;
};

/* Adds a struct tf_unreceived for each. */
void tf_find_unreceived(const struct tf_unreceived_search *search, struct tf_bytes *found);

#endif
