/* What a process waits for, and since when: the table at sections[TF_SECTION_WAITING].
 *
 * The MPI layer notes each call that may wait, and reads no clock for that. The monitor thread
 * looks several times a second whether anything has changed. Times are ticks. */
#ifndef TF_IMAGE_WAITING_H
#define TF_IMAGE_WAITING_H

#include "image/format.h"

enum tf_open_kind {
    TF_OPEN_NONE,
    TF_OPEN_MESSAGES, /* `send` and `receive` */
    TF_OPEN_ALL,      /* of `handles` */
    TF_OPEN_ANY,
    /* Its latest tests of `handles`, or probes for `receive`, found nothing. This one outlasts the
     * call. */
    TF_OPEN_POLLS,
    TF_OPEN_COLLECTIVE,  /* `receive` has its root and its enum tf_mpi_operation */
    TF_OPEN_CONSTRUCTOR, /* of a communicator, by all members of `comm` */
    TF_OPEN_FINALIZE,
    TF_OPEN_OTHER, /* such as one on a window or a file */
};

#define TF_OPEN_HANDLES 16U

/* As the program gave it. */
struct tf_open_envelope {
    int32_t peer, tag;
};

/* The MPI call that one thread is in. */
struct tf_thread_call {
    uint32_t kind;
    uint32_t count;  /* of requests. With more than fit, `handles` means nothing. */
    uint64_t calls;  /* begun so far; a run of polls counts once */
    uint64_t region; /* an address in the process */
    uint64_t comm;   /* a handle */
    struct tf_open_envelope send, receive;
    uint64_t polls;  /* so far */
    uint32_t polled; /* requests in this run of polls: the latest are in `handles`, as a ring */
    uint32_t tid;
    tf_ref next;
    uint32_t reserved;
    uint64_t handles[TF_OPEN_HANDLES];
};

/* Changes whenever a call begins or ends. */
static inline uint64_t tf_thread_call_changes(uint64_t calls, uint32_t kind)
{
    return 2 * calls - (kind != TF_OPEN_NONE);
}

/* How the MPI layer's struct tf_mpi_request and struct tf_mpi_comm begin. */
struct tf_stored_request {
    uint64_t handle;
    uint64_t own[2];
    uint64_t comm; /* an address in the process */
    uint64_t bytes;
    uint64_t number;
    tf_ref chain;
    int32_t peer, tag; /* of a collective: its enum tf_mpi_root and its operation */
    uint32_t world_rank;
    uint16_t threads[2];
    uint16_t flags;
    uint8_t kind; /* enum tf_mpi_kind */
};

#define TF_STORED_NUMBERED (1U << 7) /* a receive that is counted in its channel */
#define TF_STORED_INACTIVE (1U << 10 | 1U << 11 | 1U << 12 | 1U << 13)

struct tf_stored_comm {
    uint64_t chain; /* an address in the process, as are the groups */
    uint64_t handle;
    uint64_t id, serial;
    uint64_t group, peers;
    uint64_t own[2];
    uint64_t children, collectives; /* that it has completed, or started without blocking */
    uint32_t operations;            /* times 31 plus the operation, for each collective */
    uint32_t own_counts[4];
    tf_ref name;
};

struct tf_waiting_table {
    /* The monitor thread's. */
    uint64_t looked;        /* at this time it last did */
    uint64_t changes;       /* the sum of all tf_thread_call_changes then */
    uint64_t changed;       /* the first look that found that sum */
    uint64_t ran;           /* the last look that found that a thread of the program had run */
    uint64_t longest_quiet; /* from one change to the next */
    uint64_t longest_blocked;
    uint64_t timeout_ns; /* TRACEFIT_HANG_TIMEOUT */
    uint32_t only_polls; /* since `changed` it has polled, and done next to nothing else */

    /* The MPI layer's. */
    tf_ref calls;    /* a list of struct tf_thread_call */
    tf_ref requests; /* an array with the first tf_ref of each chain */
    uint32_t request_slots;
    tf_ref comms; /* the same, of addresses */
    uint32_t comm_slots;
    uint64_t handle_mask; /* the bits of a handle that count */
    int32_t any_source, any_tag, proc_null;
    uint16_t is_threaded; /* MPI_THREAD_MULTIPLE */
    uint16_t lacks_calls; /* there was no room for those of a thread */
};

_Static_assert(sizeof(struct tf_thread_call) == 200 && sizeof(struct tf_waiting_table) == 104,
               "part of the format");

#endif
