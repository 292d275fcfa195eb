/* What the commands use of summary.json. docs/formats.md describes the fields. One that is absent
 * is zero or empty, and no text is null. */
#ifndef TF_SUMMARY_SUMMARY_H
#define TF_SUMMARY_SUMMARY_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/memory.h"
#include "settings/text.h"

/* Room for the cause of a failure. */
#define TF_CAUSE_SIZE (PATH_MAX + 256)

/* One step that made room, on all ranks that took it. */
struct tf_summary_reduction {
    enum tf_dropped {
        TF_DROPPED_SHORT_CALLS, /* amount: the resolution in ns */
        TF_DROPPED_DEEP_CALLS,  /* amount: the depth that was left */
        TF_DROPPED_LATER_CALLS, /* the timeline ends at `time` */
        TF_DROPPED_CLASS,       /* name: the class */
        TF_DROPPED_FROM_STREAM, /* name: the stream; amount: one in so many was left, or none if 0
                                 */
    } dropped;
    const char *name;
    uint64_t amount, time, ranks;
    bool for_disk; /* the flush took it to fit TRACEFIT_TRACE_SIZE; else the buffer was full */
};

/* A stretch of the run from which nothing was dropped. */
struct tf_summary_window {
    uint64_t from, to;
    bool slow;               /* it was kept for a slow step in it; else as a typical one */
    uint64_t steps;          /* whole time steps; 0 if it is just a stretch of time */
    uint64_t ranks;          /* that kept it; 0 if that is not known */
    uint64_t slowest, usual; /* of a slow one: the length of that step, and of the mean step */
};

typedef TF_ARRAY(struct tf_summary_window) tf_window_list;

struct tf_summary_throttled {
    const char *name;
    uint64_t from, ranks;
};

struct tf_summary_class {
    const char *name;
    uint64_t seen;
};

struct tf_summary_function {
    const char *name;
    uint64_t region, calls, kept, stalls, samples;
    bool has_samples;
};

struct tf_summary_overhead {
    double all, running; /* as shares of the run; the second without start-up and writing */
    uint64_t fixed_ns;   /* those two; 0 if the summary does not tell them apart */
    bool lower_bound;
};

typedef TF_ARRAY(const char *) tf_texts;

struct tf_summary {
    json_t *json; /* the whole file, which owns the texts */
    const char *job, *command, *state;
    bool complete;
    uint64_t signal, ranks, missing_ranks;
    uint64_t budget_bytes, keep_more_bytes, keep_all_bytes;
    uint64_t trace_size_bytes; /* the limit, or 0 */
    double buffer_used;        /* a share */
    uint64_t resolution, calls_seen, calls_kept;
    double sample_period; /* in ns; 0 without samples */
    struct tf_summary_overhead overhead;
    tf_texts hooks, warnings, limits; /* limits: the names of those that were reached */
    TF_ARRAY(struct tf_summary_reduction) reductions;
    tf_window_list windows; /* by their start */
    TF_ARRAY(struct tf_summary_throttled) throttled;
    TF_ARRAY(struct tf_summary_class) classes;
    TF_ARRAY(struct tf_summary_function) functions;
};

/* That of an output directory, or null with the `cause`. */
struct tf_summary *tf_summary_read(const char *directory, struct tf_error cause);
void tf_summary_free(struct tf_summary *summary);

bool tf_texts_have(const tf_texts *texts, const char *text);

#endif
