/* What is known of the waiting between ranks: how much there is, which call paths cause it, and the
 * critical path. That is the chain of work and messages that has no wait in it, and so decides when
 * the run ends (Böhme et al., "Scalable Critical-Path Based Performance Analysis", 2012). */
#ifndef TF_WAITS_WAITING_H
#define TF_WAITS_WAITING_H

#include "analysis/waits/delays.h"
#include "analysis/waits/lost_time.h"
#include "analysis/waits/wait_states.h"

/* Times are ns of the run, and estimates unless `is_whole`. */
struct tf_traced_path {
    double critical; /* its exclusive time on the critical path */
    double mean;     /* and on the mean rank's main thread */
    double variance; /* of the difference, from sampling */
    double caused;   /* the waiting that it causes, on the mean rank */
    double indirect; /* the part of that which spreads from those who wait to others */
    /* The delay that it has most of its cost from, or TF_NONE. A late message says more than the
     * collective after it, so that is taken if it has a good part. */
    uint32_t delay;
    /* In delays of that sort: what late ranks spent in it, and those who then waited for them. */
    double late, meanwhile;
};

struct tf_waiting {
    struct tf_lost_time lost;
    struct tf_mpi_times mpi;
    uint64_t skew; /* see wait_states.h */
    bool from_windows, is_whole;
    double covered; /* the ns of the run in which waits were traced; 0 if none were */
    uint64_t waits; /* in those */

    /* The rest is empty if no waits were traced. The first path is that of code in no region, and
     * has no function. The paths have no times of their own. */
    struct tf_profile_thread tree;
    struct tf_traced_path *times; /* by path */
    double *critical_of_rank;     /* the critical path's time on each */
    struct tf_delays delays;
};

/* Takes over `found`. It reads the timeline again, unless ranks hardly wait. See ledger.h for
 * `counts_as_caller`. */
struct tf_waiting tf_explain_waits(struct tf_found_waits found, struct tf_archive *archive,
                                   const struct tf_profile *profile, const bool *counts_as_caller);
void tf_waiting_free(struct tf_waiting *waiting);

/* "1,200 waits in the whole run", "80 waits in 2.10 s of the run" */
struct tf_phrase tf_describe_traced(const struct tf_waiting *waiting);

/* Of a path in `tree`. */
const char *tf_path_name(const struct tf_profile *profile, const struct tf_profile_path *path);
bool tf_is_work_path(const struct tf_profile *profile, const struct tf_profile_path *path);

typedef TF_ARRAY(uint32_t) tf_path_list;

/* Those with a thousandth of the run or more, the most first. Free `at`. */
tf_path_list tf_paths_that_cause_waits(const struct tf_waiting *waiting);
tf_path_list tf_critical_paths(const struct tf_waiting *waiting);

#endif
