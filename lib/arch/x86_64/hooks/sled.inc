/* What the exit hooks behind the sleds of XRay and of GCC have in common. */
#ifndef TF_ARCH_X86_64_HOOKS_SLED_INC
#define TF_ARCH_X86_64_HOOKS_SLED_INC

#include "arch/x86_64/record/fast.inc"

/* The rest of an exit hook that has claimed the state, and found the top frame to be its own. Its
 * labels 3 and 4 go `slowly`. */
#define LEAVE_REGISTERS rax, rcx, rdx, rsi, rdi, r8, r9
.macro finish_leave slowly
    weigh 1f, 3f
    end_call
    restore LEAVE_REGISTERS
    ret
1:  mov %r10, -64(%rsp)
    append 2f
    mov -64(%rsp), %r10
    end_call
    restore LEAVE_REGISTERS
    ret
2:  mov -64(%rsp), %r10
    restore LEAVE_REGISTERS
    jmp tf_finish_fast_leave
3:  release
4:  restore LEAVE_REGISTERS
    jmp \slowly
.endm

#endif
