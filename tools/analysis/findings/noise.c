#include "analysis/findings/noise.h"

#include <math.h>

#include "analysis/findings/findings.h"
#include "analysis/machine.h"
#include "analysis/windows.h"

#define SHORT_SHARE 0.1
#define LASTING_SHARE 0.05

double tf_least_gain(const struct tf_lost_time *lost)
{
    double run = lost->elapsed - lost->job.on[TF_SPENT_MACHINE];
    return fmax(TF_NOTICEABLE_NS, (run < TF_LASTING_NS ? SHORT_SHARE : LASTING_SHARE) * run);
}

/* Of many ranks, several are held up at once. */
double tf_machine_delay(const struct tf_profile *profile, bool in_work)
{
    double sum = 0, most = 0, ranks = (double)tf_ranks_present(profile);
    TF_EACH (rank, profile->ranks) {
        struct tf_taken_time taken = tf_taken_from(rank);
        double time = rank->missing ? 0 : taken.useful + (in_work ? 0 : taken.waiting);
        sum += time;
        most = fmax(most, time);
    }
    return ranks > 0 ? fmin(sum, most + log2(ranks) * sum / ranks) : 0;
}
