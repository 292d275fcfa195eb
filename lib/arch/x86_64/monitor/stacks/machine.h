/* What looking at another thread's stack needs to know of x86-64. */
#ifndef TF_ARCH_X86_64_MONITOR_STACKS_MACHINE_H
#define TF_ARCH_X86_64_MONITOR_STACKS_MACHINE_H

#include <asm/perf_regs.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#define TF_CAN_UNWIND true

/* DWARF's numbers of the frame pointer and the stack pointer. */
enum { TF_DWARF_BP = 6, TF_DWARF_SP = 7 };

/* A perf sample has them in the order frame pointer, stack pointer, program counter. */
#define TF_PERF_REGISTERS (1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP)

/* Where a thread is. `bp` is 0 if it is not known, and `sp` if nothing is. */
struct tf_stack_top {
    uintptr_t pc, sp, bp;
};

static inline struct tf_stack_top tf_stack_top_of(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct tf_stack_top){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                                 (uintptr_t)registers[REG_RBP]};
}

/* It holds until the calling function returns, or makes a tail call. */
__attribute__((always_inline)) static inline struct tf_stack_top tf_stack_top_here(void)
{
    struct tf_stack_top top;
    __asm__ volatile("lea 0(%%rip), %%rax; mov %%rsp, %%rcx; mov %%rbp, %%rdx"
                     : "=a"(top.pc), "=c"(top.sp), "=d"(top.bp));
    return top;
}

/* Whether a function that returns to `code` is a signal's handler. The context that the signal has
 * interrupted then lies above the return address. */
static inline bool tf_is_signal_return(const uint8_t *code)
{
    return memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f", 8) == 0; /* mov $15, %rax; syscall */
}

/* How much code the one above and the next three look at. */
#define TF_CODE_BYTES 8U

/* `code` ends at `return_address`. Where it calls, or 0 if it is no direct call. */
static inline uintptr_t tf_direct_call_target(const uint8_t *code, uintptr_t return_address)
{
    int32_t distance;
    memcpy(&distance, code + TF_CODE_BYTES - 4, sizeof distance);
    return code[TF_CODE_BYTES - 5] == 0xe8 ? return_address + (uintptr_t)(intptr_t)distance : 0;
}

/* Whether `code` may end in a call through a register or through memory. */
static inline bool tf_ends_in_indirect_call(const uint8_t *code)
{
    for (unsigned length = 2; length < TF_CODE_BYTES; length++) {
        const uint8_t *call = code + TF_CODE_BYTES - length;
        if (length != 5 && call[0] == 0xff && (call[1] >> 3 & 7) == 2)
            return true;
    }
    return false;
}

static inline bool tf_is_plt_entry(const uint8_t *code)
{
    code += code[0] == 0xf3 ? 4 : 0; /* endbr64 */
    code += code[0] == 0xf2;         /* bnd */
    return code[0] == 0xff && code[1] == 0x25;
}

#endif
