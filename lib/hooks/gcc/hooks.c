#include "hooks/gcc/hooks.h"

#include "hooks/hook.h"
#include "patch/muted.h"
#include "process/excluded.h"
#include "process/rule_index.h"
#include "record/core/region.h"
#include "record/counters.h"
#include "record/fast.h"

/* These hooks cannot be unpatched, so at the level off they leave early: when the function has no
 * rule, and the event lies beneath the top call and so cannot end it. */
TF_INLINE bool is_ignored(uintptr_t function, uintptr_t sp)
{
    const struct tf_thread_state *state = tf_self;
    if (TF_LOAD(state->flags.all) != (TF_FAST_PATH_ALLOWED | TF_OWN_OFF << 16) ||
        TF_LOAD(*tf_rule_hint(function)))
        return false;
    const struct tf_frame *top = state->stored.top;
    return sp + sizeof(void *) < top->sp && tf_frame_match(top) != function;
}

__attribute__((noinline)) static void enter(uintptr_t function, uintptr_t sp)
{
    if (tf_is_excluded(function)) {
        tf_set_muted(function, true);
    } else {
        tf_hook_is_active(TF_HOOK_INSTRUMENT);
        tf_hook_enter(function, sp, TF_BY_FUNCTION);
    }
}

__attribute__((noinline)) static void leave(uintptr_t function, uintptr_t sp)
{
    if (!tf_is_excluded(function))
        tf_hook_leave(function, sp, TF_BY_FUNCTION);
}

#if TF_ASSEMBLY
void tf_instrument_enter_slowly(uintptr_t function)
{
    if (!is_ignored(function, TF_FRAME_ADDRESS()))
        enter(function, TF_FRAME_ADDRESS());
}

void tf_instrument_leave_slowly(uintptr_t function)
{
    if (!is_ignored(function, TF_FRAME_ADDRESS()))
        leave(function, TF_FRAME_ADDRESS());
}
#else
void tf_instrument_enter(void *address)
{
    uintptr_t function = (uintptr_t)address, sp = TF_FRAME_ADDRESS();
    if (tf_is_muted(function)) {
        if (TF_LOAD(tf_muted_are_counted))
            tf_count_muted(function);
    } else if (!tf_enter_fast(function, sp, sp + sizeof(void *), function,
                              TF_IGNORED_BY_FUNCTIONS) &&
               !is_ignored(function, sp)) {
        enter(function, sp);
    }
}

/* A call that began before its function was muted still ends. */
static bool is_top_call(uintptr_t function)
{
    const struct tf_frame *top = tf_self->stored.top;
    return top && tf_frame_match(top) == function;
}

void tf_instrument_leave(void *address)
{
    uintptr_t function = (uintptr_t)address, sp = TF_FRAME_ADDRESS();
    if ((!tf_is_muted(function) || is_top_call(function)) && !tf_leave_fast(sp, function) &&
        !is_ignored(function, sp))
        leave(function, sp);
}
#endif
