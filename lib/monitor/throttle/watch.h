/* Watches the profile: what recording has cost, and which functions are called often. */
#ifndef TF_MONITOR_THROTTLE_WATCH_H
#define TF_MONITOR_THROTTLE_WATCH_H

#include "buffer/tables.h"
#include "image/throttle.h"
#include "patch/patch.h"

struct tf_totals {
    uint64_t calls;
    uint64_t ticks;     /* inclusive, of the outermost calls that have ended */
    uint64_t own_ticks; /* exclusive */
};

enum tf_watched_state { TF_PATCHED, TF_THROTTLED, TF_PROBED, TF_UNTOUCHABLE };

struct tf_watched {
    struct tf_throttle stored;
    struct tf_patch_site site;
    struct tf_totals now;  /* on all threads, at the latest look */
    struct tf_totals mark; /* when its state last changed, or a decision was last made */
    float rate;            /* while throttled: calls per nanosecond of the program's own time */
    float mean_ns;
    float busiest_share; /* of all threads' cost, when it was throttled */
    uint8_t state;
};

/* Since the start. Times are nanoseconds. */
struct tf_usage {
    double time;          /* elapsed, less what the busiest thread waited for a CPU */
    double cpu;           /* of that thread */
    double function_cost; /* on the busiest thread of each look */
    double other_cost;    /* MPI, OpenMP, user regions: unpatching does not remove it */
    double all_threads_function_cost;
    double upkeep; /* the monitor thread's CPU time */
};

/* A function is watched once it has cost a noticeable share of the run or had `enough_calls`.
 * With UINT64_MAX, none is. */
void tf_watch_init(struct tf_throttle_table *table, uint64_t enough_calls);

/* Brings `usage`, and `now` of every watched function, up to date. */
void tf_watch_look(struct tf_usage *usage);

// NOLINTBEGIN(bugprone-macro-parentheses): `function` is declared
#define TF_FOR_EACH_WATCHED(function, table)                                                       \
    for (struct tf_watched *function = tf_at((table)->entries); function;                          \
         function = tf_at(function->stored.next))
// NOLINTEND(bugprone-macro-parentheses)

static inline struct tf_region *tf_watched_region(const struct tf_watched *function)
{
    return tf_at(function->stored.region);
}

#endif
