/* The entries of TF_SECTION_THROTTLE: which functions were unpatched, to cost less. */
#ifndef TF_IMAGE_THROTTLE_H
#define TF_IMAGE_THROTTLE_H

#include "image/overhead.h"

#define TF_THROTTLE_PERIODS 3U

/* A function that is called often. tf_region.throttle leads here. */
struct tf_throttle {
    tf_ref next;
    tf_ref region;
    uint64_t missed_calls; /* estimated: image/estimates.h has the errors */
    uint64_t missed_ns;    /* their inclusive time */
    uint32_t period_count; /* how often it was throttled. The last period holds all further ones. */
    uint16_t by_rule;      /* TRACEFIT_THROTTLE_CALLS did it, not the budget */
    uint16_t unpatched;    /* it has sleds. Other hooks can only be made to return early. */
    struct {
        uint64_t from, to; /* `to` is 0 while it lasts */
    } periods[TF_THROTTLE_PERIODS];
};

#endif
