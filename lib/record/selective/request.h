/* The detail level that a thread's open calls have requested through their rules. A master hands
 * its request to the workers of its OpenMP team, who adopt it. A request is one byte: an enum
 * tf_detail in the low bits, and flags. */
#ifndef TF_RECORD_SELECTIVE_REQUEST_H
#define TF_RECORD_SELECTIVE_REQUEST_H

#include "record/core/thread.h"

#define TF_REQUEST_LEVEL 7U
#define TF_REQUEST_PINNED 8U /* beneath an invocation that a rule selected for `full` */
#define TF_REQUEST_TEAM 16U  /* always set by tf_thread_request, so that 0 means no team */

/* The higher of the thread's own request and the one that it has adopted. */
static inline uint8_t tf_thread_request(const struct tf_thread_state *state)
{
    unsigned own = state->requested & TF_REQUEST_LEVEL, adopted = state->adopted & TF_REQUEST_LEVEL;
    return (uint8_t)((own > adopted ? own : adopted) |
                     ((state->requested | state->adopted) & TF_REQUEST_PINNED) | TF_REQUEST_TEAM);
}

#endif
