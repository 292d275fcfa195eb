/* A wait state: the time in which a rank was in an MPI call only because another was late. */
#ifndef TF_WAITS_WAIT_H
#define TF_WAITS_WAIT_H

#include <stddef.h>
#include <stdint.h>

enum tf_wait_kind {
    TF_WAIT_LATE_SENDER,
    TF_WAIT_LATE_RECEIVER,
    TF_WAIT_COLLECTIVE,
    TF_WAIT_KIND_N
};

struct tf_wait {
    uint64_t from, to;        /* in ns of the run; the culprit arrives at `to` */
    uint32_t victim, culprit; /* ranks */
    uint32_t call;            /* the MPI function in which the victim waits */
    enum tf_wait_kind kind;
};

/* All the waits of main threads in a stretch of time, by their ends. */
struct tf_episode {
    uint64_t from, to;
    double weight; /* for how many like it it stands */
    struct tf_wait *waits;
    size_t count;
};

#endif
