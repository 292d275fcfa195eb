/* The totals of a run in memory: per rank, thread, call path and interval. They come from
 * profile.jsonl and summary.json, which count dropped calls too; for a trace without those, from
 * its timeline. Times are nanoseconds, and points in time count from the start of the run. */
#ifndef TF_PROFILE_PROFILE_H
#define TF_PROFILE_PROFILE_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

#include "common/map.h"
#include "image/format.h"
#include "settings/text.h"

struct tf_profile_function {
    char *name, *mangled, *file;
    uint32_t line;
    enum tf_class class_;
    enum tf_activity activity;
    bool is_setup; /* see tf_is_mpi_setup */
    /* Its figures are estimates if either is set. */
    bool throttled, sampled;
    /* Over all ranks and threads. Recursive calls count once in `inclusive`. */
    uint64_t calls, kept, inclusive, exclusive;
    /* The estimated part of `inclusive`. It is on no path: its callers have the time. */
    uint64_t missed;
};

struct tf_profile_path {
    uint32_t parent; /* an earlier path of its thread, or TF_NONE */
    uint32_t function;
    uint64_t calls, inclusive, exclusive;
    uint32_t flags; /* enum tf_path_flags */
};

struct tf_profile_thread {
    char *name;
    uint32_t index;
    enum tf_thread_kind kind;
    bool is_worker;   /* see flush/job/efficiency.h */
    bool counts;      /* false for samples that only repeat what instrumentation measured */
    uint64_t outside; /* its time in no region */
    TF_ARRAY(struct tf_profile_path) paths;
};

struct tf_profile_share {
    uint32_t function;
    float exclusive, calls;
};

struct tf_profile_interval {
    double start, end;
    double starved; /* for how long the main thread waited for a CPU */
    double main[TF_ACTIVITY_N], workers[TF_ACTIVITY_N];
    TF_ARRAY(struct tf_profile_share) shares; /* the heaviest functions */
};

/* The point-to-point messages from one rank to another, dropped ones included. */
struct tf_profile_traffic {
    uint32_t peer;
    uint64_t messages, bytes;
};

struct tf_profile_rank {
    char *host;
    uint32_t node; /* its host's index in `hosts` */
    bool missing;
    uint64_t start, end;
    uint32_t workers;
    uint32_t share_limit; /* an interval with this many shares may lack functions; 0: none does */
    TF_ARRAY(struct tf_profile_thread) threads; /* the main thread is the first */
    TF_ARRAY(struct tf_profile_interval) intervals;
    TF_ARRAY(struct tf_profile_traffic) sent; /* empty if the totals come from the timeline */
};

struct tf_profile {
    char *program;
    uint64_t duration;
    json_t *summary; /* null if the totals come from the timeline */
    struct tf_names hosts;
    TF_ARRAY(struct tf_profile_function) functions; /* by the index of their region */
    TF_ARRAY(struct tf_profile_rank) ranks;
};

/* Room for the cause of a failure. */
#define TF_CAUSE_SIZE (PATH_MAX + 256)

/* Takes an output directory or an .otf2 file. Gives null after saying why. */
struct tf_profile *tf_profile_load(const char *path);
void tf_profile_free(struct tf_profile *profile);

/* Whether `directory` has the stored totals. */
bool tf_profile_is_stored(const char *directory);

/* Whether they can be read, with the summary. If not, `cause` says why. */
bool tf_profile_is_readable(const char *directory, struct tf_error cause);

/* A directory's summary.json, or null with the `cause`. */
json_t *tf_summary_read(const char *directory, struct tf_error cause);

/* A count or a text in the summary or one of its objects; 0 or "" if there is none. */
uint64_t tf_json_count(const json_t *object, const char *key);
const char *tf_json_text(const json_t *object, const char *key);

#endif
