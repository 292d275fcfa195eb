/* What GCC's sleds call. Each module has its own copy, since a call through the PLT would change
 * registers. Zeros need no relocation, so an ifunc resolver may run these at any time.
 */
#include "arch/x86_64/assembly.inc"

.macro stub name, hook
    .hidden \name
function \name
    cmpq $0, \hook(%rip)
    je 1f
    jmp *\hook(%rip)
1:  ret
end \name
.endm

stub tracefit_module_enter, tracefit_module_fentry
stub __return__, tracefit_module_fentry+8
stub tracefit_module_count, tracefit_module_fentry+16

/* struct tracefit_fentry */
    .hidden tracefit_module_fentry
    .globl tracefit_module_fentry
    .data
    .p2align 3
tracefit_module_fentry:
    .quad 0, 0, 0, tracefit_module_enter, __return__, 0, tracefit_module_count
    .size tracefit_module_fentry, . - tracefit_module_fentry
