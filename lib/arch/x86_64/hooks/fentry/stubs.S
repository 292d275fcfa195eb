/* What GCC's sleds call. Each module has its own copy, since a call through the PLT would change
 * registers. Zeros need no relocation, so an ifunc resolver may run these at any time.
 *
 * Nothing here needs libtracefit, so a build system's test program can link instrumented code. */
#include "arch/x86_64/assembly.inc"

.macro stub name, alias, hook
    .hidden \name, \alias
    .weak \alias
function \name
\alias:
    cmpq $0, \hook(%rip)
    je 1f
    jmp *\hook(%rip)
1:  ret
end \name
.endm

/* The aliases are what the compiler calls. The first is what a linker names if they are missing. */
stub tracefit_module_enter, link_with_tracefit, tracefit_module_fentry
stub tracefit_module_exit, __return__, tracefit_module_fentry+8

/* struct tracefit_fentry */
    .hidden tracefit_module_fentry
    .globl tracefit_module_fentry
    .data
    .p2align 3
tracefit_module_fentry:
    .quad 0, 0, tracefit_module_enter, tracefit_module_exit, 0
    .size tracefit_module_fentry, . - tracefit_module_fentry
