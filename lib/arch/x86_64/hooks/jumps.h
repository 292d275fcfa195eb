/* Decodes the jump of a tail call, to learn which function comes next. */
#ifndef TF_ARCH_X86_64_HOOKS_JUMPS_H
#define TF_ARCH_X86_64_HOOKS_JUMPS_H

#include "arch/x86_64/instruction.h"
#include "record/call.h"

/* Where `code` leads if it is a jump through the GOT, as a PLT entry is; else `code` itself. */
TF_INLINE const uint8_t *tf_through_plt(const uint8_t *code)
{
    const uint8_t *jump = tf_after_endbr(code);
    if (jump[0] == 0xf2) /* bnd */
        jump++;
    if (jump[0] != 0xff || jump[1] != 0x25)
        return code;
    const uint8_t *slot = tf_displaced(jump + 2), *target = *(const uint8_t *const *)slot;
    /* An entry that is not bound yet leads to a push of its number. */
    if (target && target[target[0] == 0xf3 ? 4 : 0] == 0x68)
        return (const uint8_t *)((uintptr_t)slot | TF_TARGET_UNBOUND);
    return target;
}

/* Where the jump at `code` goes, or null if that depends on a register. */
TF_INLINE const uint8_t *tf_jump_target(const uint8_t *code)
{
    code = tf_after_padding(code);
    if (code[0] == 0xe9) /* jmp */
        return tf_through_plt(tf_displaced(code + 1));
    if (code[0] == 0x0f) /* jcc */
        return tf_through_plt(tf_displaced(code + 2));
    if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70) /* their short forms */
        return code + 2 + (int8_t)code[1];
    return code[0] == 0xff && code[1] == 0x25 ? tf_through_plt(code) : 0;
}

/* Whether the function's entry is a patched sled. */
TF_INLINE bool tf_begins_with_hook(const uint8_t *function)
{
    const uint8_t *sled = tf_entry_sled_of(function);
    return sled[0] == 0xe8 || (sled[0] == 0xff && sled[1] == 0x15); /* call */
}

#endif
