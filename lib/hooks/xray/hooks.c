#include "hooks/xray/hooks.h"

#include "process/module.h"
#include "record/fast.h"

#define SLOW_HOOK TF_KEEPS_REGISTERS TF_REALIGNS_STACK __attribute__((noinline)) static

SLOW_HOOK void enter_slowly(uint64_t key, uintptr_t sp)
{
    struct tf_thread_state *state = tf_hook_begin(sp);
    if (!state) {
        tf_count_untimed(key);
        return;
    }
    tf_enter(state, key, sp, TF_BY_FRAME);
    tf_hook_end(state);
}

SLOW_HOOK void leave_slowly(uintptr_t sp)
{
    struct tf_thread_state *state = tf_hook_begin(sp);
    if (state) {
        tf_leave(state, 0, sp, TF_BY_FRAME);
        tf_hook_end(state);
    }
}

void tf_xray_enter_slowly(void)
{
    enter_slowly((uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa());
}

void tf_xray_leave_slowly(void)
{
    leave_slowly(TF_FRAME_ADDRESS());
}

TF_INLINE const uint8_t *displaced(const uint8_t *field)
{
    int32_t distance;
    __builtin_memcpy(&distance, field, sizeof distance);
    return field + sizeof distance + distance;
}

/* Where `code` leads if it is a jump through the GOT, as a PLT entry is; else `code` itself. */
TF_INLINE const uint8_t *through_plt(const uint8_t *code)
{
    const uint8_t *jump = code;
    if (jump[0] == 0xf3 && jump[1] == 0x0f && jump[2] == 0x1e) /* endbr64 */
        jump += 4;
    if (jump[0] == 0xf2) /* bnd */
        jump++;
    if (jump[0] != 0xff || jump[1] != 0x25)
        return code;
    const uint8_t *slot = displaced(jump + 2), *target = *(const uint8_t *const *)slot;
    /* An entry that is not bound yet leads to a push of its number. */
    if (target && target[target[0] == 0xf3 ? 4 : 0] == 0x68)
        return (const uint8_t *)((uintptr_t)slot | TF_TARGET_UNBOUND);
    return target;
}

/* Where the jump at `code` goes, or null if that depends on a register. */
TF_INLINE const uint8_t *jump_target(const uint8_t *code)
{
    if (code[0] == 0xe9)
        return through_plt(displaced(code + 1));
    if (code[0] == 0x0f) /* jcc */
        return through_plt(displaced(code + 2));
    if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70)
        return code + 2 + (int8_t)code[1];
    return code[0] == 0xff && code[1] == 0x25 ? through_plt(code) : 0;
}

/* Whether a hook may see `target` begin. If none will, its caller just ends here. */
TF_INLINE bool may_be_traced(const uint8_t *target)
{
    if (!target || (uintptr_t)target & TF_TARGET_UNBOUND)
        return true;
    const uint8_t *sled = target[0] == 0xf3 ? target + 4 : target;
    sled += (uintptr_t)sled % 2; /* under -Os, a nop may align it */
    return sled[0] == 0xe8 || tf_is_wrapper((uintptr_t)target);
}

SLOW_HOOK void tail_slowly(const uint8_t *target, uintptr_t sp)
{
    struct tf_thread_state *state = tf_hook_begin(sp);
    if (state) {
        tf_tail_call(state, sp, (uintptr_t)target);
        tf_hook_end(state);
    }
}

TF_INLINE void tail(const uint8_t *jump, uintptr_t sp)
{
    const uint8_t *target = jump_target(jump);
    if (may_be_traced(target) || !tf_leave_fast(sp, sp))
        tail_slowly(target, sp);
}

void tf_xray_tail(void)
{
    const uint8_t *padding = __builtin_return_address(0);
    tail(padding + TF_SLED_SIZE - TF_SLED_BRANCH_SIZE, (uintptr_t)__builtin_dwarf_cfa());
}

void tf_xray_take_branch(const uint8_t *const *return_address)
{
    tail(*return_address + TF_SLED_SIZE - TF_SLED_BRANCH_SIZE - TF_SLED_GUARD_SIZE,
         (uintptr_t)(return_address + 1));
}
