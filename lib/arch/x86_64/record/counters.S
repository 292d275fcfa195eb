#include "arch/x86_64/assembly.inc"
#include "record/counters.h"

/* tf_count_sled of counters.c, in two registers where the compiler saves six. The red zone is free
 * at a function's entry. %rax is the offset of the slot's counter. From label 5 on, it searches
 * again as for a nested function. */
    .hidden tf_count_sled
function tf_count_sled, 6
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    mov (%rsp), %eax
    shr $2, %eax
1:  and $(TF_COUNTER_SLOTS - 1) * 4, %eax
    lea tf_counted(%rip), %rcx
    mov (%rcx, %rax, 2), %rcx
    cmp (%rsp), %rcx
    jne 3f
7:  mov tf_own_counters@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    test %rcx, %rcx
    jz 4f
    incl (%rcx, %rax)
2:  mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    ret
3:  add $4, %eax
    test %rcx, %rcx
    jnz 1b
    jmp 5f
4:  mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    jmp tf_count_sled_slowly
5:  mov (%rsp), %eax
    add $TF_NESTED_SHIFT, %eax
    shr $2, %eax
6:  and $(TF_COUNTER_SLOTS - 1) * 4, %eax
    lea tf_counted(%rip), %rcx
    mov (%rcx, %rax, 2), %rcx
    test %rcx, %rcx
    jz 2b
    sub $TF_NESTED_SHIFT, %rcx
    cmp (%rsp), %rcx
    je 7b
    add $4, %eax
    jmp 6b
end tf_count_sled
