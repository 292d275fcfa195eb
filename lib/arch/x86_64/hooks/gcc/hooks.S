#include "arch/x86_64/record/fast.inc"
#include "patch/muted.h"

/* tf_is_muted for the function in %rdi. */
.macro if_muted then
    mov %edi, %eax
    and $TF_MUTED_MASK, %eax
    lea tf_muted(%rip), %rcx
    cmp (%rcx, %rax), %rdi
    je \then
    cmp 8(%rcx, %rax), %rdi
    je \then
.endm

/* These two are ordinary functions. The key stays in %r11. */
    .hidden tf_instrument_enter
function tf_instrument_enter, 6
    if_muted 5f
    mov %rdi, %r11
    load_self
    claim 4f, 3f
    cmp FRAME_SP(%rsi), %rsp
    jae 3f
    find_path %r11, 2f, 1
    begin_call %r11, 3f
    ret
5:  cmpb $0, tf_muted_are_counted(%rip)
    jne tf_count_muted
    ret
2:  walk_chain 1b, 3f
3:  release
4:  mov %r11, %rdi
    jmp tf_instrument_enter_slowly
end tf_instrument_enter

    .hidden tf_instrument_leave
function tf_instrument_leave, 6
    if_muted 5f
    mov %rdi, %r11
    load_self
    claim 4f, 3f
    cmp FRAME_MATCH(%rsi), %r11
    jne 3f
    weigh 1f, 3f
    end_call
    ret
1:  append 2f
    end_call
    ret
2:  jmp tf_finish_fast_leave
3:  release
4:  mov %r11, %rdi
    jmp tf_instrument_leave_slowly
    /* is_top_call of hooks.c */
5:  mov %rdi, %r11
    load_self
    mov STATE_TOP(%rdi), %rsi
    test %rsi, %rsi
    jz 6f
    mov FRAME_MATCH(%rsi), %rax
    btr $63, %rax
    cmp %rax, %r11
    je 4b
6:  ret
end tf_instrument_leave
