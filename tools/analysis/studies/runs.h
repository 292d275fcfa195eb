/* What the studies of several runs have in common: a run's size, and the functions of all runs side
 * by side. Functions go by name, since files and lines move between versions. */
#ifndef TF_STUDIES_RUNS_H
#define TF_STUDIES_RUNS_H

#include "analysis/outside.h"

/* The main threads and their workers. */
uint64_t tf_cpus_of(const struct tf_profile *profile);

/* Why the run does not hold all that the program would have done, or null. */
const char *tf_why_incomplete(const struct tf_profile *profile);

/* For how long, within the time that is rated, a rank's main thread was runnable but had no CPU. */
double tf_rated_run_queue_wait(const struct tf_profile_rank *rank);

struct tf_function_time {
    double time;  /* exclusive, on the thread where it is longest: that is what the run waits for */
    double error; /* how far sampling and throttling may have put that off, either way */
    bool estimated;
};

struct tf_function_row {
    const char *name; /* that of a profile's function, or TF_OUTSIDE_NAME */
    enum tf_activity activity;
    struct tf_function_time *runs;
};

typedef TF_ARRAY(struct tf_function_row) tf_function_rows;

/* MPI_Init and MPI_Finalize have no time. The rows point into the profiles. */
tf_function_rows tf_functions_side_by_side(struct tf_profile *const *profiles, size_t count);
void tf_function_rows_free(tf_function_rows *rows);

#endif
