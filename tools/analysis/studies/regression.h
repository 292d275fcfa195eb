/* Whether a run is slower than an earlier one by more than a limit, and by more than noise
 * explains. docs/analysis.md has the rules. */
#ifndef TF_STUDIES_REGRESSION_H
#define TF_STUDIES_REGRESSION_H

#include "common/text.h"
#include "read/profile/profile.h"

/* Times are in ns, less the wait for a CPU. */
struct tf_growth {
    const char *function; /* null for the whole run */
    double before, after;
    double noise; /* how much of after - before may be no fault of the program's */
    bool estimated;
    bool regressed;
};

struct tf_regressions {
    struct tf_growth run;
    TF_ARRAY(struct tf_growth) functions; /* those that regressed, the worst first; free `at` */
};

/* Why no verdict can be given, or "". */
struct tf_phrase tf_why_incomparable(struct tf_profile *const runs[2]);

/* `limit` is a share, such as 0.05. */
struct tf_regressions tf_judge_regression(struct tf_profile *const runs[2], double limit);

#endif
