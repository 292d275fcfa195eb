#include "hooks/hook.h"

#include "arch/registers.h"
#include "monitor/control/actions.h"
#include "process/rule_index.h"
#include "record/claim.h"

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
    if (state)
        tf_enter(state, key, sp, binding);
    else
        tf_count_untimed(key);
    return state;
}
