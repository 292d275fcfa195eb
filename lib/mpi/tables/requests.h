/* Sends, receives and collectives from their posting to their endpoint record (image/mpi.h), and
 * the table that finds them by their handles. A blocking one is a request that never enters the
 * table. All of it needs the lock.
 *
 * A handle does not name one request for good: MPI gives it out again as soon as it is freed, maybe
 * before the thread that waited for it has got here. So a call looks for the newest request that
 * was posted before the call began. */
#ifndef TF_MPI_TABLES_REQUESTS_H
#define TF_MPI_TABLES_REQUESTS_H

#include "mpi/tables/channels.h"

/* Above those of enum tf_endpoint_flags. */
enum {
    TF_MPI_STORED_FLAGS = 0x1f,
    TF_MPI_NO_RECORD = 1 << 5,   /* it is counted, but gets no record */
    TF_MPI_RETAINED = 1 << 6,    /* its calls are retained in `band`, so that cannot rise */
    TF_MPI_NUMBERED = 1 << 7,    /* a receive that has been counted in its channel */
    TF_MPI_QUEUED = 1 << 8,      /* see queues.h */
    TF_MPI_COMPLETED = 1 << 9,   /* and so it is out of the table */
    TF_MPI_CANCELLING = 1 << 10, /* whether that worked is not known yet */
    TF_MPI_CANCELLED = 1 << 11,
    TF_MPI_PERSISTENT = 1 << 12,  /* each MPI_Start makes a copy of it */
    TF_MPI_PROBED = 1 << 13,      /* its handle is an MPI_Message */
    TF_MPI_PARTITIONED = 1 << 14, /* it matches only its own kind, and gets no number */
    TF_MPI_NO_STATUS = 1 << 15,   /* MPI leaves its status unset */
};

#define TF_MPI_ORDER_MASK ((UINT64_C(1) << 56) - 1)

/* A receive's place in its queue: see queues.h. */
struct __attribute__((packed, aligned(4))) tf_mpi_link {
    uint64_t order : 56;              /* rises with each receive that joins any queue */
    bool any_source : 1, any_tag : 1; /* as it was posted */
    bool overtaken : 1;
    /* These four belong to receives.c. */
    bool unsettles : 1; /* it counts in tf_mpi_receives.unsettled */
    bool wanted : 1;    /* it, or one behind it, is complete and needs its final number */
    bool pending : 1;   /* a head that is scheduled or waits for another queue; it cannot leave */
    bool stuck : 1;     /* it is complete, and the call that completed it is over */
    tf_ref older, newer;
    tf_ref left;   /* in a heap of waiters; in the schedule, the next */
    int32_t shift; /* its number is too high by the sum of these, from the head to itself */
    /* Only a head has these three. */
    int32_t all_shifts;
    tf_ref chain;
    tf_ref waiters;
};

struct tf_mpi_request {
    uint64_t handle;
    union {
        uint64_t serial;    /* while it is in the table: in the order of insertion */
        uint64_t completed; /* afterwards, in ticks */
    };
    uint64_t posted;
    struct tf_mpi_comm *comm; /* null for a persistent send on one that is not followed */
    uint64_t bytes;
    union {
        uint64_t number;
        uint64_t watch; /* of a persistent message, while it is being started: see contention.h */
    };
    tf_ref chain;  /* in the table; afterwards, in the list of receives to finish */
    int peer, tag; /* as in the record; a receive's may be wildcards until it has matched */
    uint32_t world_rank;
    uint16_t poster, completer; /* indexes of threads */
    uint16_t flags;
    uint8_t kind;
    uint8_t band;
    union {
        struct { /* of a message */
            struct tf_mpi_link link;
            union {
                uint32_t checksum;
                tf_ref right; /* until a receive has its number: goes with link.left */
            };
        };
        struct { /* of a collective, as in its record */
            uint64_t received, own_bytes;
            uint32_t persistent, starts, children;
        };
    };
};

extern TF_HIDDEN struct tf_mpi_requests {
    tf_ref *chains;
    uint32_t mask;
    uint64_t serial;
    MPI_Request completed_send; /* the handle of all sends that complete at once; or null */
} tf_mpi_requests;

bool tf_mpi_requests_start(void);

static inline struct tf_mpi_request *tf_mpi_request_at(tf_ref ref)
{
    return ref ? (struct tf_mpi_request *)(tf_mpi.image + ref) : NULL;
}

/* Goes through the table, from null to null. */
struct tf_mpi_request *tf_mpi_next_request(const struct tf_mpi_request *request);

/* A copy of `draft` that holds its communicator. Without room: null, and counted as a loss. */
struct tf_mpi_request *tf_mpi_new_request(const struct tf_mpi_request *draft);
void tf_mpi_free_request(struct tf_mpi_request *request);

/* Returns `request`, which may be null. */
struct tf_mpi_request *tf_mpi_insert_request(struct tf_mpi_request *request, uint64_t handle);
void tf_mpi_remove_request(struct tf_mpi_request *request);

/* The newest with this handle up to `serial`. `type` is TF_MPI_PERSISTENT, TF_MPI_PROBED or 0. */
struct tf_mpi_request *tf_mpi_find_request(uint64_t handle, unsigned type, uint64_t serial);

TF_INLINE void tf_mpi_number_request(struct tf_mpi_request *request, enum tf_mpi_kind kind)
{
    struct tf_mpi_route *route = tf_mpi_route(request->comm, kind, request->peer, request->tag);
    request->number = tf_mpi_number(route);
    request->checksum = request->number ? tf_mpi_checksum(route) : 0;
}

/* Notes that `call` posts it, and retains that call for as long as `band` is kept. */
void tf_mpi_note_post(const struct tf_mpi_call *call, struct tf_mpi_request *request,
                      unsigned band);
void tf_mpi_note_completion(const struct tf_mpi_call *call, struct tf_mpi_request *request);

/* The band that this thread would give it now. */
unsigned tf_mpi_band(const struct tf_mpi_call *call, const struct tf_mpi_request *request);

/* Writes its record to `request->band`, if that is kept. */
void tf_mpi_write_endpoint(const struct tf_mpi_call *call, const struct tf_mpi_request *request);

#endif
