/* Region rules as hooks see them: which regions have one, and what it says about each invocation.
 *
 * lib/monitor/control writes the book. Once it is in force, only its list of modules and the rules'
 * marks of progress change. Each thread counts the invocations of each region for itself. */
#ifndef TF_RECORD_SELECTIVE_RULES_H
#define TF_RECORD_SELECTIVE_RULES_H

#include "process/module.h"
#include "record/core/thread.h"
#include "settings/rule.h"

struct tf_live_rule {
    const struct tf_rule *rule;
    uint64_t signature;   /* the same for a rule that a reload has left as it was; never 0 */
    uint64_t cycles_done; /* whose actions have been taken; TF_ENDLESS after the last */
    bool lists;           /* it names invocations by their number in the whole run */
    bool matched;
};

/* By rising address. A function has several entries if rules are limited to threads: the first
 * that covers a thread applies. */
struct tf_ruled_module {
    struct tf_ruled_module *next;
    const struct tf_loaded *loaded;
    size_t count;
    struct tf_ruled_function {
        uintptr_t low, high; /* in the file */
        struct tf_live_rule *rule;
    } functions[];
};

struct tf_rule_set;

/* Which rule applies to a named region on a thread, or on any if that is TF_ANY. */
struct tf_rule_question {
    struct tf_rule_set *book;
    const char *name;
    int64_t thread;
    struct tf_live_rule *answer;
};

struct tf_rule_set {
    struct tf_ruled_module *modules;
    uint64_t edition; /* never 0 */
    /* Both are called through tf_call_preserving. */
    void (*look_up)(void *question);
    void (*act)(void *due); /* takes a struct tf_due; no hook of the thread is at work */
};

/* What a rule says about the invocation that is about to begin. */
struct tf_choice {
    enum tf_detail level; /* TF_NO_DETAIL if it is not selected */
    bool acts;            /* tf_rules_leave is to follow its end */
};

static inline uint64_t tf_rule_first_rank(const struct tf_rule *rule)
{
    return rule->ranks.count ? rule->ranks.at[0].first : 0;
}

/* A filter in front of tf_rules_cover that needs no book: one flag for many addresses. */
#define TF_RULE_HINTS 4096U
extern TF_HIDDEN bool tf_rule_hints[TF_RULE_HINTS];

static inline bool *tf_rule_hint(uintptr_t function)
{
    return &tf_rule_hints[function / 16 % TF_RULE_HINTS];
}

/* Puts `book` in force, and the caps as they are now. All threads are held. */
void tf_rules_install(struct tf_rule_set *book);

/* The book in force, or null. Outside a hook, it can be read only between these two. */
struct tf_rule_set *tf_rules_borrow(void);
void tf_rules_return(void);

/* Whether a book that was in force earlier may be freed. */
bool tf_rules_are_idle(void);

/* Sets region->rule. Safe anywhere. */
void tf_rules_mark(struct tf_region *region);

/* Whether the function at `address` has a rule. In a hook, or with the book borrowed. */
bool tf_rules_cover(uintptr_t address);

/* For the rest, `state` is open. */

/* Counts an invocation of a region that has a rule. */
struct tf_choice tf_rules_enter(struct tf_thread_state *state, const struct tf_region *region);

/* Takes that back, for a call that is about to begin once more in its caller. */
void tf_rules_undo(struct tf_thread_state *state, const struct tf_region *region);

/* The invocation that ends a cycle has ended. Sets TF_OWN_DUE if that calls for actions. */
void tf_rules_leave(struct tf_thread_state *state, const struct tf_region *region);

/* Takes the actions. They may block, so `state` is closed for the time. */
void tf_rules_act(struct tf_thread_state *state);

#endif
