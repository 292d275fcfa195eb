/* Compares the functions of two runs. They go by name, since files and lines move between two
 * versions. Figures are means per rank, so that runs of different sizes compare. */
#ifndef TF_ANALYSIS_COMPARE_H
#define TF_ANALYSIS_COMPARE_H

#include "read/profile/profile.h"

struct tf_change {
    const char *name;
    double time[2], calls[2]; /* before and after; the time is exclusive */
    bool estimated, calls_estimated;
    bool uncounted; /* in one of the runs, only samples saw it */
};

static inline double tf_time_difference(const struct tf_change *change)
{
    return change->time[1] - change->time[0];
}

typedef TF_ARRAY(struct tf_change) tf_changes;

/* The functions that differ, the largest change of time first. Free `at`. */
tf_changes tf_compare_functions(struct tf_profile *const runs[2]);

#endif
