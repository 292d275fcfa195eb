/* A hot function: one that is called often enough for the throttle to keep an entry for it. */
#ifndef TF_MONITOR_THROTTLE_HOT_H
#define TF_MONITOR_THROTTLE_HOT_H

#include "base/clock.h"
#include "monitor/estimates/tracked.h"
#include "patch/patch.h"

struct tf_call_totals {
    uint64_t calls;
    uint64_t ticks;     /* inclusive, of the outermost calls that have ended */
    uint64_t own_ticks; /* exclusive */
};

enum tf_hot_state {
    TF_PATCHED,
    TF_THROTTLED,
    TF_PROBED,       /* throttled, but patched for the moment: see probe.h */
    TF_UNSWITCHABLE, /* lib/patch could not switch it, and it is left alone */
};

/* It lies in the image's tables, where the flush reads `stored`. */
struct tf_hot {
    struct tf_throttle stored;
    struct tf_patch_site site;
    struct tf_call_totals now;      /* on all threads, at the latest reading of the profile */
    struct tf_call_totals baseline; /* when its state last changed, or a decision was last made */
    struct tf_tracked *tracked;     /* null until it is first throttled */
    float busiest_share; /* the busiest thread's of all threads' cost, when it was throttled */
    uint8_t state;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `function` is declared
#define TF_FOR_EACH_HOT(function, table)                                                           \
    for (struct tf_hot *function = tf_at((table)->entries); function;                              \
         function = tf_at(function->stored.next))
// NOLINTEND(bugprone-macro-parentheses)

/* Patches or unpatches it, logs the period in the image, and resets its baseline. */
void tf_hot_set_state(struct tf_hot *function, enum tf_hot_state state);

static inline struct tf_region *tf_hot_region(const struct tf_hot *function)
{
    return tf_at(function->stored.region);
}

/* Since its baseline. */
static inline uint64_t tf_hot_calls(const struct tf_hot *function)
{
    return function->now.calls - function->baseline.calls;
}

/* The mean duration of those calls. */
double tf_hot_mean_ns(const struct tf_hot *function);

#endif
