/* Charges each wait to the rank that caused it, after Böhme et al., "Identifying the Root Causes of
 * Wait States in Large-Scale Parallel Applications" (2010).
 *
 * Since the two ranks last met, the late one has either worked longer or waited longer. The first
 * is its own delay. The second is passed on to the waits that it had, and so to their causes. */
#ifndef TF_WAITS_DELAYS_H
#define TF_WAITS_DELAYS_H

#include "analysis/waits/ledger.h"
#include "analysis/waits/wait.h"

/* The delays of one rank for which others wait in one MPI function. Times are sums over ranks. */
struct tf_delay {
    uint32_t rank, call;
    enum tf_wait_kind kind;
    double direct;   /* the waiting of those who wait for this rank */
    double indirect; /* of those who wait for them in turn */
    /* One of the waits, picked by its cost, and since when its culprit had been at work. */
    struct tf_wait example;
    uint64_t example_since;
};

struct tf_delays {
    TF_ARRAY(struct tf_delay) list;
    struct tf_map index;
    uint32_t first_account;
    uint64_t picks;
};

/* Each delay has two accounts: what the late ranks did, and what their victims did meanwhile. The
 * first less the second is the delay's cost. */
static inline uint32_t tf_delay_account(const struct tf_delays *delays, size_t delay, bool victims)
{
    return delays->first_account + 2 * (uint32_t)delay + victims;
}

void tf_trace_delays(struct tf_delays *delays, const struct tf_episode *episode, uint32_t ranks,
                     struct tf_ledger *ledger);
void tf_delays_free(struct tf_delays *delays);

#endif
