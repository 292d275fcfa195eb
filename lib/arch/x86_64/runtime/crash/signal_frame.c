#include "runtime/crash/signal_frame.h"

#include "base/system.h"
#include "process/signal_stack.h"

#define RED_ZONE 128U
#define XSAVE_ALIGNMENT ((uintptr_t)64)
#define PAGE_SIZE 4096U

/* The frame is the handler's return address, the context, the siginfo and the vector registers. It
 * reaches to the top of the signal stack. */
static uintptr_t frame_start(const ucontext_t *context)
{
    return (uintptr_t)context - sizeof(void *);
}

static uintptr_t frame_end(const ucontext_t *context)
{
    return (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
}

static uintptr_t interrupted_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* From the frame to its place below the red zone of the interrupted stack. */
static uintptr_t distance(const ucontext_t *context)
{
    return (interrupted_sp(context) - RED_ZONE - frame_end(context)) & -XSAVE_ALIGNMENT;
}

static bool is_on_signal_stack(const ucontext_t *context, uintptr_t address)
{
    return address - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
}

/* The kernel tries the write for us, and grows the stack if it can. */
static bool is_writable(uintptr_t address)
{
    return TF_SYSCALL(SYS_rt_sigpending, address, sizeof(uint64_t)) == 0;
}

static bool fits_on_interrupted_stack(const ucontext_t *context)
{
    uintptr_t low = frame_start(context) + distance(context);
    uintptr_t size = frame_end(context) - frame_start(context);
    for (uintptr_t offset = 0; offset + sizeof(uint64_t) < size; offset += PAGE_SIZE)
        if (!is_writable(low + offset))
            return false;
    return is_writable(low + size - sizeof(uint64_t));
}

enum tf_signal_frame_plan tf_signal_frame_plan(const ucontext_t *context, int flags)
{
    if (!is_on_signal_stack(context, frame_start(context)))
        return TF_SIGNAL_FRAME_STAYS;
    if (!(flags & SA_ONSTACK) && !is_on_signal_stack(context, interrupted_sp(context)))
        return fits_on_interrupted_stack(context) ? TF_SIGNAL_FRAME_MOVES : TF_SIGNAL_FRAME_NO_ROOM;
    /* A handler that asked for a signal stack and set none may use ours, which a runtime such as
     * Go's has adopted. But it must not outlive an overflow that would have ended the process. */
    bool has_room = !tf_signal_stack_is_ours(context->uc_stack.ss_sp) ||
                    tf_is_readable(interrupted_sp(context) - RED_ZONE - sizeof(void *));
    return has_room ? TF_SIGNAL_FRAME_STAYS : TF_SIGNAL_FRAME_NO_ROOM;
}

void tf_signal_frame_move(tf_handler handler, int number, siginfo_t *info, ucontext_t *context)
{
    uintptr_t start = frame_start(context), shift = distance(context);
    uintptr_t registers = (uintptr_t)context->uc_mcontext.fpregs;
    if (registers)
        context->uc_mcontext.fpregs = (fpregset_t)(registers + shift);
    /* Not memcpy, which a sanitiser would check against the stack's past. */
    uintptr_t to = start + shift, from = start, size = frame_end(context) - start;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    /* The handler returns straight to the kernel's restorer, so our own calls must come off the
     * CPU's shadow stack, down to that address. Where there is none, rdssp does nothing. */
    __asm__ volatile("    mov %0, %%rsp\n"
                     "    mov (%%rsp), %%rcx\n"
                     "1:  xor %%eax, %%eax\n"
                     "    rdsspq %%rax\n"
                     "    test %%rax, %%rax\n"
                     "    jz 2f\n"
                     "    cmp %%rcx, (%%rax)\n"
                     "    je 2f\n"
                     "    mov $1, %%eax\n"
                     "    incsspq %%rax\n"
                     "    jmp 1b\n"
                     "2:  jmp *%1"
                     :
                     : "r"(start + shift), "r"(handler), "D"(number), "S"((uintptr_t)info + shift),
                       "d"((uintptr_t)context + shift)
                     : "rax", "rcx", "cc", "memory");
    __builtin_unreachable();
}
