/* Ends of messages and collectives between their posting and their record, and the table that finds
 * them by their handles. All of it needs the lock.
 *
 * A handle does not name one end for good: MPI gives it out again as soon as it is freed, maybe
 * before the thread that waited for it has got here. So a call looks for the newest end that was
 * posted before the call began. */
#ifndef TF_MPI_TABLES_REQUESTS_H
#define TF_MPI_TABLES_REQUESTS_H

#include "mpi/tables/channels.h"

/* Above those of enum tf_endpoint_flags. */
enum {
    TF_MPI_STORED_FLAGS = 0x1f,
    TF_MPI_SILENT = 1 << 5,      /* it is counted, but gets no record */
    TF_MPI_TIED = 1 << 6,        /* its calls are tied to `band`, so it can go no higher */
    TF_MPI_NUMBERED = 1 << 7,    /* a receive that has been counted in its channel */
    TF_MPI_QUEUED = 1 << 8,      /* see receives.h */
    TF_MPI_COMPLETED = 1 << 9,   /* it is out of the table */
    TF_MPI_CANCELLING = 1 << 10, /* whether that worked is not known yet */
    TF_MPI_CANCELLED = 1 << 11,
    TF_MPI_PERSISTENT = 1 << 12,  /* each MPI_Start makes a copy of it */
    TF_MPI_PROBED = 1 << 13,      /* its handle is an MPI_Message */
    TF_MPI_PARTITIONED = 1 << 14, /* it matches only its own kind, and gets no number */
    TF_MPI_NO_STATUS = 1 << 15,   /* MPI says nothing true of it when it completes */
};

struct tf_mpi_end {
    struct tf_mpi_end *chain;
    union {
        struct {
            struct tf_mpi_end *older, *newer; /* in the queue of receives */
        };
        struct { /* of a collective, as in its record */
            uint64_t own_bytes;
            uint32_t starts, children;
        };
    };
    uint64_t handle;
    uint64_t serial;
    struct tf_mpi_comm *comm; /* null for a persistent send on one that is not followed */
    uint64_t posted, completed;
    uint64_t bytes;
    union {
        uint64_t number;
        uint64_t claim; /* of a persistent message, while it is being started: see races.h */
    };
    uint64_t mix;
    int peer, tag; /* as in the record; a receive's may be wildcards until it has matched */
    uint32_t world_rank;
    uint32_t persistent;
    uint16_t poster, completer;
    uint16_t flags;
    uint8_t kind;
    uint8_t band;
};

struct tf_mpi_requests {
    struct tf_mpi_end **chains;
    uint32_t mask;
    uint64_t serial;
    MPI_Request done; /* the handle that all sends share which are complete at once; or null */
};

extern TF_HIDDEN struct tf_mpi_requests tf_mpi_requests;

bool tf_mpi_requests_start(void);

#define TF_MPI_HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

/* A copy of `draft` that holds its communicator. Null, and counted as a loss, if there is no room.
 */
struct tf_mpi_end *tf_mpi_new_end(const struct tf_mpi_end *draft);
void tf_mpi_free_end(struct tf_mpi_end *end);

void tf_mpi_list_end(struct tf_mpi_end *end, uint64_t handle);
void tf_mpi_unlist_end(struct tf_mpi_end *end);

/* The newest with this handle up to `serial`. `sort` is TF_MPI_PERSISTENT, TF_MPI_PROBED or 0. */
struct tf_mpi_end *tf_mpi_find_end(uint64_t handle, unsigned sort, uint64_t serial);

/* Notes that `call` posts it, and keeps that call for as long as `band` is kept. */
void tf_mpi_note_post(const struct tf_mpi_call *call, struct tf_mpi_end *end, unsigned band);
void tf_mpi_note_completion(const struct tf_mpi_call *call, struct tf_mpi_end *end);

/* The band that this thread would give it now. */
unsigned tf_mpi_band(const struct tf_mpi_call *call, const struct tf_mpi_end *end);

/* Writes its record to `end->band`, if that is kept. */
void tf_mpi_write_end(const struct tf_mpi_call *call, const struct tf_mpi_end *end);

#endif
