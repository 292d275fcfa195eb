/* What the hooks behind the sleds of XRay and of GCC have in common. They are not ordinary
 * functions: they change no register but the flags, and find their arguments on the stack. */
#ifndef TF_HOOKS_SLED_H
#define TF_HOOKS_SLED_H

#include "hooks/jumps.h"
#include "process/module.h"
#include "record/fast.h"

/* Called as a function's first instruction. It is in arch/x86_64/hooks/sled.S. */
TF_KEEPS_REGISTERS void tf_sled_enter(void);

/* What that turns to in any but the usual case. */
TF_KEEPS_REGISTERS void tf_sled_enter_slowly(void);

/* In these, `sp` is the place of the function's return address. */
TF_KEEPS_REGISTERS void tf_sled_leave_slowly(uintptr_t sp);
TF_KEEPS_REGISTERS void tf_sled_tail_slowly(const uint8_t *target, uintptr_t sp);

/* Whether a hook may see `target` begin. If none will, its caller just ends here. */
TF_INLINE bool tf_may_be_traced(const uint8_t *target)
{
    if (!target || (uintptr_t)target & TF_TARGET_UNBOUND)
        return true;
    return tf_begins_with_hook(target) || tf_is_wrapper((uintptr_t)target);
}

/* The function is about to take the `jump` of a tail call. */
TF_INLINE void tf_sled_tail(const uint8_t *jump, uintptr_t sp)
{
    const uint8_t *target = tf_jump_target(jump);
    if (tf_may_be_traced(target) || !tf_leave_fast(sp, sp))
        tf_sled_tail_slowly(target, sp);
}

#endif
