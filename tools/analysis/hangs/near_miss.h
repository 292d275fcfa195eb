/* Finds the message that a receive was probably meant to get. */
#ifndef TF_HANGS_NEAR_MISS_H
#define TF_HANGS_NEAR_MISS_H

#include "analysis/hangs/standstill.h"

struct tf_near_miss {
    enum tf_miss_kind {
        TF_MISS_NONE,
        TF_MISS_SOURCE,      /* another rank has sent it */
        TF_MISS_DESTINATION, /* it went to another rank */
        TF_MISS_COMM,
        TF_MISS_TAG,
    } kind;
    uint32_t rank;
    const struct tf_need_of_call *receive;
    const struct tf_stray *message;
    uint32_t ranks; /* that have a receive which misses in this way */
};

/* The likeliest among the ranks that `holds` marks. */
struct tf_near_miss tf_find_near_miss(const struct tf_standstill *job, const bool *holds);

#endif
