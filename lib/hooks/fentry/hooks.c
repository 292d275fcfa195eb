#include "hooks/fentry/hooks.h"

#include "hooks/sled.h"
#include "record/counters.h"

/* Called before a function's return or the jump of its tail call. It is in
 * arch/x86_64/hooks/fentry, and turns to the second in any but the usual case. */
TF_KEEPS_REGISTERS void tf_fentry_leave(void);
TF_KEEPS_REGISTERS void tf_fentry_leave_slowly(void);

void tf_fentry_leave_slowly(void)
{
    const uint8_t *next = tf_after_nops(__builtin_return_address(0));
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (tf_is_plain_jump(next))
        tf_sled_tail(next, sp);
    else
        tf_sled_leave_slowly(sp);
}

void tf_fentry_connect(struct tracefit_fentry *module)
{
    TF_RELEASE(module->count, (uintptr_t)tf_count_sled);
    TF_RELEASE(module->exit, (uintptr_t)tf_fentry_leave);
    TF_RELEASE(module->enter, (uintptr_t)tf_sled_enter);
}
