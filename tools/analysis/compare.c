#include "analysis/compare.h"

#include <math.h>

static int by_difference(const void *left, const void *right)
{
    const struct tf_change *a = left, *b = right;
    TF_ORDER_BY(fabs(tf_time_difference(b)), fabs(tf_time_difference(a)));
    TF_ORDER_BY(fabs(b->calls[1] - b->calls[0]), fabs(a->calls[1] - a->calls[0]));
    return 0;
}

tf_changes tf_compare_functions(struct tf_profile *const runs[2])
{
    struct tf_names names = {0};
    tf_changes changes = {0};
    for (unsigned run = 0; run < 2; run++) {
        double ranks = 0;
        TF_EACH (rank, runs[run]->ranks)
            ranks += !rank->missing;
        TF_EACH (function, runs[run]->functions) {
            uint32_t index = tf_names_add(&names, function->name);
            struct tf_change *change =
                index < changes.count ? &changes.at[index] : TF_APPEND(changes);
            change->name = function->name;
            change->time[run] += (double)function->exclusive / fmax(ranks, 1);
            change->calls[run] += (double)function->calls / fmax(ranks, 1);
            change->calls_estimated |= function->estimated & TF_ESTIMATED_CALLS;
            change->uncounted |= function->sampled;
            change->estimated |= tf_exclusive_is_estimated(function);
        }
    }
    tf_names_free(&names);
    size_t differing = 0;
    TF_EACH (change, changes)
        if (tf_time_difference(change) != 0 || change->calls[0] != change->calls[1])
            changes.at[differing++] = *change;
    changes.count = differing;
    tf_sort(changes.at, changes.count, sizeof *changes.at, by_difference);
    return changes;
}
