#include "hooks/hook.h"

#include "arch/registers.h"
#include "monitor/control/actions.h"
#include "process/rule_index.h"
#include "record/claim.h"
#include "record/core/region.h"

struct tf_path *(*tf_find_callers)(struct tf_thread_state *state, uintptr_t sp);

void tf_hook_end_with_actions(struct tf_thread_state *state)
{
    struct tf_due due[TF_MAX_DUE];
    unsigned count = state->due_count;
    for (unsigned i = 0; i < count; i++)
        due[i] = state->due[i];
    state->due_count = 0;
    tf_set_own(state, TF_OWN_ACTIONS_DUE, false);
    tf_release(state);
    for (unsigned i = 0; i < count; i++) {
        tf_call_preserving(tf_actions_take, &due[i]);
        tf_rules_return();
    }
}

struct tf_thread_state *tf_hook_begin_call(uint64_t key, uintptr_t sp, enum tf_binding binding,
                                           bool polling)
{
    struct tf_thread_state *state = tf_claim(sp, polling);
    /* A call whose exit was skipped may reach its rule's limit. Those actions come first. */
    if (TF_UNLIKELY(TF_LOAD(tf_rule_set)) && state &&
        !tf_end_calls_before(state, key, sp, binding) && (state->flags.own & TF_OWN_ACTIONS_DUE)) {
        tf_hook_end_with_actions(state);
        state = tf_claim(sp, polling);
    }
    if (!state) {
        tf_count_untimed(key);
        return NULL;
    }
    /* A function's callers have hooks themselves, as a rule, and its own have no time for this. */
    if (TF_LOAD(tf_find_callers) && !tf_key_is_function(key) && !(state->flags.own & TF_OWN_OFF) &&
        !tf_end_calls_before(state, key, sp, binding))
        state->callers = tf_find_callers(state, sp);
    tf_enter(state, key, sp, binding);
    state->callers = NULL;
    return state;
}
