/* The totals of a run in memory: per rank, thread, call path and interval. They come from
 * profile.jsonl and summary.json, which count dropped calls too; for a trace without those, from
 * its timeline. Times are nanoseconds, and points in time count from the start of the run. */
#ifndef TF_PROFILE_PROFILE_H
#define TF_PROFILE_PROFILE_H

#include <stdbool.h>

#include "common/map.h"
#include "flush/tree/flags.h"
#include "image/locks.h"
#include "read/profile/ending.h"
#include "read/profile/machine.h"
#include "read/summary/summary.h"
#include "settings/ranges.h"

/* An executable or shared library. */
struct tf_profile_module {
    char *path;
    char *build_id;    /* in hexadecimal; "" if it has none */
    bool stripped;     /* as far as the run could tell */
    uint64_t modified; /* the file's time then, in seconds since 1970; 0 if unknown */
};

/* Some of a function's code in a module, with the time that was seen there in the whole job. Such
 * times only say how the function's exclusive time is divided. */
struct tf_profile_code {
    uint32_t module;
    uint64_t address, samples; /* in the file, and how many fell on it; or 0 for all of the code */
    uint64_t time;
};

typedef TF_ARRAY(struct tf_profile_code) tf_code_list;

struct tf_profile_function {
    char *name, *mangled, *file;
    char *label; /* its name in a sentence, or null: see tf_label_functions */
    uint32_t line;
    enum tf_class class_;
    enum tf_activity activity;
    bool is_setup; /* see tf_is_mpi_setup */
    bool throttled;
    bool sampled;       /* it is known from samples alone, and has no count of calls */
    uint32_t estimated; /* which of its totals are estimates: see flush/tree/flags.h */
    /* Over all ranks and threads. Recursive calls count once in `inclusive`. */
    uint64_t calls, kept, inclusive, exclusive;
    uint64_t missed_calls;  /* the part of `calls` that throttling missed */
    uint64_t unplaced_time; /* the part of `inclusive` that is on no path, in an older output */
    bool has_error;         /* it was throttled, or has given time to callees that were */
    uint64_t calls_error, time_error;
    uint64_t stalls, stalled_time, longest_stall; /* its long calls while it was throttled */
    tf_code_list modules, addresses;
};

struct tf_profile_path {
    uint32_t parent; /* an earlier path of its thread, or TF_NONE */
    uint32_t function;
    /* Samples are no calls. `inclusive` of a recursive path is of what is listed beneath it. */
    uint64_t calls, inclusive, exclusive;
    uint32_t flags; /* enum tf_path_flags and enum tf_node_flags */
};

struct tf_profile_thread {
    char *name;
    uint32_t index;
    enum tf_thread_kind kind;
    bool is_worker; /* see flush/job/efficiency.h */
    bool counts;    /* as CPU time: not a device, nor samples that repeat instrumentation */
    bool has_tree;  /* `paths` and `outside` are its `tree`, with estimates and samples */
    bool outside_estimated;
    uint64_t outside; /* its time in no region */
    TF_ARRAY(struct tf_profile_path) paths;
    /* Its time by activity: up to the end of MPI_Init, then as the efficiencies rate it, and from
     * MPI_Finalize on. Time in no region is useful on the main thread, and none of these on others.
     */
    double before[TF_ACTIVITY_N], rated[TF_ACTIVITY_N], after[TF_ACTIVITY_N];
    double parallel_before; /* of its useful time in `before`, that in OpenMP constructs */
    double lock_wait;       /* see analysis/locks.h */
    uint64_t samples;       /* that it holds, if that is its kind */
    bool has_lane;          /* the intervals tell its time apart from that of other threads */
    double in_part[TF_ACTIVITY_N]; /* and then this is what they have of it in the part */
    tf_frame_list stack;           /* where it was, if its rank did not finish */
};

struct tf_profile_share {
    uint32_t function;
    float exclusive, calls;
};

/* What a rank's CPUs did in a stretch of time. */
struct tf_profile_span {
    double start, end;
    double main[TF_ACTIVITY_N], workers[TF_ACTIVITY_N];
};

struct tf_profile_interval {
    struct tf_profile_span all, rated; /* the second between MPI_Init and MPI_Finalize */
    double run_queue_wait; /* for how long the main thread was runnable but had no CPU */
    double paths;          /* about how many of its call paths it called; 0 if that is not known */
    TF_ARRAY(struct tf_profile_share) shares; /* the heaviest functions */
};

/* The point-to-point messages from one rank to another, dropped ones included. */
struct tf_profile_traffic {
    uint32_t peer;
    uint64_t messages, bytes;
};

/* See struct tf_contention. All is of the profile's part. */
struct tf_profile_contention {
    enum tf_lock_kind kind;
    bool is_brief, has_ended;
    uint32_t waiter[TF_LOCK_DEPTH], holder[TF_LOCK_DEPTH]; /* functions, and then TF_NONE */
    double sightings, wait, delay;
    double from, to;
};

struct tf_profile_rank {
    char *host;
    uint32_t node; /* its host's index in `hosts` */
    bool missing;  /* it left no image, or is not in the slice or the part */
    uint64_t start, end;
    struct tf_profile_ending ending; /* also if it is not in the part */
    uint32_t workers;
    uint32_t share_limit; /* an interval with this many shares may lack functions; 0: none does */
    TF_ARRAY(struct tf_profile_thread) threads; /* the main thread is the first */
    TF_ARRAY(struct tf_profile_interval) intervals;
    TF_ARRAY(struct tf_profile_contention) contentions;
    struct tf_profile_machine machine;
    TF_ARRAY(struct tf_profile_traffic)
    sent; /* by peer; with TF_FROM_INTERVALS, in the whole run */
};

/* The part of a run that is asked for. */
struct tf_part_request {
    uint64_t from, to;             /* `to` may lie after the end */
    const struct tf_ranges *ranks; /* null for all */
};

#define TF_WHOLE_RUN ((struct tf_part_request){.to = UINT64_MAX})

enum tf_profile_source {
    TF_FROM_TOTALS,           /* those that were stored */
    TF_FROM_INTERVALS,        /* the stored ones: all is an estimate */
    TF_FROM_TIMELINE,         /* which has every call, or is all that there is */
    TF_FROM_REDUCED_TIMELINE, /* which lacks calls that the stored totals have */
};

/* What the profile holds of its run. */
struct tf_profile_part {
    uint64_t from, to;
    bool cuts_time, cuts_ranks;
    enum tf_profile_source source;
    double interval;         /* with TF_FROM_INTERVALS, the longest of them */
    uint64_t recorded_ranks; /* that left an image; 0 if there are no stored totals */
};

struct tf_profile {
    char *program;
    uint64_t duration; /* of the whole run */
    struct tf_profile_part part;
    struct tf_summary *summary; /* that of the whole run; null if only the timeline is there */
    tf_window_list windows;     /* those of the summary, or else of the archive's markers */
    struct tf_job_waiting
        *waiting; /* of all ranks, if some did not finish: see waiting.h; or null */
    struct tf_names hosts;
    TF_ARRAY(struct tf_profile_module) modules;
    /* By the index of their region. Those that are only known from a stack come last. */
    TF_ARRAY(struct tf_profile_function) functions;
    struct tf_names frame_texts;
    struct tf_map frame_functions; /* by the indexes of a frame's name and file among those */
    TF_ARRAY(struct tf_profile_rank) ranks;
};

static inline bool tf_is_estimated(const struct tf_profile_function *function)
{
    return function->estimated & TF_ESTIMATED_INCLUSIVE;
}

static inline bool tf_exclusive_is_estimated(const struct tf_profile_function *function)
{
    return function->estimated & TF_ESTIMATED_EXCLUSIVE;
}

static inline bool tf_is_part(const struct tf_profile *profile)
{
    return profile->part.cuts_time || profile->part.cuts_ranks;
}

static inline double tf_time_held(const struct tf_profile *profile)
{
    return (double)(profile->part.to - profile->part.from);
}

/* Of a function that `is_setup`. */
bool tf_is_finalize(const struct tf_profile_function *function);

/* Whether it is one of the hidden helpers of LLVM's OpenMP runtime. */
bool tf_is_helper(const struct tf_profile_thread *thread);

/* Whether hooks recorded calls of the program's own functions. */
bool tf_is_instrumented(const struct tf_profile *profile, const struct tf_profile_rank *rank);

/* Sets the part's times and cuts, once the duration is known. False after saying that a run of so
 * many ranks has no such part. */
bool tf_set_part(struct tf_profile *profile, const struct tf_part_request *request, uint64_t ranks);

/* Sets `is_worker` from the thread's paths. */
void tf_profile_classify(const struct tf_profile *profile, struct tf_profile_thread *thread);

void tf_profile_rank_free(struct tf_profile_rank *rank);
void tf_profile_free(struct tf_profile *profile);

#endif
