/* What a region's rule says about each invocation. Each thread counts the invocations of each
 * region for itself: over the whole run, or for a rule with `within`, in that rule's scope. */
#ifndef TF_RECORD_SELECTIVE_RULES_H
#define TF_RECORD_SELECTIVE_RULES_H

#include "process/rule_index.h"
#include "record/core/thread.h"

/* What a rule says about the invocation that is about to begin. */
struct tf_choice {
    enum tf_detail level; /* TF_NO_DETAIL if it is not selected */
    bool acts;            /* tf_rules_leave is to follow its end */
    bool opens;           /* it has opened a scope, and tf_scopes_bind is to follow */
};

/* Puts `set` in force, and the caps as they are now. All threads are held. */
void tf_rules_install(struct tf_rule_set *set);

/* For the rest, `state` is claimed. */

/* Counts an invocation of a region that has a rule. */
struct tf_choice tf_rules_enter(struct tf_thread_state *state, const struct tf_region *region);

/* Takes that back, for a call that is about to begin once more in its caller. */
void tf_rules_undo(struct tf_thread_state *state, const struct tf_region *region);

/* The invocation that ends a cycle has ended. Sets TF_OWN_ACTIONS_DUE if that calls for actions. */
void tf_rules_leave(struct tf_thread_state *state, const struct tf_region *region);

#endif
