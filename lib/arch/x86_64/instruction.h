/* Tells x86-64 instructions apart, as far as hooks and patching need to. */
#ifndef TF_ARCH_X86_64_INSTRUCTION_H
#define TF_ARCH_X86_64_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>

#include "arch/compiler.h"

/* The length of the instruction at `code`. 0 if it is none that we know, or does not end by `end`.
 */
size_t tf_instruction_length(const uint8_t *code, const uint8_t *end);

/* Where an instruction that ends in the 32-bit displacement at `field` points. */
TF_INLINE const uint8_t *tf_displaced(const uint8_t *field)
{
    int32_t distance;
    __builtin_memcpy(&distance, field, sizeof distance);
    return field + sizeof distance + distance;
}

TF_INLINE const uint8_t *tf_after_endbr(const uint8_t *code)
{
    return code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e ? code + 4 : code;
}

/* A jump without a condition, direct or not. */
TF_INLINE bool tf_is_plain_jump(const uint8_t *code)
{
    /* Segment prefixes, which also serve as padding and as notrack; address size; REX. */
    while (*code == 0x2e || *code == 0x3e || *code == 0x64 || *code == 0x65 || *code == 0x67 ||
           (*code & 0xf0) == 0x40)
        code++;
    return *code == 0xe9 || *code == 0xeb || (*code == 0xff && (code[1] >> 3 & 7) == 4);
}

/* An assembler may put some before a jump, to keep it off a 32-byte boundary. */
TF_INLINE const uint8_t *tf_after_nops(const uint8_t *code)
{
    for (;;) {
        const uint8_t *at = code;
        while (*at == 0x66 || *at == 0x2e)
            at++;
        if (at[0] == 0x90)
            code = at + 1;
        else if (at[0] == 0x0f && at[1] == 0x1f) /* then ModRM, SIB and a displacement */
            code = at + 3 + ((at[2] & 7) == 4) + (at[2] >> 6 == 2 ? 4 : at[2] >> 6 == 1);
        else
            return code;
    }
}

/* A linker that makes a branch through the GOT direct fills the spare byte with a prefix. */
TF_INLINE const uint8_t *tf_after_padding(const uint8_t *code)
{
    return code + (code[0] == 0x67 || code[0] == 0x40);
}

/* GCC saves %r10 around the entry hook of a function that gets its static chain there: a nested
 * function of C, or a procedure that another contains in Fortran. */
#define TF_CHAIN_SIZE 2

TF_INLINE bool tf_restores_chain(const uint8_t *code)
{
    return code[0] == 0x41 && code[1] == 0x5a;
}

/* Where the opcode of the function's entry sled is, if it has one. Nops may align it, or come from
 * -fpatchable-function-entry. */
TF_INLINE const uint8_t *tf_entry_sled_of(const uint8_t *function)
{
    const uint8_t *code = tf_after_nops(tf_after_endbr(function));
    if (code[0] == 0x41 && code[1] == 0x52) /* push %r10 */
        code = tf_after_nops(tf_after_endbr(code + TF_CHAIN_SIZE));
    return tf_after_padding(code);
}

#endif
