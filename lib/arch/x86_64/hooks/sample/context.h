/* The registers of an interrupted thread on x86-64, by libunwind's numbers. */
#ifndef TF_ARCH_X86_64_HOOKS_SAMPLE_CONTEXT_H
#define TF_ARCH_X86_64_HOOKS_SAMPLE_CONTEXT_H

#include <libunwind.h>
#include <ucontext.h>

#include "arch/compiler.h"

#define TF_UNWIND_LIBRARY "libunwind-x86_64.so.8"
#define TF_UNWIND_PREFIX "_Ux86_64_"

/* The instruction, stack and frame pointers, and how many registers there are. */
enum { TF_IP = UNW_X86_64_RIP, TF_SP = UNW_X86_64_RSP, TF_BP = UNW_X86_64_RBP, TF_REGISTER_N = 17 };

TF_INLINE uintptr_t tf_context_register(const ucontext_t *context, unw_regnum_t number)
{
    static const uint8_t place[TF_REGISTER_N] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return (uintptr_t)context->uc_mcontext.gregs[place[number]];
}

#endif
