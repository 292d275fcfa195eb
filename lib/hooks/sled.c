#include "hooks/sled.h"

#include "hooks/hook.h"
#include "process/excluded.h"
#include "record/counters.h"

_Static_assert(TF_NESTED_SHIFT == TF_CHAIN_SIZE, "a counter is found by the region's address");

/* An excluded function comes here only if its sleds could not be unpatched. */
TF_KEEPS_REGISTERS TF_REALIGNS_STACK __attribute__((noinline)) static void
enter_slowly(uint64_t key, uintptr_t sp)
{
    if (!tf_is_excluded(key))
        tf_hook_enter(key, sp, TF_BY_FRAME);
}

/* With a static chain on the stack, the function's frame is one place further up. Its key is moved
 * as well, so that the assembly never finds it. */
TF_KEEPS_REGISTERS TF_REALIGNS_STACK __attribute__((noinline)) static void
enter_nested(uint64_t key, uintptr_t sp)
{
    if (!tf_enter_fast(key, sp, sp, sp, TF_IGNORED_BY_FUNCTIONS))
        enter_slowly(key, sp);
}

void tf_sled_enter_slowly(void)
{
    const uint8_t *next = __builtin_return_address(0);
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (tf_restores_chain(next))
        enter_nested((uintptr_t)next + TF_CHAIN_SIZE, sp + sizeof(void *));
    else
        enter_slowly((uintptr_t)next, sp);
}

TF_REALIGNS_STACK void tf_sled_leave_slowly(uintptr_t sp)
{
    tf_hook_leave(0, sp, TF_BY_FRAME);
}

TF_REALIGNS_STACK void tf_sled_tail_slowly(const uint8_t *target, uintptr_t sp)
{
    struct tf_thread_state *state = tf_hook_begin(sp);
    if (state) {
        tf_tail_call(state, sp, (uintptr_t)target);
        tf_hook_end(state);
    }
}
