/* One [region] section of a config file, and what it means for each invocation. */
#ifndef TF_SETTINGS_RULE_H
#define TF_SETTINGS_RULE_H

#include "image/vocabulary.h"
#include "settings/ranges.h"

/* In place of a detail level: none is asked for. */
#define TF_NO_DETAIL TF_DETAIL_N

/* An invocation is selected if it passes `skip` and `every` and has a detail level. Invocations
 * count from 1, and only those that start inside the window of time count.
 *
 * Each `within` of a section is a rule too, an outer one, so that its name is matched like any
 * other. It selects nothing, and has only `pattern`, `line`, `within`, `listed`, `last` and the
 * section's `ranks`. */
struct tf_rule {
    const char *pattern;
    unsigned line;

    /* The index in the config of the outer rule beneath whose listed invocations this one counts,
     * or 0. Outer rules follow the rule of their section, the outermost first. */
    uint32_t within;
    bool is_outer;

    /* Where and when it applies. An empty set means all. Times count from the process's start. */
    struct tf_ranges ranks;
    struct tf_ranges threads;
    uint64_t from_ns;
    uint64_t to_ns; /* TF_ENDLESS if not set */

    /* An invocation gets the highest detail level that lists it, or else `level`, which may be
     * TF_NO_DETAIL. */
    struct tf_ranges invocations[TF_DETAIL_N];
    struct tf_ranges listed; /* their union */
    enum tf_detail level;

    /* Pass over `skip`, take the next, and then one in `every`. */
    uint64_t skip;
    uint64_t every;

    /* A cycle ends with the invocation `last`: the `limit`th selected, or the last one listed. If
     * it is TF_ENDLESS and the rule has an action, `to_ns` is set, and the limit is reached then.
     */
    uint64_t limit; /* TF_ENDLESS if not set */
    uint64_t last;
    uint64_t cycles; /* TF_ENDLESS for ever */

    /* The actions at the end of each cycle, in this order. */
    bool snapshot;
    char **script; /* the program and its arguments, with a null after the last; or null */
    uint64_t script_timeout_ns; /* TF_ENDLESS if off */
    uint64_t pause_ns;          /* 0: none; TF_ENDLESS: until signalled */
    bool reload;

    /* The base detail level after the last cycle, or TF_NO_DETAIL. */
    enum tf_detail then;
};

struct tf_verdict {
    enum tf_detail level; /* TF_NO_DETAIL if the invocation is not selected */
    bool ends_cycle;      /* the actions follow its exit */
    bool ends_rule;       /* so does `then`; no later invocation is selected */
};

/* `invocation` counts on across cycles. Async-signal-safe, and calls no libc. */
struct tf_verdict tf_rule_judge(const struct tf_rule *rule, uint64_t invocation);

/* Whether the rule applies to this rank and thread. TF_ANY skips the test of either. */
#define TF_ANY (-1)
bool tf_rule_covers(const struct tf_rule *rule, int64_t rank, int64_t thread);

/* Whether it takes part in nesting. Any other rule hides the earlier ones for its regions. */
static inline bool tf_rule_nests(const struct tf_rule *rule)
{
    return rule->within || rule->is_outer;
}

/* Works out `last` from the other fields. */
uint64_t tf_rule_last(const struct tf_rule *rule);

#endif
