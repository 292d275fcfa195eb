/* One rank of an MPI that matches as the standard says, and tells the layer's tables what the
 * wrappers would. Each function but `deliver` is one call of MPI. */
#ifndef TF_TESTS_MPI_MODEL_H
#define TF_TESTS_MPI_MODEL_H

#include "mpi/tables/receives.h"

#define PEERS 3
#define TAGS 1024

struct receive {
    int peer, tag;    /* those of its message, once it has one */
    uint64_t ordinal; /* of that message in its envelope, from 1. It is also the message's size. */
    uint64_t completed;
    bool is_cancelled, is_freed;
    bool is_slow; /* MPI_Request_get_status does not say yet that it is complete */
    struct tf_mpi_request *request;
    struct receive *next_unmatched;
};

extern struct tf_mpi_comm world;

/* The basic blocks that the tables have run. */
extern uint64_t steps;

/* With `threaded`, the layer cannot ask MPI about a request. */
void start_model(bool threaded);

void post(struct receive *receive, int peer, int tag);

/* Returns the oldest receive that fits, which takes the message. Without one, nothing is sent. */
struct receive *deliver(int peer, int tag);

/* MPI_Recv. Older receives that fit get their messages first. */
void receive_now(struct receive *receive, int peer, int tag);

void cancel(struct receive *receive);

/* Each is matched or cancelled, or else it is freed. */
void complete(struct receive *const *receives, unsigned count);

#endif
