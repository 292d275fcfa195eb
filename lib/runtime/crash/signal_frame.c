#include "runtime/crash/signal_frame.h"

#include "base/system.h"
#include "process/signal_stack.h"

#ifdef __x86_64__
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

static uintptr_t distance(const ucontext_t *context)
{
    return (interrupted_sp(context) - RED_ZONE - frame_end(context)) & -XSAVE_ALIGNMENT;
}

static bool is_on_signal_stack(const ucontext_t *context, uintptr_t address)
{
    return address - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
}

bool tf_frame_is_displaced(const ucontext_t *context, int flags)
{
    return is_on_signal_stack(context, frame_start(context)) &&
           !is_on_signal_stack(context, interrupted_sp(context)) && !(flags & SA_ONSTACK);
}

bool tf_frame_needed_our_stack(const ucontext_t *context)
{
    return tf_signal_stack_is_ours(context->uc_stack.ss_sp) &&
           is_on_signal_stack(context, frame_start(context)) &&
           !tf_is_readable(interrupted_sp(context) - RED_ZONE - sizeof(void *));
}

/* The kernel tries the write for us, and grows the stack if it can. */
static bool is_writable(uintptr_t address)
{
    return TF_SYSCALL(SYS_rt_sigpending, address, sizeof(uint64_t)) == 0;
}

bool tf_frame_fits(const ucontext_t *context)
{
    uintptr_t low = frame_start(context) + distance(context);
    uintptr_t size = frame_end(context) - frame_start(context);
    for (uintptr_t offset = 0; offset + sizeof(uint64_t) < size; offset += PAGE_SIZE)
        if (!is_writable(low + offset))
            return false;
    return is_writable(low + size - sizeof(uint64_t));
}

void tf_frame_move_and_call(tf_handler handler, int number, siginfo_t *info, ucontext_t *context)
{
    uintptr_t start = frame_start(context), shift = distance(context);
    uintptr_t registers = (uintptr_t)context->uc_mcontext.fpregs;
    if (registers)
        context->uc_mcontext.fpregs = (fpregset_t)(registers + shift);
    /* Not memcpy, which a sanitiser would check against the stack's past. */
    uintptr_t to = start + shift, from = start, size = frame_end(context) - start;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    __asm__ volatile("mov %0, %%rsp; jmp *%1"
                     :
                     : "r"(start + shift), "r"(handler), "D"(number), "S"((uintptr_t)info + shift),
                       "d"((uintptr_t)context + shift)
                     : "memory");
    __builtin_unreachable();
}
#else
bool tf_frame_is_displaced(const ucontext_t *context, int flags)
{
    (void)context, (void)flags;
    return false;
}

bool tf_frame_needed_our_stack(const ucontext_t *context)
{
    (void)context;
    return false;
}

bool tf_frame_fits(const ucontext_t *context)
{
    (void)context;
    return false;
}

void tf_frame_move_and_call(tf_handler handler, int number, siginfo_t *info, ucontext_t *context)
{
    (void)handler, (void)number, (void)info, (void)context;
    __builtin_trap();
}
#endif
