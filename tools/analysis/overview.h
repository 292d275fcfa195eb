/* The figures that describe a run as a whole. */
#ifndef TF_ANALYSIS_OVERVIEW_H
#define TF_ANALYSIS_OVERVIEW_H

#include "analysis/efficiency.h"
#include "common/text.h"

/* Which efficiencies mean something: those of MPI take several ranks, those of OpenMP several
 * threads of a rank, and the parallel efficiency either. */
struct tf_parallelism {
    bool ranks, threads;
};

struct tf_overview {
    uint64_t ranks;     /* that the profile holds */
    uint64_t threads;   /* of the program, on all ranks */
    uint64_t calls;     /* that were counted */
    uint64_t kept;      /* of those, in the timeline */
    uint64_t missed;    /* further calls, of throttled functions: an estimate */
    bool kept_is_known; /* the stored counts of kept calls are for the whole run only */
    uint64_t samples;   /* 0 if only a stretch of the run is held */
    bool is_rated;      /* some of its time lies between MPI_Init and MPI_Finalize */
    struct tf_parallelism parallelism; /* none if not */
    struct tf_efficiency efficiency;
    struct tf_phrase cost; /* "tracing cost about 1.5 %", or "" if that is unknown */
    /* Sentences that say which part the figures are of, and where they come from; or "". */
    struct tf_phrase part, source;
};

struct tf_overview tf_overview_of(const struct tf_profile *profile);

typedef TF_ARRAY(const struct tf_profile_function *) tf_function_list;

/* The functions that were called or sampled, by falling exclusive time. Free `at`. */
tf_function_list tf_top_functions(const struct tf_profile *profile);

#endif
