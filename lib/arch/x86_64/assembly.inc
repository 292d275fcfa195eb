/* What every assembly file begins with. Under -fcf-protection, <cet.h> marks the object as fit for
 * indirect branch tracking and for the CPU's shadow stack. So each `ret` in it must go to where the
 * matching `call` was, and each target of an indirect jump needs _CET_ENDBR. */
#include <cet.h>

.macro function name, alignment=4
    .globl \name
    .type \name, @function
    .p2align \alignment
\name:
    .cfi_startproc
    _CET_ENDBR
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .note.GNU-stack, "", @progbits
    .text
