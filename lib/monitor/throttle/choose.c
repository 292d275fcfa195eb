#include "monitor/throttle/choose.h"

static double merit(const struct tf_candidate *candidate)
{
    return candidate->saving / (candidate->mean_ns + 1);
}

void tf_choose(struct tf_candidate *candidates, size_t count, double excess)
{
    /* A selection sort that stops early: usually a few are enough, and qsort may allocate. */
    size_t chosen = 0;
    for (; chosen < count && excess > 0; chosen++) {
        size_t best = chosen;
        for (size_t i = chosen + 1; i < count; i++)
            if (merit(&candidates[i]) > merit(&candidates[best]))
                best = i;
        struct tf_candidate candidate = candidates[best];
        candidates[best] = candidates[chosen];
        candidates[chosen] = candidate;
        candidates[chosen].chosen = true;
        excess -= candidate.saving;
    }
    /* A late, large saving may have made earlier, small ones needless. */
    while (chosen--) {
        if (excess + candidates[chosen].saving <= 0) {
            candidates[chosen].chosen = false;
            excess += candidates[chosen].saving;
        }
    }
}
