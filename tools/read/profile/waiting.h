/* What the ranks of a job that did not finish were waiting for: `waiting` in profile.jsonl. */
#ifndef TF_PROFILE_WAITING_H
#define TF_PROFILE_WAITING_H

#include <jansson.h>
#include <stdbool.h>

#include "common/map.h"

struct tf_operation {
    enum tf_operation_kind {
        TF_OPERATION_RECEIVE, /* or a probe */
        TF_OPERATION_SEND,    /* a blocking one, which is not counted as sent yet */
        TF_OPERATION_ISEND,
        TF_OPERATION_COLLECTIVE,
        TF_OPERATION_CONSTRUCTOR, /* of a communicator from `comm` */
    } kind;
    uint32_t comm;      /* an index into tf_job_waiting.comms */
    uint32_t peer, tag; /* TF_NONE for a wildcard. The peer of a collective is its root, if any. */
    uint32_t which;     /* enum tf_mpi_operation */
    uint64_t number;    /* among those of its kind on `comm`, from 1 */
};

typedef TF_ARRAY(struct tf_operation) tf_operation_list;

struct tf_waiting_call {
    uint32_t thread; /* its index, or TF_NONE */
    char *name;
    enum tf_until { TF_UNTIL_ALL, TF_UNTIL_ANY, TF_UNTIL_POLLED, TF_UNTIL_FINALIZED } until;
    /* If it had too many requests to note, their number. `operations` then has all of the rank's.
     */
    uint64_t requests;
    tf_operation_list operations;
};

/* Messages of one envelope that were sent, and whose receives have not completed. */
struct tf_sent {
    uint32_t sender;
    uint32_t comm, tag; /* both TF_NONE if they are not known */
    int64_t count;      /* -1 for one that was received before its blocking send has returned */
    bool is_first;      /* none like it has ever been received */
};

/* How far a rank has got on a communicator. */
struct tf_comm_counts {
    uint64_t collectives, children;
    uint32_t checksum; /* times 31 plus the operation, for each collective */
};

struct tf_waiting_rank {
    bool is_known;
    double time;                     /* of all that follows */
    double quiet, longest_quiet;     /* without an MPI call that began or ended: now, and before */
    double blocked, longest_blocked; /* without any thread running */
    double timeout;                  /* TRACEFIT_HANG_TIMEOUT, or 0 */
    bool is_threaded;                /* MPI_THREAD_MULTIPLE */
    bool is_partial;                 /* it may lack operations, or have wrong counts */
    TF_ARRAY(struct tf_waiting_call) calls;
    tf_operation_list posted; /* that no call waits for */
    TF_ARRAY(struct tf_sent) unreceived;
};

struct tf_waiting_comm {
    char *name;
    TF_ARRAY(uint32_t) members; /* of both sides. Only if an operation uses it. */
};

struct tf_job_waiting {
    TF_ARRAY(struct tf_waiting_rank) ranks; /* may end before the job's last */
    TF_ARRAY(struct tf_waiting_comm) comms;
    struct tf_names comm_ids;
    TF_ARRAY(struct tf_comm_counts) counts;
    struct tf_map counts_of; /* by rank and communicator */
};

/* Adds `source` for one of so many ranks, which come in order. Makes `*waiting` if that is null. */
void tf_job_waiting_read(struct tf_job_waiting **waiting, uint32_t rank, uint64_t ranks,
                         const json_t *source);
void tf_job_waiting_free(struct tf_job_waiting *waiting);

/* Never null: a rank that told nothing has an empty one. */
const struct tf_waiting_rank *tf_waiting_of(const struct tf_job_waiting *waiting, uint32_t rank);

/* Null if the rank does not have the communicator. */
const struct tf_comm_counts *tf_comm_counts_of(const struct tf_job_waiting *waiting, uint32_t rank,
                                               uint32_t comm);

#endif
