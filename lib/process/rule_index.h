/* The rule set in force, as hooks read it: which rule applies to a function or a named region.
 *
 * monitor/control builds each set. Once one is in force, only its list of modules and the progress
 * of its rules change. A hook may read it at any time, since all threads are held while it is
 * replaced. Anyone else brackets the reading with tf_rules_borrow and tf_rules_return. */
#ifndef TF_PROCESS_RULE_INDEX_H
#define TF_PROCESS_RULE_INDEX_H

#include "process/module.h"
#include "settings/config.h"

struct tf_live_rule {
    const struct tf_rule *rule;
    const struct tf_live_rule *outer; /* see tf_rule.within; or null */
    uint64_t signature;   /* the same for a rule that a reload has left as it was; never 0 */
    uint64_t cycles_done; /* whose actions have been taken; TF_ENDLESS after the last */
    bool lists;           /* it names invocations by their number in the whole run */
    bool matched;
};

/* By rising address. A function has several entries if rules nest or are limited to threads,
 * from the one that decides first. */
struct tf_ruled_module {
    struct tf_ruled_module *next;
    const struct tf_loaded *loaded;
    size_t count;
    struct tf_ruled_function {
        uintptr_t low, high; /* in the file */
        struct tf_live_rule *rule;
    } *functions;
};

/* The config file, or one call of tracefit_rule. Several rule sets may share it. */
struct tf_rule_source {
    struct tf_config *config;
    bool is_file;
    struct tf_live_rule rules[];
};

struct tf_rule_set {
    struct tf_ruled_module *modules;
    uint32_t edition; /* never 0 */
    int64_t rank;
    struct tf_rule_set *next_retired;
    struct tf_rule_source *replaced; /* once it is retired: the source that later sets lack */
    size_t source_count;
    struct tf_rule_source *sources[]; /* the first that has a rule for a region decides */
};

/* The set in force, or null. tf_rules_install sets it. */
extern TF_HIDDEN struct tf_rule_set *tf_rule_set;

struct tf_rule_set *tf_rules_borrow(void);
void tf_rules_return(void);

/* Whether nobody has borrowed a set, so that one which was in force earlier may be freed. */
bool tf_rules_are_idle(void);

static inline uint64_t tf_rule_first_rank(const struct tf_rule *rule)
{
    return rule->ranks.count ? rule->ranks.at[0].first : 0;
}

/* A filter in front of tf_rules_cover that needs no rule set: one flag for many addresses. */
#define TF_RULE_HINTS 4096U
extern TF_HIDDEN bool tf_rule_hints[TF_RULE_HINTS];

static inline bool *tf_rule_hint(uintptr_t function)
{
    return &tf_rule_hints[function / 16 % TF_RULE_HINTS];
}

/* Walks the rules that match one name and cover this rank, from the one that decides first. */
struct tf_rule_matches {
    const struct tf_rule_set *set;
    const char *name, *mangled;
    size_t source;
    const struct tf_rule *last;
};

/* Null at the end. It calls libc. */
struct tf_live_rule *tf_rules_next_match(struct tf_rule_matches *walk);

/* Visits the rules for `region` on any thread, from the one that decides first. */
typedef void tf_rule_visitor(struct tf_live_rule *rule, void *context);
void tf_rules_each(const struct tf_rule_set *set, const struct tf_region *region,
                   tf_rule_visitor *visit, void *context);

/* Sets region->rule. Safe anywhere. */
void tf_rules_mark(struct tf_region *region);

/* Whether the function at `address` has a rule, if only an outer one. */
bool tf_rules_cover(uintptr_t address);

#endif
