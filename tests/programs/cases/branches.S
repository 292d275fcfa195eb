/* Conditional tail calls with a sled between the comparison and the jump, as clang 18 and older make
 * them: one function for each condition, with a near jump and with a short one. Each keeps a word in
 * its red zone. It returns 1 if it has jumped, and else that word and its carry flag. */
.macro map sled, function, kind
    .pushsection xray_instr_map, "a", @progbits
    .quad \sled - .
    .quad \function - .
    .byte \kind, 0, 2
    .zero 13
    .popsection
.endm

.macro skipped_sled function, kind
    .p2align 1
9:  .byte 0xeb, 0x09, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0
    map 9b, \function, \kind
.endm

.macro exit_sled function, return=ret
    .p2align 1
9:  \return
    .fill 10, 1, 0x90
    map 9b, \function, 1
.endm

.macro begin name
    .p2align 4
    .type \name, @function
\name:
    skipped_sled \name, 0
.endm

.macro branch name, jump, target
begin \name
    movq $21, -8(%rsp)
    cmp %rsi, %rdi
    skipped_sled \name, 2
    \jump \target
    setc %al
    movzbl %al, %eax
    shl $7, %eax
    add -8(%rsp), %rax
    exit_sled \name
    .size \name, . - \name
    .pushsection .data.rel.ro, "aw"
    .quad \name
    .popsection
.endm

.macro jumped name
begin \name
    mov $1, %eax
    exit_sled \name
    .size \name, . - \name
.endm

    .section .data.rel.ro, "aw"
    .globl branches
    .p2align 3
branches:

    .text
    .irp condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
        jumped close_\condition
        branch short_\condition, j\condition, close_\condition
        branch near_\condition, j\condition, distant
    .endr
    .zero 256
    jumped distant

/* It takes a word off its caller's stack, which a hook's plain return would leave there. */
begin pops
    exit_sled pops, "ret $8"
    .size pops, . - pops

    .globl call_pops
call_pops:
    push $0
    call pops
    ret

    .section .note.GNU-stack, "", @progbits
